#include "runtime/mcmc/gaussian.h"

#include "runtime/base/simd.h"
#include <math.h>

double bm_gaussian_factor(BmSparseFactor *factor, const double *const *values, const double *linear) {
    if (!bm_sparse_factor(factor, values, linear))
        return -INFINITY;
    double constant = (double)bm_sparse_dimension(factor) * log(2 * M_PI);
    return (bm_sparse_quadratic(factor) - bm_sparse_log_determinant(factor) + constant) / 2;
}

void bm_gaussian_draw(BmSparseFactor *factor, BmRng *rng, double *x) {
    bm_random_normals(rng, x, bm_sparse_dimension(factor));
    bm_sparse_solve_from_mean(factor, x, x);
}

/* Flips each sign with chance 3 / 4, and gives it to a normal in `z`. */
BM_VECTORISED static void impose_signs(BmRng *rng, uint64_t *signs, double *z, size_t count) {
    const uint64_t sign_bit = 1ULL << 63;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t flips = bm_random_bits(rng);
        signs[first / 64] ^= flips | bm_random_bits(rng);
        uint64_t word = signs[first / 64];
        BmQuadBits bits = {word, word << 1, word << 2, word << 3};
        size_t end = first + 64 < count ? first + 64 : count, j = first;
        for (; j + 4 <= end; j += 4, bits <<= 4)
            BM_QUAD(z + j) = (BmQuad)(((BmQuadBits)BM_QUAD(z + j) & ~sign_bit) | (bits & sign_bit));
        for (; j < end; j++)
            z[j] = copysign(z[j], word << (j - first) & sign_bit ? -1 : 1);
    }
}

size_t bm_gaussian_sign_words(size_t dimension) {
    return dimension / 64 + 2;
}

static void draw_signed(BmRng *rng, uint64_t *signs, double *z, size_t count) {
    bm_random_normals(rng, z, count);
    impose_signs(rng, signs, z, count);
}

void bm_gaussian_draw_antithetic(BmSparseFactor *factor, BmRng *rng, uint64_t *signs, bool only_tail,
                                 double *x) {
    size_t tail = bm_sparse_tail_size(factor), head = bm_sparse_dimension(factor) - tail;
    draw_signed(rng, signs + (head + 63) / 64, x + head, tail);
    BmRng own = head ? bm_rng_fork(rng) : *rng;
    if (only_tail) {
        bm_sparse_solve_tail_from_mean(factor, x, x);
        return;
    }
    draw_signed(&own, signs, x, head);
    bm_sparse_solve_from_mean(factor, x, x);
}
