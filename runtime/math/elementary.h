/* elementary.h: elementary functions of a Vector, without branches.
 * Every polynomial and ratio is a least-squares fit of the relative error at Chebyshev points of the stated
 * range, with coefficients from the constant term up. */
#ifndef BMOD_MATH_ELEMENTARY_H
#define BMOD_MATH_ELEMENTARY_H
#include <float.h>
#include <math.h>
#include <stdint.h>

#include "runtime/base/arena.h"
#include "runtime/base/width.h"
#include "runtime/math/special.h"

/* For constants used as bits. GCC would build them in integer registers at every call; a load is cheaper. */
#define LOADED(x)                                                                                            \
    ({                                                                                                       \
        static const volatile BmOctet constant = {x, x, x, x, x, x, x, x};                                   \
        *(const volatile Vector *)&constant;                                                                 \
    })

/* NaN passes through these two. */
BM_INLINE Vector at_least(Vector x, double bound) {
    return choose(x < bound, spread(bound), x);
}
BM_INLINE Vector at_most(Vector x, double bound) {
    return choose(x > bound, spread(bound), x);
}
BM_INLINE Vector nan_where(VectorMask mask, Vector x) {
    return (Vector)((VectorMask)x | mask);
}
BM_INLINE Vector magnitude(Vector x) {
    return (Vector)((VectorBits)x & INT64_MAX);
}

/* Horner's rule on pairs of terms, which halves the chain of dependent steps. */
BM_INLINE Vector polynomial(Vector x, const double *c, int count) {
    Vector square = x * x, sum = spread(c[count - 1]);
    if (count % 2 == 0)
        sum = c[count - 2] + sum * x;
#pragma GCC unroll 8
    for (int i = (count - 1) / 2 * 2 - 2; i >= 0; i -= 2)
        sum = sum * square + (c[i] + c[i + 1] * x);
    return sum;
}
#define POLYNOMIAL(x, coefficients) polynomial(x, coefficients, BM_COUNT(coefficients))

/* Adding this rounds a small number to a whole one, and leaves that in the low bits. */
static const double rounder = 0x1.8p52;
/* log(2), split so that multiples of the first part are exact. */
static const double log2_high = 0x1.62e42fefap-1, log2_low = 0x1.cf79abc9e3b3ap-40;

/* With exp(x) = 2^k (1 + p), returns p and puts k + bias in the low bits of `exponent`. */
BM_INLINE Vector exp_parts(Vector x, double bias, VectorBits *exponent) {
    /* (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2 */
    static const double rest[] = {0.5000000000000001,    0.1666666666666664,    0.04166666666662435,
                                  0.008333333333360105,  0.0013888888917121128, 0.00019841269772941656,
                                  2.480152141932158e-05, 2.755736853682071e-06, 2.7620037084441966e-07,
                                  2.5063343807073415e-08};
    Vector shifted = x * M_LOG2E + (rounder + bias), k = shifted - (rounder + bias);
    Vector r = x - k * log2_high - k * log2_low;
    *exponent = (VectorBits)shifted;
    return r + r * r * POLYNOMIAL(r, rest);
}

/* 2^k is applied in two halves, so that overflow and gradual underflow come by themselves. */
BM_INLINE Vector vector_exp(Vector x) {
    VectorBits exponent;
    Vector p = exp_parts(x, 2 * 1023, &exponent);
    VectorBits half = exponent >> 1;
    Vector scale = (Vector)(half << 52);
    Vector y = (p * scale + scale) * (Vector)((exponent - half) << 52);
    return choose(x > 710, LOADED(INFINITY), choose(x < -750, spread(0), y));
}

BM_INLINE Vector vector_expm1(Vector x) {
    VectorBits exponent;
    Vector p = exp_parts(at_most(at_least(x, -40), 710), 1022, &exponent),
           half_scale = (Vector)(exponent << 52);
    return choose(magnitude(x) < 0x1p-54, x, 2 * (p * half_scale + (half_scale - 0.5)));
}

/* 2048 + k in the top 12 bits, where x / 2^k lies between sqrt(1/2) and sqrt(2); the rest is x / 2^k less
 * sqrt(1/2), as bits. */
BM_INLINE VectorBits split_exponent(VectorBits x) {
    return x - (VectorBits)LOADED(-M_SQRT1_2);
}

BM_INLINE Vector exponent_value(VectorBits split) {
    return (Vector)(split >> 52 | (VectorBits)LOADED(0x1p52)) - (0x1p52 + 2048);
}

BM_INLINE Vector mantissa_value(VectorBits split) {
    return (Vector)((split & (VectorBits)LOADED(DBL_MIN - DBL_TRUE_MIN)) + (VectorBits)LOADED(M_SQRT1_2));
}

/* log(2^k (1 + f)), from log(1 + f) = 2 atanh(s) with s = f / (2 + f). */
BM_INLINE Vector log_from_parts(Vector k, Vector f, Vector two_plus_f) {
    /* (2 atanh(s) / s - 2) / s^2 in s^2 <= 0.0295 */
    static const double rest[] = {0.666666666666667,  0.39999999999899616, 0.28571428625934703,
                                  0.2222221114024645, 0.18182888798456492, 0.1533173054791074,
                                  0.14616358835939017};
    Vector s = f / two_plus_f, square = s * s;
    return k * M_LN2 + (f - s * (f - square * POLYNOMIAL(square, rest)));
}

/* y where x is positive and finite, and log(x) elsewhere. */
BM_INLINE Vector with_log_edges(Vector x, Vector y) {
    return nan_where(x < 0, choose(x == 0, LOADED(-INFINITY), choose(x < INFINITY, y, x)));
}

/* A subnormal is scaled up by 2^54, and as much is taken from its exponent field, which may then wrap. */
BM_INLINE Vector vector_log(Vector x) {
    Vector normalised = (Vector)((VectorBits)(x * 0x1p54) - (VectorBits)LOADED(0x1p-969));
    VectorBits split = split_exponent((VectorBits)choose(x < DBL_MIN, normalised, x));
    Vector mantissa = mantissa_value(split);
    return log_from_parts(with_log_edges(x, exponent_value(split)), mantissa - 1, mantissa + 1);
}

/* f = x / 2^k + (1 / 2^k - 1) keeps the bits that 1 + x drops. The scale is 4 / 2^k to stay a normal number.
 */
BM_INLINE Vector vector_log1p(Vector x) {
    VectorBits split = split_exponent((VectorBits)(1 + x));
    Vector scale = (Vector)((VectorBits)LOADED(-4) - (split & (VectorBits)LOADED(-INFINITY)));
    Vector f = x * scale * 0.25 + (scale * 0.25 - 1);
    return with_log_edges(1 + x, log_from_parts(exponent_value(split), f, 2 + f));
}

/* The samplers' two need no care at the ends of the range, and are the quicker for it. */
BM_INLINE Vector exp_above_floor(Vector x) {
    VectorMask above_floor = x >= BM_EXP_FLOOR, overflows = x > 709;
    VectorBits exponent;
    Vector p = exp_parts((Vector)(above_floor & (VectorMask)x), 1023, &exponent);
    Vector y = choose(overflows, spread(INFINITY), (1 + p) * (Vector)(exponent << 52));
    return (Vector)(above_floor & (VectorMask)y);
}

BM_INLINE Vector log_of_normal(Vector x) {
    VectorBits split = split_exponent((VectorBits)x);
    Vector mantissa = mantissa_value(split);
    return log_from_parts(exponent_value(split), mantissa - 1, mantissa + 1);
}

static const double largest_vector_angle = 1e6;

/* sin(x + quarter_turns * pi / 2) for 0 or 1 quarter turns, and |x| up to largest_vector_angle. */
BM_INLINE Vector vector_sine(Vector x, double quarter_turns) {
    /* (sin(r) / r - 1) / r^2 in r^2 <= (pi / 2)^2 */
    static const double rest[] = {-0.16666666666666666,   0.008333333333333316,    -0.0001984126984125444,
                                  2.7557319219033803e-06, -2.5052107602055004e-08, 1.6058976426468038e-10,
                                  -7.64394423093334e-13,  2.7311433817917652e-15};
    Vector shifted = x * M_1_PI + quarter_turns / 2 + rounder, k = shifted - rounder - quarter_turns / 2;
    Vector r = x - k * 0x1.921fb544p+1 - k * 0x1.0b4611ap-33 - k * 0x1.898cc51701b84p-63, square = r * r;
    Vector sine = r + r * square * POLYNOMIAL(square, rest);
    return (Vector)((VectorBits)sine ^ (VectorBits)shifted << 63);
}
#endif
