/* Writes a plan down as the plain data that the runtime reads. */
#include "compiler/plan/planner.h"

#include "compiler/model/positions.h"

#include <math.h>
#include <string.h>

typedef struct {
    const Plan *plan;
    BmArena *arena;
    BM_LIST(int32_t) words;
    BM_LIST(char) text;
} Writer;

static BmWords add_words(Writer *w, const void *items, size_t count, size_t size) {
    BmWords run = {w->words.count, count};
    for (size_t i = 0; i < count * size; i += sizeof(int32_t)) {
        int32_t word;
        memcpy(&word, (const char *)items + i, sizeof word);
        BM_PUSH(w->arena, w->words, word);
    }
    return run;
}

static int32_t add_text(Writer *w, const char *text) {
    int32_t offset = w->text.count;
    do
        BM_PUSH(w->arena, w->text, *text);
    while (*text++);
    return offset;
}

static BmWords add_texts(Writer *w, const char *const *texts, size_t count) {
    int32_t *offsets = BM_ARRAY(w->arena, int32_t, count);
    for (size_t i = 0; i < count; i++)
        offsets[i] = add_text(w, texts[i]);
    return add_words(w, offsets, count, sizeof *offsets);
}

static int32_t set_number(const LabelSet *set) {
    return set ? buffer_number(set->buffer) : BM_NONE;
}

static void describe_variable(Writer *w, size_t i, BmArrayInfo *arrays) {
    const Variable *variable = w->plan->model->variables.items[i];
    const Buffer *buffers[] = {variable->input, variable->values};
    for (size_t k = 0; k < BM_COUNT(buffers); k++) {
        BmArrayInfo *info = buffers[k] ? &arrays[buffers[k]->id] : &(BmArrayInfo){0};
        info->place = add_text(w, diag_place(w->arena, variable->span));
        info->value_set = set_number(variable->labels);
        for (size_t d = 0; d < BM_MOST_DIMENSIONS; d++)
            info->sets[d] = set_number(variable->over[d]);
    }
    if (variable->values->shared)
        return;
    BmArrayInfo *info = &arrays[variable->values->id];
    info->flags |= (variable->kind == VARIABLE_UNKNOWN ? BM_ARRAY_UNKNOWN : 0) |
                   (variable->hidden ? 0 : BM_ARRAY_REPORTED) |
                   (variable->values->range.whole ? BM_ARRAY_DISCRETE : 0) |
                   (variable_is_declared_data(variable) ? BM_ARRAY_DECLARED : 0);
    if (variable->kind == VARIABLE_UNKNOWN && variable->support == SUPPORT_CORRELATION)
        info->flags |= BM_ARRAY_UNIT_DIAGONAL;
    if (variable->kind == VARIABLE_UNKNOWN && variable->support == SUPPORT_SIMPLEX)
        info->flags |= BM_ARRAY_SIMPLEX;
    if (variable->kind == VARIABLE_UNKNOWN && variable->pieces.count && variable->pieces.items[0]->improper)
        info->flags |= BM_ARRAY_IMPROPER;
    if (variable->support != SUPPORT_REAL && variable->support != SUPPORT_INTEGER)
        info->flags |= BM_ARRAY_TIED;
    if (variable->was_unknown)
        info->flags |= BM_ARRAY_RESTATED;
    if (variable->values->range.lowest >= 0)
        info->flags |= BM_ARRAY_POSITIVE;
    info->mask = buffer_number(variable->mask);
    info->logarithm = buffer_number(variable->values->logarithm);
    if (variable->home) {
        info->home = buffer_number(variable->home->buffer);
        info->home_cell = (int32_t)variable->home->args[0]->number - 1;
    }
    info->wanted = buffer_number(w->plan->wanted[i]);
}

static BmWords add_arrays(Writer *w) {
    const Model *model = w->plan->model;
    Buffers buffers = model->ir->buffers;
    BmArrayInfo *arrays = BM_ARRAY(w->arena, BmArrayInfo, buffers.count);
    memset(arrays, 0xff, buffers.count * sizeof *arrays); /* BM_NONE throughout. */
    BM_EACH(buffer, buffers) {
        BmArrayInfo *info = &arrays[(*buffer)->id];
        info->name = add_text(w, (*buffer)->name);
        info->rank = (*buffer)->extents.count;
        info->flags =
            ((*buffer)->shared ? BM_ARRAY_SHARED : 0) | ((*buffer)->by_column ? BM_ARRAY_BY_COLUMN : 0);
        info->labels = (BmWords){0};
        info->constants =
            add_words(w, (*buffer)->constants, (*buffer)->constants ? (*buffer)->extents.items[0]->number : 0,
                      sizeof(double));
    }
    BM_EACH(input, model->inputs) {
        BmArrayInfo *info = &arrays[input->buffer->id];
        info->flags |= input->flags;
        for (size_t d = 0; d < BM_MAX_RANK; d++)
            if (input->sizes[d])
                info->sizes[d] = add_text(w, input->sizes[d]);
        if (input->flags & BM_ARRAY_LABEL)
            info->value_set = set_number(input->set);
        if (input->flags & BM_ARRAY_SET && input->set->data->given)
            info->labels = add_texts(w, input->set->data->labels.items, input->set->data->labels.count);
    }
    for (size_t i = 0; i < model->variables.count; i++)
        describe_variable(w, i, arrays);
    return add_words(w, arrays, buffers.count, sizeof *arrays);
}

static BmWords add_candidates(Writer *w) {
    BM_LIST(BmCandidateInfo) infos = {0};
    BM_EACH(candidate, w->plan->candidates)
        BM_PUSH(w->arena, infos,
                (BmCandidateInfo){add_text(w, candidate->name), fmin(100 * candidate->least_cost, INT32_MAX),
                                  fmin(100 * candidate->likely_cost, INT32_MAX),
                                  fmin(candidate->copies, INT32_MAX)});
    return add_words(w, infos.items, infos.count, sizeof *infos.items);
}

static BmWords add_indices(Writer *w) {
    BM_LIST(BmIndexInfo) infos = {0};
    PlainIndices indices = find_plain_indices(w->plan->model);
    BM_EACH(index, indices) {
        BmIndexInfo info = {.set = set_number(index->set), .is_literal = index->at->kind == AST_NUMBER};
        info.ranges = add_words(w, index->ranges.items, index->ranges.count, sizeof *index->ranges.items);
        info.inputs = (BmWords){w->words.count, index->inputs.count};
        BM_EACH(input, index->inputs)
            BM_PUSH(w->arena, w->words, buffer_number(*input));
        info.place = add_text(w, diag_place(w->arena, index->at->span));
        info.excerpt = add_text(w, diag_excerpt(w->arena, index->at->span));
        info.spelling = add_text(w, span_text(w->arena, index->at->span));
        BM_PUSH(w->arena, infos, info);
    }
    return add_words(w, infos.items, infos.count, sizeof *infos.items);
}

const BmImage *plan_image(const Plan *plan, const char *source, size_t *bytes) {
    Ir *ir = plan->model->ir;
    Writer w = {.plan = plan, .arena = ir->arena};
    add_words(&w, plan->words.items, plan->words.count, sizeof(int32_t));
    BmImage header = {.name = add_text(&w, plan->model->options.name),
                      .source = add_text(&w, source),
                      .total = buffer_number(plan->total),
                      .spread = buffer_number(plan->spread),
                      .from_prior = buffer_number(plan->from_prior),
                      .costs = buffer_number(plan->costs),
                      .needs_pilot = plan->needs_pilot,
                      .load_cost = (int32_t)fmin(plan->load_cost / 1e6, INT32_MAX),
                      .candidate = plan->candidate};
    memcpy(header.kernels, plan->model_kernels, sizeof header.kernels);
    BmStepInfo *steps = BM_ARRAY(w.arena, BmStepInfo, plan->steps.count);
    for (size_t i = 0; i < plan->steps.count; i++) {
        steps[i] = plan->steps.items[i]->info;
        steps[i].title = add_text(&w, names_text(ir, plan->steps.items[i]->variables));
    }
    header.steps = add_words(&w, steps, plan->steps.count, sizeof *steps);
    header.candidates = add_candidates(&w);
    header.arrays = add_arrays(&w);
    header.indices = add_indices(&w);
    header.messages = add_texts(&w, ir->messages.items, ir->messages.count);
    header.n_words = w.words.count;
    *bytes = sizeof header + w.words.count * sizeof(int32_t) + w.text.count;
    BmImage *image = bm_alloc(w.arena, 1, *bytes);
    *image = header;
    if (w.words.count)
        memcpy(image->words, w.words.items, w.words.count * sizeof(int32_t));
    memcpy(image->words + w.words.count, w.text.items, w.text.count);
    return image;
}
