/* The values of the density say far more than the spread of a few hundred draws does. So the warp is fitted
 * to them, by Levenberg-Marquardt: log p(y) = constant + the sum of a cubic spline in each residual - log
 * det. The splines only stand in for the marginals, and are thrown away. */
#include "runtime/mcmc/warp.h"

#include "runtime/math/dense.h"
#include "runtime/math/product.h"
#include "runtime/mcmc/lanes.h"
#include <string.h>

enum { MAX_D = BM_WARP_MAX_DIMENSION, MAX_CROSSED = 6, SPLINE = 6, MAX_POINTS = 2 * BM_WARP_DRAWS };
enum { MAX_PARAMETERS = 4 + MAX_D * SPLINE + BM_WARP_TERMS, ITERATIONS = 24 };

/* The prior standard deviation of a coefficient, and the size below which it is dropped. */
static const double PRIOR_SD = 0.15, NEGLIGIBLE = 0.012;

typedef struct {
    BmWarp *warp;
    size_t dimension;
    size_t points, parameters; /* Both are multiples of 4. */
    double *y, *logp, *weight, *error;
    double *jacobian; /* A row for each parameter: the splines, the constant, then the terms. */
    double *normal, *factor;
    double values[MAX_PARAMETERS], slope[MAX_PARAMETERS];
} Fitter;

static size_t first_term(size_t dimension) {
    return dimension * SPLINE + 1;
}

static void list_terms(BmWarp *warp, int dimension) {
    warp->count = 0;
    for (int axis = 1; axis < dimension; axis++)
        for (int first = 0; first < axis; first++) {
            warp->terms[warp->count++] = (BmWarpTerm){axis, first, -1, true, 0, 0};
            for (int second = -1; second <= first; second++)
                if (second < 0 || second == first || dimension <= MAX_CROSSED)
                    warp->terms[warp->count++] = (BmWarpTerm){axis, first, second, false, 0, second == first};
        }
}

static Fitter size_up(BmWarp *warp, size_t dimension) {
    list_terms(warp, (int)dimension);
    size_t parameters = bm_whole_quads(first_term(dimension) + warp->count), points = 96 + 3 * parameters;
    return (Fitter){warp, dimension, points < MAX_POINTS ? points : MAX_POINTS, .parameters = parameters};
}

size_t bm_warp_scratch(size_t dimension) {
    BmWarp warp;
    Fitter f = size_up(&warp, dimension);
    return f.points * (dimension + 3 + f.parameters) + 2 * f.parameters * f.parameters;
}

static void lay_out(Fitter *f, double *scratch) {
    f->y = scratch;
    f->logp = f->y + f->points * f->dimension;
    f->weight = f->logp + f->points;
    f->error = f->weight + f->points;
    f->jacobian = f->error + f->points;
    f->normal = f->jacobian + f->points * f->parameters;
    f->factor = f->normal + f->parameters * f->parameters;
    memset(f->jacobian, 0, f->points * f->parameters * sizeof(double));
}

/* The draws, then points made by shuffling their coordinates, which show what lies beside them. Those count
 * for less the further they fall below the least likely draw. */
static void gather_points(Fitter *f, const BmWarpProblem *problem, BmRng *rng) {
    size_t d = f->dimension, real = problem->count < 2 * f->points / 3 ? problem->count : 2 * f->points / 3;
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t n = 0; n < f->points; n++) {
        for (size_t i = 0; i < d; i++) {
            size_t draw = n < real ? n * problem->count / real : bm_random_below(rng, problem->count);
            f->y[n * d + i] = problem->draws[draw * d + i] * (n < real ? 1 : 1.1);
        }
        f->logp[n] = problem->logp(problem->context, f->y + n * d);
        if (n < real && f->logp[n] > -INFINITY) {
            lowest = fmin(lowest, f->logp[n]);
            highest = fmax(highest, f->logp[n]);
        }
    }
    lowest = fmax(lowest, highest - 5 - (double)d);
    for (size_t n = 0; n < f->points; n++) {
        bool usable = f->logp[n] > lowest - 20;
        f->weight[n] = usable ? pow(1 + fmax(lowest - f->logp[n], 0), -2) : 0;
        f->logp[n] = usable ? f->logp[n] - highest : 0;
    }
}

/* Returns the spline's value, and fills in its basis and its slope. It is -e^2 / 2 when all is zero. */
static double spline(const double *values, double e, double *basis, double *slope) {
    const double knots[] = {0, 1.2};
    double sum = (values[1] - 0.5) * e * e + values[0] * e;
    basis[0] = e;
    basis[1] = e * e;
    *slope = values[0] + (2 * values[1] - 1) * e;
    for (int k = 2; k < SPLINE; k++) {
        double sign = k % 2 ? 1 : -1, beyond = sign * e - knots[k / 2 - 1];
        beyond = beyond > 0 ? beyond : 0;
        sum += values[k] * (basis[k] = beyond * beyond * beyond);
        *slope += values[k] * 3 * sign * beyond * beyond;
    }
    return sum;
}

/* Back through the warp, last axis first. `pull` is the derivative of the model by each residual. */
static void differentiate_terms(const BmWarp *warp, const double *e, const double *slopes, double *pull,
                                double *derivatives) {
    for (int t = warp->count; t-- > 0;) {
        const BmWarpTerm *term = &warp->terms[t];
        double by_sum =
            term->stretches ? -pull[term->axis] * e[term->axis] - 1 : -pull[term->axis] * slopes[term->axis];
        double first = bm_warp_clip(e[term->first]),
               second = term->second < 0 ? 1 : bm_warp_clip(e[term->second]);
        derivatives[t] = by_sum * bm_warp_feature(term, e);
        pull[term->first] += by_sum * term->coefficient * second * (first == e[term->first]);
        if (term->second >= 0)
            pull[term->second] += by_sum * term->coefficient * first * (second == e[term->second]);
    }
}

/* Fills in the weighted errors and the Jacobian at these values. Returns the mean squared error. */
static double linearise(Fitter *f, const double *values) {
    size_t d = f->dimension, terms = first_term(d);
    double squares = 0;
    for (int t = 0; t < f->warp->count; t++)
        f->warp->terms[t].coefficient = values[terms + t];
    for (size_t n = 0; n < f->points; n++) {
        double e[MAX_D], slopes[MAX_D], pull[MAX_D], derivatives[MAX_PARAMETERS];
        memcpy(e, f->y + n * d, d * sizeof *e);
        double model = values[terms - 1] - bm_warp_invert(f->warp, e, slopes);
        for (size_t i = 0; i < d; i++)
            model += spline(values + i * SPLINE, e[i], derivatives + i * SPLINE, &pull[i]);
        derivatives[terms - 1] = 1;
        differentiate_terms(f->warp, e, slopes, pull, derivatives + terms);
        for (size_t p = 0; p < terms + f->warp->count; p++)
            f->jacobian[p * f->points + n] = f->weight[n] * derivatives[p];
        f->error[n] = f->weight[n] * (f->logp[n] - model);
        squares += f->error[n] * f->error[n];
    }
    return squares / (double)f->points;
}

static void form_normal_equations(Fitter *f) {
    for (size_t p = 0; p < f->parameters; p++)
        bm_project(f->jacobian, bm_whole_quads(p + 1), f->points, f->jacobian + p * f->points,
                   f->normal + p * f->parameters);
    bm_project(f->jacobian, f->parameters, f->points, f->error, f->slope);
}

/* The prior weighs as much as the error that remains, so it gives way where the model is good. */
static bool take_step(Fitter *f, double error, double damping, double *values) {
    size_t count = f->parameters;
    memcpy(f->factor, f->normal, count * count * sizeof(double));
    for (size_t p = 0; p < count; p++) {
        double prior = p < first_term(f->dimension) ? 1e-3 : error / (PRIOR_SD * PRIOR_SD) + 1e-3;
        f->factor[p * count + p] +=
            prior + (p < first_term(f->dimension) ? 0 : damping * f->normal[p * count + p]);
        values[p] = f->slope[p] - prior * f->values[p];
    }
    if (!bm_cholesky(f->factor, (int64_t)count))
        return false;
    bm_cholesky_solve(f->factor, values, (int64_t)count);
    for (size_t p = 0; p < count; p++)
        values[p] += f->values[p];
    return true;
}

static void minimise(Fitter *f) {
    double error = linearise(f, f->values), damping = 1, values[MAX_PARAMETERS];
    form_normal_equations(f);
    for (int iteration = 0; iteration < ITERATIONS && take_step(f, error, damping, values); iteration++) {
        double next = linearise(f, values);
        if (!(next < error)) {
            damping = 10 * damping + 0.1;
            continue;
        }
        memcpy(f->values, values, f->parameters * sizeof *values);
        if (iteration > 0 && (next > (next > 0.1 ? 0.98 : 0.8) * error || next < 1e-3))
            return;
        error = next;
        damping /= 100;
        form_normal_equations(f);
    }
}

void bm_warp_fit(BmWarp *warp, const BmWarpProblem *problem, BmRng *rng) {
    Fitter f = size_up(warp, problem->dimension);
    lay_out(&f, problem->scratch);
    gather_points(&f, problem, rng);
    minimise(&f);
    int kept = 0;
    for (int t = 0; t < warp->count; t++) {
        warp->terms[t].coefficient = f.values[first_term(f.dimension) + t];
        if (fabs(warp->terms[t].coefficient) > NEGLIGIBLE)
            warp->terms[kept++] = warp->terms[t];
    }
    warp->count = kept;
}
