/* step.h: one step of a sweep. Its kernels do the arithmetic, and its type the algorithm.
 *
 * A step may sum unknowns out. Each such set is then drawn by one of the steps straight after it, its
 * redraws, and the step with its redraws is a group. */
#ifndef BMOD_MODEL_STEP_H
#define BMOD_MODEL_STEP_H
#include "runtime/mcmc/block.h"
#include "runtime/model/loaded.h"

typedef enum {
    BM_PHASE_REPAIR, /* The density may be zero: move towards where it is not, and learn nothing. */
    BM_PHASE_WARMUP,
    BM_PHASE_SAMPLE,
} BmPhase;

/* Every function but `run` and `conditional` may be NULL. */
typedef struct {
    bool exact;    /* It draws from its conditional, whatever the values were. */
    bool discrete; /* It moves only whole numbers, on which no sum of squares is centred. */
    /* Once for the model, given a chain with starting values but no steps. */
    bool (*plan)(BmModelChain *chain, const BmStepInfo *info, BmStepPlan *plan, BmError *error);
    /* False if the memory is not there. */
    bool (*create)(BmStep *step);
    /* A failure goes to the chain's host. */
    void (*run)(BmStep *step, BmPhase phase, BmIteration *iteration);
    /* Begins warm-up again, from what has been learnt. */
    void (*retune)(BmStep *step);
    /* With BM_STEP_UNREAD: from now on it need draw only what these arrays rest on. */
    void (*spare)(BmStep *step, const bool *wanted);
    /* For checking: the log density that it samples, at the current values, up to a constant; and the
     * relative error of its gradient along a random direction. */
    double (*conditional)(BmStep *step);
    double (*gradient_error)(BmStep *step);

    /* As a redraw with BM_STEP_SUMS, once the tables are filled: the log of their sum; then, if asked, its
     * derivatives by the tables; and word that this is the point from which to draw. */
    double (*log_sum)(BmStep *step);
    void (*expect)(BmStep *step);
    void (*keep)(BmStep *step);
} BmStepType;

#define BM_DECLARE_TYPE(kind, type) extern const BmStepType type;
BM_STEP_KINDS(BM_DECLARE_TYPE)
const BmStepType *bm_step_type(const BmStepInfo *info);

/* The cells of several arrays, as one vector. */
typedef struct {
    BM_LIST(struct BmStretch {
        double *values;
        size_t count;
    })
    stretches;
    size_t count;
} BmPacking;

struct BmStep {
    const BmStepType *type;
    const BmStepInfo *info;
    const void *payload;
    BmModelChain *chain;
    const void *plan;
    double cost; /* As in BmStepPlan. */
    void *own;
    bool idle;    /* Nothing wants what it draws. */
    bool changed; /* Its tables have been refilled, or its values changed from outside, since it last ran. */
    size_t only;  /* When verifying: plus one, picks the only colour to move. */
    /* In the first step of a group that ignores constraints: all that the group moves. */
    BmPacking moved;
    double *before;
    struct BmStepCounts {
        uint64_t tries, rejections; /* In warm-up. */
        uint64_t sweeps;
        bool tied;      /* A hard zero may have kept it from moving. */
        bool has_moved; /* Since warm-up. */
    } *counts;
};

#define BM_RUN(step, Type, run) BM_IMAGE_RUN((step)->chain->model->image, Type, run)
#define BM_EACH_GROUP(step, chain)                                                                           \
    for (__typeof__((chain)->steps + 0)(step) = (chain)->steps;                                              \
         (step) < (chain)->steps + (chain)->model->image->steps.count;                                       \
         (step) += 1 + (step)->info->n_redraws)
static inline double bm_step_kernel(BmStep *step, int32_t kernel) {
    return bm_run_kernel(step->chain->model, step->chain->frame, kernel);
}
static inline const char *bm_step_title(const BmStep *step) {
    return bm_model_text(step->chain->model, step->info->title);
}
static inline bool bm_any_wanted(const BmStep *step, BmWords arrays, const bool *wanted) {
    bool any = false;
    for (int32_t i = 0; i < arrays.count; i++)
        any |= wanted[BM_RUN(step, int32_t, arrays)[i]];
    return any;
}
static inline bool bm_out_of_work(const BmHost *host) {
    return host->most_work > 0 && host->work > host->most_work;
}
/* A sweep that has run so far past the limit is cut short, by densities of zero. */
static inline bool bm_must_give_up(const BmHost *host) {
    return host->most_work > 0 && host->work > 2 * host->most_work;
}
void bm_step_fail(BmStep *step, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Counts against convergence, if it happens after warm-up. */
#define BM_COUNT_CUT_OFF "a count that is summed out can be larger than the sum allows"
void bm_step_doubt(BmStep *step, const char *cause);

/* sweep.c */
void bm_run_redraws(BmStep *first, BmPhase phase);
void bm_run_group(BmStep *first, BmPhase phase, BmIteration *iteration);
/* NULL if nothing is drawn forward. No other step reads its draws, so it can rest while nobody looks. */
BmStep *bm_forward_step(const BmModelChain *chain);
void bm_rest_forward_step(BmModelChain *chain, bool idle);
/* False after a failure. */
bool bm_sweep(BmModelChain *chain, BmPhase phase, BmIteration *iteration);
/* Over the step's redraws that have BM_STEP_SUMS, what their types' functions of these names do. */
double bm_step_log_sum(BmStep *first);
void bm_step_expect(BmStep *first);
void bm_step_keep(BmStep *first);

/* cut_off.c: finds the chain unsound if the window of a summed count ends near where it stands. */
void bm_seek_cut_offs(BmModelChain *chain);

/* packing.c */
void bm_packing_add(BmModelChain *chain, BmPacking *packing, BmMasked array);
/* Of a run of BmMasked. */
BmPacking bm_packing(BmModelChain *chain, BmWords cells);
double *bm_packed_cell(const BmPacking *packing, size_t place);
void bm_pack(const BmPacking *packing, double *vector);
void bm_unpack(const BmPacking *packing, const double *vector);

/* verify.c: the relative error of the gradient at x, along a random direction. */
double bm_gradient_error(BmModelChain *chain, BmTarget target, const double *x);
#endif
