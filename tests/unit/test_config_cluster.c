/* The settings of a cluster: their sources, what follows from them, and what is refused. */
#include "config/changes.h"
#include "support/config_files.h"
#include "support/unit.h"

#define NODE "cluster: {node: a, etcd: ['http://127.0.0.1:2379'], secret: hunter2}\n"
#define C "cluster."
#define WITH(lines) CASE(.yaml = NODE, .properties = (lines))
#define TLS(name) C "tls.cert_path=" name "\n" C "tls.key_path=k\n" C "tls.ca_path=ca\n"

static struct config *load(struct config_case given)
{
    struct config_outcome outcome = config_case_load(given);
    struct config *config = outcome.config;
    assert_string_equal(outcome.problems, "");
    assert_null(strstr(outcome.listing, "hunter2"));
    outcome.config = NULL;
    config_outcome_free(&outcome);
    return config;
}

TEST(three_keys_make_a_node)
{
    struct config *config = load(CASE(.yaml = NODE));
    const struct cluster_config *cluster = &config->cluster;
    assert_true(cluster_is_configured(cluster));
    assert_false(cluster_etcd_is_secure(cluster));
    assert_string_equal(cluster->secret, "hunter2");
    assert_string_equal(cluster->etcd_prefix, "/stoatmq");
    assert_string_equal(cluster->listen, "127.0.0.1:5679");
    assert_string_equal(cluster->advertise, "127.0.0.1:5679");
    assert_int_equal(cluster->min_in_sync, 2);
    assert_int_equal(cluster->lease_s, 3);
    assert_int_equal(cluster->follower_timeout_ms, 2000);
    assert_int_equal(cluster->keep_bytes, GIB);
    config_free(config);
}

TEST(without_them_the_broker_is_single)
{
    const char *const files[] = {"", "cluster:", "cluster: {etcd: []}", "network: {port: 5679}"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct config *config = load(CASE(.yaml = files[i]));
        assert_false(cluster_is_configured(&config->cluster));
        config_free(config);
    }
}

TEST(a_node_is_merged_from_every_source)
{
    expect_shown(CASE(.yaml = "cluster: {secret: hunter2, keep_bytes: 0}",
                      .toml = "[cluster]\nlisten = ':7000'\nadvertise = 'mq-1:7000'",
                      .properties = C "etcd-prefix=/shop//",
                      .variable = "STOATMQ_CLUSTER_ETCD=http://e1:2379, https://[::1]:2379/",
                      .set = {C "node=mq-1.eu_west"}),
                 C "secret = (hidden)  # a.yaml:1\n"
                   "cluster.keep_bytes = 0  # a.yaml:1\n"
                   "cluster.advertise = \"mq-1:7000\"  # b.toml:3\n"
                   "cluster.etcd_prefix = \"/shop\"  # c.properties:1, as cluster.etcd-prefix\n"
                   "cluster.etcd[1] = \"https://[::1]:2379/\"  # environment, as "
                   "STOATMQ_CLUSTER_ETCD[1]\n"
                   "cluster.node = \"mq-1.eu_west\"  # --set");
}

TEST(secrets_may_be_in_files)
{
    config_files_write("secret", "hunter2\r\n");
    struct config *config = load(WITH(C "secret=\n" C "secret_file=secret\n" C
                                        "etcd_username=mq\n" C "etcd_password_file=secret"));
    assert_string_equal(config->cluster.secret, "hunter2");
    assert_string_equal(config->cluster.etcd_password, "hunter2");
    config_free(config);
}

TEST(no_key_is_ignored_for_want_of_etcd)
{
    expect_refusal(CASE(.yaml = "cluster:\n  node: a\n  secret: s"),
                   "a.yaml:2: cluster.node is set, but cluster.etcd has no URL; give etcd's, or "
                   "for a single broker remove every key of cluster\n");
    expect_refusal(CASE(.yaml = "cluster: {etcd: []}", .variable = "STOATMQ_CLUSTER_TLS_CA_PATH=c"),
                   "environment: STOATMQ_CLUSTER_TLS_CA_PATH is set, but cluster.etcd has no URL; "
                   "give etcd's, or for a single broker remove every key of cluster\n");
    expect_refusal(CASE(.set = {C "etcd=http://e"}),
                   "--set: cluster.etcd is set; set cluster.node, this node's name, as well\n"
                   "--set: cluster.etcd is set; set cluster.secret or secret_file as well\n");
}

TEST(each_url_without_a_scheme_is_one_error)
{
    expect_refusal(WITH(C "etcd=e1:2379,e2:2379"),
                   "c.properties:1: cluster.etcd[0] is \"e1:2379\"; use a URL such as "
                   "http://127.0.0.1:2379, with no credentials or query\n"
                   "c.properties:1: cluster.etcd[1] is \"e2:2379\"; use a URL such as "
                   "http://127.0.0.1:2379, with no credentials or query\n");
}

static void expect_problem(struct config_case given, bool is_error, const char *part)
{
    struct config_outcome outcome = config_case_load(given);
    assert_contains(outcome.problems, part);
    assert_string_equal(strchr(outcome.problems, '\n'), "\n");
    assert_int_equal(outcome.config == NULL, is_error);
    assert_null(strstr(outcome.problems, "hunter2"));
    config_outcome_free(&outcome);
}

TEST(one_mistake_makes_one_error)
{
    static const char *const cases[][2] = {
        {C "node=", "node is \"\"; use 1 to 64 letters"},
        {C "node=a/b", "node is \"a/b\"; use 1 to 64 letters"},
        {C "node=\\u00e9", "use 1 to 64 letters"},
        {C "nodes=a", "did you mean node?"},
        {C "cert_path=c", "did you mean cert_path, nested under tls?"},
        {C "etcd=http://root:hunter2@e", "with no credentials"},
        {C "etcd=http://e,http://e", "as is cluster.etcd[0] on line 1; use a different one"},
        {C "etcd_prefix=/", "use a prefix"},
        {C "etcd_username=mq", "set cluster.etcd_password or etcd_password_file as well"},
        {C "etcd_username=mq\n" C "etcd_password=", "set cluster.etcd_password or"},
        {C "etcd_username=mq\n" C "etcd_password_file=empty", "must hold one line of text"},
        {C "etcd_password=hunter2", "set cluster.etcd_username as well"},
        {C "secret=", "set cluster.secret or secret_file as well"},
        {C "secret=hunter2\\u0001", "secret is a text of 8 bytes"},
        {C "secret_file=empty", "remove one of them"},
        {C "secret=\n" C "secret_file=gone", "is \"gone\": cannot read the file"},
        {C "listen=", "use an address and a port, such as 10.0.0.1:5679"},
        {C "listen=10.0.0.1", "use an address and a port, such as 10.0.0.1:5679"},
        {C "listen=0.0.0.0:5679", "set cluster.advertise as well"},
        {C "listen=[::]:5679", "set cluster.advertise as well"},
        {C "listen=:5679", "set cluster.advertise as well"},
        {C "listen=:5679\n" C "advertise=mq-1", "advertise is \"mq-1\"; use an address and a"},
        {C "advertise=0.0.0.0:5679", "use an address that the other nodes can connect to"},
        {C "listen=127.0.0.1:5672", "is 5672 on 127.0.0.1, which the default listener takes"},
        {"network.port=5679", "which the default cluster.listen takes on 127.0.0.1"},
        {"metrics.prometheus_listen=:5679", "which the default cluster.listen takes"},
        {C "tls.cert_path=c", "cert_path is set; set key_path and ca_path as well"},
        {C "tls.ca_path=c", "ca_path is set; set cert_path and key_path as well"},
        {C "etcd_tls.key_path=k", "key_path is set; set cert_path as well"},
        {C "min_in_sync=0", "from 1 to 16"},
        {C "min_in_sync=17", "from 1 to 16"},
        {C "lease_seconds=1", "from 2 to 300"},
        {C "follower_timeout_ms=2s", "from 100 to 600000"},
        {C "keep_bytes=1G", "use a size from 0"},
    };
    config_files_write("empty", "\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_problem(WITH(cases[i][0]), true, cases[i][1]);
    expect_problem(CASE(.yaml = "cluster: {node: a, secret: s, etcd: {url: 'http://e'}}"), true,
                   "cluster.etcd is a map; use a list");
}

TEST(a_slip_in_yaml_shows_no_secret)
{
    const char *const files[] = {"cluster: {secret hunter2}", "cluster: {secret: !hunter2 x}",
                                 "cluster: {etcd_password: *hunter2}", "cluster: hunter2"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct config_outcome outcome = config_case_load(CASE(.yaml = files[i]));
        assert_null(outcome.config);
        assert_null(strstr(outcome.problems, "hunter2"));
        config_outcome_free(&outcome);
    }
}

TEST(what_is_surely_unmeant_is_a_warning)
{
    expect_problem(WITH(C "etcd_tls.ca_path=ca"), false, "no effect without https in cluster.etcd");
    expect_problem(WITH(C "advertise=10.0.0.1:5679"), false, "which no other machine can reach");
    expect_problem(WITH("durable.flush_mode=every_n"), false, "has no effect in a cluster");
    config_free(load(WITH(C "advertise=localhost:7000")));
    config_free(load(WITH(C "etcd=http://e1,https://e2\n" C "etcd_tls.ca_path=ca")));
}

static void expect_restart(const char *running, const char *wanted, const char *keys)
{
    struct config *configs[] = {load(WITH(running)), load(WITH(wanted))};
    struct buffer named = {0};
    config_put_restart_keys(&named, configs[0], configs[1]);
    assert_slice_equal(buffer_slice(&named), slice_of_text(keys));
    buffer_free(&named);
    config_free(configs[0]);
    config_free(configs[1]);
}

TEST(only_certificates_reload)
{
    expect_restart(TLS("old"), TLS("new"), "");
    expect_restart("", TLS("new"), "cluster.tls (to turn it on or off)");
    expect_restart(TLS("old"), "", "cluster.tls (to turn it on or off)");
    expect_restart("", C "min_in_sync=1\n" C "secret=s\n" C "etcd=http://e",
                   "cluster.secret, cluster.etcd[0], cluster.min_in_sync");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_keys_make_a_node),
        cmocka_unit_test(without_them_the_broker_is_single),
        cmocka_unit_test(a_node_is_merged_from_every_source),
        cmocka_unit_test(secrets_may_be_in_files),
        cmocka_unit_test(no_key_is_ignored_for_want_of_etcd),
        cmocka_unit_test(each_url_without_a_scheme_is_one_error),
        cmocka_unit_test(one_mistake_makes_one_error),
        cmocka_unit_test(a_slip_in_yaml_shows_no_secret),
        cmocka_unit_test(what_is_surely_unmeant_is_a_warning),
        cmocka_unit_test(only_certificates_reload),
    };
    return cmocka_run_group_tests(tests, config_files_enter, config_files_leave);
}
