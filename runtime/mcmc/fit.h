/* fit.h: Metropolis-Hastings from a fitted proposal, at about one evaluation a step.
 *
 * The proposal is independent along the axes of a frame, bent by a warp, with a table of quantiles for each
 * and power-law tails. A table comes from profiles of the density along its axis through several draws: their
 * mean is the marginal, skew and all, with next to no noise. Each coordinate is drawn afresh from one half of
 * its table, usually the half that it is not in now. That choice is symmetric, so the acceptance ratio is
 * that of an independence sampler, yet successive draws are antithetic while their distances from the medians
 * are not.
 *
 * Such a chain sticks where the target outweighs the proposal. So a slice along one line follows, with a
 * chance c(x) that grows with that weight; it samples the density times c, which keeps the whole reversible.
 */
#ifndef BMOD_MCMC_FIT_H
#define BMOD_MCMC_FIT_H
#include "runtime/mcmc/frame.h"
#include "runtime/mcmc/walker.h"
#include "runtime/mcmc/warp.h"

enum { BM_FIT_MAX_DIMENSION = 32, BM_FIT_CELLS = 256, BM_PROFILE_BINS = 384 };

/* Cells of equal probability, uniform inside. The outer two are the tails, whose widths give their scales. */
typedef struct {
    double edge[BM_FIT_CELLS + 1], log_width[BM_FIT_CELLS];
} BmFitAxis;

typedef struct {
    double e[BM_FIT_MAX_DIMENSION];
    double log_proposal;
    uint32_t upper_halves; /* A bit for each axis. */
} BmFitPoint;

typedef struct {
    BmFitPoint points[2];
    int current;
    bool located; /* The current point is up to date. Whoever else moves the walker clears this. */
    double usual_weight, tuned; /* A running log of target over proposal, and how many steps it has seen. */
    bool drifts;  /* The caller's note that other steps change the target, and with it its constant. */
    double power; /* Of the profiles. */
    BmWarp warp;
} BmFitState;

typedef struct {
    BmFrame frame;
    BmFitState *state;
    BmFitAxis *axes;
    double *mass; /* The profiles so far: BM_PROFILE_BINS for each axis. */
    double *grid; /* Scratch: the edges of those bins. */
} BmFit;

void bm_fit_lay_out(BmFit *fit, size_t dimension, BmLayout *state, BmLayout *scratch);
/* Adopts a frame, with no warp, and forgets all profiles. Too narrow a proposal sticks, so those to come are
 * raised to the power 1 - flattening / sqrt(dimension). */
void bm_fit_begin(BmFit *fit, const BmFrame *frame, double flattening);
/* Fits the warp round distinct draws. `scratch` has room for them and for bm_warp_scratch. */
void bm_fit_bend(BmFit *fit, BmWalker *walker, const double *draws, size_t count, double *scratch);
/* Adds the profiles through the walker's point, at 10 to 100 evaluations an axis. False if a lone axis has
 * mass beyond the reach of its table. */
bool bm_fit_profile(BmFit *fit, BmWalker *walker);
/* Makes the tables; an axis with no profile gets the standard normal's. */
void bm_fit_finish(BmFit *fit);
/* One step from a point of finite density. Returns the logarithm of the proposal's acceptance ratio. */
double bm_fit_step(BmFit *fit, BmWalker *walker, bool warming);
#endif
