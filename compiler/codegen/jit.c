#include "compiler/codegen/jit.h"

#include "compiler/codegen/objects.h"
#include "runtime/base/names.h"
#include "runtime/math/product.h"
#include "runtime/math/random.h"
#include "runtime/model/ode_calls.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <math.h>
#include <string.h>

typedef struct {
    BmArena *arena;
    LLVMOrcLLJITRef jit;
    BmNames names;
    BM_LIST(LLVMOrcCSymbolMapPair) pairs;
} Symbols;

static void add_symbol(Symbols *symbols, const char *name, void (*function)(void)) {
    if (!name || bm_names_add(symbols->arena, &symbols->names, name) < symbols->pairs.count)
        return;
    LLVMJITEvaluatedSymbol symbol = {
        (uintptr_t)function, {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0}};
    BM_PUSH(symbols->arena, symbols->pairs,
            (LLVMOrcCSymbolMapPair){LLVMOrcLLJITMangleAndIntern(symbols->jit, name), symbol});
}

/* The runtime's functions, and those that LLVM may call where the processor has no instruction. */
static LLVMErrorRef define_runtime(BmArena *arena, LLVMOrcLLJITRef jit) {
    typedef void Any(void);
    Symbols symbols = {arena, jit, {0}, {0}};
    add_symbol(&symbols, "memset", (Any *)memset);
    add_symbol(&symbols, "floor", (Any *)floor);
    add_symbol(&symbols, "ceil", (Any *)ceil);
    add_symbol(&symbols, "round", (Any *)round);
    add_symbol(&symbols, "bm_lane_by_lane", (Any *)bm_lane_by_lane);
    add_symbol(&symbols, "bm_add_product", (Any *)bm_add_product);
    add_symbol(&symbols, "bm_random_normals", (Any *)bm_random_normals);
    add_symbol(&symbols, "bm_ode", (Any *)bm_ode);
    add_symbol(&symbols, "bm_ode_adjoint", (Any *)bm_ode_adjoint);
    add_symbol(&symbols, "bm_real_quantile", (Any *)bm_real_quantile);
    add_symbol(&symbols, "bm_count_quantile", (Any *)bm_count_quantile);
    for (size_t i = 0; i < bm_function_count; i++) {
        add_symbol(&symbols, bm_functions[i].symbol, bm_functions[i].pointer);
        add_symbol(&symbols, bm_functions[i].lanes_symbol, (Any *)bm_functions[i].lanes);
        if (bm_functions[i].octet)
            add_symbol(&symbols, bm_format(arena, "%s_octet", bm_functions[i].lanes_symbol),
                       bm_functions[i].octet);
    }
    for (size_t i = 0; i < bm_matrix_function_count; i++) {
        add_symbol(&symbols, bm_matrix_functions[i].symbol, (Any *)bm_matrix_functions[i].pointer);
        add_symbol(&symbols, bm_matrix_functions[i].adjoint_symbol, (Any *)bm_matrix_functions[i].adjoint);
    }
    return LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit),
                                 LLVMOrcAbsoluteSymbols(symbols.pairs.items, symbols.pairs.count));
}

static LLVMErrorRef link_objects(BmArena *arena, LLVMOrcLLJITRef jit, Objects objects, Kernels kernels,
                                 BmKernel **functions) {
    LLVMErrorRef failure = define_runtime(arena, jit);
    for (size_t i = 0; i < objects.count && !failure; i++)
        failure = LLVMOrcLLJITAddObjectFile(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                            LLVMCreateMemoryBufferWithMemoryRangeCopy(
                                                objects.items[i].bytes, objects.items[i].size, "kernels"));
    for (size_t k = 0; k < kernels.count && !failure; k++) {
        LLVMOrcExecutorAddress address = 0;
        failure = LLVMOrcLLJITLookup(jit, &address, kernels.items[k].name);
        memcpy(&functions[k], &address, sizeof functions[k]);
    }
    return failure;
}

Jit *jit_load(Ir *ir, Kernels kernels, BmKernel *const **functions, BmError *error) {
    Objects objects = {0};
    if (!compile_for_host(ir, kernels, &objects, error))
        return NULL;
    BmKernel **found = BM_ARRAY(ir->arena, BmKernel *, kernels.count);
    LLVMOrcLLJITRef jit = NULL;
    LLVMErrorRef failure = LLVMOrcCreateLLJIT(&jit, NULL);
    failure = failure ? failure : link_objects(ir->arena, jit, objects, kernels, found);
    *functions = found;
    if (!failure)
        return (Jit *)jit;
    char *message = LLVMGetErrorMessage(failure);
    bm_error_set(error, "cannot load the compiled model: %s", message);
    LLVMDisposeErrorMessage(message);
    jit_free((Jit *)jit);
    return NULL;
}

void jit_free(Jit *jit) {
    if (jit)
        LLVMConsumeError(LLVMOrcDisposeLLJIT((LLVMOrcLLJITRef)jit));
}
