#include "runtime/mcmc/block.h"

#include "runtime/mcmc/fit.h"
#include "runtime/mcmc/mode.h"
#include "runtime/mcmc/nuts.h"
#include "runtime/mcmc/skew.h"
#include "runtime/mcmc/slice.h"

enum {
    MAX_MODE_WITHOUT_GRADIENT = 12,
    FEW_DIMENSIONS = 8,
    MIN_TRIAL = 30,
    MOST_TRIES = 5,
    MIN_BEND = 25,
    LONG_WARMUP = 400,
    DEFAULT_DEPTH = 10
};

/* Shares of warm-up: the frame is updated at each, and a proposal fitted in it at some. */
static const struct {
    double share;
    int profiles;
} CHECKPOINTS[] = {{0.02, 0}, {0.04, 0}, {0.08, 0}, {0.14, 2}, {0.35, 4}, {0.65, 10}};
static const double CHEAP_DENSITY = 200, OFTEN_HELD = 1.2;
static const double SETTLED = 0.12, VERDICT = 0.85, SLICE_WIDTH = 4;

/* How a fitted proposal has fared. A chain that holds each draw for `run` steps has an autocorrelation time
 * of about sum(run^2) / sum(run). */
typedef struct {
    double steps, acceptance_sum, run, run_squares;
    bool usable;
} Trial;

typedef struct {
    size_t step, warmup; /* `step` stops at `warmup`. */
    size_t checkpoint, slices;
    int profiles_left;
    int current; /* Which of the two fits is in use; the other is the one before, or is being made. */
    Trial trials[2];
    bool started, decided;
    bool on_mode; /* The frame of one dimension is that of the mode, which no far draw can stretch. */
    bool stale;   /* The walker's point is not the caller's. */
    bool drifts;  /* The target has changed between steps. */
    double walk_scale;
    size_t remembered; /* Draws put in `recent`. */
} State;

struct BmBlock {
    BmBlockOptions options;
    bool can_fit, can_bend, has_nuts, seeks_mode;
    BmWalker walker;
    BmLayout memory;
    State *state;
    double *widths;                /* Of slices along each axis. */
    double *recent, *bend_scratch; /* A ring of distinct draws. */
    BmFrame frame;
    BmWindow window;
    BmFit fits[2];
    BmModeSearch mode;
    BmNuts nuts;
    BmSkew skew;          /* The walker is in its coordinates, */
    double *x, *gradient; /* and these are in the caller's. */
};

static void lay_out(BmBlock *block, const BmTarget *target, BmLayout *state, BmLayout *scratch) {
    BmWalker *walker = &block->walker;
    size_t d = walker->dimension;
    block->state = BM_TAKE(state, State, 1);
    walker->at = BM_TAKE(state, BmWalkerState, 1);
    walker->x = BM_TAKE(state, double, d);
    walker->gradient = BM_TAKE(state, double, d);
    walker->trial = BM_TAKE(scratch, double, d);
    walker->trial_gradient = BM_TAKE(scratch, double, d);
    block->widths = BM_TAKE(state, double, d);
    block->x = BM_TAKE(state, double, d);
    block->gradient = BM_TAKE(scratch, double, d);
    bm_skew_lay_out(&block->skew, target, block->has_nuts ? block->options.watched : (BmWatchedAxes){0},
                    state, scratch);
    bm_frame_lay_out(&block->frame, d, state);
    bm_window_lay_out(&block->window, &block->frame, state, scratch);
    for (int i = 0; i < 2 && block->can_fit; i++)
        bm_fit_lay_out(&block->fits[i], d, state, scratch);
    if (block->can_bend) {
        block->recent = BM_TAKE(state, double, (BM_WARP_DRAWS * d));
        block->bend_scratch = BM_TAKE(scratch, double, BM_WARP_DRAWS *d + bm_warp_scratch(d));
    }
    if (block->seeks_mode)
        bm_mode_lay_out(&block->mode, walker, scratch);
    if (block->has_nuts)
        bm_nuts_lay_out(&block->nuts, walker, block->options, state, scratch);
}

BmBlock *bm_block_new(BmArena *arena, const BmTarget *target, BmBlockOptions options) {
    size_t d = target->dimension;
    bool automatic = options.method == BM_BLOCK_AUTOMATIC || options.method == BM_BLOCK_FITTED;
    if (!(options.acceptance > 0 && options.acceptance < 1))
        options.acceptance = 0.8;
    if (options.max_depth <= 0)
        options.max_depth = DEFAULT_DEPTH;
    if (options.max_depth > BM_NUTS_MAX_DEPTH)
        options.max_depth = BM_NUTS_MAX_DEPTH;
    BmBlock *block = BM_NEW(arena, BmBlock);
    block->options = options;
    block->walker = (BmWalker){.target = *target, .dimension = d};
    block->can_fit = automatic && d > 0 && d <= BM_FIT_MAX_DIMENSION;
    block->can_bend = automatic && d > 1 && d <= BM_WARP_MAX_DIMENSION;
    block->has_nuts = target->gradient && d > 0 && (automatic || options.method == BM_BLOCK_NUTS);
    block->seeks_mode = d > 0 && d <= (target->gradient ? BM_FIT_MAX_DIMENSION : MAX_MODE_WITHOUT_GRADIENT);
    BmLayout scratch = {0};
    lay_out(block, target, &block->memory, &scratch);
    if (!bm_layout_allocate(&block->memory, arena) || !bm_layout_allocate(&scratch, arena))
        return NULL;
    lay_out(block, target, &block->memory, &scratch);
    bm_block_restart(block, options.warmup, false);
    return block;
}

static void reset_widths(BmBlock *block) {
    block->state->slices = 0;
    block->state->walk_scale = 2.4 / sqrt((double)block->walker.dimension);
    for (size_t i = 0; i < block->walker.dimension; i++)
        block->widths[i] = SLICE_WIDTH;
}

void bm_block_restart(BmBlock *block, size_t warmup, bool keep_metric) {
    *block->state = (State){.warmup = warmup};
    *block->walker.at = (BmWalkerState){0};
    if (!keep_metric) {
        bm_frame_reset(&block->frame);
        *block->skew.count = *block->skew.seen = 0;
    }
    block->state->stale = true;
    bm_window_reset(&block->window, &block->frame);
    reset_widths(block);
    if (block->has_nuts)
        bm_nuts_restart(&block->nuts, block->options.acceptance, keep_metric);
}

static void slice_along(BmBlock *block, size_t axis, bool warming) {
    BmWalker *walker = &block->walker;
    BmSlice slice;
    double logp;
    bm_slice_begin(&slice, walker->rng, walker->at->logp, block->widths[axis], warming);
    do {
        bm_frame_add_axis(&block->frame, walker->x, axis, slice.point, walker->trial);
        logp = bm_walker_logp(walker, walker->trial);
    } while (!bm_slice_advance(&slice, walker->rng, logp));
    if (slice.point != 0)
        bm_walker_accept(walker, logp);
    if (warming)
        block->widths[axis] = bm_slice_tune(block->widths[axis], slice.point, block->state->slices);
}

static void slice_sweep(BmBlock *block, bool warming) {
    for (size_t axis = 0; axis < block->walker.dimension; axis++)
        slice_along(block, axis, warming);
    block->state->slices += warming;
    block->walker.report.acceptance = 1;
}

/* Tries a normal step of this size in the frame. Returns the logarithm of the acceptance ratio. */
static double walk(BmBlock *block, double scale) {
    BmWalker *walker = &block->walker;
    double *y = block->window.y;
    for (size_t i = 0; i < walker->dimension; i++)
        y[i] = scale * bm_random_normal(walker->rng);
    bm_frame_add(&block->frame, walker->x, y, walker->trial);
    double logp = bm_walker_logp(walker, walker->trial), log_ratio = logp - walker->at->logp;
    if (log_ratio > -bm_random_exponential(walker->rng))
        bm_walker_accept(walker, logp);
    return bm_log_density(log_ratio);
}

static void random_walk(BmBlock *block, bool warming) {
    State *state = block->state;
    BmBlockReport *report = &block->walker.report;
    report->step_size = state->walk_scale;
    report->acceptance = exp(fmin(walk(block, state->walk_scale), 0));
    if (warming) {
        double wanted = 0.234 + 0.206 / (double)block->walker.dimension;
        state->walk_scale *= exp((report->acceptance - wanted) / pow((double)++state->slices, 0.6));
    }
}

static double acceptance_of(const Trial *trial) {
    return trial->steps > 0 ? trial->acceptance_sum / trial->steps : 0;
}

static void fitted_move(BmBlock *block, bool warming) {
    State *state = block->state;
    BmWalker *walker = &block->walker;
    BmFit *fit = &block->fits[state->current];
    if (walker->report.moved)
        fit->state->located = false;
    fit->state->drifts = state->drifts;
    double log_ratio = bm_fit_step(fit, walker, warming);
    if (warming) {
        Trial *trial = &state->trials[state->current];
        trial->steps++;
        trial->acceptance_sum += exp(fmin(log_ratio, 0));
        trial->run = walker->report.acceptance > 0 ? 1 : trial->run + 1;
        trial->run_squares += 2 * trial->run - 1;
    }
}

/* Against the effective draws per evaluation that the fallback reaches at best, with a margin for the rare
 * long stays that a short trial misses. */
static bool pays(const BmBlock *block, const Trial *trial) {
    size_t d = block->walker.dimension;
    /* The more dimensions, the more corners there are in which it may be held. */
    double rival = !block->has_nuts ? 0.08 + 0.12 / (double)d : d > 5 && !block->state->drifts ? 0.5 : 0.2;
    /* Other steps then take part of the sweep, so a few tries must be enough. */
    if (block->state->drifts)
        rival = fmax(rival, d > 2 ? 0.12 : 0.3);
    return trial->usable && trial->steps >= rival * trial->run_squares && trial->steps > 0;
}

/* In many dimensions, warm-up has too few draws for a frame that a fit could work in. Where there is no mode,
 * a fit may even seem to work, in one corner. */
static bool trusts_only_mode(const BmBlock *block) {
    return block->has_nuts && block->walker.dimension > FEW_DIMENSIONS;
}

void bm_block_retune(BmBlock *block, size_t warmup, bool from_afar) {
    State *state = block->state;
    if (block->has_nuts && from_afar) {
        *block->skew.seen = 0;
        block->nuts.state->last_window = 0;
        block->nuts.state->standardised = false;
    }
    const Trial *trial = &state->trials[state->current];
    if (trial->usable && acceptance_of(trial) > (state->drifts ? 0.45 : 0.65))
        return;
    bool drifts = state->drifts;
    bm_block_restart(block, warmup, true);
    state->drifts = drifts;
    state->started = true;
    state->decided = trusts_only_mode(block);
}

static void switch_fit(BmBlock *block) {
    block->state->current ^= 1;
    block->fits[block->state->current].state->located = false;
}

/* Drops the current fit as soon as it plainly fails; in the end, also if the one before was better. */
static void judge_fit(BmBlock *block, bool final) {
    State *state = block->state;
    Trial *trial = &state->trials[state->current], *other = &state->trials[!state->current];
    if (!trial->usable || (!final && trial->steps < MIN_TRIAL))
        return;
    Trial lenient = *trial;
    lenient.run_squares /= final ? 1 : 2;
    double margin = final ? 0.02 : 0.1;
    bool beaten = pays(block, other) && acceptance_of(other) > acceptance_of(trial) + margin;
    if (pays(block, &lenient) && !beaten)
        return;
    trial->usable = false;
    if (pays(block, other))
        switch_fit(block);
}

static void begin_trial(BmBlock *block) {
    bm_fit_finish(&block->fits[!block->state->current]);
    switch_fit(block);
    block->state->trials[block->state->current] = (Trial){.usable = true};
}

/* The worse the last fit did, the more its weights vary in the tails. A first fit is kept only in many
 * dimensions, unless it is all but exact. */
static double flattening(const BmBlock *block) {
    const Trial *last = &block->state->trials[block->state->current];
    if (last->steps == 0)
        return block->walker.dimension > FEW_DIMENSIONS ? 0.25 : 0.1;
    return fmin(0.05 + 1.5 * (1 - acceptance_of(last)), 0.35);
}

static void begin_fit(BmBlock *block, int profiles) {
    State *state = block->state;
    state->trials[!state->current].usable = false;
    state->profiles_left = profiles;
    bm_fit_begin(&block->fits[!state->current], &block->frame, flattening(block));
    if (profiles == 0)
        begin_trial(block);
    else if (block->can_bend && state->remembered >= MIN_BEND)
        bm_fit_bend(&block->fits[!state->current], &block->walker, block->recent,
                    state->remembered < BM_WARP_DRAWS ? state->remembered : BM_WARP_DRAWS,
                    block->bend_scratch);
}

static void stand_at(BmBlock *block, const double *x) {
    bm_skew_invert(&block->skew, x, block->walker.x);
    *block->walker.at = (BmWalkerState){0};
    if (block->can_fit)
        block->fits[block->state->current].state->located = false;
}

/* Changes to the coordinates that the skew now gives, and forgets what was learnt in the old ones. */
static void change_coordinates(BmBlock *block, const double *x) {
    BmWalker *walker = &block->walker;
    walker->target = bm_skew_target(&block->skew);
    stand_at(block, x);
    bm_walker_settle(walker, bm_walker_logp(walker, walker->x));
    block->state->trials[0].usable = block->state->trials[1].usable = false;
    block->state->remembered = 0;
    bm_frame_reset(&block->frame);
    bm_window_reset(&block->window, &block->frame);
    reset_widths(block);
    if (block->has_nuts)
        bm_nuts_restart(&block->nuts, block->options.acceptance, false);
}

static void forget_skew(BmBlock *block) {
    *block->skew.count = 0;
    change_coordinates(block, block->x);
}

/* Moves to a draw near the mode, in coordinates that take out its skew. */
static bool find_mode(BmBlock *block) {
    BmModeSearch *mode = &block->mode;
    if (!bm_mode_climb(mode))
        return false;
    /* A profile of one dimension needs only a centre and a scale, however far from normal the density is. */
    if (block->can_fit && block->walker.dimension == 1) {
        block->state->on_mode = true;
        bm_mode_try_draws(mode);
        return true;
    }
    if (!block->can_fit || *block->skew.count)
        return bm_mode_try_draws(mode);
    bm_skew_fit(&block->skew, &mode->frame, mode->logp);
    block->walker.report.evaluations += 2 * block->walker.dimension;
    if (!*block->skew.count)
        return bm_mode_try_draws(mode);
    change_coordinates(block, mode->frame.centre);
    if (bm_mode_climb(mode) && bm_mode_try_draws(mode))
        return true;
    forget_skew(block);
    return false;
}

static void start_from_mode(BmBlock *block) {
    bool found = find_mode(block);
    block->state->decided = !found && trusts_only_mode(block);
    if (!found)
        return;
    bm_frame_copy(&block->frame, &block->mode.frame);
    if (block->has_nuts)
        bm_nuts_adopt(&block->nuts, &block->frame);
    if (block->can_fit)
        begin_fit(block, 0);
}

static void improve_frame(BmBlock *block, bool fit_works) {
    double d = (double)block->walker.dimension;
    /* A frame in which a fit works is given up only for one made from many draws. */
    double needed = !block->frame.dense ? 3 : fit_works ? 40 + 2 * d * d : 2 + d;
    if (block->window.state->information >= needed) {
        bm_window_apply(&block->window, &block->frame);
        reset_widths(block);
    }
}

static void pass_checkpoint(BmBlock *block, int profiles) {
    /* A profile costs as much as dozens of steps, so a short warm-up makes few. */
    int affordable = 1 + (int)(block->state->warmup / 100);
    profiles = profiles < affordable ? profiles : affordable;
    State *state = block->state;
    size_t d = block->walker.dimension;
    if (profiles > 0)
        judge_fit(block, true);
    const Trial *trial = &state->trials[state->current];
    double acceptance = trial->usable ? acceptance_of(trial) : 0;
    bool hurried = state->warmup < LONG_WARMUP && (d > FEW_DIMENSIONS || state->drifts);
    if (d > 1 && acceptance > (hurried ? 0.8 : d > FEW_DIMENSIONS ? 0.9 : 0.95))
        return;
    if (!trusts_only_mode(block)) {
        if (!state->on_mode || state->drifts)
            improve_frame(block, acceptance > 0.5);
    } else if (state->drifts && profiles > 0 && bm_mode_climb(&block->mode) &&
               bm_mode_try_draws(&block->mode)) {
        bm_frame_copy(&block->frame, &block->mode.frame);
        block->fits[state->current].state->located = false;
    }
    if (block->can_fit && profiles > 0 && state->warmup >= MIN_TRIAL)
        begin_fit(block, d > FEW_DIMENSIONS ? (profiles + 2) / 4 : profiles);
}

/* About how many independent draws the last step was worth. */
static double information_of(const BmBlock *block) {
    const BmBlockReport *report = &block->walker.report;
    return report->moved *
           (report->method == BM_BLOCK_METROPOLIS ? 1 / (double)block->walker.dimension : 0.6);
}

/* Some steps must be left for the step size to follow. */
static void learn_skew(BmBlock *block) {
    enum { FEWEST_LEFT = 20 };
    BmWalker *walker = &block->walker;
    if (walker->report.method != BM_BLOCK_NUTS || !block->nuts.state->standardised ||
        block->state->step + FEWEST_LEFT > block->state->warmup)
        return;
    bm_skew_apply(&block->skew, walker->x, block->x);
    if (!bm_skew_observe(&block->skew, block->x, bm_block_gradient(block)))
        return;
    bm_skew_learn(&block->skew);
    if (!*block->skew.count)
        return;
    walker->target = bm_skew_target(&block->skew);
    stand_at(block, block->x);
    bm_walker_need_gradient(walker);
}

static void adapt(BmBlock *block) {
    State *state = block->state;
    learn_skew(block);
    double progress = (double)++state->step / (double)state->warmup;
    if (state->decided || (block->has_nuts && !block->can_fit))
        return;
    bm_window_add(&block->window, &block->frame, block->walker.x, information_of(block));
    if (block->can_bend && block->walker.report.moved && progress > CHECKPOINTS[0].share)
        memcpy(block->recent + state->remembered++ % BM_WARP_DRAWS * block->walker.dimension, block->walker.x,
               block->walker.dimension * sizeof(double));
    if (state->profiles_left > 0) {
        block->fits[!state->current].state->drifts = state->drifts;
        if (!bm_fit_profile(&block->fits[!state->current], &block->walker)) {
            state->trials[0].usable = state->trials[1].usable = false;
            state->decided = true;
            return;
        }
        if (--state->profiles_left == 0)
            begin_trial(block);
    } else if (state->checkpoint < BM_COUNT(CHECKPOINTS) &&
               progress >= CHECKPOINTS[state->checkpoint].share) {
        pass_checkpoint(block, CHECKPOINTS[state->checkpoint++].profiles);
    }
    state->decided = progress >= VERDICT;
    judge_fit(block, state->decided);
}

static BmBlockMethod choose_method(const BmBlock *block) {
    const State *state = block->state;
    if (state->trials[state->current].usable)
        return BM_BLOCK_FITTED;
    /* Slices learn a frame much sooner than a random walk, and need no tuning as NUTS does. */
    if (block->options.method == BM_BLOCK_METROPOLIS)
        return state->step < state->warmup / 5 ? BM_BLOCK_SLICE : BM_BLOCK_METROPOLIS;
    /* In one dimension slices are as quick, and they reach a heavy tail. */
    bool slices = block->can_fit && (state->warmup == 0 || block->walker.dimension == 1);
    return block->has_nuts && !slices ? BM_BLOCK_NUTS : BM_BLOCK_SLICE;
}

/* Makes sure that the density is known, and looks further and further afield while it is zero. */
static bool stand(BmBlock *block, bool with_gradient) {
    BmWalker *walker = &block->walker;
    if (with_gradient)
        bm_walker_need_gradient(walker);
    else if (!walker->at->has_logp)
        bm_walker_settle(walker, bm_walker_logp(walker, walker->x));
    for (int attempt = 0; walker->at->logp == -INFINITY && attempt < BM_SEARCH_ATTEMPTS; attempt++)
        walk(block, bm_search_distance(walker->rng, attempt));
    return walker->at->logp > -INFINITY;
}

/* A rejection wastes the rest of the sweep too, if there is one, and the keeping of a draw. A proposal that
 * is often rejected may also seldom reach some corner, so a cheap one is tried more. An odd number stays
 * antithetic. */
static int count_tries(const BmBlock *block) {
    const State *state = block->state;
    const Trial *trial = &state->trials[state->current];
    if (trial->steps == 0)
        return 1;
    bool cheap = block->options.cost > 0 && block->options.cost < CHEAP_DENSITY;
    if (!state->drifts)
        return cheap && state->decided && trial->run_squares > OFTEN_HELD * trial->steps ? MOST_TRIES : 1;
    return (int)fmin(trial->run_squares / trial->steps / 1.5 + 0.5, MOST_TRIES);
}

static void move(BmBlock *block, bool warming) {
    State *state = block->state;
    switch (block->walker.report.method) {
    case BM_BLOCK_FITTED:
        for (int tries = count_tries(block); tries > 0; tries--)
            fitted_move(block, warming && !state->decided);
        break;
    case BM_BLOCK_METROPOLIS: random_walk(block, warming); break;
    case BM_BLOCK_NUTS:
        bm_walker_need_gradient(&block->walker);
        bm_nuts_step(&block->nuts, state->warmup - state->step, state->warmup);
        break;
    default: slice_sweep(block, warming);
    }
}

const BmBlockReport *bm_block_step(BmBlock *block, BmRng *rng, double *x, bool changed) {
    State *state = block->state;
    BmWalker *walker = &block->walker;
    size_t bytes = walker->dimension * sizeof *x;
    bool warming = state->step < state->warmup;
    walker->rng = rng;
    walker->target = bm_skew_target(&block->skew);
    walker->report = (BmBlockReport){.method = choose_method(block)};
    if (changed || !walker->at->has_logp) {
        *walker->at = (BmWalkerState){0};
        state->drifts |= state->started && warming && !state->stale;
        bool elsewhere = state->stale || memcmp(block->x, x, bytes) != 0;
        state->stale = false;
        memcpy(block->x, x, bytes);
        if (elsewhere)
            stand_at(block, x);
    }
    if (stand(block, walker->report.method == BM_BLOCK_NUTS)) {
        /* A target that other steps change has by now come to where it will stay. */
        bool settled = state->drifts && state->step == (size_t)(SETTLED * state->warmup) && block->can_fit &&
                       walker->dimension > 1;
        if (settled && *block->skew.count)
            forget_skew(block);
        if (warming && (!state->started || settled) && block->seeks_mode && state->warmup >= MIN_TRIAL) {
            start_from_mode(block);
            walker->report.method = choose_method(block);
        }
        state->started = true;
        move(block, warming);
        if (warming)
            adapt(block);
    } else {
        state->step += warming;
    }
    walker->report.logp = walker->at->logp - bm_skew_apply(&block->skew, walker->x, x);
    memcpy(block->x, x, bytes);
    return &walker->report;
}

const double *bm_block_gradient(BmBlock *block) {
    bm_walker_need_gradient(&block->walker);
    memcpy(block->gradient, block->walker.gradient, block->walker.dimension * sizeof(double));
    bm_skew_inner_gradient(&block->skew, block->walker.x, block->gradient);
    return block->gradient;
}

void *bm_block_state(BmBlock *block, size_t *bytes) {
    *bytes = block->memory.used;
    return block->memory.base;
}
