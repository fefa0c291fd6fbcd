#include "compiler/ir/print.h"

#include "compiler/ir/range.h"

#include "compiler/ir/system.h"

#include <math.h>
#include <string.h>

enum { MOST_NODES = 400 };
typedef enum {
    LEVEL_IF,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_COMPARE,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
    LEVEL_POWER,
    LEVEL_ATOM
} Level;

static const struct {
    const char *text;
    Level level;
} spellings[] = {
    [OP_ADD] = {" + ", LEVEL_SUM},
    [OP_SUBTRACT] = {" - ", LEVEL_SUM},
    [OP_MULTIPLY] = {" * ", LEVEL_PRODUCT},
    [OP_WEIGHT] = {" * ", LEVEL_PRODUCT},
    [OP_DIVIDE] = {" / ", LEVEL_PRODUCT},
    [OP_MODULO] = {" % ", LEVEL_PRODUCT},
    [OP_POWER] = {"^", LEVEL_POWER},
    [OP_MIN] = {"min", LEVEL_ATOM},
    [OP_MAX] = {"max", LEVEL_ATOM},
    [OP_LESS] = {" < ", LEVEL_COMPARE},
    [OP_LESS_EQUAL] = {" <= ", LEVEL_COMPARE},
    [OP_EQUAL] = {" == ", LEVEL_COMPARE},
    [OP_AND] = {" && ", LEVEL_AND},
    [OP_OR] = {" || ", LEVEL_OR},
    [OP_NOT] = {"!", LEVEL_SIGN},
    [OP_NEGATE] = {"-", LEVEL_SIGN},
    [OP_ABS] = {"abs", LEVEL_ATOM},
    [OP_SQRT] = {"sqrt", LEVEL_ATOM},
    [OP_FLOOR] = {"floor", LEVEL_ATOM},
    [OP_CEIL] = {"ceil", LEVEL_ATOM},
    [OP_ROUND] = {"round", LEVEL_ATOM},
    [OP_EXP] = {"exp", LEVEL_ATOM},
    [OP_LOG] = {"log", LEVEL_ATOM},
    [OP_LOG1P] = {"log1p", LEVEL_ATOM},
    [OP_SOFTPLUS] = {"softplus", LEVEL_ATOM},
    [OP_LOGISTIC] = {"logistic", LEVEL_ATOM},
    [OP_SUM] = {"sum", LEVEL_ATOM},
    [OP_PRODUCT] = {"prod", LEVEL_ATOM},
    [OP_LARGEST] = {"max", LEVEL_ATOM},
    [OP_SMALLEST] = {"min", LEVEL_ATOM},
};

typedef struct {
    BmArena *arena;
    int nodes_left;
} Printer;

static const char *text_at(Printer *p, Expr *e, Level least);

static const char *list_text(Printer *p, Exprs list) {
    const char *text = "";
    BM_EACH(e, list)
        text = bm_format(p->arena, "%s%s%s", text, *text ? ", " : "", text_at(p, *e, LEVEL_IF));
    return text;
}

static const char *indexed(Printer *p, const char *name, Exprs indices) {
    return indices.count ? bm_format(p->arena, "%s[%s]", name, list_text(p, indices)) : name;
}

static const char *matrix_text(Printer *p, Expr *e) {
    if (ode_system_of(e->matrix))
        return "ode(...)";
    const char *a = text_at(p, e->args[0], LEVEL_IF);
    if (matrix_ranks(e->matrix).b < 0)
        return bm_format(p->arena, "%s(%s)", e->matrix->name, a);
    return bm_format(p->arena, "%s(%s, %s)", e->matrix->name, a, text_at(p, e->args[1], LEVEL_IF));
}

static const char *extent_text(Printer *p, Expr *e) {
    if (e->name)
        return e->name;
    return bm_format(p->arena, "extent(%s, %g)", e->buffer->name, e->number + 1);
}

static const char *operator_text(Printer *p, Expr *e, Level *level) {
    const char *symbol = spellings[e->op].text;
    Expr *a = e->args[0], *b = e->args[e->count - 1];
    *level = spellings[e->op].level;
    if (op_is_reduction(e->op))
        return bm_format(p->arena, "%s(%s for %s in %s..%s)", symbol, text_at(p, a, LEVEL_OR), b->name,
                         text_at(p, e->args[1], LEVEL_SUM), text_at(p, e->args[2], LEVEL_SUM));
    if (*level == LEVEL_ATOM)
        return bm_format(p->arena, "%s(%s)", symbol, list_text(p, expr_args(e)));
    if (e->count == 1)
        return bm_format(p->arena, "%s%s", symbol,
                         text_at(p, a, e->op == OP_NOT ? LEVEL_SIGN : LEVEL_PRODUCT));
    if (e->op == OP_ADD && b->op == OP_CONSTANT && b->number < 0)
        symbol = " - ", b = ex_neg(b);
    bool associative = !strcmp(symbol, " + ") || (!strcmp(symbol, " * ") && b->op != OP_MODULO);
    const char *left = text_at(p, a, *level + (e->op == OP_POWER || *level == LEVEL_COMPARE));
    return bm_format(p->arena, "%s%s%s", left, symbol, text_at(p, b, *level + !associative));
}

static const char *node_text(Printer *p, Expr *e, Level *level) {
    e = expr_unfloored(e);
    switch (e->op) {
    case OP_CONSTANT:
        *level = e->number < 0 ? LEVEL_SIGN : LEVEL_ATOM;
        return bm_format(p->arena, "%.6g", e->number);
    case OP_INDEX: return e->name;
    case OP_LOAD: return indexed(p, e->buffer->name, expr_args(e));
    case OP_EXTENT: return extent_text(p, e);
    case OP_FROZEN:
    case OP_CLAMP: return node_text(p, e->args[0], level);
    case OP_CALL: return bm_format(p->arena, "%s(%s)", e->function->name, list_text(p, expr_args(e)));
    case OP_MATRIX: return matrix_text(p, e);
    case OP_ELEMENT: return indexed(p, matrix_text(p, e->args[0]), exprs_part(expr_args(e), 1, e->count));
    case OP_SELECT: {
        *level = LEVEL_IF;
        const char *condition = text_at(p, e->args[0], LEVEL_OR), *taken = text_at(p, e->args[1], LEVEL_OR);
        return bm_format(p->arena, "if %s then %s else %s", condition, taken,
                         text_at(p, e->args[2], LEVEL_IF));
    }
    default: return operator_text(p, e, level);
    }
}

static const char *text_at(Printer *p, Expr *e, Level least) {
    if (p->nodes_left-- <= 0)
        return "...";
    Level level = LEVEL_ATOM;
    const char *text = node_text(p, e, &level);
    return level < least ? bm_format(p->arena, "(%s)", text) : text;
}

const char *expr_text(Expr *e) {
    return text_at(&(Printer){e->ir->arena, MOST_NODES}, e, LEVEL_IF);
}

const char *loops_text(Ir *ir, Exprs loops) {
    const char *text = "";
    BM_EACH(index, loops)
        text = bm_format(ir->arena, "%s%s%s in %s..%s", text, *text ? ", " : "for ", (*index)->name,
                         expr_text((*index)->lower), expr_text((*index)->upper));
    return text;
}

static const char *action_text(Ir *ir, const Statement *s, int indent) {
    static const char *const assignments[] = {"=", "+=", "max=", "min=", "+= log"};
    static const char *const services[] = {"allocate", "report", "notice", "barrier", "instance",
                                           "read",     "write",  "order",  "keep",    "refine"};
    const char *args = list_text(&(Printer){ir->arena, MOST_NODES}, s->args);
    switch (s->kind) {
    case STATEMENT_CLEAR: return bm_format(ir->arena, "clear %s", s->target->buffer->name);
    case STATEMENT_SERVICE: return bm_format(ir->arena, "%s(%s)", services[s->service], args);
    case STATEMENT_MATRIX: return bm_format(ir->arena, "%s(%s)", s->matrix->name, args);
    case STATEMENT_ADJOINT: return bm_format(ir->arena, "adjoint of %s(%s)", s->matrix->name, args);
    case STATEMENT_SEQUENCE:
        return bm_format(ir->arena, "%s {\n%s%*s}", s->backward ? "backward" : "in order",
                         program_text(ir, s->body, indent + 2), indent, "");
    default:
        return bm_format(ir->arena, "%s %s %s", expr_text(s->target), assignments[s->kind],
                         expr_text(s->value));
    }
}

const char *program_text(Ir *ir, Program program, int indent) {
    const char *text = "";
    BM_EACH(s, program) {
        const char *loops = loops_text(ir, s->loops);
        const char *guard = expr_is(s->guard, 1) ? "" : bm_format(ir->arena, "if %s: ", expr_text(s->guard));
        text = bm_format(ir->arena, "%s%*s%s%s%s%s\n", text, indent, "", loops, *loops ? ": " : "", guard,
                         action_text(ir, s, indent));
    }
    return text;
}
