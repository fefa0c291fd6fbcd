/* A sweep: each group of steps in turn. */
#include "runtime/model/step.h"

enum { MOST_TRIES = 50 };
/* In operations: calling a step, beside what it counts itself. */
static const double STEP_COST = 20;

static void run_step(BmStep *step, BmPhase phase, BmIteration *iteration) {
    step->type->run(step, phase, iteration);
    step->changed = false;
    step->chain->host.work += STEP_COST;
}

void bm_run_redraws(BmStep *first, BmPhase phase) {
    BmModelChain *chain = first->chain;
    for (BmStep *step = first + 1; step <= first + first->info->n_redraws && !chain->host.failed; step++) {
        if (step->idle)
            continue;
        chain->frame->rng = step->info->flags & BM_STEP_UNREAD ? &chain->redraw_rng : &chain->rng;
        run_step(step, phase, &(BmIteration){0});
        chain->frame->rng = &chain->rng;
    }
}

static bool breaks_a_constraint(BmStep *first) {
    for (BmStep *step = first; step <= first + first->info->n_redraws; step++)
        if (step->info->violations != BM_NONE && bm_step_kernel(step, step->info->violations) != 0)
            return true;
    return false;
}

/* A draw from the unconstrained conditional is a proposal whose acceptance is just that it is allowed. A
 * Markov chain on the unconstrained marginal instead goes on until it is back where it is allowed: seen only
 * there, it samples the constrained posterior. */
static void run_with_rejection(BmStep *first, BmPhase phase, BmIteration *iteration) {
    size_t tries = first->info->n_redraws ? MOST_TRIES : 1;
    bool rejected = true;
    bm_pack(&first->moved, first->before);
    for (; rejected && tries > 0 && !first->chain->host.failed; tries--) {
        run_step(first, phase, iteration);
        bm_run_redraws(first, phase);
        rejected = breaks_a_constraint(first);
    }
    first->counts->tries += phase == BM_PHASE_WARMUP;
    first->counts->rejections += phase == BM_PHASE_WARMUP && rejected;
    if (!rejected)
        return;
    bm_unpack(&first->moved, first->before);
    bm_chain_run(first->chain, BM_MODEL_REFRESH);
    if (first->info->n_redraws) {
        first->changed = true;
        bm_step_doubt(first, "draws that ignore a constraint hardly ever met it");
    }
}

void bm_run_group(BmStep *first, BmPhase phase, BmIteration *iteration) {
    if (first->before && phase != BM_PHASE_REPAIR) {
        run_with_rejection(first, phase, iteration);
        return;
    }
    run_step(first, phase, iteration);
    bm_run_redraws(first, phase);
}

BmStep *bm_forward_step(const BmModelChain *chain) {
    size_t count = chain->model->image->steps.count;
    BmStep *last = count ? &chain->steps[count - 1] : NULL;
    return last && last->info->flags & BM_STEP_FORWARD ? last : NULL;
}

void bm_rest_forward_step(BmModelChain *chain, bool idle) {
    BmStep *forward = bm_forward_step(chain);
    if (forward)
        forward->idle = idle;
}

bool bm_sweep(BmModelChain *chain, BmPhase phase, BmIteration *iteration) {
    uint64_t failures = chain->host.numerical_failures;
    double work = chain->host.work;
    bool helped = false;
    size_t n_moves = 0;
    bool only_blocks = true;
    chain->host.in_sweep = true;
    BM_EACH_GROUP(step, chain) {
        bool backup = step->info->flags & BM_STEP_BACKUP;
        bool due = step->info->flags & BM_STEP_SELDOM && step->counts->sweeps++ % BM_SELDOM == 0;
        if (!chain->host.failed && !step->idle && (!backup || helped || due)) {
            bm_run_group(step, phase, iteration);
            bool forward = step->info->flags & BM_STEP_FORWARD;
            n_moves += !forward;
            only_blocks &= forward || (step->info->kind == BM_STEP_BLOCK && !step->before);
        }
        if (!backup)
            helped = 2 * step->counts->rejections >= step->counts->tries;
    }
    chain->host.in_sweep = false;
    bm_ode_spares_clear(&chain->host.ode_spares);
    if (n_moves != 1 || !only_blocks)
        iteration->has_logp = iteration->has_energy = false;
    chain->sweeps->all += phase == BM_PHASE_SAMPLE;
    chain->sweeps->work += phase == BM_PHASE_SAMPLE ? chain->host.work - work : 0;
    chain->sweeps->failed += phase == BM_PHASE_SAMPLE && chain->host.numerical_failures > failures;
    return !chain->host.failed && !bm_must_give_up(&chain->host);
}

#define EACH_SUM(step, first)                                                                                \
    for (__typeof__(first)(step) = (first) + 1; (step) <= (first) + (first)->info->n_redraws; (step)++)      \
        if ((step)->info->flags & BM_STEP_SUMS)

double bm_step_log_sum(BmStep *first) {
    double total = 0;
    EACH_SUM(step, first) {
        total += step->type->log_sum(step);
        step->chain->host.work += step->cost;
    }
    return total;
}

void bm_step_expect(BmStep *first) {
    EACH_SUM(step, first) {
        step->type->expect(step);
        step->chain->host.work += step->cost;
    }
}

void bm_step_keep(BmStep *first) {
    EACH_SUM(step, first)
        step->type->keep(step);
}
