/* sparse_solve.c: solves and products with a sparse factor. The passes here work on the factor's `vector`,
 * y, with C = M D as the cells hold it; L is C D^-1/2. Beyond its dimension y is always 0. */
#include "runtime/math/sparse_internal.h"

#include <math.h>
#include <string.h>

BM_INLINE size_t strip_width(size_t size, size_t first) {
    return size - first < 4 ? size - first : 4;
}

/* y = C^-1 y, a strip of rows at a time. */
BM_INLINE void forward_tail(const BmSparseFactor *factor, double *y) {
    size_t size = factor->analysis->tail;
    const double *reciprocal = factor->reciprocal + factor->analysis->sparse;
    for (size_t first = 0; first < size; first += 4) {
        const double *strip = factor->cells + factor->analysis->tail_start + bm_tail_cell(size, first, 0);
        BmQuad sums[4] = {{0}};
        for (size_t k = 0; k < first; k += 4) {
#pragma GCC unroll 4
            for (size_t c = 0; c < 4; c++)
                sums[c] += BM_QUAD(strip + 4 * (k + c)) * y[k + c];
        }
        BmQuad known = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        for (size_t r = 0; r < strip_width(size, first); r++) {
            double sum = y[first + r] - known[r];
            for (size_t c = 0; c < r; c++)
                sum -= strip[4 * (first + c) + r] * y[first + c];
            y[first + r] = sum * reciprocal[first + r];
        }
    }
}

/* For four columns of the tail, the products with y of their parts below the strip of the diagonal. */
BM_INLINE void products_below(const double *tail, size_t size, size_t first, const double *y, double *out) {
    BmQuad sums[4] = {{0}};
    for (size_t row = first + 4; row < size; row += 4) {
        const double *cells = tail + bm_tail_cell(size, row, first);
#pragma GCC unroll 4
        for (size_t c = 0; c < 4; c++)
            sums[c] += BM_QUAD(cells + 4 * c) * BM_QUAD(y + row);
    }
    bm_store_sums(out, sums);
}

/* y = C'^-1 y */
BM_INLINE void backward_tail(const BmSparseFactor *factor, double *y) {
    size_t size = factor->analysis->tail;
    const double *tail = factor->cells + factor->analysis->tail_start;
    const double *reciprocal = factor->reciprocal + factor->analysis->sparse;
    for (size_t end = bm_whole_quads(size); end > 0; end -= 4) {
        size_t first = end - 4, width = strip_width(size, first);
        const double *corner = tail + bm_tail_cell(size, first, first);
        double known[4];
        products_below(tail, size, first, y, known);
        for (size_t c = width; c-- > 0;) {
            double sum = y[first + c] - known[c];
            for (size_t r = width - 1; r > c; r--)
                sum -= corner[4 * c + r] * y[first + r];
            y[first + c] = sum * reciprocal[first + c];
        }
    }
}

/* y = C' y */
BM_INLINE void multiply_tail(const BmSparseFactor *factor, double *y) {
    size_t size = factor->analysis->tail;
    const double *tail = factor->cells + factor->analysis->tail_start;
    for (size_t first = 0; first < size; first += 4) {
        const double *corner = tail + bm_tail_cell(size, first, first);
        size_t width = strip_width(size, first);
        double sums[4];
        products_below(tail, size, first, y, sums);
        for (size_t c = 0; c < width; c++) {
            for (size_t r = c; r < width; r++)
                sums[c] += corner[4 * c + r] * y[first + r];
            y[first + c] = sums[c];
        }
    }
}

BM_INLINE void forward_batch(const BmSparseFactor *factor, const BmColumnBatch *batch, BmCursor *at) {
    const double *entries = factor->cells + batch->start, *reciprocal = factor->reciprocal + batch->first;
    double *y = at->cells, *own = y + batch->first;
    size_t width = batch->width;
    if (width == 1) {
        const int32_t *rows = bm_batch_rows(factor->analysis, batch);
        double solved = *own * *reciprocal;
        *own = solved;
        for (size_t a = 0; a < batch->entries; a++)
            y[rows[a]] -= entries[a] * solved;
        return;
    }
#pragma omp simd
    for (size_t j = 0; j < width; j++)
        own[j] *= reciprocal[j];
    for (size_t a = 0; a < batch->entries; a++)
        bm_subtract_source(at, entries + a * width, own, true, width);
}

/* A batch's share of y = C'^-1 y, or of y = C' y. Both need the products of its columns with y. */
BM_INLINE void transposed_batch(const BmSparseFactor *factor, const BmColumnBatch *batch, bool solving,
                                double *y) {
    const double *entries = factor->cells + batch->start;
    const double *scale = (solving ? factor->reciprocal : factor->cells) + batch->first;
    const int32_t *rows = bm_batch_rows(factor->analysis, batch);
    size_t width = batch->width, count = width * batch->entries, j = 0;
    double *own = y + batch->first;
    for (; j + 4 <= width; j += 4) {
        BmQuad sum = BM_QUAD(own + j);
        if (!solving)
            sum *= -BM_QUAD(scale + j);
        for (size_t k = j; k < count; k += width)
            sum -=
                BM_QUAD(entries + k) * (BmQuad){y[rows[k]], y[rows[k + 1]], y[rows[k + 2]], y[rows[k + 3]]};
        BM_QUAD(own + j) = solving ? sum * BM_QUAD(scale + j) : sum * -1;
    }
    for (; j < width; j++) {
        double sum = solving ? own[j] : -own[j] * scale[j];
        for (size_t k = j; k < count; k += width)
            sum -= entries[k] * y[rows[k]];
        own[j] = solving ? sum * scale[j] : -sum;
    }
}

/* y = C^-1 P b */
BM_INLINE void forward(BmSparseFactor *factor, const double *b) {
    const BmSparseAnalysis *analysis = factor->analysis;
    double *y = factor->vector;
    for (size_t j = 0; j < analysis->dimension; j++)
        y[j] = b[analysis->order[j]];
    BmCursor at = bm_cursor(analysis, y, analysis->solve_mark);
    for (size_t k = 0; k < analysis->batch_count; k++)
        forward_batch(factor, &analysis->batches[k], &at);
    forward_tail(factor, y + analysis->sparse);
}

/* x = P' C'^-1 y */
BM_INLINE void backward(BmSparseFactor *factor, double *x) {
    const BmSparseAnalysis *analysis = factor->analysis;
    double *y = factor->vector;
    backward_tail(factor, y + analysis->sparse);
    for (size_t k = analysis->batch_count; k-- > 0;)
        transposed_batch(factor, &analysis->batches[k], true, y);
    for (size_t j = 0; j < analysis->dimension; j++)
        x[analysis->order[j]] = y[j];
}

BM_INLINE void take_roots(BmSparseFactor *factor) {
    const BmSparseAnalysis *analysis = factor->analysis;
    if (factor->has_roots)
        return;
    const double *pivots = factor->cells;
    double *root = factor->root;
#pragma omp simd
    for (size_t j = 0; j < analysis->sparse; j++)
        root[j] = sqrt(pivots[j]);
    for (size_t j = analysis->sparse; j < analysis->dimension; j++)
        root[j] = sqrt(factor->cells[bm_diagonal_cell(analysis, j)]);
    factor->has_roots = true;
}

BM_INLINE void scale_by_roots(BmSparseFactor *factor, const double *from, double *to) {
    take_roots(factor);
    const double *root = factor->root;
    size_t dimension = factor->analysis->dimension;
#pragma omp simd
    for (size_t j = 0; j < dimension; j++)
        to[j] = from[j] * root[j];
}

BM_VECTORISED static void solve_lower(BmSparseFactor *factor, const double *b, double *z) {
    forward(factor, b);
    scale_by_roots(factor, factor->vector, z);
}

BM_VECTORISED static void solve_upper(BmSparseFactor *factor, const double *z, bool from_mean, double *x) {
    const BmSparseAnalysis *analysis = factor->analysis;
    double *y = factor->vector;
    if (z)
        scale_by_roots(factor, z, y);
    else
        memset(y, 0, analysis->dimension * sizeof *y);
    if (from_mean) {
        const double *linear = factor->cells + analysis->padded;
#pragma omp simd
        for (size_t j = 0; j < analysis->sparse; j++)
            y[j] -= linear[j];
        for (size_t j = analysis->sparse; j < analysis->dimension; j++)
            y[j] -= factor->cells[bm_linear_cell(analysis, j)];
    }
    backward(factor, x);
}

BM_VECTORISED static void solve_tail(BmSparseFactor *factor, const double *z, double *x) {
    const BmSparseAnalysis *analysis = factor->analysis;
    double *y = factor->vector;
    for (size_t j = analysis->sparse; j < analysis->dimension; j++)
        y[j] = z[j] * sqrt(factor->cells[bm_diagonal_cell(analysis, j)]) -
               factor->cells[bm_linear_cell(analysis, j)];
    backward_tail(factor, y + analysis->sparse);
    for (size_t j = analysis->sparse; j < analysis->dimension; j++)
        x[analysis->order[j]] = y[j];
}

BM_VECTORISED static void multiply_upper(BmSparseFactor *factor, const double *x, double *z) {
    const BmSparseAnalysis *analysis = factor->analysis;
    double *y = factor->vector;
    for (size_t j = 0; j < analysis->dimension; j++)
        y[j] = x[analysis->order[j]];
    for (size_t k = 0; k < analysis->batch_count; k++)
        transposed_batch(factor, &analysis->batches[k], false, y);
    multiply_tail(factor, y + analysis->sparse);
    scale_by_roots(factor, y, y);
    const double *reciprocal = factor->reciprocal;
#pragma omp simd
    for (size_t j = 0; j < analysis->dimension; j++)
        z[j] = y[j] * reciprocal[j];
}

BM_VECTORISED static void whitened_mean(BmSparseFactor *factor, double *z) {
    const BmSparseAnalysis *analysis = factor->analysis;
    const double *linear = factor->cells + analysis->padded, *reciprocal = factor->reciprocal;
#pragma omp simd
    for (size_t j = 0; j < analysis->sparse; j++)
        z[j] = -linear[j] * reciprocal[j];
    for (size_t j = analysis->sparse; j < analysis->dimension; j++)
        z[j] = -factor->cells[bm_linear_cell(analysis, j)] * reciprocal[j];
    scale_by_roots(factor, z, z);
}

void bm_sparse_whitened_mean(BmSparseFactor *factor, double *z) {
    whitened_mean(factor, z);
}

void bm_sparse_solve_lower(BmSparseFactor *factor, const double *b, double *z) {
    solve_lower(factor, b, z);
}

void bm_sparse_solve_upper(BmSparseFactor *factor, const double *z, double *x) {
    solve_upper(factor, z, false, x);
}

void bm_sparse_solve_from_mean(BmSparseFactor *factor, const double *z, double *x) {
    solve_upper(factor, z, true, x);
}

size_t bm_sparse_tail_size(const BmSparseFactor *factor) {
    return factor->analysis->tail;
}

void bm_sparse_solve_tail_from_mean(BmSparseFactor *factor, const double *z, double *x) {
    solve_tail(factor, z, x);
}

void bm_sparse_multiply_upper(BmSparseFactor *factor, const double *x, double *z) {
    multiply_upper(factor, x, z);
}

void bm_sparse_solve(BmSparseFactor *factor, const double *b, double *x) {
    solve_lower(factor, b, x);
    solve_upper(factor, x, false, x);
}
