/* An instance's one chain, run on the caller's thread. */
#include "runtime/library/instance.h"

typedef struct {
    size_t count;
    double *rows;
} Request;

void bm_library_end_chain(Bmod *model) {
    if (model->started.state)
        model->loaded.sampler.destroy(model->started.state);
    bm_arena_free(model->started.arena);
    model->started = (BmStarted){0};
}

static int end_on_failure(Bmod *model, int status) {
    if (status != 0)
        bm_library_end_chain(model);
    return status;
}

static bool start(Bmod *model, const void *arguments) {
    const BmChainSetup *setup = arguments;
    const BmSampler *sampler = &model->loaded.sampler;
    BmStarted *chain = &model->started;
    if (!model->loaded.model || model->loaded.marginal.chain)
        return BM_FAIL(&model->error, "bmod_start needs bmod_load to have succeeded");
    if (!setup->number)
        return BM_FAIL(&model->error, "chains are numbered from 1");
    chain->arena = bm_arena_new();
    chain->values = BM_ARRAY(chain->arena, const double *, sampler->n_quantities);
    sampler->prepare(sampler->model, setup->seed, true, 0, &(BmSchedule){0});
    bool ok = (chain->state = sampler->create(sampler->model, setup, &model->error)) != NULL;
    for (size_t i = 0; ok && i < setup->warmup; i++)
        ok = sampler->iterate(chain->state, true, &(BmIteration){0}, &model->error);
    return ok;
}

int bmod_start(Bmod *model, uint64_t seed, size_t chain, size_t warmup) {
    bm_library_end_chain(model);
    BmChainSetup setup = {seed, chain, warmup, model->loaded.wanted, .threads = 1};
    return end_on_failure(model, bm_library_call(model, start, &setup));
}

static bool sample(Bmod *model, const void *arguments) {
    const Request *request = arguments;
    const BmSampler *sampler = &model->loaded.sampler;
    const BmRowShape *shape = &model->loaded.selection.kept;
    BmStarted *chain = &model->started;
    if (!chain->state)
        return BM_FAIL(&model->error, "bmod_sample needs a chain, from bmod_start");
    for (size_t row = 0; row < request->count; row++) {
        BmIteration iteration = {0};
        if (!sampler->iterate(chain->state, false, &iteration, &model->error) ||
            !sampler->report(chain->state, chain->values, &model->error))
            return false;
        bm_gather_row(shape, chain->values, request->rows + row * shape->width);
        chain->record.n_draws++;
        chain->record.n_divergent += iteration.divergent;
        chain->record.n_at_max_depth += iteration.at_max_depth;
    }
    return true;
}

int bmod_sample(Bmod *model, size_t n_draws, double *draws) {
    return end_on_failure(model, bm_library_call(model, sample, &(Request){n_draws, draws}));
}

static bool list_warnings(Bmod *model, const void *arguments) {
    const char **text = *(const char **const *)arguments;
    BmArena *arena = model->warnings_arena = bm_arena_new();
    BmChainRecord record = model->started.record;
    if (model->started.state)
        model->loaded.sampler.warn(model->started.state, arena, &record.warnings);
    BmStrings notices = model->loaded.model ? bm_model_notices(model->loaded.model) : (BmStrings){0};
    BmWarnings warnings =
        bm_chain_warnings(arena, &(BmPosterior){.chains = &(BmChainRecord *){&record}, .n_chains = 1});
    BM_EACH(notice, notices)
        *text = bm_format(arena, "%s%s\n", *text, *notice);
    BM_EACH(warning, warnings)
        *text = bm_format(arena, "%s%s\n", *text, warning->text);
    return true;
}

const char *bmod_warnings(Bmod *model) {
    const char *text = "";
    bm_arena_free(model->warnings_arena);
    model->warnings_arena = NULL;
    return bm_library_call(model, list_warnings, &(const char **){&text}) == 0 ? text : bmod_error(model);
}
