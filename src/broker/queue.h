/* A queue: two lanes merged by order of arrival, and the consumers that take turns at them.
 * Persistent messages in a durable queue take one lane and all others the other, so that the
 * numbers on disk have no holes. */
#pragma once

#include "broker/broker.h"
#include "broker/consumer.h"

struct client;
struct vhost;

struct queue_declaration {
    struct slice name;
    struct slice arguments;
    bool is_durable;
    bool is_auto_delete;
    struct client *owner; /* of an exclusive queue, which is never durable */
};

struct queue {
    struct destination destination;
    struct broker *broker;
    struct vhost *vhost;
    struct slice name;
    struct slice arguments;
    bool is_auto_delete;
    bool is_deleted;
    bool keeps_admitted; /* in memory: what queue_admit decided, for queue_push */
    struct client *owner;
    struct list owner_link;
    size_t references; /* its virtual host's, and one for each delivery */

    struct lane lanes[2]; /* by enum lane_kind */
    struct list consumers;
    struct list ready_consumers; /* the next to be served first */
    uint32_t consumer_count;
    struct list getters;
    struct list schedule_link;
    uint8_t bytes[];
};

enum take_result {
    TAKE_DONE,
    TAKE_EMPTY,
    TAKE_LATER,      /* the next message is on its way from the disk */
    TAKE_UNREADABLE, /* and it failed to come */
};

struct queue *queue_new(struct vhost *vhost, uint64_t id,
                        const struct queue_declaration *declaration);
/* Drops its messages from memory, and cancels its consumers. */
void queue_close(struct queue *queue);
void queue_unref(struct queue *queue);

static inline struct queue *queue_ref(struct queue *queue)
{
    queue->references++;
    return queue;
}

static inline struct queue *queue_of(struct destination *destination)
{
    assert(destination->is_queue);
    return CONTAINER_OF(destination, struct queue, destination);
}

static inline uint64_t queue_ready_count(const struct queue *queue)
{
    return queue->lanes[LANE_KIND_DURABLE].count + queue->lanes[LANE_KIND_VOLATILE].count;
}

/* A message enters in two steps, so that it is stored once for all of its queues in between.
 * The first adds to `targets` if this queue needs it stored. */
void queue_admit(struct queue *queue, const struct message *message, struct store_targets *targets);
void queue_push(struct queue *queue, struct message *message);

enum take_result queue_take(struct queue *queue, struct delivery *delivery);
/* After TAKE_LATER: wakes `waiter` when it is worth trying again. */
void queue_await_message(struct queue *queue, struct waiter *waiter);
/* Removes the ready messages. Returns the position that makes that durable, or 0. */
log_position queue_purge(struct queue *queue);

/* Feeds its consumers: now, or when the broker next runs. */
void queue_dispatch(struct queue *queue);
void queue_schedule(struct queue *queue);
void queue_remove_consumer(struct queue *queue, struct consumer *consumer);
/* For a queue without consumers: gives up memory if others may need it. */
void queue_rest(struct queue *queue);
