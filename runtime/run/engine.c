#include "runtime/run/engine.h"

#include "runtime/base/memory.h"
#include "runtime/base/parallel.h"
#include "runtime/run/chain.h"
#include "runtime/run/folder.h"
#include "runtime/run/manifest.h"

#include <math.h>
#include <string.h>

enum {
    DEFAULT_WARMUP = 1000,
    FIRST_DRAWS = 1000,
    MOST_CHAINS = 10000,
    MOST_STORED_VALUES = 1 << 22, /* About 80 MB of text. */
};
static const double MOST_ITERATIONS = 1e15;
/* A plan is changed if an effective draw costs this many times what its trial showed, and the run would take
 * this many operations or else fail. */
static const double DISAPPOINTMENT = 3, PATIENCE = 24, WORTH_CHANGING = 2e8;
/* But not for one whose trial was this many times worse. */
static const double MOST_SETBACK = 100;
/* In operations: until then, a run that has converged goes on for the sake of a long tail. */
static const double AFFORDABLE = 4e8;
enum { FEWEST_TELLING = 40, FAIR_TRIAL = 4, WIDE = 16 };

static size_t or_default(size_t value, size_t fallback) {
    return value == BM_AUTOMATIC ? fallback : value;
}

static bool check_options(const BmRunOptions *options, BmError *error) {
    if (options->resume && options->overwrite)
        return BM_FAIL(error, "--resume and --overwrite exclude each other");
    if (options->resume && !options->output)
        return BM_FAIL(error, "--resume needs --output, to say which run");
    if (options->chains > MOST_CHAINS)
        return BM_FAIL(error, "--chains may be at most %d", MOST_CHAINS);
    if (options->launched_chains > BM_MOST_PLANNED_CHAINS)
        return BM_FAIL(error, "--chains may be at most %d, over all ranks", BM_MOST_PLANNED_CHAINS);
    if ((double)or_default(options->draws, options->max_draws) * (double)or_default(options->thin, 1) >
        MOST_ITERATIONS)
        return BM_FAIL(error, "--draws times --thin may be at most %g", MOST_ITERATIONS);
    return true;
}

static bool select_quantities(BmRun *run, BmError *error) {
    const BmSampler *sampler = run->sampler;
    BmStorage *storage = BM_ARRAY(run->arena, BmStorage, sampler->n_quantities);
    const BmQuantity *quantities = sampler->quantities;
    if (!bm_choose_storage(run->arena, &quantities, sampler->n_quantities, run->options.keep.items,
                           run->options.keep.count, storage, error))
        return false;
    bool *wanted = BM_ARRAY(run->arena, bool, sampler->n_quantities);
    for (size_t q = 0; q < sampler->n_quantities; q++)
        wanted[q] = storage[q] != BM_OMITTED;
    run->wanted = wanted;
    run->posterior.selection = bm_select(run->arena, quantities, storage, sampler->n_quantities);
    return true;
}

static BmRunChecks choose_checks(const BmRun *run) {
    const BmRunOptions *options = &run->options;
    if (!run->settings.draws || !options->output || !options->quiet || options->style.json || options->coda)
        return BM_FULL_SUMMARY;
    return options->launched_chains ? BM_NO_VERDICT : BM_VERDICT_ONLY;
}

bool bm_run_init(BmRun *run, const BmSampler *sampler, const BmRunOptions *given, BmError *error) {
    *run = (BmRun){.arena = bm_arena_new(), .sampler = sampler, .options = *given, .stride = 1};
    BmRunOptions *options = &run->options;
    if (!check_options(options, error) || !select_quantities(run, error))
        return false;
    options->saved_warmup = BM_AUTOMATIC;
    if (options->resume)
        bm_adopt_settings(run->arena, options, &run->stride);
    run->settings = (BmChainSettings){.seed = bm_choose_seed(&options->seed, options->quiet),
                                      .thin = or_default(options->thin, 1),
                                      .draws = or_default(options->draws, 0),
                                      .attempt = options->attempt,
                                      .thorough = options->draws != BM_AUTOMATIC && !options->begun_open};
    run->checks = choose_checks(run);
    return true;
}

void bm_run_free(BmRun *run) {
    for (size_t c = 0; c < run->posterior.n_chains; c++)
        bm_chain_free(run->chains[c]);
    bm_claim_free(run->claim);
    bm_arena_free(run->summary_arena);
    bm_arena_free(run->arena);
}

static bool check_chains(const BmRun *run, BmError *error) {
    for (size_t c = 0; c < run->posterior.n_chains; c++)
        if (run->chains[c]->failed)
            return BM_FAIL(error, "%s", run->chains[c]->error.message);
    return true;
}

static void resume_chain(void *run, size_t index, size_t worker) {
    (void)worker;
    bm_chain_resume(((BmRun *)run)->chains[index]);
}

static void advance_chain(void *run, size_t index, size_t worker) {
    (void)worker;
    bm_chain_advance(((BmRun *)run)->chains[index]);
}

static size_t next_target(const BmRun *run) {
    if (run->settings.draws)
        return run->settings.draws * run->stride;
    size_t first = run->schedule.first_draws, target = run->target ? 2 * run->target : first;
    /* 1, 1.5, 2, 3, 4, 6, ... times the first. */
    if (run->target && first % 2 == 0)
        target = run->target % (3 * first / 2) ? 3 * run->target / 2 : 4 * run->target / 3;
    return target < run->options.max_draws ? target : run->options.max_draws;
}

/* A run that needs many draws to converge has draws much like their neighbours, so thinning loses little. */
static void choose_stride(BmRun *run) {
    if (run->settings.draws || !run->options.output)
        return;
    size_t row_values = run->posterior.selection.kept.width * run->options.chains;
    while (run->target / run->stride >= 2 * (size_t)FIRST_DRAWS &&
           run->target / run->stride * row_values > MOST_STORED_VALUES)
        run->stride *= 2;
}

/* A resumed run takes up the stage that its longest chain was in. */
static bool choose_first_target(BmRun *run, BmError *error) {
    run->target = next_target(run);
    for (size_t c = 0; c < run->posterior.n_chains; c++) {
        const BmChain *chain = run->chains[c];
        size_t taken = chain->record.n_draws * chain->writer.header.stride;
        while (run->target < taken && next_target(run) > run->target)
            run->target = next_target(run);
        if (run->target < taken)
            return BM_FAIL(error, "cannot resume %s: it has %zu draws already, more than %s",
                           chain->writer.path, run->settings.draws ? chain->record.n_draws : taken,
                           run->settings.draws ? "--draws" : "--max-draws");
    }
    return true;
}

/* Given --draws, a chain holds its sampler only while it runs. */
static bool check_memory(const BmRun *run, BmError *error) {
    const BmRunOptions *options = &run->options;
    size_t at_once =
        run->settings.draws ? bm_worker_count(options->threads, options->chains) : options->chains;
    size_t bytes = run->schedule.shared_bytes + at_once * run->schedule.chain_bytes;
    for (size_t c = 0; c < run->posterior.n_chains; c++)
        bytes += bm_arena_bytes(run->chains[c]->arena);
    return bm_memory_holds(bytes, error) ||
           BM_FAIL(error,
                   "this run %s; try fewer --chains, --draws with fewer --threads, or --keep with fewer "
                   "variables",
                   error->message);
}

static bool find_schedule(const BmRun *run, size_t attempt, BmSchedule *schedule) {
    const BmSampler *sampler = run->sampler;
    *schedule = (BmSchedule){.warmup = DEFAULT_WARMUP, .first_draws = FIRST_DRAWS};
    return sampler->prepare ? sampler->prepare(sampler->model, run->settings.seed, run->settings.thorough,
                                               attempt, schedule)
                            : attempt == 0;
}

static void make_chains(BmRun *run) {
    run->settings.warmup = or_default(run->options.warmup, run->schedule.warmup);
    for (size_t c = 0; c < run->options.chains; c++) {
        run->chains[c] = bm_chain_new(run, bm_own_chains(&run->options).first + c);
        run->posterior.chains[c] = &run->chains[c]->record;
    }
    run->posterior.n_chains = run->options.chains;
}

bool bm_run_prepare(BmRun *run, BmError *error) {
    const BmRunOptions *options = &run->options;
    BmPosterior *posterior = &run->posterior;
    if (options->output) {
        run->manifest = bm_manifest_text(run->arena, &posterior->selection, run->sampler->fingerprint);
        run->columns = bm_chain_columns(run->arena, &posterior->selection);
    }
    run->chains = BM_ARRAY(run->arena, BmChain *, options->chains);
    posterior->chains = BM_ARRAY(run->arena, BmChainRecord *, options->chains);
    if (!find_schedule(run, run->settings.attempt, &run->schedule))
        return BM_FAIL(error, "cannot resume this run: its plan is not one that this sampler has");
    /* A warm-up that was the plan's own changes with the plan. */
    if (options->saved_warmup != run->schedule.warmup)
        run->options.warmup = or_default(options->warmup, options->saved_warmup);
    make_chains(run);
    if (!check_chains(run, error) || !check_memory(run, error))
        return false;
    if (options->output) {
        run->claim = bm_claim_folder(options, &run->settings, run->manifest, error);
        if (!run->claim)
            return false;
    }
    if (options->resume)
        bm_parallel_for(options->threads, options->chains, resume_chain, run);
    return check_chains(run, error) && choose_first_target(run, error);
}

static bool run_stage(BmRun *run, BmError *error) {
    choose_stride(run);
    uint64_t iterations = 0;
    for (size_t c = 0; c < run->posterior.n_chains; c++)
        iterations += bm_chain_remaining(run->chains[c]);
    bm_progress_start(&run->progress, bm_format(run->arena, "sampling %zu draws", run->target), iterations,
                      run->options.quiet);
    bm_parallel_for(run->options.threads, run->posterior.n_chains, advance_chain, run);
    bm_progress_finish(&run->progress);
    return check_chains(run, error);
}

static bool summarise(BmRun *run, bool glancing, BmError *error) {
    bool any_draws = false;
    for (size_t c = 0; c < run->posterior.n_chains; c++)
        any_draws |= run->posterior.chains[c]->n_draws > 0;
    if (run->checks == BM_NO_VERDICT || !any_draws)
        return true;
    BmArena *earlier_arena = run->summary_arena, *arena = run->summary_arena = bm_arena_new();
    BmSummary earlier = run->summary;
    size_t threads = run->options.threads;
    __typeof__(bm_summarise) *thorough = run->checks == BM_FULL_SUMMARY ? bm_summarise : bm_screen;
    run->summarised = glancing ? bm_glance(arena, &run->posterior, threads, run->summarised ? &earlier : NULL,
                                           &run->summary, error)
                               : thorough(arena, &run->posterior, threads, &run->summary, error);
    bm_arena_free(earlier_arena);
    return run->summarised;
}

/* Of the elements that fail. Chains that disagree have an effective size near their number, however long they
 * are, so a small one is marked down further. */
static double least_effective_size(const BmRun *run) {
    double least = INFINITY;
    BM_EACH(row, run->summary.rows)
        if (row->trouble == BM_LOW_ESS || row->trouble == BM_HIGH_RHAT || row->trouble == BM_STUCK)
            least = fmin(least, bm_least_ess(row));
    return least * fmin(least / FEWEST_TELLING, 1);
}

/* Since warm-up. A chain may settle on dearer moves than its trial did. */
static double operations_taken(const BmRun *run) {
    double sweeps = 0;
    for (size_t c = 0; c < run->posterior.n_chains; c++)
        sweeps += fmax(bm_chain_sweep_cost(run->chains[c]), run->schedule.sweep_cost);
    return sweeps * run->target * run->settings.thin;
}

/* The operations that the run has taken for each effective draw; infinite if it has a fault of another kind.
 */
static double observed_cost(const BmRun *run) {
    BmWarnings own = bm_chain_warnings(run->summary_arena, &run->posterior);
    BM_EACH(warning, own)
        if (warning->against_convergence)
            return INFINITY;
    return operations_taken(run) / least_effective_size(run);
}

/* One slow spell can spoil a short run, so the trial counts for as much as the first stage. */
static double expected_cost(const BmRun *run) {
    double weight = (double)run->target / (run->target + run->schedule.first_draws);
    return pow(observed_cost(run), weight) * pow(fmax(run->schedule.draw_cost, 1), 1 - weight);
}

/* Whether a run that has gone on for a while could not converge within its budget at this rate. */
static bool is_hopeless(const BmRun *run) {
    double at_best = least_effective_size(run) * run->options.max_draws / run->target;
    return run->summarised && run->sampler->prepare &&
           run->target >= FAIR_TRIAL * run->schedule.first_draws && at_best < BM_LEAST_ESS / 8.0;
}

/* A short stage says little, and looking for another plan has its own price. */
static bool is_disappointing(const BmRun *run) {
    double patience = fmax(DISAPPOINTMENT, PATIENCE * run->schedule.first_draws / run->target);
    return observed_cost(run) >= patience * run->schedule.draw_cost;
}

static bool wants_more_draws(const BmRun *run) {
    if (run->summary.converged)
        return bm_has_rough_spread(&run->summary) && operations_taken(run) < AFFORDABLE;
    return run->summary.could_improve && !is_hopeless(run) && !run->schedule.modes_missing;
}

/* While single numbers, or the elements that look worst, are on their way, the rest of long arrays can wait.
 */
static bool is_on_its_way(BmRun *run) {
    return run->posterior.selection.kept.width >= WIDE && next_target(run) > run->target &&
           !run->interrupted && summarise(run, true, &(BmError){0}) && run->summarised &&
           wants_more_draws(run);
}

/* A run that goes badly begins again with the next best plan, if the trial of that promises far more. */
static bool change_plan(BmRun *run) {
    if (run->settings.draws || run->summary.converged || !run->summarised || run->schedule.modes_missing)
        return false;
    bool ending = next_target(run) == run->target || is_hopeless(run);
    double cost = ending ? observed_cost(run) : expected_cost(run);
    if (!is_disappointing(run) || (cost * BM_LEAST_ESS < WORTH_CHANGING && !ending))
        return false;
    /* Unless the run is failing, the search for another plan gets a share of what the run still has to do. */
    double to_come = fmax(cost * BM_LEAST_ESS / 2, WORTH_CHANGING);
    if (!ending && run->sampler->might_improve && to_come > WORTH_CHANGING &&
        !run->sampler->might_improve(run->sampler->model, cost / 2, to_come / 2))
        return false;
    double dearest = fmax(MOST_SETBACK * run->schedule.draw_cost, WORTH_CHANGING / BM_LEAST_ESS);
    BmSchedule next;
    size_t attempt = run->settings.attempt;
    bool found;
    /* To run a faulty plan again would only give it the chance to miss its fault. */
    bool may_repeat = !ending && isfinite(cost) && run->options.warmup == BM_AUTOMATIC;
    do
        found = find_schedule(run, ++attempt, &next);
    while (found && next.repeated && !may_repeat);
    bool cheaper = found && 2 * next.draw_cost < cost && next.draw_cost <= dearest && !next.modes_apart;
    /* These chains may know nothing of a mode that has now come to light. */
    bool wiser = found && next.modes && !run->schedule.modes;
    if (!cheaper && !wiser) {
        find_schedule(run, run->settings.attempt, &next);
        return false;
    }
    if (!run->options.quiet && !cheaper)
        fprintf(stderr, "another mode has come to light, so the run begins again\n");
    else if (!run->options.quiet && strcmp(run->schedule.plan, next.plan) == 0)
        fprintf(stderr, "the chains went badly, so the run begins again %s\n",
                next.repeated ? "with a longer warm-up" : "from other starts");
    else if (!run->options.quiet)
        fprintf(stderr, "the plan '%s' went badly, so the run begins again with '%s'\n", run->schedule.plan,
                next.plan);
    for (size_t c = 0; c < run->posterior.n_chains; c++)
        bm_chain_free(run->chains[c]);
    run->schedule = next;
    run->settings.attempt = attempt;
    run->target = 0;
    run->stride = 1;
    run->summarised = false;
    make_chains(run);
    for (size_t c = 0; c < run->posterior.n_chains; c++)
        run->chains[c]->writer.resuming = true; /* Its file is there. */
    return true;
}

bool bm_run_sample(BmRun *run, const atomic_bool *interrupt, BmError *error) {
    run->interrupt = interrupt;
    for (;; run->target = next_target(run)) {
        if (!run_stage(run, error))
            return false;
        run->interrupted = *interrupt;
        if (is_on_its_way(run)) {
            change_plan(run);
            continue;
        }
        if (!summarise(run, false, error))
            return false;
        if (run->interrupted)
            return true;
        if (change_plan(run))
            continue;
        if (next_target(run) == run->target || !wants_more_draws(run))
            return true;
    }
}
