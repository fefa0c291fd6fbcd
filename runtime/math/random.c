#include "runtime/math/random.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "runtime/math/ziggurat.h"

/* Feistel rounds are invertible, so distinct pairs give distinct states, and none is all zeros. */
void bm_rng_seed(BmRng *rng, uint64_t seed, uint64_t stream) {
    uint64_t left = seed, right = stream;
    for (int round = 0; round < 8; round++) {
        uint64_t next = left ^ bm_scramble(right);
        left = right;
        right = rng->state[round % 4] = next;
    }
}

static bool under_curve(BmRng *rng, double log_density, double log_bottom, double log_top) {
    double bottom = exp(log_bottom - log_density), top = exp(log_top - log_density);
    return bottom + bm_random_uniform(rng) * (top - bottom) < 1;
}

/* Finishes the draw for the 1.5% of points that miss the core of their layer. */
static __attribute__((noinline)) double normal_edge(BmRng *rng, size_t layer, double x) {
    double outer = bm_normal_widths[layer], inner = bm_normal_widths[layer + 1];
    if (layer > 0)
        return under_curve(rng, -x * x / 2, -outer * outer / 2, -inner * inner / 2) ? x
                                                                                    : bm_random_normal(rng);
    for (;;) {
        double excess = bm_random_exponential(rng) / inner;
        if (excess * excess < 2 * bm_random_exponential(rng))
            return copysign(inner + excess, x);
    }
}

/* The low bits choose the layer and the high ones the point; true if it lies in the core. */
static inline bool normal_core(uint64_t bits, double *x) {
    const double *width = &bm_normal_widths[bits % BM_LAYERS];
    *x = (double)((int64_t)bits >> 10 | 1) * 0x1p-53 * width[0];
    return __builtin_expect(fabs(*x) < width[1], 1);
}

double bm_random_normal(BmRng *rng) {
    uint64_t bits = bm_random_bits(rng);
    double x;
    return normal_core(bits, &x) ? x : normal_edge(rng, bits % BM_LAYERS, x);
}

void bm_random_normals(BmRng *rng, double *out, size_t n) {
    BmRng local = *rng; /* Its address never escapes, so it stays in registers. */
    for (size_t i = 0; i < n; i++) {
        uint64_t bits = bm_random_bits(&local);
        if (normal_core(bits, &out[i]))
            continue;
        *rng = local;
        out[i] = normal_edge(rng, bits % BM_LAYERS, out[i]);
        local = *rng;
    }
    *rng = local;
}

static __attribute__((noinline)) double exponential_edge(BmRng *rng, size_t layer, double x) {
    double outer = bm_exponential_widths[layer], inner = bm_exponential_widths[layer + 1];
    if (layer == 0)
        return inner + bm_random_exponential(rng);
    return under_curve(rng, -x, -outer, -inner) ? x : bm_random_exponential(rng);
}

double bm_random_exponential(BmRng *rng) {
    uint64_t bits = bm_random_bits(rng);
    const double *width = &bm_exponential_widths[bits % BM_LAYERS];
    double x = (double)(int64_t)(bits >> 11 | 1) * 0x1p-53 * width[0];
    return x < width[1] ? x : exponential_edge(rng, bits % BM_LAYERS, x);
}

/* Marsaglia and Tsang (2000), for shape >= 1: d (1 + t)^3 with t normal. */
static double gamma_from_cube(BmRng *rng, double shape) {
    double d = shape - 1.0 / 3, spread = (1.0 / 3) / sqrt(d);
    for (;;) {
        double z = bm_random_normal(rng), t = spread * z, square = z * z;
        if (t <= -1)
            continue;
        double u = bm_random_uniform(rng);
        /* The test in t, not 1 + t, keeps its digits for huge shapes. */
        if (u < 1 - 0.0331 * square * square ||
            log(u) < square / 2 + d * (3 * log1p(t) - t * (3 + t * (3 + t))))
            return d * (1 + t) * (1 + t) * (1 + t);
    }
}

static bool is_shape(double shape) {
    return shape > 0 && shape < INFINITY;
}

/* Below 1, gamma(shape) = gamma(shape + 1) * uniform^(1 / shape). */
double bm_random_gamma(BmRng *rng, double shape) {
    if (!is_shape(shape))
        return NAN;
    if (shape >= 1)
        return gamma_from_cube(rng, shape);
    double boosted = gamma_from_cube(rng, shape + 1);
    return boosted * exp(-bm_random_exponential(rng) / shape);
}

double bm_random_log_gamma(BmRng *rng, double shape) {
    if (!is_shape(shape))
        return NAN;
    if (shape >= 1)
        return log(gamma_from_cube(rng, shape));
    double boosted = log(gamma_from_cube(rng, shape + 1));
    return fmax(boosted - bm_random_exponential(rng) / shape, -DBL_MAX);
}

double bm_random_beta(BmRng *rng, double a, double b) {
    double odds_against;
    if (a >= 1 && b >= 1) {
        double x = bm_random_gamma(rng, a);
        odds_against = bm_random_gamma(rng, b) / x;
    } else {
        double log_x = bm_random_log_gamma(rng, a);
        odds_against = exp(bm_random_log_gamma(rng, b) - log_x);
    }
    double p = 1 / (1 + odds_against);
    return p < DBL_MIN ? DBL_MIN : p >= 1 ? 1 - DBL_EPSILON / 2 : p;
}

/* Rejection from a wrapped Cauchy with the best constant (Best and Fisher, 1979), written in
 * tan(x / 2) = scale * cauchy so that nothing cancels for tiny or huge kappa. */
double bm_random_von_mises(BmRng *rng, double kappa) {
    if (!(kappa >= 0 && kappa < INFINITY))
        return NAN;
    double root = hypot(0.5, kappa);
    double above = 0.5 + root + kappa, below = 0.5 + 0.25 / (root + kappa); /* kappa (r + 1), kappa (r - 1) */
    double scale = sqrt(below / above);
    if (!(scale > 0))
        return 0;
    for (;;) {
        double t = scale * tan(M_PI * (bm_random_uniform(rng) - 0.5));
        double c = below + kappa * t * t * 2 / (1 + t * t); /* kappa (r - cos(x)) */
        if (bm_random_exponential(rng) > c - 1 - log(c))
            return 2 * atan(t);
    }
}
