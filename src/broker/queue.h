/* A queue: a backlog, and the consumers that take turns at it. What only some queues need hangs
 * off it, so that the others don't pay for it. */
#pragma once

#include "broker/backlog.h"
#include "broker/broker.h"
#include "broker/consumer.h"
#include "broker/intake.h"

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
    /* What every message touches comes first: a fan-out is bound by the lines of cache it needs. */
    struct destination destination;
    struct broker *broker;
    struct list ready_consumers; /* the next to be served first */
    struct rules *rules; /* if its terms or its messages ask for more than a plain queue does */
    struct event_buffer *buffer; /* if it holds one subscriber's events, and few of them */
    bool is_auto_delete;
    bool is_deleted;      /* and a remnant, while it has rules */
    bool keeps_transient; /* as durably as persistent messages */
    enum {
        ADMITTED_TO_MEMORY,
        ADMITTED_TO_DISK,
        ADMITTED_TO_STREAM,
        NOT_ADMITTED,
    } admission;          /* what queue_admit decided, for queue_push */
    uint64_t answered_ms; /* when a delivery last ended */
    struct traffic traffic;

    struct lane *admitting_lane;
    size_t unstored_bytes;     /* of its messages that are only in memory, delivered or not */
    size_t references;         /* its virtual host's, and one for each delivery */
    uint64_t unanswered_count; /* of deliveries */
    uint64_t unanswered_bytes; /* of their bodies */

    struct stream *stream; /* if it is one. Its own backlog then stays empty. */
    struct cursor *cursor; /* if it is a view of a stream, and in no virtual host */
    struct sorter *sorter; /* while a consumer has a selector */

    struct backlog backlog;

    struct vhost *vhost;
    struct slice name;
    struct slice arguments;
    struct client *owner;
    struct list owner_link; /* or its place among the remnants */
    struct list consumers;
    uint32_t consumer_count;
    struct list getters; /* waiters, until more of it has been read from the disk */
    struct list schedule_link;
    struct dating dating;
    uint8_t bytes[];
};

struct queue *queue_new(struct vhost *vhost, uint64_t id,
                        const struct queue_declaration *declaration);
/* Takes on what the store holds under its id. It must have its rules. */
void queue_load_stored(struct queue *queue);
/* Marks it as deleted, and cancels its consumers. */
void queue_dismiss_clients(struct queue *queue);
/* Drops its messages from memory too. */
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

uint64_t queue_ready_count(const struct queue *queue);
/* With those that are delayed. */
uint64_t queue_waiting_count(const struct queue *queue);
/* Whether a read of its ready messages keeps failing. */
bool queue_is_unreadable(struct queue *queue);
/* As RabbitMQ reports it: a quorum queue leaves out those on standby. */
uint32_t queue_shown_consumer_count(const struct queue *queue);
/* UNLIMITED if it has none. */
uint64_t queue_consumer_timeout_ms(const struct queue *queue);
/* Puts off its expiry. */
void queue_note_use(struct queue *queue);

static inline enum lane_kind queue_kind_for(const struct queue *queue,
                                            const struct message *message)
{
    bool is_durable =
        (message->persistent || queue->keeps_transient) && queue->destination.is_durable;
    return is_durable ? LANE_KIND_DURABLE : LANE_KIND_VOLATILE;
}

/* Opens it if need be. */
struct store_lane *queue_store_lane(struct lane *lane);

bool queue_needs_disk(struct queue *queue, const struct message *message);

static inline bool queue_counts_as_backlog(const struct queue *queue, const struct message *message)
{
    return queue_kind_for(queue, message) == LANE_KIND_DURABLE && !queue->stream;
}

/* The short way: an empty queue hands a transient message to a consumer that gives no answers, and
 * keeps nothing. The message must ask for nothing special. Returns false if it has to enter. */
bool queue_pass(struct queue *queue, struct message *message);
/* A message enters in two steps, so that it is stored once for all of its queues in between.
 * The first adds to `targets` if this queue needs it stored, which gives it a `position`. */
void queue_admit(struct queue *queue, struct intake *intake, struct store_targets *targets);
void queue_push(struct queue *queue, struct intake *intake, log_position position);

/* Not for a stream. */
enum take_result queue_take(struct queue *queue, struct delivery *delivery);
/* After TAKE_LATER: wakes `waiter` when it is worth trying again. */
void queue_await_message(struct queue *queue, struct waiter *waiter);
/* Ends an entry that has left `lane`. */
void queue_settle(struct lane *lane, struct entry *entry, size_t body_size);
/* The lane that has that message of a queue's own lane among the ready ones, or NULL. */
struct lane *queue_find_holder(struct lane *own, uint64_t number);
/* Takes it out as if it were delivered. */
struct delivery queue_withdraw(struct lane *holder, uint64_t number, size_t body_size);
/* Removes the ready and the delayed messages, in one group. Returns the position that makes that
 * durable, or 0.
 */
log_position queue_purge(struct queue *queue);

/* Feeds its consumers: now, or when the broker next runs. */
void queue_dispatch(struct queue *queue);
void queue_schedule(struct queue *queue);
/* For a queue without consumers: gives up memory if others may need it. */
void queue_rest(struct queue *queue);

/* The parts of dispatching, for the sorter and the rules. */

void queue_feed_consumers(struct queue *queue);
/* backlog_next for one of its backlogs, past the messages that must not be delivered. */
enum take_result queue_next(struct queue *queue, struct backlog *backlog, struct lane **next);

/* The first in a ready list that has room. Those without leave the list. */
struct consumer *queue_next_consumer(struct list *ready);
/* Gives the first message of `lane` to that consumer. */
void queue_serve(struct list *ready, struct lane *lane);
