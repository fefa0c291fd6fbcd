/* image.h: where a compiled model meets the runtime.
 * The compiler describes the model's arrays and sampling steps in one block of plain data, the image, and
 * emits kernels that do arithmetic on a frame of arrays. The JIT and standalone samplers get the same two. */
#ifndef BMOD_IMAGE_H
#define BMOD_IMAGE_H
#include "runtime/data/cells.h"

#include <stdbool.h>
#include <stdint.h>

enum { BM_NONE = -1 };
/* Of a model's array; tables made from it have more. */
enum { BM_MOST_DIMENSIONS = 5 };
enum { BM_MOST_CANDIDATES = 8 };

/* The values of `from_prior`: where a start is drawn from. */
typedef enum { BM_NEAR_CENTRE, BM_MODERATE_PRIOR, BM_WHOLE_PRIOR, BM_START_KINDS } BmStartKind;
/* Added to the kind when the variables hold the user's starting values, and NaN where there are none. */
enum { BM_AROUND_GIVEN = BM_START_KINDS };

/* One array. Every value is a double, and indices start at 1. Vector code may overrun it by BM_DATA_PADDING
 * cells on either side. */
typedef struct {
    double *values;
    int64_t extents[BM_MAX_RANK];
} BmSlot;

/* What a kernel may ask of the runtime, with its arguments. A cell is an array and its indices. */
typedef enum {
    BM_SERVICE_ALLOCATE, /* array, extents */
    BM_SERVICE_REPORT,   /* message, then the values that its marks stand for */
    BM_SERVICE_NOTICE,   /* the same, for something that is no error */
    BM_SERVICE_BARRIER,  /* stops the kernel if anything has been reported */
    BM_SERVICE_INSTANCE, /* term, the number of values, the values: the next reads and writes are its own */
    BM_SERVICE_READ,     /* cell */
    BM_SERVICE_WRITE,    /* cell */
    BM_SERVICE_ORDER,    /* array, message: lists the instances so far, writers before their readers */
    BM_SERVICE_KEEP,     /* step: hands it the instances so far */
    BM_SERVICE_REFINE,   /* classes, values: two vectors, for bm_refine_classes */
} BmService;

/* Marks in a message. */
#define BM_MARK_NUMBER "\x01"
#define BM_MARK_CELL "\x02"   /* Its name: y[3]. */
#define BM_MARK_ORIGIN "\x03" /* Where the cell last named was read from, if it is data. */

typedef struct BmFrame BmFrame;

/* A long loop, which may be run in parts on several threads. Each part adds to its own copies of the `sums`.
 */
typedef struct {
    void (*run)(BmFrame *frame, int64_t first, int64_t last);
    int32_t n_sums;
    int32_t sums[];
} BmLongLoop;

struct BmFrame {
    /* True tells the kernel to return. */
    bool (*service)(BmFrame *frame, BmService service, const double *arguments);
    void (*share)(BmFrame *frame, const BmLongLoop *loop, int64_t first, int64_t last);
    void *rng;
    void *host;
    BmSlot slots[];
};
typedef void BmKernel(BmFrame *frame);

/* Everything below is an int32_t: an array's or kernel's number (or BM_NONE), an offset into the image's
 * text, or a run of the image's words. */
typedef struct {
    int32_t first, count;
} BmWords;

typedef enum {
    BM_ARRAY_SHARED = 1,     /* Filled while loading, and the same for all chains. */
    BM_ARRAY_INPUT = 2,      /* Read from the data. */
    BM_ARRAY_OPTIONAL = 4,   /* NaN when the data lack it. */
    BM_ARRAY_MAY_LACK = 8,   /* The model was compiled for missing cells here. */
    BM_ARRAY_BY_COLUMN = 16, /* Stored with its first index fastest. */
    BM_ARRAY_SET = 32,       /* The size of a set. */
    BM_ARRAY_LABEL = 64,     /* The position in `value_set` of the label that is its name. */
    BM_ARRAY_UNKNOWN = 128,  /* A random variable. */
    BM_ARRAY_DECLARED = 256, /* One that the model also declares as data. */
    BM_ARRAY_REPORTED = 512,
    BM_ARRAY_DISCRETE = 1024,
    BM_ARRAY_UNIT_DIAGONAL = 2048,
    BM_ARRAY_SIMPLEX = 4096,       /* Along its last dimension. */
    BM_ARRAY_ORDINAL = 8192,       /* A set whose order the model uses. */
    BM_ARRAY_FACTOR_CODES = 16384, /* An input that takes the codes of an R factor. */
    BM_ARRAY_IMPROPER = 1 << 16,   /* Its prior has no finite integral. */
    BM_ARRAY_POSITIVE = 1 << 17,
    BM_ARRAY_TIED = 1 << 18,     /* Its support ties its cells together, as in a simplex. */
    BM_ARRAY_RESTATED = 1 << 19, /* An unknown as written, which the sampler derives from others. */
} BmArrayFlag;

typedef struct {
    int32_t name, rank, flags;
    int32_t place;              /* Where the source declares it. */
    int32_t sets[BM_MAX_RANK];  /* The BM_ARRAY_SET that labels each dimension. */
    int32_t sizes[BM_MAX_RANK]; /* Of an input: texts, as in BmDataArray. */
    int32_t value_set;
    BmWords labels;    /* Of a set whose labels the model gives: texts. */
    BmWords constants; /* Its values, if the model gives them: doubles, which need not be aligned. */
    int32_t mask;      /* Nonzero at the cells that are unknowns, or defined; BM_NONE is all of them. */
    int32_t logarithm; /* Of a positive unknown: the array of its logarithms, exact where it underflows. */
    int32_t wanted;    /* A scalar that tells the report kernel to compute this array. */
    /* Of a random scalar that is sampled as one cell of an array, and copied from there to be reported. */
    int32_t home, home_cell;
} BmArrayInfo;

/* Whether the model as written has it as an unknown. */
static inline bool bm_array_is_random(const BmArrayInfo *info) {
    return info->flags & BM_ARRAY_UNKNOWN || info->home != BM_NONE;
}

typedef enum {
    BM_MODEL_LOAD,    /* Allocates, checks the data and builds schedules. */
    BM_MODEL_HOIST,   /* Takes the current values as the pilot, and sums over the data. */
    BM_MODEL_START,   /* Random starting values. */
    BM_MODEL_REFRESH, /* Every stored variable. */
    BM_MODEL_JOINT,   /* The joint log density as written; reports a term that is not finite. */
    BM_MODEL_FAULTS,  /* How badly the constraints are broken: 0 if they are not. */
    BM_MODEL_REPORT,
    BM_MODEL_KERNELS,
} BmModelKernel;

typedef struct {
    int32_t first, last;
} BmIndexRange;

/* An index, over a set, whose values are plain numbers. */
typedef struct {
    int32_t set;
    BmWords ranges, inputs;           /* Its values: BmIndexRanges, and the cells of these arrays. */
    int32_t place, excerpt, spelling; /* texts */
    int32_t is_literal;
} BmIndexInfo;

/* One way to sample the model. */
typedef struct {
    int32_t name;
    /* Guesses at the cost of an effective draw, as percentages of one evaluation of the joint density. */
    int32_t least_cost, likely_cost;
    int32_t copies; /* Of the model's text, about, in its programs. */
} BmCandidateInfo;

typedef struct {
    int32_t name;
    int32_t source; /* The model's text. */
    int32_t n_words;
    int32_t kernels[BM_MODEL_KERNELS];
    BmWords arrays;     /* BmArrayInfos */
    BmWords steps;      /* BmStepInfos (steps.h) */
    BmWords indices;    /* BmIndexInfos */
    BmWords messages;   /* texts */
    int32_t total;      /* The scalar in which a kernel leaves a sum. */
    int32_t spread;     /* The scalar that says how far apart starting values lie. */
    int32_t from_prior; /* The scalar that holds a BmStartKind. */
    int32_t costs;      /* The array that holds the operations of one run of each kernel. */
    int32_t needs_pilot;
    int32_t load_cost;  /* A guess, in millions of operations. */
    BmWords candidates; /* BmCandidateInfos, the most promising first. */
    int32_t candidate;  /* The one that this image carries out. */
    int32_t words[];    /* Then the text. */
} BmImage;

typedef struct BmCompiledModel BmCompiledModel;
struct BmCompiledModel {
    const BmImage *image;
    BmKernel *const *kernels;
    /* Gives another of the image's candidates, or returns false. NULL if there is no choice. */
    bool (*rival)(void *context, size_t candidate, BmCompiledModel *compiled);
    void *context;
    double price; /* Of that call, in operations. */
};

#define BM_IMAGE_RUN(image, Type, run) ((const Type *)((image)->words + (run).first))
static inline const char *bm_image_text(const BmImage *image, int32_t offset) {
    return (const char *)(image->words + image->n_words) + offset;
}
#endif
