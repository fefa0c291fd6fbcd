/* dense.h: Cholesky factors, triangular solves and products. A plain pointer is n x n and row-major.
 * Nothing here allocates. */
#ifndef BMOD_MATH_DENSE_H
#define BMOD_MATH_DENSE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Replaces a by the lower triangular L with L L' = a. Reads only the lower triangle, and zeroes the upper.
 * False, leaving a spoilt, if a is not finite and positive definite. */
bool bm_cholesky(double *a, int64_t n);

/* These read only the lower triangle of l, and replace the vector x by the solution. */
void bm_solve_lower(const double *l, double *x, int64_t n);            /* L^-1 x */
void bm_solve_lower_transposed(const double *l, double *x, int64_t n); /* L'^-1 x */
void bm_cholesky_solve(const double *l, double *x, int64_t n);         /* (L L')^-1 x */

/* The logarithm of the determinant of L L'. */
double bm_cholesky_logdet(const double *l, int64_t n);
/* Fills all of `inverse`, which must not overlap l, with (L L')^-1. */
void bm_cholesky_inverse(const double *l, double *inverse, int64_t n);

/* The factor of a covariance that may be singular, grown a row at a time. The rows are packed end to end.
 * Each ends with the reciprocal of its diagonal element, or 0 if the variables before it determine this one.
 */
static inline size_t bm_packed_row(size_t k) {
    return k * (k + 1) / 2;
}
/* Row k holds the covariances of variable k with variables 0 to k, and becomes that row of the factor.
 * Returns the variance that the others leave to it, which counts as none unless it is above `negligible`. */
double bm_cholesky_extend(double *packed, size_t k, double negligible);
/* The coefficients of the regression of variable k on those before it. */
void bm_cholesky_regress(const double *packed, size_t k, double *coefficients);

double bm_dot(const double *a, const double *b, size_t n);
void bm_add_multiple(double *y, double factor, const double *x, size_t n); /* y += factor * x */

/* Element (i, j) is at[i * row_step + j * column_step], so swapping the steps transposes. */
typedef struct {
    const double *at;
    int64_t row_step, column_step;
} BmStrided;

/* Rows that are `step` apart. */
typedef struct {
    double *at;
    int64_t step;
} BmRows;

/* c -= a b, where a is rows x inner and b, whose rows are b_step apart, is inner x columns. */
void bm_subtract_product(BmRows c, BmStrided a, const double *b, int64_t b_step, int64_t rows, int64_t inner,
                         int64_t columns);
/* Replaces x (n x m) by t^-1 x, reading only the lower triangle of t, or only the upper. */
void bm_solve_triangular(BmStrided t, bool lower, BmRows x, int64_t n, int64_t m);
#endif
