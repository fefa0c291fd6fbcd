/* far_moves.h: Metropolis-Hastings on all the unknowns of a small model at once, whatever its plan. Each is
 * proposed either near a mode or as widely as its prior. The search finds what is high, and may miss what is
 * low; but a low region has mass only if it is wide, and these proposals then fall in it. */
#ifndef BMOD_MODEL_FAR_MOVES_H
#define BMOD_MODEL_FAR_MOVES_H
#include "runtime/model/modes.h"

/* After a search. Sets `modes->far_moves` if they reach anything that the steps might not. Returns NULL, or a
 * state outside the modes that is higher than they are. */
const double *bm_far_moves_fit(BmModes *modes);
/* Between sweeps. */
void bm_far_move(const struct BmFarMoves *far, BmModelChain *chain);
#endif
