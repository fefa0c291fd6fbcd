#include "runtime/base/number.h"
#include "runtime/base/version.h"
#include "runtime/run/chain_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 17, COUNTS_BYTES = 128 };

/* The first lines are of fixed length, and are rewritten as the file grows. */
#define SIZE_KEY "# bmod_bytes = "
#define COUNTS_FORMAT SIZE_KEY "%-16zu\n# num_samples = %-16zu\n"

/* cmdstanpy finds the end of the rows by the comments that follow them. CmdStan puts its timing there. */
static const char TRAILER[] = "#\n# End of draws\n";

static bool write_all(int descriptor, const char *bytes, size_t size, size_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(descriptor, bytes + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool refuse(const BmChainWriter *writer, BmError *error) {
    return BM_FAIL(error, "cannot write %s: %s", writer->path, strerror(errno));
}

/* Makes the file `size` bytes and the trailer; on a full disk, just those bytes. */
static bool finish_file(int descriptor, size_t size) {
    bool written = write_all(descriptor, TRAILER, strlen(TRAILER), size);
    int cause = errno;
    if (ftruncate(descriptor, (off_t)(written ? size + strlen(TRAILER) : size)) != 0)
        return false;
    errno = cause;
    return written;
}

static size_t iterations_per_row(const BmChainWriter *writer) {
    return writer->header.settings.thin * writer->header.stride;
}

/* CmdStan counts the iterations before thinning. */
static bool write_counts(const BmChainWriter *writer, size_t size, size_t n_rows) {
    char counts[COUNTS_BYTES];
    int length = snprintf(counts, sizeof counts, COUNTS_FORMAT, size, n_rows * iterations_per_row(writer));
    return write_all(writer->descriptor, counts, (size_t)length, 0);
}

static bool append(BmChainWriter *writer, const char *bytes, size_t size, size_t n_rows, BmError *error) {
    if (write_all(writer->descriptor, bytes, size, writer->size) &&
        write_counts(writer, writer->size + size, writer->n_rows + n_rows)) {
        writer->size += size;
        writer->n_rows += n_rows;
        return true;
    }
    return refuse(writer, error);
}

/* The keys are those that cmdstanpy and cmdstanr insist on. Of the lines about NUTS none
 * carries meaning, since a chain may have any number of steps with their own tuning. */
static const char *header_text(BmArena *arena, const BmChainWriter *writer) {
    const BmChainSettings *settings = &writer->header.settings;
    char *name = bm_format(arena, "%s", writer->model && *writer->model ? writer->model : "model");
    for (char *c = name; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? *c : '_');
    return bm_format(
        arena,
        COUNTS_FORMAT
        "# bmod_draws = %-16zu\n# bmod_version = " BM_VERSION "\n# bmod_run = %" PRIu64
        "\n# bmod_stride = %zu\n# bmod_plan = %s\n# bmod_attempt = %zu\n# bmod_thorough = %d\n"
        "# stan_version_major = 2\n# stan_version_minor = 35\n# stan_version_patch = 0\n"
        "# model = %s\n# method = sample\n# num_warmup = %zu\n# save_warmup = 0\n# thin = %zu\n"
        "# engaged = 1\n# algorithm = hmc\n# engine = nuts\n# max_depth = 10\n# metric = unit_e\n"
        "# id = %zu\n# seed = %" PRIu64 "\n%s\n"
        "# Adaptation terminated\n# Step size = 1\n# No free parameters for unit metric\n",
        (size_t)0, (size_t)0, settings->draws, writer->header.run, writer->header.stride, writer->plan,
        settings->attempt, settings->thorough, name, settings->warmup, iterations_per_row(writer),
        writer->number, settings->seed, writer->columns->header);
}

/* Another run may have claimed the folder at the same time. O_EXCL tells even where there are no locks. */
static bool take_file(BmChainWriter *writer, BmError *error) {
    bool must_be_new = !writer->size && !writer->resuming;
    int descriptor = open(writer->path, O_WRONLY | O_CREAT | O_CLOEXEC | (must_be_new ? O_EXCL : 0), 0666);
    if (descriptor < 0 && errno != EEXIST)
        return refuse(writer, error);
    if (descriptor >= 0 && (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)) {
        writer->descriptor = descriptor;
        return true;
    }
    if (descriptor >= 0)
        close(descriptor);
    return BM_FAIL(error, "another run is writing %s", writer->path);
}

static bool write_header(BmChainWriter *writer, const char *header, BmError *error) {
    if (!writer->size)
        return append(writer, header, strlen(header), 0, error);
    const char *draws = strstr(header, "# bmod_draws"); /* A resumed run may ask for more. */
    return (write_counts(writer, writer->size, writer->n_rows) &&
            write_all(writer->descriptor, draws, strcspn(draws, "\n"), (size_t)(draws - header))) ||
           refuse(writer, error);
}

bool bm_chain_open(BmChainWriter *writer, BmError *error) {
    if (!take_file(writer, error))
        return false;
    /* Cutting a file to nothing makes ext4 write it out when it is closed, so a new one is left alone. */
    if (lseek(writer->descriptor, 0, SEEK_END) != (off_t)writer->size &&
        ftruncate(writer->descriptor, (off_t)writer->size) != 0)
        return refuse(writer, error);
    BmArena *scratch = bm_arena_new();
    bool written = write_header(writer, header_text(scratch, writer), error);
    bm_arena_free(scratch);
    return written;
}

void bm_chain_begin(BmArena *arena, BmChainWriter *writer) {
    writer->buffer = bm_alloc(arena, BUFFER_BYTES + (writer->columns->count + 4) * BM_NUMBER_CHARS, 1);
    writer->next = writer->buffer;
    writer->full = writer->buffer + BUFFER_BYTES;
    writer->n_buffered = 0;
}

bool bm_chain_flush(BmChainWriter *writer, BmError *error) {
    size_t size = (size_t)(writer->next - writer->buffer), n_rows = writer->n_buffered;
    writer->next = writer->buffer;
    writer->n_buffered = 0;
    return !n_rows || append(writer, writer->buffer, size, n_rows, error);
}

bool bm_chain_write(BmChainWriter *writer, const BmChainRow *row) {
    char *out = stpcpy(bm_write_number(writer->next, row->logp), ",0,0,");
    if (row->treedepth > 9)
        *out++ = (char)('0' + row->treedepth / 10 % 10);
    *out++ = (char)('0' + row->treedepth % 10);
    out = bm_write_number(stpcpy(out, row->divergent ? ",0,1," : ",0,0,"), row->energy);
    const size_t *places = writer->columns->places;
    for (size_t i = 0, count = writer->columns->count; i < count; i++) {
        *out++ = ',';
        out = bm_write_number(out, row->values[places[i]]);
    }
    *out++ = '\n';
    writer->next = out;
    writer->n_buffered++;
    return out < writer->full;
}

bool bm_chain_close(BmChainWriter *writer, BmError *error) {
    if (writer->descriptor < 0)
        return true;
    bool finished =
        writer->size ? finish_file(writer->descriptor, writer->size) : ftruncate(writer->descriptor, 0) == 0;
    finished &= close(writer->descriptor) == 0;
    writer->descriptor = -1;
    return finished || refuse(writer, error);
}

bool bm_chain_trim(const char *path) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    flock(descriptor, LOCK_EX);
    char counts[COUNTS_BYTES] = {0};
    bool ours =
        read(descriptor, counts, sizeof counts - 1) > 0 && strncmp(counts, SIZE_KEY, strlen(SIZE_KEY)) == 0;
    off_t size = ours ? strtoll(counts + strlen(SIZE_KEY), NULL, 10) : 0;
    bool trimmed =
        size > 0 && size <= lseek(descriptor, 0, SEEK_END) && finish_file(descriptor, (size_t)size);
    close(descriptor);
    return trimmed;
}
