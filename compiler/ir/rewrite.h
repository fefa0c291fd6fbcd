/* rewrite.h: walking and rewriting expressions. Each visits a shared node once. */
#ifndef BMOD_IR_REWRITE_H
#define BMOD_IR_REWRITE_H
#include "compiler/ir/expr.h"

/* The first node, outermost first, that passes the test. Nodes under a reduction hold its bound index. */
Expr *expr_find(Expr *e, bool (*test)(Expr *e, void *context), void *context);
bool expr_contains(Expr *e, Expr *part);
bool exprs_are_data(Exprs list);

/* Replaces whole subexpressions, all at once. */
Expr *expr_substitute(Expr *e, Exprs from, Exprs to);
Expr *expr_replace(Expr *e, Expr *from, Expr *to);
Exprs exprs_substitute(Exprs list, Exprs from, Exprs to);
/* Makes loads from one buffer loads from another. */
Expr *expr_rename(Expr *e, const Buffer *from, Buffer *to);

/* A rewrite from the outside in. The rule returns a node's replacement, or NULL to have its arguments
 * rewritten. It never sees a bound index: a reduction's body comes with a new index that knows its limits. */
typedef struct Rewrite Rewrite;
struct Rewrite {
    Expr *(*rule)(Rewrite *rewrite, Expr *e);
    void *context;
    Exprs opened; /* The indices of the reductions around the current node. */
    ExprMap done;
};
Expr *rewrite(Rewrite *rewrite, Expr *e);
Expr *rewrite_arguments(Rewrite *rewrite, Expr *e);
/* The one that expr_rename does. */
Rewrite renaming(const Buffer *from, Buffer *to, BmArena *arena);

/* A reduction's body, in terms of a new index. */
Expr *reduction_open(Expr *e, Expr **index);

typedef struct {
    Expr *a, *b; /* One cell of each operand. */
    Exprs a_loops, b_loops;
    Exprs result_extents;
    Expr *row, *column;
    Expr *work; /* The doubles of scratch that the function needs. */
} OpenMatrix;
OpenMatrix matrix_open(Expr *e);
/* The ranks of a matrix function's operands and result; -1 where there is no second operand. */
typedef struct {
    int a, b, result;
} MatrixRanks;
MatrixRanks matrix_ranks(const BmMatrixFunction *matrix);

/* One place where an expression loads from a buffer. */
typedef struct {
    Expr *load;
    Exprs loops; /* Of the reductions around it. */
    Expr *guard; /* The branches around it that the data choose. */
} Read;
typedef BM_LIST(Read) Reads;
Reads expr_find_reads(Expr *e, IdSet buffers);
#endif
