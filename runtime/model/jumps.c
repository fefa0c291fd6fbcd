/* Moves between modes. A block that depends on no other step can be given a mixture with a component for each
 * mode, and then visits them all in their right shares (runtime/mcmc/warp_u.h). */
#include "runtime/mcmc/groups.h"
#include "runtime/model/coordinates.h"
#include "runtime/model/modes.h"

#include <math.h>
#include <string.h>

enum { MOST_DIMENSIONS = 60, WEIGHING_DRAWS = 400, FEWEST_SINGLETONS = 3 };
/* Shares of the mass: below which a mode is left out, and above which the modes not found matter. */
static const double LEAST_SHARE = 1e-5, MOST_MISSING = 0.01;
static const double LEAST_GAIN = 0.2; /* In log mass. */

typedef struct {
    BmModes *modes;
    BmStep *step;
    BmTarget target;
    BM_LIST(BmModeDraws) draws; /* Of each mode, negligible ones too, in the block's coordinates. */
    size_t n_great;
} Jumps;

static bool can_jump(const BmModes *modes, size_t n_great, BmStep *step) {
    if (step->type != &bm_block_type || !(step->info->flags & BM_STEP_ALONE) || step->before)
        return false;
    for (size_t k = 0; k < n_great; k++)
        if (!modes->found.items[k].draws.count)
            return false;
    size_t dimension = bm_block_coordinates(step)->free.count;
    return dimension > 0 && dimension <= MOST_DIMENSIONS;
}

static const double *coordinates_at(BmStep *step, const double *state) {
    BmCoordinates *c = bm_block_coordinates(step);
    bm_state_enter(step->chain, state);
    bm_coordinates_enter(step, c, BM_PHASE_REPAIR);
    return c->x;
}

static Jumps jumps_of(BmModes *modes, size_t n_great, BmStep *step) {
    Jumps j = {modes, step, bm_block_target(step), .n_great = n_great};
    size_t d = j.target.dimension;
    BM_EACH(mode, modes->found) {
        if (!mode->draws.count)
            break;
        double *points = BM_ARRAY(step->chain->arena, double, mode->draws.count *d);
        for (size_t n = 0; n < mode->draws.count; n++)
            memcpy(points + n * d, coordinates_at(step, mode->draws.items[n]), d * sizeof *points);
        BM_PUSH(step->chain->arena, j.draws, (BmModeDraws){points, mode->draws.count});
    }
    return j;
}

static BmMixture *empty_mixture(const Jumps *j, BmGroup group) {
    BmMixture *mixture = BM_NEW(j->modes->arena, BmMixture);
    mixture->dimension = group.count;
    mixture->axes = bm_copy(j->modes->arena, group.items, group.count, sizeof *group.items);
    mixture->rest = j->draws.items->points;
    return mixture;
}

/* Only a mode in which a chain mixed well is evidence of others: a sluggish one may be a piece of another. */
static BmComponent component_for(const Jumps *j, const BmMixture *mixture, size_t k) {
    const BmTrial *mode = &j->modes->found.items[k];
    BmComponent component = bm_component_fit(j->modes->arena, mixture, j->draws.items[k].points,
                                             j->draws.items[k].count, j->target.dimension);
    component.sightings = mode->returns + (mode->settled ? 1 : 2);
    return component;
}

/* The modes that were met once stand for those not yet met (Good, 1953). */
static bool seems_incomplete(const BmMixture *mixture) {
    size_t singletons = 0;
    double share = 0;
    for (const BmComponent *c = mixture->components; c < mixture->components + mixture->count; c++)
        if (c->sightings == 1 && exp(c->log_weight) > MOST_MISSING / 10) {
            singletons++;
            share += exp(c->log_weight);
        }
    return singletons >= FEWEST_SINGLETONS && share > MOST_MISSING;
}

static void extend_and_weigh(const Jumps *j, BmMixture *mixture) {
    BmModelChain *chain = j->step->chain;
    BM_EACH(state, j->modes->outposts)
        bm_mixture_extend(j->modes->arena, chain->arena, mixture, j->target, &chain->rng,
                          coordinates_at(j->step, *state));
    if (mixture->count > 1)
        bm_mixture_weigh(chain->arena, mixture, j->target, &chain->rng, WEIGHING_DRAWS);
    chain->host.work += WEIGHING_DRAWS * bm_mixture_cost(mixture);
    j->modes->incomplete |= seems_incomplete(mixture);
}

static bool is_light(const BmComponent *component) {
    return !(component->log_weight > log(LEAST_SHARE));
}

/* The first `spared` stay. Returns whether several are left. */
static bool drop_light_components(BmMixture *mixture, size_t spared) {
    size_t kept = 0;
    for (size_t k = 0; k < mixture->count; k++)
        if (k < spared || !is_light(&mixture->components[k]))
            mixture->components[kept++] = mixture->components[k];
    mixture->count = kept;
    return kept > 1;
}

/* Its first components stand for the modes, in their order. */
static BmMixture *fit_whole(const Jumps *j) {
    BmGroup all = {0};
    for (size_t i = 0; i < j->target.dimension; i++)
        BM_PUSH(j->step->chain->arena, all, i);
    BmMixture *mixture = empty_mixture(j, all);
    for (; mixture->count < j->n_great && mixture->count < BM_MOST_MODES; mixture->count++)
        mixture->components[mixture->count] = component_for(j, mixture, mixture->count);
    extend_and_weigh(j, mixture);
    const BmTrial *found = j->modes->found.items;
    double left_out = 0;
    for (size_t k = BM_MOST_MODES; k < j->n_great; k++)
        left_out += exp(found[k].log_mass - found->log_mass + mixture->components->log_weight);
    j->modes->too_many |= left_out > MOST_MISSING;
    return mixture;
}

/* A negligible mode may hold one group's best values. NULL if only one component is left. */
static BmMixture *fit_group(const Jumps *j, BmGroup group) {
    BmMixture *mixture = empty_mixture(j, group);
    size_t starting = 0; /* Chains start in these, and must be able to leave. */
    for (size_t k = 0; k < j->draws.count; k++) {
        BmComponent component = component_for(j, mixture, k);
        BmComponent *known = bm_mixture_find(j->step->chain->arena, mixture, &component);
        if (known)
            known->sightings += component.sightings;
        else if (mixture->count < BM_MOST_MODES)
            mixture->components[mixture->count++] = component;
        else
            j->modes->too_many |= k < j->n_great;
        starting = k < j->n_great ? mixture->count : starting;
    }
    extend_and_weigh(j, mixture);
    return drop_light_components(mixture, starting) ? mixture : NULL;
}

/* Where each group is in its own best mode, if that is far better than the greatest mode found. */
static void note_best_combination(const Jumps *j, const BmMixture *first) {
    double *x = bm_copy(j->step->chain->arena, first->rest, j->target.dimension, sizeof *x), gain = 0;
    for (const BmMixture *m = first; m; m = m->next) {
        const BmComponent *best = m->components;
        for (const BmComponent *c = best; c < m->components + m->count; c++)
            best = c->log_weight > best->log_weight ? c : best;
        for (size_t i = 0; i < m->dimension; i++)
            x[m->axes[i]] = best->centre[i];
        gain += best->log_weight - m->components->log_weight;
    }
    if (gain < LEAST_GAIN)
        return;
    bm_block_settle(j->step, x);
    j->modes->unvisited = bm_state_of(j->modes->arena, j->step->chain);
}

/* NULL unless the block falls into groups, some with several modes. */
static BmMixture *fit_groups(const Jumps *j) {
    BmMixture *first = NULL;
    BmGroups groups =
        bm_find_groups(j->step->chain->arena, j->target, j->draws.items, j->draws.count, j->n_great);
    BM_EACH(group, groups) {
        BmMixture *mixture = fit_group(j, *group);
        if (mixture) {
            mixture->next = first;
            first = mixture;
        }
    }
    if (first)
        note_best_combination(j, first);
    return first;
}

static void drop_light_modes(BmModes *modes, BmMixture **mixtures, size_t n_steps) {
    size_t kept = 0;
    for (size_t k = 0; k < modes->found.count && k < BM_MOST_MODES; k++) {
        bool counts = false;
        for (size_t i = 0; i < n_steps; i++)
            if (mixtures[i] && !is_light(&mixtures[i]->components[k])) {
                counts = true;
                modes->shares[kept] = exp(mixtures[i]->components[k].log_weight);
            }
        if (counts)
            modes->found.items[kept++] = modes->found.items[k];
    }
    modes->found.count = kept ? kept : 1;
    for (size_t i = 0; i < n_steps; i++)
        mixtures[i] = mixtures[i] && drop_light_components(mixtures[i], 0) ? mixtures[i] : NULL;
}

static void fit_mixtures(BmModes *modes, size_t n_great, BmModelChain *chain) {
    size_t n_steps = modes->model->image->steps.count, n_blocks = 0;
    BmMixture **mixtures = BM_ARRAY(modes->arena, BmMixture *, n_steps);
    BM_EACH_GROUP(step, chain) {
        if (!can_jump(modes, n_great, step))
            continue;
        Jumps j = jumps_of(modes, n_great, step);
        BmMixture *grouped = fit_groups(&j);
        modes->grouped |= grouped != NULL;
        mixtures[step - chain->steps] = grouped ? grouped : fit_whole(&j);
        n_blocks++;
    }
    modes->found.count = n_great;
    if (!modes->grouped) {
        modes->shares = BM_ARRAY(modes->arena, double, n_great);
        drop_light_modes(modes, mixtures, n_steps);
        modes->shares = n_blocks == 1 ? modes->shares : NULL;
    }
    for (size_t i = 0; i < n_steps; i++) {
        mixtures[i] = mixtures[i] && mixtures[i]->count > 1 ? mixtures[i] : NULL;
        modes->mixtures = mixtures[i] ? (const BmMixture **)mixtures : modes->mixtures;
    }
}

void bm_modes_connect(BmModes *modes, size_t n_great) {
    BmModelChain *chain = bm_chain_allocate(modes->model, modes->seed, 0, 0, &modes->error);
    bool connected = chain && bm_chain_create_steps(chain, &modes->error), all_exact = true;
    if (connected) {
        bm_chain_run(chain, BM_MODEL_START);
        BM_EACH_GROUP(step, chain) {
            bool exact = step->type->exact && step->info->flags & (BM_STEP_ALONE | BM_STEP_FORWARD);
            connected &= exact || can_jump(modes, n_great, step);
            all_exact &= exact;
        }
    }
    if (connected && !all_exact) {
        fit_mixtures(modes, n_great, chain);
        modes->work += chain->host.work;
    } else {
        modes->found.count = n_great;
    }
    modes->connected = connected;
    bm_chain_release(chain);
}
