/* Branches and loops. */
#include "compiler/codegen/emitter.h"

#include <stdlib.h>

/* From this length a vector loop runs its full vectors without a mask, at the price of a second copy. That
 * is worth compiling only if the mask would be a good part of the loop's instructions. */
enum { LONG_VECTOR_LOOP = 200, LARGEST_COPY = 40 };
/* Passes whose gathered and scattered values wait on the stack. */
enum { STRIP_LENGTH = 32 * BM_LANES };
/* Places in a strip from which passes are taken in turn, and the length of one where nothing waits. */
enum { STREAMS = 8, SCALAR_STRIP = 120 * STREAMS };

LLVMBasicBlockRef new_block(Emitter *em) {
    return LLVMAppendBasicBlockInContext(em->context, em->function, "");
}

static void move_to(Emitter *em, LLVMBasicBlockRef block) {
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(em->builder));
    LLVMPositionBuilderAtEnd(em->builder, block);
}

void continue_at(Emitter *em, LLVMBasicBlockRef block) {
    LLVMBuildBr(em->builder, block);
    move_to(em, block);
}

LLVMBasicBlockRef begin_if(Emitter *em, LLVMValueRef condition, LLVMBasicBlockRef otherwise) {
    LLVMBasicBlockRef then = new_block(em);
    LLVMBuildCondBr(em->builder, condition, then, otherwise);
    move_to(em, then);
    return otherwise;
}

static LLVMValueRef plus(Emitter *em, LLVMValueRef a, int64_t b) {
    return LLVMBuildAdd(em->builder, a, integer_constant(em, b), "");
}

static LLVMValueRef at_most(Emitter *em, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildICmp(em->builder, LLVMIntSLE, a, b, "");
}

static LLVMValueRef earlier(Emitter *em, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildSelect(em->builder, at_most(em, a, b), a, b, "");
}

/* Returns the counter of a loop that makes at least one pass. */
static LLVMValueRef begin_loop(Emitter *em, LLVMValueRef first) {
    LLVMBasicBlockRef entry = LLVMGetInsertBlock(em->builder);
    continue_at(em, new_block(em));
    LLVMValueRef counter = LLVMBuildPhi(em->builder, em->integer, "");
    LLVMAddIncoming(counter, &first, &entry, 1);
    return counter;
}

static void end_loop(Emitter *em, LLVMValueRef counter, int64_t step, LLVMValueRef last) {
    LLVMValueRef next = plus(em, counter, step);
    LLVMBasicBlockRef bottom = LLVMGetInsertBlock(em->builder), done = new_block(em);
    LLVMAddIncoming(counter, &next, &bottom, 1);
    LLVMBuildCondBr(em->builder, step > 0 ? at_most(em, next, last) : at_most(em, last, next),
                    LLVMGetInstructionParent(counter), done);
    move_to(em, done);
}

static LLVMValueRef mask_up_to(Emitter *em, LLVMValueRef first, LLVMValueRef last) {
    LLVMValueRef left =
        LLVMBuildSIToFP(em->builder, LLVMBuildSub(em->builder, last, first, ""), em->real, "");
    return LLVMBuildFCmp(em->builder, LLVMRealOLE, lane_numbers(em), emit_splat(em, left), "");
}

/* Passes from `first` while the index has not passed `last`; there is at least one. */
static void emit_passes(Emitter *em, const Loop *loop, LLVMValueRef first, LLVMValueRef last, bool masked) {
    Emitter before = *em;
    LLVMValueRef counter = begin_loop(em, first);
    remember(em, loop->index, AS_INTEGER, counter);
    em->bound = id_set_with(em->ir->arena, em->bound, loop->index->id);
    if (loop->vector) {
        em->lane = loop->index;
        em->mask = em->tail = masked ? mask_up_to(em, counter, last) : NULL;
    }
    loop->body(em, loop->context);
    int64_t step = loop->vector ? BM_LANES : 1 + loop->skip;
    end_loop(em, counter, loop->backward ? -step : step, last);
    forget_since(em, before.made.count);
    em->bound = before.bound;
    em->lane = before.lane;
    em->mask = before.mask;
    em->tail = before.tail;
}

/* Eight loads and their shuffles take LLVM twenty times as long to compile as one load, and run no faster. So
 * a vector loop is done in strips: a scalar loop gathers before it, and another scatters after it. */
typedef struct Strip {
    const Loop *loop;
    LLVMValueRef first; /* Its first pass. */
    LLVMValueRef *gathered, *scattered;
} Strip;

static LLVMValueRef place_in(Emitter *em, const Strip *strip, LLVMValueRef array) {
    LLVMValueRef pass = emit_value(em, strip->loop->index, AS_INTEGER);
    return emit_offset(em, array, LLVMBuildSub(em->builder, pass, strip->first, ""));
}

static void gather_pass(Emitter *em, const void *context) {
    const Strip *strip = context;
    Exprs gathers = strip->loop->work.gathers;
    for (size_t i = 0; i < gathers.count; i++)
        emit_write(em, emit_value(em, gathers.items[i], AS_REAL), place_in(em, strip, strip->gathered[i]));
}

static void vector_pass(Emitter *em, const void *context) {
    const Strip *strip = em->strip = context;
    Exprs gathers = strip->loop->work.gathers;
    for (size_t i = 0; i < gathers.count; i++)
        remember(em, gathers.items[i], AS_REAL,
                 emit_read(em, em->vector, place_in(em, strip, strip->gathered[i])));
    strip->loop->body(em, strip->loop->context);
    em->strip = NULL;
}

bool defer_scatter(Emitter *em, const Nest *nest) {
    const Strip *strip = em->strip;
    for (size_t i = 0; strip && i < strip->loop->work.scatters.count; i++)
        if (strip->loop->work.scatters.items[i] == nest) {
            emit_write(em, emit_lanes(em, nest->statement.value, AS_REAL),
                       place_in(em, strip, strip->scattered[i]));
            return true;
        }
    return false;
}

static void scatter_pass(Emitter *em, const void *context) {
    const Strip *strip = context;
    Nests scatters = strip->loop->work.scatters;
    for (size_t i = 0; i < scatters.count; i++) {
        const Statement *s = &scatters.items[i]->statement;
        emit_update(em, s->kind, s->target,
                    emit_read(em, em->real, place_in(em, strip, strip->scattered[i])));
    }
}

static bool is_long(const Loop *loop) {
    return size_hint(loop->upper) - size_hint(loop->lower) >= LONG_VECTOR_LOOP;
}

/* Rows are often sorted by group, and then each addition would wait for the one before. So the passes are
 * taken from all over a strip in turn. */
static void emit_interleaved(Emitter *em, Loop pass, LLVMValueRef lower, LLVMValueRef upper, int64_t length) {
    int64_t apart = length / STREAMS;
    pass.skip = apart - 1;
    LLVMValueRef last_first = earlier(em, plus(em, lower, apart - 1), upper), first = begin_loop(em, lower);
    emit_passes(em, &pass, first, upper, false);
    end_loop(em, first, 1, last_first);
}

static void emit_scatters(Emitter *em, const Strip *strip, LLVMValueRef last) {
    Loop pass = {strip->loop->index, .body = scatter_pass, .context = strip};
    bool interleaves = is_long(strip->loop);
    BM_EACH(scatter, strip->loop->work.scatters)
        interleaves &= (*scatter)->statement.kind == STATEMENT_ADD;
    if (interleaves)
        emit_interleaved(em, pass, strip->first, last, STRIP_LENGTH);
    else
        emit_passes(em, &pass, strip->first, last, false);
}

static void emit_scalar_strips(Emitter *em, const Loop *loop, LLVMValueRef lower, LLVMValueRef upper) {
    LLVMValueRef first = begin_loop(em, lower);
    emit_interleaved(em, *loop, first, earlier(em, plus(em, first, SCALAR_STRIP - 1), upper), SCALAR_STRIP);
    end_loop(em, first, SCALAR_STRIP, upper);
}

static LLVMValueRef *strip_arrays(Emitter *em, size_t count) {
    LLVMValueRef *arrays = BM_ARRAY(em->ir->arena, LLVMValueRef, count);
    for (size_t i = 0; i < count; i++) {
        arrays[i] = emit_stack_slot(em, LLVMArrayType2(em->real, STRIP_LENGTH));
        LLVMSetAlignment(arrays[i], sizeof(double) * BM_LANES);
    }
    return arrays;
}

static void emit_strips(Emitter *em, const Loop *loop, LLVMValueRef lower, LLVMValueRef upper) {
    LaneWork work = loop->work;
    Strip strip = {loop, begin_loop(em, lower), strip_arrays(em, work.gathers.count),
                   strip_arrays(em, work.scatters.count)};
    LLVMValueRef last = earlier(em, plus(em, strip.first, STRIP_LENGTH - 1), upper);
    if (work.gathers.count)
        emit_passes(em, &(Loop){loop->index, .body = gather_pass, .context = &strip}, strip.first, last,
                    false);
    emit_passes(em, &(Loop){loop->index, .vector = true, .body = vector_pass, .context = &strip}, strip.first,
                last, true);
    if (work.scatters.count)
        emit_scatters(em, &strip, last);
    end_loop(em, strip.first, STRIP_LENGTH, upper);
}

static void emit_vector_passes(Emitter *em, const Loop *loop, LLVMValueRef lower, LLVMValueRef upper) {
    if (loop->work.gathers.count || loop->work.scatters.count) {
        emit_strips(em, loop, lower, upper);
        return;
    }
    if (!is_long(loop) || loop->work.operations > LARGEST_COPY) {
        emit_passes(em, loop, lower, upper, true);
        return;
    }
    LLVMValueRef trips = plus(em, LLVMBuildSub(em->builder, upper, lower, ""), 1);
    LLVMValueRef rest = LLVMBuildAdd(
        em->builder, lower, LLVMBuildAnd(em->builder, trips, integer_constant(em, -BM_LANES), ""), "");
    LLVMValueRef limits[][2] = {{lower, plus(em, rest, -1)}, {rest, upper}};
    for (int masked = 0; masked < 2; masked++) {
        LLVMBasicBlockRef after =
            begin_if(em, at_most(em, limits[masked][0], limits[masked][1]), new_block(em));
        emit_passes(em, loop, limits[masked][0], limits[masked][1], masked);
        continue_at(em, after);
    }
}

void emit_loop(Emitter *em, const Loop *loop) {
    LLVMValueRef lower = loop->part ? loop->part[0] : emit_value(em, loop->lower, AS_INTEGER),
                 upper = loop->part ? loop->part[1] : emit_value(em, loop->upper, AS_INTEGER);
    LLVMBasicBlockRef after = begin_if(em, at_most(em, lower, upper), new_block(em));
    size_t mark = em->made.count;
    loop->prepare(em, loop->context);
    if (loop->vector)
        emit_vector_passes(em, loop, lower, upper);
    else if (loop->backward)
        emit_passes(em, loop, upper, lower, false);
    else if (loop->only_scatters && is_long(loop))
        emit_scalar_strips(em, loop, lower, upper);
    else
        emit_passes(em, loop, lower, upper, false);
    forget_since(em, mark);
    continue_at(em, after);
}
