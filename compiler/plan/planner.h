/* planner.h: what the builders of steps share. */
#ifndef BMOD_PLAN_PLANNER_H
#define BMOD_PLAN_PLANNER_H
#include "compiler/algebra/conjugacy.h"
#include "compiler/algebra/hoist.h"
#include "compiler/plan/plan.h"

/* Up to this many numbers make a small block. */
enum { SMALL_BLOCK = 12 };
/* The runtime tries a fitted proposal up to about this dimension. */
enum { FITTED_DIMENSION = 30 };
/* Past this dimension a hierarchy is left to NUTS. */
enum { FUNNEL_DIMENSION = 10 };

typedef struct {
    Factor condition;
    Bound bound;
} Bounding;
typedef BM_LIST(Bounding) Boundings;

typedef struct Unknown Unknown;
typedef BM_LIST(Unknown *) Unknowns;

/* A random variable that some step must draw, and its neighbourhood. */
struct Unknown {
    Variable *variable;
    double size;
    IdSet varying;      /* Its values and those of its stored descendants. */
    Factors factors;    /* The soft ones that read those. */
    Boundings bounds;   /* The hard ones that just bound one of its cells. */
    Factors conditions; /* The other hard ones. */
    Conditional conditional;
    size_t number;       /* Its place among the planner's unknowns. */
    Unknowns neighbours; /* The others that share a factor with it. */
    bool random_effect;  /* It is integrated out of a mode or a Laplace approximation. */
};

typedef struct Planner {
    Plan *plan;
    Model *model;
    Ir *ir;
    Factors factors;   /* Those that bear on the posterior. */
    Unknowns unknowns; /* Parents before children. */
    Variables stored;  /* Derived variables that those factors read. */
    Pieces late;       /* Drawn or computed after each sweep. */
    Stage load;
    bool alone; /* Nothing but the move being emitted changes what that move reads. */
    Expr *total, *always;
} Planner;

/* plan.c */
Planner planner_new(Model *model, PlanOptions options);

/* underflow.c: the log density of a node of `own`, which may be NULL, made safe where a parent underflows. */
Expr *with_floored_parents(Expr *logp, const Variable *own);

/* unknowns.c */
void find_unknowns(Planner *p);
Unknowns unknowns_of(Planner *p, Unknown *one);
Unknowns unknowns_join(Planner *p, Unknowns first, Unknowns second);
Unknowns unknowns_that(Planner *p, Unknowns unknowns, bool (*test)(const Unknown *u));
bool unknowns_have(Unknowns unknowns, const Unknown *unknown);
/* Their values, and with `varying` those of their stored descendants too. */
IdSet unknowns_values(Planner *p, Unknowns unknowns);
IdSet unknowns_varying(Planner *p, Unknowns unknowns);
Variables unknowns_variables(Planner *p, Unknowns unknowns);
double unknowns_size(Unknowns unknowns);
/* Whether it is the density of a continuous unknown that is no datum. */
bool is_prior(const Factor *factor);
bool factor_reads(const Factor *factor, IdSet buffers);
Factors factors_reading(Planner *p, Factors factors, IdSet buffers);
static inline bool is_discrete(const Unknown *unknown) {
    return support_is_discrete(unknown->variable->support);
}
bool is_parent(const Unknown *parent, const Unknown *child);
bool is_ancestor(const Planner *p, const Unknown *ancestor, const Unknown *child);

/* steps.c */
Step *step_new(Planner *p, BmStepKind kind, Unknowns moved);
/* Marks the steps from this one on as backups, and drops their explanations. */
void make_backups(Planner *p, size_t first_step, size_t first_explanation);
/* These put something in the image, and return the number by which a payload names it. A `hot` kernel runs in
 * every sweep. */
int32_t image_kernel(Planner *p, const Step *step, const char *role, Program program, bool hot);
int32_t image_array(Planner *p, Buffer *buffer);
BmMasked image_cells(Planner *p, Buffer *values, Buffer *mask);
BmWords image_words(Planner *p, const void *items, size_t count, size_t size);
#define IMAGE_LIST(p, list) image_words((p), (list).items, (list).count, sizeof *(list).items)
#define IMAGE_PAYLOAD(p, step, own) ((step)->info.payload = image_words((p), &(own), 1, sizeof(own)))
static inline int32_t buffer_number(const Buffer *buffer) {
    return buffer ? (int32_t)buffer->id : BM_NONE;
}
const char *names_text(Ir *ir, Variables variables);
void explain(Planner *p, Unknowns unknowns, const char *method, const char *family, const char *reason);
/* A factor's contribution to the log density: for a hard one, 0 or minus infinity. */
Expr *factor_term(const Factor *factor, IdSet varying);
void emit_factors(Program *program, Factors factors, IdSet varying, Expr *target);
/* Stores a value, kept inside the variable's range, and its logarithm if that is kept. */
void emit_assign(Program *program, Exprs loops, Expr *guard, Expr *cell, Expr *value);
/* Recomputes the stored variables among `varying`. */
void emit_descendants(Planner *p, Program *program, IdSet varying);
Pieces stored_pieces(Planner *p, IdSet varying);
/* The same after the runtime has written values, so logarithms too. */
void emit_refresh(Planner *p, Program *program, IdSet varying);
/* Hoists out of a step's inner program, unless the plan is generic. */
Program hoist_step(Planner *p, Program program, IdSet varying, Stage *prepare);
Program hoist_sweep(Planner *p, Program program);

/* limits.c */
typedef struct {
    Exprs loops; /* Over the variable's cells. */
    Expr *lower, *upper;
    Program tables; /* Computes what they read. */
} Limits;
Limits find_limits(Planner *p, const Variable *variable, Boundings bounds);
static inline Expr *limit_at(Limits limits, Expr *limit, Expr *cell) {
    return expr_substitute(limit, limits.loops, expr_args(cell));
}
/* Whether each of its cells lies within its own support. */
Factor support_condition(Planner *p, const Variable *variable);
/* The smooth map from the real line to between the limits, its log derivative and its inverse. */
Expr *constrained(Expr *free, Expr *lower, Expr *upper);
Expr *constrained_log_jacobian(Expr *free, Expr *lower, Expr *upper);
Expr *unconstrained(Expr *value, Expr *lower, Expr *upper);

/* coordinates.c */
typedef struct {
    Buffer *values, *free, *free_mask, *gradient;
    Buffer *centred, *spread, *expected, *precision, *information; /* As in BmCoordinateArray. */
} CoordinateArray;
typedef struct {
    BM_LIST(CoordinateArray) arrays;
    IdSet varying;
    Program constrain, unconstrain;
    Program density;      /* Adds the log Jacobian, and the densities that non-centring replaces. */
    Program log_jacobian; /* For checking. */
    Program spreads;
    Factors factors; /* What else reads the variables. */
    Variables non_centred;
} Coordinates;
/* Whether each cell follows from earlier ones, and not linearly, even on a log scale. Non-centred, a small
 * change early on may then throw all the rest far off. */
bool recurs_nonlinearly(const Unknown *u);
typedef enum { NON_CENTRE_NONE, NON_CENTRE_STABLE, NON_CENTRE_ALL } NonCentring;
/* No coordinate depends on the `hidden` buffers, which the step sums out or moves in another way. */
Coordinates make_coordinates(Planner *p, Unknowns unknowns, IdSet hidden, NonCentring non_centring);
/* What is added to every cell of `u` where it is used, or 0. It reads only others in the block. */
Expr *intercept_of(Planner *p, const Unknown *u, Unknowns block);
/* `sums` are hoisted ones, to be done on each visit. */
BmCoordinatesInfo image_coordinates(Planner *p, const Step *step, const Coordinates *c, BmMethod method,
                                    Program sums);
/* A library transform's clause, such as "from" for simplex_from, of the node's cells in `buffer`. */
Expr *node_transform(Planner *p, const Piece *piece, const char *clause, Buffer *buffer);

/* locals.c */
/* A part of a factor, and the distinct cells of the targets that it reads. */
typedef struct {
    Factor factor;
    Reads cells;
    bool reads_all; /* Through a stored variable, or an index that is itself a target. */
} Local;
typedef BM_LIST(Local) Locals;
typedef struct {
    Locals locals;
    Factors rest; /* The parts of the soft factors that do not vary with the targets. */
} LocalTerms;
LocalTerms local_terms(Planner *p, Unknowns targets);
Locals unknown_locals(Planner *p, const Unknown *unknown, bool with_bounds);
bool local_is_single(const Local *local);
/* Whether no term reads two of its cells. */
bool cells_are_independent(Planner *p, const Unknown *unknown);
/* Whether some term reads one of its cells and another, or another discrete unknown. */
bool has_discrete_company(Planner *p, const Unknown *unknown);

/* describe.c */
const char *conditional_text(Planner *p, const Unknown *unknown);
const char *obstacle_text(Planner *p, Unknowns unknowns);
const char *normal_terms_text(Planner *p, Unknowns block);
const char *family_name(const Conditional *conditional);

/* whole.c, starts.c: the kernels of the model as a whole. */
void plan_forward(Planner *p);
void plan_model_kernels(Planner *p);
Program start_program(Planner *p);
void set_model_kernel(Planner *p, BmModelKernel role, Program program);
/* finish.c */
void finish_plan(Planner *p);
#endif
