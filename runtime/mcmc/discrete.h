/* discrete.h: exact draws of unknowns with finitely many values, numbered from 0.
 * Weights are logarithms of any magnitude; -inf and NaN mean impossible. Draws never allocate, and keep no
 * state from one to the next. */
#ifndef BMOD_MCMC_DISCRETE_H
#define BMOD_MCMC_DISCRETE_H
#include "runtime/base/arena.h"
#include "runtime/base/error.h"
#include "runtime/math/random.h"
#include <stdint.h>

/* A log weight this far below the peak adds nothing to a total. */
#define BM_LOST_IN_ROUNDING (-42.0)

/* Draws one of `values` values for each of `count` items. Value k of item i has the weight
 * log_weights[k * stride + i], which is overwritten. An item with no possible value gets a uniform draw;
 * returns how many there were. */
size_t bm_draw_indices(BmRng *rng, double *log_weights, size_t values, size_t count, size_t stride,
                       int32_t *drawn);
/* The same for one item; false if no value is possible. */
bool bm_draw_index(BmRng *rng, double *log_weights, size_t values, int32_t *drawn);
/* With the weights laid out as for bm_draw_indices, at a stride of `count`: the sum over the items of the log
 * of their total weight, and their normalised weights, in the same shape. Where `mask`, which may be NULL, is
 * 0 an item is left out and gets zeros. An item with no possible value gets zeros too, and makes the sum
 * -inf. All three arrays need room for seven doubles more. */
double bm_log_sum_items(const double *log_weights, size_t values, size_t count, const double *mask,
                        double *probabilities);
/* The same for one item, with no need of room. */
double bm_log_sum(const double *log_weights, size_t values, double *probabilities);

/* Joint draws, by eliminating variables forward and sampling them backward. */

/* One axis of a table. A negative `variable` fixes the axis at `value`. */
typedef struct {
    int32_t variable, value;
    size_t stride;
} BmScopeEntry;

/* Its log potential is arrays[array][offset + the sum over its scope of value * stride]. Factors may share a
 * table, and a scope may be empty or name a variable twice. */
typedef struct {
    const BmScopeEntry *scope;
    uint32_t arity, array;
    size_t offset;
    bool plain; /* The array holds the potentials themselves. What is not a positive number counts as 0. */
} BmDiscreteFactor;

typedef struct {
    size_t variable_count, factor_count;
    const int32_t *sizes; /* Of each variable; at least 1. */
    const BmDiscreteFactor *factors;
} BmDiscreteGraph;

typedef struct {
    double largest_table, total_cells; /* Of a refused plan: as far as planning had got. */
} BmJointCost;

typedef struct BmJointPlan BmJointPlan; /* Read-only, so chains share it. */
typedef struct BmJoint BmJoint;         /* One chain's scratch. */

/* Keeps nothing of `graph`. Fills in `cost`, and fails if a table would pass `max_table` cells or the memory
 * is not there. Takes linear time on chains and trees. */
const BmJointPlan *bm_joint_plan(BmArena *arena, const BmDiscreteGraph *graph, size_t max_table,
                                 BmJointCost *cost, BmError *error);
/* NULL if the memory is not there. */
BmJoint *bm_joint_new(BmArena *arena, const BmJointPlan *plan);
/* Returns the log of the sum of the potentials over all assignments; -inf if none is possible. */
double bm_joint_eliminate(BmJoint *joint, const double *const *arrays);
/* Draws every variable given the last elimination, which must have returned a finite value. */
void bm_joint_draw(const BmJoint *joint, BmRng *rng, int32_t *drawn);
/* Likewise, adds to adjoints[array][cell] the cell's probability, once for each factor that has it. That is
 * the derivative of the log sum by the log potential; for a plain potential it is divided by that. */
void bm_joint_expect(BmJoint *joint, double *const *adjoints);
#endif
