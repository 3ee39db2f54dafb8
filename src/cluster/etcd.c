#include "cluster/etcd.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/json_text.h"
#include "net/network.h"

enum {
    ANSWER_MAX_BYTES = MIB,
    GRPC_NOT_FOUND = 5,
};

struct slice etcd_text_of(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return slice_of(json_string_value(value), json_string_length(value));
}

uint64_t etcd_number_of(const json_t *object, const char *name)
{
    uint64_t number;
    return decimal_parse_clamped(etcd_text_of(object, name), &number) ? number : 0;
}

void etcd_put_number(struct buffer *json, const char *name, uint64_t value)
{
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    json_put_text(json, name, digits);
}

static void post(struct etcd *etcd, const char *method, struct slice body)
{
    char *target = memory_format("%.*s/v3/%s", SLICE_ARGS(etcd->address.path), method);
    char *headers = memory_format("Content-Type: application/json\r\n%.*s",
                                  SLICE_ARGS(buffer_slice(&etcd->authorization)));
    http_client_send(&etcd->http, &(struct http_outgoing){"POST", slice_of_text(target),
                                                          slice_of_text(headers), body});
    free(headers);
    free(target);
}

static void log_in(struct etcd *etcd)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    json_put_text(&json, "name", etcd->config->etcd_username);
    json_put_text(&json, "password", etcd->config->etcd_password);
    put_u8(&json, '}');
    etcd->is_logging_in = true;
    post(etcd, "auth/authenticate", buffer_slice(&json));
    buffer_free(&json);
}

static void end_request(struct etcd *etcd)
{
    etcd->method = NULL;
    etcd->is_logging_in = false;
    buffer_free(&etcd->body);
}

void etcd_close(struct etcd *etcd)
{
    http_client_close(&etcd->http);
    buffer_free(&etcd->authorization);
    end_request(etcd);
}

/* A token may have died with the server that gave it. */
static void fail(struct etcd *etcd, struct error *error)
{
    error_prefix(error, "%s", etcd->config->etcd.items[etcd->url_index].url);
    etcd_close(etcd);
    etcd->url_index = (etcd->url_index + 1) % etcd->config->etcd.count;
    etcd->on_answer(etcd, NULL, error);
}

/* A stream's answer has its error in an object, and the status 200. */
static bool check_answer(int status, const json_t *answer, struct error *error)
{
    const json_t *nested = json_object_get(answer, "error");
    if (status == 200 && json_is_object(answer) && !nested)
        return true;
    const json_t *fault = json_is_object(nested) ? nested : answer;
    struct slice words = etcd_text_of(fault, "message");
    if (words.size == 0)
        return error_set(error, "the answer (HTTP %d) is not that of etcd's v3 gateway", status);
    bool is_not_found = json_integer_value(json_object_get(fault, "code")) == GRPC_NOT_FOUND;
    return error_set_code(error, is_not_found ? ETCD_NOT_FOUND : 0, "%.*s", SLICE_ARGS(words));
}

static bool take_token(struct etcd *etcd, const json_t *answer, struct error *error)
{
    struct slice token = etcd_text_of(answer, "token");
    if (token.size == 0 || slice_has_byte(token, '\r') || slice_has_byte(token, '\n'))
        return error_set(error, "the answer to the login has no usable token");
    buffer_printf(&etcd->authorization, "Authorization: %.*s\r\n", SLICE_ARGS(token));
    etcd->is_logging_in = false;
    return true;
}

static void on_reply(struct http_client *http, struct http_reply *reply,
                     const struct error *failure)
{
    struct etcd *etcd = CONTAINER_OF(http, struct etcd, http);
    struct error error;
    if (failure) {
        error_format(&error, 0, "%s", failure->message);
        fail(etcd, &error);
        return;
    }
    json_t *answer =
        json_loadb((const char *)reply->body.data, reply->body.size, JSON_DISABLE_EOF_CHECK, NULL);
    bool was_login = etcd->is_logging_in;
    if (!check_answer(reply->status, answer, &error) ||
        (was_login && !take_token(etcd, answer, &error))) {
        fail(etcd, &error);
    } else if (was_login) {
        post(etcd, etcd->method, buffer_slice(&etcd->body));
    } else {
        end_request(etcd);
        etcd->on_answer(etcd, answer, NULL);
    }
    json_decref(answer);
}

static void aim(struct etcd *etcd)
{
    struct http_client *http = &etcd->http;
    struct web_address *address = &etcd->address;
    web_address_parse(etcd->config->etcd.items[etcd->url_index].url, address);
    http->network = etcd->network;
    http->clock = etcd->network->clock;
    http->server =
        (struct dial_target){address->server.host, address->server.port,
                             address->is_secure ? etcd->tls : NULL, true, etcd->timeout_ms};
    http->authority = address->authority;
    http->body_max_bytes = ANSWER_MAX_BYTES;
    http->on_reply = on_reply;
}

void etcd_ask(struct etcd *etcd, const char *method, struct buffer *body)
{
    assert(!etcd_is_busy(etcd));
    etcd->method = method;
    etcd->body = *body;
    *body = (struct buffer){0};
    aim(etcd);
    if (etcd->config->etcd_username[0] && etcd->authorization.size == 0)
        log_in(etcd);
    else
        post(etcd, method, buffer_slice(&etcd->body));
}
