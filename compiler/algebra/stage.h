/* stage.h: gives the exponentials of a density or its gradient passes of their own.
 * A pass that gathers, exponentiates and scatters is one long chain of waits, too long for the processor to
 * overlap with the next. Three short passes through arrays that stay in cache are quicker. */
#ifndef BMOD_ALGEBRA_STAGE_H
#define BMOD_ALGEBRA_STAGE_H
#include "compiler/ir/program.h"

Program stage_exponentials(Ir *ir, Program program);
#endif
