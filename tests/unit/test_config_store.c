/* The settings of the store and of flow control, their several forms, and the cgroup's limit. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "config/cgroup.h"
#include "config/rules.h"
#include "support/unit.h"

#define PIB (GIB * MIB)
#define SAME_SETTING "; they are the same setting, so remove one of them\n"

static struct config *config;
static struct buffer problems;

static int enter_directory(void **state)
{
    char *directory = memory_strdup("/tmp/stoatmq-config-XXXXXX");
    *state = directory;
    clearenv();
    return mkdtemp(directory) ? chdir(directory) : -1;
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *walk)
{
    return remove(path);
}

static int remove_directory(void **state)
{
    config_free(config);
    buffer_free(&problems);
    int result = nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

static void write_file(const char *path, const char *text)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *folder = memory_format("%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
        free(folder);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

/* Uses up the variables that were set. */
static void load(const char *yaml, const char *toml, const char *expected_problems)
{
    static const char *const paths[] = {"a.yaml", "b.toml"};
    write_file(paths[0], yaml);
    write_file(paths[1], toml);
    config_free(config);
    problems.size = 0;
    config = config_load(paths, COUNT_OF(paths), &problems);
    clearenv();
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        remove(paths[i]);
    assert_slice_equal(buffer_slice(&problems), slice_of_text(expected_problems));
}

static void expect_warnings(const char *yaml, const char *toml, const char *expected)
{
    load(yaml, toml, expected);
    assert_non_null(config);
}

static void expect_valid(const char *yaml, const char *toml)
{
    expect_warnings(yaml, toml, "");
}

static void expect_errors(const char *yaml, const char *toml, const char *expected)
{
    load(yaml, toml, expected);
    assert_null(config);
}

static void set(const char *name, const char *value)
{
    assert_int_equal(setenv(name, value, true), 0);
}

static void expect_segment(const char *yaml, const char *toml, uint64_t size_bytes)
{
    expect_valid(yaml, toml);
    assert_int_equal(config->database.wal_segment_size_bytes, size_bytes);
}

static void expect_marks(uint64_t high_bytes, uint64_t low_bytes, uint64_t disk_bytes)
{
    assert_int_equal(config->flow.marks.memory_high_bytes, high_bytes);
    assert_int_equal(config->flow.marks.memory_low_bytes, low_bytes);
    assert_int_equal(config->flow.marks.disk_free_bytes, disk_bytes);
}

TEST(the_defaults_are_safe)
{
    expect_segment("", "", 256 * MIB);
    assert_string_equal(config->durable.path, "");
    assert_string_equal(config->meta.path, "");
    assert_int_equal(config->durable.segment_max_messages, 0);
    assert_int_equal(config->durable.flush.mode, FLUSH_ALWAYS);
    assert_int_equal(config->durable.flush.every_n, 1000);
    assert_int_equal(config->durable.flush.interval_ms, 100);
    assert_int_equal(config->durable.flush.ack_every_n, 10000);
    assert_true(config->durable.flush.ack_syncs_when_full);
    assert_int_equal(config->durable.quota.limit_bytes, 0);
    assert_int_equal(config->durable.quota.policy, BACKLOG_QUOTA_BLOCK);
    assert_true(config->durable.compaction.threshold == 0.5);
    assert_int_equal(config->durable.compaction.interval_s, 5);
    assert_true(config->durable.compaction.min_reclaim_ratio == 0.25);
    assert_int_equal(config->durable.compaction.min_reclaim_bytes, 64 * KIB);
    assert_int_equal(config->durable.compaction.step_messages, 100000);
    assert_int_equal(config->quota.policy, DISK_QUOTA_NONE);
    assert_int_equal(config->quota.limit_bytes, 0);
    assert_in_range(config->flow.marks.memory_high_bytes, 1,
                    MIN(GIB, cgroup_memory_limit_bytes("")));
    assert_int_equal(config->x_death_max_entries, 100);
}

static const char *const every_setting[][3] = {
    {"durable", "path", "/fast/wal"},
    {"durable", "segment_max_messages", "2"},
    {"durable", "flush_mode", "interval_ms"},
    {"durable", "flush_every_n", "3"},
    {"durable", "flush_interval_ms", "4"},
    {"durable", "ack_flush_every_n", "6"},
    {"durable", "ack_fsync_on_full", "false"},
    {"durable", "quota_bytes", "7MiB"},
    {"durable", "quota_policy", "reject-dlx"},
    {"durable", "partial_compaction_threshold", "0.75"},
    {"durable", "partial_compaction_interval_secs", "8"},
    {"durable", "partial_compaction_min_reclaim_ratio", "\"0.125\""},
    {"durable", "partial_compaction_min_reclaim_bytes", "9KiB"},
    {"durable", "remap_max_entries", "10"},
    {"meta", "path", "/safe/meta"},
    {"quota", "policy", "block"},
    {"quota", "limit_bytes", "11GiB"},
    {"flow", "memory_high_watermark_bytes", "13"},
    {"flow", "bytes_low_wm", "12"},
    {"flow", "disk_free_limit_bytes", "14"},
};

static void expect_every_setting(void)
{
    assert_string_equal(config->durable.path, "/fast/wal");
    assert_int_equal(config->durable.segment_max_messages, 2);
    assert_int_equal(config->durable.flush.mode, FLUSH_INTERVAL_MS);
    assert_int_equal(config->durable.flush.every_n, 3);
    assert_int_equal(config->durable.flush.interval_ms, 4);
    assert_int_equal(config->durable.flush.ack_every_n, 6);
    assert_false(config->durable.flush.ack_syncs_when_full);
    assert_int_equal(config->durable.quota.limit_bytes, 7 * MIB);
    assert_int_equal(config->durable.quota.policy, BACKLOG_QUOTA_REJECT_DLX);
    assert_true(config->durable.compaction.threshold == 0.75);
    assert_int_equal(config->durable.compaction.interval_s, 8);
    assert_true(config->durable.compaction.min_reclaim_ratio == 0.125);
    assert_int_equal(config->durable.compaction.min_reclaim_bytes, 9 * KIB);
    assert_int_equal(config->durable.compaction.step_messages, 10);
    assert_string_equal(config->meta.path, "/safe/meta");
    assert_int_equal(config->quota.policy, DISK_QUOTA_BLOCK);
    assert_int_equal(config->quota.limit_bytes, 11 * GIB);
    expect_marks(13, 12, 14);
    assert_int_equal(config->x_death_max_entries, 15);
}

TEST(every_setting_reaches_its_field_from_every_source)
{
    struct buffer yaml = {0};
    struct buffer toml = {0};
    buffer_printf(&yaml, "x_death_max_entries: 15\n");
    buffer_printf(&toml, "x_death_max_entries = 15\n");
    set("STOATMQ_X_DEATH_MAX_ENTRIES", "15");
    for (size_t i = 0; i < COUNT_OF(every_setting); i++) {
        const char *const *row = every_setting[i];
        if (i == 0 || strcmp(row[0], every_setting[i - 1][0]) != 0)
            buffer_printf(&yaml, "%s:\n", row[0]);
        buffer_printf(&yaml, "  %s: %s\n", row[1], row[2]);
        buffer_printf(&toml, "%s.%s = %s\n", row[0], row[1], row[2]);
        char *name = memory_format("STOATMQ_%s_%s", row[0], row[1]);
        set(name, row[2]);
        free(name);
    }
    put_u8(&yaml, '\0');
    put_u8(&toml, '\0');

    expect_valid("", "");
    expect_every_setting();
    expect_valid((const char *)yaml.data, "");
    expect_every_setting();
    expect_valid("", (const char *)toml.data);
    expect_every_setting();
    buffer_free(&yaml);
    buffer_free(&toml);
}

TEST(values_out_of_range_are_refused)
{
    expect_errors(
        "durable:\n"
        "  flush_mode: allways\n"
        "  segment_mb: 2049\n"
        "  ack_flush_every_n: 0\n"
        "  partial_compaction_threshold: 50\n"
        "flow: {bytes_high_wm: 0, disk_min_free_gb: 8589934593}\n",
        "x_death_max_entries = 0",
        "a.yaml:2: durable.flush_mode is \"allways\"; use always, every_n or interval_ms\n"
        "a.yaml:3: durable.segment_mb is \"2049\"; use a whole number from 1 to 2048\n"
        "a.yaml:4: durable.ack_flush_every_n is \"0\"; "
        "use a whole number from 1 to 2147483647\n"
        "a.yaml:5: durable.partial_compaction_threshold is \"50\"; "
        "use a fraction from 0 to 1, such as 0.5\n"
        "a.yaml:6: flow.bytes_high_wm is \"0\"; use a size from 1B to 8192PiB\n"
        "a.yaml:6: flow.disk_min_free_gb is \"8589934593\"; "
        "use a whole number from 0 to 8589934592\n"
        "b.toml:1: x_death_max_entries is \"0\"; "
        "use a whole number from 1 to 2147483647\n");
}

TEST(the_segment_size_has_two_forms)
{
    expect_segment("durable: {segment_mb: 8}", "", 8 * MIB);
    expect_segment("durable: {segment_mb: 2048}\ndatabase: {wal_segment_size: 2GiB}", "", 2 * GIB);
    expect_errors("database: {wal_segment_size: 4MiB}\nDurable: {segment_mb: 8}", "",
                  "a.yaml:2: Durable.segment_mb is 8MiB and database.wal_segment_size on line 1 "
                  "is 4MiB" SAME_SETTING);
}

TEST(only_what_is_not_given_follows_the_load)
{
    expect_valid("", "");
    assert_int_equal(config->database.brief_segment_bytes, 16 * MIB);
    assert_true(config->database.spaces_snapshots);
    expect_valid("durable: {segment_mb: 256}", "database.auto_snapshot_after_ops = 10000");
    assert_int_equal(config->database.brief_segment_bytes, 0);
    assert_false(config->database.spaces_snapshots);
}

TEST(a_later_source_wins_in_any_form)
{
    expect_segment("durable: {segment_mb: 8}", "database.wal_segment_size = '4MiB'", 4 * MIB);
    expect_segment("database: {wal_segment_size: 4MiB}", "durable.segment_mb = 8", 8 * MIB);
    set("STOATMQ_DATABASE_WAL_SEGMENT_SIZE", "2MiB");
    expect_segment("", "durable.segment_mb = 8", 2 * MIB);

    set("STOATMQ_FLOW_DISK_MIN_FREE_BYTES", "0");
    expect_valid("flow: {high_gb: 4, low_gb: 3, disk_min_free_gb: 2}",
                 "[flow]\nbytes_high_wm = 100\nbytes_low_wm = 50");
    expect_marks(100, 50, 0);
}

TEST(each_form_sets_its_mark)
{
    expect_valid("flow: {memory_high_watermark_bytes: 4MiB}", "");
    expect_marks(4 * MIB, 3 * MIB, GIB);
    expect_valid("flow: {high_gb: 8, disk_min_free_gb: 2}", "");
    expect_marks(8 * GIB, 6 * GIB, 2 * GIB);
    expect_valid("flow: {high_gb: 8, low_gb: 8, disk_min_free_gb: 0}", "");
    expect_marks(8 * GIB, 8 * GIB, 0);
    expect_valid("flow: {bytes_high_wm: 1, disk_min_free_bytes: 1}", "");
    expect_marks(1, 1, 1);
    expect_valid("flow: {bytes_high_wm: 8192PiB, disk_free_limit_bytes: 1PB}", "");
    expect_marks(8192 * PIB, 6144 * PIB, 1000000000000000);
}

TEST(within_a_source_the_gb_forms_come_first)
{
    expect_warnings(
        "flow:\n"
        "  high_gb: 4\n"
        "  bytes_high_wm: 1\n"
        "  memory_high_watermark_bytes: 4GiB\n"
        "  bytes_low_wm: 2GiB\n"
        "  low_gb: 2\n"
        "  disk_min_free_gb: 3\n"
        "  disk_min_free_bytes: 5\n",
        "",
        "a.yaml:3: warning: flow.bytes_high_wm has no effect while flow.high_gb is set\n"
        "a.yaml:8: warning: flow.disk_min_free_bytes has no effect while "
        "flow.disk_min_free_gb is set\n");
    expect_marks(4 * GIB, 2 * GIB, 3 * GIB);
}

TEST(other_forms_must_agree_even_if_a_later_source_replaces_them)
{
    set("STOATMQ_FLOW_DISK_FREE_LIMIT_BYTES", "0");
    set("STOATMQ_FLOW_DISK_MIN_FREE_BYTES", "5");
    expect_errors("flow:\n  high_gb: 2\n  memory_high_watermark_bytes: 2GB\n", "flow.high_gb = 3",
                  "a.yaml:3: flow.memory_high_watermark_bytes is 1953125KiB and flow.high_gb on "
                  "line 2 is 2GiB" SAME_SETTING
                  "environment: STOATMQ_FLOW_DISK_MIN_FREE_BYTES is 5B and "
                  "STOATMQ_FLOW_DISK_FREE_LIMIT_BYTES is 0" SAME_SETTING);
}

TEST(the_low_mark_is_not_above_the_high_one)
{
    expect_errors("flow: {low_gb: 3}", "flow.high_gb = 2",
                  "a.yaml:1: flow.low_gb is 3GiB and flow.high_gb on line 1 of b.toml is 2GiB; "
                  "use a low mark that is not above the high one\n");
}

TEST(one_mistake_makes_one_problem)
{
    expect_errors("flow: {memory_high_watermark_bytes: 2GiB, high_gb: x, low_gb: 3}\n"
                  "quota: {policy: warn, limit_bytes: 5G}",
                  "",
                  "a.yaml:1: flow.high_gb is \"x\"; use a whole number from 1 to 8589934592\n"
                  "a.yaml:2: quota.limit_bytes is \"5G\"; use a size from 0 to 8192PiB\n");
}

TEST(the_disk_quota_needs_a_policy_and_a_limit)
{
    expect_errors("quota: {policy: warn}", "",
                  "a.yaml:1: quota.policy is warn; set quota.limit_bytes above 0 as well\n");
    expect_errors("quota: {policy: block, limit_bytes: 0}", "",
                  "a.yaml:1: quota.policy is block; set quota.limit_bytes above 0 as well\n");
    expect_warnings("quota: {limit_bytes: 1}", "",
                    "a.yaml:1: warning: quota.limit_bytes has no effect while quota.policy is "
                    "none; use warn or block\n");
    expect_warnings("quota: {policy: warn}", "quota.limit_bytes = 1",
                    "b.toml:1: warning: quota.limit_bytes is in bytes, and an empty store may be "
                    "over it; did you mean a unit, such as GiB?\n");
    expect_valid("quota: {policy: warn}", "quota.limit_bytes = 65536");
}

static void derive_marks(uint64_t memory_limit_bytes)
{
    config_free(config);
    config = memory_zalloc(sizeof *config);
    struct config_draft draft;
    config_draft_init(&draft, config, &problems);
    config_rules_derive_marks(&draft, memory_limit_bytes);
    config_draft_free(&draft);
}

TEST(the_default_marks_respect_a_memory_limit)
{
    derive_marks(UINT64_MAX);
    expect_marks(GIB, 768 * MIB, GIB);
    derive_marks(2 * GIB);
    expect_marks(GIB, 768 * MIB, GIB);
    derive_marks(500 * MIB);
    expect_marks(300 * MIB, 225 * MIB, GIB);
}

TEST(the_tightest_v2_limit_along_the_path_counts)
{
    write_file("v2/proc/self/cgroup", "0::/a/b:c/d\n");
    write_file("v2/sys/fs/cgroup/a/b:c/d/memory.max", "max\n");
    write_file("v2/sys/fs/cgroup/a/b/memory.max", "1\n");
    assert_int_equal(cgroup_memory_limit_bytes("v2"), UINT64_MAX);
    write_file("v2/sys/fs/cgroup/a/memory.max", "2000\n");
    write_file("v2/sys/fs/cgroup/a/b:c/memory.max", "3000\n");
    assert_int_equal(cgroup_memory_limit_bytes("v2"), 2000);
    write_file("v2/sys/fs/cgroup/a/b:c/d/memory.max", "1000\n");
    assert_int_equal(cgroup_memory_limit_bytes("v2"), 1000);
}

TEST(v1_follows_the_memory_controller)
{
    write_file("v1/proc/self/cgroup", "5:cpu:/other\n4:blkio,memory:/a/b\n0::/\n");
    write_file("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    write_file("v1/sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
    write_file("v1/sys/fs/cgroup/memory/a/memory.limit_in_bytes", "4096\n");
    assert_int_equal(cgroup_memory_limit_bytes("v1"), 4096);
}

TEST(a_containers_limit_is_at_the_top_of_its_mount)
{
    write_file("box/sys/fs/cgroup/memory.max", "1000\n");
    write_file("box/sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
    write_file("box/proc/self/cgroup", "0::/\n");
    assert_int_equal(cgroup_memory_limit_bytes("box"), 1000);
    write_file("box/proc/self/cgroup", "4:memory:/docker/abc\n");
    assert_int_equal(cgroup_memory_limit_bytes("box"), 2000);
}

TEST(what_cannot_be_read_is_no_limit)
{
    assert_int_equal(cgroup_memory_limit_bytes("odd"), UINT64_MAX);
    write_file("odd/proc/self/cgroup", "\nnoise\n4:memory\n0::/a");
    write_file("odd/sys/fs/cgroup/memory.max", "");
    write_file("odd/sys/fs/cgroup/a/memory.max", "12x\n");
    assert_int_equal(cgroup_memory_limit_bytes("odd"), UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_are_safe),
        cmocka_unit_test(every_setting_reaches_its_field_from_every_source),
        cmocka_unit_test(values_out_of_range_are_refused),
        cmocka_unit_test(the_segment_size_has_two_forms),
        cmocka_unit_test(only_what_is_not_given_follows_the_load),
        cmocka_unit_test(a_later_source_wins_in_any_form),
        cmocka_unit_test(each_form_sets_its_mark),
        cmocka_unit_test(within_a_source_the_gb_forms_come_first),
        cmocka_unit_test(other_forms_must_agree_even_if_a_later_source_replaces_them),
        cmocka_unit_test(the_low_mark_is_not_above_the_high_one),
        cmocka_unit_test(one_mistake_makes_one_problem),
        cmocka_unit_test(the_disk_quota_needs_a_policy_and_a_limit),
        cmocka_unit_test(the_default_marks_respect_a_memory_limit),
        cmocka_unit_test(the_tightest_v2_limit_along_the_path_counts),
        cmocka_unit_test(v1_follows_the_memory_controller),
        cmocka_unit_test(a_containers_limit_is_at_the_top_of_its_mount),
        cmocka_unit_test(what_cannot_be_read_is_no_limit),
    };
    return cmocka_run_group_tests(tests, enter_directory, remove_directory);
}
