/* Which unknowns bear on the posterior, and what each of them touches. */
#include "compiler/plan/prior.h"

#include "compiler/ir/range.h"

#include <math.h>

enum { MOST_BRANCHES = 4 };

bool factor_reads(const Factor *factor, IdSet buffers) {
    return expr_reads(factor->value, buffers);
}

Factors factors_reading(Planner *p, Factors factors, IdSet buffers) {
    Factors reading = {0};
    BM_EACH(factor, factors)
        if (factor_reads(factor, buffers))
            BM_PUSH(p->ir->arena, reading, *factor);
    return reading;
}

static IdSet variable_reads(const Variable *variable) {
    IdSet reads = {0};
    BM_EACH(piece, variable->pieces)
        BM_EACH(input, (*piece)->inputs)
            reads = id_set_union(variable->values->ir->arena, reads, input->load->buffers);
    return reads;
}

static bool can_be_drawn(const Planner *p, const Variable *variable) {
    bool drawable = !p->plan->options.generic || variable->support == SUPPORT_COUNTS;
    BM_EACH(piece, variable->pieces)
        drawable &= ((*piece)->draw.value || (p->model->options.simulate && !(*piece)->node.count)) &&
                    !(*piece)->improper;
    BM_EACH(update, p->model->updates)
        BM_EACH(other, update->variables)
            drawable &= *other != variable;
    return drawable;
}

static bool is_redrawn(const Planner *p, const Variable *variable) {
    BM_EACH(other, p->plan->options.redrawn)
        if (*other == variable)
            return true;
    return false;
}

static const Variable *owner_of(const Factor *factor) {
    return factor->piece && !factor->piece->observed ? factor->piece->variable : NULL;
}

bool is_prior(const Factor *factor) {
    const Variable *owner = owner_of(factor);
    return owner && !factor->hard && !support_is_discrete(owner->support) &&
           !variable_is_declared_data(owner);
}

static IdSet with_descendants_among(Variables stored, IdSet buffers) {
    for (size_t before = 0; before != buffers.count;) {
        before = buffers.count;
        BM_EACH(variable, stored)
            if ((*variable)->stored && id_set_meets(variable_reads(*variable), buffers))
                buffers = id_set_with((*variable)->values->ir->arena, buffers, (*variable)->values->id);
    }
    return buffers;
}

bool is_checked_afterwards(const Planner *p, const Factor *factor) {
    if (!p->model->options.simulate || !factor->hard || owner_of(factor))
        return false;
    if (p->plan->options.rejecting)
        return true;
    IdSet simulated = {0};
    BM_EACH(variable, p->model->variables)
        if ((*variable)->kind == VARIABLE_UNKNOWN && variable_is_declared_data(*variable))
            simulated = id_set_with(p->ir->arena, simulated, (*variable)->values->id);
    return factor_reads(factor, with_descendants_among(p->model->variables, simulated));
}

static bool is_branch_on_data(Expr *e, void *context) {
    (void)context;
    return e->op == OP_SELECT && expr_is_data(e->args[0]);
}

/* A recurrence whose first values are data has conditions that, case by case, are proved or concern only
 * data. */
static bool may_restrict_unknowns(Expr *condition, int depth) {
    condition = condition_unproved(condition);
    Expr *branch = depth > 0 ? expr_find(condition, is_branch_on_data, NULL) : NULL;
    if (!branch || expr_is_data(condition))
        return !expr_is_data(condition);
    return may_restrict_unknowns(expr_replace(condition, branch->args[0], ex_number(condition->ir, 0)),
                                 depth - 1) ||
           may_restrict_unknowns(expr_replace(condition, branch->args[0], ex_number(condition->ir, 1)),
                                 depth - 1);
}

static bool bears_on(const Planner *p, const Factor *factor, IdSet needed) {
    const Variable *owner = factor->expected_for ? factor->expected_for : owner_of(factor);
    return owner ? id_set_has(needed, owner->values->id) : !is_checked_afterwards(p, factor);
}

/* The buffers that the posterior rests on: those that observations, conditions and variables with no draw
 * read, and in turn all that those read. The rest can be drawn forward afterwards. */
static IdSet find_needed(Planner *p) {
    BmArena *arena = p->ir->arena;
    IdSet needed = {0};
    BM_EACH(variable, p->model->variables)
        if ((*variable)->kind == VARIABLE_UNKNOWN &&
            (!can_be_drawn(p, *variable) || is_redrawn(p, *variable)))
            needed = id_set_with(arena, needed, (*variable)->values->id);
    BM_EACH(update, p->model->updates)
        for (size_t i = 0; update->proposal && i < update->proposal->inputs.count; i++)
            needed = id_set_union(arena, needed, update->proposal->inputs.items[i].load->buffers);
    for (size_t before = SIZE_MAX; before != needed.count;) {
        before = needed.count;
        for (size_t i = p->model->factors.count; i-- > 0;) {
            const Factor *factor = &p->model->factors.items[i];
            if (bears_on(p, factor, needed) &&
                (!factor->hard || may_restrict_unknowns(factor->value, MOST_BRANCHES)))
                needed = id_set_union(arena, needed, factor->value->buffers);
        }
        for (size_t i = p->model->variables.count; i-- > 0;) {
            const Variable *variable = p->model->variables.items[i];
            if (variable->stored && id_set_has(needed, variable->values->id))
                needed = id_set_union(arena, needed, variable_reads(variable));
        }
    }
    return needed;
}

static Unknown *unknown_new(Planner *p, Variable *variable) {
    BmArena *arena = p->ir->arena;
    Unknown *u = BM_NEW(arena, Unknown);
    *u = (Unknown){.variable = variable, .number = p->unknowns.count, .size = buffer_hint(variable->values)};
    u->varying = with_descendants_among(p->stored, id_set_with(arena, u->varying, variable->values->id));
    BM_EACH(factor, p->factors) {
        Bounding bounding = {*factor, {0}};
        if (!factor_reads(factor, u->varying))
            continue;
        bool boundable = variable->support == SUPPORT_REAL || variable->support == SUPPORT_INTEGER;
        if (!factor->hard)
            BM_PUSH(arena, u->factors, *factor);
        else if (boundable &&
                 condition_as_bound(factor->value, variable->values, u->varying, &bounding.bound))
            BM_PUSH(arena, u->bounds, bounding);
        else
            BM_PUSH(arena, u->conditions, *factor);
    }
    if (!p->plan->options.generic && !support_is_discrete(variable->support))
        u->conditional = derive_conditional(variable, u->varying, u->factors);
    return u;
}

static void add_in_order(Planner *p, Variable *variable, IdSet needed, bool *seen) {
    if (seen[variable->values->id] || !id_set_has(needed, variable->values->id))
        return;
    seen[variable->values->id] = true;
    IdSet parents = variable_reads(variable);
    BM_EACH(id, parents)
        if (p->ir->buffers.items[*id]->variable && !p->ir->buffers.items[*id]->shared)
            add_in_order(p, p->ir->buffers.items[*id]->variable, needed, seen);
    if (variable->kind == VARIABLE_UNKNOWN && !is_redrawn(p, variable))
        BM_PUSH(p->ir->arena, p->unknowns, unknown_new(p, variable));
}

static void find_late(Planner *p, IdSet needed) {
    IdSet redrawn = {0};
    BM_EACH(variable, p->plan->options.redrawn)
        redrawn = id_set_with(p->ir->arena, redrawn, (*variable)->values->id);
    redrawn = with_descendants_among(p->stored, redrawn);
    BM_EACH(item, p->model->variables) {
        const Variable *variable = *item;
        if ((variable->stored || variable->kind == VARIABLE_UNKNOWN) &&
            (!id_set_has(needed, variable->values->id) || id_set_has(redrawn, variable->values->id)))
            BM_EACH(piece, variable->pieces)
                BM_PUSH(p->ir->arena, p->late, *piece);
    }
}

/* Through the buffers that each factor reads, so that the work grows with the model's text. */
static void find_neighbours(Planner *p) {
    BmArena *arena = p->ir->arena;
    Unknowns *varied_by = BM_ARRAY(arena, Unknowns, p->ir->buffers.count);
    BM_EACH(u, p->unknowns)
        BM_EACH(id, (*u)->varying)
            BM_PUSH(arena, varied_by[*id], *u);
    const Unknown **last_met = BM_ARRAY(arena, const Unknown *, p->unknowns.count);
    BM_EACH(u, p->unknowns) {
        IdSet read = {0};
        BM_EACH(factor, p->factors)
            if (factor_reads(factor, (*u)->varying))
                read = id_set_union(arena, read, factor->value->buffers);
        last_met[(*u)->number] = *u;
        BM_EACH(id, read)
            BM_EACH(other, varied_by[*id])
                if (last_met[(*other)->number] != *u) {
                    last_met[(*other)->number] = *u;
                    BM_PUSH(arena, (*u)->neighbours, *other);
                }
    }
}

static bool reads_only(const Planner *p, const Factor *factor, IdSet needed) {
    BM_EACH(id, factor->value->buffers)
        if (!p->ir->buffers.items[*id]->shared && !id_set_has(needed, *id))
            return false;
    return true;
}

static void add_factor(Planner *p, Factor factor);

static void add_case(Planner *p, Factor factor, Expr *where, Expr *condition) {
    factor.guard = ex_and(factor.guard, where);
    factor.value = condition;
    if (!expr_is(condition, 1))
        add_factor(p, factor);
}

/* A condition that the data choose is a condition for each case, and each may then be a plain bound. */
static void add_factor(Planner *p, Factor factor) {
    Expr *e = factor.value, **args = e->args;
    size_t given = e->count == 2 && expr_is_data(args[1]);
    bool chosen = factor.hard && e->count >= 2 && expr_is_data(args[given]) && !expr_is_data(e);
    if (chosen && e->op == OP_OR) {
        add_case(p, factor, ex_not(args[given]), args[!given]);
    } else if (chosen && e->op == OP_SELECT) {
        add_case(p, factor, args[0], args[1]);
        add_case(p, factor, ex_not(args[0]), args[2]);
    } else if (chosen && e->op == OP_EQUAL &&
               (args[!given]->op == OP_LESS || args[!given]->op == OP_LESS_EQUAL)) {
        Expr *test = args[!given], *holds = ex_equal(args[given], p->always), *fails = ex_not(args[given]);
        add_case(p, factor, holds, test);
        add_case(p, factor, fails,
                 ex_binary(test->op == OP_LESS ? OP_LESS_EQUAL : OP_LESS, test->args[1], test->args[0]));
        add_case(p, factor, ex_not(ex_binary(OP_OR, holds, fails)), ex_number(p->ir, 0));
    } else {
        BM_PUSH(p->ir->arena, p->factors, factor);
    }
}

void find_unknowns(Planner *p) {
    BmArena *arena = p->ir->arena;
    IdSet needed = find_needed(p);
    BM_EACH(factor, p->model->factors)
        if (bears_on(p, factor, needed) && reads_only(p, factor, needed))
            add_factor(p, *factor);
    BM_EACH(item, p->model->variables) {
        Variable *variable = *item;
        bool is_needed = id_set_has(needed, variable->values->id);
        if (variable->stored && is_needed)
            BM_PUSH(arena, p->stored, variable);
        if (variable->kind == VARIABLE_UNKNOWN && !variable->values->range.whole &&
            variable->values->range.lowest > 0)
            variable->values->logarithm = buffer_like(variable->values, "log", false);
        if (variable->values->logarithm && variable->support == SUPPORT_REAL &&
            variable->values->range.highest == nextafter(1, 0))
            variable->values->log_complement = buffer_like(variable->values, "log1m", false);
    }
    BM_EACH(factor, p->factors)
        if (!factor->hard)
            factor->value =
                with_floored_parents(factor->value, factor->piece ? factor->piece->variable : NULL);
    find_late(p, needed);
    bool *seen = BM_ARRAY(arena, bool, p->ir->buffers.count);
    BM_EACH(variable, p->model->variables)
        add_in_order(p, *variable, needed, seen);
    find_neighbours(p);
}

Unknowns unknowns_of(Planner *p, Unknown *one) {
    Unknowns unknowns = {0};
    BM_PUSH(p->ir->arena, unknowns, one);
    return unknowns;
}

Unknowns unknowns_join(Planner *p, Unknowns first, Unknowns second) {
    Unknowns both = {0};
    BM_EACH(u, first)
        BM_PUSH(p->ir->arena, both, *u);
    BM_EACH(u, second)
        BM_PUSH(p->ir->arena, both, *u);
    return both;
}

IdSet unknowns_values(Planner *p, Unknowns unknowns) {
    IdSet values = {0};
    BM_EACH(u, unknowns)
        values = id_set_with(p->ir->arena, values, (*u)->variable->values->id);
    return values;
}

Unknowns unknowns_that(Planner *p, Unknowns unknowns, bool (*test)(const Unknown *u)) {
    Unknowns passed = {0};
    BM_EACH(u, unknowns)
        if (test(*u))
            BM_PUSH(p->ir->arena, passed, *u);
    return passed;
}

bool unknowns_have(Unknowns unknowns, const Unknown *unknown) {
    BM_EACH(u, unknowns)
        if (*u == unknown)
            return true;
    return false;
}

IdSet unknowns_varying(Planner *p, Unknowns unknowns) {
    IdSet varying = {0};
    BM_EACH(u, unknowns)
        varying = id_set_union(p->ir->arena, varying, (*u)->varying);
    return varying;
}

Variables unknowns_variables(Planner *p, Unknowns unknowns) {
    Variables variables = {0};
    BM_EACH(variable, p->model->variables)
        BM_EACH(u, unknowns)
            if ((*u)->variable == *variable)
                BM_PUSH(p->ir->arena, variables, *variable);
    return variables;
}

double unknowns_size(Unknowns unknowns) {
    double size = 0;
    BM_EACH(u, unknowns)
        size += (*u)->size;
    return size;
}

bool is_parent(const Unknown *parent, const Unknown *child) {
    return parent != child && id_set_meets(variable_reads(child->variable), parent->varying);
}

bool is_ancestor(const Planner *p, const Unknown *ancestor, const Unknown *child) {
    Unknowns reached = {0};
    BM_PUSH(p->ir->arena, reached, (Unknown *)ancestor);
    for (size_t i = 0; i < reached.count; i++)
        BM_EACH(u, p->unknowns)
            if (!unknowns_have(reached, *u) && is_parent(reached.items[i], *u))
                BM_PUSH(p->ir->arena, reached, *u);
    return child != ancestor && unknowns_have(reached, child);
}
