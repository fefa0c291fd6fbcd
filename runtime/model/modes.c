#include "runtime/model/modes.h"

#include <math.h>

enum { LOOK_EVERY = 4, PATIENCE = 24 };
/* In standard deviations: how far a point may lie from a mode and belong to it. */
static const double REACH = 4.5;
/* In operations: making a chain, beside the pages of its memory. */
static const double CHAIN_COST = 1e5;
static const double HIGHER_ALLOWANCE = 10;
#define HEIR_STREAM (2 * BM_SEARCH_STREAM)

BmModes bm_modes_new(BmArena *arena, BmModel *model, uint64_t seed) {
    return (BmModes){arena, model, seed, .monitors = bm_choose_monitors(arena, model)};
}

/* A long array of labels says nothing by one of them. */
static bool is_near(const BmMonitor *monitor, double value, double mean, double sd) {
    return (monitor->discrete && monitor->stands_for > 1) ||
           fabs(value - mean) <= REACH * sd + 1e-9 * fabs(mean);
}

static bool has_like_density(const BmTrial *mode, double joint) {
    return fabs(joint - mode->joint) <= REACH * mode->joint_sd + 2;
}

/* Where other chains settle, one that has not may be on its way, and its spread means nothing. */
static bool is_trusted(const BmModes *modes, const BmTrial *mode) {
    BM_EACH(other, modes->found)
        if (other->settled)
            return mode->settled;
    return true;
}

bool bm_mode_holds(const BmModes *modes, const BmTrial *mode, const BmModelChain *chain) {
    for (size_t m = 0; m < modes->monitors.count; m++) {
        const BmMonitor *monitor = &modes->monitors.items[m];
        if (!is_near(monitor, bm_monitor_value(chain, monitor), mode->mean[m], mode->sd[m]))
            return false;
    }
    return true;
}

bool bm_modes_contain(const BmModes *modes, const BmModelChain *chain) {
    BM_EACH(mode, modes->found)
        if (is_trusted(modes, mode) && bm_mode_holds(modes, mode, chain))
            return true;
    return false;
}

static BmTrial *mode_reached(BmModes *modes, BmModelChain *chain) {
    double values[BM_FEW_MONITORS] = {0};
    for (size_t m = 0; m < modes->monitors.count && m < BM_FEW_MONITORS; m++)
        values[m] = bm_monitor_value(chain, &modes->monitors.items[m]);
    BM_EACH(mode, modes->found)
        if (is_trusted(modes, mode) && !(mode->straddles && modes->local) &&
            bm_mode_holds(modes, mode, chain) && bm_trial_reaches(mode, modes->monitors, values) &&
            has_like_density(mode, bm_chain_density(chain)))
            return mode;
    return NULL;
}

bool bm_modes_explain(const BmModes *modes, const double *values) {
    BM_EACH(mode, modes->found) {
        bool near = mode->settled && !mode->straddles;
        for (size_t m = 0; m < modes->monitors.count; m++)
            near &= is_near(&modes->monitors.items[m], values[m], mode->mean[m], mode->sd[m]);
        if (near)
            return true;
    }
    return false;
}

/* Whether the bulk of one lies within the other. */
static bool covers(const BmModes *modes, const BmTrial *outer, const BmTrial *inner) {
    for (size_t m = 0; m < modes->monitors.count; m++)
        if (!is_near(&modes->monitors.items[m], inner->mean[m], outer->mean[m],
                     outer->sd[m] / 2 + inner->sd[m] / 4))
            return false;
    /* A whole has no less mass than its part. */
    if (inner->settled && inner->log_mass > outer->log_mass + BM_NEGLIGIBLE_MASS / 2 + 2 * inner->joint_sd)
        return false;
    size_t reached = 0;
    for (size_t n = 0; inner->points && n < BM_TRIAL_POINTS; n++)
        reached += bm_trial_reaches(outer, modes->monitors, inner->points + n * modes->monitors.count);
    return has_like_density(outer, inner->joint) && (!inner->points || reached >= BM_TRIAL_POINTS / 3);
}

/* Than every known mode, and clearly so. */
static bool is_higher(const BmModes *modes, double joint) {
    bool higher = modes->found.count > 0;
    BM_EACH(mode, modes->found)
        higher &= joint > mode->joint && !has_like_density(mode, joint);
    return higher;
}

static void note_arrival(const BmModes *modes, BmTrial *mode, const double *state) {
    mode->returns += mode->mean != modes->origin;
    if (modes->local)
        return;
    BM_PUSH(modes->arena, mode->starts, state);
    mode->arrivals++;
}

static void add_mode(BmModes *modes, BmTrial trial) {
    BmArena *arena = modes->arena;
    /* Where there is no time to see where it is going, a chain that is still on its way is no mode. Nor is
     * one that cannot move. */
    bool on_its_way = trial.sweep_cost > BM_DEAR_SWEEP && !trial.settled && !is_higher(modes, trial.joint);
    if (modes->found.count && (trial.stuck || on_its_way))
        return;
    const BmTrial *first = modes->found.items;
    if (modes->found.count == 1 && (first->stuck || (first->sweep_cost > BM_DEAR_SWEEP && !first->settled)))
        modes->found.count = 0;
    BM_EACH(mode, modes->found) {
        if (mode->straddles != trial.straddles)
            continue;
        if (covers(modes, mode, &trial)) {
            if (trial.settled && !is_trusted(modes, mode))
                *mode = trial;
            note_arrival(modes, mode, trial.starts.items[0]);
            return;
        }
        if (covers(modes, &trial, mode)) {
            trial.returns = ++mode->returns;
            *mode = trial.settled || !mode->settled ? trial : *mode;
            return;
        }
    }
    BM_PUSH(arena, modes->found, trial);
}

/* In log volume: the long arrays may range as widely where the chain is as they lie far from the mode. */
static double room_gained(const BmModes *modes, const BmTrial *mode, const BmModelChain *chain) {
    double room = 0;
    for (size_t m = 0; m < modes->monitors.count; m++) {
        const BmMonitor *monitor = &modes->monitors.items[m];
        if (monitor->discrete || monitor->stands_for == 1 || !(mode->sd[m] > 0))
            continue;
        double shift = bm_monitor_value(chain, monitor) - mode->mean[m];
        room += monitor->stands_for *
                fmax(0, log(fabs(shift) / mode->sd[m]) + (monitor->logarithmic ? shift : 0));
    }
    return room;
}

/* No width can make up for so low a density: each of a few more dimensions would have to be 10^5 times wider.
 */
static double hopeless_level(const BmModes *modes, const BmModelChain *chain) {
    double level = -INFINITY;
    BM_EACH(mode, modes->found)
        level = fmax(level, mode->joint - REACH * mode->joint_sd - room_gained(modes, mode, chain) -
                                BM_NEGLIGIBLE_MASS * (2 + fmin(modes->monitors.count, 8)));
    return level;
}

bool bm_modes_are_cheap(const BmModes *modes) {
    return modes->found.count && modes->found.items->points && modes->found.items->sweep_cost < BM_DEAR_SWEEP;
}

bool bm_modes_is_high(const BmModes *modes, double joint) {
    const BmTrial *first = modes->found.items;
    return joint > first->joint - REACH * first->joint_sd - 2;
}

/* A chain may pass through a lesser mode and leave it for good. */
static void note_outpost(BmModes *modes, BmModelChain *chain) {
    if (bm_modes_are_cheap(modes) && bm_modes_is_high(modes, bm_chain_density(chain)))
        BM_PUSH(modes->arena, modes->outposts, bm_state_of(modes->arena, chain));
}

/* A mode's own peak lies above its draws by half its dimension, and a chain on its way may pass that. */
static bool is_above_the_peaks(const BmModes *modes, BmModelChain *chain) {
    double dimension = 0;
    BM_EACH(monitor, modes->monitors)
        dimension += monitor->discrete ? 0 : monitor->stands_for;
    return is_higher(modes, bm_chain_density(chain) - dimension / 2);
}

/* A chain that has found higher ground is given much more work. */
static bool may_go_on(const BmModes *modes, BmModelChain *chain) {
    if (bm_out_of_work(&chain->host) && is_above_the_peaks(modes, chain))
        chain->host.most_work = HIGHER_ALLOWANCE * modes->allowance;
    return !bm_out_of_work(&chain->host);
}

/* Past the first few, which look for a mode, later sweeps may be some times cheaper, but no more. */
static bool cannot_finish(const BmModes *modes, const BmHost *host) {
    enum { CHEAPENING = 3, FIRST_FEW = 16 };
    double to_come =
        (BM_TRIAL_WARMUP + BM_TRIAL_DRAWS / 2.0 - (double)modes->sweeps) * modes->sweep_cost / CHEAPENING;
    return modes->racing && modes->sweeps >= FIRST_FEW && 5 * host->work > host->most_work &&
           host->work + to_come > host->most_work;
}

/* In warm-up a chain may jump as it likes. */
static void align(const BmModes *modes, BmModelChain *chain) {
    double *state = modes->symmetry ? BM_ARRAY(chain->arena, double, bm_state_size(chain->model)) : NULL;
    if (!state)
        return;
    bm_state_copy(chain, state);
    if (bm_symmetry_align(modes->symmetry, state))
        bm_state_enter(chain, state);
}

/* Warms the chain up. False if it fails, runs out of work, reaches a known mode, or is stuck far below one.
 */
static bool finds_new_ground(BmModes *modes, BmModelChain *chain) {
    double earlier = -INFINITY;
    while (modes->sweeps < chain->warmup && may_go_on(modes, chain)) {
        double before = chain->host.work;
        size_t sweep = ++modes->sweeps;
        if (!bm_sweep(chain, BM_PHASE_WARMUP, &(BmIteration){0}))
            return false;
        modes->sweep_cost += (chain->host.work - before - modes->sweep_cost) / fmin(sweep, 10);
        if (cannot_finish(modes, &chain->host))
            chain->host.most_work = 0.99 * chain->host.work;
        bool look = sweep == 1 || sweep % LOOK_EVERY == 0;
        if (look && sweep < BM_TRIAL_WARMUP / 2)
            align(modes, chain);
        BmTrial *mode = look ? mode_reached(modes, chain) : NULL;
        if (mode) {
            note_arrival(modes, mode, bm_state_of(modes->arena, chain));
            return false;
        }
        if (look && sweep < PATIENCE && !modes->timid)
            note_outpost(modes, chain);
        if (sweep % PATIENCE || !modes->found.count)
            continue;
        double joint = bm_chain_density(chain), hopeless = hopeless_level(modes, chain);
        if (joint < hopeless && (joint - earlier) * 4 < hopeless - joint)
            return false;
        earlier = joint;
    }
    return modes->sweeps == chain->warmup;
}

void bm_modes_abandon(BmModes *modes) {
    bm_chain_release(modes->unfinished);
    modes->unfinished = NULL;
}

void bm_modes_resume(BmModes *modes, double most_work) {
    BmModelChain *chain = modes->unfinished;
    chain->host.work = 0;
    chain->host.most_work = modes->allowance = most_work;
    BmTrial trial;
    bm_rest_forward_step(chain, true);
    bool warm = finds_new_ground(modes, chain);
    bm_rest_forward_step(chain, false);
    if (warm && is_above_the_peaks(modes, chain))
        chain->host.most_work = 2 * HIGHER_ALLOWANCE * most_work;
    bool sampled = warm && bm_trial_sample(modes->arena, chain, modes->monitors, modes->sweep_cost, &trial);
    if (sampled && (trial.settled || !modes->found.count || !(modes->timid || mode_reached(modes, chain))))
        add_mode(modes, trial);
    if (sampled && modes->found.count == 1 && !modes->unsound)
        bm_seek_cut_offs(chain);
    if (sampled && modes->found.count == 1 && !modes->symmetry)
        modes->symmetry = bm_symmetry_find(modes->arena, chain, modes->found.items);
    modes->unsound = modes->unsound ? modes->unsound : chain->host.unsound;
    if (chain->host.failed)
        modes->error = chain->host.error;
    modes->work += chain->host.work;
    if (sampled || chain->host.failed || !bm_out_of_work(&chain->host) || modes->found.count)
        bm_modes_abandon(modes);
}

static bool start_chain(BmModes *modes, BmModelChain *chain, size_t number, const double *start) {
    if (!bm_chain_create_steps(chain, &modes->error))
        return false;
    if (modes->found.count && modes->found.items->sweep_cost > BM_DEAR_SWEEP)
        bm_trial_bequeath(modes->found.items, chain);
    if (!start)
        return bm_chain_start_widely(chain, number, chain->inherited || modes->near, &modes->error);
    bm_chain_start_at(chain, start);
    return true;
}

void bm_modes_explore(BmModes *modes, const double *start, double most_work) {
    size_t number = modes->n_starts++;
    bm_modes_abandon(modes);
    BmModelChain *chain = bm_chain_allocate(modes->model, modes->seed, BM_SEARCH_STREAM + number,
                                            modes->timid ? PATIENCE : BM_TRIAL_WARMUP, &modes->error);
    if (!chain)
        return;
    modes->unfinished = chain;
    modes->sweeps = 0;
    bool started = start_chain(modes, chain, number, start);
    modes->work += chain->host.work + CHAIN_COST + bm_arena_bytes(chain->arena) / 4.0;
    if (started)
        bm_modes_resume(modes, most_work);
    else
        bm_modes_abandon(modes);
}

/* The chains take the modes in turn, and within a mode the places where chains came to it from outside. */
bool bm_modes_start(const BmModes *modes, BmModelChain *chain, size_t number, bool inherits, BmError *error) {
    size_t turn = number - 1, count = modes->found.count;
    const BmTrial *mode = &modes->found.items[turn % count];
    if (!bm_chain_create_steps(chain, error))
        return false;
    bm_chain_run(chain, BM_MODEL_START);
    if (inherits)
        bm_trial_bequeath(mode, chain);
    if (chain->modes && chain->model->initials.count)
        return bm_chain_find_start(chain, number, false, error);
    bm_state_enter(chain, mode->starts.items[mode->starts.count - 1 - turn / count % mode->starts.count]);
    return true;
}

BmModelChain *bm_modes_heir(const BmModes *modes, size_t warmup) {
    BmModelChain *chain = bm_chain_allocate(modes->model, modes->seed, HEIR_STREAM, warmup, &(BmError){0});
    if (chain && bm_modes_start(modes, chain, 1, true, &(BmError){0}))
        return chain;
    bm_chain_release(chain);
    return NULL;
}

void bm_modes_retry(BmModes *modes, size_t draws) {
    BmModelChain *chain = bm_modes_heir(modes, BM_TRIAL_WARMUP);
    if (!chain)
        return;
    chain->host.most_work = 3 * (double)(BM_TRIAL_WARMUP + draws) * modes->found.items->sweep_cost;
    bm_trial_repeat(chain, modes->monitors, draws, modes->found.items);
    modes->work += chain->host.work;
    bm_chain_release(chain);
}
