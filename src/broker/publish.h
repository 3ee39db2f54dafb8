/* A message's way in: through the exchanges, into the log if it must, and on to the queues. */
#pragma once

#include "broker/vhost.h"

/* Works out when it is due, from the time now. */
void publish_stamp(const struct broker *broker, struct message *message);

/* The queues that it goes to, until the next call. None if its exchange is missing. */
struct destinations *publish_route(struct vhost *vhost, const struct message *message);
struct destinations *publish_route_from(struct exchange *exchange, const struct message *message);
/* Stores it if need be. Queues take their own references. Adds to what the publication says. */
void publish_to(struct broker *broker, const struct destinations *queues, struct intake *intake);
void publish_to_one(struct queue *queue, struct intake *intake);

/* For one to the default exchange that no queue took: it may be for a reply address. */
void publish_as_reply(const struct vhost *vhost, struct message *message,
                      struct publication *publication);
