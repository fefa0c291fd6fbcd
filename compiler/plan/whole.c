/* The programs that run over the whole model: forward draws, the joint density and reports. */
#include "compiler/plan/prior.h"

#include "compiler/ir/range.h"
#include "compiler/model/order.h"
#include "compiler/plan/replay.h"

void emit_forward(Piece *piece, Program *program, void *context) {
    Planner *p = context;
    if (piece->value) {
        emit_derived(piece, program, NULL);
        return;
    }
    Expr *value = piece->draw.value ? draw_emit(piece->draw, piece->loops, piece->guard, program)
                                    : emit_inverse_draw(p, piece, program);
    const char *message = model_message(p->model, piece->source->span, "error",
                                        "the draw of " BM_MARK_CELL
                                        " is not a number: a parameter has overflowed, or is not valid");
    if (piece->cell->buffer->range.whole)
        emit_report(program, piece_cells(piece), ex_and(piece->guard, ex_not(ex_equal(value, value))),
                    message, cell_arguments(piece->cell));
    emit_assign(program, piece_cells(piece), piece->guard, piece->cell, value);
    if (!piece->cell->buffer->range.whole)
        emit_report(program, piece_cells(piece),
                    ex_and(piece->guard, ex_not(ex_equal(piece->cell, piece->cell))), message,
                    cell_arguments(piece->cell));
}

static void emit_complaint(Planner *p, const Factor *item, Program *program) {
    Factor factor = factor_with_position(*item);
    emit_report(program, factor.loops,
                ex_and(factor.guard, ex_not(factor.hard ? factor.value : ex_is_finite(factor.value))),
                model_message(p->model, factor.span, "error", factor.complaint), factor.evidence);
}

void plan_forward(Planner *p) {
    if (!p->late.count)
        return;
    Step *step = step_new(p, BM_STEP_DRAW, (Unknowns){0});
    Program program = {0};
    IdSet written = {0};
    emit_in_order(p->model, p->late, emit_forward, p, &program);
    BM_EACH(piece, p->late) {
        Variable *variable = (*piece)->variable;
        if (variable->kind == VARIABLE_UNKNOWN && !id_set_has(written, variable->values->id))
            BM_PUSH(p->ir->arena, step->variables, variable);
        written = id_set_with(p->ir->arena, written, variable->values->id);
    }
    BM_EACH(factor, p->model->factors)
        if (is_checked_afterwards(p, factor) ||
            (factor->expected_for && id_set_has(written, factor->expected_for->values->id)))
            emit_complaint(p, factor, &program);
    BmDrawInfo info = {image_kernel(p, step, "draw", hoist_sweep(p, program), true), BM_NONE};
    IMAGE_PAYLOAD(p, step, info);
    step->info.flags |= BM_STEP_FORWARD;
    if (step->variables.count)
        BM_PUSH(p->ir->arena, p->plan->explanations,
                (Explanation){step->variables, "forward", NULL,
                              "nothing observed depends on these, so they are drawn from their own "
                              "distributions after each sweep"});
}

/* The rows are gone through only if there is one to name. */
static void emit_late_complaint(Planner *p, const Factor *factor, Program *program) {
    Program search = {0};
    emit_complaint(p, factor, &search);
    emit_sequence(program, NO_EXPRS, ex_not(ex_is_finite(p->total)), search);
}

static void plan_joint_density(Planner *p, Program *program) {
    emit_fill(program, p->plan->total, 0);
    /* Given starting values may lie anywhere, and an index must be inside its range before it is used. */
    BM_EACH(u, p->unknowns)
        BM_EACH(piece, (*u)->variable->pieces) {
            Expr *x = (*piece)->cell, *inside = ex_between(expr_data_limit((*piece)->support.lower, false), x,
                                                           expr_data_limit((*piece)->support.upper, true));
            inside = support_is_discrete((*piece)->support.kind) ? ex_and(inside, ex_is_whole(x)) : inside;
            emit_report(program, piece_cells(*piece), ex_not(inside),
                        model_message(p->model, (*piece)->source->span, "error",
                                      BM_MARK_CELL " is " BM_MARK_NUMBER ", outside its support"),
                        exprs_with(cell_arguments(x), x));
        }
    emit_service(program, NO_EXPRS, p->always, BM_SERVICE_BARRIER, NO_EXPRS);
    for (int hard = 1; hard >= 0; hard--)
        BM_EACH(item, p->factors) {
            if (item->hard != hard)
                continue;
            /* A check compares the steps with the rows as they were written. */
            Factor factor = item->written && (hard || p->plan->options.checking) ? *item->written : *item;
            if (!hard)
                emit(program, STATEMENT_ADD, factor.loops, factor.guard, p->total, factor.value);
            if (factor.written || (!hard && factor.loops.count))
                emit_late_complaint(p, factor.written ? factor.written : &factor, program);
            else
                emit_complaint(p, &factor, program);
        }
}

/* 1 for a broken condition, and up to 1 more by how far an inequality is from holding. */
static Expr *breach(Expr *condition) {
    if (condition->op == OP_AND)
        return ex_add(breach(condition->args[0]), breach(condition->args[1]));
    Expr *size = ex_number(condition->ir, 1);
    if (condition->op == OP_LESS || condition->op == OP_LESS_EQUAL) {
        Expr *gap = ex_unary(OP_LOG1P, ex_sub(condition->args[0], condition->args[1]));
        size = ex_plus(ex_else(ex_is_finite(gap), ex_div(gap, ex_plus(gap, 1)), 1), 1);
    }
    return ex_else(ex_not(condition), size, 0);
}

static bool may_be_log_of_zero(Expr *e, void *context) {
    (void)context;
    if ((e->op != OP_LOG && e->op != OP_LOG1P) || expr_is_data(e))
        return false;
    return expr_range(e->args[0]).lowest <= (e->op == OP_LOG ? 0 : -1);
}

static void plan_faults(Planner *p, Program *program) {
    BM_EACH(factor, p->factors) {
        if (!factor->hard && !expr_find(factor->value, may_be_log_of_zero, NULL))
            continue;
        if (!program->count)
            emit_fill(program, p->plan->total, 0);
        emit(program, STATEMENT_ADD, factor->loops, factor->guard, p->total,
             factor->hard ? breach(factor->value) : ex_not(ex_is_finite(factor->value)));
    }
}

static void plan_report(Planner *p, Program *program) {
    for (size_t i = 0; i < p->model->variables.count; i++) {
        const Variable *variable = p->model->variables.items[i];
        if (variable->kind != VARIABLE_DERIVED || variable->stored || variable->values->shared)
            continue;
        Program body = {0};
        BM_EACH(piece, variable->pieces)
            emit_derived(*piece, &body, NULL);
        p->plan->wanted[i] =
            buffer_new(p->ir, bm_format(p->ir->arena, "%s.wanted", variable->name), NO_EXPRS, false);
        emit_sequence(program, NO_EXPRS, ex_scalar(p->plan->wanted[i]), hoist_sweep(p, body));
    }
}

void plan_model_kernels(Planner *p) {
    Program refresh = {0}, joint = {0}, faults = {0}, report = {0};
    IdSet refreshed = unknowns_varying(p, p->unknowns);
    BM_EACH(variable, p->stored)
        refreshed = id_set_with(p->ir->arena, refreshed, (*variable)->values->id);
    emit_in_order(p->model, p->model->followers, emit_derived, NULL, &refresh);
    emit_refresh(p, &refresh, refreshed);
    plan_joint_density(p, &joint);
    plan_faults(p, &faults);
    plan_report(p, &report);
    set_model_kernel(p, BM_MODEL_START, start_program(p));
    set_model_kernel(p, BM_MODEL_REFRESH, refresh);
    set_model_kernel(p, BM_MODEL_JOINT, joint);
    set_model_kernel(p, BM_MODEL_FAULTS, faults);
    set_model_kernel(p, BM_MODEL_REPORT, report);
}
