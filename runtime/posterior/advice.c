#include "runtime/posterior/advice.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { MOST_PARTNERS = 64, MOST_LEVELS_SHOWN = 4, SHORTEST_JUDGED = 40 };
/* An R-hat from which more than slow mixing is suspected. */
static const double SUSPECT_RHAT = 1.05;
/* In a half's standard deviations: how far the halves of a chain that has settled may lie apart. */
static const double STEADY = 0.6;
static const double HIGH_CORRELATION = 0.9;
/* R-hat falls below its limit at about this effective sample size. */
static const double AMPLE_ESS = 2 * BM_LEAST_ESS;
/* A run is not worth making longer than this. */
static const double MOST_DRAWS_ADVISED = 2e6;
/* A scale nears zero if its lower quantile is less than this share of its median. */
static const double NEAR_ZERO = 0.25;

/* Up to 1, 2 or 5 times a power of ten. */
static double round_up(double x) {
    double unit = pow(10, floor(log10(x)));
    if (x <= 2 * unit)
        return x <= unit ? unit : 2 * unit;
    return x <= 5 * unit ? 5 * unit : 10 * unit;
}

static bool is_steady(const double *chain, size_t count) {
    size_t half = count / 2;
    double gap = gsl_stats_mean(chain, 1, half) - gsl_stats_mean(chain + half, 1, half);
    return fabs(gap) <= STEADY * fmin(gsl_stats_sd(chain, 1, half), gsl_stats_sd(chain + half, 1, half));
}

static bool chains_are_steady(const BmSeries *series) {
    for (size_t c = 0; c < series->n_chains; c++)
        if (!is_steady(series->draws + c * series->n_draws, series->n_draws))
            return false;
    return true;
}

static const char *levels_text(BmArena *arena, const BmSeries *series) {
    const char *text = "";
    for (size_t c = 0; c < series->n_chains && c < MOST_LEVELS_SHOWN; c++)
        text = bm_format(arena, "%s%s%.3g", text, c ? ", " : "",
                         gsl_stats_mean(series->draws + c * series->n_draws, 1, series->n_draws));
    return series->n_chains > MOST_LEVELS_SHOWN ? bm_format(arena, "%s, ...", text) : text;
}

/* Whether the chains' first draws lie far outside all that their second halves cover, as in a chain that has
 * settled they would not. */
static bool began_outside(const BmSeries *series) {
    size_t half = series->n_draws / 2;
    double least = INFINITY, most = -INFINITY;
    for (size_t c = 0; c < series->n_chains; c++) {
        least = fmin(least, gsl_stats_min(series->draws + c * series->n_draws + half, 1, half));
        most = fmax(most, gsl_stats_max(series->draws + c * series->n_draws + half, 1, half));
    }
    for (size_t c = 0; c < series->n_chains; c++) {
        double first = series->draws[c * series->n_draws];
        if (first < least - (most - least) || first > most + (most - least))
            return true;
    }
    return false;
}

/* The unknown, among the others that mix badly, that moves most closely with the series; or NULL. */
static const char *find_partner(BmArena *arena, const BmPosterior *posterior, const BmSummary *summary,
                                const BmSummaryRow *row, const BmSeries *series, double *correlation) {
    const BmSummaryRow *partner = NULL;
    size_t tried = 0;
    *correlation = HIGH_CORRELATION;
    BM_EACH(other, summary->rows) {
        bool is_candidate = other != row && !other->running && !other->quantity->derived &&
                            (other->trouble == BM_LOW_ESS || other->trouble == BM_HIGH_RHAT);
        if (!is_candidate || tried == MOST_PARTNERS)
            continue;
        tried++;
        BmArena *scratch = bm_arena_new();
        BmSeries draws = bm_summary_series(scratch, posterior, summary, other);
        double r = gsl_stats_correlation(series->draws, 1, draws.draws, 1, bm_series_count(series));
        bm_arena_free(scratch);
        /* The mirrored cells of a covariance are one unknown. */
        bool mirrored = other->quantity == row->quantity && other->statistics.mean == row->statistics.mean;
        if (fabs(r) > fabs(*correlation) && !mirrored) {
            *correlation = r;
            partner = other;
        }
    }
    return partner ? bm_element_name(arena, partner->quantity, partner->element) : NULL;
}

/* NULL if the chains are too far from mixing to say how long they would take. */
static const char *length_advice(BmArena *arena, const BmSummary *summary, const BmSummaryRow *row) {
    const BmStatistics *s = &row->statistics;
    double ess = row->running ? s->sd * s->sd / (s->mcse * s->mcse) : bm_least_ess(row);
    double draws = round_up((double)summary->n_draws * fmax(AMPLE_ESS / ess, 2));
    bool is_known = ess > 3 * (double)summary->n_chains && draws <= MOST_DRAWS_ADVISED;
    return is_known ? bm_format(arena, "take about %.0f draws in each chain (--draws %.0f)", draws, draws)
                    : NULL;
}

static const char *advise_from_draws(BmArena *arena, const BmPosterior *posterior, const BmSummary *summary,
                                     const BmSummaryRow *row, const BmSeries *series) {
    if (began_outside(series))
        return bm_format(
            arena, "a chain was still on its way when warm-up ended: give --warmup %.0f",
            round_up(fmax(2 * (double)(summary->n_draws * posterior->chains[0]->interval), 2000)));
    if (row->statistics.rhat > SUSPECT_RHAT && series->n_chains > 1 && chains_are_steady(series))
        return bm_format(
            arena,
            "each chain keeps to a level of its own (%s), so there are several modes: if they only "
            "swap labels or signs, fix an order with `require`, and otherwise rule some out by "
            "the prior",
            levels_text(arena, series));
    double correlation;
    const char *partner =
        row->quantity->derived ? NULL : find_partner(arena, posterior, summary, row, series, &correlation);
    if (!partner)
        return NULL;
    const char *length = length_advice(arena, summary, row);
    return bm_format(arena,
                     "it moves with %s (correlation %.2f), so the data hardly tell them apart: centre the "
                     "predictor if one is a slope, or else pin one of them or give it a firm prior%s%s",
                     partner, correlation, length ? "; or " : "", length ? length : "");
}

const char *bm_mixing_advice(BmArena *arena, const BmPosterior *posterior, const BmSummary *summary,
                             const BmSummaryRow *row) {
    const char *advice = NULL;
    if (!row->running && summary->n_draws / summary->stride >= SHORTEST_JUDGED) {
        BmArena *scratch = bm_arena_new();
        BmSeries series = bm_summary_series(scratch, posterior, summary, row);
        advice = advise_from_draws(arena, posterior, summary, row, &series);
        bm_arena_free(scratch);
    }
    if (advice)
        return advice;
    const char *length = length_advice(arena, summary, row);
    if (length)
        return bm_format(arena, "the chains are too short for the pace at which they move: %s", length);
    return bm_format(
        arena,
        "the chains have hardly begun to cover its range: take ten times the draws (--draws %zu), "
        "and if that does not help the data say little about it, and it needs a firmer prior",
        10 * summary->n_draws);
}

static double nearness_to_zero(const BmSummaryRow *row) {
    const BmStatistics *s = &row->statistics;
    bool may_be_scale = !row->quantity->derived && !row->quantity->discrete && s->lower > 0;
    return may_be_scale ? s->lower / s->median : INFINITY;
}

const char *bm_divergence_advice(BmArena *arena, const BmSummary *summary) {
    const BmSummaryRow *nearest = NULL;
    for (size_t i = 0; summary && i < summary->rows.count; i++) {
        const BmSummaryRow *row = &summary->rows.items[i];
        if (nearness_to_zero(row) < (nearest ? nearness_to_zero(nearest) : NEAR_ZERO))
            nearest = row;
    }
    if (!nearest)
        return "it narrows sharply somewhere: give vague priors the scale of the data, or try another of the "
               "plans that `bmod explain` lists (--plan)";
    return bm_format(
        arena,
        "it may narrow sharply where %s nears 0: give that a prior that vanishes at 0, such as a "
        "gamma of shape 2, or try another of the plans that `bmod explain` lists (--plan)",
        bm_element_name(arena, nearest->quantity, nearest->element));
}

const char *bm_name_with_others(BmArena *arena, const BmSummaryRow *row, size_t count) {
    const char *name = bm_element_name(arena, row->quantity, row->element);
    return count > 1 ? bm_format(arena, "%s (and %zu more)", name, count - 1) : name;
}

const char *bm_no_mean_text(BmArena *arena, const char *name) {
    return bm_format(
        arena,
        "%s has tails so heavy that it seems to have no mean or sd, like a ratio whose divisor can "
        "be near 0, or a Cauchy prior that the data do not inform; report its median and interval",
        name);
}

const char *bm_missing_means_text(BmArena *arena, const BmSummary *summary) {
    const BmSummaryRow *first = NULL;
    size_t count = 0;
    BM_EACH(row, summary->rows) {
        /* The tails of chains that disagree mean nothing. */
        if (!isinf(row->statistics.mcse) || row->running || row->trouble > BM_LOW_ESS)
            continue;
        if (!first)
            first = row;
        count++;
    }
    return first ? bm_no_mean_text(arena, bm_name_with_others(arena, first, count)) : NULL;
}
