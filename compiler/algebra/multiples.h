/* multiples.h: functions of a multiple of a matrix, in terms of the same functions of the matrix. With a
 * known correlation, as of relatives or of places, only a scale is unknown, and nothing need be factored
 * again. */
#ifndef BMOD_ALGEBRA_MULTIPLES_H
#define BMOD_ALGEBRA_MULTIPLES_H
#include "compiler/ir/program.h"

/* Takes the factors that are the same in every cell out of `cell`, and returns their product. */
Expr *peel_scalar(Expr **cell, const OpenMatrix *open);
/* `element` is of a function of `scalar` times the matrix with that `cell`. NULL unless the scalar comes out
 * of that function, given that it is not negative. */
Expr *element_of_multiple(Expr *element, const OpenMatrix *open, Expr *scalar, Expr *cell);
/* Takes them out wherever that leaves a matrix that does not vary. */
Program without_multiples(Program program, IdSet varying);
#endif
