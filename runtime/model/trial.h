/* trial.h: a short chain, and what it shows of the place where it settled and of how well it mixes there. */
#ifndef BMOD_MODEL_TRIAL_H
#define BMOD_MODEL_TRIAL_H
#include "runtime/model/step.h"

enum { BM_TRIAL_WARMUP = 120, BM_TRIAL_DRAWS = 160, BM_TRIAL_POINTS = 80, BM_FEW_MONITORS = 8 };

/* A few cells of each unknown, on a scale on which they are roughly normal. */
typedef struct {
    int32_t array;
    size_t cell;
    bool logarithmic, discrete;
    bool weighed;      /* A step gives the probability of its array's values, given the rest. */
    double stands_for; /* So many cells of its array. */
} BmMonitor;
typedef BM_LIST(BmMonitor) BmMonitors;
/* By some step, and not drawn forward. */
bool bm_is_moved(const BmModel *model, int32_t array);
BmMonitors bm_choose_monitors(BmArena *arena, const BmModel *model);
double bm_monitor_value(const BmModelChain *chain, const BmMonitor *monitor);
void bm_monitor_set(BmModelChain *chain, const BmMonitor *monitor, double value);

/* The values of all unknowns, in a layout that is the same for every candidate. */
const double *bm_state_of(BmArena *arena, const BmModelChain *chain);
void bm_state_copy(const BmModelChain *chain, double *state);
/* The second also tells the steps. */
void bm_state_write(BmModelChain *chain, const double *state);
void bm_state_enter(BmModelChain *chain, const double *state);
/* The same for a chain that has had no start. */
void bm_chain_start_at(BmModelChain *chain, const double *state);
size_t bm_cells_in_state(const BmModel *model, int32_t array);
size_t bm_state_size(const BmModel *model);
typedef BM_LIST(const double *) BmStates;

typedef struct {
    double *mean, *sd;             /* Of each monitor. */
    double joint, joint_sd;        /* Of the joint log density. */
    double log_mass;               /* Rough, and but for a constant. */
    double mass_doubt;             /* By how much that may be too high. */
    BmStates starts;               /* Far apart within it. */
    size_t arrivals;               /* Of other chains. */
    size_t returns;                /* Of those, and of chains thrown from other modes. */
    BmStates draws;                /* If the model is small. */
    double sweep_cost, efficiency; /* Operations, and the least effective draws, for each sweep. */
    double lead;            /* How many times faster than that the single numbers and short arrays mix. */
    bool settled;           /* It mixed well enough for these figures to mean something. */
    bool climbing;          /* Its density began far below where it ended. */
    bool stuck;             /* Some continuous unknown never moved. */
    bool diverged, failed;  /* In some sweep; the second numerically. */
    const double *points;   /* If there are few monitors: their values in BM_TRIAL_POINTS draws. */
    double reach;           /* The squared distance from those within which most other draws lie. */
    bool straddles;         /* The points fall into two groups, */
    const double *sides[2]; /* of which these are one each. */
    const void *tuned;      /* The chain's state at the end. */
} BmTrial;

/* Whether the monitors' values are near some draw, which on a curved ridge says more than the mean and sd
 * can. True if it has no points. */
bool bm_trial_reaches(const BmTrial *trial, BmMonitors monitors, const double *values);

/* Gives a new chain, which has its steps, all that the trial's steps learnt. It has still to be given a
 * start. */
void bm_trial_bequeath(const BmTrial *trial, BmModelChain *chain);

/* Samples a chain that has warmed up, and goes on for longer if it mixes slowly. False if it fails or runs
 * out of work. */
bool bm_trial_sample(BmArena *arena, BmModelChain *chain, BmMonitors monitors, double sweep_cost,
                     BmTrial *trial);
/* Warms up a chain that has taken over from the trial, and replaces the trial's cost and efficiency by those
 * of so many draws, a multiple of 50. Leaves them if the chain fails or runs out of work. */
void bm_trial_repeat(BmModelChain *chain, BmMonitors monitors, size_t count, BmTrial *trial);
#endif
