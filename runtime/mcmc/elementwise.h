/* elementwise.h: one chain's sampler for conditionally independent scalars, which move in lockstep so that
 * one vectorised call evaluates them all. Each element adapts on its own for `warmup` steps, then freezes.
 * A real element with bounds moves on the log or logit scale. Steps never allocate. */
#ifndef BMOD_MCMC_ELEMENTWISE_H
#define BMOD_MCMC_ELEMENTWISE_H
#include "runtime/base/arena.h"
#include "runtime/math/random.h"

typedef struct {
    size_t count;
    void *context;
    /* logp[i] is the log density of x[i] on its own scale, whatever the other elements are. NaN and +inf
     * count as -inf. Proposals lie within the bounds, strictly so for reals. Both vectors are the sampler's
     * own, with room for `count` rounded up to a multiple of 8. */
    void (*evaluate)(void *context, const double *x, double *logp);
    /* Unless NULL, elements of (0, 1) or (0, inf) may underflow. Such a one is DBL_MIN, with its logarithm
     * here: for a step to begin from, for `evaluate`, and as the result. */
    double *logarithms;
} BmElements;

typedef enum {
    /* Stepping out and shrinkage. The slowest element sets the number of calls, so it suits few elements. */
    BM_ELEMENTS_SLICE,
    /* Three calls a step: the current point and two proposals. The second is a two-humped random walk. The
     * first comes from a fitted Student-t for elements that accepted it often in warm-up, and walks
     * otherwise. */
    BM_ELEMENTS_METROPOLIS,
    /* Slices over whole numbers, held as doubles. The bounds are inclusive. */
    BM_ELEMENTS_INTEGER,
} BmElementsMethod;

typedef struct BmElementwise BmElementwise;

/* Copies `elements`. NULL if the memory is not there. */
BmElementwise *bm_elementwise_new(BmArena *arena, const BmElements *elements, BmElementsMethod method,
                                  size_t warmup);

/* Updates `x` in place. `lower` and `upper` hold a bound for each element, which may be infinite and may
 * differ from step to step; NULL means none. An element at -inf searches outward for a feasible value.
 * Returns how many are still at -inf. The last point evaluated is in general not the new `x`. */
size_t bm_elementwise_step(BmElementwise *sampler, BmRng *rng, double *x, const double *lower,
                           const double *upper);

/* Everything that steps change, free of pointers, to save or to overwrite. */
void *bm_elementwise_state(BmElementwise *sampler, size_t *bytes);
#endif
