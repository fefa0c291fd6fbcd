#include "compiler/driver/data_block.h"

#include "compiler/bugs/bugs.h"
#include "compiler/syntax/text.h"
#include "runtime/base/number.h"

#include <math.h>

/* Only for a distribution that has no direct draw, such as a truncated gamma. */
enum { SWEEPS = 200 };
/* No chain of the model itself has this number, so the two share no random numbers. */
enum { DATA_STREAM = 0 };

typedef struct {
    const BmQuantity *quantity;
    const double *values;
    const BmDataArray *given; /* Its cells in the data, or NULL. */
} Drawn;

/* As JSON. Returns the element after the last that it wrote. */
static size_t write_cells(Text *out, const Drawn *drawn, size_t depth, size_t element) {
    const BmQuantity *quantity = drawn->quantity;
    if (depth == quantity->rank) {
        double value = drawn->given ? drawn->given->values[element] : NAN;
        if (!quantity->reported || quantity->reported[element])
            value = drawn->values[element];
        text_add(out, isfinite(value) ? bm_number(value).text : "null");
        return element + 1;
    }
    text_add(out, "[");
    for (size_t i = 0; i < quantity->axes[depth].extent; i++) {
        text_add(out, i ? "," : "");
        element = write_cells(out, drawn, depth + 1, element);
    }
    text_add(out, "]");
    return element;
}

static const char *setting_of(BmArena *arena, const Drawn *drawn) {
    Text out = {.arena = arena};
    text_add(&out, bm_format(arena, drawn->quantity->rank ? "%s=" : "%s=[", drawn->quantity->name));
    write_cells(&out, drawn, 0, 0);
    text_add(&out, drawn->quantity->rank ? "" : "]");
    return text_finish(&out);
}

static bool draw(Compilation *block, BmModel *model, const BmNames *names, uint64_t seed, BmStrings *settings,
                 BmError *error) {
    BmArena *arena = block->diags->arena;
    BmSampler sampler = bm_model_sampler(model);
    bool *wanted = BM_ARRAY(arena, bool, sampler.n_quantities);
    const double **values = BM_ARRAY(arena, const double *, sampler.n_quantities);
    for (size_t q = 0; q < sampler.n_quantities; q++)
        wanted[q] = bm_names_find(names, sampler.quantities[q].name) != BM_NOT_FOUND;
    sampler.prepare(model, seed, false, 0, &(BmSchedule){0});
    void *chain = sampler.create(model, &(BmChainSetup){seed, DATA_STREAM, SWEEPS, wanted, 1}, error);
    bool ok = chain != NULL;
    for (size_t i = 0; ok && i <= SWEEPS; i++)
        ok = sampler.iterate(chain, i < SWEEPS, &(BmIteration){0}, error);
    ok = ok && sampler.report(chain, values, error);
    for (size_t q = 0; ok && q < sampler.n_quantities; q++) {
        const BmQuantity *quantity = &sampler.quantities[q];
        Drawn drawn = {quantity, values[q], bm_inputs_array(&block->model->bound, quantity->name)};
        if (wanted[q])
            BM_PUSH(arena, *settings, setting_of(arena, &drawn));
    }
    if (chain)
        sampler.destroy(chain);
    return ok;
}

bool compile_data_block(Compilation *c, const BmDataOptions *data, BmSeed *seed, ModelOptions *options) {
    BmArena *arena = c->diags->arena;
    Compilation block = {.diags = c->diags};
    BmNames names = {0};
    if (!options->data || !bugs_data_block(c->diags, c->statements, &block.statements, &names) ||
        !names.count)
        return !c->diags->errors;
    BmStrings keep = {.items = names.items, .count = names.count};
    if (!compile_model(&block, (ModelOptions){.name = options->name, .data = options->data, .keep = &keep}) ||
        !compile_plan(&block, (PlanOptions){0}) || !compile_load(&block))
        return false;
    BmDataOptions joined = *data;
    joined.settings = (BmStrings){0};
    BM_EACH(setting, data->settings)
        BM_PUSH(arena, joined.settings, *setting);
    BmError error;
    BmModel *model = bm_model_load(block.compiled, &block.model->bound, (BmStrings){0}, &error);
    bool ok = model && draw(&block, model, &names, bm_choose_seed(seed, false), &joined.settings, &error);
    bm_model_free(model);
    compile_free(&block);
    options->data = ok ? bm_open_data(arena, &joined, &error) : NULL;
    if (!options->data)
        diag_error(c->diags, (Span){0}, "in the data block: %s", error.message);
    return options->data != NULL;
}
