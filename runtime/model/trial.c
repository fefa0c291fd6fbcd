#include "runtime/model/trial.h"

#include "runtime/posterior/diagnostics.h"

#include <float.h>
#include <gsl/gsl_fit.h>
#include <gsl/gsl_pow_int.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

enum { MOST_PER_ARRAY = 12, MOST_MONITORS = 120, LONGEST_DISCRETE = 64, LARGEST_KEPT_STATE = 20000 };
/* With fewer effective draws than this the estimate is only an upper bound, so the trial is lengthened. */
enum { ENOUGH_EFFECTIVE = 20, LENGTHENING = 4 };
static const double DEAR_SWEEP = 3e5, LONGEST_TRIAL = 3e8;
static const double GAP = 1.5; /* In the two sides' standard deviations, added. */
enum { JOINT_SAMPLES = 10, KEPT_STARTS = 4 };

/* It knows the probability of the labels that it draws. */
static bool weighs_labels(const BmStepInfo *info) {
    return bm_step_type(info)->exact && bm_step_type(info)->discrete && !(info->flags & BM_STEP_BACKUP);
}

static bool is_moved_by(const BmModel *model, int32_t array, bool (*test)(const BmStepInfo *info)) {
    for (const BmStepInfo *info = model->steps; info < model->steps + model->image->steps.count; info++)
        for (int32_t i = 0; i < info->moved.count && (!test || test(info)); i++)
            if (BM_IMAGE_RUN(model->image, BmMasked, info->moved)[i].values == array)
                return true;
    return false;
}

bool bm_is_moved(const BmModel *model, int32_t array) {
    return is_moved_by(model, array, NULL);
}

BmMonitors bm_choose_monitors(BmArena *arena, const BmModel *model) {
    BmMonitors monitors = {0};
    for (int32_t array = 0; array < model->image->arrays.count && monitors.count < MOST_MONITORS; array++) {
        const BmArrayInfo *info = &model->arrays[array];
        if (!(info->flags & BM_ARRAY_UNKNOWN) || !bm_is_moved(model, array))
            continue;
        size_t cells = bm_array_cells(model, array), free = 0, seen = 0;
        for (size_t cell = 0; cell < cells; cell++)
            free += bm_mask_allows(model, info->mask, cell);
        bool discrete = info->flags & BM_ARRAY_DISCRETE;
        size_t wanted =
            free <= MOST_PER_ARRAY || (discrete && free <= LONGEST_DISCRETE) ? free : MOST_PER_ARRAY;
        for (size_t cell = 0, taken = 0; cell < cells && taken < wanted; cell++)
            if (bm_mask_allows(model, info->mask, cell) && seen++ == taken * free / wanted) {
                taken++;
                BM_PUSH(arena, monitors,
                        (BmMonitor){array, cell, info->flags & BM_ARRAY_POSITIVE && !discrete, discrete,
                                    is_moved_by(model, array, weighs_labels), (double)free / wanted});
            }
    }
    return monitors;
}

double bm_monitor_value(const BmModelChain *chain, const BmMonitor *monitor) {
    double value = bm_values(chain->frame, monitor->array)[monitor->cell];
    return monitor->logarithmic ? log(fmax(value, 1e-300)) : value;
}

void bm_monitor_set(BmModelChain *chain, const BmMonitor *monitor, double value) {
    bm_values(chain->frame, monitor->array)[monitor->cell] = monitor->logarithmic ? exp(value) : value;
}

size_t bm_cells_in_state(const BmModel *model, int32_t array) {
    return model->arrays[array].flags & BM_ARRAY_UNKNOWN ? bm_array_cells(model, array) : 0;
}

size_t bm_state_size(const BmModel *model) {
    size_t size = 0;
    for (int32_t array = 0; array < model->image->arrays.count; array++)
        size += bm_cells_in_state(model, array);
    return size;
}

void bm_state_copy(const BmModelChain *chain, double *state) {
    const BmModel *model = chain->model;
    for (int32_t array = 0; array < model->image->arrays.count; array++)
        for (size_t cell = 0, cells = bm_cells_in_state(model, array); cell < cells; cell++)
            *state++ = bm_values(chain->frame, array)[cell];
}

const double *bm_state_of(BmArena *arena, const BmModelChain *chain) {
    double *state = BM_ARRAY(arena, double, bm_state_size(chain->model));
    bm_state_copy(chain, state);
    return state;
}

void bm_state_write(BmModelChain *chain, const double *state) {
    const BmModel *model = chain->model;
    for (int32_t array = 0; array < model->image->arrays.count; array++)
        for (size_t cell = 0, cells = bm_cells_in_state(model, array); cell < cells; cell++)
            bm_values(chain->frame, array)[cell] = *state++;
    bm_chain_run(chain, BM_MODEL_REFRESH);
}

void bm_state_enter(BmModelChain *chain, const double *state) {
    bm_state_write(chain, state);
    bm_chain_note_change(chain);
}

void bm_chain_start_at(BmModelChain *chain, const double *state) {
    bm_chain_run(chain, BM_MODEL_START);
    bm_state_enter(chain, state);
}

/* The least of many short estimates is far too low, so the cells of an array share one autocorrelation time,
 * a mean that leans towards the longest. */
typedef struct {
    int32_t array;
    double fourth_powers, cells;
    bool is_short;
    double longest, longest_short; /* Of any array so far, and of any short one. */
} Times;

static void close_array(Times *times) {
    double time = times->cells > 0 ? pow(times->fourth_powers / times->cells, 0.25) : 0;
    times->longest = fmax(times->longest, time);
    times->longest_short = fmax(times->longest_short, times->is_short ? time : 0);
    times->fourth_powers = times->cells = 0;
}

static void add_time(Times *times, const BmMonitor *monitor, double time) {
    if (monitor->array != times->array)
        close_array(times);
    times->array = monitor->array;
    times->is_short = monitor->stands_for == 1;
    times->fourth_powers += gsl_pow_4(time);
    times->cells++;
}

/* Of the residuals of y on x. */
static double residual_sd(const double *x, const double *y, size_t count) {
    double intercept, slope, unused[3], squares;
    gsl_fit_linear(x, 1, y, 1, count, &intercept, &slope, unused, unused + 1, unused + 2, &squares);
    return sqrt(squares / (double)(count - 2));
}

/* Of the labels that are drawn exactly, given the other unknowns. Its mean is their entropy, negated. */
static double log_probability_of_labels(BmModelChain *chain) {
    double logp = 0;
    BM_EACH_GROUP(first, chain) {
        bool filled = false;
        for (BmStep *step = first; step <= first + first->info->n_redraws; step++) {
            if (!weighs_labels(step->info))
                continue;
            /* The first step fills the tables of its redraws. */
            if (step > first && !filled)
                first->type->conditional(first);
            filled = true;
            logp += step->type->conditional(step);
        }
    }
    return logp;
}

/* The cells of a chain of labels depend on each other, so their entropy is less than the sum of their own. */
static void add_entropy(const BmMonitor *monitor, const double *values, size_t count, double sd,
                        BmTrial *trial) {
    enum { MOST_LABELS = 16 };
    double lowest, highest, seen[MOST_LABELS] = {0}, entropy = 0;
    gsl_stats_minmax(&lowest, &highest, values, 1, count);
    if (highest - lowest >= MOST_LABELS) {
        trial->log_mass += monitor->stands_for * log1p(2 * M_PI * M_E * sd * sd) / 2;
        return;
    }
    for (size_t n = 0; n < count; n++)
        seen[(size_t)(values[n] - lowest)] += 1.0 / count;
    for (size_t k = 0; k < MOST_LABELS; k++)
        entropy -= seen[k] > 0 ? seen[k] * log(seen[k]) : 0;
    trial->log_mass += monitor->stands_for * entropy;
    trial->mass_doubt += (monitor->stands_for - 1) * entropy / 2;
}

/* In a short trial a tail has so few draws that the lesser of two tails' ESS is low by chance. */
static double tail_allowance(size_t count) {
    enum { ENOUGH_FOR_TAILS = 640 };
    return fmax(1, fmin(2, (double)ENOUGH_FOR_TAILS / count));
}

/* The mass is about the mean density times the volume. For that each cell is taken given the one before it:
 * in the neck of a funnel the cells wander far, but together. */
static void summarise(BmArena *arena, BmMonitors monitors, const double *series, size_t count,
                      BmTrial *trial) {
    BmDiagnostics *work = bm_diagnostics_new(arena, 1, count, NULL);
    Times times = {.longest = 1};
    trial->mass_doubt = 0;
    trial->stuck = false;
    for (size_t m = 0; m < monitors.count && work; m++) {
        const BmMonitor *monitor = &monitors.items[m];
        BmStatistics s = bm_diagnose(work, series + m * count);
        trial->mean[m] = s.mean;
        trial->sd[m] = s.constant ? 0 : s.sd;
        if (monitor->discrete) {
            if (!monitor->weighed)
                add_entropy(monitor, series + m * count, count, trial->sd[m], trial);
            if (s.sd > 0.3)
                add_time(&times, monitor, count / s.ess_bulk);
        } else if (!s.constant) {
            const double *own = series + m * count;
            double width = m ? fmin(s.sd, residual_sd(own - count, own, count)) : s.sd;
            trial->log_mass += monitor->stands_for *
                               (log(fmax(width, DBL_EPSILON * s.sd)) + (monitor->logarithmic ? s.mean : 0));
            add_time(&times, monitor, count / fmin(s.ess_bulk, tail_allowance(count) * s.ess_tail));
        } else if (monitor->stands_for == 1 && s.mean != 0 && s.mean != 1) {
            trial->stuck = true;
        }
    }
    close_array(&times);
    trial->efficiency = 1 / (trial->stuck ? count : times.longest);
    trial->lead = trial->stuck || !times.longest_short ? 1 : times.longest / fmax(times.longest_short, 1);
}

/* In standard deviations, squared. */
static double nearest(const BmTrial *trial, BmMonitors monitors, const double *values, size_t first,
                      size_t count) {
    double least = INFINITY;
    for (size_t n = first; n < first + count; n++) {
        double squares = 0;
        for (size_t m = 0; m < monitors.count; m++)
            if (trial->sd[m] > 0 && monitors.items[m].stands_for == 1)
                squares += gsl_pow_2((trial->points[n * monitors.count + m] - values[m]) / trial->sd[m]);
        least = fmin(least, squares);
    }
    return least;
}

bool bm_trial_reaches(const BmTrial *trial, BmMonitors monitors, const double *values) {
    return !trial->points || nearest(trial, monitors, values, 0, BM_TRIAL_POINTS) <= trial->reach;
}

/* Each half of the draws is measured against the other, so a chain that mixes slowly reaches far. */
static void keep_points(BmArena *arena, BmMonitors monitors, const double *series, size_t count,
                        BmTrial *trial) {
    enum { HALF = BM_TRIAL_POINTS / 2 };
    double *points = BM_ARRAY(arena, double, BM_TRIAL_POINTS *monitors.count), distances[BM_TRIAL_POINTS];
    for (size_t n = 0; n < BM_TRIAL_POINTS; n++)
        for (size_t m = 0; m < monitors.count; m++)
            points[n * monitors.count + m] = series[m * count + n * count / BM_TRIAL_POINTS];
    trial->points = points;
    for (size_t n = 0; n < BM_TRIAL_POINTS; n++)
        distances[n] = nearest(trial, monitors, points + n * monitors.count, n < HALF ? HALF : 0, HALF);
    trial->reach = gsl_stats_select(distances, 1, BM_TRIAL_POINTS, BM_TRIAL_POINTS * 4 / 5);
}

/* Looks for a continuous monitor whose points fall into two groups, each far narrower than the gap. */
static void find_gap(BmMonitors monitors, BmTrial *trial) {
    enum { POINTS = BM_TRIAL_POINTS, FEWEST = 4 };
    trial->straddles = false;
    for (size_t m = 0; m < monitors.count && !trial->straddles; m++) {
        size_t order[POINTS], at = FEWEST;
        double x[POINTS];
        gsl_sort_index(order, trial->points + m, monitors.count, POINTS);
        for (size_t n = 0; n < POINTS; n++)
            x[n] = trial->points[order[n] * monitors.count + m];
        for (size_t n = FEWEST; n <= POINTS - FEWEST; n++)
            at = x[n] - x[n - 1] > x[at] - x[at - 1] ? n : at;
        double widths = gsl_stats_sd(x, 1, at) + gsl_stats_sd(x + at, 1, POINTS - at);
        trial->straddles = !monitors.items[m].discrete && x[at] - x[at - 1] > GAP * widths;
        trial->sides[0] = trial->points + order[at / 2] * monitors.count;
        trial->sides[1] = trial->points + order[(at + POINTS) / 2] * monitors.count;
    }
}

/* The log density of a normal posterior has variance dimension / 2. */
static bool has_climbed(double first, const double *last, size_t count, size_t dimension) {
    double sd = fmax(gsl_stats_sd(last, 1, count), sqrt(dimension / 2.0));
    return first < gsl_stats_mean(last, 1, count) - 6 * sd - 2;
}

/* In a funnel the density varies far more than a normal's, and the volume is that of its widest part. */
static double funnel_doubt(const BmTrial *trial, size_t dimension) {
    return dimension > BM_FEW_MONITORS ? 3 * fmax(0, trial->joint_sd - 2 * sqrt(dimension / 2.0)) : 0;
}

static bool sample(BmArena *arena, BmArena *scratch, BmModelChain *chain, BmMonitors monitors, size_t count,
                   BmTrial *trial) {
    double *series = BM_ARRAY(scratch, double, count *monitors.count), joints[JOINT_SAMPLES], work = 0,
           entropy = 0;
    bool small = bm_state_size(chain->model) * count <= (size_t)LARGEST_KEPT_STATE * BM_TRIAL_DRAWS &&
                 count <= BM_TRIAL_DRAWS;
    /* The density as written may cost far more than a sweep, whose sums are hoisted. */
    size_t n_joints = bm_density_cost(chain->model) > 1e6 ? 2 : JOINT_SAMPLES;
    double first_joint = n_joints == JOINT_SAMPLES ? bm_chain_density(chain) : NAN;
    trial->starts.count = 0;
    if (small)
        trial->draws.count = 0;
    for (size_t n = 0; n < count; n++) {
        BmIteration iteration = {0};
        double before = chain->host.work;
        if (bm_out_of_work(&chain->host) || !bm_sweep(chain, BM_PHASE_SAMPLE, &iteration))
            return false;
        work += chain->host.work - before;
        trial->diverged |= iteration.divergent;
        trial->failed = chain->sweeps->failed > 0;
        for (size_t m = 0; m < monitors.count; m++)
            series[m * count + n] = bm_monitor_value(chain, &monitors.items[m]);
        if (small)
            BM_PUSH(arena, trial->draws, bm_state_of(arena, chain));
        if ((n + 1) % (count / KEPT_STARTS) == 0)
            BM_PUSH(arena, trial->starts, bm_state_of(arena, chain));
        if ((n + 1) % (count / n_joints) == 0) {
            joints[n / (count / n_joints)] = bm_chain_density(chain);
            entropy -= log_probability_of_labels(chain) / n_joints;
        }
    }
    trial->sweep_cost = work / count;
    trial->joint = gsl_stats_mean(joints, 1, n_joints);
    /* That of a normal posterior is sqrt(dimension / 2), and few samples may understate it. */
    trial->joint_sd = fmax(gsl_stats_sd(joints, 1, n_joints), sqrt(fmin(bm_state_size(chain->model), 8) / 2));
    trial->climbing =
        has_climbed(first_joint, joints + n_joints / 2, n_joints / 2, bm_state_size(chain->model));
    trial->log_mass = trial->joint + (isfinite(entropy) ? entropy : 0);
    summarise(scratch, monitors, series, count, trial);
    trial->mass_doubt += funnel_doubt(trial, bm_state_size(chain->model));
    if (monitors.count <= BM_FEW_MONITORS) {
        keep_points(arena, monitors, series, count, trial);
        find_gap(monitors, trial);
    }
    return isfinite(trial->joint);
}

static BmTrial trial_new(BmArena *arena, BmMonitors monitors) {
    return (BmTrial){BM_ARRAY(arena, double, monitors.count), .sd = BM_ARRAY(arena, double, monitors.count)};
}

/* An estimate from few effective draws is likely to be far too high. */
static double wary_efficiency(const BmTrial *trial, size_t count) {
    return trial->efficiency * fmin(trial->efficiency * count / ENOUGH_EFFECTIVE, 1);
}

bool bm_trial_sample(BmArena *arena, BmModelChain *chain, BmMonitors monitors, double sweep_cost,
                     BmTrial *trial) {
    BmArena *scratch = bm_arena_new();
    *trial = trial_new(arena, monitors);
    /* A trial should stay a small part of the run, which in a dear model is short. */
    size_t count = sweep_cost > DEAR_SWEEP ? BM_TRIAL_DRAWS / 2 : BM_TRIAL_DRAWS;
    bool ok = sample(arena, scratch, chain, monitors, count, trial);
    if (ok && trial->climbing && sweep_cost < DEAR_SWEEP)
        ok = sample(arena, scratch, chain, monitors, count, trial);
    double more = LENGTHENING * count * trial->sweep_cost, most = chain->host.most_work;
    if (ok && trial->efficiency * count < ENOUGH_EFFECTIVE && more < LONGEST_TRIAL &&
        (most == 0 || chain->host.work + 2 * more < most)) {
        count *= LENGTHENING;
        ok = sample(arena, scratch, chain, monitors, count, trial);
    }
    trial->settled = !trial->climbing && trial->efficiency * count >= ENOUGH_EFFECTIVE / 3.0;
    trial->efficiency = wary_efficiency(trial, count);
    size_t size = bm_chain_save(chain, NULL, 0);
    void *tuned = bm_alloc(arena, size, 1);
    bm_chain_save(chain, tuned, size);
    trial->tuned = tuned;
    bm_arena_free(scratch);
    return ok;
}

void bm_trial_repeat(BmModelChain *chain, BmMonitors monitors, size_t count, BmTrial *trial) {
    BmTrial longer = trial_new(chain->arena, monitors);
    bool ok = true;
    for (size_t n = 0; n < chain->warmup && ok; n++)
        ok = bm_sweep(chain, BM_PHASE_WARMUP, &(BmIteration){0});
    if (!ok || !sample(chain->arena, chain->arena, chain, monitors, count, &longer))
        return;
    trial->sweep_cost = longer.sweep_cost;
    trial->lead = longer.lead;
    trial->efficiency = wary_efficiency(&longer, count);
}

void bm_trial_bequeath(const BmTrial *trial, BmModelChain *chain) {
    BmRng own[] = {chain->rng, chain->redraw_rng};
    bm_chain_restore(chain, trial->tuned);
    chain->rng = own[0];
    chain->redraw_rng = own[1];
    *chain->sweeps = (BmSweepCounts){0};
    chain->inherited = true;
    for (BmStep *step = chain->steps; step < chain->steps + chain->model->image->steps.count; step++) {
        step->counts->tied = step->counts->has_moved = false;
        step->changed = true;
        if (step->type->retune && chain->warmup)
            step->type->retune(step);
    }
}
