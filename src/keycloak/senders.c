#include "keycloak/senders.h"

#include "base/memory.h"
#include "base/reader.h"

static const char *const actor_fields[] = {"clientId", "userId", "sessionId", "ipAddress"};

static bool is_unset(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return !value || json_is_null(value);
}

static void borrow(json_t *to, const char *name, const json_t *from, const char *from_name)
{
    if (is_unset(to, name) && !is_unset(from, from_name))
        json_object_set(to, name, json_object_get(from, from_name));
}

static void set_text(json_t *object, const char *name, struct slice text)
{
    json_object_set_new(object, name, json_of_slice(text));
}

static bool skip_prefix(struct slice *text, struct slice prefix)
{
    bool has_it = slice_starts_with(*text, prefix);
    if (has_it)
        *text = slice_of(text->data + prefix.size, text->size - prefix.size);
    return has_it;
}

/* Takes USER-CREATE apart, unless the parts are given. */
static void split_admin_type(json_t *fields, struct slice type)
{
    static const char *const operations[] = {"CREATE", "UPDATE", "DELETE", "ACTION"};
    const uint8_t *dash = memrchr(type.data, '-', type.size);
    struct reader parts = reader_of(type);
    struct slice resource = read_bytes(&parts, dash ? (size_t)(dash - type.data) : 0);
    read_u8(&parts);
    struct slice operation = read_rest(&parts);
    for (size_t i = 0; resource.size > 0 && i < COUNT_OF(operations); i++) {
        if (!slice_equals(operation, slice_of_text(operations[i])))
            continue;
        if (is_unset(fields, "resourceType"))
            set_text(fields, "resourceType", resource);
        if (is_unset(fields, "operationType"))
            set_text(fields, "operationType", operation);
    }
}

/* vymalo's has who did it among the event's own fields. */
static void gather_actor(json_t *fields)
{
    json_t *actor = memory_check(json_object());
    for (size_t i = 0; i < COUNT_OF(actor_fields); i++)
        borrow(actor, actor_fields[i], fields, actor_fields[i]);
    if (is_unset(fields, "authDetails") && json_object_size(actor) > 0)
        json_object_set(fields, "authDetails", actor);
    json_decref(actor);
}

/* Brings `fields` into the shape of Keycloak's own classes. */
static bool reshape(json_t *fields, enum event_kind *kind, struct error *error)
{
    struct slice type = json_text_of(fields, "type");
    borrow(fields, "id", fields, "uid");
    borrow(fields, "resourceType", fields, "resourceTypeAsString");
    bool says_admin = skip_prefix(&type, SLICE("admin."));
    bool says_user = !says_admin && skip_prefix(&type, SLICE("access."));
    if (!says_user)
        split_admin_type(fields, type);
    bool has_parts = json_text_of(fields, "resourceType").size > 0 &&
                     json_text_of(fields, "operationType").size > 0;
    *kind = has_parts && !says_user ? ADMIN_EVENT : USER_EVENT;
    if (*kind == ADMIN_EVENT) {
        gather_actor(fields);
        return true;
    }
    if (says_admin || type.size == 0)
        return error_set(error, "it needs the string type, or the strings resourceType and "
                                "operationType");
    set_text(fields, "type", type);
    for (size_t i = 0; i < COUNT_OF(actor_fields); i++)
        borrow(fields, actor_fields[i], json_object_get(fields, "authDetails"), actor_fields[i]);
    return true;
}

bool senders_read_event(struct event *event, struct slice body, struct slice realm,
                        const struct keycloak_config *config, struct error *error)
{
    json_t *fields = json_parse(body, error);
    if (!fields)
        return false;
    enum event_kind kind;
    bool ok = (json_is_object(fields) ||
               error_set(error, "it is %s; send one event as an object", json_kind_of(fields))) &&
              reshape(fields, &kind, error) &&
              (realm.size > 0 || json_text_of(fields, "realmName").size > 0 ||
               error_set(error, "it has no realmName; add that, or ?realm=NAME to the URL")) &&
              event_make(event, fields, kind, realm, config, error);
    json_decref(fields);
    return ok;
}
