/* A positive unknown that underflows stays at the least double, while its logarithm stays exact. In a term
 * such as lgamma(v) + log(v) the two would then no longer balance, and the density could rise without end as
 * v falls. So where a child's density puts v into a special function, its logarithms take the floored value
 * too. */
#include "compiler/plan/planner.h"

#include "compiler/ir/range.h"

typedef struct {
    const Variable *own;
    IdSet delicate;
} Search;

static bool note_delicate(Expr *e, void *context) {
    Search *search = context;
    bool complement = e->op == OP_LOG1P && e->args[0]->op == OP_NEGATE;
    if (e->op != OP_CALL && (e->op != OP_LOG1P || complement))
        return false;
    BM_EACH(id, e->buffers) {
        const Buffer *buffer = e->ir->buffers.items[*id];
        if (buffer->logarithm && buffer->variable != search->own)
            search->delicate = id_set_with(e->ir->arena, search->delicate, *id);
    }
    return false;
}

static Expr *floor_rule(Rewrite *r, Expr *e) {
    if (e->op != OP_LOAD)
        return NULL;
    return id_set_has(*(IdSet *)r->context, e->buffer->id) ? ex_floored(e) : e;
}

static Expr *logarithm_rule(Rewrite *r, Expr *e) {
    if (!expr_reads(e, *(IdSet *)r->context))
        return e;
    bool of_sum = e->op == OP_LOG && (e->args[0]->op == OP_ADD || e->args[0]->op == OP_SUBTRACT);
    return e->op == OP_LOG && !of_sum ? rewrite(&(Rewrite){.rule = floor_rule, .context = r->context}, e)
                                      : NULL;
}

Expr *with_floored_logarithms(Expr *logp, const Variable *own) {
    Search search = {own, {0}};
    expr_find(logp, note_delicate, &search);
    return rewrite(&(Rewrite){.rule = logarithm_rule, .context = &search.delicate}, logp);
}
