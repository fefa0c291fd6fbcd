#include "runtime/math/special.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_bessel.h>
#include <math.h>

double bm_softplus(double x) {
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

double bm_trigamma(double x) {
    if (!(x >= 0))
        return NAN;
    double sum = 0;
    while (x < 16) {
        sum += 1 / (x * x);
        x += 1;
    }
    double w = 1 / (x * x); /* The asymptotic series, in Bernoulli numbers. */
    double series =
        1.0 / 6 - w * (1.0 / 30 - w * (1.0 / 42 - w * (1.0 / 30 - w * (5.0 / 66 - w * 691 / 2730))));
    return sum + (1 + (0.5 + series / x) / x) / x;
}

double bm_lbeta(double a, double b) {
    double small = a < b ? a : b, large = a < b ? b : a;
    if (!(small >= 0 && large >= 0))
        return NAN;
    if (small == 0 || isinf(large))
        return small == 0 ? INFINITY : -INFINITY;
    if (large < 8)
        return bm_lgamma(a) + bm_lgamma(b) - bm_lgamma(a + b);
    /* Stirling's formula for the two large terms, cancelled by hand. */
    return bm_lgamma(small) - (large - 0.5) * log1p(small / large) - small * (log(a + b) - 1) +
           (bm_stirling_error(large) - bm_stirling_error(a + b));
}

double bm_lchoose(double n, double k) {
    if (!(n > -1) || isnan(k))
        return NAN;
    if (k == 0 || k == n)
        return 0;
    if (k <= -1 || k >= n + 1)
        return -INFINITY;
    return -log1p(n) - bm_lbeta(n - k + 1, k + 1);
}

double bm_probit(double p) {
    return p >= 0 && p <= 1 ? gsl_cdf_ugaussian_Pinv(p) : NAN;
}

double bm_log_bessel_i0(double x) {
    if (!isfinite(x))
        return fabs(x);
    if (fabs(x) < 0.01)
        return log1p(x * x / 4 * (1 + x * x / 16 * (1 + x * x / 36)));
    return fabs(x) + log(gsl_sf_bessel_I0_scaled(x));
}

double bm_bessel_ratio(double x) {
    if (fabs(x) > 1e15)
        return copysign(1, x);
    if (!(fabs(x) > 1e-8)) /* GSL takes a tiny I1 for an error. */
        return x / 2;
    return gsl_sf_bessel_I1_scaled(x) / gsl_sf_bessel_I0_scaled(x);
}

/* The second term restores what the sum rounded off. */
double bm_log1p(double x) {
    double sum = 1 + x;
    return sum == 1 ? x : log(sum) + (sum > 0 && sum < INFINITY ? (x - (sum - 1)) / sum : 0);
}
