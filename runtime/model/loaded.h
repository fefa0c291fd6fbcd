/* loaded.h: the inside of a loaded model and of its chains. */
#ifndef BMOD_MODEL_LOADED_H
#define BMOD_MODEL_LOADED_H
#include "runtime/include/steps.h"
#include "runtime/math/ode.h"
#include "runtime/math/random.h"
#include "runtime/model/instances.h"
#include "runtime/model/model.h"

/* What a frame's services work for. */
typedef struct {
    BmModel *model;
    BmError error; /* While loading, every report; otherwise the first. */
    bool failed, at_barrier;
    bool wordless; /* A report only fails. */
    BmArena *arena;
    size_t threads; /* That a long loop may use; 0 is one. */
    struct BmParts *parts;
    double work, most_work; /* Counted operations, and where sweeps give up; 0 is no limit. */
    bool in_sweep;          /* A gradient then only steers a proposal, and may be rough. */
    BmOdeSpares ode_spares; /* Only within a sweep. */
    /* Results that rounding or a limit made unreliable, and the last cause, as a static sentence. */
    const char *unsound; /* One that was no accident of rounding, and counts even in warm-up; or NULL. */
    uint64_t numerical_failures;
    const char *numerical_failure;
} BmHost;

typedef struct {
    int32_t array;
    const double *values; /* NaN where none is given. */
} BmInitial;
typedef BM_LIST(BmInitial) BmInitials;

typedef struct {
    BmInstances instances; /* Until the step has been planned. */
    const void *plan;
    double cost; /* Of its algorithm, for each density or draw, beside its kernels. */
} BmStepPlan;

struct BmModel {
    BmArena *arena;
    const BmImage *image;
    BmKernel *const *kernels;
    const BmArrayInfo *arrays;
    const BmStepInfo *steps;
    BmFrame *frame; /* Every array's extents, and the values of those that are shared. */
    bool *allocated;
    const BmDataArray **sources; /* By array. */
    BmDataSet **sets;            /* By array. */
    BmInstances recording;
    BmStepPlan *plans;
    BM_LIST(BmInitials) initials;
    BmStrings notices;
    uint64_t fingerprint;
    size_t chain_bytes;  /* As the pilot chain took. */
    double base_density; /* Where a huge constant is part of the joint log density, about that; or 0. */
    bool remote_start;   /* Its pilot began at a vanishingly low density. */
    bool no_start;       /* That is why its pilot failed. */
    double pilot_work, most_pilot_work;
    bool loading;
    /* For loading its rivals: */
    BmCompiledModel compiled;
    BmInputs *inputs;
    BmStrings init_paths;
    struct BmChoice *choice;
    size_t *reported; /* For each message, how often loading has met it. */
};

typedef struct BmStep BmStep;
typedef struct {
    void *bytes;
    size_t size;
} BmRegion;

/* Since warm-up. */
typedef struct {
    uint64_t all, failed; /* The second are those with a numerical failure. */
    double work;
} BmSweepCounts;

typedef struct {
    BmModel *model;
    BmArena *arena;
    BmFrame *frame;
    BmHost host;
    BmRng rng;
    BmRng redraw_rng; /* For redraws that may be left out, so that leaving them out changes nothing else. */
    BmSweepCounts *sweeps;
    const struct BmModes *modes; /* Between which its blocks are to move, or NULL. */
    struct BmDrawer *drawer;     /* Of a Laplace approximation. */
    bool inherited;              /* Its steps have been tuned by an earlier chain. */
    size_t warmup;
    BmStep *steps;
    const double **reported_to;
    struct BmRelabelling *relabelling;
    BM_LIST(BmRegion) state; /* All that a checkpoint must hold. */
} BmModelChain;

static inline const char *bm_model_text(const BmModel *model, int32_t offset) {
    return bm_image_text(model->image, offset);
}
static inline double *bm_values(const BmFrame *frame, int32_t array) {
    return array == BM_NONE ? NULL : frame->slots[array].values;
}
#define BM_PAYLOAD(model, info, Type) BM_IMAGE_RUN((model)->image, Type, (info)->payload)
static inline double bm_kernel_cost(const BmModel *model, int32_t kernel) {
    return kernel == BM_NONE ? 0 : bm_values(model->frame, model->image->costs)[kernel];
}
/* Of the joint density as written. */
static inline double bm_density_cost(const BmModel *model) {
    return bm_kernel_cost(model, model->image->kernels[BM_MODEL_JOINT]);
}
size_t bm_array_cells(const BmModel *model, int32_t array);
/* Whether the array's mask lets this cell through. */
static inline bool bm_mask_allows(const BmModel *model, int32_t mask, size_t cell) {
    return mask == BM_NONE || bm_values(model->frame, mask)[cell] != 0;
}

/* frames.c */
BmFrame *bm_frame_new(BmArena *arena, const BmModel *model, BmHost *host);
bool bm_frame_allocate(BmArena *arena, const BmModel *model, BmFrame *frame, int32_t array, BmError *error);
/* Sets the extents, and allocates the array if it is shared. */
bool bm_model_size_array(BmModel *model, int32_t array, const double *extents, BmError *error);
/* Runs a kernel, if there is one, and returns the total that it leaves. */
static inline double bm_run_kernel(const BmModel *model, BmFrame *frame, int32_t kernel) {
    if (kernel != BM_NONE) {
        model->kernels[kernel](frame);
        ((BmHost *)frame->host)->work += bm_values(frame, model->image->costs)[kernel];
    }
    return *frame->slots[model->image->total].values;
}

/* long_loop.c */
void bm_share_loop(BmFrame *frame, const BmLongLoop *loop, int64_t first, int64_t last);

/* messages.c */
const char *bm_message_text(BmArena *arena, const BmModel *model, const double *arguments);
/* "y[3, AITKIN]", from the cell's position counted from 0. */
const char *bm_cell_name(BmArena *arena, const BmModel *model, int32_t array, size_t cell);
/* From 0, of an array number and indices; -1 if they lie outside. */
int64_t bm_cell_position(const BmModel *model, const double *cell);
const BmNames *bm_axis_labels(const BmModel *model, int32_t array, size_t dimension);

/* load.c */
/* One candidate, with its data checked and its steps planned, but no pilot. After a failure, `unfit` says
 * whether the fault was the plan's. `allowance`, unless 0, is the operations that its whole trial may take.
 */
BmModel *bm_model_open(BmCompiledModel compiled, BmInputs *inputs, BmStrings init_paths, double allowance,
                       bool *unfit, BmError *error);
void bm_model_close(BmModel *model);
void bm_model_fingerprint(BmModel *model, const void *bytes, size_t size);

/* initials.c */
bool bm_read_initials(BmModel *model, const char *path, BmError *error);

/* chain.c */
BmModelChain *bm_chain_allocate(BmModel *model, uint64_t seed, uint64_t stream, size_t warmup,
                                BmError *error);
/* Whether one sweep forgets where the chain was. */
bool bm_model_draws_exactly(const BmModel *model);
bool bm_chain_create_steps(BmModelChain *chain, BmError *error);
/* Tells the steps that the values were changed from outside. */
void bm_chain_note_change(BmModelChain *chain);
void bm_chain_release(BmModelChain *chain);
/* Returns the size of the chain's state, and writes the state if `capacity` is enough. */
size_t bm_chain_save(const BmModelChain *chain, void *bytes, size_t capacity);
void bm_chain_restore(BmModelChain *chain, const void *bytes);
void bm_chain_seed(BmModelChain *chain, uint64_t seed, uint64_t stream);
/* Zeroed memory that is part of the chain's state. */
void *bm_chain_state(BmModelChain *chain, size_t count, size_t size);
void bm_chain_keep(BmModelChain *chain, void *bytes, size_t size);
static inline double bm_chain_run(BmModelChain *chain, BmModelKernel kernel) {
    return bm_run_kernel(chain->model, chain->frame, chain->model->image->kernels[kernel]);
}

/* report.c: as in BmSampler. */
bool bm_chain_report(void *chain, const double **values, BmError *error);
static inline bool bm_is_reported(const BmModel *model, int32_t array) {
    return model->arrays[array].flags & BM_ARRAY_REPORTED;
}

/* pilot.c */
bool bm_plan_steps(BmModel *model, BmError *error);
/* Fills the hoisted tables, by way of a short chain with a fixed seed. `start` is a state, or NULL. */
bool bm_run_pilot(BmModel *model, const double *start, BmError *error);

/* improper.c: fails if the density does not fall far out along unknowns whose priors are improper. */
bool bm_check_tails(BmModelChain *chain, BmError *error);

/* feasible.c: from the current values, which must lie in their supports. */
bool bm_climb_to_feasible(BmModelChain *chain, size_t number);

/* start.c */
/* Random values, which may be impossible, around those given for chain `number`. */
void bm_chain_draw_start(BmModelChain *chain, size_t number, double spread, BmStartKind kind);
/* The joint log density, or minus infinity. Leaves no failure in the host. */
double bm_chain_density(BmModelChain *chain);
/* For a chain that has its steps: the `number`-th of a series of ever more varied starts. */
bool bm_chain_start_widely(BmModelChain *chain, size_t number, bool near, BmError *error);
bool bm_chain_is_remote(BmModelChain *chain);
/* The joint log density that several starts nearly share, or else 0. Leaves the chain at the last of them. */
double bm_common_density(BmModelChain *chain);
/* One random point, wherever it falls. Returns its log density. */
double bm_chain_scatter(BmModelChain *chain, size_t number);
/* Makes the chain's values the pilot. Only before there are other chains. */
void bm_chain_hoist(BmModelChain *chain);
/* For a chain that has its steps. */
bool bm_chain_find_start(BmModelChain *chain, size_t number, bool pilot, BmError *error);
/* `number`, from 1, picks the given starting values. */
bool bm_chain_start(BmModelChain *chain, size_t number, BmError *error);
/* Readies a started chain for its next sweep after the caller has changed held values, which are stored
 * variables with no pieces. Unknowns that have become impossible move to where they are not. */
bool bm_chain_continue(BmModelChain *chain, BmError *error);
#endif
