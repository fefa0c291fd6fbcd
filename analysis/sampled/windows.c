#include "analysis/sampled/windows.h"

#include "runtime/base/parallel.h"
#include "runtime/base/simd.h"

#include <assert.h>
#include <stdatomic.h>

/* The narrowest keeps 4,000 draws of a window in cache. A tile is the draws that fill a cache line. */
enum { NARROWEST = 128, MOST_VALUES = 1 << 24, TILE = 8 };

typedef struct {
    Window window;
    double *tile, *draws;
} Worker;

typedef struct {
    const Replay *replay;
    const WindowTask *task;
    size_t n_draws, stride;
    Worker *workers;
    atomic_bool failed;
} Driver;

size_t window_width(const Replay *replay, size_t repeated_cells) {
    size_t width = NARROWEST;
    while (width < repeated_cells && 2 * width * replay_count(replay) <= MOST_VALUES)
        width *= 2;
    return width;
}

size_t replay_copied_cells(const Replay *replay) {
    size_t count = replay->sampled_width;
    BM_EACH(copy, replay->held)
        count += copy->count;
    return count;
}

size_t replay_repeated_cells(const Replay *replay) {
    size_t count = replay_copied_cells(replay);
    BM_EACH(piece, replay->program.pieces[REPLAY_COMMON])
        count += COPIES_PER_DRAW * replay_cells(replay, (*piece)->cell->buffer);
    return count;
}

void window_fail(Window *window, const char *message) {
    BmHost *host = &window->replay.chain->host;
    if (!host->failed)
        bm_error_set(&host->error, "%s", message);
    host->failed = true;
}

/* From a row for each of the tile's draws to a row for each value, four by four. */
BM_VECTORISED static void transpose_tile(const double *tile, size_t width, size_t count, double *out,
                                         size_t stride) {
    for (size_t k = 0; k < count; k += 4)
        for (size_t i = 0; i < TILE; i += 4) {
            const double *from = tile + i * width + k;
            double *to = out + k * stride + i;
            __builtin_prefetch(to + i / 2 * stride + TILE, 1);
            __builtin_prefetch(to + (i / 2 + 1) * stride + TILE, 1);
            BmQuad a = BM_QUAD(from), b = BM_QUAD(from + width), c = BM_QUAD(from + 2 * width),
                   d = BM_QUAD(from + 3 * width);
            BmQuad even_ab = __builtin_shufflevector(a, b, 0, 4, 2, 6),
                   odd_ab = __builtin_shufflevector(a, b, 1, 5, 3, 7);
            BmQuad even_cd = __builtin_shufflevector(c, d, 0, 4, 2, 6),
                   odd_cd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
            BM_QUAD(to) = __builtin_shufflevector(even_ab, even_cd, 0, 1, 4, 5);
            BM_QUAD(to + stride) = __builtin_shufflevector(odd_ab, odd_cd, 0, 1, 4, 5);
            BM_QUAD(to + 2 * stride) = __builtin_shufflevector(even_ab, even_cd, 2, 3, 6, 7);
            BM_QUAD(to + 3 * stride) = __builtin_shufflevector(odd_ab, odd_cd, 2, 3, 6, 7);
        }
}

static void compute_tile(const Driver *d, Worker *worker, size_t first_draw) {
    Window *window = &worker->window;
    size_t width = d->task->width;
    for (size_t i = 0; i < TILE && first_draw + i < d->n_draws; i++) {
        replay_set_draw(d->replay, &window->replay, first_draw + i);
        d->task->compute(d->task->context, window, worker->tile + i * width);
    }
    transpose_tile(worker->tile, width, window->count, worker->draws + first_draw, d->stride);
}

static void run_window(void *context, size_t number, size_t thread) {
    Driver *d = context;
    const WindowTask *task = d->task;
    Worker *worker = &d->workers[thread];
    Window *window = &worker->window;
    const BmHost *host = &window->replay.chain->host;
    if (d->failed)
        return;
    window->first = number * task->width;
    window->count = task->count - window->first < task->width ? task->count - window->first : task->width;
    replay_enter_window(d->replay, &window->replay, number);
    if (task->enter)
        task->enter(task->context, window);
    for (size_t draw = 0; draw < d->n_draws && !host->failed; draw += TILE)
        compute_tile(d, worker, draw);
    for (size_t k = 0; k < window->count && !replay_worker_failed(&window->replay); k++)
        task->take(task->context, window, window->first + k, worker->draws + k * d->stride);
    if (host->failed)
        d->failed = true;
}

static bool start_worker(const Driver *d, Worker *worker, BmError *error) {
    size_t width = d->task->width, count = d->task->count < width ? d->task->count : width;
    BmArena *arena = worker->window.arena = bm_arena_new();
    worker->tile = BM_ARRAY(arena, double, (TILE * width + BM_DATA_PADDING));
    if (!(worker->draws = bm_try_alloc(arena, bm_whole_quads(count + 1), d->stride * sizeof(double))))
        return BM_FAIL(error, "there is not enough memory for %zu draws of %zu values", d->n_draws, count);
    return replay_worker_new(d->replay, &worker->window.replay, error);
}

bool replay_windows(Replay *replay, const WindowTask *task) {
    assert(task->width % 4 == 0);
    size_t n_windows = (task->count + task->width - 1) / task->width,
           threads = task->in_order ? 1 : replay->run->options.threads,
           n_workers = bm_worker_count(threads, n_windows), n_draws = replay_count(replay);
    /* An odd number of cache lines, so that the values' rows do not compete for the same part of the cache.
     */
    Driver d = {replay, task, n_draws, ((n_draws + TILE - 1) / TILE | 1) * TILE,
                .workers = BM_ARRAY(replay->own.arena, Worker, n_workers)};
    BmError error;
    bool ok = true;
    for (size_t i = 0; ok && i < n_workers; i++)
        ok = start_worker(&d, &d.workers[i], &error);
    if (ok)
        bm_parallel_for(threads, n_windows, run_window, &d);
    /* Of several failures, that of the first window, as one thread would have met it. */
    size_t first_failure = SIZE_MAX;
    for (Worker *worker = d.workers; worker < d.workers + n_workers; worker++) {
        BmModelChain *chain = worker->window.replay.chain;
        if (chain && chain->host.failed && worker->window.first < first_failure) {
            first_failure = worker->window.first;
            error = chain->host.error;
        }
        bm_chain_release(chain);
        bm_arena_free(worker->window.arena);
    }
    return (ok && !d.failed) || diagnostics_fail(replay->diags, &error);
}
