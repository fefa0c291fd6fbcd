/* choice.h: which of a model's candidates a run uses. Each is judged by a short chain, in counted operations
 * for each effective draw. A rival is loaded only if it might repay its price, so an easy model pays nothing.
 * The choice depends on the seed and the data, and not on the clock or on a chain's number. */
#ifndef BMOD_MODEL_CHOICE_H
#define BMOD_MODEL_CHOICE_H
#include "runtime/model/modes.h"

typedef enum {
    BM_UNTRIED,
    BM_UNFINISHED, /* Its trial ran out of work, so its cost is a guess. */
    BM_TRIED,
    BM_SEARCHED,
    BM_UNUSABLE,
    BM_GIVEN_UP, /* A run with it went badly, and it has no second chance left. */
} BmStanding;

typedef struct {
    BmStanding standing;
    BmModel *model;
    BmModes modes;
    double cost;   /* Of an effective draw, with penalties for trouble. */
    bool retried;  /* At greater length. */
    bool reopened; /* For a second search. */
    bool repeated; /* A run with it went badly, which may have been ill luck. */
    bool strayed;  /* Its first trial was in a negligible mode. */
    bool beaten;   /* It was cut short after another had finished. */
    const char *remark;
} BmEntry;

typedef struct BmChoice {
    BmArena *arena;
    uint64_t seed;
    bool thorough;
    BmEntry entries[BM_MOST_CANDIDATES];
    BM_LIST(BmEntry *) attempts; /* What each attempt at the run uses. */
    BmEntry *current;
    const BmEntry *greatest; /* The one that has found the greatest mode, or NULL. */
    bool choosing;           /* The next attempt. */
    double spent;            /* On trials for that. */
} BmChoice;

/* NULL if it cannot be carried out, or if its pilot takes more than so many operations. */
BmModel *bm_load_rival(const BmModel *model, size_t candidate, double allowance, BmError *error);
/* As in BmSampler. */
bool bm_might_improve(BmModel *model, double draw_cost, double most_work);
/* Settles `model->choice->current` for the attempt, counted from 0. False if no candidate is left. */
bool bm_choose(BmModel *model, uint64_t seed, bool thorough, size_t attempt, BmSchedule *schedule);
#endif
