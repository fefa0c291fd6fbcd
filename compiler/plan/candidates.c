/* The candidates: each recipe covers the unknowns with moves in one general way. None has to be good for
 * every model, since a trial chooses among them (runtime/model/choice.h). docs/plan.md describes them. */
#include "compiler/plan/moves.h"

#include <stdlib.h>
#include <string.h>

/* Past this many independent elements, the slowest slice would keep all the others waiting. */
enum { MOST_SLICES = 32 };
/* How many of a count's values are summed: enough for a mean of about 20, and of about 400. */
enum { NARROW_WINDOW = 64, WIDE_WINDOW = 640, MANY_MEMBERS = 24 };

/* A count with no more values than this is too coarse to move as a real number. */
enum { FEWEST_RELAXED = 12 };

typedef struct {
    Planner *p;
    Moves moves;
    Unknowns open; /* What no move changes yet. */
    bool jointly;  /* Discrete unknowns that depend on each other are drawn together. */
    bool failed;   /* The recipe does not apply. */
} Draft;

Unknowns sums_unknowns(Planner *p, Sums sums) {
    Unknowns all = {0};
    BM_EACH(sum, sums)
        all = unknowns_join(p, all, sum->unknowns);
    return all;
}

Unknowns move_unknowns(Planner *p, const Move *move) {
    return unknowns_join(p, unknowns_join(p, move->targets, move->field), sums_unknowns(p, move->sums));
}

static Unknowns without(Planner *p, Unknowns unknowns, Unknowns gone) {
    Unknowns rest = {0};
    BM_EACH(u, unknowns)
        if (!unknowns_have(gone, *u))
            BM_PUSH(p->ir->arena, rest, *u);
    return rest;
}

static bool is_continuous(const Unknown *u) {
    return !is_discrete(u);
}
static bool is_small(const Unknown *u) {
    return u->size <= SMALL_BLOCK;
}
static bool is_small_without_family(const Unknown *u) {
    return is_continuous(u) && is_small(u) && u->conditional.family == FAMILY_NONE;
}

static bool touches(const Unknown *u, Unknowns others) {
    BM_EACH(neighbour, u->neighbours)
        if (unknowns_have(others, *neighbour))
            return true;
    return false;
}

/* The members of `among`, outside the set, that share a factor with it. */
static Unknowns around(Planner *p, Unknowns set, Unknowns among) {
    Unknowns found = {0};
    BM_EACH(u, among)
        if (!unknowns_have(set, *u) && touches(*u, set))
            BM_PUSH(p->ir->arena, found, *u);
    return found;
}

static Sums sums_of(Planner *p, Sum sum) {
    Sums sums = {0};
    BM_PUSH(p->ir->arena, sums, sum);
    return sums;
}

static bool has_random_effects(Unknowns block) {
    BM_EACH(child, block)
        BM_EACH(parent, block)
            if ((*child)->size > 1 && parent != child && is_parent(*parent, *child))
                return true;
    return false;
}

/* A fitted proposal can seem to work in the mouth of a funnel, and never reach its neck. */
static bool needs_gradients(const Move *move) {
    double size = unknowns_size(move->targets);
    return size > FITTED_DIMENSION || (size > FUNNEL_DIMENSION && has_random_effects(move->targets));
}

static void add_move(Draft *d, Move move) {
    if (move.emit == emit_block && move.method == BM_METHOD_AUTOMATIC && !move.update &&
        needs_gradients(&move))
        move.method = BM_METHOD_NUTS;
    BM_PUSH(d->p->ir->arena, d->moves, move);
    d->open = without(d->p, d->open, move_unknowns(d->p, &move));
}

Move exact_move(Planner *p, Sum sum) {
    /* Independent normal cells need no factor. */
    if (sum.emit == emit_normal && sum.unknowns.count == 1 && !sum.unknowns.items[0]->conditional.coupled)
        sum.emit = emit_conjugate;
    return (Move){emit_exact, .sums = sums_of(p, sum)};
}

Move plain_move(Planner *p, Unknown *u) {
    Move move = {emit_elementwise, BM_METHOD_SLICE, .targets = unknowns_of(p, u)};
    switch (u->variable->support) {
    case SUPPORT_REAL:
    case SUPPORT_ORDERED: break;
    case SUPPORT_INTEGER: move.method = BM_METHOD_DISCRETE_SLICE; break;
    case SUPPORT_COUNTS: move.emit = emit_transfer; break;
    default: move.emit = emit_block;
    }
    return move;
}

static void add_single(Draft *d, Unknown *u) {
    Planner *p = d->p;
    Sum sum = is_discrete(u) ? (Sum){0} : conjugate_sum(p, u);
    Move move = plain_move(p, u);
    Unknowns group;
    if (has_few_values(u) && (d->jointly || can_be_tabulated(p, u)))
        sum = finite_sum(p, u, (Unknowns){0}, &group);
    if (sum.unknowns.count)
        move = exact_move(p, sum);
    else if (has_few_values(u))
        move.method = BM_METHOD_EACH_VALUE;
    else if (is_continuous(u) && !cells_are_independent(p, u) && d->jointly)
        move = (Move){emit_block, BM_METHOD_AUTOMATIC, .targets = move.targets};
    else if (is_continuous(u) && u->size > MOST_SLICES && move.emit == emit_elementwise)
        move.method = BM_METHOD_METROPOLIS;
    add_move(d, move);
}

/* Whatever is still open: continuous unknowns first, and discrete ones together where they can be. */
static void add_the_rest(Draft *d) {
    Unknowns continuous = unknowns_that(d->p, d->open, is_continuous);
    BM_EACH(u, continuous)
        add_single(d, *u);
    while (d->open.count) {
        Unknown *first = d->open.items[0];
        Unknowns group = unknowns_of(d->p, first);
        Sum sum = d->jointly && has_few_values(first) ? finite_sum(d->p, first, d->open, &group) : (Sum){0};
        if (sum.unknowns.count)
            add_move(d, exact_move(d->p, sum));
        for (size_t i = 0; i < group.count && !sum.unknowns.count; i++)
            add_single(d, group.items[i]);
    }
}

/* Summing out. */

static Sums discrete_sums(Draft *d, int window) {
    Sums sums = {0};
    for (Unknowns left = unknowns_that(d->p, d->open, is_discrete); left.count;) {
        Unknown *first = left.items[0];
        Sum sum = mixed_sum(d->p, first, left, window);
        Unknowns group = sum.unknowns.count ? sum.unknowns : unknowns_of(d->p, first);
        if (!sum.unknowns.count)
            sum = has_few_values(first) ? finite_sum(d->p, first, left, &group)
                                        : count_sum(d->p, first, window);
        if (sum.unknowns.count)
            BM_PUSH(d->p->ir->arena, sums, sum);
        left = without(d->p, left, group);
    }
    return sums;
}

/* Integrating a few numbers out of many gains little, and keeps those from being non-centred. */
static bool is_worth_integrating(Draft *d, const Sum *sum) {
    Unknowns others = unknowns_that(d->p, around(d->p, sum->unknowns, d->open), is_continuous);
    /* Each pair of members is a statement, which a gradient for many others would double. */
    if (sum->unknowns.count > MANY_MEMBERS && unknowns_size(others) > SMALL_BLOCK)
        return false;
    return can_be_collapsed(d->p, sum) && 2 * unknowns_size(sum->unknowns) >= unknowns_size(others);
}

static void add_continuous_sums(Draft *d, Sums *sums) {
    Planner *p = d->p;
    Unknowns left = d->open;
    for (Sum sum; (sum = normal_sum(p, left, true)).unknowns.count; left = without(p, left, sum.unknowns)) {
        Unknowns rows = without(p, sum.unknowns, unknowns_that(p, sum.unknowns, is_small));
        /* The small members then join the block of the rest, which pays only if that needs gradients anyway.
         */
        double rest = unknowns_size(without(p, around(p, rows, d->open), sum.unknowns));
        if (rest > SMALL_BLOCK && repeats_by_row(p, rows))
            sum = (Sum){emit_normal_rows, rows, 0};
        if (is_worth_integrating(d, &sum))
            BM_PUSH(p->ir->arena, *sums, sum);
    }
    BM_EACH(u, left) {
        Sum sum = is_discrete(*u) ? (Sum){0} : conjugate_sum(p, *u);
        if (is_worth_integrating(d, &sum))
            BM_PUSH(p->ir->arena, *sums, sum);
    }
}

/* The largest that do not meet in any factor. Discrete ones come first: they have no gradient. */
static Sums apart(Planner *p, Sums possible) {
    Sums chosen = {0};
    Unknowns taken = {0};
    for (bool *used = BM_ARRAY(p->ir->arena, bool, possible.count);;) {
        const Sum *best = NULL;
        double largest = 0;
        BM_EACH(sum, possible) {
            double size = unknowns_size(sum->unknowns) * (is_discrete(sum->unknowns.items[0]) ? 1e12 : 1);
            if (!used[sum - possible.items] && size > largest) {
                best = sum;
                largest = size;
            }
        }
        if (!best)
            return chosen;
        used[best - possible.items] = true;
        if (around(p, taken, best->unknowns).count)
            continue;
        BM_PUSH(p->ir->arena, chosen, *best);
        taken = unknowns_join(p, taken, best->unknowns);
    }
}

/* One block for each part of the model that is connected once the sums are gone. */
static void add_blocks(Draft *d, Sums sums, Unknowns counts, BmMethod method) {
    Planner *p = d->p;
    Unknowns summed = sums_unknowns(p, sums),
             left = unknowns_join(p, without(p, unknowns_that(p, d->open, is_continuous), summed),
                                  unknowns_join(p, counts, summed));
    while (left.count) {
        Unknowns part = connected(p, unknowns_of(p, left.items[0]), left);
        Move move = {emit_block, method, .targets = without(p, part, summed)};
        BM_EACH(sum, sums)
            if (around(p, sum->unknowns, part).count || unknowns_have(part, sum->unknowns.items[0]))
                BM_PUSH(p->ir->arena, move.sums, *sum);
        Unknown *only = part.count == 1 ? part.items[0] : NULL;
        if (only && move.targets.count && is_continuous(only) && conjugate_sum(p, only).unknowns.count)
            add_single(d, only);
        else if (move.targets.count)
            add_move(d, move);
        for (size_t i = 0; i < move.sums.count && !move.targets.count; i++) {
            Sum sum = move.sums.items[i];
            sum.emit = sum.emit == emit_normal_rows ? emit_normal : sum.emit;
            add_move(d, exact_move(p, sum));
        }
        left = without(p, without(p, left, part), sums_unknowns(p, move.sums));
    }
}

static void sum_out(Draft *d, int window, bool continuous) {
    Sums sums = discrete_sums(d, window);
    if (continuous)
        add_continuous_sums(d, &sums);
    add_blocks(d, apart(d->p, sums), (Unknowns){0}, continuous ? BM_METHOD_AUTOMATIC : BM_METHOD_NUTS);
}

static void collapsed(Draft *d) {
    sum_out(d, NARROW_WINDOW, true);
}
static void collapsed_widely(Draft *d) {
    sum_out(d, WIDE_WINDOW, true);
}
static void gradients(Draft *d) {
    sum_out(d, NARROW_WINDOW, false);
    BM_EACH(move, d->moves)
        move->by_innovations = move->emit == emit_block && !move->update &&
                               unknowns_that(d->p, move->targets, recurs_nonlinearly).count;
}

/* The block's unknowns also move one at a time. Only that reaches the edge of what is possible, as a count or
 * a rate of 0, where the smooth density may be 0 though the model's is not. */
static void relaxed(Draft *d) {
    Planner *p = d->p;
    Unknowns possible_counts = {0}, counts = {0};
    BM_EACH(u, d->open)
        if (is_discrete(*u) && count_values(*u) > FEWEST_RELAXED && !(*u)->variable->labels &&
            can_be_relaxed(p, *u))
            BM_PUSH(p->ir->arena, possible_counts, *u);
    /* A lone count has nothing to move along with. */
    BM_EACH(u, possible_counts)
        if ((*u)->size > 1 || (touches(*u, possible_counts) && !has_few_values(*u)))
            BM_PUSH(p->ir->arena, counts, *u);
    d->failed = !counts.count;
    if (d->failed)
        return;
    d->open = without(p, d->open, counts);
    Sums sums = {0}, possible = apart(p, discrete_sums(d, NARROW_WINDOW));
    BM_EACH(sum, possible)
        if (!around(p, sum->unknowns, counts).count)
            BM_PUSH(p->ir->arena, sums, *sum);
    size_t first = d->moves.count;
    add_blocks(d, sums, counts, BM_METHOD_NUTS);
    Moves blocks = d->moves;
    d->moves = (Moves){0};
    for (size_t i = 0; i < blocks.count; i++) {
        add_move(d, blocks.items[i]);
        Unknowns own = i < first ? (Unknowns){0} : unknowns_that(p, blocks.items[i].targets, is_discrete);
        d->failed |= own.count && !has_gradient(p, blocks.items[i].targets);
        Unknowns backed = own.count ? blocks.items[i].targets : own;
        BM_EACH(u, backed) {
            Move backup = plain_move(p, *u);
            backup.seldom = true;
            add_move(d, backup);
        }
    }
}

/* Gibbs sampling in blocks. */

/* The smallest continuous neighbours, up to so many numbers. */
static Unknowns companions(Draft *d, Unknowns block, Unknowns among, double most) {
    Unknowns sorted = by_size(d->p, unknowns_that(d->p, around(d->p, block, among), is_continuous)),
             chosen = {0};
    for (size_t i = sorted.count; i-- > 0;)
        if (!sorted.items[i]->variable->input && unknowns_size(chosen) + sorted.items[i]->size <= most)
            BM_PUSH(d->p->ir->arena, chosen, sorted.items[i]);
    return chosen;
}

/* A discrete unknown that picks among few parameters hardly moves while they are held. */
static void add_flips(Draft *d, Sum sum) {
    Unknowns near = around(d->p, sum.unknowns, d->open);
    BM_EACH(u, near)
        if ((*u)->variable->support == SUPPORT_INTEGER && (*u)->size <= unknowns_size(sum.unknowns) &&
            can_be_collapsed(d->p, &sum))
            BM_PUSH(d->p->ir->arena, d->moves,
                    (Move){has_few_values(*u) ? emit_flip : emit_leap, .targets = unknowns_of(d->p, *u),
                           .sums = sums_of(d->p, sum)});
}

static bool is_unconditional(Unknowns unknowns) {
    BM_EACH(u, unknowns)
        if ((*u)->conditions.count)
            return false;
    return true;
}

static Unknowns parents_of(Planner *p, Unknowns children, Unknowns among) {
    Unknowns parents = {0};
    BM_EACH(u, among) {
        bool parent = false;
        BM_EACH(child, children)
            parent |= is_parent(*u, *child);
        if (parent)
            BM_PUSH(p->ir->arena, parents, *u);
    }
    return parents;
}

/* Draws the sum after moving, with it summed out, its small parents and whatever has no draw of its own. */
static void add_collapsed(Draft *d, Sum sum, Unknowns among) {
    Planner *p = d->p;
    Unknowns bound = {0};
    bool collapses = can_be_collapsed(p, &sum) && is_unconditional(sum.unknowns);
    Unknowns parents = parents_of(p, sum.unknowns, among);
    BM_EACH(u, among) {
        bool parent = unknowns_have(parents, *u);
        bool drawn = conjugate_sum(p, *u).unknowns.count;
        if (collapses && (sum.emit == emit_normal ? parent || !drawn : parent && !drawn) &&
            (*u)->conditional.family != FAMILY_NORMAL)
            BM_PUSH(p->ir->arena, bound, *u);
    }
    Unknowns targets = companions(d, sum.unknowns, bound, SMALL_BLOCK);
    if (collapses)
        add_flips(d, sum);
    add_move(d, targets.count ? (Move){emit_block, BM_METHOD_AUTOMATIC, targets, .sums = sums_of(p, sum)}
                              : exact_move(p, sum));
}

static void add_conjugate_arrays(Draft *d) {
    Unknowns continuous = unknowns_that(d->p, d->open, is_continuous);
    for (size_t i = continuous.count; i-- > 0;) {
        Sum sum = conjugate_sum(d->p, continuous.items[i]);
        if (sum.unknowns.count && unknowns_have(d->open, continuous.items[i]))
            add_collapsed(d, sum, d->open);
    }
}

/* Small unknowns with no family move together if they touch. */
static void add_small_blocks(Draft *d) {
    for (Unknowns left = unknowns_that(d->p, d->open, is_small_without_family); left.count;) {
        Unknowns part = connected(d->p, unknowns_of(d->p, left.items[0]), left);
        if (part.count > 1)
            add_move(d, (Move){emit_block, BM_METHOD_AUTOMATIC, .targets = part});
        left = without(d->p, left, part);
    }
}

static void blocked(Draft *d) {
    for (Sum sum; (sum = normal_sum(d->p, d->open, false)).unknowns.count;)
        add_collapsed(d, sum, d->open);
    add_conjugate_arrays(d);
    add_small_blocks(d);
}

/* For where one factor would fill in, as with crossed effects. The small members, such as a mean, join every
 * block, so that none has to push against them. */
static void blocked_by_array(Draft *d) {
    Planner *p = d->p;
    Unknowns all = normal_sum(p, d->open, false).unknowns, small = {0};
    BM_EACH(u, all)
        if ((*u)->size * (*u)->size <= all.items[0]->size || is_small(*u))
            BM_PUSH(p->ir->arena, small, *u);
    Unknowns large = without(p, all, small);
    d->failed = large.count < 2;
    for (size_t i = 0; i < large.count && !d->failed; i++) {
        Sum sum = {emit_normal, unknowns_join(p, unknowns_of(p, large.items[i]), small), 0};
        /* Integrating takes several factors for one draw, so only the smallest block does it. */
        add_collapsed(d, sum, i + 1 == large.count ? parents_of(p, sum.unknowns, d->open) : (Unknowns){0});
    }
    if (!d->failed)
        blocked(d);
}

static void whitened(Draft *d) {
    d->failed = true;
    for (Unknowns field; (field = find_field(d->p, d->open)).count; d->failed = false)
        add_move(d, (Move){emit_field, BM_METHOD_AUTOMATIC, companions(d, field, d->open, FITTED_DIMENSION),
                           .field = field});
    if (!d->failed)
        blocked(d);
}

static void one_at_a_time(Draft *d) {
    (void)d;
}

static void generic(Draft *d) {
    Unknowns continuous = unknowns_that(d->p, d->open, is_continuous);
    BM_EACH(u, continuous)
        add_move(d, (Move){emit_block, BM_METHOD_SLICE, .targets = unknowns_of(d->p, *u)});
}

/* Whether it adds a cell of the positions to a running index, or takes one from the other. */
static bool is_offset_by(Expr *e, void *positions) {
    for (size_t i = 0; i < 2 && (e->op == OP_ADD || e->op == OP_SUBTRACT); i++)
        if (expr_reads(e->args[i], ((Unknown *)positions)->varying) && e->args[1 - i]->op == OP_INDEX)
            return true;
    return false;
}

static bool is_placed_by(const Unknown *pattern, Unknown *positions) {
    BM_EACH(factor, pattern->factors) {
        Reads reads = expr_find_reads(factor->value, pattern->varying);
        BM_EACH(read, reads)
            if (expr_find(read->load, is_offset_by, positions))
                return true;
    }
    return false;
}

/* Positions that all miss a pattern by the same few places hold each other there, if each moves alone. */
static void add_shifts(Draft *d, Unknowns free) {
    Unknowns finite = unknowns_that(d->p, free, has_few_values);
    BM_EACH(u, finite)
        BM_EACH(pattern, (*u)->neighbours) {
            Sum sum = is_discrete(*pattern) ? (Sum){0} : conjugate_sum(d->p, *pattern);
            if ((*u)->size > 1 && unknowns_have(free, *pattern) && can_be_collapsed(d->p, &sum) &&
                is_placed_by(*pattern, *u))
                BM_PUSH(d->p->ir->arena, d->moves,
                        (Move){emit_shift, .targets = unknowns_of(d->p, *u), .sums = sums_of(d->p, sum)});
        }
}

typedef struct {
    const char *name;
    void (*cover)(Draft *d);
    bool jointly;
} Recipe;

static const Recipe RECIPES[] = {
    {"collapsed", collapsed, true},     {"collapsed-wide", collapsed_widely, true},
    {"whitened", whitened, true},       {"gradients", gradients, true},
    {"relaxed", relaxed, true},         {"blocks", blocked, true},
    {"arrays", blocked_by_array, true}, {"single", one_at_a_time, false},
};
static const Recipe GENERIC_RECIPES[] = {{"generic", generic, true}, {"generic-single", generic, false}};
_Static_assert(BM_COUNT(RECIPES) <= BM_MOST_CANDIDATES, "a built sampler has room for every candidate");

static bool same_unknowns(Planner *p, Unknowns a, Unknowns b) {
    return a.count == b.count && !without(p, a, b).count;
}

static bool same_move(Planner *p, const Move *a, const Move *b) {
    bool same = a->emit == b->emit && a->method == b->method && a->by_innovations == b->by_innovations &&
                a->sums.count == b->sums.count && same_unknowns(p, a->targets, b->targets) &&
                same_unknowns(p, a->field, b->field);
    for (size_t i = 0; same && i < a->sums.count; i++) {
        const Sum *s = &a->sums.items[i], *t = &b->sums.items[i];
        same = s->emit == t->emit && s->window == t->window && same_unknowns(p, s->unknowns, t->unknowns);
    }
    return same;
}

static bool has_move(Planner *p, Moves moves, const Move *move) {
    BM_EACH(other, moves)
        if (same_move(p, move, other))
            return true;
    return false;
}

static bool is_known(Planner *p, Candidates candidates, Moves moves) {
    BM_EACH(candidate, candidates) {
        bool same = candidate->moves.count == moves.count;
        for (size_t i = 0; same && i < moves.count; i++)
            same = has_move(p, candidate->moves, &moves.items[i]);
        if (same)
            return true;
    }
    return false;
}

static Draft follow(Planner *p, const Recipe *recipe) {
    Draft d = {p, .open = p->unknowns, .jointly = recipe->jointly};
    Moves requested = p->plan->options.generic ? (Moves){0} : requested_moves(p, recipe->jointly);
    BM_EACH(move, requested)
        add_move(&d, *move);
    Unknowns free = d.open;
    recipe->cover(&d);
    if (!d.failed)
        add_the_rest(&d);
    if (recipe->cover == blocked)
        add_shifts(&d, free);
    return d;
}

static void insert_by_cost(Planner *p, Candidates *candidates, Candidate candidate) {
    BM_PUSH(p->ir->arena, *candidates, candidate);
    size_t at = candidates->count - 1;
    for (; at > 0 && candidates->items[at - 1].likely_cost > candidate.likely_cost; at--)
        candidates->items[at] = candidates->items[at - 1];
    candidates->items[at] = candidate;
}

Candidates find_candidates(Planner *p) {
    const PlanOptions *options = &p->plan->options;
    const Recipe *recipes = options->generic ? GENERIC_RECIPES : RECIPES;
    size_t count = options->generic ? BM_COUNT(GENERIC_RECIPES) : BM_COUNT(RECIPES);
    Candidates candidates = {0};
    for (const Recipe *recipe = recipes; recipe < recipes + count; recipe++) {
        if (options->only && strcmp(options->only, recipe->name) != 0)
            continue;
        Draft d = follow(p, recipe);
        if (d.failed || is_known(p, candidates, d.moves))
            continue;
        Candidate candidate = {recipe->name, .moves = d.moves};
        if (!options->generic)
            guess_costs(p, &candidate);
        insert_by_cost(p, &candidates, candidate);
    }
    if (!candidates.count)
        diag_error(p->model->diags, (Span){0},
                   "this model has no plan called '%s'; `bmod explain` lists its plans", options->only);
    return candidates;
}
