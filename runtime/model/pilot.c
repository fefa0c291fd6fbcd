/* The pilot: a short chain with a fixed seed, around whose last point sums of squares are expanded. */
#include "runtime/base/memory.h"
#include "runtime/model/trial.h"

#include <math.h>

enum { PILOT_SWEEPS = 20, CAREFUL_SWEEPS = 2, MOST_ROUNDS = 100 };
/* After so many operations the pilot goes on only while the density rises by this many times its own spread.
 * It need only be near enough to keep the digits of a sum. */
static const double DEAR_PILOT = 2e7, LEAST_DEAR_GAIN = 1000;
static const uint64_t PILOT_SEED = 0;

static void move_and_follow(BmStep *step, BmPhase phase) {
    bm_run_group(step, phase, &(BmIteration){0});
    if (step->info->moved.count && !step->type->discrete && !step->chain->host.failed)
        bm_chain_hoist(step->chain);
}

static bool draws_a_normal_block(const BmStep *step) {
    for (int32_t i = 0; i <= step->info->n_redraws; i++)
        if (step[i].type == &bm_normal_type)
            return true;
    return false;
}

/* Far from the pilot a sum of squares has no digits left, so in these sweeps the pilot follows every step.
 * Returns the joint density that they reach. */
static double sweep_carefully(BmModelChain *chain, size_t sweeps) {
    BM_EACH_GROUP(step, chain)
        if (!chain->host.failed && draws_a_normal_block(step) && !step->before)
            move_and_follow(step, BM_PHASE_REPAIR);
    for (size_t sweep = 0; sweep < sweeps; sweep++)
        BM_EACH_GROUP(step, chain)
            if (!chain->host.failed)
                move_and_follow(step, BM_PHASE_WARMUP);
    return chain->host.failed ? NAN : bm_chain_run(chain, BM_MODEL_JOINT);
}

/* More than the joint density varies by within the posterior. */
static double real_gain(const BmModel *model) {
    double cells = 0;
    for (int32_t i = 0; i < model->image->arrays.count; i++)
        cells += model->arrays[i].flags & BM_ARRAY_UNKNOWN ? bm_array_cells(model, i) : 0;
    return 5 + 3 * sqrt(cells);
}

/* Two careful sweeps are usually enough, as quick ones then show. If the density is still rising, as from the
 * middle of uniform(0, 1e10), careful rounds go on until it stops. */
static bool approach_posterior(BmModelChain *chain, BmError *error) {
    double dear = chain->host.work + DEAR_PILOT;
    double before = sweep_carefully(chain, CAREFUL_SWEEPS), enough = real_gain(chain->model);
    for (size_t sweep = CAREFUL_SWEEPS;
         sweep < PILOT_SWEEPS && !chain->host.failed && chain->host.work < dear; sweep++)
        bm_sweep(chain, BM_PHASE_WARMUP, &(BmIteration){0});
    double after = chain->host.failed ? NAN : bm_chain_run(chain, BM_MODEL_JOINT);
    for (size_t round = 0; !(fabs(after - before) < enough || (round && after < before)); round++) {
        if (chain->host.work > dear && after - before < LEAST_DEAR_GAIN * enough && isfinite(before))
            break;
        /* A failure that care does not cure will be met again, and reported, by a real chain. */
        if ((round && isnan(after)) || bm_out_of_work(&chain->host))
            return true;
        if (round == MOST_ROUNDS)
            return BM_FAIL(error, "the density rises without end as sampling goes on, so the posterior seems "
                                  "to be improper; look for a scale that the data let fall to 0");
        if (!bm_chain_create_steps(chain, error) ||
            (isnan(after) && !bm_chain_find_start(chain, 1, true, error)))
            return false;
        bm_chain_hoist(chain);
        before = isnan(after) ? -INFINITY : after;
        after = sweep_carefully(chain, PILOT_SWEEPS);
    }
    bm_chain_hoist(chain);
    return true;
}

/* Memory is granted before it is touched, so there is still time to refuse. */
static bool fits_in_memory(const BmModelChain *chain, BmError *error) {
    BmModel *model = chain->model;
    model->chain_bytes = bm_arena_bytes(chain->arena);
    return bm_memory_holds(bm_arena_bytes(model->arena) + model->chain_bytes, error) ||
           BM_FAIL(error, "even one chain of this model %s", error->message);
}

bool bm_plan_steps(BmModel *model, BmError *error) {
    BmModelChain *chain = bm_chain_allocate(model, PILOT_SEED, 0, 0, error);
    bool ok = chain && fits_in_memory(chain, error);
    if (ok)
        bm_chain_run(chain, BM_MODEL_START);
    for (int32_t i = 0; ok && i < model->image->steps.count; i++) {
        const BmStepType *type = bm_step_type(&model->steps[i]);
        ok = !type->plan || type->plan(chain, &model->steps[i], &model->plans[i], error);
        bm_instances_clear(&model->plans[i].instances);
    }
    bm_chain_release(chain);
    return ok;
}

bool bm_run_pilot(BmModel *model, const double *start, BmError *error) {
    BmModelChain *chain = bm_chain_allocate(model, PILOT_SEED, 0, PILOT_SWEEPS, error);
    if (chain)
        chain->host.most_work = model->most_pilot_work;
    bool ok = chain && bm_chain_create_steps(chain, error) && fits_in_memory(chain, error);
    if (ok && start)
        bm_chain_start_at(chain, start);
    model->no_start = ok && !start && !bm_chain_find_start(chain, 1, true, error);
    ok = ok && !model->no_start;
    if (ok && bm_chain_is_remote(chain)) {
        const double *state = bm_state_of(chain->arena, chain);
        model->base_density = bm_common_density(chain);
        bm_state_enter(chain, state);
    }
    model->remote_start = ok && bm_chain_is_remote(chain);
    ok = ok && bm_check_tails(chain, error);
    if (ok)
        bm_chain_hoist(chain);
    ok = ok && (!model->image->needs_pilot || approach_posterior(chain, error));
    if (chain && bm_out_of_work(&chain->host))
        ok = BM_FAIL(error, "one sweep would cost too much");
    model->pilot_work = chain ? chain->host.work : 0;
    bm_chain_release(chain);
    return ok;
}
