#include "amqp/mechanisms.h"

#include "message/table.h"

static bool parse_plain(struct slice response, struct credentials *credentials, struct error *error)
{
    struct reader reader = reader_of(response);
    struct slice acting_as = read_past(&reader, SLICE("\0"));
    credentials->user = read_past(&reader, SLICE("\0"));
    credentials->password = read_rest(&reader);
    if (reader.failed)
        return error_set(error, "the response lacks a user or a password");
    return acting_as.size == 0 || slice_equals(acting_as, credentials->user) ||
           error_set(error, "the response asks to act as another user");
}

static bool parse_amqplain(struct slice response, struct credentials *credentials,
                           struct error *error)
{
    struct field user;
    struct field password;
    if (!table_validate(response, error))
        return false;
    if (!table_find(response, SLICE("LOGIN"), &user) || user.kind != FIELD_STRING ||
        !table_find(response, SLICE("PASSWORD"), &password) || password.kind != FIELD_STRING)
        return error_set(error, "the response lacks LOGIN or PASSWORD");
    credentials->user = user.bytes;
    credentials->password = password.bytes;
    return true;
}

static const struct mechanism mechanisms[] = {
    {"PLAIN", LOGIN_BY_PASSWORD, parse_plain},
    {"AMQPLAIN", LOGIN_BY_PASSWORD, parse_amqplain},
    {"EXTERNAL", LOGIN_BY_CERTIFICATE, NULL},
    {"ANONYMOUS", LOGIN_WITHOUT_NAME, NULL},
};

static bool is_offered(const struct mechanism *mechanism, const struct connection *connection)
{
    if (mechanism->method == LOGIN_BY_CERTIFICATE)
        return connection->transport->certificate_user != NULL;
    return mechanism->method == LOGIN_BY_PASSWORD || connection->service->gate->users->anonymous;
}

void mechanisms_put_offer(struct buffer *out, const struct connection *connection)
{
    for (size_t i = 0; i < COUNT_OF(mechanisms); i++)
        if (is_offered(&mechanisms[i], connection))
            buffer_printf(out, "%s%s", i > 0 ? " " : "", mechanisms[i].name);
}

const struct mechanism *mechanisms_find(const struct connection *connection, struct slice name,
                                        struct error *error)
{
    static const char *const needs[] = {
        [LOGIN_BY_CERTIFICATE] =
            "a client certificate with a common name, on a listener with client_ca_path",
        [LOGIN_WITHOUT_NAME] = "security.anonymous_user to be set",
    };
    for (const struct mechanism *each = mechanisms; each < mechanisms + COUNT_OF(mechanisms);
         each++) {
        if (!slice_equals(name, slice_of_text(each->name)))
            continue;
        if (is_offered(each, connection))
            return each;
        error_format(error, AMQP_ACCESS_REFUSED, "authentication mechanism '%s' needs %s",
                     each->name, needs[each->method]);
        return NULL;
    }
    error_format(error, AMQP_ACCESS_REFUSED,
                 "unknown authentication mechanism '%.*s'; use PLAIN or AMQPLAIN",
                 SLICE_ARGS(name));
    return NULL;
}
