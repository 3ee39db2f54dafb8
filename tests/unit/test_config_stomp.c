/* The settings of STOMP and TLS, and their three sources: YAML, TOML and the environment. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "config/config.h"
#include "support/unit.h"

#define PEM "-----BEGIN PRIVATE KEY-----\nc2VjcmV0\n-----END PRIVATE KEY-----"

static struct config *config;
static struct buffer problems;

static int enter_directory(void **state)
{
    char *directory = memory_strdup("/tmp/stoatmq-config-XXXXXX");
    *state = directory;
    clearenv();
    return mkdtemp(directory) ? chdir(directory) : -1;
}

static int remove_directory(void **state)
{
    config_free(config);
    buffer_free(&problems);
    int result = rmdir(*state);
    free(*state);
    return result;
}

/* Either text may be NULL. Uses up the variables that were set. */
static void load(const char *yaml, const char *toml)
{
    const char *const names[] = {"a.yaml", "b.toml"};
    const char *const texts[] = {yaml, toml};
    const char *paths[COUNT_OF(names)] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!texts[i])
            continue;
        FILE *file = fopen(names[i], "we");
        assert_non_null(file);
        fputs(texts[i], file);
        assert_int_equal(fclose(file), 0);
        paths[count++] = names[i];
    }
    config_free(config);
    problems.size = 0;
    config = config_load(paths, count, &problems);
    clearenv();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        remove(names[i]);
}

static void expect_warnings(const char *yaml, const char *toml, const char *expected)
{
    load(yaml, toml);
    assert_slice_equal(buffer_slice(&problems), slice_of_text(expected));
    assert_non_null(config);
}

static void expect_valid(const char *yaml, const char *toml)
{
    expect_warnings(yaml, toml, "");
}

static void expect_errors(const char *yaml, const char *toml, const char *expected)
{
    load(yaml, toml);
    assert_slice_equal(buffer_slice(&problems), slice_of_text(expected));
    assert_null(config);
}

static void set(const char *name, const char *value)
{
    assert_int_equal(setenv(name, value, true), 0);
}

TEST(the_defaults_are_kubemqs)
{
    expect_valid(NULL, NULL);
    const struct stomp_config *stomp = &config->stomp;
    assert_false(stomp->enable);
    assert_string_equal(stomp->bind, "0.0.0.0");
    assert_int_equal(stomp->port, 61613);
    assert_int_equal(stomp->tls_port, 61614);
    assert_int_equal(stomp->ws_port, 0);
    assert_int_equal(stomp->ws_origins.count, 0);
    assert_int_equal(stomp->default_pattern, STOMP_DEFAULT_EVENTS);
    assert_int_equal(stomp->sub_buff_size, 100);
    assert_int_equal(stomp->max_connections, 1000);
    assert_int_equal(stomp->max_body_size_bytes, 104857600);
    assert_int_equal(stomp->heartbeat_ms, 10000);
    assert_int_equal(stomp->queue_ack_timeout_s, 30);
    assert_int_equal(stomp->rpc_timeout_s, 30);
    assert_int_equal(stomp->rpc_max_pending, 1024);
    assert_int_equal(config->streams.max_age_ms, 7 * 86400000);
    assert_int_equal(config->streams.max_size_bytes, 0);
    assert_int_equal(config->admin.listener.port, 15672);
    assert_string_equal(config->security.key.data, "");
    assert_string_equal(config->security.anonymous_user, "");
    assert_string_equal(config->listeners.items[0].cert_path, "");
}

static void expect_the_sample(void)
{
    const struct stomp_config *stomp = &config->stomp;
    assert_true(stomp->enable);
    assert_int_equal(stomp->port, 0);
    assert_int_equal(stomp->tls_port, 2);
    assert_int_equal(stomp->default_pattern, STOMP_DEFAULT_STORE);
    assert_int_equal(stomp->sub_buff_size, 3);
    assert_int_equal(stomp->max_connections, 4);
    assert_int_equal(stomp->max_body_size_bytes, 5 * KIB);
    assert_int_equal(stomp->heartbeat_ms, 6);
    assert_int_equal(stomp->queue_ack_timeout_s, 7);
    assert_int_equal(stomp->rpc_timeout_s, 8);
    assert_int_equal(stomp->rpc_max_pending, 9);
    assert_string_equal(config->security.cert.filename, "cert.pem");
    assert_string_equal(config->security.key.data, PEM);
    assert_string_equal(config->security.ca.filename, "ca.pem");
}

TEST(every_source_reaches_every_field)
{
    expect_valid("stomp: {enable: yes, port: '', tls_port: 2, default_pattern: store,\n"
                 "  sub_buff_size: 3, max_connections: 4, max_body_size: 5KiB, heartbeat_ms: 6,\n"
                 "  queue_ack_timeout_seconds: 7, rpc_timeout_seconds: 8, rpc_max_pending: 9}\n"
                 "security:\n  cert: {filename: cert.pem}\n  ca: {filename: ca.pem}\n"
                 "  key:\n    data: |\n      -----BEGIN PRIVATE KEY-----\n      c2VjcmV0\n"
                 "      -----END PRIVATE KEY-----\n",
                 NULL);
    expect_the_sample();

    expect_valid(NULL,
                 "[Connectors.Stomp]\nEnable = true\nPort = \"\"\nTlsPort = \"2\"\n"
                 "DefaultPattern = \"store\"\nSubBuffSize = 3\nMaxConnections = 4\n"
                 "MaxBodySize = 5_120\nHeartbeatMs = 6\nQueueAckTimeoutSeconds = 7\n"
                 "RpcTimeoutSeconds = 8\nRpcMaxPending = 9\n"
                 "[Security.Cert]\nFilename = 'cert.pem'\n[Security.Ca]\nFilename = 'ca.pem'\n"
                 "[Security.Key]\nData = \"\"\"\n" PEM "\n\"\"\"\n");
    expect_the_sample();

    static const char *const values[][2] = {
        {"ENABLE", "1"},
        {"PORT", ""},
        {"TLS_PORT", "\"2\""},
        {"DEFAULT_PATTERN", "Store\r"},
        {"SUB_BUFF_SIZE", "3"},
        {"MAX_CONNECTIONS", "4"},
        {"MAX_BODY_SIZE", "5120"},
        {"HEARTBEAT_MS", "6"},
        {"QUEUE_ACK_TIMEOUT_SECONDS", "7"},
        {"RPC_TIMEOUT_SECONDS", "8"},
        {"RPC_MAX_PENDING", "9"},
    };
    for (int is_native = 0; is_native < 2; is_native++) {
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            char *name =
                memory_format("%s_STOMP_%s", is_native ? "STOATMQ" : "CONNECTORS", values[i][0]);
            set(name, values[i][1]);
            free(name);
        }
        set(is_native ? "STOATMQ_SECURITY_CERT_FILENAME" : "SECURITY_CERT_FILENAME", "cert.pem");
        set(is_native ? "STOATMQ_SECURITY_KEY_DATA" : "SECURITY_KEY_DATA", PEM "\n");
        set(is_native ? "STOATMQ_SECURITY_CA_FILENAME" : "SECURITY_CA_FILENAME", "ca.pem");
        expect_valid(NULL, NULL);
        expect_the_sample();
    }
}

TEST(later_files_beat_earlier_ones_and_the_environment_beats_both)
{
    set("CONNECTORS_STOMP_RPC_MAX_PENDING", "3");
    set("STOATMQ_STOMP_HEARTBEAT_MS", "4");
    set("CONNECTORS_STOMP_HEARTBEAT_MS", "3");
    expect_warnings("stomp: {sub_buff_size: 1, max_connections: 1, rpc_max_pending: 1}",
                    "[stomp]\nmax_connections = 2\nrpc_max_pending = 2",
                    "environment: warning: STOATMQ_STOMP_HEARTBEAT_MS overrides "
                    "CONNECTORS_STOMP_HEARTBEAT_MS\n");
    assert_int_equal(config->stomp.sub_buff_size, 1);
    assert_int_equal(config->stomp.max_connections, 2);
    assert_int_equal(config->stomp.rpc_max_pending, 3);
    assert_int_equal(config->stomp.heartbeat_ms, 4);
}

static bool is_accepted(const char *key, const char *value)
{
    char *yaml = memory_format("stomp: {enable: true, %s: %s}", key, value);
    load(yaml, NULL);
    free(yaml);
    return config != NULL;
}

TEST(each_range_has_its_ends)
{
    /* The key, two values that are allowed, and two that are not. */
    static const char *const cases[][5] = {
        {"port", "1", "65535", "0", "65536"},
        {"tls_port", "''", "65535", "-1", "tls"},
        {"ws_port", "''", "1", "0", "null"},
        {"default_pattern", "queues", "none", "commands", "''"},
        {"sub_buff_size", "1", "10000", "0", "10001"},
        {"max_connections", "0", "2147483647", "-1", "2147483648"},
        {"max_body_size", "1", "1GiB", "0", "1073741825"},
        {"heartbeat_ms", "0", "2147483647", "-1", "10s"},
        {"queue_ack_timeout_seconds", "1", "2147483647", "0", "1.5"},
        {"rpc_timeout_seconds", "1", "2147483647", "0", "''"},
        {"rpc_max_pending", "1", "2147483647", "0", "2147483648"},
        {"ws_origins", "[]", "'app://a, http://b'", "{a: b}", "['*']"},
        {"ws_origins", "['http://[::1]:1']", "['http://a:65535']", "[a.example]", "['http://a/b']"},
        {"ws_origins", "['http://a-b']", "['http://1.2.3.4']", "['http://a:0']", "['http://[::1']"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t j = 1; j < COUNT_OF(cases[i]); j++) {
            if (is_accepted(cases[i][0], cases[i][j]) != (j < 3))
                fail_msg("%s: %s", cases[i][0], cases[i][j]);
        }
    }
}

TEST(origins_are_kept_as_a_browser_sends_them)
{
    set("STOATMQ_STOMP_WS_ORIGINS", "HTTPS://App.Example.com:443/, http://a:443,");
    expect_valid("stomp: {enable: true, ws_origins: [http://replaced]}", NULL);
    assert_int_equal(config->stomp.ws_origins.count, 2);
    assert_string_equal(config->stomp.ws_origins.items[0].origin, "https://app.example.com");
    assert_string_equal(config->stomp.ws_origins.items[1].origin, "http://a:443");
}

TEST(stomps_values_are_judged_only_if_it_ends_up_enabled)
{
    static const char yaml[] = "stomp: {port: 5672, tls_port: 0, ws_origins: [x]}";
    set("CONNECTORS_STOMP_SUB_BUFF_SIZE", "many");
    expect_valid(yaml, NULL);
    set("CONNECTORS_STOMP_ENABLE", "false");
    expect_valid(yaml, "stomp.enable = true");

    set("CONNECTORS_STOMP_SUB_BUFF_SIZE", "many");
    expect_errors(
        yaml, "stomp.enable = true",
        "a.yaml:1: stomp.tls_port is \"0\"; use a port from 1 to 65535, or \"\" for none\n"
        "a.yaml:1: stomp.ws_origins[0] is \"x\"; "
        "use an origin such as https://app.example.com, with no path or *\n"
        "environment: CONNECTORS_STOMP_SUB_BUFF_SIZE is \"many\"; "
        "use a whole number from 1 to 10000\n"
        "a.yaml:1: stomp.port is 5672 on 0.0.0.0, which the default listener takes on "
        "0.0.0.0; use another port or host\n");
    expect_errors("stomp: {enable: maybe, prot: 1}", NULL,
                  "a.yaml:1: stomp.enable is \"maybe\"; use true or false\n"
                  "a.yaml:1: stomp.prot is not a setting; did you mean port?\n");
}

TEST(ports_differ)
{
    expect_errors("stomp: {enable: true, port: 61614}", NULL,
                  "a.yaml:1: stomp.port is 61614 on 0.0.0.0, which the default stomp.tls_port "
                  "takes on 0.0.0.0; use another port or host\n");
    set("CONNECTORS_STOMP_PORT", "2");
    expect_errors("listeners: [{name: a, port: 1}]",
                  "stomp = {enable = true, ws_port = 2}\nadmin.port = 1",
                  "b.toml:1: stomp.ws_port is 2 on 0.0.0.0, which CONNECTORS_STOMP_PORT takes on "
                  "0.0.0.0; use another port or host\n"
                  "b.toml:2: admin.port is 1 on 0.0.0.0, which listeners[0].port on line 1 of "
                  "a.yaml takes on 0.0.0.0; use another port or host\n");
    expect_valid("stomp: {enable: true, bind: 127.0.0.1}\nadmin: {bind: 127.0.0.2, port: 61613}",
                 NULL);
}

TEST(stomp_needs_a_port)
{
    set("CONNECTORS_STOMP_TLS_PORT", "");
    expect_errors("stomp: {enable: true, port: ''}", NULL,
                  "a.yaml:1: stomp.port and CONNECTORS_STOMP_TLS_PORT are both \"\"; "
                  "give one of them a port, or disable STOMP\n");
    expect_valid("stomp: {enable: true, port: '', tls_port: '', ws_port: 1}", NULL);
    expect_warnings("stomp: {enable: true, port: ''}", NULL,
                    "a.yaml:1: warning: stomp.port is \"\" and the TLS port has no certificate, so "
                    "STOMP is served only at /ws on the admin port; "
                    "set security.cert and security.key\n");
}

TEST(certificates_and_keys_go_together)
{
    expect_errors("listeners:\n- {name: a, port: 1, tls: true}\n"
                  "- {name: b, port: 2, tls: true, cert_path: c}\n"
                  "- {name: c, port: 3, key_path: k, client_ca_path: c}\n"
                  "- {name: d, port: 4, tls: true, cert_path: c, key_path: k}\n"
                  "security: {cert: {filename: c}}",
                  NULL,
                  "a.yaml:2: listeners[0].tls is true; set cert_path and key_path as well\n"
                  "a.yaml:3: listeners[1].tls is true; set key_path as well\n"
                  "a.yaml:6: security.cert.filename is set without a key; "
                  "set security.key.filename or .data as well\n"
                  "a.yaml:4: warning: listeners[2].key_path has no effect without tls: true; "
                  "this listener is not encrypted\n");
    set("SECURITY_CA_FILENAME", "ca.pem");
    expect_errors(NULL, NULL,
                  "environment: SECURITY_CA_FILENAME is set without a certificate; "
                  "set security.cert.filename or .data as well\n");
}

TEST(the_anonymous_user_must_exist)
{
    expect_valid("security: {anonymous_user: guest}", NULL);
    expect_errors("security: {anonymous_user: ann}", NULL,
                  "a.yaml:1: security.anonymous_user is \"ann\", who is not a user; "
                  "use guest, or \"\" for nobody\n");
}

static void expect_no_secret(const char *yaml, const char *toml)
{
    load(yaml, toml);
    assert_true(problems.size > 0);
    assert_null(memmem(problems.data, problems.size, "c2Vj", strlen("c2Vj")));
}

TEST(no_problem_shows_a_key)
{
    set("SECURITY_KEY_DATA", PEM);
    expect_no_secret(NULL, NULL);
    set("SECURITY_KEY_DATA", "c2VjcmV0");
    expect_no_secret(NULL, NULL);
    set("SECURITY_KEY_DTAA", "c2VjcmV0");
    expect_no_secret(NULL, NULL);
    set("SECURITY_KEY_FILENAME", PEM);
    expect_no_secret(NULL, NULL);
    expect_no_secret("security: {key: c2VjcmV0}", NULL);
    expect_no_secret("security: {key: {-----BEGIN PRIVATE KEY----- c2VjcmV0}}", NULL);
    expect_no_secret("security: {key: {filename: -----BEGIN PRIVATE KEY----- c2VjcmV0}}", NULL);
    expect_no_secret("security:\n  key:\n    data: |\n" PEM, NULL);
    expect_no_secret(NULL, "[Security.Key]\nData = " PEM);
    expect_no_secret(NULL, "[Security.Key]\nData = \"" PEM "\"");
}

TEST(unknown_variables_are_warnings)
{
    set("STOATMQ_PORT", "tcp://10.0.0.1:5672");
    set("STOATMQ_ADMIN_PORT", "tcp://10.0.0.2:15672");
    set("CONNECTORS_STOMP_ENABLED", "true");
    set("CONNECTORS_STOMP_BIND", "::1");
    set("SECURITY_PROTOCOL", "someone else's");
    set("stoatmq_logs_level", "debug");
    expect_warnings(NULL, NULL,
                    "environment: warning: STOATMQ_ADMIN_PORT is the address of a service, "
                    "and is ignored\n"
                    "environment: warning: STOATMQ_PORT is not a setting, and is ignored\n"
                    "environment: warning: CONNECTORS_STOMP_ENABLED is not a setting, "
                    "and is ignored; did you mean CONNECTORS_STOMP_ENABLE?\n"
                    "environment: warning: CONNECTORS_STOMP_BIND is not a setting, "
                    "and is ignored; did you mean STOATMQ_STOMP_BIND?\n");
    assert_int_equal(config->logs.level, LOGGER_DEBUG);
}

TEST(toml_has_the_native_sections)
{
    expect_valid(NULL, "vhosts = [{name = 'a = b'}, {name = \"c\\\"#\"}]\n"
                       "[[listeners]]\nname = 'a'\nport = 1\n[[listeners]]\nname = 'b'\nport = 2\n"
                       "[stomp]\nws_origins = [\n  'http://a', # it's first\n  'http://b',\n]\n");
    assert_string_equal(config->vhosts.items[0].name, "a = b");
    assert_string_equal(config->vhosts.items[1].name, "c\"#");
    assert_int_equal(config->listeners.items[1].port, 2);
    assert_int_equal(config->stomp.ws_origins.count, 2);
    expect_valid(NULL, "");
}

TEST(toml_as_people_write_it_reads_the_same)
{
    expect_valid(NULL,
                 "\uFEFF[connectors.STOMP]\r\n\u00A0enable\u00A0=\u00A0True # on\r\n"
                 "maxbodysize = 2 MiB\r\nDefault_Pattern = queues\r\n[streams]\r\nmax_age = 1h");
    assert_true(config->stomp.enable);
    assert_int_equal(config->stomp.max_body_size_bytes, 2 * MIB);
    assert_int_equal(config->stomp.default_pattern, STOMP_DEFAULT_QUEUES);
    assert_int_equal(config->streams.max_age_ms, 3600000);
    expect_valid(NULL, "# From an old Mac\r[stomp]\renable = on\r");
    assert_true(config->stomp.enable);
}

TEST(only_a_kubemq_file_may_have_foreign_sections)
{
    expect_warnings(NULL,
                    "[Store]\nA = 1.5\nB = 1979-05-27 07:32:00\n[Connectors.Rest]\nPort = 9090\n"
                    "[Connectors.Rest.Cors]\nAllow = [1, [2]]\n[[Routes]]\n[logs]\nlevel = 'warn'",
                    "b.toml:1: warning: [Store] is not a section of StoatMQ's, and is ignored\n"
                    "b.toml:4: warning: [Connectors.Rest] is not a section of StoatMQ's, "
                    "and is ignored\n"
                    "b.toml:8: warning: [Routes] is not a section of StoatMQ's, and is ignored\n");
    assert_int_equal(config->logs.level, LOGGER_WARN);
    expect_errors(NULL, "[stmop]", "b.toml:1: stmop is not a setting; did you mean stomp?\n");
}

TEST(toml_problems_have_their_lines_and_spelling)
{
    expect_errors(NULL,
                  "[Connectors.Stomp]\nSubBufSize = 1\nEnable = true\nHeartbeatMs = -1\n[stomp]",
                  "b.toml:2: Connectors.Stomp.SubBufSize is not a setting; "
                  "did you mean sub_buff_size?\n"
                  "b.toml:5: stomp is repeated; it is also on line 1\n"
                  "b.toml:4: Connectors.Stomp.HeartbeatMs is \"-1\"; "
                  "use a whole number from 0 to 2147483647\n");
    static const char *const broken[] = {"a = 1\na = 2", "\n[logs", "\na = ", "\na = 'b",
                                         "\n= 1",        "\né = 1", "\n[\n"};
    for (size_t i = 0; i < COUNT_OF(broken); i++) {
        load(NULL, broken[i]);
        assert_true(
            slice_starts_with(buffer_slice(&problems), SLICE("b.toml:2: not valid TOML: ")));
    }
}

TEST(toml_nesting_is_limited)
{
    static const char *const cases[][2] = {{"\n[", "a."}, {"\n", "'='."}, {"\na = ", "[{a="}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer toml = {0};
        put_bytes(&toml, slice_of_text(cases[i][0]));
        for (int level = 0; level < 100000; level++)
            put_bytes(&toml, slice_of_text(cases[i][1]));
        put_u8(&toml, 0);
        expect_errors(NULL, (const char *)toml.data, "b.toml:2: nested more than 32 levels deep\n");
        buffer_free(&toml);
    }
}

/* Under the sanitizers, this finds the leaks and overruns of the error paths. */
TEST(damaged_toml_gives_a_config_or_problems)
{
    static const char original[] = "a = {b = [1, 'c']}\n[Connectors.Stomp]\nEnable = true # c\n"
                                   "ws_origins = [\"http://a\"]\n[[vhosts]]\nname = '''\nd'''\n";
    static const char noise[] = "[]{},.='\"\\#\r\n\t 0a\x7F";
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char toml[sizeof original];
        memcpy(toml, original, sizeof toml);
        for (int i = 0; i <= round % 3; i++)
            toml[unit_random(&seed, sizeof toml - 1)] = noise[unit_random(&seed, sizeof noise)];
        load(NULL, toml);
        assert_true(config || slice_starts_with(buffer_slice(&problems), SLICE("b.toml:")));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_are_kubemqs),
        cmocka_unit_test(every_source_reaches_every_field),
        cmocka_unit_test(later_files_beat_earlier_ones_and_the_environment_beats_both),
        cmocka_unit_test(each_range_has_its_ends),
        cmocka_unit_test(origins_are_kept_as_a_browser_sends_them),
        cmocka_unit_test(stomps_values_are_judged_only_if_it_ends_up_enabled),
        cmocka_unit_test(ports_differ),
        cmocka_unit_test(stomp_needs_a_port),
        cmocka_unit_test(certificates_and_keys_go_together),
        cmocka_unit_test(the_anonymous_user_must_exist),
        cmocka_unit_test(no_problem_shows_a_key),
        cmocka_unit_test(unknown_variables_are_warnings),
        cmocka_unit_test(toml_has_the_native_sections),
        cmocka_unit_test(toml_as_people_write_it_reads_the_same),
        cmocka_unit_test(only_a_kubemq_file_may_have_foreign_sections),
        cmocka_unit_test(toml_problems_have_their_lines_and_spelling),
        cmocka_unit_test(toml_nesting_is_limited),
        cmocka_unit_test(damaged_toml_gives_a_config_or_problems),
    };
    return cmocka_run_group_tests(tests, enter_directory, remove_directory);
}
