/* The ways in which a connection fails, and the ERROR frame for each. */
#pragma once

#include "stomp/frame.h"

/* More values of `error.code`, beside those of the parser and the broker's refusals. Each has its
 * own `message` header, and the error's text is the body. */
enum {
    STOMP_INVALID_DESTINATION = STOMP_TOO_LARGE + 1,
    STOMP_INVALID_HEADER,
    STOMP_MISSING_HEADER,
    STOMP_UNKNOWN_COMMAND,
    STOMP_OUT_OF_TURN,
    STOMP_VERSION_MISMATCH,
    STOMP_BAD_LOGIN,
    STOMP_TOO_MANY_CONNECTIONS,
    STOMP_LIMIT_REACHED,
    STOMP_BAD_SUBSCRIPTION,
    STOMP_BAD_TRANSACTION,
    STOMP_CANCELLED,
    STOMP_TIMED_OUT,
    STOMP_SHUTTING_DOWN,
    STOMP_REFUSED,
    STOMP_FORCED,
};

/* Its `message` header. */
const char *stomp_error_title(const struct error *error);
/* `receipt` may be NULL. */
void stomp_put_error(struct buffer *out, enum stomp_version version, const struct error *error,
                     const struct slice *receipt);
