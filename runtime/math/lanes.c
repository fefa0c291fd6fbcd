/* lanes.c: the unary functions that have a form for BM_LANES values at once. */

/* Interleaves the two halves of a call, which GCC does not do by default on x86-64. */
#ifndef __clang__
#pragma GCC optimize("schedule-insns", "sched-pressure")
#endif

#include "runtime/math/functions.h"
#include "runtime/math/lane_functions.h"

#include <string.h>

/* Vectors cross into cloned functions only by address, which is all that clang allows. */
#define DEFINE_AT(name, function)                                                                            \
    BM_INLINE void name##_at(double *x) {                                                                    \
        VECTOR(x) = function(VECTOR(x));                                                                     \
    }

#define DEFINE_LANES(name)                                                                                   \
    DEFINE_AT(name, vector_##name)                                                                           \
    BM_VECTORISED static void name##_lanes(double *x) {                                                      \
        name##_at(x);                                                                                        \
        if ((int)WIDTH < BM_LANES)                                                                           \
            name##_at(x + WIDTH);                                                                            \
    }                                                                                                        \
    BM_AT_BEST_WIDTH(void, bm_lanes_##name, (double *x), name##_lanes, (x))
BM_LANE_FUNCTIONS(DEFINE_LANES, DEFINE_LANES)

/* The array ends with a whole quad, which may be half of a vector. */
#define DEFINE_ALL(name, function)                                                                           \
    DEFINE_AT(name##_all, function)                                                                          \
    BM_VECTORISED static void name##_all(double *x, size_t count) {                                          \
        size_t i = 0;                                                                                        \
        for (; i + WIDTH - 4 < count; i += WIDTH)                                                            \
            name##_all_at(x + i);                                                                            \
        if (WIDTH > 4 && i < count) {                                                                        \
            double last[WIDTH];                                                                              \
            VECTOR(last) = repeated(x + i);                                                                  \
            name##_all_at(last);                                                                             \
            BM_QUAD(x + i) = BM_QUAD(last);                                                                  \
        }                                                                                                    \
    }                                                                                                        \
    BM_AT_BEST_WIDTH(void, bm_##name##_all, (double *x, size_t count), name##_all, (x, count))
DEFINE_ALL(exp, exp_above_floor)
DEFINE_ALL(log, log_of_normal)

#ifdef BM_WIDE
#define DEFINE_OCTET(name)                                                                                   \
    Vector bm_lanes_##name##_octet(Vector x) {                                                               \
        return vector_##name(x);                                                                             \
    }
BM_LANE_FUNCTIONS(DEFINE_OCTET, DEFINE_OCTET)
#else
#define DEFINE_SCALAR(name)                                                                                  \
    BM_VECTORISED static double name##_scalar(double x) {                                                    \
        Vector all = {x, x, x, x};                                                                           \
        name##_at((double *)&all);                                                                           \
        return all[0];                                                                                       \
    }                                                                                                        \
    double bm_##name(double x) {                                                                             \
        return name##_scalar(x);                                                                             \
    }
#define NOTHING(name)
BM_LANE_FUNCTIONS(NOTHING, DEFINE_SCALAR)

static double apply(void (*function)(void), int64_t arity, const double *x) {
    const size_t n = BM_LANES;
    switch (arity) {
    case 1: return ((double (*)(double))function)(x[0]);
    case 2: return ((double (*)(double, double))function)(x[0], x[n]);
    case 3: return ((double (*)(double, double, double))function)(x[0], x[n], x[2 * n]);
    default: return ((double (*)(double, double, double, double))function)(x[0], x[n], x[2 * n], x[3 * n]);
    }
}

void bm_lane_by_lane(double *x, void (*function)(void), int64_t arity) {
    for (size_t lane = 0; lane < BM_LANES; lane++)
        x[lane] = apply(function, arity, x + lane);
}
#endif
