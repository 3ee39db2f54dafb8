/* The queues that STOMP makes at first use. */
#pragma once

#include "stomp/connection.h"
#include "stomp/destination.h"

/* One that exists is used as it is. A new one takes its arguments from the frame. */
struct queue *stomp_open_queue(const struct stomp_call *call, struct queue_declaration declaration,
                               bool is_stream);
/* The durable queue of a /queue/ or a /store/. */
struct queue *stomp_open_durable_queue(const struct stomp_call *call,
                                       const struct stomp_destination *destination);
