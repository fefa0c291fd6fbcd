/* steps.h: the steps of a sweep, as an image describes them. Each kind has a payload of its own, which a
 * builder in compiler/plan writes and a BmStepType in runtime/model reads. As in image.h, every field is an
 * array's or a kernel's number (or BM_NONE), a run of words, or a small whole number. */
#ifndef BMOD_STEPS_H
#define BMOD_STEPS_H
#include "runtime/include/image.h"

/* Each row names a BmStepKind and its BmStepType. */
#define BM_STEP_KINDS(KIND)                                                                                  \
    KIND(BM_STEP_DRAW, bm_draw_type)                                                                         \
    KIND(BM_STEP_NORMAL, bm_normal_type)                                                                     \
    KIND(BM_STEP_ENUMERATE, bm_enumerate_type)                                                               \
    KIND(BM_STEP_JOINT, bm_joint_type)                                                                       \
    KIND(BM_STEP_BLOCK, bm_block_type)                                                                       \
    KIND(BM_STEP_FIELD, bm_field_type)                                                                       \
    KIND(BM_STEP_ELEMENTWISE, bm_elementwise_type)                                                           \
    KIND(BM_STEP_PROPOSAL, bm_proposal_type)

#define BM_NAME_KIND(kind, type) kind,
typedef enum { BM_STEP_KINDS(BM_NAME_KIND) } BmStepKind;

typedef enum {
    BM_STEP_ALONE = 1,       /* No other step changes what it reads. */
    BM_STEP_BACKUP = 2,      /* Runs only if the last step that is not a backup is mostly rejected. */
    BM_STEP_FORWARD = 4,     /* Draws what no observation depends on. */
    BM_STEP_MAY_BE_TIED = 8, /* It draws some discrete unknowns apart from others that share their factors. */
    BM_STEP_UNREAD = 16,     /* A redraw that no step reads, so that it is needed only if it is reported. */
    BM_STEP_SUMS = 32, /* A redraw whose tables the step before fills, and which gives that step their sum. */
    BM_STEP_APPROXIMATE = 64, /* A block that is drawn from a Laplace approximation. */
    BM_STEP_SELDOM = 64,      /* A backup that also runs in one sweep of BM_SELDOM in any case. */
    BM_STEP_REQUESTED = 128,  /* By an `update` statement. */
} BmStepFlag;
enum { BM_SELDOM = 8 };

/* The cells of an array at which the mask is nonzero. */
typedef struct {
    int32_t values, mask;
} BmMasked;

typedef struct {
    int32_t kind, flags;
    int32_t title;      /* Its variables, for messages. */
    BmWords moved;      /* BmMasked: the unknowns that it changes. */
    BmWords shown;      /* With BM_STEP_UNREAD: the arrays whose reported values rest on it. */
    int32_t violations; /* A kernel that counts the broken constraints that the step ignored. */
    int32_t n_redraws;  /* This many steps after it redraw what it summed out. */
    BmWords payload;
} BmStepInfo;

/* BM_STEP_DRAW: a draw from a known family. */
typedef struct {
    int32_t draw;
    int32_t conditional; /* For checking: the log density of that draw. */
} BmDrawInfo;

/* A table of log densities, and where the derivatives of their sum or integral go. */
typedef struct {
    int32_t values, adjoint;
} BmTableInfo;

/* Terms of a quadratic form. `rows` and `columns` hold positions from 1 in two of its arrays, or 0. Linear
 * terms have no columns. */
typedef struct {
    BmTableInfo table;
    int32_t rows, columns, row_target, column_target;
} BmEntries;

/* A normal log density, in the distances of some cells from the pilot. */
typedef struct {
    BmWords cells, pilots; /* BmMasked */
    BmWords entries;       /* BmEntries */
} BmQuadraticInfo;

/* BM_STEP_NORMAL: a jointly normal block. Here and below, `tables` is absent with BM_STEP_SUMS. */
typedef struct {
    BmQuadraticInfo quadratic;
    int32_t tables, commit;
    BmWords shown; /* BmWords: for each of its arrays, as in BmStepInfo. */
} BmNormalInfo;

/* An unknown with few values. */
typedef struct {
    BmMasked cells;
    int32_t first;       /* The lowest value: one for all cells, or one for each. */
    BmTableInfo weights; /* [value, cell] */
    int32_t level;       /* No term is in the weights, which are left unfilled. */
    int32_t truncated;   /* There are higher values than the table holds, whose weight must be negligible. */
} BmFiniteInfo;

/* BM_STEP_ENUMERATE: independent discrete cells. */
typedef struct {
    BmFiniteInfo variable;
    int32_t tables, commit;
} BmEnumerateInfo;

/* A table of potentials, [value, value, ..., instance]. */
typedef struct {
    BmTableInfo table;
    int32_t plain; /* It holds the potentials themselves, and not their logarithms. */
} BmPotentials;

/* BM_STEP_JOINT: dependent discrete cells, by elimination. */
typedef struct {
    BmWords variables; /* BmFiniteInfos */
    BmWords terms;     /* BmPotentials */
    int32_t tables, commit;
} BmJointInfo;

typedef enum {
    BM_METHOD_AUTOMATIC,
    BM_METHOD_SLICE,
    BM_METHOD_METROPOLIS,
    BM_METHOD_NUTS,
    BM_METHOD_DISCRETE_SLICE,
    BM_METHOD_EACH_VALUE,
} BmMethod;

/* An unknown's unconstrained coordinates, and companions with the same extents. */
typedef struct {
    int32_t values;
    BmMasked free, gradient;
    /* Adaptive non-centring: a cell is its location plus `spread` times its coordinate, both of which allow
     * for a pseudo-observation with this precision and this precision times mean. If that were exact, the
     * coordinate's gradient would be `expected`. */
    int32_t centred, spread, expected, precision, information;
    int32_t lowest; /* Of a count: a number, and no array. */
} BmCoordinateArray;

typedef struct {
    BmWords arrays; /* BmCoordinateArrays */
    int32_t method;
    int32_t prepare;      /* Hoisted sums, and the coordinates of the current values. */
    int32_t commit;       /* Values from coordinates. */
    int32_t log_jacobian; /* For checking. */
} BmCoordinatesInfo;

/* BM_STEP_BLOCK: continuous unknowns that move together. */
typedef struct {
    BmCoordinatesInfo coordinates;
    int32_t density;
    int32_t gradient;   /* Gives the density too, unless redraws sum tables: then it follows `density`. */
    int32_t violations; /* Counts the broken conditions on its counts, which the density leaves out. */
    int32_t
        smooth; /* A scalar, or BM_NONE. While it is 1, the density does not round real numbers to counts. */
} BmBlockInfo;

/* The payload of the one block of a plan that is not for MCMC. */
typedef struct {
    BmBlockInfo block;
    int32_t violations; /* Counts the broken conditions on its counts, which the density leaves out. */
    int32_t prior;      /* The log density of the parameters' priors. */
    BmWords effects;    /* Arrays: the random effects among its unknowns, for Laplace's method. */
} BmEstimationInfo;

/* BM_STEP_FIELD: a latent field that is nearly normal, with the few unknowns that govern it. */
typedef struct {
    BmCoordinatesInfo coordinates; /* Of those few. */
    BmQuadraticInfo quadratic;     /* The normal approximation to the field given them. */
    int32_t form;                  /* Fills its tables, and those of `gradient`. */
    int32_t gradient;              /* The log density, and its derivatives by the field. */
    BmWords gradients;             /* BmMasked */
    int32_t learn, rate; /* Moves the pseudo-observations by this share towards the current curvature. */
    BmWords zero_sums;   /* For each of the quadratic's arrays: whether its cells sum to zero. */
} BmFieldInfo;

/* BM_STEP_ELEMENTWISE: cells that are independent within each colour. */
typedef struct {
    int32_t method;
    int32_t lower, upper;
    int32_t logp; /* One density for each cell. */
    int32_t prepare, density, commit;
    BmWords terms;          /* Each term's list of instances. */
    BmWords term_costs;     /* Of one instance, in operations. */
    int32_t ranges;         /* [term, first or last]: the current colour's part of each list. */
    int32_t one_at_a_time;  /* Some term, left in the total, may read any cell. */
    int32_t under_equation; /* An equation ties its whole numbers. */
} BmElementwiseInfo;

/* BM_STEP_PROPOSAL: Metropolis-Hastings. */
typedef struct {
    BmMasked proposed;
    int32_t propose; /* Also gives the logarithm of the Hastings ratio. */
    int32_t outside; /* Counts the proposed cells that lie outside the support. */
    int32_t prepare, density, commit;
    int32_t once_per_cell; /* A sweep makes as many proposals as there are cells. */
} BmProposalInfo;
#endif
