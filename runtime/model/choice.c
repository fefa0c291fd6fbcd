#include "runtime/model/choice.h"

#include <math.h>

/* All in operations, of which a processor does about a billion a second. */
/* A candidate waits its turn if its kernels cost more than this, and more than so many joint densities. A
 * plain density and its gradient come to about four. */
static const double SLOW_DENSITY = 1e6, SLOW_RATIO = 5;
/* And if another costs this many times less, since a later candidate needs more densities for a draw. */
static const double SLOW_GAIN = 5;
static const double FIRST_ALLOWANCE = 4e8, RIVAL_ALLOWANCE = 1e9, LONE_ALLOWANCE = 3e9;
static const double LEAST_SEARCH = 2e7, LEAST_FOR_RIVALS = 3e7;
static const double CHEAP_WARMUP = 3e6,
                    CHEAP_DRAWS = 1e7;  /* For each chain: any more, and the stage is shortened. */
static const double WARMUP_SHARE = 0.1; /* Of the draws that a run is expected to need. */

enum { CHAINS = 4, LONGEST_STAGE = 1000, SHORTEST_WARMUP = 100, FEWEST_DRAWS = 250, EFFECTIVE_DRAWS = 800 };
/* Penalties, as factors of the cost. */
static const double DIVERGENCE = 30, DISCONNECTION = 1000, FAILURE = 1e12, SETBACK = 16;
/* Effective draws for each sweep, below which a trial has not crossed its mode. */
static const double SLUGGISH = 0.03;
/* How much better a rival must seem, given the noise of short trials. */
static const double MARGIN = 1.3;
/* A thorough choice spends on trials what so many effective draws would cost, up to a limit. */
static const double THOROUGH_DRAWS = 4000, THOROUGH_BUDGET = 2e8;
/* It tries again, for longer, the plans whose costs are within this factor of the best. */
static const double CLOSE = 2;

/* Of running each step's kernels once. */
static double kernels_cost(const BmModel *model) {
    const double *costs = bm_values(model->frame, model->image->costs);
    double cost = 0;
    for (size_t k = 0; k < bm_array_cells(model, model->image->costs); k++)
        cost += costs[k];
    for (size_t role = 0; role < BM_MODEL_KERNELS; role++)
        cost -= bm_kernel_cost(model, model->image->kernels[role]);
    return cost;
}

/* And its algorithm. */
static double algorithms_cost(const BmModel *model) {
    double cost = kernels_cost(model);
    for (int32_t i = 0; i < model->image->steps.count; i++)
        cost += model->plans[i].cost;
    return cost;
}

static bool is_slow(const BmModel *model) {
    double joint = bm_density_cost(model);
    return algorithms_cost(model) > fmax(SLOW_DENSITY, SLOW_RATIO * joint);
}

static BmModel *open_rival(const BmModel *like, size_t candidate, double allowance, BmError *error) {
    BmCompiledModel compiled = like->compiled;
    bool unfit;
    if (!compiled.rival || !compiled.rival(compiled.context, candidate, &compiled)) {
        bm_error_set(error, "it cannot be compiled");
        return NULL;
    }
    if (allowance > 0 && 1e6 * compiled.image->load_cost > allowance) {
        bm_error_set(error, "its sums over the data would cost too much");
        return NULL;
    }
    return bm_model_open(compiled, like->inputs, like->init_paths, allowance, &unfit, error);
}

/* The first that can be carried out at a tolerable cost, or else the cheapest. */
static BmModel *open_first(BmCompiledModel compiled, BmInputs *inputs, BmStrings init_paths, BmError *error) {
    bool unfit;
    BmModel *best = bm_model_open(compiled, inputs, init_paths, 0, &unfit, error);
    const BmModel like = {.compiled = compiled, .inputs = inputs, .init_paths = init_paths};
    bool looking = best ? is_slow(best) : unfit;
    for (int32_t k = 1; looking && compiled.rival && k < compiled.image->candidates.count; k++) {
        BmModel *rival = open_rival(&like, k, 0, &(BmError){0});
        looking = !rival || is_slow(rival);
        bool better = rival && (!best || SLOW_GAIN * algorithms_cost(rival) < algorithms_cost(best));
        bm_model_close(better ? best : rival);
        best = better ? rival : best;
    }
    return best;
}

BmModel *bm_model_load(BmCompiledModel compiled, BmInputs *inputs, BmStrings init_paths, BmError *error) {
    BmModel *model = open_first(compiled, inputs, init_paths, error);
    if (!model || bm_run_pilot(model, NULL, error))
        return model;
    /* The simplest candidates come last, and their steps are the best at mending an impossible start. */
    BmModel *rival = NULL;
    for (int32_t k = model->image->candidates.count; k-- > 0 && !rival && model->no_start;) {
        rival = k == model->image->candidate ? NULL : bm_load_rival(model, k, 0, &(BmError){0});
        /* So far out, it is likelier that rounding hides the fault. */
        if (rival && rival->remote_start) {
            bm_model_close(rival);
            rival = NULL;
        }
    }
    bm_model_close(model);
    return rival;
}

static void forget_choice(BmModel *model) {
    if (!model || !model->choice)
        return;
    for (BmEntry *entry = model->choice->entries; entry < model->choice->entries + BM_MOST_CANDIDATES;
         entry++) {
        bm_modes_abandon(&entry->modes);
        if (entry->model != model)
            bm_model_close(entry->model);
    }
    bm_arena_free(model->choice->arena);
}

void bm_model_free(BmModel *model) {
    forget_choice(model);
    bm_model_close(model);
}

static size_t stage_length(double budget, double sweep_cost, size_t least) {
    size_t length = 50 * (size_t)(fmin(budget / sweep_cost, LONGEST_STAGE) / 50);
    return length > least ? length : least;
}

static double sweep_cost_of(const BmEntry *entry) {
    return entry->modes.found.count ? entry->modes.found.items->sweep_cost : entry->modes.sweep_cost;
}

/* A run that will be long anyway repays a better tuning. */
static size_t warmup_length(const BmEntry *entry) {
    if (!entry->modes.found.count)
        return LONGEST_STAGE;
    const BmTrial *trial = entry->modes.found.items;
    /* Chains that jump take nothing over from a trial. */
    double budget = entry->modes.mixtures ? 2 * CHEAP_DRAWS : CHEAP_WARMUP;
    double share = WARMUP_SHARE * EFFECTIVE_DRAWS / CHAINS / trial->efficiency;
    size_t least = 50 * (size_t)(fmin(share, LONGEST_STAGE / 2.0) / 50);
    return stage_length(budget, trial->sweep_cost, least > SHORTEST_WARMUP ? least : SHORTEST_WARMUP);
}

/* Of a run until convergence. */
static double run_cost(const BmEntry *entry) {
    double sweep = sweep_cost_of(entry);
    return CHAINS * stage_length(CHEAP_WARMUP, sweep, SHORTEST_WARMUP) * sweep +
           fmax(CHAINS * stage_length(CHEAP_DRAWS, sweep, FEWEST_DRAWS) * sweep,
                EFFECTIVE_DRAWS * entry->cost);
}

static bool is_apart(const BmEntry *entry) {
    return entry->modes.found.count > 1 && !entry->modes.connected;
}

static bool is_incomplete(const BmEntry *entry) {
    return entry->modes.incomplete || entry->modes.too_many;
}

static void judge(BmEntry *entry) {
    const BmModes *modes = &entry->modes;
    const BmTrial *trial = modes->found.items;
    double efficiency = modes->passage ? fmin(trial->efficiency, modes->passage / 2) : trial->efficiency;
    entry->cost = (trial->sweep_cost + BM_KEEPING) / fmax(efficiency, 1e-5);
    entry->cost *= entry->repeated ? SETBACK : 1;
    entry->remark = NULL;
    if (trial->diverged) {
        entry->cost *= DIVERGENCE;
        entry->remark = "it diverged";
    }
    if (is_apart(entry)) {
        entry->cost *= DISCONNECTION;
        entry->remark = "it does not move between the modes";
    }
    if (trial->failed || modes->unsound) {
        entry->cost *= FAILURE;
        entry->remark = "a sum or a factor was not accurate";
    }
}

/* A mode that another candidate has found must not be forgotten. */
static void visit_known_modes(const BmChoice *choice, BmEntry *entry, double most_work) {
    size_t most = BM_MOST_MODES;
    for (const BmEntry *other = choice->entries; other < choice->entries + BM_MOST_CANDIDATES; other++)
        for (size_t k = 0; other != entry && k < other->modes.found.count && most > 0; k++, most--)
            bm_modes_explore(&entry->modes, other->modes.found.items[k].starts.items[0], most_work);
}

/* One that a trial has drawn in the greatest mode so far, or NULL. */
static const double *known_state(const BmChoice *choice) {
    return choice && choice->greatest ? choice->greatest->modes.found.items->starts.items[0] : NULL;
}

static bool is_far_above(const BmEntry *entry, const BmEntry *other) {
    const BmTrial *a = entry->modes.found.items, *b = other->modes.found.items;
    return (a->settled || entry->standing == BM_SEARCHED) && a->log_mass > b->log_mass + BM_NEGLIGIBLE_MASS &&
           a->joint > b->joint + 2 * fmax(a->joint_sd, b->joint_sd);
}

/* A trial in a place that proves to be negligible says nothing of its plan, and is made once more. */
static void note_mode(BmChoice *choice, const BmEntry *entry) {
    if (choice->greatest && choice->greatest != entry && !is_far_above(entry, choice->greatest))
        return;
    choice->greatest = entry;
    for (BmEntry *other = choice->entries; other < choice->entries + BM_MOST_CANDIDATES; other++)
        if (other->standing == BM_TRIED && !other->strayed && !other->reopened &&
            is_far_above(entry, other)) {
            *other = (BmEntry){BM_UNTRIED, .model = other->model, .strayed = true};
            choice->spent = 0;
        }
}

BmModel *bm_load_rival(const BmModel *model, size_t candidate, double allowance, BmError *error) {
    BmModel *rival = open_rival(model, candidate, allowance, error);
    if (!rival)
        return NULL;
    if (allowance > 0 && algorithms_cost(rival) * (BM_TRIAL_WARMUP + BM_TRIAL_DRAWS) > allowance)
        bm_error_set(error, "one sweep would cost too much");
    else if (bm_run_pilot(rival, known_state(model->choice), error))
        return rival;
    bm_model_close(rival);
    return NULL;
}

/* Of compiling it, in operations. */
static double price_of(const BmModel *model, size_t candidate) {
    const BmCandidateInfo *infos = BM_IMAGE_RUN(model->image, BmCandidateInfo, model->image->candidates);
    double growth = infos[candidate].copies / (4 * fmax(infos[model->image->candidate].copies, 1));
    return model->compiled.price * fmax(growth, 1);
}

/* Returns the operations spent. An allowance of 0 is no limit. */
static double try_entry(BmModel *model, BmEntry *entry, double allowance) {
    enum { TRIES = 3 };
    BmChoice *choice = model->choice;
    double price = entry->model ? 0 : price_of(model, entry - choice->entries);
    BmError error;
    if (!entry->model)
        entry->model = bm_load_rival(model, entry - choice->entries, allowance, &error);
    if (!entry->model) {
        *entry = (BmEntry){BM_UNUSABLE, .remark = bm_format(choice->arena, "%s", error.message)};
        return price;
    }
    BmModes *modes = &entry->modes;
    double before = modes->work;
    if (modes->unfinished) {
        bm_modes_resume(modes, allowance);
    } else {
        *modes = bm_modes_new(choice->arena, entry->model, choice->seed);
        before = 0;
        modes->racing = entry->beaten;
        if (known_state(choice))
            bm_modes_explore(modes, known_state(choice), allowance);
        modes->racing = false;
    }
    while (!modes->found.count && modes->n_starts < TRIES && !modes->unfinished)
        bm_modes_explore(modes, NULL, allowance);
    if (modes->found.count) {
        entry->standing = BM_TRIED;
        judge(entry);
        note_mode(choice, entry);
    } else if (modes->unfinished) {
        entry->standing = BM_UNFINISHED;
        entry->cost = 2 * fmax(modes->sweep_cost, allowance / (BM_TRIAL_WARMUP + BM_TRIAL_DRAWS));
        entry->remark = "its trial was cut short";
    } else {
        entry->standing = BM_UNUSABLE;
        entry->remark = bm_format(choice->arena, "%s", modes->error.message);
    }
    return price + entry->model->pilot_work + modes->work - before;
}

static void search(BmChoice *choice, BmEntry *entry) {
    double trial = (BM_TRIAL_WARMUP + BM_TRIAL_DRAWS) * sweep_cost_of(entry);
    visit_known_modes(choice, entry, 20 * trial);
    bm_modes_search(&entry->modes, fmax(LEAST_SEARCH, fmin(run_cost(entry) / 10, 1.5 * trial)));
    entry->standing = BM_SEARCHED;
    judge(entry);
    note_mode(choice, entry);
    /* What was concluded of a candidate that knew fewer modes no longer holds. */
    for (BmEntry *other = choice->entries; other < choice->entries + BM_MOST_CANDIDATES; other++)
        if ((other->standing == BM_SEARCHED || other->standing == BM_GIVEN_UP) && other->modes.found.count &&
            other->modes.found.count < entry->modes.found.count && !other->reopened) {
            other->standing = BM_TRIED;
            other->reopened = true;
        }
}

static bool is_sluggish(const BmEntry *entry) {
    return entry->modes.found.count && entry->modes.found.items->efficiency < SLUGGISH;
}

/* If some long array hardly moves under either, as where only distances are known, the rest decides. */
static bool is_cheaper(const BmEntry *entry, const BmEntry *other) {
    double lead = is_sluggish(entry) && is_sluggish(other)
                      ? entry->modes.found.items->lead / other->modes.found.items->lead
                      : 1;
    return entry->cost * MARGIN < other->cost * lead;
}

/* Earlier candidates win ties. */
static BmEntry *leader(BmChoice *choice) {
    BmEntry *best = NULL;
    for (BmEntry *entry = choice->entries; entry < choice->entries + BM_MOST_CANDIDATES; entry++) {
        bool in_the_running =
            entry->standing == BM_UNFINISHED || entry->standing == BM_TRIED || entry->standing == BM_SEARCHED;
        /* A trial that was cut short by a rival's standard has shown only that it is not much better. */
        in_the_running &= entry->standing != BM_UNFINISHED || !entry->beaten;
        if (in_the_running && (!best || is_cheaper(entry, best)))
            best = entry;
    }
    return best;
}

/* Whether it could do much better. Against a plan that mixes well, that must also be likely: going by the
 * density as written, of which a step's own costs a fraction, or by what a sweep of that plan costs. */
static bool is_promising(const BmModel *model, size_t candidate, const BmEntry *best) {
    static const double GREATEST_GAIN = 30, USUAL_GAIN = 3, GOOD_EFFICIENCY = 0.1;
    const BmCandidateInfo *infos = BM_IMAGE_RUN(model->image, BmCandidateInfo, model->image->candidates);
    double joint = bm_density_cost(model) / 100;
    if (best->remark || !best->modes.found.count || best->modes.found.items->efficiency < GOOD_EFFICIENCY)
        return MARGIN * joint * infos[candidate].least_cost / GREATEST_GAIN < best->cost;
    BmCandidateInfo own = infos[best - model->choice->entries];
    /* A factor that may fill in costs what the data make it, and says nothing of a rival. */
    double share =
        own.likely_cost > own.least_cost ? kernels_cost(best->model) / algorithms_cost(best->model) : 1;
    double unit = fmin(joint, share * sweep_cost_of(best) / fmax(own.least_cost, 1));
    return MARGIN * (unit * infos[candidate].likely_cost / USUAL_GAIN + BM_KEEPING) < best->cost;
}

/* For the trials of its rivals. */
static double budget_against(const BmModel *model, const BmEntry *best) {
    double further = model->choice->thorough ? fmin(THOROUGH_DRAWS * best->cost, THOROUGH_BUDGET) : 0;
    return fmax(run_cost(best) / 5, further) + (model->compiled.price > 0 ? 0 : LEAST_FOR_RIVALS);
}

static BmEntry *challenger(const BmModel *model, const BmEntry *best, double spent) {
    double budget = best ? budget_against(model, best) : INFINITY;
    for (int32_t k = 0; model->compiled.rival && k < model->image->candidates.count; k++)
        if (model->choice->entries[k].standing == BM_UNTRIED && spent + price_of(model, k) < budget &&
            (!best || is_promising(model, k, best)))
            return &model->choice->entries[k];
    return NULL;
}

/* A plan has a second chance, if no rival comes near it. */
static void set_back(BmEntry *entry) {
    if (entry->repeated || entry->standing != BM_SEARCHED || entry->remark) {
        entry->standing = BM_GIVEN_UP;
        return;
    }
    entry->cost *= SETBACK;
    entry->repeated = true;
}

static void begin_attempt(BmChoice *choice) {
    if (choice->choosing)
        return;
    choice->choosing = true;
    choice->spent = 0;
    if (choice->attempts.count)
        set_back(choice->attempts.items[choice->attempts.count - 1]);
    for (size_t k = 0; k < BM_MOST_CANDIDATES; k++)
        choice->entries[k].beaten = false;
}

/* False if none is worth it. */
static bool try_a_rival(BmModel *model) {
    BmChoice *choice = model->choice;
    BmEntry *best = leader(choice), *next = challenger(model, best, choice->spent);
    if (!next)
        return false;
    next->beaten = best && best->standing != BM_UNFINISHED;
    choice->spent +=
        try_entry(model, next,
                  best ? fmin(fmax(budget_against(model, best) / 2, LEAST_FOR_RIVALS / 3), RIVAL_ALLOWANCE)
                       : LONE_ALLOWANCE);
    return true;
}

/* A short trial is noisy, and misses the places where a chain is held. False if no longer one is worth it. */
static bool retry_a_contender(BmModel *model) {
    BmChoice *choice = model->choice;
    BmEntry *best = leader(choice);
    if (!choice->thorough || !best)
        return false;
    BmEntry *next = NULL;
    bool contested = false;
    for (BmEntry *entry = choice->entries; entry < choice->entries + BM_MOST_CANDIDATES; entry++) {
        bool contends = entry->standing == BM_TRIED && !entry->retried && entry->cost < CLOSE * best->cost;
        contested |= entry != best && (contends || entry->retried);
        next = contends && (!next || entry->cost < next->cost) ? entry : next;
    }
    if (!next || !contested)
        return false;
    double budget = budget_against(model, best), share = fmin(budget - choice->spent, budget / 3);
    size_t draws = stage_length(fmax(share, 0), sweep_cost_of(next), 0);
    if (draws < 2 * BM_TRIAL_DRAWS)
        return false;
    double before = next->modes.work;
    bm_modes_retry(&next->modes, draws);
    next->retried = true;
    choice->spent += next->modes.work - before;
    judge(next);
    return true;
}

/* A trial among modes that it does not know says little of how the plan would do once it can jump. */
static BmEntry *cheap_and_unsearched(BmChoice *choice) {
    for (BmEntry *entry = choice->entries; entry < choice->entries + BM_MOST_CANDIDATES; entry++)
        if (entry->standing == BM_TRIED && sweep_cost_of(entry) < BM_DEAR_SWEEP && !entry->modes.unsound)
            return entry;
    return NULL;
}

static BmEntry *find_best(BmModel *model) {
    BmChoice *choice = model->choice;
    begin_attempt(choice);
    for (;;) {
        if (try_a_rival(model) || retry_a_contender(model))
            continue;
        BmEntry *best = leader(choice);
        if (best && best->standing == BM_SEARCHED && is_apart(best) && cheap_and_unsearched(choice))
            best = cheap_and_unsearched(choice);
        if (!best || best->standing == BM_SEARCHED)
            return best;
        if (best->standing == BM_UNFINISHED)
            try_entry(model, best, 0);
        else
            search(choice, best);
    }
}

bool bm_might_improve(BmModel *model, double draw_cost, double most_work) {
    BmChoice *choice = model->choice;
    begin_attempt(choice);
    while (choice->spent + model->compiled.price < most_work && try_a_rival(model)) {
    }
    const BmEntry *best = leader(choice);
    return best && best->cost < draw_cost;
}

static bool has_improper_prior(const BmModel *model) {
    for (int32_t i = 0; i < model->image->arrays.count; i++)
        if (model->arrays[i].flags & BM_ARRAY_IMPROPER)
            return true;
    return false;
}

/* On many rows no plan is quick, and cutting the first short would only have every rival loaded in vain. */
static double first_allowance(const BmModel *model) {
    enum { DENSITIES = 2000 };
    return fmax(FIRST_ALLOWANCE, DENSITIES * fmin(bm_density_cost(model), algorithms_cost(model)));
}

static void begin_choice(BmModel *model, uint64_t seed, bool thorough) {
    forget_choice(model);
    BmArena *arena = bm_arena_new();
    model->choice = BM_NEW(arena, BmChoice);
    model->choice->arena = arena;
    model->choice->seed = seed;
    model->choice->thorough = thorough;
    BmEntry *own = &model->choice->entries[model->image->candidate];
    own->model = model;
    bool has_rivals = model->compiled.rival && model->image->candidates.count > 1;
    try_entry(model, own, has_rivals ? first_allowance(model) : 0);
    /* Its fault may be the sign of an improper posterior, which a rival would wander in and not name. */
    for (BmEntry *entry = own + 1; own->standing == BM_UNUSABLE && has_improper_prior(model) &&
                                   entry < model->choice->entries + BM_MOST_CANDIDATES;
         entry++)
        entry->standing = BM_UNUSABLE;
}

bool bm_choose(BmModel *model, uint64_t seed, bool thorough, size_t attempt, BmSchedule *schedule) {
    if (!model->choice || model->choice->seed != seed || model->choice->thorough != thorough)
        begin_choice(model, seed, thorough);
    BmChoice *choice = model->choice;
    while (choice->attempts.count <= attempt) {
        BmEntry *best = find_best(model);
        if (!best && choice->attempts.count)
            return false;
        choice->choosing = false;
        /* If every trial failed, the run will meet the fault too, and report it. */
        BM_PUSH(choice->arena, choice->attempts, best ? best : &choice->entries[model->image->candidate]);
    }
    const BmEntry *entry = choice->current = choice->attempts.items[attempt];
    const BmModel *chosen = entry->model;
    double sweep = entry->modes.found.count ? sweep_cost_of(entry) : 1;
    const BmCandidateInfo *infos = BM_IMAGE_RUN(chosen->image, BmCandidateInfo, chosen->image->candidates);
    *schedule = (BmSchedule){
        .plan = chosen->image->candidates.count ? bm_model_text(chosen, infos[chosen->image->candidate].name)
                                                : "",
        .warmup = warmup_length(entry),
        .first_draws = stage_length(CHEAP_DRAWS, sweep, FEWEST_DRAWS),
        .sweep_cost = sweep + BM_KEEPING,
        .draw_cost = entry->cost,
        .shared_bytes = bm_arena_bytes(model->arena) + (chosen == model ? 0 : bm_arena_bytes(chosen->arena)),
        .chain_bytes = chosen->chain_bytes};
    for (size_t earlier = 0; earlier < attempt; earlier++)
        schedule->repeated |= choice->attempts.items[earlier] == entry && !entry->reopened;
    schedule->warmup *= schedule->repeated ? 2 : 1;
    schedule->modes_missing = is_incomplete(entry);
    if (entry->modes.found.count > 1 && !schedule->modes_missing) {
        schedule->modes = bm_modes_text(choice->arena, &entry->modes);
        schedule->modes_doubtful = true;
        BM_EACH(mode, entry->modes.found)
            schedule->modes_doubtful &= mode->efficiency < SLUGGISH;
    }
    schedule->modes_apart = is_apart(entry);
    return true;
}

BmVerdict bm_model_verdict(const BmModel *model, size_t candidate) {
    const BmEntry *entry = &model->choice->entries[candidate];
    const BmTrial *trial = entry->modes.found.count ? entry->modes.found.items : NULL;
    return (BmVerdict){entry == model->choice->current, trial ? trial->sweep_cost / trial->efficiency : NAN,
                       entry->standing == BM_UNTRIED ? "not worth a trial" : entry->remark};
}
