/* warp_u.h: a target with several modes, folded into one (Wang, Jones and Meng, 2022, "Warp bridge
 * sampling").
 *
 * A mixture q = sum w[k] q[k] has a component near each mode, and x[k](y) = centre[k] + L[k] y maps a
 * standard point y to each. The density of y is the sum over k of p(x[k]) r[k](x[k]) det L[k], where r[k] =
 * w[k] q[k] / q. It has one mode, so any sampler can move y, and k is then drawn exactly. The mixture decides
 * only how well that works: the draws are from p whatever it is. Components are Student's t.
 *
 * Groups of coordinates that have modes of their own are each given a mixture, and folded in turn. */
#ifndef BMOD_MCMC_WARP_U_H
#define BMOD_MCMC_WARP_U_H
#include "runtime/base/arena.h"
#include "runtime/math/random.h"
#include "runtime/mcmc/target.h"

enum { BM_MOST_MODES = 64 };

typedef struct {
    double *centre, *root; /* L, by rows. */
    double log_weight, log_determinant;
    size_t sightings; /* How often a search has come upon it. */
} BmComponent;

typedef struct BmMixture {
    size_t dimension, count;
    const size_t *axes;     /* Its coordinates among the target's. */
    const double *rest;     /* A point of the target: where the others are held while it is fitted. */
    struct BmMixture *next; /* For another group. */
    BmComponent components[BM_MOST_MODES];
} BmMixture;

/* With the moments of these points of the target, in the mixture's coordinates. */
BmComponent bm_component_fit(BmArena *arena, const BmMixture *mixture, const double *points, size_t count,
                             size_t width);
/* The component that stands for the same mode as this one, or NULL. */
BmComponent *bm_mixture_find(BmArena *scratch, BmMixture *mixture, const BmComponent *like);
/* Adds one for the hill on which x stands, if no component accounts for it. */
void bm_mixture_extend(BmArena *arena, BmArena *scratch, BmMixture *mixture, BmTarget target, BmRng *rng,
                       const double *x);
/* Gives each component its share of the target's mass, by importance sampling. */
void bm_mixture_weigh(BmArena *arena, BmMixture *mixture, BmTarget target, BmRng *rng, size_t draws);
/* In operations, beside the target's: of all its terms at one point. */
static inline double bm_mixture_cost(const BmMixture *mixture) {
    return (double)mixture->count * mixture->count * (40 + mixture->dimension * mixture->dimension);
}

typedef struct BmWarpU BmWarpU;
/* `y` is the caller's room for the standard point. */
BmWarpU *bm_warp_u_new(BmArena *arena, const BmMixture *mixture, BmTarget target, double *y);
BmTarget bm_warp_u_target(BmWarpU *warp);
double *bm_warp_u_point(BmWarpU *warp);
/* The sum costs the square of the number of components. With many, y moves within the term of the one that x
 * was entered by, so the target changes, and every move must begin by entering. */
bool bm_warp_u_holds_component(const BmWarpU *warp);
/* Draws y given x, and x given y. */
void bm_warp_u_enter(BmWarpU *warp, BmRng *rng, const double *x);
void bm_warp_u_leave(BmWarpU *warp, BmRng *rng, double *x);
#endif
