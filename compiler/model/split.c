/* Makes every random piece wholly observed or wholly unknown, on a rectangular domain, and turns its density,
 * support and requirements into factors and checks. */
#include "compiler/model/distribution.h"

#include "compiler/ir/range.h"

/* How far an observed simplex or the like may be off: files hold rounded numbers. */
static const double ROUNDING = 1e-5;

static void list_domain(Piece *piece) {
    ListedDomain listed = domain_listed(piece->loops, piece->guard);
    piece->guard = ex_number(piece->guard->ir, 1);
    piece_transform(piece, NULL, piece->loops, listed.values);
    piece->loops = exprs_with(NO_EXPRS, listed.index);
}

static Factor piece_condition(Piece *piece, Exprs inner, Expr *holds, const char *complaint, Exprs evidence) {
    return (Factor){.loops = exprs_join(piece->loops, inner),
                    .guard = piece->guard,
                    .value = holds,
                    .piece = piece,
                    .span = piece->source->span,
                    .complaint = complaint,
                    .evidence = exprs_join(evidence, NO_EXPRS)};
}

/* Adds "y[3] is -6" and, for data, where that was read. */
static void require_of_cell(Model *model, Piece *piece, Exprs inner, Expr *x, Expr *holds, const char *rule,
                            Exprs evidence) {
    bool named = piece->variable != NULL;
    const char *complaint = bm_format(model->ir->arena, "%s is " BM_MARK_NUMBER "%s, but %s %s",
                                      named ? BM_MARK_CELL : "the left side",
                                      named && piece->observed ? BM_MARK_ORIGIN : "", piece->family, rule);
    evidence = exprs_join(named ? exprs_with(cell_arguments(x), x) : EXPRS(x), evidence);
    settle_condition(model, piece_condition(piece, inner, holds, complaint, evidence));
}

static void require_bounds(Model *model, Piece *piece) {
    Support support = piece->support;
    Expr *x = piece->cell;
    /* A step keeps its target within the bounds that the data fix. */
    if (piece->observed || !expr_is_data(support.lower))
        require_of_cell(model, piece, piece->node, x, ex_at_most(support.lower, x),
                        "gives no value below " BM_MARK_NUMBER, EXPRS(support.lower));
    if (piece->observed || !expr_is_data(support.upper))
        require_of_cell(model, piece, piece->node, x, ex_at_most(x, support.upper),
                        "gives no value above " BM_MARK_NUMBER, EXPRS(support.upper));
    if (piece->observed && support_is_discrete(support.kind))
        require_of_cell(model, piece, piece->node, x, ex_and(ex_is_whole(x), ex_is_finite(x)),
                        "gives whole numbers", NO_EXPRS);
    else if (piece->observed)
        require_of_cell(model, piece, piece->node, x, ex_is_finite(x), "gives finite numbers", NO_EXPRS);
}

static void require_covariance(Model *model, Piece *piece) {
    Context cx = context_library(model, piece->source->span);
    Value x = value_array(piece->node, piece->cell);
    const char *complaint =
        bm_format(model->ir->arena, "this matrix is not symmetric and positive definite, as those of %s are",
                  piece->family);
    settle_condition(
        model, piece_condition(piece, NO_EXPRS, matrix_is_covariance(&cx, cx.site, x), complaint, NO_EXPRS));
    if (piece->support.kind != SUPPORT_CORRELATION)
        return;
    Expr *k = piece->node.items[0], *diagonal = expr_replace(piece->cell, piece->node.items[1], k);
    require_of_cell(model, piece, EXPRS(k), diagonal,
                    ex_less(ex_unary(OP_ABS, ex_plus(diagonal, -1)), ex_number(model->ir, ROUNDING)),
                    "gives 1 on the diagonal", NO_EXPRS);
}

static void require_structure(Model *model, Piece *piece) {
    Ir *ir = model->ir;
    SupportKind kind = piece->support.kind;
    if (kind == SUPPORT_ORDERED) {
        Expr *node = piece->node.items[0], *k = ex_index("k", ex_number(ir, 2), node->upper),
             *x = expr_replace(piece->cell, node, k);
        require_of_cell(model, piece, EXPRS(k), x,
                        ex_less(expr_replace(piece->cell, node, ex_plus(k, -1)), x),
                        "gives increasing values", NO_EXPRS);
    } else if (piece->observed && (kind == SUPPORT_COVARIANCE || kind == SUPPORT_CORRELATION)) {
        require_covariance(model, piece);
    } else if (piece->observed &&
               (kind == SUPPORT_SIMPLEX || kind == SUPPORT_ZERO_SUM || kind == SUPPORT_COUNTS)) {
        Expr *sum = value_reduce(OP_SUM, value_array(piece->node, piece->cell));
        Expr *total = kind == SUPPORT_COUNTS ? piece->support.total : ex_number(ir, kind == SUPPORT_SIMPLEX);
        Expr *holds =
            ex_less(ex_unary(OP_ABS, ex_sub(sum, total)), ex_times(ROUNDING, piece->node.items[0]->upper));
        const char *complaint = bm_format(
            ir->arena, "these values sum to " BM_MARK_NUMBER ", but those of this %s sum to " BM_MARK_NUMBER,
            piece->family);
        settle_condition(model, piece_condition(piece, NO_EXPRS, holds, complaint, EXPRS(sum, total)));
    }
}

/* An observation with no density is more often the fault of a parameter than its own. */
static void show_arguments(const Piece *piece, Factor *density) {
    BmArena *arena = piece->cell->ir->arena;
    const char *values = "";
    BM_EACH(input, piece->inputs)
        if (input->loops.count || !piece->variable || !piece->observed)
            return;
    BM_EACH(input, piece->inputs) {
        values = bm_format(arena, "%s%s" BM_MARK_NUMBER, values, *values ? ", " : "; its arguments are ");
        density->evidence = exprs_with(density->evidence, input->load);
    }
    density->complaint = bm_format(arena, "%s%s", density->complaint, values);
}

static void add_factors(Model *model, Piece *piece) {
    if (loops_are_ragged(piece->loops) || (!piece->observed && !expr_is(piece->guard, 1)))
        list_domain(piece);
    BM_EACH(requirement, piece->requirements) {
        Factor condition = *requirement;
        condition.loops = exprs_join(piece->loops, condition.loops);
        condition.guard = piece->guard;
        if (!piece->observed && !piece->variable->input && !model->options.simulate)
            condition.expected_for = piece->variable;
        settle_condition(model, condition);
    }
    require_bounds(model, piece);
    require_structure(model, piece);
    bool named = piece->variable && !piece->node.count;
    const char *complaint =
        named ? bm_format(model->ir->arena,
                          BM_MARK_CELL " is " BM_MARK_NUMBER "%s, where this %s has no finite density",
                          piece->observed ? BM_MARK_ORIGIN : "", piece->family)
              : bm_format(model->ir->arena, "this %s has no finite density", piece->family);
    if (piece->advice)
        complaint = bm_format(model->ir->arena, "%s; %s", complaint, piece->advice);
    BM_PUSH(model->ir->arena, model->factors,
            piece_condition(piece, NO_EXPRS, piece->logp, complaint,
                            named ? exprs_with(cell_arguments(piece->cell), piece->cell) : NO_EXPRS));
    show_arguments(piece, &model->factors.items[model->factors.count - 1]);
}

static Expr *read_input(Rewrite *r, Expr *e) {
    const Piece *piece = r->context;
    return e == piece->cell ? ex_load(piece->variable->input, expr_args(e)) : NULL;
}

static void check_nodes_whole(Model *model, Piece *piece, Expr *n_missing) {
    Expr *whole = ex_binary(
        OP_OR, ex_equal(n_missing, ex_number(model->ir, 0)),
        ex_equal(n_missing, value_reduce(OP_SUM, value_array(piece->node, ex_number(model->ir, 1)))));
    const char *complaint =
        bm_format(model->ir->arena, "a value of %s must be wholly observed or wholly missing", piece->family);
    settle_condition(model, piece_condition(piece, NO_EXPRS, whole, complaint, NO_EXPRS));
}

/* The piece keeps the nodes with a missing cell; returns a piece of the others. */
static Piece *split_observed(Model *model, Piece *piece) {
    Expr *input = ex_load(piece->variable->input, expr_args(piece->cell)),
         *missing = ex_not(ex_equal(input, input));
    if (piece->node.count) {
        Expr *n_missing = value_reduce(OP_SUM, value_array(piece->node, missing));
        missing = ex_less(ex_number(model->ir, 0), n_missing);
        if (piece->support.kind != SUPPORT_REAL)
            check_nodes_whole(model, piece, n_missing);
    }
    Piece *observed = bm_copy(model->ir->arena, piece, 1, sizeof *piece);
    piece_transform(observed, &(Rewrite){.rule = read_input, .context = piece}, NO_EXPRS, NO_EXPRS);
    observed->cell = input;
    observed->observed = true;
    observed->guard = ex_not(missing);
    piece->guard = missing;
    /* Part of a node cannot be drawn as the whole is. */
    if (piece->node.count && piece->support.kind == SUPPORT_REAL && !model->options.as_network &&
        !model->options.predictive)
        piece->draw.value = piece->whitened = NULL;
    return observed;
}

void split_pieces(Model *model) {
    BM_EACH(factor, model->factors)
        if (!factor->hard && loops_are_ragged(factor->loops)) {
            ListedDomain listed = domain_listed(factor->loops, factor->guard);
            *factor = factor_transform(*factor, NULL, factor->loops, listed.values);
            factor->loops = exprs_with(NO_EXPRS, listed.index);
        }
    BM_EACH(variable, model->variables)
        BM_EACH(piece, (*variable)->pieces) {
            if ((*piece)->value)
                continue;
            if ((*variable)->kind == VARIABLE_UNKNOWN && (*variable)->input && !model->options.simulate)
                add_factors(model, split_observed(model, *piece));
            add_factors(model, *piece);
        }
    BM_EACH(piece, model->lowering->loose)
        add_factors(model, *piece);
}
