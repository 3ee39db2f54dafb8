/* The server's side of AMQP 0-9-1. */
#pragma once

#include "auth/gate.h"
#include "broker/broker.h"
#include "net/transport.h"

struct amqp_service {
    struct protocol protocol;
    struct broker *broker;
    struct gate *gate;
    uint64_t heartbeat_interval_ms;
    uint64_t heartbeat_timeout_ms; /* at that interval; it scales with the one that is agreed */
    uint64_t max_message_size_bytes;
};

/* For `service->protocol.open`. */
struct session *amqp_session_open(struct protocol *protocol, struct transport *transport);
