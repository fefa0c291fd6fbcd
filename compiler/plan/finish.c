/* Readies every program for code generation. */
#include "compiler/plan/finish.h"

#include "compiler/algebra/materialise.h"
#include "compiler/ir/cost.h"

#include <math.h>

/* Passes of one statement from which a kernel that runs only a few times is worth optimising. */
enum { MANY_PASSES = 20000 };
/* In operations: a tenth of what keeping one draw costs, and what repays optimising in any run. Then in
 * nodes. */
enum { CHEAP_KERNEL = 200, DEAR_KERNEL = 4000, LARGE_KERNEL = 1000 };

static bool covers(const Statement *s) {
    const Buffer *buffer = s->target->buffer;
    bool covering = s->kind == STATEMENT_ADD && expr_is(s->guard, 1) && s->loops.count == s->target->count;
    for (size_t d = 0; covering && d < s->target->count; d++) {
        Expr *index = s->target->args[d];
        covering = exprs_have(s->loops, index) &&
                   !exprs_have(exprs_part(expr_args(s->target), 0, d), index) && expr_is(index->lower, 1) &&
                   index->upper == buffer->extents.items[d];
    }
    return covering;
}

/* Clearing a table and then adding to every cell is storing. */
static Program without_needless_clears(Program program) {
    Program result = {0};
    for (size_t i = 0; i < program.count; i++) {
        Statement *s = &program.items[i], *next = NULL;
        bool clears = s->target && (s->kind == STATEMENT_CLEAR ||
                                    (s->kind == STATEMENT_STORE && !s->target->count && !s->loops.count &&
                                     expr_is(s->value, 0) && expr_is(s->guard, 1)));
        for (size_t j = i + 1; clears && !next && j < program.count; j++)
            if (id_set_has(statement_writes(&program.items[j]), s->target->buffer->id) ||
                id_set_has(statement_reads(&program.items[j]), s->target->buffer->id))
                next = &program.items[j];
        if (next && next->target && next->target->buffer == s->target->buffer && covers(next) &&
            !id_set_has(statement_reads(next), s->target->buffer->id))
            next->kind = STATEMENT_STORE;
        else
            BM_PUSH(s->guard->ir->arena, result, *s);
    }
    return result;
}

static Program finished(Ir *ir, Program program, bool shared) {
    return without_needless_clears(mask_small_scatters(materialise(ir, program, shared)));
}

static Program hoist_program(Planner *p) {
    Program program = {0};
    for (size_t id = 0; id < p->ir->buffers.count; id++) {
        Buffer *buffer = p->ir->buffers.items[id];
        Exprs loops = buffer->pilot ? buffer_loops(buffer) : NO_EXPRS;
        if (buffer->pilot)
            emit_store(&program, loops, ex_load(buffer->pilot, loops), ex_load(buffer, loops));
    }
    program_append(&program, p->load.program);
    return program;
}

static void add_model_roots(Planner *p) {
    Plan *plan = p->plan;
    image_array(p, plan->total);
    image_array(p, plan->spread);
    image_array(p, plan->from_prior);
    for (size_t i = 0; i < p->model->variables.count; i++) {
        const Variable *variable = p->model->variables.items[i];
        if (variable->values->shared)
            continue;
        image_cells(p, variable->values, variable->mask);
        image_array(p, plan->wanted[i]);
    }
}

/* Kernels that a step runs about once a visit, where it runs its density many times. */
static void mark_once_a_sweep(Plan *plan) {
    BM_LIST(int32_t) numbers = {0};
    BmArena *arena = plan->model->ir->arena;
    BM_PUSH(arena, numbers, plan->model_kernels[BM_MODEL_REPORT]);
    BM_EACH(step, plan->steps) {
        BmStepInfo info = (*step)->info;
        const void *payload = plan->words.items + info.payload.first;
        BM_PUSH(arena, numbers, info.violations);
        if (info.kind == BM_STEP_FIELD)
            BM_PUSH(arena, numbers, ((const BmFieldInfo *)payload)->learn);
        if (info.kind != BM_STEP_FIELD && info.kind != BM_STEP_BLOCK)
            continue;
        BM_PUSH(arena, numbers, ((const BmCoordinatesInfo *)payload)->prepare);
        BM_PUSH(arena, numbers, ((const BmCoordinatesInfo *)payload)->commit);
    }
    BM_EACH(number, numbers)
        if (*number != BM_NONE)
            plan->kernels.items[*number].once_a_sweep = true;
}

static Cost cost_of(Ir *ir, const Kernel *kernel) {
    return program_cost(ir, kernel->program, kernel_style(kernel), kernel->hot && !kernel->minor);
}

/* Optimising takes three to ten times as long to compile, and makes a kernel about half as fast again. That
 * does not pay for what runs once a sweep beside dearer kernels, or for much code that is in no loop. */
static void find_minor_kernels(Planner *p) {
    Kernels kernels = p->plan->kernels;
    Cost *costs = BM_ARRAY(p->ir->arena, Cost, kernels.count);
    double dearest = 0;
    for (size_t k = 0; k < kernels.count; k++) {
        if (kernels.items[k].hot)
            costs[k] = cost_of(p->ir, &kernels.items[k]);
        if (p->plan->steps.count) /* In a replay, nothing but the report repeats. */
            dearest = fmax(dearest, costs[k].hint);
    }
    for (size_t k = 0; k < kernels.count; k++) {
        Kernel *kernel = &kernels.items[k];
        bool cheap =
            kernel->once_a_sweep && costs[k].hint < fmax(CHEAP_KERNEL, fmin(dearest / 4, DEAR_KERNEL));
        bool sprawls = costs[k].nodes > LARGE_KERNEL && costs[k].hint < 2 * (double)costs[k].nodes;
        kernel->minor = kernel->hot && (cheap || sprawls);
    }
}

static void count_operations(Planner *p) {
    Kernels kernels = p->plan->kernels;
    /* The last is for the program that loads, which is not counted. */
    Buffer *costs = p->plan->costs =
        buffer_new(p->ir, "costs", EXPRS(ex_number(p->ir, kernels.count + 1)), true);
    for (size_t k = 0; k < kernels.count; k++) {
        Kernel *kernel = &kernels.items[k];
        emit_store(fill_of(costs), NO_EXPRS, ex_load(costs, EXPRS(ex_number(p->ir, k + 1))),
                   cost_of(p->ir, kernel).operations);
    }
    image_array(p, costs);
}

void finish_plan(Planner *p) {
    Plan *plan = p->plan;
    set_model_kernel(p, BM_MODEL_HOIST, hoist_program(p));
    for (size_t k = 0; k < plan->kernels.count; k++) {
        Program *program = &plan->kernels.items[k].program;
        *program = finished(p->ir, *program, (int32_t)k == plan->model_kernels[BM_MODEL_HOIST]);
    }
    add_model_roots(p);
    const bool *live = drop_dead_code(plan);
    BM_EACH(buffer, p->ir->buffers)
        plan->needs_pilot |= (*buffer)->pilot && live[(*buffer)->pilot->id];
    BM_EACH(kernel, plan->kernels)
        BM_EACH(s, kernel->program)
            kernel->hot |= loops_hint(s->loops) >= MANY_PASSES;
    choose_layouts(plan);
    mark_once_a_sweep(plan);
    find_minor_kernels(p);
    count_operations(p);
    set_model_kernel(p, BM_MODEL_LOAD, loading_program(p));
    Kernel *load = &plan->kernels.items[plan->model_kernels[BM_MODEL_LOAD]];
    load->loading = true;
    plan->load_cost = cost_of(p->ir, load).hint;
}
