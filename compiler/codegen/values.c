/* Expressions into instructions. */
#include "compiler/codegen/emitter.h"

#include "compiler/ir/range.h"

enum { HIGHEST_UNROLLED_POWER = 16 };

static Memo *memo_of(Emitter *em, Expr *e) {
    Memo *memo = expr_map_get(&em->memos, e);
    if (!memo)
        expr_map_put(&em->memos, e, memo = BM_NEW(em->ir->arena, Memo));
    return memo;
}

LLVMValueRef recall(Emitter *em, Expr *e, Form form) {
    const Memo *memo = memo_of(em, e);
    BM_EACH(id, e->buffers)
        if (em->traffic[*id].write_time > memo->times[form])
            return NULL;
    return memo->values[form];
}

void remember(Emitter *em, Expr *e, Form form, LLVMValueRef value) {
    Memo *memo = memo_of(em, e);
    memo->values[form] = value;
    memo->times[form] = em->time;
    BM_PUSH(em->ir->arena, em->made, &memo->values[form]);
}

void forget_since(Emitter *em, size_t mark) {
    while (em->made.count > mark)
        *em->made.items[--em->made.count] = NULL;
}

void note_writes(Emitter *em, IdSet buffers) {
    em->time++;
    BM_EACH(id, buffers)
        em->traffic[*id].write_time = em->time;
}

LLVMValueRef emit_lanes(Emitter *em, Expr *e, Form form) {
    return emit_splat(em, emit_value(em, e, form));
}

/* An argument, as wide as the node. */
static LLVMValueRef operand(Emitter *em, Expr *e, size_t i, Form form) {
    return (varies(em, e) ? emit_lanes : emit_value)(em, e->args[i], form);
}

static LLVMValueRef call_function(Emitter *em, Expr *e, const BmFunction *function) {
    LLVMValueRef args[4];
    for (size_t i = 0; i < e->count; i++)
        args[i] = operand(em, e, i, AS_REAL);
    return emit_function(em, function, args);
}

static LLVMValueRef emit_power(Emitter *em, Expr *e) {
    Expr *base = e->args[0];
    double power = e->args[1]->op == OP_CONSTANT ? e->args[1]->number : NAN;
    if (2 * power != floor(2 * power) || fabs(power) > HIGHEST_UNROLLED_POWER)
        return call_function(em, e, function_named("pow"));
    if (power < 0)
        return emit_value(em, ex_div(ex_number(em->ir, 1), ex_pow(base, -power)), AS_REAL);
    double part = power != floor(power) ? 0.5 : floor(power / 2);
    return emit_operation(em, OP_MULTIPLY, emit_value(em, ex_pow(base, part), AS_REAL),
                          emit_value(em, ex_pow(base, power - part), AS_REAL));
}

typedef struct {
    Expr *e;
    Op op;
    LLVMValueRef slot;
    bool own_lanes;
} Reduction;

static void prepare_reduction(Emitter *em, const void *context) {
    emit_invariants(em, ((const Reduction *)context)->e->args[0], (IdSet){0}, false, &(ExprMap){0});
}

static void reduction_pass(Emitter *em, const void *context) {
    const Reduction *r = context;
    LLVMValueRef value = emit_value(em, r->e->args[0], AS_REAL), mask = em->mask;
    /* In an outer loop's lanes, whatever uses the result masks it; a product and a sum can then fuse. */
    em->mask = r->own_lanes ? mask : NULL;
    emit_accumulate(em, r->op, r->slot, value);
    em->mask = mask;
}

static LLVMValueRef emit_reduction(Emitter *em, Expr *e) {
    bool own_lanes = em->style == STYLE_VECTOR && !em->lane && reduction_has_lanes(e);
    LLVMTypeRef type = own_lanes || varies(em, e) ? em->vector : em->real;
    Reduction r = {e, op_of_reduction(e->op), emit_stack_slot(em, type), own_lanes};
    LLVMBuildStore(em->builder, real_constant(type, operation_identity(r.op)), r.slot);
    Loop loop = {.index = e->args[3],
                 .lower = e->args[1],
                 .upper = e->args[2],
                 .vector = own_lanes,
                 .prepare = prepare_reduction,
                 .body = reduction_pass,
                 .context = &r};
    if (own_lanes)
        loop.work = reduction_work(e);
    emit_loop(em, &loop);
    LLVMValueRef result = LLVMBuildLoad2(em->builder, type, r.slot, "");
    return own_lanes ? emit_across_lanes(em, r.op, result) : result;
}

/* The same in terms of simpler operations, or NULL. */
static Expr *spelt_out(const Emitter *em, Expr *e) {
    Expr *a = e->count ? e->args[0] : NULL, *b = e->count > 1 ? e->args[1] : NULL,
         *one = ex_number(em->ir, 1);
    switch (e->op) {
    case OP_SOFTPLUS:
    case OP_LOGISTIC: return ex_from_small_exp(e->op, a, ex_small_exp(a));
    case OP_MODULO: return ex_sub(a, ex_mul(b, ex_unary(OP_FLOOR, ex_div(a, b))));
    case OP_CLAMP: return ex_select(ex_at_most(one, a), ex_binary(OP_MIN, ex_unary(OP_FLOOR, a), b), one);
    case OP_FROZEN: return a;
    default: return NULL;
    }
}

static bool reads_ode_state(const Emitter *em, const Expr *e) {
    return em->system && id_set_has(e->buffers, em->system->arrays[ODE_STATE]->id);
}

static LLVMValueRef emit_division(Emitter *em, Expr *e) {
    Expr *b = e->args[1];
    /* One reciprocal serves a whole loop. Data and counts keep the exact quotient, which may be compared. */
    bool serves_loop = varies(em, e) && !varies(em, b) && !expr_is_data(b) && !expr_range(b).whole;
    /* A solver's stages wait for one another, but this need not wait for them. */
    bool is_ready_early = reads_ode_state(em, e) && !reads_ode_state(em, b);
    if (serves_loop || is_ready_early)
        return emit_operation(
            em, OP_MULTIPLY, operand(em, e, 0, AS_REAL),
            (varies(em, e) ? emit_lanes : emit_value)(em, ex_div(ex_number(em->ir, 1), b), AS_REAL));
    return emit_operation(em, OP_DIVIDE, operand(em, e, 0, AS_REAL), operand(em, e, 1, AS_REAL));
}

static LLVMValueRef emit_from_integer(Emitter *em, Expr *e) {
    LLVMValueRef value = LLVMBuildSIToFP(em->builder, emit_value(em, e, AS_INTEGER), em->real, "");
    return e == em->lane ? emit_operation(em, OP_ADD, emit_splat(em, value), lane_numbers(em)) : value;
}

/* Without optimisation LLVM selects instructions quickly, but falls back on its slow way for these. */
static LLVMValueRef emit_without_intrinsic(Emitter *em, Op op, LLVMValueRef a) {
    if (op == OP_FLOOR)
        return emit_call(em, "floor", em->real, &a, 1);
    LLVMValueRef bits = LLVMBuildBitCast(em->builder, a, em->integer, "");
    return LLVMBuildBitCast(em->builder, LLVMBuildAnd(em->builder, bits, integer_constant(em, INT64_MAX), ""),
                            em->real, "");
}

static LLVMValueRef emit_real(Emitter *em, Expr *e) {
    static const char *const intrinsics[] = {[OP_ABS] = "llvm.fabs",
                                             [OP_SQRT] = "llvm.sqrt",
                                             [OP_FLOOR] = "llvm.floor",
                                             [OP_CEIL] = "llvm.ceil",
                                             [OP_ROUND] = "llvm.round"};
    LLVMBuilderRef builder = em->builder;
    LLVMTypeRef type = varies(em, e) ? em->vector : em->real;
    Expr *simpler = spelt_out(em, e);
    if (simpler)
        return (varies(em, e) ? emit_lanes : emit_value)(em, simpler, AS_REAL);
    if (op_is_boolean(e->op))
        return LLVMBuildSelect(builder, emit_value(em, e, AS_TRUTH), real_constant(type, 1),
                               real_constant(type, 0), "");
    if (op_is_reduction(e->op))
        return emit_reduction(em, e);
    if (em->quick && type == em->real && (e->op == OP_ABS || e->op == OP_FLOOR))
        return emit_without_intrinsic(em, e->op, operand(em, e, 0, AS_REAL));
    if (e->op == OP_ABS || e->op == OP_SQRT || op_has(e->op, TRAIT_ROUNDING))
        return emit_intrinsic(em, intrinsics[e->op], (LLVMValueRef[]){operand(em, e, 0, AS_REAL)}, 1);
    switch (e->op) {
    case OP_CONSTANT: return real_constant(em->real, e->number);
    case OP_INDEX:
    case OP_EXTENT: return emit_from_integer(em, e);
    case OP_LOAD: return emit_load(em, e);
    case OP_NEGATE: return LLVMBuildFNeg(builder, operand(em, e, 0, AS_REAL), "");
    case OP_EXP: return call_function(em, e, function_named("exp"));
    case OP_LOG: return call_function(em, e, function_named("log"));
    case OP_LOG1P: return call_function(em, e, function_named("log1p"));
    case OP_CALL: return call_function(em, e, e->function);
    case OP_POWER: return emit_power(em, e);
    case OP_DIVIDE: return emit_division(em, e);
    default: break;
    }
    LLVMValueRef first = operand(em, e, 0, e->op == OP_SELECT ? AS_TRUTH : AS_REAL),
                 second = operand(em, e, 1, AS_REAL);
    if (e->op == OP_SELECT)
        return LLVMBuildSelect(builder, first, second, operand(em, e, 2, AS_REAL), "");
    if (e->op != OP_WEIGHT)
        return emit_operation(em, e->op, first, second);
    return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOEQ, first, real_constant(type, 0), ""),
                           real_constant(type, 0), emit_operation(em, OP_MULTIPLY, first, second), "");
}

static LLVMValueRef emit_truth(Emitter *em, Expr *e) {
    static const LLVMRealPredicate predicates[] = {
        [OP_LESS] = LLVMRealOLT, [OP_LESS_EQUAL] = LLVMRealOLE, [OP_EQUAL] = LLVMRealOEQ};
    if (!op_is_boolean(e->op)) {
        LLVMValueRef value = emit_value(em, e, AS_REAL);
        return LLVMBuildFCmp(em->builder, LLVMRealUNE, value, real_constant(LLVMTypeOf(value), 0), "");
    }
    Form form = op_has(e->op, TRAIT_LOGICAL) ? AS_TRUTH : AS_REAL;
    LLVMValueRef a = operand(em, e, 0, form);
    if (e->op == OP_NOT)
        return LLVMBuildNot(em->builder, a, "");
    LLVMValueRef b = operand(em, e, 1, form);
    return form == AS_REAL ? LLVMBuildFCmp(em->builder, predicates[e->op], a, b, "")
                           : LLVMBuildBinOp(em->builder, e->op == OP_AND ? LLVMAnd : LLVMOr, a, b, "");
}

static LLVMValueRef emit_integer(Emitter *em, Expr *e) {
    if (e->op == OP_CONSTANT && fabs(e->number) <= INT32_MAX)
        return integer_constant(em, e->number);
    if (e->op == OP_EXTENT)
        return emit_extent(em, e->buffer, e->number);
    if (e->op == OP_NEGATE && varies(em, e))
        return LLVMBuildNeg(em->builder, emit_value(em, e->args[0], AS_INTEGER), "");
    /* The whole is whole, so a sum with a part that varies across lanes splits in any case. */
    bool linear = e->op == OP_ADD || e->op == OP_SUBTRACT;
    if ((linear && varies(em, e)) ||
        ((linear || e->op == OP_MULTIPLY) && expr_range(e->args[0]).whole && expr_range(e->args[1]).whole)) {
        LLVMValueRef a = emit_value(em, e->args[0], AS_INTEGER), b = emit_value(em, e->args[1], AS_INTEGER);
        return LLVMBuildBinOp(em->builder,
                              e->op == OP_ADD        ? LLVMAdd
                              : e->op == OP_SUBTRACT ? LLVMSub
                                                     : LLVMMul,
                              a, b, "");
    }
    LLVMValueRef value = emit_value(em, e, AS_REAL);
    if (em->loading) {
        value = emit_operation(em, OP_MAX, real_constant(em->real, -INT32_MAX), value);
        value = emit_operation(em, OP_MIN, value, real_constant(em->real, INT32_MAX));
    }
    return LLVMBuildFreeze(em->builder, LLVMBuildFPToSI(em->builder, value, em->integer, ""), "");
}

LLVMValueRef emit_value(Emitter *em, Expr *e, Form form) {
    LLVMValueRef value = recall(em, e, form);
    if (!value) {
        value = form == AS_REAL      ? emit_real(em, e)
                : form == AS_INTEGER ? emit_integer(em, e)
                                     : emit_truth(em, e);
        /* Two draws with the same arguments are one node, but not one number. */
        if (!expr_is_draw(e))
            remember(em, e, form, value);
    }
    return value;
}

static bool gathers_or_draws(Expr *e, void *guarded) {
    for (size_t d = 0; guarded && e->op == OP_LOAD && d < e->count; d++)
        if (e->args[d]->buffers.count)
            return true;
    return expr_is_draw(e);
}

void emit_invariants(Emitter *em, Expr *e, IdSet written, bool guarded, ExprMap *seen) {
    if (op_has(e->op, TRAIT_LEAF) || expr_map_get(seen, e))
        return;
    expr_map_put(seen, e, e);
    bool invariant = !expr_reads(e, written);
    BM_EACH(id, e->indices)
        invariant &= id_set_has(em->bound, *id);
    /* A guard may be all that keeps a gather's index valid. */
    if (invariant && !expr_find(e, gathers_or_draws, guarded ? e : NULL)) {
        emit_value(em, e, op_is_boolean(e->op) ? AS_TRUTH : AS_REAL);
        return;
    }
    for (size_t i = 0; i + expr_binders(e) < e->count; i++)
        emit_invariants(em, e->args[i], written, guarded, seen);
}
