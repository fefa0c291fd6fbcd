#include "runtime/posterior/summary.h"

#include "runtime/base/parallel.h"

/* A task takes the columns of one cache line at a time, unless they are too long to copy together. */
enum { MOST_COLUMNS = 8, COPIED_VALUES = 1 << 17, RUNNING_PER_TASK = 1024 };

/* Within these limits the moments leave no room for a rank-normalised or folded R-hat of 1.01, which takes
 * chains whose means differ by 0.14 sd, or whose variances differ by a factor of about 1.5. */
static const double CLEAR_RHAT = 1.004, CLEAR_VARIANCE_RATIO = 1.3;
/* A glance looks at an array's element only past these. */
static const double SUSPECT_RHAT = 1.008, SUSPECT_VARIANCE_RATIO = 1.35;

typedef enum { FULL, SCREEN, GLANCE } Depth;

typedef struct {
    BmDiagnostics *diagnostics;
    double *columns;
} Worker;

typedef struct {
    BmSummary *summary;
    const BmDraws **draws;
    const BmMoments **moments, **running;
    size_t n_running_chains;
    size_t width, n_rows, columns_per_task;
    Worker *workers;
    Depth depth;
    const BmSummary *earlier; /* Of a glance; or NULL. */
} Job;

static void choose_chains(BmArena *arena, const BmPosterior *posterior, Job *job) {
    BmSummary *summary = job->summary;
    job->draws = BM_ARRAY(arena, const BmDraws *, posterior->n_chains);
    job->moments = BM_ARRAY(arena, const BmMoments *, posterior->n_chains);
    job->running = BM_ARRAY(arena, const BmMoments *, posterior->n_chains);
    for (size_t c = 0; c < posterior->n_chains; c++) {
        const BmChainRecord *chain = posterior->chains[c];
        summary->unequal |= chain->n_draws && chain->n_draws != summary->n_draws;
        if (chain->n_draws < summary->n_draws)
            continue;
        summary->stride = chain->draws.stride > summary->stride ? chain->draws.stride : summary->stride;
        job->moments[summary->n_chains] = &chain->draws.moments;
        job->draws[summary->n_chains++] = &chain->draws;
        if (chain->running.count)
            job->running[job->n_running_chains++] = &chain->running;
    }
    job->n_rows = (summary->n_draws + summary->stride - 1) / summary->stride;
}

static void add_rows(BmArena *arena, const BmSelection *selection, const BmRowShape *shape,
                     BmSummary *summary) {
    BM_EACH(span, shape->spans)
        for (size_t i = 0; i < span->count; i++) {
            const BmQuantity *quantity = &selection->quantities[span->quantity];
            BmSummaryRow row = {quantity, span->first + i, .running = shape == &selection->running};
            if (quantity->outcomes.labels && !row.running)
                row.shares = BM_ARRAY(arena, double, quantity->outcomes.extent);
            summary->rows.items[summary->rows.count++] = row;
        }
}

static void copy_columns(const Job *job, size_t first, size_t n_columns, double *columns) {
    size_t count = job->summary->n_chains * job->n_rows;
    for (size_t c = 0; c < job->summary->n_chains; c++) {
        const double *row = job->draws[c]->rows + first;
        size_t step = job->summary->stride / job->draws[c]->stride * job->width;
        for (size_t i = 0; i < job->n_rows; i++, columns++)
            for (size_t j = 0; j < n_columns; j++)
                columns[j * count] = row[i * step + j];
    }
}

static void count_shares(BmSummaryRow *row, const double *draws, size_t count) {
    size_t n_outcomes = row->quantity->outcomes.extent;
    for (size_t i = 0; i < count; i++)
        if (draws[i] >= 1 && draws[i] <= (double)n_outcomes)
            row->shares[(size_t)draws[i] - 1]++;
    for (size_t k = 0; k < n_outcomes; k++)
        row->shares[k] /= (double)count;
}

static bool passes_screen(const Job *job, size_t column) {
    size_t n_chains = job->summary->n_chains;
    BmStatistics *statistics = &job->summary->rows.items[column].statistics;
    if (job->depth == GLANCE) {
        statistics->constant =
            job->summary->rows.items[column].quantity->rank > 0 &&
            !(job->earlier && job->earlier->rows.items[column].trouble) &&
            !(bm_moments_statistics(job->moments, n_chains, column).rhat > SUSPECT_RHAT) &&
            !(bm_moments_variance_ratio(job->moments, n_chains, column) > SUSPECT_VARIANCE_RATIO);
        return statistics->constant;
    }
    if (job->depth == FULL || n_chains * job->summary->n_draws < 2 * (size_t)BM_LEAST_ESS)
        return false;
    *statistics = bm_moments_statistics(job->moments, n_chains, column);
    return statistics->rhat < CLEAR_RHAT &&
           bm_moments_variance_ratio(job->moments, n_chains, column) < CLEAR_VARIANCE_RATIO;
}

static void summarise_kept(void *context, size_t task, size_t worker) {
    const Job *job = context;
    size_t first = task * job->columns_per_task, count = job->summary->n_chains * job->n_rows;
    size_t n_columns =
        job->width - first < job->columns_per_task ? job->width - first : job->columns_per_task;
    bool copied = false;
    for (size_t j = 0; j < n_columns; j++) {
        if (passes_screen(job, first + j))
            continue;
        if (!copied)
            copy_columns(job, first, n_columns, job->workers[worker].columns);
        copied = true;
        BmSummaryRow *row = &job->summary->rows.items[first + j];
        const double *draws = job->workers[worker].columns + j * count;
        row->statistics = bm_diagnose(job->workers[worker].diagnostics, draws);
        const BmStatistics *s = &row->statistics;
        row->spark = bm_spark(draws, count, bm_view_around(draws, count, s->lower, s->median, s->upper));
        if (row->shares)
            count_shares(row, draws, count);
        if (job->summary->stride > 1) {
            BmStatistics all = bm_moments_statistics(job->moments, job->summary->n_chains, first + j);
            row->statistics.mean = all.mean;
            row->statistics.sd = all.sd;
            row->statistics.has_nan |= all.has_nan;
        }
    }
}

static void summarise_running(void *context, size_t task, size_t worker) {
    (void)worker;
    const Job *job = context;
    BmSummaryRow *rows = job->summary->rows.items + job->width;
    for (size_t i = task * RUNNING_PER_TASK; i < (task + 1) * RUNNING_PER_TASK && i < job->running[0]->width;
         i++)
        rows[i].statistics = bm_moments_statistics(job->running, job->n_running_chains, i);
}

static bool run_job(BmArena *scratch, Job *job, size_t threads) {
    size_t n_chains = job->summary->n_chains, count = n_chains * job->n_rows;
    job->columns_per_task = count * MOST_COLUMNS <= COPIED_VALUES ? MOST_COLUMNS : 1;
    size_t n_tasks = (job->width + job->columns_per_task - 1) / job->columns_per_task;
    size_t n_workers = bm_worker_count(threads, n_tasks);
    job->workers = BM_ARRAY(scratch, Worker, n_workers);
    for (Worker *worker = job->workers; worker < job->workers + n_workers; worker++)
        if (!(worker->diagnostics =
                  bm_diagnostics_new(scratch, n_chains, job->n_rows, job->workers->diagnostics)) ||
            !(worker->columns = bm_try_alloc(scratch, count, job->columns_per_task * sizeof(double))))
            return false;
    bm_parallel_for(n_workers, n_tasks, summarise_kept, job);
    size_t n_running = job->summary->rows.count - job->width;
    bm_parallel_for(threads, (n_running + RUNNING_PER_TASK - 1) / RUNNING_PER_TASK, summarise_running, job);
    return true;
}

BmSeries bm_summary_series(BmArena *arena, const BmPosterior *posterior, const BmSummary *summary,
                           const BmSummaryRow *row) {
    BmSummary shape = {.n_draws = summary->n_draws, .stride = 1};
    Job job = {.summary = &shape, .width = posterior->selection.kept.width};
    choose_chains(arena, posterior, &job);
    double *draws = BM_ARRAY(arena, double, shape.n_chains *job.n_rows);
    copy_columns(&job, (size_t)(row - summary->rows.items), 1, draws);
    return (BmSeries){bm_element_name(arena, row->quantity, row->element), draws, shape.n_chains, job.n_rows,
                      row->quantity->outcomes};
}

static bool summarise(BmArena *arena, const BmPosterior *posterior, size_t threads, Depth depth,
                      const BmSummary *earlier, BmSummary *summary, BmError *error) {
    const BmSelection *selection = &posterior->selection;
    *summary = (BmSummary){.n_draws = bm_common_length(posterior), .stride = 1};
    if (!summary->n_draws)
        return BM_FAIL(error, "there are no draws to summarise");
    Job job = {.summary = summary, .width = selection->kept.width, .depth = depth, .earlier = earlier};
    choose_chains(arena, posterior, &job);
    summary->rows.capacity = selection->kept.width + selection->running.width;
    bool fits =
        (summary->rows.items = bm_try_alloc(arena, summary->rows.capacity, sizeof(BmSummaryRow))) != NULL;
    if (fits) {
        add_rows(arena, selection, &selection->kept, summary);
        if (job.n_running_chains)
            add_rows(arena, selection, &selection->running, summary);
        BmArena *scratch = bm_arena_new();
        fits = run_job(scratch, &job, threads);
        bm_arena_free(scratch);
    }
    if (!fits)
        return BM_FAIL(error, "the summary does not fit in memory; name fewer variables with --keep");
    bm_judge(arena, posterior, summary);
    return true;
}

bool bm_summarise(BmArena *arena, const BmPosterior *posterior, size_t threads, BmSummary *summary,
                  BmError *error) {
    return summarise(arena, posterior, threads, FULL, NULL, summary, error);
}

bool bm_screen(BmArena *arena, const BmPosterior *posterior, size_t threads, BmSummary *summary,
               BmError *error) {
    return summarise(arena, posterior, threads, SCREEN, NULL, summary, error);
}

bool bm_glance(BmArena *arena, const BmPosterior *posterior, size_t threads, const BmSummary *earlier,
               BmSummary *summary, BmError *error) {
    return summarise(arena, posterior, threads, GLANCE, earlier, summary, error);
}
