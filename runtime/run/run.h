/* run.h: the part of `bmod sample`, and of a standalone sampler, that is the same for every model.
 *
 *     BmRunOptions options;
 *     command.options = own_options;
 *     command.more_options = bm_run_options(arena, &options);
 *     if (!bm_parse_options(arena, &command, argc, argv, &operands, &status)) return status;
 *     ... load the model and the data ...
 *     return bm_run_command(&command, &sampler, &options);
 */
#ifndef BMOD_RUN_RUN_H
#define BMOD_RUN_RUN_H
#include "runtime/base/options.h"
#include "runtime/posterior/summary.h"
#include "runtime/run/sampler.h"

/* A file to store in the run's folder, beside the draws. */
typedef struct {
    const char *name;
    const void *bytes;
    size_t size;
    /* If set, it is given `bytes` and writes the content, which the sampler's fingerprint must cover. */
    void (*write)(FILE *out, const void *bytes);
} BmRunFile;

/* For `first_chain`, `warmup`, `draws` or `thin`: not given, so the run decides. */
#define BM_AUTOMATIC SIZE_MAX

/* Chains `first`, `first` + 1, ... */
typedef struct {
    size_t first, count;
} BmChainRange;
enum { BM_MOST_PLANNED_CHAINS = 1000000 };

static inline bool bm_range_has(BmChainRange range, size_t number) {
    return number >= range.first && number - range.first < range.count;
}

/* How a summary is printed. */
typedef struct {
    bool json, all;
    double level; /* Of the intervals. */
} BmSummaryStyle;
#define BM_SUMMARY_OPTIONS(style)                                                                            \
    {"all", BM_OPTION_FLAG, &(style).all, NULL, "print every element of long arrays"},                       \
        {"level", BM_OPTION_NUMBER, &(style).level, "P", "of the intervals (default 0.95)"},                 \
        {"json", BM_OPTION_FLAG, &(style).json, NULL, "print the summary as JSON"}

typedef struct {
    size_t chains, first_chain, threads; /* `threads` 0 means every core. */
    size_t warmup, draws, thin;          /* `draws` counts those kept, in each chain. */
    size_t max_draws;                    /* The budget when `draws` is automatic. */
    BmSeed seed;
    BmStrings keep;
    const char *output, *coda;
    bool overwrite, resume, quiet;
    BmSummaryStyle style;

    /* Not options. */
    BM_LIST(BmRunFile) files; /* For the caller to add to. */
    size_t launched_chains;   /* If a launcher has split the run, the chains of all its processes; else 0. */
    size_t attempt;           /* Of a run that is resumed, as in BmChainSettings, */
    size_t saved_warmup;      /* its warm-up, which is otherwise BM_AUTOMATIC, */
    bool begun_open;          /* and whether it was begun with no number of draws. */
} BmRunOptions;

BmRunOptions bm_run_defaults(void);
/* The chains of this process. */
static inline BmChainRange bm_own_chains(const BmRunOptions *options) {
    return (BmChainRange){options->first_chain == BM_AUTOMATIC ? 1 : options->first_chain, options->chains};
}
/* The chains that the command asks for. */
static inline BmChainRange bm_planned_chains(const BmRunOptions *options) {
    return options->launched_chains ? (BmChainRange){1, options->launched_chains} : bm_own_chains(options);
}

/* Sets `options` to the defaults, and returns the table of options that fills it in. */
const BmOption *bm_run_options(BmArena *arena, BmRunOptions *options);

/* Samples, prints the summary, warnings and errors, and returns the exit status. Handles Ctrl-C meanwhile. */
BmExit bm_run_command(const BmCommand *command, const BmSampler *sampler, const BmRunOptions *given);
/* Prints a summary to standard output, and its warnings to standard error. */
void bm_report_summary(const BmPosterior *posterior, BmSummary *summary, BmSummaryStyle style);
#endif
