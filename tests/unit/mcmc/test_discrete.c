#include "runtime/mcmc/discrete.h"
#include "runtime/mcmc/lanes.h"
#include "tests/support/monte_carlo.h"
#include "tests/support/unit.h"
#include <string.h>

static void vector_exp_and_log_agree_with_libm(void **state) {
    (void)state;
    for (int i = -7079; i < 7090; i++) {
        double x = i * 0.1000003, values[4] = {x, -INFINITY, NAN, 710};
        bm_exp_all(values, 4);
        assert_near(values[0] / exp(x), 1, 1e-15);
        assert_true(values[1] == 0 && values[2] == 0 && values[3] == INFINITY);
        values[0] = exp(x);
        bm_log_all(values, 1);
        assert_near(values[0], log(exp(x)), 1e-15 * fabs(x));
    }
}

static void draws_from_weights_that_all_underflow(void **state) {
    (void)state;
    enum { VALUES = 6, COUNT = 30001, STRIDE = COUNT + 2 };
    const double chances[VALUES] = {0, 0.1, 0.6, 0, 0.3, 0};
    const double logs[VALUES] = {-5e8, -1e4 + log(0.1), -1e4 + log(0.6), NAN, -1e4 + log(0.3), -INFINITY};
    BmArena *arena = bm_arena_new();
    double *weights = BM_ARRAY(arena, double, ((size_t)VALUES * STRIDE));
    int32_t *drawn = BM_ARRAY(arena, int32_t, COUNT);
    size_t together[VALUES] = {0}, alone[VALUES] = {0};
    BmRng rng;
    bm_rng_seed(&rng, 3, 0);
    for (size_t i = 0; i < (size_t)VALUES * STRIDE; i++)
        weights[i] = logs[i / STRIDE];
    assert_int_equal(bm_draw_indices(&rng, weights, VALUES, COUNT, STRIDE, drawn), 0);
    for (size_t i = 0; i < COUNT; i++) {
        together[drawn[i]]++;
        memcpy(weights, logs, sizeof logs);
        assert_true(bm_draw_index(&rng, weights, VALUES, drawn));
        alone[drawn[0]]++;
    }
    for (size_t k = 0; k < VALUES; k++) {
        assert_frequency(together[k], COUNT, chances[k]);
        assert_frequency(alone[k], COUNT, chances[k]);
    }
    bm_arena_free(arena);
}

static void draws_between_two_values_at_any_odds(void **state) {
    (void)state;
    enum { COUNT = 1001, REPEATS = 40, KINDS = 5 };
    const double pairs[KINDS][2] = {{-900, -901}, {-INFINITY, -1e9}, {3, -INFINITY}, {-5e8, -1e3}, {7, 7}};
    const double chances[KINDS] = {1 / (1 + M_E), 1, 0, 1, 0.5};
    BmRng rng;
    bm_rng_seed(&rng, 3, 1);
    size_t hits[KINDS] = {0}, trials[KINDS] = {0};
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double weights[2 * COUNT];
        int32_t drawn[COUNT];
        for (size_t i = 0; i < BM_COUNT(weights); i++)
            weights[i] = pairs[i % COUNT % KINDS][i / COUNT];
        assert_int_equal(bm_draw_indices(&rng, weights, 2, COUNT, COUNT, drawn), 0);
        for (size_t i = 0; i < COUNT; i++) {
            hits[i % KINDS] += drawn[i];
            trials[i % KINDS]++;
        }
    }
    for (size_t kind = 0; kind < KINDS; kind++)
        assert_frequency(hits[kind], trials[kind], chances[kind]);
}

static void an_item_with_no_possible_value_is_reported_and_drawn_uniformly(void **state) {
    (void)state;
    BmRng rng;
    bm_rng_seed(&rng, 4, 0);
    size_t together = 0, alone = 0;
    for (int i = 0; i < 2000; i++) {
        double weights[] = {-INFINITY, -INFINITY, NAN, 0}, single[] = {-INFINITY, -INFINITY};
        int32_t drawn[2];
        assert_int_equal(bm_draw_indices(&rng, weights, 2, 2, 2, drawn), 1);
        assert_int_equal(drawn[1], 1);
        together += drawn[0];
        assert_false(bm_draw_index(&rng, single, 2, drawn));
        alone += drawn[0];
    }
    assert_frequency(together, 2000, 0.5);
    assert_frequency(alone, 2000, 0.5);
}

static void sums_the_logs_of_the_items_that_a_mask_leaves(void **state) {
    (void)state;
    enum { MOST_VALUES = 21, MOST = 600 };
    BmRng rng;
    bm_rng_seed(&rng, 4, 1);
    for (size_t count = 1; count < MOST; count += 37) {
        size_t values = 2 + count % (MOST_VALUES - 1);
        double weights[MOST_VALUES * MOST] = {0}, found[MOST_VALUES * MOST] = {0}, mask[MOST] = {0},
                                     expected = 0;
        bm_random_normals(&rng, weights, values * count);
        for (size_t i = 0; i < count; i++) {
            mask[i] = i % 5 != 1;
            weights[i] = i % 3 ? weights[i] : NAN;
            for (size_t k = 0; k < values; k++)
                weights[k * count + i] -= mask[i] ? 2000 + (double)(k * k * (k > 4)) : INFINITY;
        }
        double sum = bm_log_sum_items(weights, values, count, mask, found);
        for (size_t i = 0; i < count; i++) {
            double own[MOST_VALUES], total = 0;
            for (size_t k = 0; k < values; k++) {
                own[k] = exp(bm_log_density(weights[k * count + i]) + 2000);
                total += own[k];
            }
            expected += mask[i] ? log(total) - 2000 : 0;
            for (size_t k = 0; k < values; k++)
                assert_near(found[k * count + i], mask[i] ? own[k] / total : 0, 1e-12);
        }
        assert_near(sum, expected, 1e-7);
        assert_near(bm_log_sum_items(weights, values, count, NULL, found), count > 1 ? -INFINITY : sum, 0);
    }
}

enum { VARIABLES = 6, FACTORS = 9, ARITY = 3, CELLS = 80, STATES = 729 };

typedef struct {
    int32_t sizes[VARIABLES];
    BmScopeEntry scopes[FACTORS][ARITY];
    BmDiscreteFactor factors[FACTORS];
    double arrays[2][CELLS];
    bool plain; /* The second array is given as the exponentials of these. */
    BmDiscreteGraph graph;
} Case;

/* With shared tables, repeated variables, fixed axes, empty scopes and hard zeros. */
static void make_case(Case *c, BmRng *rng, double spread) {
    c->graph = (BmDiscreteGraph){1 + bm_random_below(rng, VARIABLES), bm_random_below(rng, FACTORS + 1),
                                 c->sizes, c->factors};
    for (size_t v = 0; v < VARIABLES; v++)
        c->sizes[v] = 1 + (int32_t)bm_random_below(rng, 3);
    for (size_t f = 0; f < FACTORS; f++) {
        uint32_t array = bm_random_below(rng, 2);
        c->factors[f] = (BmDiscreteFactor){c->scopes[f], bm_random_below(rng, ARITY + 1), array,
                                           bm_random_below(rng, 2), array == 1 && c->plain};
        for (size_t i = 0, stride = 1 + bm_random_below(rng, 2); i < ARITY; i++, stride *= 3)
            c->scopes[f][i] = (BmScopeEntry){(int32_t)bm_random_below(rng, c->graph.variable_count + 1) - 1,
                                             (int32_t)bm_random_below(rng, 3), stride};
    }
    for (size_t i = 0; i < (size_t)2 * CELLS; i++)
        c->arrays[i % 2][i / 2] = bm_random_below(rng, 8) ? spread * bm_random_normal(rng) : -INFINITY;
}

static double log_potential(const Case *c, size_t code) {
    int32_t values[VARIABLES] = {0};
    for (size_t v = 0; v < c->graph.variable_count; code /= c->sizes[v++])
        values[v] = (int32_t)(code % c->sizes[v]);
    double sum = code ? -INFINITY : 0;
    for (const BmDiscreteFactor *f = c->factors; f < c->factors + c->graph.factor_count; f++) {
        size_t cell = f->offset;
        for (const BmScopeEntry *e = f->scope; e < f->scope + f->arity; e++)
            cell += e->stride * (e->variable < 0 ? e->value : values[e->variable]);
        sum += c->arrays[f->array][cell];
    }
    return sum;
}

/* The derivative by a cell is the expected number of factors that take their value from it. */
static void check_expectations(const Case *c, BmJoint *joint, const double *logs, double log_total) {
    double found[2][CELLS] = {{0}};
    bm_joint_expect(joint, (double *[]){found[0], found[1]});
    Case counter = *c;
    memset(counter.arrays, 0, sizeof counter.arrays);
    for (size_t i = 0; i < (size_t)2 * CELLS; i++) {
        double expected = 0;
        counter.arrays[i % 2][i / 2] = 1;
        for (size_t code = 0; code < STATES; code++)
            if (logs[code] > -INFINITY)
                expected += exp(logs[code] - log_total) * log_potential(&counter, code);
        counter.arrays[i % 2][i / 2] = 0;
        double by_logarithm = c->plain && i % 2 ? exp(c->arrays[1][i / 2]) : 1;
        assert_near(found[i % 2][i / 2] * by_logarithm, expected, 1e-9);
    }
}

static void check_case(const Case *c, BmRng *rng) {
    enum { DRAWS = 2000 };
    double logs[STATES], peak = -INFINITY, total = 0;
    for (size_t code = 0; code < STATES; code++)
        peak = fmax(peak, logs[code] = log_potential(c, code));
    for (size_t code = 0; code < STATES; code++)
        total += exp(logs[code] - peak);
    double expected = peak > -INFINITY ? peak + log(total) : peak;
    BmArena *arena = bm_arena_new();
    BmJoint *joint =
        bm_joint_new(arena, bm_joint_plan(arena, &c->graph, STATES, &(BmJointCost){0}, &(BmError){0}));
    double second[CELLS];
    for (size_t i = 0; i < CELLS; i++)
        second[i] = c->plain ? exp(c->arrays[1][i]) : c->arrays[1][i];
    assert_near(bm_joint_eliminate(joint, (const double *[]){c->arrays[0], second}), expected, 1e-9);
    if (peak > -INFINITY)
        check_expectations(c, joint, logs, expected);
    size_t hits[STATES] = {0};
    for (size_t n = 0; n < DRAWS && peak > -INFINITY; n++) {
        int32_t drawn[VARIABLES];
        size_t code = 0;
        bm_joint_draw(joint, rng, drawn);
        for (size_t v = c->graph.variable_count; v-- > 0;)
            code = code * c->sizes[v] + drawn[v];
        hits[code]++;
    }
    for (size_t code = 0; code < STATES && peak > -INFINITY; code++)
        assert_frequency(hits[code], DRAWS, exp(logs[code] - expected));
    bm_arena_free(arena);
}

static void joint_draws_match_enumeration(void **state) {
    (void)state;
    BmRng rng;
    bm_rng_seed(&rng, 5, 0);
    const double spreads[] = {1, 1, 150, 2000};
    for (int i = 0; i < 800; i++) {
        Case c = {.plain = i % 8 < 3};
        make_case(&c, &rng, spreads[i % 4]);
        check_case(&c, &rng);
    }
}

/* Binary variables with one unary table, and one pairwise table between each and `parent` of it. */
static BmDiscreteGraph make_tree(BmArena *arena, int32_t count, int32_t (*parent)(int32_t)) {
    int32_t *sizes = BM_ARRAY(arena, int32_t, count);
    BmDiscreteFactor *factors = BM_ARRAY(arena, BmDiscreteFactor, 2 * (size_t)count);
    for (int32_t v = 0; v < count; v++) {
        BmScopeEntry *scope =
            bm_copy(arena, (BmScopeEntry[]){{v, 0, 1}, {parent(v), 0, 2}}, 2, sizeof *scope);
        sizes[v] = 2;
        factors[v] = (BmDiscreteFactor){scope, 1, 0, 0, false};
        factors[count + v] = (BmDiscreteFactor){scope, 2, 0, 2, false};
    }
    return (BmDiscreteGraph){count, 2 * (size_t)count, sizes, factors};
}

static int32_t chain(int32_t v) {
    return v - 1;
}

static int32_t bush(int32_t v) {
    return v ? (v - 1) / 5000 : -1;
}

/* All must equal the root's fixed parent, 0, against evidence far past the range of a double. */
static void a_hard_zero_outweighs_any_evidence_in_a_large_tree(void **state) {
    (void)state;
    enum { COUNT = 50000 };
    for (int shape = 0; shape < 2; shape++) {
        BmArena *arena = bm_arena_new();
        BmDiscreteGraph graph = make_tree(arena, COUNT, shape ? bush : chain);
        BmJointCost cost;
        BmJoint *joint = bm_joint_new(arena, bm_joint_plan(arena, &graph, 4, &cost, &(BmError){0}));
        assert_near(cost.largest_table, 4, 0);
        const double strict[] = {-3, 0, 0, -INFINITY, -INFINITY, 0}, loose[] = {-3, 0, 1, 1, 1, 1};
        assert_near(bm_joint_eliminate(joint, (const double *[]){loose}), COUNT * (1 + log1p(exp(-3))), 1e-6);
        assert_near(bm_joint_eliminate(joint, (const double *[]){strict}), -3.0 * COUNT, 1e-6);
        int32_t *drawn = BM_ARRAY(arena, int32_t, COUNT);
        BmRng rng;
        bm_rng_seed(&rng, 6, 0);
        bm_joint_draw(joint, &rng, drawn);
        for (size_t v = 0; v < COUNT; v++)
            assert_int_equal(drawn[v], 0);
        bm_arena_free(arena);
    }
}

static void refuses_a_table_past_the_limit(void **state) {
    (void)state;
    enum { COUNT = 100 };
    BmArena *arena = bm_arena_new();
    int32_t sizes[COUNT];
    BM_LIST(BmDiscreteFactor) factors = {0};
    for (int32_t v = 0; v < COUNT; v++) {
        sizes[v] = 5;
        for (int32_t w = 0; w < v; w++)
            BM_PUSH(arena, factors,
                    (BmDiscreteFactor){
                        bm_copy(arena, (BmScopeEntry[]){{v, 0, 1}, {w, 0, 5}}, 2, sizeof(BmScopeEntry)), 2, 0,
                        0, false});
    }
    BmJointCost cost;
    BmError error;
    assert_null(bm_joint_plan(arena, &(BmDiscreteGraph){COUNT, factors.count, sizes, factors.items}, 1000000,
                              &cost, &error));
    assert_true(cost.largest_table > 1000000);
    assert_non_null(strstr(error.message, "the limit is 1e+06"));
    bm_arena_free(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_exp_and_log_agree_with_libm),
        cmocka_unit_test(draws_from_weights_that_all_underflow),
        cmocka_unit_test(draws_between_two_values_at_any_odds),
        cmocka_unit_test(an_item_with_no_possible_value_is_reported_and_drawn_uniformly),
        cmocka_unit_test(sums_the_logs_of_the_items_that_a_mask_leaves),
        cmocka_unit_test(joint_draws_match_enumeration),
        cmocka_unit_test(a_hard_zero_outweighs_any_evidence_in_a_large_tree),
        cmocka_unit_test(refuses_a_table_past_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
