#include "runtime/posterior/diagnostics.h"

#include "runtime/base/simd.h"
#include "runtime/posterior/mixing.h"
#include "runtime/posterior/ranks.h"
#include "runtime/posterior/tails.h"

#include <float.h>
#include <math.h>

struct BmDiagnostics {
    size_t n_chains, n_draws, count;
    size_t n_ranked; /* Less the middle draws that splitting drops. */
    double *scores, *series;
    uint64_t *keys;
    BmRanked *sorted, *folded;
    BmSplit split;
    BmPareto pareto;
};

BmStatistics bm_no_statistics(void) {
    return (BmStatistics){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, false, false, 0};
}

bool bm_only_rounding(double least, double most) {
    return least == most || (isfinite(least) && most - least <= 8 * DBL_EPSILON * fabs(least));
}

BmDiagnostics *bm_diagnostics_new(BmArena *arena, size_t n_chains, size_t n_draws,
                                  const BmDiagnostics *sibling) {
    BmDiagnostics *work = BM_NEW(arena, BmDiagnostics);
    size_t count = n_chains * n_draws;
    *work = (BmDiagnostics){n_chains, n_draws, count, .n_ranked = count - n_draws % 2 * n_chains};
    if (count > UINT32_MAX || !bm_split_init(arena, &work->split, n_chains, n_draws) ||
        !(work->scores = sibling ? sibling->scores : bm_try_alloc(arena, count, sizeof(double))) ||
        !(work->series = bm_try_alloc(arena, count, sizeof(double))) ||
        !(work->keys = bm_try_alloc(arena, count, 2 * sizeof(uint64_t))) ||
        !(work->sorted = bm_try_alloc(arena, count, sizeof(BmRanked))) ||
        !(work->folded = bm_try_alloc(arena, count, sizeof(BmRanked))))
        return NULL;
    work->pareto = bm_pareto_new(arena, count);
    if (!sibling)
        bm_normal_scores(work->scores, work->n_ranked);
    return work;
}

BM_VECTORISED static bool has_nan(const double *draws, size_t count) {
    double found = 0;
#pragma omp simd reduction(+ : found)
    for (size_t i = 0; i < count; i++)
        found += isnan(draws[i]) ? 1 : 0;
    return found > 0;
}

/* Measures from the median, which lies within a standard deviation of the mean. */
BM_VECTORISED static void find_moments(const double *draws, size_t count, BmStatistics *statistics) {
    double origin = isfinite(statistics->median) ? statistics->median : 0, sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
    for (size_t i = 0; i < count; i++) {
        sum += draws[i] - origin;
        squares += (draws[i] - origin) * (draws[i] - origin);
    }
    statistics->mean = origin + sum / (double)count;
    statistics->sd = sqrt((squares - sum * sum / (double)count) / (double)(count - 1));
    double mean = statistics->mean, scale = 1 / statistics->sd, fourth_powers = 0;
#pragma omp simd reduction(+ : fourth_powers)
    for (size_t i = 0; i < count; i++) {
        double z = (draws[i] - mean) * scale;
        fourth_powers += z * z * (z * z);
    }
    statistics->kurtosis = fourth_powers / (double)count;
}

BM_VECTORISED static void indicate(const double *draws, size_t count, double bound, double *below) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        below[i] = draws[i] <= bound ? 1 : 0;
}

static double quantile_ess(BmDiagnostics *work, const double *draws, double p) {
    indicate(draws, work->count, bm_sorted_quantile(work->sorted, work->count, p), work->series);
    bm_split_load(&work->split, work->series);
    return bm_split_ess(&work->split);
}

static size_t count_still_chains(const BmDiagnostics *work, const double *draws) {
    size_t still = 0;
    for (const double *chain = draws; chain < draws + work->count; chain += work->n_draws) {
        size_t i = 1;
        while (i < work->n_draws && chain[i] == chain[0])
            i++;
        still += i == work->n_draws;
    }
    return still;
}

static void drop_middle_draws(BmDiagnostics *work) {
    for (size_t i = 0, kept = 0; work->n_draws % 2 && i < work->count; i++)
        if (work->sorted[i].index % work->n_draws != work->n_draws / 2)
            work->sorted[kept++] = work->sorted[i];
}

static void load_scores(BmDiagnostics *work, const BmRanked *sorted) {
    bm_rank_normalise(sorted, work->n_ranked, work->scores, work->series);
    bm_split_load(&work->split, work->series);
}

/* With few distinct values a tail, or the folded series, can be constant. fmin and fmax pass over its NaN. */
static void diagnose_mixing(BmDiagnostics *work, const double *draws, BmStatistics *statistics) {
    bm_split_load(&work->split, draws);
    statistics->mcse = statistics->sd / sqrt(bm_split_ess(&work->split));
    statistics->ess_tail = fmin(quantile_ess(work, draws, 0.05), quantile_ess(work, draws, 0.95));

    drop_middle_draws(work);
    load_scores(work, work->sorted);
    statistics->rhat = bm_split_rhat(&work->split);
    statistics->ess_bulk = bm_split_ess(&work->split);
    if (isnan(statistics->ess_tail))
        statistics->ess_tail = statistics->ess_bulk;
    if (isfinite(statistics->median)) {
        bm_fold_sorted(work->sorted, work->n_ranked, statistics->median, work->folded);
        load_scores(work, work->folded);
        statistics->rhat = fmax(statistics->rhat, bm_split_rhat(&work->split));
        double unseen = bm_tail_error(&work->pareto, work->folded, work->n_ranked, statistics->ess_tail);
        statistics->mcse = hypot(statistics->mcse, unseen);
    }
}

BmStatistics bm_diagnose(BmDiagnostics *work, const double *draws) {
    BmStatistics statistics = bm_no_statistics();
    size_t count = work->count;
    if ((statistics.has_nan = has_nan(draws, count)))
        return statistics;
    bm_sort_draws(draws, count, work->keys, work->sorted);
    statistics.lower = bm_sorted_quantile(work->sorted, count, 0.025);
    statistics.median = bm_sorted_quantile(work->sorted, count, 0.5);
    statistics.upper = bm_sorted_quantile(work->sorted, count, 0.975);
    find_moments(draws, count, &statistics);
    if (work->n_draws < BM_FEWEST_DRAWS)
        return statistics;
    statistics.n_still = count_still_chains(work, draws);
    statistics.constant = bm_only_rounding(work->sorted[0].value, work->sorted[count - 1].value);
    if (statistics.constant)
        statistics.mcse = 0;
    else
        diagnose_mixing(work, draws, &statistics);
    return statistics;
}
