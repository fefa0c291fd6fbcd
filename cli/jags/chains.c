#include "cli/jags/chains.h"

#include "runtime/base/file.h"
#include "runtime/base/parallel.h"
#include "runtime/posterior/elements.h"
#include "runtime/posterior/summary.h"
#include "runtime/run/coda.h"

#include <inttypes.h>
#include <math.h>

struct JagsChain {
    void *state;
    uint64_t seed;
    const double **values;
    size_t n_draws, n_divergent;
    bool failed;
    BmError error;
};

static bool check_chains(const JagsChains *all, BmError *error) {
    for (size_t c = 0; c < all->monitors.n_chains; c++)
        if (all->chains[c].failed)
            return BM_FAIL(error, "%s", all->chains[c].error.message);
    return true;
}

static bool holds_unknowns(const JagsChains *all, const BmQuantity *quantity) {
    return bm_names_find(&all->unknowns, quantity->name) != BM_NOT_FOUND;
}

bool jags_chains_start(JagsChains *all, BmStrings monitored, const uint64_t *seeds, BmError *error) {
    BmArena *arena = all->monitors.arena;
    const BmSampler *sampler = all->monitors.sampler;
    bool *wanted = BM_ARRAY(arena, bool, sampler->n_quantities);
    for (size_t q = 0; q < sampler->n_quantities; q++)
        wanted[q] = holds_unknowns(all, &sampler->quantities[q]);
    BM_EACH(name, monitored) {
        size_t q = bm_find_quantity(sampler->quantities, sampler->n_quantities, *name);
        if (q != BM_NOT_FOUND)
            wanted[q] = true;
    }
    BmSchedule schedule = {0};
    if (sampler->prepare)
        sampler->prepare(sampler->model, seeds[0], true, 0, &schedule);
    if (schedule.modes_apart)
        fprintf(stderr, "warning: %s; a chain may never move between them\n", schedule.modes);
    /* However short the script's own adaptation is. */
    all->warmup = all->burn_in > schedule.warmup ? all->burn_in : schedule.warmup;
    all->chains = BM_ARRAY(arena, JagsChain, all->monitors.n_chains);
    for (size_t c = 0; c < all->monitors.n_chains; c++) {
        JagsChain *chain = &all->chains[c];
        chain->seed = seeds[c];
        chain->values = BM_ARRAY(arena, const double *, sampler->n_quantities);
        chain->state =
            sampler->create(sampler->model, &(BmChainSetup){seeds[c], c + 1, all->warmup, wanted, 1}, error);
        if (!chain->state)
            return false;
    }
    return true;
}

typedef struct {
    const JagsChains *all;
    size_t last;
} Stretch;

static bool sweep(const JagsChains *all, size_t c, size_t iteration) {
    const BmSampler *sampler = all->monitors.sampler;
    JagsChain *chain = &all->chains[c];
    BmIteration outcome = {0};
    if (!sampler->iterate(chain->state, false, &outcome, &chain->error))
        return false;
    chain->n_draws++;
    chain->n_divergent += outcome.divergent;
    if (!jags_monitors_want(&all->monitors, iteration))
        return true;
    if (!sampler->report(chain->state, chain->values, &chain->error))
        return false;
    jags_monitors_record(&all->monitors, c, iteration, chain->values);
    return true;
}

static void advance(void *context, size_t c, size_t worker) {
    (void)worker;
    const Stretch *stretch = context;
    const JagsChains *all = stretch->all;
    JagsChain *chain = &all->chains[c];
    bool ok = true;
    for (size_t i = 0; ok && !all->warm && i < all->warmup; i++)
        ok = all->monitors.sampler->iterate(chain->state, true, &(BmIteration){0}, &chain->error);
    size_t done = all->iteration > all->burn_in ? all->iteration : all->burn_in;
    for (size_t iteration = done + 1; ok && iteration <= stretch->last; iteration++)
        ok = sweep(all, c, iteration);
    chain->failed = !ok;
}

bool jags_chains_update(JagsChains *all, size_t iterations, BmError *error) {
    if (!iterations)
        return true;
    bm_parallel_for(all->threads, all->monitors.n_chains, advance,
                    &(Stretch){all, all->iteration + iterations});
    all->warm = true;
    all->iteration += iterations;
    return check_chains(all, error);
}

void write_r_array(FILE *out, const BmQuantity *shape, const double *values) {
    fprintf(out, "`%s` <-\n%sc(", shape->name, shape->rank > 1 ? "structure(" : "");
    for (size_t k = 0, size = bm_quantity_size(shape); k < size; k++) {
        size_t element = element_in_r_order(shape, k);
        fputs(k ? "," : "", out);
        bm_write_r_number(out, !shape->reported || shape->reported[element] ? values[element] : NAN);
    }
    for (size_t d = 0; shape->rank > 1 && d < shape->rank; d++)
        fprintf(out, "%s%zuL", d ? "," : "), .Dim = c(", shape->axes[d].extent);
    fputs(shape->rank > 1 ? "))\n" : ")\n", out);
}

bool jags_chains_dump(JagsChains *all, size_t c, const char *path, BmError *error) {
    const BmSampler *sampler = all->monitors.sampler;
    JagsChain *chain = &all->chains[c];
    if (!sampler->report(chain->state, chain->values, error))
        return false;
    BmOutput *output = bm_output_open(all->monitors.arena, path, error);
    if (!output)
        return false;
    /* A run that goes on from here gets other random numbers than this one had. */
    fprintf(output->stream, "`.RNG.name` <- \"base::Mersenne-Twister\"\n`.RNG.seed` <- %" PRIu64 "\n",
            (chain->seed + all->iteration + 1) % INT32_MAX);
    for (size_t q = 0; q < sampler->n_quantities; q++)
        if (holds_unknowns(all, &sampler->quantities[q]))
            write_r_array(output->stream, &sampler->quantities[q], chain->values[q]);
    return bm_output_commit(output, error);
}

void jags_chains_end(JagsChains *all) {
    BmArena *arena = all->monitors.arena;
    const BmSampler *sampler = all->monitors.sampler;
    BmPosterior posterior = {.chains = BM_ARRAY(arena, BmChainRecord *, all->monitors.n_chains)};
    for (size_t c = 0; all->chains && c < all->monitors.n_chains && all->chains[c].state; c++) {
        const JagsChain *chain = &all->chains[c];
        BmChainRecord *record = BM_NEW(arena, BmChainRecord);
        *record =
            (BmChainRecord){.number = c + 1, .n_draws = chain->n_draws, .n_divergent = chain->n_divergent};
        if (sampler->warn && chain->n_draws)
            sampler->warn(chain->state, arena, &record->warnings);
        sampler->destroy(chain->state);
        posterior.chains[posterior.n_chains++] = record;
    }
    BmWarnings warnings = bm_chain_warnings(arena, &posterior);
    bm_print_warnings(stderr, &warnings);
    all->chains = NULL;
}
