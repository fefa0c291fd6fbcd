/* Conditions that a model rests on. Each is proved, or found false, or checked when the data are loaded, or,
 * if it involves unknowns, becomes a hard factor. */
#include "compiler/model/lowering.h"

#include "compiler/ir/range.h"

#include <string.h>

enum { DEEPEST_INDEX = 12 };

static Obligation *add_obligation(const Context *cx, Span span, Expr *holds, const char *complaint,
                                  Exprs evidence) {
    Lowering *lowering = cx->model->lowering;
    Factor condition = {.loops = cx->loops,
                        .guard = cx->guard,
                        .value = holds,
                        .span = context_span(cx, span),
                        .complaint = complaint,
                        .evidence = exprs_join(evidence, NO_EXPRS)};
    BM_PUSH(cx->model->ir->arena, lowering->obligations, (Obligation){.condition = condition});
    return &lowering->obligations.items[lowering->obligations.count - 1];
}

void oblige(const Context *cx, Span span, Expr *holds, const char *complaint, Exprs evidence) {
    if (!expr_is(holds, 1))
        add_obligation(cx, span, holds, complaint, evidence);
}

Expr *holds_everywhere(Exprs loops, Expr *condition) {
    condition = condition_unproved(condition);
    if (!loops.count || expr_is(condition, 1))
        return condition;
    return ex_equal(value_reduce(OP_SUM, value_array(loops, ex_not(condition))), ex_number(condition->ir, 0));
}

static const char *size_name(const Expr *size) {
    const char *name = size->op == OP_EXTENT                        ? size->name
                       : size->op == OP_LOAD && size->buffer->input ? size->buffer->name
                                                                    : NULL;
    return name ? bm_format(size->ir->arena, " (%s)", name) : "";
}

void oblige_equal_sizes(const Context *cx, Span span, Expr *a, Expr *b) {
    if (a != b)
        oblige(cx, span, ex_equal(a, b),
               bm_format(a->ir->arena,
                         "the sizes here must agree, but one is " BM_MARK_NUMBER
                         "%s and the other " BM_MARK_NUMBER "%s",
                         size_name(a), size_name(b)),
               EXPRS(a, b));
}

static Expr *index_fits(Expr *lowest, Expr *highest, Expr *extent) {
    return ex_and(ex_at_most(ex_number(extent->ir, 1), lowest), ex_at_most(highest, extent));
}

Expr *oblige_index(const Context *cx, Span span, const char *array, Expr *index, Expr *extent) {
    Expr *holds = condition_unproved(ex_and(index_fits(index, index, extent), ex_is_whole(index)));
    if (expr_is(holds, 1))
        return index;
    /* Both branches of an `if` are evaluated, and a value computed from unknowns may be NaN. A cell with
     * limits of its own may be tried with values that only others can have. */
    const Variable *variable = index->op == OP_LOAD ? index->buffer->variable : NULL;
    bool checked =
        expr_is_data(index) || (variable && variable->kind != VARIABLE_DERIVED && !has_own_limits(index));
    bool clamped = !checked || !expr_is(cx->guard, 1);
    if (!cx->library) {
        Obligation *obligation = add_obligation(cx, span, holds, array, NO_EXPRS);
        obligation->index = index;
        obligation->extent = extent;
        obligation->clamped = clamped;
    }
    return clamped ? ex_binary(OP_CLAMP, index, extent) : index;
}

const char *model_message(const Model *model, Span span, const char *severity, const char *text) {
    BmArena *arena = model->ir->arena;
    return bm_format(arena, "%s: %s: %s\n%s", diag_place(arena, span), severity, text,
                     diag_excerpt(arena, span));
}

/* The complaint with its numbers filled in, if they are all constants. */
static const char *constant_complaint(BmArena *arena, Factor condition) {
    const char *text = condition.complaint;
    BM_EACH(value, condition.evidence) {
        const char *mark = strstr(text, BM_MARK_NUMBER);
        if (!mark || (*value)->op != OP_CONSTANT || strstr(text, BM_MARK_CELL))
            return NULL;
        text = bm_format(arena, "%.*s%.15g%s", (int)(mark - text), text, (*value)->number, mark + 1);
    }
    return text;
}

Factor factor_with_position(Factor factor) {
    BmArena *arena = factor.guard->ir->arena;
    const char *position = "";
    BM_EACH(index, factor.loops) {
        if (strstr(factor.complaint, BM_MARK_CELL) || (*index)->inner)
            continue;
        position = bm_format(arena, "%s%s%s = " BM_MARK_NUMBER, position, *position ? ", " : " (at ",
                             (*index)->name);
        factor.evidence = exprs_with(factor.evidence, *index);
    }
    factor.complaint = bm_format(arena, "%s%s%s", factor.complaint, position, *position ? ")" : "");
    return factor;
}

static void check_while_loading(Model *model, Factor condition) {
    Expr *failed = ex_and(condition.guard, ex_not(condition.value));
    const char *known = expr_is(failed, 1) ? constant_complaint(model->ir->arena, condition) : NULL;
    if (known) {
        diag_error(model->diags, condition.span, "%s", known);
        return;
    }
    IdSet used = failed->indices;
    BM_EACH(value, condition.evidence)
        used = id_set_union(model->ir->arena, used, (*value)->indices);
    /* A check inside a loop that makes no pass is void, even if it does not use the index. */
    for (size_t d = condition.loops.count; d-- > 0;) {
        Expr *index = condition.loops.items[d];
        if (exprs_have(loops_used_by(condition.loops, used), index))
            continue;
        failed = ex_and(failed, condition_unproved(ex_at_most(index->lower, index->upper)));
        used = id_set_union(model->ir->arena, used, failed->indices);
    }
    Exprs loops = loops_used_by(condition.loops, used);
    condition.loops = loops;
    BM_EACH(earlier, model->checks)
        if (earlier->guard == failed && exprs_equal(earlier->loops, loops))
            return;
    condition = factor_with_position(condition);
    emit_report(&model->checks, loops, failed,
                model_message(model, condition.span, "error", condition.complaint), condition.evidence);
}

/* Where the data alone cannot give a value for a mark, it shows as NaN. */
static Exprs data_evidence(Exprs evidence) {
    Exprs known = NO_EXPRS;
    BM_EACH(value, evidence)
        known = exprs_with(known, expr_is_data(*value) ? *value : ex_number((*value)->ir, NAN));
    return known;
}

/* |e| < c is two conditions, each of which may bound an unknown. */
static Expr *two_sided(Expr *holds) {
    if ((holds->op != OP_LESS && holds->op != OP_LESS_EQUAL) || holds->args[0]->op != OP_ABS ||
        expr_is_data(holds))
        return holds;
    Expr *inside = holds->args[0]->args[0], *limit = holds->args[1];
    return ex_and(ex_binary(holds->op, inside, limit), ex_binary(holds->op, ex_neg(limit), inside));
}

static Expr *data_as_counts(Rewrite *r, Expr *e) {
    (void)r;
    return e->op != OP_LOAD ? NULL : e->buffer->shared ? ex_unary(OP_ABS, ex_unary(OP_FLOOR, e)) : e;
}

/* A condition on unknown counts that only negative or fractional data could break, as in a projection of a
 * population. A Markov chain over such counts would hardly move. */
static bool is_expected(Expr *holds) {
    return expr_find(holds, is_discrete_load, NULL) &&
           expr_is(condition_unproved(rewrite(&(Rewrite){.rule = data_as_counts}, holds)), 1);
}

void settle_condition(Model *model, Factor condition) {
    Expr *holds = two_sided(condition_unproved(condition.value)), *guard = condition.guard;
    if (expr_is(holds, 1) || expr_is(guard, 0))
        return;
    if (!expr_is_data(guard)) {
        holds = ex_binary(OP_OR, ex_not(guard), holds);
        condition.guard = ex_number(model->ir, 1);
    }
    condition.value = holds;
    if (expr_is_data(holds)) {
        condition.evidence = data_evidence(condition.evidence);
        check_while_loading(model, condition);
    } else if (holds->op == OP_AND) {
        for (size_t i = 0; i < 2; i++) {
            condition.value = holds->args[i];
            settle_condition(model, condition);
        }
    } else {
        condition.hard = true;
        if (condition.expected_for && !is_expected(holds))
            condition.expected_for = NULL;
        BM_PUSH(model->ir->arena, model->factors, condition);
    }
}

/* What the data must satisfy for it to be whole, whatever the unknowns are. */
static Expr *whole_if(Expr *e, int depth) {
    if (expr_range(e).whole || expr_is_data(e))
        return expr_range(e).whole ? ex_number(e->ir, 1) : ex_is_whole(e);
    if (e->op == OP_LOAD && e->buffer->shared) {
        Read all = with_unknown_indices_as_loops((Read){.load = e});
        return holds_everywhere(all.loops, ex_is_whole(all.load));
    }
    Expr *condition = ex_number(e->ir, op_has(e->op, TRAIT_KEEPS_WHOLE) && depth);
    for (size_t i = e->op == OP_SELECT; i < e->count && !expr_is(condition, 0); i++)
        condition = ex_and(condition, whole_if(e->args[i], depth - 1));
    return condition;
}

/* An index such as floor(x / width) + 1, in a form whose limits can be found. The data that scale an unknown
 * must be positive, which is added to the condition in `context`. */
static Expr *within_bounds(Rewrite *r, Expr *e) {
    if (expr_is_data(e))
        return e;
    if (e->op == OP_LOAD)
        return with_own_limits(e);
    if (op_is_reduction(e->op))
        return e;
    for (size_t i = e->op == OP_DIVIDE; i < 2 && (e->op == OP_MULTIPLY || e->op == OP_DIVIDE); i++) {
        Expr *scale = e->args[i], *other = e->args[1 - i], **condition = r->context;
        if (!expr_is_data(scale) || expr_range(other).whole ||
            (e->op == OP_MULTIPLY && scale->op == OP_CONSTANT))
            continue;
        if (scale->op == OP_CONSTANT)
            return ex_times(1 / scale->number, rewrite(r, other));
        *condition = ex_and(*condition, ex_at_most(ex_number(e->ir, 0), scale));
        return ex_mul(ex_unary(OP_ABS, e->op == OP_DIVIDE ? ex_div(ex_number(e->ir, 1), scale) : scale),
                      rewrite(r, other));
    }
    return NULL;
}

static void settle_index(Model *model, Obligation obligation) {
    BmArena *arena = model->ir->arena;
    Factor condition = obligation.condition;
    Expr *index = obligation.index, *extent = obligation.extent;
    const char *array = condition.complaint;
    const char *limits = bm_format(arena, "but this dimension of '%s' runs from 1 to " BM_MARK_NUMBER, array);
    if (expr_is_data(index) || !expr_is_data(condition.guard)) {
        bool cell = index->op == OP_LOAD && index->buffer->input && index->buffer->variable;
        condition.complaint = bm_format(arena, "the index %sis " BM_MARK_NUMBER "%s, %s",
                                        cell ? BM_MARK_CELL " " : "", cell ? BM_MARK_ORIGIN : "", limits);
        condition.evidence = exprs_join(cell ? cell_arguments(index) : NO_EXPRS, EXPRS(index, extent));
        settle_condition(model, condition);
        return;
    }
    Expr *scales_positive = ex_number(model->ir, 1);
    Expr *bounded = obligation.clamped
                        ? rewrite(&(Rewrite){.rule = within_bounds, .context = &scales_positive}, index)
                        : index;
    Expr *lowest = expr_data_limit(bounded, false), *highest = expr_data_limit(bounded, true);
    Expr *wholeness = whole_if(index, DEEPEST_INDEX);
    bool whole = !expr_is(wholeness, 0);
    if (expr_is(lowest, -INFINITY) || expr_is(highest, INFINITY) || !whole) {
        diag_error(model->diags, condition.span,
                   whole ? "this index is an unknown that has no limit, so it can fall outside '%s'"
                         : "this index of '%s' is an unknown that need not be whole",
                   array);
        diag_hint(model->diags, whole ? "limit it with truncated(..., upper = ...), or with min and max"
                                      : "round it with floor");
        return;
    }
    condition.value = wholeness;
    condition.complaint = bm_format(arena, "this index of '%s' is made from data that are not whole", array);
    settle_condition(model, condition);
    condition.value = scales_positive;
    condition.complaint =
        bm_format(arena, "this index of '%s' scales an unknown by data that are negative", array);
    settle_condition(model, condition);
    condition.value = index_fits(lowest, highest, extent);
    condition.complaint = bm_format(
        arena, "this index is an unknown that can be anywhere in " BM_MARK_NUMBER ".." BM_MARK_NUMBER ", %s",
        limits);
    condition.evidence = exprs_join(EXPRS(lowest, highest, extent), NO_EXPRS);
    settle_condition(model, condition);
}

void settle_obligations(Model *model) {
    BM_EACH(obligation, model->lowering->obligations) {
        if (obligation->index)
            settle_index(model, *obligation);
        else
            settle_condition(model, obligation->condition);
    }
    model->lowering->obligations.count = 0;
}
