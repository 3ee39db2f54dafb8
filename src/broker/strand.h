/* For a browser: the ready messages that one of a queue's lanes had at some time, with those that
 * selectors had set aside from it. It keeps only their numbers, and reads without the lane's help,
 * so any of them may be gone by the time that it is looked at. */
#pragma once

#include "broker/queue.h"

enum browse_result {
    BROWSE_FOUND,
    BROWSE_BUSY,  /* it has done a step of some microseconds; ask again */
    BROWSE_LATER, /* ask again once the waiter is woken */
    BROWSE_GONE,
    BROWSE_END,
    BROWSE_UNREADABLE,
};

/* What the strands of a browser share. */
struct view {
    struct queue *queue;
    struct waiter *waiter;
    size_t body_max_bytes; /* what is read from the disk is cut to this */
    struct error error;    /* after BROWSE_UNREADABLE */
};

/* It lasts until the browser or the queue is next used. */
struct sighting {
    struct lane *lane; /* the queue's own */
    uint64_t number;
    struct message *message;
    uint32_t body_size; /* before any cut */
};

struct strand {
    struct view *view;
    struct lane *lane; /* the queue's own; an empty one stands for a stream's */
    struct range_set numbers;
    uint64_t count;
    struct range unlisted;

    struct store_fetch *fetch;
    struct fetched_messages fetched;
    uint64_t fetched_from;
    bool has_failed; /* to read that one */
};

/* It is empty, until strand_list_some or strand_add have been called. */
struct strand *strand_new(struct view *view, struct lane *lane);
void strand_free(struct strand *strand);

/* Adds some of the numbers that the lane had given out at strand_new. False if none are left. */
bool strand_list_some(struct strand *strand);
void strand_add(struct strand *strand, uint64_t number);

/* The number with so many before it. */
uint64_t strand_number_at(const struct strand *strand, uint64_t index);
/* Forgets the first `count`. */
void strand_drop(struct strand *strand, uint64_t count);
/* For when the first is gone: forgets it, and those after it that are gone too. */
void strand_drop_gone(struct strand *strand);

/* If that takes the disk, it reads up to `reach` messages from there on. */
enum browse_result strand_look(struct strand *strand, uint64_t number, uint64_t reach,
                               struct sighting *sighting);
