/* The exact test: when a step moves, its conditional must change by just as much as the joint density. */
#include "runtime/model/choice.h"

#include <math.h>

enum { SETTLING_SWEEPS = 10, ROUNDS = 6 };
static const double ABSOLUTE_ERROR = 1e-6, RELATIVE_ERROR = 1e-9, GRADIENT_ERROR = 1e-4;

typedef struct {
    double conditional, joint;
} Densities;

/* A marginal, with the conditionals of what it left out, makes the conditional of them all. */
static Densities densities(BmStep *step) {
    Densities d = {.joint = bm_chain_run(step->chain, BM_MODEL_JOINT)};
    for (int32_t i = 0; i <= step->info->n_redraws; i++)
        d.conditional += step[i].type->conditional(&step[i]);
    return d;
}

double bm_gradient_error(BmModelChain *chain, BmTarget target, const double *x) {
    size_t n = target.dimension;
    double *gradient = BM_ARRAY(chain->arena, double, 3 * n), *direction = gradient + n,
           *moved = direction + n;
    double logp = target.gradient(target.context, x, gradient), slope = 0, size = 0, least = INFINITY;
    bool remote = false;
    bm_random_normals(&chain->rng, direction, n);
    for (size_t i = 0; i < n; i++) {
        slope += direction[i] * gradient[i];
        size += fabs(direction[i] * gradient[i]);
        remote |= fabs(x[i]) > 1e3;
    }
    /* No one width suits every scale. A wide one may cross a kink or a wall, and far from the origin a narrow
     * one is lost in rounding. */
    for (int digits = remote ? -1 : 1; digits <= 11; digits += 2) {
        double width = pow(10, -digits), sides[2];
        for (int side = 0; side < 2; side++) {
            for (size_t i = 0; i < n; i++)
                moved[i] = x[i] + (side ? width : -width) * direction[i];
            sides[side] = target.logp(target.context, moved);
        }
        least = fmin(least, fabs((sides[1] - sides[0]) / (2 * width) - slope) / (size + 1));
    }
    return least + fabs(target.logp(target.context, x) - logp) / (fabs(logp) + 1);
}

static bool verify_group(BmStep *step, size_t round, BmError *error) {
    const char *names = bm_step_title(step);
    step->only = round + 1;
    Densities before = densities(step);
    bm_run_group(step, BM_PHASE_WARMUP, &(BmIteration){0});
    Densities after = densities(step);
    step->only = 0;
    if (step->chain->host.failed)
        return BM_FAIL(error, "%s", step->chain->host.error.message);
    double expected = after.joint - before.joint, found = after.conditional - before.conditional;
    if (!(fabs(found - expected) <=
          ABSOLUTE_ERROR + RELATIVE_ERROR * (fabs(before.joint) + fabs(after.joint))))
        return BM_FAIL(error,
                       "the step for %s disagrees with the model: its log density changed by %.10g where the "
                       "model's changed by %.10g. Unless the model loses digits to rounding, this is a fault "
                       "in bmod; --plan generic avoids the analysis",
                       names, found, expected);
    double gradient_error = step->type->gradient_error ? step->type->gradient_error(step) : 0;
    return gradient_error <= GRADIENT_ERROR ||
           BM_FAIL(error, "the gradient for %s disagrees with finite differences, by a share of %.3g", names,
                   gradient_error);
}

static bool verify_candidate(BmModel *model, size_t *n_comparisons, bool *agrees, BmError *error) {
    *agrees = true;
    BmModelChain *chain = bm_chain_allocate(model, 1, 1, SETTLING_SWEEPS + 2 * ROUNDS, error);
    bool ok = chain && bm_chain_start(chain, 1, error);
    for (size_t sweep = 0; ok && sweep < SETTLING_SWEEPS + ROUNDS; sweep++) {
        ok = bm_sweep(chain, BM_PHASE_WARMUP, &(BmIteration){0}) ||
             BM_FAIL(error, "%s", chain->host.error.message);
        BM_EACH_GROUP(step, chain)
            if (ok && sweep >= SETTLING_SWEEPS && step->info->moved.count) {
                ok = verify_group(step, sweep, error);
                *agrees = ok || chain->host.failed;
                ++*n_comparisons;
            }
    }
    bm_chain_release(chain);
    return ok;
}

bool bm_model_verify(BmModel *model, size_t *n_comparisons, BmError *error) {
    /* In operations: a rival whose pilot takes more is one that no run would choose. */
    static const double ALLOWANCE = 2e8;
    *n_comparisons = 0;
    /* A rival that cannot run would lose its trial, which is no fault. */
    bool agrees, ok = verify_candidate(model, n_comparisons, &agrees, error);
    for (int32_t k = model->image->candidate + 1; ok && k < model->image->candidates.count; k++) {
        BmModel *rival = bm_load_rival(model, k, ALLOWANCE, &(BmError){0});
        ok = !rival || verify_candidate(rival, n_comparisons, &agrees, error) || agrees;
        bm_model_close(rival);
    }
    return ok;
}
