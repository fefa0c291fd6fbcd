#include "runtime/model/step.h"

#include <string.h>

void bm_packing_add(BmModelChain *chain, BmPacking *packing, BmMasked array) {
    size_t cells = array.values == BM_NONE ? 0 : bm_array_cells(chain->model, array.values);
    for (size_t first = 0, end = 0; first < cells; first = ++end) {
        while (end < cells && bm_mask_allows(chain->model, array.mask, end))
            end++;
        if (end > first)
            BM_PUSH(chain->arena, packing->stretches,
                    (struct BmStretch){bm_values(chain->frame, array.values) + first, end - first});
        packing->count += end - first;
    }
}

BmPacking bm_packing(BmModelChain *chain, BmWords cells) {
    BmPacking packing = {0};
    for (int32_t i = 0; i < cells.count; i++)
        bm_packing_add(chain, &packing, BM_IMAGE_RUN(chain->model->image, BmMasked, cells)[i]);
    return packing;
}

double *bm_packed_cell(const BmPacking *packing, size_t place) {
    const struct BmStretch *stretch = packing->stretches.items;
    for (; place >= stretch->count; stretch++)
        place -= stretch->count;
    return stretch->values + place;
}

static inline void copy(double *to, const double *from, size_t count) {
    if (count == 1)
        *to = *from;
    else
        memcpy(to, from, count * sizeof *to);
}

void bm_pack(const BmPacking *packing, double *vector) {
    BM_EACH(stretch, packing->stretches) {
        copy(vector, stretch->values, stretch->count);
        vector += stretch->count;
    }
}

void bm_unpack(const BmPacking *packing, const double *vector) {
    BM_EACH(stretch, packing->stretches) {
        copy(stretch->values, vector, stretch->count);
        vector += stretch->count;
    }
}
