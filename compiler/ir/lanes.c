#include "compiler/ir/lanes.h"

#include <math.h>

/* Shorter loops than these fill too few lanes; the last is for one that calls a costly function. */
enum { LONG_LOOP = 8, LONG_REDUCTION = 6, LONG_COSTLY_LOOP = 3 };

static bool blocks_lanes(Expr *e, void *index) {
    if (op_is_reduction(e->op))
        return expr_uses(e->args[1], index) || expr_uses(e->args[2], index);
    return expr_is_draw(e);
}

static bool can_run_across(Expr *e, const Expr *index) {
    return !expr_find(e, blocks_lanes, (void *)index);
}

static bool can_be_lane(const Statement *s, size_t d) {
    Expr *index = s->loops.items[d];
    for (size_t inner = d + 1; inner < s->loops.count; inner++)
        if (expr_uses(ex_trips(s->loops.items[inner]), index) ||
            expr_uses(s->loops.items[inner]->lower, index))
            return false;
    return (statement_accumulates(s->kind) || (s->kind == STATEMENT_STORE && expr_uses(s->target, index))) &&
           can_run_across(s->value, index) && can_run_across(s->guard, index) &&
           can_run_across(s->target, index);
}

static bool is_transcendental(Expr *e, void *index) {
    return (op_has(e->op, TRAIT_TRANSCENDENTAL) || (e->op == OP_CALL && e->function->lanes)) &&
           expr_uses(e, index);
}

static double trips_of(const Statement *s, size_t d) {
    return loops_hint(exprs_part(s->loops, d, d + 1));
}

/* The innermost long plate; failing that, any long loop; failing that, a short one with costly work. */
size_t choose_lane(const Statement *s) {
    for (size_t d = s->loops.count; d-- > 0;)
        if (trips_of(s, d) >= LONG_LOOP && !s->loops.items[d]->inner && can_be_lane(s, d))
            return d;
    for (size_t d = s->loops.count; d-- > 0;)
        if (trips_of(s, d) >= LONG_LOOP && can_be_lane(s, d))
            return d;
    for (size_t d = s->loops.count; d-- > 0;)
        if (trips_of(s, d) >= LONG_COSTLY_LOOP && can_be_lane(s, d) &&
            expr_find(s->value, is_transcendental, s->loops.items[d]))
            return d;
    return SIZE_MAX;
}

/* By how much the position grows in each pass: 1, -1, or NaN for anything else. */
static double step_along(const Expr *position, const Expr *index) {
    if (position == index)
        return 1;
    if (position->op == OP_NEGATE)
        return -step_along(position->args[0], index);
    if (position->op != OP_ADD && position->op != OP_SUBTRACT)
        return NAN;
    if (!expr_uses(position->args[1], index))
        return step_along(position->args[0], index);
    if (expr_uses(position->args[0], index))
        return NAN;
    return (position->op == OP_ADD ? 1 : -1) * step_along(position->args[1], index);
}

Access access_along(const Expr *load, const Expr *index) {
    if (!expr_uses(load, index))
        return ACCESS_SAME;
    for (size_t k = 0; k + 1 < load->count; k++)
        if (expr_uses(load->args[dimension_at(load, k)], index))
            return ACCESS_IRREGULAR;
    double step = step_along(load->args[dimension_at(load, load->count - 1)], index);
    if (isnan(step))
        return ACCESS_IRREGULAR;
    return step > 0 ? ACCESS_NEXT : ACCESS_PREVIOUS;
}

typedef struct {
    const Expr *index;
    IdSet written;
    ExprMap seen;
    LaneWork found;
} Search;

static bool is_new(Search *search, Expr *e) {
    if (!expr_uses(e, search->index) || expr_map_get(&search->seen, e))
        return false;
    expr_map_put(&search->seen, e, e);
    return true;
}

/* An inner loop may make no pass, and then its indices need not be valid. */
static void find_gathers(Search *search, Expr *e) {
    if (op_is_reduction(e->op) || !is_new(search, e))
        return;
    if (e->op == OP_LOAD && access_along(e, search->index) == ACCESS_IRREGULAR &&
        !expr_reads(e, search->written)) {
        BM_PUSH(e->ir->arena, search->found.gathers, e);
        return;
    }
    for (size_t i = 0; i < e->count; i++)
        find_gathers(search, e->args[i]);
}

static bool can_scatter_afterwards(const Nest *loop, const Nest *nest) {
    Expr *target = nest->statement.target;
    uint32_t id = target->buffer->id;
    if (access_along(target, loop->expr) != ACCESS_IRREGULAR || id_set_has(loop->reads, id))
        return false;
    for (size_t d = 0; d < target->count; d++)
        if (expr_reads(target->args[d], loop->writes))
            return false;
    size_t writers = 0;
    BM_EACH(child, loop->children)
        writers += id_set_has((*child)->writes, id);
    return writers == 1 || !id_set_has(loop->stores, id);
}

typedef struct {
    Search search;
    double operations, irregular;
    bool sums; /* Each pass waits for the one before to add. */
    bool logs; /* It has a STATEMENT_ADD_LOG, which only vector code does. */
} Tally;

/* In operations: what lanes save on a costly function or on a branch. */
enum { COSTLY = 100 };

static void tally_expr(Tally *tally, Expr *e) {
    if (!is_new(&tally->search, e) || e->op == OP_INDEX)
        return;
    if (e->op == OP_LOAD && access_along(e, tally->search.index) == ACCESS_IRREGULAR) {
        tally->irregular++;
        return;
    }
    tally->operations += is_transcendental(e, (void *)tally->search.index) ? COSTLY : 1;
    tally->operations += e->op == OP_DIVIDE || e->op == OP_SQRT ? 10 : 0;
    tally->sums |= op_is_reduction(e->op);
    for (size_t i = 0; i < e->count && e->op != OP_LOAD; i++)
        tally_expr(tally, e->args[i]);
}

static void tally_nest(Tally *tally, const Nest *nest) {
    const Statement *s = &nest->statement;
    if (nest->kind == NEST_GUARD && expr_uses(nest->expr, tally->search.index))
        tally->operations += COSTLY;
    if (nest->kind == NEST_STATEMENT) {
        tally_expr(tally, s->value);
        tally_expr(tally, s->target);
        tally->sums |= !expr_uses(s->target, tally->search.index);
        tally->logs |= s->kind == STATEMENT_ADD_LOG;
    }
    BM_EACH(child, nest->children)
        tally_nest(tally, *child);
}

/* In cycles for each pass. */
static bool tally_suits_lanes(Tally tally) {
    double scalar = fmax(tally.operations / 3 + tally.irregular, tally.sums ? 3 : 0);
    return tally.operations / 8 + 1.7 * tally.irregular < scalar;
}

bool lanes_pay(const Nest *loop) {
    Tally tally = {.search.index = loop->expr};
    tally_nest(&tally, loop);
    return tally.logs || tally_suits_lanes(tally);
}

bool reduction_has_lanes(Expr *e) {
    if (size_hint(e->args[2]) - size_hint(e->args[1]) + 1 < LONG_REDUCTION ||
        !can_run_across(e->args[0], e->args[3]))
        return false;
    Tally tally = {.search.index = e->args[3], .sums = true};
    tally_expr(&tally, e->args[0]);
    return tally_suits_lanes(tally);
}

LaneWork loop_work(const Nest *loop) {
    Search search = {.index = loop->expr, .written = loop->writes};
    BM_EACH(child, loop->children) {
        if ((*child)->kind == NEST_GUARD)
            find_gathers(&search, (*child)->expr);
        if ((*child)->kind != NEST_STATEMENT)
            continue;
        find_gathers(&search, (*child)->statement.value);
        if (can_scatter_afterwards(loop, *child))
            BM_PUSH(loop->expr->ir->arena, search.found.scatters, *child);
    }
    Tally tally = {.search.index = loop->expr};
    tally_nest(&tally, loop);
    search.found.operations = tally.operations;
    return search.found;
}

bool loop_only_scatters(const Nest *loop) {
    bool scatters = false;
    BM_EACH(child, loop->children) {
        const Statement *s = &(*child)->statement;
        if (loop->ordered || (*child)->kind != NEST_STATEMENT || s->kind != STATEMENT_ADD)
            return false;
        scatters |= s->target->buffers.count > 1 && can_scatter_afterwards(loop, *child);
    }
    return scatters;
}

LaneWork reduction_work(Expr *reduction) {
    Search search = {.index = reduction->args[3]};
    find_gathers(&search, reduction->args[0]);
    Tally tally = {.search.index = reduction->args[3]};
    tally_expr(&tally, reduction->args[0]);
    search.found.operations = tally.operations;
    return search.found;
}
