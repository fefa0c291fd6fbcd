#include "compiler/model/restate.h"

#include "compiler/model/lowering.h"
#include "compiler/model/order.h"

#include <math.h>

static bool is_open_count(const Model *model, const Variable *variable) {
    const Piece *piece = variable->pieces.count == 1 ? variable->pieces.items[0] : NULL;
    return piece && variable->kind == VARIABLE_UNKNOWN && variable->support == SUPPORT_INTEGER &&
           variable->values->extents.count && !isfinite(variable->values->range.highest) &&
           !variable->input && !variable->mask && !variable->hidden && piece->draw.value &&
           !piece_recurs(piece) && !variable_is_updated(model, variable);
}

static bool is_prediction(const Factor *factor) {
    return factor->piece && !factor->piece->observed && factor->piece->variable->input;
}

static bool is_observation(const Factor *factor) {
    return factor->piece && factor->piece->observed;
}

static bool is_other_count(Expr *e, void *own) {
    const Variable *variable = e->op == OP_LOAD && !e->buffer->shared ? e->buffer->variable : NULL;
    return variable && variable != own && !variable->input && e->buffer->range.whole;
}

/* Marks the cells that observations read. NULL unless outcomes that are missing read some too; and where it
 * meets other discrete unknowns, since only whole arrays are summed out together. */
static Buffer *cells_seen(Model *model, const Variable *count, IdSet own) {
    Program marks = {0};
    Buffer *seen = buffer_like(count->values, "seen", true);
    bool predicts = false;
    BM_EACH(factor, model->factors) {
        Reads reads = expr_find_reads(factor->value, own);
        if (reads.count && (is_observation(factor) || factor->piece == count->pieces.items[0]) &&
            expr_find(factor->value, is_other_count, (void *)count))
            return NULL;
        predicts |= reads.count && is_prediction(factor);
        for (size_t i = 0; i < reads.count && is_observation(factor); i++) {
            if (!expr_is_data(factor->guard) ||
                !exprs_are_data(exprs_join(expr_args(reads.items[i].load), reads.items[i].loops)))
                return NULL;
            emit(&marks, STATEMENT_STORE, exprs_join(factor->loops, reads.items[i].loops), factor->guard,
                 ex_load(seen, expr_args(reads.items[i].load)), ex_number(model->ir, 1));
        }
    }
    if (!predicts || !marks.count)
        return NULL;
    program_append(fill_of(seen), marks);
    return seen;
}

/* A hidden unknown with the piece's distribution, in the cells of the mask. */
static Variable *part_of(Model *model, const Piece *whole, Buffer *mask) {
    BmArena *arena = model->ir->arena;
    const Variable *count = whole->variable;
    Variable *part = hidden_unknown(model, count->name, count->span, count->values->extents);
    Piece *piece = bm_copy(arena, whole, 1, sizeof *piece);
    Expr *has = ex_load(mask, expr_args(whole->cell));
    Rewrite r = renaming(count->values, part->values, arena);
    piece_transform(piece, &r, NO_EXPRS, NO_EXPRS);
    piece->variable = part;
    piece->cell = ex_load(part->values, expr_args(whole->cell));
    piece->guard = ex_and(piece->guard, has);
    BM_PUSH(arena, part->pieces, piece);
    part->support = count->support;
    part->mask = mask;
    variable_find_range(model, part);
    for (size_t i = 0, n = model->factors.count; i < n; i++) {
        if (model->factors.items[i].piece != whole)
            continue;
        Factor factor = factor_transform(model->factors.items[i], &r, NO_EXPRS, NO_EXPRS);
        factor.piece = piece;
        factor.guard = ex_and(factor.guard, has);
        factor.expected_for = factor.expected_for ? part : NULL;
        BM_PUSH(arena, model->factors, factor);
    }
    return part;
}

static void split(Model *model, Variable *count, Buffer *seen) {
    const Piece *whole = count->pieces.items[0];
    Buffer *unseen = buffer_like(count->values, "unseen", true);
    Exprs cells = buffer_loops(unseen), at = expr_args(whole->cell);
    seen->range = unseen->range = (Range){0, 1, true};
    emit_store(fill_of(unseen), cells, ex_load(unseen, cells), ex_not(ex_load(seen, cells)));
    Variable *sampled = part_of(model, whole, seen), *drawn = part_of(model, whole, unseen);
    Rewrite r = renaming(count->values, sampled->values, model->ir->arena);
    size_t kept = 0;
    BM_EACH(factor, model->factors)
        if (factor->piece != whole)
            model->factors.items[kept++] =
                is_observation(factor) ? factor_transform(*factor, &r, NO_EXPRS, NO_EXPRS) : *factor;
    model->factors.count = kept;
    count->kind = VARIABLE_DERIVED;
    count->was_unknown = true;
    count->pieces = (Pieces){0};
    add_derived_piece(count, whole->source, whole->loops, whole->guard, at,
                      ex_select(ex_load(seen, at), ex_load(sampled->values, at), ex_load(drawn->values, at)));
}

void set_unseen_counts_apart(Model *model) {
    bool changed = false;
    for (size_t i = 0, n = model->variables.count; i < n; i++) {
        Variable *count = model->variables.items[i];
        IdSet own = {&count->values->id, 1};
        Buffer *seen = is_open_count(model, count) ? cells_seen(model, count, own) : NULL;
        if (seen)
            split(model, count, seen);
        changed |= seen != NULL;
    }
    if (changed)
        inline_derived(model);
}
