/* Users in YAML, TOML and the ACL file, and that their secrets are never shown. */
#include <stdlib.h>

#include "support/config_files.h"
#include "support/unit.h"

/* Each has the right form, and holds HUSH. */
#define BCRYPT "$2b$04$HUSHaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaHUSH"
#define SHA256 "aaHUSHaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaHUSH"
#define SHA512 \
    "aaHUSHaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaHUSHaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaHUSHaaA="
#define PEM "-----BEGIN PRIVATE KEY-----\\nHUSH\\n-----END PRIVATE KEY-----"
#define PEM_IN_BASE64 "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tHUSH"

#define USERS "security:\n  users:\n"
#define ADMIN "  - {username: root, tags: administrator}\n"
#define ACL "acl: {file_path: acl.yaml}\n"

static void expect_ann(struct config_case given)
{
    struct config_outcome outcome = config_case_load(given);
    assert_string_equal(outcome.problems, "");
    assert_true(outcome.config->security.replaces_guest);
    assert_int_equal(outcome.config->security.users.count, 1);
    const struct user_config *user = outcome.config->security.users.items;
    assert_string_equal(user->username, "Ann");
    assert_string_equal(user->password_hash, BCRYPT);
    assert_true(user_config_has_tag(user, "administrator") && user_config_has_tag(user, "ops"));
    assert_int_equal(user->permissions.count, 1);
    assert_string_equal(user->permissions.items->vhost, "/");
    assert_string_equal(user->permissions.items->patterns[RIGHT_CONFIGURE], "");
    assert_string_equal(user->permissions.items->patterns[RIGHT_READ], "^a\\.");
    assert_string_equal(user->topic_permissions.items->exchange, "amq.topic");
    assert_string_equal(user->topic_permissions.items->patterns[RIGHT_WRITE], ".*");
    config_outcome_free(&outcome);
}

TEST(a_user_is_the_same_in_each_spelling)
{
    expect_ann(CASE(.yaml = USERS "  - username: Ann\n    password_hash: " BCRYPT "\n"
                                  "    tags: [administrator, ops]\n"
                                  "    permissions: [{vhost: /, read: ^a\\.}]\n"
                                  "    topic_permissions: [{vhost: /, write: .*}]"));
    expect_ann(CASE(.toml = "[[security.users]]\nusername = 'Ann'\npassword_hash = '" BCRYPT "'\n"
                            "tags = ['administrator', 'ops']\n"
                            "[[security.users.permissions]]\nvhost = '/'\nread = '^a\\.'\n"
                            "[[security.users.topic_permissions]]\nvhost = '/'\nwrite = '.*'"));
    config_files_write("hash", "\xEF\xBB\xBF " BCRYPT "\r\n");
    expect_ann(CASE(.yaml = USERS ADMIN,
                    .toml = "[[Security.Users]]\nUsername = Ann\nPasswordHashFile = hash\n"
                            "Tags = 'Administrator, ops'\n"
                            "Permissions = [{Vhost = '/', Read = '^a\\.'}]\n"
                            "TopicPermissions = [{Vhost = '/', Write = '.*'}]"));
}

TEST(tags_may_be_empty_as_rabbitmq_exports_them)
{
    expect_shown(CASE(.yaml = USERS "  - {username: a, tags: '', password_hash: " SHA512 "}"),
                 "security.users[0].tags = []  # a.yaml:3\n"
                 "security.users[0].password_hash = (hidden)  # a.yaml:3");
}

TEST(every_problem_of_every_user_is_reported)
{
    struct config_outcome outcome =
        config_case_load(CASE(.yaml = USERS ADMIN "  - name: a\n    password: b\n"
                                                  "  - username: root\n    read: .*\n"
                                                  "    permissions: [{write: '*'}]\n"));
    static const char *const expected[] = {
        "a.yaml:4: security.users[1].name is not a setting; use username, password_hash, ",
        "a.yaml:5: security.users[1].password is not a setting; did you mean password_hash?\n",
        "a.yaml:4: security.users[1].username is missing; use a name of 1 to 255 bytes",
        "a.yaml:7: security.users[2].read is not a setting; did you mean read, nested under perm",
        "a.yaml:8: security.users[2].permissions[0].write is \"*\" (",
        "); use a regular expression of up to 4096 bytes, such as .*\n",
        "a.yaml:8: security.users[2].permissions[0].vhost is missing; use a regular expression",
        "a.yaml:6: security.users[2].username is \"root\", as is security.users[0].username on ",
    };
    assert_null(outcome.config);
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_contains(outcome.problems, expected[i]);
    config_outcome_free(&outcome);
}

TEST(a_hash_file_must_hold_the_only_hash)
{
    config_files_write("word", "HUSH\n");
    expect_refusal(CASE(.yaml = USERS ADMIN
                        "  - {username: a, password_hash_file: gone}\n"
                        "  - {username: b, password_hash_file: word}\n"
                        "  - {username: c, password_hash_file: word, password_hash: " SHA256 "}"),
                   "a.yaml:4: security.users[1].password_hash_file is \"gone\": cannot read the "
                   "file: No such file or directory\n"
                   "a.yaml:5: security.users[2].password_hash_file is \"word\": it holds no hash; "
                   "put there what `stoatmq hash-password` prints\n"
                   "a.yaml:6: security.users[3].password_hash_file is \"word\": password_hash is "
                   "set too; remove one of them\n");
}

TEST(nobody_in_charge_is_a_warning)
{
    expect_warning(CASE(.yaml = "security: {users: []}"),
                   "a.yaml:1: warning: no user is an administrator; give one `tags: "
                   "[administrator]`\n");
}

TEST(the_anonymous_user_must_exist)
{
    expect_refusal(CASE(.yaml = USERS ADMIN "  anonymous_user: guest"),
                   "a.yaml:4: security.anonymous_user is \"guest\", who is not a user; use a "
                   "username, or \"\" for nobody\n");
}

TEST(the_acl_file_is_judged_with_the_settings)
{
    expect_refusal(CASE(.yaml = ACL),
                   "a.yaml:1: acl.file_path is \"acl.yaml\": cannot read the file: No "
                   "such file or directory\n");
    config_files_write("acl.yaml", USERS ADMIN);
    expect_refusal(CASE(.yaml = ACL),
                   "acl.yaml:1: security is not a setting; use users\n"
                   "acl.yaml: users is missing; use a list like security.users, or "
                   "`users: []` for none\n");
    config_files_write("acl.yaml", "users:\n" ADMIN);
    expect_shown(CASE(.yaml = ACL), "users[0].username = \"root\"  # acl.yaml:2");
    expect_warning(CASE(.yaml = ACL USERS ADMIN),
                   "a.yaml:4: warning: security.users[0].username is \"root\", who is in "
                   "acl.file_path too; only that entry counts\n");
}

static void expect_hush(struct config_case given)
{
    struct config_outcome outcome = config_case_load(given);
    if (strstr(outcome.problems, "HUSH") || strstr(outcome.listing, "HUSH"))
        fail_msg("%s%s", outcome.problems, outcome.listing);
    config_outcome_free(&outcome);
}

/* @ stands for the secret. */
static char *fill_in(const char *form, const char *secret)
{
    const char *mark = strchr(form, '@');
    return memory_format("%.*s%s%s", (int)(mark - form), form, secret, mark + 1);
}

static void expect_hush_in(const char *form, const char *secret)
{
    char *text = fill_in(form, secret);
    expect_hush(CASE(.yaml = text));
    expect_hush(CASE(.toml = text));
    expect_hush(CASE(.set = {text}));
    expect_hush(CASE(.variable = strchr(text, '=') ? text : NULL));
    config_files_write("acl.yaml", text);
    expect_hush(CASE(.yaml = ACL));
    free(text);
}

TEST(nothing_is_shown_of_a_value_where_a_secret_belongs)
{
    static const char *const secrets[] = {
        BCRYPT, SHA256, SHA512, PEM, PEM_IN_BASE64, "HUSH", "*HUSH", "!HUSH", "tHUSH=", "1HUSH[",
    };
    static const char *const forms[] = {
        (USERS "  - username: a\n    password_hash: @"),
        (USERS "  - username: a\n    password_hash: \"@"),
        (USERS "  - username: a\n    password: @"),
        (USERS "  - username: a\n   password_hash: @"),
        (USERS "  - {username: a, password_hash: ['@']}"),
        (USERS "  - {username: a, password_hash:@}"),
        (USERS "  - {username: a, password=@}"),
        (USERS "  - a:@"),
        "users:\n  - {username: a, password_hash: @}",
        "security: {key: {data: \"@\"}}",
        "security: {key: \"@\"}",
        "security: \"@\"",
        "a:@",
        "[[security.users]]\nusername = 'a'\npassword_hash = @",
        "[[security.users]]\nusername = 'a'\npassword_hash = '@",
        "[[security.users]]\nusername = 'a'\npassword_hash '@'",
        "security.key.data=@",
        "security.users=@",
        "SECURITY_KEY_DATA=@",
        "SECURITY_KEY_DAAT=@",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        for (size_t j = 0; j < COUNT_OF(secrets); j++)
            expect_hush_in(forms[i], secrets[j]);
}

TEST(a_misplaced_secret_is_known_by_its_look)
{
    static const char *const marked[] = {BCRYPT, ("$2 " BCRYPT), PEM, PEM_IN_BASE64};
    static const char *const refusing_forms[] = {
        (USERS "  - {username: a, password_hash_file: \"@\"}"),
        (USERS "  - {username: a, permissions: \"@\"}"),
        (USERS "  - {username: a, \"@\"}"),
        "logs: {level: \"@\"}",
    };
    static const char *const text_forms[] = {
        (USERS "  - username: \"a @\""),
        (USERS "  - {username: a, tags: \"@\"}"),
        "security: {cert: {filename: c}, key: {filename: \"@\"}}",
        "acl: {file_path: \"@\"}",
        "STOATMQ_ADMIN_KEY_PATH=@",
    };
    for (size_t i = 0; i < COUNT_OF(marked); i++) {
        for (size_t j = 0; j < COUNT_OF(refusing_forms); j++)
            expect_hush_in(refusing_forms[j], marked[i]);
        for (size_t j = 0; j < COUNT_OF(text_forms); j++)
            expect_hush_in(text_forms[j], marked[i]);
    }
    for (size_t j = 0; j < COUNT_OF(refusing_forms); j++) {
        expect_hush_in(refusing_forms[j], SHA256);
        expect_hush_in(refusing_forms[j], SHA512);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_user_is_the_same_in_each_spelling),
        cmocka_unit_test(tags_may_be_empty_as_rabbitmq_exports_them),
        cmocka_unit_test(every_problem_of_every_user_is_reported),
        cmocka_unit_test(a_hash_file_must_hold_the_only_hash),
        cmocka_unit_test(nobody_in_charge_is_a_warning),
        cmocka_unit_test(the_anonymous_user_must_exist),
        cmocka_unit_test(the_acl_file_is_judged_with_the_settings),
        cmocka_unit_test(nothing_is_shown_of_a_value_where_a_secret_belongs),
        cmocka_unit_test(a_misplaced_secret_is_known_by_its_look),
    };
    return cmocka_run_group_tests(tests, config_files_enter, config_files_leave);
}
