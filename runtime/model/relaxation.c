#include "runtime/model/relaxation.h"

#include "runtime/mcmc/lanes.h"
#include <math.h>
#include <string.h>

/* A spread count is floor + softplus(SHARPNESS * v) / SHARPNESS for the sampler's coordinate v, which keeps
 * it from rounding to less than its lowest value. From LINEAR on, that is floor + v to the last digit. */
static const double SHARPNESS = 3, LINEAR = 12.5;
static const double STEEPEST_TILT = 30, LEVEL = 1e-6;
/* In operations: spreading and weighing one count. */
static const double COUNT_COST = 60;

typedef struct {
    size_t position; /* Among the block's coordinates. */
    double floor;    /* Half less than its lowest value. */
} Count;

struct BmRelaxation {
    BmStep *step;
    BmTarget inner;
    bool moved;
    BM_LIST(Count) counts;
    double *v, *spread, *rounded, *gradient;
    double *smooth; /* As in BmBlockInfo; or NULL. */
};

BmRelaxation *bm_relaxation_new(BmStep *step, const BmCoordinates *c, BmTarget target) {
    BmModelChain *chain = step->chain;
    BmRelaxation *r = BM_NEW(chain->arena, BmRelaxation);
    *r = (BmRelaxation){step, target, .v = BM_ARRAY(chain->arena, double, 4 * target.dimension)};
    r->smooth = bm_values(chain->frame, ((const BmBlockInfo *)step->payload)->smooth);
    r->spread = r->v + target.dimension;
    r->rounded = r->spread + target.dimension;
    r->gradient = r->rounded + target.dimension;
    size_t position = 0;
    for (const BmCoordinateArray *a = c->arrays; a < c->arrays + c->info->arrays.count; a++)
        for (size_t cell = 0; cell < bm_array_cells(chain->model, a->free.values); cell++) {
            if (!bm_mask_allows(chain->model, a->free.mask, cell))
                continue;
            if (chain->model->arrays[a->values].flags & BM_ARRAY_DISCRETE)
                BM_PUSH(chain->arena, r->counts, (Count){position, a->lowest - 0.5});
            position++;
        }
    return r->counts.count ? r : NULL;
}

/* Fills `spread`, and returns the log Jacobian. */
static double place(BmRelaxation *r, const double *v) {
    double log_jacobian = 0;
    memcpy(r->spread, v, r->inner.dimension * sizeof *v);
    BM_EACH(count, r->counts) {
        double at = v[count->position];
        if (at < LINEAR) {
            double soft = bm_log1p(exp(SHARPNESS * at));
            log_jacobian += SHARPNESS * at - soft;
            at = soft / SHARPNESS;
        }
        r->spread[count->position] = count->floor + at;
    }
    return log_jacobian;
}

/* At `spread`. `gradient` may be NULL. */
static double smooth_density(BmRelaxation *r, double *gradient) {
    if (r->smooth)
        *r->smooth = 1;
    double logp = gradient ? r->inner.gradient(r->inner.context, r->spread, gradient)
                           : r->inner.logp(r->inner.context, r->spread);
    if (r->smooth)
        *r->smooth = 0;
    return logp;
}

static double density_and_gradient(void *context, const double *v, double *gradient) {
    BmRelaxation *r = context;
    double logp = place(r, v);
    logp += smooth_density(r, gradient);
    BM_EACH(count, r->counts)
        if (v[count->position] < LINEAR) {
            double slope = 1 / (1 + exp(-SHARPNESS * v[count->position]));
            gradient[count->position] = gradient[count->position] * slope + SHARPNESS * (1 - slope);
        }
    return logp;
}

static double log_density(void *context, const double *v) {
    BmRelaxation *r = context;
    double log_jacobian = place(r, v);
    return smooth_density(r, NULL) + log_jacobian;
}

BmTarget bm_relaxation_target(BmRelaxation *r) {
    return (BmTarget){r->inner.dimension, r, log_density, .gradient = density_and_gradient};
}

static double tilt_of(const BmRelaxation *r, const Count *count) {
    double slope = r->gradient[count->position];
    return isfinite(slope) ? fmin(fmax(slope, -STEEPEST_TILT), STEEPEST_TILT) : 0;
}

/* The log density of `spread` given the counts x, at which `gradient` has been taken. */
static double log_spread_density(const BmRelaxation *r, const double *x) {
    double logp = 0;
    BM_EACH(count, r->counts) {
        double tilt = tilt_of(r, count);
        if (fabs(tilt) > LEVEL)
            logp += tilt * (r->spread[count->position] - x[count->position] + 0.5) + log(tilt / expm1(tilt));
    }
    return logp;
}

static void spread_out(BmRelaxation *r, const double *x) {
    memcpy(r->v, x, r->inner.dimension * sizeof *x);
    BM_EACH(count, r->counts) {
        double tilt = tilt_of(r, count), u = bm_random_uniform(&r->step->chain->rng);
        double above = x[count->position] - 0.5 - count->floor +
                       (fabs(tilt) > LEVEL ? bm_log1p(u * expm1(tilt)) / tilt : u);
        r->v[count->position] = above < LINEAR ? log(expm1(SHARPNESS * above)) / SHARPNESS : above;
    }
}

static double evaluate(BmRelaxation *r, const double *x) {
    return bm_log_density(r->inner.gradient(r->inner.context, x, r->gradient));
}

double bm_relaxation_gradient_error(BmRelaxation *r, const double *x) {
    evaluate(r, x);
    spread_out(r, x);
    return isfinite(log_density(r, r->v)) ? bm_gradient_error(r->step->chain, bm_relaxation_target(r), r->v)
                                          : 0;
}

bool bm_relaxation_has_moved(const BmRelaxation *r) {
    return r->moved;
}

double bm_relaxation_move(BmRelaxation *r, BmCoordinates *c) {
    BmStep *step = r->step;
    step->chain->host.work += COUNT_COST * r->counts.count;
    r->moved = false;
    double logp = evaluate(r, c->x);
    spread_out(r, c->x);
    place(r, r->v);
    double log_weight = logp + log_spread_density(r, c->x);
    log_weight -= bm_log_density(smooth_density(r, NULL));
    if (!isfinite(log_weight))
        return logp;

    /* Beside a count of 0 the smooth density has poles that the model has not, so a divergence means nothing.
     */
    double smooth = bm_coordinates_move(step, c, r->v, true, &(BmIteration){0});
    smooth -= place(r, r->v);
    memcpy(r->rounded, r->spread, r->inner.dimension * sizeof(double));
    BM_EACH(count, r->counts)
        r->rounded[count->position] = floor(r->spread[count->position] + 0.5);
    double proposed = evaluate(r, r->rounded);
    double log_ratio = proposed + log_spread_density(r, r->rounded) - smooth - log_weight;
    if (!(log_ratio > -bm_random_exponential(&step->chain->rng)) ||
        bm_step_kernel(step, ((const BmBlockInfo *)step->payload)->violations) != 0)
        return logp;
    memcpy(c->x, r->rounded, r->inner.dimension * sizeof(double));
    r->moved = true;
    return proposed;
}
