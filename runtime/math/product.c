#include "runtime/math/product.h"

#include "runtime/base/width.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* Enough sums at once to hide the latency of an addition. */
enum { SUMS = 8, ROWS_AT_ONCE = 4, PACKED = 512 };

static double careful_sum(const BmProduct *p, int64_t row) {
    double sum = 0;
    for (int64_t k = 0; k < p->columns; k++) {
        double a = p->a[row * p->row_step + k * p->column_step], x = p->x[k * p->x_step];
        sum += a == 0 || x == 0 ? 0 : a * x;
    }
    return sum;
}

static void add_carefully(const BmProduct *p, int64_t row, const double *sums, int64_t count) {
    for (int64_t i = row; i < row + count && i < p->rows; i++)
        p->y[i * p->y_step] += isnan(sums[i - row]) ? careful_sum(p, i) : sums[i - row];
}

BM_INLINE void add_vectors(const BmProduct *p, int64_t row, int64_t count) {
    Vector sums[SUMS] = {0}, total = {0};
    const double *a = p->a + row, *x = p->x;
    for (int64_t k = 0; k < p->columns; k++) {
        const double *column = a + k * p->column_step;
        double factor = x[k * p->x_step];
#pragma GCC unroll 8
        for (int64_t q = 0; q < count; q++)
            sums[q] += VECTOR(column + WIDTH * q) * factor;
    }
#pragma GCC unroll 8
    for (int64_t q = 0; q < count; q++)
        total += sums[q];
    bool plain = p->y_step == 1 && !isnan(sum_of_lanes(total));
#pragma GCC unroll 8
    for (int64_t q = 0; q < count; q++, row += WIDTH)
        if (plain && row + WIDTH <= p->rows) {
            VECTOR(p->y + row) += sums[q];
        } else {
            double each[WIDTH];
            VECTOR(each) = sums[q];
            add_carefully(p, row, each, WIDTH);
        }
}

BM_VECTORISED static void add_by_columns(const BmProduct *given) {
    const BmProduct own = *given, *p = &own;
    int64_t row = 0, vectors = (p->rows + WIDTH - 1) / WIDTH;
    for (; vectors >= SUMS; vectors -= SUMS, row += WIDTH * (int64_t)SUMS)
        add_vectors(p, row, SUMS);
#pragma GCC unroll 3
    for (int64_t some = SUMS / 2; some > 0; some /= 2)
        if (vectors & some) {
            add_vectors(p, row, some);
            row += WIDTH * some;
        }
}

BM_VECTORISED static void add_by_rows(const BmProduct *given) {
    const BmProduct own = *given, *p = &own;
    int64_t whole = p->columns / WIDTH * WIDTH;
    VectorMask in_tail = first_lanes(p->columns - whole);
    for (int64_t row = 0; row < p->rows; row += ROWS_AT_ONCE) {
        const double *a[ROWS_AT_ONCE];
        Vector even[ROWS_AT_ONCE] = {0}, odd[ROWS_AT_ONCE] = {0};
        BmQuad quads[ROWS_AT_ONCE], sums;
        int64_t k = 0;
#pragma GCC unroll 4
        for (int i = 0; i < ROWS_AT_ONCE; i++)
            a[i] = p->a + (row + i < p->rows ? row + i : row) * p->row_step;
        for (; k + WIDTH < whole; k += 2 * (int64_t)WIDTH) {
#pragma GCC unroll 4
            for (int i = 0; i < ROWS_AT_ONCE; i++) {
                even[i] += VECTOR(a[i] + k) * VECTOR(p->x + k);
                odd[i] += VECTOR(a[i] + k + WIDTH) * VECTOR(p->x + k + WIDTH);
            }
        }
#pragma GCC unroll 4
        for (int i = 0; i < ROWS_AT_ONCE; i++) {
            if (k < whole)
                even[i] += VECTOR(a[i] + k) * VECTOR(p->x + k);
            if (whole < p->columns)
                odd[i] += choose(in_tail, VECTOR(a[i] + whole) * VECTOR(p->x + whole), spread(0));
            quads[i] = folded(even[i] + odd[i]);
        }
        bm_store_sums((double *)&sums, quads);
        if (p->y_step == 1 && row + ROWS_AT_ONCE <= p->rows && !isnan(BM_QUAD_SUM(sums))) {
            BM_QUAD(p->y + row) += sums;
        } else {
            double each[ROWS_AT_ONCE];
            BM_QUAD(each) = sums;
            add_carefully(p, row, each, ROWS_AT_ONCE);
        }
    }
}

static void add_by_rows_packed(const BmProduct *p) {
    double packed[PACKED + WIDTH];
    for (int64_t first = 0; first < p->columns; first += PACKED) {
        BmProduct part = *p;
        part.columns = p->columns - first < PACKED ? p->columns - first : PACKED;
        for (int64_t k = 0; k < part.columns; k++)
            packed[k] = p->x[(first + k) * p->x_step];
        memset(packed + part.columns, 0, sizeof(Vector));
        part.a += first;
        part.x = packed;
        part.x_step = 1;
        add_by_rows(&part);
    }
}

static void add_product(const BmProduct *p) {
    if (p->rows <= 0 || p->columns <= 0)
        return;
    if (p->row_step == 1)
        add_by_columns(p);
    else if (p->column_step == 1 && p->x_step == 1)
        add_by_rows(p);
    else if (p->column_step == 1)
        add_by_rows_packed(p);
    else
        for (int64_t row = 0; row < p->rows; row++)
            p->y[row * p->y_step] += careful_sum(p, row);
}

BM_AT_BEST_WIDTH(void, bm_add_product, (const BmProduct *product), add_product, (product))

static void project(const double *rows, size_t count, size_t length, const double *v, double *out) {
    memset(out, 0, count * sizeof *out);
    add_by_rows(&(BmProduct){out, rows, v, (int64_t)count, (int64_t)length, 1, (int64_t)length, 1, 1});
}

static void combine(const double *rows, size_t count, size_t length, const double *by, double *v) {
    add_by_columns(&(BmProduct){v, rows, by, (int64_t)length, (int64_t)count, 1, 1, (int64_t)length, 1});
}

BM_AT_BEST_WIDTH(void, bm_project,
                 (const double *rows, size_t count, size_t length, const double *v, double *out), project,
                 (rows, count, length, v, out))
BM_AT_BEST_WIDTH(void, bm_combine,
                 (const double *rows, size_t count, size_t length, const double *by, double *v), combine,
                 (rows, count, length, by, v))
