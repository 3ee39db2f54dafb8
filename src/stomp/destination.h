/* The grammar of destinations, and what each means in the broker. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "config/config.h"
#include "message/message.h"

enum {
    DESTINATION_MAX_BYTES = 512
};

enum pattern {
    PATTERN_QUEUE,
    PATTERN_EVENTS,
    PATTERN_STORE,
    PATTERN_COMMAND,
    PATTERN_QUERY,
    PATTERN_TEMP_QUEUE,
    PATTERN_REPLY,
    PATTERN_EXCHANGE,
    PATTERN_EXISTING_QUEUE,
    PATTERN_REPLY_QUEUE,
};

/* It points into itself and into the text, so it is not to be copied. */
struct stomp_destination {
    enum pattern pattern;
    struct slice text;
    size_t prefix_size;
    bool has_wildcard;
    bool has_slashes;
    struct slice exchange; /* empty for the default one */
    struct slice key;      /* there, a queue's name */
    uint8_t storage[DESTINATION_MAX_BYTES + sizeof "command."];
};

/* Accepts wildcards in events only. */
bool destination_parse(struct stomp_destination *destination, struct slice text,
                       enum stomp_default_pattern default_pattern, struct error *error);

static inline bool pattern_is_inbox(enum pattern pattern)
{
    return pattern == PATTERN_TEMP_QUEUE || pattern == PATTERN_REPLY;
}

static inline bool pattern_is_request(enum pattern pattern)
{
    return pattern == PATTERN_COMMAND || pattern == PATTERN_QUERY;
}

/* Appends a routing key as the NAME of a destination. */
void destination_put_name(struct buffer *out, struct slice key, bool with_slashes);
/* Appends the destination by which `message` could have been sent, as RabbitMQ words it. */
void destination_put_route(struct buffer *out, const struct message *message);
