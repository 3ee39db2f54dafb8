/* Dispatching on a queue whose consumers have selectors.
 *
 * Consumers with the same selector are an audience. While any audience is waiting for a message,
 * the queue's backlog is gone through: each message goes to a waiting audience that it matches, or
 * else on the pile for just those audiences that it matches. So each is examined once, nobody waits
 * behind another's messages, and what is set aside can go back to the disk. */
#pragma once

#include "broker/queue.h"
#include "message/selector.h"

enum {
    AUDIENCES_MAX = 1000, /* on one queue */
    /* With more combinations than this, a message is kept for the first audience that it matches.
     */
    PILES_MAX = 1000,
};

struct pile;

DEFINE_DEQUE(piles, struct pile *);
DEFINE_DEQUE(audiences, struct audience *);

struct audience {
    struct selector *selector; /* NULL for the consumers that have none */
    uint32_t consumer_count;
    struct list ready_consumers;
    struct piles piles; /* those that it may take from */
    uint64_t served_at; /* by the sorter's count */
};

struct sorter {
    struct audiences audiences;
    struct piles piles;
    struct map piles_by_takers;
    struct audiences takers; /* scratch */

    uint64_t served_count;
};

/* Sets `consumer->audience`, for one that isn't on the queue yet. Makes the sorter if need be. */
bool sorter_add(struct queue *queue, struct consumer *consumer, struct slice selector,
                struct error *error);
/* For one that has left it. The sorter goes with the last selector. */
void sorter_remove(struct queue *queue, struct consumer *consumer);

void sorter_dispatch(struct queue *queue);
/* Puts all that was set aside back into the queue's backlog. */
void sorter_gather(struct queue *queue);

/* These concern what was set aside. */
struct lane *sorter_find_holder(struct sorter *sorter, const struct lane *own, uint64_t number);
/* Those that match no consumer. */
uint64_t sorter_unwanted_count(const struct sorter *sorter);
void sorter_raise_floor(struct sorter *sorter, uint64_t floor);
/* What no consumer wants comes first, and what one is waiting to get last. */
struct backlog *sorter_backlog_for_get(struct queue *queue);

/* For any queue: each of its piles, and then its own backlog. NULL after that. */
struct backlog *queue_backlog_at(struct queue *queue, size_t index);
uint64_t queue_count_with_piles(const struct queue *queue);
