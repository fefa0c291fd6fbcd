#include "runtime/mcmc/metric.h"

#include "runtime/math/dense.h"
#include "runtime/math/product.h"
#include "runtime/mcmc/lanes.h"
#include <gsl/gsl_eigen.h>
#include <gsl/gsl_math.h>
#include <string.h>

enum { DRAWS, GRADIENTS };
/* The whole space is searched up to the first dimension, and up to the second where that takes no longer than
 * some hundreds of gradients. */
enum { WHOLE_SPACE = 48, DEAR_WHOLE_SPACE = 128 };
enum { USUAL_RANK = 32, MAX_RANK = DEAR_WHOLE_SPACE, SUBSPACE = 16, SUBSPACE_ITERATIONS = 3, MIN_ROWS = 20 };

/* The greatest weight of the last metric, beside a window's. */
static const double MEMORY = 0.15;

void bm_metric_lay_out(BmMetric *metric, size_t dimension, double cost, BmLayout *state, BmLayout *scratch) {
    /* Long rows begin on cache lines. */
    size_t padded = dimension > DEAR_WHOLE_SPACE ? (dimension + 7) / 8 * 8 : bm_whole_quads(dimension);
    size_t capacity = dimension < 2 || dimension > 16384 ? 0 : dimension > 2048 ? 64 : 256;
    bool dear = dimension <= DEAR_WHOLE_SPACE && 10 * cost >= gsl_pow_3((double)dimension);
    size_t subspace = dimension <= WHOLE_SPACE || dear ? padded : SUBSPACE;
    subspace = capacity ? subspace : 0;
    *metric =
        (BmMetric){.dimension = dimension, .padded = padded, .capacity = capacity, .subspace = subspace};
    metric->max_rank = subspace < USUAL_RANK || dear ? subspace : USUAL_RANK;
    metric->state = BM_TAKE(state, BmMetricState, 1);
    metric->scale = BM_TAKE(state, double, padded);
    metric->weight = BM_TAKE(state, double, padded + metric->max_rank);
    metric->directions = BM_TAKE(state, double, (metric->max_rank * padded));
    for (int kind = DRAWS; kind <= GRADIENTS; kind++) {
        metric->mean[kind] = BM_TAKE(state, double, padded);
        metric->squares[kind] = BM_TAKE(state, double, padded);
        metric->rows[kind] = BM_TAKE(state, double, (capacity * padded));
        metric->projected[kind] = BM_TAKE(scratch, double, (capacity * subspace));
    }
    metric->basis = BM_TAKE(scratch, double, (subspace * padded));
    metric->next_basis = BM_TAKE(scratch, double, (subspace * padded));
    for (size_t i = 0; i < BM_COUNT(metric->small); i++)
        metric->small[i] = BM_TAKE(scratch, double, (subspace * subspace));
    metric->values = BM_TAKE(scratch, double, subspace);
    metric->eigen_work = BM_TAKE(scratch, double, 4 * subspace);
}

void bm_metric_extend(const BmMetric *metric, double *p) {
    bm_project(metric->directions, metric->state->rank, metric->padded, p, p + metric->padded);
}

void bm_metric_drift(const BmMetric *metric, const double *p, double step, double *x) {
    double by[MAX_RANK];
    for (size_t k = 0; k < metric->state->rank; k++)
        by[k] = step * metric->weight[metric->padded + k] * p[metric->padded + k];
    bm_combine(metric->directions, metric->state->rank, metric->padded, by, x);
}

/* p = S^-1 (I + U (Lambda^-1/2 - I) U') z = S^-2 (S z + SU (Lambda^-1/2 - I) (SU)' S^-1 z) */
void bm_metric_draw(const BmMetric *metric, BmRng *rng, double *p) {
    size_t d = metric->dimension, rank = metric->state->rank;
    const double *weight = metric->weight;
    bm_random_normals(rng, p, d);
#pragma omp simd
    for (size_t i = 0; i < d; i++)
        p[i] /= metric->scale[i];
    for (size_t i = d; i < metric->padded; i++)
        p[i] = 0;
    if (rank == 0)
        return;
    double by[MAX_RANK];
    bm_project(metric->directions, rank, metric->padded, p, by);
    for (size_t k = 0; k < rank; k++)
        by[k] *= 1 / sqrt(1 + weight[metric->padded + k]) - 1;
#pragma omp simd
    for (size_t i = 0; i < d; i++)
        p[i] *= weight[i];
    bm_combine(metric->directions, rank, metric->padded, by, p);
#pragma omp simd
    for (size_t i = 0; i < d; i++)
        p[i] /= weight[i];
    bm_metric_extend(metric, p);
}

static void set_scale(BmMetric *metric, size_t i, double scale) {
    metric->scale[i] = scale = fmin(fmax(scale, 1e-50), 1e50);
    metric->weight[i] = scale * scale;
}

void bm_metric_forget(BmMetric *metric) {
    metric->state->seen = metric->state->stored = 0;
    for (int kind = DRAWS; kind <= GRADIENTS; kind++) {
        memset(metric->mean[kind], 0, metric->padded * sizeof(double));
        memset(metric->squares[kind], 0, metric->padded * sizeof(double));
    }
}

void bm_metric_guess(BmMetric *metric, const double *gradient) {
    metric->state->rank = 0;
    for (size_t i = 0; i < metric->dimension; i++)
        set_scale(metric, i, gradient ? 1 / sqrt(fmax(fabs(gradient[i]), 1)) : 1);
    bm_metric_forget(metric);
}

void bm_metric_glimpse(BmMetric *metric, const double *x, const double *gradient, size_t window) {
    BmMetricState *state = metric->state;
    /* The rows are spread evenly over the window. */
    if (state->stored * window >= (state->seen + 1) * metric->capacity || state->stored == metric->capacity)
        return;
    memcpy(metric->rows[DRAWS] + state->stored * metric->padded, x, metric->dimension * sizeof *x);
    memcpy(metric->rows[GRADIENTS] + state->stored++ * metric->padded, gradient,
           metric->dimension * sizeof *x);
}

void bm_metric_observe(BmMetric *metric, const double *x, const double *gradient, size_t window) {
    BmMetricState *state = metric->state;
    bm_metric_glimpse(metric, x, gradient, window);
    double share = 1 / (double)++state->seen;
    for (int kind = DRAWS; kind <= GRADIENTS; kind++) {
        const double *v = kind == DRAWS ? x : gradient;
        double *mean = metric->mean[kind], *squares = metric->squares[kind];
#pragma omp simd
        for (size_t i = 0; i < metric->dimension; i++) {
            double change = v[i] - mean[i];
            mean[i] += share * change;
            squares[i] += (1 - share) * change * change;
        }
    }
}

static void standardise_rows(BmMetric *metric) {
    for (size_t row = 0; row < metric->state->stored; row++) {
        double *x = metric->rows[DRAWS] + row * metric->padded;
        double *g = metric->rows[GRADIENTS] + row * metric->padded;
#pragma omp simd
        for (size_t i = 0; i < metric->dimension; i++) {
            x[i] = (x[i] - metric->mean[DRAWS][i]) / metric->scale[i];
            g[i] = (g[i] - metric->mean[GRADIENTS][i]) * metric->scale[i];
        }
    }
}

static void project_rows(BmMetric *metric) {
    for (int kind = DRAWS; kind <= GRADIENTS; kind++)
        for (size_t row = 0; row < metric->state->stored; row++)
            bm_project(metric->basis, metric->subspace, metric->padded,
                       metric->rows[kind] + row * metric->padded,
                       metric->projected[kind] + row * metric->subspace);
}

static double dot(const double *a, const double *b, size_t length) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < length; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Gram-Schmidt, twice over, from `next_basis` into `basis`. A vector that adds nothing becomes zero. */
static void orthonormalise(BmMetric *metric) {
    size_t length = metric->padded;
    memset(metric->basis, 0, metric->subspace * length * sizeof(double));
    for (size_t k = 0; k < metric->subspace; k++) {
        double *v = metric->next_basis + k * length, before = dot(v, v, length), by[SUBSPACE];
        for (int pass = 0; pass < 2; pass++) {
            bm_project(metric->basis, bm_whole_quads(k), length, v, by);
            for (size_t j = 0; j < bm_whole_quads(k); j++)
                by[j] = -by[j];
            bm_combine(metric->basis, bm_whole_quads(k), length, by, v);
        }
        double after = dot(v, v, length), shrink = after > 1e-20 * before ? 1 / sqrt(after) : 0;
        for (size_t i = 0; i < length && shrink > 0; i++)
            metric->basis[k * length + i] = shrink * v[i];
    }
}

/* next_basis = (X'X - G'G) basis */
static void multiply_basis(BmMetric *metric) {
    size_t length = metric->padded, k = metric->subspace;
    memset(metric->next_basis, 0, k * length * sizeof(double));
    for (int kind = DRAWS; kind <= GRADIENTS; kind++)
        for (size_t row = 0; row + 4 <= metric->state->stored; row += 4)
            for (size_t j = 0; j < k; j++) {
                double by[4];
                for (size_t i = 0; i < 4; i++)
                    by[i] = (kind == DRAWS ? 1 : -1) * metric->projected[kind][(row + i) * k + j];
                bm_combine(metric->rows[kind] + row * length, 4, length, by, metric->next_basis + j * length);
            }
}

/* The whole space if that is small. Otherwise the directions in which draws and gradients differ most in
 * variance, by subspace iteration: where the diagonal is right, their sampling noise cancels. */
static void choose_basis(BmMetric *metric) {
    size_t length = metric->padded, k = metric->subspace;
    if (k == length) {
        for (size_t i = 0; i < metric->dimension; i++)
            metric->basis[i * length + i] = 1;
        return;
    }
    for (size_t j = 0; j < k; j++) {
        size_t start = j * metric->state->stored / k * length;
        for (size_t i = 0; i < length; i++)
            metric->next_basis[j * length + i] =
                metric->rows[DRAWS][start + i] + metric->rows[GRADIENTS][start + i];
    }
    orthonormalise(metric);
    for (int iteration = 0; iteration < SUBSPACE_ITERATIONS; iteration++) {
        project_rows(metric);
        multiply_basis(metric);
        orthonormalise(metric);
    }
}

/* out = A'A / count, for A of `count` rows of k. */
static void gram(const double *a, size_t count, size_t k, double *out) {
    memset(out, 0, k * k * sizeof *out);
    for (size_t row = 0; row < count; row++, a += k)
        for (size_t i = 0; i < k; i++) {
            double by = a[i] / (double)count;
#pragma omp simd
            for (size_t j = 0; j < k; j++)
                out[i * k + j] += by * a[j];
        }
}

/* Fills `values`, and the rows of `vectors`. Spoils `matrix`. */
static bool decompose(BmMetric *metric, double *matrix, double *vectors) {
    size_t k = metric->subspace;
    if (!isfinite(dot(matrix, matrix, k * k)))
        return false;
    double *work = metric->eigen_work;
    gsl_eigen_symmv_workspace workspace = {k, work, work + k, work + 2 * k, work + 3 * k};
    gsl_matrix_view in = gsl_matrix_view_array(matrix, k, k), out = gsl_matrix_view_array(vectors, k, k);
    gsl_vector_view values = gsl_vector_view_array(metric->values, k);
    gsl_eigen_symmv(&in.matrix, &values.vector, &out.matrix, &workspace);
    gsl_matrix_transpose(&out.matrix);
    return true;
}

/* Adds so much of the last I + U (Lambda - I) U' to the draws' covariance, and of its inverse to the
 * gradients'. Where the window says little, the metric then stays as it was. */
static void add_last_metric(BmMetric *metric, double share, double *draws, double *gradients) {
    size_t k = metric->subspace;
    double *u = metric->values;
    for (size_t r = 0; r < metric->state->rank; r++) {
        double excess = metric->weight[metric->padded + r];
        bm_project(metric->basis, k, metric->padded, metric->directions + r * metric->padded, u);
        for (size_t i = 0; i < k; i++)
            for (size_t j = 0; j < k; j++) {
                draws[i * k + j] += share * excess * u[i] * u[j];
                gradients[i * k + j] -= share * excess / (1 + excess) * u[i] * u[j];
            }
    }
    for (size_t i = 0; i < k; i++) {
        draws[i * k + i] += share;
        gradients[i * k + i] += share;
    }
}

/* With the gradients' covariance L L' and the draws' C, the geometric mean is L'^-1 (L' C L)^1/2 L^-1.
 * Returns its eigenvectors, and leaves its eigenvalues in `values`. */
static const double *geometric_mean(BmMetric *metric, bool exact) {
    size_t k = metric->subspace, count = metric->state->stored;
    double *l = metric->small[0], *a = metric->small[1], *b = metric->small[2];
    /* Points of one trajectory are much alike. */
    double worth = fmin(count, 0.75 * metric->state->seen + 0.25 * count);
    gram(metric->projected[GRADIENTS], count, k, l);
    gram(metric->projected[DRAWS], count, k, a);
    add_last_metric(metric, exact ? 1e-8 : MEMORY * fmin(gsl_pow_3(k / worth), 1), a, l);
    if (!bm_cholesky(l, (int64_t)k))
        return NULL;
    for (int side = 0; side < 2; side++) {
        memset(b, 0, k * k * sizeof *b);
        for (size_t i = 0; i < k; i++)
            bm_combine(l, k, k, a + i * k, b + i * k);
        for (size_t i = 0; i < k * k; i++)
            a[i] = b[i % k * k + i / k];
    }
    if (!decompose(metric, a, b))
        return NULL;
    for (size_t i = 0; i < k; i++) {
        double root = sqrt((double)k * sqrt(fmax(metric->values[i], 0)));
        bm_solve_lower_transposed(l, b + i * k, (int64_t)k);
        for (size_t j = 0; j < k; j++)
            b[i * k + j] *= root;
    }
    gram(b, k, k, a);
    return decompose(metric, a, b) ? b : NULL;
}

static double distortion(double eigenvalue) {
    return eigenvalue > 0 ? fmax(eigenvalue, 1 / eigenvalue) : 1;
}

/* Takes directions four at a time, the worst first, while the worst left would cost more leapfrog steps than
 * its correction adds to each. */
static void choose_directions(BmMetric *metric, const double *vectors) {
    size_t length = metric->padded, k = metric->subspace, rank = 0;
    for (; rank < metric->max_rank; rank++) {
        size_t worst = 0;
        for (size_t i = 1; i < k; i++)
            worst = distortion(metric->values[i]) > distortion(metric->values[worst]) ? i : worst;
        double eigenvalue = metric->values[worst], *direction = metric->directions + rank * length;
        if (rank % 4 == 0 && distortion(eigenvalue) < 2)
            break;
        memset(direction, 0, length * sizeof *direction);
        if (eigenvalue > 0)
            bm_combine(metric->basis, k, length, vectors + worst * k, direction);
        for (size_t i = 0; i < length; i++)
            direction[i] *= metric->scale[i];
        metric->weight[length + rank] = fmin(fmax(eigenvalue, 1e-9), 1e9) - 1;
        metric->values[worst] = 0;
    }
    metric->state->rank = rank;
}

void bm_metric_update(BmMetric *metric, bool exact) {
    for (size_t i = 0; i < metric->dimension; i++) {
        for (size_t r = 0; r < metric->state->rank; r++)
            metric->directions[r * metric->padded + i] /= metric->scale[i];
        double scale = sqrt(sqrt(metric->squares[DRAWS][i] / metric->squares[GRADIENTS][i]));
        if (scale > 0)
            set_scale(metric, i, scale < INFINITY ? scale : 4 * metric->scale[i]);
    }
    const double *vectors = NULL;
    if (metric->state->stored >= (metric->dimension < MIN_ROWS / 2 ? 2 * metric->dimension : MIN_ROWS)) {
        standardise_rows(metric);
        choose_basis(metric);
        project_rows(metric);
        vectors = geometric_mean(metric, exact);
    }
    metric->state->rank = 0;
    if (vectors)
        choose_directions(metric, vectors);
    bm_metric_forget(metric);
}
