#include "compiler/codegen/emitter.h"

#include <float.h>
#include <math.h>

enum { MANTISSA_BITS = DBL_MANT_DIG - 1, EXPONENT_BIAS = DBL_MAX_EXP - 1 };

static const Accumulator *accumulator_for(const Emitter *em, const Statement *s, bool vector) {
    BM_EACH(a, em->accumulators)
        if (a->target == s->target && a->kind == s->kind && a->vector == vector &&
            (!a->scale || a->scale == s->args.items[0]))
            return a;
    return NULL;
}

static LLVMValueRef slot_holding(Emitter *em, LLVMValueRef value) {
    LLVMValueRef slot = emit_stack_slot(em, LLVMTypeOf(value));
    LLVMBuildStore(em->builder, value, slot);
    return slot;
}

static LLVMValueRef content_of(Emitter *em, LLVMValueRef slot) {
    return LLVMBuildLoad2(em->builder, LLVMGetAllocatedType(slot), slot, "");
}

/* In a sequence, a sum may wait for the end only if nothing else there looks at its array or its address. */
static bool can_wait(const Emitter *em, const Nest *loop, const Nest *nest) {
    if (loop->wall || em->quick || em->loading)
        return false;
    if (nest->kind != NEST_STATEMENT)
        return nest->kind == NEST_BLOCK || nest == loop;
    Expr *target = nest->statement.target;
    return nest->statement.kind == STATEMENT_ADD && target->buffers.count == 1 &&
           !id_set_has(loop->stores, target->buffer->id);
}

void open_accumulators(Emitter *em, const Nest *loop, const Nest *nest, bool vector) {
    const Statement *s = &nest->statement;
    if (loop->ordered && !can_wait(em, loop, nest))
        return;
    BM_EACH(child, nest->children)
        open_accumulators(em, loop, *child, vector || nest->vector);
    if (nest->kind != NEST_STATEMENT || !statement_accumulates(s->kind) || accumulator_for(em, s, vector))
        return;
    bool logs = s->kind == STATEMENT_ADD_LOG, fixed = logs || !id_set_has(loop->reads, s->target->buffer->id);
    BM_EACH(id, s->target->indices)
        fixed &= id_set_has(em->bound, *id);
    if (!fixed)
        return;
    LLVMValueRef identity = real_constant(vector ? em->vector : em->real,
                                          logs ? 1 : operation_identity(statement_operation(s->kind)));
    LLVMValueRef exponents =
        logs ? slot_holding(em, LLVMConstNull(LLVMVectorType(em->integer, BM_LANES))) : NULL;
    BM_PUSH(em->ir->arena, em->accumulators,
            (Accumulator){s->target, s->kind, slot_holding(em, identity), vector,
                          logs ? s->args.items[0] : NULL, exponents});
}

/* Moves the product's power of 2 into the exponents, so that it never overflows. */
static void normalise(Emitter *em, const Accumulator *a) {
    LLVMBuilderRef builder = em->builder;
    LLVMValueRef bits =
        LLVMBuildBitCast(builder, content_of(em, a->slot), LLVMGetAllocatedType(a->exponents), "");
    LLVMValueRef width = emit_splat(em, integer_constant(em, MANTISSA_BITS));
    LLVMValueRef exponent = LLVMBuildSub(builder, LLVMBuildLShr(builder, bits, width, ""),
                                         emit_splat(em, integer_constant(em, EXPONENT_BIAS)), "");
    LLVMBuildStore(builder, LLVMBuildAdd(builder, content_of(em, a->exponents), exponent, ""), a->exponents);
    LLVMValueRef fraction = emit_splat(em, integer_constant(em, ((int64_t)1 << MANTISSA_BITS) - 1)),
                 one = emit_splat(em, integer_constant(em, (int64_t)EXPONENT_BIAS << MANTISSA_BITS));
    LLVMValueRef mantissa = LLVMBuildOr(builder, LLVMBuildAnd(builder, bits, fraction, ""), one, "");
    LLVMBuildStore(builder, LLVMBuildBitCast(builder, mantissa, em->vector, ""), a->slot);
}

bool accumulate_statement(Emitter *em, const Statement *s) {
    const Accumulator *a = accumulator_for(em, s, em->lane != NULL);
    if (a)
        emit_accumulate(em, a->scale ? OP_MULTIPLY : statement_operation(s->kind), a->slot,
                        emit_value(em, s->value, AS_REAL));
    if (a && a->scale)
        normalise(em, a);
    return a != NULL;
}

static LLVMValueRef sum_of_logs(Emitter *em, const Accumulator *a) {
    LLVMValueRef product = emit_across_lanes(em, OP_MULTIPLY, content_of(em, a->slot));
    LLVMValueRef twos = emit_across_lanes(
        em, OP_ADD, LLVMBuildSIToFP(em->builder, content_of(em, a->exponents), em->vector, ""));
    LLVMValueRef sum = emit_operation(em, OP_ADD, emit_function(em, function_named("log"), &product),
                                      emit_operation(em, OP_MULTIPLY, twos, real_constant(em->real, M_LN2)));
    return emit_operation(em, OP_MULTIPLY, sum, emit_value(em, a->scale, AS_REAL));
}

void close_accumulators(Emitter *em, size_t mark) {
    while (em->accumulators.count > mark) {
        Accumulator a = em->accumulators.items[--em->accumulators.count];
        emit_update(em, a.scale ? STATEMENT_ADD : a.kind, a.target,
                    a.scale ? sum_of_logs(em, &a) : content_of(em, a.slot));
    }
}
