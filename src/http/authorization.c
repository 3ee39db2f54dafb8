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

static bool may_manage(const struct login *login)
{
    static const char *const tags[] = {"management", "policymaker", "monitoring", "administrator"};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (login_has_tag(login, tags[i]))
            return true;
    login_audit(login, LOGGER_WARN, "access_refused", "the user has no management tag");
    return false;
}

/* The bodies are RabbitMQ's, in both of its spellings. */
bool http_admit(struct http_call *call, const struct login *login, const struct error *refusal)
{
    if (!refusal && may_manage(login)) {
        login_audit(login, LOGGER_DEBUG, "login", "logged in for one request");
        return true;
    }
    if (refusal && refusal->code == LOGIN_BUSY) {
        http_refuse(call, HTTP_UNAVAILABLE, refusal->message);
        return false;
    }
    http_begin(call, HTTP_UNAUTHORIZED);
    http_put_header(call, "WWW-Authenticate", SLICE("Basic realm=\"StoatMQ\", charset=\"UTF-8\""));
    http_end(call, "application/json",
             refusal ? SLICE("{\"error\":\"not_authorized\",\"reason\":\"Not_Authorized\"}")
                     : SLICE("{\"error\":\"not_authorised\",\"reason\":\"Not management user\"}"));
    return false;
}
