/* Frames, and the services that their kernels call. */
#include "runtime/model/loaded.h"

#include "runtime/data/classes.h"

#include <math.h>
#include <string.h>

enum { LONGEST_CYCLE_SHOWN = 8, MOST_REPEATS = 1000000 };

size_t bm_array_cells(const BmModel *model, int32_t array) {
    size_t cells = 1;
    for (int32_t d = 0; d < model->arrays[array].rank; d++)
        cells *= model->frame->slots[array].extents[d];
    return cells;
}

bool bm_frame_allocate(BmArena *arena, const BmModel *model, BmFrame *frame, int32_t array, BmError *error) {
    size_t cells = bm_array_cells(model, array);
    double *memory = bm_try_alloc(arena, cells + 2 * (size_t)BM_DATA_PADDING, sizeof(double));
    if (!memory)
        return BM_FAIL(error, "there is not enough memory for the %zu numbers of '%s'", cells,
                       bm_model_text(model, model->arrays[array].name));
    frame->slots[array].values = memory + BM_DATA_PADDING;
    BmWords constants = model->arrays[array].constants;
    memcpy(memory + BM_DATA_PADDING, model->image->words + constants.first, constants.count * sizeof(double));
    return true;
}

bool bm_model_size_array(BmModel *model, int32_t array, const double *extents, BmError *error) {
    const BmArrayInfo *info = &model->arrays[array];
    double cells = 1, largest = 0;
    for (int32_t d = 0; d < info->rank; d++) {
        cells *= fmax(extents[d], 0);
        largest = fmax(largest, extents[d]);
    }
    if (!(fmax(cells, largest) <= BM_MAX_CELLS))
        return BM_FAIL(error, "'%s' would have %.3g elements, but an array may have at most %zu",
                       bm_model_text(model, info->name), fmax(cells, largest), BM_MAX_CELLS);
    for (int32_t d = 0; d < info->rank; d++)
        model->frame->slots[array].extents[d] = fmax(extents[d], 0);
    model->allocated[array] = true;
    return !(info->flags & BM_ARRAY_SHARED) ||
           bm_frame_allocate(model->arena, model, model->frame, array, error);
}

static void add_report(BmHost *host, const char *text) {
    if (!host->failed)
        bm_error_set(&host->error, "%s", text);
    else if (host->model->loading &&
             strlen(host->error.message) + strlen(text) + 1 < sizeof host->error.message &&
             !strstr(host->error.message, text))
        bm_error_set(&host->error, "%s\n%s", host->error.message, text);
    host->failed = true;
}

static void report_cycle(BmHost *host, int32_t message, BmCycle cycle) {
    const BmModel *model = host->model;
    BmArena *arena = model->recording.arena;
    const char *names = "",
               *text = bm_model_text(model, model->image->words[model->image->messages.first + message]),
               *mark = strstr(text, BM_MARK_NUMBER);
    for (size_t i = 0; i < cycle.count && i < LONGEST_CYCLE_SHOWN; i++)
        names = bm_format(arena, "%s%s%s", names, i ? ", " : "",
                          bm_cell_name(arena, model, cycle.items[i].array, cycle.items[i].cell));
    add_report(host, bm_format(arena, "%.*s%s%s%s", (int)(mark - text), text, names,
                               cycle.count > LONGEST_CYCLE_SHOWN ? ", ..." : "", mark + 1));
}

static void make_schedule(BmHost *host, int32_t array, int32_t message) {
    BmModel *model = host->model;
    BmInstances *instances = &model->recording;
    size_t n_arrays = model->image->arrays.count, *cells = BM_ARRAY(model->arena, size_t, n_arrays),
           width = 1;
    for (size_t i = 0; i < n_arrays; i++)
        cells[i] = bm_array_cells(model, i);
    BM_EACH(instance, instances->list)
        width = (size_t)instance->n_values + 1 > width ? (size_t)instance->n_values + 1 : width;
    BmCycle cycle = {0};
    BmError error;
    const size_t *order = bm_instances_order(instances, cells, n_arrays, &cycle);
    if (!order)
        report_cycle(host, message, cycle);
    else if (!bm_model_size_array(model, array, (double[]){instances->list.count, width}, &error))
        add_report(host, error.message);
    for (size_t i = 0; order && i < instances->list.count && !host->failed; i++) {
        const BmInstance *instance = &instances->list.items[order[i]];
        double *row = bm_values(model->frame, array) + i * width;
        row[0] = instance->term;
        for (int32_t d = 0; d < instance->n_values; d++)
            row[d + 1] = instances->values.items[instance->first_value + d];
    }
    bm_instances_clear(instances);
}

/* Loading gives each message once. True if it should give up, as in a vast loop whose every pass fails. */
static bool report(BmHost *host, const double *arguments) {
    if (host->wordless)
        return host->failed = true;
    size_t repeats = host->model->loading ? host->model->reported[(size_t)arguments[0]]++ : 0;
    if (repeats)
        return repeats > MOST_REPEATS;
    BmArena *arena = bm_arena_new();
    add_report(host, bm_message_text(arena, host->model, arguments));
    bm_arena_free(arena);
    return false;
}

static bool serve(BmFrame *frame, BmService service, const double *arguments) {
    BmHost *host = frame->host;
    BmModel *model = host->model;
    BmError error;
    switch (service) {
    case BM_SERVICE_ALLOCATE:
        if (bm_model_size_array(model, arguments[0], arguments + 1, &error))
            return false;
        /* A size that makes no sense follows from what has been reported already. */
        if (!host->failed)
            add_report(host, error.message);
        return true;
    case BM_SERVICE_REPORT: return report(host, arguments);
    case BM_SERVICE_NOTICE:
        BM_PUSH(model->arena, model->notices, bm_message_text(model->arena, model, arguments));
        return false;
    case BM_SERVICE_BARRIER: host->at_barrier = host->failed; return host->failed;
    case BM_SERVICE_INSTANCE:
        bm_instances_begin(&model->recording, arguments[0], arguments + 2, arguments[1]);
        return false;
    case BM_SERVICE_ORDER: make_schedule(host, arguments[0], arguments[1]); return host->failed;
    case BM_SERVICE_REFINE:
        bm_refine_classes(bm_values(frame, arguments[0]), bm_values(frame, arguments[1]),
                          bm_array_cells(model, arguments[0]));
        return false;
    case BM_SERVICE_KEEP:
        model->plans[(size_t)arguments[0]].instances = model->recording;
        model->recording = (BmInstances){0};
        return false;
    default: {
        int64_t cell = bm_cell_position(model, arguments);
        if (cell >= 0)
            bm_instances_access(&model->recording,
                                (BmAccess){arguments[0], cell, service == BM_SERVICE_WRITE});
        return false;
    }
    }
}

BmFrame *bm_frame_new(BmArena *arena, const BmModel *model, BmHost *host) {
    size_t bytes = sizeof(BmFrame) + model->image->arrays.count * sizeof(BmSlot);
    BmFrame *frame = model->frame ? bm_copy(arena, model->frame, 1, bytes) : bm_alloc(arena, 1, bytes);
    frame->service = serve;
    frame->share = bm_share_loop;
    frame->host = host;
    host->arena = arena;
    return frame;
}
