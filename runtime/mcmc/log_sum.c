/* Sums over the values of many items, a vector of items at a time. */
#include "runtime/mcmc/discrete.h"

#include "runtime/math/elementary.h"
#include "runtime/mcmc/lanes.h"

/* A total lies between 1 and the number of values, so a product of this many cannot overflow. */
enum { SAFE_FACTORS = 16 };

/* Of a vector of items: the greatest log weight, and the total of the weights over that. */
typedef struct {
    Vector peak, total;
} Sums;

/* A last vector runs on into the next value's items, and must leave them as they are. */
BM_INLINE void put(double *to, Vector x, VectorMask own, bool whole) {
    VECTOR(to) = whole ? x : choose(own, x, VECTOR(to));
}

BM_INLINE Vector higher(Vector x, Vector peak) {
    return choose(x > peak, x, peak);
}

/* Whether the four values before `end` add nothing to any item's total, as a count's highest often do. */
BM_INLINE bool are_lost(const double *end, size_t stride, Vector peak, VectorMask counted) {
    Vector highest = spread(-INFINITY);
    for (size_t back = 1; back <= 4; back++)
        highest = higher(VECTOR(end - back * stride), highest);
    return sum_of_lanes(choose(counted & (highest - peak > BM_LOST_IN_ROUNDING), spread(1), spread(0))) == 0;
}

BM_INLINE Sums weigh(const double *weights, size_t values, size_t stride, VectorMask own, VectorMask counted,
                     bool whole, double *shares) {
    Vector peak = spread(-INFINITY), other = peak, total = {0};
    size_t end = values * stride;
    for (size_t at = 0; at < end; at += stride) {
        Vector next = higher(VECTOR(weights + at), other);
        other = peak; /* Two chains of comparisons, taking turns. */
        peak = next;
    }
    peak = higher(other, peak);
    for (; end >= 8 * stride && are_lost(weights + end, stride, peak, counted); end -= 4 * stride)
        for (size_t back = 1; back <= 4; back++)
            put(shares + end - back * stride, spread(0), own, whole);
    for (size_t at = 0; at < end; at += stride) {
        Vector weight = exp_above_floor(VECTOR(weights + at) - peak);
        total += weight;
        put(shares + at, weight, own, whole);
    }
    counted &= total > 0;
    Vector scale = choose(counted, 1 / total, spread(0));
    for (size_t at = 0; at < end; at += stride)
        put(shares + at, VECTOR(shares + at) * scale, own, whole);
    return (Sums){peak, choose(counted, total, spread(1))};
}

/* Two values need only their odds. */
BM_INLINE Sums weigh_two(const double *weights, size_t stride, VectorMask own, VectorMask counted, bool whole,
                         double *shares) {
    Vector first = higher(VECTOR(weights), spread(-INFINITY)),
           second = higher(VECTOR(weights + stride), spread(-INFINITY)), peak = higher(first, second);
    Vector odds = exp_above_floor(-magnitude(first - second));
    counted &= magnitude(peak) < INFINITY;
    Vector greater = choose(counted, 1 / (1 + odds), spread(0)), lesser = odds * greater;
    put(shares, choose(first > second, greater, lesser), own, whole);
    put(shares + stride, choose(first > second, lesser, greater), own, whole);
    return (Sums){peak, choose(counted, 1 + odds, spread(1))};
}

BM_INLINE Sums weigh_from(size_t i, const double *weights, size_t values, size_t count, const double *mask,
                          bool whole, double *shares) {
    VectorMask own = first_lanes((int64_t)(count - i)), counted = own;
    if (mask)
        counted &= VECTOR(mask + i) != 0;
    Sums sums = values == 2 ? weigh_two(weights + i, count, own, counted, whole, shares + i)
                            : weigh(weights + i, values, count, own, counted, whole, shares + i);
    sums.peak = choose(counted, sums.peak, spread(0));
    return sums;
}

BM_VECTORISED static double log_sum(const double *weights, size_t values, size_t count, const double *mask,
                                    double *shares) {
    Vector logs = {0};
    for (size_t i = 0; i < count;) {
        Vector product = spread(1);
        for (int factor = 0; factor < SAFE_FACTORS && i < count; factor++, i += WIDTH) {
            Sums sums = i + WIDTH <= count ? weigh_from(i, weights, values, count, mask, true, shares)
                                           : weigh_from(i, weights, values, count, mask, false, shares);
            logs += sums.peak;
            product *= sums.total;
        }
        logs += log_of_normal(product);
    }
    return bm_log_density(sum_of_lanes(logs));
}

BM_AT_BEST_WIDTH(double, bm_log_sum_items,
                 (const double *log_weights, size_t values, size_t count, const double *mask,
                  double *probabilities),
                 log_sum, (log_weights, values, count, mask, probabilities))
