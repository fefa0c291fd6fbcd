/* A jointly normal block, drawn or integrated out by a sparse factor. */
#include "runtime/model/quadratic.h"

#include "runtime/mcmc/gaussian.h"

#include <float.h>
#include <math.h>

static const double MOST_ROUNDING = 64 * DBL_EPSILON;
/* In operations. */
static const double NORMAL_DRAW_COST = 4;
/* Factors between looks at the pivots. */
enum { CHECK_INTERVAL = 4 };

typedef struct {
    BmQuadratic q;
    BmSparseFactor *kept, *trial;
    BmSparseInverse *inverse;
    double trial_sum;
    bool has_factor, factored; /* One has been kept; and it succeeded. */
    uint64_t *signs;           /* For antithetic draws, where no other step reads the block. */
    size_t n_kept;
    double **tail; /* If only the factor's tail is wanted: the cells of that. */
} Normal;

static bool plan(BmModelChain *chain, const BmStepInfo *info, BmStepPlan *result, BmError *error) {
    return bm_quadratic_plan(chain, info, &BM_PAYLOAD(chain->model, info, BmNormalInfo)->quadratic, result,
                             error);
}

static bool create(BmStep *step) {
    BmModelChain *chain = step->chain;
    Normal *n = step->own = BM_NEW(chain->arena, Normal);
    n->q = bm_quadratic_new(step, &((const BmNormalInfo *)step->payload)->quadratic);
    const BmSparseAnalysis *analysis = n->q.plan->analysis;
    if (step->info->flags & BM_STEP_ALONE && step->info->violations == BM_NONE) {
        size_t words = bm_gaussian_sign_words(n->q.values.count);
        n->signs = bm_chain_state(chain, words, sizeof *n->signs);
        for (size_t word = 0; word < words; word++)
            n->signs[word] = bm_random_bits(&chain->rng);
    }
    if (!analysis)
        return true;
    n->kept = bm_sparse_new(chain->arena, analysis);
    n->trial = step->info->flags & BM_STEP_SUMS ? bm_sparse_new(chain->arena, analysis) : n->kept;
    bool differentiated =
        n->q.info->entries.count && BM_RUN(step, BmEntries, n->q.info->entries)->table.adjoint != BM_NONE;
    n->inverse = differentiated ? bm_sparse_inverse_new(chain->arena, analysis) : NULL;
    return n->kept && n->trial && (n->inverse || !differentiated);
}

/* Whether the factor failed at a cell that has no precision at all. */
static bool failed_on_flat_cell(const Normal *n) {
    const BmSparsePattern *pattern = &n->q.plan->pattern;
    int32_t place = bm_sparse_failed_pivot(n->trial);
    for (size_t s = 0; s < pattern->segment_count; s++) {
        const int32_t *rows = pattern->segments[s].rows, *columns = pattern->segments[s].columns;
        for (size_t e = 0; columns && e < pattern->segments[s].count; e++)
            if (rows[e] == place && columns[e] == place && n->q.entries[s][e] != 0)
                return false;
    }
    return place >= 0;
}

/* As a prior's scale nears 0 this and the constant grow and cancel, and what rounding leaves must not pass
 * for a high density. */
static double log_sum(BmStep *step) {
    Normal *n = step->own;
    n->trial_sum = n->trial ? bm_gaussian_factor(n->trial, n->q.entries, NULL) : 0;
    /* Without its bounds the integral is then infinite, where with them it may hold much of the mass. */
    if (!isfinite(n->trial_sum) && step->info->flags & BM_STEP_SUMS && step->info->violations != BM_NONE &&
        failed_on_flat_cell(n)) {
        step->chain->host.unsound = "an unknown that was integrated out is at times held only by its bounds";
        bm_step_doubt(step, step->chain->host.unsound);
    }
    return n->trial_sum - MOST_ROUNDING * fabs(n->trial_sum);
}

/* The derivative by a term's value is the mean of the product of its cells. */
static void expect(BmStep *step) {
    Normal *n = step->own;
    if (!n->trial)
        return;
    const BmSparsePattern *pattern = &n->q.plan->pattern;
    double *mean = n->q.moves;
    bm_sparse_solve_from_mean(n->trial, NULL, mean);
    bm_sparse_invert(n->trial, n->inverse);
    for (size_t s = 0; s < pattern->segment_count; s++) {
        const int32_t *rows = pattern->segments[s].rows, *columns = pattern->segments[s].columns;
        double *adjoint =
            bm_values(step->chain->frame, BM_RUN(step, BmEntries, n->q.info->entries)[s].table.adjoint);
        bm_sparse_inverse_terms(n->inverse, s, adjoint);
        for (size_t e = 0; e < pattern->segments[s].count; e++)
            if (rows[e] >= 0 && (!columns || columns[e] >= 0))
                adjoint[e] += mean[rows[e]] * (columns ? mean[columns[e]] : 1);
    }
    step->chain->host.work += step->cost;
}

static void keep(BmStep *step) {
    Normal *n = step->own;
    BmSparseFactor *kept = n->trial;
    n->trial = n->kept;
    n->kept = kept;
    n->has_factor = true;
    n->factored = isfinite(n->trial_sum);
    if (kept && n->factored && step->info->flags & BM_STEP_SUMS && n->n_kept++ % CHECK_INTERVAL == 0)
        bm_quadratic_check(step, kept);
}

/* Those elements, by their places in the block. */
static const int32_t *tail_places(const Normal *n) {
    return bm_sparse_order(n->q.plan->analysis) + n->q.values.count - bm_sparse_tail_size(n->kept);
}

/* The coefficients that all groups share are eliminated last, and so can be drawn without the groups'
 * effects.
 */
static void spare(BmStep *step, const bool *wanted) {
    Normal *n = step->own;
    if (!n->signs || !n->kept)
        return;
    BmArena *arena = step->chain->arena;
    size_t count = n->q.values.count, size = bm_sparse_tail_size(n->kept), place = 0;
    bool *in_tail = BM_ARRAY(arena, bool, count), enough = size < count;
    for (size_t k = 0; k < size; k++)
        in_tail[tail_places(n)[k]] = true;
    BmPacking so_far = {0};
    for (int32_t i = 0; i < n->q.info->cells.count; i++) {
        bm_packing_add(step->chain, &so_far, BM_RUN(step, BmMasked, n->q.info->cells)[i]);
        bool shown = bm_any_wanted(
            step, BM_RUN(step, BmWords, ((const BmNormalInfo *)step->payload)->shown)[i], wanted);
        for (; place < so_far.count; place++)
            enough &= !shown || in_tail[place];
    }
    n->tail = enough ? BM_ARRAY(arena, double *, size) : NULL;
    for (size_t k = 0; enough && k < size; k++)
        n->tail[k] = bm_packed_cell(&n->q.values, tail_places(n)[k]);
}

static void store_tail(const Normal *n) {
    const int32_t *places = tail_places(n);
    for (size_t k = 0, size = bm_sparse_tail_size(n->kept); k < size; k++)
        *n->tail[k] = n->q.moves[places[k]] + n->q.pilot[places[k]];
}

static void run(BmStep *step, BmPhase phase, BmIteration *iteration) {
    (void)iteration;
    const BmNormalInfo *info = step->payload;
    Normal *n = step->own;
    if (step->changed)
        bm_pack(&n->q.pilots, n->q.pilot);
    bool stale =
        !n->has_factor || step->changed || !(step->info->flags & BM_STEP_ALONE) || phase == BM_PHASE_REPAIR;
    if (stale && !(step->info->flags & BM_STEP_SUMS)) {
        bm_step_kernel(step, info->tables);
        log_sum(step);
        keep(step);
        step->chain->host.work += step->cost;
    }
    if (!n->kept)
        return;
    if (!n->factored) {
        bm_quadratic_blame(step, &n->q, n->kept);
        return;
    }
    if (n->signs)
        bm_gaussian_draw_antithetic(n->kept, step->chain->frame->rng, n->signs, n->tail, n->q.moves);
    else
        bm_gaussian_draw(n->kept, step->chain->frame->rng, n->q.moves);
    step->chain->host.work += NORMAL_DRAW_COST * n->q.values.count + n->q.plan->cost.entries / 2;
    if (n->tail)
        store_tail(n);
    else
        bm_quadratic_store(&n->q);
    bm_step_kernel(step, info->commit);
}

static double conditional(BmStep *step) {
    Normal *n = step->own;
    const BmSparsePattern *pattern = &n->q.plan->pattern;
    bm_step_kernel(step, ((const BmNormalInfo *)step->payload)->tables);
    double logp = -log_sum(step);
    bm_pack(&n->q.pilots, n->q.pilot);
    bm_quadratic_fetch(&n->q);
    for (size_t s = 0; s < pattern->segment_count; s++) {
        const int32_t *rows = pattern->segments[s].rows, *columns = pattern->segments[s].columns;
        for (size_t e = 0; e < pattern->segments[s].count; e++)
            if (rows[e] >= 0 && (!columns || columns[e] >= 0))
                logp += n->q.entries[s][e] * n->q.moves[rows[e]] * (columns ? n->q.moves[columns[e]] : 1);
    }
    return logp;
}

const BmStepType bm_normal_type = {.exact = true,
                                   .plan = plan,
                                   .create = create,
                                   .run = run,
                                   .spare = spare,
                                   .conditional = conditional,
                                   .log_sum = log_sum,
                                   .expect = expect,
                                   .keep = keep};
