#include "runtime/mcmc/skew.h"

#include "runtime/math/special.h"

#include <gsl/gsl_math.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

/* In standard deviations: where the two sides of the mode are compared. */
static const double REACH = 1.5;
/* Of power * sd, which is a third of the skewness. Less is not worth its logarithms. */
static const double LEAST_BEND = 0.15, MOST_BEND = 1;
/* The unit of the softplus, in standard deviations of v. */
static const double UNIT = 0.5;
/* Below this, softplus(y) is exp(y) to the last digit. */
static const double FAR_LEFT = -36;
/* In standard deviations from the mode: where the curve gives way to its tangent. */
static const double STRAIGHT = 1;

enum { FEWEST_DRAWS = 40, RING = 256 };

void bm_skew_lay_out(BmSkew *skew, const BmTarget *inner, BmWatchedAxes watched, BmLayout *state,
                     BmLayout *scratch) {
    skew->inner = *inner;
    skew->watched = watched;
    skew->count = BM_TAKE(state, size_t, 1);
    skew->seen = BM_TAKE(state, size_t, 1);
    skew->axes = BM_TAKE(state, BmSkewedAxis, BM_SKEW_MAX_DIMENSION);
    skew->draws = BM_TAKE(state, BmSkewDraw, (watched.count * RING));
    skew->x = BM_TAKE(scratch, double, inner->dimension);
}

static double softplus(double y) {
    return fmax(y, 0) + bm_log1p(exp(-fabs(y)));
}

/* log(softplus(y)), or its tangent beyond `straight`; and the logarithm of its slope. */
typedef struct {
    double value, log_slope;
} Curve;

static Curve curve_at(double y, double straight) {
    double at = fmin(y, straight), soft = softplus(at), value = at < FAR_LEFT ? at : log(soft),
           log_slope = at - soft - value;
    return (Curve){y > at ? value + (y - at) * exp(log_slope) : value, log_slope};
}

double bm_skew_apply(const BmSkew *skew, const double *y, double *x) {
    double log_jacobian = 0;
    memcpy(x, y, skew->inner.dimension * sizeof *x);
    for (const BmSkewedAxis *a = skew->axes; a < skew->axes + *skew->count; a++) {
        Curve curve = curve_at(a->shift + a->gain * y[a->axis], a->straight);
        x[a->axis] = a->origin + curve.value / a->power;
        log_jacobian += curve.log_slope;
    }
    return log_jacobian;
}

static double inverse_softplus(double soft) {
    return soft + log(-expm1(-soft));
}

static double invert(const BmSkewedAxis *a, double x) {
    Curve end = curve_at(a->straight, a->straight);
    double value = a->power * (x - a->origin), t = value;
    if (value > end.value)
        t = a->straight + (value - end.value) / exp(end.log_slope);
    else if (value >= FAR_LEFT)
        t = inverse_softplus(exp(value));
    return (t - a->shift) / a->gain;
}

void bm_skew_invert(const BmSkew *skew, const double *x, double *y) {
    memmove(y, x, skew->inner.dimension * sizeof *y);
    for (const BmSkewedAxis *a = skew->axes; a < skew->axes + *skew->count; a++)
        y[a->axis] = invert(a, y[a->axis]);
}

/* dx / dy, and the derivative of its logarithm. */
typedef struct {
    double slope, bend;
} Derivatives;

static Derivatives derivatives_at(const BmSkewedAxis *a, double y) {
    double t = a->shift + a->gain * y, at = fmin(t, a->straight), logistic = 1 / (1 + exp(-at)),
           ratio = at < FAR_LEFT ? 1 : logistic / softplus(at);
    return (Derivatives){a->gain * ratio / a->power, t > at ? 0 : a->gain * (1 - logistic - ratio)};
}

void bm_skew_inner_gradient(const BmSkew *skew, const double *y, double *gradient) {
    for (const BmSkewedAxis *a = skew->axes; a < skew->axes + *skew->count; a++) {
        Derivatives d = derivatives_at(a, y[a->axis]);
        gradient[a->axis] = (gradient[a->axis] - d.bend) / d.slope;
    }
}

static double log_density(void *context, const double *y) {
    const BmSkew *skew = context;
    double log_jacobian = bm_skew_apply(skew, y, skew->x);
    return skew->inner.logp(skew->inner.context, skew->x) + log_jacobian;
}

static double density_and_gradient(void *context, const double *y, double *gradient) {
    const BmSkew *skew = context;
    double logp = bm_skew_apply(skew, y, skew->x);
    logp += skew->inner.gradient(skew->inner.context, skew->x, gradient);
    for (const BmSkewedAxis *a = skew->axes; a < skew->axes + *skew->count; a++) {
        Derivatives d = derivatives_at(a, y[a->axis]);
        gradient[a->axis] = gradient[a->axis] * d.slope + d.bend;
    }
    return logp;
}

static void keep(void *context) {
    const BmSkew *skew = context;
    skew->inner.keep(skew->inner.context);
}

BmTarget bm_skew_target(BmSkew *skew) {
    const BmTarget *inner = &skew->inner;
    if (!*skew->count)
        return *inner;
    return (BmTarget){inner->dimension, skew, inner->logp ? log_density : NULL,
                      inner->gradient ? density_and_gradient : NULL, inner->keep ? keep : NULL};
}

/* How far the density falls where one coordinate has moved so many of its standard deviations, and the
 * others have followed by their regressions on it. */
static double fall(BmSkew *skew, const BmFrame *frame, double logp, size_t axis, double distance) {
    size_t d = frame->dimension;
    double y[BM_SKEW_MAX_DIMENSION], scale = distance / bm_frame_sd(frame, axis);
    for (size_t j = 0; j < d; j++)
        y[j] = scale * frame->factor[axis * d + j];
    bm_frame_add(frame, frame->centre, y, skew->x);
    const BmTarget *t = &skew->inner;
    return logp - (t->logp ? t->logp(t->context, skew->x) : t->gradient(t->context, skew->x, y));
}

static BmSkewedAxis bent_axis(size_t axis, double centre, double sd, double bend) {
    double size = fabs(bend), soft = 1 / (UNIT * size), t = inverse_softplus(soft), power = bend / sd;
    double gain = power / exp(curve_at(t, t).log_slope);
    return (BmSkewedAxis){axis, centre - log(soft) / power, power, t - gain * centre,
                          gain, soft + STRAIGHT / UNIT};
}

/* If v is normal, the falls at x + h and x - h are in the ratio exp(2 * power * h). */
void bm_skew_fit(BmSkew *skew, const BmFrame *frame, double logp) {
    *skew->count = 0;
    for (size_t axis = 0; axis < frame->dimension; axis++) {
        double above = fall(skew, frame, logp, axis, REACH), below = fall(skew, frame, logp, axis, -REACH);
        double bend = log(above / below) / (2 * REACH);
        if (!(above > 0 && isfinite(bend) && fabs(bend) > LEAST_BEND))
            continue;
        skew->axes[(*skew->count)++] = bent_axis(axis, frame->centre[axis], bm_frame_sd(frame, axis),
                                                 copysign(fmin(fabs(bend), MOST_BEND), bend));
    }
}

bool bm_skew_observe(BmSkew *skew, const double *x, const double *gradient) {
    size_t seen = ++*skew->seen;
    for (size_t k = 0; k < skew->watched.count; k++)
        skew->draws[k * RING + (seen - 1) % RING] =
            (BmSkewDraw){x[skew->watched.axes[k]], gradient[skew->watched.axes[k]]};
    return seen == FEWEST_DRAWS || seen == 3 * FEWEST_DRAWS || seen == 9 * FEWEST_DRAWS;
}

/* The variance of the draws times the mean square of their slopes. It is 1 for a normal density, and
 * otherwise more: the square of the number of leapfrog steps that cross it. */
static double stiffness(const BmSkewDraw *draws, size_t n, const BmSkewedAxis *a) {
    double ys[RING], squares = 0;
    for (size_t i = 0; i < n; i++) {
        ys[i] = a ? invert(a, draws[i].x) : draws[i].x;
        Derivatives d = a ? derivatives_at(a, ys[i]) : (Derivatives){1, 0};
        squares += gsl_pow_2(draws[i].slope * d.slope + d.bend);
    }
    return gsl_stats_variance(ys, 1, n) * squares / (double)n;
}

/* False if no bend does clearly better than none. */
static bool learn_axis(const BmSkewDraw *draws, size_t n, BmSkewedAxis *best) {
    static const double BENDS[] = {0.15, 0.25, 0.4, 0.65, 1};
    const double *x = &draws->x;
    double mean = gsl_stats_mean(x, 2, n), sd = gsl_stats_sd_m(x, 2, n, mean),
           skewness = gsl_stats_skew_m_sd(x, 2, n, mean, sd);
    if (!(fabs(skewness) > 2 * LEAST_BEND))
        return false;
    double unbent = stiffness(draws, n, NULL), least = unbent;
    for (size_t i = 0; i < BM_COUNT(BENDS); i++) {
        BmSkewedAxis bent = bent_axis(best->axis, mean, sd, copysign(BENDS[i], -skewness));
        double value = stiffness(draws, n, &bent);
        if (!(value < least))
            break;
        least = value;
        *best = bent;
    }
    return least < unbent * (0.97 - 3 / (double)n);
}

void bm_skew_learn(BmSkew *skew) {
    size_t n = *skew->seen < RING ? *skew->seen : RING;
    for (size_t k = 0; k < skew->watched.count; k++) {
        BmSkewedAxis learnt = {.axis = skew->watched.axes[k]};
        if (!learn_axis(skew->draws + k * RING, n, &learnt))
            continue;
        size_t at = 0;
        while (at < *skew->count && skew->axes[at].axis != learnt.axis)
            at++;
        skew->axes[at] = learnt;
        *skew->count += at == *skew->count;
    }
}
