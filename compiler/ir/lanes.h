/* lanes.h: which loops run across vector lanes, and how their passes reach memory. */
#ifndef BMOD_IR_LANES_H
#define BMOD_IR_LANES_H
#include "compiler/ir/nest.h"

/* The place among the statement's loops of the one to run across lanes, or SIZE_MAX. */
size_t choose_lane(const Statement *s);
/* For a reduction that is in no vector loop. */
bool reduction_has_lanes(Expr *reduction);
/* False if a vector loop does so little but gather and scatter that scalar code is as quick. */
bool lanes_pay(const Nest *loop);

/* Where a load's cell lies in each pass, compared with the pass before. */
typedef enum { ACCESS_SAME, ACCESS_NEXT, ACCESS_PREVIOUS, ACCESS_IRREGULAR } Access;
Access access_along(const Expr *load, const Expr *index);
/* The load's dimension that comes k-th in memory, slowest first. */
static inline size_t dimension_at(const Expr *load, size_t k) {
    return load->buffer->by_column ? load->count - 1 - k : k;
}

/* What one pass of a vector loop does. */
typedef struct {
    Exprs gathers;  /* The irregular loads that a scalar loop can make beforehand, */
    Nests scatters; /* and the stores that one can make afterwards. */
    double operations;
} LaneWork;
LaneWork loop_work(const Nest *loop);
/* Whether it only adds, and at times to cells that the data choose. */
bool loop_only_scatters(const Nest *loop);
LaneWork reduction_work(Expr *reduction);
#endif
