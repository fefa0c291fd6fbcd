#include "runtime/learn/regression.h"

#include "runtime/math/dense.h"

#include <math.h>

enum { LOOK_AHEAD = 3 };

typedef struct {
    int column;
    double residual;
    double share; /* Of its variance that is left. */
} Step;

struct BmRegression {
    BmArena *arena;
    const BmCovariance *moments;
    BM_LIST(Step) steps;
    BM_LIST(double) factor; /* Packed rows, one for each step. */
    int n;
};

BmRegression *bm_regression_new(BmArena *arena) {
    BmRegression *regression = BM_NEW(arena, BmRegression);
    regression->arena = arena;
    return regression;
}

void bm_regression_use(BmRegression *regression, const BmCovariance *moments) {
    regression->moments = moments;
    regression->n = 0;
}

static double *factor_row(const BmRegression *regression, int k) {
    return regression->factor.items + bm_packed_row(k);
}

static void add_step(BmRegression *regression, const int *columns, int k) {
    const BmCovariance *moments = regression->moments;
    double *row = factor_row(regression, k);
    for (int j = 0; j <= k; j++)
        row[j] = moments->scatter[(size_t)columns[j] * moments->count + columns[k]];
    /* Searches go through the columns in order, and each variance lies on a page of its own. */
    if (columns[k] + LOOK_AHEAD < moments->count)
        __builtin_prefetch(moments->scatter + (size_t)(columns[k] + LOOK_AHEAD) * (moments->count + 1));
    double total = row[k];
    double residual = bm_cholesky_extend(regression->factor.items, k, BM_NEGLIGIBLE_RESIDUAL * total);
    if (row[k] > 0)
        regression->steps.items[k] = (Step){columns[k], residual, residual / total};
    else
        regression->steps.items[k] = (Step){columns[k], 0, BM_NEGLIGIBLE_RESIDUAL};
}

void bm_regress(BmRegression *regression, const int *columns, int n) {
    while (regression->steps.count < (size_t)n)
        BM_PUSH(regression->arena, regression->steps, (Step){0});
    while (regression->factor.count < bm_packed_row(n))
        BM_PUSH(regression->arena, regression->factor, 0);
    int k = 0;
    while (k < n && k < regression->n && regression->steps.items[k].column == columns[k])
        k++;
    for (; k < n; k++)
        add_step(regression, columns, k);
    regression->n = n;
}

double bm_residual_squares(const BmRegression *regression) {
    return regression->steps.items[regression->n - 1].residual;
}

void bm_regression_coefficients(const BmRegression *regression, double *coefficients) {
    bm_cholesky_regress(regression->factor.items, regression->n - 1, coefficients);
}

double bm_unexplained_share(const BmRegression *regression, int position) {
    const Step *step = &regression->steps.items[position];
    if (position == regression->n - 1)
        return step->share;
    size_t stride = regression->moments->count;
    double shared = factor_row(regression, position + 1)[position], left = shared * shared + step[1].residual;
    if (!(left > BM_NEGLIGIBLE_RESIDUAL * regression->moments->scatter[step[1].column * (stride + 1)]))
        return step->share;
    return fmax(step->share * step[1].residual / left, BM_NEGLIGIBLE_RESIDUAL);
}

double bm_log_determinant(const BmRegression *regression) {
    double product = 1, logarithm = 0;
    for (int k = 0; k < regression->n; k++) {
        product *= regression->steps.items[k].share;
        if (product < 1e-200) {
            logarithm += log(product);
            product = 1;
        }
    }
    return logarithm + log(product);
}

bool bm_last_partial_correlation(const BmRegression *regression, double *correlation) {
    const Step *second = &regression->steps.items[regression->n - 1], *first = second - 1;
    size_t stride = regression->moments->count;
    double shared = factor_row(regression, regression->n - 1)[regression->n - 2],
           left = shared * shared + second->residual;
    double total = regression->moments->scatter[second->column * stride + second->column];
    if (first->residual == 0 || !(left > BM_NEGLIGIBLE_RESIDUAL * total))
        return false;
    *correlation = shared / sqrt(left);
    return true;
}
