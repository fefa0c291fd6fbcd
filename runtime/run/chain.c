#include "runtime/run/chain.h"

#include "runtime/base/parallel.h"
#include "runtime/run/folder.h"
#include "runtime/run/manifest.h"
#include "runtime/run/results.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The clock is read between batches of iterations, which grow until they last this long. */
static const double BATCH_SECONDS = 0.02;
static const double CHECKPOINT_SECONDS = 2;
/* Checkpoints are spaced out so that they take at most this share of the time. */
static const double CHECKPOINT_SHARE = 0.01;

enum { SCREENED_DRAWS = 4096 };

static bool allocate(BmChain *chain) {
    const BmRun *run = chain->run;
    const BmSelection *selection = &run->posterior.selection;
    size_t most_draws = run->settings.draws ? run->settings.draws : run->options.max_draws;
    /* To see that chains disagree, a sample of the draws is enough. */
    if (run->checks == BM_VERDICT_ONLY && most_draws > SCREENED_DRAWS)
        most_draws = SCREENED_DRAWS;
    chain->values = BM_ARRAY(chain->arena, const double *, selection->n_quantities);
    if (!(chain->kept_row = bm_try_alloc(chain->arena, selection->kept.width + 1, sizeof(double))))
        return false;
    chain->kept_row[selection->kept.width] = NAN;
    return (chain->running_row = bm_try_alloc(chain->arena, selection->running.width, sizeof(double))) &&
           bm_moments_init(chain->arena, &chain->record.running, selection->running.width) &&
           (run->checks == BM_NO_VERDICT ||
            bm_draws_init(chain->arena, &chain->record.draws, selection->kept.width, run->options.chains,
                          most_draws));
}

BmChain *bm_chain_new(BmRun *run, size_t number) {
    BmArena *arena = bm_arena_new();
    BmChain *chain = BM_NEW(arena, BmChain);
    *chain = (BmChain){arena, run, .record.number = number};
    chain->writer = (BmChainWriter){.model = run->sampler->name,
                                    .plan = run->schedule.plan ? run->schedule.plan : "",
                                    .columns = &run->columns,
                                    .number = number,
                                    .header = {run->settings, .stride = 1},
                                    .descriptor = -1,
                                    .resuming = run->options.resume};
    const char *folder = run->options.output;
    if (folder) {
        chain->writer.path = bm_chain_path(arena, folder, number, "csv");
        chain->writer.header.run = bm_manifest_hash(run->manifest);
        chain->identity = bm_chain_identity(chain->writer.header.run, &run->settings, number);
        chain->state_path = bm_chain_path(arena, folder, number, "state");
        chain->results_path = bm_chain_path(arena, folder, number, "summary");
        chain->next_results_path = bm_chain_path(arena, folder, number, "summary.new");
    }
    chain->failed = !allocate(chain);
    if (chain->failed)
        bm_error_set(&chain->error, "the draws do not fit in memory; name fewer variables with --keep");
    return chain;
}

static void release_sampler(BmChain *chain) {
    if (chain->sampler)
        chain->run->sampler->destroy(chain->sampler);
    chain->sampler = NULL;
}

void bm_chain_free(BmChain *chain) {
    release_sampler(chain);
    bm_arena_free(chain->arena);
}

static bool rename_file(BmChain *chain, const char *from, const char *to) {
    return rename(from, to) == 0 || BM_FAIL(&chain->error, "cannot write %s: %s", to, strerror(errno));
}

static bool file_reaches(const BmChain *chain, const BmCheckpoint *saved) {
    struct stat file;
    BmChainHeader header;
    return stat(chain->writer.path, &file) == 0 && (size_t)file.st_size >= saved->file_size &&
           bm_chain_read_header(chain->writer.path, &header, &(BmError){0}) && header.stride == saved->stride;
}

static bool take_results(BmChain *chain, const char *path, const BmCheckpoint *saved) {
    BmChainResults results;
    return bm_results_read(chain->arena, path, &results) &&
           results.n_iterations == saved->position.n_iterations &&
           bm_results_take(&results, chain->identity, chain->record.running.width, &chain->record);
}

static bool resume(BmChain *chain) {
    BmCheckpoint saved;
    if (!bm_checkpoint_read(chain->arena, chain->state_path, chain->identity, &saved) ||
        !file_reaches(chain, &saved))
        return true;
    if (!take_results(chain, chain->results_path, &saved)) {
        if (!take_results(chain, chain->next_results_path, &saved))
            return true;
        if (!rename_file(chain, chain->next_results_path, chain->results_path))
            return false;
    }
    BmChainWriter *writer = &chain->writer;
    chain->position = saved.position;
    chain->saved = saved.state;
    chain->saved_size = saved.state_size;
    writer->size = saved.file_size;
    writer->n_rows = saved.n_rows;
    writer->header.stride = saved.stride;
    if (!bm_chain_read(writer->path, writer->columns, chain->run->posterior.selection.kept.width,
                       saved.n_rows, &chain->record, &chain->error))
        return false;
    return chain->record.n_draws == saved.n_rows ||
           BM_FAIL(&chain->error, "cannot resume %s: it has lost rows since its checkpoint", writer->path);
}

void bm_chain_resume(BmChain *chain) {
    chain->failed = !resume(chain);
}

size_t bm_chain_remaining(const BmChain *chain) {
    const BmRun *run = chain->run;
    size_t goal = run->settings.warmup + run->target * run->settings.thin;
    return goal > chain->position.n_iterations ? goal - chain->position.n_iterations : 0;
}

static bool blame_sampler(BmChain *chain) {
    return BM_FAIL(&chain->error, "chain %zu: %s", chain->record.number, chain->error.message);
}

static bool start_sampler(BmChain *chain) {
    const BmRun *run = chain->run;
    BmChainSetup setup = {run->settings.seed, chain->record.number, run->settings.warmup, run->wanted,
                          bm_worker_count(run->options.threads, SIZE_MAX) / run->options.chains};
    chain->sampler = run->sampler->create(run->sampler->model, &setup, &chain->error);
    return (chain->sampler && (!chain->saved || run->sampler->restore(chain->sampler, chain->saved,
                                                                      chain->saved_size, &chain->error))) ||
           blame_sampler(chain);
}

double bm_chain_sweep_cost(BmChain *chain) {
    const BmSampler *sampler = chain->run->sampler;
    return sampler->sweep_cost && (chain->sampler || start_sampler(chain))
               ? sampler->sweep_cost(chain->sampler)
               : 0;
}

static bool is_open(const BmChain *chain) {
    return chain->writer.descriptor >= 0;
}

/* The file stays closed while the folder holds an earlier run and this one has no draws to put there. */
static bool flush(BmChain *chain) {
    BmChainWriter *writer = &chain->writer;
    if (!is_open(chain)) {
        if (!writer->n_buffered && bm_claim_is_waiting(chain->run->claim))
            return true;
        if (!bm_claim_complete(chain->run->claim, &chain->error) || !bm_chain_open(writer, &chain->error))
            return false;
    }
    return bm_chain_flush(writer, &chain->error);
}

static inline void note_iteration(BmPosition *position, const BmIteration *iteration) {
    position->divergent |= iteration->divergent;
    position->at_max_depth |= iteration->at_max_depth;
    if ((size_t)iteration->treedepth > position->treedepth)
        position->treedepth = (size_t)iteration->treedepth;
}

/* Stores `kept_row`, with what `position` has noted since the row before. */
static inline bool store_row(BmChain *chain, BmPosition *position, double logp, double energy) {
    bm_record_add(&chain->record, chain->kept_row, position->divergent);
    chain->record.n_at_max_depth += position->at_max_depth;
    BmChainRow row = {(int)position->treedepth, position->divergent, logp, energy, chain->kept_row};
    bool has_room = !chain->writer.path || bm_chain_write(&chain->writer, &row);
    position->treedepth = position->divergent = position->at_max_depth = 0;
    return has_room || flush(chain);
}

/* Running summaries take every draw, whatever the stride. */
static inline bool record_draw(BmChain *chain, size_t draw, const BmIteration *last) {
    const BmSelection *selection = &chain->run->posterior.selection;
    bool stored = draw == (chain->record.n_draws + 1) * chain->writer.header.stride;
    if (!stored && !selection->running.width)
        return true;
    if (!chain->run->sampler->report(chain->sampler, chain->values, &chain->error))
        return blame_sampler(chain);
    if (selection->running.width) {
        bm_gather_row(&selection->running, chain->values, chain->running_row);
        bm_moments_add(&chain->record.running, chain->running_row);
    }
    if (!stored)
        return true;
    bm_gather_row(&selection->kept, chain->values, chain->kept_row);
    return store_row(chain, &chain->position, last->has_logp ? last->logp : NAN,
                     last->has_energy ? last->energy : NAN);
}

static inline bool must_stop(const BmRun *run) {
    return atomic_load_explicit(run->interrupt, memory_order_relaxed) ||
           atomic_load_explicit(&run->failed, memory_order_relaxed);
}

static bool iterate(BmChain *chain, size_t count) {
    const BmRun *run = chain->run;
    BmPosition *position = &chain->position;
    for (; count && !must_stop(run); count--) {
        bool warmup = position->n_iterations < run->settings.warmup;
        BmIteration iteration = {0};
        if (!run->sampler->iterate(chain->sampler, warmup, &iteration, &chain->error))
            return blame_sampler(chain);
        position->n_iterations++;
        if (warmup)
            continue;
        note_iteration(position, &iteration);
        size_t sampled = position->n_iterations - run->settings.warmup, thin = run->settings.thin;
        if (sampled % thin == 0 && !record_draw(chain, sampled / thin, &iteration))
            return false;
    }
    return true;
}

static bool write_checkpoint(BmChain *chain) {
    const BmSampler *sampler = chain->run->sampler;
    const BmChainWriter *writer = &chain->writer;
    BmArena *scratch = bm_arena_new();
    size_t size = sampler->save(chain->sampler, NULL, 0);
    void *state = bm_try_alloc(scratch, size, 1);
    if (state)
        sampler->save(chain->sampler, state, size);
    BmCheckpoint checkpoint = {chain->position,       writer->size, writer->n_rows,
                               writer->header.stride, state,        size};
    bool written = state ? bm_checkpoint_write(chain->state_path, chain->identity, &checkpoint, &chain->error)
                         : BM_FAIL(&chain->error, "there is no memory to write %s", chain->state_path);
    bm_arena_free(scratch);
    return written;
}

/* In this order, so that whenever the process dies, one of the two files of results matches the checkpoint.
 */
static bool save(BmChain *chain) {
    const BmChainRecord *record = &chain->record;
    BmChainResults results = {chain->writer.header.run,
                              chain->identity,
                              bm_planned_chains(&chain->run->options),
                              chain->position.n_iterations,
                              record->n_at_max_depth,
                              record->running,
                              record->warnings};
    return bm_results_write(chain->next_results_path, &results, &chain->error) && write_checkpoint(chain) &&
           rename_file(chain, chain->next_results_path, chain->results_path);
}

static bool take_stock(BmChain *chain) {
    chain->record.warnings.count = 0;
    if (chain->run->sampler->warn)
        chain->run->sampler->warn(chain->sampler, chain->arena, &chain->record.warnings);
    if (!chain->writer.path)
        return true;
    return flush(chain) && (!is_open(chain) || save(chain));
}

typedef struct {
    BmChain *chain;
    size_t factor, n_seen;
    BmPosition since_last_row;
} Thinning;

static bool thin_row(void *context, const BmChainRow *row, BmError *error) {
    (void)error;
    Thinning *thinning = context;
    BmChain *chain = thinning->chain;
    note_iteration(&thinning->since_last_row, &(BmIteration){row->divergent, .treedepth = row->treedepth});
    thinning->n_seen++;
    if (thinning->n_seen % thinning->factor)
        return true;
    memcpy(chain->kept_row, row->values, chain->run->posterior.selection.kept.width * sizeof(double));
    return store_row(chain, &thinning->since_last_row, row->logp, row->energy);
}

/* Makes the file and the record what they would be had the chain had the run's stride from the start. */
static bool thin_out(BmChain *chain, BmArena *scratch) {
    BmChainWriter *writer = &chain->writer;
    BmChainRecord *record = &chain->record;
    const char *path = writer->path, *new_path = bm_format(scratch, "%s.new", path);
    size_t n_rows = writer->n_rows;
    Thinning thinning = {chain, .factor = chain->run->stride / writer->header.stride};
    if (record->draws.rows)
        bm_draws_clear(&record->draws);
    record->n_draws = record->n_divergent = writer->size = writer->n_rows = 0;
    /* The file does not say which rows these were. At least this many of the merged rows hold one. */
    record->n_at_max_depth = (record->n_at_max_depth + thinning.factor - 1) / thinning.factor;
    writer->header.stride = chain->run->stride;
    writer->path = new_path;
    unlink(new_path);
    bool thinned = flush(chain) &&
                   bm_chain_visit(path, writer->columns, chain->run->posterior.selection.kept.width, n_rows,
                                  thin_row, &thinning, &chain->error) &&
                   flush(chain) && rename_file(chain, new_path, path);
    writer->path = path;
    if (!thinned)
        unlink(new_path);
    note_iteration(&chain->position, &(BmIteration){thinning.since_last_row.divergent,
                                                    .treedepth = (int)thinning.since_last_row.treedepth});
    return thinned && take_stock(chain);
}

static bool start_writing(BmChain *chain, BmArena *scratch) {
    BmChainWriter *writer = &chain->writer;
    if (!writer->path)
        return true;
    bm_chain_begin(scratch, writer);
    if (!writer->size)
        writer->header.stride = chain->run->stride;
    return writer->header.stride < chain->run->stride ? thin_out(chain, scratch) : flush(chain);
}

static bool run_batches(BmChain *chain) {
    double start = bm_seconds(), checkpoint_due = start + CHECKPOINT_SECONDS;
    for (size_t batch = 1, remaining; (remaining = bm_chain_remaining(chain)) && !must_stop(chain->run);) {
        batch = batch < remaining ? batch : remaining;
        if (!iterate(chain, batch))
            return false;
        bm_progress_add(&chain->run->progress, batch);
        double end = bm_seconds();
        batch = end - start < BATCH_SECONDS ? 2 * batch : (batch + 1) / 2;
        start = end;
        if (chain->writer.path && end >= checkpoint_due) {
            if (!take_stock(chain))
                return false;
            start = bm_seconds();
            checkpoint_due = start + fmax(CHECKPOINT_SECONDS, (start - end) / CHECKPOINT_SHARE);
        }
    }
    /* The few draws made before another chain failed are no reason to replace an earlier run. */
    return (chain->run->failed && !is_open(chain)) || take_stock(chain);
}

void bm_chain_advance(BmChain *chain) {
    BmRun *run = chain->run;
    if (must_stop(run) || !bm_chain_remaining(chain))
        return;
    BmArena *scratch = bm_arena_new();
    BmChainWriter *writer = &chain->writer;
    bool started = (chain->sampler || start_sampler(chain)) && start_writing(chain, scratch);
    chain->failed = !started || !run_batches(chain);
    BmError later; /* The first failure is the one to report. */
    if (started && chain->failed && is_open(chain))
        bm_chain_flush(writer, &later);
    chain->failed |= !bm_chain_close(writer, chain->failed ? &later : &chain->error);
    bm_arena_free(scratch);
    if (chain->failed)
        run->failed = true;
    if (run->settings.draws)
        release_sampler(chain);
}
