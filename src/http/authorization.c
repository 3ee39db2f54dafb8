#include "http/authorization.h"

#include "base/base64.h"
#include "http/response.h"

static bool decode_basic(struct slice header, struct buffer *pair)
{
    struct reader rest = reader_of(header);
    return slice_spells(read_past(&rest, SLICE(" ")), "basic") &&
           base64_decode(slice_trim(read_rest(&rest), SLICE(" ")), pair) &&
           slice_has_byte(buffer_slice(pair), ':');
}

void http_log_in(struct login *login, const struct http_call *call)
{
    const struct slice *header = http_only_header(call->request, "Authorization");
    const char *certificate_user = call->transport->certificate_user;
    struct buffer pair = {0};
    if (header && decode_basic(*header, &pair)) {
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

/* In RabbitMQ's words. NULL if the user's tags suffice. */
static const char *find_lack(const struct login *login, enum http_access access)
{
    bool may_monitor = login_has_tag(login, "monitoring") || login_has_tag(login, "administrator");
    bool may_manage =
        may_monitor || login_has_tag(login, "management") || login_has_tag(login, "policymaker");
    if (access == HTTP_FOR_USERS || may_monitor || (may_manage && access == HTTP_FOR_MANAGERS))
        return NULL;
    login_audit(login, LOGGER_WARN, "access_refused", "the user has no %s tag",
                may_manage ? "monitoring" : "management");
    return may_manage ? "{\"error\":\"not_authorised\",\"reason\":\"Not monitor user\"}"
                      : "{\"error\":\"not_authorised\",\"reason\":\"Not management user\"}";
}

/* The bodies are RabbitMQ's, in both of its spellings. */
bool http_admit(struct http_call *call, enum http_access access, const struct error *refusal)
{
    const struct login *login = call->login;
    const char *body = refusal ? "{\"error\":\"not_authorized\",\"reason\":\"Not_Authorized\"}"
                               : find_lack(login, access);
    if (!body) {
        login_audit(login, LOGGER_DEBUG, "login", "logged in for one request");
        return true;
    }
    if (refusal && refusal->code == LOGIN_BUSY) {
        http_refuse(call, HTTP_UNAVAILABLE, refusal->message);
        return false;
    }
    http_begin(call, HTTP_UNAUTHORIZED);
    http_put_header(call, "WWW-Authenticate", SLICE("Basic realm=\"StoatMQ\", charset=\"UTF-8\""));
    http_end(call, "application/json", slice_of_text(body));
    return false;
}
