/* A count is summed over a window of values. Where it would pass the window the sum falls away, as at a wall,
 * and draws that seldom touch that wall do not show how much lies beyond it. So the wall is sought. */
#include "runtime/model/coordinates.h"

#include <math.h>

enum { MOST_AXES = 64, DOUBLINGS = 16, HALVINGS = 12 };
/* Falls in log density: within which a wall matters, and past which none is sought. */
static const double NEAR_FALL = 4, FAR_FALL = 12, FIRST_STEP = 0.5;

typedef struct {
    double logp;
    bool cut;
} Probe;

static Probe probe(BmStep *step, size_t axis, double distance) {
    BmTarget target = bm_block_target(step);
    BmHost *host = &step->chain->host;
    double *x = bm_block_coordinates(step)->x, value = x[axis];
    uint64_t failures = host->numerical_failures;
    x[axis] += distance;
    Probe found = {.logp = target.logp(target.context, x)};
    target.keep(target.context);
    x[axis] = value;
    found.cut = host->numerical_failures > failures || !isfinite(found.logp);
    host->numerical_failures = failures;
    return found;
}

static bool meets_wall(BmStep *step, size_t axis, double direction, double level) {
    double inside = 0, outside = direction * FIRST_STEP;
    Probe last = {.logp = level}, next = probe(step, axis, outside);
    for (int n = 0; !next.cut; n++) {
        if (n == DOUBLINGS || next.logp < level - FAR_FALL)
            return false;
        last = next;
        inside = outside;
        next = probe(step, axis, outside *= 2);
    }
    for (int n = 0; n < HALVINGS && last.logp > level - NEAR_FALL; n++) {
        Probe middle = probe(step, axis, (inside + outside) / 2);
        *(middle.cut ? &outside : &inside) = (inside + outside) / 2;
        *(middle.cut ? &next : &last) = middle;
    }
    return isfinite(next.logp) && last.logp > level - NEAR_FALL;
}

static bool sums_a_window(const BmStep *first) {
    for (const BmStep *step = first + 1; step <= first + first->info->n_redraws; step++)
        if (step->type == &bm_enumerate_type && ((const BmEnumerateInfo *)step->payload)->variable.truncated)
            return first->type == &bm_block_type;
    return false;
}

void bm_seek_cut_offs(BmModelChain *chain) {
    BM_EACH_GROUP(step, chain) {
        if (!sums_a_window(step))
            continue;
        BmCoordinates *c = bm_block_coordinates(step);
        bm_coordinates_enter(step, c, BM_PHASE_REPAIR);
        double level = c->free.count ? probe(step, 0, 0).logp : 0;
        bool met = false;
        for (size_t axis = 0; axis < c->free.count && axis < MOST_AXES && !met; axis++)
            met = meets_wall(step, axis, 1, level) || meets_wall(step, axis, -1, level);
        bm_coordinates_commit(step, c);
        chain->host.unsound = met ? BM_COUNT_CUT_OFF : chain->host.unsound;
    }
}
