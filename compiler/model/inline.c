/* Replaces each read of a derived variable by its definition, so that the algebra can see through it.
 * A variable that recurs, is too deep, or whose defining cell cannot be solved for, is stored instead. */
#include "compiler/model/lowering.h"

#include "compiler/ir/range.h"

enum { DEEPEST_INLINED = 150, MOST_ALTERNATIVES = 12, DEEPEST_HAZARD = 5 };

bool solve_for_loops(const Piece *piece, Exprs cell, Solution *solution) {
    Ir *ir = piece->cell->ir;
    *solution = (Solution){.owns = ex_number(ir, 1)};
    /* Within its own loops; but two pieces may differ in nothing but a condition. */
    if (exprs_equal(cell, expr_args(piece->cell)) &&
        loops_used_by(piece->loops, piece->cell->indices).count == piece->loops.count)
        return true;
    for (size_t d = 0; d < cell.count; d++) {
        double offset;
        Expr *index = expr_without_offset(piece->cell->args[d], &offset);
        if (index && exprs_have(piece->loops, index) && !exprs_have(solution->from, index)) {
            solution->from = exprs_with(solution->from, index);
            solution->to = exprs_with(solution->to, ex_plus(cell.items[d], -offset));
        }
    }
    BM_EACH(index, piece->loops)
        if (!exprs_have(solution->from, *index) && (*index)->lower->op == OP_CONSTANT &&
            loop_is_condition(*index)) {
            solution->from = exprs_with(solution->from, *index);
            solution->to = exprs_with(solution->to, (*index)->lower);
        }
    if (solution->from.count != piece->loops.count)
        return false;
    Expr *owns = solution->owns;
    for (size_t d = 0; d < cell.count; d++) {
        Expr *position = expr_substitute(piece->cell->args[d], solution->from, solution->to);
        owns = position == cell.items[d] ? owns : ex_and(owns, ex_equal(cell.items[d], position));
    }
    BM_EACH(index, piece->loops)
        owns = ex_and(owns, expr_substitute(ex_between((*index)->lower, *index, (*index)->upper),
                                            solution->from, solution->to));
    solution->owns = condition_unproved(owns);
    return true;
}

static bool shows_hidden_cell(const Piece *piece) {
    return piece->value->op == OP_LOAD && exprs_equal(expr_args(piece->value), expr_args(piece->cell)) &&
           piece->value->buffer->variable && piece->value->buffer->variable->hidden;
}

void keep_within_loops(const Piece *piece, Solution *solution) {
    BM_EACH(index, piece->loops)
        for (size_t i = 0; i < solution->from.count; i++) {
            if (solution->from.items[i] != *index)
                continue;
            Expr *lower = expr_substitute((*index)->lower, solution->from, solution->to),
                 *upper = expr_substitute((*index)->upper, solution->from, solution->to);
            Expr **at = &solution->to.items[i], *asked = *at;
            *at = proves_at_most(asked, upper) ? *at : ex_binary(OP_MIN, *at, upper);
            *at = proves_at_most(lower, asked) ? *at : ex_binary(OP_MAX, *at, lower);
        }
}

static Expr *inlined_value(Rewrite *r, Piece *piece, Solution solution) {
    if (piece->inlining)
        return NULL;
    piece->inlining = true;
    Expr *value = rewrite(r, expr_substitute(piece->value, solution.from, solution.to));
    piece->inlining = false;
    return value->depth > DEEPEST_INLINED ? NULL : value;
}

static bool is_costly(Expr *e, void *unused) {
    (void)unused;
    return (e->op == OP_EXP || e->op == OP_LOGISTIC || e->op == OP_CALL || e->op == OP_PRODUCT) &&
           !expr_is_data(e);
}

static bool is_nonlinear(Expr *e, void *unused) {
    return is_costly(e, unused) || (e->op == OP_POWER && !expr_is_data(e->args[1]));
}

bool is_discrete_load(Expr *e, void *unused) {
    (void)unused;
    return e->op == OP_LOAD && !e->buffer->shared && e->buffer->range.whole;
}

/* Rows of probabilities that are put together from several curves, as in an ordinal model or an m-array, show
 * the algebra nothing, and each read would compute every curve. Labels, though, can only be tabulated through
 * inlined values. */
static bool is_cheaper_stored(const Variable *variable, size_t n_costly, Expr *value) {
    return n_costly > 1 && variable->values->extents.count > 1 && !expr_find(value, is_discrete_load, NULL);
}

static bool is_costly_reduction(Expr *e, void *unused) {
    return op_is_reduction(e->op) && expr_find(e->args[0], is_nonlinear, unused);
}

static bool nests_costly_reductions(Expr *e, void *unused) {
    return op_is_reduction(e->op) && expr_find(e->args[0], is_costly_reduction, unused);
}

static Expr *inline_cell(Rewrite *r, Variable *variable, Exprs cell) {
    Piece *owners[MOST_ALTERNATIVES];
    Solution solutions[MOST_ALTERNATIVES];
    size_t count = 0;
    BM_EACH(piece, variable->pieces) {
        Solution solution;
        if (!solve_for_loops(*piece, cell, &solution) ||
            (count == MOST_ALTERNATIVES && !expr_is(solution.owns, 0)))
            return NULL;
        /* The data give only the cells that no other piece defines. */
        if (expr_is(solution.owns, 1) && !piece_is_given(*piece))
            count = 0;
        if (!expr_is(solution.owns, 0)) {
            owners[count] = *piece;
            solutions[count++] = solution;
        }
        if (expr_is(solution.owns, 1))
            break;
    }
    /* Loading checks that a cell which is read is defined, so the last alternative needs no test. */
    Expr *result = NULL;
    size_t n_costly = 0;
    for (size_t i = count; i-- > 0;) {
        if (count > 1 && !shows_hidden_cell(owners[i]))
            keep_within_loops(owners[i], &solutions[i]);
        Expr *value = inlined_value(r, owners[i], solutions[i]);
        if (!value)
            return NULL;
        result = result ? ex_select(solutions[i].owns, value, result) : value;
        n_costly += count > 1 && expr_find(value, is_costly, NULL);
    }
    /* Each further level of sums over such an array would multiply the work by its length. */
    if (result && expr_find(result, nests_costly_reductions, NULL) &&
        !expr_find(result, is_discrete_load, NULL))
        return NULL;
    return is_cheaper_stored(variable, n_costly, result) ? NULL : result;
}

/* Whether, for values of the unknowns that are not vanishingly rare, it may be infinite or undefined. */
static bool may_be_undefined(Expr *e, int depth) {
    if (!depth || expr_is_data(e) || e->op == OP_LOAD)
        return false;
    bool needs_sign =
        e->op == OP_SQRT || e->op == OP_LOG || (e->op == OP_POWER && !expr_range(e->args[1]).whole);
    if (needs_sign && expr_range(e->args[0]).lowest < 0)
        return true;
    if (e->op == OP_DIVIDE && !expr_is_positive(e->args[1]) && expr_find(e->args[1], is_discrete_load, NULL))
        return true;
    for (size_t i = 0; i < e->count; i++)
        if (may_be_undefined(e->args[i], depth - 1))
            return true;
    return false;
}

/* A count or an indicator that is 0 switches the other factor off, as in (n > 0) * (y / n). */
static Expr *with_switch(Expr *product) {
    for (size_t i = 0; i < 2 && product->op == OP_MULTIPLY; i++) {
        Expr *a = product->args[i], *b = product->args[1 - i];
        Range range = expr_range(a);
        if (range.lowest <= 0 && range.highest >= 0 && (range.whole || expr_is_data(a)) &&
            may_be_undefined(b, DEEPEST_HAZARD))
            return ex_weight(a, b);
    }
    return product;
}

static Expr *inline_rule(Rewrite *r, Expr *e) {
    if (e->op == OP_MULTIPLY)
        return with_switch(rewrite_arguments(r, e));
    if (e->op == OP_EXTENT && !e->buffer->input && e->buffer->extents.items[(size_t)e->number] != e)
        return e->buffer->extents.items[(size_t)e->number];
    Variable *variable = e->op == OP_LOAD ? e->buffer->variable : NULL;
    if (!variable || variable->kind != VARIABLE_DERIVED || e->buffer->shared || variable->stored)
        return NULL;
    Expr *load = rewrite_arguments(r, e), *value = inline_cell(r, variable, expr_args(load));
    if (!value) {
        variable->stored = true;
        *(bool *)r->context = true;
    }
    return value ? value : load;
}

static void visit_pieces(Model *model, void (*visit)(Piece *, Rewrite *), Rewrite *r) {
    BM_EACH(variable, model->variables)
        BM_EACH(piece, (*variable)->pieces)
            visit(*piece, r);
    BM_EACH(piece, model->lowering->loose)
        visit(*piece, r);
    BM_EACH(update, model->updates)
        if (update->proposal)
            visit(update->proposal, r);
}

static void try_inlining(Piece *piece, Rewrite *r) {
    BM_EACH(input, piece->inputs)
        rewrite(r, input->load);
}

static void inline_into(Piece *piece, Rewrite *r) {
    piece_transform(piece, r, NO_EXPRS, NO_EXPRS);
}

void inline_derived(Model *model) {
    BM_EACH(variable, model->variables)
        (*variable)->stored |= model->options.as_network && (*variable)->kind == VARIABLE_DERIVED &&
                               !(*variable)->values->shared;
    /* A trial finds what must be stored. Its results may hold half-inlined recurrences, and are dropped. */
    bool found_stored = false;
    Rewrite trial = {.rule = inline_rule, .context = &found_stored};
    visit_pieces(model, try_inlining, &trial);
    BM_EACH(piece, model->lowering->statements)
        try_inlining(*piece, &trial);

    Rewrite final = found_stored ? (Rewrite){.rule = inline_rule, .context = &found_stored} : trial;
    BM_EACH(obligation, model->lowering->obligations) {
        obligation->condition = factor_transform(obligation->condition, &final, NO_EXPRS, NO_EXPRS);
        if (obligation->index) {
            obligation->index = rewrite(&final, obligation->index);
            obligation->extent = rewrite(&final, obligation->extent);
        }
    }
    BM_EACH(factor, model->factors)
        *factor = factor_transform(*factor, &final, NO_EXPRS, NO_EXPRS);
    visit_pieces(model, inline_into, &final);
    BM_EACH(variable, model->variables)
        if ((*variable)->kind != VARIABLE_DATA)
            variable_find_range(model, *variable);
    find_whole_recurrences(model);
}
