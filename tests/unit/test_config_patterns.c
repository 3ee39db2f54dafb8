/* The small languages inside settings: matchers, templates and URLs. */
#include "base/memory.h"
#include "config/matchers.h"
#include "config/template.h"
#include "config/web_address.h"
#include "support/unit.h"

static bool accepts(enum matchers_mode mode, const char *first, const char *second,
                    const char *value)
{
    struct named_text patterns[] = {{.value = (char *)first}, {.value = (char *)second}};
    struct matchers_config config = {{patterns, (first != NULL) + (second != NULL)}, mode};
    struct matchers *matchers = matchers_new(&config);
    bool is_accepted = matchers_accept(matchers, slice_of_text(value));
    matchers_free(matchers);
    return is_accepted;
}

TEST(a_matcher_is_for_the_whole_value_in_any_case)
{
    /* The matcher, what it accepts, and what it doesn't. */
    static const char *const cases[][3] = {
        {"list:LOGIN, login_error,", "Login_Error", "LOGIN_"},
        {"list:a.b,", "A.B", "axb"},
        {"list:a,", "a", ""},
        {"list:Zürich", "ZÜRICH", "Zurich"},
        {"List: NOT :a", "b", "A"},
        {"list:not", "not", "a"},
        {"list:a:b", "a:b", "a"},
        {"glob:LOGIN*", "login", "CLIENT_LOGIN"},
        {"glob:*_ERROR", "A_ERROR_ERROR", "A_ERROR_"},
        {"glob:a*b*a", "ababa", "abab"},
        {"glob:a?", "aé", "a"},
        {"glob:a\\*[b]", "a*[b]", "ax[b]"},
        {"glob:not:*\\d", "1", "d"},
        {"sql:USER_%", "user1", "USER"},
        {"sql:A\\_*", "a_*", "ab*"},
        {"regex:LOGIN|LOGIN_\\w+", "login_error", "LOGIN\n"},
        {"regex:not:a+", "aab", "AA"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (!accepts(MATCH_ANY, cases[i][0], NULL, cases[i][1]) ||
            accepts(MATCH_ANY, cases[i][0], NULL, cases[i][2]))
            fail_msg("%s", cases[i][0]);
    }
}

TEST(the_mode_says_how_many_must_match)
{
    assert_true(accepts(MATCH_ANY, NULL, NULL, "a"));
    assert_true(accepts(MATCH_ALL, NULL, NULL, "a"));
    assert_true(accepts(MATCH_ANY, "list:a", "list:b", "b"));
    assert_false(accepts(MATCH_ANY, "list:a", "list:b", "c"));
    assert_true(accepts(MATCH_ALL, "glob:a*", "list:not:ab", "ac"));
    assert_false(accepts(MATCH_ALL, "glob:a*", "list:not:ab", "ab"));
}

TEST(matching_does_not_explode)
{
    char value[256] = "";
    memset(value, 'a', sizeof value - 1);
    assert_false(accepts(MATCH_ANY, "regex:(a+)+[bc]", NULL, value));
    assert_false(accepts(MATCH_ANY, "glob:*a*a*a*a*a*a*a*a*b?", NULL, value));
    value[20] = 'b';
    assert_true(accepts(MATCH_ANY, "glob:*a*a*a*a*a*a*a*a*b*", NULL, value));
}

static void expect_fault(bool (*check)(struct slice, struct error *), const char *text,
                         const char *part)
{
    struct error error;
    assert_false(check(slice_of_text(text), &error));
    assert_contains(error.message, part);
}

TEST(faults_are_named)
{
    expect_fault(matcher_check, "LOGIN", "no kind");
    expect_fault(matcher_check, "like:a", "kind is unknown");
    expect_fault(matcher_check, "glob:not: ", "no pattern");
    expect_fault(matcher_check, "list:,", "empty");
    expect_fault(matcher_check, "sql:a\\", "backslash");
    expect_fault(matcher_check, "regex:(", "parenthesis");
    expect_fault(template_check, "${realmLowerCase", "has no }");
    expect_fault(template_check, "${evnetTypeUpperCase}", "did you mean ${eventTypeUpperCase}?");
    expect_fault(template_check, "${}", "they are realm, eventType");
}

static void expect_rendered(const char *text, struct event_facts facts, const char *expected)
{
    struct error error;
    struct buffer out = {0};
    assert_true(template_check(slice_of_text(text), &error));
    template_render(&out, slice_of_text(text), &facts);
    assert_slice_equal(buffer_slice(&out), slice_of_text(expected));
    buffer_free(&out);
}

TEST(a_template_has_twelve_variables)
{
    struct event_facts facts = {{SLICE("My-Realm"), SLICE("USER_CREATE"), SLICE("ADMIN_EVENT"),
                                 SLICE("USER"), SLICE("CREATE"), SLICE("SUCCESS")}};
    expect_rendered("/Q/${realmLowerCase}.${eventTypeLowerCase}.${kindLowerCase}."
                    "${resourceTypeLowerCase}.${operationTypeLowerCase}${resultLowerCase}$",
                    facts, "/Q/my-realm.user_create.admin_event.user.createsuccess$");
    expect_rendered("${realmUpperCase}.${eventTypeUpperCase}.${kindUpperCase}."
                    "${resourceTypeUpperCase}.${operationTypeUpperCase}{q}${resultUpperCase}",
                    facts, "MY-REALM.USER_CREATE.ADMIN_EVENT.USER.CREATE{q}SUCCESS");
}

TEST(a_value_is_always_one_word)
{
    expect_rendered("${realmUpperCase}/${kindUpperCase}/${kindLowerCase}",
                    (struct event_facts){{SLICE("a/b,*\n")}}, "A_B___/none/none");
}

static void expect_address(const char *url, const char *expected)
{
    struct web_address address;
    struct buffer parts = {0};
    assert_true(web_address_parse(url, &address));
    buffer_printf(&parts, "%d %s %d %.*s %.*s", address.is_secure, address.server.host,
                  address.server.port, SLICE_ARGS(address.authority), SLICE_ARGS(address.path));
    assert_slice_equal(buffer_slice(&parts), slice_of_text(expected));
    buffer_free(&parts);
}

TEST(a_url_has_a_host_and_perhaps_a_port_and_a_path)
{
    expect_address("http://localhost/", "0 localhost 80 localhost ");
    expect_address("HTTPS://id.example.com/a/b//", "1 id.example.com 443 id.example.com /a/b");
    expect_address("https://[::1]", "1 ::1 443 [::1] ");
    expect_address("http://[::1]:8080/auth", "0 ::1 8080 [::1]:8080 /auth");
    static const char *const wrong[] = {
        "",
        "h:80",
        "ftp://h",
        "http:/h",
        "http://",
        "http://:80",
        "http://h:",
        "http://h:65536",
        "http://u@h",
        "http://u:p@h",
        "http://h/?a",
        "http://h#a",
        "http://h/a b",
        "http://h/é",
        "http://::1",
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        if (web_address_parse(wrong[i], &(struct web_address){0}))
            fail_msg("%s", wrong[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_matcher_is_for_the_whole_value_in_any_case),
        cmocka_unit_test(the_mode_says_how_many_must_match),
        cmocka_unit_test(matching_does_not_explode),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(a_template_has_twelve_variables),
        cmocka_unit_test(a_value_is_always_one_word),
        cmocka_unit_test(a_url_has_a_host_and_perhaps_a_port_and_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
