/* The queues that a message was routed to, kept until its AMQP transaction commits. This has
 * nothing to do with the routes to other brokers, which are in forward/. */
#pragma once

#include "broker/publish.h"

struct route {
    struct destinations queues; /* with a reference to each */
};

struct route route_find(struct vhost *vhost, struct message *message);
void route_free(struct route *route);

static inline size_t route_memory_bytes(const struct route *route)
{
    return route->queues.raw.capacity * sizeof(struct destination *);
}

/* Like publish_route: those of its queues that are left, or with NULL, the message's of now. */
struct destinations *route_queues(const struct route *route, struct vhost *vhost,
                                  struct message *message);
