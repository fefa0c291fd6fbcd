/* A latent field: unknowns that each factor reads either as a normal density does, or through a few linear
 * predictors. With a pseudo-observation in place of each predictor's factor the field would be exactly
 * normal, and the runtime whitens it by the sparse factor of that approximation. */
#include "compiler/plan/form.h"

#include "compiler/algebra/gradient.h"
#include "compiler/algebra/linear.h"
#include "compiler/algebra/materialise.h"
#include "compiler/algebra/stage.h"

#include <math.h>

enum { MOST_PREDICTORS = 4, MOST_MEMBERS = 40 };
/* A vector that sums to zero may be free to shift against a flat mean, so the approximation ties one cell
 * down, with this precision in units of the vector's own spread. */
static const double TETHER = 1e-4;

typedef struct {
    IdSet field;
    Exprs found;
    ExprMap seen;
    bool hidden; /* Some predictor lies under a reduction, or in an index. */
} Search;

static void find_linear_parts(Search *s, Expr *e) {
    if (!expr_reads(e, s->field) || expr_map_get(&s->seen, e))
        return;
    expr_map_put(&s->seen, e, e);
    if (expr_is_linear(e, s->field)) {
        s->found = exprs_with(s->found, e);
        return;
    }
    s->hidden |= e->op == OP_LOAD || e->op == OP_ELEMENT || op_is_reduction(e->op);
    for (size_t i = 0; i < e->count && !s->hidden; i++)
        find_linear_parts(s, e->args[i]);
}

static bool is_only_way_in(Expr *e, Expr *part, IdSet field) {
    Expr *stand_in = ex_scalar(buffer_new(e->ir, "predictor", NO_EXPRS, false));
    return !expr_reads(expr_replace(e, part, stand_in), field);
}

/* The outermost part of `part` through which alone the expression reads the field, or NULL. */
static Expr *common_core(Expr *e, Expr *part, IdSet field) {
    while (part && !is_only_way_in(e, part, field)) {
        Expr *inner = NULL;
        for (size_t i = 0; i < part->count && part->op != OP_LOAD && !op_is_reduction(part->op); i++)
            if (expr_reads(part->args[i], field) && (!inner || part->args[i]->depth > inner->depth))
                inner = part->args[i];
        part = inner;
    }
    return part;
}

/* False if the factor reads the field in some other way. */
static bool find_predictors(Expr *e, IdSet field, Exprs *predictors) {
    Search s = {.field = field};
    find_linear_parts(&s, e);
    Expr *core = s.found.count > 1 ? common_core(e, s.found.items[0], field) : NULL;
    *predictors = core ? exprs_with(NO_EXPRS, core) : s.found;
    return !s.hidden && predictors->count <= MOST_PREDICTORS;
}

static bool may_be_in_a_field(const Unknown *u) {
    Range range = u->variable->values->range;
    bool real = u->variable->support == SUPPORT_REAL && range.lowest < 0 && range.highest > 0;
    bool whole_vector = u->variable->support == SUPPORT_ZERO_SUM && u->variable->pieces.count == 1 &&
                        u->variable->values->extents.count == 1;
    return (real || whole_vector) && u->varying.count == 1 && !u->variable->input;
}

static bool keeps_predictors(Exprs old, Exprs predictors) {
    BM_EACH(before, old) {
        bool kept = false;
        BM_EACH(after, predictors)
            kept |= expr_contains(*after, *before);
        if (!kept)
            return false;
    }
    return true;
}

/* It must not split a predictor, as a second factor of a product would. Only a large array may bring an
 * observation another predictor, such as the logarithm of its scale. */
static bool joins(const Unknown *newcomer, IdSet before, IdSet after) {
    BM_EACH(factor, newcomer->factors) {
        Exprs old, predictors;
        if (is_quadratic(factor->value, after, after))
            continue;
        if (!find_predictors(factor->value, after, &predictors))
            return false;
        if (!factor_reads(factor, before))
            continue;
        find_predictors(factor->value, before, &old);
        bool adds_one = predictors.count > old.count || is_quadratic(factor->value, before, before);
        if (adds_one && (newcomer->size <= SMALL_BLOCK || !factor->piece || !factor->piece->observed ||
                         !keeps_predictors(old, predictors)))
            return false;
    }
    return true;
}

static bool needs_whitening(Planner *p, Unknowns field) {
    IdSet values = unknowns_values(p, field);
    BM_EACH(u, field) {
        if ((*u)->variable->support == SUPPORT_ZERO_SUM)
            return true;
        BM_EACH(factor, (*u)->factors)
            if (!is_quadratic(factor->value, values, values))
                return true;
    }
    return false;
}

static Unknowns grow(Planner *p, Unknown *seed, Unknowns eligible) {
    Unknowns field = unknowns_of(p, seed);
    if (!joins(seed, (IdSet){0}, seed->varying))
        return (Unknowns){0};
    for (size_t before = 0; before != field.count;) {
        before = field.count;
        BM_EACH(u, eligible) {
            IdSet values = unknowns_values(p, field);
            bool near = false;
            BM_EACH(neighbour, (*u)->neighbours)
                near |= unknowns_have(field, *neighbour);
            if (near && !unknowns_have(field, *u) && field.count < MOST_MEMBERS &&
                joins(*u, values, id_set_union(p->ir->arena, values, (*u)->varying)))
                BM_PUSH(p->ir->arena, field, *u);
        }
    }
    return field;
}

Unknowns find_field(Planner *p, Unknowns open) {
    Unknowns eligible = {0}, sorted = by_size(p, open);
    BM_EACH(u, sorted)
        if (may_be_in_a_field(*u))
            BM_PUSH(p->ir->arena, eligible, *u);
    BM_EACH(seed, eligible) {
        bool governed = false;
        BM_EACH(neighbour, (*seed)->neighbours)
            governed |= is_parent(*neighbour, *seed);
        if ((*seed)->size <= (governed ? 1 : SMALL_BLOCK))
            continue;
        Unknowns field = grow(p, *seed, eligible);
        if (needs_whitening(p, field))
            return field;
    }
    return (Unknowns){0};
}

typedef struct {
    Planner *p;
    Form form;
    Program learn;
    Expr *rate;
} Approximation;

/* A table that follows the value's running mean. */
static Expr *running_mean(Approximation *a, const Factor *factor, const char *name, Expr *value) {
    Expr *cell = cell_per_pass(a->p->ir, name, factor->loops, false);
    emit(&a->learn, STATEMENT_STORE, factor->loops, factor->guard, cell,
         ex_select(ex_is_finite(value), ex_add(cell, ex_mul(a->rate, ex_sub(value, cell))), cell));
    return cell;
}

/* slope * (predictor - centre) - weight * (predictor - centre)^2 / 2, each of the three a mean over warm-up.
 * Where the curvature is not known or not positive, the square of the slope stands in for it. */
static void add_pseudo_observation(Approximation *a, const Factor *factor, Expr *predictor) {
    Model *model = a->p->model;
    Expr *zero = ex_number(model->ir, 0), *slope = derivative(model, factor->value, predictor);
    if (!slope)
        return;
    Expr *bend = derivative(model, slope, predictor);
    Expr *curvature =
        bend ? ex_select(ex_less(bend, zero), ex_neg(bend), ex_pow(slope, 2)) : ex_pow(slope, 2);
    Expr *weight = running_mean(a, factor, "weight", curvature);
    Expr *distance = ex_sub(predictor, running_mean(a, factor, "centre", predictor));
    Factor pseudo = *factor;
    pseudo.value = ex_sub(ex_mul(running_mean(a, factor, "slope", slope), distance),
                          ex_mul(ex_times(0.5, weight), ex_pow(distance, 2)));
    form_add(&a->form, &pseudo, (IdSet){0});
}

static void approximate(Approximation *a, const Factor *factor, IdSet field) {
    if (is_quadratic(factor->value, field, field)) {
        form_add(&a->form, factor, (IdSet){0});
        return;
    }
    Exprs predictors;
    find_predictors(factor->value, field, &predictors);
    Factor curved = *factor;
    BM_EACH(predictor, predictors) {
        /* One that is only added in is exact as it stands. */
        Expr *slope = derivative(a->p->model, factor->value, *predictor);
        curved.value = slope && !expr_reads(slope, field) ? ex_mul(slope, *predictor) : NULL;
        if (curved.value)
            form_add(&a->form, &curved, (IdSet){0});
        else
            add_pseudo_observation(a, factor, *predictor);
    }
}

static void tether(Approximation *a, const Variable *variable) {
    const Piece *piece = variable->pieces.items[0];
    Expr *one = a->p->always,
         *spread = piece->spread ? expr_substitute(piece->spread, piece->node, EXPRS(one)) : one;
    Expr *value = ex_times(-TETHER / 2, ex_pow(ex_div(ex_load(variable->values, EXPRS(one)), spread), 2));
    form_add(&a->form, &(Factor){.guard = one, .value = value}, (IdSet){0});
}

/* The log density and its gradient by the field. What depends only on the other unknowns goes into `tables`.
 */
static Program gradient_program(Planner *p, const Move *move, const Coordinates *c, Stage *tables,
                                BmFieldInfo *info) {
    IdSet field = unknowns_values(p, move->field), all = id_set_union(p->ir->arena, field, c->varying);
    Program density = {0};
    emit_fill(&density, p->plan->total, 0);
    program_append(&density, c->density);
    emit_factors(&density, c->factors, all, p->total);
    BM_EACH(factor, p->factors)
        if (factor_reads(factor, field) && !factor_reads(factor, c->varying))
            emit_factors(&density, (Factors){.items = factor, .count = 1}, all, p->total);
    Differential of = {.total = p->plan->total};
    BM_EACH(u, move->field) {
        Factor support = support_condition(p, (*u)->variable);
        if ((*u)->variable->support == SUPPORT_REAL)
            emit_factors(&density, (Factors){.items = &support, .count = 1}, all, p->total);
        BM_PUSH(p->ir->arena, of.inputs, (*u)->variable->values);
    }
    of.forward = materialise(p->ir, hoist_step(p, density, field, tables), false);
    Gradient gradient = differentiate(p->model, of);
    if (gradient.obstacle)
        diag_error(p->model->diags, (Span){0}, "'%s' has no derivative, which whitening needs",
                   gradient.obstacle);
    BM_LIST(BmMasked) gradients = {0};
    for (size_t i = 0; i < move->field.count; i++)
        BM_PUSH(p->ir->arena, gradients,
                image_cells(p, gradient.gradients.items[i], move->field.items[i]->variable->mask));
    info->gradients = IMAGE_LIST(p, gradients);
    Program program = gradient.clears;
    program_append(&program, of.forward);
    program_append(&program, gradient.backward);
    return stage_exponentials(p->ir, program);
}

void emit_field(Planner *p, const Move *move) {
    BmArena *arena = p->ir->arena;
    Step *step = step_new(p, BM_STEP_FIELD, unknowns_join(p, move->targets, move->field));
    IdSet field = unknowns_values(p, move->field);
    Coordinates c = make_coordinates(p, move->targets, field, NON_CENTRE_NONE);
    Buffer *rate = buffer_new(p->ir, "rate", NO_EXPRS, false);
    Approximation a = {p, form_new(p, move->field), .rate = ex_scalar(rate)};
    BM_EACH(factor, p->factors)
        if (!factor->hard && factor_reads(factor, field))
            approximate(&a, factor, field);
    BM_LIST(int32_t) zero_sums = {0};
    BM_EACH(u, move->field) {
        BM_PUSH(arena, zero_sums, (*u)->variable->support == SUPPORT_ZERO_SUM);
        if ((*u)->variable->support == SUPPORT_ZERO_SUM)
            tether(&a, (*u)->variable);
    }
    BmFieldInfo info = {.rate = image_array(p, rate), .zero_sums = IMAGE_LIST(p, zero_sums)};
    Stage tables = {0}, prepare = {0};
    Program form = {0}, gradient = gradient_program(p, move, &c, &tables, &info);
    program_append(&form, c.constrain);
    info.quadratic = form_finish(&a.form, NULL, &form);
    form = hoist_step(p, form, c.varying, &prepare);
    program_append(&form, tables.program);
    info.coordinates = image_coordinates(p, step, &c, move->method, prepare.program);
    info.form = image_kernel(p, step, "form", form, true);
    info.gradient = image_kernel(p, step, "gradient", gradient, true);
    info.learn = image_kernel(p, step, "learn", hoist_sweep(p, a.learn), true);
    IMAGE_PAYLOAD(p, step, info);

    const char *method, *names = names_text(p->ir, unknowns_variables(p, move->field)),
                        *text = block_method_text(p, move->method, false, move->targets, &method);
    if (move->targets.count)
        explain(p, move->targets, method, NULL,
                bm_format(arena, "%s, with %s held in whitened coordinates", text, names));
    explain(p, move->field, "metropolis", NULL,
            bm_format(arena,
                      "Hamiltonian moves, whitened by a sparse normal approximation that warm-up learns%s",
                      obstacle_text(p, move->field)));
}
