#include "amqp/protocol.h"

#include <stddef.h>

static const char *const reply_names[] = {
    [AMQP_REPLY_SUCCESS] = "REPLY_SUCCESS",
    [AMQP_NO_ROUTE] = "NO_ROUTE",
    [AMQP_CONNECTION_FORCED] = "CONNECTION_FORCED",
    [AMQP_ACCESS_REFUSED] = "ACCESS_REFUSED",
    [AMQP_NOT_FOUND] = "NOT_FOUND",
    [AMQP_RESOURCE_LOCKED] = "RESOURCE_LOCKED",
    [AMQP_PRECONDITION_FAILED] = "PRECONDITION_FAILED",
    [AMQP_FRAME_ERROR] = "FRAME_ERROR",
    [AMQP_SYNTAX_ERROR] = "SYNTAX_ERROR",
    [AMQP_COMMAND_INVALID] = "COMMAND_INVALID",
    [AMQP_CHANNEL_ERROR] = "CHANNEL_ERROR",
    [AMQP_UNEXPECTED_FRAME] = "UNEXPECTED_FRAME",
    [AMQP_RESOURCE_ERROR] = "RESOURCE_ERROR",
    [AMQP_NOT_ALLOWED] = "NOT_ALLOWED",
    [AMQP_NOT_IMPLEMENTED] = "NOT_IMPLEMENTED",
    [AMQP_INTERNAL_ERROR] = "INTERNAL_ERROR",
};

const char *amqp_method_name(uint32_t method)
{
    switch (method) {
#define X(constant, class, id, name) \
    case AMQP_##constant:            \
        return name;
        AMQP_METHODS(X)
#undef X
    default:
        return NULL;
    }
}

const char *amqp_reply_name(enum amqp_reply_code code)
{
    return reply_names[code];
}
