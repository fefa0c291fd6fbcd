/* width.h: for a source that is compiled twice on x86-64, as the Makefile's WIDE lists them: with vectors of
 * four doubles, and with BM_WIDE for the eight of AVX-512. GCC keeps a vector that is wider than the
 * processor's in memory, so clones of one width cannot serve both. */
#ifndef BMOD_BASE_WIDTH_H
#define BMOD_BASE_WIDTH_H
#include "runtime/base/simd.h"

#ifdef BM_WIDE
typedef BmOctet Vector;
typedef BmOctetMask VectorMask;
typedef BmOctetBits VectorBits;
#else
typedef BmQuad Vector;
typedef BmQuadMask VectorMask;
typedef BmQuadBits VectorBits;
#endif
enum { WIDTH = sizeof(Vector) / sizeof(double) };
#define VECTOR(pointer) (*(Vector *)(pointer))

/* Defines the function `name` as a call of `function`, at the greatest width that the processor has. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef BM_WIDE
#define BM_AT_BEST_WIDTH(Type, name, parameters, function, arguments)                                        \
    Type name##_wide parameters;                                                                             \
    Type name##_wide parameters {                                                                            \
        return function arguments;                                                                           \
    }
#elif defined(__x86_64__)
#define BM_AT_BEST_WIDTH(Type, name, parameters, function, arguments)                                        \
    Type name##_wide parameters;                                                                             \
    Type name parameters {                                                                                   \
        return bm_processor() == BM_AVX512 ? name##_wide arguments : function arguments;                     \
    }
#else
#define BM_AT_BEST_WIDTH(Type, name, parameters, function, arguments)                                        \
    Type name parameters {                                                                                   \
        return function arguments;                                                                           \
    }
#endif
// NOLINTEND(bugprone-macro-parentheses)

BM_INLINE Vector spread(double x) {
    return x - (Vector){0};
}

BM_INLINE Vector choose(VectorMask mask, Vector yes, Vector no) {
    return (Vector)((VectorMask)no ^ (mask & ((VectorMask)yes ^ (VectorMask)no)));
}

BM_INLINE VectorMask first_lanes(int64_t count) {
    static const BmOctet numbers = {0, 1, 2, 3, 4, 5, 6, 7};
    return VECTOR(&numbers) < (double)count;
}

/* Each lane of the result is the sum of every fourth. */
BM_INLINE BmQuad folded(Vector x) {
#ifdef BM_WIDE
    return __builtin_shufflevector(x, x, 0, 1, 2, 3) + __builtin_shufflevector(x, x, 4, 5, 6, 7);
#else
    return x;
#endif
}

/* A quad in every four lanes. */
BM_INLINE Vector repeated(const double *x) {
#ifdef BM_WIDE
    return __builtin_shufflevector(BM_QUAD(x), BM_QUAD(x), 0, 1, 2, 3, 0, 1, 2, 3);
#else
    return BM_QUAD(x);
#endif
}

BM_INLINE double sum_of_lanes(Vector x) {
    BmQuad quad = folded(x);
    return BM_QUAD_SUM(quad);
}
#endif
