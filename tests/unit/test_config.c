/* config_load on real files, in a temporary directory. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <uchar.h>
#include <unistd.h>

#include "base/memory.h"
#include "config/config.h"
#include "support/unit.h"

static const char *const paths[] = {"a.yaml", "b.yml"};

static int enter_directory(void **state)
{
    char *directory = memory_strdup("/tmp/stoatmq-config-XXXXXX");
    *state = directory;
    clearenv();
    return mkdtemp(directory) ? chdir(directory) : -1;
}

static int remove_directory(void **state)
{
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        remove(paths[i]);
    int result = rmdir(*state);
    free(*state);
    return result;
}

static void write_file(const char *path, struct slice bytes)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes.data, 1, bytes.size, file), bytes.size);
    assert_int_equal(fclose(file), 0);
}

static struct config *load_files(size_t count)
{
    struct buffer problems = {0};
    struct config *config = config_load(paths, count, &problems);
    assert_slice_equal(buffer_slice(&problems), SLICE(""));
    assert_non_null(config);
    return config;
}

static struct config *load(const char *yaml)
{
    write_file(paths[0], slice_of_text(yaml));
    return load_files(1);
}

static void expect_file_problems(const char *const *files, size_t count, const char *expected)
{
    struct buffer problems = {0};
    assert_null(config_load(files, count, &problems));
    assert_slice_equal(buffer_slice(&problems), slice_of_text(expected));
    buffer_free(&problems);
}

static void expect_byte_problems(struct slice bytes, const char *expected)
{
    write_file(paths[0], bytes);
    expect_file_problems(paths, 1, expected);
}

static void expect_problems(const char *yaml, const char *expected)
{
    expect_byte_problems(slice_of_text(yaml), expected);
}

static void expect_data_dir(struct slice bytes, const char *expected)
{
    write_file(paths[0], bytes);
    struct config *config = load_files(1);
    assert_string_equal(config->database.data_dir, expected);
    config_free(config);
}

static void expect_listener(const struct config *config, size_t index, const char *name,
                            const char *host, uint64_t port)
{
    assert_true(index < config->listeners.count);
    assert_string_equal(config->listeners.items[index].name, name);
    assert_string_equal(config->listeners.items[index].host, host);
    assert_int_equal(config->listeners.items[index].port, port);
}

TEST(without_a_file_the_defaults_apply)
{
    struct config *config = load_files(0);
    assert_string_equal(config->database.data_dir, "./data");
    assert_int_equal(config->database.wal_segment_size_bytes, 256 * MIB);
    assert_int_equal(config->database.wal_segment_count, 64);
    assert_int_equal(config->database.auto_snapshot_after_ops, 10000);
    assert_int_equal(config->listeners.count, 1);
    expect_listener(config, 0, "amqp", "0.0.0.0", 5672);
    assert_int_equal(config->vhosts.count, 1);
    assert_string_equal(config->vhosts.items[0].name, "/");
    assert_int_equal(config->heartbeat.server_interval_ms, 30000);
    assert_int_equal(config->heartbeat.timeout_ms, 60000);
    assert_int_equal(config->amqp.max_message_size_bytes, 128 * MIB);
    assert_int_equal(config->logs.level, LOGGER_INFO);
    assert_int_equal(config->logs.format, LOGGER_JSON);
    config_free(config);
}

static void expect_usual_data_dir(const char *expected)
{
    struct config *config = load_files(0);
    assert_string_equal(config->database.data_dir, expected);
    config_free(config);
}

TEST(without_paths_the_first_usual_file_is_read_alone)
{
    write_file("cometmq.yaml", SLICE("database: {data_dir: comet}"));
    expect_usual_data_dir("comet");
    expect_data_dir(SLICE(""), "./data");

    write_file("stoatmq.yaml", SLICE("logs: {level: warn}"));
    expect_usual_data_dir("./data");
    assert_int_equal(remove("stoatmq.yaml"), 0);

    assert_int_equal(symlink("gone.yaml", "stoatmq.yaml"), 0);
    expect_file_problems(NULL, 0,
                         "stoatmq.yaml: cannot read the file: No such file or directory\n");
    assert_int_equal(remove("stoatmq.yaml"), 0);
    assert_int_equal(remove("cometmq.yaml"), 0);
}

TEST(every_setting_reaches_its_field)
{
    struct config *config = load("database:\n"
                                 "  data_dir: /srv/mq\n"
                                 "  wal_segment_size: 2GiB\n"
                                 "  wal_segment_count: 3\n"
                                 "  auto_snapshot_after_ops: 4\n"
                                 "listeners:\n"
                                 "  - {name: a, port: 1}\n"
                                 "  - {name: b, port: 65535, host: '::1'}\n"
                                 "vhosts: [name: shop, name: Shop]\n"
                                 "heartbeat: {server_interval: 1s, timeout: 1500ms}\n"
                                 "amqp: {max_message_size: 1GiB}\n"
                                 "logs: {level: trace, format: plain}\n");
    assert_string_equal(config->database.data_dir, "/srv/mq");
    assert_int_equal(config->database.wal_segment_size_bytes, 2 * GIB);
    assert_int_equal(config->database.wal_segment_count, 3);
    assert_int_equal(config->database.auto_snapshot_after_ops, 4);
    expect_listener(config, 0, "a", "0.0.0.0", 1);
    expect_listener(config, 1, "b", "::1", 65535);
    assert_int_equal(config->vhosts.count, 2);
    assert_string_equal(config->vhosts.items[1].name, "Shop");
    assert_int_equal(config->heartbeat.server_interval_ms, 1000);
    assert_int_equal(config->heartbeat.timeout_ms, 1500);
    assert_int_equal(config->amqp.max_message_size_bytes, GIB);
    assert_int_equal(config->logs.level, LOGGER_TRACE);
    assert_int_equal(config->logs.format, LOGGER_PLAIN);
    config_free(config);
}

TEST(later_files_merge_maps_and_replace_lists)
{
    write_file(paths[0], SLICE("logs: {level: warn, format: plain}\n"
                               "heartbeat: {server_interval: 2m}\n"
                               "listeners: [{name: a, host: h, port: 1}, {name: b, port: 2}]"));
    write_file(paths[1], SLICE("logs: {level: error}\n"
                               "heartbeat: {timeout: 5m}\n"
                               "listeners: [{name: b, port: 3}]"));
    struct config *config = load_files(2);
    assert_int_equal(config->logs.level, LOGGER_ERROR);
    assert_int_equal(config->logs.format, LOGGER_PLAIN);
    assert_int_equal(config->listeners.count, 1);
    expect_listener(config, 0, "b", "0.0.0.0", 3);
    config_free(config);
}

TEST(case_quotes_and_spaces_do_not_matter)
{
    struct config *config = load("LOGS: {Level: ' Debug '}\n"
                                 "Listeners: [{NAME: ' Mine', ' port ': \"5673\\t\"}]\n"
                                 "database: {wal_segment_count: !!str 7}");
    assert_int_equal(config->logs.level, LOGGER_DEBUG);
    expect_listener(config, 0, "Mine", "0.0.0.0", 5673);
    assert_int_equal(config->database.wal_segment_count, 7);
    config_free(config);
}

TEST(empty_files_sections_and_documents_set_nothing)
{
    expect_data_dir(SLICE(""), "./data");
    expect_data_dir(SLICE("# nothing\n"), "./data");
    expect_data_dir(SLICE("database:\n#  data_dir: x\n"), "./data");
    expect_data_dir(SLICE("---\n---\ndatabase: {data_dir: x}\n---\n"), "x");
}

TEST(files_from_windows_read_the_same)
{
    static const char16_t text[] = u"\uFEFFdatabase:\r\n  data_dir: é€🐿\r\n";
    expect_data_dir(SLICE("\uFEFFdatabase:\r\n  data_dir: é€🐿\r\n"), "é€🐿");
    for (size_t first = 0; first < 2; first++) {
        struct buffer big = {0};
        struct buffer little = {0};
        for (size_t i = first; text[i]; i++) {
            put_be16(&big, text[i]);
            put_be16(&little, __builtin_bswap16(text[i]));
        }
        expect_data_dir(buffer_slice(&big), "é€🐿");
        expect_data_dir(buffer_slice(&little), "é€🐿");
        buffer_free(&big);
        buffer_free(&little);
    }
}

TEST(no_break_spaces_are_spaces_except_inside_a_value)
{
    expect_data_dir(SLICE("database:\n\u00A0\u00A0data_dir:\u00A0x:\u00A0y\u00A0\n"), "x:\u00A0y");
}

TEST(other_encodings_are_refused_with_their_line)
{
    expect_problems("logs:\n# caf\xE9\n",
                    "a.yaml:2: not valid UTF-8; save the file as UTF-8 text\n");
    expect_byte_problems(SLICE("\xFF\xFE\n\0\0\xD8#\0"),
                         "a.yaml:2: not valid UTF-16; save the file as UTF-8 text\n");
    expect_byte_problems(SLICE("logs:\n\n\0"),
                         "a.yaml:3: not valid YAML: control characters are not allowed\n");
}

TEST(own_keys_beat_merged_ones_and_earlier_merges_beat_later_ones)
{
    struct config *config = load("listeners:\n"
                                 "  - &a {name: a, host: one, port: &port 1}\n"
                                 "  - &b {name: b, host: two, port: *port}\n"
                                 "  - &c {Name: c, <<: [*b, *a], PORT: 3}\n"
                                 "  - {<<: *c, name: d, host: four}\n");
    expect_listener(config, 1, "b", "two", 1);
    expect_listener(config, 2, "c", "two", 3);
    expect_listener(config, 3, "d", "four", 3);
    config_free(config);
}

TEST(every_problem_of_every_file_is_reported_as_spelled)
{
    write_file(paths[0], SLICE("Logs:\n"
                               "  LEVEL: loud\n"
                               "database:\n"
                               "  wal_segment_size: 1023KiB\n"
                               "  data_dir: ~/mq\n"));
    write_file(paths[1], SLICE("logs: {level: info}\n"
                               "amqp: {max_message_size: 1025MiB}\n"
                               "listeners:\n"
                               "  - port: 65536\n"));
    expect_file_problems(
        paths, 2,
        "a.yaml:2: Logs.LEVEL is \"loud\"; use trace, debug, info, warn or error\n"
        "a.yaml:4: database.wal_segment_size is \"1023KiB\"; "
        "use a size from 1MiB to 2GiB, such as 256MiB\n"
        "a.yaml:5: database.data_dir is \"~/mq\"; "
        "use a path of 1 to 4000 bytes, with no leading ~\n"
        "b.yml:2: amqp.max_message_size is \"1025MiB\"; "
        "use a size from 1B to 1GiB, such as 128MiB\n"
        "b.yml:4: listeners[0].port is \"65536\"; use a whole number from 1 to 65535\n"
        "b.yml:4: listeners[0].name is missing; use a name of 1 to 255 bytes, on one line\n");
}

TEST(unknown_keys_point_to_the_nearest_known_one)
{
    expect_problems(
        "listener: []\n"
        "logs: {levle: info}\n"
        "data_dir: x\n"
        "logs.format: plain\n"
        "amqp: {heartbeat: 1s}\n"
        "listeners: [{name: a, port: 1, colour: red}]\n",
        "a.yaml:1: listener is not a setting; did you mean listeners?\n"
        "a.yaml:2: logs.levle is not a setting; did you mean level?\n"
        "a.yaml:3: data_dir is not a setting; did you mean data_dir, nested under database?\n"
        "a.yaml:4: logs.format is not a setting; did you mean format, nested under logs?\n"
        "a.yaml:5: amqp.heartbeat is not a setting; did you mean heartbeat, at the top level?\n"
        "a.yaml:6: listeners[0].colour is not a setting; "
        "use name, host, port, tls, cert_path, key_path or client_ca_path\n");
}

TEST(values_of_the_wrong_shape_are_refused)
{
    expect_problems(
        "logs: {format: [json], level: }\n"
        "amqp: 5\n"
        "listeners: []\n"
        "vhosts: [shop]\n"
        "database: {wal_segment_count: {a: b}}\n",
        "a.yaml:1: logs.format is a list of 1 item; use json or plain\n"
        "a.yaml:1: logs.level has no value; use trace, debug, info, warn or error\n"
        "a.yaml:2: amqp is \"5\"; use a map with max_message_size\n"
        "a.yaml:3: listeners is a list of 0 items; "
        "use a list of 1 to 64 maps with name, host, port, tls, cert_path, key_path or "
        "client_ca_path\n"
        "a.yaml:4: vhosts[0] is \"shop\"; use a map with name\n"
        "a.yaml:5: database.wal_segment_count is a map; use a whole number from 1 to 1000000\n");
    expect_problems("hello", "a.yaml:1: the top level is a text of 5 bytes; use a map with "
                             "database, durable, meta, quota, flow, x_death_max_entries, "
                             "listeners, network, vhosts, heartbeat, amqp, stomp, streams, admin, "
                             "metrics, security, acl, logs, cluster, keycloak, routes or kete\n");
}

TEST(repeated_keys_are_refused_in_any_case)
{
    expect_problems("logs:\n  level: info\n  Level: info\nlogs:\n",
                    "a.yaml:3: logs.Level is repeated; it is also on line 2\n"
                    "a.yaml:4: logs is repeated; it is also on line 1\n");
    expect_problems("logs:\n  <<: {level: info, level: warn}\n  <<: {}\n",
                    "a.yaml:3: << is repeated; merge several maps with <<: [*a, *b]\n"
                    "a.yaml:2: logs.level is repeated; it is also on line 2\n");
}

TEST(names_are_unique)
{
    expect_problems("vhosts:\n- name: a\n- name: ' a'\n"
                    "listeners:\n- {name: x, port: 1}\n- {name: x, port: 2}\n",
                    "a.yaml:3: vhosts[1].name is \"a\", as is vhosts[0].name on line 2; "
                    "use a different one for each\n"
                    "a.yaml:6: listeners[1].name is \"x\", as is listeners[0].name on line 5; "
                    "use a different one for each\n");
}

static bool is_accepted(char *yaml)
{
    write_file(paths[0], slice_of_text(yaml));
    free(yaml);
    struct buffer problems = {0};
    struct config *config = config_load(paths, 1, &problems);
    bool is_loaded = config != NULL;
    config_free(config);
    buffer_free(&problems);
    return is_loaded;
}

TEST(a_vhost_name_has_1_to_255_bytes)
{
    assert_true(is_accepted(memory_format("vhosts: [name: '%0255d']", 1)));
    assert_false(is_accepted(memory_format("vhosts: [name: 'é%0254d']", 1)));
    assert_false(is_accepted(memory_format("vhosts: [name: '']")));
}

static bool is_host(const char *host)
{
    return is_accepted(memory_format("listeners: [{name: a, port: 1, host: '%s'}]", host));
}

TEST(a_host_is_an_address_or_a_name)
{
    assert_true(is_host("127.0.0.1") && is_host("::") && is_host("mq-1.example."));
    static const char *const others[] = {
        "", "127.0.0", "256.0.0.1", "[::1]", "localhost:5672", "a..b", "-a", "a b", "*",
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(is_host(others[i]));
}

static bool can_share_a_port(const char *a, const char *b)
{
    return is_accepted(memory_format(
        "listeners: [{name: a, port: 1, host: '%s'}, {name: b, port: 1, host: '%s'}]", a, b));
}

TEST(listeners_do_not_share_an_address)
{
    assert_true(can_share_a_port("127.0.0.1", "127.0.0.2"));
    assert_true(can_share_a_port("0.0.0.0", "::1"));
    assert_false(can_share_a_port("::1", "0:0::1"));
    assert_false(can_share_a_port("::1", "::"));
    assert_false(can_share_a_port("localhost", "LocalHost"));
    expect_problems("listeners:\n- {name: a, port: 1}\n- {name: b, port: 1, host: 127.0.0.1}\n",
                    "a.yaml:3: listeners[1].port is 1 on 127.0.0.1, which listeners[0].port "
                    "on line 2 takes on 0.0.0.0; use another port or host\n");
}

TEST(the_heartbeat_interval_fits_the_protocol)
{
    assert_true(is_accepted(memory_strdup("heartbeat: {server_interval: 65535s, timeout: 1d}")));
    assert_false(is_accepted(memory_strdup("heartbeat: {server_interval: 65536s, timeout: 1d}")));
    expect_problems("heartbeat: {server_interval: 1500ms, timeout: 5s}",
                    "a.yaml:1: heartbeat.server_interval is \"1500ms\"; "
                    "use whole seconds with a unit from 0 to 65535s, such as 30s\n");
}

TEST(the_heartbeat_timeout_is_longer_than_the_interval)
{
    expect_problems("heartbeat:\n  server_interval: 5s\n  Timeout: 5s\n",
                    "a.yaml:3: heartbeat.Timeout is 5s and heartbeat.server_interval is 5s; "
                    "use a timeout longer than the interval\n");
    expect_problems("heartbeat:\n  server_interval: 90s\n",
                    "a.yaml:2: the default heartbeat.timeout is 1m and heartbeat.server_interval "
                    "is 90s; use a timeout longer than the interval\n");
}

TEST(a_heartbeat_timeout_needs_an_interval_unless_a_later_file_removes_it)
{
    expect_problems("heartbeat:\n  server_interval: 0\n  timeout: 5s\n",
                    "a.yaml:3: heartbeat.timeout has no effect while heartbeat.server_interval "
                    "is 0; remove one of them\n");
    write_file(paths[0], SLICE("heartbeat: {server_interval: 1s, timeout: 5s}"));
    write_file(paths[1], SLICE("heartbeat: {server_interval: 0}"));
    struct config *config = load_files(2);
    assert_int_equal(config->heartbeat.server_interval_ms, 0);
    config_free(config);
}

TEST(a_users_text_stays_on_one_short_line)
{
    expect_problems("logs: {format: \"a\\nb\\0c\\e\", \"x\\ry\": 1}",
                    "a.yaml:1: logs.format is \"a\\x0ab\\x00c\\x1b\"; use json or plain\n"
                    "a.yaml:1: logs.x\\x0dy is not a setting; use level or format\n");
    char *yaml = memory_format("logs: {format: %05000d}", 0);
    char *problem = memory_format("a.yaml:1: logs.format is \"%080d...\"; use json or plain\n", 0);
    expect_problems(yaml, problem);
    free(problem);
    free(yaml);
}

TEST(syntax_errors_name_their_cause)
{
    expect_problems("logs:\n\tlevel: info\n",
                    "a.yaml:2: not valid YAML: a tab; indent with spaces\n");
    expect_problems("```yaml\nlogs:\n```\n",
                    "a.yaml:1: not valid YAML: a stray `; remove it, or quote the value\n");
    expect_problems("logs:\n  level: 'info\n\n",
                    "a.yaml:4: not valid YAML: found unexpected end of stream, "
                    "while scanning a quoted scalar from line 2\n");
}

TEST(yaml_that_would_be_misread_is_refused)
{
    expect_problems("database: {data_dir: !env DIR}",
                    "a.yaml:1: the tag !env is not supported; write the value itself\n");
    expect_problems("logs:\n---\namqp:\n",
                    "a.yaml:2: a second YAML document; remove the \"---\" or use two files\n");
    expect_problems("[a]: b", "a.yaml:1: a key must be a word\n");
    expect_problems("logs: {<<: info}", "a.yaml:1: << takes a map or a list of maps\n");
}

TEST(aliases_need_a_finished_anchor)
{
    expect_problems("logs: &logs\n  <<: *logs\namqp: *nothing\n",
                    "a.yaml:2: the alias *logs is inside the value that it stands for\n"
                    "a.yaml:3: the alias *nothing has no anchor of that name before it\n");
}

TEST(alias_expansion_is_limited)
{
    struct buffer yaml = {0};
    buffer_printf(&yaml, "- &a0 x\n");
    for (int i = 0; i < 64; i++)
        buffer_printf(&yaml, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    expect_byte_problems(buffer_slice(&yaml), "a.yaml:16: more than 100000 keys and values, "
                                              "counting what aliases stand for\n");
    buffer_free(&yaml);
}

TEST(depth_and_size_are_limited)
{
    struct buffer yaml = {0};
    memset(buffer_extend(&yaml, MIB), '[', MIB);
    expect_byte_problems(buffer_slice(&yaml), "a.yaml:1: nested more than 32 levels deep\n");
    put_u8(&yaml, '[');
    expect_byte_problems(buffer_slice(&yaml), "a.yaml: the file is larger than 1MiB\n");
    buffer_free(&yaml);
}

TEST(files_that_cannot_be_read_are_named)
{
    static const char *const files[] = {"gone\n.yaml", "folder.yaml", "a.json"};
    assert_int_equal(mkdir(files[1], 0700), 0);
    expect_file_problems(files, COUNT_OF(files),
                         "gone\\x0a.yaml: cannot read the file: No such file or directory\n"
                         "folder.yaml: cannot read the file: Is a directory\n"
                         "a.json: unknown format; "
                         "use a file whose name ends in .yaml, .yml, .toml or .properties\n");
    assert_int_equal(rmdir(files[1]), 0);
}

/* Under the sanitizers, this finds the leaks and overruns of the error paths. */
TEST(a_damaged_file_gives_a_config_or_problems)
{
    static const char original[] = "listeners:\n- &a {name: a, port: 1}\n- {<<: [*a], name: b}\n"
                                   "vhosts: [name: '/']\nheartbeat:\n  timeout: !!str 1m30s\n";
    static const char noise[] = "&*a<:-[]{},'\"!?|#\n\t 0\xFF";
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char yaml[sizeof original];
        memcpy(yaml, original, sizeof yaml);
        for (int i = 0; i <= round % 3; i++)
            yaml[unit_random(&seed, sizeof yaml - 1)] = noise[unit_random(&seed, sizeof noise)];
        remove(paths[0]); /* some file systems flush a file that is truncated and rewritten */
        write_file(paths[0], slice_of(yaml, sizeof yaml - 1));

        struct buffer problems = {0};
        struct config *config = config_load(paths, 1, &problems);
        assert_true(config ? problems.size == 0
                           : slice_starts_with(buffer_slice(&problems), SLICE("a.yaml:")));
        config_free(config);
        buffer_free(&problems);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_file_the_defaults_apply),
        cmocka_unit_test(without_paths_the_first_usual_file_is_read_alone),
        cmocka_unit_test(every_setting_reaches_its_field),
        cmocka_unit_test(later_files_merge_maps_and_replace_lists),
        cmocka_unit_test(case_quotes_and_spaces_do_not_matter),
        cmocka_unit_test(empty_files_sections_and_documents_set_nothing),
        cmocka_unit_test(files_from_windows_read_the_same),
        cmocka_unit_test(no_break_spaces_are_spaces_except_inside_a_value),
        cmocka_unit_test(other_encodings_are_refused_with_their_line),
        cmocka_unit_test(own_keys_beat_merged_ones_and_earlier_merges_beat_later_ones),
        cmocka_unit_test(every_problem_of_every_file_is_reported_as_spelled),
        cmocka_unit_test(unknown_keys_point_to_the_nearest_known_one),
        cmocka_unit_test(values_of_the_wrong_shape_are_refused),
        cmocka_unit_test(repeated_keys_are_refused_in_any_case),
        cmocka_unit_test(names_are_unique),
        cmocka_unit_test(a_vhost_name_has_1_to_255_bytes),
        cmocka_unit_test(a_host_is_an_address_or_a_name),
        cmocka_unit_test(listeners_do_not_share_an_address),
        cmocka_unit_test(the_heartbeat_interval_fits_the_protocol),
        cmocka_unit_test(the_heartbeat_timeout_is_longer_than_the_interval),
        cmocka_unit_test(a_heartbeat_timeout_needs_an_interval_unless_a_later_file_removes_it),
        cmocka_unit_test(a_users_text_stays_on_one_short_line),
        cmocka_unit_test(syntax_errors_name_their_cause),
        cmocka_unit_test(yaml_that_would_be_misread_is_refused),
        cmocka_unit_test(aliases_need_a_finished_anchor),
        cmocka_unit_test(alias_expansion_is_limited),
        cmocka_unit_test(depth_and_size_are_limited),
        cmocka_unit_test(files_that_cannot_be_read_are_named),
        cmocka_unit_test(a_damaged_file_gives_a_config_or_problems),
    };
    return cmocka_run_group_tests(tests, enter_directory, remove_directory);
}
