/* modes.h: the search for the posterior's modes, by many short chains from starts as wide as the prior. A
 * chain that reaches a known mode stops there. One that does not has found another, which is weighed by its
 * mass. */
#ifndef BMOD_MODEL_MODES_H
#define BMOD_MODEL_MODES_H
#include "runtime/mcmc/warp_u.h"
#include "runtime/model/symmetry.h"

/* The chains of the search have streams that no chain of a run has. */
#define BM_SEARCH_STREAM ((uint64_t)1 << 40)
/* From this cost of a sweep, chains take over what the first has learnt, and start nearer. */
#define BM_DEAR_SWEEP 1e5
/* In operations: to write one draw and diagnose it. */
#define BM_KEEPING 2000.0
/* A rough mass this far below the greatest, in logs and beside its noise, is negligible. */
#define BM_NEGLIGIBLE_MASS 12.0

typedef struct BmModes {
    BmArena *arena;
    BmModel *model;
    uint64_t seed;
    BmMonitors monitors;
    BM_LIST(BmTrial) found; /* After the search: those that count, the greatest first. */
    BmStates outposts;      /* Places of high density, outside those, that chains passed through. */
    BmStates scattered;     /* The monitors' values at points as wide as the prior. */
    const struct BmFarMoves *far_moves; /* Or NULL. */
    const BmSymmetry *symmetry;         /* If not NULL, the modes are in its one order. */
    const char *unsound;                /* As in some chain's host. */
    size_t n_starts;
    bool near;                /* Starts lie within a few units of the priors' centres. */
    bool local;               /* Starts are taken from a mode, so coming back to it shows nothing. */
    const double *origin;     /* The means of that mode. */
    bool racing;              /* A chain that will not finish within its allowance is of no use. */
    bool timid;               /* Warm-up is too short to learn a jump. */
    double work, allowance;   /* In all, and for the current chain. */
    double sweep_cost;        /* Of the last chain's last sweeps, if it ran out of work. */
    BmModelChain *unfinished; /* The first chain, if it ran out of work. */
    size_t sweeps;            /* Of its warm-up. */
    BmError error;            /* Of the last chain that failed. */
    /* After a search that found several: */
    const BmMixture **mixtures; /* For each step, or NULL. */
    bool connected;             /* The steps move between them all. */
    double passage;             /* If only far moves do: its chance in a sweep. Otherwise 0. */
    bool grouped;               /* Groups have modes of their own; `found` holds some combinations. */
    const double *unvisited;    /* A state in a better combination, or NULL. */
    bool incomplete, too_many;  /* Some that count were not met; or do not fit in a mixture. */
    double *shares;             /* Of the mass, if they are connected and not grouped. */
} BmModes;

BmModes bm_modes_new(BmArena *arena, BmModel *model, uint64_t seed);
/* Runs one more chain, from the given state or else from a wide start. `most_work` may be 0. */
void bm_modes_explore(BmModes *modes, const double *start, double most_work);
/* Goes on with the unfinished chain, or releases it. */
void bm_modes_resume(BmModes *modes, double most_work);
void bm_modes_abandon(BmModes *modes);
/* A chain in the first mode that has taken over from its trial, or NULL. The caller releases it. */
BmModelChain *bm_modes_heir(const BmModes *modes, size_t warmup);
/* Measures again how the chain of the first mode mixes, over so many draws. */
void bm_modes_retry(BmModes *modes, size_t draws);
/* Whether the model has few unknowns, and a sweep costs little. */
bool bm_modes_are_cheap(const BmModes *modes);
/* Whether a joint log density is like that of the first mode, or higher. */
bool bm_modes_is_high(const BmModes *modes, double joint);
/* Whether these values of the monitors are near a mode that straddles no gap. */
bool bm_modes_explain(const BmModes *modes, const double *values);
/* Whether the chain lies within a few standard deviations of this mode; or of some mode. */
bool bm_mode_holds(const BmModes *modes, const BmTrial *mode, const BmModelChain *chain);
bool bm_modes_contain(const BmModes *modes, const BmModelChain *chain);
static inline const BmMixture *bm_modes_of_step(const BmModes *modes, size_t step) {
    return modes && modes->mixtures ? modes->mixtures[step] : NULL;
}
/* Gives a chain its steps and puts it where the chain with this number, from 1, is to begin. One that
 * `inherits` takes over what the trial of its mode has learnt. A run's chain prefers starting values that the
 * user gave. */
bool bm_modes_start(const BmModes *modes, BmModelChain *chain, size_t number, bool inherits, BmError *error);

/* modes_search.c: explores until so many more operations have been spent, and weighs what has been found. */
void bm_modes_search(BmModes *modes, double budget);

/* modes_text.c: says where they differ most. NULL if one has nearly all the mass. */
const char *bm_modes_text(BmArena *arena, const BmModes *modes);
/* NULL unless modes that count seem to be missing. */
const char *bm_missing_modes_text(BmArena *arena, const BmModes *modes);

/* jumps.c: fits the mixtures, if the steps allow. Keeps those of the first `n_great` modes that prove to
 * count. */
void bm_modes_connect(BmModes *modes, size_t n_great);
#endif
