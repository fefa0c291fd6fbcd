#include "compiler/ir/rewrite.h"

#include "compiler/ir/system.h"

#include <string.h>

static Expr *find(Expr *e, bool (*test)(Expr *, void *), void *context, ExprMap *seen) {
    if (expr_map_get(seen, e))
        return NULL;
    if (test(e, context))
        return e;
    if (e->depth > 2)
        expr_map_put(seen, e, e);
    Expr *found = NULL;
    for (size_t i = 0; i + expr_binders(e) < e->count && !found; i++)
        found = find(e->args[i], test, context, seen);
    return found;
}

Expr *expr_find(Expr *e, bool (*test)(Expr *, void *), void *context) {
    return find(e, test, context, &(ExprMap){0});
}

static bool is_same(Expr *e, void *other) {
    return e == other;
}
bool expr_contains(Expr *e, Expr *part) {
    return expr_find(e, is_same, part) != NULL;
}

typedef struct {
    Exprs from, to;
    ExprMap done;
} Substitution;

static bool may_contain(const Expr *e, const Expr *part) {
    return e->depth > part->depth &&
           (!part->indices.count || id_set_has(e->indices, part->indices.items[0])) &&
           (!part->buffers.count || id_set_has(e->buffers, part->buffers.items[0]));
}

static Expr *substitute(Substitution *s, Expr *e) {
    bool affected = false;
    for (size_t i = 0; i < s->from.count; i++) {
        if (e == s->from.items[i])
            return s->to.items[i];
        affected |= may_contain(e, s->from.items[i]);
    }
    if (!affected)
        return e;
    Expr *result = expr_map_get(&s->done, e);
    if (result)
        return result;
    Expr **args = bm_copy(e->ir->arena, e->args, e->count, sizeof *args);
    for (size_t i = 0; i + expr_binders(e) < e->count; i++)
        args[i] = substitute(s, args[i]);
    result = expr_rebuild(e, args);
    expr_map_put(&s->done, e, result);
    return result;
}

Expr *expr_substitute(Expr *e, Exprs from, Exprs to) {
    return substitute(&(Substitution){.from = from, .to = to}, e);
}
Expr *expr_replace(Expr *e, Expr *from, Expr *to) {
    return expr_substitute(e, EXPRS(from), EXPRS(to));
}

Exprs exprs_substitute(Exprs list, Exprs from, Exprs to) {
    Substitution s = {.from = from, .to = to};
    Exprs result = NO_EXPRS;
    BM_EACH(e, list)
        result = exprs_with(result, substitute(&s, *e));
    return result;
}

static Expr *rename_rule(Rewrite *r, Expr *e) {
    Buffer **from_to = r->context;
    if (!id_set_has(e->buffers, from_to[0]->id))
        return e;
    return e->op == OP_LOAD && e->buffer == from_to[0]
               ? ex_load(from_to[1], expr_args(rewrite_arguments(r, e)))
               : NULL;
}

Rewrite renaming(const Buffer *from, Buffer *to, BmArena *arena) {
    const Buffer *from_to[] = {from, to};
    return (Rewrite){.rule = rename_rule, .context = bm_copy(arena, from_to, 1, sizeof from_to)};
}

Expr *expr_rename(Expr *e, const Buffer *from, Buffer *to) {
    Rewrite r = renaming(from, to, e->ir->arena);
    return rewrite(&r, e);
}

bool exprs_are_data(Exprs list) {
    BM_EACH(e, list)
        if (!expr_is_data(*e))
            return false;
    return true;
}

static Expr *inner_index(Expr *lower, Expr *upper) {
    Expr *index = ex_index("k", lower, upper);
    index->inner = true;
    return index;
}

Expr *reduction_open(Expr *e, Expr **index) {
    *index = inner_index(e->args[1], e->args[2]);
    return expr_replace(e->args[0], e->args[3], *index);
}

MatrixRanks matrix_ranks(const BmMatrixFunction *matrix) {
    static const struct {
        const char *name;
        MatrixRanks ranks;
    } shapes[] = {
        {"cholesky", {2, -1, 2}},  {"inverse", {2, -1, 2}},     {"logdet", {2, -1, 0}}, {"solve", {2, 2, 2}},
        {"components", {1, 1, 0}}, {"eigenvalues", {2, -1, 1}}, {"ode", {1, 1, 2}},     {"expm", {2, -1, 2}},
    };
    for (size_t i = 0; i < BM_COUNT(shapes); i++)
        if (!strcmp(shapes[i].name, matrix->name))
            return shapes[i].ranks;
    return (MatrixRanks){1, -1, 1};
}

OpenMatrix matrix_open(Expr *e) {
    Expr *one = ex_number(e->ir, 1), *n = e->args[2], *m = e->args[3];
    MatrixRanks ranks = matrix_ranks(e->matrix);
    OpenMatrix open = {.row = inner_index(one, n), .column = inner_index(one, n)};
    Exprs bound = exprs_part(expr_args(e), 4, 6), a_loops = exprs_with(EXPRS(open.row), open.column);
    Exprs b_loops = exprs_with(EXPRS(open.row), inner_index(one, m));
    open.a = expr_substitute(e->args[0], bound, a_loops);
    open.b = expr_substitute(e->args[1], bound, b_loops);
    open.a_loops = exprs_part(a_loops, 0, ranks.a);
    open.b_loops = exprs_part(b_loops, 0, ranks.b < 0 ? 0 : ranks.b);
    open.result_extents = exprs_part(exprs_with(EXPRS(n), ranks.b == 2 ? m : n), 0, ranks.result);
    open.work = ex_times(e->matrix->more_work ? 4 : 2, ex_mul(ranks.a == 2 ? n : one, ex_add(n, m)));
    if (ode_system_of(e->matrix)) {
        open.b_loops = exprs_part(b_loops, 1, 2);
        open.result_extents = exprs_with(EXPRS(m), ode_system_of(e->matrix)->states);
    }
    return open;
}

static Expr *rewrite_under(Rewrite *r, Exprs indices, Expr *body) {
    Exprs outer = r->opened;
    r->opened = exprs_join(outer, indices);
    body = rewrite(r, body);
    r->opened = outer;
    return body;
}

Expr *rewrite_arguments(Rewrite *r, Expr *e) {
    if (op_is_reduction(e->op)) {
        Expr *index = inner_index(rewrite(r, e->args[1]), rewrite(r, e->args[2]));
        return ex_reduce(e->op, index,
                         rewrite_under(r, EXPRS(index), expr_replace(e->args[0], e->args[3], index)));
    }
    if (e->op == OP_MATRIX) {
        OpenMatrix open = matrix_open(e);
        Expr *b = rewrite_under(r, open.b_loops, open.b);
        BM_EACH(index, open.b_loops)
            b = *index == open.row ? b : expr_replace(b, *index, open.column);
        return ex_matrix(e->matrix, rewrite_under(r, open.a_loops, open.a), b, rewrite(r, e->args[2]),
                         rewrite(r, e->args[3]), open.row, open.column);
    }
    if (!e->count)
        return e;
    Expr **args = BM_ARRAY(e->ir->arena, Expr *, e->count);
    for (size_t i = 0; i < e->count; i++)
        args[i] = rewrite(r, e->args[i]);
    return expr_rebuild(e, args);
}

Expr *rewrite(Rewrite *r, Expr *e) {
    Expr *result = expr_map_get(&r->done, e);
    if (result)
        return result;
    result = r->rule(r, e);
    if (!result)
        result = rewrite_arguments(r, e);
    expr_map_put(&r->done, e, result);
    return result;
}

typedef struct {
    IdSet buffers;
    Reads reads;
    ExprMap guards_seen; /* From a node to the Exprs under which it has been visited. */
} ReadSearch;

static bool first_visit(ReadSearch *search, Expr *e, Expr *guard) {
    Exprs *guards = expr_map_get(&search->guards_seen, e);
    if (!guards)
        expr_map_put(&search->guards_seen, e, guards = BM_NEW(e->ir->arena, Exprs));
    if (exprs_have(*guards, guard) || exprs_have(*guards, ex_number(e->ir, 1)))
        return false;
    *guards = exprs_with(*guards, guard);
    return true;
}

static void find_reads(ReadSearch *search, Expr *e, Exprs loops, Expr *guard) {
    if (!expr_reads(e, search->buffers) || !first_visit(search, e, guard))
        return;
    if (e->op == OP_LOAD && id_set_has(search->buffers, e->buffer->id)) {
        Exprs needed = loops_used_by(loops, id_set_union(e->ir->arena, e->indices, guard->indices));
        BM_PUSH(e->ir->arena, search->reads, (Read){e, needed, guard});
    }
    if (op_is_reduction(e->op)) {
        Expr *index, *body = reduction_open(e, &index);
        find_reads(search, body, exprs_with(loops, index), guard);
        find_reads(search, e->args[1], loops, guard);
        find_reads(search, e->args[2], loops, guard);
    } else if (e->op == OP_MATRIX) {
        OpenMatrix open = matrix_open(e);
        find_reads(search, open.a, exprs_join(loops, open.a_loops), guard);
        find_reads(search, open.b, exprs_join(loops, open.b_loops), guard);
    } else if ((e->op == OP_AND || e->op == OP_OR) && expr_is_data(e->args[0])) {
        find_reads(search, e->args[0], loops, guard);
        find_reads(search, e->args[1], loops,
                   ex_and(guard, e->op == OP_AND ? e->args[0] : ex_not(e->args[0])));
    } else if (e->op == OP_SELECT && expr_is_data(e->args[0])) {
        find_reads(search, e->args[0], loops, guard);
        find_reads(search, e->args[1], loops, ex_and(guard, e->args[0]));
        find_reads(search, e->args[2], loops, ex_and(guard, ex_not(e->args[0])));
    } else {
        for (size_t i = 0; i < e->count; i++)
            find_reads(search, e->args[i], loops, guard);
    }
}

Reads expr_find_reads(Expr *e, IdSet buffers) {
    ReadSearch search = {.buffers = buffers};
    find_reads(&search, e, NO_EXPRS, ex_number(e->ir, 1));
    return search.reads;
}
