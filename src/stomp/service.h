/* The server's side of STOMP 1.0, 1.1 and 1.2. */
#pragma once

#include "auth/gate.h"
#include "broker/broker.h"
#include "config/config.h"
#include "net/transport.h"
#include "stomp/destination.h"
#include "stomp/frame.h"
#include "stomp/operations.h"

/* The properties of the last MESSAGE, and the headers that they came to. In a run of messages, and
 * for each subscriber to one, they are mostly the same. */
struct translation_memo {
    struct buffer properties;
    struct buffer headers;
    enum stomp_version version;
    bool is_from_stream;
};

struct stomp_service {
    struct protocol protocol;
    struct broker *broker;
    const struct stomp_config *config;
    struct gate *gate;
    size_t connection_count;
    size_t pending_request_count;
    struct operation_figures operations[OPERATION_COUNT];
    struct stomp_destination recent; /* of the last SEND, since they come in runs; or has no text */
    uint8_t recent_text[DESTINATION_MAX_BYTES];
    struct translation_memo memo;
    struct buffer unescaped; /* these three are scratch */
    struct buffer tags;
    struct buffer properties;
};

/* `config` must outlive the service. */
void stomp_service_init(struct stomp_service *service, struct broker *broker, struct gate *gate,
                        const struct config *config);
/* Every connection must be gone. Accepts one that is all zeros. */
void stomp_service_free(struct stomp_service *service);
