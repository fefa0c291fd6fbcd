/* lane_functions.h: the unary functions that have a form for vectors. */
#ifndef BMOD_MATH_LANE_FUNCTIONS_H
#define BMOD_MATH_LANE_FUNCTIONS_H
#include "runtime/math/elementary.h"

/* The gamma functions use a ratio of polynomials below this, and Stirling's series from it on. */
static const double stirling_from = 8;

/* stirling_error(x) * x, in 1 / x^2 <= 1 / 64 */
static const double stirling_series[] = {0.0833333333333333,    -0.0027777777776080924,
                                         0.0007936506658903132, -0.0005952027632864363,
                                         0.0008372957138564847, -0.0016529137137255403};
/* stirling_slope(x) * x^2, likewise */
static const double slope_series[] = {-0.08333333333333333, 0.00833333333327951,   -0.003968253912602254,
                                      0.004166644999293299, -0.007571711292807457, 0.020699216641882987,
                                      -0.06364766686125699};

/* The next two share one division between their two ranges: this is 1 / x, or else the ratio. */
BM_INLINE Vector reciprocal_or(Vector x, Vector numerator, Vector denominator) {
    VectorMask small = x < stirling_from;
    return choose(small, numerator, spread(1)) / choose(small, denominator, x);
}

/* lgamma(x) below stirling_from, and stirling_error(x) from there on. */
BM_INLINE Vector lgamma_or_error(Vector x, Vector log_x) {
    /* lgamma(1 + t) / (t (t - 1)) for t in [0, 7] */
    static const double top[] = {0.5772156649015329,   1.7870682390117478,     2.179366021944829,
                                 1.337787629970885,    0.43969847973124787,    0.07649944381583362,
                                 0.006575223365682253, 0.00024039984228861966, 2.65948346308135e-06,
                                 1.715183734745156e-09};
    static const double bottom[] = {1.0,
                                    3.5209016856481457,
                                    5.002355078863689,
                                    3.694459389163068,
                                    1.5270080363593659,
                                    0.35569417760238337,
                                    0.044957599854655604,
                                    0.002825090315496226,
                                    7.431573263316417e-05,
                                    5.48961538267327e-07};
    Vector t = choose(x < 1, x, x - 1);
    Vector q = reciprocal_or(x, t * (t - 1) * POLYNOMIAL(t, top), POLYNOMIAL(t, bottom));
    return choose(x < stirling_from, q - choose(x < 1, log_x, spread(0)),
                  q * POLYNOMIAL(q * q, stirling_series));
}

/* digamma(x) below stirling_from, and digamma(x) - log(x) + far_weight / x + 1 / (2 x) from there on. */
BM_INLINE Vector digamma_or_slope(Vector x, double far_weight) {
    /* digamma(1 + t) / (t - root) for t in [0, 7] */
    static const double top[] = {1.2503801375034052,    2.0027044641502223,    1.1695206893789079,
                                 0.31678943567021445,   0.041511925397405953,  0.002480149048159159,
                                 5.631408838264419e-05, 2.9877562827704256e-07};
    static const double bottom[] = {1.0,
                                    2.2852233005374267,
                                    1.895597609447398,
                                    0.745314790156312,
                                    0.14929223656333337,
                                    0.015036005035311882,
                                    0.0006961936602312107,
                                    1.1978224310997839e-05,
                                    4.361099430500667e-08};
    VectorMask shifted = x < 1; /* There digamma(x) = digamma(x + 1) - 1 / x. */
    Vector t = choose(shifted, x, x - 1), from_root = t - 0.46163214496836236 + 1.5522348162858677e-17;
    Vector above = from_root * POLYNOMIAL(t, top), below = POLYNOMIAL(t, bottom);
    Vector q = reciprocal_or(x, choose(shifted, above * x - below, above),
                             choose(shifted, below * magnitude(x), below));
    return choose(x < stirling_from, nan_where(x < 0, q),
                  q * (far_weight + q * POLYNOMIAL(q * q, slope_series)));
}

BM_INLINE Vector stirling_formula(Vector x, Vector log_x) {
    return (x - 0.5) * (log_x - 1) + (BM_LOG_SQRT_2PI - 0.5);
}

BM_INLINE Vector vector_lgamma(Vector x) {
    Vector log_x = vector_log(x);
    return lgamma_or_error(x, log_x) + choose(x < stirling_from, spread(0), stirling_formula(x, log_x));
}

BM_INLINE Vector vector_stirling_error(Vector x) {
    Vector log_x = vector_log(x);
    Vector error =
        lgamma_or_error(x, log_x) - choose(x < stirling_from, stirling_formula(x, log_x), spread(0));
    return choose(x == 0, spread(INFINITY), error);
}

BM_INLINE Vector vector_digamma(Vector x) {
    return digamma_or_slope(x, -0.5) + choose(x < stirling_from, spread(0), vector_log(x));
}

BM_INLINE Vector vector_stirling_slope(Vector x) {
    Vector slope = digamma_or_slope(x, 0) + choose(x < stirling_from, 0.5 / x - vector_log(x), spread(0));
    return choose(magnitude(x) < DBL_MIN, nan_where(x < 0, spread(-INFINITY)), slope);
}

/* normal_hazard(t) for t >= 0. */
BM_INLINE Vector upper_hazard(Vector t) {
    /* normal_hazard(t) - t on all of that range */
    static const double top[] = {0.7978845608028654,    1.1305149321376795,    0.8105020563689056,
                                 0.3788852523963043,    0.12647755357973317,   0.031317587836944764,
                                 0.0058121940531491,    0.0007989445122646925, 7.815946455893004e-05,
                                 4.954619574585049e-06, 1.5703857743530578e-07};
    static const double bottom[] = {1.0,
                                    1.872319923407064,
                                    1.7319037830162378,
                                    1.0318004810352586,
                                    0.4369349138382482,
                                    0.13763957829027199,
                                    0.032885749207575615,
                                    0.005967570749488033,
                                    0.0008088537514326237,
                                    7.84735417136287e-05,
                                    4.9546195745859435e-06,
                                    1.570385774353038e-07};
    Vector bounded = at_most(t, 1e10);
    return t + POLYNOMIAL(bounded, top) / POLYNOMIAL(bounded, bottom);
}

BM_INLINE Vector normal_density(Vector x) {
    return vector_exp(-0.5 * x * x) * (M_2_SQRTPI * M_SQRT1_2 / 2);
}

BM_INLINE Vector vector_normal_cdf(Vector x) {
    Vector tail = normal_density(x) / upper_hazard(magnitude(x));
    return choose(x < 0, tail, choose(x == 0, spread(0.5), 1 - tail));
}

BM_INLINE Vector vector_log_normal_cdf(Vector x) {
    Vector hazard = upper_hazard(magnitude(x));
    Vector logarithm = vector_log1p(choose(x < 0, hazard - 1, -normal_density(x) / hazard));
    return choose(x < 0, -0.5 * x * x - BM_LOG_SQRT_2PI - logarithm, logarithm);
}

BM_INLINE Vector vector_normal_hazard(Vector x) {
    Vector hazard = upper_hazard(magnitude(x)), density = normal_density(x);
    return choose(x < 0, density / (1 - density / hazard), hazard);
}

/* The one branch here: huge angles need hundreds of digits of pi, which the C library has. */
BM_INLINE Vector any_sine(Vector x, double quarter_turns, double (*exact)(double)) {
    Vector sine = vector_sine(x, quarter_turns);
    VectorMask huge = magnitude(x) > largest_vector_angle;
    int64_t any = 0;
    for (int i = 0; i < WIDTH; i++)
        any |= huge[i];
    if (__builtin_expect(any, 0))
        for (int i = 0; i < WIDTH; i++)
            sine[i] = huge[i] ? exact(x[i]) : sine[i];
    return sine;
}

BM_INLINE Vector vector_sin(Vector x) {
    return any_sine(x, 0, sin);
}
BM_INLINE Vector vector_cos(Vector x) {
    return any_sine(x, 1, cos);
}

BM_INLINE Vector vector_tanh(Vector x) {
    Vector less_one = vector_expm1(-2 * magnitude(x)), size = -less_one / (less_one + 2);
    return choose(x < 0, -size, size);
}
#endif
