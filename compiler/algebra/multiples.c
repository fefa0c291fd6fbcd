#include "compiler/algebra/multiples.h"

#include "compiler/ir/range.h"

Expr *peel_scalar(Expr **cell, const OpenMatrix *open) {
    Expr *e = *cell;
    for (size_t i = e->op == OP_DIVIDE; i < 2 && (e->op == OP_MULTIPLY || e->op == OP_DIVIDE); i++)
        if (!expr_uses(e->args[i], open->row) && !expr_uses(e->args[i], open->column)) {
            *cell = e->args[1 - i];
            return ex_binary(e->op, peel_scalar(cell, open), e->args[i]);
        }
    return ex_number(e->ir, 1);
}

Expr *element_of_multiple(Expr *element, const OpenMatrix *open, Expr *scalar, Expr *cell) {
    Expr *node = element->args[0], *n = node->args[2];
    bool logdet = node->matrix == matrix_function_named("logdet"),
         root = node->matrix == matrix_function_named("cholesky");
    if (!logdet && !root && node->matrix != matrix_function_named("inverse"))
        return NULL;
    Expr *rest = ex_element(ex_matrix(node->matrix, cell, open->b, n, node->args[3], open->row, open->column),
                            exprs_part(expr_args(element), 1, element->count));
    return logdet ? ex_add(rest, ex_mul(n, ex_log(scalar)))
           : root ? ex_mul(rest, ex_unary(OP_SQRT, scalar))
                  : ex_div(rest, scalar);
}

static bool is_element(Expr *e, void *varying) {
    return e->op == OP_ELEMENT && expr_reads(e->args[0], *(const IdSet *)varying);
}

static Expr *take_out(Rewrite *r, Expr *e) {
    if (!expr_find(e, is_element, r->context))
        return e;
    if (e->op != OP_ELEMENT || (e = rewrite_arguments(r, e))->op != OP_ELEMENT)
        return NULL;
    OpenMatrix open = matrix_open(e->args[0]);
    Expr *cell = open.a, *scalar = peel_scalar(&cell, &open);
    bool pays =
        cell != open.a && !expr_reads(cell, *(const IdSet *)r->context) && expr_range(scalar).lowest >= 0;
    Expr *simpler = pays ? element_of_multiple(e, &open, scalar, cell) : NULL;
    return simpler ? simpler : e;
}

Program without_multiples(Program program, IdSet varying) {
    return program_rewrite(program, &(Rewrite){.rule = take_out, .context = &varying});
}
