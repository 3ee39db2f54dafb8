#include "migrate/peer.h"

#include "base/percent.h"
#include "http/request.h"

const char *member_text(const json_t *object, const char *member)
{
    const char *text = json_string_value(json_object_get(object, member));
    return text ? text : "";
}

uint64_t member_count(const json_t *object, const char *member, uint64_t otherwise)
{
    const json_t *value = json_object_get(object, member);
    return json_is_integer(value) && json_integer_value(value) >= 0
               ? (uint64_t)json_integer_value(value)
               : otherwise;
}

bool member_flag(const json_t *object, const char *member)
{
    return json_is_true(json_object_get(object, member));
}

static json_t *judge(const struct peer *peer, struct slice answer, struct error *error)
{
    json_t *json = answer.size == 0
                       ? json_object()
                       : json_loadb((const char *)answer.data, answer.size, JSON_ALLOW_NUL, NULL);
    if (json && peer->status / 100 == 2)
        return json;
    const char *reason = member_text(json, "reason");
    if (peer->status == HTTP_UNAUTHORIZED)
        error_format(error, MIGRATION_REFUSED,
                     "%s refused the login, or the user is no administrator", peer->name);
    else if (*reason)
        error_format(error, MIGRATION_REFUSED, "%s refused: %s", peer->name, reason);
    else if (peer->status == HTTP_UNAVAILABLE || peer->status == HTTP_CONTENT_TOO_LARGE)
        error_format(error, MIGRATION_REFUSED, "%s refused, with status %d", peer->name,
                     peer->status);
    else
        error_format(error, MIGRATION_NO_ANSWER,
                     "the answer of %s, with status %d, is not the management API's", peer->name,
                     peer->status);
    json_decref(json);
    return NULL;
}

static json_t *ask(struct peer *peer, const char *path, const char *const names[],
                   struct http_outgoing request, struct error *error)
{
    struct buffer target = {0};
    struct buffer answer = {0};
    for (; *path; path++) {
        if (*path == '%')
            percent_encode(&target, slice_of_text(*names++));
        else
            put_u8(&target, (uint8_t)*path);
    }
    request.target = buffer_slice(&target);
    peer->status = peer->ask(peer->link, &request, &answer, error);
    json_t *json = peer->status ? judge(peer, buffer_slice(&answer), error) : NULL;
    if (peer->status == 0) {
        error_prefix(error, "%s", peer->name);
        error->code = MIGRATION_NO_ANSWER;
    }
    buffer_free(&answer);
    buffer_free(&target);
    return json;
}

json_t *peer_get(struct peer *peer, const char *path, const char *const names[],
                 struct error *error)
{
    return ask(peer, path, names, (struct http_outgoing){.method = "GET"}, error);
}

json_t *peer_post(struct peer *peer, const char *path, const char *const names[],
                  const char *content_type, struct slice body, struct error *error)
{
    struct buffer headers = {0};
    buffer_printf(&headers, "Content-Type: %s\r\n", content_type);
    struct http_outgoing request = {"POST", .headers = buffer_slice(&headers), .body = body};
    json_t *json = ask(peer, path, names, request, error);
    buffer_free(&headers);
    return json;
}
