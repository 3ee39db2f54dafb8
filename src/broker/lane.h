/* A queue's ready messages of one kind, in order of number. Each is in one of three places: the
 * window and the returned heap are in memory, and the cold set costs nothing by the message. */
#pragma once

#include "store/store.h"

struct queue;

struct entry {
    uint64_t number : 63;
    uint64_t is_stored : 1;
    struct message *message; /* held against the budget */
};

DEFINE_DEQUE(entries, struct entry);

struct lane {
    struct queue *queue;
    enum lane_kind kind;
    struct store_lane *stored; /* NULL until something is */
    uint64_t next_number;
    uint64_t delivered_below;
    uint64_t count;

    struct entries window;   /* ascending */
    struct entries returned; /* a heap of those that belong before the end of the window */
    size_t memory_bytes;     /* of both */

    struct range_set cold;
    uint64_t cold_body_bytes;
    struct store_fetch *fetch;
    size_t fetch_reserved_bytes;
    struct list stall_link; /* linked while it rests after a failed read */
    bool is_failing;
};

/* Takes on what the store holds for it. */
void lane_init(struct lane *lane, struct queue *queue, enum lane_kind kind);
/* Leaves the store as it is. */
void lane_free(struct lane *lane);

/* Whether the budget lets it keep a new message in memory. */
bool lane_has_room(const struct lane *lane, const struct message *message);
/* The place in the store of the message that is pushed next. */
struct store_target lane_next_target(struct lane *lane);
/* Takes over the entry's hold. An entry without a message is cold. */
void lane_put(struct lane *lane, struct entry entry, size_t body_size);

/* NULL if the first message is cold. The lane must not be empty. */
const struct entry *lane_peek(const struct lane *lane);
/* Passes on the hold of what lane_peek found. */
struct entry lane_pop(struct lane *lane);

/* Fetches cold messages, if they are needed now or will be soon. */
void lane_read_ahead(struct lane *lane);
/* Gives up the memory of every message that the store has. */
void lane_shed(struct lane *lane);
/* Settles every message. */
void lane_purge(struct lane *lane);

static inline bool lane_is_stalled(const struct lane *lane)
{
    return list_is_linked(&lane->stall_link);
}
