/* The passes from a Model to a Plan, in order. */
#include "compiler/model/restate.h"
#include "compiler/plan/moves.h"

#include "compiler/plan/estimation.h"
#include "compiler/plan/nodes.h"

#include "compiler/plan/replay.h"

#include <float.h>
#include <math.h>

/* An improper prior needs observations below it; and 1/x on the scale of a prior gives an improper posterior
 * even then, though every conditional is proper. */
static void refuse_improper(Planner *p, const Unknown *u) {
    const Piece *own = u->variable->pieces.items[0];
    bool observed = false, latent = false;
    BM_EACH(factor, u->factors) {
        const Piece *piece = factor->piece;
        observed |= !piece || piece->observed;
        latent |= piece && !piece->observed && piece->variable != u->variable;
    }
    bool bounded = isfinite(u->variable->values->range.lowest) &&
                   isfinite(u->variable->values->range.highest) && own->logp->op == OP_CONSTANT;
    bool piles_up_at_zero = own->logp->op != OP_CONSTANT && u->variable->values->range.lowest <= DBL_MIN;
    if (!own->improper || observed || bounded || u->bounds.count || u->conditions.count ||
        (latent && !piles_up_at_zero))
        return;
    if (latent)
        diag_error(p->model->diags, own->source->span,
                   "'%s' only scales other unknowns, so this prior makes the posterior improper: it has "
                   "infinite mass near 0",
                   u->variable->name);
    else
        diag_error(p->model->diags, own->source->span,
                   "'%s' has an improper prior and no observation depends on it, so it has no posterior",
                   u->variable->name);
    diag_hint(p->model->diags, "give it a proper prior, such as %s",
              piles_up_at_zero ? "half_normal or half_cauchy on a standard deviation" : "a wide normal");
}

static Candidates mcmc_candidates(Planner *p) {
    find_unknowns(p);
    BM_EACH(u, p->unknowns)
        refuse_improper(p, *u);
    return p->model->diags->errors ? (Candidates){0} : find_candidates(p);
}

Planner planner_new(Model *model, PlanOptions options) {
    Ir *ir = model->ir;
    Plan *plan = BM_NEW(ir->arena, Plan);
    *plan = (Plan){.model = model, .options = options, .total = buffer_new(ir, "total", NO_EXPRS, false)};
    plan->spread = buffer_new(ir, "spread", NO_EXPRS, false);
    plan->from_prior = buffer_new(ir, "from_prior", NO_EXPRS, false);
    plan->wanted = BM_ARRAY(ir->arena, Buffer *, model->variables.count);
    for (size_t role = 0; role < BM_MODEL_KERNELS; role++)
        plan->model_kernels[role] = BM_NONE;
    return (Planner){
        .plan = plan, .model = model, .ir = ir, .total = ex_scalar(plan->total), .always = ex_number(ir, 1)};
}

void emit_exact(Planner *p, const Move *move) {
    move->sums.items[0].emit(p, &move->sums.items[0], NULL);
}

/* Whether nothing else changes its unknowns, or those that share their factors. */
static bool is_alone(Planner *p, const Move *move, const size_t *times_moved) {
    Unknowns own = move_unknowns(p, move);
    bool alone = !p->plan->options.redrawn.count;
    BM_EACH(u, own) {
        alone &= times_moved[(*u)->number] == 1;
        BM_EACH(neighbour, (*u)->neighbours)
            alone &= unknowns_have(own, *neighbour);
    }
    return alone;
}

static void emit_moves(Planner *p, Moves moves) {
    size_t *times_moved = BM_ARRAY(p->ir->arena, size_t, p->unknowns.count);
    BM_EACH(move, moves) {
        Unknowns own = move_unknowns(p, move);
        BM_EACH(u, own)
            times_moved[(*u)->number]++;
    }
    BM_EACH(move, moves) {
        p->alone = is_alone(p, move, times_moved);
        size_t first = p->plan->steps.count;
        move->emit(p, move);
        for (size_t i = first; i < p->plan->steps.count; i++)
            p->plan->steps.items[i]->info.flags |=
                (move->seldom ? BM_STEP_BACKUP | BM_STEP_SELDOM : 0) | (move->update ? BM_STEP_REQUESTED : 0);
    }
    p->alone = false;
}

Plan *plan_rival(const Plan *first, size_t candidate) {
    const Planner *analysis = first->analysis;
    Planner p = *analysis;
    Plan *plan = p.plan = bm_copy(p.ir->arena, analysis->plan, 1, sizeof *plan);
    plan->candidate = candidate;
    plan->wanted = BM_ARRAY(p.ir->arena, Buffer *, p.model->variables.count);
    emit_moves(&p, plan->candidates.items[candidate].moves);
    if (p.model->diags->errors)
        return NULL;
    plan_forward(&p);
    plan_model_kernels(&p);
    finish_plan(&p);
    return p.model->diags->errors ? NULL : plan;
}

Plan *plan_model(Model *model, PlanOptions options) {
    if (options.revise)
        options.revise(model, options.context);
    if (options.replay)
        return plan_replay(model, options);
    if (options.nodes)
        return plan_nodes(model, options.nodes);
    if (options.goal == GOAL_MCMC && !options.as_written && !model->options.simulate) {
        allow_rounding(model);
        if (!options.generic) {
            if (!options.any_data)
                drop_zero_terms(model);
            roll_model(model);
            sample_levels(model);
            carry_prefixes(model);
            set_unseen_counts_apart(model);
            pool_rows(model);
        }
    }
    Planner *analysis = BM_NEW(model->ir->arena, Planner);
    *analysis = planner_new(model, options);
    Candidates candidates = (options.goal == GOAL_MCMC ? mcmc_candidates : estimation_candidates)(analysis);
    analysis->plan->candidates = candidates;
    analysis->plan->analysis = analysis;
    return model->diags->errors ? NULL : plan_rival(analysis->plan, 0);
}
