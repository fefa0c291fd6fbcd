/* A block of continuous variables, moved together on an unconstrained scale, with others summed out. */
#include "compiler/plan/moves.h"

#include "compiler/algebra/gradient.h"
#include "compiler/algebra/materialise.h"
#include "compiler/algebra/stage.h"

#include <math.h>

BmTableInfo image_table(Planner *p, Buffer *table, Marginal *marginal) {
    Buffer *adjoint = marginal && marginal->with_gradient ? buffer_like(table, "adjoint", false) : NULL;
    if (adjoint) {
        BM_PUSH(p->ir->arena, marginal->tables, table);
        BM_PUSH(p->ir->arena, marginal->adjoints, adjoint);
    }
    return (BmTableInfo){image_array(p, table), image_array(p, adjoint)};
}

static bool piece_shows(const Piece *piece, IdSet buffers) {
    BM_EACH(input, piece->inputs)
        if (expr_reads(input->load, buffers))
            return true;
    return piece->value && expr_reads(piece->value, buffers);
}

BmWords image_shown(Planner *p, IdSet varying) {
    BM_LIST(int32_t) shown = {0};
    BM_EACH(variable, p->model->variables) {
        bool shows = id_set_has(varying, (*variable)->values->id);
        BM_EACH(piece, (*variable)->pieces)
            shows |= (*piece)->value && piece_shows(*piece, varying);
        if (shows)
            BM_PUSH(p->ir->arena, shown, buffer_number((*variable)->values));
    }
    return IMAGE_LIST(p, shown);
}

void mark_if_unread(Planner *p, Step *step, Unknowns unknowns) {
    IdSet varying = unknowns_varying(p, unknowns);
    BM_EACH(piece, p->late)
        if (piece_shows(*piece, varying))
            return;
    step->info.flags |= BM_STEP_UNREAD;
    step->info.shown = image_shown(p, varying);
}

Step *sum_step(Planner *p, BmStepKind kind, const Sum *sum, const Marginal *marginal) {
    Step *step = step_new(p, kind, sum->unknowns);
    if (marginal && kind != BM_STEP_DRAW)
        step->info.flags |= BM_STEP_SUMS;
    if (marginal && p->alone)
        mark_if_unread(p, step, sum->unknowns);
    return step;
}

static IdSet sums_varying(Planner *p, Sums sums) {
    IdSet varying = {0};
    BM_EACH(sum, sums)
        varying = id_set_union(p->ir->arena, varying, unknowns_varying(p, sum->unknowns));
    return varying;
}

void emit_marginal(Planner *p, Step *step, Factors factors, Sums sums, Marginal *marginal) {
    IdSet gone = sums_varying(p, sums);
    BM_EACH(factor, factors)
        if (!factor_reads(factor, gone))
            emit_factors(&marginal->program, (Factors){.items = factor, .count = 1}, marginal->varying,
                         p->total);
    BM_EACH(sum, sums)
        sum->emit(p, sum, marginal);
    step->info.n_redraws = sums.count;
}

const char *sums_text(Planner *p, Sums sums) {
    const char *text = "";
    BM_EACH(sum, sums)
        text = bm_format(p->ir->arena, "%s%s %s %s out", text, *text ? " and" : ", with",
                         names_text(p->ir, unknowns_variables(p, sum->unknowns)),
                         is_discrete(sum->unknowns.items[0]) ? "summed" : "integrated");
    return text;
}

const char *block_method_text(Planner *p, BmMethod asked, bool gradient, Unknowns unknowns,
                              const char **method) {
    if (asked == BM_METHOD_AUTOMATIC && unknowns_size(unknowns) <= FITTED_DIMENSION) {
        *method = "metropolis";
        return bm_format(p->ir->arena,
                         "Metropolis-Hastings from a proposal fitted in warm-up, or %s if that fits badly",
                         gradient ? "NUTS" : "slices");
    }
    if (asked == BM_METHOD_METROPOLIS) {
        *method = "metropolis";
        return "adaptive random-walk Metropolis";
    }
    *method = gradient ? "nuts" : "slice";
    return gradient ? "NUTS" : "slices along each unconstrained axis";
}

/* Leaves in `density` the program to use with it. Empty if some function has no derivative. */
static Program gradient_program(Planner *p, Coordinates *c, const Marginal *marginal, Program *density) {
    Differential of = {materialise(p->ir, *density, false), p->plan->total, .tables = marginal->tables,
                       .seeds = marginal->adjoints};
    BM_EACH(array, c->arrays)
        BM_PUSH(p->ir->arena, of.inputs, array->free);
    Gradient gradient = differentiate(p->model, of);
    if (gradient.obstacle)
        return (Program){0};
    for (size_t i = 0; i < gradient.gradients.count; i++)
        c->arrays.items[i].gradient = gradient.gradients.items[i];
    Program program = gradient.clears;
    if (of.tables.count)
        *density = of.forward;
    else
        program_append(&program, of.forward);
    program_append(&program, gradient.backward);
    return stage_exponentials(p->ir, program);
}

static bool is_step_in(const Expr *e, IdSet varying) {
    if (op_has(e->op, TRAIT_LOGICAL))
        return is_step_in(e->args[0], varying) || is_step_in(e->args[e->count - 1], varying);
    return op_has(e->op, TRAIT_COMPARISON | TRAIT_ROUNDING) && e->op != OP_EQUAL && expr_reads(e, varying);
}

/* A choice whose arms read what it tests, as in a broken stick, may well be continuous. */
static bool is_jump(Expr *e, void *context) {
    IdSet varying = *(IdSet *)context;
    if (e->op == OP_SELECT)
        return is_step_in(e->args[0], varying) && !expr_reads(e->args[1], varying) &&
               !expr_reads(e->args[2], varying) && !expr_is(e->args[2], -INFINITY);
    for (size_t i = 0; i < e->count && !op_has(e->op, TRAIT_LOGICAL) && e->op != OP_WEIGHT; i++)
        if (is_step_in(e->args[i], varying))
            return true;
    return false;
}

/* NUTS shrinks its steps without end at a jump in the density. In few dimensions slices do better. */
static bool is_small_and_stepped(Unknowns targets, Factors factors) {
    enum { MOST_SLICED = 6 };
    for (size_t i = 0; i < targets.count && unknowns_size(targets) <= MOST_SLICED; i++)
        BM_EACH(factor, factors)
            if (!factor->hard && expr_find(factor->value, is_jump, &targets.items[i]->varying))
                return true;
    return false;
}

void emit_block(Planner *p, const Move *move) {
    BmArena *arena = p->ir->arena;
    Step *step = step_new(p, BM_STEP_BLOCK, move->targets);
    size_t explained = p->plan->explanations.count;
    explain(p, move->targets, NULL, NULL, NULL);
    bool wants_gradient = move->method == BM_METHOD_NUTS || move->method == BM_METHOD_AUTOMATIC;
    Coordinates c = make_coordinates(p, move->targets, sums_varying(p, move->sums),
                                     !wants_gradient        ? NON_CENTRE_NONE
                                     : move->by_innovations ? NON_CENTRE_ALL
                                                            : NON_CENTRE_STABLE);
    /* In very few dimensions slices do as well as NUTS, and a gradient through a sum is dear to compile. */
    wants_gradient &= !move->sums.count || move->method == BM_METHOD_NUTS ||
                      unknowns_size(move->targets) > 3 || p->plan->options.goal != GOAL_MCMC;
    Relaxation relaxation = find_relaxation(p, move->targets);
    Unknowns counts = relaxation.counts;
    wants_gradient &= move->update || counts.count || p->plan->options.goal != GOAL_MCMC ||
                      !is_small_and_stepped(move->targets, c.factors);
    Marginal marginal = {.varying = c.varying, .with_gradient = wants_gradient};
    emit_fill(&marginal.program, p->plan->total, 0);
    program_append(&marginal.program, c.constrain);
    program_append(&marginal.program, c.density);
    Program violations = {0};
    emit_marginal(p, step, relax_conditions(p, relaxation, c.factors, &violations), move->sums, &marginal);
    marginal.program = relaxed_program(relaxation, marginal.program);
    Stage prepare = {0};
    IdSet varying = relaxation.smooth ? id_set_with(arena, c.varying, relaxation.smooth->id) : c.varying;
    Program density = hoist_step(p, marginal.program, varying, &prepare);
    Program gradient = wants_gradient ? gradient_program(p, &c, &marginal, &density) : (Program){0};
    if (((move->update && move->method == BM_METHOD_NUTS) || counts.count) && !gradient.count)
        diag_error(p->model->diags, move->update ? move->update->span : (Span){0},
                   "NUTS needs a gradient, and this density uses a function that has no derivative");

    BmMethod method = move->method == BM_METHOD_NUTS && !gradient.count ? BM_METHOD_AUTOMATIC : move->method;
    /* NUTS alone never asks for the density without the gradient. */
    bool only_nuts = gradient.count && !marginal.tables.count &&
                     (method == BM_METHOD_NUTS || unknowns_size(move->targets) > 2 * FITTED_DIMENSION);
    BmBlockInfo info = {.coordinates = image_coordinates(p, step, &c, method, prepare.program)};
    if (only_nuts)
        density = (Program){0};
    else if (!move->sums.count)
        density = stage_exponentials(p->ir, materialise(p->ir, density, false));
    info.density = image_kernel(p, step, "density", density, true);
    info.violations = image_kernel(p, step, "violations", violations, true);
    info.smooth = image_array(p, relaxation.smooth);
    info.gradient = image_kernel(p, step, "gradient", gradient, true);
    IMAGE_PAYLOAD(p, step, info);

    Explanation *e = &p->plan->explanations.items[explained];
    const char *text = block_method_text(p, method, gradient.count > 0, move->targets, &e->method);
    e->reason =
        bm_format(arena, "%s%s%s%s%s%s", text,
                  counts.count ? ", on which the counts move as real numbers and are then rounded" : "",
                  sums_text(p, move->sums), c.non_centred.count ? "; non-centred: " : "",
                  names_text(p->ir, c.non_centred), obstacle_text(p, move->targets));
}
