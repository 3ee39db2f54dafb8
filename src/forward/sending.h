/* The SEND frame that carries a message to a remote broker, in that broker's dialect. */
#pragma once

#include "config/routes.h"
#include "net/output.h"
#include "stomp/service.h"

enum dialect {
    DIALECT_PLAIN,
    DIALECT_RABBITMQ,
    DIALECT_ACTIVEMQ,
    DIALECT_ARTEMIS,
};

/* What CONNECTED has told, and what is reused from one frame to the next. All zeros is fresh. */
struct sender {
    enum dialect dialect;
    enum stomp_version version;
    struct translation_memo memo;
    struct buffer destination;
};

/* From the `server` header. */
enum dialect dialect_of(struct slice server);
void sender_free(struct sender *sender);

/* With a `receipt` of 0, it asks for none. */
void sender_put_frame(struct sender *sender, struct output *out, const struct route_config *route,
                      struct slice destination, struct message *message, uint64_t receipt);
