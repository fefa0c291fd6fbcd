#include "runtime/math/functions.h"

#include <math.h>

#include "runtime/base/arena.h"
#include "runtime/math/noncentral.h"
#include "runtime/math/quantiles.h"
#include "runtime/math/random.h"
#include "runtime/math/special.h"

#define ENTRY(bmod_name, c_name, count, low, high)                                                           \
    .name = #bmod_name, .symbol = #c_name, .arity = (count), .pointer = (void (*)(void))(c_name),            \
    .lowest = (low), .highest = (high)
#define LIBC(name, count, low, high) ENTRY(name, name, count, low, high)
#define OWN(name, count, low, high) ENTRY(name, bm_##name, count, low, high)
#define RANDOM(name, count, low, high) OWN(name, count, low, high), .random = true
#ifdef __x86_64__
#define OCTET(name) (void (*)(void)) bm_lanes_##name##_octet
#else
#define OCTET(name) NULL
#endif
#define LANES(name) .lanes_symbol = "bm_lanes_" #name, .lanes = bm_lanes_##name, .octet = OCTET(name)

double bm_draw_uniform(BmRng *rng) {
    return bm_random_uniform(rng);
}

const BmFunction bm_functions[] = {
    {LIBC(exp, 1, 0, INFINITY), LANES(exp)},
    {LIBC(expm1, 1, -1, INFINITY), LANES(expm1)},
    {LIBC(log, 1, -INFINITY, INFINITY), LANES(log)},
    {OWN(log1p, 1, -INFINITY, INFINITY), LANES(log1p)},
    {LIBC(pow, 2, -INFINITY, INFINITY)},
    {LIBC(sin, 1, -1, 1), LANES(sin)},
    {LIBC(cos, 1, -1, 1), LANES(cos)},
    {LIBC(tan, 1, -INFINITY, INFINITY)},
    {LIBC(asin, 1, -M_PI_2, M_PI_2)},
    {LIBC(acos, 1, 0, M_PI)},
    {LIBC(atan, 1, -M_PI_2, M_PI_2)},
    {LIBC(atan2, 2, -M_PI, M_PI)},
    {LIBC(sinh, 1, -INFINITY, INFINITY)},
    {LIBC(cosh, 1, 1, INFINITY)},
    {LIBC(tanh, 1, -1, 1), LANES(tanh)},
    {LIBC(asinh, 1, -INFINITY, INFINITY)},

    {OWN(lgamma, 1, -0.1215, INFINITY), LANES(lgamma)},
    {OWN(digamma, 1, -INFINITY, INFINITY), LANES(digamma)},
    {OWN(trigamma, 1, 0, INFINITY), .slowness = 2},
    {OWN(stirling_error, 1, 0, INFINITY), LANES(stirling_error)},
    {OWN(stirling_slope, 1, -INFINITY, 0), LANES(stirling_slope)},
    {OWN(lbeta, 2, -INFINITY, INFINITY), .slowness = 3},
    {OWN(lchoose, 2, -INFINITY, INFINITY), .slowness = 3},
    {OWN(normal_cdf, 1, 0, 1), LANES(normal_cdf)},
    {OWN(log_normal_cdf, 1, -INFINITY, 0), LANES(log_normal_cdf), .slowness = 2},
    {OWN(normal_hazard, 1, 0, INFINITY), LANES(normal_hazard), .slowness = 1.5},
    {OWN(probit, 1, -INFINITY, INFINITY)},
    {OWN(log_bessel_i0, 1, 0, INFINITY), .slowness = 4},
    {OWN(bessel_ratio, 1, -1, 1), .slowness = 6},

    {OWN(log_gamma_cdf, 2, -INFINITY, 0), .slowness = 10},
    {OWN(log_gamma_cdf_d1, 2, -INFINITY, INFINITY), .slowness = 40},
    {OWN(log_gamma_ccdf, 2, -INFINITY, 0), .slowness = 10},
    {OWN(log_gamma_ccdf_d1, 2, -INFINITY, INFINITY), .slowness = 40},
    {OWN(log_beta_cdf, 3, -INFINITY, 0), .slowness = 12},
    {OWN(log_beta_cdf_d1, 3, -INFINITY, INFINITY), .slowness = 50},
    {OWN(log_beta_cdf_d2, 3, -INFINITY, INFINITY), .slowness = 50},
    {OWN(log_student_t_cdf, 2, -INFINITY, 0), .slowness = 15},
    {OWN(log_student_t_cdf_d1, 2, -INFINITY, INFINITY), .slowness = 50},
    {OWN(log_skew_normal_cdf, 2, -INFINITY, 0), .slowness = 80},
    {OWN(log_von_mises_arc, 3, -INFINITY, 0), .slowness = 80},
    {OWN(log_von_mises_arc_d1, 3, -INFINITY, INFINITY), .slowness = 300},
    {OWN(log_beta_binomial_cdf, 4, -INFINITY, 0), .slowness = 10},
    {OWN(log_beta_binomial_cdf_d2, 4, -INFINITY, INFINITY), .slowness = 40},
    {OWN(log_beta_binomial_cdf_d3, 4, -INFINITY, INFINITY), .slowness = 40},
    {OWN(log_hypergeometric_cdf, 4, -INFINITY, 0), .slowness = 10},

    {OWN(log_noncentral_chi_square_pdf, 3, -INFINITY, INFINITY), .slowness = 60},
    {OWN(log_noncentral_chi_square_cdf, 3, -INFINITY, 0), .slowness = 100},
    {OWN(log_noncentral_t_pdf, 3, -INFINITY, INFINITY), .slowness = 600},
    {OWN(log_noncentral_t_cdf, 3, -INFINITY, 0), .slowness = 1200},
    {OWN(log_hypergeometric_total, 4, -INFINITY, INFINITY), .slowness = 50},

    {OWN(gamma_quantile, 2, 0, INFINITY), .slowness = 400},
    {OWN(beta_logit_quantile, 3, -INFINITY, INFINITY), .slowness = 600},
    {OWN(student_t_quantile, 2, -INFINITY, INFINITY), .slowness = 600},
    {OWN(noncentral_chi_square_quantile, 3, 0, INFINITY), .slowness = 6000},
    {OWN(noncentral_t_quantile, 3, -INFINITY, INFINITY), .slowness = 50000},
    {OWN(poisson_quantile, 2, 0, INFINITY), .whole = true, .slowness = 300},
    {OWN(binomial_quantile, 3, 0, INFINITY), .whole = true, .slowness = 300},
    {OWN(neg_binomial_quantile, 3, 0, INFINITY), .whole = true, .slowness = 300},
    {OWN(beta_binomial_quantile, 4, 0, INFINITY), .whole = true, .slowness = 300},

    {OWN(uniforms_below, 3, 0, INFINITY), .whole = true, .slowness = 5},
    {ENTRY(random_uniform, bm_draw_uniform, 0, 0, 1), .random = true},
    {RANDOM(random_normal, 0, -INFINITY, INFINITY)},
    {RANDOM(random_exponential, 0, 0, INFINITY)},
    {RANDOM(random_gamma, 1, 0, INFINITY)},
    {RANDOM(random_log_gamma, 1, -INFINITY, INFINITY)},
    {RANDOM(random_beta, 2, 0, 1), .slowness = 3},
    {RANDOM(random_von_mises, 1, -M_PI, M_PI), .slowness = 5},
    {RANDOM(random_wiener, 2, -INFINITY, INFINITY), .slowness = 10},
    {RANDOM(random_poisson, 1, 0, INFINITY), .whole = true, .slowness = 2},
    {RANDOM(random_binomial, 2, 0, INFINITY), .whole = true, .slowness = 5},
    {RANDOM(random_hypergeometric, 3, 0, INFINITY), .whole = true, .slowness = 20},
    {RANDOM(random_truncated_normal, 2, -INFINITY, INFINITY)},
    {RANDOM(random_truncated_gamma, 4, 0, INFINITY), .slowness = 6},
    {RANDOM(random_truncated_beta, 4, 0, 1), .slowness = 6},
};
const size_t bm_function_count = BM_COUNT(bm_functions);
