#include "runtime/mcmc/discrete.h"

#include "runtime/mcmc/lanes.h"
#include <string.h>

enum { CHUNK = 256 };
/* A log weight this far below the peak adds nothing to a total. */
static const double LOST_IN_ROUNDING = -42;

/* Turns each item's log weights into weights, the largest of which is 1, or into their running sums. Leaves
 * the log of what was divided out in `peak`, and their total in `total`. */
BM_INLINE void exponentiate(const double *weights, size_t values, size_t count, size_t stride, bool running,
                            double *out, double *peak, double *total) {
    double row[CHUNK];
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
        const double *from = weights + k * stride;
        double *to = out + k * stride;
        int64_t weighty = 0;
#pragma omp simd reduction(+ : weighty)
        for (size_t i = 0; i < count; i++) {
            row[i] = from[i] - peak[i];
            weighty += row[i] > LOST_IN_ROUNDING;
        }
        if (weighty)
            bm_exp_all(row, count);
        else
            memset(row, 0, count * sizeof *row);
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            total[i] += row[i];
            to[i] = running ? total[i] : row[i];
        }
    }
}

BM_VECTORISED static size_t draw_chunk(BmRng *shared, double *weights, size_t values, size_t count,
                                       size_t stride, int32_t *drawn) {
    double peak[CHUNK], total[CHUNK], target[CHUNK], below[CHUNK];
    exponentiate(weights, values, count, stride, true, weights, peak, total);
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

BM_VECTORISED static double log_sum_chunk(const double *weights, size_t values, size_t count, size_t stride,
                                          const double *mask, double *probabilities) {
    double peak[CHUNK], total[CHUNK], scale[CHUNK], sum = 0;
    exponentiate(weights, values, count, stride, false, probabilities, peak, total);
    for (size_t i = 0; mask && i < count; i++)
        if (mask[i] == 0)
            peak[i] = total[i] = 0;
    for (size_t i = count; i % 4; i++)
        peak[i] = 0;
    for (size_t i = 0; i < count; i += 4) {
        BmQuadMask counts = BM_QUAD(total + i) > 0;
        BM_QUAD(total + i) = BM_QUAD_PICK(counts, BM_QUAD(total + i), BM_QUAD_OF(1));
        BM_QUAD(scale + i) = BM_QUAD_PICK(counts, 1 / BM_QUAD(total + i), BM_QUAD_OF(0));
    }
    for (size_t k = 0; k < values; k++) {
        double *row = probabilities + k * stride;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            row[i] *= scale[i];
    }
    /* A total lies between 1 and `values`, so a product of 16 cannot overflow. */
    double products[CHUNK / 16];
    size_t product_count = 0;
    BmQuad peaks = {0};
    for (size_t first = 0; first < count; first += 64, product_count += 4) {
        BmQuad product = BM_QUAD_OF(1);
        for (size_t i = first; i < first + 64 && i < count; i += 4) {
            product *= BM_QUAD(total + i);
            peaks += BM_QUAD(peak + i);
        }
        BM_QUAD(products + product_count) = product;
    }
    bm_log_all(products, product_count);
    for (size_t i = 0; i < product_count; i++)
        sum += products[i];
    return sum + BM_QUAD_SUM(peaks);
}

double bm_log_sum_items(const double *log_weights, size_t values, size_t count, const double *mask,
                        double *probabilities) {
    if (count == 1 && (!mask || *mask != 0))
        return log_sum_one(log_weights, values, probabilities);
    double sum = 0;
    for (size_t first = 0; first < count; first += CHUNK)
        sum += log_sum_chunk(log_weights + first, values, count - first < CHUNK ? count - first : CHUNK,
                             count, mask ? mask + first : NULL, probabilities + first);
    return bm_log_density(sum);
}
