/* Draws are compared with their distribution functions by Kolmogorov's statistic, at a level of about 1e-5.
 */
#include "tests/support/unit.h"

#include <float.h>
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_integration.h>
#include <gsl/gsl_sort.h>
#include <stdlib.h>

#include "runtime/base/arena.h"
#include "runtime/math/random.h"
#include "runtime/math/special.h"
#include "runtime/math/ziggurat.h"

enum { DRAWS = 10000 };
static const double critical = 2.5;

static BmRng seeded(void) {
    BmRng rng;
    bm_rng_seed(&rng, 20270102, 0);
    return rng;
}

/* The scaled distance of the sample from the uniform distribution. Sorts it. */
static double distance_from_uniform(double *u, size_t n) {
    for (size_t i = 0; i < n; i++)
        assert_true(u[i] >= -1e-9 && u[i] <= 1 + 1e-9);
    gsl_sort(u, 1, n);
    double worst = 0;
    for (size_t i = 0; i < n; i++)
        worst = fmax(worst, fabs(u[i] - (i + 0.5) / n));
    return worst * sqrt(n);
}

/* `draw` names its result x for `probability`. */
#define DISTANCE(draw, probability)                                                                          \
    ({                                                                                                       \
        double u[DRAWS];                                                                                     \
        for (size_t at = 0; at < DRAWS; at += 1) {                                                           \
            double x = (draw);                                                                               \
            u[at] = (probability);                                                                           \
        }                                                                                                    \
        distance_from_uniform(u, DRAWS);                                                                     \
    })
#define assert_follows(draw, probability) assert_near(DISTANCE(draw, probability), 0, critical)
/* A count k is spread uniformly between cdf(k - 1) and cdf(k). */
#define assert_count_follows(draw, cdf)                                                                      \
    assert_follows(draw, ({                                                                                  \
                       assert_true(x >= 0 && x == floor(x));                                                 \
                       double k = x, top = (cdf);                                                            \
                       k -= 1;                                                                               \
                       double bottom = k < 0 ? 0 : (cdf);                                                    \
                       bottom + bm_random_uniform(&rng) * (top - bottom);                                    \
                   }))

static void the_generator_is_xoshiro(void **state) {
    (void)state;
    BmRng rng = {{1, 2, 3, 4}};
    assert_int_equal(bm_random_bits(&rng), (5 << 23) + 1);
    assert_int_equal(bm_random_bits(&rng), 58720359);
    assert_int_equal(bm_random_bits(&rng), 3588806011781223);
}

static void neighbouring_seeds_and_streams_are_unrelated(void **state) {
    (void)state;
    BmRng rng, again;
    assert_follows((bm_rng_seed(&rng, 0, at), bm_random_uniform(&rng)), x);
    assert_follows((bm_rng_seed(&rng, at, 0), bm_random_uniform(&rng)), x);
    assert_follows((bm_rng_seed(&rng, at, 1), bm_rng_seed(&again, 1, at + 2),
                    bm_random_normal(&rng) - bm_random_normal(&again)),
                   gsl_cdf_gaussian_P(x, M_SQRT2));
    bm_rng_seed(&rng, 7, UINT64_MAX);
    bm_rng_seed(&again, 7, UINT64_MAX);
    assert_memory_equal(&rng, &again, sizeof rng);
}

static void bounded_integers_are_unbiased(void **state) {
    (void)state;
    BmRng rng = seeded();
    assert_int_equal(bm_random_below(&rng, 0), 0);
    assert_count_follows(bm_random_below(&rng, 7), (k + 1) / 7);
    /* Without rejection, multiples of 3 would come twice as often as the rest. */
    assert_count_follows(bm_random_below(&rng, 3ULL << 62) % 3, (k + 1) / 3);
}

static void ziggurat_layers_have_equal_areas(void **state) {
    (void)state;
    const double *n = bm_normal_widths, *e = bm_exponential_widths;
    double normal_area = n[0] * exp(-n[1] * n[1] / 2), exponential_area = e[0] * exp(-e[1]);
    assert_near(n[1] * exp(-n[1] * n[1] / 2) + sqrt(2 * M_PI) * gsl_cdf_ugaussian_Q(n[1]), normal_area,
                1e-15);
    assert_near((e[1] + 1) * exp(-e[1]), exponential_area, 1e-15);
    for (int i = 1; i < BM_LAYERS; i++) {
        assert_near(n[i] * (exp(-n[i + 1] * n[i + 1] / 2) - exp(-n[i] * n[i] / 2)), normal_area, 1e-13);
        assert_near(e[i] * (exp(-e[i + 1]) - exp(-e[i])), exponential_area, 1e-13);
    }
}

/* Bins of equal width reach past the base layer, so that wedges and tails are each counted. */
static void normals_and_exponentials_fill_their_bins(void **state) {
    (void)state;
    enum { BINS = 90, MANY = 4000000 };
    BmRng rng = seeded();
    double normal[BINS] = {0}, exponential[BINS] = {0}, normal_misfit = 0, exponential_misfit = 0;
    for (int i = 0; i < MANY; i++) {
        normal[(int)fmin(fmax(bm_random_normal(&rng) * 10 + 45, 0), BINS - 1)]++;
        exponential[(int)fmin(bm_random_exponential(&rng) * 9, BINS - 1)]++;
    }
    for (int k = 0; k < BINS; k++) {
        double top = k == BINS - 1 ? INFINITY : k + 1, bottom = k == 0 ? -INFINITY : k;
        double expected = MANY * (bm_normal_cdf((top - 45) / 10) - bm_normal_cdf((bottom - 45) / 10));
        normal_misfit += pow(normal[k] - expected, 2) / expected;
        expected = MANY * (exp(-k / 9.0) - exp(-top / 9));
        exponential_misfit += pow(exponential[k] - expected, 2) / expected;
    }
    assert_true(gsl_cdf_chisq_Q(normal_misfit, BINS - 1) > 1e-5);
    assert_true(gsl_cdf_chisq_Q(exponential_misfit, BINS - 1) > 1e-5);
}

static void bulk_normals_equal_single_ones(void **state) {
    (void)state;
    BmRng bulk = seeded(), single = bulk;
    double normals[DRAWS];
    bm_random_normals(&bulk, normals, DRAWS);
    for (int i = 0; i < DRAWS; i++)
        assert_near(normals[i], bm_random_normal(&single), 0);
    assert_memory_equal(&bulk, &single, sizeof bulk);
}

static void continuous_draws_follow_their_distributions(void **state) {
    (void)state;
    BmRng rng = seeded();
    const double shapes[] = {0.2, 1, 2.5, 80};
    for (size_t i = 0; i < BM_COUNT(shapes); i++) {
        double a = shapes[i], b = shapes[(i + 1) % BM_COUNT(shapes)];
        assert_follows(bm_random_gamma(&rng, a), gsl_cdf_gamma_P(x, a, 1));
        assert_follows(bm_random_log_gamma(&rng, a), gsl_cdf_gamma_P(exp(x), a, 1));
        assert_follows(bm_random_beta(&rng, a, b), gsl_cdf_beta_P(x, a, b));
    }
    assert_follows(bm_random_gamma(&rng, 1e18), gsl_cdf_gaussian_P(x - 1e18, 1e9));
    assert_follows(bm_random_von_mises(&rng, 0), (x + M_PI) / (2 * M_PI));
    assert_follows(bm_random_von_mises(&rng, 2), exp(bm_log_von_mises_arc(2, -M_PI, x)));
    assert_follows(bm_random_von_mises(&rng, 1e20), gsl_cdf_gaussian_P(x, 1e-10));
}

static void the_statistic_notices_a_wrong_shape(void **state) {
    (void)state;
    BmRng rng = seeded();
    assert_true(DISTANCE(bm_random_gamma(&rng, 2.7), gsl_cdf_gamma_P(x, 2.5, 1)) > critical);
}

static void tiny_shapes_give_usable_draws(void **state) {
    (void)state;
    BmRng rng = seeded();
    assert_follows(bm_random_log_gamma(&rng, 1e-300), exp(1e-300 * x));
    double log_sum = 0, beta_sum = 0;
    for (int i = 0; i < DRAWS; i++) {
        log_sum += bm_random_log_gamma(&rng, 0.001) - log(0.001);
        double p = bm_random_beta(&rng, 0.001, 0.001);
        assert_true(p > 0 && p < 1);
        beta_sum += p;
    }
    assert_near(log_sum / DRAWS, -993.67, 4.5 * 1000 / sqrt(DRAWS));
    assert_near(beta_sum / DRAWS, 0.5, 4.5 * 0.5 / sqrt(DRAWS));
}

static void counts_follow_their_distributions(void **state) {
    (void)state;
    BmRng rng = seeded();
    assert_count_follows(bm_random_poisson(&rng, 0.7), gsl_cdf_poisson_P((unsigned)k, 0.7));
    assert_count_follows(bm_random_poisson(&rng, 10), gsl_cdf_poisson_P((unsigned)k, 10));
    assert_count_follows(bm_random_poisson(&rng, 3000.5), gsl_cdf_poisson_P((unsigned)k, 3000.5));
    assert_count_follows(bm_random_poisson(&rng, 45), gsl_cdf_poisson_P((unsigned)k, 45));
    assert_count_follows(bm_random_binomial(&rng, 9, 0.8), gsl_cdf_binomial_P((unsigned)k, 0.8, 9));
    assert_count_follows(bm_random_binomial(&rng, 300, 0.3), gsl_cdf_binomial_P((unsigned)k, 0.3, 300));
    assert_count_follows(bm_random_hypergeometric(&rng, 12, 7, 9),
                         gsl_cdf_hypergeometric_P((unsigned)k, 12, 7, 9));
    assert_count_follows(({
                             double key = bm_random_uniform(&rng);
                             bm_uniforms_below(key, 20, 0.7) - bm_uniforms_below(key, 20, 0.55);
                         }),
                         gsl_cdf_binomial_P((unsigned)k, 0.15, 20));
}

static void huge_counts_are_drawn_exactly(void **state) {
    (void)state;
    BmRng rng = seeded();
    assert_follows(bm_random_poisson(&rng, 1e14), gsl_cdf_gaussian_P(x - 1e14, 1e7));
    assert_follows(bm_random_binomial(&rng, 1e14, 0.2), gsl_cdf_gaussian_P(x - 2e13, 4e6));
    assert_count_follows(bm_random_binomial(&rng, 1e20, 3e-20), gsl_cdf_poisson_P((unsigned)k, 3));
    assert_follows(bm_random_hypergeometric(&rng, 2e12, 2e12, 2e12), gsl_cdf_gaussian_P(x - 1e12, 5e5));
    assert_near(bm_random_poisson(&rng, 1e300) / 1e300, 1, 1e-12);
}

static void edge_parameters_give_the_only_possible_count(void **state) {
    (void)state;
    BmRng rng = seeded();
    assert_near(bm_random_poisson(&rng, 0), 0, 0);
    assert_near(bm_random_binomial(&rng, 0, 0.4), 0, 0);
    assert_near(bm_random_binomial(&rng, 1e30, 0), 0, 0);
    assert_near(bm_random_binomial(&rng, 1e30, 1), 1e30, 0);
    assert_near(bm_random_hypergeometric(&rng, 3, 4, 7), 3, 0);
    assert_near(bm_random_hypergeometric(&rng, 3, 0, 2), 2, 0);
    assert_true(isnan(bm_random_poisson(&rng, -1)) && isnan(bm_random_binomial(&rng, 2.5, 0.5)));
    assert_true(isnan(bm_random_hypergeometric(&rng, 3, 4, 8)) && isnan(bm_random_gamma(&rng, 0)));
}

/* P(Z < x | lower < Z < upper), from upper tails, which keep their digits when `upper` is positive. */
static double normal_share(double x, double lower, double upper) {
    double all = bm_log_normal_cdf(-lower);
    return expm1(bm_log_normal_cdf(-x) - all) / expm1(bm_log_normal_cdf(-upper) - all);
}

static void truncated_normals_are_right_on_any_interval(void **state) {
    (void)state;
    BmRng rng = seeded();
    const double bounds[][2] = {{-INFINITY, INFINITY}, {-1, 1.2}, {-0.1, 3}, {0.3, 2},
                                {0.6, INFINITY},       {1, 1.9},  {5, 5.1},  {40, INFINITY},
                                {1e4, 1e4 + 3e-4}};
    for (size_t i = 0; i < BM_COUNT(bounds); i++) {
        double lower = bounds[i][0], upper = bounds[i][1];
        assert_follows(bm_random_truncated_normal(&rng, lower, upper), normal_share(x, lower, upper));
        assert_follows(-bm_random_truncated_normal(&rng, -upper, -lower), normal_share(x, lower, upper));
    }
    double above_ten = 0, below_forty = 0;
    for (int i = 0; i < DRAWS; i++) {
        above_ten += bm_random_truncated_normal(&rng, 10, INFINITY) / DRAWS;
        below_forty += bm_random_truncated_normal(&rng, -INFINITY, -40) / DRAWS;
    }
    assert_near(above_ten, 10.0981, 4.5 * 0.1 / sqrt(DRAWS));
    assert_near(below_forty, -40.0250, 4.5 * 0.025 / sqrt(DRAWS));
}

typedef struct {
    bool is_beta;
    double a, b, lower, upper;
    double log_reference;
} Truncated;

static double log_density(const Truncated *t, double x) {
    return (t->a - 1) * log(x) + (t->is_beta ? (t->b - 1) * log1p(-x) : -t->b * x);
}

/* The density of log(x). */
static double relative_density(double v, void *truncated) {
    const Truncated *t = truncated;
    return exp(log_density(t, exp(v)) + v - t->log_reference);
}

static double mass_between(Truncated *t, double from, double to) {
    double area, error, absolute, variation;
    gsl_integration_qk21(&(gsl_function){relative_density, t}, log(from), log(to), &area, &error, &absolute,
                         &variation);
    return area;
}

/* Integrates the density between the sorted draws. Past the extreme draws it adds the mass up to a bound, or
 * none if there is no bound. */
static double truncated_distance(BmRng *rng, Truncated t) {
    double x[DRAWS], u[DRAWS];
    for (int i = 0; i < DRAWS; i++) {
        x[i] = (t.is_beta ? bm_random_truncated_beta : bm_random_truncated_gamma)(rng, t.a, t.b, t.lower,
                                                                                  t.upper);
        assert_true(x[i] > 0 && x[i] >= t.lower && x[i] <= t.upper);
    }
    gsl_sort(x, 1, DRAWS);
    t.log_reference = log_density(&t, x[DRAWS / 2]);
    double total = mass_between(&t, t.lower > 0 ? t.lower : x[0] / 10, x[0]);
    for (int i = 0; i < DRAWS; i++) {
        u[i] = total;
        total += mass_between(&t, x[i], i + 1 < DRAWS ? x[i + 1] : fmin(t.upper, 2 * x[i]));
    }
    for (int i = 0; i < DRAWS; i++)
        u[i] /= total;
    return distance_from_uniform(u, DRAWS);
}

static void truncated_gammas_and_betas_are_right_for_parameters_of_any_sign(void **state) {
    (void)state;
    BmRng rng = seeded();
    const Truncated cases[] = {
        {false, 3, 2, 0.5, 2, 0},
        {false, 3, 1, 900, INFINITY, 0},
        {false, 500, 1, 0, 20, 0},
        {false, 1e6, 1, 1e6 - 50, 1e6 + 80, 0},
        {false, 0.001, 0.001, 1e-20, INFINITY, 0},
        {false, 0, 1, 1e-4, INFINITY, 0},
        {false, -0.5, 2, 0.01, INFINITY, 0},
        {false, -2, 0, 3, INFINITY, 0},
        {false, 0, 0, 0.1, 50, 0},
        {false, 0.5, -3, 0, 2, 0},
        {false, -2, -3, 0.05, 4, 0},
        {true, 2, 3, 0.1, 0.5, 0},
        {true, 3, 900, 0.6, 1, 0},
        {true, 400, 2, 0, 0.01, 0},
        {true, -1, 4, 0.02, 1, 0},
        {true, 2, 0, 0, 0.99, 0},
        {true, -1, -1.5, 0.01, 0.95, 0},
    };
    for (size_t i = 0; i < BM_COUNT(cases); i++)
        if (!(truncated_distance(&rng, cases[i]) < critical))
            fail_msg("case %zu", i);
}

static void improper_or_empty_truncations_give_nan(void **state) {
    (void)state;
    BmRng rng = seeded();
    assert_true(isnan(bm_random_truncated_normal(&rng, 2, 1)));
    assert_true(isnan(bm_random_truncated_gamma(&rng, 0, 1, 0, 5)));
    assert_true(isnan(bm_random_truncated_gamma(&rng, 0, 0, 1, INFINITY)));
    assert_true(isnan(bm_random_truncated_gamma(&rng, -3, -1, 1, INFINITY)));
    assert_true(isnan(bm_random_truncated_beta(&rng, 1, 0, 0.5, 1)));
    assert_true(isnan(bm_random_truncated_beta(&rng, 1, 1, 1.5, 2)));
    assert_near(bm_random_truncated_gamma(&rng, 2, 1, 3, 3), 3, 0);
}

static void proper_truncations_always_give_a_value_inside(void **state) {
    (void)state;
    BmRng rng = seeded();
    for (int i = 0; i < 20000; i++) {
        double size[4];
        for (int k = 0; k < 4; k++)
            size[k] = exp(12 * bm_random_normal(&rng) * (k < 2 ? 0.5 : 2));
        double a = i & 1 ? size[0] : -size[0], b = i & 2 ? size[1] : -size[1];
        double lower = a > 0 && i & 4 ? 0 : size[2], upper = b > 0 && i & 8 ? INFINITY : size[2] + size[3];
        double x = bm_random_truncated_gamma(&rng, a, b, lower, upper);
        if (!(x > 0 && x >= lower && x <= upper && x <= DBL_MAX))
            fail_msg("gamma(%g, %g) on [%g, %g] gave %g", a, b, lower, upper, x);
        lower = fmin(lower / (1 + lower), 0.999);
        upper = isinf(upper) ? 1 : fmax(lower, fmin(upper / (1 + upper), 1 - 1e-12));
        x = bm_random_truncated_beta(&rng, a, b, lower, upper);
        if (!(x > 0 && x >= lower && x <= upper && x < 1))
            fail_msg("beta(%g, %g) on [%g, %g] gave %g", a, b, lower, upper, x);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_generator_is_xoshiro),
        cmocka_unit_test(neighbouring_seeds_and_streams_are_unrelated),
        cmocka_unit_test(bounded_integers_are_unbiased),
        cmocka_unit_test(ziggurat_layers_have_equal_areas),
        cmocka_unit_test(normals_and_exponentials_fill_their_bins),
        cmocka_unit_test(bulk_normals_equal_single_ones),
        cmocka_unit_test(continuous_draws_follow_their_distributions),
        cmocka_unit_test(the_statistic_notices_a_wrong_shape),
        cmocka_unit_test(tiny_shapes_give_usable_draws),
        cmocka_unit_test(counts_follow_their_distributions),
        cmocka_unit_test(huge_counts_are_drawn_exactly),
        cmocka_unit_test(edge_parameters_give_the_only_possible_count),
        cmocka_unit_test(truncated_normals_are_right_on_any_interval),
        cmocka_unit_test(truncated_gammas_and_betas_are_right_for_parameters_of_any_sign),
        cmocka_unit_test(improper_or_empty_truncations_give_nan),
        cmocka_unit_test(proper_truncations_always_give_a_value_inside),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
