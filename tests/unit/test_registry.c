/* Stored users and virtual hosts: their limits, and deletions that a power cut interrupts. */
#include <stdio.h>

#include "broker/bookmark.h"
#include "broker/demolition.h"
#include "broker/policy.h"
#include "support/scene.h"
#include "support/unit.h"

/* A scene has no gate of its own, and a restart makes another broker. */
static struct broker *broker_of(struct scene *scene)
{
    static const struct config defaults;
    struct site *site = &scene->site;
    if (!site->gate.users) {
        site->gate.logger = &site->rig.logger;
        gate_open(&site->gate, users_new(&defaults, &defaults.acl.users), NULL);
    }
    site->broker->registry.gate = &site->gate;
    return site->broker;
}

static struct slice numbered(char text[static 16], size_t number)
{
    return slice_of(text, (size_t)snprintf(text, 16, "%zu", number));
}

static bool set_user(struct scene *scene, struct slice name, struct slice tags)
{
    return registry_set_user(broker_of(scene), &(struct user_declaration){name, SLICE(""), tags},
                             &scene->site.rig.error);
}

static bool set_vhost(struct scene *scene, struct slice name)
{
    return registry_set_vhost(broker_of(scene), name, &vhost_usual_traits, SLICE(""),
                              &scene->site.rig.error);
}

static bool set_topic(struct scene *scene, struct slice user, struct slice exchange)
{
    struct permission_declaration permission = {
        .user = user, .vhost = SLICE("/"), .is_for_topics = true, .exchange = exchange};
    return registry_set_permission(broker_of(scene), &permission, &scene->site.rig.error);
}

static void expect_error(const struct scene *scene, const char *words)
{
    assert_non_null(strstr(scene->site.rig.error.message, words));
}

SCENE_TEST(users_and_their_permissions_are_limited)
{
    char user[16];
    char exchange[16];
    for (size_t i = 0; i < ACCOUNTS_MAX; i++)
        assert_true(set_user(scene, numbered(user, i), SLICE("")));
    assert_false(set_user(scene, SLICE("more"), SLICE("")));
    expect_error(scene, "10000 stored users");
    assert_true(set_user(scene, SLICE("0"), SLICE("changed")));

    for (size_t i = 0; i < PERMISSIONS_MAX; i++) {
        assert_true(set_topic(scene, numbered(user, i / TOPIC_PERMISSIONS_MAX),
                              numbered(exchange, i % TOPIC_PERMISSIONS_MAX)));
    }
    assert_false(set_topic(scene, SLICE("0"), SLICE("more")));
    expect_error(scene, "1000 topic permissions");
    assert_false(set_topic(scene, SLICE("9999"), SLICE("more")));
    expect_error(scene, "100000 stored permissions");
    assert_true(registry_delete_user(broker_of(scene), SLICE("0"), &scene->site.rig.error));
    assert_true(set_topic(scene, SLICE("9999"), SLICE("more")));
}

SCENE_TEST(vhosts_are_limited)
{
    char name[16];
    for (size_t i = 1; i < VHOSTS_MAX; i++)
        assert_true(set_vhost(scene, numbered(name, i)));
    assert_false(set_vhost(scene, SLICE("more")));
    expect_error(scene, "10000 vhosts");
    demolition_begin(vhost_find(broker_of(scene), SLICE("1")));
    assert_true(set_vhost(scene, SLICE("more")));
}

static struct vhost *fill_vhost(struct scene *scene)
{
    struct vhost *own = scene->client.vhost;
    assert_true(set_vhost(scene, SLICE("doomed")));
    struct vhost *vhost = scene->client.vhost = vhost_find(broker_of(scene), SLICE("doomed"));
    char name[16];
    for (size_t i = 0; i < 600; i++) {
        numbered(name, i);
        scene_declare(scene, name, i == 0 ? "x-queue-type=stream" : "");
        scene_bind(scene, name, "amq.topic", name);
    }
    scene_declare(scene, "q", "x-message-deduplication=true");
    scene_publish(scene, (struct letter){.headers = "x-deduplication-header=k"});
    scene_publish(scene, (struct letter){.delay_ms = HOUR_MS});
    bookmark_open(vhost, SLICE("mark"), 1);
    struct buffer terms = {0};
    table_put_text(&terms, "max-length=5");
    struct policy_declaration policy = {.name = SLICE("p"),
                                        .pattern = SLICE("^1"),
                                        .apply_to = SLICE("queues"),
                                        .definition = buffer_slice(&terms)};
    assert_true(policy_set(vhost, &policy, &scene->site.rig.error));
    buffer_free(&terms);
    scene->client.vhost = own;
    scene_sync(scene);
    return vhost;
}

SCENE_TEST(a_deleted_vhost_is_gone_at_once_and_leaves_nothing)
{
    size_t definition_count = scene_definition_count(scene);
    for (uint64_t wait_ms = 0; wait_ms < 4; wait_ms++) {
        demolition_begin(fill_vhost(scene));
        scene_wait(scene, wait_ms);
        store_sync_all(scene->site.rig.store);
        rig_run(&scene->site.rig);
        assert_true(wait_ms > 0 || scene_definition_count(scene) > definition_count);
        scene_restart(scene, rig_cut_power, 0);
        assert_null(vhost_find(broker_of(scene), SLICE("doomed")));
        scene_wait(scene, SECOND_MS);
        assert_int_equal(scene_definition_count(scene), definition_count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(users_and_their_permissions_are_limited),
        scene_test(vhosts_are_limited),
        scene_test(a_deleted_vhost_is_gone_at_once_and_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
