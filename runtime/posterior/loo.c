#include "runtime/posterior/loo.h"

#include "runtime/base/simd.h"
#include "runtime/math/special.h"
#include "runtime/posterior/pareto.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

enum { SHORTEST_TAIL = 5 };
enum { MOST_GUESSES = 12, BUCKETS = 256, BUCKETS_TO_MEAN = 64, EXCHANGE_ROUNDS = 6 };
/* Within this range of log likelihoods, a likelihood's reciprocal is as exact as an exponential of its own.
 */
static const double NARROW_RANGE = 600;
/* Up to this, ten terms give an exponential to 14 digits. Among many rows, few log likelihoods vary more. */
static const double SERIES_REACH = 0.25;

struct BmLoo {
    size_t n_draws, n_tail;
    BmPareto pareto;        /* Its excesses are those of the importance ratios. */
    double *values, *spare; /* One for each draw. */
    /* For the tail: */
    double *lowest;    /* Its log likelihoods, ascending, and then the cutoff's. */
    double *log_ranks; /* Of the shares of it that lie above each. */
    uint8_t *buckets;  /* For sorting it. */
};

BmLoo *bm_loo_new(BmArena *arena, size_t n_draws) {
    BmPareto pareto = bm_pareto_new(arena, n_draws);
    size_t n_tail = pareto.n_tail;
    BmLoo work = {n_draws,
                  n_tail,
                  pareto,
                  .values = BM_ARRAY(arena, double, n_draws + 4),
                  .spare = BM_ARRAY(arena, double, n_draws + 4),
                  .lowest = BM_ARRAY(arena, double, 2 * (n_tail + 1)),
                  .log_ranks = BM_ARRAY(arena, double, n_tail),
                  .buckets = BM_ARRAY(arena, uint8_t, 2 * (n_tail + 1))};
    for (size_t i = 0; i < n_tail; i++)
        work.log_ranks[i] = log(((double)i + 0.5) / (double)n_tail);
    return bm_copy(arena, &work, 1, sizeof work);
}

double bm_pareto_k_limit(size_t n_draws) {
    return fmin(1 - 1 / log10((double)n_draws), 0.7);
}

BM_VECTORISED static size_t count_up_to(const double *x, size_t count, double limit) {
    BmQuadMask found = {0};
    size_t i = 0;
    for (; i + 8 <= count; i += 8)
        found -= (BM_QUAD(x + i) <= limit) + (BM_QUAD(x + i + 4) <= limit);
    size_t total = (size_t)BM_QUAD_SUM(found);
    for (; i < count; i++)
        total += x[i] <= limit;
    return total;
}

/* A value that the tail lies below, and not much else: so many standard deviations below the mean. */
static double guess_limit(const BmLoo *work, const double *x, double mean, double sd) {
    size_t wanted = work->n_tail + 1;
    double enough = -INFINITY, too_far = 5, z = 1.6;
    for (size_t guess = 0; guess < MOST_GUESSES; guess++) {
        size_t count = count_up_to(x, work->n_draws, mean - z * sd);
        if (count < wanted)
            too_far = z;
        else
            enough = z;
        if (count >= wanted && count <= wanted + wanted / 2)
            break;
        /* The share beyond z falls by a factor of e or more for each further standard deviation. */
        z += 0.6 * log(((double)count + 1) / (1.2 * (double)wanted));
        if (!(z > enough && z < too_far))
            z = (fmax(enough, -1) + too_far) / 2;
    }
    return isinf(enough) ? INFINITY : mean - enough * sd;
}

/* Puts each pair of neighbours in order, but for a few at the end. */
BM_INLINE void order_pairs(double *x, size_t count) {
    for (size_t i = 0; i + 4 <= count; i += 4) {
        BmQuad quad = BM_QUAD(x + i), swapped = __builtin_shufflevector(quad, quad, 1, 0, 3, 2);
        BmQuadMask falls = quad > swapped;
        BM_QUAD(x + i) = BM_QUAD_PICK(__builtin_shufflevector(falls, falls, 0, 0, 2, 2), swapped, quad);
    }
}

/* Values that thin out below `top` are dealt into buckets, and neighbours exchanged without branches, which
 * leaves an insertion sort little to do. */
BM_VECTORISED static void sort_tail(const double *values, size_t count, double top, uint8_t *buckets,
                                    double *sorted) {
    uint32_t starts[BUCKETS + 1] = {0};
    double depth = 0;
#pragma omp simd reduction(+ : depth)
    for (size_t i = 0; i < count; i++)
        depth += top - values[i];
    double scale = depth > 1e-300 ? BUCKETS_TO_MEAN * (double)count / depth : 0;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        double place = (top - values[i]) * scale;
        buckets[i] = (uint8_t)(BUCKETS - 1 - (int)(place < BUCKETS - 1 ? place : BUCKETS - 1));
    }
    for (size_t i = 0; i < count; i++)
        starts[buckets[i] + 1]++;
    for (size_t b = 0; b < BUCKETS; b++)
        starts[b + 1] += starts[b];
    for (size_t i = 0; i < count; i++)
        sorted[starts[buckets[i]]++] = values[i];
    for (size_t round = 0; round < EXCHANGE_ROUNDS && count; round++)
        order_pairs(sorted + round % 2, count - round % 2);
    for (size_t i = 1; i < count; i++) {
        double value = sorted[i];
        size_t to = i;
        for (; to && sorted[to - 1] > value; to--)
            sorted[to] = sorted[to - 1];
        sorted[to] = value;
    }
}

/* Copies the values up to the limit, and returns how many. They are few, so each 64 are first marked by bits.
 */
BM_VECTORISED static size_t copy_up_to(const double *x, size_t count, double limit, double *out) {
    size_t found = 0, i = 0;
    for (; i + 64 <= count; i += 64) {
        BmQuadBits marks = {0}, bits = {1, 2, 4, 8};
#pragma GCC unroll 16
        for (size_t q = 0; q < 64; q += 4, bits <<= 4)
            marks |= (BmQuadBits)(BM_QUAD(x + i + q) <= limit) & bits;
        for (uint64_t left = BM_QUAD_SUM(marks); left; left &= left - 1)
            out[found++] = x[i + (size_t)__builtin_ctzll(left)];
    }
    for (; i < count; i++)
        if (x[i] <= limit)
            out[found++] = x[i];
    return found;
}

static void find_lowest(BmLoo *work, const double *x, double mean, double sd) {
    double limit = guess_limit(work, x, mean, sd), *candidates = work->spare;
    size_t count = copy_up_to(x, work->n_draws, limit, candidates), wanted = work->n_tail + 1;
    if (count > 2 * wanted || isinf(limit)) {
        limit = gsl_stats_select(candidates, 1, count, wanted - 1);
        count = wanted;
    }
    sort_tail(candidates, count, limit, work->buckets, work->lowest);
}

typedef struct {
    double mean, top;
    double squares; /* About the mean. */
} Extent;

/* In one pass, about the first value: being one of them, that is too near the mean to cost many digits. */
BM_VECTORISED static Extent find_extent(const double *x, size_t count) {
    BmQuad sums[2] = {0}, squares[2] = {0}, tops[2] = {BM_QUAD_OF(x[0]), BM_QUAD_OF(x[0])};
    double origin = x[0];
    size_t i = 0;
    for (; i + 8 <= count; i += 8)
#pragma GCC unroll 2
        for (size_t q = 0; q < 2; q++) {
            BmQuad value = BM_QUAD(x + i + 4 * q), distance = value - origin;
            sums[q] += distance;
            squares[q] += distance * distance;
            tops[q] = BM_QUAD_PICK(value > tops[q], value, tops[q]);
        }
    double sum = BM_QUAD_SUM(sums[0] + sums[1]), square_sum = BM_QUAD_SUM(squares[0] + squares[1]),
           top = origin;
    for (size_t lane = 0; lane < 8; lane++)
        top = fmax(top, tops[lane / 4][lane % 4]);
    for (; i < count; i++) {
        sum += x[i] - origin;
        square_sum += (x[i] - origin) * (x[i] - origin);
        top = fmax(top, x[i]);
    }
    return (Extent){origin + sum / (double)count, top, fmax(square_sum - sum * sum / (double)count, 0)};
}

/* Stores exp(sign * (x - origin)). */
BM_VECTORISED static void exponentiate(const double *x, size_t count, double origin, double sign,
                                       double *out) {
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        BM_QUAD(out + i) = sign * (BM_QUAD(x + i) - origin);
    for (; i < count; i++)
        out[i] = sign * (x[i] - origin);
    bm_exp_all(out, count);
}

typedef struct {
    double rising, falling;
} ExpSums;

/* The sums of exp(d) and exp(-d), where d = x - origin is within SERIES_REACH, by the series of cosh and
 * sinh. */
BM_VECTORISED static ExpSums add_up_by_series(const double *x, size_t count, double origin) {
    BmQuad evens = {0}, odds = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        BmQuad d = BM_QUAD(x + i) - origin, s = d * d;
        evens += s * (1. / 2 + s * (1. / 24 + s * (1. / 720 + s * (1. / 40320 + s * (1. / 3628800)))));
        odds += d * (1 + s * (1. / 6 + s * (1. / 120 + s * (1. / 5040 + s * (1. / 362880)))));
    }
    double even = (double)i + BM_QUAD_SUM(evens), odd = BM_QUAD_SUM(odds);
    ExpSums sums = {even + odd, even - odd};
    for (; i < count; i++) {
        sums.rising += exp(x[i] - origin);
        sums.falling += exp(origin - x[i]);
    }
    return sums;
}

typedef struct {
    double all;                      /* The sum of the values. */
    double above, reciprocals_above; /* Over the draws whose x is above the cut. */
    double n_above;
} Sums;

BM_VECTORISED static Sums add_up(const double *x, const double *values, size_t count, double cut) {
    BmQuad all = {0}, above = {0}, reciprocals = {0}, n_above = {0}, zero = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        BmQuad value = BM_QUAD(values + i);
        BmQuadMask is_above = BM_QUAD(x + i) > cut;
        all += value;
        above += BM_QUAD_PICK(is_above, value, zero);
        reciprocals += BM_QUAD_PICK(is_above, 1 / value, zero);
        n_above += BM_QUAD_PICK(is_above, BM_QUAD_OF(1), zero);
    }
    Sums sums = {BM_QUAD_SUM(all), BM_QUAD_SUM(above), BM_QUAD_SUM(reciprocals), BM_QUAD_SUM(n_above)};
    for (; i < count; i++) {
        sums.all += values[i];
        if (x[i] > cut) {
            sums.above += values[i];
            sums.reciprocals_above += 1 / values[i];
            sums.n_above++;
        }
    }
    return sums;
}

/* The importance ratio of a draw is least / its likelihood, so that the largest is 1. An unsmoothed ratio
 * times its likelihood is then `least` itself, and only the tail needs a sum. `ratios` is the sum outside the
 * tail. */
static void leave_out(BmLoo *work, double ratios, BmPointScore *score) {
    size_t n_tail = work->n_tail;
    const double *lowest = work->lowest;
    double least = lowest[0], cutoff = exp(least - lowest[n_tail]), scale = 0, *tail = work->values;
    for (size_t i = 0; i < n_tail; i++)
        tail[i] = least - lowest[i];
    bm_exp_all(tail, n_tail);
    for (size_t i = 0; i < n_tail; i++)
        work->pareto.excesses[i] = tail[n_tail - 1 - i] - cutoff;
    bool flat = lowest[n_tail - 1] == least;
    if (n_tail < SHORTEST_TAIL)
        score->pareto_k = INFINITY;
    else
        score->pareto_k = flat ? 0 : bm_pareto_fit(&work->pareto, &scale);
    double k = score->pareto_k, *smoothed = work->spare, likelihoods = (double)(work->n_draws - n_tail);
    bool smooths = !flat && !isinf(k);
    for (size_t i = 0; smooths && i < n_tail; i++)
        smoothed[i] = -k * work->log_ranks[i];
    bm_exp_all(smoothed, smooths ? n_tail : 0);
    for (size_t i = 0; i < n_tail; i++) {
        double ratio = smooths ? cutoff + scale / k * (smoothed[i] - 1) : tail[i];
        ratio = ratio < 1 ? ratio : 1;
        ratios += ratio;
        if (!smooths)
            likelihoods++;
        else
            likelihoods += tail[i] > 1e-300 ? ratio / tail[i] : exp(log(ratio) + lowest[i] - least);
    }
    score->elpd_loo = least + log(likelihoods / ratios);
}

/* Each of these sets the score's `lpd`, and returns the sum of the importance ratios outside the tail. */

static double weigh_by_series(BmLoo *work, const double *x, double top, BmPointScore *score) {
    double least = work->lowest[0], middle = (least + top) / 2;
    ExpSums sums = add_up_by_series(x, work->n_draws, middle);
    score->lpd = middle + log(sums.rising / (double)work->n_draws);
    return (sums.falling - add_up_by_series(work->lowest, work->n_tail, middle).falling) *
           exp(least - middle);
}

static double weigh_by_exponentials(BmLoo *work, const double *x, double top, BmPointScore *score) {
    size_t count = work->n_draws;
    double least = work->lowest[0], cut = work->lowest[work->n_tail];
    exponentiate(x, count, top, 1, work->values);
    Sums sums = add_up(x, work->values, count, cut);
    score->lpd = top + log(sums.all / (double)count);
    double ratios = exp(least - top) * sums.reciprocals_above;
    if (top - least > NARROW_RANGE) {
        exponentiate(x, count, least, -1, work->values);
        ratios = add_up(x, work->values, count, cut).above;
    }
    double n_at_cut = (double)(count - work->n_tail) - sums.n_above;
    return ratios + n_at_cut * exp(least - cut);
}

BmPointScore bm_loo_point(BmLoo *work, const double *log_likelihoods) {
    const double *x = log_likelihoods;
    double count = (double)work->n_draws;
    Extent extent = find_extent(x, work->n_draws);
    if (!isfinite(extent.mean))
        return (BmPointScore){NAN, NAN, NAN, NAN};
    find_lowest(work, x, extent.mean, sqrt(extent.squares / count));
    BmPointScore score;
    bool is_near = extent.top - work->lowest[0] < 2 * SERIES_REACH;
    double ratios = (is_near ? weigh_by_series : weigh_by_exponentials)(work, x, extent.top, &score);
    score.elpd_waic = score.lpd - extent.squares / (count - 1);
    leave_out(work, ratios, &score);
    return score;
}

double bm_log_mean_exp(BmLoo *work, const double *log_likelihoods) {
    const double *x = log_likelihoods;
    double top = -INFINITY;
    for (size_t i = 0; i < work->n_draws; i++)
        top = x[i] > top ? x[i] : top;
    if (!isfinite(top))
        return top;
    exponentiate(x, work->n_draws, top, 1, work->values);
    return top + log(add_up(x, work->values, work->n_draws, 0).all / (double)work->n_draws);
}
