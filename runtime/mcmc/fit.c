#include "runtime/mcmc/fit.h"

#include "runtime/mcmc/slice.h"

enum { CELLS = BM_FIT_CELLS, BINS = BM_PROFILE_BINS, MAX_KNOTS = BINS / 4 + 1 };
enum { STAY_IN_256 = 26 }; /* The chance that a coordinate keeps to its half. */

/* A profile ends this far below its peak, and all that is lower still counts as FLOOR below. */
static const double DEPTH = 9, FLOOR = 40, LOG_MOST_BEYOND = -7;

/* The chance of a slice at the usual weight, and the power of the weight with which it grows. */
static const double LOG_USUAL_CHANCE = -4.8, STEEPNESS = 1.5, LOG_LEAST_CHANCE = -6, SLICE_WIDTH = 4;
static const double LOG_NEAR_CHANCE = -3.5, NEAR_ENOUGH = 2;

void bm_fit_lay_out(BmFit *fit, size_t dimension, BmLayout *state, BmLayout *scratch) {
    bm_frame_lay_out(&fit->frame, dimension, state);
    fit->state = BM_TAKE(state, BmFitState, 1);
    fit->axes = BM_TAKE(state, BmFitAxis, dimension);
    fit->mass = BM_TAKE(state, double, (dimension * BINS));
    fit->grid = BM_TAKE(scratch, double, BINS + 1);
    /* 2 sinh(t): fine near the centre, and reaching 36 standard deviations. In one dimension it reaches
     * 60,000, which holds a Cauchy tail, or the logarithm of a vague gamma. */
    double reach = dimension == 1 ? 11 : 3.6, rise = exp(-reach), ratio = exp(2 * reach / BINS);
    for (int i = 0; fit->grid && i <= BINS; i++, rise *= ratio)
        fit->grid[i] = rise - 1 / rise;
}

void bm_fit_begin(BmFit *fit, const BmFrame *frame, double flattening) {
    bm_frame_copy(&fit->frame, frame);
    *fit->state =
        (BmFitState){.power = frame->dimension > 1 ? 1 - flattening / sqrt((double)frame->dimension) : 1};
    memset(fit->mass, 0, frame->dimension * BINS * sizeof(double));
}

/* Puts the point with these residuals in the walker's `trial`. Returns the logarithm of the Jacobian. */
static double place(const BmFit *fit, BmWalker *walker, const double *e) {
    double y[BM_FIT_MAX_DIMENSION], log_jacobian = 0;
    bool warped = fit->state->warp.count > 0;
    if (warped)
        log_jacobian = bm_warp_apply(&fit->state->warp, walker->dimension, e, y);
    bm_frame_add(&fit->frame, fit->frame.centre, warped ? y : e, walker->trial);
    return log_jacobian;
}

static double find_residuals(const BmFit *fit, const double *x, double *e) {
    bm_frame_whiten(&fit->frame, x, e);
    return bm_warp_invert(&fit->state->warp, e, NULL);
}

typedef struct {
    const BmFit *fit;
    BmWalker *walker;
} Probe;

static double logp_in_frame(void *context, const double *y) {
    const Probe *probe = context;
    bm_frame_add(&probe->fit->frame, probe->fit->frame.centre, y, probe->walker->trial);
    return bm_walker_logp(probe->walker, probe->walker->trial);
}

void bm_fit_bend(BmFit *fit, BmWalker *walker, const double *draws, size_t count, double *scratch) {
    size_t d = walker->dimension;
    for (size_t n = 0; n < count; n++)
        bm_frame_whiten(&fit->frame, draws + n * d, scratch + n * d);
    BmWarpProblem problem = {d, count, scratch, &(Probe){fit, walker}, logp_in_frame, scratch + count * d};
    bm_warp_fit(&fit->state->warp, &problem, walker->rng);
}

/* The log density at every `stride`-th edge of the grid, less its peak. */
typedef struct {
    const double *grid;
    int stride, last;
    bool walled; /* The density was zero somewhere. */
    double value[MAX_KNOTS];
} Profile;

static double knot(const Profile *profile, int k) {
    return profile->grid[k * profile->stride];
}

/* Works outward from the centre. In one dimension it goes all the way, and so sees other modes. */
static bool trace(Profile *profile, const BmFit *fit, BmWalker *walker, size_t axis) {
    double peak = -INFINITY, e[BM_FIT_MAX_DIMENSION];
    find_residuals(fit, walker->x, e);
    int middle = profile->last / 2;
    profile->walled = false;
    for (int k = 0; k <= profile->last; k++)
        profile->value[k] = -INFINITY;
    for (int direction = 1; direction >= -1; direction -= 2)
        for (int k = direction > 0 ? middle : middle - 1; k >= 0 && k <= profile->last; k += direction) {
            e[axis] = knot(profile, k);
            double log_jacobian = place(fit, walker, e);
            profile->value[k] = bm_walker_logp(walker, walker->trial) + log_jacobian;
            peak = fmax(peak, profile->value[k]);
            profile->walled |= profile->value[k] == -INFINITY;
            if (profile->value[k] < peak - DEPTH && walker->dimension > 1)
                break;
        }
    for (int k = 0; k <= profile->last; k++)
        profile->value[k] = fmax(profile->value[k] - peak, -FLOOR);
    return peak > -INFINITY;
}

static double slope(const Profile *profile, int k) {
    return (profile->value[k + 1] - profile->value[k]) / (knot(profile, k + 1) - knot(profile, k));
}

static double bend(const Profile *profile, int k) {
    if (k == 0 || k == profile->last)
        return 0;
    return (slope(profile, k) - slope(profile, k - 1)) / (knot(profile, k + 1) - knot(profile, k - 1));
}

/* Between two knots, a parabola with the harmonic mean of the bends at its ends: exact for a normal density,
 * and with no overshoot beside a cliff. */
static void interpolate(const Profile *profile, double *log_density) {
    for (int k = 0; k < profile->last; k++) {
        double left = bend(profile, k), right = bend(profile, k + 1), rise = slope(profile, k);
        double curve = left * right > 0 ? 2 * left * right / (left + right) : 0;
        for (int bin = k * profile->stride; bin < (k + 1) * profile->stride; bin++) {
            double y = (profile->grid[bin] + profile->grid[bin + 1]) / 2;
            log_density[bin] =
                profile->value[k] + (y - knot(profile, k)) * (rise + curve * (y - knot(profile, k + 1)));
        }
    }
}

static void add_density(const BmFit *fit, size_t axis, double *log_density) {
    double total = 0;
    for (int bin = 0; bin < BINS; bin++)
        log_density[bin] *= fit->state->power;
    bm_exp_all(log_density, BINS);
    for (int bin = 0; bin < BINS; bin++)
        total += log_density[bin] *= fit->grid[bin + 1] - fit->grid[bin];
    for (int bin = 0; bin < BINS; bin++)
        fit->mass[axis * BINS + bin] += log_density[bin] / total;
}

static void add_normal(const BmFit *fit, size_t axis) {
    double log_density[BINS];
    for (int bin = 0; bin < BINS; bin++) {
        double twice = fit->grid[bin] + fit->grid[bin + 1];
        log_density[bin] = -twice * twice / 8;
    }
    add_density(fit, axis, log_density);
}

/* Judged by the density at each end, times the distance. */
static bool has_mass_beyond(const Profile *profile) {
    return fmax(profile->value[0], profile->value[profile->last]) + log(knot(profile, profile->last)) >
           LOG_MOST_BEYOND;
}

bool bm_fit_profile(BmFit *fit, BmWalker *walker) {
    size_t d = walker->dimension;
    double log_density[BINS];
    Profile profile = {.grid = fit->grid, .stride = d == 1 ? 4 : d <= 8 ? 12 : 16};
    profile.last = BINS / profile.stride;
    for (size_t axis = 0; axis < d; axis++)
        if (trace(&profile, fit, walker, axis)) {
            if (d == 1 && has_mass_beyond(&profile))
                return false;
            interpolate(&profile, log_density);
            add_density(fit, axis, log_density);
            /* A few profiles miss where else a wall may stand, or the other steps may lead. */
            if ((profile.walled && d > 1) || fit->state->drifts)
                add_normal(fit, axis);
        }
    return true;
}

static double total_mass(const double *mass) {
    double total = 0;
    for (int bin = 0; bin < BINS; bin++)
        total += mass[bin];
    return total;
}

static void tabulate(BmFitAxis *axis, const double *grid, const double *mass) {
    double *edge = axis->edge, total = total_mass(mass), below = 0;
    for (int cell = 1, bin = 0; cell < CELLS; cell++) {
        double wanted = total * cell / CELLS;
        while (bin < BINS - 1 && below + mass[bin] <= wanted)
            below += mass[bin++];
        edge[cell] = grid[bin] + (grid[bin + 1] - grid[bin]) * (wanted - below) / mass[bin];
    }
    /* Just wide enough to cover an exponential tail. */
    edge[0] = edge[1] - 1.4 * (edge[2] - edge[1]);
    edge[CELLS] = edge[CELLS - 1] + 1.4 * (edge[CELLS - 1] - edge[CELLS - 2]);
    for (int cell = 0; cell < CELLS; cell++)
        axis->log_width[cell] = edge[cell + 1] - edge[cell];
    bm_log_all(axis->log_width, CELLS);
}

void bm_fit_finish(BmFit *fit) {
    for (size_t axis = 0; axis < fit->frame.dimension; axis++) {
        double *mass = fit->mass + axis * BINS;
        if (!(total_mass(mass) > 0)) {
            memset(mass, 0, BINS * sizeof *mass);
            add_normal(fit, axis);
        }
        tabulate(&fit->axes[axis], fit->grid, mass);
    }
    fit->state->located = false;
}

/* At t cell widths into a tail, the density is (1 + t / 2)^-3 times that of a uniform cell. */
static double log_density_at(const BmFitAxis *axis, int cell, double y) {
    if (cell > 0 && cell < CELLS - 1)
        return -axis->log_width[cell];
    double t = fabs(y - axis->edge[cell ? cell : 1]) / (axis->edge[cell + 1] - axis->edge[cell]);
    return -axis->log_width[cell] - 3 * bm_log1p(t / 2);
}

static double quantile(const BmFitAxis *axis, int cell, double fraction) {
    double width = axis->edge[cell + 1] - axis->edge[cell];
    if (cell > 0 && cell < CELLS - 1)
        return axis->edge[cell] + fraction * width;
    double beyond = 2 * (1 / sqrt(fraction) - 1) * width;
    return cell ? axis->edge[cell] + beyond : axis->edge[1] - beyond;
}

/* Fills in the rest of a point from its residuals. */
static void describe(const BmFit *fit, BmFitPoint *point, double log_jacobian) {
    point->log_proposal = -log_jacobian;
    point->upper_halves = 0;
    for (size_t i = 0; i < fit->frame.dimension; i++) {
        int cell = 0;
        for (int half = CELLS / 2; half > 0; half /= 2)
            cell += point->e[i] >= fit->axes[i].edge[cell + half] ? half : 0;
        point->log_proposal += log_density_at(&fit->axes[i], cell, point->e[i]);
        point->upper_halves |= (uint32_t)(cell >= CELLS / 2) << i;
    }
}

static void propose(const BmFit *fit, BmWalker *walker, uint32_t upper_halves, BmFitPoint *next) {
    BmRng rng = *walker->rng;
    double log_proposal = 0;
    for (size_t i = 0; i < walker->dimension; i++) {
        uint64_t bits = bm_random_bits(&rng);
        upper_halves ^= (uint32_t)(bits % 256 >= STAY_IN_256) << i;
        int cell = (int)(bits / 256 % (CELLS / 2) + (size_t)(upper_halves >> i & 1) * (CELLS / 2));
        next->e[i] = quantile(&fit->axes[i], cell, (double)(int64_t)(bits >> 15 | 1) * 0x1p-49);
        log_proposal += log_density_at(&fit->axes[i], cell, next->e[i]);
    }
    *walker->rng = rng;
    next->upper_halves = upper_halves;
    next->log_proposal = log_proposal - place(fit, walker, next->e);
}

/* Where other steps change the target, weights cannot be compared, so the distance serves. */
static double log_chance_by_distance(const BmFit *fit, const BmFitPoint *point) {
    double furthest = NEAR_ENOUGH;
    for (size_t i = 0; i < fit->frame.dimension; i++)
        furthest = fmax(furthest, fabs(point->e[i]));
    return fmin(LOG_NEAR_CHANCE + STEEPNESS * (furthest - NEAR_ENOUGH), 0);
}

static double log_slice_chance(const BmFit *fit, double logp, const BmFitPoint *point) {
    const BmFitState *state = fit->state;
    if (state->drifts)
        return log_chance_by_distance(fit, point);
    double chance = LOG_USUAL_CHANCE + STEEPNESS * (logp - point->log_proposal - state->usual_weight);
    return chance > 0 ? 0 : chance > LOG_LEAST_CHANCE ? chance : LOG_LEAST_CHANCE;
}

/* A line through the current point: along one residual, along one of the target's own coordinates, or towards
 * the centre. Far out in a tail, where the dependence that the frame has learnt does not hold, the first does
 * not lead back. */
typedef enum { RESIDUAL, COORDINATE, RADIUS } Direction;
typedef struct {
    size_t axis;
    Direction direction;
} Line;

/* Puts the point so far along it in the walker's `trial`. Returns the log Jacobian on the line's scale. */
static double go_along(const BmFit *fit, BmWalker *walker, Line line, double distance, BmFitPoint *there) {
    if (line.direction != COORDINATE) {
        double d = (double)walker->dimension,
               log_stretch = line.direction == RADIUS ? distance / (2 * sqrt(d)) : 0,
               stretch = exp(log_stretch);
        *there = fit->state->points[fit->state->current];
        for (size_t i = 0; i < walker->dimension; i++)
            there->e[i] *= stretch;
        there->e[line.axis] += line.direction == RESIDUAL ? distance : 0;
        double log_jacobian = place(fit, walker, there->e);
        describe(fit, there, log_jacobian);
        return log_jacobian + d * log_stretch;
    }
    memcpy(walker->trial, walker->x, walker->dimension * sizeof(double));
    walker->trial[line.axis] += distance * bm_frame_sd(&fit->frame, line.axis);
    describe(fit, there, find_residuals(fit, walker->trial, there->e));
    return 0;
}

static void slice_locally(BmFit *fit, BmWalker *walker) {
    BmFitState *state = fit->state;
    BmFitPoint *there = &state->points[!state->current];
    size_t kinds = walker->dimension > 1 ? 3 : 2,
           choice = bm_random_below(walker->rng, kinds * walker->dimension);
    Line line = {choice / kinds, choice % kinds};
    double logp = walker->at->logp, log_jacobian = go_along(fit, walker, line, 0, there);
    BmSlice slice;
    bm_slice_begin(&slice, walker->rng, logp + log_jacobian + log_slice_chance(fit, logp, there), SLICE_WIDTH,
                   false);
    do {
        log_jacobian = go_along(fit, walker, line, slice.point, there);
        logp = bm_walker_logp(walker, walker->trial);
    } while (
        !bm_slice_advance(&slice, walker->rng, logp + log_jacobian + log_slice_chance(fit, logp, there)));
    if (slice.point != 0) {
        state->current ^= 1;
        bm_walker_accept(walker, logp);
    }
}

/* Follows the weight within a step of about 1, so that a long stay in a heavy place does not come to seem
 * usual. */
static void tune(BmFitState *state, double weight) {
    double change = weight - state->usual_weight, share = 1 / ++state->tuned;
    state->usual_weight += share * (state->tuned == 1 || change < 1 ? change : 1);
}

double bm_fit_step(BmFit *fit, BmWalker *walker, bool warming) {
    BmFitState *state = fit->state;
    BmFitPoint *here = &state->points[state->current], *next = &state->points[!state->current];
    if (!state->located)
        describe(fit, here, find_residuals(fit, walker->x, here->e));
    state->located = true;
    propose(fit, walker, here->upper_halves, next);
    double threshold = -bm_random_exponential(walker->rng), logp = bm_walker_logp(walker, walker->trial);
    double log_ratio = (logp - walker->at->logp) - (next->log_proposal - here->log_proposal);
    walker->report.acceptance = log_ratio > threshold;
    if (log_ratio > threshold) {
        here = next;
        state->current ^= 1;
        bm_walker_accept(walker, logp);
    }
    if (warming)
        tune(state, walker->at->logp - here->log_proposal);
    if (-bm_random_exponential(walker->rng) < log_slice_chance(fit, walker->at->logp, here))
        slice_locally(fit, walker);
    return log_ratio;
}
