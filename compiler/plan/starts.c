/* The program that gives every unknown a random starting value, parents first, around any that are given. */
#include "compiler/plan/planner.h"

#include "compiler/ir/range.h"
#include "compiler/model/order.h"
#include "compiler/plan/replay.h"

#include <string.h>

/* A spread up to this asks for typical values. */
static const double TYPICAL_SPREAD = 0.1;

static Expr *around_given(Planner *p) {
    return ex_at_most(ex_number(p->ir, BM_AROUND_GIVEN), ex_scalar(p->plan->from_prior));
}

static Expr *start_kind(Planner *p) {
    return ex_sub(ex_scalar(p->plan->from_prior), ex_times(BM_AROUND_GIVEN, around_given(p)));
}

/* A value outside the support is passed over, since it may serve as an index. */
static Expr *is_given(Planner *p, const Piece *piece) {
    Expr *x = piece->cell;
    Expr *inside = ex_and(ex_is_finite(x), ex_between(piece->support.lower, x, piece->support.upper));
    if (support_is_discrete(piece->support.kind))
        inside = ex_and(inside, ex_is_whole(x));
    return ex_and(around_given(p), inside);
}

static bool is_unbounded(const Piece *piece) {
    return piece->support.kind == SUPPORT_REAL && expr_is(piece->support.lower, -INFINITY) &&
           expr_is(piece->support.upper, INFINITY);
}

/* The runtime asks for a spread on the scale of the numbers. Beyond 1, a logarithm needs far less. */
static Expr *spread_for(Planner *p, const Piece *piece) {
    Expr *spread = ex_scalar(p->plan->spread);
    return is_unbounded(piece)
               ? spread
               : ex_binary(OP_MIN, spread, ex_plus(ex_times(0.5, ex_unary(OP_LOG1P, spread)), 1));
}

/* On the unconstrained scale. A vague prior can have much of its mass within rounding of a bound. */
static double furthest(const Piece *piece) {
    return is_unbounded(piece) ? INFINITY : 30;
}

/* Between -2 and 2. */
static Expr *unit_jitter(Planner *p, const Piece *piece, Program *program) {
    Exprs cells = piece_cells(piece);
    Expr *noise = cell_per_pass(p->ir, "noise", cells, false);
    emit_store(program, cells, noise, ex_call(p->ir, function_named("random_uniform"), NO_EXPRS));
    return ex_plus(ex_times(4, noise), -2);
}

static Expr *jitter(Planner *p, const Piece *piece, Program *program) {
    return ex_mul(spread_for(p, piece), unit_jitter(p, piece, program));
}

static Expr *discrete_start(Planner *p, const Piece *piece, Program *program) {
    Expr *value = piece->draw.value && !piece->improper
                      ? draw_emit(piece->draw, piece->loops, piece->guard, program)
                      : ex_unary(OP_ROUND, constrained(jitter(p, piece, program), piece->support.lower,
                                                       piece->support.upper));
    return ex_select(ex_at_most(piece->support.lower, value), ex_binary(OP_MIN, value, piece->support.upper),
                     piece->support.lower);
}

static Expr *array_start(Planner *p, const Piece *piece, Program *program) {
    Expr *free = ex_times(0.25, jitter(p, piece, program)), *k = piece->node.items[0];
    if (piece->support.kind == SUPPORT_ORDERED) {
        Expr *trend = ex_mul(spread_for(p, piece), ex_sub(k, ex_times(0.5, k->upper)));
        return constrained(ex_div(ex_add(free, trend), ex_unary(OP_SQRT, k->upper)), piece->support.lower,
                           piece->support.upper);
    }
    Buffer *coordinates = buffer_like(piece->cell->buffer, "start", false);
    emit_store(program, piece_cells(piece), ex_load(coordinates, expr_args(piece->cell)), free);
    return node_transform(p, piece, "from", coordinates);
}

/* A recurrence may explode under random parameters, so it follows them only where they are typical. */
static Expr *follows_parents(Planner *p, const Piece *piece) {
    if (piece_recurs(piece) && expr_is_data(piece->support.lower) && expr_is_data(piece->support.upper))
        return ex_at_most(ex_scalar(p->plan->spread), ex_number(p->ir, TYPICAL_SPREAD));
    return p->always;
}

/* Within twice the spread of the prior's centre, however vague the prior is. A draw from the prior serves, if
 * the runtime asks for one and it is not much further out, or it asks for the whole prior. */
static Expr *continuous_start(Planner *p, const Piece *piece, Program *program) {
    if (piece->support.kind != SUPPORT_REAL)
        return array_start(p, piece, program);
    Expr *lower = piece->support.lower, *upper = piece->support.upper, *spread = spread_for(p, piece);
    Expr *centre = ex_number(p->ir, 0), *location, *scale;
    Expr *follows = follows_parents(p, piece);
    Expr *whole = ex_at_most(ex_number(p->ir, BM_WHOLE_PRIOR), start_kind(p));
    if (location_and_scale(piece, &location, &scale)) {
        centre = ex_else(follows, location, 0);
        scale = ex_unary(OP_ABS, scale);
        Expr *three_sd = ex_binary(OP_MIN, ex_times(1.5, scale), ex_number(p->ir, furthest(piece) / 2));
        spread = ex_select(follows, ex_select(whole, three_sd, ex_binary(OP_MIN, scale, spread)), spread);
    }
    Expr *near = constrained(ex_add(centre, ex_mul(spread, unit_jitter(p, piece, program))), lower, upper);
    if (!piece->draw.value || piece->improper || piece->node.count || piece->variable->input ||
        spread != spread_for(p, piece))
        return near;
    Expr *asked = ex_and(follows, ex_less(ex_number(p->ir, BM_NEAR_CENTRE), start_kind(p)));
    Expr *drawn = draw_emit(piece->draw, piece->loops, ex_and(piece->guard, asked), program);
    Expr *moderate = ex_less(ex_unary(OP_ABS, unconstrained(drawn, lower, upper)),
                             ex_select(whole, ex_number(p->ir, furthest(piece)), ex_times(4, spread)));
    return ex_select(ex_and(asked, moderate), drawn, near);
}

static void emit_start(Piece *piece, Program *program, void *context) {
    Planner *p = context;
    if (piece->value) {
        emit_derived(piece, program, NULL);
        return;
    }
    Expr *value =
        (support_is_discrete(piece->support.kind) ? discrete_start : continuous_start)(p, piece, program);
    emit_assign(program, piece_cells(piece),
                piece->node.count ? variable_has(piece->variable, expr_args(piece->cell)) : piece->guard,
                piece->cell, ex_select(is_given(p, piece), piece->cell, value));
}

static void add_start_pieces(Planner *p, const Variable *variable, Pieces *pieces) {
    BM_EACH(piece, variable->pieces)
        BM_PUSH(p->ir->arena, *pieces, *piece);
}

/* The parts of an array share its name, and so have its starting values already. */
static bool copies_an_unknown(const Piece *piece) {
    Expr *value = piece->value;
    const Variable *source = value && value->op == OP_LOAD ? value->buffer->variable : NULL;
    if (!source || source->kind != VARIABLE_UNKNOWN || source->values != value->buffer ||
        !strcmp(source->name, piece->variable->name))
        return false;
    return exprs_are_data(expr_args(value));
}

/* After `n[1] = first`, a starting value for n[1] is one for `first`, as in JAGS. */
static void emit_given_through_copies(Planner *p, Program *program) {
    Program body = {0};
    BM_EACH(variable, p->model->variables)
        BM_EACH(item, (*variable)->pieces) {
            const Piece *piece = *item;
            if (copies_an_unknown(piece))
                emit(&body, STATEMENT_STORE, piece->loops, ex_and(piece->guard, ex_is_finite(piece->cell)),
                     piece->value, piece->cell);
        }
    if (body.count)
        emit_sequence(program, NO_EXPRS, around_given(p), body);
}

/* Many cells that the data bound, as censored values are, would never all start inside by chance. */
static void start_within_bounds(Planner *p, const Unknown *u, Program *program) {
    Boundings fixed = {0};
    BM_EACH(bounding, u->bounds)
        if (expr_is_data(bounding->bound.limit))
            BM_PUSH(p->ir->arena, fixed, *bounding);
    if (!fixed.count)
        return;
    Limits limits = find_limits(p, u->variable, fixed);
    program_append(program, limits.tables);
    BM_EACH(item, u->variable->pieces) {
        const Piece *piece = *item;
        Expr *x = piece->cell, *lower = limit_at(limits, limits.lower, x),
             *upper = limit_at(limits, limits.upper, x);
        Expr *inside = constrained(jitter(p, piece, program), lower, upper);
        inside = support_is_discrete(piece->support.kind) ? ex_unary(OP_ROUND, inside) : inside;
        emit_assign(program, piece_cells(piece), variable_has(u->variable, expr_args(x)), x,
                    ex_select(ex_between(lower, x, upper), x, inside));
    }
}

/* With `observed_only`, the cells that the data lack stay as they are. */
static void emit_data_cells(const Model *model, Expr *observed_only, Program *program) {
    BM_EACH(variable, model->variables)
        if ((*variable)->input && (*variable)->input != (*variable)->values &&
            ((*variable)->kind != VARIABLE_DERIVED || !(*variable)->pieces.count)) {
            Exprs loops = buffer_loops((*variable)->values);
            Expr *cell = ex_load((*variable)->values, loops), *input = ex_load((*variable)->input, loops);
            Expr *stays = ex_and(observed_only, ex_not(ex_equal(input, input)));
            emit_store(program, loops, cell, ex_select(stays, cell, input));
        }
}

void emit_given_cells(const Model *model, Program *program) {
    emit_data_cells(model, ex_number(model->ir, 0), program);
}

Program start_program(Planner *p) {
    Program starts = {0}, *program = &starts;
    Pieces pieces = {0};
    emit_given_through_copies(p, program);
    emit_data_cells(p->model, around_given(p), program);
    BM_EACH(u, p->unknowns)
        add_start_pieces(p, (*u)->variable, &pieces);
    BM_EACH(variable, p->plan->options.redrawn)
        add_start_pieces(p, *variable, &pieces);
    BM_EACH(variable, p->stored)
        add_start_pieces(p, *variable, &pieces);
    emit_in_order(p->model, pieces, emit_start, p, program);
    BM_EACH(u, p->unknowns)
        start_within_bounds(p, *u, program);
    return starts;
}
