/* range.h: what can be proved about an expression's value without the data.
 * The proofs are of real arithmetic: exp(x) counts as positive, though a double may underflow. */
#ifndef BMOD_IR_RANGE_H
#define BMOD_IR_RANGE_H
#include "compiler/ir/expr.h"

#include <float.h>
#include <math.h>

#define ANY_VALUE ((Range){-INFINITY, INFINITY, false})
/* The lowest value of anything that is positive. */
#define BARELY_POSITIVE DBL_MIN

Range expr_range(Expr *e);
Range range_union(Range a, Range b);
static inline bool expr_is_positive(Expr *e) {
    return expr_range(e).lowest > 0;
}
bool proves_at_most(Expr *a, Expr *b);
/* The condition without the parts that are sure to hold; a constant if it is settled. */
Expr *condition_unproved(Expr *e);

/* A lower or upper limit in terms of the data and the loop indices, or an infinity. */
Expr *expr_data_limit(Expr *e, bool upper);
/* A positive cell, kept high enough that a count divided by it is finite; and the cell again, or else `e`. */
#define SAFELY_POSITIVE 1e-290
static inline Expr *ex_floored(Expr *load) {
    return ex_binary(OP_MAX, load, ex_number(load->ir, SAFELY_POSITIVE));
}
static inline Expr *expr_unfloored(Expr *e) {
    return e->op == OP_MAX && e->args[0]->op == OP_LOAD && expr_is(e->args[1], SAFELY_POSITIVE) ? e->args[0]
                                                                                                : e;
}
#endif
