/* counts.c: draws of counts. GSL does most of the work, after exact reductions that bring huge parameters
 * into the range of its unsigned integers. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "runtime/math/random.h"
#include "runtime/math/special.h"

static const double largest_for_gsl = 1e8;

static unsigned long next_word(void *rng) {
    return bm_random_bits(rng) >> 32;
}
static double next_uniform(void *rng) {
    return bm_random_uniform(rng);
}

static const gsl_rng_type generator_type = {.name = "xoshiro256++",
                                            .max = UINT32_MAX,
                                            .size = sizeof(BmRng),
                                            .get = next_word,
                                            .get_double = next_uniform};

static bool is_count(double n) {
    return n >= 0 && n < INFINITY && n == floor(n);
}

double bm_random_binomial(BmRng *rng, double n, double p) {
    if (!is_count(n) || !(p >= 0 && p <= 1))
        return NAN;
    if (p > 0.5)
        return n - bm_random_binomial(rng, n, 1 - p);
    /* Of n uniforms the middle one is a beta, and only those on p's side of it are still in doubt. */
    double count = 0;
    while (n > largest_for_gsl && p > 0 && p < 1) {
        double rank = floor(n / 2), middle = bm_random_beta(rng, rank, n + 1 - rank);
        if (middle >= p) {
            n = rank - 1;
            p /= middle;
        } else {
            count += rank;
            n -= rank;
            p = (p - middle) / (1 - middle);
        }
    }
    if (n == 0 || p == 0 || p == 1)
        return count + n * p;
    return count + gsl_ran_binomial(&(gsl_rng){&generator_type, rng}, p, (unsigned)n);
}

/* Transformed rejection with a squeeze (Hörmann, 1993), for a rate of 10 or more. */
static double poisson_by_rejection(BmRng *rng, double rate) {
    double b = 0.931 + 2.53 * sqrt(rate), a = -0.059 + 0.02483 * b;
    for (;;) {
        double u = bm_random_uniform(rng) - 0.5, v = bm_random_uniform(rng), from_edge = 0.5 - fabs(u);
        double k = floor((2 * a / from_edge + b) * u + rate + 0.43);
        if (from_edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
            return k;
        double hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (from_edge * from_edge) + b);
        if (k >= 0 && log(v * hat) <= k * log(rate) - rate - bm_lgamma(k + 1))
            return k;
    }
}

double bm_random_poisson(BmRng *rng, double rate) {
    if (!(rate >= 0 && rate < INFINITY))
        return NAN;
    /* A unit process reaches a given number of events at a gamma time. */
    double count = 0;
    while (rate > largest_for_gsl) {
        double events = floor(0.875 * rate), time = bm_random_gamma(rng, events);
        if (time >= rate)
            return count + bm_random_binomial(rng, events - 1, rate / time);
        count += events;
        rate -= time;
    }
    return count + (rate >= 10 ? poisson_by_rejection(rng, rate)
                               : gsl_ran_poisson(&(gsl_rng){&generator_type, rng}, rate));
}

/* Each item is picked with the chance that gives `draws` on average. A surplus is then thinned, or a
 * shortfall made up from the rest, in the same way: a handful of rounds at any size. */
double bm_random_hypergeometric(BmRng *rng, double good, double bad, double draws) {
    if (!is_count(good) || !is_count(bad) || !is_count(draws) || draws > good + bad || good + bad >= 0x1p53)
        return NAN;
    double count = 0;
    while (draws > 0 && draws < good + bad && good > 0 && bad > 0) {
        double p = draws / (good + bad);
        double good_picked = bm_random_binomial(rng, good, p), bad_picked = bm_random_binomial(rng, bad, p);
        if (good_picked + bad_picked >= draws) {
            good = good_picked;
            bad = bad_picked;
        } else {
            count += good_picked;
            good -= good_picked;
            bad -= bad_picked;
            draws -= good_picked + bad_picked;
        }
    }
    return count + fmin(good, draws);
}

/* Of n fair coins, which the seed fixes. */
static double count_heads(uint64_t seed, double n) {
    enum { MOST_TOSSED = 1024 };
    if (n > MOST_TOSSED) {
        BmRng rng;
        bm_rng_seed(&rng, seed, 0);
        return bm_random_binomial(&rng, n, 0.5);
    }
    int heads = 0;
    for (int left = (int)n; left > 0; left -= 64)
        heads += __builtin_popcountll(bm_scramble(seed + (uint64_t)left + 1) >> (left < 64 ? 64 - left : 0));
    return heads;
}

/* Halves the interval towards t. Each half has its own stream, so calls agree on the splits that they share.
 */
double bm_uniforms_below(double key, double n, double t) {
    if (isnan(key) || !is_count(n) || isnan(t))
        return NAN;
    uint64_t seed;
    memcpy(&seed, &key, sizeof seed);
    seed = bm_scramble(seed);
    double count = 0;
    while (n > 0 && t > 0 && t < 1) {
        double left = count_heads(seed, n);
        bool side = t >= 0.5;
        seed = bm_scramble(seed + side);
        count += side * left;
        n = left + side * (n - 2 * left);
        t = 2 * t - (double)side;
    }
    return t >= 1 ? count + n : count;
}
