/* The rows are split into strata by one variable after another. A stratum is the non-zero 64-row words of
 * its bit set, so that counting costs a popcount per word while strata are large, and never much more than a
 * pass over the rows when they are small. */
#include "runtime/learn/counts.h"

#include "runtime/base/simd.h"

#include <stdint.h>
#include <string.h>

/* Past these, a plain pass over the rows is quicker. */
enum { MOST_INDEXED_LABELS = 24, MOST_LEVELS = 16 };

struct BmLabelIndex {
    const BmCases *cases;
    size_t words;
    uint64_t **bits; /* [variable][label * words + word]; NULL where not indexed. */
    int *units;      /* NULL, or each row's weight in units. Nothing is indexed then. */
    double unit;
};

typedef struct {
    uint32_t cell, end; /* Its words end here, and begin where those of the stratum before it end. */
    int rows;
} Stratum;

typedef struct {
    int variable; /* The one that splits this level into the next. */
    size_t n_strata;
    Stratum *strata;
    uint64_t *masks;
    uint32_t *words;
} Level;

struct BmCounter {
    BmArena *arena;
    const BmLabelIndex *index;
    int depth; /* The last valid level. */
    Level levels[MOST_LEVELS];
    int *table;
    size_t capacity;
};

BM_VECTORISED static void index_variable(const BmVariable *variable, size_t rows, size_t words,
                                         uint64_t *bits) {
    for (size_t word = 0; word < words; word++) {
        const int *codes = variable->codes + word * 64;
        size_t length = word + 1 < words ? 64 : rows - word * 64;
        uint8_t bytes[64];
        memset(bytes, UINT8_MAX, sizeof bytes);
#pragma omp simd
        for (size_t i = 0; i < length; i++)
            bytes[i] = (uint8_t)codes[i];
        for (int label = 0; label < variable->n_labels; label++) {
            uint8_t equal[64];
            for (int i = 0; i < 64; i++)
                equal[i] = bytes[i] == (uint8_t)label;
            /* Row 8 j + i lands on bit 8 i + j, in every set alike. */
            uint64_t groups[8], packed = 0;
            memcpy(groups, equal, sizeof groups);
            for (int j = 0; j < 8; j++)
                packed |= groups[j] << j;
            bits[label * words + word] = packed;
        }
    }
}

static void measure_weights(BmArena *arena, BmLabelIndex *index) {
    const double most_units = 0x1p30;
    const BmCases *cases = index->cases;
    double total = bm_sample_size(cases);
    bool whole = total <= most_units;
    for (size_t row = 0; row < cases->rows; row++)
        whole &= cases->weights[row] == floor(cases->weights[row]);
    index->unit = whole ? 1 : total / most_units;
    index->units = BM_ARRAY(arena, int, cases->rows);
    for (size_t row = 0; row < cases->rows; row++)
        index->units[row] = (int)lround(cases->weights[row] / index->unit);
}

double bm_count_unit(const BmLabelIndex *index) {
    return index->unit;
}

BmLabelIndex *bm_label_index_new(BmArena *arena, const BmCases *cases) {
    BmLabelIndex *index = BM_NEW(arena, BmLabelIndex);
    *index =
        (BmLabelIndex){cases, (cases->rows + 63) / 64, BM_ARRAY(arena, uint64_t *, cases->count), .unit = 1};
    if (cases->weights) {
        measure_weights(arena, index);
        return index;
    }
    for (int v = 0; v < cases->count; v++) {
        const BmVariable *variable = &cases->variables[v];
        if (!variable->n_labels || variable->n_labels > MOST_INDEXED_LABELS)
            continue;
        index->bits[v] = BM_ARRAY(arena, uint64_t, variable->n_labels * index->words);
        index_variable(variable, cases->rows, index->words, index->bits[v]);
    }
    return index;
}

static void reserve_level(BmCounter *counter, Level *level) {
    if (level->strata)
        return;
    size_t most = counter->index->cases->rows + 1; /* `split` writes one entry ahead. */
    level->strata = BM_ARRAY(counter->arena, Stratum, most);
    level->masks = BM_ARRAY(counter->arena, uint64_t, most);
    level->words = BM_ARRAY(counter->arena, uint32_t, most);
}

BmCounter *bm_counter_new(BmArena *arena, const BmLabelIndex *index) {
    BmCounter *counter = BM_NEW(arena, BmCounter);
    *counter = (BmCounter){.arena = arena, .index = index};
    Level *all = &counter->levels[0];
    reserve_level(counter, all);
    all->strata[all->n_strata++] = (Stratum){.end = index->words, .rows = (int)index->cases->rows};
    for (size_t word = 0; word < index->words; word++) {
        all->masks[word] = UINT64_MAX;
        all->words[word] = word;
    }
    return counter;
}

BM_VECTORISED static void split(const BmLabelIndex *index, const Level *from, Level *to) {
    int n_labels = index->cases->variables[from->variable].n_labels;
    const uint64_t *masks = from->masks;
    const uint32_t *words = from->words;
    uint64_t *kept_masks = to->masks;
    uint32_t *kept_words = to->words;
    size_t begin = 0, kept = 0, n_strata = 0;
    for (size_t s = 0; s < from->n_strata; s++) {
        Stratum stratum = from->strata[s];
        for (int label = 0, rest = stratum.rows; label < n_labels && rest; label++) {
            const uint64_t *bits = index->bits[from->variable] + label * index->words;
            int rows = 0;
            for (size_t i = begin; i < stratum.end; i++) {
                uint32_t word = words[i];
                uint64_t mask = masks[i] & bits[word];
                kept_masks[kept] = mask;
                kept_words[kept] = word;
                kept += mask != 0;
                rows += __builtin_popcountll(mask);
            }
            rest -= rows;
            if (rows)
                to->strata[n_strata++] = (Stratum){stratum.cell * n_labels + label, kept, rows};
        }
        begin = stratum.end;
    }
    to->n_strata = n_strata;
}

BM_VECTORISED static void cross(const BmLabelIndex *index, const Level *level, int last, int *table) {
    const BmVariable *variable = &index->cases->variables[last];
    int counted = variable->n_labels - !variable->missing; /* The last label gets the rest. */
    const uint64_t *masks = level->masks;
    const uint32_t *words = level->words;
    size_t begin = 0;
    for (size_t s = 0; s < level->n_strata; s++) {
        Stratum stratum = level->strata[s];
        int *cells = table + (size_t)stratum.cell * variable->n_labels, rest = stratum.rows;
        int label = 0;
        for (; label + 1 < counted && rest; label += 2) { /* Two labels share their loads. */
            const uint64_t *bits = index->bits[last] + label * index->words, *next = bits + index->words;
            int rows = 0, next_rows = 0;
#pragma GCC unroll 2
            for (size_t i = begin; i < stratum.end; i++) {
                rows += __builtin_popcountll(masks[i] & bits[words[i]]);
                next_rows += __builtin_popcountll(masks[i] & next[words[i]]);
            }
            cells[label] = rows;
            cells[label + 1] = next_rows;
            rest -= rows + next_rows;
        }
        if (label < counted && rest) {
            const uint64_t *bits = index->bits[last] + label * index->words;
            int rows = 0;
#pragma GCC unroll 4
            for (size_t i = begin; i < stratum.end; i++)
                rows += __builtin_popcountll(masks[i] & bits[words[i]]);
            cells[label] = rows;
            rest -= rows;
        }
        if (!variable->missing)
            cells[counted] = rest;
        begin = stratum.end;
    }
}

/* Whether splitting the level by the variable is quicker than a pass over the rows. */
static bool is_quick(const BmLabelIndex *index, const Level *level, int variable) {
    size_t words = level->n_strata ? level->strata[level->n_strata - 1].end : 0;
    return words * index->cases->variables[variable].n_labels <= 2 * index->cases->rows;
}

/* False, with the table untouched, if the strata grow too many to pay. */
static bool count_by_strata(BmCounter *counter, const int *variables, int n) {
    int depth = 0;
    while (depth < n - 1 && depth < counter->depth && counter->levels[depth].variable == variables[depth])
        depth++;
    for (; is_quick(counter->index, &counter->levels[depth], variables[depth]); depth++) {
        Level *level = &counter->levels[depth];
        if (depth == n - 1) {
            cross(counter->index, level, variables[depth], counter->table);
            return true;
        }
        level->variable = variables[depth];
        reserve_level(counter, level + 1);
        split(counter->index, level, level + 1);
        counter->depth = depth + 1;
    }
    return false;
}

/* A block of rows at a time, so that the cells are found by vector operations. */
BM_VECTORISED static void count_by_rows(const BmLabelIndex *index, const int *variables, int n, int *table) {
    enum { BLOCK = 512 };
    const BmCases *cases = index->cases;
    for (size_t start = 0; start < cases->rows; start += BLOCK) {
        size_t length = cases->rows - start < BLOCK ? cases->rows - start : BLOCK;
        int cells[BLOCK] = {0}, signs[BLOCK] = {0}; /* A sign is negative where a variable is missing. */
        for (int k = 0; k < n; k++) {
            const int *codes = cases->variables[variables[k]].codes + start,
                      n_labels = cases->variables[variables[k]].n_labels;
#pragma omp simd
            for (size_t i = 0; i < length; i++) {
                cells[i] = cells[i] * n_labels + codes[i];
                signs[i] |= codes[i];
            }
        }
        for (size_t i = 0; i < length; i++)
            if (signs[i] >= 0)
                table[cells[i]] += index->units ? index->units[start + i] : 1;
    }
}

double bm_cell_count(const BmCases *cases, const int *variables, int n) {
    double cells = 1;
    for (int k = 0; k < n; k++)
        cells *= cases->variables[variables[k]].n_labels;
    return cells;
}

const int *bm_count(BmCounter *counter, const int *variables, int n) {
    const BmCases *cases = counter->index->cases;
    size_t cells = (size_t)bm_cell_count(cases, variables, n);
    if (cells > counter->capacity) {
        counter->capacity = 2 * cells;
        counter->table = BM_ARRAY(counter->arena, int, counter->capacity);
    }
    memset(counter->table, 0, cells * sizeof(int));
    bool indexed = n > 0 && n <= MOST_LEVELS;
    for (int k = 0; k < n; k++)
        indexed &= counter->index->bits[variables[k]] != NULL;
    if (!indexed || !count_by_strata(counter, variables, n))
        count_by_rows(counter->index, variables, n, counter->table);
    return counter->table;
}
