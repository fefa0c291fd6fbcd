/* One cell at a time, all cells of a colour in lockstep. */
#include "runtime/model/step.h"

#include "runtime/mcmc/discrete.h"
#include "runtime/mcmc/elementwise.h"

#include <math.h>
#include <string.h>

typedef struct {
    size_t n_colours, widest;
    size_t *starts; /* Of each colour in `cells`. */
    int32_t *cells;
    double *ranges; /* [colour, term, first or last] */
} Plan;

typedef struct {
    BmElementwise **samplers; /* By colour. */
    const int32_t *cells;     /* Those of the current colour. */
    size_t count;
    double *values, *logp;
    double *logarithms, *own_logarithms; /* Of all cells, and of the colour's; or NULL. */
    double *x, *before, *lower, *upper;
    double *weights;
    size_t n_weights;
    double cost; /* Of the current colour's terms, which the kernel's own count cannot know. */
    int32_t *drawn;
} Elements;

/* In operations: a sampler's own work on one cell, for each evaluation. */
static const double CELL_COST = 8;

static const BmElementwiseInfo *info_of(const BmStep *step) {
    return step->payload;
}

/* Gives the instance a row for each free cell that it reads, and returns how many. With no list, only counts.
 */
static size_t place_instance(const BmInstances *instances, size_t i, const int32_t *colours,
                             size_t *last_seen, size_t *next_row, double *list) {
    const BmInstance *instance = &instances->list.items[i];
    size_t rows = 0;
    for (size_t a = instance->first_access; a < instance->end_access; a++) {
        int32_t cell = instances->accesses.items[a].cell;
        if (colours[cell] < 0 || last_seen[cell] == i + 1)
            continue;
        last_seen[cell] = i + 1;
        double *row = list ? list + next_row[colours[cell]] * (instance->n_values + 1) : NULL;
        for (int32_t d = 0; row && d <= instance->n_values; d++)
            row[d] = d ? instances->values.items[instance->first_value + d - 1] : cell + 1;
        next_row[colours[cell]]++;
        rows++;
    }
    return rows;
}

/* A term's instances, once for each colour that they read, sorted by colour. */
static bool list_term(BmModelChain *chain, const BmStepInfo *step, BmInstances *instances, int32_t term,
                      const int32_t *colours, Plan *plan, BmError *error) {
    BmModel *model = chain->model;
    const BmElementwiseInfo *info = BM_PAYLOAD(model, step, BmElementwiseInfo);
    int32_t array = model->image->words[info->terms.first + term];
    size_t n_cells = bm_array_cells(model, BM_IMAGE_RUN(model->image, BmMasked, step->moved)->values),
           rows = 0, width = 1;
    size_t *next_row = BM_ARRAY(chain->arena, size_t, plan->n_colours),
           *last_seen = BM_ARRAY(chain->arena, size_t, 2 * n_cells);
    for (size_t i = 0; i < instances->list.count; i++)
        if (instances->list.items[i].term == term + 1) {
            rows += place_instance(instances, i, colours, last_seen, next_row, NULL);
            width = instances->list.items[i].n_values + 1;
        }
    for (size_t colour = 0, first = 0; colour < plan->n_colours; colour++) {
        double *range = plan->ranges + 2 * (colour * info->terms.count + term);
        range[0] = first + 1;
        range[1] = first + next_row[colour];
        next_row[colour] = first;
        first = range[1];
    }
    if (!bm_model_size_array(model, array, (double[]){rows, width}, error))
        return false;
    for (size_t i = 0; i < instances->list.count; i++)
        if (instances->list.items[i].term == term + 1)
            place_instance(instances, i, colours, last_seen + n_cells, next_row,
                           bm_values(model->frame, array));
    return true;
}

static void sort_by_colour(BmArena *arena, Plan *plan, const int32_t *colours, size_t n_cells) {
    size_t *starts = BM_ARRAY(arena, size_t, plan->n_colours + 2);
    plan->cells = BM_ARRAY(arena, int32_t, n_cells);
    for (size_t cell = 0; cell < n_cells; cell++)
        starts[colours[cell] + 2] += colours[cell] >= 0;
    for (size_t colour = 0; colour < plan->n_colours; colour++) {
        plan->widest = starts[colour + 2] > plan->widest ? starts[colour + 2] : plan->widest;
        starts[colour + 2] += starts[colour + 1];
    }
    for (size_t cell = 0; cell < n_cells; cell++)
        if (colours[cell] >= 0)
            plan->cells[starts[colours[cell] + 1]++] = cell;
    plan->starts = starts;
}

static bool plan_colours(BmModelChain *chain, const BmStepInfo *step, BmStepPlan *result, BmError *error) {
    BmModel *model = chain->model;
    const BmElementwiseInfo *info = BM_PAYLOAD(model, step, BmElementwiseInfo);
    const BmMasked *target = BM_IMAGE_RUN(model->image, BmMasked, step->moved);
    size_t n_cells = bm_array_cells(model, target->values);
    bool *free = BM_ARRAY(chain->arena, bool, n_cells);
    int32_t *colours = BM_ARRAY(chain->arena, int32_t, n_cells);
    Plan *plan = BM_NEW(model->arena, Plan);
    for (size_t cell = 0; cell < n_cells; cell++) {
        free[cell] = bm_mask_allows(model, target->mask, cell);
        colours[cell] = free[cell] ? (int32_t)plan->n_colours++ : -1;
    }
    if (!info->one_at_a_time)
        plan->n_colours = bm_instances_colour(&result->instances, free, n_cells, colours);
    sort_by_colour(model->arena, plan, colours, n_cells);
    plan->ranges = BM_ARRAY(model->arena, double, 2 * plan->n_colours * info->terms.count);
    result->plan = plan;
    for (int32_t term = 0; term < info->terms.count; term++)
        if (!list_term(chain, step, &result->instances, term, colours, plan, error))
            return false;
    return true;
}

/* A kernel refreshes each logarithm, unless its cell has underflowed. */
static void store(Elements *e, const double *x) {
    for (size_t i = 0; i < e->count; i++)
        e->values[e->cells[i]] = x[i];
    for (size_t i = 0; e->logarithms && i < e->count; i++)
        e->logarithms[e->cells[i]] = e->own_logarithms[i];
}

static void evaluate(void *context, const double *x, double *logp) {
    BmStep *step = context;
    Elements *e = step->own;
    store(e, x);
    for (size_t i = 0; info_of(step)->ranges != BM_NONE && i < e->count; i++)
        e->logp[e->cells[i]] = 0;
    double total = bm_step_kernel(step, info_of(step)->density),
           shared = info_of(step)->one_at_a_time ? total : 0;
    for (size_t i = 0; i < e->count; i++)
        logp[i] = e->logp[e->cells[i]] + shared;
    step->chain->host.work += CELL_COST * e->count + e->cost;
}

static bool create(BmStep *step) {
    BmModelChain *chain = step->chain;
    const Plan *plan = step->plan;
    BmMethod method = info_of(step)->method;
    Elements *e = step->own = BM_NEW(chain->arena, Elements);
    *e = (Elements){.samplers = BM_ARRAY(chain->arena, BmElementwise *, plan->n_colours),
                    .values = bm_values(chain->frame, BM_RUN(step, BmMasked, step->info->moved)->values),
                    .logp = bm_values(chain->frame, info_of(step)->logp),
                    .x = BM_ARRAY(chain->arena, double, 2 * plan->widest),
                    .before = BM_ARRAY(chain->arena, double, plan->widest),
                    .lower = BM_ARRAY(chain->arena, double, plan->widest),
                    .upper = BM_ARRAY(chain->arena, double, plan->widest),
                    .drawn = BM_ARRAY(chain->arena, int32_t, plan->widest)};
    e->logarithms = bm_values(
        chain->frame, chain->model->arrays[BM_RUN(step, BmMasked, step->info->moved)->values].logarithm);
    e->own_logarithms = e->logarithms ? BM_ARRAY(chain->arena, double, plan->widest) : NULL;
    for (size_t colour = 0; colour < plan->n_colours && method != BM_METHOD_EACH_VALUE; colour++) {
        BmElements elements = {plan->starts[colour + 1] - plan->starts[colour], step, evaluate,
                               e->own_logarithms};
        e->samplers[colour] = bm_elementwise_new(chain->arena, &elements,
                                                 method == BM_METHOD_SLICE        ? BM_ELEMENTS_SLICE
                                                 : method == BM_METHOD_METROPOLIS ? BM_ELEMENTS_METROPOLIS
                                                                                  : BM_ELEMENTS_INTEGER,
                                                 chain->warmup);
        size_t bytes;
        void *state = e->samplers[colour] ? bm_elementwise_state(e->samplers[colour], &bytes) : NULL;
        if (!state)
            return false;
        bm_chain_keep(chain, state, bytes);
    }
    return true;
}

static void enter_colour(BmStep *step, size_t colour) {
    const Plan *plan = step->plan;
    Elements *e = step->own;
    const double *lower = bm_values(step->chain->frame, info_of(step)->lower),
                 *upper = bm_values(step->chain->frame, info_of(step)->upper);
    size_t n_ranges = 2 * (size_t)info_of(step)->terms.count;
    e->cells = plan->cells + plan->starts[colour];
    e->count = plan->starts[colour + 1] - plan->starts[colour];
    if (n_ranges)
        memcpy(bm_values(step->chain->frame, info_of(step)->ranges), plan->ranges + colour * n_ranges,
               n_ranges * sizeof(double));
    e->cost = 0;
    for (size_t term = 0; term < n_ranges / 2; term++) {
        const double *range = plan->ranges + colour * n_ranges + 2 * term;
        e->cost += BM_RUN(step, int32_t, info_of(step)->term_costs)[term] * (range[1] - range[0] + 1);
    }
    for (size_t i = 0; i < e->count; i++) {
        e->x[i] = e->values[e->cells[i]];
        if (e->logarithms)
            e->own_logarithms[i] = e->logarithms[e->cells[i]];
        e->lower[i] = lower ? lower[e->cells[i]] : -INFINITY;
        e->upper[i] = upper ? upper[e->cells[i]] : INFINITY;
    }
}

static void try_each_value(BmStep *step, BmPhase phase) {
    Elements *e = step->own;
    double first = INFINITY, last = -INFINITY, *trial = e->x + e->count;
    for (size_t i = 0; i < e->count; i++) {
        first = fmin(first, fmin(e->lower[i], e->x[i]));
        last = fmax(last, fmax(e->upper[i], e->x[i]));
    }
    size_t n_values = last - first + 1;
    if (n_values * e->count > e->n_weights)
        e->weights = BM_ARRAY(step->chain->arena, double, e->n_weights = 2 * n_values * e->count);
    for (size_t k = 0; k < n_values; k++) {
        double value = first + k, *weights = e->weights + k * e->count;
        for (size_t i = 0; i < e->count; i++)
            trial[i] = value >= e->lower[i] && value <= e->upper[i] ? value : e->x[i];
        evaluate(step, trial, weights);
        for (size_t i = 0; i < e->count; i++) {
            bool allowed = value >= e->lower[i] && value <= e->upper[i];
            step->counts->tied |= allowed && weights[i] == -INFINITY && phase == BM_PHASE_SAMPLE;
            weights[i] = allowed ? weights[i] : -INFINITY;
        }
    }
    bm_draw_indices(&step->chain->rng, e->weights, n_values, e->count, e->count, e->drawn);
    for (size_t i = 0; i < e->count; i++)
        e->x[i] = first + e->drawn[i] >= e->lower[i] && first + e->drawn[i] <= e->upper[i]
                      ? first + e->drawn[i]
                      : e->x[i];
}

static void run(BmStep *step, BmPhase phase, BmIteration *iteration) {
    (void)iteration;
    const Plan *plan = step->plan;
    Elements *e = step->own;
    bm_step_kernel(step, info_of(step)->prepare);
    for (size_t colour = 0; colour < plan->n_colours; colour++) {
        if (step->only && colour != step->only % plan->n_colours)
            continue;
        enter_colour(step, colour);
        bool watching = step->info->flags & BM_STEP_MAY_BE_TIED && phase == BM_PHASE_SAMPLE;
        if (watching)
            memcpy(e->before, e->x, e->count * sizeof *e->x);
        if (!e->samplers[colour])
            try_each_value(step, phase);
        else if (bm_elementwise_step(e->samplers[colour], &step->chain->rng, e->x,
                                     info_of(step)->lower == BM_NONE ? NULL : e->lower,
                                     info_of(step)->upper == BM_NONE ? NULL : e->upper) &&
                 phase == BM_PHASE_SAMPLE)
            bm_step_fail(step, "the density of %s is not finite at its current values", bm_step_title(step));
        store(e, e->x);
        for (size_t i = 0; watching && i < e->count; i++)
            step->counts->has_moved |= e->x[i] != e->before[i];
    }
    if (info_of(step)->method == BM_METHOD_DISCRETE_SLICE && phase == BM_PHASE_SAMPLE)
        step->counts->tied = info_of(step)->under_equation || !step->counts->has_moved;
    bm_step_kernel(step, info_of(step)->commit);
}

static double conditional(BmStep *step) {
    const Plan *plan = step->plan;
    Elements *e = step->own;
    if (!plan->n_colours)
        return 0;
    bm_step_kernel(step, info_of(step)->prepare);
    enter_colour(step, step->only % plan->n_colours);
    evaluate(step, e->x, e->lower);
    double sum = 0;
    for (size_t i = 0; i < e->count; i++)
        sum += e->lower[i];
    return sum;
}

const BmStepType bm_elementwise_type = {
    .plan = plan_colours, .create = create, .run = run, .conditional = conditional};
