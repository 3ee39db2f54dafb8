/* A message's way in: through the exchanges, into the log if it must, and on to the queues. */
#pragma once

#include "broker/vhost.h"

struct publication {
    bool is_routed;
    struct list *waiters;  /* if not NULL, the publisher joins them and pauses until it is woken */
    log_position position; /* must be committed before the publisher is told */
};

/* The queues that it goes to, until the next call. None if its exchange is missing. */
struct destinations *publish_route(struct vhost *vhost, const struct message *message);
/* Stores it if need be. Queues take their own references. Adds to what `publication` says. */
void publish_to(struct broker *broker, const struct destinations *queues, struct message *message,
                struct publication *publication);
