#include "stomp/errors.h"

#include "base/logger.h"
#include "broker/refusal.h"

/* Where RabbitMQ has a text for the case, it is that. */
static const char *const error_titles[] = {
    [REFUSED_ACCESS] = "access_refused",
    [REFUSED_NOT_FOUND] = "not_found",
    [REFUSED_LOCKED] = "resource_locked",
    [REFUSED_PRECONDITION] = "precondition_failed",
    [STOMP_MALFORMED] = "malformed frame",
    [STOMP_TOO_LARGE] = "frame too large",
    [STOMP_INVALID_DESTINATION] = "invalid destination",
    [STOMP_INVALID_HEADER] = "Invalid header",
    [STOMP_MISSING_HEADER] = "Missing header",
    [STOMP_UNKNOWN_COMMAND] = "Bad command",
    [STOMP_OUT_OF_TURN] = "Illegal command",
    [STOMP_VERSION_MISMATCH] = "Version mismatch",
    [STOMP_BAD_LOGIN] = "Bad CONNECT",
    [STOMP_TOO_MANY_CONNECTIONS] = "too many connections",
    [STOMP_LIMIT_REACHED] = "limit reached",
    [STOMP_BAD_SUBSCRIPTION] = "Bad subscription",
    [STOMP_BAD_TRANSACTION] = "Bad transaction",
    [STOMP_CANCELLED] = "Server cancelled subscription",
    [STOMP_TIMED_OUT] = "timed out",
    [STOMP_SHUTTING_DOWN] = "shutting down",
    [STOMP_REFUSED] = "message refused",
    [STOMP_FORCED] = "connection_forced",
};

const char *stomp_error_title(const struct error *error)
{
    return error_titles[error->code];
}

void stomp_put_error(struct buffer *out, enum stomp_version version, const struct error *error,
                     const struct slice *receipt)
{
    put_bytes(out, SLICE("ERROR\n"));
    stomp_put_header(out, version, SLICE("message"), slice_of_text(stomp_error_title(error)));
    if (receipt)
        stomp_put_header(out, version, SLICE("receipt-id"), *receipt);
    if (error->code == STOMP_VERSION_MISMATCH)
        put_bytes(out, SLICE("version:1.0,1.1,1.2\n"));
    put_bytes(out, SLICE("content-type:text/plain\n"));
    struct buffer text = {0};
    logger_put_escaped(&text, slice_of_text(error->message), LOGGER_PLAIN);
    stomp_put_body(out, buffer_slice(&text));
    buffer_free(&text);
}
