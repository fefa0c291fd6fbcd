#include "compiler/driver/choice.h"

#include <math.h>

bool compile_choice(Compilation *c, uint64_t seed, Choice *choice) {
    BmArena *arena = c->diags->arena;
    *choice = (Choice){.plan = c->plan};
    for (size_t k = 0; k < c->plan->candidates.count; k++)
        choice->verdicts[k] = (BmVerdict){k == 0, NAN, "no trial without data"};
    if (!c->model->options.data || !c->plan->steps.count)
        return true;
    if (!compile_load(c))
        return false;
    BmError error;
    BmModel *model = bm_model_load(c->compiled, &c->model->bound, (BmStrings){0}, &error);
    if (!model) {
        for (size_t k = 0; k < c->plan->candidates.count; k++)
            choice->verdicts[k].remark = "no trial, since the data have a fault that `bmod check` shows";
        return true;
    }
    BmSchedule schedule;
    bm_model_sampler(model).prepare(model, seed, false, 0, &schedule);
    choice->modes = schedule.modes ? bm_format(arena, "%s", schedule.modes) : NULL;
    for (size_t k = 0; k < c->plan->candidates.count; k++) {
        BmVerdict *verdict = &choice->verdicts[k];
        *verdict = bm_model_verdict(model, k);
        verdict->remark = verdict->remark ? bm_format(arena, "%s", verdict->remark) : NULL;
        if (verdict->chosen && k > 0)
            choice->plan = c->rivals[k]->plan;
    }
    bm_model_free(model);
    return true;
}

const char *verdict_text(BmArena *arena, BmVerdict verdict) {
    if (isnan(verdict.cost))
        return verdict.remark ? verdict.remark : "";
    double unit = pow(10, fmax(floor(log10(verdict.cost)) - 1, 0));
    return bm_format(arena, "%.0f operations for each effective draw%s%s", unit * round(verdict.cost / unit),
                     verdict.remark ? ", but " : "", verdict.remark ? verdict.remark : "");
}
