/* random.h: the generator (xoshiro256++) and draws from the basic distributions.
 * No draw hangs or aborts: a parameter that is NaN or outside its range gives NaN. */
#ifndef BMOD_MATH_RANDOM_H
#define BMOD_MATH_RANDOM_H
#include <stddef.h>
#include <stdint.h>

/* Plain data: copying its bytes copies the stream. It must be seeded before use. */
typedef struct {
    uint64_t state[4];
} BmRng;

/* Each (seed, stream) pair gives its own unrelated sequence, in constant time. */
void bm_rng_seed(BmRng *rng, uint64_t seed, uint64_t stream);

/* The output function of splitmix64: a bijection in which every bit affects every other. */
static inline uint64_t bm_scramble(uint64_t z) {
    z += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline uint64_t bm_rotate_left(uint64_t bits, int by) {
    return bits << by | bits >> (64 - by);
}

static inline uint64_t bm_random_bits(BmRng *rng) {
    uint64_t *s = rng->state;
    uint64_t result = bm_rotate_left(s[0] + s[3], 23) + s[0], shifted = s[1] << 17;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = bm_rotate_left(s[3], 45);
    return result;
}

/* Another stream, for less than seeding one takes. */
static inline BmRng bm_rng_fork(BmRng *rng) {
    BmRng fork;
    for (int i = 0; i < 4; i++)
        fork.state[i] = bm_random_bits(rng);
    return fork;
}

/* Strictly between 0 and 1. */
static inline double bm_random_uniform(BmRng *rng) {
    return (double)(int64_t)(bm_random_bits(rng) >> 11 | 1) * 0x1p-53;
}

/* The same with a symbol, for compiled code to call. */
double bm_draw_uniform(BmRng *rng);

/* One of 0 .. n - 1, without bias (Lemire's multiply and reject); 0 if n is 0. */
static inline uint64_t bm_random_below(BmRng *rng, uint64_t n) {
    for (;;) {
        __uint128_t product = (__uint128_t)bm_random_bits(rng) * n;
        uint64_t low = (uint64_t)product;
        if (low >= n || low >= -n % n)
            return (uint64_t)(product >> 64);
    }
}

double bm_random_normal(BmRng *rng);
/* The same values as n calls of bm_random_normal, sooner. */
void bm_random_normals(BmRng *rng, double *out, size_t n);
/* Rate 1; never 0. */
double bm_random_exponential(BmRng *rng);

/* Rate 1. For small shapes the draw often underflows to 0; its logarithm is always finite. */
double bm_random_gamma(BmRng *rng, double shape);
double bm_random_log_gamma(BmRng *rng, double shape);
/* Strictly between 0 and 1, however small the shapes. */
double bm_random_beta(BmRng *rng, double a, double b);

/* Counts are doubles, and parameters may be of any finite size (below 2^53 for the hypergeometric). */
double bm_random_poisson(BmRng *rng, double rate);
double bm_random_binomial(BmRng *rng, double n, double p);
/* The number of good items among `draws` taken without replacement. */
double bm_random_hypergeometric(BmRng *rng, double good, double bad, double draws);
/* How many of n uniform numbers lie below t. The numbers are fixed by `key` and never stored, so calls that
 * share a random key split n into a multinomial draw, a cell at a time. */
double bm_uniforms_below(double key, double n, double t);
/* An angle in (-pi, pi) with density proportional to exp(kappa * cos(x)). */
double bm_random_von_mises(BmRng *rng, double kappa);
/* The time at which a diffusion of variance 1 leaves (0, 1): positive if it does so at 1, else negative. */
double bm_random_wiener(BmRng *rng, double start, double drift);

/* Exact draws restricted to [lower, upper], at much the same cost however deep in a tail that lies.
 * Bounds may be infinite or outside the support. NaN if the interval is empty or the density improper. */
double bm_random_truncated_normal(BmRng *rng, double lower, double upper);
/* Density x^(shape - 1) exp(-rate x), with parameters of either sign. Never 0 or infinite. */
double bm_random_truncated_gamma(BmRng *rng, double shape, double rate, double lower, double upper);
/* Density x^(a - 1) (1 - x)^(b - 1), with parameters of either sign. Never 0 or 1. */
double bm_random_truncated_beta(BmRng *rng, double a, double b, double lower, double upper);
#endif
