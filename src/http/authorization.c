#include "http/authorization.h"

#include <stdlib.h>

#include "base/base64.h"
#include "http/origin.h"
#include "http/response.h"

/* Empty unless the request has that scheme. */
static struct slice find_proof(const struct http_request *request, const char *scheme)
{
    const struct slice *header = http_only_header(request, "Authorization");
    struct reader rest = reader_of(header ? *header : SLICE(""));
    return slice_spells(read_past(&rest, SLICE(" ")), scheme)
               ? slice_trim(read_rest(&rest), SLICE(" "))
               : SLICE("");
}

struct slice http_ticket(const struct http_request *request)
{
    return find_proof(request, "bearer");
}

static bool decode_basic(const struct http_request *request, struct buffer *pair)
{
    return base64_decode(find_proof(request, "basic"), pair) &&
           slice_has_byte(buffer_slice(pair), ':');
}

void http_log_in(struct login *login, const struct http_call *call)
{
    const struct slice *header = http_only_header(call->request, "Authorization");
    const char *certificate_user = call->transport->certificate_user;
    struct buffer pair = {0};
    struct slice ticket = http_ticket(call->request);
    if (!header && call->transport->is_owner) {
        login_begin(login, &(struct credentials){.method = LOGIN_AS_OWNER});
    } else if (ticket.size > 0) {
        login_begin(login, &(struct credentials){.method = LOGIN_BY_TICKET, .password = ticket});
    } else if (decode_basic(call->request, &pair)) {
        login->is_foreign_page = http_may_be_rebound(call->request);
        struct reader rest = reader_of(buffer_slice(&pair));
        struct slice user = read_past(&rest, SLICE(":"));
        login_begin(login, &(struct credentials){LOGIN_BY_PASSWORD, user, read_rest(&rest)});
    } else if (!header && certificate_user) {
        login_begin(login, &(struct credentials){.method = LOGIN_BY_CERTIFICATE,
                                                 .user = slice_of_text(certificate_user)});
    } else {
        struct error error;
        error_format(&error, LOGIN_DENIED, "the request has no Basic credentials");
        login_refuse(login, SLICE(""), &error);
    }
    buffer_free(&pair);
}

bool http_has_access(const struct login *login, enum http_access access)
{
    bool may_monitor = login_has_tag(login, "monitoring");
    bool may_make_policies = login_has_tag(login, "policymaker");
    switch (access) {
    case HTTP_FOR_MANAGERS:
        return may_monitor || may_make_policies || login_has_tag(login, "management") ||
               login_has_tag(login, "administrator");
    case HTTP_FOR_MONITORS:
        return may_monitor || login_has_tag(login, "administrator");
    case HTTP_FOR_POLICYMAKERS:
        return may_make_policies || login_has_tag(login, "administrator");
    case HTTP_FOR_ADMINISTRATORS:
        return login_has_tag(login, "administrator");
    default:
        return true;
    }
}

/* A script that says that it is one has its own form, and wants no dialog from the browser. */
static void challenge(struct http_call *call, const char *error, const char *reason)
{
    char *body = memory_format("{\"error\":\"%s\",\"reason\":\"%s\"}", error, reason);
    http_begin(call, HTTP_UNAUTHORIZED);
    bool is_script = http_only_header(call->request, "X-Requested-With") != NULL;
    http_put_header(call, "WWW-Authenticate",
                    is_script ? SLICE("Bearer realm=\"StoatMQ\"")
                              : SLICE("Basic realm=\"StoatMQ\", charset=\"UTF-8\""));
    http_end(call, "application/json", slice_of_text(body));
    free(body);
}

/* The bodies are RabbitMQ's, in both of its spellings. */
bool http_admit(struct http_call *call, enum http_access access, const struct error *refusal)
{
    static const struct {
        const char *tag;
        const char *reason;
    } lacks[] = {
        [HTTP_FOR_MANAGERS] = {"management", "Not management user"},
        [HTTP_FOR_MONITORS] = {"monitoring", "Not monitor user"},
        [HTTP_FOR_POLICYMAKERS] = {"policymaker", "User not authorised to access object"},
        [HTTP_FOR_ADMINISTRATORS] = {"administrator", "Not administrator user"},
    };
    const struct login *login = call->login;
    if (refusal && refusal->code == LOGIN_BUSY) {
        http_refuse(call, HTTP_UNAVAILABLE, refusal->message);
    } else if (refusal) {
        challenge(call, "not_authorized", "Not_Authorized");
    } else if (!http_has_access(login, access)) {
        size_t lack = http_has_access(login, HTTP_FOR_MANAGERS) ? access : HTTP_FOR_MANAGERS;
        login_audit(login, LOGGER_WARN, "access_refused", "the user has no %s tag",
                    lacks[lack].tag);
        challenge(call, "not_authorised", lacks[lack].reason);
    } else {
        login_audit(login, LOGGER_DEBUG, "login", "logged in for one request");
        return true;
    }
    return false;
}
