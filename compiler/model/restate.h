/* restate.h: other ways to write a model, with the same posterior, in which the samplers can do more. Some
 * add hidden unknowns, and all that the model reports keeps its name and its distribution. */
#ifndef BMOD_MODEL_RESTATE_H
#define BMOD_MODEL_RESTATE_H

#include "compiler/model/model.h"

/* What was written out one by one becomes the arrays and loops that it might have been. Many like scalars
 * become the cells of one array, many like statements one loop, and many like terms one sum. */
void roll_model(Model *model);
/* A recurrence that adds normal increments, x[t] = f(x) + c * e[t], becomes one of normal levels, x[t] ~
 * normal(...), from which the increments are derived. Each term then reads few cells, and not all the
 * earlier. */
void sample_levels(Model *model);
/* A count of the indicators so far, as in "has not yet been born", becomes an unknown with a cell for each
 * step. Each term then reads few cells, so that the whole chain can be summed out. */
void carry_prefixes(Model *model);
/* The cells of a latent count whose outcomes are all missing become a hidden unknown of their own, which can
 * be drawn forward. Their prior alone may put them beyond any window or walk. */
void set_unseen_counts_apart(Model *model);
/* Rows that agree in all that a factor reads become one row with a weight, where the data at hand have enough
 * repeats. It stays right for other data. */
void pool_rows(Model *model);
/* Products with data that are zero throughout go. This alone is right only for the data at hand. */
void drop_zero_terms(Model *model);
/* A probability that is 1 but for rounding, as the last of b[t] / (1 - sum(b[1..t - 1])) is, counts as 1. */
void allow_rounding(Model *model);

/* Whether an `update` statement names it, so that it must stay as it is. */
bool variable_is_updated(const Model *model, const Variable *variable);
#endif
