/* diagnostics.h: the figures for one scalar's draws. They agree with R's `posterior` package, except that
 * the MCSE is greater where the tails are heavy (tails.h). */
#ifndef BMOD_POSTERIOR_DIAGNOSTICS_H
#define BMOD_POSTERIOR_DIAGNOSTICS_H
#include "runtime/base/arena.h"

/* With fewer draws in a chain there is no R-hat, ESS or MCSE. */
enum { BM_FEWEST_DRAWS = 8 };

/* A figure that the draws do not define is NaN. */
typedef struct {
    double mean, sd;
    double mcse;                 /* Infinite if the distribution seems to have no mean. */
    double lower, median, upper; /* The 2.5%, 50% and 97.5% quantiles. */
    double ess_bulk, ess_tail, rhat;
    double kurtosis; /* 3 for a normal distribution. */
    bool has_nan;
    bool constant;  /* All draws are equal, but for rounding. */
    size_t n_still; /* Chains that never moved. */
} BmStatistics;

BmStatistics bm_no_statistics(void);
/* Whether values from `least` to `most` differ by a few units in the last place at most. */
bool bm_only_rounding(double least, double most);

/* Working memory for one thread, for draws of one shape. `sibling`, if not NULL, has the same shape and
 * shares its table of normal scores. NULL if the memory is not there. */
typedef struct BmDiagnostics BmDiagnostics;
BmDiagnostics *bm_diagnostics_new(BmArena *arena, size_t n_chains, size_t n_draws,
                                  const BmDiagnostics *sibling);
/* `draws` holds one chain after another. */
BmStatistics bm_diagnose(BmDiagnostics *work, const double *draws);
#endif
