#include "compiler/ir/cost.h"

#include "compiler/ir/lanes.h"
#include "compiler/ir/system.h"

#include <math.h>

typedef enum { FREE, ARITHMETIC, STORE, GATHER, DIVISION, EXPONENTIAL, SPECIAL, POWER, CALL, N_KINDS } Kind;

/* For a node that waits for its arguments, for one in a loop, and for one lane of one. The last two are
 * fitted to the times of some 270 kernels. */
static const double ALONE[N_KINDS] = {0, 0.4, 0.4, 2, 2, 6, 15, 12, 15};
static const double SCALAR[N_KINDS] = {0, 0.17, 0.25, 0.5, 1.3, 4, 12, 14, 15};
static const double LANE[N_KINDS] = {0, 0.04, 0.08, 0.8, 0.35, 1.2, 2.5, 14, 15};
static const double KERNEL = 5, LOOP = 2, PRODUCT_CELL = 0.1;
/* Factors for arithmetic that is not optimised, and that waits for the pass before. */
static const double UNOPTIMISED = 2, RECURRENT = 2;

static Kind kind_of(const Expr *e) {
    switch (e->op) {
    case OP_CONSTANT:
    case OP_INDEX:
    case OP_EXTENT:
    case OP_FROZEN: return FREE;
    case OP_LOAD: return e->buffers.count > 1 ? GATHER : ARITHMETIC;
    case OP_DIVIDE:
    case OP_SQRT: return DIVISION;
    case OP_POWER:
        if (e->args[1]->op != OP_CONSTANT)
            return POWER;
        return e->args[1]->number == 2 ? ARITHMETIC : DIVISION;
    case OP_CALL:
        if (!e->count)
            return EXPONENTIAL;
        return e->function->lanes ? SPECIAL : CALL;
    default: return op_has(e->op, TRAIT_TRANSCENDENTAL) ? EXPONENTIAL : ARITHMETIC;
    }
}

static double slowness_of(const Expr *e) {
    return e->op == OP_CALL ? fmax(e->function->slowness, 1) : 1;
}

/* What uses no index is computed once, outside all loops, and counts for nothing inside them. */
static double cost_once(Expr *e, ExprMap *seen, bool in_loop) {
    if (expr_map_get(seen, e) || (in_loop && !e->indices.count) || e->op == OP_MATRIX)
        return 0;
    expr_map_put(seen, e, e);
    if (op_is_reduction(e->op)) {
        double trips = fmax(size_hint(e->args[2]) - size_hint(e->args[1]) + 1, 1);
        return trips * (ALONE[ARITHMETIC] + cost_once(e->args[0], seen, true));
    }
    double cost = ALONE[kind_of(e)] * slowness_of(e);
    for (size_t i = 0; i < e->count; i++)
        cost += cost_once(e->args[i], seen, in_loop);
    return cost;
}

double expr_cost(Expr *e) {
    return cost_once(e, &(ExprMap){0}, e->indices.count > 0);
}

/* A loop, or with no index the whole program. */
typedef struct Level {
    struct Level *outer;
    Expr *index, *lane;
    IdSet written;
    bool recurs;
    double cost; /* Of one pass, without its inner loops. */
    ExprMap seen;
} Level;

typedef struct {
    Expr *passes;
    double cost;
} Share;

typedef struct {
    Ir *ir;
    Style style;
    bool optimised;
    BM_LIST(Share) shares;
    Cost total;
} Counter;

static bool has_known_limits(const Expr *index) {
    return expr_is_loaded(index->lower) && expr_is_loaded(index->upper);
}

/* Loading counts the passes of ragged loops too, unless only a chain knows their limits. */
static Expr *passes_of(Ir *ir, const Level *level) {
    Expr *passes = ex_number(ir, 1);
    for (; level->index; level = level->outer) {
        Expr *index = level->index;
        if (has_known_limits(index)) {
            passes = ex_reduce(OP_SUM, index, passes);
            continue;
        }
        if (expr_uses(passes, index))
            passes = ex_number(ir, fmax(size_hint(passes), 1));
        passes = ex_times(loops_hint(EXPRS(index)), passes);
    }
    return passes;
}

static void close_level(Counter *c, Level *level) {
    Share share = {passes_of(c->ir, level), level->cost};
    double hint = 1;
    for (const Level *l = level; l->index; l = l->outer)
        hint *= loops_hint(EXPRS(l->index));
    c->total.hint += hint * share.cost;
    /* The last vector is half empty, on average. */
    if (level->outer && level->lane == level->index)
        level->outer->cost += 2 * LOOP + level->cost * BM_LANES / 2;
    else if (level->outer)
        level->outer->cost += level->lane ? LOOP / BM_LANES : LOOP;
    BM_EACH(other, c->shares)
        if (other->passes == share.passes) {
            other->cost += share.cost;
            return;
        }
    BM_PUSH(c->ir->arena, c->shares, share);
}

static Level open_level(Level *outer, Expr *index, bool vector) {
    return (Level){
        .outer = outer, .index = index, .lane = vector ? index : outer->lane, .recurs = outer->recurs};
}

static void charge(Counter *c, Level *level, Kind kind, bool varies, double slowness) {
    double cost = slowness * (varies ? LANE[kind] : SCALAR[kind] / (level->lane ? BM_LANES : 1));
    if (kind <= GATHER && !c->optimised)
        cost *= UNOPTIMISED;
    if (kind <= EXPONENTIAL && level->recurs && !level->lane)
        cost *= RECURRENT;
    level->cost += cost;
    c->total.nodes += kind != FREE;
}

static bool varies_in(const Level *level, const Expr *e) {
    return level->lane && expr_uses(e, level->lane);
}

static Kind kind_in(const Level *level, const Expr *e) {
    if (!varies_in(level, e))
        return kind_of(e);
    if (e->op == OP_LOAD)
        return access_along(e, level->lane) == ACCESS_IRREGULAR ? GATHER : ARITHMETIC;
    bool by_reciprocal = e->op == OP_DIVIDE && !varies_in(level, e->args[1]) &&
                         (e->args[1]->op == OP_CONSTANT || !expr_is_data(e->args[1]));
    return by_reciprocal ? ARITHMETIC : kind_of(e);
}

/* A node is computed once in each pass of the innermost loop that changes it. */
static void count_expr(Counter *c, Level *level, Expr *e) {
    while (level->outer && !expr_uses(e, level->index) && !expr_reads(e, level->written) && !expr_is_draw(e))
        level = level->outer;
    if (expr_map_get(&level->seen, e) && !expr_is_draw(e))
        return;
    expr_map_put(&level->seen, e, e);
    if (op_is_reduction(e->op)) {
        Expr *index, *body = reduction_open(e, &index);
        Level inner =
            open_level(level, index, c->style == STYLE_VECTOR && !level->lane && reduction_has_lanes(e));
        /* Each pass waits for the last one's sum. */
        charge(c, &inner, inner.lane ? STORE : GATHER, inner.lane, 1);
        count_expr(c, &inner, body);
        close_level(c, &inner);
        return;
    }
    charge(c, level, kind_in(level, e), varies_in(level, e), slowness_of(e));
    if (e->op == OP_SOFTPLUS || e->op == OP_LOGISTIC)
        count_expr(c, level, ex_small_exp(e->args[0]));
    for (size_t i = 0; i < e->count; i++)
        if (e->op != OP_LOAD || e->args[i]->buffers.count)
            count_expr(c, level, e->args[i]);
}

static void count_statement(Counter *c, Level *level, const Statement *s) {
    if (s->matrix) {
        double n = size_hint(s->args.items[s->args.count - 2]);
        bool square = matrix_ranks(s->matrix).a == 2 || ode_system_of(s->matrix);
        level->cost += SCALAR[CALL] + (square ? n * n * (1 + n / 12) : 2 * n);
    } else if (s->kind == STATEMENT_CLEAR) {
        level->cost += KERNEL + buffer_hint(s->target->buffer) * LANE[STORE];
    } else if (s->value) {
        count_expr(c, level, s->value);
        bool scatters = kind_in(level, s->target) == GATHER;
        charge(c, level, scatters ? GATHER : STORE, level->lane, 1);
        if (scatters && s->kind != STATEMENT_STORE)
            level->cost += SCALAR[GATHER];
    }
}

static void count_nests(Counter *c, Level *level, Nests nests) {
    BM_EACH(item, nests) {
        const Nest *nest = *item;
        if (nest->kind == NEST_LOOP) {
            Level inner = open_level(level, nest->expr, nest->vector);
            inner.written = nest->writes;
            inner.recurs = nest->ordered;
            count_nests(c, &inner, nest->children);
            close_level(c, &inner);
        } else if (nest->kind == NEST_PRODUCT) {
            Level rows = open_level(level, nest->product.row, true),
                  cells = open_level(&rows, nest->product.column, false);
            cells.cost = PRODUCT_CELL;
            close_level(c, &cells);
            close_level(c, &rows);
            level->cost += SCALAR[CALL];
        } else if (nest->kind == NEST_STATEMENT) {
            count_statement(c, level, &nest->statement);
        } else if (nest->writes.count) {
            if (nest->kind == NEST_GUARD)
                count_expr(c, level, nest->expr);
            count_nests(c, level, nest->children);
        }
    }
}

Cost program_cost(Ir *ir, Program program, Style style, bool optimised) {
    Counter c = {.ir = ir, .style = style, .optimised = optimised};
    Level top = {.cost = KERNEL};
    count_nests(&c, &top, nests_of(ir, program, style));
    close_level(&c, &top);
    c.total.operations = ex_number(ir, 0);
    BM_EACH(share, c.shares)
        c.total.operations = ex_add(c.total.operations, ex_times(share->cost, share->passes));
    return c.total;
}
