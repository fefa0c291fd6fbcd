/* A loaded model as the sampler that a run drives. */
#include "runtime/model/choice.h"
#include "runtime/model/far_moves.h"

/* A chain with this much warm-up tunes itself from nothing. */
enum { INDEPENDENT_WARMUP = 1000 };
enum { RARE_FAILURE = 10000 };

static BmAxis axis_of(const BmNames *labels, size_t extent) {
    return (BmAxis){extent, labels ? labels->items : NULL};
}

static BmQuantity quantity_of(const BmModel *model, int32_t array) {
    const BmArrayInfo *info = &model->arrays[array];
    const int64_t *extents = model->frame->slots[array].extents;
    size_t cells = bm_array_cells(model, array), last = info->rank ? extents[info->rank - 1] : 1;
    BmAxis *axes = BM_ARRAY(model->arena, BmAxis, info->rank);
    for (int32_t d = 0; d < info->rank; d++)
        axes[d] = axis_of(bm_axis_labels(model, array, d), extents[d]);
    bool *reported = info->mask == BM_NONE ? NULL : BM_ARRAY(model->arena, bool, cells);
    /* A simplex of one is all diagonal. */
    bool has_ones = info->flags & BM_ARRAY_UNIT_DIAGONAL || (info->flags & BM_ARRAY_SIMPLEX && last == 1);
    bool *constant = has_ones ? BM_ARRAY(model->arena, bool, cells) : NULL;
    for (size_t cell = 0; reported && cell < cells; cell++)
        reported[cell] = bm_mask_allows(model, info->mask, cell);
    for (size_t cell = 0; constant && cell < cells; cell++)
        constant[cell] = cell % last == cell / last % last;
    const BmNames *outcomes = info->value_set == BM_NONE ? NULL : &model->sets[info->value_set]->labels;
    return (BmQuantity){.name = bm_model_text(model, info->name),
                        .rank = info->rank,
                        .axes = axes,
                        .outcomes = axis_of(outcomes, outcomes ? outcomes->count : 0),
                        .discrete = info->flags & BM_ARRAY_DISCRETE,
                        .derived = !bm_array_is_random(info),
                        .reported = reported,
                        .constant = constant};
}

/* In a dear model the chain takes over what a trial has learnt, so that its own warm-up can be short. */
static bool start_in_mode(BmModelChain *chain, const BmModes *modes, const BmChainSetup *setup,
                          BmError *error) {
    chain->modes = modes;
    return bm_modes_start(modes, chain, setup->number, setup->warmup < INDEPENDENT_WARMUP && !modes->mixtures,
                          error);
}

static void note_what_is_wanted(BmModelChain *chain, const bool *by_quantity) {
    const BmModel *model = chain->model;
    bool *wanted = BM_ARRAY(chain->arena, bool, model->image->arrays.count);
    for (int32_t i = 0, q = 0; i < model->image->arrays.count; i++) {
        wanted[i] = bm_is_reported(model, i) && by_quantity[q++];
        if (model->arrays[i].wanted != BM_NONE)
            *bm_values(chain->frame, model->arrays[i].wanted) = wanted[i];
    }
    for (BmStep *step = chain->steps; step < chain->steps + model->image->steps.count; step++) {
        if (!chain->modes || chain->modes->far_moves || !(step->info->flags & BM_STEP_UNREAD))
            continue;
        step->idle = !bm_any_wanted(step, step->info->shown, wanted);
        if (step->type->spare && !chain->modes->symmetry)
            step->type->spare(step, wanted);
    }
}

static void *create(void *context, const BmChainSetup *setup, BmError *error) {
    BmModel *model = context;
    const BmEntry *entry = model->choice ? model->choice->current : NULL;
    BmModelChain *chain =
        bm_chain_allocate(entry ? entry->model : model, setup->seed, setup->number, setup->warmup, error);
    bool started =
        chain && (entry && entry->modes.found.count ? start_in_mode(chain, &entry->modes, setup, error)
                                                    : bm_chain_start(chain, setup->number, error));
    if (!started) {
        bm_chain_release(chain);
        return NULL;
    }
    chain->host.threads = setup->threads;
    note_what_is_wanted(chain, setup->wanted);
    return chain;
}

static bool iterate(void *context, bool warmup, BmIteration *iteration, BmError *error) {
    BmModelChain *chain = context;
    if (chain->modes && chain->modes->far_moves && !warmup)
        bm_far_move(chain->modes->far_moves, chain);
    return bm_sweep(chain, warmup ? BM_PHASE_WARMUP : BM_PHASE_SAMPLE, iteration) ||
           BM_FAIL(error, "%s", chain->host.error.message);
}

static size_t save(void *chain, void *bytes, size_t capacity) {
    return bm_chain_save(chain, bytes, capacity);
}

static bool restore(void *context, const void *bytes, size_t size, BmError *error) {
    BmModelChain *chain = context;
    if (size != bm_chain_save(chain, NULL, 0))
        return BM_FAIL(error, "the checkpoint was made by another build of the sampler");
    bm_chain_restore(chain, bytes);
    for (int32_t i = 0; i < chain->model->image->steps.count; i++)
        chain->steps[i].changed = false;
    return true;
}

static bool prepare(void *model, uint64_t seed, bool thorough, size_t attempt, BmSchedule *schedule) {
    return bm_choose(model, seed, thorough, attempt, schedule);
}

static bool might_improve(void *model, double draw_cost, double most_work) {
    return bm_might_improve(model, draw_cost, most_work);
}

static double sweep_cost(void *context) {
    const BmModelChain *chain = context;
    return chain->sweeps->work / chain->sweeps->all;
}

static BmWarning failure_warning(BmArena *arena, const BmModelChain *chain, const char *unsound) {
    const char *cause =
        chain->host.numerical_failure ? chain->host.numerical_failure : "a calculation failed";
    cause = unsound ? unsound : cause;
    /* However rare a place is, some chain meets it once. */
    if (!unsound && (chain->sweeps->failed == 1 || chain->sweeps->failed * RARE_FAILURE < chain->sweeps->all))
        return (BmWarning){
            bm_format(arena, "a far tail of the posterior, which was hardly ever met, may be inexact: %s",
                      cause),
            false};
    return (BmWarning){
        bm_format(arena,
                  "part of the posterior may have been missed: %s; firmer priors on the scales "
                  "and counts, or predictors of like size, may help",
                  cause),
        true};
}

static void warn(void *context, BmArena *arena, BmWarnings *warnings) {
    const BmModelChain *chain = context;
    if (chain->modes && chain->modes->symmetry)
        BM_PUSH(arena, *warnings, (BmWarning){bm_symmetry_text(arena, chain->modes->symmetry), false});
    const char *missing = chain->modes ? bm_missing_modes_text(arena, chain->modes) : NULL;
    if (missing)
        BM_PUSH(arena, *warnings, (BmWarning){missing, true});
    const char *unsound = chain->modes ? chain->modes->unsound : NULL;
    if (chain->sweeps->failed || unsound)
        BM_PUSH(arena, *warnings, failure_warning(arena, chain, unsound));
    for (const BmStep *step = chain->steps; step < chain->steps + chain->model->image->steps.count; step++)
        if (step->info->flags & BM_STEP_MAY_BE_TIED && step->counts->tied)
            BM_PUSH(arena, *warnings,
                    (BmWarning){bm_format(arena,
                                          "%s is tied to other discrete unknowns by impossible combinations, "
                                          "and they are too many to draw jointly; one at a time they may "
                                          "never reach some states, so these draws cannot be trusted",
                                          bm_model_text(chain->model, step->info->title)),
                                true});
}

static void destroy(void *chain) {
    bm_chain_release(chain);
}

BmSampler bm_model_sampler(BmModel *model) {
    BM_LIST(BmQuantity) quantities = {0};
    for (int32_t i = 0; i < model->image->arrays.count; i++)
        if (bm_is_reported(model, i))
            BM_PUSH(model->arena, quantities, quantity_of(model, i));
    return (BmSampler){model,
                       bm_model_text(model, model->image->name),
                       quantities.items,
                       quantities.count,
                       model->fingerprint,
                       create,
                       iterate,
                       bm_chain_report,
                       save,
                       restore,
                       warn,
                       destroy,
                       prepare,
                       might_improve,
                       sweep_cost};
}
