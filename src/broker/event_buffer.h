/* Makes a subscriber's private queue a short buffer. When that is full, its publishers wait, so a
 * subscriber that keeps reading loses nothing. Once its owner finds that the subscriber has
 * stopped, the oldest events are dropped instead, until it has caught up. */
#pragma once

#include "broker/queue.h"
#include "message/selector.h"

struct event_buffer {
    /* The owner's to set. */
    uint64_t limit;
    const struct selector *selector; /* what doesn't match never enters; may be NULL */
    uint64_t *dropped_total;         /* which buffers may share */
    void (*on_full)(struct event_buffer *buffer);

    struct queue *queue; /* NULL once that is gone */
    bool is_full;
    bool is_dropping;
    uint64_t dropped_count; /* the owner resets it */
    struct list publishers;
};

/* It must outlive `queue`, which has one consumer, without a selector. */
void event_buffer_attach(struct event_buffer *buffer, struct queue *queue);
/* For when it has been full for too long. */
void event_buffer_start_dropping(struct event_buffer *buffer);

/* The rest is for the queue. */

void event_buffer_detach(struct event_buffer *buffer);
bool event_buffer_wants(const struct event_buffer *buffer, const struct message *message);
/* Returns the waiters that the publisher must join, or NULL. */
struct list *event_buffer_note_push(struct event_buffer *buffer);
void event_buffer_note_drain(struct event_buffer *buffer);
