#include "runtime/learn/independence.h"

#include "runtime/learn/regression.h"
#include "runtime/network/separation.h"

#include <gsl/gsl_cdf.h>
#include <string.h>

/* A table with fewer rows than this for each degree of freedom is sparse. G-squared is then far from its
 * distribution, and Pearson's statistic is not. Such tests have little power, so they are made given only one
 * or two variables. */
enum { ROWS_PER_DEGREE = 5 };
static const double MOST_SPARSE_CELLS[] = {BM_MAX_TABLE_CELLS, 0x1p19, 0x1p14}; /* By the number given. */

struct BmTester {
    BmArena *arena;
    const BmGraph *dag;
    BmSeparation *separation;

    const BmCaseStatistics *statistics;
    BmCounter *counter;
    int *margins;
    BmRegression *regression;
    int *columns;
    BmCovariance observed; /* Of one test's columns, where cells are missing. */
    int observed_capacity;
    double *row;
};

BmTester *bm_data_tester(BmArena *arena, const BmCaseStatistics *statistics) {
    BmTester *tester = BM_NEW(arena, BmTester);
    int most_labels = 0, n_columns = statistics->moments.count;
    for (int v = 0; v < statistics->cases->count; v++)
        if (statistics->cases->variables[v].n_labels > most_labels)
            most_labels = statistics->cases->variables[v].n_labels;
    *tester = (BmTester){.arena = arena,
                         .statistics = statistics,
                         .counter = bm_counter_new(arena, statistics->index),
                         .margins = BM_ARRAY(arena, int, 2 * (size_t)most_labels),
                         .regression = bm_regression_new(arena),
                         .columns = BM_ARRAY(arena, int, n_columns),
                         .row = BM_ARRAY(arena, double, n_columns)};
    return tester;
}

BmTester *bm_oracle_tester(BmArena *arena, const BmGraph *dag) {
    BmTester *tester = BM_NEW(arena, BmTester);
    *tester = (BmTester){.dag = dag, .separation = bm_separation_new(arena, dag)};
    return tester;
}

BmTester *bm_tester_copy(BmArena *arena, const BmTester *tester) {
    return tester->dag ? bm_oracle_tester(arena, tester->dag) : bm_data_tester(arena, tester->statistics);
}

double bm_test_budget(const BmTester *tester) {
    if (tester->dag)
        return INFINITY;
    bool reads_rows = tester->statistics->count_log_count || bm_missing_cells(tester->statistics->cases);
    return reads_rows ? 0x1p12 : 0x1p16;
}

bool bm_known_inseparable(const BmTester *tester, int x, int y) {
    return tester->dag && bm_graph_adjacent(tester->dag, x, y);
}

/* Far out, where the tail underflows, the first term of its continued fraction still ranks the evidence. */
static double chi_square_log_tail(double x, double df) {
    if (!(x > 0) || df < 1)
        return 0;
    if (isinf(x))
        return -INFINITY;
    if (x < df + 30 * sqrt(df) + 200)
        return log(df == 1 ? erfc(sqrt(x / 2)) : gsl_cdf_chisq_Q(x, df));
    int sign;
    return df / 2 * log(x / 2) - x / 2 - lgamma_r(df / 2, &sign) - log((x - df) / 2 + 1);
}

static BmTestResult chi_square(double statistic, double df) {
    return (BmTestResult){statistic, df, chi_square_log_tail(statistic, df)};
}

typedef struct {
    const int *cells;
    size_t stride;
    int n_x, n_y, *x_totals, *y_totals, total;
    bool varies[2]; /* Whether x and y do, within any stratum so far. */
} Stratum;

static double g_squared(const BmCaseStatistics *statistics, const Stratum *s) {
    double half = bm_count_log_count(statistics, s->total);
    const int *cell = s->cells;
    for (int x = 0; x < s->n_x; x++) {
        for (int y = 0; y < s->n_y; y++, cell += s->stride)
            half += bm_count_log_count(statistics, *cell);
        half -= bm_count_log_count(statistics, s->x_totals[x]);
    }
    for (int y = 0; y < s->n_y; y++)
        half -= bm_count_log_count(statistics, s->y_totals[y]);
    return 2 * half;
}

/* Scaled so that its mean under independence is exactly the degrees of freedom. */
static double pearson(const BmCaseStatistics *statistics, const Stratum *s) {
    double sum = 0;
    for (int x = 0; x < s->n_x; x++) {
        const int *cell = s->cells + (size_t)x * s->n_y * s->stride;
        for (int y = 0; s->x_totals[x] && y < s->n_y; y++, cell += s->stride)
            if (*cell)
                sum += (double)*cell / s->x_totals[x] * *cell / s->y_totals[y];
    }
    return fmax(s->total * statistics->unit - 1, 0) * (sum - 1);
}

/* Fills in the totals, and returns the degrees of freedom, of which labels that the stratum lacks have none.
 */
static int add_up(Stratum *s) {
    int seen_x = 0, seen_y = 0;
    memset(s->y_totals, 0, s->n_y * sizeof(int));
    s->total = 0;
    const int *cell = s->cells;
    for (int x = 0; x < s->n_x; x++) {
        int x_total = 0;
        for (int y = 0; y < s->n_y; y++, cell += s->stride) {
            x_total += *cell;
            s->y_totals[y] += *cell;
        }
        s->total += s->x_totals[x] = x_total;
        seen_x += x_total > 0;
    }
    for (int y = 0; y < s->n_y; y++)
        seen_y += s->y_totals[y] > 0;
    s->varies[0] |= seen_x > 1;
    s->varies[1] |= seen_y > 1;
    return s->total ? (seen_x - 1) * (seen_y - 1) : 0;
}

/* Clears `varies` for either of the two that the given variables are found to determine. */
static bool test_table(BmTester *tester, const int *variables, int n, BmTestResult *result, bool *varies) {
    const BmCaseStatistics *statistics = tester->statistics;
    const BmCases *cases = statistics->cases;
    int n_x = cases->variables[variables[0]].n_labels, n_y = cases->variables[variables[1]].n_labels;
    size_t n_given = n - 2;
    double strata = bm_cell_count(cases, variables + 2, n - 2), cells = strata * n_x * n_y;
    double rows_needed = ROWS_PER_DEGREE * strata * (n_x - 1) * (n_y - 1);
    bool may_be_sparse = n_given < BM_COUNT(MOST_SPARSE_CELLS) && cells <= MOST_SPARSE_CELLS[n_given];
    bool sparse = rows_needed > statistics->size;
    if ((sparse && !may_be_sparse) || cells > BM_MAX_TABLE_CELLS)
        return false;
    const int *table = bm_count(tester->counter, variables, n);
    Stratum stratum = {table, (size_t)strata, n_x, n_y, tester->margins, .y_totals = tester->margins + n_x};
    double statistic = 0, df = 0, rows = 0;
    for (; stratum.cells < table + stratum.stride; stratum.cells++) {
        int own_df = add_up(&stratum);
        rows += stratum.total * statistics->unit;
        df += own_df;
        if (own_df)
            statistic += sparse ? pearson(statistics, &stratum) : g_squared(statistics, &stratum);
    }
    *result = chi_square(statistic, df);
    memcpy(varies, stratum.varies, sizeof stratum.varies);
    return n == 2 || ((may_be_sparse || rows >= rows_needed) && df > 0);
}

/* Whether the one given variable clearly says more about the other of the pair than this one does. */
static bool given_says_more(BmTester *tester, const int *variables, int side) {
    const double clear_log_p = log(1e-4);
    int swapped[] = {variables[2], variables[!side], variables[side]};
    BmTestResult beyond;
    return test_table(tester, swapped, 3, &beyond, (bool[2]){0}) && beyond.log_p < clear_log_p;
}

/* A function of z is independent of everything given z, even of its own effects. So that counts only if z
 * says more than the function does. If each label of z fixes one or the other, as in a chain of OR gates, z
 * must say more than either. */
static bool test_labels(BmTester *tester, const int *variables, int n, BmTestResult *result) {
    bool varies[] = {true, true};
    result->df = NAN;
    if (test_table(tester, variables, n, result, varies))
        return true;
    if (n != 3 || result->df != 0)
        return false;
    if (varies[0] && varies[1])
        return given_says_more(tester, variables, 0) && given_says_more(tester, variables, 1);
    return given_says_more(tester, variables, varies[0]);
}

/* The moments of the rows that hold all the columns, which are renumbered to match. */
static const BmCovariance *observed_moments(BmTester *tester, int *columns, int n) {
    if (n > tester->observed_capacity) {
        tester->observed_capacity = 2 * n;
        tester->observed = bm_covariance_new(tester->arena, 2 * n);
    }
    bm_covariance_reset(&tester->observed, n);
    for (size_t row = 0; row < tester->statistics->cases->rows; row++) {
        bool observed = true;
        for (int k = 0; k < n; k++) {
            tester->row[k] = tester->statistics->columns[columns[k]][row];
            observed &= !isnan(tester->row[k]);
        }
        if (observed)
            bm_covariance_add(&tester->observed, tester->row, bm_case_weight(tester->statistics->cases, row));
    }
    for (int k = 0; k < n; k++)
        columns[k] = k;
    return &tester->observed;
}

static double log_determinant(BmRegression *regression, const int *columns, int n) {
    bm_regress(regression, columns, n);
    return bm_log_determinant(regression);
}

/* Bartlett's approximation. The columns are those of x, then the given ones, then those of y. */
static BmTestResult wilks_test(BmRegression *regression, const int *columns, int n_x, int n_given, int n_y,
                               double rows) {
    double log_lambda = log_determinant(regression, columns, n_x + n_given + n_y);
    log_lambda -= log_determinant(regression, columns, n_x + n_given);
    log_lambda -= log_determinant(regression, columns + n_x, n_given + n_y);
    log_lambda += log_determinant(regression, columns + n_x, n_given);
    return chi_square(-(rows - n_given - (n_x + n_y + 3) / 2.0) * log_lambda, n_x * n_y);
}

static bool test_columns(BmTester *tester, const int *variables, int n, bool complete, BmTestResult *result) {
    const BmCaseStatistics *statistics = tester->statistics;
    int *columns = tester->columns;
    int n_x = bm_columns_of(statistics, variables, 1, columns);
    int n_given = bm_columns_of(statistics, variables + 2, n - 2, columns + n_x);
    int n_y = bm_columns_of(statistics, variables + 1, 1, columns + n_x + n_given), all = n_x + n_given + n_y;
    const BmCovariance *moments = complete ? &statistics->moments : observed_moments(tester, columns, all);
    if (moments->weight < all + 2)
        return false;
    bm_regression_use(tester->regression, moments);
    if (n_x != 1 || n_y != 1) {
        *result = wilks_test(tester->regression, columns, n_x, n_given, n_y, moments->weight);
        return true;
    }
    int x = columns[0];
    columns[0] = columns[n_given];
    columns[n_given] = x;
    bm_regress(tester->regression, columns, all);
    double correlation;
    if (!bm_last_partial_correlation(tester->regression, &correlation))
        return false;
    double z = atanh(fmin(fabs(correlation), 1));
    *result = chi_square((moments->weight - n_given - 3) * z * z, 1);
    return true;
}

bool bm_test_independence(BmTester *tester, const int *variables, int n, BmTestResult *result) {
    if (tester->dag) {
        bool separated =
            bm_separated(tester->separation, variables, 1, variables + 1, 1, variables + 2, n - 2);
        *result = (BmTestResult){NAN, NAN, separated ? 0 : -INFINITY};
        return true;
    }
    bool labels = true, complete = true;
    for (int k = 0; k < n; k++) {
        labels &= tester->statistics->cases->variables[variables[k]].n_labels > 0;
        complete &= tester->statistics->cases->variables[variables[k]].missing == 0;
    }
    return labels ? test_labels(tester, variables, n, result)
                  : test_columns(tester, variables, n, complete, result);
}
