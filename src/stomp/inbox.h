/* /temp-queue/X and /reply/X: queues that are private to a connection, and go with it. */
#pragma once

#include "stomp/connection.h"
#include "stomp/destination.h"

struct queue *stomp_open_inbox(const struct stomp_call *call,
                               const struct stomp_destination *destination);
/* The same for a `reply-to`. Naming a /temp-queue/ there also subscribes to it. */
struct queue *stomp_open_reply_inbox(const struct stomp_call *call,
                                     const struct stomp_destination *destination);
/* Forgets them. client_leave deletes their queues. */
void stomp_inboxes_end(struct stomp_connection *connection);
