#include "admin/permission_json.h"

#include "admin/account_fields.h"
#include "admin/accounts.h"
#include "auth/permissions.h"
#include "base/regex.h"

enum {
    PATTERN_MAX_BYTES = 4096
};

static const char *const right_names[RIGHT_COUNT] = {
    [RIGHT_CONFIGURE] = "configure", [RIGHT_WRITE] = "write", [RIGHT_READ] = "read"};

static size_t first_right(bool is_for_topics)
{
    return is_for_topics ? RIGHT_WRITE : RIGHT_CONFIGURE;
}

static struct permission_declaration read_permission(struct fields *fields, bool is_for_topics)
{
    struct permission_declaration permission = {.user = fields_name(fields, "user"),
                                                .is_for_topics = is_for_topics};
    permission.vhost = fields_name(fields, "vhost");
    if (is_for_topics)
        permission.exchange = fields_plain_text(fields, "exchange", NULL, ACCOUNT_NAME_MAX_BYTES);
    for (size_t i = first_right(is_for_topics); i < RIGHT_COUNT; i++)
        permission.patterns[i] = fields_plain_text(fields, right_names[i], NULL, PATTERN_MAX_BYTES);
    return permission;
}

static bool check(json_t *object, bool is_for_topics, struct error *error)
{
    struct fields fields = {.object = object};
    struct permission_declaration permission = read_permission(&fields, is_for_topics);
    for (size_t i = first_right(is_for_topics); i < RIGHT_COUNT; i++) {
        struct regex *regex = regex_new(permission.patterns[i], error);
        if (!regex)
            fields_fail(&fields, "'%s' is no regular expression: %s", right_names[i],
                        error->message);
        regex_free(regex);
    }
    return fields_end(&fields, error);
}

static bool apply(struct admin *admin, json_t *object, bool is_for_topics, struct error *error)
{
    struct fields fields = {.object = object};
    struct permission_declaration permission = read_permission(&fields, is_for_topics);
    assert(!fields.failed);
    return registry_set_permission(admin->broker, &permission, error);
}

bool permission_json_check(json_t *object, struct error *error)
{
    return check(object, false, error);
}

bool topic_permission_json_check(json_t *object, struct error *error)
{
    return check(object, true, error);
}

bool permission_json_apply(struct admin *admin, json_t *object, struct error *error)
{
    return apply(admin, object, false, error);
}

bool topic_permission_json_apply(struct admin *admin, json_t *object, struct error *error)
{
    return apply(admin, object, true, error);
}

static void add_entry(const struct permission_sink *sink, const struct user *user,
                      struct slice vhost, const struct permission_config *entry)
{
    struct buffer item = {0};
    struct buffer *json = sink->listing ? &item : sink->json;
    json_put_opening(json, NULL, '{');
    json_put_string(json, "user", user->name);
    json_put_string(json, "vhost", vhost);
    if (sink->is_for_topics)
        json_put_text(json, "exchange", entry->exchange);
    for (size_t i = first_right(sink->is_for_topics); i < RIGHT_COUNT; i++)
        json_put_text(json, right_names[i], entry->patterns[i]);
    put_u8(json, '}');
    if (sink->listing)
        listing_add(sink->listing, (struct label){vhost, user->name}, &item);
}

void permission_sink_add(const struct permission_sink *sink, const struct user *user,
                         struct slice vhost)
{
    if (!sink->is_for_topics) {
        const struct permission_config *entry = permissions_find(user, vhost);
        if (entry)
            add_entry(sink, user, vhost, entry);
        return;
    }
    struct map entries = {0};
    permissions_find_topics(user, vhost, &entries);
    map_for_each(struct permission_config, entry, &entries)
        add_entry(sink, user, vhost, entry);
    map_free(&entries);
}

void permission_sink_add_all(const struct permission_sink *sink, const struct user *user,
                             const struct map *vhosts)
{
    if (user->account) {
        map_for_each(struct seat, seat, &user->account->seats)
            permission_sink_add(sink, user, slice_of_text(seat->vhost));
    } else {
        map_for_each(struct vhost, vhost, vhosts)
            permission_sink_add(sink, user, vhost->name);
    }
}

static void put(struct permission_sink sink, const struct admin *admin, const struct user *user,
                const struct vhost *vhost)
{
    if (vhost)
        permission_sink_add(&sink, user, vhost->name);
    else
        permission_sink_add_all(&sink, user, &admin->broker->vhosts);
}

void permissions_json_put(struct buffer *json, const struct admin *admin, const struct user *user,
                          const struct vhost *vhost)
{
    put((struct permission_sink){.json = json}, admin, user, vhost);
}

void topic_permissions_json_put(struct buffer *json, const struct admin *admin,
                                const struct user *user, const struct vhost *vhost)
{
    put((struct permission_sink){.is_for_topics = true, .json = json}, admin, user, vhost);
}
