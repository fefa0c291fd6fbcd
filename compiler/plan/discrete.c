/* Unknowns with finitely many values: tables of their log potentials, for exact draws and for summing out. */
#include "compiler/plan/moves.h"

#include "compiler/algebra/exponential.h"
#include "compiler/algebra/weights.h"
#include "compiler/ir/cost.h"
#include "compiler/ir/range.h"

/* Cells in one joint table, for one variable and for several. */
enum { LARGEST_OWN_TABLE = 4096, LARGEST_SHARED_TABLE = 256, WINDOW_CELLS = 64 };
/* Up to this many combinations of 0 and 1 are written out, since most of a density then folds away. */
enum { MOST_UNROLLED = 8 };
/* The most probabilities that are multiplied for one cell, where a sum of their logarithms would serve. */
enum { MOST_FACTORS = 12 };
/* In operations: what is worth computing once for all values. */
enum { WORTH_STORING = 4 };

/* A piece may have fewer values than the array as a whole. Its own density is then kept from reading past
 * them. */
static Expr *within_own_support(const Local *local, const Expr *cell, Expr *value) {
    const Piece *piece = local->factor.piece;
    if (!piece || piece->cell != cell)
        return value;
    Expr *lower = expr_data_limit(piece->support.lower, false),
         *upper = expr_data_limit(piece->support.upper, true);
    value = upper == cell->buffer->upper ? value : ex_binary(OP_MIN, value, upper);
    return lower == cell->buffer->lower ? value : ex_binary(OP_MAX, value, lower);
}

typedef struct {
    Expr *guard;
    Exprs loops; /* Those that are not over values. */
    Program *program;
    bool unrolled;
} Filler;

/* What is the same for all values is computed once, and has one adjoint. */
static Expr *store_invariant(Rewrite *r, Expr *e) {
    const Filler *f = r->context;
    Exprs used = loops_used_by(f->loops, e->indices);
    if (e->op == OP_LOAD || !e->indices.count || expr_is_data(e))
        return e;
    bool worth = f->unrolled ? e->op == OP_LOGISTIC || e->op == OP_EXP : expr_cost(e) >= WORTH_STORING;
    if (used.count < e->indices.count || e->op == OP_MATRIX || !worth)
        return NULL;
    Expr *guard = f->guard, *cell = cell_per_pass(e->ir, "invariant", used, false);
    if (loops_used_by(used, guard->indices).count < guard->indices.count)
        guard = ex_number(e->ir, 1);
    emit(f->program, STATEMENT_STORE, used, guard, cell, e);
    return cell;
}

static bool is_binary(const Expr *value) {
    return expr_is(value->lower, 0) && expr_is(value->upper, 1);
}

/* The statement for each combination of the values, or else just as it is. */
static Program unrolled(Statement s, Exprs values) {
    Ir *ir = s.guard->ir;
    Program each = {0};
    bool few = loops_hint(values) <= MOST_UNROLLED;
    BM_EACH(value, values)
        few &= is_binary(*value);
    for (size_t combination = 0; few && combination < 1U << values.count; combination++) {
        Exprs bits = NO_EXPRS;
        for (size_t k = 0; k < values.count; k++)
            bits = exprs_with(bits, ex_number(ir, combination >> k & 1));
        BM_PUSH(ir->arena, each, statement_substitute(s, values, bits));
    }
    if (!few)
        BM_PUSH(ir->arena, each, s);
    return each;
}

/* Appends a statement whose loops include these over values. False, doing nothing, if it would fill a `plain`
 * table with ones. */
static bool fill_table(Statement s, Exprs values, bool plain, Program *program) {
    Program each = unrolled(s, values);
    bool ones = plain;
    for (size_t i = 0; plain && i < each.count; i++) {
        each.items[i].value = tidy_probability(each.items[i].value);
        ones &= expr_is(each.items[i].value, 1);
    }
    if (ones)
        return false;
    Filler f = {s.guard, NO_EXPRS, program, each.count > 1};
    BM_EACH(index, s.loops)
        f.loops = exprs_have(values, *index) ? f.loops : exprs_with(f.loops, *index);
    Rewrite storing = {.rule = store_invariant, .context = &f};
    for (size_t i = 0; (plain || !f.unrolled) && !loops_are_ragged(f.loops) && i < each.count; i++)
        each.items[i].value = rewrite(&storing, each.items[i].value);
    program_append(program, each);
    return true;
}

/* The values of a variable that are weighed: all of them, or a window that begins at each cell's lowest. */
typedef struct {
    const Variable *variable;
    Expr *index;
    Buffer *first, *table;
    bool windowed;
} Weights;

static Buffer *lowest_values(Planner *p, const Unknown *u) {
    Buffer *first = buffer_like(u->variable->values, "lowest", true);
    Limits limits = find_limits(p, u->variable, (Boundings){0});
    first->range = (Range){u->variable->values->range.lowest, INFINITY, true};
    emit_store(fill_of(first), limits.loops, ex_load(first, limits.loops), limits.lower);
    BM_EACH(b, u->bounds)
        if (!b->bound.upper && expr_is_data(b->bound.limit) && expr_is_data(b->condition.guard))
            emit(fill_of(first), STATEMENT_MAX, b->condition.loops, b->condition.guard,
                 ex_load(first, expr_args(b->bound.cell)), b->bound.limit);
    return first;
}

static Weights weights_new(Planner *p, const Unknown *u, int window) {
    Buffer *values = u->variable->values;
    Weights w = {u->variable, .windowed = window > 0};
    if (window) {
        w.index = ex_index("value", p->always, ex_number(p->ir, window));
        w.first = lowest_values(p, u);
    } else {
        w.index = value_index(values);
        w.first = buffer_new(p->ir, "lowest", NO_EXPRS, true);
        emit_store(fill_of(w.first), NO_EXPRS, ex_scalar(w.first), values->lower);
    }
    w.table = buffer_new(p->ir, bm_format(p->ir->arena, "%s.weights", values->name),
                         exprs_join(EXPRS(ex_trips(w.index)), values->extents), false);
    return w;
}

static Expr *weighed_value(const Weights *w, Exprs at) {
    return w->windowed ? ex_add(ex_load(w->first, at), ex_plus(w->index, -1)) : w->index;
}

static Expr *weighed_position(const Weights *w) {
    return w->windowed ? w->index : value_position(w->variable->values, w->index);
}

static Statement add_weight(const Weights *w, Exprs loops, Expr *guard, Exprs at, Expr *value) {
    return (Statement){.kind = STATEMENT_ADD,
                       .loops = exprs_join(EXPRS(w->index), loops),
                       .guard = guard,
                       .target = ex_load(w->table, exprs_join(EXPRS(weighed_position(w)), at)),
                       .value = value};
}

/* table[value, cell] for the terms that read one cell of the variable and no other target. In a marginal, the
 * terms of its observed cells go into the total. */
static BmFiniteInfo emit_weights(Planner *p, Weights w, Locals locals, Marginal *marginal, Program *program) {
    const Variable *variable = w.variable;
    Limits limits = find_limits(p, variable, (Boundings){0});
    Expr *allowed =
        condition_unproved(ex_between(limits.lower, weighed_value(&w, limits.loops), limits.upper));
    size_t first = program->count;
    emit_fill(program, w.table, 0);
    if (!expr_is(allowed, 1))
        BM_PUSH(p->ir->arena, *program,
                add_weight(&w, limits.loops, p->always, limits.loops,
                           ex_else(allowed, ex_number(p->ir, 0), -INFINITY)));
    BM_EACH(local, locals) {
        const Factor *factor = &local->factor;
        Expr *cell = local->cells.items[0].load;
        if (!local_is_single(local) || cell->buffer != variable->values)
            continue;
        if (marginal && variable->mask)
            emit(program, STATEMENT_ADD, factor->loops,
                 ex_and(factor->guard, ex_not(variable_has(variable, expr_args(cell)))), p->total,
                 factor->value);
        if (!w.windowed && emit_weights_quickly(factor, cell, w.table, program))
            continue;
        Expr *value = within_own_support(local, cell, weighed_value(&w, expr_args(cell)));
        fill_table(add_weight(&w, factor->loops, factor->guard, expr_args(cell),
                              expr_replace(factor->value, cell, value)),
                   EXPRS(w.index), false, program);
    }
    BmFiniteInfo info = {.cells = image_cells(p, variable->values, variable->mask),
                         .first = image_array(p, w.first),
                         .truncated = w.windowed};
    info.level = program->count == first + 1;
    info.weights = image_table(p, w.table, marginal);
    return info;
}

bool can_be_tabulated(Planner *p, const Unknown *u) {
    Locals locals = unknown_locals(p, u, true);
    BM_EACH(local, locals)
        if (!local_is_single(local))
            return false;
    return true;
}

static int32_t commit_kernel(Planner *p, const Step *step, Unknowns unknowns) {
    Program commit = {0};
    emit_descendants(p, &commit, unknowns_varying(p, unknowns));
    return image_kernel(p, step, "commit", commit, true);
}

void emit_enumeration(Planner *p, const Sum *sum, Marginal *marginal) {
    Unknown *u = sum->unknowns.items[0];
    Step *step = sum_step(p, BM_STEP_ENUMERATE, sum, marginal);
    LocalTerms terms = local_terms(p, sum->unknowns);
    Program own = {0}, *program = marginal ? &marginal->program : &own;
    BmEnumerateInfo info = {
        .variable = emit_weights(p, weights_new(p, u, sum->window), terms.locals, marginal, program)};
    if (marginal)
        emit_factors(program, terms.rest, marginal->varying, p->total);
    info.tables = image_kernel(p, step, "tables", hoist_sweep(p, own), true);
    info.commit = commit_kernel(p, step, sum->unknowns);
    IMAGE_PAYLOAD(p, step, info);
    if (has_discrete_company(p, u))
        step->info.flags |= BM_STEP_MAY_BE_TIED;
    const char *values =
        sum->window ? bm_format(p->ir->arena, "the lowest %d values", sum->window) : "each value";
    explain(p, sum->unknowns, "gibbs", "categorical",
            bm_format(p->ir->arena, "%s%s | rest ~ categorical, by weighing %s%s", REDRAWN(marginal),
                      u->variable->name, values,
                      u->variable->values->extents.count ? " of each element" : ""));
}

static bool is_placed_by_data(const Local *local) {
    BM_EACH(cell, local->cells)
        if (cell->loops.count || !exprs_are_data(expr_args(cell->load)))
            return false;
    return true;
}

static size_t member_read(Unknowns members, const Expr *cell) {
    size_t k = 0;
    while (members.items[k]->variable->values != cell->buffer)
        k++;
    return k;
}

static bool fits_in_a_table(const Local *local, Unknowns members, int window, double most_cells) {
    if (local->reads_all || !is_placed_by_data(local))
        return false;
    double cells = 1;
    BM_EACH(cell, local->cells) {
        const Unknown *u = members.items[member_read(members, cell->load)];
        /* However wide the window, it counts as one of middling length. */
        cells *= window_of(u, window) ? WINDOW_CELLS : count_values(u);
    }
    return cells <= most_cells && local->cells.count + local->factor.loops.count < BM_MAX_RANK;
}

bool can_be_eliminated(Planner *p, Unknowns unknowns, int window) {
    Locals locals = local_terms(p, unknowns).locals;
    double most_cells = unknowns.count == 1 ? LARGEST_OWN_TABLE : LARGEST_SHARED_TABLE;
    BM_EACH(local, locals)
        if (!local_is_single(local) && !fits_in_a_table(local, unknowns, window, most_cells))
            return false;
    return true;
}

/* Shows the algebra that an outcome is 0 or 1, which loading has checked. */
static Expr *with_observed_indicator(const Factor *factor) {
    const Piece *piece = factor->piece;
    bool binary = piece && piece->observed && piece->support.kind == SUPPORT_INTEGER &&
                  expr_is(piece->support.lower, 0) && expr_is(piece->support.upper, 1);
    return binary ? expr_replace(factor->value, piece->cell, ex_less(piece->support.lower, piece->cell))
                  : factor->value;
}

/* The local as a potential and not its logarithm, if that takes no exponential. Its value is then the product
 * over the short loops that do not pick its cells, as over the visits to a site. */
static bool make_plain(Local *local, const Sum *sum) {
    Factor *factor = &local->factor;
    Expr *value = exponential_of_logs(with_observed_indicator(factor));
    IdSet indices = factor->guard->indices;
    double cells = INFINITY;
    BM_EACH(cell, local->cells) {
        indices = id_set_union(factor->guard->ir->arena, indices, cell->load->indices);
        cells = fmin(cells, buffer_hint(cell->load->buffer));
        if (window_of(sum->unknowns.items[member_read(sum->unknowns, cell->load)], sum->window))
            return false;
    }
    if (!value || !fits_in_a_table(local, sum->unknowns, sum->window, LARGEST_OWN_TABLE) ||
        (local_is_single(local) && loops_hint(factor->loops) > MOST_FACTORS * cells))
        return false;
    Exprs kept = loops_used_by(factor->loops, indices);
    if (loops_hint(factor->loops) <= MOST_FACTORS * loops_hint(kept)) {
        for (size_t k = factor->loops.count; k-- > 0;)
            if (!exprs_have(kept, factor->loops.items[k]))
                value = ex_reduce(OP_PRODUCT, factor->loops.items[k], value);
        factor->loops = kept;
    }
    factor->value = value;
    return true;
}

typedef struct {
    Step *step;
    Unknowns members;
    const Weights *weights; /* Of each member. */
    Program *program;
} Elimination;

/* NULL if they are all 1. */
static Buffer *emit_potentials(Planner *p, const Elimination *e, size_t term, const Local *local,
                               bool plain) {
    Exprs cells = NO_EXPRS, values = NO_EXPRS, inside = NO_EXPRS, positions = NO_EXPRS, extents = NO_EXPRS;
    BM_EACH(cell, local->cells) {
        Weights w = e->weights[member_read(e->members, cell->load)];
        w.index = ex_index("value", w.index->lower, w.index->upper);
        w.index->inner = true;
        cells = exprs_with(cells, cell->load);
        values = exprs_with(values, w.index);
        inside = exprs_with(inside,
                            within_own_support(local, cell->load, weighed_value(&w, expr_args(cell->load))));
        positions = exprs_with(positions, weighed_position(&w));
        extents = exprs_with(extents, ex_trips(w.index));
    }
    /* Instances with the same potentials share them. */
    Expr *potential = expr_substitute(local->factor.value, cells, inside);
    Exprs loops = loops_used_by(local->factor.loops, potential->indices);
    Expr *instance = cell_per_pass(p->ir, "instance", loops, false);
    Buffer *table = buffer_new(p->ir, "potentials", exprs_join(extents, instance->buffer->extents), false);
    Statement fill = {.kind = STATEMENT_STORE,
                      .loops = exprs_join(loops, values),
                      .guard = loops.count == local->factor.loops.count ? local->factor.guard : p->always,
                      .target = ex_load(table, exprs_join(positions, expr_args(instance))),
                      .value = potential};
    if (!fill_table(fill, values, plain, e->program))
        return NULL;
    emit_instances(p, e->step, term, local, EXPRS(cell_position(instance)));
    return table;
}

void emit_joint(Planner *p, const Sum *sum, Marginal *marginal) {
    Step *step = sum_step(p, BM_STEP_JOINT, sum, marginal);
    LocalTerms cut = local_terms(p, sum->unknowns);
    Program own = {0}, *program = marginal ? &marginal->program : &own;
    BM_LIST(BmFiniteInfo) variables = {0};
    BM_LIST(BmPotentials) terms = {0};
    Weights *weights = BM_ARRAY(p->ir->arena, Weights, sum->unknowns.count);
    for (size_t k = 0; k < sum->unknowns.count; k++)
        weights[k] = weights_new(p, sum->unknowns.items[k], window_of(sum->unknowns.items[k], sum->window));
    Elimination elimination = {step, sum->unknowns, weights, program};
    Locals weighed = {0};
    BM_EACH(local, cut.locals) {
        bool plain = make_plain(local, sum);
        if (!plain && local_is_single(local)) {
            BM_PUSH(p->ir->arena, weighed, *local);
            continue;
        }
        Buffer *table = emit_potentials(p, &elimination, terms.count + 1, local, plain);
        if (table)
            BM_PUSH(p->ir->arena, terms, (BmPotentials){image_table(p, table, marginal), plain});
    }
    for (size_t k = 0; k < sum->unknowns.count; k++)
        BM_PUSH(p->ir->arena, variables, emit_weights(p, weights[k], weighed, marginal, program));
    if (marginal)
        emit_factors(program, cut.rest, marginal->varying, p->total);
    emit_service(&step->load, NO_EXPRS, p->always, BM_SERVICE_KEEP,
                 EXPRS(ex_number(p->ir, p->plan->steps.count - 1)));
    BmJointInfo info = {.variables = IMAGE_LIST(p, variables)};
    info.terms = IMAGE_LIST(p, terms);
    info.tables = image_kernel(p, step, "tables", hoist_sweep(p, own), true);
    info.commit = commit_kernel(p, step, sum->unknowns);
    IMAGE_PAYLOAD(p, step, info);
    explain(p, sum->unknowns, "gibbs", "categorical",
            bm_format(p->ir->arena,
                      "%sdrawn jointly and exactly, by eliminating forward and sampling backward",
                      REDRAWN(marginal)));
}
