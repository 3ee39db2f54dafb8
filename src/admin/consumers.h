/* Consumers, as the queues and the channels that they belong to show them. */
#pragma once

#include "broker/queue.h"
#include "broker/roster.h"

enum {
    CONSUMER_DETAILS_MAX = 200 /* /api/consumers has them all */
};

/* Each puts the member `consumer_details`. A stream's are those of its cursors. */
void consumers_put_of_queue(struct buffer *json, const struct queue *queue);
void consumers_put_of_channel(struct buffer *json, const struct roster_channel *channel);
