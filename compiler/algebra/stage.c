#include "compiler/algebra/stage.h"

#include "compiler/ir/range.h"

enum { FEWEST_PASSES = 64, MOST_PASSES = 30000, MOST_STAGES = 3 };

typedef struct {
    Exprs from, to;
    Program program;
} Stages;

static bool spans(const Expr *e, Exprs plate) {
    return e->indices.count == plate.count && loops_used_by(plate, e->indices).count == e->indices.count;
}

static bool is_exponential(Expr *e, void *plate) {
    return (e->op == OP_EXP || e->op == OP_SOFTPLUS || e->op == OP_LOGISTIC) && spans(e, *(Exprs *)plate);
}

static bool is_logarithm(Expr *e, void *plate) {
    return (e->op == OP_LOG || e->op == OP_LOG1P) && spans(e, *(Exprs *)plate);
}

static Expr *stored(Stages *stages, Exprs plate, Expr *value) {
    Expr *cell = cell_per_pass(value->ir, "staged", plate, false);
    cell->buffer->range = expr_range(value);
    cell->buffer->staged = true;
    emit_store(&stages->program, plate, cell, value);
    return cell;
}

static void replace(Stages *stages, Expr *from, Expr *to) {
    stages->from = exprs_with(stages->from, from);
    stages->to = exprs_with(stages->to, to);
}

static bool is_gather(const Expr *e) {
    return e->op == OP_LOAD && e->buffers.count > 1 && e->indices.count;
}

/* A linear predictor with effects in it, which each loop would otherwise gather again. */
static bool is_predictor(Expr *e, void *plate) {
    return (e->op == OP_ADD || e->op == OP_SUBTRACT) && spans(e, *(Exprs *)plate) &&
           (is_gather(e->args[0]) || is_gather(e->args[1]));
}

static void stage(Stages *stages, Exprs plate, Expr *e) {
    /* The derivative may need a logarithm within the argument again. */
    Expr *a = e->args[0], *value = a, *logarithm = expr_find(a, is_logarithm, &plate);
    if (logarithm && logarithm != a) {
        Expr *cell = stored(stages, plate, logarithm);
        replace(stages, logarithm, cell);
        value = expr_replace(a, logarithm, cell);
    }
    Expr *argument = a->op == OP_LOAD ? a : stored(stages, plate, value);
    if (e->op == OP_EXP) {
        replace(stages, e, stored(stages, plate, ex_exp(argument)));
    } else {
        Expr *small = stored(stages, plate, ex_small_exp(argument));
        replace(stages, ex_unary(OP_SOFTPLUS, a), ex_from_small_exp(OP_SOFTPLUS, argument, small));
        replace(stages, ex_unary(OP_LOGISTIC, a), ex_from_small_exp(OP_LOGISTIC, argument, small));
    }
    replace(stages, a, argument);
}

static void forget(Stages *stages, IdSet written) {
    Stages old = *stages;
    stages->from = stages->to = NO_EXPRS;
    for (size_t i = 0; i < old.from.count; i++)
        if (!expr_reads(old.from.items[i], written))
            replace(stages, old.from.items[i], old.to.items[i]);
}

static bool has_addend(Expr *e, Expr *part) {
    bool sum = e->op == OP_ADD || e->op == OP_SUBTRACT;
    return e == part || (sum && (has_addend(e->args[0], part) || has_addend(e->args[1], part)));
}

/* A predictor that is simply the argument, or a part of it, is stored with that. */
static Expr *with_stored_predictor(Stages *stages, Exprs plate, Expr *exponential) {
    Expr *argument = exponential->args[0], *predictor = expr_find(argument, is_predictor, &plate);
    if (!predictor || has_addend(argument, predictor) || expr_find(argument, is_exponential, &plate))
        return exponential;
    Expr *cell = stored(stages, plate, predictor);
    replace(stages, predictor, cell);
    return expr_replace(exponential, predictor, cell);
}

/* A later stage is in terms of the earlier ones. */
static Expr *substitute_in_turn(const Stages *stages, Expr *e) {
    for (Expr *before = NULL; e != before;)
        e = expr_substitute(before = e, stages->from, stages->to);
    return e;
}

Program stage_exponentials(Ir *ir, Program program) {
    Stages stages = {0};
    BM_EACH(item, program) {
        Statement s = *item;
        bool sums = s.kind == STATEMENT_ADD && expr_is(s.guard, 1) && !loops_are_ragged(s.loops);
        double passes = loops_hint(s.loops);
        s.value = sums ? substitute_in_turn(&stages, s.value) : s.value;
        bool pays = sums && !s.target->count && passes >= FEWEST_PASSES && passes <= MOST_PASSES;
        Expr *e;
        for (size_t n = 0; pays && n < MOST_STAGES && (e = expr_find(s.value, is_exponential, &s.loops));
             n++) {
            stage(&stages, s.loops, with_stored_predictor(&stages, s.loops, e));
            s.value = substitute_in_turn(&stages, s.value);
        }
        BM_PUSH(ir->arena, stages.program, s);
        forget(&stages, statement_writes(&s));
    }
    return stages.program;
}
