/* chain_file.h: one chain's draws as a CSV file in CmdStan's layout. */
#ifndef BMOD_RUN_CHAIN_FILE_H
#define BMOD_RUN_CHAIN_FILE_H
#include "runtime/posterior/draws.h"

#include <stdint.h>

/* What, beside the model and the chain's number, decides its draws. */
typedef struct {
    uint64_t seed;
    size_t warmup, thin;
    size_t draws;   /* As asked for; 0 in a run until convergence. */
    size_t attempt; /* How many plans the run has given up. */
    bool thorough;  /* It was begun with a number of draws, which BmSampler's `prepare` is told. */
} BmChainSettings;

/* What the comments at the top of the file say. */
typedef struct {
    BmChainSettings settings;
    uint64_t run; /* bm_manifest_hash of the run that it belongs to; 0 in format 1. */
    size_t
        stride; /* A long run thins itself: the file has one in this many of the draws that `thin` leaves. */
    bool other_release;
} BmChainHeader;

/* The columns after the sampler's own. CmdStan's readers want whole arrays, with the first index fastest. */
typedef struct {
    size_t *places; /* For each column, its place in a row of kept values; the row's width for a filler. */
    size_t count;
    const char *header;
} BmColumns;

BmColumns bm_chain_columns(BmArena *arena, const BmSelection *selection);
/* `extension` is "csv", "summary" or "state". */
const char *bm_chain_path(BmArena *arena, const char *folder, size_t number, const char *extension);

typedef struct {
    int treedepth;
    bool divergent;
    double logp, energy; /* NaN where the sampler does not know them. */
    double *values;      /* With room for one more. */
} BmChainRow;

/* The file's first lines count its whole rows. Closing cuts off whatever a failed write left after them. */
typedef struct {
    const char *path, *model, *plan;
    const BmColumns *columns;
    size_t number;
    BmChainHeader header;
    int descriptor; /* -1 while closed. */
    bool resuming;
    size_t size, n_rows; /* Of the file; the buffer may hold more. */
    char *buffer, *next, *full;
    size_t n_buffered;
} BmChainWriter;

/* Gives the writer an empty buffer, which takes rows even before the file is open. */
void bm_chain_begin(BmArena *arena, BmChainWriter *writer);
/* The row has a NaN after its last value, for the fillers. False once the buffer is full and must be flushed.
 */
bool bm_chain_write(BmChainWriter *writer, const BmChainRow *row);
/* Cuts the file to the writer's `size` and `n_rows`. With `size` 0 it starts the file, which must not exist
 * unless the writer is `resuming`. */
bool bm_chain_open(BmChainWriter *writer, BmError *error);
bool bm_chain_flush(BmChainWriter *writer, BmError *error);
/* Drops what has not been flushed. */
bool bm_chain_close(BmChainWriter *writer, BmError *error);
/* Ends the file of a killed writer as closing would have. Waits for the lock. */
bool bm_chain_trim(const char *path);

bool bm_chain_read_header(const char *path, BmChainHeader *header, BmError *error);

typedef bool BmRowVisitor(void *context, const BmChainRow *row, BmError *error);
/* Visits up to `most` rows. A last row that was cut short is left out. */
bool bm_chain_visit(const char *path, const BmColumns *columns, size_t width, size_t most,
                    BmRowVisitor *visit, void *context, BmError *error);
/* Adds those rows to the record's counts, and to its draws if they have room. */
bool bm_chain_read(const char *path, const BmColumns *columns, size_t width, size_t most,
                   BmChainRecord *record, BmError *error);
#endif
