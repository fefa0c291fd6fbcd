#include "runtime/run/folder.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static int by_size(const void *a, const void *b) {
    size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

/* An empty file, which a kill or a full disk can leave, is no chain. */
BmChainNumbers bm_list_chains(BmArena *arena, const char *folder) {
    static const char prefix[] = "chain-";
    BmChainNumbers numbers = {0};
    DIR *listing = opendir(folder);
    if (!listing)
        return numbers;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
            continue;
        size_t number = strtoull(entry->d_name + strlen(prefix), NULL, 10);
        const char *path = bm_chain_path(arena, folder, number, "csv");
        struct stat status;
        if (strcmp(strrchr(path, '/') + 1, entry->d_name) == 0 && stat(path, &status) == 0 && status.st_size)
            BM_PUSH(arena, numbers, number);
    }
    closedir(listing);
    if (numbers.count)
        qsort(numbers.items, numbers.count, sizeof(size_t), by_size);
    return numbers;
}

uint64_t bm_chain_identity(uint64_t run, const BmChainSettings *settings, size_t number) {
    uint64_t parts[] = {settings->seed, settings->warmup, settings->thin, number + (settings->attempt << 32)};
    return XXH64(parts, sizeof parts, run);
}

static void adopt(BmRunOptions *options, const BmChainSettings *saved) {
    if (!options->seed.given)
        options->seed = (BmSeed){saved->seed, true};
    options->attempt = saved->attempt;
    options->begun_open = !saved->thorough;
    options->saved_warmup = saved->warmup;
    if (options->thin == BM_AUTOMATIC)
        options->thin = saved->thin;
    if (options->draws == BM_AUTOMATIC && saved->draws)
        options->draws = saved->draws;
}

void bm_adopt_settings(BmArena *arena, BmRunOptions *options, size_t *stride) {
    BmChainNumbers numbers = bm_list_chains(arena, options->output);
    BM_EACH(number, numbers) {
        BmChainHeader saved;
        if (!bm_range_has(bm_own_chains(options), *number) ||
            !bm_chain_read_header(bm_chain_path(arena, options->output, *number, "csv"), &saved,
                                  &(BmError){0}))
            continue;
        /* A run that was stopped as it began again has some files from before. */
        if (saved.settings.attempt < options->attempt)
            continue;
        *stride = saved.settings.attempt > options->attempt ? 1 : *stride;
        adopt(options, &saved.settings);
        if (saved.stride > *stride)
            *stride = saved.stride;
    }
}
