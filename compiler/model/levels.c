#include "compiler/model/restate.h"

#include "compiler/algebra/expand.h"
#include "compiler/ir/range.h"
#include "compiler/model/lowering.h"
#include "compiler/model/order.h"

/* A piece of a recurrence as rest + slope * the cell of `noise`, all in the loops of `noise`. */
typedef struct {
    Piece *noise;
    Expr *cell, *rest, *slope;
} Increment;

bool variable_is_updated(const Model *model, const Variable *variable) {
    BM_EACH(update, model->updates)
        BM_EACH(other, update->variables)
            if (*other == variable)
                return true;
    return false;
}

static bool is_plain_normal(const Model *model, const Variable *variable) {
    Expr *location, *scale;
    const Piece *piece = variable->pieces.count == 1 ? variable->pieces.items[0] : NULL;
    return piece && variable->kind == VARIABLE_UNKNOWN && !variable->input && !variable->hidden &&
           expr_is(piece->guard, 1) && location_and_scale(piece, &location, &scale) &&
           piece->draw.value->op != OP_EXP && !piece_recurs(piece) && !variable_is_updated(model, variable);
}

/* The step's indices in terms of the noise's, if each pass reads a cell of its own and none is left over. */
static bool match_loops(const Piece *step, const Expr *load, const Piece *noise, Exprs *from, Exprs *to) {
    for (size_t d = 0; d < load->count; d++) {
        double read_offset, own_offset;
        Expr *read = expr_without_offset(load->args[d], &read_offset),
             *own = expr_without_offset(noise->cell->args[d], &own_offset);
        if (!read || !own || !exprs_have(step->loops, read) || !exprs_have(noise->loops, own) ||
            exprs_have(*from, read))
            return false;
        double shift = own_offset - read_offset;
        if (ex_plus(own->lower, shift) != read->lower || ex_plus(own->upper, shift) != read->upper)
            return false;
        *from = exprs_with(*from, read);
        *to = exprs_with(*to, ex_plus(own, shift));
    }
    return from->count == step->loops.count && from->count == noise->loops.count;
}

/* An earlier level is almost never 0. */
static bool is_nonzero(Expr *slope, const Buffer *levels) {
    return expr_is_positive(slope) || expr_is_positive(ex_neg(slope)) ||
           (slope->op == OP_LOAD && slope->buffer == levels);
}

static bool solve_for(const Piece *step, Buffer *noise, Increment *increment) {
    Ir *ir = noise->ir;
    Terms terms = expand(step->value, id_set_with(ir->arena, (IdSet){0}, noise->id));
    const Term *linear = NULL;
    BM_EACH(term, terms) {
        if (term->atoms.count && (linear || term->loops.count || term->statistic->op != OP_LOAD))
            return false;
        linear = term->atoms.count ? term : linear;
    }
    Exprs from = NO_EXPRS, to = NO_EXPRS;
    Piece *piece = noise->variable->pieces.items[0];
    if (!linear || !is_nonzero(term_coefficient(*linear), step->cell->buffer) ||
        !match_loops(step, linear->statistic, piece, &from, &to))
        return false;
    *increment = (Increment){piece, expr_substitute(step->cell, from, to),
                             expr_substitute(terms_constant(ir, terms), from, to),
                             expr_substitute(term_coefficient(*linear), from, to)};
    return true;
}

static bool find_increment(const Model *model, const Piece *step, Increment *increment) {
    if (!step->loops.count || !expr_is(step->guard, 1) || !piece_recurs(step))
        return false;
    BM_EACH(id, step->value->buffers) {
        Buffer *buffer = model->ir->buffers.items[*id];
        if (buffer->variable && is_plain_normal(model, buffer->variable) &&
            solve_for(step, buffer, increment))
            return true;
    }
    return false;
}

static Variable *levels_of(Model *model, const Variable *walk, const Piece *step) {
    Variable *levels = hidden_unknown(model, walk->name, walk->span, walk->values->extents);
    levels->mask = buffer_like(levels->values, "defined", true);
    emit_store(fill_of(levels->mask), step->loops, ex_load(levels->mask, expr_args(step->cell)),
               ex_number(model->ir, 1));
    return levels;
}

/* The noise's piece now defines the level, and the other two are derived from that. */
static void exchange(Model *model, Piece *step, Increment increment) {
    BmArena *arena = model->ir->arena;
    Piece *piece = increment.noise;
    Variable *noise = piece->variable, *levels = levels_of(model, step->variable, step);
    Expr *level = ex_load(levels->values, expr_args(increment.cell));
    noise->kind = VARIABLE_DERIVED;
    noise->was_unknown = true;
    noise->pieces = (Pieces){0};
    add_derived_piece(noise, piece->source, piece->loops, piece->guard, expr_args(piece->cell),
                      ex_div(ex_sub(level, increment.rest), increment.slope));

    Expr *log_slope = ex_log(ex_unary(OP_ABS, increment.slope));
    BM_EACH(factor, model->factors)
        if (factor->piece == piece && !factor->hard)
            factor->value = ex_sub(factor->value, log_slope);
    piece->variable = levels;
    piece->cell = level;
    piece->logp = ex_sub(piece->logp, log_slope);
    piece->draw.value = ex_add(increment.rest, ex_mul(increment.slope, piece->draw.value));
    BM_PUSH(arena, piece->inputs, (Read){increment.rest, NO_EXPRS, piece->guard});
    BM_PUSH(arena, piece->inputs, (Read){increment.slope, NO_EXPRS, piece->guard});
    BM_PUSH(arena, levels->pieces, piece);

    step->value = ex_load(levels->values, expr_args(step->cell));
    step->inputs = (Reads){0};
    BM_PUSH(arena, step->inputs, (Read){step->value, NO_EXPRS, step->guard});
    step->variable->stored = false;
}

void sample_levels(Model *model) {
    bool changed = false;
    for (size_t i = 0; i < model->variables.count; i++) {
        const Variable *variable = model->variables.items[i];
        Increment increment;
        BM_EACH(piece, variable->pieces)
            if (variable->kind == VARIABLE_DERIVED && !variable->values->shared &&
                find_increment(model, *piece, &increment)) {
                exchange(model, *piece, increment);
                changed = true;
            }
    }
    if (changed)
        inline_derived(model);
}
