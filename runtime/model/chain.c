/* A chain's memory. */
#include "runtime/model/step.h"

#include <stdio.h>
#include <string.h>

#define BM_LIST_TYPE(kind, type) [kind] = &(type),
const BmStepType *bm_step_type(const BmStepInfo *info) {
    static const BmStepType *const types[] = {BM_STEP_KINDS(BM_LIST_TYPE)};
    return types[info->kind];
}

void bm_chain_seed(BmModelChain *chain, uint64_t seed, uint64_t stream) {
    bm_rng_seed(&chain->rng, seed, stream);
    bm_rng_seed(&chain->redraw_rng, bm_random_bits(&chain->rng), 0);
}

size_t bm_chain_save(const BmModelChain *chain, void *bytes, size_t capacity) {
    size_t size = 0;
    BM_EACH(region, chain->state) {
        if (region->size && size + region->size <= capacity)
            memcpy((char *)bytes + size, region->bytes, region->size);
        size += region->size;
    }
    return size;
}

void bm_chain_restore(BmModelChain *chain, const void *bytes) {
    BM_EACH(region, chain->state) {
        memcpy(region->bytes, bytes, region->size);
        bytes = (const char *)bytes + region->size;
    }
}

void bm_chain_keep(BmModelChain *chain, void *bytes, size_t size) {
    BM_PUSH(chain->arena, chain->state, (BmRegion){bytes, size});
}

void *bm_chain_state(BmModelChain *chain, size_t count, size_t size) {
    void *bytes = bm_alloc(chain->arena, count, size);
    bm_chain_keep(chain, bytes, count * size);
    return bytes;
}

BmModelChain *bm_chain_allocate(BmModel *model, uint64_t seed, uint64_t stream, size_t warmup,
                                BmError *error) {
    BmArena *arena = bm_arena_new();
    BmModelChain *chain = BM_NEW(arena, BmModelChain);
    *chain = (BmModelChain){.model = model, .arena = arena, .host.model = model, .warmup = warmup};
    chain->frame = bm_frame_new(arena, model, &chain->host);
    chain->frame->rng = &chain->rng;
    bm_chain_seed(chain, seed, stream);
    bm_chain_keep(chain, &chain->rng, sizeof chain->rng);
    bm_chain_keep(chain, &chain->redraw_rng, sizeof chain->redraw_rng);
    chain->sweeps = bm_chain_state(chain, 1, sizeof *chain->sweeps);
    for (int32_t i = 0; i < model->image->arrays.count; i++) {
        if (!model->allocated[i] || model->arrays[i].flags & BM_ARRAY_SHARED)
            continue;
        if (!bm_frame_allocate(arena, model, chain->frame, i, error)) {
            bm_chain_release(chain);
            return NULL;
        }
        bm_chain_keep(chain, bm_values(chain->frame, i), bm_array_cells(model, i) * sizeof(double));
    }
    return chain;
}

void bm_chain_release(BmModelChain *chain) {
    if (chain)
        bm_arena_free(chain->arena);
}

static bool ignores_constraints(const BmStepInfo *first) {
    for (int32_t i = 0; i <= first->n_redraws; i++)
        if (first[i].violations != BM_NONE)
            return true;
    return false;
}

bool bm_model_draws_exactly(const BmModel *model) {
    for (const BmStepInfo *info = model->steps; info < model->steps + model->image->steps.count; info++) {
        bool by_itself = info->flags & (BM_STEP_ALONE | BM_STEP_FORWARD) || model->image->steps.count == 1;
        if (!bm_step_type(info)->exact || !by_itself || ignores_constraints(info))
            return false;
    }
    return true;
}

static void prepare_to_reject(BmStep *first) {
    const BmImage *image = first->chain->model->image;
    for (const BmStepInfo *info = first->info; info <= first->info + first->info->n_redraws; info++)
        for (int32_t i = 0; i < info->moved.count; i++)
            bm_packing_add(first->chain, &first->moved, BM_IMAGE_RUN(image, BmMasked, info->moved)[i]);
    first->before = BM_ARRAY(first->chain->arena, double, first->moved.count);
}

bool bm_chain_create_steps(BmModelChain *chain, BmError *error) {
    const BmModel *model = chain->model;
    chain->steps = BM_ARRAY(chain->arena, BmStep, model->image->steps.count);
    for (int32_t i = 0; i < model->image->steps.count; i++) {
        const BmStepInfo *info = &model->steps[i];
        BmStep *step = &chain->steps[i];
        *step = (BmStep){.type = bm_step_type(info),
                         .info = info,
                         .payload = BM_PAYLOAD(model, info, int32_t),
                         .chain = chain,
                         .plan = model->plans[i].plan,
                         .cost = model->plans[i].cost,
                         .counts = bm_chain_state(chain, 1, sizeof *step->counts)};
        if (step->type->create && !step->type->create(step))
            return BM_FAIL(error, "there is not enough memory to sample %s", bm_step_title(step));
    }
    BM_EACH_GROUP(step, chain)
        if (ignores_constraints(step->info))
            prepare_to_reject(step);
    return true;
}

void bm_chain_note_change(BmModelChain *chain) {
    for (int32_t i = 0; chain->steps && i < chain->model->image->steps.count; i++)
        chain->steps[i].changed = true;
}

void bm_step_fail(BmStep *step, const char *format, ...) {
    BmHost *host = &step->chain->host;
    va_list args;
    va_start(args, format);
    if (!host->failed)
        vsnprintf(host->error.message, sizeof host->error.message, format, args);
    va_end(args);
    host->failed = true;
}

void bm_step_doubt(BmStep *step, const char *cause) {
    step->chain->host.numerical_failures++;
    step->chain->host.numerical_failure = cause;
}
