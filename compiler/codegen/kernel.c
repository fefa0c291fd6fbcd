/* Nests of loops, guards and statements into one function. */
#include "compiler/codegen/emitter.h"

#include "compiler/ir/verify.h"

#include <stdlib.h>
#include <string.h>

static void emit_service_call(Emitter *em, const Statement *s) {
    LLVMValueRef arguments = emit_stack_slot(em, LLVMArrayType2(em->real, s->args.count + 1));
    for (size_t i = 0; i < s->args.count; i++)
        emit_write(em, emit_value(em, s->args.items[i], AS_REAL),
                   emit_offset(em, arguments, integer_constant(em, i)));
    LLVMTypeRef byte = LLVMInt8TypeInContext(em->context), code = LLVMInt32TypeInContext(em->context);
    LLVMValueRef stop = LLVMBuildCall2(
        em->builder, LLVMFunctionType(byte, (LLVMTypeRef[]){em->pointer, code, em->pointer}, 3, false),
        emit_frame_field(em, em->pointer, offsetof(BmFrame, service)),
        (LLVMValueRef[]){em->frame, LLVMConstInt(code, s->service, false), arguments}, 3, "");
    begin_if(em, LLVMBuildICmp(em->builder, LLVMIntEQ, stop, LLVMConstNull(byte), ""), em->exit);
    /* One report is enough for a loop, except that loading finds every kind of fault in the data. */
    if (s->service == BM_SERVICE_REPORT && !em->loading) {
        LLVMBuildBr(em->builder, em->after_report);
        LLVMPositionBuilderAtEnd(em->builder, new_block(em));
    }
}

static void emit_matrix_call(Emitter *em, const Statement *s) {
    Exprs args = s->target ? exprs_join(EXPRS(s->target), s->args) : s->args;
    LLVMValueRef *values = BM_ARRAY(em->ir->arena, LLVMValueRef, args.count + 2);
    size_t count = 0;
    if (ode_system_of(s->matrix)) {
        values[count++] = em->frame;
        values[count++] = emit_ode_system(em, ode_system_of(s->matrix), !s->target);
    }
    Exprs arrays = exprs_part(args, 0, args.count - 2), sizes = exprs_part(args, args.count - 2, args.count);
    BM_EACH(array, arrays)
        values[count++] = (*array)->op == OP_LOAD ? emit_address(em, *array) : LLVMConstNull(em->pointer);
    BM_EACH(size, sizes)
        values[count++] = emit_value(em, *size, AS_INTEGER);
    emit_call(em, s->target ? s->matrix->symbol : s->matrix->adjoint_symbol,
              LLVMVoidTypeInContext(em->context), values, count);
}

static void emit_statement(Emitter *em, const Nest *nest) {
    const Statement *s = &nest->statement;
    if (accumulate_statement(em, s) || defer_scatter(em, nest))
        return;
    if (s->value) {
        emit_update(em, s->kind, s->target, (em->lane ? emit_lanes : emit_value)(em, s->value, AS_REAL));
        return;
    }
    if (s->kind == STATEMENT_CLEAR)
        emit_clear(em, s->target->buffer);
    else if (s->kind == STATEMENT_SERVICE)
        emit_service_call(em, s);
    else
        emit_matrix_call(em, s);
    note_writes(em, nest->writes);
}

static void emit_nest_invariants(Emitter *em, const Nest *nest, IdSet written, bool guarded, ExprMap *seen) {
    const Statement *s = &nest->statement;
    if (nest->kind == NEST_GUARD)
        emit_invariants(em, nest->expr, written, guarded, seen);
    if (nest->kind == NEST_STATEMENT && s->value) {
        emit_invariants(em, s->value, written, guarded, seen);
        for (size_t d = 0; d < s->target->count; d++)
            emit_invariants(em, s->target->args[d], written, guarded, seen);
    }
    BM_EACH(child, nest->children)
        emit_nest_invariants(em, *child, written, guarded || nest->kind == NEST_GUARD, seen);
}

static void emit_nest(Emitter *em, const Nest *nest);

/* In a recurrence, the statement whose cell the next pass reads. That value then stays in a register. */
static const Nest *carrier_of(const Nest *loop) {
    const Nest *block =
        loop->ordered && loop->children.items[0]->kind == NEST_BLOCK ? loop->children.items[0] : NULL;
    for (size_t i = 0; block && i < block->children.count; i++) {
        const Nest *nest = block->children.items[i];
        Expr *target = nest->statement.target;
        bool only_writer = nest->kind == NEST_STATEMENT && nest->statement.value &&
                           expr_uses(target, loop->expr) && target->buffers.count == 1 &&
                           id_set_has(nest->reads, target->buffer->id);
        BM_EACH(other, block->children)
            only_writer &= *other == nest || !id_set_meets((*other)->writes, nest->writes);
        if (only_writer)
            return nest;
    }
    return NULL;
}

static Expr *last_written(const Nest *loop, const Nest *carrier, Expr *index) {
    return expr_replace(carrier->statement.target, loop->expr, ex_plus(index, loop->backward ? 1 : -1));
}

static void prepare_loop(Emitter *em, const void *context) {
    const Nest *nest = context, *carrier = carrier_of(nest);
    emit_nest_invariants(em, nest, nest->writes, false, &(ExprMap){0});
    Expr *first = nest->backward ? nest->expr->upper : nest->expr->lower;
    if (carrier && expr_contains(carrier->statement.value, last_written(nest, carrier, nest->expr))) {
        em->carrier = carrier;
        em->carried = emit_stack_slot(em, em->real);
        LLVMBuildStore(em->builder, emit_load(em, last_written(nest, carrier, first)), em->carried);
    }
}

static void emit_children(Emitter *em, const void *context) {
    const Nest *nest = context;
    /* An earlier pass may have written what was read before the loop. */
    if (nest->kind == NEST_LOOP)
        note_writes(em, nest->writes);
    if (nest->kind == NEST_LOOP && em->carrier && em->carrier == carrier_of(nest))
        remember(em, last_written(nest, em->carrier, nest->expr), AS_REAL,
                 LLVMBuildLoad2(em->builder, em->real, em->carried, ""));
    const Nest *carrier = em->carrier;
    LLVMValueRef carried = em->carried;
    BM_EACH(child, nest->children) {
        emit_nest(em, *child);
        if (carrier && *child == carrier)
            LLVMBuildStore(em->builder, emit_value(em, carrier->statement.target, AS_REAL), carried);
    }
}

static void emit_guarded(Emitter *em, const Nest *nest) {
    LLVMValueRef holds = emit_value(em, nest->expr, AS_TRUTH), mask = em->mask;
    LLVMBasicBlockRef after = is_vector(holds) ? NULL : begin_if(em, holds, new_block(em));
    size_t mark = em->made.count;
    if (!after)
        em->mask = mask ? LLVMBuildAnd(em->builder, mask, holds, "") : holds;
    emit_children(em, nest);
    forget_since(em, mark);
    em->mask = mask;
    if (after)
        continue_at(em, after);
}

void emit_nest_loop(Emitter *em, const Nest *nest, const LLVMValueRef *part) {
    size_t mark = em->accumulators.count;
    open_accumulators(em, nest, nest, em->lane != NULL);
    Loop loop = {.index = nest->expr,
                 .lower = nest->expr->lower,
                 .upper = nest->expr->upper,
                 .vector = nest->vector,
                 .backward = nest->backward,
                 .only_scatters = !em->quick && loop_only_scatters(nest),
                 .prepare = prepare_loop,
                 .body = emit_children,
                 .context = nest,
                 .part = part};
    if (nest->vector)
        loop.work = loop_work(nest);
    emit_loop(em, &loop);
    close_accumulators(em, mark);
}

/* A loop that only fills a vector with normal draws is one call, which gives the same draws sooner. */
static bool emit_normals(Emitter *em, const Nest *loop) {
    const Nest *only = loop->children.count == 1 ? loop->children.items[0] : NULL;
    if (!only || only->kind != NEST_STATEMENT || loop->backward || em->lane)
        return false;
    const Statement *s = &only->statement;
    Expr *index = loop->expr;
    if (s->kind != STATEMENT_STORE || s->value->op != OP_CALL ||
        s->value->function != function_named("random_normal") ||
        access_along(s->target, index) != ACCESS_NEXT)
        return false;
    LLVMValueRef args[] = {emit_frame_field(em, em->pointer, offsetof(BmFrame, rng)),
                           emit_address(em, expr_replace(s->target, index, index->lower)),
                           emit_value(em, ex_trips(index), AS_INTEGER)};
    emit_call(em, "bm_random_normals", LLVMVoidTypeInContext(em->context), args, BM_COUNT(args));
    note_writes(em, loop->writes);
    return true;
}

static void emit_nest(Emitter *em, const Nest *nest) {
    if (nest->kind == NEST_STATEMENT) {
        emit_statement(em, nest);
    } else if (nest->kind == NEST_PRODUCT) {
        emit_product(em, nest->statement.target, nest->product);
        note_writes(em, nest->writes);
    } else if (nest->kind == NEST_GUARD) {
        emit_guarded(em, nest);
    } else if (nest->kind == NEST_BLOCK) {
        emit_children(em, nest);
    } else if (!emit_normals(em, nest)) {
        emit_nest_loop(em, nest, NULL);
    }
}

static bool reports(const Nest *nest) {
    bool any = nest->kind == NEST_STATEMENT && nest->statement.kind == STATEMENT_SERVICE;
    BM_EACH(child, nest->children)
        any |= reports(*child);
    return any;
}

static void emit_top_level(Emitter *em, const Nest *nest) {
    size_t mark = em->made.count;
    em->after_report = reports(nest) ? new_block(em) : NULL;
    emit_nest(em, nest);
    if (em->after_report) {
        forget_since(em, mark);
        continue_at(em, em->after_report);
    }
}

Emitter emitter_new(LLVMModuleRef module, Ir *ir) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    return (Emitter){.ir = ir,
                     .context = context,
                     .module = module,
                     .real = LLVMDoubleTypeInContext(context),
                     .vector = LLVMVectorType(LLVMDoubleTypeInContext(context), BM_LANES),
                     .integer = LLVMInt64TypeInContext(context),
                     .pointer = LLVMPointerTypeInContext(context, 0),
                     .traffic = BM_ARRAY(ir->arena, Traffic, ir->buffers.count)};
}

void emitter_mark(Emitter *em, LLVMAttributeIndex where, const char *attribute) {
    unsigned kind = LLVMGetEnumAttributeKindForName(attribute, strlen(attribute));
    LLVMAddAttributeAtIndex(em->function, where, LLVMCreateEnumAttribute(em->context, kind, 0));
}

void emitter_begin(Emitter *em, const char *name, LLVMTypeRef *parameters, size_t count) {
    em->function = LLVMAddFunction(
        em->module, name, LLVMFunctionType(LLVMVoidTypeInContext(em->context), parameters, count, false));
    emitter_mark(em, LLVMAttributeFunctionIndex, "nounwind");
    em->frame = LLVMGetParam(em->function, 0);
    em->builder = LLVMCreateBuilderInContext(em->context);
    em->allocator = LLVMCreateBuilderInContext(em->context);
    LLVMPositionBuilderAtEnd(em->allocator, new_block(em));
    LLVMPositionBuilderAtEnd(em->builder, new_block(em));
    em->exit = new_block(em);
}

void emitter_end(Emitter *em) {
    continue_at(em, em->exit);
    LLVMBuildRetVoid(em->builder);
    LLVMBuildBr(em->allocator, LLVMGetNextBasicBlock(LLVMGetEntryBasicBlock(em->function)));
    LLVMDisposeBuilder(em->builder);
    LLVMDisposeBuilder(em->allocator);
}

void emit_program(Emitter *em, Program program) {
    Nests nests = nests_of(em->ir, program, em->style);
    BM_EACH(nest, nests)
        if (!emit_long_loop(em, *nest))
            emit_top_level(em, *nest);
}

void emit_kernel(LLVMModuleRef module, Ir *ir, const char *name, const Kernel *kernel, bool optimised,
                 bool wide) {
    verify_program(kernel->program, VERIFY_MATERIALISED, "finishing the plan");
    Emitter em = emitter_new(module, ir);
    em.style = kernel_style(kernel);
    em.quick = !optimised;
    em.wide = wide;
    em.loading = kernel->loading;
    emitter_begin(&em, name, &em.pointer, 1);
    emit_program(&em, kernel->program);
    erase_unread_stores(&em, kernel->scratch);
    emitter_end(&em);
}
