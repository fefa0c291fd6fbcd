/* Where the chains of the search start, and when there have been enough. */
#include "runtime/model/far_moves.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STARTS = 200, MOST_KEPT = 480, MOST_CLIMBS = 4, MOST_DEAR_STARTS = 12, FEW_UNKNOWNS = 20 };
enum { MOST_SCATTERED = 6000, MOST_NEARBY = 300, SIDE_TRIES = 4, MOST_VISITS = 12, FURTHER_STARTS = 50 };
/* In operations. Where there are two modes there may well be more. */
static const double RUGGED_BUDGET = 1e8, SCATTER_BUDGET = 3e6, CENSUS_BUDGET = 1.5e9;
static const double NEAREST_THROW = 5, FURTHEST_THROW = 100; /* In standard deviations. */

static const BmTrial *greatest_mode(const BmModes *modes) {
    const BmTrial *best = modes->found.items;
    BM_EACH(mode, modes->found)
        best = mode->log_mass > best->log_mass ? mode : best;
    return best;
}

static void keep_scattered(BmModes *modes, const BmModelChain *chain) {
    double *point = BM_ARRAY(modes->arena, double, modes->monitors.count);
    for (size_t m = 0; m < modes->monitors.count; m++)
        point[m] = bm_monitor_value(chain, &modes->monitors.items[m]);
    BM_PUSH(modes->arena, modes->scattered, point);
}

/* With few unknowns, a start may land on a narrow mode that hardly any start would climb to. */
static void scatter(BmModes *modes) {
    BmError ignored;
    BmModelChain *chain = bm_chain_allocate(modes->model, modes->seed, BM_SEARCH_STREAM - 1, 0, &ignored);
    if (!chain)
        return;
    double limit = modes->work + 4 * SCATTER_BUDGET;
    modes->scattered.count = 0; /* A second search would repeat them, and ties pass for atoms. */
    for (size_t n = 1; n <= MOST_SCATTERED && chain->host.work < SCATTER_BUDGET && modes->work < limit; n++) {
        double joint = bm_chain_scatter(chain, n);
        if (n <= MOST_KEPT)
            keep_scattered(modes, chain);
        if (!bm_modes_is_high(modes, joint) || bm_modes_contain(modes, chain))
            continue;
        const double *state = bm_state_of(modes->arena, chain);
        BM_PUSH(modes->arena, modes->outposts, state);
        bm_modes_explore(modes, state, SCATTER_BUDGET);
    }
    modes->work += chain->host.work;
    bm_chain_release(chain);
}

/* From the mode's first start, with these values of the monitors. */
static void explore_from(BmModes *modes, BmModelChain *chain, const BmTrial *mode, const double *values,
                         double budget) {
    bm_state_write(chain, mode->starts.items[0]);
    for (size_t m = 0; m < modes->monitors.count; m++)
        bm_monitor_set(chain, &modes->monitors.items[m], values[m]);
    bm_chain_run(chain, BM_MODEL_REFRESH);
    modes->origin = mode->mean;
    if (!bm_chain_is_remote(chain))
        bm_modes_explore(modes, bm_state_of(modes->arena, chain), budget);
    modes->origin = NULL;
}

/* A narrow mode often has like ones near it, as where a signal oscillates, which starts as wide as the prior
 * seldom hit. These start from a mode, with one unknown thrown some tens of its standard deviations. */
static void throw_from_modes(BmModes *modes, BmModelChain *chain, double budget) {
    double limit = modes->work + budget, values[BM_FEW_MONITORS];
    for (size_t n = 0; n < MOST_NEARBY && modes->work < limit + (modes->found.count > 1) * budget; n++) {
        const BmTrial *mode = n % 2 ? greatest_mode(modes)
                                    : &modes->found.items[bm_random_below(&chain->rng, modes->found.count)];
        size_t m = bm_random_below(&chain->rng, modes->monitors.count);
        double sds = NEAREST_THROW * pow(FURTHEST_THROW / NEAREST_THROW, bm_random_uniform(&chain->rng));
        if (modes->monitors.items[m].discrete || modes->monitors.items[m].logarithmic)
            continue;
        memcpy(values, mode->points, modes->monitors.count * sizeof *values);
        values[m] = mode->mean[m] + copysign(sds, bm_random_normal(&chain->rng)) * mode->sd[m];
        explore_from(modes, chain, mode, values, budget / 2);
    }
}

/* A trial that jumps a gap may owe that to the luck of its warm-up, which a run's chains would not share. It
 * is removed if each side is found as a mode by itself. */
static bool take_apart(BmModes *modes, BmModelChain *chain, size_t k) {
    BmTrial whole = modes->found.items[k];
    bool explained = true;
    for (size_t side = 0; side < 2; side++) {
        for (size_t n = 0; n < SIDE_TRIES && !bm_modes_explain(modes, whole.sides[side]); n++)
            explore_from(modes, chain, &whole, whole.sides[side], RUGGED_BUDGET / 3);
        explained &= bm_modes_explain(modes, whole.sides[side]);
    }
    if (explained)
        modes->found.items[k] = modes->found.items[--modes->found.count];
    return explained;
}

/* Chains may all leave a mode in warm-up, by a jump that no chain learns in the other direction. */
static void visit_outposts(BmModes *modes, BmModelChain *chain) {
    size_t visits = 0;
    for (size_t n = modes->outposts.count; n-- > 0 && visits < MOST_VISITS;) {
        bm_state_write(chain, modes->outposts.items[n]);
        if (bm_modes_contain(modes, chain))
            continue;
        bm_modes_explore(modes, modes->outposts.items[n], SCATTER_BUDGET);
        visits++;
    }
}

static void explore_locally(BmModes *modes) {
    BmModelChain *chain = bm_chain_allocate(modes->model, modes->seed, BM_SEARCH_STREAM - 2 - modes->n_starts,
                                            0, &(BmError){0});
    if (!chain)
        return;
    bm_chain_run(chain, BM_MODEL_START);
    modes->local = true;
    /* Where most starts come to one mode, there is nothing to find. */
    if (modes->monitors.count && 2 * greatest_mode(modes)->arrivals < modes->n_starts)
        throw_from_modes(modes, chain, RUGGED_BUDGET / 3);
    modes->timid = true;
    for (size_t k = 0; k < modes->found.count && k < BM_MOST_MODES;)
        k += !(modes->found.items[k].straddles && take_apart(modes, chain, k));
    visit_outposts(modes, chain);
    modes->local = modes->timid = false;
    bm_chain_release(chain);
}

static int compare_masses(const void *a, const void *b) {
    double first = ((const BmTrial *)a)->log_mass, second = ((const BmTrial *)b)->log_mass;
    return (first < second) - (first > second);
}

/* Sorts the modes, and returns how many are not negligible. */
static size_t count_great(BmModes *modes) {
    qsort(modes->found.items, modes->found.count, sizeof *modes->found.items, compare_masses);
    const BmTrial *best = modes->found.items;
    size_t count = 1;
    while (count < modes->found.count &&
           best[count].log_mass > best->log_mass - best->mass_doubt - BM_NEGLIGIBLE_MASS - 2 * best->joint_sd)
        count++;
    return count;
}

/* Whether several chains have come to the greatest mode by themselves. If few have, a greater one may be as
 * hard to reach. */
static bool is_confirmed(const BmModes *modes) {
    const BmTrial *best = greatest_mode(modes);
    size_t needed = best->sweep_cost > 10 * BM_DEAR_SWEEP ? 2 : 3;
    /* A dear density of few unknowns is a nonlinear one, which is likelier to have several modes. */
    return best->arrivals >= needed &&
           (modes->n_starts >= MOST_DEAR_STARTS || bm_state_size(modes->model) > FEW_UNKNOWNS);
}

static void explore_widely(BmModes *modes, double budget) {
    double sweep_cost = modes->found.items->sweep_cost;
    /* A chain that is slow to leave a remote start must not take the whole budget. */
    double allowance = fmax(budget / 2, 1.5 * (BM_TRIAL_WARMUP + BM_TRIAL_DRAWS) * sweep_cost);
    double limit = modes->work + budget, utmost = limit + fmax(2 * RUGGED_BUDGET, 3 * allowance);
    size_t most = sweep_cost > 3 * BM_DEAR_SWEEP ? MOST_DEAR_STARTS : MOST_STARTS;
    while (modes->n_starts < most && modes->work < limit + (modes->found.count > 1) * RUGGED_BUDGET)
        bm_modes_explore(modes, NULL, allowance);
    modes->near = bm_state_size(modes->model) > FEW_UNKNOWNS;
    while (modes->n_starts < most && !is_confirmed(modes) &&
           (modes->work < utmost || (!modes->near && modes->n_starts < MOST_DEAR_STARTS)))
        bm_modes_explore(modes, NULL, 2 * allowance);
    modes->near = false;
}

static void weigh(BmModes *modes) {
    modes->mixtures = NULL;
    modes->shares = NULL;
    modes->unvisited = NULL;
    modes->grouped = modes->incomplete = modes->too_many = false;
    if (modes->found.count > 1 || modes->outposts.count)
        bm_modes_connect(modes, count_great(modes));
}

static void explore_further(BmModes *modes, double allowance, double limit) {
    for (size_t n = 0; n < FURTHER_STARTS && modes->work < limit; n++)
        bm_modes_explore(modes, NULL, allowance);
    if (bm_modes_are_cheap(modes))
        explore_locally(modes);
}

/* Goes on searching for as long as the modes that count keep turning out to be new ones. */
static void take_census(BmModes *modes) {
    double limit = modes->work + CENSUS_BUDGET;
    double allowance =
        RUGGED_BUDGET / 10 + 20 * (BM_TRIAL_WARMUP + BM_TRIAL_DRAWS) * modes->found.items->sweep_cost;
    for (size_t round = 0;; round++) {
        size_t count = modes->found.count;
        BmTrial *all = bm_copy(modes->arena, modes->found.items, count, sizeof *all);
        weigh(modes);
        bool visiting = modes->unvisited && !round;
        bool searching = modes->incomplete && !modes->too_many && modes->work < limit;
        if (!(visiting || searching) || modes->model->initials.count)
            return;
        modes->found.items = all;
        modes->found.count = modes->found.capacity = count;
        if (visiting)
            bm_modes_explore(modes, modes->unvisited, allowance);
        if (searching)
            explore_further(modes, allowance, limit);
    }
}

void bm_modes_search(BmModes *modes, double budget) {
    BmModel *model = modes->model;
    while (!bm_model_draws_exactly(model) && modes->n_starts < model->initials.count)
        bm_modes_explore(modes, NULL,
                         4 * (BM_TRIAL_WARMUP + BM_TRIAL_DRAWS) * modes->found.items->sweep_cost + budget);
    if (!bm_model_draws_exactly(model) && !model->initials.count)
        explore_widely(modes, budget);
    if (bm_modes_are_cheap(modes) && !model->initials.count && !bm_model_draws_exactly(model)) {
        scatter(modes);
        explore_locally(modes);
    }
    take_census(modes);
    for (size_t round = 0;; round++) {
        const double *higher = bm_far_moves_fit(modes);
        if (!higher || round == MOST_CLIMBS || modes->incomplete || modes->too_many)
            return;
        bm_modes_explore(modes, higher, SCATTER_BUDGET);
        take_census(modes);
    }
}
