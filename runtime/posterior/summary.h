/* summary.h: the figures for every recorded element of a run, and the verdict on its convergence. */
#ifndef BMOD_POSTERIOR_SUMMARY_H
#define BMOD_POSTERIOR_SUMMARY_H
#include "runtime/base/json_writer.h"
#include "runtime/posterior/draws.h"
#include "runtime/posterior/plot.h"

#define BM_RHAT_LIMIT 1.01
/* Looser, since running moments serve arrays so large that some element would pass 1.01 by chance. */
#define BM_RUNNING_RHAT_LIMIT 1.1
#define BM_LEAST_ESS 400
#define BM_USUAL_LEVEL 0.95
/* A warning begins so, which is how a saved run is known to be one of these. */
#define BM_APPROXIMATE_DRAWS "these draws are from a Laplace approximation, not from the posterior itself"

/* From harmless to worst. */
typedef enum { BM_FINE, BM_UNDIAGNOSED, BM_LOW_ESS, BM_HIGH_RHAT, BM_STUCK, BM_NOT_A_NUMBER } BmTrouble;

typedef struct {
    const BmQuantity *quantity;
    size_t element;
    bool running;
    BmTrouble trouble;
    BmStatistics statistics;
    double *shares; /* For a kept element with labelled values, the share of the draws at each; or NULL. */
    BmSpark spark;  /* Of a kept element. */
} BmSummaryRow;

typedef struct {
    BM_LIST(BmSummaryRow) rows; /* The kept elements, then the running ones. */
    /* What the figures rest on: unfinished chains are cut to one length, and the shortest may be left out. */
    size_t n_chains, n_draws, stride;
    double level; /* Of the intervals; 0 is the usual one. */
    bool unequal;
    bool converged;
    bool could_improve; /* Some fault is of a kind that more draws may cure. */
    BmWarnings warnings;
} BmSummary;

bool bm_summarise(BmArena *arena, const BmPosterior *posterior, size_t threads, BmSummary *summary,
                  BmError *error);
/* For the verdict alone, and much quicker: an element whose moments clear it gets no other figures. */
bool bm_screen(BmArena *arena, const BmPosterior *posterior, size_t threads, BmSummary *summary,
               BmError *error);
/* To see whether more draws are needed: elements of arrays whose moments look well count as constants, unless
 * they were in trouble in the earlier summary, which may be NULL. */
bool bm_glance(BmArena *arena, const BmPosterior *posterior, size_t threads, const BmSummary *earlier,
               BmSummary *summary, BmError *error);

/* The draws that a kept row's figures rest on. */
BmSeries bm_summary_series(BmArena *arena, const BmPosterior *posterior, const BmSummary *summary,
                           const BmSummaryRow *row);

/* level.c */
bool bm_check_level(double level, BmError *error);
void bm_summary_set_level(const BmPosterior *posterior, BmSummary *summary, double level);
/* "q5" and "q95" for 0.9. */
typedef struct {
    char lower[24], upper[24];
} BmIntervalNames;
BmIntervalNames bm_interval_names(double level);

/* The lesser of the bulk and tail ESS. */
double bm_least_ess(const BmSummaryRow *row);
/* Whether a single number, or an element of a short array, has so long a tail that its standard deviation
 * needs more than the least ESS. */
bool bm_has_rough_spread(const BmSummary *summary);
/* Sets each row's trouble, the warnings and the verdict. bm_summarise calls it. */
void bm_judge(BmArena *arena, const BmPosterior *posterior, BmSummary *summary);
/* Those warnings that need no summary: divergences, tree depth, and the samplers' own. */
BmWarnings bm_chain_warnings(BmArena *arena, const BmPosterior *posterior);

/* A row's figures as a table shows them: to the digits that vary, and with only the lesser ESS. */
enum { BM_TABLE_COLUMNS = 8, BM_FIGURE_CHARS = 32 };
extern const char *const BM_TABLE_HEADINGS[BM_TABLE_COLUMNS];
typedef struct {
    char cells[BM_TABLE_COLUMNS][BM_FIGURE_CHARS];
} BmFigures;
BmFigures bm_format_figures(const BmSummaryRow *row);

/* Every element, in order. */
void bm_print_summary(FILE *out, const BmSummary *summary);
/* Single numbers first, and with as many of the longest arrays folded to a line as it takes to fit a screen.
 */
void bm_print_overview(FILE *out, const BmSummary *summary);
/* Adds members to an open object. */
void bm_summary_json(BmJson *json, const BmSummary *summary);
void bm_print_warnings(FILE *out, const BmWarnings *warnings);
#endif
