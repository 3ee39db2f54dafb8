#include "keycloak/event.h"

#include "base/random.h"
#include "broker/event_exchange.h"
#include "message/event_headers.h"
#include "message/properties.h"

#define TIME_MAX_MS 9e15

enum {
    FACT_MAX_BYTES = 1024,    /* Keycloak's columns have 255 characters */
    KEY_WORD_MAX_BYTES = 120, /* so that a routing key fits AMQP's 255 */
    MADE_UP_ID_BYTES = 22,
};

struct member {
    const char *name;
    enum {
        TEXT,
        TIME,
        OBJECT,
        ANYTHING,
    } form;
};

/* In the order of the body. Each list ends without a name. */
static const struct member user_members[] = {
    {"id", TEXT},        {"time", TIME},     {"type", TEXT},      {"realmId", TEXT},
    {"realmName", TEXT}, {"clientId", TEXT}, {"userId", TEXT},    {"sessionId", TEXT},
    {"ipAddress", TEXT}, {"error", TEXT},    {"details", OBJECT}, {0},
};
static const struct member admin_members[] = {
    {"id", TEXT},
    {"time", TIME},
    {"realmId", TEXT},
    {"realmName", TEXT},
    {"authDetails", OBJECT},
    {"resourceType", TEXT},
    {"resourceTypeAsString", TEXT},
    {"operationType", TEXT},
    {"resourcePath", TEXT},
    {"resourceId", TEXT},
    {"representation", ANYTHING},
    {"error", TEXT},
    {"details", OBJECT},
    {0},
};
static const struct member actor_members[] = {
    {"realmId", TEXT}, {"realmName", TEXT}, {"clientId", TEXT},
    {"userId", TEXT},  {"ipAddress", TEXT}, {0},
};

const char *event_kind_name(enum event_kind kind)
{
    return kind == ADMIN_EVENT ? "ADMIN_EVENT" : "EVENT";
}

/* Returns a new reference, or NULL if it has the wrong form. */
static json_t *conform(const struct member *member, json_t *value)
{
    if (!value || json_is_null(value))
        return json_null();
    if (member->form == TIME) {
        double time_ms = json_is_number(value) ? json_number_value(value) : -1;
        return time_ms >= 0 && time_ms <= TIME_MAX_MS ? json_integer((json_int_t)time_ms) : NULL;
    }
    bool fits = member->form == ANYTHING ||
                (member->form == TEXT ? json_is_string(value) : json_is_object(value));
    return fits ? json_incref(value) : NULL;
}

/* A new object with just those members. */
static json_t *pick(const json_t *fields, const struct member *members, struct error *error)
{
    static const char *const forms[] = {
        [TEXT] = "a string", [TIME] = "milliseconds since 1970", [OBJECT] = "an object"};
    json_t *picked = memory_check(json_object());
    for (const struct member *member = members; member->name; member++) {
        json_t *given = json_object_get(fields, member->name);
        json_t *value = conform(member, given);
        if (!value) {
            error_format(error, 0, "%s is %s; it must be %s", member->name, json_kind_of(given),
                         forms[member->form]);
            json_decref(picked);
            return NULL;
        }
        json_object_set_new_nocheck(picked, member->name, value);
    }
    return picked;
}

static void fill_in(json_t *object, const char *name, struct slice text)
{
    if (json_text_of(object, name).size == 0 && text.size > 0)
        json_object_set_new_nocheck(object, name, json_of_slice(text));
}

static struct slice last_segment(struct slice path)
{
    const uint8_t *slash = memrchr(path.data, '/', path.size);
    return slash ? slice_of(slash + 1, path.size - (size_t)(slash + 1 - path.data)) : path;
}

/* Adds what the Admin API leaves out. */
static bool complete_admin(json_t *body, struct error *error)
{
    fill_in(body, "resourceTypeAsString", json_text_of(body, "resourceType"));
    fill_in(body, "resourceType", json_text_of(body, "resourceTypeAsString"));
    fill_in(body, "resourceId", last_segment(json_text_of(body, "resourcePath")));
    json_t *given = json_object_get(body, "authDetails");
    if (json_is_null(given))
        return true;
    json_t *actor = pick(given, actor_members, error);
    if (!actor)
        return error_wrap(error, "authDetails");
    struct slice realm_id = json_text_of(body, "realmId");
    if (realm_id.size > 0 && slice_equals(realm_id, json_text_of(actor, "realmId")))
        fill_in(actor, "realmName", json_text_of(body, "realmName"));
    json_object_set_new_nocheck(body, "authDetails", actor);
    return true;
}

/* An admin event's type is put together in `scratch`. */
static struct event_facts find_facts(const json_t *body, enum event_kind kind,
                                     struct buffer *scratch)
{
    bool has_error = json_text_of(body, "error").size > 0;
    struct event_facts facts = {{
        [FACT_REALM] = json_text_of(body, "realmName"),
        [FACT_TYPE] = json_text_of(body, "type"),
        [FACT_KIND] = slice_of_text(event_kind_name(kind)),
        [FACT_RESOURCE_TYPE] = json_text_of(body, "resourceTypeAsString"),
        [FACT_OPERATION_TYPE] = json_text_of(body, "operationType"),
        [FACT_RESULT] = has_error ? SLICE("ERROR") : SLICE("SUCCESS"),
    }};
    if (kind == ADMIN_EVENT) {
        put_bytes(scratch, facts.values[FACT_RESOURCE_TYPE]);
        put_u8(scratch, '_');
        put_bytes(scratch, facts.values[FACT_OPERATION_TYPE]);
        facts.values[FACT_TYPE] = buffer_slice(scratch);
    }
    return facts;
}

static bool check_size(const char *what, struct slice text, size_t max_bytes, struct error *error)
{
    return text.size <= max_bytes || error_set(error, "its %s has %zu bytes, and the limit is %zu",
                                               what, text.size, max_bytes);
}

static void put_routing_key(struct buffer *key, const struct event_facts *facts)
{
    static const enum event_fact words[] = {FACT_REALM, FACT_KIND, FACT_TYPE};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        struct slice word = facts->values[words[i]];
        word.size = MIN(word.size, KEY_WORD_MAX_BYTES);
        while (!slice_is_utf8(word))
            word.size--;
        put_bytes(key, i > 0 ? SLICE(".") : SLICE(""));
        event_fact_put_word(key, word);
    }
}

/* One without an id still gets it as a header, by which a receiver can tell repeats. */
static void put_properties(struct buffer *out, const struct event_facts *facts, struct slice id)
{
    char made_up[MADE_UP_ID_BYTES];
    if (id.size == 0)
        random_fill_name(made_up, sizeof made_up);
    struct buffer headers = {0};
    event_headers_put(&headers, facts, id.size > 0 ? id : slice_of(made_up, sizeof made_up));
    uint8_t mode = DELIVERY_MODE_PERSISTENT;
    struct property_values values = {0};
    property_values_set(&values, PROPERTY_CONTENT_TYPE, SLICE("application/json"));
    property_values_set(&values, PROPERTY_HEADERS, buffer_slice(&headers));
    property_values_set(&values, PROPERTY_DELIVERY_MODE, slice_of(&mode, 1));
    if (id.size > 0)
        property_values_set(&values, PROPERTY_MESSAGE_ID, id);
    properties_put(out, &values);
    buffer_free(&headers);
}

static struct message *make_message(const json_t *body, const struct event_facts *facts)
{
    struct buffer key = {0};
    struct buffer properties = {0};
    struct buffer text = {0};
    put_routing_key(&key, facts);
    put_properties(&properties, facts, json_text_of(body, "id"));
    json_tree_put(&text, body);
    struct message *message = memory_check(message_new_around(
        SLICE(EVENT_EXCHANGE), buffer_slice(&key), buffer_slice(&properties), &text));
    message->persistent = true;
    buffer_free(&key);
    buffer_free(&properties);
    return message;
}

static bool is_own_login(const json_t *body, const struct keycloak_config *config)
{
    return config->url[0] && slice_equals(json_text_of(body, "type"), SLICE("CLIENT_LOGIN")) &&
           slice_equals(json_text_of(body, "clientId"), slice_of_text(config->client_id)) &&
           slice_equals(json_text_of(body, "realmName"), slice_of_text(config->auth_realm));
}

static bool make_checked_message(struct event *event, const json_t *body, struct error *error)
{
    struct buffer scratch = {0};
    struct event_facts facts = find_facts(body, event->kind, &scratch);
    if (check_size("id", json_text_of(body, "id"), UINT8_MAX, error) &&
        check_size("realm", facts.values[FACT_REALM], FACT_MAX_BYTES, error) &&
        check_size("type", facts.values[FACT_TYPE], FACT_MAX_BYTES, error)) {
        event->message = make_message(body, &facts);
        event_headers_read(message_properties(event->message), &facts);
        event->realm = facts.values[FACT_REALM];
        event->id = properties_get(message_properties(event->message), PROPERTY_MESSAGE_ID);
        event->time_ms = (uint64_t)json_integer_value(json_object_get(body, "time"));
    }
    buffer_free(&scratch);
    return event->message != NULL;
}

bool event_make(struct event *event, const json_t *fields, enum event_kind kind, struct slice realm,
                const struct keycloak_config *config, struct error *error)
{
    *event = (struct event){.kind = kind};
    if (!slice_is_utf8(realm))
        return error_set(error, "its realm is not UTF-8");
    json_t *body = pick(fields, kind == ADMIN_EVENT ? admin_members : user_members, error);
    if (!body)
        return false;
    fill_in(body, "realmName", realm);
    event->is_left_out = !config->include_own_logins && is_own_login(body, config);
    bool ok = (kind == USER_EVENT || complete_admin(body, error)) &&
              make_checked_message(event, body, error);
    json_decref(body);
    return ok;
}

void event_free(struct event *event)
{
    message_unref(event->message);
    *event = (struct event){0};
}
