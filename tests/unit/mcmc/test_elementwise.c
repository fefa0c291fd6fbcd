#include "runtime/mcmc/elementwise.h"
#include "tests/support/monte_carlo.h"
#include "tests/support/unit.h"
#include <string.h>

typedef enum { NORMAL, GAMMA, MIRRORED_GAMMA, BETA, POISSON, BINOMIAL } Family;

typedef struct {
    Family family;
    double a, b, lower, upper, start;
} Element;

enum { MOST = 9 };

typedef struct {
    BmArena *arena;
    BmRng rng;
    BmElementwise *sampler;
    size_t count;
    Element elements[MOST];
    double x[MOST], lower[MOST], upper[MOST];
} Run;

static double logp_of(const Element *e, double x) {
    switch (e->family) {
    case NORMAL: return -0.5 * pow((x - e->a) / e->b, 2);
    case GAMMA: return (e->a - 1) * log(x) - e->b * x;
    case MIRRORED_GAMMA: return (e->a - 1) * log(-x) + e->b * x;
    case BETA: return (e->a - 1) * log(x - e->lower) + (e->b - 1) * log(e->upper - x);
    case POISSON: return x < e->b ? NAN : (x - e->b) * log(e->a) - lgamma(x - e->b + 1); /* Shifted by b. */
    default: return x * log(e->b / (1 - e->b)) - lgamma(x + 1) - lgamma(e->a - x + 1);
    }
}

static void evaluate(void *context, const double *x, double *logp) {
    const Run *run = context;
    for (size_t i = 0; i < run->count; i++) {
        if (!(x[i] >= run->lower[i] && x[i] <= run->upper[i]))
            fail_msg("%g is out of bounds", x[i]);
        logp[i] = logp_of(&run->elements[i], x[i]);
    }
}

static size_t advance(Run *run, size_t steps) {
    size_t impossible = 0;
    for (size_t i = 0; i < steps; i++)
        impossible = bm_elementwise_step(run->sampler, &run->rng, run->x, run->lower, run->upper);
    return impossible;
}

static Run *start(const Element *elements, size_t count, BmElementsMethod method, size_t warmup) {
    BmArena *arena = bm_arena_new();
    Run *run = BM_NEW(arena, Run);
    *run = (Run){.arena = arena, .count = count};
    for (size_t i = 0; i < count; i++) {
        run->elements[i] = elements[i];
        run->x[i] = elements[i].start;
        run->lower[i] = elements[i].lower;
        run->upper[i] = elements[i].upper;
    }
    run->sampler = bm_elementwise_new(arena, &(BmElements){count, run, evaluate, NULL}, method, warmup);
    bm_rng_seed(&run->rng, 2, method);
    return run;
}

static void check_chain(Run *run, size_t count, const double (*moments)[2], double least_ess) {
    double *draws = BM_ARRAY(run->arena, double, (count * run->count));
    for (size_t n = 0; n < count; n++) {
        assert_int_equal(advance(run, 1), 0);
        memcpy(draws + n * run->count, run->x, run->count * sizeof(double));
    }
    for (size_t i = 0; i < run->count; i++)
        assert_chain(draws + i, count, run->count, moments[i][0], moments[i][1], least_ess);
    bm_arena_free(run->arena);
}

static void reals_match_their_distributions(void **state) {
    (void)state;
    const Element elements[] = {
        {NORMAL, 3, 1e-8, -INFINITY, INFINITY, 0},
        {NORMAL, -1e9, 1e8, -INFINITY, INFINITY, 0},
        {GAMMA, 0.25, 2, 0, INFINITY, 0},
        {MIRRORED_GAMMA, 4, 1, -INFINITY, 0, 7},
        {BETA, 0.5, 0.5, 0, 1, 0.3},
        {BETA, 2, 1, 10, 13, 11},
        {GAMMA, 9, 1, -INFINITY, INFINITY, -40}, /* Starts where the density is NaN. */
    };
    const double moments[][2] = {{3, 1e-8},          {-1e9, 1e8},     {0.125, 0.25}, {-4, 2},
                                 {0.5, sqrt(0.125)}, {12, sqrt(0.5)}, {9, 3}};
    for (BmElementsMethod method = BM_ELEMENTS_SLICE; method <= BM_ELEMENTS_METROPOLIS; method++) {
        Run *run = start(elements, BM_COUNT(elements), method, 1000);
        advance(run, 1000);
        check_chain(run, 20000, moments, 8000);
    }
}

static void whole_numbers_match_their_distributions(void **state) {
    (void)state;
    const Element elements[] = {
        {POISSON, 2.5, 20, 0, INFINITY, 5}, /* Starts where the density is NaN. */
        {POISSON, 0.3, 0, 0, INFINITY, -3},
        {POISSON, 4, 1e6, -INFINITY, INFINITY, 0},
        {BINOMIAL, 1, 0.3, 0, 1, 0},
        {BINOMIAL, 10, 0.9, 0, 10, 0},
        {NORMAL, 5e9, 1e9, -INFINITY, INFINITY, 0},
    };
    const double moments[][2] = {{22.5, sqrt(2.5)}, {0.3, sqrt(0.3)}, {1e6 + 4, 2},
                                 {0.3, sqrt(0.21)}, {9, sqrt(0.9)},   {5e9, 1e9}};
    Run *run = start(elements, BM_COUNT(elements), BM_ELEMENTS_INTEGER, 200);
    advance(run, 200);
    check_chain(run, 20000, moments, 5000);
}

/* The logarithm is all but uniform between the smallest normal number and 1000, with a slight slope. */
static void an_unbounded_edge_is_no_trap(void **state) {
    (void)state;
    enum { COUNT = 10000 };
    double rate = 0.001, span = log(1000) - 0.5772 - log(0x1p-1022), tail = exp(-rate * span);
    double mean = log(0x1p-1022) + span - (1 / rate - span * tail / (1 - tail));
    double sd = sqrt(1 / (rate * rate) - span * span * tail / pow(1 - tail, 2));
    for (BmElementsMethod method = BM_ELEMENTS_SLICE; method <= BM_ELEMENTS_METROPOLIS; method++) {
        Run *run = start(&(Element){GAMMA, 0.001, 0.001, 0, INFINITY, 1}, 1, method, 200);
        double *logs = BM_ARRAY(run->arena, double, COUNT);
        advance(run, 200);
        for (size_t n = 0; n < COUNT; n++) {
            advance(run, 1);
            logs[n] = log(run->x[0]);
        }
        assert_chain(logs, COUNT, 1, mean, sd, COUNT / 5.0);
        bm_arena_free(run->arena);
    }
}

static void kernels_are_invariant_as_bounds_move(void **state) {
    (void)state;
    enum { COUNT = 20000, WIDTH = 5 };
    Element elements[WIDTH];
    for (size_t i = 0; i < WIDTH; i++)
        elements[i] = (Element){BETA, 2, 0.7, 0, 1, 0.5};
    for (BmElementsMethod method = BM_ELEMENTS_SLICE; method <= BM_ELEMENTS_METROPOLIS; method++) {
        Run *run = start(elements, WIDTH, method, 200);
        double *ranks = BM_ARRAY(run->arena, double, (COUNT * WIDTH));
        advance(run, 200);
        for (size_t n = 0; n < COUNT; n++) {
            for (size_t i = 0; i < WIDTH; i++) {
                run->upper[i] = 1 + bm_random_exponential(&run->rng);
                run->elements[i] = (Element){BETA, 3, 1, 0, run->upper[i], 0};
                run->x[i] = run->upper[i] * cbrt(bm_random_uniform(&run->rng));
            }
            advance(run, 1);
            for (size_t i = 0; i < WIDTH; i++)
                ranks[n * WIDTH + i] = pow(run->x[i] / run->upper[i], 3);
        }
        assert_uniform(ranks, (size_t)COUNT * WIDTH);
        bm_arena_free(run->arena);
    }
}

static void the_integer_kernel_is_invariant(void **state) {
    (void)state;
    enum { COUNT = 50000 };
    Run *run = start(&(Element){POISSON, 3, 0, 0, INFINITY, 0}, 1, BM_ELEMENTS_INTEGER, 0);
    size_t hits[8] = {0};
    for (size_t n = 0; n < COUNT; n++) {
        run->x[0] = bm_random_poisson(&run->rng, 3);
        advance(run, 1);
        if (run->x[0] < 8)
            hits[(size_t)run->x[0]]++;
    }
    for (int k = 0; k < 8; k++)
        assert_frequency(hits[k], COUNT, exp(k * log(3) - 3 - lgamma(k + 1)));
    bm_arena_free(run->arena);
}

static void counts_elements_with_no_feasible_value(void **state) {
    (void)state;
    const Element elements[] = {{POISSON, 1, 50, 0, 9, 3}, {POISSON, 1, 0, 0, 9, 3}};
    for (BmElementsMethod method = BM_ELEMENTS_SLICE; method <= BM_ELEMENTS_INTEGER; method++) {
        Run *run = start(elements, 2, method, 2);
        assert_int_equal(advance(run, 4), 1);
        assert_near(run->x[0], 3, 0);
        bm_arena_free(run->arena);
    }
}

static void a_copy_of_the_state_continues_the_chain(void **state) {
    (void)state;
    const Element element = {GAMMA, 3, 0.1, 0, INFINITY, 1};
    for (BmElementsMethod method = BM_ELEMENTS_SLICE; method <= BM_ELEMENTS_INTEGER; method++) {
        Run *run = start(&element, 1, method, 100), *copy = start(&element, 1, method, 100);
        advance(run, 60);
        size_t bytes;
        const void *saved = bm_elementwise_state(run->sampler, &bytes);
        memcpy(bm_elementwise_state(copy->sampler, &bytes), saved, bytes);
        copy->rng = run->rng;
        copy->x[0] = run->x[0];
        advance(run, 100);
        advance(copy, 100);
        assert_near(copy->x[0], run->x[0], 0);
        bm_arena_free(run->arena);
        bm_arena_free(copy->arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_match_their_distributions),
        cmocka_unit_test(whole_numbers_match_their_distributions),
        cmocka_unit_test(an_unbounded_edge_is_no_trap),
        cmocka_unit_test(kernels_are_invariant_as_bounds_move),
        cmocka_unit_test(the_integer_kernel_is_invariant),
        cmocka_unit_test(counts_elements_with_no_feasible_value),
        cmocka_unit_test(a_copy_of_the_state_continues_the_chain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
