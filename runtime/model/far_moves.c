#include "runtime/model/far_moves.h"

#include <float.h>
#include <gsl/gsl_interp.h>
#include <gsl/gsl_pow_int.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

enum {
    BINS = 32,
    MOST_CENTRES = 8,
    MOST_TESTS = 3000,
    TYPICAL_POINTS = 16,
    MOST_TRIES = 12,
    RETURN_SWEEPS = 4
};
/* A proposal draws one of these, as the chance that each unknown is taken widely. */
static const double WIDENESS[] = {0.1, 0.7};
/* In operations: for the tests, and for one term of the proposal's density. */
static const double TEST_BUDGET = 2e6, TERM_COST = 12;
/* Chances in a sweep: of leaving a lone mode, for the moves to be made; and of passing between modes. */
static const double LEAST_ESCAPE = 5e-4, LEAST_PASSAGE = 0.01;
static const double HEADROOM = 1.5; /* Over the peak that a normal mode would have. */
/* Where a move to a test point has less than this chance, the plan is tried from there only now and then, and
 * it then counts for this much. */
static const double LEAST_FOLLOWED = 0.003;
/* Below this logarithm x lies an unknown's floor, where only its own prior still varies: as exp(slope x). */
static const double LOWEST_LOG = -690;
/* A floor this level may hold much of the mass, and gets a share of the wide proposals. */
static const double LEVEL_SLOPE = 0.005, FLOOR_SHARE = 0.25;

/* Points are in the monitors' scales, and a count is spread evenly over [n, n + 1). */
typedef struct BmFarMoves {
    BmMonitors monitors;
    const BmTrial *centres;
    size_t n_centres;
    /* Quantiles of the scattered points. Nothing moves outside them, but to a floor. */
    double knots[BM_FEW_MONITORS][BINS + 1];
    double slopes[BM_FEW_MONITORS]; /* Of the floor, or 0 if nothing moves there. */
    double tries;                   /* In a sweep, on average. */
} BmFarMoves;

static double centre_of(const BmFarMoves *far, size_t k, size_t m) {
    return far->centres[k].mean[m] + 0.5 * far->monitors.items[m].discrete;
}

static double scale_of(const BmFarMoves *far, size_t k, size_t m) {
    return far->centres[k].sd[m] + 0.3 * far->monitors.items[m].discrete;
}

static bool is_on_floor(const BmFarMoves *far, size_t m, double x) {
    return far->slopes[m] > 0 && x < far->knots[m][0];
}

static bool is_inside(const BmFarMoves *far, const double *x) {
    for (size_t m = 0; m < far->monitors.count; m++)
        if (!(x[m] >= far->knots[m][0] && x[m] < far->knots[m][BINS]) && !is_on_floor(far, m, x[m]))
            return false;
    return true;
}

static double draw_widely(const BmFarMoves *far, size_t m, BmRng *rng) {
    if (far->slopes[m] > 0 && bm_random_uniform(rng) < FLOOR_SHARE)
        return far->knots[m][0] - bm_random_exponential(rng) / far->slopes[m];
    const double *bin = far->knots[m] + bm_random_below(rng, BINS);
    return bin[0] + bm_random_uniform(rng) * (bin[1] - bin[0]);
}

static double wide_density(const BmFarMoves *far, size_t m, double x) {
    if (is_on_floor(far, m, x))
        return FLOOR_SHARE * far->slopes[m] * exp(far->slopes[m] * (x - far->knots[m][0]));
    const double *bin = far->knots[m] + gsl_interp_bsearch(far->knots[m], x, 0, BINS);
    return (far->slopes[m] > 0 ? 1 - FLOOR_SHARE : 1) / (BINS * (bin[1] - bin[0]));
}

/* Near a mode it is Student's t with 2 degrees of freedom. */
static void propose(const BmFarMoves *far, BmRng *rng, double *x) {
    size_t k = bm_random_below(rng, far->n_centres);
    double wideness = WIDENESS[bm_random_below(rng, BM_COUNT(WIDENESS))];
    for (size_t m = 0; m < far->monitors.count; m++) {
        double u = bm_random_uniform(rng);
        x[m] = bm_random_uniform(rng) < wideness
                   ? draw_widely(far, m, rng)
                   : centre_of(far, k, m) + scale_of(far, k, m) * (2 * u - 1) / sqrt(2 * u * (1 - u));
    }
}

/* But for a constant. */
static double log_proposal(const BmFarMoves *far, const double *x) {
    double wide[BM_FEW_MONITORS], total = 0;
    for (size_t m = 0; m < far->monitors.count; m++)
        wide[m] = wide_density(far, m, x[m]);
    for (size_t k = 0; k < far->n_centres; k++) {
        double products[BM_COUNT(WIDENESS)] = {1, 1};
        for (size_t m = 0; m < far->monitors.count; m++) {
            double scale = scale_of(far, k, m), base = 2 + gsl_pow_2((x[m] - centre_of(far, k, m)) / scale);
            double near = 1 / (scale * base * sqrt(base));
            for (size_t w = 0; w < BM_COUNT(WIDENESS); w++)
                products[w] *= scale_of(far, 0, m) * (near + WIDENESS[w] * (wide[m] - near));
        }
        total += products[0] + products[1];
    }
    return log(total);
}

/* The log density on the monitors' scales. */
static double height_at(const BmFarMoves *far, const double *x, double joint) {
    for (size_t m = 0; m < far->monitors.count; m++)
        joint += far->monitors.items[m].logarithmic ? x[m] : 0;
    return joint;
}

/* Of the posterior over the proposal. */
static double log_weight(const BmFarMoves *far, BmModelChain *chain, const double *x, double joint) {
    chain->host.work += TERM_COST * far->monitors.count * (far->n_centres + 4);
    return isfinite(joint) ? height_at(far, x, joint) - log_proposal(far, x) : -INFINITY;
}

/* NULL if it keeps none, as when no kernel reads them. */
static double *logarithm_of(BmModelChain *chain, const BmMonitor *monitor) {
    double *logarithms = bm_values(chain->frame, chain->model->arrays[monitor->array].logarithm);
    return monitor->logarithmic && logarithms ? logarithms + monitor->cell : NULL;
}

/* Returns the joint log density there. */
static double stand_at(BmMonitors monitors, BmModelChain *chain, const double *x) {
    for (size_t m = 0; m < monitors.count; m++) {
        const BmMonitor *monitor = &monitors.items[m];
        double *logarithm = logarithm_of(chain, monitor);
        bm_monitor_set(chain, monitor, monitor->discrete ? floor(x[m]) : x[m]);
        if (logarithm && x[m] < log(DBL_MIN)) {
            bm_values(chain->frame, monitor->array)[monitor->cell] = DBL_MIN;
            *logarithm = x[m];
        }
    }
    bm_chain_run(chain, BM_MODEL_REFRESH);
    return bm_chain_density(chain);
}

static double go_to(const BmFarMoves *far, BmModelChain *chain, const double *x) {
    return is_inside(far, x) ? stand_at(far->monitors, chain, x) : -INFINITY;
}

static double spread_out(const BmMonitor *monitor, BmRng *rng, double value) {
    return monitor->discrete ? value + bm_random_uniform(rng) : value;
}

/* `values` has room for each cell and its logarithm. */
static void copy_cells(BmMonitors monitors, BmModelChain *chain, double *values, bool to_chain) {
    for (size_t m = 0; m < monitors.count; m++) {
        double *cell = bm_values(chain->frame, monitors.items[m].array) + monitors.items[m].cell;
        *cell = values[2 * m] = to_chain ? values[2 * m] : *cell;
        if ((cell = logarithm_of(chain, &monitors.items[m])))
            *cell = values[2 * m + 1] = to_chain ? values[2 * m + 1] : *cell;
    }
}

void bm_far_move(const BmFarMoves *far, BmModelChain *chain) {
    size_t tries = (size_t)(far->tries + bm_random_uniform(&chain->rng));
    double x[BM_FEW_MONITORS], held[2 * BM_FEW_MONITORS];
    for (size_t m = 0; m < far->monitors.count; m++) {
        const BmMonitor *monitor = &far->monitors.items[m];
        x[m] = far->slopes[m] > 0 ? *logarithm_of(chain, monitor)
                                  : spread_out(monitor, &chain->rng, bm_monitor_value(chain, monitor));
    }
    double weight = tries && is_inside(far, x) ? log_weight(far, chain, x, bm_chain_density(chain)) : NAN;
    if (!isfinite(weight))
        return;
    copy_cells(far->monitors, chain, held, false);
    for (; tries > 0; tries--) {
        propose(far, &chain->rng, x);
        double proposed = log_weight(far, chain, x, go_to(far, chain, x));
        if (!isfinite(proposed) || proposed - weight < -bm_random_exponential(&chain->rng))
            continue;
        weight = proposed;
        copy_cells(far->monitors, chain, held, false);
        bm_chain_note_change(chain);
    }
    copy_cells(far->monitors, chain, held, true);
    bm_chain_run(chain, BM_MODEL_REFRESH);
}

/* False if the unknown has no density of its own: it is tied to other cells, or has an atom. */
static bool place_knots(const BmModes *modes, BmModelChain *chain, size_t m, double *knots) {
    const BmMonitor *monitor = &modes->monitors.items[m];
    double *values = BM_ARRAY(chain->arena, double, modes->scattered.count);
    size_t count = 0;
    BM_EACH(point, modes->scattered)
        if (isfinite((*point)[m]) && (!monitor->logarithmic || (*point)[m] > LOWEST_LOG))
            values[count++] = (*point)[m];
    if (count < BINS || modes->model->arrays[monitor->array].flags & BM_ARRAY_TIED)
        return false;
    gsl_sort(values, 1, count);
    double lowest = values[0], highest = values[count - 1];
    BM_EACH(mode, modes->found) {
        if (!monitor->discrete && !(mode->sd[m] > 0))
            return false;
        for (size_t n = 0; n < BM_TRIAL_POINTS; n++) {
            lowest = fmin(lowest, mode->points[n * modes->monitors.count + m]);
            highest = fmax(highest, mode->points[n * modes->monitors.count + m]);
        }
    }
    lowest = monitor->logarithmic ? fmax(lowest, LOWEST_LOG) : lowest;
    for (size_t n = 0; n < count; n++)
        values[n] = spread_out(monitor, &chain->rng, values[n]);
    gsl_sort(values, 1, count);
    for (size_t n = 1; n < count; n++)
        if (values[n] == values[n - 1])
            return false;
    for (size_t b = 0; b <= BINS; b++)
        knots[b] = b == 0 ? lowest : b == BINS ? highest + monitor->discrete : values[b * count / BINS];
    return true;
}

/* With the other unknowns as in the greatest mode. */
static void seek_floor(BmFarMoves *far, BmModelChain *chain, size_t m) {
    enum { APART = 1000 };
    double x[BM_FEW_MONITORS], heights[2];
    if (!logarithm_of(chain, &far->monitors.items[m]))
        return;
    memcpy(x, far->centres->points, far->monitors.count * sizeof *x);
    for (int k = 0; k < 2; k++) {
        x[m] = LOWEST_LOG - k * APART;
        heights[k] = height_at(far, x, stand_at(far->monitors, chain, x));
    }
    double slope = (heights[0] - heights[1]) / APART;
    far->slopes[m] = slope > 0 && slope < LEVEL_SLOPE ? slope : 0;
}

typedef struct {
    double weight;  /* Of a typical draw. */
    double ceiling; /* A point above this height is on a spike that the mode's draws know nothing of. */
} Level;

static Level level_of(const BmFarMoves *far, BmModelChain *chain, const BmTrial *mode) {
    double x[BM_FEW_MONITORS], weights = 0, heights = 0, count = 0;
    for (size_t n = 0; n < BM_TRIAL_POINTS; n += BM_TRIAL_POINTS / TYPICAL_POINTS) {
        for (size_t m = 0; m < far->monitors.count; m++)
            x[m] =
                spread_out(&far->monitors.items[m], &chain->rng, mode->points[n * far->monitors.count + m]);
        double joint = go_to(far, chain, x);
        if (!isfinite(joint))
            continue;
        weights += log_weight(far, chain, x, joint);
        heights += height_at(far, x, joint);
        count++;
    }
    return count ? (Level){weights / count, heights / count + far->monitors.count / 2.0 + HEADROOM}
                 : (Level){INFINITY, INFINITY};
}

typedef struct {
    double *escapes,
        *passages;        /* For each mode: chances in a sweep of leaving it, and of doing so for another. */
    const double *higher; /* A state outside the modes, and above the greatest; or NULL. */
} Findings;

/* Marks the modes that the plan's own steps reach within a few sweeps of where `from` stands. As much flows
 * in as out, so they then come to that place often enough too: it is a tail, and no shelf. */
static void find_returns(const BmModes *modes, BmModelChain *heir, const BmModelChain *from, bool *returns) {
    memset(returns, 0, modes->found.count * sizeof *returns);
    if (!heir || heir->host.failed || bm_out_of_work(&heir->host))
        return;
    bm_state_enter(heir, bm_state_of(heir->arena, from));
    for (size_t n = 0; n < RETURN_SWEEPS && bm_sweep(heir, BM_PHASE_SAMPLE, &(BmIteration){0}); n++)
        for (size_t k = 0; k < modes->found.count; k++)
            returns[k] |= bm_mode_holds(modes, &modes->found.items[k], heir);
}

/* Also sets the number of tries. */
static Findings test(BmFarMoves *far, const BmModes *modes, BmModelChain *chain, BmModelChain *heir) {
    size_t n_modes = modes->found.count, tests = 0;
    Findings f = {BM_ARRAY(chain->arena, double, n_modes),
                  .passages = BM_ARRAY(chain->arena, double, n_modes)};
    Level *levels = BM_ARRAY(chain->arena, Level, n_modes);
    bool *returns = BM_ARRAY(chain->arena, bool, n_modes);
    double x[BM_FEW_MONITORS];
    for (size_t k = 0; k < n_modes; k++)
        levels[k] = level_of(far, chain, &modes->found.items[k]);
    double before = chain->host.work, highest = far->centres->joint;
    for (; tests < MOST_TESTS && chain->host.work - before < TEST_BUDGET; tests++) {
        propose(far, &chain->rng, x);
        double joint = go_to(far, chain, x), weight = log_weight(far, chain, x, joint);
        bool in_a_mode = isfinite(weight) && bm_modes_contain(modes, chain), followed = false, sunk = false;
        double luck = bm_random_uniform(&chain->rng);
        for (size_t m = 0; m < far->monitors.count; m++)
            sunk |= is_on_floor(far, m, x[m]);
        for (size_t k = 0; k < n_modes && isfinite(weight); k++) {
            bool held = bm_mode_holds(modes, &modes->found.items[k], chain);
            double acceptance = exp(fmin(weight - levels[k].weight, 0));
            double counted = acceptance > luck * LEAST_FOLLOWED ? fmax(acceptance, LEAST_FOLLOWED) : 0;
            if (!held && !sunk && counted > 0 && !followed) {
                find_returns(modes, heir, chain, returns);
                followed = true;
            }
            if (sunk || height_at(far, x, joint) > levels[k].ceiling)
                f.escapes[k] += acceptance;
            else if (!held && counted > 0 && !returns[k])
                f.escapes[k] += counted;
            f.passages[k] += !held && in_a_mode ? acceptance : 0;
        }
        if (!in_a_mode && joint > highest) {
            highest = joint;
            f.higher = bm_state_of(modes->arena, chain);
        }
    }
    double cost = (chain->host.work - before) / tests;
    /* They may cost as much as the rest of a draw. */
    far->tries = fmin((far->centres->sweep_cost + BM_KEEPING) / cost, MOST_TRIES);
    for (size_t k = 0; k < n_modes; k++) {
        f.escapes[k] *= far->tries / tests;
        f.passages[k] *= far->tries / tests;
    }
    return f;
}

static bool may_move_far(const BmModes *modes) {
    for (int32_t i = 0; i < modes->model->image->steps.count; i++)
        if (modes->model->steps[i].flags & BM_STEP_REQUESTED)
            return false;
    return modes->scattered.count && modes->monitors.count && !modes->symmetry;
}

const double *bm_far_moves_fit(BmModes *modes) {
    size_t n_modes = modes->found.count;
    BmModelChain *chain =
        may_move_far(modes) ? bm_chain_allocate(modes->model, modes->seed, modes->n_starts, 0, &(BmError){0})
                            : NULL;
    BmFarMoves *far = BM_NEW(modes->arena, BmFarMoves);
    *far = (BmFarMoves){modes->monitors, modes->found.items,
                        .n_centres = n_modes < MOST_CENTRES ? n_modes : MOST_CENTRES};
    bool usable = chain;
    for (size_t m = 0; m < modes->monitors.count && usable; m++)
        usable = place_knots(modes, chain, m, far->knots[m]);
    Findings f = {0};
    modes->far_moves = NULL;
    modes->passage = 0;
    if (usable) {
        bm_chain_run(chain, BM_MODEL_START);
        for (size_t m = 0; m < modes->monitors.count; m++)
            seek_floor(far, chain, m);
        BmModelChain *heir = bm_modes_heir(modes, 0);
        if (heir)
            heir->host.most_work = 2 * TEST_BUDGET;
        f = test(far, modes, chain, heir);
        modes->work += chain->host.work + (heir ? heir->host.work : 0);
        bm_chain_release(heir);
        /* The hardest to leave may be so because the others are slight. */
        gsl_sort(f.passages, 1, n_modes);
        modes->passage =
            n_modes > 1 && !modes->connected && f.passages[1] > LEAST_PASSAGE ? f.passages[1] : 0;
        modes->connected |= modes->passage > 0;
        modes->far_moves =
            modes->passage > 0 || gsl_stats_max(f.escapes, 1, n_modes) > LEAST_ESCAPE ? far : NULL;
    }
    bm_chain_release(chain);
    return f.higher;
}
