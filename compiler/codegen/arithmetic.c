/* Instructions and calls, on scalars and vectors alike. */
#include "compiler/codegen/emitter.h"

#include <math.h>
#include <string.h>

enum { MOST_ARGUMENTS = 11 };

LLVMValueRef emit_stack_slot(Emitter *em, LLVMTypeRef type) {
    LLVMValueRef slot = LLVMBuildAlloca(em->allocator, type, "");
    if (type == em->vector)
        LLVMSetAlignment(slot, sizeof(double) * BM_LANES);
    return slot;
}

LLVMValueRef real_constant(LLVMTypeRef type, double number) {
    return LLVMConstReal(type, number);
}
LLVMValueRef integer_constant(const Emitter *em, int64_t number) {
    return LLVMConstInt(em->integer, number, true);
}

LLVMValueRef emit_record(Emitter *em, LLVMValueRef *fields, size_t count) {
    LLVMValueRef value = LLVMConstStructInContext(em->context, fields, count, false),
                 global = LLVMAddGlobal(em->module, LLVMTypeOf(value), "record");
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

LLVMValueRef emit_splat(Emitter *em, LLVMValueRef scalar) {
    if (is_vector(scalar))
        return scalar;
    LLVMTypeRef type = LLVMVectorType(LLVMTypeOf(scalar), BM_LANES);
    LLVMValueRef first =
        LLVMBuildInsertElement(em->builder, LLVMGetPoison(type), scalar, integer_constant(em, 0), "");
    return LLVMBuildShuffleVector(
        em->builder, first, LLVMGetPoison(type),
        LLVMConstNull(LLVMVectorType(LLVMInt32TypeInContext(em->context), BM_LANES)), "");
}

LLVMValueRef emit_reversed(Emitter *em, LLVMValueRef vector) {
    LLVMValueRef picks[BM_LANES];
    for (int lane = 0; lane < BM_LANES; lane++)
        picks[lane] = LLVMConstInt(LLVMInt32TypeInContext(em->context), BM_LANES - 1 - lane, false);
    return LLVMBuildShuffleVector(em->builder, vector, LLVMGetPoison(em->vector),
                                  LLVMConstVector(picks, BM_LANES), "");
}

LLVMValueRef lane_numbers(const Emitter *em) {
    LLVMValueRef numbers[BM_LANES];
    for (int lane = 0; lane < BM_LANES; lane++)
        numbers[lane] = real_constant(em->real, lane);
    return LLVMConstVector(numbers, BM_LANES);
}

static LLVMValueRef function_of_name(Emitter *em, const char *name, LLVMTypeRef result,
                                     LLVMTypeRef *parameters, size_t count) {
    LLVMValueRef known = LLVMGetNamedFunction(em->module, name);
    return known ? known
                 : LLVMAddFunction(em->module, name, LLVMFunctionType(result, parameters, count, false));
}

LLVMValueRef emit_call(Emitter *em, const char *name, LLVMTypeRef result, LLVMValueRef *args, size_t count) {
    LLVMTypeRef types[MOST_ARGUMENTS];
    for (size_t i = 0; i < count; i++)
        types[i] = LLVMTypeOf(args[i]);
    LLVMValueRef function = function_of_name(em, name, result, types, count);
    return LLVMBuildCall2(em->builder, LLVMGlobalGetValueType(function), function, args, count, "");
}

LLVMValueRef emit_intrinsic(Emitter *em, const char *name, LLVMValueRef *args, size_t count) {
    LLVMTypeRef type = LLVMTypeOf(args[0]);
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(em->module, LLVMLookupIntrinsicID(name, strlen(name)), &type, 1);
    return LLVMBuildCall2(em->builder, LLVMGlobalGetValueType(function), function, args, count, "");
}

LLVMValueRef emit_function(Emitter *em, const BmFunction *function, LLVMValueRef *args) {
    LLVMValueRef scalars[MOST_ARGUMENTS];
    size_t first = function->random;
    if (function->random)
        scalars[0] = emit_frame_field(em, em->pointer, offsetof(BmFrame, rng));
    if (!function->arity || !is_vector(args[0])) {
        for (int i = 0; i < function->arity; i++)
            scalars[first + i] = args[i];
        return emit_call(em, function->symbol, em->real, scalars, first + function->arity);
    }
    if (function->octet && em->wide)
        return emit_call(em, bm_format(em->ir->arena, "%s_octet", function->lanes_symbol), em->vector, args,
                         1);
    LLVMTypeRef nothing = LLVMVoidTypeInContext(em->context),
                reals[] = {em->real, em->real, em->real, em->real};
    LLVMValueRef slot = emit_stack_slot(em, LLVMArrayType2(em->vector, function->arity));
    LLVMSetAlignment(slot, sizeof(double) * BM_LANES);
    for (int i = 0; i < function->arity; i++)
        LLVMBuildStore(em->builder, args[i], emit_offset(em, slot, integer_constant(em, i * BM_LANES)));
    if (function->lanes) {
        emit_call(em, function->lanes_symbol, nothing, &slot, 1);
    } else {
        LLVMValueRef scalar = function_of_name(em, function->symbol, em->real, reals, function->arity);
        emit_call(em, "bm_lane_by_lane", nothing,
                  (LLVMValueRef[]){slot, scalar, integer_constant(em, function->arity)}, 3);
    }
    return LLVMBuildLoad2(em->builder, em->vector, slot, "");
}

/* A product and a sum may fuse, which only rounds less. Nothing else is relaxed. */
static LLVMValueRef fusable(LLVMValueRef value) {
    if (LLVMIsAInstruction(value))
        LLVMSetFastMathFlags(value, LLVMFastMathAllowContract);
    return value;
}

LLVMValueRef emit_operation(Emitter *em, Op op, LLVMValueRef a, LLVMValueRef b) {
    LLVMBuilderRef builder = em->builder;
    switch (op) {
    case OP_ADD: return fusable(LLVMBuildFAdd(builder, a, b, ""));
    case OP_SUBTRACT: return fusable(LLVMBuildFSub(builder, a, b, ""));
    case OP_MULTIPLY: return fusable(LLVMBuildFMul(builder, a, b, ""));
    case OP_DIVIDE: return LLVMBuildFDiv(builder, a, b, "");
    case OP_MIN: return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOLT, b, a, ""), b, a, "");
    default: return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOGT, b, a, ""), b, a, "");
    }
}

double operation_identity(Op op) {
    return op == OP_ADD ? 0 : op == OP_MULTIPLY ? 1 : op == OP_MIN ? INFINITY : -INFINITY;
}

static LLVMValueRef part_of(Emitter *em, LLVMValueRef vector, unsigned first, unsigned count) {
    LLVMValueRef picks[BM_LANES];
    for (unsigned i = 0; i < count; i++)
        picks[i] = LLVMConstInt(LLVMInt32TypeInContext(em->context), first + i, false);
    return LLVMBuildShuffleVector(em->builder, vector, LLVMGetPoison(LLVMTypeOf(vector)),
                                  LLVMConstVector(picks, count), "");
}

LLVMValueRef emit_across_lanes(Emitter *em, Op op, LLVMValueRef vector) {
    for (unsigned half = BM_LANES / 2; half > 1; half /= 2)
        vector = emit_operation(em, op, part_of(em, vector, 0, half), part_of(em, vector, half, half));
    return emit_operation(em, op, LLVMBuildExtractElement(em->builder, vector, integer_constant(em, 0), ""),
                          LLVMBuildExtractElement(em->builder, vector, integer_constant(em, 1), ""));
}

LLVMValueRef emit_masked(Emitter *em, LLVMValueRef value, LLVMValueRef otherwise) {
    return em->mask ? LLVMBuildSelect(em->builder, em->mask, value, otherwise, "") : value;
}

void emit_accumulate(Emitter *em, Op op, LLVMValueRef slot, LLVMValueRef value) {
    LLVMTypeRef type = LLVMGetAllocatedType(slot);
    if (type == em->vector)
        value = emit_masked(em, emit_splat(em, value), real_constant(type, operation_identity(op)));
    LLVMBuildStore(em->builder, emit_operation(em, op, LLVMBuildLoad2(em->builder, type, slot, ""), value),
                   slot);
}
