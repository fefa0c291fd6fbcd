/* windows.h: all the draws of each of many values, in bounded memory. A replay gives one draw of every value
 * at a time; here it is run over the draws again for each window of values, on several threads. The results
 * do not depend on the number of threads. */
#ifndef BMOD_SAMPLED_WINDOWS_H
#define BMOD_SAMPLED_WINDOWS_H
#include "analysis/sampled/replay.h"

/* Drawing or computing a cell costs about as much as copying this many. */
enum { COPIES_PER_DRAW = 8 };

typedef struct {
    ReplayWorker replay;
    BmArena *arena;
    void *own;           /* For the caller; NULL at first. */
    size_t first, count; /* Of the values in the window at hand. */
} Window;

typedef struct {
    size_t count, width; /* Of all the values, and of a window. */
    bool in_order;       /* `take` must be called on one thread. */
    void *context;
    /* Before a window's first draw. May be NULL. */
    void (*enter)(void *context, Window *window);
    /* Gives the window's values, once the model's variables have those of a draw. They end in the padding
     * that a kernel needs. */
    void (*compute)(void *context, Window *window, double *values);
    /* Gets one value's draws, and may change them. */
    void (*take)(void *context, Window *window, size_t value, double *draws);
} WindowTask;

/* A width at which the work that every window repeats, so many cells for each draw, is a small share. */
size_t window_width(const Replay *replay, size_t repeated_cells);
/* The cells that a started replay copies for each draw; and with those that it computes for every window. */
size_t replay_copied_cells(const Replay *replay);
size_t replay_repeated_cells(const Replay *replay);
/* Stops at the first failure that a callback leaves in the chain's host, or in window_fail. */
bool replay_windows(Replay *replay, const WindowTask *task);
void window_fail(Window *window, const char *message);
#endif
