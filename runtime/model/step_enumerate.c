/* Independent discrete cells, drawn or summed out by a table of log weights. */
#include "runtime/model/step.h"

#include "runtime/mcmc/discrete.h"

#include <math.h>
#include <string.h>

/* In operations, for each weight. */
static const double WEIGHT_COST = 2;
/* The share of the last value weighed from which those beyond it may matter. */
static const double NEGLIGIBLE = 1e-7;

typedef struct {
    size_t cells, n_values;
    double *values, *weights;
    const double *mask, *first;
    size_t first_stride;
    double *shares; /* Of the last sum. */
    double *kept;   /* The weights to draw from, which drawing spoils. */
    double *spoilt;
    int32_t *drawn;
} Enumeration;

static bool plan(BmModelChain *chain, const BmStepInfo *info, BmStepPlan *result, BmError *error) {
    (void)error;
    const BmEnumerateInfo *own = BM_PAYLOAD(chain->model, info, BmEnumerateInfo);
    result->cost = WEIGHT_COST * bm_array_cells(chain->model, own->variable.weights.values);
    return true;
}

static bool create(BmStep *step) {
    BmModelChain *chain = step->chain;
    const BmModel *model = chain->model;
    const BmFiniteInfo *v = &((const BmEnumerateInfo *)step->payload)->variable;
    Enumeration *e = step->own = BM_NEW(chain->arena, Enumeration);
    *e = (Enumeration){.cells = bm_array_cells(model, v->cells.values),
                       .n_values = model->frame->slots[v->weights.values].extents[0],
                       .values = bm_values(chain->frame, v->cells.values),
                       .weights = bm_values(chain->frame, v->weights.values),
                       .mask = bm_values(model->frame, v->cells.mask),
                       .first = bm_values(model->frame, v->first),
                       .first_stride = model->arrays[v->first].rank > 0,
                       .shares = bm_values(chain->frame, v->weights.adjoint)};
    size_t size = e->cells * e->n_values + BM_DATA_PADDING;
    e->drawn = bm_try_alloc(chain->arena, e->cells + 1, sizeof(int32_t));
    e->kept = e->spoilt = e->weights;
    if (step->info->flags & BM_STEP_SUMS) {
        e->kept = bm_try_alloc(chain->arena, size, sizeof(double));
        e->spoilt = bm_try_alloc(chain->arena, size, sizeof(double));
    }
    if (!e->shares)
        e->shares = bm_try_alloc(chain->arena, size, sizeof(double));
    return e->drawn && e->kept && e->spoilt && e->shares;
}

static double log_sum(BmStep *step) {
    Enumeration *e = step->own;
    if (e->cells == 1 && !e->mask)
        return bm_log_sum(e->weights, e->n_values, e->shares);
    return bm_log_sum_items(e->weights, e->n_values, e->cells, e->mask, e->shares);
}

/* The shares are the derivatives, and are in place. */
static void expect(BmStep *step) {
    step->chain->host.work -= step->cost;
}

static void check_truncation(BmStep *step) {
    const Enumeration *e = step->own;
    const double *last = e->shares + (e->n_values - 1) * e->cells;
    for (size_t cell = 0; cell < e->cells; cell++)
        if (last[cell] > NEGLIGIBLE) {
            bm_step_doubt(step, BM_COUNT_CUT_OFF);
            return;
        }
}

static void keep(BmStep *step) {
    Enumeration *e = step->own;
    if (((const BmEnumerateInfo *)step->payload)->variable.truncated)
        check_truncation(step);
    if (!step->idle && e->kept != e->weights)
        memcpy(e->kept, e->weights, e->cells * e->n_values * sizeof(double));
}

static void run(BmStep *step, BmPhase phase, BmIteration *iteration) {
    (void)iteration;
    const BmEnumerateInfo *info = step->payload;
    Enumeration *e = step->own;
    size_t size = e->n_values * e->cells;
    bm_step_kernel(step, info->tables);
    if (info->variable.truncated && !(step->info->flags & BM_STEP_SUMS)) {
        log_sum(step);
        check_truncation(step);
    }
    if (e->spoilt != e->kept)
        memcpy(e->spoilt, e->kept, size * sizeof(double));
    for (size_t i = 0; step->info->flags & BM_STEP_MAY_BE_TIED && phase == BM_PHASE_SAMPLE && i < size; i++)
        step->counts->tied |= e->spoilt[i] == -INFINITY && (!e->mask || e->mask[i % e->cells] != 0);
    size_t impossible = e->cells ? bm_draw_indices(step->chain->frame->rng, e->spoilt, e->n_values, e->cells,
                                                   e->cells, e->drawn)
                                 : 0;
    if (impossible && phase == BM_PHASE_SAMPLE && !e->mask)
        bm_step_fail(step, "no value of %s is possible, given the other unknowns", bm_step_title(step));
    for (size_t cell = 0; cell < e->cells; cell++)
        if (!e->mask || e->mask[cell] != 0)
            e->values[cell] = e->first[cell * e->first_stride] + e->drawn[cell];
    step->chain->host.work += step->cost;
    bm_step_kernel(step, info->commit);
}

static double conditional(BmStep *step) {
    const Enumeration *e = step->own;
    bm_step_kernel(step, ((const BmEnumerateInfo *)step->payload)->tables);
    double logp = -log_sum(step);
    for (size_t cell = 0; cell < e->cells; cell++) {
        double position = e->values[cell] - e->first[cell * e->first_stride];
        if (!e->mask || e->mask[cell] != 0)
            logp += position >= 0 && position < e->n_values ? e->weights[(size_t)position * e->cells + cell]
                                                            : -INFINITY;
    }
    return logp;
}

const BmStepType bm_enumerate_type = {.exact = true,
                                      .discrete = true,
                                      .plan = plan,
                                      .create = create,
                                      .run = run,
                                      .conditional = conditional,
                                      .log_sum = log_sum,
                                      .expect = expect,
                                      .keep = keep};
