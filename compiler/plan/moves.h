/* moves.h: the parts of a candidate. A move says which unknowns change together, what is summed out
 * meanwhile, and by what kernel. It is plain data, which can be compared, costed and printed. The builder
 * that it names turns it into steps, and chooses nothing. */
#ifndef BMOD_PLAN_MOVES_H
#define BMOD_PLAN_MOVES_H
#include "compiler/plan/planner.h"

typedef struct Sum Sum;
typedef BM_LIST(Sum) Sums;

/* The log density of a step that sums some unknowns out, while it is being written. */
typedef struct {
    Program program;
    IdSet varying;
    bool with_gradient;
    Buffers tables, adjoints; /* What the runtime is to sum, and where it puts the derivatives. */
} Marginal;

/* Appends a step that draws the unknowns exactly. Given a marginal, it also adds to that the sum or integral
 * over them of all their factors, and the step is a redraw. */
typedef void EmitSum(Planner *p, const Sum *sum, Marginal *marginal);

/* Unknowns whose conditional is known exactly, so that they can be drawn from it or summed out. */
struct Sum {
    EmitSum *emit;
    Unknowns unknowns;
    int window; /* If not 0, only so many of a count's lowest values. */
};

typedef void EmitMove(Planner *p, const Move *move);

struct Move {
    EmitMove *emit;
    BmMethod method;
    Unknowns targets;
    Sums sums;
    Unknowns field;       /* Whitened. */
    bool seldom;          /* It only backs up the move before it. */
    bool by_innovations;  /* It non-centres nonlinear recurrences too. */
    const Update *update; /* What asked for it, or NULL. */
};

/* candidates.c */
Candidates find_candidates(Planner *p);
Unknowns sums_unknowns(Planner *p, Sums sums);
/* All that it changes. */
Unknowns move_unknowns(Planner *p, const Move *move);
/* The step that suits an unknown by itself when nothing is known of its conditional. */
Move plain_move(Planner *p, Unknown *unknown);
Move exact_move(Planner *p, Sum sum);
/* requests.c: for the model's `update` statements. */
Moves requested_moves(Planner *p, bool jointly);
/* promise.c */
void guess_costs(Planner *p, Candidate *candidate);
/* plan.c */
EmitMove emit_exact;

/* sums.c: what can be summed out. Each `_sum` has no unknowns if there is none. */
double count_values(const Unknown *unknown);
bool has_few_values(const Unknown *unknown);
/* Of the first and all the `open` ones with few values that it is tied to, which are the `group`. */
Sum finite_sum(Planner *p, Unknown *first, Unknowns open, Unknowns *group);
Sum count_sum(Planner *p, Unknown *unknown, int window);
/* Counts together with the finite unknowns that they depend on, as where a site may be unoccupied. */
Sum mixed_sum(Planner *p, Unknown *first, Unknowns open, int window);
/* The window, or 0 if all the unknown's values are weighed. */
int window_of(const Unknown *unknown, int window);
Sum conjugate_sum(Planner *p, Unknown *unknown);
/* Whether it can be integrated out, and not only drawn. */
bool can_be_collapsed(Planner *p, const Sum *sum);
/* Of as many as can join the largest. With `loose`, also some whose bounds are then enforced by rejection. */
Sum normal_sum(Planner *p, Unknowns open, bool loose);
/* The largest first, and missing cells last. */
Unknowns by_size(Planner *p, Unknowns unknowns);
/* The first and the members of `among` that a path through `among` joins to it. */
Unknowns connected(Planner *p, Unknowns first, Unknowns among);

/* gibbs.c */
EmitSum emit_conjugate;
bool is_truncated(Planner *p, const Unknown *unknown);
/* rejection.c: for a step that draws as if the unknowns had no conditions or, with `bounds`, limits. */
void add_violation_check(Planner *p, Step *step, Unknowns unknowns, bool bounds, bool redraw);
/* Has the program count the passes at which the condition fails. */
void count_breaches(Planner *p, const Factor *condition, Program *check);

/* relaxation.c */
typedef struct {
    Unknowns counts;
    IdSet varying, rounded; /* With those and the rounded real numbers; and with the latter. */
    Buffer *smooth;         /* While it is 1 they are not rounded. NULL if there are none. */
} Relaxation;
Relaxation find_relaxation(Planner *p, Unknowns targets);
bool can_be_relaxed(Planner *p, const Unknown *unknown);
bool has_gradient(Planner *p, Unknowns unknowns);
/* Safe to run whatever real values the counts have. */
Program relaxed_program(Relaxation relaxation, Program program);
/* The factors without the conditions on the counts, which `violations` is to check instead. */
Factors relax_conditions(Planner *p, Relaxation relaxation, Factors factors, Program *violations);

/* normal.c, normal_rows.c */
EmitSum emit_normal, emit_normal_rows;
/* Whether the block's cells belong to rows that all have one precision, and no term reads two rows. */
bool repeats_by_row(Planner *p, Unknowns block);
/* discrete.c */
EmitSum emit_enumeration, emit_joint;
/* Whether every term reads just one of its cells. */
bool can_be_tabulated(Planner *p, const Unknown *unknown);
bool can_be_eliminated(Planner *p, Unknowns unknowns, int window);

/* block.c */
EmitMove emit_block;
const char *block_method_text(Planner *p, BmMethod asked, bool gradient, Unknowns unknowns,
                              const char **method);
/* Adds the factors that no sum reads, and then each sum, to the marginal. Appends the redraws. */
void emit_marginal(Planner *p, Step *step, Factors factors, Sums sums, Marginal *marginal);
/* ", with z summed out", or "". */
const char *sums_text(Planner *p, Sums sums);
/* Has the runtime sum a table, and gives the numbers of the table and of its adjoint. */
BmTableInfo image_table(Planner *p, Buffer *table, Marginal *marginal);
/* A redraw that only reports read is left out of a run that does not keep them. */
void mark_if_unread(Planner *p, Step *step, Unknowns unknowns);
/* The arrays whose reported values rest on these buffers. */
BmWords image_shown(Planner *p, IdSet varying);
/* The step that draws a sum. */
Step *sum_step(Planner *p, BmStepKind kind, const Sum *sum, const Marginal *marginal);
#define REDRAWN(marginal) ((marginal) ? "redrawn straight after the step above: " : "")
/* field.c */
EmitMove emit_field;
/* The largest of the open unknowns that the density sees only through linear predictors, and all that join it
 * in those. Empty if there is none, or if a normal block would serve. */
Unknowns find_field(Planner *p, Unknowns open);
/* elementwise.c */
EmitMove emit_elementwise;
/* Has loading report the cells that each instance of the step's term number `term` reads. */
void emit_instances(Planner *p, Step *step, size_t term, const Local *local, Exprs values);
/* proposal.c: the user's own; moves between counts with a fixed total; one label at a time; a shift of all.
 */
EmitMove emit_proposal, emit_transfer, emit_flip, emit_leap, emit_shift;
#endif
