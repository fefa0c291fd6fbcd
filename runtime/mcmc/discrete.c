#include "runtime/mcmc/discrete.h"

#include "runtime/mcmc/lanes.h"
#include <string.h>

enum { CHUNK = 256 };

/* Turns each item's log weights into the running sums of weights, the largest of which is 1. */
BM_INLINE void exponentiate(double *weights, size_t values, size_t count, size_t stride, double *total) {
    double row[CHUNK], peak[CHUNK];
    for (size_t i = 0; i < count || i % 4; i++) {
        peak[i] = -INFINITY;
        total[i] = row[i] = 0;
    }
    for (size_t k = 0; k < values; k++) {
        const double *from = weights + k * stride;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            peak[i] = from[i] > peak[i] ? from[i] : peak[i];
    }
    for (size_t k = 0; k < values; k++) {
        double *from = weights + k * stride;
        int64_t weighty = 0;
#pragma omp simd reduction(+ : weighty)
        for (size_t i = 0; i < count; i++) {
            row[i] = from[i] - peak[i];
            weighty += row[i] > BM_LOST_IN_ROUNDING;
        }
        if (weighty)
            bm_exp_all(row, count);
        else
            memset(row, 0, count * sizeof *row);
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            from[i] = total[i] += row[i];
    }
}

BM_VECTORISED static size_t draw_chunk(BmRng *shared, double *weights, size_t values, size_t count,
                                       size_t stride, int32_t *drawn) {
    double total[CHUNK], target[CHUNK], below[CHUNK];
    exponentiate(weights, values, count, stride, total);
    BmRng rng = *shared;
    size_t impossible = 0;
    for (size_t i = 0; i < count; i++) {
        target[i] = bm_random_uniform(&rng) * total[i];
        below[i] = 0;
        if (total[i] == 0) {
            below[i] = (double)bm_random_below(&rng, values);
            impossible++;
        }
    }
    *shared = rng;
    for (size_t k = 0; k + 1 < values; k++) {
        const double *sums = weights + k * stride;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            below[i] += sums[i] < target[i] ? 1 : 0;
    }
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        drawn[i] = (int32_t)below[i];
    return impossible;
}

/* Two values need only their odds, and so half the exponentials. Declines if any odds are undefined. */
BM_VECTORISED static bool draw_binary_chunk(BmRng *shared, const double *weights, size_t count, size_t stride,
                                            int32_t *drawn) {
    double odds[CHUNK];
    int64_t undefined = 0;
    BM_QUAD(odds + (count - 1) / 4 * 4) = BM_QUAD_OF(0);
#pragma omp simd reduction(+ : undefined)
    for (size_t i = 0; i < count; i++) {
        odds[i] = weights[stride + i] - weights[i];
        undefined += isnan(odds[i]) != 0;
    }
    if (undefined > 0)
        return false;
    bm_exp_all(odds, count);
    BmRng rng = *shared;
    for (size_t i = 0; i < count; i++)
        drawn[i] = bm_random_uniform(&rng) * (1 + odds[i]) > 1;
    *shared = rng;
    return true;
}

size_t bm_draw_indices(BmRng *rng, double *log_weights, size_t values, size_t count, size_t stride,
                       int32_t *drawn) {
    if (count == 1 && stride == 1)
        return !bm_draw_index(rng, log_weights, values, drawn);
    size_t impossible = 0;
    for (size_t first = 0; first < count; first += CHUNK) {
        size_t here = count - first < CHUNK ? count - first : CHUNK;
        if (values != 2 || !draw_binary_chunk(rng, log_weights + first, here, stride, drawn + first))
            impossible += draw_chunk(rng, log_weights + first, values, here, stride, drawn + first);
    }
    return impossible;
}

/* For one item, across its values. Returns the peak, which is divided out. */
BM_INLINE double exponentiate_one(const double *log_weights, size_t values, double *weights) {
    double peak = -INFINITY;
    size_t whole = values / 4 * 4;
#pragma omp simd reduction(max : peak)
    for (size_t i = 0; i < values; i++)
        peak = log_weights[i] > peak ? log_weights[i] : peak;
#pragma omp simd
    for (size_t i = 0; i < values; i++)
        weights[i] = log_weights[i] - peak;
    bm_exp_all(weights, whole);
    for (size_t i = whole; i < values; i++)
        weights[i] = weights[i] == 0 ? 1 : exp(bm_log_density(weights[i]));
    return peak;
}

BM_VECTORISED static double log_sum_one(const double *log_weights, size_t values, double *probabilities) {
    double peak = exponentiate_one(log_weights, values, probabilities), total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t i = 0; i < values; i++)
        total += probabilities[i];
    double scale = total > 0 ? 1 / total : 0;
#pragma omp simd
    for (size_t i = 0; i < values; i++)
        probabilities[i] *= scale;
    return bm_log_density(peak + log(total));
}

bool bm_draw_index(BmRng *rng, double *log_weights, size_t values, int32_t *drawn) {
    double total = 0, *weights = log_weights;
    size_t k = 0;
    exponentiate_one(log_weights, values, weights);
    for (size_t i = 0; i < values; i++)
        weights[i] = total += weights[i];
    double target = bm_random_uniform(rng) * total;
    while (k + 1 < values && weights[k] < target)
        k++;
    *drawn = (int32_t)(total > 0 ? k : bm_random_below(rng, values));
    return total > 0;
}

double bm_log_sum(const double *log_weights, size_t values, double *probabilities) {
    return log_sum_one(log_weights, values, probabilities);
}
