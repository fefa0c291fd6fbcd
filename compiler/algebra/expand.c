#include "compiler/algebra/multiples.h"
#include "compiler/algebra/terms.h"

#include "compiler/ir/range.h"

/* Past this many terms a product is left whole. */
enum { FEW_TERMS = 400, ROWS_SQUARED_PER_TERM = 1000 };
enum { MOST_TERMS = 3000, HIGHEST_POWER = 4, DEEPEST_SUM = 12, LARGEST_EXPONENT = 100 };

typedef struct Expander {
    Ir *ir;
    IdSet varying;
    struct Expander *plain; /* Set if this one works around the pilot. */
    ExprMap done;
} Expander;

static Terms terms_of(Expander *x, Expr *e);

Buffer *pilot_of(Buffer *buffer) {
    if (!buffer->pilot) {
        buffer->pilot = buffer_like(buffer, "pilot", true);
        buffer->pilot->range = buffer->range;
    }
    return buffer->pilot;
}

/* NULL if it varies through anything but variables, which alone have a pilot. */
static Expr *at_pilot(const Expander *x, Expr *e) {
    IdSet buffers = e->buffers;
    BM_EACH(id, buffers) {
        Buffer *buffer = x->ir->buffers.items[*id];
        if (id_set_has(x->varying, *id) && !buffer->variable)
            return NULL;
        if (id_set_has(x->varying, *id))
            e = expr_rename(e, buffer, pilot_of(buffer));
    }
    return e;
}

static bool has_constant(Terms terms) {
    BM_EACH(term, terms)
        if (!term->atoms.count)
            return true;
    return false;
}

/* Its value at the pilot, and terms in how far each statistic has moved from there. */
static Terms centred(Expander *x, Expr *e) {
    Terms terms = terms_of(x, e);
    Expr *there = at_pilot(x, e);
    if (!there)
        return terms;
    Terms moves = {0};
    BM_EACH(term, terms)
        if (term->atoms.count) {
            Atom moved = {ex_sub(term->statistic, at_pilot(x, term->statistic)), 1};
            BM_PUSH(x->ir->arena, moves, term_with_atoms(*term, (Atoms){.items = &moved, .count = 1}));
        }
    return terms_add(terms_of_constant(there), 1, moves);
}

/* Each term takes as long to compile as some rows take in a whole run, so few rows repay only a short
 * product. */
static double affordable_terms(const Expr *e) {
    double rows = 1;
    BM_EACH(id, e->buffers) {
        Exprs extents = e->ir->buffers.items[*id]->extents;
        rows = extents.count ? fmax(rows, size_hint(extents.items[0])) : rows;
    }
    return fmin(fmax(rows * rows / ROWS_SQUARED_PER_TERM, FEW_TERMS), MOST_TERMS);
}

static Terms product_of(Expander *x, Expr *e, Expr *a, Expr *b) {
    Terms left = terms_of(x, a), right = terms_of(x, b);
    if (x->plain && left.count > 1 && right.count > 1 && (has_constant(left) || has_constant(right))) {
        left = centred(x, a);
        right = centred(x, b);
    }
    if (left.count * right.count > (a == b ? 2 : 1) * affordable_terms(e))
        return terms_of_atom(e, 1);
    return a == b ? terms_square(left) : terms_multiply(left, right, e->op == OP_WEIGHT);
}

static bool is_monomial(Terms terms) {
    return terms.count == 1 && !terms.items[0].loops.count;
}

static bool atoms_are_positive(Term term) {
    BM_EACH(atom, term.atoms)
        if (!expr_is_positive(atom->base))
            return false;
    return true;
}

/* Whether a product or quotient has the sign of each of its sides. */
static bool sides_are_positive(Expr *e) {
    return (e->op == OP_MULTIPLY || e->op == OP_DIVIDE) &&
           (expr_is_positive(e->args[0]) || expr_is_positive(e->args[1]));
}

static Terms either(Expr *condition, Terms a, Terms b) {
    return terms_add(terms_when(a, condition, true), 1, terms_when(b, condition, false));
}

static Terms power_of(Expander *x, Expr *e, double power) {
    bool whole = power == floor(power);
    if (!expr_reads(e, x->varying))
        return terms_of_constant(power == -1 ? ex_div(ex_number(x->ir, 1), e) : ex_pow(e, power));
    if (power == 1)
        return terms_of(x, e);
    if (whole ? e->op == OP_MULTIPLY || e->op == OP_DIVIDE : sides_are_positive(e))
        return terms_multiply(power_of(x, e->args[0], power),
                              power_of(x, e->args[1], e->op == OP_DIVIDE ? -power : power), false);
    if (e->op == OP_SQRT ||
        (e->op == OP_POWER && e->args[1]->op == OP_CONSTANT && (whole || expr_is_positive(e->args[0]))))
        return power_of(x, e->args[0], power * (e->op == OP_SQRT ? 0.5 : e->args[1]->number));
    if (e->op == OP_SELECT && !expr_reads(e->args[0], x->varying))
        return either(e->args[0], power_of(x, e->args[1], power), power_of(x, e->args[2], power));
    Terms terms = terms_of(x, e);
    if (is_monomial(terms) && (whole || atoms_are_positive(terms.items[0]))) {
        Terms result = terms_of_constant(ex_pow(term_coefficient(terms.items[0]), power));
        BM_EACH(atom, terms.items[0].atoms)
            result = terms_multiply(result, terms_of_atom(atom->base, atom->power * power), false);
        return result;
    }
    if (!whole || power < 2 || power > HIGHEST_POWER)
        return terms_of_atom(e, power);
    return product_of(x, ex_pow(e, power), power == 2 ? e : ex_pow(e, power - 1), e);
}

static Terms log_of(Expander *x, Expr *e);

/* `whole` is the logarithm of `terms`. */
static Terms log_of_terms(Expander *x, Terms terms, Expr *whole) {
    if (!terms.count || (terms.count == 1 && !terms.items[0].atoms.count))
        return terms_of_constant(ex_log(terms_constant(x->ir, terms)));
    if (is_monomial(terms) && atoms_are_positive(terms.items[0])) {
        Terms result = terms_of_constant(ex_log(term_coefficient(terms.items[0])));
        BM_EACH(atom, terms.items[0].atoms) {
            Expr *log = ex_log(atom->base);
            result =
                terms_add(result, atom->power, log->op == OP_LOG ? terms_of_atom(log, 1) : terms_of(x, log));
        }
        return result;
    }
    /* log(c - c v) */
    for (size_t i = 0; terms.count == 2 && i < 2; i++) {
        Term constant = terms.items[i], other = terms.items[1 - i];
        if (!constant.atoms.count && !other.loops.count && constant.coefficient == other.coefficient &&
            constant.scale == -other.scale && expr_range(other.statistic).highest <= 1)
            return terms_add(terms_of_constant(ex_log(term_coefficient(constant))), 1,
                             terms_of_atom(ex_unary(OP_LOG1P, ex_neg(other.statistic)), 1));
    }
    return terms_of_atom(whole, 1);
}

static Terms log_of(Expander *x, Expr *e) {
    Expr *log = ex_log(e);
    if (log->op != OP_LOG || !expr_reads(e, x->varying))
        return terms_of(x, log);
    if (sides_are_positive(e))
        return terms_add(log_of(x, e->args[0]), e->op == OP_DIVIDE ? -1 : 1, log_of(x, e->args[1]));
    if (e->op == OP_POWER && expr_range(e->args[0]).lowest >= 0)
        return terms_of(x, ex_mul(e->args[1], ex_log(e->args[0])));
    if (e->op == OP_SELECT && !expr_reads(e->args[0], x->varying))
        return either(e->args[0], log_of(x, e->args[1]), log_of(x, e->args[2]));
    return log_of_terms(x, terms_of(x->plain ? x->plain : x, e), log);
}

static Terms log1p_of(Expander *x, Expr *e) {
    Expr *a = e->args[0], *inner = a->op == OP_NEGATE ? a->args[0] : a;
    if (inner->op == OP_SELECT && !expr_reads(inner->args[0], x->varying)) {
        double sign = inner == a ? 1 : -1;
        return either(inner->args[0], terms_of(x, ex_unary(OP_LOG1P, ex_times(sign, inner->args[1]))),
                      terms_of(x, ex_unary(OP_LOG1P, ex_times(sign, inner->args[2]))));
    }
    Terms terms = terms_of(x->plain ? x->plain : x, a);
    /* An indicator c comes out: log1p(c v) = c log1p(v). */
    Range range = is_monomial(terms) ? expr_range(terms.items[0].coefficient) : ANY_VALUE;
    if (range.whole && range.lowest == 0 && range.highest == 1) {
        Term term = terms.items[0];
        return terms_multiply(terms_of_constant(term.coefficient),
                              terms_of(x, ex_unary(OP_LOG1P, ex_times(term.scale, term.statistic))), true);
    }
    return log_of_terms(x, terms_add(terms_of_constant(ex_number(x->ir, 1)), 1, terms), e);
}

static Terms exp_of(Expander *x, Expr *e) {
    Terms terms = terms_of(x->plain ? x->plain : x, e->args[0]), rest = {0},
          result = terms_of_constant(ex_number(x->ir, 1));
    BM_EACH(term, terms) {
        if (term->statistic->op == OP_LOG && expr_is(term->coefficient, 1) && !term->loops.count)
            result = terms_multiply(result, power_of(x, term->statistic->args[0], term->scale), false);
        else
            BM_PUSH(x->ir->arena, rest, *term);
    }
    if (rest.count == terms.count && !has_constant(rest))
        return terms_of_atom(e, 1);
    Expr *constant = terms_constant(x->ir, rest), *varying = terms_varying(x->ir, rest);
    Expr *there = x->plain ? at_pilot(x, varying) : NULL;
    /* Such a factor would underflow or overflow by itself, and take its term with it. */
    double offset;
    expr_without_offset(constant, &offset);
    if (!there && fabs(offset) > LARGEST_EXPONENT)
        return terms_of_atom(e, 1);
    if (there) {
        constant = ex_add(constant, there);
        varying = ex_sub(varying, there);
    }
    result = terms_multiply(result, terms_of_constant(ex_exp(constant)), false);
    return expr_is(varying, 0) ? result : terms_multiply(result, terms_of_atom(ex_exp(varying), 1), false);
}

/* The sine or cosine of a sum. */
static Terms wave_of(Expander *x, Expr *e) {
    const BmFunction *sine = function_named("sin"), *cosine = function_named("cos");
    Terms terms = e->function == sine || e->function == cosine ? terms_of(x->plain ? x->plain : x, e->args[0])
                                                               : (Terms){0};
    Expr *constant = terms_constant(x->ir, terms), *varying = terms_varying(x->ir, terms);
    if (!constant->indices.count)
        return terms_of_atom(e, 1);
    const BmFunction *other = e->function == sine ? cosine : sine;
    Terms first = terms_multiply(terms_of_constant(ex_call(x->ir, e->function, EXPRS(constant))),
                                 terms_of_atom(ex_call(x->ir, cosine, EXPRS(varying)), 1), false);
    Terms second = terms_multiply(terms_of_constant(ex_call(x->ir, other, EXPRS(constant))),
                                  terms_of_atom(ex_call(x->ir, sine, EXPRS(varying)), 1), false);
    return terms_add(first, e->function == sine ? 1 : -1, second);
}

/* The inverse and log determinant of a multiple of a matrix, and of an inverse. */
static Terms matrix_of(Expander *x, Expr *e) {
    Expr *node = e->args[0], *n = node->args[2];
    const BmMatrixFunction *inverse = matrix_function_named("inverse");
    bool is_inverse = node->matrix == inverse;
    if (!is_inverse && node->matrix != matrix_function_named("logdet"))
        return terms_of_atom(e, 1);
    OpenMatrix open = matrix_open(node);
    Expr *cell = open.a, *scalar = peel_scalar(&cell, &open), *rest;
    Exprs indices = exprs_part(expr_args(e), 1, e->count);
    if (cell->op == OP_ELEMENT && cell->args[0]->matrix == inverse && !expr_uses(cell->args[0], open.row) &&
        !expr_uses(cell->args[0], open.column) &&
        exprs_equal(exprs_part(expr_args(cell), 1, 3), open.a_loops)) {
        OpenMatrix inner = matrix_open(cell->args[0]);
        rest = is_inverse ? expr_substitute(inner.a, inner.a_loops, indices)
                          : ex_neg(ex_element(ex_matrix(node->matrix, inner.a, inner.b, n, node->args[3],
                                                        inner.row, inner.column),
                                              indices));
        return terms_of(x, is_inverse ? ex_div(rest, scalar) : ex_add(rest, ex_mul(n, ex_log(scalar))));
    }
    if (cell != open.a &&
        (is_inverse || expr_is_positive(scalar) || (cell->op == OP_LOAD && !cell->buffer->shared)))
        return terms_of(x, element_of_multiple(e, &open, scalar, cell));
    return terms_of_atom(e, 1);
}

static bool is_open_sum(Expander *x, Expr *e) {
    return (e->op == OP_ADD || e->op == OP_SUBTRACT) && expr_reads(e, x->varying) &&
           !expr_map_get(&x->done, e);
}

/* a + b - c + ... at once, since a list for each partial sum would take quadratic room. */
static Terms sum_of(Expander *x, Expr *e) {
    BM_LIST(Expr *) partial = {0};
    for (; is_open_sum(x, e); e = e->args[0])
        BM_PUSH(x->ir->arena, partial, e);
    Addend *addends = BM_ARRAY(x->ir->arena, Addend, partial.count + 1);
    addends[0] = (Addend){1, terms_of(x, e)};
    for (size_t i = 1; i <= partial.count; i++) {
        const Expr *sum = partial.items[partial.count - i];
        addends[i] = (Addend){sum->op == OP_ADD ? 1 : -1, terms_of(x, sum->args[1])};
    }
    return terms_add_all(addends, partial.count + 1);
}

static Terms expand_node(Expander *x, Expr *e) {
    Expr **args = e->args;
    switch (e->op) {
    case OP_ADD:
    case OP_SUBTRACT: return sum_of(x, e);
    case OP_NEGATE: return terms_add((Terms){0}, -1, terms_of(x, args[0]));
    case OP_MULTIPLY:
    case OP_WEIGHT: return product_of(x, e, args[0], args[1]);
    case OP_DIVIDE: return terms_multiply(terms_of(x, args[0]), power_of(x, args[1], -1), false);
    case OP_SQRT: return power_of(x, args[0], 0.5);
    case OP_POWER:
        return args[1]->op == OP_CONSTANT ? power_of(x, args[0], args[1]->number) : terms_of_atom(e, 1);
    case OP_LOG: return log_of(x, args[0]);
    case OP_LOG1P: return log1p_of(x, e);
    case OP_EXP: return exp_of(x, e);
    case OP_CALL: return wave_of(x, e);
    case OP_ELEMENT: return matrix_of(x, e);
    case OP_SELECT:
        return expr_reads(args[0], x->varying) ? terms_of_atom(e, 1)
                                               : either(args[0], terms_of(x, args[1]), terms_of(x, args[2]));
    case OP_SUM: {
        if (!expr_is_data(args[1]) || !expr_is_data(args[2]))
            return terms_of_atom(e, 1);
        Expr *index, *body = reduction_open(e, &index);
        return terms_summed(terms_of(x, body), index);
    }
    default: return terms_of_atom(e, 1);
    }
}

static Terms terms_of(Expander *x, Expr *e) {
    Terms *known = expr_map_get(&x->done, e);
    if (!known) {
        Terms terms = expr_reads(e, x->varying) ? expand_node(x, e) : terms_of_constant(e);
        if (terms.count > 4 * (size_t)MOST_TERMS)
            terms = terms_of_atom(e, 1);
        expr_map_put(&x->done, e, known = bm_copy(x->ir->arena, &terms, 1, sizeof terms));
    }
    return *known;
}

Terms expand(Expr *e, IdSet varying) {
    return terms_of(&(Expander){.ir = e->ir, .varying = varying}, e);
}

Terms expand_around_pilot(Expr *e, IdSet varying) {
    return terms_of(
        &(Expander){.ir = e->ir, .varying = varying, .plain = &(Expander){.ir = e->ir, .varying = varying}},
        e);
}

typedef struct {
    IdSet varying;
    Expr *whole;
} Split;

static size_t count_uses(Expr *e, Expr *part, ExprMap *seen) {
    if (e == part)
        return 1;
    if (e->depth <= part->depth || expr_map_get(seen, e))
        return 0;
    expr_map_put(seen, e, e);
    size_t uses = 0;
    for (size_t i = 0; i < e->count; i++)
        uses += count_uses(e->args[i], part, seen);
    return uses;
}

/* A sum that is used twice, like a linear predictor, is computed anyway and stays whole. */
static bool comes_apart(const Split *split, Expr *e) {
    bool sum = e->op == OP_ADD || e->op == OP_SUBTRACT || e->op == OP_NEGATE ||
               (e->op == OP_SELECT && !expr_reads(e->args[0], split->varying));
    return sum && expr_reads(e, split->varying) && count_uses(split->whole, e, &(ExprMap){0}) <= 1;
}

static bool is_never_edge(Expr *logarithm) {
    return expr_range(logarithm).lowest > -INFINITY;
}

/* Moves the addends that are single numbers of the data, times `sign`, into `constant`. */
static Expr *without_constants(Expr *e, int depth, double sign, Expr **constant) {
    if (!e->indices.count && expr_is_data(e)) {
        *constant = ex_add(*constant, ex_times(sign, e));
        return ex_number(e->ir, 0);
    }
    if (!depth || (e->op != OP_ADD && e->op != OP_SUBTRACT))
        return e;
    Expr *first = without_constants(e->args[0], depth - 1, sign, constant);
    return ex_binary(e->op, first,
                     without_constants(e->args[1], depth - 1, e->op == OP_ADD ? sign : -sign, constant));
}

static Exprs split_parts(Split *split, Expr *e, int depth) {
    Exprs parts = NO_EXPRS;
    bool product = e->op == OP_MULTIPLY || e->op == OP_WEIGHT || e->op == OP_DIVIDE;
    if (depth && comes_apart(split, e)) {
        for (size_t i = e->op == OP_SELECT; i < e->count; i++) {
            Exprs inner = split_parts(split, e->args[i], depth - 1);
            BM_EACH(part, inner) {
                bool negative = e->op == OP_NEGATE || (e->op == OP_SUBTRACT && i == 1);
                Expr *chosen =
                    e->op != OP_SELECT ? *part : ex_else(i == 1 ? e->args[0] : ex_not(e->args[0]), *part, 0);
                parts = expr_is(chosen, 0) ? parts : exprs_with(parts, negative ? ex_neg(chosen) : chosen);
            }
        }
        return parts;
    }
    /* Even so a constant comes off, or the huge one of the zeros trick would swamp the rest. */
    Expr *constant = ex_number(e->ir, 0),
         *rest = e->indices.count ? without_constants(e, depth, 1, &constant) : e;
    if (rest != e)
        return exprs_with(exprs_with(parts, rest), constant);
    /* (1 - x) * log(0) is 0 at x = 1, but its two parts are infinite. */
    size_t last = e->op != OP_WEIGHT || is_never_edge(e->args[1]);
    for (size_t i = e->op == OP_DIVIDE; depth && product && i <= last; i++)
        if (!expr_reads(e->args[i], split->varying) && comes_apart(split, e->args[1 - i])) {
            Exprs inner = split_parts(split, e->args[1 - i], depth - 1);
            BM_EACH(part, inner)
                parts = exprs_with(parts, i ? ex_binary(e->op, *part, e->args[1])
                                            : ex_binary(e->op, e->args[0], *part));
            return parts;
        }
    return exprs_with(parts, e);
}

Exprs additive_parts(Expr *e, IdSet varying) {
    return split_parts(&(Split){.varying = varying, .whole = e}, e, DEEPEST_SUM);
}

Expr *varying_part(Expr *e, IdSet varying) {
    Exprs parts = additive_parts(e, varying);
    Expr *sum = ex_number(e->ir, 0);
    BM_EACH(part, parts)
        sum = expr_reads(*part, varying) ? ex_add(sum, *part) : sum;
    return sum;
}
