/* The constructors that simplify. Each rule holds for every value, and none reorders a sum, so a result is
 * as accurate as what the user wrote. */
#include "compiler/ir/buffer.h"
#include "compiler/ir/rewrite.h"

#include <math.h>

enum { MOST_UNROLLED = 32, LARGEST_OFFSET = 1 << 20 };

static Expr *node(Op op, Exprs args) {
    return expr_intern(&(Expr){.ir = args.items[0]->ir, .op = op}, args.items, args.count);
}

static bool is_constant(const Expr *e) {
    return e->op == OP_CONSTANT;
}
static bool is_offset(const Expr *e) {
    return is_constant(e) && e->number == floor(e->number) && fabs(e->number) < LARGEST_OFFSET;
}

Expr *expr_without_offset(Expr *e, double *offset) {
    bool shifted = e->op == OP_ADD && is_offset(e->args[1]);
    *offset = is_constant(e) ? e->number : shifted ? e->args[1]->number : 0;
    return is_constant(e) ? NULL : shifted ? e->args[0] : e;
}

static double fold_unary(Op op, double a) {
    switch (op) {
    case OP_NOT: return a == 0;
    case OP_NEGATE: return -a;
    case OP_ABS: return fabs(a);
    case OP_SQRT: return sqrt(a);
    case OP_FLOOR: return floor(a);
    case OP_CEIL: return ceil(a);
    case OP_ROUND: return round(a);
    case OP_FROZEN: return a;
    case OP_EXP: return exp(a);
    case OP_LOG: return log(a);
    case OP_LOG1P: return log1p(a);
    case OP_SOFTPLUS: return fmax(a, 0) + log1p(exp(-fabs(a)));
    default: return 1 / (1 + exp(-a));
    }
}

static double fold_binary(Op op, double a, double b) {
    switch (op) {
    case OP_ADD: return a + b;
    case OP_SUBTRACT: return a - b;
    case OP_MULTIPLY: return (a == 0 && isinf(b)) || (b == 0 && isinf(a)) ? 0 : a * b; /* 0 * log(0) */
    case OP_WEIGHT: return a == 0 ? 0 : a * b;
    case OP_DIVIDE: return a / b;
    case OP_MODULO: return a - b * floor(a / b);
    case OP_POWER: return pow(a, b);
    case OP_MIN: return b < a ? b : a;
    case OP_MAX: return b > a ? b : a;
    case OP_CLAMP: return fmax(fmin(a, b), 1);
    case OP_LESS: return a < b;
    case OP_LESS_EQUAL: return a <= b;
    case OP_EQUAL: return a == b;
    case OP_AND: return a != 0 && b != 0;
    default: return a != 0 || b != 0;
    }
}

/* Whether its logarithm simplifies, and so stays finite where the value itself under- or overflows. */
static bool has_exact_log(const Expr *e) {
    if (e->op == OP_MULTIPLY || e->op == OP_DIVIDE)
        return e->args[0]->op == OP_EXP || e->args[1]->op == OP_EXP;
    return e->op == OP_EXP || e->op == OP_LOGISTIC;
}

static bool is_call_of(const Expr *e, const char *name) {
    return e->op == OP_CALL && e->function == function_named(name);
}

static Expr *log_normal_cdf(Expr *z) {
    return ex_call(z->ir, function_named("log_normal_cdf"), EXPRS(z));
}

static Expr *simplify_log(Expr *a) {
    switch (a->op) {
    case OP_EXP: return a->args[0];
    case OP_CALL: return is_call_of(a, "normal_cdf") ? log_normal_cdf(a->args[0]) : NULL;
    case OP_SQRT: return ex_times(0.5, ex_log(a->args[0]));
    case OP_LOGISTIC: return ex_sub(a->args[0], ex_unary(OP_SOFTPLUS, a->args[0]));
    case OP_MULTIPLY: return has_exact_log(a) ? ex_add(ex_log(a->args[0]), ex_log(a->args[1])) : NULL;
    case OP_DIVIDE:
        return has_exact_log(a) || expr_is(a->args[0], 1) ? ex_sub(ex_log(a->args[0]), ex_log(a->args[1]))
                                                          : NULL;
    case OP_POWER: return has_exact_log(a->args[0]) ? ex_mul(a->args[1], ex_log(a->args[0])) : NULL;
    case OP_SUBTRACT: return expr_is(a->args[0], 1) ? ex_unary(OP_LOG1P, ex_neg(a->args[1])) : NULL;
    default: return NULL;
    }
}

static Expr *simplify_unary(Op op, Expr *a) {
    switch (op) {
    case OP_NOT: return a->op == OP_NOT && op_is_boolean(a->args[0]->op) ? a->args[0] : NULL;
    case OP_NEGATE:
        if (a->op == OP_MULTIPLY && is_constant(a->args[0]))
            return ex_times(-a->args[0]->number, a->args[1]);
        return a->op == OP_NEGATE ? a->args[0] : NULL;
    case OP_ABS: return a->op == OP_NEGATE ? ex_unary(OP_ABS, a->args[0]) : NULL;
    case OP_LOG: return simplify_log(a);
    case OP_LOG1P: {
        Expr *p = a->op == OP_NEGATE ? a->args[0] : NULL;
        if (is_call_of(a, "expm1"))
            return a->args[0];
        if (p && is_call_of(p, "normal_cdf"))
            return log_normal_cdf(ex_neg(p->args[0]));
        if (p && p->op == OP_LOGISTIC)
            return ex_neg(ex_unary(OP_SOFTPLUS, p->args[0]));
        return p && p->op == OP_SUBTRACT && expr_is(p->args[0], 1) ? ex_log(p->args[1]) : NULL;
    }
    default: return NULL;
    }
}

Expr *ex_unary(Op op, Expr *a) {
    if (is_constant(a))
        return ex_number(a->ir, fold_unary(op, a->number));
    Expr *simpler = simplify_unary(op, a);
    return simpler ? simpler : node(op, EXPRS(a));
}

static Expr *simplify_add(Expr *a, Expr *b) {
    if (is_constant(a))
        return ex_add(b, a);
    if (expr_is(b, 0))
        return a;
    if (is_offset(b) && a->op == OP_ADD && is_offset(a->args[1]))
        return ex_plus(a->args[0], a->args[1]->number + b->number);
    if (b->op == OP_NEGATE)
        return ex_sub(a, b->args[0]);
    for (size_t i = 1; i <= 2 && a->op == OP_SELECT && b->op == OP_SELECT && a->args[0] == b->args[0]; i++)
        if (expr_is(a->args[i], 0) && expr_is(b->args[3 - i], 0))
            return ex_select(a->args[0], ex_add(a->args[1], b->args[1]), ex_add(a->args[2], b->args[2]));
    if (b->op == OP_SUBTRACT && b->args[1] == a)
        return b->args[0];
    return a->op == OP_SUBTRACT && a->args[1] == b ? a->args[0] : NULL;
}

static Expr *simplify_subtract(Expr *a, Expr *b) {
    if (a == b)
        return ex_number(a->ir, 0);
    if (is_constant(b))
        return ex_plus(a, -b->number);
    if (expr_is(a, 0))
        return ex_neg(b);
    if (b->op == OP_NEGATE)
        return ex_add(a, b->args[0]);
    if (a->op == OP_ADD && (a->args[0] == b || a->args[1] == b))
        return a->args[a->args[0] == b];
    /* In x - logsumexp(x) the shift may be vast, and taking it off first keeps the digits of the rest. */
    for (size_t i = 0; b->op == OP_ADD && i < 2; i++)
        if (b->args[i]->op == OP_FROZEN && b->args[1 - i]->op == OP_LOG)
            return ex_sub(ex_sub(a, b->args[i]), b->args[1 - i]);
    return b->op == OP_SUBTRACT && b->args[0] == a ? b->args[1] : NULL;
}

/* Whether it is a logarithm that is infinite at an edge, where 0 * log(0) must be 0. */
static bool is_edge_log(const Expr *e, int depth) {
    if (e->op == OP_LOG || e->op == OP_LOG1P || (is_constant(e) && isinf(e->number)))
        return true;
    if (depth && (e->op == OP_NEGATE || e->op == OP_ADD || e->op == OP_SUBTRACT || e->op == OP_SELECT))
        for (size_t i = e->op == OP_SELECT; i < e->count; i++)
            if (is_edge_log(e->args[i], depth - 1))
                return true;
    return false;
}

static Expr *simplify_multiply(Expr *a, Expr *b) {
    if (is_constant(b) && isfinite(b->number))
        return ex_mul(b, a);
    if (expr_is(a, 0))
        return a;
    if (expr_is(a, 1))
        return b;
    if (expr_is(a, -1))
        return ex_neg(b);
    if (is_constant(a) && isfinite(a->number)) {
        if (b->op == OP_NEGATE)
            return ex_times(-a->number, b->args[0]);
        bool scaled = b->op == OP_MULTIPLY && is_constant(b->args[0]);
        return scaled && isnormal(a->number * b->args[0]->number)
                   ? ex_times(a->number * b->args[0]->number, b->args[1])
                   : NULL;
    }
    if (a == b)
        return ex_pow(a, 2);
    if (a->op == OP_DIVIDE && expr_is(a->args[0], 1))
        return ex_div(b, a->args[1]);
    if (is_edge_log(b, 2))
        return ex_weight(a, b);
    return is_edge_log(a, 2) ? ex_weight(b, a) : NULL;
}

static Expr *simplify_power(Expr *a, Expr *b) {
    if (expr_is(b, 0) || expr_is(a, 1))
        return ex_number(a->ir, 1);
    if (expr_is(b, 1))
        return a;
    if (expr_is(b, 0.5))
        return ex_unary(OP_SQRT, a);
    if (a->op == OP_EXP)
        return ex_exp(ex_mul(b, a->args[0]));
    if (is_offset(b) && a->op == OP_POWER && is_offset(a->args[1]))
        return ex_pow(a->args[0], a->args[1]->number * b->number);
    return NULL;
}

static Expr *truth_of(Expr *e) {
    return op_is_boolean(e->op) ? e : ex_not(ex_equal(e, ex_number(e->ir, 0)));
}

static Expr *simplify_binary(Op op, Expr *a, Expr *b) {
    switch (op) {
    case OP_ADD: return simplify_add(a, b);
    case OP_SUBTRACT: return simplify_subtract(a, b);
    case OP_MULTIPLY: return simplify_multiply(a, b);
    case OP_DIVIDE:
        if (expr_is(b, 1) || expr_is(a, 0))
            return a;
        if (b->op == OP_EXP)
            return ex_mul(a, ex_exp(ex_neg(b->args[0])));
        if (b->op == OP_MULTIPLY && b->args[1]->op == OP_EXP)
            return ex_div(ex_div(a, b->args[0]), b->args[1]);
        return b->op == OP_DIVIDE && expr_is(b->args[0], 1) ? ex_mul(a, b->args[1]) : NULL;
    case OP_POWER: return simplify_power(a, b);
    case OP_MIN: return a == b || expr_is(b, INFINITY) ? a : expr_is(a, INFINITY) ? b : NULL;
    case OP_MAX: return a == b || expr_is(b, -INFINITY) ? a : expr_is(a, -INFINITY) ? b : NULL;
    case OP_CLAMP: return a->op == OP_CLAMP && a->args[1] == b ? a : NULL;
    case OP_LESS_EQUAL: return expr_is(a, -INFINITY) || expr_is(b, INFINITY) ? ex_number(a->ir, 1) : NULL;
    case OP_EQUAL:
        return a == b && a->op == OP_INDEX ? ex_number(a->ir, 1) : is_constant(a) ? ex_equal(b, a) : NULL;
    case OP_AND:
    case OP_OR:
        if (is_constant(b))
            return ex_binary(op, b, a);
        if (is_constant(a))
            return (a->number != 0) == (op == OP_OR) ? ex_number(a->ir, op == OP_OR) : truth_of(b);
        if (a->op == OP_NOT && a->args[0] == b)
            return ex_number(a->ir, op == OP_OR);
        return a == b ? truth_of(a) : NULL;
    default: return NULL;
    }
}

Expr *ex_binary(Op op, Expr *a, Expr *b) {
    if (is_constant(a) && is_constant(b))
        return ex_number(a->ir, fold_binary(op, a->number, b->number));
    if (op == OP_WEIGHT && (is_constant(a) ? isfinite(a->number) : is_constant(b) && isfinite(b->number)))
        return ex_mul(a, b);
    Expr *simpler = simplify_binary(op, a, b);
    return simpler ? simpler : node(op, EXPRS(a, b));
}

Expr *ex_select(Expr *condition, Expr *a, Expr *b) {
    if (is_constant(condition))
        return condition->number != 0 ? a : b;
    if (a == b)
        return a;
    if (condition->op == OP_NOT)
        return ex_select(condition->args[0], b, a);
    if (a->op == OP_SELECT && a->args[0] == condition)
        return ex_select(condition, a->args[1], b);
    if (b->op == OP_SELECT && b->args[0] == condition)
        return ex_select(condition, a, b->args[2]);
    return node(OP_SELECT, EXPRS(condition, a, b));
}

Expr *ex_call(Ir *ir, const BmFunction *function, Exprs args) {
    if (!function->random && args.count == 1 && is_constant(args.items[0]))
        return ex_number(ir, ((double (*)(double))function->pointer)(args.items[0]->number));
    return expr_intern(&(Expr){.ir = ir, .op = OP_CALL, .function = function}, args.items, args.count);
}

Expr *ex_between(Expr *lower, Expr *x, Expr *upper) {
    return ex_and(ex_at_most(lower, x), ex_at_most(x, upper));
}
Expr *ex_is_whole(Expr *x) {
    return ex_equal(x, ex_unary(OP_FLOOR, x));
}
Expr *ex_is_finite(Expr *x) {
    return ex_less(ex_unary(OP_ABS, x), ex_number(x->ir, INFINITY));
}

Expr *ex_small_exp(Expr *a) {
    return ex_exp(ex_neg(ex_unary(OP_ABS, a)));
}

Expr *ex_from_small_exp(Op op, Expr *a, Expr *small) {
    Expr *zero = ex_number(a->ir, 0);
    if (op == OP_SOFTPLUS)
        return ex_add(ex_binary(OP_MAX, a, zero), ex_unary(OP_LOG1P, small));
    return ex_div(ex_select(ex_less(zero, a), ex_number(a->ir, 1), small), ex_plus(small, 1));
}

Expr *ex_trips(const Expr *index) {
    Expr *trips = ex_sub(index->upper, ex_plus(index->lower, -1));
    return trips->op == OP_EXTENT ? trips : ex_binary(OP_MAX, trips, ex_number(index->ir, 0));
}

/* Bound indices are numbered by height, so that reductions that differ only in their names are one node. */
static Expr *binder_at(Ir *ir, uint32_t level) {
    while (ir->binders.count < level) {
        Expr *binder =
            ex_index(bm_format(ir->arena, "k%zu", ir->binders.count + 1), ex_number(ir, 1), ex_number(ir, 1));
        binder->lower = binder->upper = NULL;
        binder->number = ir->binders.count + 1;
        BM_PUSH(ir->arena, ir->binders, binder);
    }
    return ir->binders.items[level - 1];
}

static bool sums_a_simplex(const Expr *index, const Expr *body) {
    if (body->op != OP_LOAD || !body->buffer->simplex || body->args[body->count - 1] != index)
        return false;
    for (size_t d = 0; d + 1 < body->count; d++)
        if (expr_uses(body->args[d], index))
            return false;
    return expr_is(index->lower, 1) && index->upper == body->buffer->extents.items[body->count - 1];
}

static bool picks_by(Expr *e, void *index) {
    return e->op == OP_EQUAL && e->args[0] == index && is_constant(e->args[1]);
}

Op op_of_reduction(Op reduction) {
    switch (reduction) {
    case OP_SUM: return OP_ADD;
    case OP_PRODUCT: return OP_MULTIPLY;
    case OP_LARGEST: return OP_MAX;
    default: return OP_MIN;
    }
}

Expr *ex_unrolled(Op op, Expr *index, Expr *body) {
    Expr *result = expr_replace(body, index, index->lower);
    for (int k = 1; k < ex_trips(index)->number; k++)
        result = ex_binary(op_of_reduction(op), result, expr_replace(body, index, ex_plus(index->lower, k)));
    return result;
}

Expr *ex_reduce(Op op, Expr *index, Expr *body) {
    Ir *ir = body->ir;
    if (op == OP_SUM && !expr_uses(body, index))
        return ex_weight(ex_trips(index), body);
    if (op == OP_SUM && sums_a_simplex(index, body))
        return ex_number(ir, 1);
    /* A choice between whole arrays comes outside, where each may simplify. */
    if (body->op == OP_SELECT && !expr_uses(body->args[0], index) && expr_uses(body->args[1], index) &&
        expr_uses(body->args[2], index))
        return ex_select(body->args[0], ex_reduce(op, index, body->args[1]),
                         ex_reduce(op, index, body->args[2]));
    Expr *trips = ex_trips(index);
    /* Unrolling takes apart an array that was written out cell by cell. */
    if (is_constant(trips) && is_constant(index->lower) && trips->number >= 1 &&
        (trips->number == 1 || (trips->number <= MOST_UNROLLED && expr_find(body, picks_by, index))))
        return ex_unrolled(op, index, body);
    Expr *binder = binder_at(ir, body->binder_level + 1);
    return node(op, EXPRS(expr_replace(body, index, binder), index->lower, index->upper, binder));
}

Expr *ex_matrix(const BmMatrixFunction *matrix, Expr *a, Expr *b, Expr *n, Expr *m, Expr *row, Expr *column) {
    uint32_t level = a->binder_level > b->binder_level ? a->binder_level : b->binder_level;
    Exprs from = EXPRS(row, column), to = EXPRS(binder_at(a->ir, level + 1), binder_at(a->ir, level + 2));
    Exprs args =
        EXPRS(expr_substitute(a, from, to), expr_substitute(b, from, to), n, m, to.items[0], to.items[1]);
    return expr_intern(&(Expr){.ir = a->ir, .op = OP_MATRIX, .matrix = matrix}, args.items, args.count);
}

Expr *expr_rebuild(Expr *e, Expr *const *args) {
    if (op_has(e->op, TRAIT_BINARY))
        return ex_binary(e->op, args[0], args[1]);
    if (op_has(e->op, TRAIT_UNARY))
        return ex_unary(e->op, args[0]);
    if (e->op == OP_SELECT)
        return ex_select(args[0], args[1], args[2]);
    if (e->op == OP_CALL)
        return ex_call(e->ir, e->function, (Exprs){.items = (Expr **)args, .count = e->count});
    if (e->op == OP_SUM && expr_is(args[0], 0))
        return args[0];
    return expr_intern(e, args, e->count);
}
