#include "compiler/codegen/objects.h"

#include "compiler/codegen/cache.h"
#include "compiler/codegen/emitter.h"
#include "runtime/base/huge_pages.h"
#include "runtime/base/parallel.h"
#include "runtime/base/simd.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The IR is already in good shape, and a longer list costs more time than it wins. */
static const char PASSES[] =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))";

/* Passes of code generation that were timed to win these kernels nothing. */
static const char *const OPTIONS[] = {
    "bmod",
    "-enable-misched=false",
    "-disable-post-ra",
    "-disable-postra-machine-licm",
    "-disable-postra-machine-sink",
    "-disable-machine-sink",
    "-disable-tail-duplicate",
    "-disable-early-taildup",
    "-enable-tail-merge=false",
    "-enable-shrink-wrap=false",
    "-disable-constant-hoisting",
    "-disable-partial-libcall-inlining",
    "-disable-mergeicmps",
    "-combiner-store-merging=false",
#ifdef __x86_64__
    "-x86-machine-combiner=false",
    "-x86-cmov-converter=false",
    "-x86-disable-avoid-SFB",
    "-disable-x86-lea-opt",
#endif
};

/* Optimised kernels are shared between this many modules, to be compiled side by side. A module costs as much
 * as a hundred instructions, so another is begun only when the others have this many. */
enum { HOT_MODULES = 2, FULL_MODULE = 1500 };

#ifdef __x86_64__
static const char *const PORTABLE_PROCESSORS[] = {
    [BM_BASELINE] = "x86-64", [BM_AVX2] = "x86-64-v3", [BM_AVX512] = "x86-64-v4"};
#else
static const char *const PORTABLE_PROCESSORS[] = {[BM_BASELINE] = "generic"};
#endif

/* One module, with a context of its own so that a thread can have it. */
typedef struct {
    LLVMContextRef context;
    LLVMModuleRef module;
    const char *processor, *features;
    bool hot, keep_ir;
    size_t instructions;
    BmArena *arena;
    Object object;
    BmError error;
} Unit;
typedef BM_LIST(Unit) Units;

static const char *owned(BmArena *arena, char *message) {
    const char *copy = bm_format(arena, "%s", message);
    LLVMDisposeMessage(message);
    return copy;
}

static Unit *add_unit(BmArena *arena, Units *units, const char *processor, const char *features, bool hot) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiscardValueNames(context, true);
    BM_PUSH(arena, *units,
            (Unit){context, LLVMModuleCreateWithNameInContext("bmod", context), processor, features, hot,
                   .arena = bm_arena_new()});
    return &units->items[units->count - 1];
}

static size_t count_instructions(LLVMValueRef function) {
    size_t count = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;
             instruction = LLVMGetNextInstruction(instruction))
            count++;
    return count;
}

/* Its equations run thousands of times, however seldom the kernel does. */
static bool is_hot(const Kernel *kernel) {
    return (kernel->hot && !kernel->minor) || program_solves_ode(kernel->program);
}

static const char *symbol_of(BmArena *arena, const Kernel *kernel, const char *suffix) {
    return bm_format(arena, "%s%s", kernel->name, is_hot(kernel) ? suffix : "");
}

static void add_kernels(Ir *ir, Units *units, Kernels kernels, const char *processor, const char *features,
                        BmProcessor level, bool hot, const char *suffix) {
    size_t first = units->count;
    BM_EACH(kernel, kernels) {
        if (is_hot(kernel) != hot)
            continue;
        Unit *unit = NULL;
        for (size_t i = first; i < units->count; i++)
            if (!unit || units->items[i].instructions < unit->instructions)
                unit = &units->items[i];
        if (!unit || (hot && unit->instructions >= FULL_MODULE && units->count - first < HOT_MODULES))
            unit = add_unit(ir->arena, units, processor, features, hot);
        const char *symbol = symbol_of(ir->arena, kernel, suffix);
        emit_kernel(unit->module, ir, symbol, kernel, hot, hot && level == BM_AVX512);
        unit->instructions += count_instructions(LLVMGetNamedFunction(unit->module, symbol));
    }
}

static bool generate(Unit *unit, LLVMTargetMachineRef machine) {
    char *message = NULL;
    if (getenv("BMOD_VERIFY") && LLVMVerifyModule(unit->module, LLVMReturnStatusAction, &message))
        return BM_FAIL(&unit->error, "bmod generated faulty code for this model: %s",
                       owned(unit->arena, message));
    LLVMDisposeMessage(message);
    if (unit->hot) {
        LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
        LLVMConsumeError(LLVMRunPasses(unit->module, PASSES, machine, options));
        LLVMDisposePassBuilderOptions(options);
    }
    LLVMMemoryBufferRef buffer;
    if (unit->keep_ir) {
        const char *text = owned(unit->arena, LLVMPrintModuleToString(unit->module));
        unit->object = (Object){text, strlen(text) + 1};
    } else if (LLVMTargetMachineEmitToMemoryBuffer(machine, unit->module, LLVMObjectFile, &message,
                                                   &buffer)) {
        return BM_FAIL(&unit->error, "cannot generate code: %s", owned(unit->arena, message));
    } else {
        unit->object =
            (Object){bm_copy(unit->arena, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer), 1),
                     LLVMGetBufferSize(buffer)};
        LLVMDisposeMemoryBuffer(buffer);
    }
    return true;
}

static CacheKey key_of(Unit *unit, const char *triple) {
    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(unit->module);
    CacheKey key = cache_key(LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode),
                             bm_format(unit->arena, "%s %s %s %s", triple, unit->processor, unit->features,
                                       unit->hot ? PASSES : ""));
    LLVMDisposeMemoryBuffer(bitcode);
    return key;
}

static void compile_unit(void *units, size_t i, size_t thread) {
    if (thread > 0)
        bm_prefer_huge_pages();
    Unit *unit = (Unit *)units + i;
    const char *triple = owned(unit->arena, LLVMGetDefaultTargetTriple());
    bool cached = !unit->keep_ir && cache_is_on();
    CacheKey key = cached ? key_of(unit, triple) : (CacheKey){0};
    if (cached && (unit->object.bytes = cache_fetch(unit->arena, key, &unit->object.size)))
        return;
    LLVMTargetRef target;
    char *message;
    if (LLVMGetTargetFromTriple(triple, &target, &message)) {
        bm_error_set(&unit->error, "cannot generate code: %s", owned(unit->arena, message));
        return;
    }
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
        target, triple, unit->processor, unit->features,
        unit->hot ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetTarget(unit->module, triple);
    LLVMSetModuleDataLayout(unit->module, layout);
    if (generate(unit, machine) && cached)
        cache_store(unit->arena, key, unit->object.bytes, unit->object.size);
    LLVMDisposeTargetData(layout);
    LLVMDisposeTargetMachine(machine);
}

static bool compile_units(BmArena *arena, Units units, Objects *objects, BmError *error) {
    bool ok = true;
    bm_parallel_for(0, units.count, compile_unit, units.items);
    BM_EACH(unit, units) {
        if (unit->object.bytes)
            BM_PUSH(arena, *objects,
                    (Object){bm_copy(arena, unit->object.bytes, unit->object.size, 1), unit->object.size});
        else
            *error = unit->error;
        ok &= unit->object.bytes != NULL;
        LLVMDisposeModule(unit->module);
        LLVMContextDispose(unit->context);
        bm_arena_free(unit->arena);
    }
    return ok;
}

/* From packaging/late_llvm.ld. Both are NULL if LLVM is a shared library. */
extern void (*const llvm_constructors[])(void) __attribute__((weak));
extern void (*const llvm_constructors_end[])(void) __attribute__((weak));

static void initialise_llvm(void) {
    for (void (*const *constructor)(void) = llvm_constructors; constructor < llvm_constructors_end;
         constructor++)
        (*constructor)();
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMParseCommandLineOptions(BM_COUNT(OPTIONS), OPTIONS, "");
}

/* Must come before any other call to LLVM. */
static void start_llvm(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise_llvm);
}

static Units host_units(Ir *ir, Kernels kernels) {
    Units units = {0};
    start_llvm();
    const char *processor = owned(ir->arena, LLVMGetHostCPUName()),
               *features = owned(ir->arena, LLVMGetHostCPUFeatures());
    for (int hot = 1; hot >= 0; hot--)
        add_kernels(ir, &units, kernels, processor, features, bm_processor(), hot, "");
    return units;
}

bool compile_for_host(Ir *ir, Kernels kernels, Objects *objects, BmError *error) {
    return compile_units(ir->arena, host_units(ir, kernels), objects, error);
}

const char *kernels_text(Ir *ir, Kernels kernels) {
    Units units = host_units(ir, kernels);
    Objects texts = {0};
    BmError error;
    BM_EACH(unit, units)
        unit->keep_ir = true;
    const char *text =
        compile_units(ir->arena, units, &texts, &error) ? "" : bm_format(ir->arena, "%s\n", error.message);
    BM_EACH(part, texts)
        text = bm_format(ir->arena, "%s%s", text, part->bytes);
    return text;
}

static LLVMValueRef add_constant(LLVMModuleRef module, const char *name, LLVMValueRef value) {
    LLVMValueRef global = LLVMAddGlobal(module, LLVMTypeOf(value), name);
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    LLVMSetAlignment(global, sizeof(void *));
    return global;
}

static LLVMValueRef add_kernel_table(BmArena *arena, Unit *unit, Kernels kernels, const char *prefix,
                                     const char *suffix) {
    LLVMTypeRef pointer = LLVMPointerTypeInContext(unit->context, 0),
                type = LLVMFunctionType(LLVMVoidTypeInContext(unit->context), &pointer, 1, false);
    LLVMValueRef *functions = BM_ARRAY(arena, LLVMValueRef, kernels.count);
    for (size_t k = 0; k < kernels.count; k++) {
        const char *symbol = symbol_of(arena, &kernels.items[k], suffix);
        functions[k] = LLVMGetNamedFunction(unit->module, symbol);
        functions[k] = functions[k] ? functions[k] : LLVMAddFunction(unit->module, symbol, type);
    }
    return add_constant(unit->module, bm_format(arena, "%s_kernels%s", prefix, suffix),
                        LLVMConstArray2(pointer, functions, kernels.count));
}

bool compile_portable(Ir *ir, Kernels kernels, const char *prefix, const BmImage *image, size_t image_bytes,
                      Objects *objects, BmError *error) {
    static const char *const suffixes[] = {
        [BM_BASELINE] = "_baseline", [BM_AVX2] = "_avx2", [BM_AVX512] = "_avx512"};
    enum { COUNT = BM_COUNT(PORTABLE_PROCESSORS) };
    kernels.items = bm_copy(ir->arena, kernels.items, kernels.count, sizeof(Kernel));
    BM_EACH(kernel, kernels)
        kernel->name = bm_format(ir->arena, "%s_%s", prefix, kernel->name);
    Units units = {0};
    start_llvm();
    for (size_t i = 0; i < COUNT; i++)
        add_kernels(ir, &units, kernels, PORTABLE_PROCESSORS[i], "", i, true, suffixes[i]);
    add_kernels(ir, &units, kernels, PORTABLE_PROCESSORS[0], "", BM_BASELINE, false, "");
    Unit *tables = add_unit(ir->arena, &units, PORTABLE_PROCESSORS[0], "", false);
    add_constant(tables->module, bm_format(ir->arena, "%s_image", prefix),
                 LLVMConstStringInContext2(tables->context, (const char *)image, image_bytes, true));
    LLVMValueRef each[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        each[i] = add_kernel_table(ir->arena, tables, kernels, prefix, suffixes[i]);
    add_constant(tables->module, bm_format(ir->arena, "%s_kernels", prefix),
                 LLVMConstArray2(LLVMTypeOf(each[0]), each, COUNT));
    return compile_units(ir->arena, units, objects, error);
}
