/* Which source wins, the two forms of listeners, and which changes need a restart. */
#include "config/changes.h"
#include "support/config_files.h"
#include "support/unit.h"

#define TWO_LISTENERS                                              \
    "listeners:\n"                                                 \
    "- {name: s, port: 1, tls: true, cert_path: c, key_path: k}\n" \
    "- {name: p, port: 2, host: 10.0.0.1}\n"
#define SAME_SETTING "; they are the same setting, so remove one of them\n"

TEST(files_then_the_environment_then_the_command_line)
{
    struct config_case given = {0};
    expect_shown(given, "logs.level = info  # default");
    given.yaml = "logs:\n  level: trace\n  format: plain";
    expect_shown(given, "logs.level = trace  # a.yaml:2");
    given.toml = "[Logs]\n\nLevel = 'debug'";
    expect_shown(given, "logs.level = debug  # b.toml:3, as Logs.Level");
    given.variable = "STOATMQ_LOGS_LEVEL=warn";
    expect_shown(given, "logs.level = warn  # environment, as STOATMQ_LOGS_LEVEL");
    given.set[0] = "logs.level=info";
    given.set[1] = " logs.level = error ";
    expect_shown(given, "logs.level = error  # --set\nlogs.format = plain  # a.yaml:3");
}

TEST(an_assignment_takes_any_kind_of_value)
{
    expect_shown(CASE(.set = {"database.data_dir=a=b[0]", "flow.high_gb=2", "stomp.port="}),
                 "database.data_dir = \"a=b[0]\"  # --set\n"
                 "flow.memory_high_watermark_bytes = 2GiB  # --set, as flow.high_gb\n"
                 "stomp.port = \"\"  # --set");
    expect_shown(CASE(.set = {"stomp.enable=on", "stomp.ws_origins=https://a, https://b"}),
                 "stomp.ws_origins[1] = \"https://b\"  # --set");
}

TEST(a_bad_assignment_says_what_to_do)
{
    expect_refusal(CASE(.set = {"logs.level", "logs.levle=info", "logs.level.x=1"}),
                   "--set: there is no =; use KEY=VALUE, such as logs.level=debug\n"
                   "--set: logs.levle is not a setting; did you mean level?\n"
                   "--set: logs.level is a map; use trace, debug, info, warn or error\n");
    expect_refusal(CASE(.set = {"listeners[0].port=1"}),
                   "--set: an item of a list can't be set; use a file, or for a listener the keys "
                   "of network, such as network.port\n");
    static const char *const odd[] = {"=", ".=", "..=1", "logs..level=info", "listeners=", ""};
    for (size_t i = 0; i < COUNT_OF(odd); i++) {
        struct config_outcome outcome = config_case_load(CASE(.set = {odd[i]}));
        assert_null(outcome.config);
        config_outcome_free(&outcome);
    }
}

TEST(a_bad_value_of_a_disabled_stomp_is_shown_as_the_default)
{
    expect_shown(CASE(.yaml = "stomp: {sub_buff_size: 0, ws_origins: ['*']}"),
                 "stomp.sub_buff_size = 100  # default");
}

TEST(network_edits_the_default_listener)
{
    expect_shown(CASE(.yaml = "network:\n  bind: 127.0.0.1\n  port: 7"),
                 "listeners[0].name = \"amqp\"  # default\n"
                 "listeners[0].host = \"127.0.0.1\"  # a.yaml:2, as network.bind\n"
                 "listeners[0].port = 7  # a.yaml:3, as network.port");
}

TEST(network_adds_a_missing_listener_on_the_host_of_the_first)
{
    expect_shown(
        CASE(.yaml = "listeners: [{name: p, host: '::1', port: 2}]",
             .toml = "[network.tls]\ncert_path = 'c'\nkey_path = 'k'\nclient_ca_path = 'a'"),
        "listeners[0].port = 2  # a.yaml:1\n"
        "listeners[1].host = \"::1\"  # a.yaml:1, as listeners[0].host\n"
        "listeners[1].port = 5671  # b.toml:2, as network.tls\n"
        "listeners[1].tls = true  # b.toml:2, as network.tls\n"
        "listeners[1].client_ca_path = \"a\"  # b.toml:4, as network.tls.client_ca_path");
    expect_shown(
        CASE(.yaml = "listeners: [{name: s, port: 1, tls: true, cert_path: c, key_path: k}]",
             .set = {"network.port=9"}),
        "listeners[0].port = 1  # a.yaml:1\n"
        "listeners[1].port = 9  # --set, as network.port");
}

TEST(a_later_source_wins_in_either_form)
{
    expect_shown(CASE(.yaml = TWO_LISTENERS, .toml = "network.tls.port = 3",
                      .variable = "STOATMQ_NETWORK_PORT=4", .set = {"network.bind=127.0.0.1"}),
                 "listeners[0].port = 3  # b.toml:1, as network.tls.port\n"
                 "listeners[0].cert_path = \"c\"  # a.yaml:2\n"
                 "listeners[1].port = 4  # environment, as STOATMQ_NETWORK_PORT\n"
                 "listeners[0].host = \"127.0.0.1\"  # --set, as network.bind\n"
                 "listeners[1].host = \"127.0.0.1\"  # --set, as network.bind");

    struct config_outcome outcome =
        config_case_load(CASE(.yaml = "network: {bind: 127.0.0.1, port: 7, tls: {port: 8}}",
                              .toml = "[[listeners]]\nname = 'p'\nport = 2"));
    assert_string_equal(outcome.problems, "");
    assert_int_equal(outcome.config->listeners.count, 1);
    assert_contains(outcome.listing, "listeners[0].host = \"0.0.0.0\"  # default\n"
                                     "listeners[0].port = 2  # b.toml:3\n");
    config_outcome_free(&outcome);
}

TEST(one_source_must_agree_with_itself)
{
    expect_warning(
        CASE(.yaml = TWO_LISTENERS "network: {bind: 10.0.0.1, port: 2, tls: {key_path: k}}"), "");
    expect_refusal(
        CASE(.yaml = TWO_LISTENERS "network:\n  bind: '::'\n  port: 3\n  tls: {key_path: x}"),
        "a.yaml:5: network.bind differs from listeners[1].host" SAME_SETTING
        "a.yaml:6: network.port differs from listeners[1].port" SAME_SETTING
        "a.yaml:7: network.tls.key_path differs from listeners[0].key_path" SAME_SETTING);
    expect_refusal(
        CASE(.yaml = "network: {tls: {port: 1}}\nlisteners: [{name: p, port: 2}]"),
        "a.yaml:1: network.tls.port differs from listeners, which has none with TLS" SAME_SETTING);
}

TEST(the_rules_for_listeners_name_the_form_that_was_used)
{
    expect_refusal(CASE(.yaml = "network: {tls: {port: 1}}"),
                   "a.yaml:1: network.tls is set; set cert_path and key_path as well\n");
    expect_refusal(CASE(.yaml = "network:\n  port: 1\n  tls: {port: 1, cert_path: c, key_path: k}"),
                   "a.yaml:3: network.tls.port is 1 on 0.0.0.0, which network.port on line 2 "
                   "takes on 0.0.0.0; use another port or host\n");
    expect_refusal(CASE(.yaml = "network: {bind: '[::1]', tls: {cert_path: c, key_path: k}}"),
                   "a.yaml:1: network.bind is \"[::1]\"; use an IPv4 address, an IPv6 address "
                   "without brackets or a host name\n");
    expect_refusal(CASE(.yaml = "network: {port: 0}"),
                   "a.yaml:1: network.port is \"0\"; use a whole number from 1 to 65535\n");
}

TEST(a_refused_value_is_not_blamed_twice)
{
    expect_refusal(CASE(.yaml = "network: {tls: {cert_path: ~/c, key_path: k}}"),
                   "a.yaml:1: network.tls.cert_path is \"~/c\"; use a path of 0 to 4000 bytes, "
                   "with no leading ~\n");
}

TEST(http_ports_need_a_certificate_for_tls)
{
    expect_refusal(CASE(.yaml =
                            "admin: {tls: true}\nstomp: {enable: true, ws_port: 1, ws_tls: true}\n"
                            "metrics: {prometheus_listen: 'localhost:2', tls: true}"),
                   "a.yaml:1: admin.tls is true; set cert_path and key_path, or security.cert and "
                   "security.key as well\n"
                   "a.yaml:2: stomp.ws_tls is true; set security.cert and security.key as well\n"
                   "a.yaml:3: metrics.tls is true; set security.cert and security.key as well\n");
    expect_refusal(CASE(.yaml = "admin: {tls: true, cert_path: c}"),
                   "a.yaml:1: admin.tls is true; set key_path as well\n");
}

TEST(tls_that_has_no_effect_is_a_warning)
{
    expect_warning(CASE(.yaml = "security: {cert: {filename: c}, key: {filename: k}}\n"
                                "admin: {cert_path: c}\nstomp: {enable: true, ws_tls: true}\n"
                                "metrics: {tls: true}"),
                   "a.yaml:2: warning: admin.cert_path has no effect without tls: true; this "
                   "listener is not encrypted\n"
                   "a.yaml:3: warning: stomp.ws_tls has no effect without stomp.ws_port\n"
                   "a.yaml:4: warning: metrics.tls has no effect without "
                   "metrics.prometheus_listen\n");
}

TEST(the_metrics_port_needs_an_address_of_its_own)
{
    expect_refusal(CASE(.yaml = "metrics: {prometheus_listen: 9090}"),
                   "a.yaml:1: metrics.prometheus_listen is \"9090\"; use an address and a port, "
                   "such as 127.0.0.1:9090 or [::1]:9090\n");
    expect_refusal(CASE(.yaml = "metrics: {prometheus_listen: '127.0.0.1:5672'}"),
                   "a.yaml:1: metrics.prometheus_listen is 5672 on 127.0.0.1, which the default "
                   "listener takes on 0.0.0.0; use another port or host\n");
}

static void expect_restart_keys(const char *running, const char *wanted, const char *expected)
{
    struct config_outcome outcomes[] = {config_case_load(CASE(.yaml = running)),
                                        config_case_load(CASE(.yaml = wanted))};
    struct buffer keys = {0};
    assert_true(outcomes[0].config && outcomes[1].config);
    config_put_restart_keys(&keys, outcomes[0].config, outcomes[1].config);
    assert_slice_equal(buffer_slice(&keys), slice_of_text(expected));
    buffer_free(&keys);
    config_outcome_free(&outcomes[0]);
    config_outcome_free(&outcomes[1]);
}

#define CERTIFICATE "security: {cert: {filename: c}, key: {filename: k}}\n"

TEST(changes_that_need_a_restart_are_named)
{
    expect_restart_keys("", "flow: {high_gb: 3}\nlogs: {level: warn}\nsecurity: {users: []}", "");
    expect_restart_keys("durable: {segment_mb: 256}", "network: {port: 5672}", "");
    expect_restart_keys("", "durable: {segment_mb: 1}\nnetwork: {port: 1}\nlogs: {format: plain}",
                        "database.wal_segment_size, listeners[0].port, logs.format");
    expect_restart_keys("", "vhosts: [name: a, name: b]", "vhosts");
    expect_restart_keys("stomp: {ws_origins: ['http://a']}", "stomp: {ws_origins: ['http://b']}",
                        "stomp.ws_origins[0]");
    expect_restart_keys("", "admin: {port: 15672}", "");
    expect_restart_keys("", "admin: {port: ''}", "admin.port");
    expect_restart_keys("stomp: {enable: true}", CERTIFICATE "stomp: {enable: true}",
                        "security.cert (to open or close stomp.tls_port)");
    expect_restart_keys(CERTIFICATE, CERTIFICATE "stomp: {enable: true}", "stomp.enable");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_then_the_environment_then_the_command_line),
        cmocka_unit_test(an_assignment_takes_any_kind_of_value),
        cmocka_unit_test(a_bad_assignment_says_what_to_do),
        cmocka_unit_test(a_bad_value_of_a_disabled_stomp_is_shown_as_the_default),
        cmocka_unit_test(network_edits_the_default_listener),
        cmocka_unit_test(network_adds_a_missing_listener_on_the_host_of_the_first),
        cmocka_unit_test(a_later_source_wins_in_either_form),
        cmocka_unit_test(one_source_must_agree_with_itself),
        cmocka_unit_test(the_rules_for_listeners_name_the_form_that_was_used),
        cmocka_unit_test(a_refused_value_is_not_blamed_twice),
        cmocka_unit_test(http_ports_need_a_certificate_for_tls),
        cmocka_unit_test(tls_that_has_no_effect_is_a_warning),
        cmocka_unit_test(the_metrics_port_needs_an_address_of_its_own),
        cmocka_unit_test(changes_that_need_a_restart_are_named),
    };
    return cmocka_run_group_tests(tests, config_files_enter, config_files_leave);
}
