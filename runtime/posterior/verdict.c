/* verdict.c: whether a run has converged, and what to tell the user if it has not. */
#include "runtime/posterior/advice.h"

#include "runtime/data/cells.h"

#include <math.h>
#include <string.h>

double bm_least_ess(const BmSummaryRow *row) {
    return fmin(row->statistics.ess_bulk, row->statistics.ess_tail);
}

/* The relative error of an sd is sqrt((kurtosis - 1) / (4 ESS)). The need is capped, since a kurtosis may be
 * infinite, and a rare outcome of a count or a label has a high one without any tail. So, by chance, has some
 * element of a long array. */
bool bm_has_rough_spread(const BmSummary *summary) {
    enum { MOST_NEED = 4, LONGEST_ARRAY = 12 };
    BM_EACH(row, summary->rows) {
        const BmStatistics *s = &row->statistics;
        if (bm_quantity_size(row->quantity) <= LONGEST_ARRAY && s->lower < s->median &&
            s->median < s->upper && bm_least_ess(row) < BM_LEAST_ESS * fmin((s->kurtosis - 1) / 2, MOST_NEED))
            return true;
    }
    return false;
}

/* A continuous unknown must move in every chain. Anything else may rest, but only where the others do. */
static bool is_stuck(const BmSummaryRow *row, size_t n_chains) {
    const BmStatistics *statistics = &row->statistics;
    if (!row->quantity->discrete && !row->quantity->derived)
        return statistics->n_still > 0;
    return statistics->n_still == n_chains && !statistics->constant;
}

static BmTrouble find_trouble(const BmSummaryRow *row, size_t n_chains) {
    const BmStatistics *statistics = &row->statistics;
    if (row->quantity->constant && row->quantity->constant[row->element])
        return BM_FINE;
    if (statistics->has_nan)
        return BM_NOT_A_NUMBER;
    if (is_stuck(row, n_chains))
        return BM_STUCK;
    if (statistics->constant)
        return BM_FINE;
    if (isnan(statistics->rhat))
        return row->running && isinf(statistics->mean) ? BM_FINE : BM_UNDIAGNOSED;
    if (statistics->rhat >= (row->running ? BM_RUNNING_RHAT_LIMIT : BM_RHAT_LIMIT))
        return BM_HIGH_RHAT;
    return bm_least_ess(row) < BM_LEAST_ESS ? BM_LOW_ESS : BM_FINE;
}

/* The formulas see nothing wrong with chains that all rest at one value, nor with one that rests at the
 * median. */
static void mark_stuck(BmSummaryRow *row, size_t n_chains) {
    BmStatistics *statistics = &row->statistics;
    statistics->rhat = isnan(statistics->rhat) ? INFINITY : statistics->rhat;
    statistics->mcse = NAN;
    if (!row->running) {
        statistics->ess_bulk = fmin(statistics->ess_bulk, (double)n_chains);
        statistics->ess_tail = fmin(statistics->ess_tail, (double)n_chains);
    }
}

static bool is_worse(const BmSummaryRow *a, const BmSummaryRow *b) {
    return a->trouble == BM_LOW_ESS ? bm_least_ess(a) < bm_least_ess(b)
                                    : a->statistics.rhat > b->statistics.rhat;
}

static const char *describe_trouble(BmArena *arena, const BmPosterior *posterior, const BmSummary *summary,
                                    const BmSummaryRow *worst, size_t count) {
    const char *name = bm_name_with_others(arena, worst, count);
    switch (worst->trouble) {
    case BM_NOT_A_NUMBER:
        return bm_format(arena,
                         "some draws of %s are not numbers; look in its definition for 0 / 0, or the root or "
                         "logarithm of a negative number",
                         name);
    case BM_STUCK:
        return bm_format(
            arena,
            "%s is stuck: it never moved in %zu of %zu chains; either the model leaves it only one "
            "value, so define it with `=`, or its sampler cannot leave the start, so try --plan generic, "
            "or other starting values (--init)",
            name, worst->statistics.n_still, summary->n_chains);
    case BM_HIGH_RHAT:
        return bm_format(arena, "the chains disagree about %s: R-hat is %.3f, and should be below %g; %s",
                         name, worst->statistics.rhat, worst->running ? BM_RUNNING_RHAT_LIMIT : BM_RHAT_LIMIT,
                         bm_mixing_advice(arena, posterior, summary, worst));
    case BM_LOW_ESS:
        return bm_format(arena, "%s has an effective sample size of %.0f, and should have %d; %s", name,
                         floor(bm_least_ess(worst)), BM_LEAST_ESS,
                         bm_mixing_advice(arena, posterior, summary, worst));
    default: return "there are too few draws to judge convergence; take some hundreds (--draws 1000)";
    }
}

static void add_once(BmArena *arena, BmWarnings *warnings, BmWarning warning) {
    BM_EACH(known, *warnings)
        if (strcmp(known->text, warning.text) == 0)
            return;
    BM_PUSH(arena, *warnings, warning);
}

static BmWarnings chain_warnings(BmArena *arena, const BmPosterior *posterior, const BmSummary *summary) {
    BmWarnings warnings = {0};
    size_t n_draws = 0, n_divergent = 0, n_at_max_depth = 0;
    for (size_t c = 0; c < posterior->n_chains; c++) {
        const BmChainRecord *chain = posterior->chains[c];
        n_draws += chain->n_draws;
        n_divergent += chain->n_divergent;
        n_at_max_depth += chain->n_at_max_depth;
        BM_EACH(warning, chain->warnings)
            add_once(arena, &warnings, *warning);
    }
    if (n_divergent)
        add_once(
            arena, &warnings,
            (BmWarning){bm_format(arena,
                                  "%zu of %zu draws were divergent, so part of the posterior may have been "
                                  "missed; %s",
                                  n_divergent, n_draws, bm_divergence_advice(arena, summary)),
                        true});
    if (n_at_max_depth)
        add_once(
            arena, &warnings,
            (BmWarning){bm_format(arena,
                                  "%zu of %zu draws reached the greatest tree depth, which costs time but "
                                  "not accuracy; some unknowns are closely tied, as a slope and an intercept "
                                  "are until the predictor is centred",
                                  n_at_max_depth, n_draws),
                        false});
    return warnings;
}

BmWarnings bm_chain_warnings(BmArena *arena, const BmPosterior *posterior) {
    return chain_warnings(arena, posterior, NULL);
}

/* A chain too short to be in the figures may be the one that is somewhere else. */
static void warn_of_missing_chains(BmArena *arena, const BmPosterior *posterior, size_t n_draws,
                                   BmWarnings *warnings) {
    BmStrings missing = {0};
    size_t n_meant = posterior->n_chains;
    for (size_t c = 0; c < posterior->n_chains; c++)
        if (!posterior->chains[c]->n_draws || posterior->chains[c]->n_draws < n_draws)
            BM_PUSH(arena, missing, bm_format(arena, "%zu", posterior->chains[c]->number));
    for (size_t c = 0; c < posterior->n_chains; c++) {
        n_meant += posterior->chains[c]->absent.count;
        BM_EACH(number, posterior->chains[c]->absent)
            BM_PUSH(arena, missing, bm_format(arena, "%zu", *number));
    }
    if (!missing.count)
        return;
    const char *text = bm_format(
        arena,
        "%zu of the run's %zu chains %s missing (%s); unless still running, finish the run with --resume",
        missing.count, n_meant, missing.count == 1 ? "is" : "are",
        bm_list_names(arena, missing.items, missing.count));
    BM_PUSH(arena, *warnings, (BmWarning){text, true});
}

/* Where a Dirichlet's draw leaves an element whose parameter is zero. */
static const double SIMPLEX_FLOOR = 1e-300;

static bool rests_at(const BmSummaryRow *row, double value) {
    return row->statistics.constant && fabs(row->statistics.mean - value) <= 1e-9 * value;
}

/* Such a zero is constant by construction, and so is a 1 in the same array. */
static void excuse_structural_zeros(BmSummary *summary) {
    BmSummaryRow *rows = summary->rows.items;
    for (size_t first = 0, end; first < summary->rows.count; first = end) {
        bool has_zero = false;
        for (end = first; end < summary->rows.count && rows[end].quantity == rows[first].quantity; end++)
            has_zero |= rests_at(&rows[end], SIMPLEX_FLOOR);
        for (size_t i = first; has_zero && i < end; i++)
            if (rests_at(&rows[i], SIMPLEX_FLOOR) || rests_at(&rows[i], 1))
                rows[i].trouble = BM_FINE;
    }
}

void bm_judge(BmArena *arena, const BmPosterior *posterior, BmSummary *summary) {
    const BmSummaryRow *worst[BM_NOT_A_NUMBER + 1] = {0};
    size_t counts[BM_NOT_A_NUMBER + 1] = {0};
    BM_EACH(row, summary->rows)
        row->trouble = find_trouble(row, summary->n_chains);
    excuse_structural_zeros(summary);
    BM_EACH(row, summary->rows) {
        if (row->trouble == BM_STUCK)
            mark_stuck(row, summary->n_chains);
        if (!counts[row->trouble]++ || is_worse(row, worst[row->trouble]))
            worst[row->trouble] = row;
    }
    summary->warnings = chain_warnings(arena, posterior, summary);
    warn_of_missing_chains(arena, posterior, summary->n_draws, &summary->warnings);
    for (BmTrouble trouble = BM_NOT_A_NUMBER; trouble > BM_FINE; trouble--)
        if (worst[trouble]) {
            add_once(arena, &summary->warnings,
                     (BmWarning){describe_trouble(arena, posterior, summary, worst[trouble], counts[trouble]),
                                 true});
            summary->could_improve |= trouble != BM_NOT_A_NUMBER;
        }
    summary->converged = true;
    BM_EACH(warning, summary->warnings)
        summary->converged &= !warning->against_convergence;
}
