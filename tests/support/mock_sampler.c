#include "tests/support/mock_sampler.h"

#include "runtime/math/random.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const Mock *mock;
    size_t number, size;
    /* The saved state starts here. */
    BmRng rng;
    size_t iteration;
    double m[6], z[2], coin, x[];
} Chain;

static void *create(void *model, const BmChainSetup *setup, BmError *error) {
    (void)error;
    const Mock *mock = model;
    size_t size = sizeof(Chain) + mock->width * sizeof(double);
    Chain *chain = calloc(1, size);
    *chain = (Chain){mock, setup->number, size - offsetof(Chain, rng), .m = {11}};
    bm_rng_seed(&chain->rng, setup->seed, setup->number);
    for (size_t i = 0; i < mock->width; i++)
        chain->x[i] = 1e9 + bm_random_normal(&chain->rng);
    return chain;
}

static bool iterate(void *state, bool warmup, BmIteration *iteration, BmError *error) {
    (void)warmup;
    Chain *chain = state;
    const Mock *mock = chain->mock;
    if (++chain->iteration == mock->fail_at)
        return BM_FAIL(error, "the mock failed");
    if (chain->iteration == mock->signal_at && chain->number == 2 && !mock->on_bad_plan)
        raise(mock->signal);
    *iteration = (BmIteration){.divergent = chain->iteration == mock->diverge_at, .treedepth = 3};
    double correlation = mock->on_bad_plan ? 0.99999 : mock->correlation,
           noise = sqrt(1 - correlation * correlation);
    for (size_t i = 0; i < mock->width; i++)
        chain->x[i] = 1e9 + correlation * (chain->x[i] - 1e9) + noise * bm_random_normal(&chain->rng);
    if (mock->stuck_together || mock->stuck_apart)
        chain->x[0] = mock->stuck_apart ? (double)chain->number : 1;
    for (int i = 1; i < 6; i++)
        chain->m[i] = (i < 3 ? 11 + i : 18 + i) + 0.01 * bm_random_normal(&chain->rng);
    chain->z[0] = (double)((mock->labels_stuck ? chain->number : bm_random_bits(&chain->rng)) % 2);
    chain->coin = bm_random_uniform(&chain->rng) < 0.25 ? 1 : 2;
    return true;
}

static bool report(void *state, const double **values, BmError *error) {
    (void)error;
    Chain *chain = state;
    memcpy(values, (const double *[]){chain->x, chain->m, chain->z, &chain->coin}, 4 * sizeof *values);
    return true;
}

static size_t save(void *state, void *bytes, size_t capacity) {
    Chain *chain = state;
    if (capacity >= chain->size)
        memcpy(bytes, (char *)chain + offsetof(Chain, rng), chain->size);
    return chain->size;
}

static bool restore(void *state, const void *bytes, size_t size, BmError *error) {
    (void)error;
    memcpy((char *)state + offsetof(Chain, rng), bytes, size);
    return true;
}

static void warn(void *state, BmArena *arena, BmWarnings *warnings) {
    const Chain *chain = state;
    if (chain->mock->warning)
        BM_PUSH(arena, *warnings, (BmWarning){chain->mock->warning, true});
}

static bool prepare(void *model, uint64_t seed, bool thorough, size_t attempt, BmSchedule *schedule) {
    (void)seed;
    (void)thorough;
    Mock *mock = model;
    if (attempt > 1U + mock->repeats)
        return false;
    mock->on_bad_plan = attempt == 0;
    bool repeated = mock->repeats && attempt == 1;
    *schedule = (BmSchedule){attempt && !repeated ? "good" : "bad",
                             1000,
                             1000,
                             .sweep_cost = 1e3,
                             .draw_cost = 2e4,
                             .repeated = repeated};
    schedule->warmup *= repeated ? 2 : 1;
    return true;
}

BmSampler mock_sampler(BmArena *arena, Mock *mock) {
    static const char *const sides[] = {"left", "right"}, *const faces[] = {"heads", "tails"};
    static const BmAxis m_axes[] = {{2, sides}, {3, NULL}}, z_axis = {2, NULL};
    static const bool reported[] = {true, true, true, false, true, true}, constant[6] = {true};
    mock->width += !mock->width;
    const BmQuantity quantities[] = {
        {"x", 1, .axes = bm_copy(arena, &(BmAxis){mock->width, NULL}, 1, sizeof(BmAxis))},
        {"m", 2, m_axes, .reported = reported, .constant = constant},
        {"z", 1, &z_axis, .discrete = true},
        {"coin", .outcomes = {2, faces}, .discrete = true},
    };
    return (BmSampler){mock,
                       "mock",
                       bm_copy(arena, quantities, BM_COUNT(quantities), sizeof *quantities),
                       BM_COUNT(quantities),
                       mock->width,
                       create,
                       iterate,
                       report,
                       save,
                       restore,
                       warn,
                       free,
                       .prepare = mock->has_bad_plan ? prepare : NULL};
}
