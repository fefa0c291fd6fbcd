/* Unconstrained coordinates for a block of continuous variables.
 *
 * A normal cell whose location m or scale s moves with the block is non-centred, by as much as its data call
 * for. If they act like one observation with precision q, and `information` q times its value, the cell is
 *     m + (information - q m) t^2 + t u,   with t = s / sqrt(1 + q s^2),
 * which makes the coordinate u nearly a standard normal whatever m and s are. Warm-up estimates the two.
 * Where an intercept is added to the cell, the observation is of their sum. */
#include "compiler/plan/planner.h"

#include "compiler/algebra/gradient.h"
#include "compiler/ir/range.h"
#include "compiler/model/library.h"
#include "compiler/model/order.h"

/* Statements that write one buffer from what `piece.inputs` names, so that they can be put in order. */
typedef struct {
    Piece piece;
    Program program;
} Part;

typedef struct {
    Planner *p;
    Unknowns unknowns;
    IdSet hidden;
    bool non_centre, even_unstable;
    Expr *intercept; /* Of the variable in hand. */
    Coordinates result;
    Pieces parts, replaced;
    Factors absorbed;
} Builder;

static Program *add_part(Builder *b, const Piece *like, Exprs loops, Expr *cell, Reads inputs) {
    Part *part = BM_NEW(b->p->ir->arena, Part);
    part->piece = (Piece){.source = like->source,
                          .loops = loops,
                          .guard = b->p->always,
                          .node = like->node,
                          .cell = cell,
                          .inputs = inputs};
    BM_PUSH(b->p->ir->arena, b->parts, &part->piece);
    return &part->program;
}

static void emit_part(Piece *piece, Program *program, void *context) {
    if (piece->value)
        emit_derived(piece, program, context);
    else
        program_append(program, ((Part *)piece)->program);
}

static Reads reading(Exprs expressions) {
    Reads reads = {0};
    BM_EACH(e, expressions)
        BM_PUSH((*e)->ir->arena, reads, (Read){*e, NO_EXPRS, ex_number((*e)->ir, 1)});
    return reads;
}

static Buffer *companion(Buffer **buffer, const Variable *variable, const char *role) {
    if (!*buffer)
        *buffer = buffer_like(variable->values, role, false);
    return *buffer;
}

static void add_density(Builder *b, Exprs loops, Expr *guard, Expr *density, Expr *log_jacobian) {
    if (!expr_is(density, 0))
        emit(&b->result.density, STATEMENT_ADD, loops, guard, b->p->total, density);
    emit(&b->result.log_jacobian, STATEMENT_ADD, loops, guard, b->p->total, log_jacobian);
}

/* Stored, so that it is computed once, in vector code, and not again by the backward pass. */
static Expr *stored_part(Builder *b, const Piece *piece, const char *role, Expr *value) {
    Expr *cell = ex_load(buffer_like(piece->cell->buffer, role, false), expr_args(piece->cell));
    emit_store(add_part(b, piece, piece->loops, cell, reading(EXPRS(value))), piece_cells(piece), cell,
               value);
    return cell;
}

/* A recurrence runs one cell at a time. If it is linear, that leaves one multiplication for each lag. */
static Expr *with_stored_coefficients(Builder *b, const Piece *piece, Expr *value) {
    IdSet own = id_set_with(b->p->ir->arena, (IdSet){0}, piece->cell->buffer->id);
    /* A lag that only some cells have must stay inside its branch. */
    Reads lags = expr_find_reads(value, own);
    BM_EACH(lag, lags)
        if (!expr_is(lag->guard, 1))
            return value;
    Terms terms = expand(value, own);
    BM_EACH(term, terms)
        if (term->loops.count || (size_t)quadratic_cells(*term, own, own, (Expr *[2]){0}) > 1)
            return value;
    Expr *sum = ex_number(b->p->ir, 0);
    BM_EACH(term, terms)
        sum = ex_add(sum,
                     ex_mul(stored_part(b, piece, "coefficient", term_coefficient(*term)), term->statistic));
    return sum;
}

/* The parts of the formula at the top. The cell is m + t * offset. */
typedef struct {
    Expr *t, *offset;
    Expr *observed_slope; /* Of the log likelihood of the pseudo-observation, by the cell. */
    Expr *standard;       /* (cell - m) / s */
    Expr *density;        /* Of a normal cell, with the log Jacobian. */
} Adapted;

/* Has warm-up learn from `current`, the cell's value. */
static Adapted adapt_cell(Builder *b, const Piece *piece, CoordinateArray *array, Expr *m, Expr *s,
                          Expr *current) {
    Variable *variable = piece->variable;
    Exprs at = expr_args(piece->cell), cells = piece_cells(piece);
    Expr *u = ex_load(array->free, at), *q = ex_load(companion(&array->precision, variable, "precision"), at);
    Expr *pull = ex_sub(ex_load(companion(&array->information, variable, "information"), at),
                        ex_mul(q, ex_add(m, b->intercept)));
    buffer_set_range(q->buffer, (Range){0, INFINITY, false});
    Expr *gain = ex_mul(q, ex_pow(s, 2)), *exact = ex_pow(ex_plus(gain, 1), -0.5),
         *shrink = stored_part(b, piece, "shrink", exact);
    Expr *t = ex_mul(s, shrink), *offset = ex_add(ex_mul(pull, t), u), *now = ex_mul(s, exact),
         *standard = ex_mul(offset, shrink);
    emit_store(&b->result.unconstrain, cells, u, ex_sub(ex_div(ex_sub(current, m), now), ex_mul(pull, now)));
    emit_store(&b->result.spreads, cells, ex_load(companion(&array->spread, variable, "spread"), at), t);
    emit_store(&b->result.spreads, cells, ex_load(companion(&array->centred, variable, "centred"), at),
               ex_add(current, b->intercept));
    emit_store(&b->result.spreads, cells, ex_load(companion(&array->expected, variable, "expected"), at),
               ex_neg(u));
    return (Adapted){t, offset, ex_sub(pull, ex_mul(q, ex_mul(t, offset))), standard,
                     ex_times(-0.5, ex_add(ex_unary(OP_LOG1P, gain), ex_pow(standard, 2)))};
}

/* Under a small scale the cell rounds to its location, and their difference has no digits left. */
static Expr *by_distance(Expr *e, Expr *cell, Expr *m, Expr *distance) {
    if (expr_is(m, 0))
        return e;
    return expr_replace(expr_replace(e, ex_sub(cell, m), distance), ex_sub(m, cell), ex_neg(distance));
}

/* Any family but the normal keeps its own density, and its own slope. */
static Expr *own_density(Builder *b, const Piece *piece, const CoordinateArray *array, Expr *m, Adapted a) {
    Expr *distance = ex_mul(a.t, a.offset), *slope = derivative(b->p->model, piece->logp, piece->cell);
    if (slope)
        emit_store(&b->result.spreads, piece_cells(piece), ex_load(array->expected, expr_args(piece->cell)),
                   ex_mul(a.t, ex_add(by_distance(slope, piece->cell, m, distance), a.observed_slope)));
    return ex_add(by_distance(with_floored_parents(piece->logp, piece->variable), piece->cell, m, distance),
                  ex_log(a.t));
}

static void non_centre_cell(Builder *b, Piece *piece, CoordinateArray *array, Expr *m, Expr *s, bool normal) {
    bool logarithmic = normal && piece->draw.value->op == OP_EXP;
    Expr *current = logarithmic ? ex_log(piece->cell) : piece->cell;
    Adapted a = adapt_cell(b, piece, array, m, s, current);
    Expr *w = ex_add(m, ex_mul(a.t, a.offset));
    Expr *value = logarithmic ? ex_exp(w) : piece_recurs(piece) ? with_stored_coefficients(b, piece, w) : w;
    emit_assign(add_part(b, piece, piece->loops, piece->cell, reading(EXPRS(value))), piece->loops,
                piece->guard, piece->cell, value);
    add_density(b, piece->loops, piece->guard, normal ? a.density : own_density(b, piece, array, m, a),
                logarithmic ? ex_add(ex_log(a.t), current) : ex_log(a.t));
    BM_PUSH(b->p->ir->arena, b->replaced, piece);
}

/* Each cell of a multivariate normal is a normal cell, given those before it. All nodes advance together. */
static void non_centre_vector(Builder *b, Piece *piece, CoordinateArray *array) {
    Exprs cells = piece_cells(piece), at = expr_args(piece->cell);
    Buffer *values = piece->variable->values;
    Expr *z = ex_load(buffer_like(values, "standard", false), at),
         *m = ex_load(buffer_like(values, "location", false), at),
         *location = expr_rename(piece->location, piece->standard, z->buffer);
    emit_store(&b->result.unconstrain, cells, z, piece->whitened);
    emit_store(&b->result.unconstrain, cells, m, location);
    /* In a long vector a cell's value says little about its own coordinate, so warm-up is not told of it. */
    CoordinateArray unseen = *array;
    Adapted a = adapt_cell(b, piece, loops_hint(piece->node) > SMALL_BLOCK ? &unseen : array, m,
                           piece->spread, piece->cell);
    Reads inputs = reading(EXPRS(a.t, b->intercept));
    BM_EACH(input, piece->inputs)
        BM_PUSH(b->p->ir->arena, inputs, *input);
    Program *program = add_part(b, piece, piece->loops, piece->cell, inputs), body = {0};
    emit_store(&body, piece->loops, m, location);
    emit_store(&body, piece->loops, z, a.standard);
    emit_sequence(program, piece->node, b->p->always, body);
    emit_assign(program, cells, piece->guard, piece->cell, ex_add(m, ex_mul(piece->spread, z)));
    add_density(b, cells, piece->guard, expr_replace(a.density, a.standard, z), ex_log(a.t));
    BM_PUSH(b->p->ir->arena, b->replaced, piece);
}

static const char *support_name(SupportKind kind) {
    static const char *const names[] = {[SUPPORT_ORDERED] = "ordered",
                                        [SUPPORT_SIMPLEX] = "simplex",
                                        [SUPPORT_ZERO_SUM] = "zero_sum",
                                        [SUPPORT_COVARIANCE] = "covariance",
                                        [SUPPORT_CORRELATION] = "correlation"};
    return names[kind];
}

Expr *node_transform(Planner *p, const Piece *piece, const char *clause, Buffer *buffer) {
    Value node = value_at(value_array(piece->node, ex_load(buffer, expr_args(piece->cell))), NO_EXPRS);
    Value result = library_call(
        p->model, bm_format(p->ir->arena, "%s_%s", support_name(piece->support.kind), clause), &node);
    return value_at(result, exprs_part(piece->node, 0, result.indices.count)).body;
}

/* `scale` is 1, unless the transform is linear. */
static void transform_node(Builder *b, Piece *piece, Buffer *free, Buffer *free_mask, Expr *scale) {
    Planner *p = b->p;
    Exprs cells = piece_cells(piece), at = expr_args(piece->cell);
    Value position[3] = {value_scalar(piece->node.items[0]),
                         value_scalar(piece->node.items[piece->node.count - 1])};
    position[piece->node.count] = value_scalar(piece->node.items[0]->upper);
    emit_store(fill_of(free_mask), cells, ex_load(free_mask, at),
               library_call(p->model, bm_format(p->ir->arena, "%s_free", support_name(piece->support.kind)),
                            position)
                   .body);
    emit_assign(add_part(b, piece, piece->loops, piece->cell, reading(EXPRS(scale))), cells, piece->guard,
                piece->cell, ex_mul(scale, node_transform(p, piece, "from", free)));
    Expr *log_jacobian = ex_add(node_transform(p, piece, "log_jacobian", free),
                                ex_mul(ex_plus(piece->node.items[0]->upper, -1), ex_log(scale)));
    add_density(b, piece->loops, piece->guard, log_jacobian, log_jacobian);
    emit_store(&b->result.unconstrain, cells, ex_load(free, at),
               ex_div(node_transform(p, piece, "to", piece->variable->values), scale));
}

static void transform_cell(Builder *b, Piece *piece, Buffer *free, Limits limits) {
    Exprs cells = piece_cells(piece);
    Expr *lower = limit_at(limits, limits.lower, piece->cell),
         *upper = limit_at(limits, limits.upper, piece->cell), *u = ex_load(free, expr_args(piece->cell));
    Expr *guard = piece->node.count ? variable_has(piece->variable, expr_args(piece->cell)) : piece->guard,
         *log_jacobian = constrained_log_jacobian(u, lower, upper);
    emit_assign(add_part(b, piece, piece->loops, piece->cell, reading(EXPRS(lower, upper))), cells, guard,
                piece->cell, constrained(u, lower, upper));
    add_density(b, cells, guard, log_jacobian, log_jacobian);
    emit(&b->result.unconstrain, STATEMENT_STORE, cells, guard, u, unconstrained(piece->cell, lower, upper));
}

/* For each cell, the position along the last dimension of an earlier cell that it must exceed, and of one
 * that it must stay below; 0 where there is none. NULL if there is none anywhere. */
typedef struct {
    Buffer *tables[2];
} Order;

static Order find_order(const Unknown *u) {
    Buffer *values = u->variable->values;
    Order order = {0};
    BM_EACH(condition, u->conditions) {
        Expr *test = condition->value;
        if ((test->op != OP_LESS && test->op != OP_LESS_EQUAL) || !expr_is_data(condition->guard))
            continue;
        for (int upper = 0; upper < 2; upper++) {
            Expr *earlier = test->args[upper], *later = test->args[!upper];
            if (earlier->op != OP_LOAD || later->op != OP_LOAD || earlier->buffer != values ||
                later->buffer != values)
                continue;
            size_t last = later->count - 1;
            bool placed =
                exprs_equal(exprs_part(expr_args(earlier), 0, last), exprs_part(expr_args(later), 0, last));
            for (size_t d = 0; d <= last; d++)
                placed &= expr_is_data(earlier->args[d]) && expr_is_data(later->args[d]);
            if (!placed || !proves_at_most(ex_plus(earlier->args[last], 1), later->args[last]))
                continue;
            if (!order.tables[upper]) {
                order.tables[upper] = buffer_like(values, upper ? "stays_below" : "exceeds", true);
                order.tables[upper]->range = (Range){0, INFINITY, true};
            }
            emit(fill_of(order.tables[upper]), STATEMENT_MAX, condition->loops, condition->guard,
                 ex_load(order.tables[upper], expr_args(later)), earlier->args[last]);
        }
    }
    return order;
}

/* The cells take their values in turn, each within the limits that earlier ones leave. The conditions stay in
 * the density, in case a cell has several. */
static void transform_in_order(Builder *b, const Variable *variable, Buffer *free, Limits limits,
                               Order order) {
    Exprs cells = limits.loops, leading = exprs_part(cells, 0, cells.count - 1);
    Expr *cell = ex_load(variable->values, cells), *u = ex_load(free, cells),
         *ends[] = {limits.lower, limits.upper};
    for (int upper = 0; upper < 2; upper++) {
        if (!order.tables[upper])
            continue;
        Expr *position = ex_load(order.tables[upper], cells),
             *other =
                 ex_load(variable->values, exprs_with(leading, ex_binary(OP_MAX, position, b->p->always)));
        ends[upper] = ex_select(ex_at_most(b->p->always, position),
                                ex_binary(upper ? OP_MIN : OP_MAX, ends[upper], other), ends[upper]);
    }
    Program body = {0};
    emit_assign(&body, NO_EXPRS, b->p->always, cell, constrained(u, ends[0], ends[1]));
    emit_sequence(
        add_part(b, variable->pieces.items[0], NO_EXPRS, cell, reading(EXPRS(limits.lower, limits.upper))),
        cells, b->p->always, body);
    Expr *log_jacobian = constrained_log_jacobian(u, ends[0], ends[1]);
    add_density(b, cells, b->p->always, log_jacobian, log_jacobian);
    emit_store(&b->result.unconstrain, cells, u, unconstrained(cell, ends[0], ends[1]));
}

static bool is_absorbed(const Builder *b, const Factor *condition) {
    BM_EACH(other, b->absorbed)
        if (other->value == condition->value && other->guard == condition->guard &&
            exprs_equal(other->loops, condition->loops))
            return true;
    return false;
}

static bool piece_reads(const Piece *piece, IdSet buffers) {
    BM_EACH(input, piece->inputs)
        if (expr_reads(input->load, buffers))
            return true;
    return false;
}

static bool moves_with_block(const Builder *b, const Piece *piece) {
    return piece_reads(piece, b->result.varying);
}

/* A bound goes into the coordinates of the last variable that it mentions, if the others come before it. */
static Boundings absorb_bounds(Builder *b, const Unknown *u) {
    Boundings absorbed = {0};
    BM_EACH(bounding, u->bounds) {
        bool last = !is_absorbed(b, &bounding->condition) && !factor_reads(&bounding->condition, b->hidden),
             after = false;
        BM_EACH(other, b->p->unknowns) {
            if (unknowns_have(b->unknowns, *other) && *other != u &&
                factor_reads(&bounding->condition, (*other)->varying))
                last &= !after && !is_ancestor(b->p, u, *other);
            after |= *other == u;
        }
        /* Limits that only the data place may lie far off, and are not worth the loss of non-centring. */
        BM_EACH(piece, u->variable->pieces)
            last &= !(bounding->bound.opposite && b->non_centre && moves_with_block(b, *piece));
        /* A bound on an observed cell of the array binds the others instead. */
        if (last && (!u->variable->input || expr_is_data(bounding->bound.limit))) {
            BM_PUSH(b->p->ir->arena, absorbed, *bounding);
            BM_PUSH(b->p->ir->arena, b->absorbed, bounding->condition);
        }
    }
    return absorbed;
}

static void add_limit_tables(Builder *b, const Piece *piece, Limits limits) {
    program_append(&b->result.unconstrain, limits.tables);
    BM_EACH(s, limits.tables) {
        Program *program = add_part(b, piece, NO_EXPRS, s->target, reading(EXPRS(s->value)));
        BM_PUSH(b->p->ir->arena, *program, *s);
    }
}

/* Neighbours are tied too closely for each cell to be non-centred by an amount of its own. */
static bool is_scaled(const Piece *piece) {
    return piece->spread && piece->support.kind == SUPPORT_ZERO_SUM &&
           !expr_uses(piece->spread, piece->node.items[0]);
}

/* A walk that extrapolates from two cells or more adds up each step's error twice over, so that non-centring
 * ties every cell to all the earlier ones. */
static bool extrapolates(const Piece *piece) {
    IdSet own = id_set_with(piece->cell->ir->arena, (IdSet){0}, piece->cell->buffer->id);
    Expr *location, *scale;
    if (!piece_recurs(piece) || !location_and_scale(piece, &location, &scale))
        return false;
    BM_EACH(id, location->buffers)
        if (!id_set_has(own, *id) && !location->ir->buffers.items[*id]->shared)
            return false;
    Reads lags = expr_find_reads(location, own);
    BM_EACH(lag, lags)
        if (lag->load != lags.items[0].load)
            return true;
    return false;
}

static bool is_lag(const Expr *e) {
    if (e->op == OP_SELECT && expr_is_data(e->args[0]))
        return is_lag(e->args[1]) && is_lag(e->args[2]);
    return e->op == OP_LOAD || (e->op == OP_LOG && is_lag(e->args[0]));
}

bool recurs_nonlinearly(const Unknown *u) {
    Expr *location, *scale;
    BM_EACH(piece, u->variable->pieces) {
        if (!piece_recurs(*piece) || !location_and_scale(*piece, &location, &scale))
            continue;
        IdSet own = id_set_with(location->ir->arena, (IdSet){0}, (*piece)->cell->buffer->id);
        Terms terms = expand(location, own);
        BM_EACH(term, terms)
            if (term->atoms.count && !is_lag(term->statistic))
                return true;
        if (expr_reads(scale, own))
            return true;
    }
    return false;
}

/* A conjugate prior keeps a covariance away from zero, so there is no funnel to undo. Unlike a cell, a vector
 * is non-centred wholly, which costs much where its data are strong. */
static bool has_conjugate_covariance(const Builder *b, const Unknown *u) {
    BM_EACH(parent, b->unknowns)
        if (family_is_of_matrices((*parent)->conditional.family) && is_parent(*parent, u))
            return true;
    return false;
}

static bool is_location_scale(const Piece *piece) {
    Expr *location, *scale;
    return !piece->variable->input &&
           (location_and_scale(piece, &location, &scale) ||
            (any_location_and_scale(piece, &location, &scale) && !expr_is_data(scale)));
}

static void add_variable(Builder *b, const Unknown *u) {
    Variable *variable = u->variable;
    if (is_discrete(u)) {
        BM_PUSH(b->p->ir->arena, b->result.arrays,
                (CoordinateArray){
                    .values = variable->values, .free = variable->values, .free_mask = variable->mask});
        return;
    }
    Boundings bounds = absorb_bounds(b, u);
    Limits limits = find_limits(b->p, variable, bounds);
    bool unbounded = expr_is(limits.lower, -INFINITY) && expr_is(limits.upper, INFINITY);
    bool structured =
        variable->support != SUPPORT_REAL && (variable->support != SUPPORT_ORDERED || unbounded);
    Order order = variable->support == SUPPORT_REAL && !variable->mask ? find_order(u) : (Order){0};
    if (order.tables[0] || order.tables[1]) {
        CoordinateArray array = {.values = variable->values,
                                 .free = buffer_like(variable->values, "free", false)};
        add_limit_tables(b, variable->pieces.items[0], limits);
        transform_in_order(b, variable, array.free, limits, order);
        BM_PUSH(b->p->ir->arena, b->result.arrays, array);
        return;
    }
    bool non_centre = false;
    Expr *location, *scale;
    BM_EACH(piece, variable->pieces)
        non_centre |= b->non_centre && !bounds.count &&
                      (moves_with_block(b, *piece) || ((*piece)->whitened && u->size > SMALL_BLOCK)) &&
                      ((*piece)->whitened || is_scaled(*piece) || is_location_scale(*piece));
    BM_EACH(piece, variable->pieces)
        non_centre = non_centre && !piece_reads(*piece, b->hidden) && !extrapolates(*piece) &&
                     !((*piece)->whitened && has_conjugate_covariance(b, u));
    non_centre = non_centre && (b->even_unstable || !recurs_nonlinearly(u));
    Buffer *free = unbounded && !structured && !non_centre ? variable->values
                                                           : buffer_like(variable->values, "free", false);
    Buffer *free_mask = structured ? buffer_like(variable->values, "is_free", true) : variable->mask;
    CoordinateArray array = {.values = variable->values, .free = free, .free_mask = free_mask};
    add_limit_tables(b, variable->pieces.items[0], limits);
    b->intercept = non_centre && unbounded ? intercept_of(b->p, u, b->unknowns) : ex_number(b->p->ir, 0);
    BM_EACH(item, variable->pieces) {
        Piece *piece = *item;
        bool cell = non_centre && location_and_scale(piece, &location, &scale) &&
                    (piece->draw.value->op != OP_EXP || variable->values->logarithm),
             vector = non_centre && piece->whitened;
        if (cell)
            non_centre_cell(b, piece, &array, location, scale, true);
        else if (non_centre && !vector && any_location_and_scale(piece, &location, &scale))
            non_centre_cell(b, piece, &array, location, ex_unary(OP_ABS, scale), false);
        else if (vector)
            non_centre_vector(b, piece, &array);
        else if (structured)
            transform_node(b, piece, free, free_mask,
                           non_centre && is_scaled(piece) ? piece->spread : b->p->always);
        else if (free != variable->values)
            transform_cell(b, piece, free, limits);
    }
    if (non_centre)
        BM_PUSH(b->p->ir->arena, b->result.non_centred, variable);
    BM_PUSH(b->p->ir->arena, b->result.arrays, array);
}

/* A mode has no Jacobian, but an integral has. */
static void add_coordinates(Builder *b, const Unknown *u) {
    PlanGoal goal = b->p->plan->options.goal;
    Coordinates before = b->result;
    add_variable(b, u);
    if ((goal == GOAL_MODE || goal == GOAL_LIKELIHOOD) && !u->random_effect) {
        b->result.density = before.density;
        b->result.log_jacobian = before.log_jacobian;
    }
}

static bool is_accounted_for(const Builder *b, const Factor *factor) {
    BM_EACH(piece, b->replaced)
        if (factor->piece == *piece && !factor->hard)
            return true;
    return factor->hard && is_absorbed(b, factor);
}

Coordinates make_coordinates(Planner *p, Unknowns unknowns, IdSet hidden, NonCentring non_centring) {
    BmArena *arena = p->ir->arena;
    Builder b = {.p = p,
                 .unknowns = unknowns,
                 .hidden = hidden,
                 .non_centre = non_centring != NON_CENTRE_NONE && p->plan->options.goal == GOAL_MCMC,
                 .even_unstable = non_centring == NON_CENTRE_ALL,
                 .result.varying = unknowns_varying(p, unknowns)};
    BM_EACH(u, p->unknowns)
        if (unknowns_have(unknowns, *u))
            add_coordinates(&b, *u);
    Pieces stored = stored_pieces(p, b.result.varying);
    BM_EACH(piece, stored)
        BM_PUSH(arena, b.parts, *piece);
    emit_in_order(p->model, b.parts, emit_part, NULL, &b.result.constrain);
    BM_EACH(factor, p->factors)
        if (factor_reads(factor, b.result.varying) && !is_accounted_for(&b, factor))
            BM_PUSH(arena, b.result.factors, *factor);
    BM_EACH(array, b.result.arrays)
        b.result.varying = id_set_with(arena, b.result.varying, array->free->id);
    return b.result;
}

BmCoordinatesInfo image_coordinates(Planner *p, const Step *step, const Coordinates *c, BmMethod method,
                                    Program sums) {
    BM_LIST(BmCoordinateArray) arrays = {0};
    BM_EACH(a, c->arrays)
        BM_PUSH(p->ir->arena, arrays,
                (BmCoordinateArray){image_array(p, a->values), image_cells(p, a->free, a->free_mask),
                                    image_cells(p, a->gradient, a->free_mask), image_array(p, a->centred),
                                    image_array(p, a->spread), image_array(p, a->expected),
                                    image_array(p, a->precision), image_array(p, a->information),
                                    a->values->range.whole ? a->values->range.lowest : 0});
    Program commit = {0}, log_jacobian = {0};
    program_append(&commit, c->constrain);
    program_append(&commit, c->spreads);
    program_append(&sums, hoist_sweep(p, c->unconstrain));
    if (p->plan->options.checking) {
        emit_fill(&log_jacobian, p->plan->total, 0);
        program_append(&log_jacobian, c->log_jacobian);
    }
    BmCoordinatesInfo info = {.arrays = IMAGE_LIST(p, arrays), .method = method};
    info.prepare = image_kernel(p, step, "prepare", sums, !p->alone || step->info.kind == BM_STEP_FIELD);
    info.commit = image_kernel(p, step, "commit", hoist_sweep(p, commit), true);
    info.log_jacobian = image_kernel(p, step, "log Jacobian", log_jacobian, false);
    return info;
}
