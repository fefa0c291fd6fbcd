/* Counts that move with a block as if they were real numbers. The formula of their density, with its gamma
 * functions, has a value between the whole numbers too. That only guides the move: the runtime rounds where
 * it ends, and accepts by the density of the counts themselves. A real number that is rounded to a count, as
 * the first size of a population often is, likewise guides the move unrounded. */
#include "compiler/plan/moves.h"

#include "compiler/model/derivative.h"

#include <math.h>

typedef struct {
    Model *model;
    IdSet varying;
} Moving;

/* In a factor, or in a stored variable that changes with these unknowns. */
static bool occurs(Planner *p, IdSet varying, bool (*test)(Expr *e, void *moving)) {
    Moving moving = {p->model, varying};
    BM_EACH(factor, p->factors)
        if (expr_find(factor->value, test, &moving))
            return true;
    Pieces stored = stored_pieces(p, varying);
    BM_EACH(piece, stored)
        if (expr_find((*piece)->value, test, &moving))
            return true;
    return false;
}

static bool sets_a_length(Expr *e, void *moving) {
    IdSet counts = ((const Moving *)moving)->varying;
    return op_is_reduction(e->op) && (expr_reads(e->args[1], counts) || expr_reads(e->args[2], counts));
}

static bool lacks_derivative(Expr *e, void *context) {
    const Moving *moving = context;
    const char *obstacle = NULL;
    for (size_t i = 0; e->op == OP_CALL && i < e->count; i++)
        if (expr_reads(e->args[i], moving->varying))
            derivative_through(moving->model, e, i, (Derivative){e, false}, &obstacle);
    return obstacle;
}

bool can_be_relaxed(Planner *p, const Unknown *u) {
    return u->variable->support == SUPPORT_INTEGER && isfinite(u->variable->values->range.lowest) &&
           !occurs(p, u->varying, sets_a_length);
}

bool has_gradient(Planner *p, Unknowns unknowns) {
    return !occurs(p, unknowns_varying(p, unknowns), lacks_derivative);
}

static bool is_rounding(Expr *e, void *moving) {
    return op_has(e->op, TRAIT_ROUNDING) && expr_reads(e, ((const Moving *)moving)->varying);
}

Relaxation find_relaxation(Planner *p, Unknowns targets) {
    Relaxation r = {unknowns_that(p, targets, is_discrete), {0}, {0}, NULL};
    Unknowns rounded = {0};
    BM_EACH(u, targets)
        if (r.counts.count && !is_discrete(*u) && occurs(p, (*u)->varying, is_rounding))
            BM_PUSH(p->ir->arena, rounded, *u);
    r.varying = unknowns_varying(p, unknowns_join(p, r.counts, rounded));
    r.rounded = unknowns_varying(p, rounded);
    r.smooth = rounded.count ? buffer_new(p->ir, "smooth", NO_EXPRS, false) : NULL;
    return r;
}

static Expr *relax(Rewrite *r, Expr *e) {
    const Relaxation *relaxation = r->context;
    const IdSet *counts = &relaxation->varying;
    if (!expr_reads(e, *counts))
        return e;
    if (op_has(e->op, TRAIT_ROUNDING) && expr_reads(e, relaxation->rounded)) {
        Expr *real = rewrite(r, e->args[0]);
        double shift = e->op == OP_FLOOR ? -0.5 : e->op == OP_CEIL ? 0.5 : 0;
        return ex_select(ex_scalar(relaxation->smooth), ex_plus(real, shift), ex_unary(e->op, real));
    }
    if (e->op != OP_LOAD)
        return NULL;
    Exprs indices = NO_EXPRS;
    for (size_t d = 0; d < e->count; d++) {
        Expr *index = e->args[d];
        if (expr_reads(index, *counts))
            index = ex_binary(OP_CLAMP, ex_plus(rewrite(r, index), 0.5), e->buffer->extents.items[d]);
        indices = exprs_with(indices, index);
    }
    return ex_load(e->buffer, indices);
}

Program relaxed_program(Relaxation relaxation, Program program) {
    return relaxation.counts.count
               ? program_rewrite(program, &(Rewrite){.rule = relax, .context = &relaxation})
               : program;
}

Factors relax_conditions(Planner *p, Relaxation relaxation, Factors factors, Program *violations) {
    Factors kept = {0};
    BM_EACH(factor, factors)
        if (factor->hard && factor_reads(factor, relaxation.varying))
            count_breaches(p, factor, violations);
        else
            BM_PUSH(p->ir->arena, kept, *factor);
    BM_EACH(u, relaxation.counts) {
        Factor support = support_condition(p, (*u)->variable);
        count_breaches(p, &support, violations);
    }
    *violations = relaxed_program(relaxation, *violations);
    return kept;
}
