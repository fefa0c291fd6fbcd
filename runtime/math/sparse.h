/* sparse.h: the Cholesky factor of a sparse positive definite matrix, P Q P' = L L'.
 *
 * Q, and a vector g, are given as the terms of the polynomial -x'Qx / 2 + g'x, which is how a log density
 * holds them: value * x[row] * x[column], and value * x[row]. So a term adds -value to Q[row, column] and to
 * Q[column, row], and a square adds -2 * value to the diagonal.
 *
 * The analysis (order, fill and schedule) sees only the pattern. It is read-only, so any number of factors
 * and threads may share it. Only the functions that take an arena allocate. */
#ifndef BMOD_MATH_SPARSE_H
#define BMOD_MATH_SPARSE_H
#include "runtime/base/arena.h"
#include "runtime/base/error.h"
#include <stdint.h>

/* Terms whose values will lie side by side. Duplicates add, and (r, c) is the same as (c, r). A term with a
 * negative row or column is skipped, whatever its value. If `columns` is NULL, the terms are linear. */
typedef struct {
    size_t count;
    const int32_t *rows, *columns;
} BmSparseSegment;

typedef struct {
    size_t dimension, segment_count;
    const BmSparseSegment *segments;
} BmSparsePattern;

typedef struct {
    double flops;       /* Of one factorisation, with the adding up of its terms. An inverse takes twice. */
    double bytes;       /* Of the analysis and one factor. */
    double scattered;   /* The updates among those whose cells are listed one by one. */
    double solve_flops; /* Of one solve with L or with L', or one product with L'. */
    double entries;     /* Of L, the diagonal and the fill included. */
} BmSparseCost;

typedef struct BmSparseAnalysis BmSparseAnalysis;
typedef struct BmSparseFactor BmSparseFactor;
typedef struct BmSparseInverse BmSparseInverse;

/* Keeps nothing of `pattern`. Fails as soon as `cost` passes the flops or the bytes of `limit`, and `cost` is
 * then what had been counted so far. */
const BmSparseAnalysis *bm_sparse_analyse(BmArena *arena, const BmSparsePattern *pattern, BmSparseCost limit,
                                          BmSparseCost *cost, BmError *error);
/* P: element j of P x is x[order[j]]. */
const int32_t *bm_sparse_order(const BmSparseAnalysis *analysis);

/* NULL if the memory is not there. A factor holds its own scratch, so it serves one thread at a time. */
BmSparseFactor *bm_sparse_new(BmArena *arena, const BmSparseAnalysis *analysis);
size_t bm_sparse_dimension(const BmSparseFactor *factor);

/* `values` has one array for each segment. `linear`, unless NULL, is added to g. False if Q is not positive
 * definite to working precision, or a value is not finite. */
bool bm_sparse_factor(BmSparseFactor *factor, const double *const *values, const double *linear);
/* After a failure: the element of x whose pivot failed first, or -1 if only g was at fault. */
int32_t bm_sparse_failed_pivot(const BmSparseFactor *factor);

/* All that follows needs a factorisation that succeeded. Vectors named z are in the order of P x, and the
 * others in that of x. A result may overwrite the argument. */
double bm_sparse_log_determinant(const BmSparseFactor *factor); /* log det Q */
double bm_sparse_quadratic(const BmSparseFactor *factor);       /* g' Q^-1 g */
/* The least ratio of a pivot to its diagonal element of Q: 1 if no digits were lost, 1e-12 if twelve were. */
double bm_sparse_least_pivot(const BmSparseFactor *factor);

void bm_sparse_solve_lower(BmSparseFactor *factor, const double *b, double *z);    /* z = L^-1 P b */
void bm_sparse_solve_upper(BmSparseFactor *factor, const double *z, double *x);    /* x = P' L'^-1 z */
void bm_sparse_multiply_upper(BmSparseFactor *factor, const double *x, double *z); /* z = L' P x */
void bm_sparse_solve(BmSparseFactor *factor, const double *b, double *x);          /* x = Q^-1 b */
/* z = L^-1 P g, which factorising has already found. */
void bm_sparse_whitened_mean(BmSparseFactor *factor, double *z);
/* x = Q^-1 g + P' L'^-1 z, for the price of one triangular solve. A NULL z stands for zeros. */
void bm_sparse_solve_from_mean(BmSparseFactor *factor, const double *z, double *x);
/* The last elements of P x, which nearly all others touch, depend only on as many of z. The second finds just
 * those, and leaves the rest of x. */
size_t bm_sparse_tail_size(const BmSparseFactor *factor);
void bm_sparse_solve_tail_from_mean(BmSparseFactor *factor, const double *z, double *x);

/* The selected inverse: the entries of Q^-1 on the pattern of L. NULL if the memory is not there. */
BmSparseInverse *bm_sparse_inverse_new(BmArena *arena, const BmSparseAnalysis *analysis);
void bm_sparse_invert(const BmSparseFactor *factor, BmSparseInverse *inverse);
void bm_sparse_inverse_diagonal(const BmSparseInverse *inverse, double *diagonal);
/* Q^-1[row, column] for each term of a segment, which is minus half the derivative of log det Q by that
 * term's value. Skipped and linear terms get 0. */
void bm_sparse_inverse_terms(const BmSparseInverse *inverse, size_t segment, double *entries);
#endif
