#include "analysis/compare/scores.h"

#include "analysis/sampled/integral.h"
#include "analysis/sampled/likelihood.h"
#include "analysis/sampled/ruling_out.h"
#include "analysis/sampled/windows.h"
#include "runtime/base/printable.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Fewer draws are used, down to FEWEST_DRAWS, rather than work out more integrals than this. */
enum { MOST_INTEGRALS = 1 << 23, FEWEST_DRAWS = 1000 };
enum { LANES = 128 };

/* One term's part of the program, over a list of its observations. */
typedef struct {
    LikelihoodTerm term;
    Buffer *position, *row, *value, *censored, *probe; /* Filled while `describing` is set. */
    /* While `active` is set, the program fills `logp` for `count` passes after `offset`. */
    Buffer *active, *offset, *count, *logp;
    Integrand integrand; /* Instead, if the term has a latent cell. */
} Part;

typedef struct {
    Replay replay;
    Buffer *describing;
    BM_LIST(Part) parts;
    bool left_out; /* The run has not seen the observations. */
    bool with_draws;
    /* At hand: */
    const Part *part;
    Observation **observations; /* Of that part, in order of pass. */
} Scorer;

static bool is_costly(Expr *e, void *context) {
    (void)context;
    return op_is_reduction(e->op) || e->op == OP_CALL || e->op == OP_LOG || e->op == OP_LOG1P ||
           e->op == OP_EXP;
}

/* What the data alone give, such as log(y!), is worked out once and not for every draw. */
static Expr *tabulate_data(Rewrite *r, Expr *e) {
    Expr *pass = r->context;
    if (e->op == OP_LOAD || e->op == OP_MATRIX)
        return e;
    if (e->indices.count != 1 || !expr_uses(e, pass) || !expr_is_data(e) || !expr_find(e, is_costly, NULL))
        return NULL;
    Expr *cell = cell_per_pass(e->ir, "known", EXPRS(pass), true);
    emit_store(fill_of(cell->buffer), EXPRS(pass), cell, e);
    return cell;
}

static Buffer *emit_column(Model *model, Program *program, Expr *pass, Expr *value) {
    Buffer *column = replay_output(model, "column", EXPRS(pass->upper))->values;
    emit_store(program, EXPRS(pass), ex_load(column, EXPRS(pass)), value);
    return column;
}

static Buffer *whole_number(Model *model, const char *name) {
    Buffer *buffer = replay_output(model, name, NO_EXPRS)->values;
    buffer->range = (Range){0, BM_MAX_CELLS, true};
    return buffer;
}

static void emit_stretch(Model *model, Part *part, Expr *pass, Expr *logp, Program *program) {
    part->active = replay_output(model, "active", NO_EXPRS)->values;
    part->offset = whole_number(model, "offset");
    part->count = whole_number(model, "count");
    part->count->value_hint = LANES;
    part->logp = replay_output(model, "logp", EXPRS(pass->upper))->values;
    Expr *k = ex_index("k", ex_number(model->ir, 1), ex_scalar(part->count));
    Program body = {0};
    emit_store(&body, EXPRS(k), ex_load(part->logp, EXPRS(k)),
               expr_replace(logp, pass, ex_add(ex_scalar(part->offset), k)));
    emit_sequence(program, NO_EXPRS, ex_scalar(part->active), body);
}

/* One loop from 1 over the term's observations, and the values that its own loops then have. */
static ListedDomain list_observations(const LikelihoodTerm *term) {
    if (term->loops.count == 1 && expr_is(term->loops.items[0]->lower, 1) && expr_is(term->guard, 1))
        return (ListedDomain){term->loops.items[0], term->loops};
    return domain_listed(term->loops, term->guard);
}

static Part write_part(Scorer *s, LikelihoodTerm term, Program *program) {
    Model *model = s->replay.model;
    ListedDomain listed = list_observations(&term);
    Expr *pass = listed.index, **parts[] = {&term.position, &term.row,    &term.value, &term.censored,
                                            &term.logp,     &term.latent, &term.lower, &term.upper};
    for (size_t i = 0; i < BM_COUNT(parts); i++)
        if (*parts[i])
            *parts[i] = expr_substitute(*parts[i], term.loops, listed.values);
    Program body = {0};
    Part part = {term, .position = emit_column(model, &body, pass, term.position)};
    part.row = emit_column(model, &body, pass, term.row);
    part.value = emit_column(model, &body, pass, term.value);
    part.censored = emit_column(model, &body, pass, term.censored);
    part.probe = emit_column(model, &body, pass, ruling_out_probe(&term));
    emit_sequence(program, NO_EXPRS, ex_scalar(s->describing), body);
    Rewrite tabulate = {.rule = tabulate_data, .context = pass};
    Expr *logp = rewrite(&tabulate, term.logp);
    if (term.latent)
        part.integrand = integrand_emit(model,
                                        (Density){pass, term.latent, logp, term.lower, term.upper,
                                                  term.latent->buffer->range.whole, NULL},
                                        LANES, program);
    else
        emit_stretch(model, &part, pass, logp, program);
    return part;
}

static void write_parts(Replay *replay, Program *program) {
    Scorer *s = replay->context;
    LikelihoodTerms terms = likelihood_terms(replay->model);
    s->parts.count = 0;
    s->describing = replay_output(replay->model, "describing", NO_EXPRS)->values;
    BM_EACH(term, terms)
        BM_PUSH(replay->own.arena, s->parts, write_part(s, *term, program));
}

typedef struct {
    BmLoo *loo;
    Integrator *integrator;
} Work;

static void enter(void *context, Window *window) {
    const Scorer *s = context;
    const Part *part = s->part;
    BmModelChain *chain = window->replay.chain;
    Observation **observations = s->observations + window->first;
    if (!window->own) {
        Work work = {bm_loo_new(window->arena, replay_count(&s->replay)),
                     integrator_new(window->arena, &s->replay, &window->replay, LANES)};
        window->own = bm_copy(window->arena, &work, 1, sizeof work);
    }
    if (part->term.latent) {
        for (size_t k = 0; k < window->count; k++)
            chain_values(chain, part->integrand.pass)[k] = (double)observations[k]->pass + 1;
        integrator_begin(((Work *)window->own)->integrator, &part->integrand, window->count);
        return;
    }
    *chain_values(chain, part->active) = 1;
    *chain_values(chain, part->offset) = (double)observations[0]->pass;
    *chain_values(chain, part->count) =
        (double)(observations[window->count - 1]->pass - observations[0]->pass + 1);
}

static void compute(void *context, Window *window, double *values) {
    const Scorer *s = context;
    if (s->part->term.latent) {
        integrate(((Work *)window->own)->integrator, values);
        return;
    }
    Observation **observations = s->observations + window->first;
    size_t first = observations[0]->pass;
    bool adjacent = observations[window->count - 1]->pass - first + 1 == window->count;
    /* If no pass is skipped, the program writes the values where they are wanted. */
    BmSlot *slot = &window->replay.chain->frame->slots[s->part->logp->id];
    double *logp = slot->values;
    slot->values = adjacent ? values : logp;
    replay_run_program(&s->replay, &window->replay);
    slot->values = logp;
    for (size_t k = 0; !adjacent && k < window->count; k++)
        values[k] = logp[observations[k]->pass - first];
}

static void take(void *context, Window *window, size_t number, double *draws) {
    const Scorer *s = context;
    BmLoo *loo = ((Work *)window->own)->loo;
    Observation *observation = s->observations[number];
    if (observation->draws)
        memcpy(observation->draws, draws, replay_count(&s->replay) * sizeof *draws);
    if (s->left_out)
        observation->score.elpd_loo = bm_log_mean_exp(loo, draws);
    else
        observation->score = bm_loo_point(loo, draws);
    if (observation->rules_out)
        observation->score.pareto_k = INFINITY;
}

static int by_term_and_pass(const void *first, const void *second) {
    const Observation *a = *(Observation *const *)first, *b = *(Observation *const *)second;
    return a->term != b->term ? (a->term > b->term) - (a->term < b->term)
                              : (a->pass > b->pass) - (a->pass < b->pass);
}

static bool make_room_for_draws(const Replay *replay, Fold fold) {
    size_t count = replay_count(replay);
    double *draws = bm_try_alloc(replay->diags->arena, fold.count + 1, count * sizeof *draws);
    for (size_t i = 0; draws && i < fold.count; i++)
        fold.items[i]->draws = draws + i * count;
    if (!draws)
        diag_error(replay->diags, (Span){0}, "%zu draws of %zu log likelihoods do not fit in memory", count,
                   fold.count);
    return draws != NULL;
}

static bool score_fold(Scorer *s, Fold fold) {
    Replay *replay = &s->replay;
    size_t n_integrals = 0, width = window_width(replay, replay_repeated_cells(replay));
    BM_EACH(observation, fold)
        n_integrals += s->parts.items[(*observation)->term].term.latent != NULL;
    /* Values that were drawn again belong to the draws that were used for that. */
    if (n_integrals && !replay->sampled)
        replay->most_draws = (size_t)fmax((double)MOST_INTEGRALS / (double)n_integrals, FEWEST_DRAWS);
    if (s->with_draws && !make_room_for_draws(replay, fold))
        return false;
    for (size_t first = 0, end = 0; first < fold.count; first = end) {
        while (end < fold.count && fold.items[end]->term == fold.items[first]->term)
            end++;
        s->part = &s->parts.items[fold.items[first]->term];
        s->observations = fold.items + first;
        if (!replay_windows(replay, &(WindowTask){end - first, s->part->term.latent ? LANES : width, false, s,
                                                  enter, compute, take}))
            return false;
    }
    return true;
}

static bool is_factor(const Observation *observation) {
    return !strcmp(observation->variable, "factor") && isnan(observation->censored);
}

static bool is_named(BmStrings names, const char *name) {
    return !names.count || bm_find_name(name, names.items, names.count) != BM_NOT_FOUND;
}

static void list_part(const Scorer *s, const Part *part, Observations *observations) {
    const Replay *replay = &s->replay;
    BmArena *arena = replay->diags->arena;
    const LikelihoodTerm *term = &part->term;
    for (size_t k = 0, count = replay_cells(replay, part->position); k < count; k++) {
        size_t position = (size_t)replay_values(replay, part->position)[k];
        const char *name = term->cells
                               ? bm_cell_name(arena, replay->loaded, (int32_t)term->cells->id, position - 1)
                               : bm_format(arena, "%s[%zu]", term->name, position);
        BM_PUSH(arena, *observations,
                (Observation){term->name, bm_printable(arena, name), (size_t)(part - s->parts.items), k,
                              position, (size_t)replay_values(replay, part->row)[k],
                              replay_values(replay, part->value)[k], replay_values(replay, part->censored)[k],
                              .discrete = term->discrete,
                              .rules_out = !isfinite(replay_values(replay, part->probe)[k])});
    }
}

static int by_variable_and_position(const void *first, const void *second) {
    const Observation *a = first, *b = second;
    int order = a->variable == b->variable ? 0 : strcmp(a->variable, b->variable);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* A `factor` that stands in for the missing cells of the only other outcome, as for its censored values,
 * belongs among that outcome's observations. */
static void merge_factors(BmArena *arena, Observations observations) {
    const char *outcome = NULL;
    size_t last = 0;
    BM_EACH(observation, observations) {
        if (!is_factor(observation) && outcome && strcmp(outcome, observation->variable) != 0)
            return;
        outcome = is_factor(observation) ? outcome : observation->variable;
        last = observation->position > last ? observation->position : last;
    }
    bool *taken = BM_ARRAY(arena, bool, last + 1);
    BM_EACH(observation, observations) {
        if (taken[observation->position])
            return;
        taken[observation->position] = true;
    }
    BM_EACH(observation, observations)
        observation->variable = outcome ? outcome : observation->variable;
}

/* A `factor` that is 0 in every draw says nothing of its row, unless that is why the draws lie there. */
static bool is_silent(const Observation *observation) {
    return is_factor(observation) && !observation->rules_out && observation->score.lpd == 0 &&
           observation->score.elpd_waic == 0;
}

static void keep_observations(Observations *observations, BmStrings names) {
    size_t count = 0;
    BM_EACH(observation, *observations)
        if (!is_silent(observation) && is_named(names, observation->variable))
            observations->items[count++] = *observation;
    observations->count = count;
}

static bool score_all(Scorer *s, BmStrings names, Scores *scores) {
    Replay *replay = &s->replay;
    BmArena *arena = replay->diags->arena;
    *replay_values(replay, s->describing) = 1;
    if (!replay_draw(replay, 0))
        return false;
    BM_EACH(part, s->parts)
        if (is_named(names, part->term.name) || !strcmp(part->term.name, "factor"))
            list_part(s, part, &scores->observations);
    Fold all = {0};
    BM_EACH(observation, scores->observations)
        BM_PUSH(arena, all, observation);
    if (!score_fold(s, all))
        return false;
    keep_observations(&scores->observations, (BmStrings){0});
    merge_factors(arena, scores->observations);
    keep_observations(&scores->observations, names);
    if (scores->observations.count)
        qsort(scores->observations.items, scores->observations.count, sizeof(Observation),
              by_variable_and_position);
    scores->n_draws = replay_count(replay);
    BM_EACH(variable, replay->fed)
        BM_PUSH(arena, scores->needed, (*variable)->name);
    return true;
}

static bool find(Run *run, BmStrings names, bool with_draws, Diagnostics *diags, Scores *scores) {
    Scorer s = {.replay = {run, run->problem, diags, NULL, write_parts, .context = &s},
                .with_draws = with_draws};
    *scores = (Scores){0};
    bool ok = replay_start(&s.replay) && score_all(&s, names, scores);
    replay_free(&s.replay);
    return ok;
}

bool scores_find(Run *run, BmStrings names, Diagnostics *diags, Scores *scores) {
    return find(run, names, false, diags, scores);
}

bool scores_with_draws(Run *run, Diagnostics *diags, Scores *scores) {
    return find(run, (BmStrings){0}, true, diags, scores);
}

bool scores_predict(Run *run, Fold fold, Diagnostics *diags) {
    Scorer s = {.replay = {run, run->problem, diags, NULL, write_parts, .context = &s}, .left_out = true};
    qsort(fold.items, fold.count, sizeof *fold.items, by_term_and_pass);
    bool ok = replay_start(&s.replay) && score_fold(&s, fold);
    replay_free(&s.replay);
    return ok;
}
