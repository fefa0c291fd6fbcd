/* The pieces of a replay, cut down to the cells that are wanted, so that a draw costs no more than those do.
 */
#include "analysis/sampled/replay.h"
#include "analysis/sampled/subsets.h"
#include "compiler/model/lowering.h"

#include <math.h>

/* Of one piece. */
typedef struct {
    size_t n_common, n_windowed, n_unwanted;
    int32_t *first, *last; /* Passes, by window. */
    size_t n_passes;       /* In all those stretches. */
    double shift;          /* From the pass of each windowed cell to its position; NaN if that varies. */
} Demand;

static Demand demand_for(const Replay *replay, const TracedVariable *traced, size_t piece) {
    BmArena *arena = replay->own.arena;
    Demand demand = {.first = BM_ARRAY(arena, int32_t, replay->n_windows),
                     .last = BM_ARRAY(arena, int32_t, replay->n_windows)};
    bool *seen = BM_ARRAY(arena, bool, replay->n_windows);
    for (const Cell *cell = traced->cells; cell < traced->cells + traced->count; cell++) {
        if (cell->window == NO_WINDOW) {
            demand.n_unwanted += cell->free || cell->held;
        } else if (replay->graph->terms.items[cell->term].piece != piece) {
            continue;
        } else if (cell->window == EVERY_WINDOW) {
            demand.n_common++;
        } else {
            size_t w = (size_t)cell->window - 1;
            if (!seen[w] || cell->pass < demand.first[w])
                demand.first[w] = cell->pass;
            if (!seen[w] || cell->pass > demand.last[w])
                demand.last[w] = cell->pass;
            seen[w] = true;
            double shift = (double)(cell - traced->cells) + 1 - cell->pass;
            demand.shift = !demand.n_windowed || shift == demand.shift ? shift : NAN;
            demand.n_windowed++;
        }
    }
    for (size_t w = 0; w < replay->n_windows; w++) {
        demand.last[w] -= !seen[w];
        demand.n_passes += (size_t)(demand.last[w] - demand.first[w] + 1);
    }
    return demand;
}

/* A power of two, so that much the same sizes share compiled code. */
static double widest_window(const Replay *replay, Demand demand) {
    double width = 1;
    for (size_t w = 0; w < replay->n_windows; w++)
        while (width <= demand.last[w] - demand.first[w])
            width *= 2;
    return width;
}

/* New rows follow one another, so they need not be looked up in the list of missing cells. */
static void index_directly(Replay *replay, Piece *piece, double shift) {
    Expr *position = piece->cell->count == 1 ? piece->cell->args[0] : NULL;
    if (!position || position->op != OP_LOAD || isnan(shift))
        return;
    double *value;
    Buffer *table = model_vector(replay->model, 1, &value);
    table->range.whole = true;
    *value = shift;
    Expr *direct = ex_add(ex_load(table, EXPRS(ex_number(position->ir, 1))), piece->loops.items[0]);
    piece_transform(piece, NULL, EXPRS(position), EXPRS(direct));
}

static Piece *piece_in_window(Replay *replay, const Piece *whole, Expr *window, Demand demand) {
    Ir *ir = replay->model->ir;
    Piece *piece = bm_copy(ir->arena, whole, 1, sizeof *piece);
    bool fills_its_passes =
        piece->loops.count == 1 && !piece->node.count && demand.n_windowed == demand.n_passes;
    if (fills_its_passes)
        index_directly(replay, piece, demand.shift);
    else
        piece->guard = ex_and(piece->guard, ex_equal(window, ex_scalar(replay->window)));
    if (!piece->loops.count)
        return piece;
    Expr *outer = piece->loops.items[0];
    Buffer *first = replay_output(replay->model, "first", NO_EXPRS)->values,
           *last = replay_output(replay->model, "last", NO_EXPRS)->values;
    first->range.whole = last->range.whole = true;
    first->value_hint = 1;
    last->value_hint = widest_window(replay, demand);
    BM_PUSH(ir->arena, replay->windowed, (WindowedPiece){first, last, demand.first, demand.last});
    Expr *count = ex_plus(ex_sub(ex_scalar(last), ex_scalar(first)), 1),
         *step = ex_index("k", ex_number(ir, 1), ex_binary(OP_MIN, count, ex_number(ir, last->value_hint))),
         *pass = ex_add(ex_plus(ex_scalar(first), -1), step);
    piece_transform(piece, NULL, EXPRS(outer), EXPRS(pass));
    piece->loops = exprs_join(EXPRS(step), piece->loops);
    return piece;
}

static Buffer *window_table(const Replay *replay, const Variable *variable) {
    const TracedVariable *traced = &replay->graph->variables[variable->values->id];
    double *values;
    Buffer *table = model_table(replay->model, variable->values, traced->count, &values);
    for (size_t k = 0; k < traced->count; k++)
        values[k] = traced->cells[k].window;
    return table;
}

bool replay_add_forward(Replay *replay, const Variable *variable) {
    Ir *ir = replay->model->ir;
    ReplayProgram *program = &replay->program;
    Buffer *table = NULL;
    bool any = false;
    for (size_t i = 0; i < variable->pieces.count; i++) {
        Piece *piece = variable->pieces.items[i];
        Demand demand = demand_for(replay, &replay->graph->variables[variable->values->id], i);
        if (!demand.n_common && !demand.n_windowed)
            continue;
        any = true;
        if (!demand.n_windowed && !demand.n_unwanted) {
            BM_PUSH(ir->arena, program->pieces[REPLAY_COMMON], piece);
            continue;
        }
        table = table ? table : window_table(replay, variable);
        Expr *window = ex_load(table, expr_args(piece->cell));
        BM_EACH(index, piece->node)
            window = expr_replace(window, *index, (*index)->lower);
        if (demand.n_common)
            BM_PUSH(ir->arena, program->pieces[REPLAY_COMMON],
                    piece_listed(piece, ex_equal(window, ex_number(ir, EVERY_WINDOW)), NULL));
        if (demand.n_windowed)
            BM_PUSH(ir->arena, program->pieces[REPLAY_WINDOW],
                    piece_in_window(replay, piece, window, demand));
    }
    return any;
}
