/* Several modes, described for the user. */
#include "runtime/model/modes.h"

#include <math.h>

enum { MOST_SHOWN = 4 };
static const double LEAST_SHOWN = 0.005; /* Of the mass. */

/* The one that tells two modes apart most clearly. A single label of many says little to a reader. */
static size_t telling_monitor(const BmModes *modes, const BmTrial *a, const BmTrial *b) {
    size_t best = 0;
    double most = -1;
    for (size_t m = 0; m < modes->monitors.count; m++) {
        const BmMonitor *monitor = &modes->monitors.items[m];
        double gap =
            fabs(a->mean[m] - b->mean[m]) / (a->sd[m] + b->sd[m] + (monitor->discrete ? 0.2 : 1e-300));
        if (monitor->discrete)
            gap /= bm_array_cells(modes->model, monitor->array);
        if (gap > most) {
            most = gap;
            best = m;
        }
    }
    return best;
}

static const char *name_of(BmArena *arena, const BmModes *modes, size_t monitor) {
    return bm_cell_name(arena, modes->model, modes->monitors.items[monitor].array,
                        modes->monitors.items[monitor].cell);
}

static double count_combinations(const BmModes *modes) {
    double product = 1;
    for (int32_t step = 0; step < modes->model->image->steps.count; step++)
        for (const BmMixture *m = bm_modes_of_step(modes, step); m; m = m->next) {
            size_t count = 0;
            for (size_t k = 0; k < m->count; k++)
                count += exp(m->components[k].log_weight) >= LEAST_SHOWN;
            product *= count;
        }
    return product;
}

static const char *grouped_text(BmArena *arena, const BmModes *modes) {
    double count = count_combinations(modes);
    const BmTrial *found = modes->found.items;
    if (count < 2 || modes->found.count < 2)
        return NULL;
    return bm_format(
        arena,
        "the posterior has %.6g separate modes, since some unknowns, such as %s, have several of their own",
        count, name_of(arena, modes, telling_monitor(modes, found, found + 1)));
}

const char *bm_modes_text(BmArena *arena, const BmModes *modes) {
    if (modes->grouped)
        return grouped_text(arena, modes);
    size_t *shown = BM_ARRAY(arena, size_t, modes->found.count), count = 0;
    for (size_t k = 0; k < modes->found.count; k++)
        if (!modes->shares || modes->shares[k] >= LEAST_SHOWN)
            shown[count++] = k;
    if (count < 2)
        return NULL;
    size_t widest = telling_monitor(modes, &modes->found.items[shown[0]], &modes->found.items[shown[1]]);
    const BmMonitor *monitor = &modes->monitors.items[widest];
    const char *places = "";
    for (size_t k = 0; k < count && k < MOST_SHOWN; k++) {
        double mean = modes->found.items[shown[k]].mean[widest];
        double spread = modes->found.items[shown[k]].sd[widest] / (monitor->logarithmic ? 1 : fabs(mean));
        int digits = monitor->discrete ? 3 : (int)fmin(fmax(2 - log10(spread), 3), 15);
        places = bm_format(arena, "%s%s%.*g", places, k ? ", " : "", digits,
                           monitor->logarithmic ? exp(mean) : mean);
        if (modes->shares)
            places = bm_format(arena, "%s (%.0f%%)", places, 100 * modes->shares[shown[k]]);
    }
    return bm_format(arena, "the posterior has %s%zu separate modes, in which %s is near %s%s",
                     count > BM_MOST_MODES ? "at least " : "", count, name_of(arena, modes, widest), places,
                     count > MOST_SHOWN ? ", ..." : "");
}

const char *bm_missing_modes_text(BmArena *arena, const BmModes *modes) {
    const BmTrial *found = modes->found.items;
    if (!(modes->incomplete || modes->too_many) || modes->found.count < 2)
        return NULL;
    return bm_format(
        arena,
        "the posterior has more separate modes than could be visited, so the draws cover only part of it; "
        "they differ in %s, among others: narrow its prior, or rule some out by a `require`",
        name_of(arena, modes, telling_monitor(modes, found, found + 1)));
}
