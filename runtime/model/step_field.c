/* A latent field, in the coordinates z that would be standard normal if its normal approximation were exact:
 * x = mean(theta) + L(theta)'^-1 z. The few unknowns theta move with z held, which needs no derivative of the
 * factor; z then moves with the factor held. Warm-up learns the approximation. */
#include "runtime/model/coordinates.h"
#include "runtime/model/quadratic.h"

#include "runtime/math/dense.h"
#include "runtime/mcmc/lanes.h"
#include "runtime/mcmc/rotation.h"

#include <math.h>
#include <string.h>

enum { NEWTON_STEPS = 40, HALVINGS = 30 };
/* The share of warm-up in which the approximation is learnt. */
static const double LEARNING_SHARE = 0.5;

/* A vector that sums to zero confines z to a plane. The component of z across that plane is an extra standard
 * normal, which x does not see. */
typedef struct {
    BmSparseFactor *factor;
    double *normals, *offsets; /* Of the planes, orthonormal: normal' z = offset. */
    double log_jacobian;
} Whitening;

typedef struct {
    size_t first, count;
} Stretch;

typedef struct {
    BmCoordinates theta;
    BmQuadratic q;
    BmPacking gradient;
    BM_LIST(Stretch) zero_sums;
    Whitening kept, trial;
    double *formed, *factored; /* The theta for which the tables are filled, and for which `kept` is made. */
    bool has_tables, has_factor;
    bool on_trial; /* The theta last evaluated is not the kept one. */
    bool placed;   /* The field has its values at z, under the kept theta. */
    double trial_logp, placed_rest;
    double *z, *work, *scratch;
    struct {
        BmRotationState rotation;
        double logp;
        size_t sweeps, learnt;
    } *state;
} Field;

static void find_planes(Field *f, Whitening *w) {
    size_t n = f->q.values.count;
    bm_sparse_whitened_mean(w->factor, f->work);
    for (size_t j = 0; j < f->zero_sums.count; j++) {
        Stretch cells = f->zero_sums.items[j];
        double *normal = w->normals + j * n, offset = 0;
        memset(normal, 0, n * sizeof *normal);
        for (size_t i = cells.first; i < cells.first + cells.count; i++) {
            normal[i] = 1;
            offset -= f->q.pilot[i];
        }
        bm_sparse_solve_lower(w->factor, normal, normal);
        offset -= bm_dot(normal, f->work, n);
        for (size_t k = 0; k < j; k++) {
            double along = bm_dot(normal, w->normals + k * n, n);
            bm_add_multiple(normal, -along, w->normals + k * n, n);
            offset -= along * w->offsets[k];
        }
        double length = sqrt(bm_dot(normal, normal, n));
        for (size_t i = 0; i < n; i++)
            normal[i] /= length;
        w->offsets[j] = offset / length;
        w->log_jacobian -= log(length);
    }
}

static bool same_point(const Field *f, const double *a, const double *b) {
    return memcmp(a, b, f->theta.free.count * sizeof *a) == 0;
}

static void fill_tables(BmStep *step, const double *theta) {
    Field *f = step->own;
    if (f->has_tables && same_point(f, f->formed, theta))
        return;
    bm_unpack(&f->theta.free, theta);
    bm_step_kernel(step, ((const BmFieldInfo *)step->payload)->form);
    memmove(f->formed, theta, f->theta.free.count * sizeof *theta);
    f->has_tables = true;
}

static bool whiten(BmStep *step, const double *theta, Whitening *w) {
    Field *f = step->own;
    fill_tables(step, theta);
    step->chain->host.work += step->cost;
    if (!bm_sparse_factor(w->factor, f->q.entries, NULL))
        return false;
    w->log_jacobian = -bm_sparse_log_determinant(w->factor) / 2;
    if (f->zero_sums.count)
        find_planes(f, w);
    return true;
}

static double density_of_field(BmStep *step) {
    return bm_log_density(bm_step_kernel(step, ((const BmFieldInfo *)step->payload)->gradient));
}

/* Gives the field its values at z. Returns what the density of z has beside theirs. */
static double place(BmStep *step, const Whitening *w, const double *z) {
    Field *f = step->own;
    size_t n = f->q.values.count;
    bool current = w == &f->kept && z == f->z;
    if (current && f->placed)
        return f->placed_rest;
    f->placed = current;
    double logp = w->log_jacobian;
    memcpy(f->q.moves, z, n * sizeof *z);
    for (size_t j = 0; j < f->zero_sums.count; j++) {
        double across = bm_dot(w->normals + j * n, z, n);
        bm_add_multiple(f->q.moves, w->offsets[j] - across, w->normals + j * n, n);
        logp -= across * across / 2;
    }
    bm_sparse_solve_from_mean(w->factor, f->q.moves, f->q.moves);
    bm_quadratic_store(&f->q);
    step->chain->host.work += f->q.plan->cost.entries / 2 + 3.0 * n;
    return f->placed_rest = logp;
}

/* The z of the current values. */
static void locate(BmStep *step) {
    Field *f = step->own;
    size_t n = f->q.values.count;
    bm_quadratic_fetch(&f->q);
    bm_sparse_multiply_upper(f->kept.factor, f->q.moves, f->z);
    bm_sparse_whitened_mean(f->kept.factor, f->work);
    bm_add_multiple(f->z, -1, f->work, n);
    f->placed = false;
    for (size_t j = 0; j < f->zero_sums.count; j++) {
        const double *normal = f->kept.normals + j * n;
        bm_add_multiple(f->z, bm_random_normal(&step->chain->rng) - bm_dot(normal, f->z, n), normal, n);
    }
}

static double density_of_z(void *context, const double *z) {
    BmStep *step = context;
    double rest = place(step, &((Field *)step->own)->kept, z);
    return rest + density_of_field(step);
}

static double gradient_of_z(void *context, const double *z, double *gradient) {
    BmStep *step = context;
    Field *f = step->own;
    size_t n = f->q.values.count;
    double logp = density_of_z(step, z);
    bm_pack(&f->gradient, gradient);
    bm_sparse_solve_lower(f->kept.factor, gradient, gradient);
    for (size_t j = 0; j < f->zero_sums.count; j++) {
        const double *normal = f->kept.normals + j * n;
        bm_add_multiple(gradient, -bm_dot(normal, gradient, n) - bm_dot(normal, z, n), normal, n);
    }
    step->chain->host.work += f->q.plan->cost.entries / 2 + 3.0 * n;
    return logp;
}

static BmTarget target_of_z(BmStep *step) {
    return (BmTarget){((Field *)step->own)->q.values.count, step, density_of_z, .gradient = gradient_of_z};
}

static double density_of_theta(void *context, const double *theta) {
    BmStep *step = context;
    Field *f = step->own;
    f->on_trial = !same_point(f, theta, f->factored);
    if (!f->on_trial)
        return f->state->logp;
    if (bm_must_give_up(&step->chain->host) || !whiten(step, theta, &f->trial))
        return -INFINITY;
    double rest = place(step, &f->trial, f->z);
    return f->trial_logp = rest + density_of_field(step);
}

static void keep(void *context) {
    Field *f = ((BmStep *)context)->own;
    if (!f->on_trial)
        return;
    Whitening kept = f->trial;
    f->trial = f->kept;
    f->kept = kept;
    memcpy(f->factored, f->formed, f->theta.free.count * sizeof(double));
    f->state->logp = f->trial_logp;
    f->placed = true;
}

static bool plan(BmModelChain *chain, const BmStepInfo *info, BmStepPlan *result, BmError *error) {
    return bm_quadratic_plan(chain, info, &BM_PAYLOAD(chain->model, info, BmFieldInfo)->quadratic, result,
                             error);
}

static Whitening whitening_new(BmArena *arena, const Field *f) {
    return (Whitening){bm_sparse_new(arena, f->q.plan->analysis),
                       BM_ARRAY(arena, double, f->zero_sums.count * f->q.values.count),
                       .offsets = BM_ARRAY(arena, double, f->zero_sums.count)};
}

static bool create(BmStep *step) {
    BmModelChain *chain = step->chain;
    const BmFieldInfo *info = step->payload;
    Field *f = step->own = BM_NEW(chain->arena, Field);
    f->theta = bm_coordinates_new(step, &info->coordinates);
    f->q = bm_quadratic_new(step, &info->quadratic);
    f->gradient = bm_packing(chain, info->gradients);
    BmPacking so_far = {0};
    for (int32_t i = 0; i < info->zero_sums.count; i++) {
        size_t first = so_far.count;
        bm_packing_add(chain, &so_far, BM_RUN(step, BmMasked, info->quadratic.cells)[i]);
        if (BM_RUN(step, int32_t, info->zero_sums)[i] && so_far.count > first)
            BM_PUSH(chain->arena, f->zero_sums, (Stretch){first, so_far.count - first});
    }
    size_t n = f->q.values.count, d = f->theta.free.count;
    f->formed = BM_ARRAY(chain->arena, double, d);
    f->factored = BM_ARRAY(chain->arena, double, d);
    f->work = BM_ARRAY(chain->arena, double, n);
    f->scratch = BM_ARRAY(chain->arena, double, 3 * n);
    f->z = bm_chain_state(chain, n, sizeof(double));
    f->state = bm_chain_state(chain, 1, sizeof *f->state);
    if (!f->q.plan->analysis)
        return false;
    f->kept = whitening_new(chain->arena, f);
    f->trial = whitening_new(chain->arena, f);
    return f->kept.factor && f->trial.factor &&
           bm_coordinates_add_sampler(step, &f->theta, (BmTarget){d, step, density_of_theta, .keep = keep});
}

static bool factor_here(BmStep *step) {
    Field *f = step->own;
    f->has_tables = f->placed = false;
    f->has_factor = whiten(step, f->theta.x, &f->kept);
    memcpy(f->factored, f->theta.x, f->theta.free.count * sizeof(double));
    return f->has_factor;
}

static void learn(BmStep *step, double rate) {
    const BmFieldInfo *info = step->payload;
    *bm_values(step->chain->frame, info->rate) = rate;
    bm_step_kernel(step, info->learn);
    bm_step_kernel(step, info->coordinates.prepare);
}

/* Newton's method takes the field to its mode given theta, since the approximation at a point has the
 * density's slope and curvature there. The field then moves out to a typical point. */
static bool approach_mode(BmStep *step) {
    Field *f = step->own;
    size_t n = f->q.values.count;
    for (int round = 0; round < NEWTON_STEPS; round++) {
        learn(step, 1);
        if (!factor_here(step))
            return false;
        locate(step);
        double before = density_of_z(step, f->z), after = -INFINITY;
        for (int halving = 0; halving < HALVINGS && !(after >= before); halving++) {
            for (size_t i = 0; i < n; i++)
                f->scratch[i] = f->z[i] * (1 - ldexp(1, -halving));
            after = density_of_z(step, f->scratch);
        }
        if (!(after >= before))
            place(step, &f->kept, f->z);
        if (!(after > before + 0.1 + f->zero_sums.count * 5.0))
            break;
    }
    locate(step);
    double top = density_of_z(step, f->z);
    bm_random_normals(&step->chain->rng, f->scratch, n);
    if (!(density_of_z(step, f->scratch) > top - 2.0 * n - 20))
        place(step, &f->kept, f->z);
    return true;
}

/* From far out in the approximation's tail, rotations are rejected until their steps are tiny. Warm-up jumps.
 */
static void leave_the_tail(BmStep *step) {
    Field *f = step->own;
    size_t n = f->q.values.count;
    if (bm_dot(f->z, f->z, n) < 2.0 * n + 40)
        return;
    bm_random_normals(&step->chain->rng, f->scratch, n);
    if (density_of_z(step, f->scratch) > density_of_z(step, f->z))
        memcpy(f->z, f->scratch, n * sizeof *f->z);
    f->placed = false;
    f->state->learnt = 0;
}

static void run(BmStep *step, BmPhase phase, BmIteration *iteration) {
    Field *f = step->own;
    if (step->changed)
        bm_pack(&f->q.pilots, f->q.pilot);
    bool changed = bm_coordinates_enter(step, &f->theta, phase), warming = phase == BM_PHASE_WARMUP;
    if (phase == BM_PHASE_REPAIR) {
        bm_coordinates_commit(step, &f->theta);
        return;
    }
    bool first = f->state->sweeps++ == 0, ok = true;
    if (first && (warming || !step->chain->inherited) && !step->only) {
        ok = approach_mode(step);
    } else if (warming && f->state->sweeps < LEARNING_SHARE * step->chain->warmup) {
        learn(step, 3 / (3.0 + ++f->state->learnt));
        changed = true;
    }
    if (changed || !f->has_factor)
        ok = ok && factor_here(step);
    if (!ok) {
        bm_quadratic_blame(step, &f->q, f->kept.factor);
        return;
    }
    if (changed)
        locate(step);
    fill_tables(step, f->theta.x);
    if (warming && 2 * f->state->sweeps < step->chain->warmup)
        leave_the_tail(step);
    BmTarget target = target_of_z(step);
    f->state->logp = bm_rotate(&target, &f->state->rotation, &step->chain->rng, warming, f->z, f->scratch);
    f->placed = false;
    if (f->theta.sampler)
        bm_coordinates_move(step, &f->theta, f->theta.x, true, iteration);
    /* A search for theta's mode may leave it where it was not the last to be kept. */
    if (!same_point(f, f->theta.x, f->factored) && !factor_here(step)) {
        bm_quadratic_blame(step, &f->q, f->kept.factor);
        return;
    }
    if (!isfinite(f->state->logp) && phase == BM_PHASE_SAMPLE)
        bm_step_fail(step, "the density of %s is not finite at its current values", bm_step_title(step));
    bm_quadratic_check(step, f->kept.factor);
    place(step, &f->kept, f->z);
    bm_coordinates_commit(step, &f->theta);
}

static void retune(BmStep *step) {
    Field *f = step->own;
    bm_coordinates_retune(step, &f->theta);
    f->state->sweeps = 1;
    f->state->rotation.tuned /= 4;
}

/* Of theta and the field, by way of z, so that the check covers the way there and back. */
static double conditional(BmStep *step) {
    Field *f = step->own;
    bm_coordinates_enter(step, &f->theta, BM_PHASE_REPAIR);
    if (!factor_here(step))
        return NAN;
    locate(step);
    place(step, &f->kept, f->z);
    double logp = density_of_field(step);
    return logp - bm_step_kernel(step, f->theta.info->log_jacobian);
}

static double gradient_error(BmStep *step) {
    conditional(step);
    return bm_gradient_error(step->chain, target_of_z(step), ((Field *)step->own)->z);
}

const BmStepType bm_field_type = {.plan = plan,
                                  .create = create,
                                  .run = run,
                                  .retune = retune,
                                  .conditional = conditional,
                                  .gradient_error = gradient_error};
