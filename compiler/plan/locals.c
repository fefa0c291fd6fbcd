/* Factors cut into the smallest terms, each with the cells of a step's targets that it reads. */
#include "compiler/plan/planner.h"

#include "compiler/ir/range.h"
#include <math.h>

enum { DEEPEST_OPENED = 3 };

static Local local_of(Factor factor, IdSet targets, IdSet varying) {
    Local local = {.factor = factor};
    Reads reads = expr_find_reads(factor.value, varying);
    BM_EACH(read, reads) {
        bool known = false;
        BM_EACH(other, local.cells)
            known |= other->load == read->load;
        local.reads_all |= !id_set_has(targets, read->load->buffer->id);
        for (size_t d = 0; d < read->load->count; d++)
            local.reads_all |= expr_reads(read->load->args[d], varying);
        if (!known)
            BM_PUSH(factor.value->ir->arena, local.cells,
                    (Read){read->load, loops_used_by(read->loops, read->load->indices), factor.guard});
    }
    return local;
}

bool local_is_single(const Local *local) {
    return !local->reads_all && local->cells.count == 1 && !local->cells.items[0].loops.count;
}

static bool same_cells(const Local *a, const Local *b) {
    bool same = exprs_equal(a->factor.loops, b->factor.loops) && a->factor.guard == b->factor.guard &&
                a->cells.count == b->cells.count && a->reads_all == b->reads_all;
    for (size_t i = 0; same && i < a->cells.count; i++)
        same = a->cells.items[i].load == b->cells.items[i].load;
    return same;
}

/* A multiple of a sum as the sum's body, or NULL. */
static Expr *open_sum(Expr *e, IdSet varying, Expr **index) {
    if (e->op == OP_SUM && expr_is_data(e->args[1]) && expr_is_data(e->args[2]))
        return reduction_open(e, index);
    Expr *body = e->op == OP_NEGATE ? open_sum(e->args[0], varying, index) : NULL;
    for (size_t i = e->op == OP_DIVIDE; !body && i < 2 && (e->op == OP_MULTIPLY || e->op == OP_DIVIDE); i++)
        if (!expr_reads(e->args[i], varying) && (body = open_sum(e->args[1 - i], varying, index)))
            return ex_binary(e->op, body, e->args[i]);
    return body ? ex_neg(body) : NULL;
}

typedef struct {
    IdSet targets, varying;
    Locals locals;
    Factors rest;
} Cut;

static void leave_out(Cut *cut, Factor factor, Expr *part) {
    factor.value = part;
    BM_PUSH(part->ir->arena, cut->rest, factor);
}

static void add_locals(Cut *cut, Factor factor, int depth) {
    IdSet targets = cut->targets, varying = cut->varying;
    Local whole = local_of(factor, targets, varying);
    Exprs parts =
        local_is_single(&whole) ? exprs_with(NO_EXPRS, factor.value) : additive_parts(factor.value, varying);
    BM_EACH(part, parts) {
        Factor piece = factor;
        Expr *index, *body = depth && !local_is_single(&whole) ? open_sum(*part, varying, &index) : NULL;
        piece.value = body ? body : *part;
        if (!expr_reads(*part, varying)) {
            leave_out(cut, factor, *part);
            continue;
        }
        if (body) {
            index->inner = factor.loops.count > 0;
            piece.loops = exprs_with(factor.loops, index);
            add_locals(cut, piece, depth - 1);
            continue;
        }
        Local local = local_of(piece, targets, varying), *like = NULL;
        BM_EACH(other, cut->locals)
            like = same_cells(other, &local) ? other : like;
        if (like)
            like->factor.value = ex_add(like->factor.value, piece.value);
        else
            BM_PUSH(factor.value->ir->arena, cut->locals, local);
    }
}

static Cut cut_factors(Factors factors, IdSet targets, IdSet varying) {
    Cut cut = {.targets = targets, .varying = varying};
    BM_EACH(item, factors) {
        Factor factor = *item;
        factor.value = factor_term(item, varying);
        factor.hard = false;
        if (expr_reads(factor.value, varying))
            add_locals(&cut, factor, DEEPEST_OPENED);
        Exprs parts = item->hard ? NO_EXPRS : additive_parts(item->value, varying);
        BM_EACH(part, parts)
            if (!expr_reads(*part, varying))
                leave_out(&cut, factor, *part);
    }
    return cut;
}

LocalTerms local_terms(Planner *p, Unknowns targets) {
    IdSet varying = unknowns_varying(p, targets);
    Cut cut = cut_factors(factors_reading(p, p->factors, varying), unknowns_values(p, targets), varying);
    return (LocalTerms){cut.locals, cut.rest};
}

Locals unknown_locals(Planner *p, const Unknown *u, bool with_bounds) {
    Factors factors = {0};
    BM_EACH(factor, u->factors)
        BM_PUSH(p->ir->arena, factors, *factor);
    BM_EACH(factor, u->conditions)
        BM_PUSH(p->ir->arena, factors, *factor);
    for (size_t i = 0; with_bounds && i < u->bounds.count; i++)
        BM_PUSH(p->ir->arena, factors, u->bounds.items[i].condition);
    return cut_factors(factors, id_set_with(p->ir->arena, (IdSet){0}, u->variable->values->id), u->varying)
        .locals;
}

bool cells_are_independent(Planner *p, const Unknown *u) {
    if (!u->variable->values->extents.count)
        return true;
    Locals locals = unknown_locals(p, u, false);
    BM_EACH(local, locals)
        if (!local_is_single(local))
            return false;
    return u->variable->support == SUPPORT_REAL || u->variable->support == SUPPORT_INTEGER;
}

typedef struct {
    IdSet varying;
    IdSet continuous; /* The values of its continuous neighbours. */
} Ties;

static bool is_wholly_continuous(const Unknown *u) {
    return !is_discrete(u) && !u->variable->mask;
}

/* Whether it almost surely lies strictly within its range, whatever the discrete unknowns are. */
static bool is_interior(const Ties *ties, Expr *e) {
    switch (e->op) {
    case OP_LOAD: return id_set_has(ties->continuous, e->buffer->id);
    case OP_NEGATE: return is_interior(ties, e->args[0]);
    case OP_ADD:
    case OP_SUBTRACT: return is_interior(ties, e->args[0]) || is_interior(ties, e->args[1]);
    case OP_SELECT: return is_interior(ties, e->args[1]) && is_interior(ties, e->args[2]);
    default: return false;
    }
}

/* Whether the unknown's values can decide if it is 0 or less. */
static bool may_vanish(const Ties *ties, Expr *e) {
    if (!expr_reads(e, ties->varying) || expr_is_positive(e))
        return false;
    if (e->op == OP_MULTIPLY)
        return may_vanish(ties, e->args[0]) || may_vanish(ties, e->args[1]);
    return !(expr_range(e).lowest >= 0 && is_interior(ties, e));
}

static bool may_be_minus_infinity(Expr *e, void *context) {
    const Ties *ties = context;
    if (e->op == OP_LOG || e->op == OP_LOG1P)
        return may_vanish(ties, ex_plus(e->args[0], e->op == OP_LOG1P));
    return expr_is(e, -INFINITY) || (e->op == OP_CALL && expr_reads(e, ties->varying));
}

/* What it adds to one fixed cell of the unknown, or NULL if it is something else. */
static Expr *shift_of(const Unknown *u, Expr *e) {
    Expr *shift = ex_number(e->ir, 0);
    if ((e->op == OP_ADD || e->op == OP_SUBTRACT) && expr_is_data(e->args[1])) {
        shift = e->op == OP_ADD ? e->args[1] : ex_neg(e->args[1]);
        e = e->args[0];
    } else if (e->op == OP_ADD && expr_is_data(e->args[0])) {
        shift = e->args[0];
        e = e->args[1];
    }
    return e->op == OP_LOAD && e->buffer == u->variable->values && exprs_are_data(expr_args(e)) ? shift
                                                                                                : NULL;
}

/* Strictly, so that such conditions cannot close a cycle, in which no cell could move alone. */
static bool orders_two_cells(const Unknown *u, const Expr *condition) {
    if (condition->op != OP_LESS && condition->op != OP_LESS_EQUAL)
        return false;
    Expr *lower = shift_of(u, condition->args[0]), *upper = shift_of(u, condition->args[1]);
    if (!lower || !upper)
        return false;
    return condition->op == OP_LESS ? proves_at_most(upper, lower) : expr_is_positive(ex_sub(lower, upper));
}

/* Bounds and orders are left out: under inequalities alone, one unknown can make way for another. */
static bool may_rule_out_together(Ties *ties, const Unknown *u, const Unknown *other) {
    BM_EACH(condition, u->conditions)
        if (factor_reads(condition, other->varying) && !orders_two_cells(u, condition->value))
            return true;
    BM_EACH(factor, u->factors)
        if (factor_reads(factor, other->varying) && expr_find(factor->value, may_be_minus_infinity, ties))
            return true;
    return false;
}

bool has_discrete_company(Planner *p, const Unknown *u) {
    Ties ties = {u->varying, unknowns_values(p, unknowns_that(p, u->neighbours, is_wholly_continuous))};
    BM_EACH(other, u->neighbours)
        if (is_discrete(*other) && may_rule_out_together(&ties, u, *other))
            return true;
    return !cells_are_independent(p, u) &&
           (u->variable->support != SUPPORT_INTEGER || may_rule_out_together(&ties, u, u));
}
