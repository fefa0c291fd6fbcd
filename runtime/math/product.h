/* product.h: a matrix times a vector, for kernels. */
#ifndef BMOD_MATH_PRODUCT_H
#define BMOD_MATH_PRODUCT_H
#include <stddef.h>
#include <stdint.h>

/* y[i * y_step] += the sum over k of a[i * row_step + k * column_step] * x[k * x_step].
 * A term is 0 if either factor is, whatever the other. It may read seven doubles past the end of `a` or `x`,
 * and `y` overlaps neither. */
typedef struct {
    double *y;
    const double *a, *x;
    int64_t rows, columns;
    int64_t y_step, row_step, column_step, x_step;
} BmProduct;

void bm_add_product(const BmProduct *product);

/* For `count` rows of `length`, a multiple of 4, with the same room after them and after `v`:
 * out[k] = rows[k] . v, and v += the sum of by[k] rows[k]. */
void bm_project(const double *rows, size_t count, size_t length, const double *v, double *out);
void bm_combine(const double *rows, size_t count, size_t length, const double *by, double *v);
#endif
