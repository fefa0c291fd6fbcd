/* A positive unknown v that underflows stays at the least double, while its logarithm stays exact. In a term
 * such as lgamma(v) + log(v) the two would then no longer balance, and the density could rise without end as
 * v falls. So a factor that may have a pole at v = 0, other than v's own prior, sees v only down to a floor.
 */
#include "compiler/plan/planner.h"

#include "compiler/ir/range.h"

/* The k for which the expression goes as v^k near 0. A logarithm counts as a constant. */
static double order_in(const Expr *e, const Buffer *v, int depth) {
    if (!id_set_has(e->buffers, v->id) || !depth)
        return 0;
    if (e->op == OP_LOAD)
        return e->buffer == v;
    double first = order_in(e->args[e->op == OP_SELECT], v, depth - 1);
    switch (e->op) {
    case OP_NEGATE:
    case OP_ABS:
    case OP_SUM: return first;
    case OP_SQRT: return first / 2;
    case OP_POWER: return first * (e->args[1]->op == OP_CONSTANT ? e->args[1]->number : 1);
    case OP_WEIGHT:
    case OP_MULTIPLY: return first + order_in(e->args[1], v, depth - 1);
    case OP_DIVIDE: return first - order_in(e->args[1], v, depth - 1);
    case OP_SELECT:
    case OP_ADD:
    case OP_SUBTRACT: return fmin(first, order_in(e->args[e->count - 1], v, depth - 1));
    default: return 0;
    }
}

/* One that is worked out from the value of v, and not from its logarithm. */
static bool may_be_pole(Expr *e, void *v) {
    enum { DEEPEST = 12 };
    bool of_sum = e->op == OP_LOG && (e->args[0]->op == OP_ADD || e->args[0]->op == OP_SUBTRACT);
    for (size_t i = 0; (e->op == OP_CALL || e->op == OP_LOG1P || of_sum) && i < e->count; i++) {
        double order = order_in(e->args[i], v, DEEPEST);
        if (order < 0 || (order > 0 && e->op != OP_LOG1P))
            return true;
    }
    return false;
}

static Expr *floor_rule(Rewrite *r, Expr *e) {
    if (!id_set_has(e->buffers, ((const Buffer *)r->context)->id))
        return e;
    return e->op == OP_LOAD && e->buffer == r->context ? ex_floored(e) : NULL;
}

Expr *with_floored_parents(Expr *logp, const Variable *own) {
    IdSet read = logp->buffers;
    BM_EACH(id, read) {
        Buffer *v = logp->ir->buffers.items[*id];
        if (v->logarithm && v->variable != own && expr_find(logp, may_be_pole, v))
            logp = rewrite(&(Rewrite){.rule = floor_rule, .context = v}, logp);
    }
    return logp;
}
