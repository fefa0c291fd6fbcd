/* functions.h: the built-in scalar functions that compiled code calls by name.
 * None aborts or hangs: an argument that is NaN or outside the domain gives NaN. */
#ifndef BMOD_MATH_FUNCTIONS_H
#define BMOD_MATH_FUNCTIONS_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BM_LANES = 8 };

typedef struct {
    const char *name;   /* In bmod. */
    const char *symbol; /* In C: double f([BmRng *,] double, ...). */
    int arity;          /* The number of doubles; at most 4. */
    void (*pointer)(void);
    bool random; /* Takes a BmRng * first. */
    bool whole;  /* The result is a whole number. */
    double lowest, highest;
    double slowness; /* Roughly by what factor it takes longer than lgamma. 0 stands for 1. */
    /* If not NULL, the same unary function applied in place to BM_LANES doubles aligned to 64 bytes.
     * Lanes may hold anything, and do not affect each other. */
    const char *lanes_symbol;
    void (*lanes)(double *x);
    /* On x86-64, that form for AVX-512, which takes and returns one register. Its symbol ends in `_octet`. */
    void (*octet)(void);
} BmFunction;

/* For a function with no such form: `x` holds BM_LANES values of each argument in turn, and gets the results.
 */
void bm_lane_by_lane(double *x, void (*function)(void), int64_t arity);

extern const BmFunction bm_functions[];
extern const size_t bm_function_count;
#endif
