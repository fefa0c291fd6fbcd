/* emitter.h: the state of generating one kernel's LLVM IR.
 * Inside a vector loop, an expression that uses the loop's index is a vector of BM_LANES doubles and any
 * other is a scalar. A value is emitted once, and reused until its scope ends or a buffer that it reads is
 * written. A value that was stored is reused in the same way. */
#ifndef BMOD_CODEGEN_EMITTER_H
#define BMOD_CODEGEN_EMITTER_H
#include "compiler/ir/lanes.h"
#include "compiler/ir/system.h"
#include "compiler/plan/plan.h"

#include <llvm-c/Core.h>

/* An expression as a double, as a 64-bit integer (of the first lane), or as a truth value. */
typedef enum { AS_REAL, AS_INTEGER, AS_TRUTH, N_FORMS } Form;

typedef struct {
    LLVMValueRef values[N_FORMS];
    size_t times[N_FORMS];
} Memo;

typedef struct {
    Expr *target;
    StatementKind kind;
    LLVMValueRef slot;
    bool vector;
    Expr *scale;            /* Of a sum of logarithms, */
    LLVMValueRef exponents; /* whose product is kept as a mantissa in `slot` and a power of 2 here. */
} Accumulator;

/* What the code so far has done with one buffer. */
typedef struct {
    size_t write_time;
    bool loaded;
    BM_LIST(LLVMValueRef) stores;
    Expr *unread;      /* The cell of the last store, if nothing has been loaded since, */
    LLVMValueRef mask; /* and the lanes that it wrote. */
} Traffic;

typedef struct {
    Ir *ir;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder, allocator;
    LLVMValueRef function, frame;
    LLVMTypeRef real, vector, integer, pointer;
    const OdeSystem *system; /* If set, its arrays are the arguments, and there is no frame. */
    Style style;
    bool quick;   /* LLVM will not optimise it. */
    bool wide;    /* A vector fits in one register. */
    bool loading; /* Addresses are checked, and arrays may appear as it runs. */

    ExprMap memos;
    BM_LIST(LLVMValueRef *) made; /* To forget at the end of a scope. */
    size_t time;
    Traffic *traffic;  /* By buffer. */
    IdSet bound;       /* The indices that have values. */
    Expr *lane;        /* Or NULL. */
    LLVMValueRef mask; /* Of the lanes that count; NULL for all. */
    LLVMValueRef tail; /* The mask of those that lie within the loop's limits. */
    const struct Strip *strip;
    BM_LIST(Accumulator) accumulators;
    const Nest *carrier;  /* The statement of the latest recurrence, */
    LLVMValueRef carried; /* and the slot that holds what it wrote in the pass before. */
    LLVMBasicBlockRef after_report, exit;
} Emitter;

/* kernel.c */
void emit_kernel(LLVMModuleRef module, Ir *ir, const char *name, const Kernel *kernel, bool optimised,
                 bool wide);
void emit_nest_loop(Emitter *em, const Nest *nest, const LLVMValueRef *part);
Emitter emitter_new(LLVMModuleRef module, Ir *ir);
/* A function that returns nothing. Its first parameter is the frame. */
void emitter_begin(Emitter *em, const char *name, LLVMTypeRef *parameters, size_t count);
void emitter_mark(Emitter *em, LLVMAttributeIndex where, const char *attribute);
void emit_program(Emitter *em, Program program);
void emitter_end(Emitter *em);

/* loops.c */
LLVMBasicBlockRef new_block(Emitter *em);
void continue_at(Emitter *em, LLVMBasicBlockRef block);
/* Goes on where the condition holds; returns the block for where it does not. */
LLVMBasicBlockRef begin_if(Emitter *em, LLVMValueRef condition, LLVMBasicBlockRef otherwise);
/* Emits `body` for each pass of a loop; `prepare` runs first, if there is any pass. */
typedef struct {
    Expr *index, *lower, *upper;
    bool vector, backward;
    bool only_scatters; /* As loop_only_scatters says. */
    void (*prepare)(Emitter *em, const void *context);
    void (*body)(Emitter *em, const void *context);
    const void *context;
    const LLVMValueRef *part; /* If not NULL, the limits to use instead. */
    LaneWork work;            /* Of a vector loop. */
    int64_t skip;             /* Passes left out after each one of a scalar loop. */
} Loop;
void emit_loop(Emitter *em, const Loop *loop);
/* False unless the statement is a scatter that its loop makes afterwards. */
bool defer_scatter(Emitter *em, const Nest *nest);

/* long_loop.c: makes a loop over very many rows a function that threads can share; false if it is not one. */
bool emit_long_loop(Emitter *em, const Nest *nest);

/* product.c */
void emit_product(Emitter *em, Expr *target, MatrixProduct product);

/* ode.c: the address of a BmOdeSystem. */
LLVMValueRef emit_ode_system(Emitter *em, const OdeSystem *system, bool adjoint);

/* accumulators.c: a sum whose address stays the same throughout a loop is kept in registers meanwhile. */
void open_accumulators(Emitter *em, const Nest *loop, const Nest *nest, bool vector);
void close_accumulators(Emitter *em, size_t mark);
/* False if the statement has no accumulator. */
bool accumulate_statement(Emitter *em, const Statement *s);

/* values.c */
LLVMValueRef emit_value(Emitter *em, Expr *e, Form form);
/* As a vector, whether or not it varies. */
LLVMValueRef emit_lanes(Emitter *em, Expr *e, Form form);
static inline bool varies(const Emitter *em, const Expr *e) {
    return em->lane && expr_uses(e, em->lane);
}
/* NULL if it has not been emitted, or may have changed. */
LLVMValueRef recall(Emitter *em, Expr *e, Form form);
void remember(Emitter *em, Expr *e, Form form, LLVMValueRef value);
void forget_since(Emitter *em, size_t mark);
void note_writes(Emitter *em, IdSet buffers);
/* Emits the parts of it that a coming loop, which writes those buffers, cannot change. */
void emit_invariants(Emitter *em, Expr *e, IdSet written, bool guarded, ExprMap *seen);

/* memory.c */
LLVMValueRef emit_load(Emitter *em, Expr *load);
/* For a function that will read or write there. */
LLVMValueRef emit_address(Emitter *em, Expr *load);
LLVMValueRef emit_offset(Emitter *em, LLVMValueRef doubles, LLVMValueRef offset);
/* Neither needs more than a double's alignment. */
LLVMValueRef emit_read(Emitter *em, LLVMTypeRef type, LLVMValueRef address);
LLVMValueRef emit_write(Emitter *em, LLVMValueRef value, LLVMValueRef address);
LLVMValueRef emit_extent(Emitter *em, const Buffer *buffer, size_t dimension);
LLVMValueRef emit_frame_field(Emitter *em, LLVMTypeRef type, size_t offset);
void emit_clear(Emitter *em, Buffer *buffer);
/* Takes out the stores to those of the buffers that nothing has loaded from. */
void erase_unread_stores(Emitter *em, IdSet buffers);
/* Stores, adds and so on; `value` is a vector inside a vector loop. */
void emit_update(Emitter *em, StatementKind kind, Expr *target, LLVMValueRef value);

/* arithmetic.c */
LLVMValueRef emit_stack_slot(Emitter *em, LLVMTypeRef type);
LLVMValueRef emit_call(Emitter *em, const char *name, LLVMTypeRef result, LLVMValueRef *args, size_t count);
LLVMValueRef emit_intrinsic(Emitter *em, const char *name, LLVMValueRef *args, size_t count);
LLVMValueRef emit_function(Emitter *em, const BmFunction *function, LLVMValueRef *args);
/* The address of a constant struct. */
LLVMValueRef emit_record(Emitter *em, LLVMValueRef *fields, size_t count);
LLVMValueRef emit_splat(Emitter *em, LLVMValueRef scalar);
LLVMValueRef emit_reversed(Emitter *em, LLVMValueRef vector);
/* 0, 1, 2 and so on. */
LLVMValueRef lane_numbers(const Emitter *em);
LLVMValueRef real_constant(LLVMTypeRef type, double number);
LLVMValueRef integer_constant(const Emitter *em, int64_t number);
/* The binary operations of arithmetic, and their identities. */
LLVMValueRef emit_operation(Emitter *em, Op op, LLVMValueRef a, LLVMValueRef b);
double operation_identity(Op op);
LLVMValueRef emit_across_lanes(Emitter *em, Op op, LLVMValueRef vector);
/* `slot` = `slot` op `value`, in the lanes that count. */
void emit_accumulate(Emitter *em, Op op, LLVMValueRef slot, LLVMValueRef value);
LLVMValueRef emit_masked(Emitter *em, LLVMValueRef value, LLVMValueRef otherwise);
static inline bool is_vector(LLVMValueRef value) {
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}
static inline Op statement_operation(StatementKind kind) {
    return kind == STATEMENT_ADD ? OP_ADD : kind == STATEMENT_MAX ? OP_MAX : OP_MIN;
}
#endif
