#include "compiler/algebra/conjugacy.h"

#include "compiler/ir/range.h"

typedef enum {
    STATISTIC_OTHER,
    STATISTIC_POWER,
    STATISTIC_CROSS,
    STATISTIC_LOG,
    STATISTIC_LOG_REST,
    STATISTIC_LOGDET,
    STATISTIC_INVERSE
} StatisticKind;

typedef struct {
    StatisticKind kind;
    double power;
    Exprs cell;
    const Factor *factor;
    Term term;
} Statistic;
typedef BM_LIST(Statistic) Statistics;

static bool is_cell_of(const Expr *e, IdSet buffers, IdSet varying) {
    if (e->op != OP_LOAD || !id_set_has(buffers, e->buffer->id))
        return false;
    for (size_t d = 0; d < e->count; d++)
        if (expr_reads(e->args[d], varying))
            return false;
    return true;
}

int quadratic_cells(Term term, IdSet buffers, IdSet varying, Expr *cells[2]) {
    int degree = 0;
    BM_EACH(atom, term.atoms) {
        if (!is_cell_of(atom->base, buffers, varying) || (atom->power != 1 && atom->power != 2) ||
            degree + atom->power > 2)
            return -1;
        for (int i = 0; i < atom->power; i++)
            cells[degree++] = atom->base;
    }
    return degree;
}

bool is_quadratic(Expr *e, IdSet buffers, IdSet varying) {
    Terms terms = expand(e, varying);
    BM_EACH(term, terms)
        if (quadratic_cells(*term, buffers, varying, (Expr *[2]){0}) < 0)
            return false;
    return true;
}

/* The leading indices, if the matrix function's operand is one whole matrix of the buffer. */
static bool is_matrix_of(Expr *node, IdSet buffers, IdSet varying, Exprs *leading) {
    OpenMatrix open = matrix_open(node);
    size_t rank = open.a->count;
    if (!is_cell_of(open.a, buffers, varying) || rank < 2 ||
        !exprs_equal(exprs_part(expr_args(open.a), rank - 2, rank), open.a_loops) ||
        node->args[2] != open.a->buffer->extents.items[rank - 1])
        return false;
    *leading = exprs_part(expr_args(open.a), 0, rank - 2);
    BM_EACH(index, *leading)
        if (expr_uses(*index, open.row) || expr_uses(*index, open.column))
            return false;
    return true;
}

static Statistic classify(Term term, IdSet own, IdSet varying) {
    Expr *cells[2], *e = expr_unfloored(term.atoms.items[0].base), *a = e->count ? e->args[0] : e;
    Statistic s = {.power = term.atoms.items[0].power, .term = term};
    if (term.atoms.count > 1) {
        s.kind = quadratic_cells(term, own, varying, cells) == 2 ? STATISTIC_CROSS : STATISTIC_OTHER;
    } else if (is_cell_of(e, own, varying)) {
        s.kind = STATISTIC_POWER;
        s.cell = expr_args(e);
    } else if (s.power != 1) {
        s.kind = STATISTIC_OTHER;
    } else if (e->op == OP_LOG && is_cell_of(expr_unfloored(a), own, varying)) {
        s.kind = STATISTIC_LOG;
        s.cell = expr_args(expr_unfloored(a));
    } else if (e->op == OP_LOG1P && a->op == OP_NEGATE && is_cell_of(a->args[0], own, varying)) {
        s.kind = STATISTIC_LOG_REST;
        s.cell = expr_args(a->args[0]);
    } else if (e->op == OP_ELEMENT && is_matrix_of(a, own, varying, &s.cell)) {
        s.kind = a->matrix == matrix_function_named("logdet")    ? STATISTIC_LOGDET
                 : a->matrix == matrix_function_named("inverse") ? STATISTIC_INVERSE
                                                                 : STATISTIC_OTHER;
        s.cell = exprs_join(s.cell, exprs_part(expr_args(e), 1, e->count));
    }
    return s;
}

/* Which of the family's statistics it is, or -1. */
static int position_in(Family family, double power, const Statistic *s) {
    bool is_power = s->kind == STATISTIC_POWER;
    switch (family) {
    case FAMILY_NORMAL:
        if (is_power && s->power == 2 && expr_is_positive(term_coefficient(s->term)))
            return -1;
        return is_power && s->power == 1                                   ? 0
               : (is_power && s->power == 2) || s->kind == STATISTIC_CROSS ? 1
                                                                           : -1;
    case FAMILY_GAMMA: return s->kind == STATISTIC_LOG ? 0 : is_power && s->power == power ? 1 : -1;
    case FAMILY_BETA: return s->kind == STATISTIC_LOG ? 0 : s->kind == STATISTIC_LOG_REST ? 1 : -1;
    case FAMILY_DIRICHLET: return s->kind == STATISTIC_LOG ? 0 : -1;
    case FAMILY_WISHART: return s->kind == STATISTIC_LOGDET ? 0 : is_power && s->power == 1 ? 1 : -1;
    case FAMILY_INV_WISHART: return s->kind == STATISTIC_LOGDET ? 0 : s->kind == STATISTIC_INVERSE ? 1 : -1;
    default: return -1;
    }
}

/* Whether every node is a whole row or matrix, along the array's last dimensions. */
static bool nodes_are_trailing(const Variable *variable) {
    BM_EACH(item, variable->pieces) {
        const Piece *piece = *item;
        size_t rank = piece->cell->count, first = rank - piece->node.count;
        for (size_t k = 0; k < piece->node.count; k++)
            if (piece->cell->args[first + k] != piece->node.items[k] ||
                piece->node.items[k]->upper != variable->values->extents.items[first + k])
                return false;
    }
    return true;
}

static bool support_allows(Family family, const Variable *variable) {
    Range range = variable->values->range;
    switch (family) {
    case FAMILY_NORMAL: return variable->support == SUPPORT_REAL || variable->support == SUPPORT_ORDERED;
    case FAMILY_GAMMA:
        return (variable->support == SUPPORT_REAL || variable->support == SUPPORT_ORDERED) &&
               range.lowest >= 0;
    case FAMILY_BETA:
        return (variable->support == SUPPORT_REAL || variable->support == SUPPORT_ORDERED) &&
               range.lowest >= 0 && range.highest <= 1;
    case FAMILY_DIRICHLET: return variable->support == SUPPORT_SIMPLEX;
    default: return variable->support == SUPPORT_COVARIANCE && nodes_are_trailing(variable);
    }
}

/* How many statistics lie outside the family; `*first` is the first of them. */
static size_t count_misfits(Family family, double power, Statistics statistics, const Statistic **first) {
    size_t misfits = 0;
    bool has_second = false;
    *first = NULL;
    BM_EACH(s, statistics) {
        int position = position_in(family, power, s);
        has_second |= position == 1;
        *first =
            position < 0 && (!misfits++ || (s->kind == STATISTIC_OTHER && (*first)->kind != STATISTIC_OTHER))
                ? s
                : *first;
    }
    return misfits + (family == FAMILY_NORMAL && !has_second);
}

static Statistics collect(const Variable *variable, IdSet varying, Factors factors, Factors *constants) {
    Ir *ir = variable->values->ir;
    IdSet own = id_set_with(ir->arena, (IdSet){0}, variable->values->id);
    Statistics statistics = {0};
    BM_EACH(factor, factors) {
        Terms terms = expand(factor->value, varying);
        Factor constant = *factor;
        constant.value = terms_constant(ir, terms);
        BM_PUSH(ir->arena, *constants, constant);
        BM_EACH(term, terms)
            if (term->atoms.count) {
                Statistic s = classify(*term, own, varying);
                s.factor = factor;
                BM_PUSH(ir->arena, statistics, s);
            }
    }
    return statistics;
}

Conditional derive_conditional(const Variable *variable, IdSet varying, Factors factors) {
    static const Family by_preference[] = {FAMILY_BETA,      FAMILY_GAMMA,   FAMILY_NORMAL,
                                           FAMILY_DIRICHLET, FAMILY_WISHART, FAMILY_INV_WISHART};
    Conditional c = {.power = 1};
    Statistics statistics = collect(variable, varying, factors, &c.constants);
    BM_EACH(s, statistics)
        c.power = s->kind == STATISTIC_POWER ? s->power : c.power;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < BM_COUNT(by_preference) && fewest; i++) {
        const Statistic *first;
        size_t misfits = support_allows(by_preference[i], variable)
                             ? count_misfits(by_preference[i], c.power, statistics, &first)
                             : SIZE_MAX;
        if (misfits >= fewest)
            continue;
        fewest = misfits;
        c.family = misfits ? FAMILY_NONE : by_preference[i];
        c.culprit = first ? first->factor : NULL;
        c.culprit_statistic = first ? first->term.statistic : NULL;
    }
    BM_EACH(s, statistics) {
        c.coupled |= c.family == FAMILY_NORMAL && s->kind == STATISTIC_CROSS;
        Contribution contribution = {s->factor, exprs_join(s->factor->loops, s->term.loops),
                                     position_in(c.family, c.power, s), s->cell, term_coefficient(s->term)};
        if (c.family != FAMILY_NONE)
            BM_PUSH(variable->values->ir->arena, c.contributions, contribution);
    }
    return c;
}

/* slope * cell + constant >= 0, where only the data know the slope's sign. */
static Bound bound_on_either_side(Expr *cell, Expr *slope, Expr *constant) {
    Expr *zero = ex_number(cell->ir, 0), *limit = ex_div(ex_neg(constant), slope);
    return (Bound){cell, ex_else(ex_less(zero, slope), limit, -INFINITY),
                   .opposite = ex_else(ex_less(slope, zero), limit, INFINITY)};
}

bool condition_as_bound(Expr *condition, const Buffer *buffer, IdSet varying, Bound *bound) {
    Ir *ir = condition->ir;
    if (condition->op != OP_LESS && condition->op != OP_LESS_EQUAL)
        return false;
    /* slope * cell + constant >= 0 */
    Terms terms = expand(ex_sub(condition->args[1], condition->args[0]), varying);
    Expr *slope = NULL, *cells[2];
    BM_EACH(term, terms) {
        if (!term->atoms.count)
            continue;
        if (slope || term->loops.count ||
            quadratic_cells(*term, id_set_with(ir->arena, (IdSet){0}, buffer->id), varying, cells) != 1)
            return false;
        slope = term_coefficient(*term);
    }
    if (!slope)
        return false;
    Expr *constant = terms_constant(ir, terms);
    if (!expr_is_positive(slope) && !expr_is_positive(ex_neg(slope))) {
        /* A cell of one sign meets such a condition without a constant everywhere or nowhere. */
        bool one_sign = buffer->range.lowest >= 0 || buffer->range.highest <= 0;
        if (buffer->range.whole || !expr_is_data(slope) || !expr_is_data(constant) ||
            (one_sign && expr_is(constant, 0)))
            return false;
        *bound = bound_on_either_side(cells[0], slope, constant);
        return true;
    }
    *bound = (Bound){.cell = cells[0], .upper = !expr_is_positive(slope)};
    bound->limit = bound->upper ? ex_div(constant, ex_neg(slope)) : ex_div(ex_neg(constant), slope);
    if (buffer->range.whole) {
        bool strict = condition->op == OP_LESS;
        bound->limit =
            ex_plus(ex_unary(bound->upper != strict ? OP_FLOOR : OP_CEIL, bound->limit), !strict        ? 0
                                                                                         : bound->upper ? -1
                                                                                                        : 1);
    }
    return true;
}
