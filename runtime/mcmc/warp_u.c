#include "runtime/mcmc/warp_u.h"

#include "runtime/math/dense.h"
#include "runtime/math/normal.h"
#include "runtime/mcmc/block.h"
#include "runtime/mcmc/discrete.h"
#include "runtime/mcmc/lanes.h"

#include <math.h>
#include <string.h>

static const double FREEDOM = 6;
/* Standard deviations past a component's typical radius; and falls in log density. */
static const double BULK = 2, VALLEY_DEPTH = 1, SHOULDER_DEPTH = 4;
enum { WEIGHING_ROUNDS = 2, VALLEY_POINTS = 6, HILL_DRAWS = 80, MOST_FOLDED = 4 };

typedef struct {
    size_t first, end;
} Components;

struct BmWarpU {
    const BmMixture *mixture;
    BmTarget target;
    BmWarpU *inner;            /* If not NULL, the target is what that has folded. */
    bool holds;                /* As bm_warp_u_holds_component says. */
    Components moving;         /* Those whose terms make the sampler's target. */
    double *y, *x, *gradients; /* In all the target's coordinates. The last: a row for each component. */
    double *part, *standard;   /* In the mixture's. */
    double log_terms[BM_MOST_MODES], log_parts[BM_MOST_MODES];
};

static double *take_part(const BmMixture *m, const double *whole, double *part) {
    for (size_t i = 0; i < m->dimension; i++)
        part[i] = whole[m->axes[i]];
    return part;
}

static double *put_part(const BmMixture *m, const double *part, double *whole) {
    for (size_t i = 0; i < m->dimension; i++)
        whole[m->axes[i]] = part[i];
    return whole;
}

static BmComponent component_of(BmArena *arena, const double *parts, size_t count, size_t d) {
    BmComponent c = {BM_ARRAY(arena, double, d), .root = BM_ARRAY(arena, double, d *d)};
    bm_normal_moments(parts, count, d, c.centre, c.root);
    /* Few draws may not span the space. */
    for (size_t i = 0; i < d; i++)
        c.root[i * d + i] = c.root[i * d + i] * (count > 4 * d ? 1 + 1e-6 : 1.2) + 1e-200;
    if (!bm_cholesky(c.root, d))
        for (size_t i = 0; i < d * d; i++)
            c.root[i] = i % (d + 1) == 0;
    c.log_determinant = bm_cholesky_logdet(c.root, d) / 2;
    return c;
}

BmComponent bm_component_fit(BmArena *arena, const BmMixture *m, const double *points, size_t count,
                             size_t width) {
    BmArena *scratch = bm_arena_new();
    double *parts = BM_ARRAY(scratch, double, count * m->dimension);
    for (size_t n = 0; n < count; n++)
        take_part(m, points + n * width, parts + n * m->dimension);
    BmComponent component = component_of(arena, parts, count, m->dimension);
    bm_arena_free(scratch);
    return component;
}

static double log_sum_exp(const double *values, size_t count) {
    double shares[BM_MOST_MODES];
    return bm_log_sum(values, count, shares);
}

static BmNormal normal_of(const BmComponent *c, size_t d) {
    return (BmNormal){d, c->centre, c->root};
}

static bool is_in_bulk(const BmComponent *c, size_t d, const double *part, double *scratch) {
    return sqrt(bm_normal_standardise(normal_of(c, d), part, scratch)) < sqrt(d) + BULK;
}

BmComponent *bm_mixture_find(BmArena *scratch, BmMixture *m, const BmComponent *like) {
    double *standard = BM_ARRAY(scratch, double, m->dimension);
    for (BmComponent *c = m->components; c < m->components + m->count; c++)
        if (is_in_bulk(c, m->dimension, like->centre, standard) &&
            is_in_bulk(like, m->dimension, c->centre, standard))
            return c;
    return NULL;
}

/* The target, in the mixture's coordinates, outside the bulk of every component. */
typedef struct {
    const BmMixture *mixture;
    BmTarget target;
    double *whole, *scratch;
} Outside;

static double density_at(const Outside *o, const double *part) {
    return o->target.logp(o->target.context, put_part(o->mixture, part, o->whole));
}

static double density_outside(void *context, const double *x) {
    const Outside *o = context;
    for (size_t k = 0; k < o->mixture->count; k++)
        if (is_in_bulk(&o->mixture->components[k], o->mixture->dimension, x, o->scratch))
            return -INFINITY;
    return density_at(o, x);
}

static bool is_across_a_valley(const Outside *o, const double *x, double logp, const double *centre) {
    for (int part = 1; part < VALLEY_POINTS; part++) {
        for (size_t i = 0; i < o->mixture->dimension; i++)
            o->scratch[i] = x[i] + (centre[i] - x[i]) * part / VALLEY_POINTS;
        if (!(density_at(o, o->scratch) > logp - VALLEY_DEPTH))
            return true;
    }
    return false;
}

void bm_mixture_extend(BmArena *arena, BmArena *scratch, BmMixture *mixture, BmTarget target, BmRng *rng,
                       const double *x) {
    size_t d = mixture->dimension;
    Outside outside = {mixture, target, bm_copy(scratch, mixture->rest, target.dimension, sizeof *x),
                       BM_ARRAY(scratch, double, d)};
    double *at = take_part(mixture, x, BM_ARRAY(scratch, double, d)), logp = density_outside(&outside, at);
    bool apart = isfinite(logp) && mixture->count < BM_MOST_MODES;
    for (size_t k = 0; apart && k < mixture->count; k++) {
        const double *centre = mixture->components[k].centre;
        /* One skewed mode is better left unfolded. */
        bool shoulder = mixture->count > 1 && logp > density_at(&outside, centre) - SHOULDER_DEPTH;
        apart = shoulder || is_across_a_valley(&outside, at, logp, centre);
    }
    BmBlock *slices = apart ? bm_block_new(scratch, &(BmTarget){d, &outside, .logp = density_outside},
                                           (BmBlockOptions){BM_BLOCK_SLICE, .warmup = HILL_DRAWS / 2})
                            : NULL;
    if (!slices)
        return;
    double *draws = BM_ARRAY(scratch, double, HILL_DRAWS *d);
    for (size_t n = 0; n < HILL_DRAWS / 2 + HILL_DRAWS; n++) {
        bm_block_step(slices, rng, at, false);
        memcpy(draws + n % HILL_DRAWS * d, at, d * sizeof *at);
    }
    mixture->components[mixture->count++] = component_of(arena, draws, HILL_DRAWS, d);
}

/* At `part`: fills log w[k] q[k], and returns log q, both but for a constant. */
static double log_mixture(BmWarpU *w) {
    const BmMixture *m = w->mixture;
    for (size_t k = 0; k < m->count; k++) {
        const BmComponent *c = &m->components[k];
        double squares = bm_normal_standardise(normal_of(c, m->dimension), w->part, w->standard);
        w->log_parts[k] =
            c->log_weight - c->log_determinant - (FREEDOM + m->dimension) / 2 * bm_log1p(squares / FREEDOM);
    }
    return log_sum_exp(w->log_parts, m->count);
}

/* Adds the gradient of log r[own] by x, after log_mixture. */
static void add_share_gradient(BmWarpU *w, size_t own, double log_q, double *gradient) {
    const BmMixture *m = w->mixture;
    size_t d = m->dimension;
    for (size_t k = 0; k < m->count; k++) {
        double squares = bm_normal_standardise(normal_of(&m->components[k], d), w->part, w->standard);
        double by = (exp(w->log_parts[k] - log_q) - (k == own)) * (FREEDOM + d) / (FREEDOM + squares);
        bm_solve_lower_transposed(m->components[k].root, w->standard, d);
        for (size_t i = 0; i < d; i++)
            gradient[m->axes[i]] += by * w->standard[i];
    }
}

/* x[k](y), and its part. */
static void unfold(BmWarpU *w, size_t k, const double *y, double *x) {
    const BmMixture *m = w->mixture;
    bm_normal_place(normal_of(&m->components[k], m->dimension), take_part(m, y, w->standard), w->part);
    put_part(m, w->part, memcpy(x, y, w->target.dimension * sizeof *x));
}

/* Fills the terms of the density of y, and unless NULL their gradients by x. */
static double fold(BmWarpU *w, Components some, const double *y, double *gradients) {
    const BmMixture *m = w->mixture;
    for (size_t k = some.first; k < some.end; k++) {
        unfold(w, k, y, w->x);
        double *gradient = gradients ? gradients + k * w->target.dimension : NULL;
        double logp = gradient ? w->target.gradient(w->target.context, w->x, gradient)
                               : w->target.logp(w->target.context, w->x);
        double log_q = log_mixture(w);
        w->log_terms[k] = bm_log_density(logp + w->log_parts[k] - log_q + m->components[k].log_determinant);
        if (gradient)
            add_share_gradient(w, k, log_q, gradient);
    }
    return log_sum_exp(w->log_terms + some.first, some.end - some.first);
}

static double folded_density(void *context, const double *y) {
    return fold(context, ((BmWarpU *)context)->moving, y, NULL);
}

static double folded_gradient(void *context, const double *y, double *gradient) {
    BmWarpU *w = context;
    const BmMixture *m = w->mixture;
    size_t d = m->dimension, width = w->target.dimension;
    double logp = fold(w, w->moving, y, w->gradients);
    memset(gradient, 0, width * sizeof *gradient);
    for (size_t k = w->moving.first; k < w->moving.end; k++) {
        double share = exp(w->log_terms[k] - logp), *by_x = w->gradients + k * width;
        if (!(share > 0))
            continue;
        memset(w->part, 0, d * sizeof *w->part);
        for (size_t i = 0; i < d; i++)
            bm_add_multiple(w->part, by_x[m->axes[i]], m->components[k].root + i * d, i + 1);
        bm_add_multiple(gradient, share, put_part(m, w->part, by_x), width);
    }
    return logp;
}

static BmWarpU *warp_of_group(BmArena *arena, const BmMixture *mixture, BmTarget target) {
    BmWarpU *w = BM_NEW(arena, BmWarpU);
    *w = (BmWarpU){mixture,
                   target,
                   .moving = {0, mixture->count},
                   .y = BM_ARRAY(arena, double, target.dimension),
                   .x = BM_ARRAY(arena, double, target.dimension),
                   .gradients = BM_ARRAY(arena, double, target.dimension * mixture->count),
                   .part = BM_ARRAY(arena, double, mixture->dimension),
                   .standard = BM_ARRAY(arena, double, mixture->dimension)};
    return w;
}

BmWarpU *bm_warp_u_new(BmArena *arena, const BmMixture *mixture, BmTarget target, double *y) {
    BmWarpU *w = warp_of_group(arena, mixture, target);
    w->holds = mixture->count > MOST_FOLDED || mixture->next;
    while ((mixture = mixture->next)) {
        BmWarpU *outer = warp_of_group(arena, mixture, bm_warp_u_target(w));
        outer->inner = w;
        outer->holds = true;
        w = outer;
    }
    w->y = y;
    return w;
}

BmTarget bm_warp_u_target(BmWarpU *w) {
    return (BmTarget){w->target.dimension, w, folded_density,
                      .gradient = w->target.gradient ? folded_gradient : NULL};
}

double *bm_warp_u_point(BmWarpU *w) {
    return w->y;
}

bool bm_warp_u_holds_component(const BmWarpU *w) {
    return w->holds;
}

void bm_warp_u_enter(BmWarpU *w, BmRng *rng, const double *x) {
    const BmMixture *m = w->mixture;
    if (w->inner) {
        bm_warp_u_enter(w->inner, rng, x);
        x = w->inner->y;
    }
    int32_t k = 0;
    take_part(m, x, w->part);
    log_mixture(w);
    bm_draw_index(rng, w->log_parts, m->count, &k);
    bm_normal_standardise(normal_of(&m->components[k], m->dimension), w->part, w->standard);
    put_part(m, w->standard, memcpy(w->y, x, w->target.dimension * sizeof *x));
    if (w->holds)
        w->moving = (Components){k, k + 1};
}

void bm_warp_u_leave(BmWarpU *w, BmRng *rng, double *x) {
    int32_t k;
    fold(w, (Components){0, w->mixture->count}, w->y, NULL);
    if (!bm_draw_index(rng, w->log_terms, w->mixture->count, &k))
        return;
    unfold(w, k, w->y, w->inner ? w->inner->y : x);
    if (w->inner)
        bm_warp_u_leave(w->inner, rng, x);
}

/* The k-th term's integral over y is the mass that belongs to the component. The same draws serve them all.
 */
void bm_mixture_weigh(BmArena *arena, BmMixture *m, BmTarget target, BmRng *rng, size_t draws) {
    size_t d = m->dimension;
    BmWarpU *w = warp_of_group(arena, m, target);
    double *y = bm_copy(arena, m->rest, target.dimension, sizeof *y), *z = BM_ARRAY(arena, double, d);
    for (int round = 0; round < WEIGHING_ROUNDS; round++) {
        double masses[BM_MOST_MODES];
        for (size_t k = 0; k < m->count; k++)
            masses[k] = -INFINITY;
        for (size_t n = 0; n < draws / WEIGHING_ROUNDS; n++) {
            bm_random_normals(rng, z, d);
            double squares = bm_dot(z, z, d);
            fold(w, w->moving, put_part(m, z, y), NULL);
            for (size_t k = 0; k < m->count; k++)
                masses[k] = log_sum_exp((double[]){masses[k], w->log_terms[k] + squares / 2}, 2);
        }
        double total = log_sum_exp(masses, m->count);
        for (size_t k = 0; k < m->count && isfinite(total); k++)
            m->components[k].log_weight = fmax(masses[k] - total, -700);
    }
}
