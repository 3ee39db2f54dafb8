/* Queues and their figures, as RabbitMQ's API has them. */
#pragma once

#include "broker/figures.h"

/* Each appends members to an open object. */
void queue_json_put(struct buffer *json, struct queue *queue);
/* `messages`, and what it is the sum of. */
void queue_json_put_counts(struct buffer *json, const struct queue_figures *figures);
void queue_json_put_stats(struct buffer *json, const struct traffic *traffic);
/* The members of that `message_stats`, but for `publish`. */
void queue_json_put_deliveries(struct buffer *json, const struct traffic *traffic);
