#include "compiler/plan/form.h"

#include "compiler/algebra/keys.h"

struct Segment {
    Expr *cell;           /* Of its table, in the keys' loops. */
    Buffer *positions[2]; /* Rows, and columns or NULL. */
    int32_t targets[2];
};

Form form_new(Planner *p, Unknowns block) {
    Form form = {.p = p, .block = block};
    BM_EACH(u, block) {
        Buffer *move = buffer_like((*u)->variable->values, "move", false);
        BM_PUSH(p->ir->arena, form.moves, move);
        form.moving = id_set_with(p->ir->arena, form.moving, move->id);
    }
    return form;
}

static Expr *around_pilot(Rewrite *r, Expr *e) {
    const Form *form = r->context;
    for (size_t i = 0; e->op == OP_LOAD && i < form->moves.count; i++)
        if (e->buffer == form->block.items[i]->variable->values)
            return ex_add(ex_load(pilot_of(e->buffer), expr_args(e)),
                          ex_load(form->moves.items[i], expr_args(e)));
    return NULL;
}

static int32_t target_of(const Form *form, const Expr *cell) {
    int32_t i = 0;
    while (form->moves.items[i] != cell->buffer)
        i++;
    return i;
}

static Segment *segment_for(Form *form, Keys keys, Exprs cells) {
    Ir *ir = form->p->ir;
    Exprs parts = exprs_join(exprs_substitute(cells, keys.keys, keys.loops), keys.loops);
    Expr *identity = expr_tuple(ir, cells.count, parts);
    Segment *segment = expr_map_get(&form->known, identity);
    if (segment)
        return segment;
    segment = BM_NEW(ir->arena, Segment);
    segment->cell = keyed_table(ir, cells.count == 2 ? "quadratic" : "linear", keys, false);
    for (size_t i = 0; i < cells.count; i++) {
        segment->positions[i] = buffer_like(segment->cell->buffer, i ? "column" : "row", true);
        segment->targets[i] = target_of(form, cells.items[i]);
    }
    emit_fill(&form->clears, segment->cell->buffer, 0);
    expr_map_put(&form->known, identity, segment);
    BM_PUSH(ir->arena, form->segments, segment);
    return segment;
}

/* The pattern is fixed, so an index that is an unknown, and no key, becomes a loop over all that it may be.
 */
static void spell_out_unknown_indices(Exprs *loops, Exprs cells, Expr **coefficient) {
    Keys keys = find_keys(*loops, cells, (IdSet){0});
    BM_EACH(cell, cells)
        for (size_t d = 0; d < (*cell)->count; d++) {
            Expr *index = (*cell)->args[d];
            if (expr_is_data(keyed(keys, index)))
                continue;
            Expr *each = loops_over(EXPRS((*cell)->buffer->extents.items[d])).items[0];
            each->inner = true;
            *loops = exprs_with(*loops, each);
            *coefficient = ex_else(ex_equal(index, each), *coefficient, 0);
            BM_EACH(other, cells)
                *other = expr_replace(*other, index, each);
        }
}

static void add_entries(Form *form, Exprs loops, Expr *guard, Exprs cells, Expr *coefficient) {
    spell_out_unknown_indices(&loops, cells, &coefficient);
    Keys keys = find_keys(loops, cells, (IdSet){0}), by_row = keys_of_loops(loops, cells);
    bool fixed = exprs_are_data(keys.keys);
    /* Crossed groups may have many more pairs than there are rows. */
    if (fixed && loops_hint(keys.loops) > loops_hint(by_row.loops) && keys.loops.count > 1)
        keys = by_row;
    const Segment *segment = segment_for(form, keys, cells);
    Expr *cell = segment->cell;
    emit(&form->program, STATEMENT_ADD, loops, guard, unkeyed(keys, cell), coefficient);
    /* Only the pairs that occur join the pattern, which matters where there are two gathers. */
    bool by_visit = fixed && keys.gathers && cells.count == 2 && keys.loops.count > 1 &&
                    !keys.loops.items[keys.loops.count - 1]->inner;
    for (size_t i = 0; i < cells.count; i++) {
        Buffer *positions = segment->positions[i];
        Expr *target = ex_load(positions, expr_args(cell)), *position = cell_position(cells.items[i]);
        if (by_visit)
            emit(fill_of(positions), STATEMENT_STORE, loops, guard, unkeyed(keys, target), position);
        else if (!positions->fill || !exprs_equal(positions->fill->program.items[0].loops, keys.loops))
            emit_store(fill_of(positions), keys.loops, target, cell_position(keyed(keys, cells.items[i])));
    }
}

void form_add(Form *form, const Factor *factor, IdSet varying) {
    Planner *p = form->p;
    Terms terms =
        expand(rewrite(&(Rewrite){.rule = around_pilot, .context = form}, factor->value), form->moving);
    Factor constant = *factor;
    constant.value = terms_constant(p->ir, terms);
    emit_factors(&form->program, (Factors){.items = &constant, .count = 1}, varying, p->total);
    BM_EACH(term, terms) {
        Expr *cells[2];
        int degree = quadratic_cells(*term, form->moving, form->moving, cells);
        if (degree == 2 && cells[0]->buffer->id > cells[1]->buffer->id)
            add_entries(form, exprs_join(factor->loops, term->loops), factor->guard,
                        EXPRS(cells[1], cells[0]), term_coefficient(*term));
        else if (degree > 0)
            add_entries(form, exprs_join(factor->loops, term->loops), factor->guard,
                        (Exprs){.items = cells, .count = degree}, term_coefficient(*term));
    }
}

BmQuadraticInfo form_finish(Form *form, Marginal *marginal, Program *program) {
    Planner *p = form->p;
    BM_LIST(BmMasked) cells = {0}, pilots = {0};
    BM_LIST(BmEntries) entries = {0};
    BM_EACH(u, form->block) {
        Variable *variable = (*u)->variable;
        BM_PUSH(p->ir->arena, cells, image_cells(p, variable->values, variable->mask));
        BM_PUSH(p->ir->arena, pilots, image_cells(p, pilot_of(variable->values), variable->mask));
    }
    BM_EACH(item, form->segments) {
        const Segment *s = *item;
        BM_PUSH(p->ir->arena, entries,
                (BmEntries){image_table(p, s->cell->buffer, marginal), image_array(p, s->positions[0]),
                            image_array(p, s->positions[1]), s->targets[0], s->targets[1]});
    }
    program_append(program, form->clears);
    program_append(program, form->program);
    BmQuadraticInfo info = {.cells = IMAGE_LIST(p, cells)};
    info.pilots = IMAGE_LIST(p, pilots);
    info.entries = IMAGE_LIST(p, entries);
    return info;
}
