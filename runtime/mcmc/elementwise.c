#include "runtime/mcmc/elementwise_internal.h"

#include <float.h>
#include <string.h>

enum { NEAR_INTEGERS = 32 };

static void lay_out(BmElementwise *sampler, BmLayout *state, BmLayout *scratch) {
    size_t count = sampler->elements.count, walking = sampler->method == BM_ELEMENTS_METROPOLIS ? count : 0;
    BmElementWalks *walks = &sampler->walks;
    sampler->step = BM_TAKE(state, size_t, 1);
    sampler->widths = BM_TAKE(state, double, count);
    double **learnt[] = {&walks->reversals, &walks->last_accepted, &walks->mean,    &walks->squares,
                         &walks->centre,    &walks->spread,        &walks->accepted};
    for (size_t i = 0; i < BM_COUNT(learnt); i++)
        *learnt[i] = BM_TAKE(state, double, walking);
    double **passing[] = {&sampler->lower,    &sampler->upper,    &sampler->jacobian,  &sampler->now.x,
                          &sampler->now.free, &sampler->now.logp, &sampler->trial.x,   &sampler->trial.free,
                          &walks->noise,      &walks->odds,       &sampler->trial.logp};
    for (size_t i = 0; i < BM_COUNT(passing); i++)
        *passing[i] = BM_TAKE(scratch, double, count);
    sampler->slices = BM_TAKE(scratch, BmSlice, count - walking);
}

BmElementwise *bm_elementwise_new(BmArena *arena, const BmElements *elements, BmElementsMethod method,
                                  size_t warmup) {
    BmElementwise *sampler = BM_NEW(arena, BmElementwise);
    *sampler = (BmElementwise){.elements = *elements, .method = method, .warmup = warmup};
    BmLayout scratch = {0};
    lay_out(sampler, &sampler->memory, &scratch);
    if (!bm_layout_allocate(&sampler->memory, arena) || !bm_layout_allocate(&scratch, arena))
        return NULL;
    lay_out(sampler, &sampler->memory, &scratch);
    for (size_t i = 0; i < elements->count; i++)
        sampler->widths[i] = method == BM_ELEMENTS_METROPOLIS ? 1 : 3;
    return sampler;
}

void *bm_elementwise_state(BmElementwise *sampler, size_t *bytes) {
    *bytes = sampler->memory.used;
    return sampler->memory.base;
}

/* With a and b the distances to the bounds, or 1 where there is none, the free value is log(a / b), and the
 * Jacobian is proportional to a b. Leaves a in `below`, and b in `above`, unless they are one array: then a
 * b. */
BM_VECTORISED static void measure_gaps(const BmElementwise *sampler, const double *values, double *below,
                                       double *above) {
    for (size_t i = 0; i < sampler->elements.count; i += 4) {
        BmQuad x = BM_QUAD(values + i), lower = BM_QUAD(sampler->lower + i),
               upper = BM_QUAD(sampler->upper + i);
        BmQuad a = BM_QUAD_PICK(lower > -INFINITY, x - lower, BM_QUAD_OF(1));
        BmQuad b = BM_QUAD_PICK(upper < INFINITY, upper - x, BM_QUAD_OF(1));
        BM_QUAD(above + i) = b;
        if (below == above)
            a *= b;
        BM_QUAD(below + i) = a;
    }
}

/* The inverse. A value that rounds onto a bound is replaced by the current one, and marked by a NaN free
 * value. */
BM_VECTORISED static void constrain(BmElementwise *sampler) {
    BmElementPoints trial = sampler->trial;
    size_t count = sampler->elements.count;
    memcpy(trial.x, trial.free, bm_whole_quads(count) * sizeof(double));
    bm_exp_all(trial.x, count);
    for (size_t i = 0; i < count; i += 4) {
        BmQuad odds = BM_QUAD(trial.x + i), free = BM_QUAD(trial.free + i);
        BmQuad lower = BM_QUAD(sampler->lower + i), upper = BM_QUAD(sampler->upper + i);
        BmQuadMask has_lower = lower > -INFINITY, has_upper = upper < INFINITY;
        BmQuad b =
            BM_QUAD_PICK(has_lower, upper - lower, BM_QUAD_OF(1)) / BM_QUAD_PICK(has_lower, 1 + odds, odds);
        BmQuad x = BM_QUAD_PICK(has_lower, lower + odds * BM_QUAD_PICK(has_upper, b, BM_QUAD_OF(1)), free);
        x = BM_QUAD_PICK(has_upper & (~has_lower | (odds > 1)), upper - b, x);
        if (sampler->elements.logarithms)
            x = BM_QUAD_PICK((x < DBL_MIN) & (lower == 0) & ((upper == 1) | ~has_upper), BM_QUAD_OF(DBL_MIN),
                             x);
        BmQuadMask inside = (x - lower >= DBL_MIN) & (upper - x >= DBL_MIN);
        BM_QUAD(trial.x + i) = BM_QUAD_PICK(inside, x, BM_QUAD(sampler->now.x + i));
        BM_QUAD(trial.free + i) = BM_QUAD_PICK(inside, free, BM_QUAD_OF(NAN));
    }
}

/* Its free value is then its logarithm. */
static bool has_underflowed(const BmElementwise *sampler, const double *x, size_t i) {
    return x[i] == DBL_MIN && sampler->lower[i] == 0 &&
           (sampler->upper[i] == 1 || sampler->upper[i] == INFINITY);
}

/* Returns whether any has underflowed. */
static bool tell_logarithms(const BmElementwise *sampler, BmElementPoints points) {
    bool any = false;
    for (size_t i = 0; sampler->elements.logarithms && i < sampler->elements.count; i++)
        if (has_underflowed(sampler, points.x, i)) {
            sampler->elements.logarithms[i] = points.free[i];
            any = true;
        }
    return any;
}

BM_VECTORISED static void evaluate(BmElementwise *sampler, BmElementPoints points) {
    size_t count = sampler->elements.count;
    bool underflows = tell_logarithms(sampler, points);
    sampler->elements.evaluate(sampler->elements.context, points.x, points.logp);
    for (size_t i = 0; underflows && i < count; i++)
        points.logp[i] += has_underflowed(sampler, points.x, i) ? points.free[i] - log(DBL_MIN) : 0;
    if (sampler->bounded) {
        measure_gaps(sampler, points.x, sampler->jacobian, sampler->jacobian);
        bm_log_all(sampler->jacobian, count);
    }
    for (size_t i = 0; i < count; i += 4) {
        BmQuad logp = BM_QUAD(points.logp + i);
        if (sampler->bounded)
            logp += BM_QUAD(sampler->jacobian + i);
        BmQuadMask valid = (logp < INFINITY) & (BM_QUAD(points.free + i) < INFINITY);
        BM_QUAD(points.logp + i) = BM_QUAD_PICK(valid, logp, BM_QUAD_OF(-INFINITY));
    }
}

/* A whole number x stands for the free values from x to x + 1. */
static void round_down(BmElementwise *sampler) {
    for (size_t i = 0; i < sampler->elements.count; i++) {
        double x = floor(sampler->trial.free[i]);
        bool inside = x >= sampler->lower[i] && x <= sampler->upper[i] && fabs(x) < 0x1p53;
        sampler->trial.x[i] = inside ? x : sampler->now.x[i];
        sampler->trial.free[i] = inside ? x : NAN;
    }
}

void bm_elements_try(BmElementwise *sampler) {
    if (sampler->method == BM_ELEMENTS_INTEGER)
        round_down(sampler);
    else if (sampler->bounded)
        constrain(sampler);
    else
        memcpy(sampler->trial.x, sampler->trial.free, sampler->elements.count * sizeof(double));
    evaluate(sampler, sampler->trial);
}

static void accept(BmElementwise *sampler, size_t i) {
    sampler->now.x[i] = sampler->trial.x[i];
    sampler->now.free[i] = sampler->trial.free[i];
    sampler->now.logp[i] = sampler->trial.logp[i];
}

/* A start for a value that lies outside its bounds, or for a real, on one. */
static double bring_inside(double x, double lower, double upper, bool whole) {
    if (whole)
        return fmin(fmax(isfinite(x) ? x : 0, ceil(lower)), floor(upper));
    if (isfinite(lower) && isfinite(upper))
        return lower / 2 + upper / 2;
    if (isfinite(lower))
        return lower + fmax(1, fabs(lower) / 16);
    return isfinite(upper) ? upper - fmax(1, fabs(upper) / 16) : 0;
}

static void load(BmElementwise *sampler, const double *x, const double *lower, const double *upper) {
    size_t count = sampler->elements.count;
    bool whole = sampler->method == BM_ELEMENTS_INTEGER, bounded = false;
    double margin = whole ? 0 : DBL_MIN;
    BmElementPoints now = sampler->now;
    for (size_t i = 0; i < count; i++) {
        double low = sampler->lower[i] = lower ? lower[i] : -INFINITY;
        double high = sampler->upper[i] = upper ? upper[i] : INFINITY;
        bool inside = x[i] - low >= margin && high - x[i] >= margin;
        now.x[i] = now.free[i] = inside ? x[i] : bring_inside(x[i], low, high, whole);
        bounded |= low > -INFINITY || high < INFINITY;
    }
    sampler->bounded = bounded && !whole;
    if (!sampler->bounded)
        return;
    measure_gaps(sampler, now.x, now.free, sampler->jacobian);
    bm_log_all(now.free, count);
    bm_log_all(sampler->jacobian, count);
    for (size_t i = 0; i < count; i++) {
        bool unbounded = sampler->lower[i] == -INFINITY && sampler->upper[i] == INFINITY;
        now.free[i] = unbounded ? now.x[i] : now.free[i] - sampler->jacobian[i];
        if (sampler->elements.logarithms && has_underflowed(sampler, now.x, i) &&
            sampler->elements.logarithms[i] < BM_EXP_FLOOR)
            now.free[i] = sampler->elements.logarithms[i];
    }
}

static size_t count_impossible(const BmElementwise *sampler) {
    size_t count = 0;
    for (size_t i = 0; i < sampler->elements.count; i++)
        count += sampler->now.logp[i] == -INFINITY;
    return count;
}

/* Looks on alternate sides: at each of the nearest whole numbers, then at random distances. */
static size_t search(BmElementwise *sampler, BmRng *rng) {
    int first = sampler->method == BM_ELEMENTS_INTEGER ? -2 * NEAR_INTEGERS : 0;
    size_t impossible = count_impossible(sampler);
    for (int attempt = first; impossible > 0 && attempt < BM_SEARCH_ATTEMPTS; attempt++) {
        int nearby = (attempt - first) / 2 + 1;
        double offset = (attempt % 2 ? -1 : 1) * (attempt < 0 ? nearby : bm_search_distance(rng, attempt));
        for (size_t i = 0; i < sampler->elements.count; i++)
            sampler->trial.free[i] = sampler->now.free[i] + (sampler->now.logp[i] == -INFINITY ? offset : 0);
        bm_elements_try(sampler);
        for (size_t i = 0; i < sampler->elements.count; i++)
            if (sampler->now.logp[i] == -INFINITY && sampler->trial.logp[i] > -INFINITY) {
                accept(sampler, i);
                impossible--;
            }
    }
    return impossible;
}

/* Advances a slice over whole numbers past the points whose density is known without a call. */
static void skip_known(BmElementwise *sampler, BmRng *rng, size_t i) {
    BmSlice *slice = &sampler->slices[i];
    while (slice->phase != BM_SLICE_DONE) {
        double x = floor(sampler->now.free[i] + slice->point);
        if (x != sampler->now.x[i] && x >= sampler->lower[i] && x <= sampler->upper[i])
            return;
        bm_slice_advance(slice, rng, x == sampler->now.x[i] ? sampler->now.logp[i] : -INFINITY);
    }
}

/* Sets each unfinished slice's next point. False if there is none. */
static bool propose_slices(BmElementwise *sampler, BmRng *rng) {
    bool any = false;
    for (size_t i = 0; i < sampler->elements.count; i++) {
        if (sampler->method == BM_ELEMENTS_INTEGER)
            skip_known(sampler, rng, i);
        bool open = sampler->slices[i].phase != BM_SLICE_DONE;
        sampler->trial.free[i] = sampler->now.free[i] + (open ? sampler->slices[i].point : 0);
        any |= open;
    }
    return any;
}

static void slice_all(BmElementwise *sampler, BmRng *rng) {
    size_t count = sampler->elements.count;
    bool warming = *sampler->step < sampler->warmup, whole = sampler->method == BM_ELEMENTS_INTEGER;
    BmSlice *slices = sampler->slices;
    for (size_t i = 0; i < count; i++) {
        if (whole) /* Rounding must not carry it to the next whole number. */
            sampler->now.free[i] =
                fmin(sampler->now.x[i] + bm_random_uniform(rng), nextafter(sampler->now.x[i] + 1, -INFINITY));
        if (sampler->now.logp[i] > -INFINITY)
            bm_slice_begin(&slices[i], rng, sampler->now.logp[i], sampler->widths[i], warming);
        else
            slices[i] = (BmSlice){.phase = BM_SLICE_DONE};
    }
    while (propose_slices(sampler, rng)) {
        bm_elements_try(sampler);
        for (size_t i = 0; i < count; i++)
            if (slices[i].phase != BM_SLICE_DONE &&
                bm_slice_advance(&slices[i], rng, sampler->trial.logp[i]) && slices[i].point != 0)
                accept(sampler, i);
    }
    for (size_t i = 0; warming && i < count; i++)
        if (sampler->now.logp[i] > -INFINITY)
            sampler->widths[i] =
                fmax(bm_slice_tune(sampler->widths[i], slices[i].point, *sampler->step), whole ? 3 : 0);
}

size_t bm_elementwise_step(BmElementwise *sampler, BmRng *rng, double *x, const double *lower,
                           const double *upper) {
    load(sampler, x, lower, upper);
    evaluate(sampler, sampler->now);
    size_t impossible = search(sampler, rng);
    if (sampler->method == BM_ELEMENTS_METROPOLIS)
        bm_elements_metropolis(sampler, rng);
    else
        slice_all(sampler, rng);
    *sampler->step += *sampler->step < sampler->warmup;
    tell_logarithms(sampler, sampler->now);
    memcpy(x, sampler->now.x, sampler->elements.count * sizeof *x);
    return impossible ? count_impossible(sampler) : 0;
}
