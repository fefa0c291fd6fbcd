/* lowering.h: what the passes from syntax tree to Model share. Statements may come in any order, so a name
 * is lowered when it is first used. */
#ifndef BMOD_MODEL_LOWERING_H
#define BMOD_MODEL_LOWERING_H
#include "compiler/model/value.h"

typedef struct Binding Binding;

/* Where an expression stands. */
typedef struct {
    Model *model;
    Binding *scope;
    Exprs loops;
    Expr *guard;       /* The branches around it. */
    Value chosen;      /* In a branch that an array of conditions chooses: the elements that take it. */
    Draw *draw;        /* Collects random calls; NULL where there may be none. */
    size_t draw_depth; /* The loops before this are the draw's plate. */
    Span site;         /* Inside the library: the user's call, which errors point at. */
    bool in_mean;      /* In the `mean` of a `dist`. */
    bool library;
    bool copied; /* In a definition that the translation from BUGS supplied: errors point at `site` too. */
} Context;

typedef enum { UNVISITED, VISITING, VISITED } Progress;

struct Binding {
    const char *name;
    Value value;
    Binding *next;
    const AstExpr *range; /* Of a loop's index. */
    /* Of a `let`, lowered at first use. */
    const AstExpr *expression;
    const Context *context;
    Progress progress;
    size_t resolving;
    size_t uses_in_branches;
};

/* A statement and the block that it stands in. A block's loops are lowered at first use. */
typedef struct Block {
    const AstStatement *loop;
    struct Block *outer;
    Context context;
    Progress progress;
    bool failed;
} Block;
typedef struct {
    const AstStatement *statement;
    Block *block;
} Placed;
typedef BM_LIST(Placed) Placeds;

typedef struct Definitions {
    const AstStatement *declaration; /* `data` */
    Placeds statements;
    Progress progress;
    bool has_shape, failed;
    bool read_early; /* By a recurrence, before its shape was known. */
    Variables parts; /* The hidden arrays of its random cells. */
    bool apart;      /* Of a hidden array: the cells that no `~` of its own reaches are never read. */
    Buffer *gaps;    /* 1 where its data are missing; made at first use. */
    LabelSet *suggested[BM_MAX_RANK]; /* Labels for its results, where nothing indexes it by label. */
} Definitions;

/* A top-level name: a variable, a set, or a size that the data give. */
typedef struct {
    Variable *variable;
    LabelSet *set;
    Expr *size;
} Global;

/* An index, or something else that the data must make true. */
typedef struct {
    Factor condition;
    Expr *index, *extent;
    bool clamped; /* Its use is safe whatever its value is. */
} Obligation;

typedef struct {
    const AstStatement *statement;
    bool library;
    const char *unread; /* Its text, as long as the statement has only its kind and name. */
    size_t length;
} Definition;

/* An index that is no label. The array's set may be settled only by a later statement. */
typedef struct {
    const AstExpr *at;
    Context context;
    Value position;
    LabelSet *set; /* If NULL, that of this dimension of the variable. */
    Variable *variable;
    size_t dimension;
} NumericIndex;

typedef struct Lowering {
    BmNames names;
    BM_LIST(Global) globals;
    BM_LIST(Definition) definitions; /* Functions and distributions, the user's first. */
    Block *top;
    Placeds others;    /* require, factor, update, and `~` on an expression */
    Pieces loose;      /* `~` on an expression of the data */
    Pieces statements; /* require and factor, as far as what they read */
    BM_LIST(Obligation) obligations;
    BM_LIST(NumericIndex) numeric_indices;
    BM_LIST(struct Schedule) schedules;
    BM_LIST(struct KnownOde) odes;
    size_t depth, work, resolving; /* Expressions and variables under way, and expressions so far. */
} Lowering;

/* declare.c */
void declare_names(Model *model);
Global *global_named(const Model *model, const char *name);
Global *global_add(Model *model, const char *name, Span span);
Variable *variable_new(Model *model, const char *name, Span span);
LabelSet *set_of_domain(Model *model, const AstExpr *domain, const char *owner);
const AstExpr *target_name(const AstExpr *target);
/* outcomes.c */
bool is_let_name(const Model *model, const Block *block, const char *name);
/* Files each `~` on cells that a `=` defines with the `~` on expressions. */
void set_computed_outcomes_apart(Model *model, Variable *variable);
/* data.c */
bool declare_data(Model *model);
void resolve_data(Model *model, Variable *variable);
/* Loading then refuses labels that only the alphabet has ordered. `set` may be NULL. */
void note_order_used(Model *model, const LabelSet *set);
Buffer *input_new(Model *model, const char *name, size_t rank, int flags, LabelSet *set);
/* scope.c */
void context_error(const Context *cx, Span span, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
static inline Span context_span(const Context *cx, Span span) {
    return cx->library || cx->copied ? cx->site : span;
}
/* For an operand whose elements are not those of the result. */
static inline Context context_whole(const Context *cx) {
    Context whole = *cx;
    whole.chosen = NO_VALUE;
    return whole;
}
Context context_library(Model *model, Span site);
Binding *binding_named(const Context *cx, const char *name);
void bind_value(Context *cx, const char *name, Value value);
/* Binds a block's lets, which see the context that results. */
void bind_lets(Context *cx, AstStatements body);
bool enter_loop(Context *cx, const AstLoop *loop);
/* NULL after an error. */
const Context *block_context(Block *block);
Value lower_name(const Context *cx, const AstExpr *name, LabelSet *expected);
Value lower_label(const Context *cx, const AstExpr *label, LabelSet *set);
/* expression.c. `expected` is the set in which a label is looked up. */
Value lower(const Context *cx, const AstExpr *e, LabelSet *expected);
/* Numbers only: neither labels nor a distribution. */
Value lower_numbers(const Context *cx, const AstExpr *e);
/* Where only data will do, the observed cells of an array that also has missing ones serve. Returns the body
 * in terms of those, or as it is if that does not make it data. */
Expr *from_given_cells(const Context *cx, Span span, Value value);
/* A whole scalar that the data fix; NULL after an error. */
Expr *lower_size(const Context *cx, const AstExpr *e, const char *what);
/* Gives all the values the same indices; scalars spread. */
bool align_values(const Context *cx, Span span, Value *values, size_t count);
bool enter_comprehension(Context *cx, const AstExpr *comprehension);
/* indexing.c */
Value lower_index(const Context *cx, const AstExpr *e);
/* The set to which a label in quotes belongs, where the array does not say; NULL if that is unclear. */
LabelSet *set_with_label(const Model *model, const char *label);
/* If that dimension of the array is one of a variable, its results may be named by the set. */
void suggest_labels(Value array, size_t d, LabelSet *set);
/* Two dimensions that are walked together must not run over different sets. False after an error. */
bool pair_dimensions(const Context *cx, Span span, Value a, size_t a_dimension, Value b, size_t b_dimension);
/* positions.c. Either `set` or `variable` may be NULL. */
void note_numeric_index(const Context *cx, const AstExpr *at, Value position, LabelSet *set,
                        Variable *variable, size_t d);
/* Once every array has its sets, refuses the indices that could as well be labels. */
void check_numeric_indices(Model *model);
/* obligations.c */
void oblige(const Context *cx, Span span, Expr *holds, const char *complaint, Exprs evidence);
void oblige_equal_sizes(const Context *cx, Span span, Expr *a, Expr *b);
Expr *holds_everywhere(Exprs loops, Expr *condition);
/* Returns the index, made safe to use. */
Expr *oblige_index(const Context *cx, Span span, const char *array, Expr *index, Expr *extent);
/* Makes the condition a compile error, a check in `checks`, or a factor. */
void settle_condition(Model *model, Factor condition);
void settle_obligations(Model *model);
/* calls.c, builtins.c */
Value lower_call(const Context *outer, const AstExpr *call);
const Definition *definition_named(const Model *model, AstStatementKind kind, const char *name);
const Definition *library_function(const Model *model, const char *name);
/* Exactly `count` numbers or arrays; NULL after an error. */
Value *lower_operands(const Context *cx, const AstExpr *call, size_t count);
Value apply_matrix(const Context *cx, Span span, const BmMatrixFunction *matrix, const Value *args);
Value apply_function(const Context *cx, Span span, const Definition *function, const Value *args);
/* False if there is no such built-in function. */
bool lower_builtin(const Context *cx, const AstExpr *call, Value *result);
void builtin_names(BmArena *arena, BmNames *names);
void report_unknown_function(const Context *cx, const AstExpr *call, bool distribution);
Value lower_random(const Context *cx, Span span, const BmFunction *function, Value *args);
/* reshape.c. False if it has no such function. */
bool lower_reshaping(const Context *cx, const AstExpr *call, Value *result);
/* parts.c */
bool has_mixed_supports(const Model *model, const Variable *variable);
Variable *hidden_unknown(Model *model, const char *name, Span span, Exprs extents);
Variable *random_part(Model *model, Variable *variable, SupportKind support);
Piece *add_derived_piece(Variable *variable, const AstStatement *source, Exprs loops, Expr *guard, Exprs cell,
                         Expr *value);
/* Ends the pieces of a derived array with one for the cells that only its data give. */
void add_given_cells(Model *model, Variable *variable);
static inline bool piece_is_given(const Piece *piece) {
    return piece->source->kind == AST_DATA;
}
/* The context's loops, and for a `~` over a whole set one more that skips the labels which `=` pins. */
Exprs without_pinned_labels(const Context *cx, const Variable *variable, Expr *cell);
/* monitors.c */
void add_monitors(Model *model, BmStrings wanted);
/* ode.c */
Value lower_ode(const Context *cx, const AstExpr *e);
/* define.c */
void resolve_variable(Model *model, Variable *variable);
void define_variable(Model *model, Variable *variable);
void lower_others(Model *model);
/* shape.c */
void shape_begin(Model *model, Variable *variable);
/* The left side of a definition, given the extents on its right, of which the last `node_rank` are a node's.
 */
Value lower_target(const Context *cx, Variable *variable, const AstExpr *target, Value right,
                   size_t node_rank);
void shape_finish(Model *model, Variable *variable);
/* A loop that makes one pass or none only says whether its statements apply. */
bool loop_is_condition(const Expr *index);
/* limits.c: what is known of its values, from its pieces. */
void variable_find_range(Model *model, Variable *variable);
/* Whether the buffer's limits are too wide for this cell: it is data at a place that an unknown chooses, or
 * its support is not that of all the others. */
bool has_own_limits(Expr *load);
/* The same value, in a form that shows those limits and any others to expr_data_limit. */
Expr *with_own_limits(Expr *load);
/* The read of every cell that unknown indices can choose. */
Read with_unknown_indices_as_loops(Read read);
void find_whole_recurrences(Model *model);
/* piece.c */
void piece_set_distribution(Piece *piece, const Context *cx, Distribution *distribution, Value x);
/* The fields that hold an expression or NULL, other than its cell and its lists. */
typedef BM_LIST(Expr **) ExprPlaces;
ExprPlaces piece_parts(Piece *piece);
/* Applies the rewrite to all that the piece reads, and replaces the indices `from` of its loops. */
void piece_transform(Piece *piece, Rewrite *rewrite, Exprs from, Exprs to);
Factor factor_transform(Factor factor, Rewrite *rewrite, Exprs from, Exprs to);
/* Of every piece and factor, once the model is built. */
void model_rewrite(Model *model, Rewrite *rewrite);
/* table.c */
Distribution *lower_table(const Context *cx, Variable *variable, const AstStatement *table);
/* update.c */
void lower_update(const Context *cx, const AstStatement *statement);
/* inline.c */
bool is_discrete_load(Expr *e, void *unused); /* A test for expr_find. */
typedef struct {
    Exprs from, to; /* The piece's loop indices at the cell. */
    Expr *owns;     /* Whether the piece defines the cell. */
} Solution;
bool solve_for_loops(const Piece *piece, Exprs cell, Solution *solution);
/* Every alternative of a choice is evaluated, so each is kept within its own loops. */
void keep_within_loops(const Piece *piece, Solution *solution);
void inline_derived(Model *model);
/* split.c */
void split_pieces(Model *model);
/* coverage.c */
/* Whether one piece plainly defines every cell once. */
bool variable_is_covered(const Variable *variable);
void check_missing_reads(Model *model);
void check_coverage(Model *model);
/* library.c */
bool library_parse(Diagnostics *diags, AstStatements *statements);
/* Adds the library's definitions, unread. definition_named reads all those of the name. */
void library_declare(Model *model);
void library_read(const Model *model, Definition *definition);
#endif
