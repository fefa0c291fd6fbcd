/* Starting values. */
#include "runtime/model/step.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_sort_vector_double.h>
#include <math.h>

enum { ATTEMPTS = 60, REPAIRS = 6, WIDE_ATTEMPTS = 12, CLIMB_AT = 20 };
/* Below this, as when a coefficient of a large covariate is exponentiated, no step may be able to move. A
 * nearer start is sought first. */
static const double REMOTE_DENSITY = -1e12;
/* In operations. A repair sweeps the whole model, which is slow where no value at all is possible. */
static const double REPAIR_BUDGET = 2e9;

static BmInitials initials_of(const BmModel *model, size_t number) {
    return model->initials.count ? model->initials.items[(number - 1) % model->initials.count]
                                 : (BmInitials){0};
}

static void set_initial(BmModelChain *chain, BmInitial initial) {
    const BmModel *model = chain->model;
    for (size_t cell = 0; cell < bm_array_cells(model, initial.array); cell++)
        if (!isnan(initial.values[cell]) && bm_mask_allows(model, model->arrays[initial.array].mask, cell))
            bm_values(chain->frame, initial.array)[cell] = initial.values[cell];
}

static void set_initials(BmModelChain *chain, size_t number) {
    BmInitials initials = initials_of(chain->model, number);
    BM_EACH(initial, initials)
        if (chain->model->arrays[initial->array].flags & BM_ARRAY_UNKNOWN)
            set_initial(chain, *initial);
}

/* Gives the value to the cells of unknown and derived variables: all of them, or those that are NaN. */
static void fill_variables(BmModelChain *chain, bool all, double value) {
    const BmModel *model = chain->model;
    for (int32_t i = 0; i < model->image->arrays.count; i++) {
        if (!(model->arrays[i].flags & (BM_ARRAY_UNKNOWN | BM_ARRAY_REPORTED)))
            continue;
        double *values = bm_values(chain->frame, i);
        for (size_t cell = 0, cells = bm_array_cells(model, i); cell < cells; cell++)
            if (bm_mask_allows(model, model->arrays[i].mask, cell) && (all || isnan(values[cell])))
                values[cell] = value;
    }
}

void bm_chain_draw_start(BmModelChain *chain, size_t number, double spread, BmStartKind kind) {
    BmInitials initials = initials_of(chain->model, number);
    double *asked = bm_values(chain->frame, chain->model->image->from_prior);
    *bm_values(chain->frame, chain->model->image->spread) = spread;
    *asked = kind;
    if (!initials.count) {
        bm_chain_run(chain, BM_MODEL_START);
        return;
    }
    fill_variables(chain, true, NAN);
    BM_EACH(initial, initials)
        set_initial(chain, *initial);
    *asked = kind + BM_AROUND_GIVEN;
    bm_chain_run(chain, BM_MODEL_START);
    *asked = kind;
    /* A start leaves out what is drawn forward or only reported. */
    fill_variables(chain, false, 0);
    set_initials(chain, number);
}

/* The usual constraint that random values miss is an order. */
static void sort_vectors(BmModelChain *chain, bool decreasing) {
    const BmModel *model = chain->model;
    for (int32_t i = 0; i < model->image->arrays.count; i++) {
        const BmArrayInfo *info = &model->arrays[i];
        if ((info->flags & (BM_ARRAY_UNKNOWN | BM_ARRAY_DECLARED | BM_ARRAY_DISCRETE)) == BM_ARRAY_UNKNOWN &&
            info->rank == 1 && info->mask == BM_NONE && bm_array_cells(model, i)) {
            gsl_vector_view values =
                gsl_vector_view_array(bm_values(chain->frame, i), bm_array_cells(model, i));
            gsl_sort_vector(&values.vector);
            if (decreasing)
                gsl_vector_reverse(&values.vector);
        }
    }
}

static bool density_is_finite(BmModelChain *chain) {
    chain->host.failed = chain->host.at_barrier = false;
    return isfinite(bm_chain_run(chain, BM_MODEL_JOINT)) && !chain->host.failed;
}

double bm_chain_density(BmModelChain *chain) {
    chain->host.failed = false;
    chain->host.wordless = true;
    double logp = bm_chain_run(chain, BM_MODEL_JOINT);
    bool possible = isfinite(logp) && !chain->host.failed;
    chain->host.failed = chain->host.wordless = false;
    return possible ? logp : -INFINITY;
}

static bool is_remote(const BmModelChain *chain, double density) {
    return !(density > chain->model->base_density + REMOTE_DENSITY);
}

bool bm_chain_is_remote(BmModelChain *chain) {
    return is_remote(chain, bm_chain_density(chain));
}

void bm_chain_hoist(BmModelChain *chain) {
    bm_chain_run(chain, BM_MODEL_HOIST);
    bm_chain_note_change(chain);
}

/* Each step moves its own cells to where they are possible, given the rest. */
static bool repair(BmModelChain *chain, size_t number, bool pilot) {
    if (pilot)
        bm_chain_hoist(chain);
    BM_EACH_GROUP(step, chain) {
        chain->host.failed = false;
        if (step->info->moved.count)
            bm_run_group(step, BM_PHASE_REPAIR, &(BmIteration){0});
    }
    set_initials(chain, number);
    bm_chain_run(chain, BM_MODEL_REFRESH);
    return density_is_finite(chain);
}

bool bm_chain_find_start(BmModelChain *chain, size_t number, bool pilot, BmError *error) {
    static const double spreads[] = {1, 1, 0.5, 0.1, 1, 0.01, 3, 1, 10, 0.3};
    const BmModel *model = chain->model;
    double first_work = chain->host.work;
    for (size_t attempt = 0; attempt < ATTEMPTS; attempt++) {
        double spread = spreads[attempt % BM_COUNT(spreads)];
        BmStartKind kind = attempt < BM_COUNT(spreads) ? BM_NEAR_CENTRE : attempt % BM_START_KINDS;
        bm_chain_draw_start(chain, number, spread, kind);
        if (attempt % 3 == 1) {
            sort_vectors(chain, attempt % 2 == 0);
            set_initials(chain, number);
        }
        /* Before any of them is used as an index. */
        if (model->initials.count && !density_is_finite(chain) && chain->host.at_barrier) {
            bm_error_set(error, "%s\nThe starting values given cannot be used.", chain->host.error.message);
            continue;
        }
        bm_chain_run(chain, BM_MODEL_REFRESH);
        if (density_is_finite(chain)) {
            if (attempt >= 2 * BM_COUNT(spreads) || !bm_chain_is_remote(chain))
                return true;
            continue;
        }
        if (attempt == 0)
            bm_error_set(error,
                         "%s\nNo values of the unknowns that were tried%s make the data and the constraints "
                         "possible. If you know some that do, give them with --init.",
                         chain->host.failed ? chain->host.error.message : "the log density overflows",
                         model->initials.count ? ", with those given," : "");
        if (bm_out_of_work(&chain->host))
            return false;
        bool repairs = attempt == 3 || (attempt % 4 == 3 && chain->host.work - first_work < REPAIR_BUDGET);
        for (size_t round = 0; repairs && round < REPAIRS && !bm_out_of_work(&chain->host); round++)
            if (repair(chain, number, pilot))
                return true;
        if (attempt == CLIMB_AT) {
            bm_chain_draw_start(chain, number, spread, kind);
            if (bm_climb_to_feasible(chain, number) && density_is_finite(chain))
                return true;
        }
    }
    return false;
}

bool bm_chain_start(BmModelChain *chain, size_t number, BmError *error) {
    return bm_chain_create_steps(chain, error) && bm_chain_find_start(chain, number, false, error);
}

static double wide_spread(size_t number) {
    static const double spreads[] = {1, 10, 100, 3, 1e4, 30, 1e3, 1e6};
    return spreads[number % BM_COUNT(spreads)];
}

static double try_start(BmModelChain *chain, double spread, BmStartKind kind, int attempt) {
    *bm_values(chain->frame, chain->model->image->spread) = spread;
    *bm_values(chain->frame, chain->model->image->from_prior) = kind;
    bm_chain_run(chain, BM_MODEL_START);
    if (attempt % 2)
        sort_vectors(chain, attempt % 4 == 3);
    bm_chain_run(chain, BM_MODEL_REFRESH);
    return bm_chain_density(chain);
}

double bm_common_density(BmModelChain *chain) {
    enum { STARTS = 9 };
    static const double ALIKE = 1e-4;
    double densities[STARTS];
    for (size_t n = 0; n < STARTS; n++)
        densities[n] = try_start(chain, 1, BM_NEAR_CENTRE, 0);
    gsl_sort(densities, 1, STARTS);
    double best = densities[STARTS - 1];
    return densities[STARTS - 3] > best * (1 + ALIKE) ? best : 0;
}

double bm_chain_scatter(BmModelChain *chain, size_t number) {
    return try_start(chain, wide_spread(number), number % 3 ? BM_WHOLE_PRIOR : BM_NEAR_CENTRE, 0);
}

/* A spread that leaves the density zero or remote is cut down until it does not. */
bool bm_chain_start_widely(BmModelChain *chain, size_t number, bool near, BmError *error) {
    double spread = near ? 1 + number % 2 : wide_spread(number);
    for (int attempt = 0; number > 0 && attempt < WIDE_ATTEMPTS && !chain->model->initials.count; attempt++) {
        BmStartKind kind = number % BM_START_KINDS;
        bool too_far = kind == BM_WHOLE_PRIOR && (near || attempt >= 2);
        if (!is_remote(chain, try_start(chain, spread, too_far ? BM_MODERATE_PRIOR : kind, attempt)))
            return true;
        spread = attempt % 2 ? fmax(spread / 10, 1) : spread;
    }
    return bm_chain_find_start(chain, number + 1, false, error);
}

bool bm_chain_continue(BmModelChain *chain, BmError *error) {
    bm_chain_run(chain, BM_MODEL_REFRESH);
    bm_chain_note_change(chain);
    if (bm_model_draws_exactly(chain->model) || density_is_finite(chain))
        return true;
    *error = chain->host.error;
    for (size_t round = 0; round < ATTEMPTS; round++)
        if (repair(chain, 1, false))
            return true;
    return false;
}
