#include "runtime/run/claim.h"

#include "runtime/base/file.h"
#include "runtime/base/file_uses.h"
#include "runtime/base/platform.h"
#include "runtime/run/folder.h"
#include "runtime/run/manifest.h"
#include "runtime/run/results.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct BmClaim {
    BmArena *arena;
    const BmRunOptions *options;
    const BmChainSettings *settings;
    const char *manifest, *manifest_path;
    uint64_t run;
    bool established; /* The folder has a chain of this run, and so its other files too. */
    pthread_mutex_t lock;
    atomic_bool waiting;
};

static const char *path_of(const BmClaim *claim, const char *name) {
    return bm_format(claim->arena, "%s/%s", claim->options->output, name);
}

static const char *chain_path(const BmClaim *claim, size_t number, const char *extension) {
    return bm_chain_path(claim->arena, claim->options->output, number, extension);
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

static bool holds_bytes(const BmClaim *claim, const char *path, const void *bytes, size_t size) {
    size_t old_size;
    const char *old = bm_read_file(claim->arena, path, &old_size, &(BmError){0});
    return old && old_size == size && memcmp(old, bytes, size) == 0;
}

static bool has_own_manifest(const BmClaim *claim) {
    return holds_bytes(claim, claim->manifest_path, claim->manifest, strlen(claim->manifest));
}

static bool is_up_to_date(const BmClaim *claim, const BmRunFile *file) {
    const char *path = path_of(claim, file->name);
    if (file->write)
        return claim->established && !claim->options->overwrite && exists(path);
    return holds_bytes(claim, path, file->bytes, file->size);
}

/* This comes before anything in the folder is read, which would make it an input. */
static bool spares_inputs(const BmClaim *claim, BmChainNumbers numbers, BmError *error) {
    const BmRunOptions *options = claim->options;
    if (!bm_check_unused(claim->manifest_path, error))
        return false;
    BM_EACH(number, numbers)
        if (options->overwrite && !bm_check_unused(chain_path(claim, *number, "csv"), error))
            return false;
    BM_EACH(file, options->files)
        if (!bm_check_unused(path_of(claim, file->name), error) && !is_up_to_date(claim, file))
            return false;
    return true;
}

/* A run writes its manifest first. So a file that is there while the manifest is not is the user's own. */
static bool spares_other_files(const BmClaim *claim, BmChainNumbers numbers, BmError *error) {
    const char *found = NULL;
    BM_EACH(number, numbers)
        if (!bm_chain_read_header(chain_path(claim, *number, "csv"), &(BmChainHeader){0}, &(BmError){0}))
            found = chain_path(claim, *number, "csv");
    BM_EACH(file, claim->options->files)
        if (exists(path_of(claim, file->name)) && !is_up_to_date(claim, file))
            found = path_of(claim, file->name);
    const char *manifest = bm_read_file(claim->arena, claim->manifest_path, &(size_t){0}, &(BmError){0});
    if (manifest) /* A full disk or a crash can leave it empty. */
        found = !*manifest || bm_is_manifest(manifest) ? NULL : claim->manifest_path;
    return !found ||
           BM_FAIL(error, "the run would replace %s, which is not part of a run; use another folder", found);
}

static bool remove_file(const char *path, BmError *error) {
    return unlink(path) == 0 || errno == ENOENT ||
           BM_FAIL(error, "cannot remove %s: %s", path, strerror(errno));
}

static bool remove_chain(const BmClaim *claim, size_t number, BmError *error) {
    static const char *const extensions[] = {"state", "summary", "summary.new", "csv.new", "csv"};
    for (size_t i = 0; i < BM_COUNT(extensions); i++)
        if (!remove_file(chain_path(claim, number, extensions[i]), error))
            return false;
    return true;
}

static bool same_stream(const BmChainSettings *a, const BmChainSettings *b) {
    return a->seed == b->seed && a->warmup == b->warmup && a->thin == b->thin;
}

static bool check_resumable(const BmClaim *claim, const char *path, const BmChainHeader *header,
                            BmError *error) {
    const BmChainSettings *saved = &header->settings;
    if (!header->run || header->other_release)
        return BM_FAIL(error,
                       "cannot resume %s: another release of bmod wrote it; its results still open, but more "
                       "draws need a new run in another folder",
                       claim->options->output);
    if (header->run != claim->run)
        return BM_FAIL(error,
                       "cannot resume %s: the model, the data, the plan or --keep differ from those of %s",
                       claim->options->output, path);
    bool given_up = saved->attempt < claim->settings->attempt && saved->seed == claim->settings->seed;
    return given_up || same_stream(saved, claim->settings) ||
           BM_FAIL(error, "cannot resume %s, which was run with --seed %" PRIu64 " --warmup %zu --thin %zu",
                   path, saved->seed, saved->warmup, saved->thin);
}

static bool check_chain(BmClaim *claim, size_t number, BmError *error) {
    const BmRunOptions *options = claim->options;
    const char *path = chain_path(claim, number, "csv");
    bool own = bm_range_has(bm_own_chains(options), number);
    BmChainHeader header;
    if (!bm_chain_read_header(path, &header, error))
        return !own; /* Its process may be writing the header just now. */
    claim->established |= header.run == claim->run;
    /* The folder is this run's, so a process of an --overwrite died before it could replace the chain. */
    if (options->resume && header.run != claim->run && has_own_manifest(claim))
        return !own || remove_chain(claim, number, error);
    if (options->resume)
        return (!own && header.run == claim->run) || check_resumable(claim, path, &header, error);
    if (header.run != claim->run)
        return BM_FAIL(error,
                       "%s holds the run of another model, other data or another --keep; use --overwrite to "
                       "replace it, or another folder",
                       options->output);
    return !own || BM_FAIL(error,
                           "%s exists already; use --resume to continue the run, --overwrite to replace it, "
                           "or another folder",
                           path);
}

static bool has_stale_draws(const BmClaim *claim, const char *path) {
    BmChainHeader header;
    return bm_chain_read_header(path, &header, &(BmError){0}) && header.run != claim->run;
}

static bool has_stale_results(const BmClaim *claim, const char *path) {
    BmArena *scratch = bm_arena_new();
    BmChainResults results;
    bool stale = bm_results_read(scratch, path, &results) && results.run != claim->run;
    bm_arena_free(scratch);
    return stale;
}

/* Another process may put a fresh file there between the look and the removal. So the file is first moved
 * aside, which is atomic, and looked at again. */
static bool remove_if(const BmClaim *claim, const char *path,
                      bool (*is_stale)(const BmClaim *, const char *)) {
    const char *aside = bm_format(claim->arena, "%s.%08" PRIx32 ".old", path, bm_entropy());
    if (!is_stale(claim, path) || rename(path, aside) != 0)
        return false;
    bool stale = is_stale(claim, aside);
    if (stale || link(aside, path) == 0 || errno == EEXIST)
        unlink(aside);
    else
        rename(aside, path);
    return stale;
}

static void remove_stale_chain(const BmClaim *claim, size_t number) {
    if (remove_if(claim, chain_path(claim, number, "summary"), has_stale_results))
        unlink(chain_path(claim, number, "state"));
    remove_if(claim, chain_path(claim, number, "csv"), has_stale_draws);
}

/* A process with its own --first-chain cannot know which chains the others are running. */
static bool remove_chains(const BmClaim *claim, BmError *error) {
    const BmRunOptions *options = claim->options;
    bool knows_all = options->first_chain == BM_AUTOMATIC || options->launched_chains;
    BmChainNumbers numbers = bm_list_chains(claim->arena, options->output);
    BM_EACH(number, numbers) {
        bool own = bm_range_has(bm_own_chains(options), *number);
        bool unplanned = !bm_range_has(bm_planned_chains(options), *number);
        if (!own && !knows_all)
            remove_stale_chain(claim, *number);
        else if ((own || unplanned) && !remove_chain(claim, *number, error))
            return false;
    }
    return true;
}

/* A kill or a full disk can leave one. */
static void remove_empty_chains(const BmClaim *claim) {
    BmChainRange own = bm_own_chains(claim->options);
    for (size_t c = 0; c < own.count; c++) {
        const char *path = chain_path(claim, own.first + c, "csv");
        struct stat status;
        if (stat(path, &status) == 0 && !status.st_size)
            unlink(path);
    }
}

static bool write_file(const BmClaim *claim, const BmRunFile *file, BmError *error) {
    const char *path = path_of(claim, file->name);
    if (!file->write)
        return bm_write_own_file(path, file->bytes, file->size, error);
    BmOutput *output = bm_output_open_own(claim->arena, path, error);
    if (output)
        file->write(output->stream, file->bytes);
    return output && bm_output_commit(output, error);
}

/* Processes that share the folder write the same bytes, each file atomically. */
static bool move_in(const BmClaim *claim, BmError *error) {
    if (claim->options->overwrite && !remove_chains(claim, error))
        return false;
    remove_empty_chains(claim);
    if (!has_own_manifest(claim) &&
        !bm_write_own_file(claim->manifest_path, claim->manifest, strlen(claim->manifest), error))
        return false;
    BM_EACH(file, claim->options->files)
        if (!is_up_to_date(claim, file) && !write_file(claim, file, error))
            return false;
    return true;
}

static bool stake(BmClaim *claim, BmError *error) {
    const BmRunOptions *options = claim->options;
    if (!bm_make_folder(options->output, 0777, error))
        return false;
    BmChainNumbers numbers = bm_list_chains(claim->arena, options->output);
    if (!spares_inputs(claim, numbers, error) || !spares_other_files(claim, numbers, error))
        return false;
    if (options->overwrite && numbers.count) {
        claim->waiting = true;
        return access(options->output, W_OK) == 0 ||
               BM_FAIL(error, "cannot write in %s: %s", options->output, strerror(errno));
    }
    BM_EACH(number, numbers)
        if (!check_chain(claim, *number, error))
            return false;
    return move_in(claim, error);
}

BmClaim *bm_claim_folder(const BmRunOptions *options, const BmChainSettings *settings, const char *manifest,
                         BmError *error) {
    BmArena *arena = bm_arena_new();
    BmClaim *claim = BM_NEW(arena, BmClaim);
    *claim = (BmClaim){arena,
                       options,
                       settings,
                       manifest,
                       .run = bm_manifest_hash(manifest),
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    claim->manifest_path = path_of(claim, BM_MANIFEST_NAME);
    if (stake(claim, error))
        return claim;
    bm_claim_free(claim);
    return NULL;
}

bool bm_claim_is_waiting(const BmClaim *claim) {
    return claim->waiting;
}

bool bm_claim_complete(BmClaim *claim, BmError *error) {
    pthread_mutex_lock(&claim->lock);
    bool complete = !claim->waiting || move_in(claim, error);
    claim->waiting = !complete;
    pthread_mutex_unlock(&claim->lock);
    return complete;
}

void bm_claim_free(BmClaim *claim) {
    if (claim)
        bm_arena_free(claim->arena);
}
