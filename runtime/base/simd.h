/* simd.h: vectors of four doubles, for the hot loops of the runtime.
 * BM_VECTORISED compiles a function twice on x86-64, with and without AVX2 and FMA, and the program picks one
 * when it starts. Put it on static functions that hold a hot loop; what they inline is compiled twice too.
 * Vectors never cross such a call by value, since the two would pass them differently. */
#ifndef BMOD_BASE_SIMD_H
#define BMOD_BASE_SIMD_H
#include <stddef.h>
#include <stdint.h>

/* ThreadSanitizer cannot run the code that picks. */
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define BM_THREAD_SANITIZER
#endif
#endif

#if defined(__x86_64__) && !defined(BM_WIDE) && !defined(__SANITIZE_THREAD__) && !defined(BM_THREAD_SANITIZER)
#define BM_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define BM_VECTORISED
#endif

typedef enum { BM_BASELINE, BM_AVX2, BM_AVX512 } BmProcessor;

static inline BmProcessor bm_processor(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw"))
        return BM_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2"))
        return BM_AVX2;
#endif
    return BM_BASELINE;
}

typedef double BmOctet __attribute__((vector_size(64), aligned(8), may_alias));
typedef int64_t BmOctetMask __attribute__((vector_size(64), aligned(8), may_alias));
typedef uint64_t BmOctetBits __attribute__((vector_size(64), aligned(8), may_alias));
typedef double BmQuad __attribute__((vector_size(32), aligned(8), may_alias));
typedef int64_t BmQuadMask __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint64_t BmQuadBits __attribute__((vector_size(32), aligned(8), may_alias));
typedef int32_t BmQuadWholes __attribute__((vector_size(16)));
typedef double BmPair __attribute__((vector_size(16), aligned(8), may_alias));
/* Two views of sixteen bytes, for writing digits. */
typedef uint16_t BmShorts __attribute__((vector_size(16)));
typedef uint64_t BmPairBits __attribute__((vector_size(16)));

#define BM_PAIR(pointer) (*(BmPair *)(pointer))
#define BM_QUAD(pointer) (*(BmQuad *)(pointer))
#define BM_QUAD_OF(value) ((BmQuad){(value), (value), (value), (value)})
#define BM_QUAD_SUM(quad) (((quad)[0] + (quad)[2]) + ((quad)[1] + (quad)[3]))
#define BM_QUAD_PICK(mask, yes, no) ((BmQuad)(((mask) & (BmQuadMask)(yes)) | (~(mask) & (BmQuadMask)(no))))
/* For what a BM_VECTORISED function calls, which would otherwise be left out of line and not cloned. */
#define BM_INLINE static inline __attribute__((always_inline))

BM_INLINE size_t bm_whole_quads(size_t count) {
    return (count + 3) / 4 * 4;
}

/* out[k] is the sum of the lanes of quads[k], for four of them. */
BM_INLINE void bm_store_sums(double *out, const BmQuad *quads) {
    BmQuad a = quads[0], b = quads[1], c = quads[2], d = quads[3];
    BmQuad ab = __builtin_shufflevector(a, b, 0, 4, 2, 6) + __builtin_shufflevector(a, b, 1, 5, 3, 7);
    BmQuad cd = __builtin_shufflevector(c, d, 0, 4, 2, 6) + __builtin_shufflevector(c, d, 1, 5, 3, 7);
    BM_QUAD(out) = __builtin_shufflevector(ab, cd, 0, 1, 4, 5) + __builtin_shufflevector(ab, cd, 2, 3, 6, 7);
}
#endif
