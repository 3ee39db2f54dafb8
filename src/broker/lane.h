/* A queue's ready messages of one kind, in order of number. Each is in one of three places: the
 * window and the returned heap are in memory, and the cold set costs nothing by the message. */
#pragma once

#include "base/timer.h"
#include "broker/entry.h"
#include "broker/waiter.h"
#include "store/store.h"

struct queue;

/* How far one of a queue's own lanes has got. */
struct numbering {
    uint64_t next;
    uint64_t delivered_below;
    struct range_set overtaken; /* below that, but not delivered: selectors passed them by */
    uint64_t examined_below;    /* by the sorter; what is lower in the lane was requeued */
};

struct lane {
    struct queue *queue;
    struct lane *next; /* in its backlog */
    uint64_t count;
    enum lane_kind kind;
    uint8_t priority;
    bool is_parked; /* no consumer takes from it, so it has less claim to memory */
    struct numbering numbering;
    struct store_lane *stored; /* NULL until something is */
    uint64_t floor;    /* of a stream's: lower numbers can't be read any more, or aren't wanted */
    uint64_t since_ms; /* likewise for earlier arrivals, until it has found a later one */

    struct entries window;   /* ascending */
    struct entries returned; /* a heap of those that belong before the end of the window */
    size_t memory_bytes;     /* of both */
    uint64_t warm_body_bytes;

    struct range_set cold;
    uint64_t cold_body_bytes;
    struct store_fetch *fetch;
    size_t fetch_reserved_bytes;
    bool is_next_oversized; /* the last fetch stopped at a message too large to read ahead */
    bool is_over_budget;    /* it has read what the budget had no room for */
    struct waiter turn;     /* to do that */
    struct timer stall;     /* runs while it rests after a failed read */
    bool is_failing;
};

void lane_init(struct lane *lane, struct queue *queue, enum lane_kind kind);
/* Leaves the store as it is. */
void lane_free(struct lane *lane);

/* Whether the budget lets it keep a new message in memory. It is kinder to transient ones when the
 * disk has an alarm. */
bool lane_has_room(const struct lane *lane, const struct message *message);
/* Takes over the entry's hold. An entry without a message is cold. */
void lane_put(struct lane *lane, struct entry entry, size_t body_size);

/* Takes on all that a lane of the store holds. */
void lane_adopt(struct lane *lane, struct store_lane *stored);
/* Adds stored messages, as cold ones. */
void lane_put_stored(struct lane *lane, const struct range_set *numbers, uint64_t body_bytes);
/* Moves all of `from`, which has the same queue and kind, into it. */
void lane_absorb(struct lane *lane, struct lane *from);

/* Like lane_put, for one from a lane like it. A stored one goes cold if memory is short. */
void lane_set_aside(struct lane *lane, const struct lane *from, struct entry entry,
                    size_t body_size);

/* NULL if the first message is cold. The lane must not be empty. */
const struct entry *lane_peek(const struct lane *lane);
/* Passes on the hold of what lane_peek found. */
struct entry lane_pop(struct lane *lane);

bool lane_holds(struct lane *lane, uint64_t number);
/* Of a message that it holds. NULL if that is cold. */
const struct entry *lane_find(const struct lane *lane, uint64_t number);
/* Appends its numbers within `bounds`, in no order. Returns its lowest number beyond them, or
 * UINT64_MAX. */
uint64_t lane_list_numbers(struct lane *lane, struct range bounds, struct ranges *numbers);
/* Takes out a message that it holds, wherever that is. If it is cold, the entry has no message. */
struct entry lane_withdraw(struct lane *lane, uint64_t number, size_t body_size);
/* The lane must not be empty. */
uint64_t lane_lowest(const struct lane *lane);
/* What is in memory stays until the second call, so that consumers get one more chance at it. */
void lane_raise_floor(struct lane *lane, uint64_t floor);
void lane_drop_below_floor(struct lane *lane);

/* Fetches cold messages, if they are needed now or will be soon. */
void lane_read_ahead(struct lane *lane);
/* For when nobody waits for it: gives up what it has read beyond the budget. */
void lane_repay(struct lane *lane);
/* Gives up the memory of every message that the store has. */
void lane_shed(struct lane *lane);
/* Settles every message. */
void lane_purge(struct lane *lane);

/* Of two whose first messages are in memory. */
static inline bool lane_comes_before(const struct lane *a, const struct lane *b)
{
    return a->priority != b->priority
               ? a->priority > b->priority
               : lane_peek(a)->message->serial < lane_peek(b)->message->serial;
}

static inline bool lane_is_stalled(const struct lane *lane)
{
    return timer_is_running(&lane->stall);
}
