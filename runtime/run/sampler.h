/* sampler.h: what a run needs from a model that is bound to its data.
 * Chains run on several threads at once, and a chain may move between threads from one call to the next.
 * Everything that a chain draws must follow from its BmChainSetup alone, and not from calls of `report`
 * or `save`. */
#ifndef BMOD_RUN_SAMPLER_H
#define BMOD_RUN_SAMPLER_H
#include "runtime/base/error.h"
#include "runtime/posterior/draws.h"

#include <stdint.h>

typedef struct {
    uint64_t seed;
    size_t number;      /* K, from 1: the chain's stream is bm_rng_seed(rng, seed, K). */
    size_t warmup;      /* How many iterations of warm-up come first; may be 0. */
    const bool *wanted; /* For each quantity, whether `report` is to give it. Outlives the chain. */
    size_t threads;     /* That the chain may use by itself, without changing its draws. */
} BmChainSetup;

/* Zeroed before each iteration. */
typedef struct {
    bool divergent;
    bool at_max_depth;
    int treedepth;
    /* These cost nothing where one block moves every unknown: its log density, and with NUTS its Hamiltonian.
     */
    bool has_logp, has_energy;
    double logp, energy;
} BmIteration;

/* What a sampler has settled on, and expects of a run. */
typedef struct {
    const char *plan;
    size_t warmup, first_draws;       /* For a run that is not told. */
    double sweep_cost, draw_cost;     /* In operations: of an iteration, and of an effective draw. */
    size_t shared_bytes, chain_bytes; /* The memory that the model holds, and that each chain will. */
    const char *modes;                /* Describes them, if there are several. */
    bool modes_doubtful; /* The chains move so slowly that these may be stretches of one ridge. */
    bool modes_apart;    /* A chain cannot be expected to move between them. */
    bool modes_missing;  /* There are more than the search could list, whatever the plan. */
    bool repeated;       /* It is an earlier attempt, but for a longer warm-up. */
} BmSchedule;

typedef struct {
    void *model;
    const char *name; /* For the `model` comment of the chains' files. */
    const BmQuantity *quantities;
    size_t n_quantities;
    /* Of the model, the data and whatever else decides the draws (the plan, starting values). */
    uint64_t fingerprint;

    /* A chain at its starting values, or NULL. The run puts "chain K: " before any error message. */
    void *(*create)(void *model, const BmChainSetup *setup, BmError *error);
    bool (*iterate)(void *chain, bool warmup, BmIteration *iteration, BmError *error);
    /* Refreshes each wanted quantity q and points values[q] at all its elements, until the next call on the
     * chain. `values` is the same array every time, so pointers that do not change may be set just once. */
    bool (*report)(void *chain, const double **values, BmError *error);
    /* Returns the size of the chain's state, and writes the state if `capacity` is enough. */
    size_t (*save)(void *chain, void *bytes, size_t capacity);
    /* Into a chain fresh from `create` with the same setup. The bytes have passed a checksum. */
    bool (*restore)(void *chain, const void *bytes, size_t size, BmError *error);
    /* Adds what the user should hear, so far, about this chain; the run itself reports divergences and tree
     * depth. May be NULL. */
    void (*warn)(void *chain, BmArena *arena, BmWarnings *warnings);
    void (*destroy)(void *chain);
    /* Before any chain is made, looks at the posterior and chooses how to sample it. It is `thorough` about
     * that for a run that may be long. Each later `attempt` is the next best way; false if there is none.
     * Chains of other attempts stay valid. May be NULL, or not be called. */
    bool (*prepare)(void *model, uint64_t seed, bool thorough, size_t attempt, BmSchedule *schedule);
    /* Spends about so many operations on the attempt after the last, and says whether `prepare` might find it
     * to cost less than `draw_cost`. What that finds is the same whether or not this was called. May be NULL.
     */
    bool (*might_improve)(void *model, double draw_cost, double most_work);
    /* The operations that a chain has taken for each iteration since warm-up. May be NULL. */
    double (*sweep_cost)(void *chain);
} BmSampler;
#endif
