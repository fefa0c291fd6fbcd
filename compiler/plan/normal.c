/* A jointly normal block, which the runtime draws, or integrates out, by a sparse factor. */
#include "compiler/plan/form.h"

void emit_normal(Planner *p, const Sum *sum, Marginal *marginal) {
    Step *step = sum_step(p, BM_STEP_NORMAL, sum, marginal);
    Form form = form_new(p, sum->unknowns);
    IdSet varying = unknowns_varying(p, sum->unknowns);
    BM_EACH(factor, p->factors)
        if (!factor->hard && factor_reads(factor, varying))
            form_add(&form, factor, marginal ? marginal->varying : (IdSet){0});
    Program tables = {0}, commit = {0};
    BmNormalInfo info = {.quadratic = form_finish(&form, marginal, marginal ? &marginal->program : &tables)};
    emit_descendants(p, &commit, varying);
    info.tables = image_kernel(p, step, "tables", hoist_sweep(p, tables), !p->alone);
    info.commit = image_kernel(p, step, "commit", commit, true);
    BM_LIST(BmWords) shown = {0};
    BM_EACH(u, form.block)
        BM_PUSH(p->ir->arena, shown, image_shown(p, (*u)->varying));
    info.shown = IMAGE_LIST(p, shown);
    IMAGE_PAYLOAD(p, step, info);
    explain(p, sum->unknowns, "gibbs", "mvnormal",
            bm_format(p->ir->arena, "(%s) | rest ~ mvnormal, drawn as one block%s",
                      names_text(p->ir, step->variables), normal_terms_text(p, sum->unknowns)));
    add_violation_check(p, step, sum->unknowns, true, marginal != NULL);
}
