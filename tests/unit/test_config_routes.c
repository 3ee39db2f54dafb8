/* The settings of routes and of Keycloak: how sources merge, what follows, and what is refused. */
#include <stdlib.h>

#include "config/changes.h"
#include "support/config_files.h"
#include "support/unit.h"

#define ROUTE "routes: {a: {destination: {kind: stomp, host: h, destination: /queue/q}}}\n"
#define KEYCLOAK "keycloak: {url: 'https://h', client_secret: s}\n"
#define A "routes.a."
#define REMOTE A "destination."
#define WITH(lines) CASE(.yaml = ROUTE, .properties = (lines))

static struct config *load(struct config_case given)
{
    struct config_outcome outcome = config_case_load(given);
    struct config *config = outcome.config;
    if (!config)
        fail_msg("%s", outcome.problems);
    outcome.config = NULL;
    config_outcome_free(&outcome);
    return config;
}

TEST(a_route_is_merged_from_every_source)
{
    expect_shown(
        CASE(.yaml = "routes: {Ab: {destination: {kind: STOMP, headers: {X: 1, x: 2}}}}",
             .toml = "[kete.routes.Ab.Destination]\nhost = 'h'\nheaders.X = 3",
             .properties = "kete.routes.Ab.destination.destination=d",
             .variable = "kete.routes.Ab.destination.virtual-host=/",
             .set = {"routes.Ab.destination.port=1", "kete.routes.Ab.destination.headers.a.b=c"}),
        "routes.Ab.destination.kind = stomp  # a.yaml:1\n"
        "routes.Ab.destination.headers.x = \"2\"  # a.yaml:1\n"
        "routes.Ab.destination.headers.X = \"3\"  # b.toml:3, as "
        "kete.routes.Ab.Destination.headers.X\n"
        "routes.Ab.destination.virtual_host = \"/\"  # environment, as "
        "kete.routes.Ab.destination.virtual-host\n"
        "routes.Ab.destination.port = 1  # --set\n"
        "routes.Ab.destination.headers.a.b = \"c\"  # --set, as "
        "kete.routes.Ab.destination.headers.a.b");
}

TEST(only_an_enabled_route_needs_its_keys)
{
    expect_refusal(CASE(.properties = "\nkete.routes.a.destination.destination=d"),
                   "c.properties:2: kete.routes.a.destination.kind is missing; use stomp\n"
                   "c.properties:2: kete.routes.a.destination.host is missing; use an IPv4 "
                   "address, an IPv6 address without brackets or a host name\n");
    expect_shown(CASE(.properties = A "enabled=false\n" REMOTE "password-file=gone"),
                 REMOTE "host = \"\"  # default");
    expect_shown(CASE(.properties = "kete.enabled=false\n" REMOTE "host=h"),
                 A "enabled = false  # c.properties:1, as kete.enabled");
}

TEST(defaults_follow_what_is_given)
{
    expect_shown(WITH(REMOTE "tls.enabled=true"), REMOTE "port = 61614  # default");
    expect_shown(WITH(REMOTE "pool.max-total=2"), REMOTE "pool.max_idle = 2  # default");
    expect_shown(WITH(REMOTE "pool.max-idle=40"), REMOTE "pool.max_total = 40  # default");
    expect_shown(WITH(REMOTE "pool.min-idle=30"),
                 REMOTE "pool.max_idle = 30  # default\n" REMOTE "pool.max_total = 30  # default");
    expect_shown(WITH(A "retry.enabled=false"), A "retry.max_attempts = 1  # default");
    expect_shown(CASE(.yaml = ROUTE "vhosts: [{name: x}, {name: y}]"),
                 "keycloak.vhost = \"x\"  # default\n" A "source.vhost = \"x\"  # default");
    expect_shown(CASE(.yaml = "vhosts: [{name: x}, {name: /}]"),
                 "keycloak.vhost = \"/\"  # default");
}

TEST(a_wait_takes_the_forms_of_java)
{
    const char *const forms[] = {"90", "90s", "1m30s", "PT90S", "pt1m30s", "P0DT1.5M"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        char *line = memory_format(A "retry.wait_duration=%s", forms[i]);
        expect_shown(WITH(line), A "retry.wait_duration = 90s  # c.properties:1");
        free(line);
    }
    expect_refusal(WITH(A "retry.wait-duration=P1M"),
                   "c.properties:1: " A "retry.wait-duration is \"P1M\"; use a time with a unit "
                   "from 1ms to 7d\n");
}

static void expect_problem(const char *lines, bool is_error, const char *part)
{
    struct config_outcome outcome = config_case_load(WITH(lines));
    assert_contains(outcome.problems, part);
    assert_string_equal(strchr(outcome.problems, '\n'), "\n");
    assert_int_equal(outcome.config == NULL, is_error);
    assert_null(strstr(outcome.problems, "hunter2"));
    config_outcome_free(&outcome);
}

TEST(one_mistake_makes_one_error)
{
    static const char *const cases[][2] = {
        {REMOTE "kind=kafka", "kind is \"kafka\"; use stomp"},
        {A "serializer.kind=xml", "kind is \"xml\"; use json"},
        {REMOTE "read-timeout-seconds=0", "read-timeout-seconds is \"0\"; use a whole number"},
        {REMOTE "tsl.enabled=true", REMOTE "tsl.enabled is not a setting; did you mean tls?"},
        {A "host=h", "did you mean host, nested under destination?"},
        {REMOTE "retry.enabled=no", "did you mean retry, right under the route's name?"},
        {REMOTE "content-encoding=gzip", "content-encoding is not a setting"},
        {"kete.route.a.enabled=no", "did you mean routes?"},
        {"routes.a/b.enabled=no", "routes.a/b has a name that can't be used; use 1 to 100"},
        {REMOTE "headers.Receipt=1", "headers.Receipt has a name that can't be used"},
        {REMOTE "headers.a=1\\n2", "on one line"},
        {REMOTE "port=1\nkete." REMOTE "PORT=1", "2: kete." REMOTE "PORT is repeated; it is also "
                                                 "on line 1"},
        {REMOTE "destination=${realm}", "did you mean ${realmLowerCase}?"},
        {A "event-matchers.m=LOGIN", "is \"LOGIN\" (it has no kind); use list:, glob:"},
        {A "source.queue=q\n" A "realm-matchers.m=list:a", "would discard messages"},
        {A "source.vhost=/", "is set without source.queue"},
        {A "source.queue=q\n" A "source.vhost=x", "is \"x\", which is not in vhosts"},
        {REMOTE "pool.min-idle=3\n" REMOTE "pool.max-total=2", "on line 2 is 2; the first can't"},
        {REMOTE "pool.max-idle=3\n" REMOTE "pool.max-total=2", "max-idle is 3 and"},
        {REMOTE "password=hunter2\\u0001", "password is a text of 8 bytes"},
        {REMOTE "password=hunter2\n" REMOTE "password-file=f", "remove one of them"},
        {REMOTE "password-file=gone", "is \"gone\": cannot read the file"},
        {REMOTE "host=admin:hunter2@h", "host is \"admin:...\""},
        {REMOTE "tls.enabled=1\n" REMOTE "tls.key-store.loader.kind=pem-file-text",
         "give the store in loader.text"},
        {REMOTE "tls.enabled=1\n" REMOTE "tls.key-store.loader.kind=pem", "use pem-file-text, or"},
        {REMOTE "tls.enabled=1\n" REMOTE "tls.key-store.path=p\n" REMOTE
                "tls.key-store.loader.base64=hunter2",
         "key-store.path on line 2; remove one of them"},
        {REMOTE "username=\\u12", "1: \\u needs four hexadecimal digits"},
        {REMOTE "username=\\ud83d!", "1: \\u needs four hexadecimal digits"},
        {"=hunter2", "1: this line is not KEY=VALUE"},
        {"hunter2==", "1: this line is not KEY=VALUE"},
        {"keycloak.url=http://h", "set keycloak.client_secret or client_secret_file as well"},
        {"keycloak.url=http://u:hunter2@h\nkeycloak.client_secret=s", "with no credentials"},
        {"keycloak.vhost=x", "keycloak.vhost is \"x\", which is not in vhosts"},
        {"keycloak.tls.enabled=true", "keycloak.tls.enabled is not a setting"},
        {"network.port=15672", "which the default admin.port takes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_problem(cases[i][0], true, cases[i][1]);
    expect_refusal(WITH(A "retry.max-attempts=3\n" REMOTE "receipt-enabled=false"),
                   "c.properties:1: " A "retry.max-attempts needs receipts to tell what was "
                   "refused, but " REMOTE "receipt-enabled is false; remove one of them\n"
                   "c.properties:2: warning: " REMOTE "receipt-enabled is false, so events can be "
                   "lost\n");
    expect_refusal(CASE(.yaml = "routes:\n  a: {enabled: no}\n  a: {enabled: no}"),
                   "a.yaml:3: routes.a is repeated; it is also on line 2\n");
}

TEST(what_is_risky_or_has_no_effect_makes_one_warning)
{
    static const char *const cases[][2] = {
        {REMOTE "tls.enabled=1\n" REMOTE "tls.verify-hostname=0", "can pose as this one"},
        {REMOTE "tls.trust-store.path=p", "has no effect without tls.enabled"},
        {REMOTE "tls.enabled=1\n" REMOTE "tls.key-store.password=hunter2", "without a store"},
        {A "retry.enabled=no\n" A "retry.max-attempts=2", "while " A "retry.enabled is false"},
        {REMOTE "pool.test-on-borrow=true", "is a setting of KETE's that has no effect here"},
        {"kete.metrics.enabled=true", "kete.metrics.enabled is a setting of KETE's"},
        {"KC_DB_PASSWORD=hunter2", "KC_DB_PASSWORD is a setting of Keycloak itself"},
        {A "event-matchers.m=regex:\\w+", "has a backslash that escapes nothing"},
        {"keycloak.realms=a,b", "keycloak.realms has no effect without keycloak.url"},
        {"keycloak.url=http://h\nkeycloak.client_secret=s\nkeycloak.tls.trust_store.path=p",
         "without https in keycloak.url"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_problem(cases[i][0], false, cases[i][1]);
    expect_warning(CASE(.yaml = ROUTE, .variable = "kete.routes.a.destination.pasword=hunter2"),
                   "environment: warning: kete.routes.a.destination.pasword is not a setting, and "
                   "is ignored; did you mean password?\n");
}

static void expect_limit(const char *before, const char *after, int limit)
{
    struct buffer lines = {0};
    for (int i = 0; i <= limit; i++)
        buffer_printf(&lines, "%s%d%s\n", before, i, after);
    put_u8(&lines, '\0');
    char *part = memory_format("%s%d is one too many", before, limit);
    struct config_outcome outcome = config_case_load(CASE(.properties = (char *)lines.data));
    assert_contains(outcome.problems, part);
    assert_ptr_equal(strstr(outcome.problems, "too many"),
                     strstr(outcome.problems, part) + strlen(part) - strlen("too many"));
    config_outcome_free(&outcome);
    free(part);
    buffer_free(&lines);
}

TEST(maps_are_limited)
{
    expect_limit("routes.r", ".enabled=false", 256);
    expect_limit(REMOTE "headers.h", "=1", 32);
    expect_limit(A "event-matchers.m", "=list:a", 64);
}

TEST(properties_have_the_syntax_of_java)
{
    expect_shown(WITH("! a comment doesn't go on \\\n" REMOTE "headers.a : 1\n"
                      "\t" REMOTE "headers.b  = =2 # 3\n" REMOTE "head\\\n  ers.c x\\\r\n"
                      "   # y\\\\\n" REMOTE "headers.d=\\u00E9\\ud83d\\ude00\\:\\ z\n" REMOTE
                      "headers.e"),
                 REMOTE "headers.a = \"1\"  # c.properties:2\n" REMOTE
                        "headers.b = \"=2 # 3\"  # c.properties:3\n" REMOTE
                        "headers.c = \"x# y\\\\\"  # c.properties:4\n" REMOTE
                        "headers.d = \"é😀: z\"  # c.properties:7\n" REMOTE
                        "headers.e = \"\"  # c.properties:8");
}

TEST(secrets_come_from_files_and_are_hidden)
{
    config_files_write("secret", "\xEF\xBB\xBFhunter2\r\n");
    struct config_outcome outcome = config_case_load(
        WITH(REMOTE "password-file=secret\n" REMOTE "tls.enabled=true\n" REMOTE
                    "tls.key-store.loader.base64=hunter2\n" REMOTE
                    "tls.key-store.password-file=secret\nkeycloak.url=https://h\n"
                    "keycloak.client-secret-file=secret\nkeycloak.webhook-secret-file=secret"));
    assert_string_equal(outcome.problems, "");
    const struct config *config = outcome.config;
    const struct remote_config *remote = &config->routes.items[0].remote;
    assert_string_equal(remote->password, "hunter2");
    assert_string_equal(remote->tls.key_store.password, "hunter2");
    assert_string_equal(config->keycloak.client_secret, "hunter2");
    assert_string_equal(config->keycloak.webhook_secret, "hunter2");
    assert_true(config->keycloak.tls.enabled);
    assert_string_equal(config_place_of(config, remote->tls.key_store.loader.base64),
                        "c.properties:3");
    assert_null(strstr(outcome.listing, "hunter2"));
    config_outcome_free(&outcome);
}

TEST(keycloak_has_variables)
{
    expect_shown(CASE(.yaml = KEYCLOAK, .variable = "STOATMQ_KEYCLOAK_REALMS=a, b"),
                 "keycloak.realms[1] = \"b\"  # environment, as STOATMQ_KEYCLOAK_REALMS[1]");
    expect_shown(CASE(.yaml = KEYCLOAK, .variable = "STOATMQ_KEYCLOAK_TLS_TRUST_STORE_PATH=p"),
                 "keycloak.tls.trust_store.path = \"p\"  # environment, as "
                 "STOATMQ_KEYCLOAK_TLS_TRUST_STORE_PATH");
}

static bool are_routes_equal(const char *lines, const char *other_lines)
{
    struct config *configs[] = {load(WITH(lines)), load(WITH(other_lines))};
    bool are_equal = route_config_equals(configs[0]->routes.items, configs[1]->routes.items);
    config_free(configs[0]);
    config_free(configs[1]);
    return are_equal;
}

TEST(routes_are_equal_by_their_values)
{
    assert_true(are_routes_equal("", REMOTE "port=61613"));
    assert_true(are_routes_equal(REMOTE "headers.a=1\n" REMOTE "headers.b=2",
                                 REMOTE "headers.b=2\n" REMOTE "headers.a=1"));
    assert_false(are_routes_equal("", REMOTE "headers.a=1"));
    assert_false(are_routes_equal(REMOTE "headers.a=1", REMOTE "headers.b=1"));
    assert_false(are_routes_equal(A "event-matchers.m=list:a", A "event-matchers.m=list:b"));
    assert_false(are_routes_equal(REMOTE "password=a", REMOTE "password=b"));
}

static void expect_restart(const char *running, const char *wanted, const char *keys)
{
    struct config *configs[] = {load(CASE(.yaml = running)), load(CASE(.yaml = wanted))};
    struct buffer named = {0};
    config_put_restart_keys(&named, configs[0], configs[1]);
    assert_slice_equal(buffer_slice(&named), slice_of_text(keys));
    buffer_free(&named);
    config_free(configs[0]);
    config_free(configs[1]);
}

TEST(routes_reload_but_keycloak_does_not)
{
    expect_restart(KEYCLOAK, KEYCLOAK ROUTE, "");
    expect_restart("", ROUTE, "");
    expect_restart(ROUTE, ROUTE KEYCLOAK, "keycloak.url, keycloak.client_secret");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_route_is_merged_from_every_source),
        cmocka_unit_test(only_an_enabled_route_needs_its_keys),
        cmocka_unit_test(defaults_follow_what_is_given),
        cmocka_unit_test(a_wait_takes_the_forms_of_java),
        cmocka_unit_test(one_mistake_makes_one_error),
        cmocka_unit_test(what_is_risky_or_has_no_effect_makes_one_warning),
        cmocka_unit_test(maps_are_limited),
        cmocka_unit_test(properties_have_the_syntax_of_java),
        cmocka_unit_test(secrets_come_from_files_and_are_hidden),
        cmocka_unit_test(keycloak_has_variables),
        cmocka_unit_test(routes_are_equal_by_their_values),
        cmocka_unit_test(routes_reload_but_keycloak_does_not),
    };
    return cmocka_run_group_tests(tests, config_files_enter, config_files_leave);
}
