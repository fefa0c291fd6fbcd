#include "runtime/model/quadratic.h"

#include "runtime/model/trial.h"
#include <math.h>

static const BmSparseCost MOST_COST = {.flops = 2e11, .bytes = 4e9};
/* Counted operations for each term, flop of vector code, scattered update, entry and column of the factor,
 * fitted to the times of some thirty factors; and for a call, which is most of a tiny one's time. */
static const double TERM_COST = 0.15, FLOP_COST = 0.06, SCATTER_COST = 0.7, ENTRY_COST = 0.8,
                    COLUMN_COST = 1.5, CALL_COST = 20;
static const double LEAST_PIVOT = 1e-12;

/* Each entry's place in the block, or -1. */
static const int32_t *places_of(const BmModel *model, int32_t positions, const int32_t *place_of_cell) {
    size_t count = bm_array_cells(model, positions);
    int32_t *places = BM_ARRAY(model->arena, int32_t, count);
    for (size_t i = 0; i < count; i++) {
        double position = bm_values(model->frame, positions)[i];
        places[i] = position < 1 ? -1 : place_of_cell[(size_t)position - 1];
    }
    return places;
}

bool bm_quadratic_plan(BmModelChain *chain, const BmStepInfo *step, const BmQuadraticInfo *info,
                       BmStepPlan *result, BmError *error) {
    const BmModel *model = chain->model;
    const BmMasked *arrays = BM_IMAGE_RUN(model->image, BmMasked, info->cells);
    const BmEntries *entries = BM_IMAGE_RUN(model->image, BmEntries, info->entries);
    int32_t **places = BM_ARRAY(chain->arena, int32_t *, info->cells.count), dimension = 0;
    for (int32_t i = 0; i < info->cells.count; i++) {
        size_t cells = bm_array_cells(model, arrays[i].values);
        places[i] = BM_ARRAY(chain->arena, int32_t, cells);
        for (size_t cell = 0; cell < cells; cell++)
            places[i][cell] = bm_mask_allows(model, arrays[i].mask, cell) ? dimension++ : -1;
    }
    BmSparseSegment *segments = BM_ARRAY(model->arena, BmSparseSegment, info->entries.count);
    for (int32_t s = 0; s < info->entries.count; s++) {
        segments[s].count = bm_array_cells(model, entries[s].table.values);
        segments[s].rows = places_of(model, entries[s].rows, places[entries[s].row_target]);
        if (entries[s].columns != BM_NONE)
            segments[s].columns = places_of(model, entries[s].columns, places[entries[s].column_target]);
        result->cost += TERM_COST * segments[s].count;
    }
    BmQuadraticPlan *plan = BM_NEW(model->arena, BmQuadraticPlan);
    plan->pattern = (BmSparsePattern){dimension, info->entries.count, segments};
    result->plan = plan;
    if (!dimension)
        return true;
    BmSparseCost most = MOST_COST;
    if (model->most_pilot_work > 0)
        most.flops = fmin(most.flops, model->most_pilot_work / FLOP_COST / BM_TRIAL_WARMUP);
    plan->analysis = bm_sparse_analyse(model->arena, &plan->pattern, most, &plan->cost, error);
    result->cost += FLOP_COST * plan->cost.flops + SCATTER_COST * plan->cost.scattered +
                    ENTRY_COST * plan->cost.entries + COLUMN_COST * dimension + CALL_COST;
    return plan->analysis || BM_FAIL(error, "%s cannot be factored as one normal block: %s",
                                     bm_model_text(model, step->title), error->message);
}

BmQuadratic bm_quadratic_new(BmStep *step, const BmQuadraticInfo *info) {
    BmModelChain *chain = step->chain;
    BmQuadratic q = {info, step->plan, BM_ARRAY(chain->arena, const double *, info->entries.count),
                     .values = bm_packing(chain, info->cells)};
    for (int32_t s = 0; s < info->entries.count; s++)
        q.entries[s] = bm_values(chain->frame, BM_RUN(step, BmEntries, info->entries)[s].table.values);
    q.pilots = bm_packing(chain, info->pilots);
    q.pilot = BM_ARRAY(chain->arena, double, q.values.count);
    q.moves = BM_ARRAY(chain->arena, double, q.values.count);
    bm_pack(&q.pilots, q.pilot);
    return q;
}

void bm_quadratic_store(BmQuadratic *q) {
    for (size_t i = 0; i < q->values.count; i++)
        q->moves[i] += q->pilot[i];
    bm_unpack(&q->values, q->moves);
}

void bm_quadratic_fetch(BmQuadratic *q) {
    bm_pack(&q->values, q->moves);
    for (size_t i = 0; i < q->values.count; i++)
        q->moves[i] -= q->pilot[i];
}

void bm_quadratic_check(BmStep *step, const BmSparseFactor *factor) {
    if (bm_sparse_least_pivot(factor) < LEAST_PIVOT)
        bm_step_doubt(step,
                      "a normal block is close to singular, so that rounding may cut the posterior off");
}

void bm_quadratic_blame(BmStep *step, const BmQuadratic *q, const BmSparseFactor *factor) {
    const BmModel *model = step->chain->model;
    const BmMasked *arrays = BM_RUN(step, BmMasked, q->info->cells);
    int32_t place = bm_sparse_failed_pivot(factor);
    const char *name = bm_step_title(step);
    for (const BmMasked *a = arrays; a < arrays + q->info->cells.count; a++)
        for (size_t cell = 0; cell < bm_array_cells(model, a->values); cell++)
            if (bm_mask_allows(model, a->mask, cell) && place-- == 0)
                name = bm_cell_name(step->chain->arena, model, a->values, cell);
    bm_step_fail(step,
                 "the data and the priors do not determine %s, to working precision: look for a flat prior "
                 "on something that no data reach, and for predictors that are collinear, or nearly constant "
                 "and far from 0",
                 name);
}
