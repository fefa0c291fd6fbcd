#include "runtime/math/dense.h"
#include "runtime/mcmc/gaussian.h"
#include "tests/support/monte_carlo.h"
#include "tests/support/unit.h"
#include <string.h>

static const BmSparseCost NO_LIMIT = {.flops = INFINITY, .bytes = INFINITY};

typedef struct {
    BmArena *arena;
    BmRng rng;
    int32_t n;
    BM_LIST(int32_t) rows, columns;
    BM_LIST(double) values;
} Case;

static Case begin(int32_t n, uint64_t seed) {
    Case c = {.arena = bm_arena_new(), .n = n};
    bm_rng_seed(&c.rng, 7, seed);
    return c;
}

static void add(Case *c, int32_t row, int32_t column, double value) {
    BM_PUSH(c->arena, c->rows, row);
    BM_PUSH(c->arena, c->columns, column);
    BM_PUSH(c->arena, c->values, value);
}

/* For each i, the term -w (d[a + i * a_step] - d[b + i * b_step])^2, laid out as a loop over a plate would.
 */
static void tie(Case *c, int32_t count, int32_t a, int32_t a_step, int32_t b, int32_t b_step) {
    double w = 0.5 + bm_random_uniform(&c->rng);
    for (int part = 0; part < 3; part++)
        for (int32_t i = 0; i < count; i++)
            add(c, part == 2 ? b + i * b_step : a + i * a_step, part ? b + i * b_step : a + i * a_step,
                (part == 1 ? 2 : -1) * (w + i % 3));
}

static void anchor(Case *c) {
    for (int32_t i = 0; i < c->n; i++)
        add(c, i, i, -0.1 - bm_random_uniform(&c->rng));
}

static BmSparseFactor *plan_quadratic(Case *c, BmSparseCost limit, BmSparseCost *cost, BmError *error) {
    BmSparseSegment segment = {c->rows.count, c->rows.items, c->columns.items};
    const BmSparseAnalysis *plan =
        bm_sparse_analyse(c->arena, &(BmSparsePattern){c->n, 1, &segment}, limit, cost, error);
    return plan ? bm_sparse_new(c->arena, plan) : NULL;
}

static double *dense_matrix(const Case *c) {
    size_t n = c->n;
    double *q = BM_ARRAY(c->arena, double, (n * n));
    for (size_t e = 0; e < c->rows.count; e++)
        if (c->rows.items[e] >= 0 && c->columns.items[e] >= 0) {
            q[c->rows.items[e] * n + c->columns.items[e]] -= c->values.items[e];
            q[c->columns.items[e] * n + c->rows.items[e]] -= c->values.items[e];
        }
    return q;
}

static double *dense_factor(const Case *c) {
    double *q = dense_matrix(c);
    assert_true(bm_cholesky(q, c->n));
    return q;
}

/* A draw is the mean plus a rotation of the generator's normals, so its squared length under Q is theirs. */
static void check_draw(Case *c, BmSparseFactor *gaussian, const double *l, const double *mean) {
    double *d = BM_ARRAY(c->arena, double, c->n), found = 0, expected = 0;
    BmRng same = c->rng;
    bm_gaussian_draw(gaussian, &c->rng, d);
    for (int32_t j = 0; j < c->n; j++) {
        double white = 0;
        for (int32_t i = j; i < c->n; i++)
            white += l[i * c->n + j] * (d[i] - mean[i]);
        found += white * white;
        expected += pow(bm_random_normal(&same), 2);
    }
    assert_near(found, expected, 1e-8);
}

/* The dense factor of the permuted matrix is the same L. */
static void check_solves(Case *c, BmSparseFactor *factor, const int32_t *order, const double *l) {
    size_t n = c->n;
    double *permuted = BM_ARRAY(c->arena, double, (n * n)), *b = BM_ARRAY(c->arena, double, n);
    double *found = BM_ARRAY(c->arena, double, n), *expected = BM_ARRAY(c->arena, double, n);
    double *q = dense_matrix(c);
    for (size_t i = 0; i < n * n; i++)
        permuted[i] = q[order[i / n] * n + order[i % n]];
    assert_true(bm_cholesky(permuted, c->n));
    bm_random_normals(&c->rng, b, n);
    for (size_t j = 0; j < n; j++)
        expected[j] = b[order[j]];
    bm_solve_lower(permuted, expected, c->n);
    bm_sparse_solve_lower(factor, b, found);
    for (size_t j = 0; j < n; j++)
        assert_near(found[j], expected[j], 1e-10);
    memcpy(expected, b, n * sizeof *b);
    bm_solve_lower_transposed(permuted, expected, c->n);
    bm_sparse_solve_upper(factor, b, found);
    for (size_t j = 0; j < n; j++)
        assert_near(found[order[j]], expected[j], 1e-10);
    bm_sparse_multiply_upper(factor, found, found);
    for (size_t j = 0; j < n; j++)
        assert_near(found[j], b[j], 1e-10);
    bm_sparse_solve(factor, b, found);
    bm_cholesky_solve(l, b, c->n);
    for (size_t j = 0; j < n; j++)
        assert_near(found[j], b[j], 1e-10);
}

static void check_inverse(Case *c, const BmSparseFactor *factor, const BmSparseAnalysis *analysis,
                          const BmSparseSegment *segments, const double *l) {
    size_t n = c->n;
    double *expected = BM_ARRAY(c->arena, double, (n * n));
    double *found = BM_ARRAY(c->arena, double, n + c->rows.count);
    bm_cholesky_inverse(l, expected, c->n);
    BmSparseInverse *inverse = bm_sparse_inverse_new(c->arena, analysis);
    for (int repeat = 0; repeat < 2; repeat++)
        bm_sparse_invert(factor, inverse);
    bm_sparse_inverse_diagonal(inverse, found);
    for (size_t j = 0; j < n; j++)
        assert_near(found[j], expected[j * n + j], 1e-10);
    for (size_t s = 0; s < 3; s++) {
        bm_sparse_inverse_terms(inverse, s, found);
        for (size_t e = 0; e < segments[s].count; e++) {
            int32_t row = segments[s].rows[e], column = segments[s].columns ? segments[s].columns[e] : -1;
            assert_near(found[e], row < 0 || column < 0 ? 0 : expected[row * n + column], 1e-10);
        }
    }
}

/* Half of g comes as a segment, and the entries as two. */
static void check_against_dense(Case *c) {
    size_t n = c->n, cut = bm_random_below(&c->rng, c->rows.count + 1);
    double *half = BM_ARRAY(c->arena, double, n), *mean = BM_ARRAY(c->arena, double, n);
    int32_t *every = BM_ARRAY(c->arena, int32_t, n);
    for (int32_t i = 0; i < c->n; i++)
        mean[every[i] = i] = 2 * (half[i] = bm_random_normal(&c->rng));
    const double *l = dense_factor(c), *values[] = {c->values.items, half, c->values.items + cut};
    bm_cholesky_solve(l, mean, c->n);
    double expected = (c->n * log(2 * M_PI) - bm_cholesky_logdet(l, c->n)) / 2;
    for (size_t i = 0; i < n; i++)
        expected += half[i] * mean[i];
    BmSparseSegment segments[] = {{cut, c->rows.items, c->columns.items},
                                  {n, every, NULL},
                                  {c->rows.count - cut, c->rows.items + cut, c->columns.items + cut}};
    const BmSparseAnalysis *analysis = bm_sparse_analyse(c->arena, &(BmSparsePattern){n, 3, segments},
                                                         NO_LIMIT, &(BmSparseCost){0}, &(BmError){0});
    BmSparseFactor *gaussian = bm_sparse_new(c->arena, analysis);
    for (int repeat = 0; repeat < 2; repeat++)
        assert_near(bm_gaussian_factor(gaussian, values, half), expected, 1e-9);
    check_draw(c, gaussian, l, mean);
    check_solves(c, gaussian, bm_sparse_order(analysis), l);
    check_inverse(c, gaussian, analysis, segments, l);
    bm_sparse_solve_from_mean(gaussian, NULL, half);
    for (size_t i = 0; i < n; i++)
        assert_near(half[i], mean[i], 1e-10);
    bm_arena_free(c->arena);
}

static void random_patterns_match_dense_algebra(void **state) {
    (void)state;
    for (int seed = 0; seed < 600; seed++) {
        Case c = begin(1 + seed % 75, seed);
        anchor(&c);
        for (size_t ties = bm_random_below(&c.rng, (uint64_t)c.n << seed % 4); ties > 0; ties--) {
            int32_t a = (int32_t)bm_random_below(&c.rng, c.n), b = (int32_t)bm_random_below(&c.rng, c.n);
            int32_t longest = seed % 7 < 3 ? 1 : c.n - (a > b ? a : b);
            tie(&c, 1 + (int32_t)bm_random_below(&c.rng, longest), a, 1, b, (int32_t)(ties % 2));
            add(&c, ties % 2 ? -1 : a, ties % 2 ? b : -1, NAN);
            ties -= ties > 4 && longest > 1 ? 4 : 0;
        }
        check_against_dense(&c);
    }
}

static void grouped_and_crossed_patterns_match_dense_algebra(void **state) {
    (void)state;
    const int32_t shapes[][3] = {{8, 1, 1}, {30, 2, 2}, {530, 1, 3}, {21, 3, 9}, {60, 1, 33}, {0, 1, 70}};
    for (size_t s = 0; s < BM_COUNT(shapes); s++) {
        int32_t groups = shapes[s][0], each = shapes[s][1], border = shapes[s][2];
        Case c = begin(border + groups * each, s);
        anchor(&c);
        for (int32_t b = 0; b < border; b++) {
            tie(&c, b, 0, 1, b, 0);
            tie(&c, groups, border + b % each * groups, 1, b, 0);
        }
        for (int32_t k = 1; k < each; k++)
            tie(&c, groups, border, 1, border + k * groups, 1);
        check_against_dense(&c);
    }
}

static void bands_and_grids_match_dense_algebra(void **state) {
    (void)state;
    const int32_t offsets[][3] = {{1, 1, 1}, {1, 2, 3}, {1, 12, 13}, {1, 20, 20}, {7, 14, 21}};
    for (size_t s = 0; s < BM_COUNT(offsets); s++) {
        Case c = begin(401, s);
        anchor(&c);
        for (size_t k = 0; k < 3; k++)
            tie(&c, c.n - offsets[s][k], 0, 1, offsets[s][k], 1);
        check_against_dense(&c);
    }
}

static void series_with_shared_unknowns_match_dense_algebra(void **state) {
    (void)state;
    for (int32_t series = 1; series <= 3; series++) {
        Case c = begin(2 + 150 * series, series);
        anchor(&c);
        tie(&c, c.n - 2 - series, 2, 1, 2 + series, 1);
        tie(&c, c.n - 2, 2, 1, 0, 0);
        tie(&c, 70, 2, 1, 1, 0);
        check_against_dense(&c);
    }
}

static void draws_have_the_marginal_variances_and_antithetic_ones_mix_faster(void **state) {
    (void)state;
    enum { N = 70, COUNT = 8000 };
    Case c = begin(N, 0);
    anchor(&c);
    tie(&c, N - 1, 1, 1, 0, 0);
    BmSparseFactor *gaussian = plan_quadratic(&c, NO_LIMIT, &(BmSparseCost){0}, &(BmError){0});
    bm_gaussian_factor(gaussian, (const double *[]){c.values.items}, NULL);
    double *covariance = BM_ARRAY(c.arena, double, ((size_t)N * N)),
           *draws = BM_ARRAY(c.arena, double, ((size_t)N * COUNT));
    bm_cholesky_inverse(dense_factor(&c), covariance, N);
    uint64_t signs[] = {bm_random_bits(&c.rng), bm_random_bits(&c.rng), bm_random_bits(&c.rng)};
    for (int antithetic = 0; antithetic < 2; antithetic++) {
        for (size_t n = 0; n < COUNT; n++)
            if (antithetic)
                bm_gaussian_draw_antithetic(gaussian, &c.rng, signs, false, draws + n * N);
            else
                bm_gaussian_draw(gaussian, &c.rng, draws + n * N);
        for (size_t i = 0; i < N; i += 3)
            assert_chain(draws + i, COUNT, N, 0, sqrt(covariance[i * N + i]),
                         COUNT * (antithetic ? 1.3 : 0.75));
    }
    bm_arena_free(c.arena);
}

static void a_determinant_may_lie_far_outside_the_range_of_a_double(void **state) {
    (void)state;
    Case c = begin(5001, 0);
    for (int32_t i = 0; i < c.n; i++)
        add(&c, i, i, -0.99e200);
    BmSparseFactor *gaussian = plan_quadratic(&c, NO_LIMIT, &(BmSparseCost){0}, &(BmError){0});
    assert_near(bm_gaussian_factor(gaussian, (const double *[]){c.values.items}, NULL),
                c.n * log(M_PI / 0.99e200) / 2, 1e-6);
    bm_arena_free(c.arena);
}

static void names_an_element_that_is_not_determined(void **state) {
    (void)state;
    for (int32_t n = 3; n < 3000; n *= 4) {
        Case c = begin(n, n);
        add(&c, 0, 0, -1);
        tie(&c, n - 2, 2, 1, 1, 0); /* All but the first can shift together. */
        BmSparseFactor *gaussian = plan_quadratic(&c, NO_LIMIT, &(BmSparseCost){0}, &(BmError){0});
        const double *values[] = {c.values.items};
        assert_near(bm_gaussian_factor(gaussian, values, NULL), -INFINITY, 0);
        assert_true(bm_sparse_failed_pivot(gaussian) > 0);
        c.values.items[1] -= 1e-6;
        assert_true(isfinite(bm_gaussian_factor(gaussian, values, NULL)));
        assert_true(bm_sparse_least_pivot(gaussian) < 1e-5 && bm_sparse_least_pivot(gaussian) > 1e-11);
        const double bad[] = {1, 0, NAN, -INFINITY};
        for (size_t i = 0; i < BM_COUNT(bad); i++) {
            c.values.items[0] = bad[i];
            assert_near(bm_gaussian_factor(gaussian, values, NULL), -INFINITY, 0);
            assert_int_equal(bm_sparse_failed_pivot(gaussian), 0);
        }
        bm_arena_free(c.arena);
    }
}

static void the_schedule_of_a_grid_grows_with_its_fill(void **state) {
    (void)state;
    enum { SIDE = 120 };
    Case c = begin(SIDE * SIDE, 0);
    tie(&c, c.n - SIDE, 0, 1, SIDE, 1);
    for (int32_t row = 0; row < SIDE; row++)
        tie(&c, SIDE - 1, row * SIDE, 1, row * SIDE + 1, 1);
    BmSparseCost cost;
    assert_non_null(plan_quadratic(&c, NO_LIMIT, &cost, &(BmError){0}));
    assert_true(cost.bytes < 50 * cost.entries);
    bm_arena_free(c.arena);
}

static void a_chain_costs_linear_work_and_a_limit_is_kept(void **state) {
    (void)state;
    Case c = begin(20000, 0);
    tie(&c, c.n - 1, 0, 1, 1, 1);
    BmSparseCost cost;
    BmError error;
    assert_non_null(plan_quadratic(&c, NO_LIMIT, &cost, &error));
    assert_true(cost.flops < 15.0 * c.n && cost.bytes < 110.0 * c.n);
    /* The diagonal, the next cell, and the separator before each piece. */
    assert_in_range(cost.entries, 2 * c.n - 1, 3 * c.n);
    assert_near(cost.solve_flops, 2 * cost.entries, 0);
    assert_null(plan_quadratic(&c, (BmSparseCost){.flops = cost.flops / 2, .bytes = INFINITY},
                               &(BmSparseCost){0}, &error));
    assert_null(
        plan_quadratic(&c, (BmSparseCost){.flops = INFINITY, .bytes = cost.bytes - 1}, &cost, &error));
    assert_non_null(strstr(error.message, "20000 unknowns"));
    bm_arena_free(c.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_patterns_match_dense_algebra),
        cmocka_unit_test(grouped_and_crossed_patterns_match_dense_algebra),
        cmocka_unit_test(bands_and_grids_match_dense_algebra),
        cmocka_unit_test(series_with_shared_unknowns_match_dense_algebra),
        cmocka_unit_test(draws_have_the_marginal_variances_and_antithetic_ones_mix_faster),
        cmocka_unit_test(a_determinant_may_lie_far_outside_the_range_of_a_double),
        cmocka_unit_test(names_an_element_that_is_not_determined),
        cmocka_unit_test(the_schedule_of_a_grid_grows_with_its_fill),
        cmocka_unit_test(a_chain_costs_linear_work_and_a_limit_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
