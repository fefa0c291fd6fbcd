#include "runtime/base/number.h"
#include "runtime/base/version.h"
#include "runtime/data/records.h"
#include "runtime/run/chain_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLER_COLUMNS = 7, LOGP_COLUMN = 0, TREEDEPTH_COLUMN = 3, DIVERGENT_COLUMN = 5, ENERGY_COLUMN = 6 };

static bool open_records(BmRecords *records, const char *path, BmError *error) {
    return bm_records_open(records, &(BmInput){.path = path}, ',', error);
}

static bool read_setting(const char *line, const char *key, uint64_t *value) {
    size_t length = strlen(key);
    if (strncmp(line, key, length) != 0)
        return false;
    *value = strtoull(line + length, NULL, 10);
    return true;
}

bool bm_chain_read_header(const char *path, BmChainHeader *header, BmError *error) {
    static const char *const required[] = {"# seed = ", "# num_warmup = ", "# thin = ", "# bmod_draws = "};
    uint64_t values[BM_COUNT(required)] = {0}, run = 0, stride = 1, attempt = 0, thorough = 0;
    size_t n_found = 0;
    bool this_release = false;
    BmRecords records;
    bool open = open_records(&records, path, error);
    while (open && bm_records_next(&records, error) == BM_READ_ROW && *records.fields.items[0].text == '#') {
        const char *line = records.fields.items[0].text;
        for (size_t i = 0; i < BM_COUNT(required); i++)
            n_found += read_setting(line, required[i], &values[i]);
        read_setting(line, "# bmod_run = ", &run);
        read_setting(line, "# bmod_stride = ", &stride);
        read_setting(line, "# bmod_attempt = ", &attempt);
        read_setting(line, "# bmod_thorough = ", &thorough);
        this_release |= strcmp(line, "# bmod_version = " BM_VERSION) == 0;
    }
    bm_records_close(&records);
    if (!open)
        return false;
    if (n_found != BM_COUNT(required) || !stride || values[2] < stride)
        return BM_FAIL(error, "%s: the comments that begin a chain's file are missing", path);
    *header = (BmChainHeader){
        {values[0], values[1], values[2] / stride, values[3], attempt, thorough}, run, stride, !this_release};
    return true;
}

static bool parse_row(const BmRecords *records, const BmColumns *columns, double *row, BmError *error) {
    const BmField *field = records->fields.items + SAMPLER_COLUMNS;
    for (size_t i = 0; i < columns->count; i++, field++)
        if (!bm_parse_number(field->text, field->length, &row[columns->places[i]]))
            return BM_FAIL(error, "%s:%zu: '%.60s' is not a number", records->path, records->line,
                           field->text);
    return true;
}

static double statistic(const BmField *field) {
    double value;
    return bm_parse_number(field->text, field->length, &value) ? value : NAN;
}

static bool read_rows(BmRecords *records, const BmColumns *columns, size_t width, size_t most,
                      BmRowVisitor *visit, void *context, BmError *error) {
    BmChainRow row = {.values = BM_ARRAY(records->arena, double, width + 1)};
    bool past_names = false;
    for (size_t n_rows = 0; n_rows < most;) {
        BmRead read = bm_records_next(records, error);
        if (read != BM_READ_ROW)
            return read == BM_READ_END;
        const BmField *fields = records->fields.items;
        if (*fields[0].text == '#' || !fields[0].length || records->unterminated)
            continue;
        if (records->fields.count != SAMPLER_COLUMNS + columns->count)
            return BM_FAIL(error, "%s:%zu: the row has %zu fields, but the run has %zu columns",
                           records->path, records->line, records->fields.count,
                           SAMPLER_COLUMNS + columns->count);
        if (!past_names) {
            past_names = true;
            continue;
        }
        row.treedepth = (int)strtol(fields[TREEDEPTH_COLUMN].text, NULL, 10);
        row.logp = statistic(&fields[LOGP_COLUMN]);
        row.energy = statistic(&fields[ENERGY_COLUMN]);
        row.divergent = *fields[DIVERGENT_COLUMN].text == '1';
        if (!parse_row(records, columns, row.values, error) || !visit(context, &row, error))
            return false;
        n_rows++;
    }
    return true;
}

bool bm_chain_visit(const char *path, const BmColumns *columns, size_t width, size_t most,
                    BmRowVisitor *visit, void *context, BmError *error) {
    BmRecords records;
    bool read = open_records(&records, path, error) &&
                read_rows(&records, columns, width, most, visit, context, error);
    bm_records_close(&records);
    return read;
}

static bool add_to_record(void *record, const BmChainRow *row, BmError *error) {
    (void)error;
    bm_record_add(record, row->values, row->divergent);
    return true;
}

bool bm_chain_read(const char *path, const BmColumns *columns, size_t width, size_t most,
                   BmChainRecord *record, BmError *error) {
    return bm_chain_visit(path, columns, width, most, add_to_record, record, error);
}
