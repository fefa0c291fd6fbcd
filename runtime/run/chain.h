/* chain.h: one chain of a run: its sampler, its record and its files. For engine.c. */
#ifndef BMOD_RUN_CHAIN_H
#define BMOD_RUN_CHAIN_H
#include "runtime/run/checkpoint.h"
#include "runtime/run/engine.h"

struct BmChain {
    BmArena *arena;
    BmRun *run;
    BmChainRecord record;
    BmPosition position;
    void *sampler;     /* NULL until it is needed. */
    const void *saved; /* The sampler's state at the checkpoint that a resumed chain starts from. */
    size_t saved_size;
    const double **values;
    double *kept_row, *running_row;
    BmChainWriter writer;
    uint64_t identity;
    const char *state_path, *results_path, *next_results_path;
    bool failed;
    BmError error;
};

/* Each of these sets `failed` and `error` on a failure. */
BmChain *bm_chain_new(BmRun *run, size_t number);
/* Goes back to the last checkpoint. Without a sound one the chain starts again, and gives the same draws. */
void bm_chain_resume(BmChain *chain);
/* Runs until the chain has the run's target number of draws, or is told to stop, and leaves a checkpoint. */
void bm_chain_advance(BmChain *chain);
void bm_chain_free(BmChain *chain);

/* The iterations between the chain and the run's target. */
size_t bm_chain_remaining(const BmChain *chain);
/* As in BmSampler; or 0. */
double bm_chain_sweep_cost(BmChain *chain);
#endif
