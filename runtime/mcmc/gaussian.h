/* gaussian.h: a jointly normal block, whose log density -x'Qx / 2 + g'x is held by a sparse factor. */
#ifndef BMOD_MCMC_GAUSSIAN_H
#define BMOD_MCMC_GAUSSIAN_H
#include "runtime/math/random.h"
#include "runtime/math/sparse.h"

/* As bm_sparse_factor, but returns the log of the density's integral over x, or -inf on a failure. */
double bm_gaussian_factor(BmSparseFactor *factor, const double *const *values, const double *linear);

/* After a success, any number of times: x ~ normal(Q^-1 g, covariance Q^-1). */
void bm_gaussian_draw(BmSparseFactor *factor, BmRng *rng, double *x);

/* A draw whose underlying normals mostly have the opposite signs to last time, and fresh sizes. In a chain of
 * these, means converge about 1.7 times as fast as with independent draws, and variances at worst 0.8 times.
 * `signs` is the chain's state: so many words, random at first.
 * Valid only if no other step of the sampler reads or writes x, since all must have integrated it out.
 * The elements of the factor's tail (sparse.h) come out the same if the rest are not drawn. */
size_t bm_gaussian_sign_words(size_t dimension);
void bm_gaussian_draw_antithetic(BmSparseFactor *factor, BmRng *rng, uint64_t *signs, bool only_tail,
                                 double *x);
#endif
