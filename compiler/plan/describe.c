/* Conditionals, and the terms that stand in their way, as a statistician would write them. */
#include "compiler/plan/moves.h"

#include "compiler/ir/print.h"

#include <math.h>
#include <string.h>

const char *family_name(const Conditional *c) {
    static const char *const names[] = {NULL,        "normal",  "gamma",      "beta",
                                        "dirichlet", "wishart", "inv_wishart"};
    return c->family == FAMILY_GAMMA && c->power < 0 ? "inv_gamma" : names[c->family];
}

/* The indices that stand for whole dimensions all have one name. */
static void name_apart(Ir *ir, Exprs loops) {
    for (size_t d = 1; d < loops.count; d++)
        for (size_t before = 0; before < d; before++)
            if (!strcmp(loops.items[before]->name, loops.items[d]->name))
                loops.items[d]->name = bm_format(ir->arena, "%s%zu", loops.items[d]->name, d + 1);
}

/* Sums over what the cell does not fix. */
static const char *contribution_text(Planner *p, const Contribution *c, Exprs cell, double scale,
                                     Expr **plain) {
    Exprs from = NO_EXPRS, to = NO_EXPRS;
    Expr *condition = c->factor->guard;
    for (size_t d = 0; d < c->cell.count; d++)
        if (exprs_have(c->loops, c->cell.items[d]) && !exprs_have(from, c->cell.items[d])) {
            from = exprs_with(from, c->cell.items[d]);
            to = exprs_with(to, cell.items[d]);
        }
    Exprs loops = loops_substitute(c->loops, &from, &to);
    for (size_t d = 0; d < c->cell.count; d++)
        condition = ex_and(condition, ex_equal(expr_substitute(c->cell.items[d], from, to), cell.items[d]));
    condition = expr_substitute(condition, from, to);
    Expr *value = ex_times(scale, expr_substitute(c->coefficient, from, to));
    if (!loops_used_by(loops, id_set_union(p->ir->arena, value->indices, condition->indices)).count) {
        BM_EACH(index, loops)
            value = ex_mul(value, ex_sub((*index)->upper, ex_plus((*index)->lower, -1)));
        *plain = ex_else(condition, value, 0);
        return "";
    }
    name_apart(p->ir, loops);
    return bm_format(p->ir->arena, " + sum(%s %s%s%s)", expr_text(value), loops_text(p->ir, loops),
                     condition == p->always ? "" : " if ",
                     condition == p->always ? "" : expr_text(condition));
}

/* scale * the coefficient of a statistic + offset */
static const char *parameter_text(Planner *p, const Unknown *u, Exprs cell, int statistic, double scale,
                                  Expr *offset) {
    const char *sums = "";
    Expr *plain = ex_number(p->ir, 0);
    double number = 0;
    BM_EACH(c, u->conditional.contributions) {
        Expr *part = ex_number(p->ir, 0);
        double constant;
        if (c->statistic == statistic)
            sums = bm_format(p->ir->arena, "%s%s", sums, contribution_text(p, c, cell, scale, &part));
        part = expr_without_offset(part, &constant);
        plain = part ? ex_add(plain, part) : plain;
        number += constant;
    }
    plain = ex_add(plain, ex_plus(offset, number));
    return expr_is(plain, 0) && *sums ? sums + strlen(" + ")
                                      : bm_format(p->ir->arena, "%s%s", expr_text(plain), sums);
}

static const char *family_text(Planner *p, const Unknown *u, Exprs cell) {
    BmArena *arena = p->ir->arena;
    const Conditional *c = &u->conditional;
    Expr *zero = ex_number(p->ir, 0), *one = p->always,
         *size = cell.count ? ex_plus(cell.items[cell.count - 1]->upper, 1) : one;
    switch (c->family) {
    case FAMILY_NORMAL:
        return bm_format(arena, "normal(mean, prec = prec)\n  prec = %s\n  prec * mean = %s",
                         parameter_text(p, u, cell, 1, -2, zero), parameter_text(p, u, cell, 0, 1, zero));
    case FAMILY_GAMMA:
        return bm_format(arena, "%s(shape, %s)\n  shape = %s\n  %s = %s", family_name(c),
                         c->power > 0 ? "rate" : "scale",
                         parameter_text(p, u, cell, 0, 1 / c->power, ex_number(p->ir, 1 / c->power)),
                         c->power > 0 ? "rate" : "scale", parameter_text(p, u, cell, 1, -1, zero));
    case FAMILY_BETA:
        return bm_format(arena, "beta(a, b)\n  a = %s\n  b = %s", parameter_text(p, u, cell, 0, 1, one),
                         parameter_text(p, u, cell, 1, 1, one));
    case FAMILY_DIRICHLET:
        return bm_format(arena, "dirichlet(alpha)\n  alpha = %s", parameter_text(p, u, cell, 0, 1, one));
    case FAMILY_WISHART:
        return bm_format(arena, "wishart(df, rate = rate)\n  df = %s\n  rate = %s",
                         parameter_text(p, u, cell, 0, 2, size), parameter_text(p, u, cell, 1, -2, zero));
    default:
        return bm_format(arena, "inv_wishart(df, scale)\n  df = %s\n  scale = %s",
                         parameter_text(p, u, cell, 0, -2, ex_neg(size)),
                         parameter_text(p, u, cell, 1, -2, zero));
    }
}

const char *conditional_text(Planner *p, const Unknown *u) {
    static const char *const names[BM_MOST_DIMENSIONS] = {"m", "n", "o", "p", "q"};
    const Conditional *c = &u->conditional;
    Exprs cell = buffer_loops(u->variable->values);
    for (size_t d = 0; d < cell.count; d++)
        cell.items[d]->name = names[d];
    Expr *drawn = ex_pow(ex_load(u->variable->values, cell), c->family == FAMILY_GAMMA ? fabs(c->power) : 1);
    Limits limits = find_limits(p, u->variable, u->bounds);
    const char *text = bm_format(p->ir->arena, "%s | rest ~ %s", expr_text(drawn), family_text(p, u, cell));
    if (!is_truncated(p, u))
        return text;
    if (limits.tables.count || limits.lower->indices.count || limits.upper->indices.count)
        return bm_format(p->ir->arena, "%s\n  truncated to where the model allows it", text);
    return bm_format(p->ir->arena, "%s\n  truncated so that %s lies between %s and %s", text,
                     u->variable->name, expr_text(limits.lower), expr_text(limits.upper));
}

const char *normal_terms_text(Planner *p, Unknowns block) {
    BmArena *arena = p->ir->arena;
    Factors factors = factors_reading(p, p->factors, unknowns_varying(p, block));
    const char *text = "";
    BM_EACH(factor, factors) {
        Expr *term = factor_term(factor, unknowns_varying(p, block));
        name_apart(p->ir, factor->loops);
        if (!factor->hard)
            text = bm_format(arena, "%s\n  %s %s%s%s%s%s", text,
                             *text ? "            +" : "log density =", factor->loops.count ? "sum(" : "",
                             expr_text(term), factor->loops.count ? " " : "",
                             loops_text(p->ir, factor->loops), factor->loops.count ? ")" : "");
    }
    return text;
}

const char *obstacle_text(Planner *p, Unknowns unknowns) {
    const char *text = "";
    BM_EACH(u, unknowns) {
        const Conditional *c = &(*u)->conditional;
        if (c->family == FAMILY_NONE && c->culprit)
            text = bm_format(p->ir->arena, "%s\n%s is not conjugate: %s has a term in %s", text,
                             (*u)->variable->name, diag_place(p->ir->arena, c->culprit->span),
                             expr_text(c->culprit_statistic));
    }
    return text;
}

const char *plan_text(const Plan *plan) {
    Ir *ir = plan->model->ir;
    const char *text = "";
    BM_EACH(kernel, plan->kernels)
        text = bm_format(ir->arena, "%s%s\n%s", text, kernel->title, program_text(ir, kernel->program, 2));
    return text;
}

static const char *move_text(Planner *p, const Move *move) {
    BmArena *arena = p->ir->arena;
    const char *targets = names_text(p->ir, unknowns_variables(p, move->targets));
    if (move->emit == emit_exact)
        return bm_format(arena, "(%s) exactly",
                         names_text(p->ir, unknowns_variables(p, move_unknowns(p, move))));
    if (move->emit == emit_field)
        return bm_format(arena, "(%s) whitened%s%s", names_text(p->ir, unknowns_variables(p, move->field)),
                         *targets ? ", with " : "", targets);
    return bm_format(arena, "(%s) %s%s%s", targets, move->emit == emit_block ? "together" : "by element",
                     move->by_innovations ? ", series by their innovations" : "", sums_text(p, move->sums));
}

const char *candidate_text(const Plan *plan, size_t candidate) {
    Planner p = *plan->analysis;
    const char *text = "";
    BM_EACH(move, plan->candidates.items[candidate].moves)
        text = bm_format(p.ir->arena, "%s%s%s", text, *text ? "; " : "", move_text(&p, move));
    return text;
}
