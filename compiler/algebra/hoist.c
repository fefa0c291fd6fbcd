#include "compiler/algebra/hoist.h"

#include "compiler/algebra/expand.h"
#include "compiler/algebra/keys.h"
#include "compiler/algebra/multiples.h"
#include "compiler/ir/cost.h"
#include "compiler/ir/range.h"

/* In rough operations: what is worth keeping in a table with a cell for each pass. */
enum { WORTH_A_TABLE = 6, COSTLY = 20 };
/* Fewer rows than this do not repay more statements; and the share of a row's cost that may be left. */
static const double MANY_ROWS = 2000, MOST_STAYING = 0.8;

typedef struct {
    Ir *ir;
    IdSet varying;
    Stage *prepare, *load;
    const Statement *statement;
} Hoister;

static bool reads_only_data(const Statement *s) {
    IdSet reads = statement_reads(s);
    BM_EACH(id, reads)
        if (!s->guard->ir->buffers.items[*id]->shared)
            return false;
    return true;
}

/* A node that stands for the statement, whatever its loops are called. */
static Expr *identity_of(Statement s, Keys keys) {
    Exprs from = NO_EXPRS, to = NO_EXPRS, loops = loops_canonical(s.loops, 0, &from, &to);
    Exprs parts = exprs_join(exprs_join(loops, keys.loops),
                             exprs_substitute(exprs_join(EXPRS(s.guard, s.value), keys.keys), from, to));
    return expr_tuple(s.guard->ir, loops.count, parts);
}

/* The cell, in terms of the keys' loops, of a table of `value` summed over the domain. */
static Expr *table_of_sums(Hoister *h, Exprs loops, Expr *guard, Expr *value, Keys keys) {
    Statement s = {.kind = keys.reduces ? STATEMENT_ADD : STATEMENT_STORE,
                   .loops = loops,
                   .guard = guard,
                   .value = value,
                   .args = keys.keys};
    bool shared = reads_only_data(&s);
    Stage *stage = shared ? h->load : h->prepare;
    Expr *identity = identity_of(s, keys), *cell = expr_map_get(&stage->tables, identity);
    if (cell)
        return cell;
    cell = keyed_table(h->ir, bm_format(h->ir->arena, "t%zu", h->ir->buffers.count), keys, shared);
    if (!keys.reduces && expr_is(guard, 1))
        cell->buffer->range = expr_range(value);
    expr_map_put(&stage->tables, identity, cell);
    Program fill = {0};
    if (keys.reduces)
        emit_fill(&fill, cell->buffer, 0);
    emit(&fill, s.kind, loops, guard, unkeyed(keys, cell), value);
    program_append(&stage->program, shared ? fill : hoist_data(h->ir, fill, h->load));
    return cell;
}

static size_t cost_of(const Expr *e, size_t budget) {
    bool slow = op_has(e->op, TRAIT_REDUCTION | TRAIT_TRANSCENDENTAL) || e->op == OP_MATRIX ||
                e->op == OP_ELEMENT || e->op == OP_CALL || (e->op == OP_POWER && !expr_is(e->args[1], 2)) ||
                e->op == OP_SQRT;
    size_t cost = !op_has(e->op, TRAIT_LEAF) && e->op != OP_EXTENT;
    if (slow)
        cost = COSTLY;
    else if (e->op == OP_DIVIDE)
        cost = 3;
    for (size_t i = 0; i < e->count && cost < budget; i++)
        cost += cost_of(e->args[i], budget - cost) + (e->op == OP_LOAD && e->args[i]->buffers.count ? 2 : 0);
    return cost;
}

static bool is_random(Expr *e, void *context) {
    (void)context;
    return expr_is_draw(e);
}

/* A function of one matrix is kept whole, however its elements are then read. NULL for anything else. */
static Expr *stored_element(Hoister *h, Expr *e) {
    if (e->op != OP_ELEMENT || e->args[0]->indices.count || matrix_ranks(e->args[0]->matrix).a != 2)
        return NULL;
    Exprs extents = matrix_open(e->args[0]).result_extents;
    if (!exprs_are_data(extents))
        return NULL;
    Exprs loops = loops_over(extents);
    Expr *each = ex_element(e->args[0], loops);
    Keys keys = keys_of_loops(loops, EXPRS(each));
    Expr *cell = unkeyed(keys, table_of_sums(h, loops, ex_number(h->ir, 1), each, keys));
    return expr_substitute(cell, loops, exprs_part(expr_args(e), 1, e->count));
}

static Expr *precompute_rule(Rewrite *r, Expr *e) {
    Hoister *h = r->context;
    /* Indices keep their form, by which later passes group rows. */
    if (e->op == OP_LOAD)
        return e;
    if (e->op == OP_MATRIX || expr_reads(e, h->varying) ||
        cost_of(e, COSTLY) < (e->indices.count ? WORTH_A_TABLE : COSTLY) || expr_find(e, is_random, NULL))
        return NULL;
    Exprs domain = exprs_join(h->statement->loops, r->opened);
    Exprs loops = loops_used_by(domain, e->indices);
    Expr *guard = h->statement->guard;
    /* What a guard protects uses all of the guard's loops. */
    if (expr_reads(guard, h->varying) || loops_used_by(loops, guard->indices).count < guard->indices.count)
        guard = ex_number(h->ir, 1);
    size_t bound_here = 0;
    BM_EACH(index, loops)
        bound_here += expr_uses(e, *index);
    if (bound_here < e->indices.count || loops_are_ragged(loops) || loops.count > BM_MOST_DIMENSIONS)
        return stored_element(h, e);
    BM_EACH(index, loops)
        if (!expr_is_data(ex_trips(*index)))
            return NULL;
    Keys keys = keys_of_loops(loops, EXPRS(e));
    return unkeyed(keys, table_of_sums(h, loops, guard, e, keys));
}

static void emit_precomputed(Hoister *h, Statement s, Program *out) {
    h->statement = &s;
    if (s.kind == STATEMENT_SEQUENCE) {
        /* The body's own loops are not in the domain, so nothing that uses them moves. */
        s.body = program_rewrite(s.body, &(Rewrite){.rule = precompute_rule, .context = h});
    } else if (s.value) {
        s.value = rewrite(&(Rewrite){.rule = precompute_rule, .context = h}, s.value);
    }
    h->statement = NULL;
    BM_PUSH(h->ir->arena, *out, s);
}

typedef struct {
    Term term;
    Keys keys;
} Reduced;
typedef BM_LIST(Reduced) Reduceds;

static Keys keys_of_term(const Hoister *h, const Statement *s, const Term *term) {
    return find_keys(exprs_join(s->loops, term->loops), EXPRS(term->statistic, s->target), h->varying);
}

/* False unless every term can be summed ahead, and that saves work. */
static bool reduce_terms(const Hoister *h, const Statement *s, Terms terms, Reduceds *reduced) {
    double before = loops_hint(s->loops), after = 0, widest = 1;
    Reduceds found = *reduced;
    BM_EACH(term, terms) {
        Keys keys = keys_of_term(h, s, term);
        size_t plates_kept = 0;
        BM_EACH(index, s->loops)
            plates_kept += exprs_have(keys.keys, *index);
        if (plates_kept == s->loops.count || keys.loops.count > BM_MOST_DIMENSIONS)
            return false;
        after += loops_hint(keys.loops);
        widest = fmax(widest, term->loops.count ? loops_hint(exprs_part(term->loops, 0, 1))
                                                : sqrt((double)terms.count));
        BM_PUSH(h->ir->arena, found, (Reduced){*term, keys});
    }
    if (after > fmax(before * widest, WORTH_A_TABLE))
        return false;
    *reduced = found;
    return true;
}

static bool reduce(const Hoister *h, const Statement *s, Expr *value, Reduceds *reduced) {
    return reduce_terms(h, s, expand_around_pilot(value, h->varying), reduced);
}

/* Where two sets of effects cross, a table of their products would outgrow the rows. Such terms stay in the
 * loop, as `rest`, and the others may still leave it. */
static bool reduce_but_crossings(const Hoister *h, const Statement *s, Terms terms, Reduceds *reduced,
                                 Expr **rest) {
    double rows = loops_hint(s->loops), cells = 0;
    Terms leaving = {0};
    Expr *staying = ex_number(h->ir, 0);
    BM_EACH(term, terms) {
        double size = loops_hint(keys_of_term(h, s, term).loops);
        if (size > rows && !term->loops.count && !term->coefficient->indices.count) {
            staying = ex_add(staying, ex_weight(term_coefficient(*term), term->statistic));
        } else {
            BM_PUSH(h->ir->arena, leaving, *term);
            cells += size;
        }
    }
    bool pays = rows >= MANY_ROWS && cells < rows &&
                expr_cost(staying) < MOST_STAYING * expr_cost(s->value) &&
                reduce_terms(h, s, leaving, reduced);
    *rest = pays ? staying : *rest;
    return pays;
}

static Expr *summed_coefficient(Hoister *h, const Statement *s, Reduced reduced) {
    Exprs domain = exprs_join(s->loops, reduced.term.loops);
    Expr *coefficient = reduced.term.coefficient, *passes = ex_number(h->ir, 1);
    bool uniform = !reduced.keys.gathers && expr_is(s->guard, 1) && !loops_are_ragged(domain);
    BM_EACH(index, domain)
        if (!exprs_have(reduced.keys.keys, *index)) {
            uniform &= !expr_uses(coefficient, *index);
            passes = ex_mul(passes, ex_trips(*index));
        }
    return uniform ? ex_weight(passes, keyed(reduced.keys, coefficient))
                   : table_of_sums(h, domain, s->guard, coefficient, reduced.keys);
}

/* Terms with the same domain and target become one statement. */
static void add_to(Program *program, Exprs loops, Expr *target, Expr *value) {
    BM_EACH(s, *program)
        if (s->target == target && exprs_equal(s->loops, loops)) {
            s->value = ex_add(s->value, value);
            return;
        }
    emit(program, STATEMENT_ADD, loops, ex_number(value->ir, 1), target, value);
}

/* A multiple of something that stays in the loop is cheaper where it is. */
static bool is_computed_anyway(const Hoister *h, const Statement *s, Exprs parts, Expr *part) {
    if (part->op != OP_MULTIPLY || expr_reads(part->args[0], h->varying) || part->args[1]->op == OP_LOAD)
        return false;
    BM_EACH(other, parts)
        if (*other != part && expr_contains(*other, part->args[1]) && !reduce(h, s, *other, &(Reduceds){0}))
            return true;
    return false;
}

static void hoist_sum(Hoister *h, Statement s, Program *out) {
    Reduceds reduced = {0};
    Expr *rest = ex_number(h->ir, 0);
    Terms terms = expand_around_pilot(s.value, h->varying);
    if (!reduce_terms(h, &s, terms, &reduced) && !reduce_but_crossings(h, &s, terms, &reduced, &rest)) {
        Exprs parts = additive_parts(s.value, h->varying);
        BM_EACH(part, parts)
            if (parts.count == 1 || is_computed_anyway(h, &s, parts, *part) ||
                !reduce(h, &s, *part, &reduced))
                rest = ex_add(rest, *part);
    }
    Program sums = {0};
    BM_EACH(item, reduced) {
        Expr *value = ex_weight(summed_coefficient(h, &s, *item), keyed(item->keys, item->term.statistic));
        add_to(&sums, item->keys.loops, keyed(item->keys, s.target), ex_times(item->term.scale, value));
    }
    if (!expr_is(rest, 0))
        emit(&sums, STATEMENT_ADD, s.loops, s.guard, s.target, reduced.count ? rest : s.value);
    BM_EACH(sum, sums)
        emit_precomputed(h, *sum, out);
}

Program hoist(Ir *ir, Program program, IdSet varying, Stage *prepare, Stage *load) {
    Hoister h = {.ir = ir,
                 .varying = id_set_union(ir->arena, varying, program_writes(ir, program)),
                 .prepare = prepare,
                 .load = load};
    Program out = {0};
    program = without_multiples(program, h.varying);
    BM_EACH(s, program) {
        if (s->kind == STATEMENT_ADD && s->loops.count && !expr_reads(s->guard, h.varying))
            hoist_sum(&h, *s, &out);
        else
            emit_precomputed(&h, *s, &out);
    }
    return out;
}

Program hoist_data(Ir *ir, Program program, Stage *load) {
    IdSet reads = program_reads(ir, program), unknown = {0};
    BM_EACH(id, reads)
        unknown = ir->buffers.items[*id]->shared ? unknown : id_set_with(ir->arena, unknown, *id);
    return hoist(ir, program, unknown, NULL, load);
}
