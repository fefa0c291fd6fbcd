/* Each run is a child process with a real command line, so that it can be signalled and its output read. */
#include "runtime/base/file_uses.h"
#include "runtime/run/folder.h"
#include "tests/support/mock_sampler.h"
#include "tests/support/scratch.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

typedef struct {
    int status; /* The exit status, or minus the signal. */
    const char *out, *err;
} Result;

static int run_child(BmArena *arena, Mock mock, const char *arguments, rlim_t file_limit) {
    wordexp_t words;
    if (!freopen("out", "w", stdout) || !freopen("err", "w", stderr) ||
        wordexp(bm_format(arena, "mock %s", arguments), &words, WRDE_NOCMD) != 0 ||
        (file_limit && setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_limit, file_limit}) != 0))
        return EXIT_FAILURE;
    bm_track_files();
    BmRunOptions options;
    BmCommand command = {.name = "mock", .options = bm_run_options(arena, &options)};
    BM_PUSH(arena, options.files, (BmRunFile){"model.bmod", "source", strlen("source"), NULL});
    BmSampler sampler = mock_sampler(arena, &mock);
    BmExit status;
    if (bm_parse_options(arena, &command, (int)words.we_wordc, words.we_wordv, NULL, &status))
        status = bm_run_command(&command, &sampler, &options);
    fflush(NULL);
    return status;
}

/* Returns once the run and any process that it left behind have ended, and so closed the pipe. */
static Result run_limited(BmArena *arena, Mock mock, const char *arguments, rlim_t file_limit) {
    int ends[2], status;
    fflush(NULL);
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (!child)
        _exit(run_child(arena, mock, arguments, file_limit));
    close(ends[1]);
    assert_int_equal(read(ends[0], &status, 1), 0);
    close(ends[0]);
    waitpid(child, &status, 0);
    return (Result){WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), scratch_read(arena, "out"),
                    scratch_read(arena, "err")};
}

static Result run(BmArena *arena, Mock mock, const char *arguments, int status) {
    Result result = run_limited(arena, mock, arguments, 0);
    if (result.status != status)
        fail_msg("'%s' ended with %d, not %d: %s", arguments, result.status, status, result.err);
    return result;
}

static const char *chain_text(BmArena *arena, const char *folder, size_t number) {
    return scratch_read(arena, bm_chain_path(arena, folder, number, "csv"));
}

static const char *first_row(const char *text) {
    return strstr(text, "unit metric\n") + strlen("unit metric\n");
}

static void assert_same_chains(BmArena *arena, const char *a, const char *b) {
    for (size_t number = 1; number <= 4; number++)
        assert_true(strcmp(chain_text(arena, a, number), chain_text(arena, b, number)) == 0);
}

/* The file ends with a whole row, and its header counts the rows. */
static size_t count_whole_rows(const char *text) {
    size_t count = 0;
    for (const char *c = first_row(text); *c && *c != '#'; c++)
        count += *c == '\n';
    assert_int_equal(text[strlen(text) - 1], '\n');
    assert_int_equal(strtoul(strstr(text, "num_samples = ") + strlen("num_samples = "), NULL, 10), count);
    return count;
}

static const char *summarise_folders(BmArena *arena, const char *first, const char *second) {
    BmPosterior posterior;
    BmSummary summary;
    BmError error;
    if (!bm_load_runs(arena, (const char *[]){first, second}, second ? 2 : 1, 2, &posterior, &error) ||
        !bm_summarise(arena, &posterior, 2, &summary, &error))
        return bm_format(arena, "%s", error.message);
    BmJson json = {.out = fopen("summary", "w")};
    bm_json_begin_object(&json, NULL);
    bm_summary_json(&json, &summary);
    bm_json_end_object(&json);
    fclose(json.out);
    return scratch_read(arena, "summary");
}

/* NaN for null. */
static double figure(BmArena *arena, const char *json, const char *name, const char *key) {
    const char *entry = strstr(json, bm_format(arena, "\"%s\": {", name));
    assert_non_null(entry);
    const char *text = strstr(entry, bm_format(arena, "\"%s\": ", key)) + strlen(key) + 4;
    return *text == 'n' ? NAN : strtod(text, NULL);
}

static void chains_differ_from_each_other_but_not_with_threads_or_company(void **state) {
    const char *whole = run(*state, (Mock){0}, "--seed 1 --draws 300 --threads 1 -o one --json", 0).out;
    assert_string_equal(run(*state, (Mock){0}, "--seed 1 --draws 300 --threads 4 -o four --json", 0).out,
                        whole);
    assert_same_chains(*state, "one", "four");
    assert_string_not_equal(first_row(chain_text(*state, "one", 1)), first_row(chain_text(*state, "one", 2)));
    run(*state, (Mock){0}, "--seed 1 --draws 300 --chains 3 --first-chain 2 -o split -q", 0);
    run(*state, (Mock){0}, "--seed 1 --draws 300 --chains 1 -o alone -q", 0);
    assert_string_equal(summarise_folders(*state, "alone", "split"), whole);
    assert_string_equal(run(*state, (Mock){0}, "--seed 1 --draws 300 --chains 1 -o split -q", 0).out, "");
    assert_same_chains(*state, "one", "split");
    assert_mentions(summarise_folders(*state, "one", "four"), "cannot count twice");
}

static void files_are_in_column_order_and_summaries_use_labels(void **state) {
    const char *json = run(*state, (Mock){0}, "--seed 1 -o run --json", 0).out;
    const char *text = chain_text(*state, "run", 1);
    assert_mentions(text, "__,x.1,m.1.1,m.2.1,m.1.2,m.2.2,m.1.3,m.2.3,coin\n");
    assert_mentions(first_row(text), ",11,nan,1");
    assert_int_equal(count_whole_rows(text), 1000);
    assert_near(figure(*state, json, "m[left,3]", "mean"), 13, 0.001);
    assert_near(figure(*state, json, "m[right,2]", "mean"), 22, 0.001);
    assert_near(figure(*state, json, "x[1]", "sd"), 1, 0.05);
    assert_near(figure(*state, json, "coin", "heads"), 0.25, 0.03);
    assert_near(figure(*state, json, "z[1]", "mean"), 0.5, 0.04);
    assert_null(strstr(json, "m[right,1]"));
    assert_string_equal(summarise_folders(*state, "run", NULL), json);
    assert_string_equal(scratch_read(*state, "run/model.bmod"), "source");
}

static void keep_and_thin_choose_among_the_same_draws(void **state) {
    run(*state, (Mock){.width = 1001}, "--seed 1 --warmup 2 --draws 1 --keep z,x -o third -q", 0);
    run(*state, (Mock){.width = 1001}, "--seed 1 --warmup 0 --draws 1 --thin 3 --keep z,x -o thin -q", 0);
    assert_string_equal(first_row(chain_text(*state, "thin", 1)), first_row(chain_text(*state, "third", 1)));
    assert_mentions(chain_text(*state, "thin", 1), "x.1001,z.1,z.2\n");
    const char *table = run(*state, (Mock){.width = 1001}, "--seed 1 --warmup 0 --draws 50 -o big", 0).out;
    assert_mentions(table, "1001 means");
    assert_null(strstr(chain_text(*state, "big", 1), "x.1"));
    assert_mentions(run(*state, (Mock){0}, "--keep coim", 2).err, "did you mean 'coin'");
}

static void a_run_grows_until_it_converges_or_spends_its_budget(void **state) {
    const char *json = run(*state, (Mock){.correlation = 0.9}, "--seed 1 --json", 0).out;
    assert_mentions(json, "\"converged\": true");
    assert_null(strstr(json, "\"draws\": 1000,"));
    assert_true(figure(*state, json, "x[1]", "ess_bulk") >= 400 &&
                figure(*state, json, "x[1]", "rhat") < 1.01);
    Result result = run(*state, (Mock){.correlation = 0.999}, "--seed 1 --max-draws 2500", 3);
    assert_mentions(result.out, "4 chains of 2500 draws: not converged");
    assert_mentions(result.err, "disagree about x[1]");
    assert_mentions(run(*state, (Mock){.correlation = 0.999}, "--seed 1 --draws 500", 0).err,
                    "disagree about x[1]");
}

static void stuck_chains_are_flagged_and_true_constants_are_not(void **state) {
    const Mock mocks[] = {{.stuck_together = true}, {.stuck_apart = true}};
    for (size_t i = 0; i < BM_COUNT(mocks); i++) {
        Result result = run(*state, mocks[i], "--seed 1 --max-draws 1000 --json", 3);
        assert_mentions(result.err, "warning: x[1] is stuck");
        assert_true(figure(*state, result.out, "x[1]", "ess_bulk") <= 4);
        assert_true(figure(*state, result.out, "x[1]", "rhat") > 2);
        assert_true(isnan(figure(*state, result.out, "m[left,1]", "rhat")));
    }
    assert_mentions(run(*state, (Mock){.labels_stuck = true}, "--seed 1 --max-draws 1000", 3).err,
                    "z[1] is stuck");
    assert_string_equal(run(*state, (Mock){0}, "--seed 1 --keep m,z", 0).err, "");
}

static void the_samplers_troubles_reach_the_user(void **state) {
    assert_mentions(run(*state, (Mock){.diverge_at = 1500}, "--seed 1", 3).err,
                    "4 of 4000 draws were divergent");
    run(*state, (Mock){.diverge_at = 500}, "--seed 1", 0);
    assert_mentions(run(*state, (Mock){.warning = "beware"}, "--seed 1 -o run", 3).err,
                    "warning: beware\nnot conv");
    assert_mentions(summarise_folders(*state, "run", NULL), "\"warnings\": [\"beware\"]");
    assert_mentions(run(*state, (Mock){.fail_at = 1101}, "--threads 1 -o failed", 1).err,
                    "chain 1: the mock failed");
    assert_int_equal(count_whole_rows(chain_text(*state, "failed", 1)), 100);
}

static void a_folder_is_not_overwritten_or_mixed_by_accident(void **state) {
    run(*state, (Mock){0}, "--seed 1 --draws 20 -o run -q", 0);
    const char *before = chain_text(*state, "run", 1);
    assert_mentions(run(*state, (Mock){0}, "--seed 1 --draws 20 -o run", 1).err,
                    "chain-1.csv exists already");
    assert_mentions(run(*state, (Mock){.width = 2}, "--first-chain 5 -o run", 1).err, "another model");
    assert_mentions(run(*state, (Mock){.width = 2}, "-o run --resume", 1).err, "cannot resume");
    assert_mentions(run(*state, (Mock){0}, "--seed 2 -o run --resume", 1).err, "--seed 1");
    assert_mentions(run(*state, (Mock){0}, "--draws 10 -o run --resume", 1).err, "20 draws already");
    run(*state, (Mock){0}, "--resume", 2);
    assert_string_equal(chain_text(*state, "run", 1), before);
    run(*state, (Mock){0}, "--seed 1 --draws 20 --chains 2 -o run --overwrite -q", 0);
    assert_int_equal(bm_list_chains(*state, "run").count, 2);
    scratch_write("model.bmod", "the user's own");
    assert_mentions(run(*state, (Mock){0}, "-o .", 1).err, "would replace ./model.bmod");
    assert_mentions(run(*state, (Mock){0}, "-o . --overwrite", 1).err, "would replace ./model.bmod");
    scratch_write("run/run.json", "{\"mine\": 1}");
    assert_mentions(run(*state, (Mock){0}, "-o run --overwrite", 1).err, "not part of a run");
}

static void overwriting_keeps_the_old_run_until_the_new_one_has_draws(void **state) {
    const char *old = run(*state, (Mock){0}, "--seed 1 --draws 20 -o run --json", 0).out;
    const char *command = "--seed 2 --draws 30 -o run --overwrite --json";
    const size_t failures[] = {1, 1000, 1010};
    for (size_t i = 0; i < BM_COUNT(failures); i++) {
        run(*state, (Mock){.width = 2, .fail_at = failures[i]}, command, 1);
        assert_string_equal(summarise_folders(*state, "run", NULL), old);
    }
    Mock interrupted = {.width = 2, .signal = SIGINT, .signal_at = 5};
    assert_mentions(run(*state, interrupted, "--first-chain 2 --chains 1 -o run --overwrite", 130).err,
                    "still holds the earlier run");
    assert_string_equal(summarise_folders(*state, "run", NULL), old);
    const char *fresh = run(*state, (Mock){.width = 2}, command, 0).out;
    assert_string_equal(summarise_folders(*state, "run", NULL), fresh);
}

/* The second process finds the folder as it was before the first replaced its chains. */
static void a_stale_manifest_costs_no_process_its_fresh_chains(void **state) {
    const char *common = "--seed 1 --draws 20 --overwrite -q";
    run(*state, (Mock){0}, bm_format(*state, "%s -o whole", common), 0);
    run(*state, (Mock){.width = 2}, bm_format(*state, "%s --chains 6 -o run", common), 0);
    const char *stale = scratch_read(*state, "run/run.json");
    run(*state, (Mock){0}, bm_format(*state, "%s --chains 2 --first-chain 1 -o run", common), 0);
    scratch_write("run/run.json", stale);
    run(*state, (Mock){0}, bm_format(*state, "%s --chains 2 --first-chain 3 -o run", common), 0);
    assert_same_chains(*state, "whole", "run");
    assert_int_equal(bm_list_chains(*state, "run").count, 4);
    assert_string_equal(summarise_folders(*state, "run", NULL), summarise_folders(*state, "whole", NULL));
}

static void missing_and_foreign_chains_are_named(void **state) {
    run(*state, (Mock){0}, "--seed 1 --draws 1000 -o run -q", 0);
    run(*state, (Mock){.width = 2}, "--seed 1 --draws 1000 -o other -q", 0);
    assert_int_equal(unlink("run/chain-4.csv"), 0);
    assert_int_equal(rename("other/chain-2.csv", "run/chain-2.csv"), 0);
    const char *json = summarise_folders(*state, "run", NULL);
    assert_mentions(json, "\"converged\": false, \"chains\": 2");
    assert_mentions(json, "2 of the run's 4 chains are missing (2, 4)");
    assert_mentions(json, "run/chain-2.csv belongs to another run");
}

static void results_do_not_need_the_checkpoints(void **state) {
    const char *json = run(*state, (Mock){.warning = "beware"}, "--seed 1 --draws 50 -o run --json", 0).out;
    for (size_t number = 1; number <= 4; number++)
        assert_int_equal(unlink(bm_chain_path(*state, "run", number, "state")), 0);
    assert_string_equal(summarise_folders(*state, "run", NULL), json);
    assert_int_equal(truncate("run/chain-2.summary", 100), 0);
    assert_mentions(summarise_folders(*state, "run", NULL), "chain-2.summary is missing or damaged");
}

static void a_kill_between_results_and_checkpoint_loses_no_progress(void **state) {
    run(*state, (Mock){0}, "--seed 1 --draws 50 --chains 1 -o run -q", 0);
    const char *whole = summarise_folders(*state, "run", NULL);
    assert_int_equal(rename("run/chain-1.summary", "run/chain-1.summary.new"), 0);
    run(*state, (Mock){.fail_at = 1}, "--chains 1 -o run --resume -q", 0);
    assert_string_equal(summarise_folders(*state, "run", NULL), whole);
}

static void a_quiet_run_warns_as_a_loud_one_does(void **state) {
    const Mock mocks[] = {{0},
                          {.correlation = 0.9},
                          {.correlation = 0.999},
                          {.stuck_apart = true},
                          {.stuck_together = true},
                          {.labels_stuck = true},
                          {.diverge_at = 1500}};
    for (size_t i = 0; i < BM_COUNT(mocks); i++) {
        Result quiet = run(*state, mocks[i], "--seed 1 --draws 1000 -o run --overwrite -q", 0);
        assert_string_equal(quiet.out, "");
        assert_string_equal(quiet.err, run(*state, mocks[i], "--seed 1 --draws 1000", 0).err);
        assert_int_equal(*quiet.err != '\0', i > 0);
    }
}

static void a_long_wide_run_thins_what_it_stores(void **state) {
    Mock mock = {.width = 300, .correlation = 0.999, .diverge_at = 1001};
    const char *command = "--seed 1 --max-draws 8000 --threads 1 --json -o";
    const char *json = run(*state, mock, bm_format(*state, "%s whole", command), 3).out;
    assert_mentions(json, "\"draws\": 2000,");
    assert_string_equal(summarise_folders(*state, "whole", NULL), json);
    run(*state, mock, "--seed 1 --draws 2000 --thin 4 --chains 1 -o thin -q", 0);
    assert_true(!strcmp(first_row(chain_text(*state, "whole", 1)), first_row(chain_text(*state, "thin", 1))));

    mock.signal = SIGINT;
    mock.signal_at =
        5003; /* Chain 1 has finished the last stage, and chain 3 has yet to be thinned for it. */
    run(*state, mock, bm_format(*state, "%s broken", command), 130);
    mock.signal_at = 0;
    assert_string_equal(run(*state, mock, bm_format(*state, "%s broken --resume", command), 3).out, json);
    assert_same_chains(*state, "whole", "broken");
    assert_mentions(run(*state, mock, "--draws 2010 -o broken --resume", 0).out, "4 chains of 2010 draws");
}

static void long_arrays_fold_to_a_line_after_the_single_numbers(void **state) {
    const char *table = run(*state, (Mock){.width = 60, .stuck_apart = true}, "--seed 1 --draws 500", 0).out;
    const char *coin = strstr(table, "\ncoin "), *m = strstr(table, "\nm[left,1]"),
               *x = strstr(table, "\nx[");
    assert_true(coin && coin < m && m < x);
    const char *line = bm_strndup(*state, x + 1, strcspn(x + 1, "\n"));
    assert_mentions(line, "60 means");
    assert_mentions(line, "! stuck");
    assert_null(strstr(table, "x[2]"));
    assert_mentions(run(*state, (Mock){.width = 60}, "--seed 1 --draws 500 --all", 0).out, "x[60]");
    assert_mentions(run(*state, (Mock){.width = 25}, "--seed 1 --draws 500", 0).out, "x[25]");
}

static void a_run_that_changed_its_plan_resumes_with_the_new_one(void **state) {
    Mock mock = {.correlation = 0.9, .has_bad_plan = true};
    Result whole = run(*state, mock, "--seed 1 --threads 1 --json -o whole", 0);
    assert_mentions(whole.err, "the plan 'bad' went badly, so the run begins again with 'good'");
    Mock breaking = mock;
    breaking.signal = SIGINT;
    breaking.signal_at = 1700;
    run(*state, breaking, "--seed 1 --threads 1 --json -o broken", 130);
    assert_string_equal(run(*state, mock, "-o broken --resume --json", 0).out, whole.out);
    assert_same_chains(*state, "whole", "broken");
    assert_mentions(run(*state, mock, "--seed 1 --draws 1000", 0).err, "disagree about x[1]");
}

static void a_plan_has_a_second_chance_unless_it_showed_a_fault(void **state) {
    Mock mock = {.correlation = 0.5, .has_bad_plan = true, .repeats = true};
    assert_mentions(run(*state, mock, "--seed 1 --threads 1", 0).err, "again with a longer warm-up");
    assert_mentions(run(*state, mock, "--seed 1 --threads 1 --warmup 500", 0).err, "again with 'good'");
    mock.diverge_at = 1100;
    assert_mentions(run(*state, mock, "--seed 1 --threads 1", 3).err, "again with 'good'");
}

static void a_run_that_was_stopped_as_it_began_again_resumes(void **state) {
    Mock mock = {.correlation = 0.5, .has_bad_plan = true, .repeats = true};
    Result whole = run(*state, mock, "--seed 1 --threads 1 --json -o whole", 0);
    Mock breaking = mock;
    breaking.signal = SIGKILL;
    breaking.signal_at = 1;
    run(*state, breaking, "--seed 1 --threads 1 --json -o broken", -SIGKILL);
    assert_string_equal(run(*state, mock, "-o broken --resume --json", 0).out, whole.out);
    assert_same_chains(*state, "whole", "broken");
}

static void a_resumed_run_equals_an_unbroken_one(void **state) {
    const char *lengths[] = {"--draws 2500", ""};
    const struct {
        int signal, status;
        size_t at;
    } breaks[] = {{SIGINT, 130, 300}, {SIGTERM, 130, 1700}, {SIGINT, 130, 2501}, {SIGKILL, -SIGKILL, 2900}};
    for (size_t i = 0; i < BM_COUNT(lengths); i++) {
        const char *command = bm_format(*state, "--seed 1 %s --threads 1 --json --overwrite -o", lengths[i]);
        Mock mock = {.correlation = 0.9};
        const char *whole = run(*state, mock, bm_format(*state, "%s whole", command), 0).out;
        for (size_t j = 0; j < BM_COUNT(breaks); j++) {
            mock = (Mock){.correlation = 0.9, .signal = breaks[j].signal, .signal_at = breaks[j].at};
            const char *broken = bm_format(*state, "broken-%zu-%zu", i, j);
            Result result = run(*state, mock, bm_format(*state, "%s %s", command, broken), breaks[j].status);
            size_t n_rows = count_whole_rows(chain_text(*state, broken, 2));
            if (result.status > 0) {
                assert_int_equal(n_rows, breaks[j].at > 1000 ? breaks[j].at - 1000 : 0);
                assert_string_equal(summarise_folders(*state, broken, NULL), result.out);
            }
            const char *resume = bm_format(*state, "-o %s --resume --json", broken);
            assert_string_equal(run(*state, (Mock){.correlation = 0.9}, resume, 0).out, whole);
            assert_same_chains(*state, "whole", broken);
        }
    }
}

static void a_full_disk_or_a_damaged_checkpoint_loses_nothing(void **state) {
    run(*state, (Mock){0}, "--seed 1 --draws 3000 -o whole -q", 0);
    Result result = run_limited(*state, (Mock){0}, "--seed 1 --draws 3000 --threads 1 -o full -q", 200000);
    assert_int_equal(result.status, 1);
    assert_mentions(result.err, "cannot write full/chain-1.csv");
    assert_true(count_whole_rows(chain_text(*state, "full", 1)) > 0);
    run(*state, (Mock){0}, "-o full --resume -q", 0);
    assert_same_chains(*state, "whole", "full");

    run(*state, (Mock){0}, "--seed 1 --draws 1000 -o short -q", 0);
    assert_int_equal(truncate("short/chain-3.state", 300), 0);
    run(*state, (Mock){0}, "--draws 3000 -o short --resume -q", 0);
    assert_same_chains(*state, "whole", "short");
}

static void a_torn_row_is_ignored_and_trimmed(void **state) {
    const char *json = run(*state, (Mock){0}, "--seed 1 --draws 20 -o run --json", 0).out;
    const char *text = chain_text(*state, "run", 1);
    scratch_write("run/chain-1.csv",
                  bm_format(*state, "%.*s0,0,0,3,0,0,0,10000", (int)(strstr(text, "#\n# End") - text), text));
    assert_string_equal(summarise_folders(*state, "run", NULL), json);
    assert_true(bm_chain_trim("run/chain-1.csv"));
    assert_string_equal(chain_text(*state, "run", 1), text);
    scratch_write("run/run.json", "{\"format\": 3}");
    assert_mentions(summarise_folders(*state, "run", NULL), "from a later bmod");
}

static void awkward_names_become_distinct_plain_columns(void **state) {
    const BmQuantity quantities[] = {
        {.name = "a.b"}, {.name = "a_b"}, {.name = "=1,2"}, {.name = "lp__"}, {.name = "σ"}};
    const BmStorage storage[] = {BM_KEPT, BM_KEPT, BM_KEPT, BM_KEPT, BM_KEPT};
    BmSelection selection = bm_select(*state, quantities, storage, BM_COUNT(quantities));
    assert_mentions(bm_chain_columns(*state, &selection).header, "energy__,a_b_2,a_b,_1_2,lp_,σ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(chains_differ_from_each_other_but_not_with_threads_or_company),
        scratch_test(files_are_in_column_order_and_summaries_use_labels),
        scratch_test(keep_and_thin_choose_among_the_same_draws),
        scratch_test(a_run_grows_until_it_converges_or_spends_its_budget),
        scratch_test(stuck_chains_are_flagged_and_true_constants_are_not),
        scratch_test(the_samplers_troubles_reach_the_user),
        scratch_test(a_folder_is_not_overwritten_or_mixed_by_accident),
        scratch_test(overwriting_keeps_the_old_run_until_the_new_one_has_draws),
        scratch_test(a_stale_manifest_costs_no_process_its_fresh_chains),
        scratch_test(missing_and_foreign_chains_are_named),
        scratch_test(results_do_not_need_the_checkpoints),
        scratch_test(a_kill_between_results_and_checkpoint_loses_no_progress),
        scratch_test(a_quiet_run_warns_as_a_loud_one_does),
        scratch_test(a_long_wide_run_thins_what_it_stores),
        scratch_test(long_arrays_fold_to_a_line_after_the_single_numbers),
        scratch_test(a_run_that_changed_its_plan_resumes_with_the_new_one),
        scratch_test(a_run_that_was_stopped_as_it_began_again_resumes),
        scratch_test(a_plan_has_a_second_chance_unless_it_showed_a_fault),
        scratch_test(a_resumed_run_equals_an_unbroken_one),
        scratch_test(a_full_disk_or_a_damaged_checkpoint_loses_nothing),
        scratch_test(a_torn_row_is_ignored_and_trimmed),
        scratch_test(awkward_names_become_distinct_plain_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
