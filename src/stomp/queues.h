/* The queues that STOMP makes at first use. */
#pragma once

#include "stomp/connection.h"
#include "stomp/destination.h"

enum stomp_queue_type {
    TYPE_AS_ASKED, /* by the frame, or else the virtual host's default */
    /* Likewise, but no stream by default: its reader would skip what came while it was away. */
    TYPE_FOR_SUBSCRIPTION,
    TYPE_STREAM,
};

/* One that exists is used as it is. A new one takes its arguments from the frame. */
struct queue *stomp_open_queue(const struct stomp_call *call, struct queue_declaration declaration,
                               enum stomp_queue_type type);
/* The durable queue of a /queue/ or a /store/. */
struct queue *stomp_open_durable_queue(const struct stomp_call *call,
                                       const struct stomp_destination *destination);
