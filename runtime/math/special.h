/* special.h: the special functions that the C library lacks. All are thread-safe and none calls GSL's error
 * handler; outside its domain each gives NaN. The gamma functions are defined for x >= 0. */
#ifndef BMOD_MATH_SPECIAL_H
#define BMOD_MATH_SPECIAL_H
#include "runtime/base/simd.h"
#include "runtime/math/functions.h"
#include <math.h>

#define BM_LOG_SQRT_2PI 0.91893853320467274178

/* log(1 + exp(x)) */
double bm_softplus(double x);

double bm_lgamma(double x);
double bm_digamma(double x);
double bm_trigamma(double x);
/* lgamma(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2), and its derivative. */
double bm_stirling_error(double x);
double bm_stirling_slope(double x);
/* Both keep their digits when one argument is huge. */
double bm_lbeta(double a, double b);
double bm_lchoose(double n, double k);

/* The log density of a normal, at `deviation` from its mean. */
static inline double bm_log_normal_density(double deviation, double sd) {
    return -0.5 * (deviation / sd) * (deviation / sd) - log(sd) - BM_LOG_SQRT_2PI;
}
double bm_normal_cdf(double x);
double bm_log_normal_cdf(double x);
/* density(x) / P(Z > x) */
double bm_normal_hazard(double x);
double bm_probit(double p);

double bm_log_bessel_i0(double x);
/* I1(x) / I0(x) */
double bm_bessel_ratio(double x);

/* Logarithms of tail probabilities, good where the probability itself underflows or rounds to 1.
 * A function named _dK is the derivative in the K-th argument, to about nine digits. */

/* P(X <= x) and P(X > x) for a gamma of rate 1. */
double bm_log_gamma_cdf(double shape, double x);
double bm_log_gamma_cdf_d1(double shape, double x);
double bm_log_gamma_ccdf(double shape, double x);
double bm_log_gamma_ccdf_d1(double shape, double x);
/* P(logit(X) <= log_odds) for a beta. The other tail is (b, a, -log_odds). */
double bm_log_beta_cdf(double a, double b, double log_odds);
double bm_log_beta_cdf_d1(double a, double b, double log_odds);
double bm_log_beta_cdf_d2(double a, double b, double log_odds);
double bm_log_student_t_cdf(double df, double x);
double bm_log_student_t_cdf_d1(double df, double x);
double bm_log_skew_normal_cdf(double shape, double z);
/* The chance of an angle between `from` and `to`, at most a turn apart, for a von Mises of mean 0. */
double bm_log_von_mises_arc(double kappa, double from, double to);
double bm_log_von_mises_arc_d1(double kappa, double from, double to);
/* P(X <= x). The other tail is that of the failures, or of the bad items. */
double bm_log_beta_binomial_cdf(double n, double a, double b, double x);
double bm_log_beta_binomial_cdf_d2(double n, double a, double b, double x);
double bm_log_beta_binomial_cdf_d3(double n, double a, double b, double x);
double bm_log_hypergeometric_cdf(double good, double bad, double draws, double x);

/* To two ulp, and in well under the time of the C library's. */
double bm_log1p(double x);

/* Below this, bm_exp_all gives 0. */
#define BM_EXP_FLOOR (-708.0)

/* In place, to a few ulp, over `count` rounded up to whole quads. NaN gives 0. */
void bm_exp_all(double *x, size_t count);
/* The same, for positive normal numbers; anything else gives some finite value. */
void bm_log_all(double *x, size_t count);

/* Those that have forms for lanes, as BmFunction describes. The second kind are not in the C library. */
// clang-format off
#define BM_LANE_FUNCTIONS(COMMON, OWN) \
    COMMON(exp) COMMON(expm1) COMMON(log) COMMON(log1p) COMMON(sin) COMMON(cos) COMMON(tanh) \
    OWN(lgamma) OWN(digamma) OWN(stirling_error) OWN(stirling_slope) OWN(normal_cdf) OWN(log_normal_cdf) \
    OWN(normal_hazard)
// clang-format on
#define BM_DECLARE_LANES(name)                                                                               \
    void bm_lanes_##name(double *x);                                                                         \
    BmOctet bm_lanes_##name##_octet(BmOctet x);
BM_LANE_FUNCTIONS(BM_DECLARE_LANES, BM_DECLARE_LANES)
#endif
