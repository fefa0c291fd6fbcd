#include "runtime/base/arena.h"
#include "runtime/math/product.h"
#include "runtime/math/random.h"
#include "tests/support/unit.h"

#include <math.h>

enum { PADDING = 7 };

/* Whatever lies beyond must not reach a result. */
static double *padded(BmArena *arena, BmRng *rng, int64_t count) {
    double *values = BM_ARRAY(arena, double, count + PADDING);
    for (int64_t i = 0; i < count + PADDING; i++)
        values[i] = i < count ? bm_random_uniform(rng) - 0.5 : NAN;
    return values;
}

static void check(BmRng *rng, BmProduct p) {
    BmArena *arena = bm_arena_new();
    double *a = padded(arena, rng, (p.rows - 1) * p.row_step + (p.columns - 1) * p.column_step + 1),
           *x = padded(arena, rng, (p.columns - 1) * p.x_step + 1);
    int64_t length = (p.rows + PADDING) * p.y_step;
    p.y = padded(arena, rng, length);
    x[0] = 0;
    a[(p.rows - 1) * p.row_step] = INFINITY;
    double *expected = bm_copy(arena, p.y, length, sizeof(double));
    for (int64_t i = 0; i < p.rows; i++)
        for (int64_t k = 1; k < p.columns; k++)
            expected[i * p.y_step] += a[i * p.row_step + k * p.column_step] * x[k * p.x_step];
    p.a = a;
    p.x = x;
    bm_add_product(&p);
    for (int64_t i = 0; i < length; i++)
        assert_near(p.y[i], expected[i], 1e-12);
    bm_arena_free(arena);
}

static void every_shape_and_layout_gives_the_plain_sum(void **state) {
    (void)state;
    BmRng rng;
    bm_rng_seed(&rng, 1, 0);
    static const int64_t sizes[] = {1, 2, 3, 4, 5, 8, 11, 12, 17, 31, 32, 61, 515};
    for (size_t i = 0; i < BM_COUNT(sizes); i++)
        for (size_t k = 0; k < BM_COUNT(sizes); k++)
            for (int64_t step = 1; step <= 2; step++) {
                int64_t rows = sizes[i], columns = sizes[k],
                        steps[][2] = {{1, rows}, {columns, 1}, {2, 2 * rows}};
                for (size_t s = 0; s < BM_COUNT(steps); s++)
                    check(&rng, (BmProduct){.rows = rows,
                                            .columns = columns,
                                            .y_step = step,
                                            .row_step = steps[s][0],
                                            .column_step = steps[s][1],
                                            .x_step = step});
            }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_shape_and_layout_gives_the_plain_sum)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
