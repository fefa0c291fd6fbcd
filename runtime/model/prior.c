#include "runtime/model/prior.h"

#include "runtime/base/memory.h"
#include "runtime/model/step.h"
#include "runtime/posterior/diagnostics.h"

#include <math.h>

enum { WARMUP = 1000 };
/* Rejection is given up after so many attempts at one draw, or so many operations, but not before the least.
 */
enum { LEAST_ATTEMPTS = 1000, MOST_ATTEMPTS = 200000 };
static const double MOST_WORK = 2e9;
/* A trial of rejection wants this many successes from a tenth of that, unless its first two succeed. */
enum { TRIAL_SUCCESSES = 10 };
/* A trial of the chain records so many states, of a few cells of each unknown, until they are worth enough.
 */
enum { RECORDS = 1000, CELLS_WATCHED = 16, LEAST_ESS = 100, WIDEST_SPACING = 1024 };
/* Between draws. Their correlation is then about exp(-2 times this). */
static const double AUTOCORRELATION_TIMES = 2.5;

static bool has_markov_chain(const BmModelChain *chain) {
    return chain->model->image->steps.count > (bm_forward_step(chain) ? 1 : 0);
}

/* Sweeps without the forward draws, which no other step reads. */
static bool advance(BmModelChain *chain, BmPhase phase, size_t sweeps) {
    bm_rest_forward_step(chain, true);
    for (size_t sweep = 0; sweep < sweeps && has_markov_chain(chain) && !chain->host.failed; sweep++)
        bm_sweep(chain, phase, &(BmIteration){0});
    bm_rest_forward_step(chain, false);
    return !chain->host.failed;
}

typedef struct {
    int32_t array;
    size_t cell;
    double *record;
} Watched;
typedef BM_LIST(Watched) WatchedCells;

static WatchedCells choose_watched(BmArena *arena, const BmModel *model) {
    WatchedCells watched = {0};
    for (int32_t array = 0; array < model->image->arrays.count; array++) {
        size_t cells = model->arrays[array].flags & BM_ARRAY_UNKNOWN ? bm_array_cells(model, array) : 0;
        for (size_t cell = 0; cell < cells; cell += 1 + (cells - 1) / CELLS_WATCHED)
            BM_PUSH(arena, watched, (Watched){array, cell, BM_ARRAY(arena, double, RECORDS)});
    }
    return watched;
}

static bool record_states(BmModelChain *chain, WatchedCells watched, size_t spacing) {
    for (size_t i = 0; i < RECORDS; i++) {
        if (!advance(chain, BM_PHASE_SAMPLE, spacing))
            return false;
        BM_EACH(w, watched)
            w->record[i] = bm_values(chain->frame, w->array)[w->cell];
    }
    return true;
}

/* Cells that are drawn forward stand still meanwhile, and so have no ESS. */
static double least_ess(BmDiagnostics *work, WatchedCells watched, int32_t *array) {
    double least = RECORDS;
    BM_EACH(w, watched) {
        BmStatistics statistics = bm_diagnose(work, w->record);
        double ess = fmin(statistics.ess_bulk, statistics.ess_tail);
        if (ess < least) {
            least = ess;
            *array = w->array;
        }
    }
    return least;
}

static bool choose_thin(BmArena *arena, BmPrior *prior, BmError *error) {
    BmModelChain *chain = prior->chain;
    WatchedCells watched = choose_watched(arena, chain->model);
    BmDiagnostics *work = bm_diagnostics_new(arena, 1, RECORDS, NULL);
    if (!work)
        return bm_fail_out_of_memory(error);
    int32_t slowest = 0;
    for (size_t spacing = 1; spacing <= WIDEST_SPACING && chain->host.work < MOST_WORK; spacing *= 4) {
        if (!record_states(chain, watched, spacing))
            return BM_FAIL(error, "%s", chain->host.error.message);
        double ess = least_ess(work, watched, &slowest);
        prior->thin = (size_t)ceil(AUTOCORRELATION_TIMES * (double)spacing * RECORDS / ess);
        if (ess >= LEAST_ESS)
            return true;
    }
    return BM_FAIL(
        error,
        "%s must be drawn by a Markov chain, which moves too slowly to give independent draws; build "
        "the requirement into a distribution, or accept correlated draws by giving --thin",
        bm_image_text(chain->model->image, chain->model->arrays[slowest].name));
}

static bool warm_up(BmArena *arena, BmPrior *prior, BmError *error) {
    BmModelChain *chain = prior->chain;
    if (!has_markov_chain(chain))
        prior->thin = 1;
    if (!advance(chain, BM_PHASE_WARMUP, WARMUP))
        return BM_FAIL(error, "%s", chain->host.error.message);
    return prior->thin || choose_thin(arena, prior, error);
}

bool bm_prior_start(BmArena *arena, BmPrior *prior, BmError *error) {
    const BmSampler *sampler = &prior->sampler;
    bool *wanted = BM_ARRAY(arena, bool, sampler->n_quantities);
    for (size_t q = 0; q < sampler->n_quantities; q++)
        wanted[q] = true;
    prior->values = BM_ARRAY(arena, const double *, sampler->n_quantities);
    /* Only a trial shows whether the first of several plans is accurate. */
    if (((const BmModel *)sampler->model)->image->candidates.count > 1)
        sampler->prepare(sampler->model, prior->seed, false, 0, &(BmSchedule){0});
    BmChainSetup setup = {.seed = prior->seed, .number = 1, .warmup = WARMUP, .wanted = wanted};
    prior->chain = sampler->create(sampler->model, &setup, error);
    if (!prior->chain)
        return false;
    if (warm_up(arena, prior, error))
        return true;
    sampler->destroy(prior->chain);
    return false;
}

typedef enum { DRAWN, REJECTED, BROKEN } Attempt;

static Attempt attempt_draw(const BmPrior *prior) {
    BmModelChain *chain = prior->chain;
    chain->host.failed = false;
    if (!advance(chain, BM_PHASE_SAMPLE, prior->thin - 1))
        return BROKEN;
    return bm_sweep(chain, BM_PHASE_SAMPLE, &(BmIteration){0}) ? DRAWN : REJECTED;
}

bool bm_prior_is_often_possible(BmPrior *prior, size_t draws) {
    const BmHost *host = &((BmModelChain *)prior->chain)->host;
    /* Many draws can afford fewer attempts each, but a chain would take some dozens of sweeps too. */
    double share = fmin(1, 1000 / (double)draws) / 10, most_work = host->work + share * MOST_WORK;
    size_t successes = 0;
    for (size_t attempts = 0; successes < TRIAL_SUCCESSES; attempts++) {
        bool is_spent = (double)attempts > share * MOST_ATTEMPTS || host->work > most_work;
        if (attempts > LEAST_ATTEMPTS / 2 && is_spent)
            return false;
        successes += attempt_draw(prior) == DRAWN;
        if (attempts == 1 && successes == 2)
            break;
    }
    return true;
}

static bool report(BmPrior *prior, BmError *error) {
    const BmHost *host = &((BmModelChain *)prior->chain)->host;
    uint64_t failures = host->numerical_failures;
    if (!prior->sampler.report(prior->chain, prior->values, error))
        return false;
    return host->numerical_failures == failures || BM_FAIL(error, "%s", host->numerical_failure);
}

bool bm_prior_draw(BmPrior *prior, BmError *error) {
    const BmHost *host = &((BmModelChain *)prior->chain)->host;
    double most_work = host->work + MOST_WORK;
    size_t attempts = 0;
    for (; attempts < LEAST_ATTEMPTS || (attempts < MOST_ATTEMPTS && host->work < most_work); attempts++) {
        Attempt attempt = attempt_draw(prior);
        if (attempt == DRAWN)
            return report(prior, error);
        if (attempt == BROKEN)
            return BM_FAIL(error, "%s", host->error.message);
        prior->n_rejected++;
    }
    return BM_FAIL(error, "%s\nNone of %zu draws from the prior was possible.", host->error.message,
                   attempts);
}
