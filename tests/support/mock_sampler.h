/* mock_sampler.h: a sampler with known behaviour and faults to order. Its quantities are
 *   x[width]    each 1e9 + an AR(1) series of unit variance
 *   m[Side, 3]  10 * row + column + a little noise; m[right,1] does not exist and m[left,1] is a constant
 *   z[2]        discrete, 0 or 1
 *   coin        heads (1) a quarter of the time, else tails (2) */
#ifndef BMOD_TESTS_MOCK_SAMPLER_H
#define BMOD_TESTS_MOCK_SAMPLER_H
#include "runtime/run/sampler.h"

typedef struct {
    size_t width; /* 0 means 1. */
    double correlation;
    bool stuck_together, stuck_apart; /* x[1] never moves. */
    bool labels_stuck;                /* z[1] keeps a value of the chain's own. */
    size_t diverge_at, fail_at;       /* An iteration, from 1; 0 for never. */
    size_t signal_at;                 /* Chain 2 then raises `signal`. */
    int signal;
    const char *warning;
    bool has_bad_plan; /* Its first plan promises well and hardly moves. It raises no signal. */
    bool repeats;      /* It offers that plan a second time, when it works. */
    bool on_bad_plan;
} Mock;

BmSampler mock_sampler(BmArena *arena, Mock *mock);
#endif
