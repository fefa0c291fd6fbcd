/* model.h: a model as loops over symbolic log densities.
 * After model_build, derived variables that depend on unknowns are inlined unless `stored`, every piece of a
 * random variable is wholly observed or wholly unknown, its plates are rectangular, and `checks` holds what
 * loading must verify of the data. Inspect with --dump model. */
#ifndef BMOD_MODEL_MODEL_H
#define BMOD_MODEL_MODEL_H
#include "compiler/ir/program.h"
#include "compiler/syntax/ast.h"
#include "compiler/syntax/diagnostics.h"
#include "runtime/base/options.h"
#include "runtime/model/inputs.h"

typedef struct Model Model;
typedef struct Variable Variable;
typedef struct Piece Piece;
typedef BM_LIST(Variable *) Variables;
typedef BM_LIST(Piece *) Pieces;

typedef struct {
    BmDataSet *data; /* Its name, and its labels if they are given or the data are bound. */
    Buffer *buffer;  /* Holds its size. */
    Expr *size;
} LabelSet;

typedef enum {
    SUPPORT_REAL,
    SUPPORT_INTEGER,
    SUPPORT_COUNTS, /* Whole numbers with a given total. */
    SUPPORT_ORDERED,
    SUPPORT_SIMPLEX,
    SUPPORT_ZERO_SUM,
    SUPPORT_COVARIANCE,
    SUPPORT_CORRELATION,
} SupportKind;

typedef struct {
    SupportKind kind;
    Expr *lower, *upper; /* Of each cell. */
    Exprs extents;       /* Of an array-valued node. */
    Expr *total;
    bool has_atom; /* A real number that may also be exactly 0, which no sampler of densities would find. */
} Support;

/* A random value. Each statement of `noise` stores one call of a random primitive in a placeholder buffer. */
typedef struct {
    Program noise;
    Expr *value; /* NULL if the distribution has no draw. */
} Draw;

/* A term of the log density or, if `hard`, a condition outside which the density is zero. */
typedef struct Factor {
    Exprs loops;
    Expr *guard;
    Expr *value;
    bool hard;
    Piece *piece; /* Whose density or support it is; or NULL. */
    Span span;
    const char *complaint; /* For when it fails: a message and the values of its marks. */
    Exprs evidence;
    /* If it is a condition on this variable's parameters that the data are expected to guarantee. While
     * nothing depends on the variable, it is checked after the draws and does not restrict them. */
    const Variable *expected_for;
    const struct Factor *written; /* The same before its rows were pooled; or NULL. */
} Factor;
typedef BM_LIST(Factor) Factors;

/* The nodes that one statement defines. */
struct Piece {
    Variable *variable;
    const AstStatement *source;
    Exprs loops;
    Expr *guard;
    Exprs node;   /* The loops over the cells of an array-valued random node. */
    Expr *cell;   /* The load of the cell defined. */
    Expr *value;  /* Of a derived cell; NULL if random. */
    Reads inputs; /* What it reads as written, with loops that follow the piece's own. */

    const char *family;
    bool observed, improper;
    bool from_library;
    Support support;
    Expr *logp;
    Expr *mean;           /* Only in a predictive model, and if the distribution has a formula for it. */
    Factors requirements; /* On the parameters; their loops follow the piece's own. */
    Draw draw;
    /* If it is `censored`: whether the real value lies above the one recorded, or below, and its limit above.
     */
    Expr *censored_right, *censored_left, *censored_upto;
    /* For a multivariate normal: the standard normal cell from the value; and a cell's mean and sd given
     * those before it, whose standard cells are in `standard`. A vector that sums to zero may have just a
     * `spread`. */
    Expr *whitened, *location, *spread;
    Buffer *standard;
    bool inlining;
    const char *advice; /* On the likely cause, for when it has no finite density; or NULL. */
};

typedef enum { VARIABLE_DATA, VARIABLE_UNKNOWN, VARIABLE_DERIVED } VariableKind;

struct Variable {
    const char *name;
    Span span;
    VariableKind kind; /* Data with missing cells under a `~` are unknown. */
    Buffer *values;
    Buffer *input; /* Its data as read; the same as `values` unless it is unknown or derived. */
    Buffer *mask;  /* Nonzero at its unknown or derived cells; NULL if that is all of them. */
    LabelSet *over[BM_MAX_RANK], *labels;
    Pieces pieces;
    bool has_missing;
    bool hidden; /* Random cells of one kind, of an array that also has other cells (parts.c). */
    bool stored;
    bool was_unknown; /* As the model was written (restate.h). */
    Expr *home;       /* Of a random scalar that has been rolled: the cell from which it is now derived. */
    SupportKind support;
    struct Definitions *definitions;
};

typedef enum { UPDATE_GIBBS, UPDATE_SLICE, UPDATE_NUTS, UPDATE_METROPOLIS, UPDATE_PROPOSAL } UpdateMethod;

typedef struct {
    Span span;
    Variables variables;
    UpdateMethod method;
    Piece *proposal; /* Its `cell` is the proposed value; its parameters may read the current one. */
} Update;

typedef struct {
    Buffer *buffer;
    int flags; /* BmArrayFlags */
    LabelSet *set;
    const char *sizes[BM_MAX_RANK]; /* As in BmDataArray. */
} Input;

typedef struct {
    const char *name;
    BmData *data;    /* Gives sizes and missing cells; may be NULL. */
    bool simulate;   /* Observed variables become unknowns. */
    bool as_network; /* Derived variables are all stored, and observed pieces too have a draw. */
    size_t rows;     /* With `simulate`: the first size that nothing else gives. */
    bool again;      /* The statements are a built model's, so what BUGS ones observe is settled. */
    bool predictive; /* Observed pieces have a draw, and so do nodes with missing cells. */
    bool normalised; /* Densities include even a `log_constant`, which is too costly for sampling. */
    /* If set, what a run is asked to keep. Constants among it, and `deviance`, become derived variables. */
    const BmStrings *keep;
    /* If set, it may change the pieces as written, before derived variables are computed or inlined. */
    void (*adjust)(Model *model, void *context);
    void *context;
} ModelOptions;

struct Model {
    Ir *ir;
    Diagnostics *diags;
    ModelOptions options;
    AstStatements statements;
    Variables variables;
    BM_LIST(LabelSet *) sets;
    BM_LIST(Input) inputs;
    BmInputs bound; /* Empty without data. */
    Factors factors;
    BM_LIST(Update) updates;
    Pieces followers; /* Give the hidden unknowns that are functions of others their values (restate.h). */
    Program checks;
    struct Lowering *lowering;
};

/* NULL after reporting errors. Imports must have been resolved. */
Model *model_build(Diagnostics *diags, AstStatements statements, ModelOptions options);
const char *model_text(const Model *model);

Variable *model_variable(const Model *model, const char *name);
bool variable_is_declared_data(const Variable *variable);
static inline bool support_is_discrete(SupportKind kind) {
    return kind == SUPPORT_INTEGER || kind == SUPPORT_COUNTS;
}
static inline Exprs piece_cells(const Piece *piece) {
    return exprs_join(piece->loops, piece->node);
}
/* True at the variable's unknown or derived cells. */
Expr *variable_has(const Variable *variable, Exprs indices);
/* "file:line:column: error: text", and the source line. */
const char *model_message(const Model *model, Span span, const char *severity, const char *text);

/* Adds the values of its loop indices to its complaint, unless that names a cell. */
Factor factor_with_position(Factor factor);

/* Whether the piece is location + scale * a standard normal, or the exponential of that. */
bool location_and_scale(const Piece *piece, Expr **location, Expr **scale);
/* The same for any noise over the whole line. The scale is right but for a constant. */
bool any_location_and_scale(const Piece *piece, Expr **location, Expr **scale);
/* Emits the draw's noise for each pass of the loops, and returns its value. */
Expr *draw_emit(Draw draw, Exprs loops, Expr *guard, Program *program);
#endif
