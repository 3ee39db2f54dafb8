/* All that a queue does beyond being plain, which it pays for only once its terms or a message ask
 * for it. This file ties the parts to the queue:
 *
 *   limits        expiry and length            dedup          keys that were seen
 *   delays        messages that aren't due     dead_letters   messages on their way out
 *   returns       counting requeues, retries   move           from one lane to another, atomically
 *   remnant       dead letters after a delete
 */
#pragma once

#include "broker/queue.h"
#include "message/deaths.h"

/* A quorum queue has two priorities, and lets the normal one have every third delivery. */
enum {
    QUORUM_NORMAL_PRIORITY_MAX = 4,
    QUORUM_HIGH_RUN = 2,
};

/* How many of the high priority have gone in a row, after a delivery from `lane`. */
static inline uint8_t quorum_run_after(uint8_t run, const struct lane *lane)
{
    return lane->priority > 0 ? MIN(run + 1, QUORUM_HIGH_RUN) : 0;
}

/* What a note in the store says is to become of its message. The numbers are stored. */
enum fate {
    FATE_NONE = 0,
    FATE_DEATH = 1, /* plus the reason */
    FATE_RETRY = 0x80,
};

struct bucket_slot {
    uint64_t key;
    struct bucket *bucket;
};

DEFINE_DEQUE(bucket_slots, struct bucket_slot);
DEFINE_DEQUE_SEARCH(bucket_slots, key);

/* Decides which of the messages that are routed to a queue enter it. */
struct queue_filter {
    bool (*accepts)(const struct queue_filter *filter, const struct message *message);
};

struct rules {
    struct queue *queue;
    const struct queue_filter *filter; /* NULL for all. Its owner sets it, and takes it away. */
    struct queue_terms terms;
    struct exchange *exchange; /* if the queue is its waiting room */
    enum {
        ARRIVES_READY,
        ARRIVES_DELAYED,
        ARRIVES_TO_DIE,
    } arrival;                 /* what rules_admit decided */
    uint8_t high_priority_run; /* see quorum_run_after */
    bool awaits_handover; /* no consumer is active, until the deliveries of the last are answered */
    struct timer disuse;
    uint64_t deleted_ms; /* on the wall clock, if it is a remnant */

    /* limits */
    bool may_expire;      /* a message with its own expiration has come */
    bool are_heads_known; /* none has expired, and `expiry` is set for the next */
    const struct message
        *newcomer; /* counts against no limit while it is first offered to consumers */
    struct timer expiry;
    uint64_t demand_serial;
    uint64_t demanded_count;
    uint64_t demanded_bytes;

    /* Each is NULL until it is needed. */
    struct backlog *dying[DEATH_REASON_COUNT];
    struct backlog *retrying;
    struct dedup *dedup;

    struct bucket_slots buckets;
    struct timer delay;
    bool is_release_blocked; /* a message that is due waits for room in the queue */
    struct timer insistence; /* runs while a dead letter rests after it found no way out */
    struct waiter room;      /* in the log, for moves */
};

/* Makes them if need be. */
struct rules *rules_of(struct queue *queue);
/* Works out the queue's terms, at first and when policies have changed. */
void rules_update(struct queue *queue);
/* Removes what they have stored. */
void rules_erase(struct rules *rules);
/* Leaves the store as it is. */
void rules_free(struct rules *rules);

/* The queue's calls, in the order of a message's life. */

struct lane *rules_lane_for(struct rules *rules, const struct message *message);
/* NULL if the message doesn't enter. */
struct lane *rules_admit(struct rules *rules, struct intake *intake);
void rules_note_push(struct rules *rules, struct intake *intake, log_position position);
void rules_note_delivery(struct rules *rules, struct delivery *delivery);
void rules_note_answer(struct rules *rules);
/* Does some of the work that waits, and schedules the queue if there is more. */
void rules_run(struct rules *rules);

void rules_note_use(struct rules *rules);
void rules_purge(struct rules *rules);
/* Those that are delayed, and dead letters that find no way out. */
uint64_t rules_waiting_count(const struct rules *rules);

/* For the parts. */

/* Puts an entry from one of the queue's lanes into `*parked`, which it makes if need be. */
void rules_park(struct rules *rules, struct backlog **parked, const struct lane *from,
                struct entry entry, size_t body_size);
/* Starts a timer for a time on the wall clock, or sooner, since that may be set meanwhile. */
void rules_start_timer(const struct rules *rules, struct timer *timer, uint64_t wall_ms);
