/* dense.c: whatever grows as n^3 goes through one product kernel, which keeps a 4 x 8 tile in registers. */
#include "runtime/math/dense.h"

#include <math.h>
#include <string.h>

#include "runtime/base/simd.h"

enum { TILE_ROWS = 4, TILE_COLUMNS = 8, PANEL = 16, SHORT = 8 };

BM_INLINE double dot(const double *a, const double *b, int64_t n) {
    double sum = 0;
    int64_t i = 0;
    if (n >= SHORT) {
        BmQuad first = {0}, second = {0};
        for (; i + 8 <= n; i += 8) {
            first += *(const BmQuad *)(a + i) * *(const BmQuad *)(b + i);
            second += *(const BmQuad *)(a + i + 4) * *(const BmQuad *)(b + i + 4);
        }
        first += second;
        sum = (first[0] + first[2]) + (first[1] + first[3]);
    }
    for (; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

BM_INLINE void subtract_multiple(double *y, double factor, const double *x, int64_t n) {
    int64_t i = 0;
    for (; i + 4 <= n; i += 4)
        *(BmQuad *)(y + i) -= factor * *(const BmQuad *)(x + i);
    for (; i < n; i++)
        y[i] -= factor * x[i];
}

BM_INLINE void scale(double *x, double factor, int64_t n) {
    int64_t i = 0;
    for (; i + 4 <= n; i += 4)
        *(BmQuad *)(x + i) *= factor;
    for (; i < n; i++)
        x[i] *= factor;
}

BM_INLINE double element(BmStrided a, int64_t i, int64_t j) {
    return a.at[i * a.row_step + j * a.column_step];
}

BM_INLINE BmStrided corner(BmStrided a, int64_t i, int64_t j) {
    return (BmStrided){a.at + i * a.row_step + j * a.column_step, a.row_step, a.column_step};
}

/* A tile of c that is `rows` high and 4 * `fours` wide; both are constants where this is inlined. */
BM_INLINE void subtract_tile(BmRows c, BmStrided a, const double *b, int64_t b_step, int64_t inner, int rows,
                             int fours) {
    BmQuad sums[TILE_ROWS][TILE_COLUMNS / 4] = {0};
    for (int64_t k = 0; k < inner; k++) {
#pragma GCC unroll 8
        for (int t = 0; t < rows * fours; t++)
            sums[t / fours][t % fours] +=
                element(a, t / fours, k) * ((const BmQuad *)(b + k * b_step))[t % fours];
    }
#pragma GCC unroll 8
    for (int t = 0; t < rows * fours; t++)
        ((BmQuad *)(c.at + t / fours * c.step))[t % fours] -= sums[t / fours][t % fours];
}

BM_INLINE void subtract_strip(BmRows c, BmStrided a, const double *b, int64_t b_step, int64_t rows,
                              int64_t inner, int fours) {
    int64_t i = 0;
    for (; i + TILE_ROWS <= rows; i += TILE_ROWS)
        subtract_tile((BmRows){c.at + i * c.step, c.step}, corner(a, i, 0), b, b_step, inner, TILE_ROWS,
                      fours);
    for (; i < rows; i++)
        subtract_tile((BmRows){c.at + i * c.step, c.step}, corner(a, i, 0), b, b_step, inner, 1, fours);
}

BM_INLINE void subtract_product(BmRows c, BmStrided a, const double *b, int64_t b_step, int64_t rows,
                                int64_t inner, int64_t columns) {
    int64_t j = 0;
    for (; j + TILE_COLUMNS <= columns; j += TILE_COLUMNS)
        subtract_strip((BmRows){c.at + j, c.step}, a, b + j, b_step, rows, inner, TILE_COLUMNS / 4);
    for (; j + 4 <= columns; j += 4)
        subtract_strip((BmRows){c.at + j, c.step}, a, b + j, b_step, rows, inner, 1);
    for (; j < columns; j++)
        for (int64_t i = 0; i < rows; i++) {
            double sum = 0;
            for (int64_t k = 0; k < inner; k++)
                sum += element(a, i, k) * b[k * b_step + j];
            c.at[i * c.step + j] -= sum;
        }
}

BM_VECTORISED static void product(double *c, int64_t c_step, const BmStrided *a, const double *b,
                                  int64_t b_step, int64_t rows, int64_t inner, int64_t columns) {
    subtract_product((BmRows){c, c_step}, *a, b, b_step, rows, inner, columns);
}

void bm_subtract_product(BmRows c, BmStrided a, const double *b, int64_t b_step, int64_t rows, int64_t inner,
                         int64_t columns) {
    product(c.at, c.step, &a, b, b_step, rows, inner, columns);
}

/* Builds L' in the upper triangle, where its rows are contiguous, a tile's height at a time. */
BM_VECTORISED static bool factor(double *a, int64_t n) {
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < i; j++)
            a[j * n + i] = a[i * n + j];
    for (int64_t first = 0; first < n; first += TILE_ROWS) {
        int64_t end = first + TILE_ROWS < n ? first + TILE_ROWS : n;
        if (first > 0)
            product(a + first * n + first, n, &(BmStrided){a + first, 1, n}, a + first, n, end - first, first,
                    n - first);
        for (int64_t i = first; i < end; i++) {
            double *row = a + i * n, pivot = row[i];
            if (!(pivot > 0 && pivot < INFINITY))
                return false;
            for (int64_t below = i + 1; below < end; below++)
                subtract_multiple(a + below * n + end, row[below] / pivot, row + end, n - end);
            for (int64_t below = i + 1; below < end; below++)
                for (int64_t j = below; j < end; j++)
                    a[below * n + j] -= row[below] / pivot * row[j];
            row[i] = sqrt(pivot);
            scale(row + i + 1, 1 / row[i], end - i - 1);
            scale(row + end, 1 / row[i], n - end);
        }
    }
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < i; j++) {
            a[i * n + j] = a[j * n + i];
            a[j * n + i] = 0;
        }
    return true;
}

/* Within one tile there is nothing to vectorise. */
BM_INLINE bool factor_small(double *a, int64_t n) {
    for (int64_t j = 0; j < n; j++) {
        double *row = a + j * n, pivot = row[j] - dot(row, row, j);
        if (!(pivot > 0 && pivot < INFINITY))
            return false;
        row[j] = sqrt(pivot);
        for (int64_t i = j + 1; i < n; i++) {
            a[i * n + j] = (a[i * n + j] - dot(a + i * n, row, j)) / row[j];
            row[i] = 0;
        }
    }
    return true;
}

bool bm_cholesky(double *a, int64_t n) {
    if (n == 2)
        return factor_small(a, 2);
    return n <= TILE_ROWS ? factor_small(a, n) : factor(a, n);
}

BM_VECTORISED static double extend(double *packed, size_t k, double negligible) {
    double *row = packed + bm_packed_row(k), residual = row[k];
    const double *earlier = packed;
    for (size_t j = 0; j < k; j++) {
        row[j] = (row[j] - dot(row, earlier, (int64_t)j)) * earlier[j];
        residual -= row[j] * row[j];
        earlier += j + 1;
    }
    row[k] = residual > negligible ? 1 / sqrt(residual) : 0;
    return residual;
}

double bm_cholesky_extend(double *packed, size_t k, double negligible) {
    return extend(packed, k, negligible);
}

void bm_cholesky_regress(const double *packed, size_t k, double *coefficients) {
    for (size_t j = 0; j < k; j++)
        coefficients[j] = packed[bm_packed_row(k) + j];
    for (size_t j = k; j-- > 0;) {
        const double *row = packed + bm_packed_row(j);
        coefficients[j] *= row[j];
        bm_add_multiple(coefficients, -coefficients[j], row, j);
    }
}

/* For a contiguous vector: by rows or by columns of t, whichever are contiguous too. */
BM_INLINE void solve_vector(BmStrided t, bool lower, double *x, int64_t n) {
    for (int64_t done = 0; done < n; done++) {
        int64_t i = lower ? done : n - 1 - done, solved = lower ? 0 : i + 1, left = lower ? i + 1 : 0;
        double reciprocal = 1 / element(t, i, i); /* Off the chain of dependent steps, unlike a division. */
        if (t.column_step == 1) {
            x[i] = (x[i] - dot(t.at + i * t.row_step + solved, x + solved, done)) * reciprocal;
        } else {
            x[i] *= reciprocal;
            subtract_multiple(x + left, x[i], t.at + i * t.column_step + left, n - 1 - done);
        }
    }
}

BM_VECTORISED static void solve_rows(const BmStrided *t, bool lower, double *x, int64_t step, int64_t n,
                                     int64_t m) {
    if (step == 1 && (t->column_step == 1 || t->row_step == 1)) {
        solve_vector(*t, lower, x, n);
        return;
    }
    for (int64_t done = 0; done < n; done += TILE_ROWS) {
        int64_t rows = n - done < TILE_ROWS ? n - done : TILE_ROWS;
        int64_t first = lower ? done : n - done - rows, solved = lower ? 0 : n - done;
        if (done > 0) {
            BmStrided strip = corner(*t, first, solved);
            product(x + first * step, step, &strip, x + solved * step, step, rows, done, m);
        }
        for (int64_t r = 0; r < rows; r++) {
            int64_t i = lower ? first + r : first + rows - 1 - r;
            for (int64_t k = lower ? first : i + 1; k < (lower ? i : first + rows); k++)
                subtract_multiple(x + i * step, element(*t, i, k), x + k * step, m);
            scale(x + i * step, 1 / element(*t, i, i), m);
        }
    }
}

void bm_solve_triangular(BmStrided t, bool lower, BmRows x, int64_t n, int64_t m) {
    for (int64_t j = 0; j < m; j += PANEL) /* A panel of x stays in the cache. */
        solve_rows(&t, lower, x.at + j, x.step, n, m - j < PANEL ? m - j : PANEL);
}

BM_VECTORISED static void forward(const double *l, double *x, int64_t n) {
    solve_vector((BmStrided){l, n, 1}, true, x, n);
}

BM_VECTORISED static void backward(const double *l, double *x, int64_t n) {
    solve_vector((BmStrided){l, 1, n}, false, x, n);
}

void bm_solve_lower(const double *l, double *x, int64_t n) {
    forward(l, x, n);
}
void bm_solve_lower_transposed(const double *l, double *x, int64_t n) {
    backward(l, x, n);
}

void bm_cholesky_solve(const double *l, double *x, int64_t n) {
    forward(l, x, n);
    backward(l, x, n);
}

/* One logarithm serves as many factors as can be multiplied without leaving the range of a double. */
double bm_cholesky_logdet(const double *l, int64_t n) {
    double sum = 0, running = 1;
    for (int64_t i = 0; i < n; i++) {
        if (running < 1e-100 || running > 1e100) {
            sum += log(running);
            running = 1;
        }
        running *= l[i * n + i];
    }
    return 2 * (sum + log(running));
}

/* A trailing block of the inverse depends only on the same block of L. */
void bm_cholesky_inverse(const double *l, double *inverse, int64_t n) {
    memset(inverse, 0, n * n * sizeof *inverse);
    for (int64_t j = 0; j < n; j += PANEL) {
        int64_t start = j * n + j, width = n - j < PANEL ? n - j : PANEL;
        for (int64_t k = 0; k < width; k++)
            inverse[start + k * n + k] = 1;
        solve_rows(&(BmStrided){l + start, n, 1}, true, inverse + start, n, n - j, width);
        solve_rows(&(BmStrided){l + start, 1, n}, false, inverse + start, n, n - j, width);
    }
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < i; j++)
            inverse[j * n + i] = inverse[i * n + j];
}

BM_VECTORISED static double long_dot(const double *a, const double *b, size_t n) {
    return dot(a, b, (int64_t)n);
}

BM_VECTORISED static void add_multiple(double *y, double factor, const double *x, size_t n) {
    subtract_multiple(y, -factor, x, (int64_t)n);
}

double bm_dot(const double *a, const double *b, size_t n) {
    return long_dot(a, b, n);
}

void bm_add_multiple(double *y, double factor, const double *x, size_t n) {
    add_multiple(y, factor, x, n);
}
