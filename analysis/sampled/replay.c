#include "analysis/sampled/replay.h"

#include "analysis/sampled/conditional_model.h"
#include "analysis/sampled/subsets.h"

#include <string.h>

/* Chains take the low streams, and windows those after this. */
static const uint64_t REPLAY_STREAM = UINT64_C(1) << 40;

/* A saved run may have only some elements of an array. The graph finds out whether the others exist. */
static bool is_kept_whole(const Run *run, const Variable *variable) {
    const BmQuantity *quantity = run_kept(run, variable->name);
    return quantity && (!run->folder || !quantity->reported);
}

static void adjust(Model *model, void *context) {
    Replay *replay = context;
    replay->model = model;
    replay->grown = (IdSet){0};
    BM_EACH(variable, model->variables)
        (*variable)->stored |= replay->from_derived && (*variable)->kind == VARIABLE_DERIVED &&
                               is_kept_whole(replay->run, *variable);
    if (replay->adjust)
        replay->adjust(replay);
}

void replay_free(Replay *replay) {
    bm_chain_release(replay->chain);
    bm_model_free(replay->loaded);
    compile_free(&replay->compilation);
    replay->chain = NULL;
    replay->loaded = NULL;
    replay->compilation = (Compilation){0};
}

bool replay_plan(Replay *replay, PlanOptions options) {
    replay_free(replay);
    replay->own = (Diagnostics){.arena = replay->diags->arena};
    Compilation *c = &replay->compilation;
    c->diags = &replay->own;
    if (problem_compile(&replay->problem,
                        (ModelOptions){.predictive = replay->predictive, .adjust = adjust, .context = replay},
                        c))
        compile_plan(c, options);
    return diagnostics_move(replay->diags, &replay->own, false);
}

bool replay_load(Replay *replay) {
    replay->loaded = compilation_load(&replay->compilation);
    return diagnostics_move(replay->diags, &replay->own, false);
}

static void need_buffers(Replay *replay, IdSet buffers, bool *seen);

static void need_variable(Replay *replay, Variable *variable, bool *seen) {
    BmArena *arena = replay->own.arena;
    if (variable->values->shared || seen[variable->values->id])
        return;
    seen[variable->values->id] = true;
    bool is_fed =
        variable->kind == VARIABLE_UNKNOWN || (replay->from_derived && is_kept_whole(replay->run, variable));
    if (is_fed)
        BM_PUSH(arena, replay->fed, variable);
    bool is_traced = replay->graph && id_set_has(replay->graph->traced, variable->values->id);
    if (is_traced ? !replay_add_forward(replay, variable) : is_fed)
        return;
    BM_EACH(piece, variable->pieces) {
        if (!is_traced)
            BM_PUSH(arena, replay->program.pieces[REPLAY_COMMON], *piece);
        need_buffers(replay, piece_input_buffers(*piece), seen);
    }
}

static void need_buffers(Replay *replay, IdSet buffers, bool *seen) {
    BM_EACH(id, buffers) {
        const Buffer *buffer = replay->model->ir->buffers.items[*id];
        if (buffer->variable && buffer == buffer->variable->values)
            need_variable(replay, buffer->variable, seen);
    }
}

/* The caller's program, after the pieces that give it what it reads. */
static void write_program(Model *model, void *context, ReplayProgram *program) {
    Replay *replay = context;
    replay->wanted = replay->fed = (Variables){0};
    replay->program = (ReplayProgram){0};
    replay->windowed.count = 0;
    if (replay->write)
        replay->write(replay, &replay->program.rest);
    replay->window = replay_output(model, "window", NO_EXPRS)->values;
    replay->program.part = replay_output(model, "part", NO_EXPRS)->values;
    replay->read = program_reads(model->ir, replay->program.rest);
    BM_EACH(variable, replay->wanted)
        replay->read = id_set_with(model->ir->arena, replay->read, (*variable)->values->id);
    need_buffers(replay, replay->read, BM_ARRAY(model->ir->arena, bool, model->ir->buffers.count));
    *program = replay->program;
}

static BmStrings find_unkept(const Replay *replay) {
    BmStrings unkept = {0};
    BM_EACH(variable, replay->fed)
        if (!is_kept_whole(replay->run, *variable))
            BM_PUSH(replay->own.arena, unkept, (*variable)->name);
    return unkept;
}

/* That program if the run has all that it needs, and otherwise one that finds the graph. */
static void write_first_program(Model *model, void *context, ReplayProgram *program) {
    Replay *replay = context;
    replay->graph = NULL;
    write_program(model, replay, program);
    if (!replay->grown.count && !find_unkept(replay).count)
        return;
    IdSet open = replay->grown;
    BM_EACH(variable, model->variables)
        if ((*variable)->kind == VARIABLE_UNKNOWN && !is_kept_whole(replay->run, *variable))
            open = id_set_with(model->ir->arena, open, (*variable)->values->id);
    *program = (ReplayProgram){0};
    run_revise(replay->run, model);
    replay->graph = cell_graph_plan(model, open, replay->wanted, &program->rest);
}

static bool plan_first_program(Replay *replay) {
    return replay_plan(replay, (PlanOptions){.replay = write_first_program, .context = replay});
}

/* Before drawing anything again: a run that was sampled here can keep more, and a saved one may have kept
 * derived variables that stand between the program and what it lacks. */
static bool plan_with_most_kept(Replay *replay) {
    if (!plan_first_program(replay))
        return false;
    if (!replay->graph || replay->grown.count)
        return true;
    if (!replay->run->folder)
        return run_keep(replay->run, find_unkept(replay), replay->diags) && plan_first_program(replay);
    replay->from_derived = true;
    if (!plan_first_program(replay))
        return false;
    replay->from_derived = !replay->graph;
    return replay->from_derived || plan_first_program(replay);
}

bool replay_worker_new(const Replay *replay, ReplayWorker *worker, BmError *error) {
    uint64_t seed = replay->run->options.inference.seed;
    if (!(worker->chain = bm_chain_allocate(replay->loaded, seed, REPLAY_STREAM, 0, error)))
        return false;
    bm_chain_run(worker->chain, BM_MODEL_START);
    for (size_t i = 0; replay->graph && i < replay->graph->traced.count; i++) {
        const Buffer *buffer = replay->model->ir->buffers.items[replay->graph->traced.items[i]];
        const TracedVariable *traced = &replay->graph->variables[buffer->id];
        for (size_t k = 0; traced->cells && k < traced->count; k++)
            if (traced->cells[k].free)
                chain_values(worker->chain, buffer)[k] = harmless_value(buffer);
    }
    return true;
}

/* Loads the planned model, and finds where the run's draws of these variables go. */
static bool load_and_hold(Replay *replay, Variables variables) {
    BmError error;
    ReplayWorker worker;
    if (!replay_load(replay))
        return false;
    if (!replay_worker_new(replay, &worker, &error))
        return diagnostics_fail(replay->diags, &error);
    replay->chain = worker.chain;
    replay->held = (Copies){0};
    BM_EACH(variable, variables)
        if (!replay_hold(replay, *variable))
            return false;
    return true;
}

bool replay_trace(Replay *replay) {
    if (!plan_with_most_kept(replay))
        return false;
    CellGraph *graph = replay->graph;
    if (!graph)
        return load_and_hold(replay, replay->fed);
    Variables unknowns = {0};
    BM_EACH(variable, replay->model->variables)
        if ((*variable)->kind == VARIABLE_UNKNOWN)
            BM_PUSH(replay->own.arena, unknowns, *variable);
    BmError error;
    if (!load_and_hold(replay, unknowns))
        return false;
    if (!cell_graph_allocate(graph, replay->loaded, &error))
        return diagnostics_fail(replay->diags, &error);
    BM_EACH(copy, replay->held) {
        Cell *cells = graph->variables[copy->array].cells;
        for (size_t k = copy->cell; cells && k < copy->cell + copy->count; k++) {
            cells[k].held = true;
            cells[k].free = false;
        }
    }
    cell_graph_trace(graph, replay->chain);
    return true;
}

bool replay_finish(Replay *replay) {
    if (!replay->graph)
        return true;
    return (!cell_graph_find_sampled(replay->graph) || replay_sample(replay)) &&
           replay_plan(replay, (PlanOptions){.replay = write_program, .context = replay}) &&
           load_and_hold(replay, replay->fed);
}

bool replay_start(Replay *replay) {
    if (!replay_trace(replay))
        return false;
    CellGraph *graph = replay->graph;
    for (size_t i = 0; graph && i < replay->read.count; i++) {
        const TracedVariable *traced = &graph->variables[replay->read.items[i]];
        for (size_t k = 0; traced->cells && k < traced->count; k++)
            cell_graph_want(graph, &traced->cells[k], EVERY_WINDOW);
    }
    return replay_finish(replay);
}

size_t replay_chain_length(const Replay *replay) {
    const Run *run = replay->run;
    if (!replay->most_draws || run_count(run) <= replay->most_draws)
        return run->n_draws;
    return (replay->most_draws + run->n_chains - 1) / run->n_chains;
}

const double *replay_row(const Replay *replay, size_t draw) {
    const Run *run = replay->run;
    size_t count = replay_count(replay);
    return run->rows[count == run_count(run) ? draw : draw * run_count(run) / count];
}

void replay_enter_window(const Replay *replay, ReplayWorker *worker, size_t window) {
    uint64_t seed = replay->run->options.inference.seed;
    bm_rng_seed(&worker->common, seed, REPLAY_STREAM);
    bm_rng_seed(&worker->chain->rng, seed, REPLAY_STREAM + 1 + window);
    *chain_values(worker->chain, replay->window) = (double)window + 1;
    BM_EACH(piece, replay->windowed) {
        *chain_values(worker->chain, piece->first) = piece->first_by_window[window];
        *chain_values(worker->chain, piece->last) = piece->last_by_window[window];
    }
}

static void copy_in(BmModelChain *chain, Copies copies, const double *row) {
    BM_EACH(copy, copies) {
        double *to = bm_values(chain->frame, copy->array) + copy->cell;
        if (copy->count == 1)
            *to = row[copy->from];
        else
            memcpy(to, row + copy->from, copy->count * sizeof *row);
    }
}

/* A window's values push the draws out of the cache, and the processor does not foresee so short a read. */
static void prefetch(Copies copies, const double *row) {
    enum { LINE = 8, FURTHEST = 16 * LINE };
    BM_EACH(copy, copies)
        for (size_t k = 0; k < copy->count && k < FURTHEST; k += LINE)
            __builtin_prefetch(row + copy->from + k);
}

static void run_part(const Replay *replay, BmModelChain *chain, ReplayPart part) {
    *chain_values(chain, replay->program.part) = part;
    bm_chain_run(chain, BM_MODEL_REPORT);
}

void replay_set_draw(const Replay *replay, ReplayWorker *worker, size_t draw) {
    BmModelChain *chain = worker->chain;
    copy_in(chain, replay->held, replay_row(replay, draw));
    if (draw + 1 < replay_count(replay))
        prefetch(replay->held, replay_row(replay, draw + 1));
    if (replay->sampled)
        copy_in(chain, replay->fetched, replay->sampled + draw * replay->sampled_width);
    if (replay->program.pieces[REPLAY_COMMON].count) {
        BmRng own = chain->rng;
        chain->rng = worker->common;
        run_part(replay, chain, REPLAY_COMMON);
        worker->common = chain->rng;
        chain->rng = own;
    }
    if (replay->program.pieces[REPLAY_WINDOW].count)
        run_part(replay, chain, REPLAY_WINDOW);
}

void replay_run_program(const Replay *replay, ReplayWorker *worker) {
    if (replay->program.rest.count)
        run_part(replay, worker->chain, REPLAY_REST);
}

bool replay_worker_failed(ReplayWorker *worker) {
    BmHost *host = &worker->chain->host;
    if (host->numerical_failures) {
        bm_error_set(&host->error, "under some draws, %s", host->numerical_failure);
        host->failed = true;
    }
    return host->failed;
}

bool replay_draw(Replay *replay, size_t draw) {
    ReplayWorker worker = {.chain = replay->chain};
    bm_rng_seed(&worker.common, bm_random_bits(&replay->chain->rng), REPLAY_STREAM);
    replay_set_draw(replay, &worker, draw);
    replay_run_program(replay, &worker);
    return !replay_worker_failed(&worker) || diagnostics_fail(replay->diags, &replay->chain->host.error);
}
