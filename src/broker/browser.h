/* Going through a queue's ready messages in the order of delivery, without touching them. It sees
 * those that were there when it began and still are. */
#pragma once

#include "broker/strand.h"

enum {
    BROWSER_REACH_MAX = 2048
};

/* Names a message while it stays in its queue. Numbers are used again when a queue of that name is
 * made anew, or a transient lane after a restart, but not in the same millisecond. */
struct message_id {
    uint64_t arrival_ms;
    uint64_t number;
    uint8_t priority;
    enum lane_kind kind;
};

DEFINE_DEQUE(strands, struct strand *);

struct browser {
    struct view view;
    uint64_t skip_count;    /* it passes over so many before it finds one */
    uint64_t reach;         /* how many are worth reading ahead */
    struct strands strands; /* the highest priority first */
    size_t listed_count;
    uint8_t high_priority_run; /* as a quorum queue would count it */
};

/* It must not move afterwards, and has nothing to find before one of the next two is called. */
void browser_init(struct browser *browser, struct queue *queue, struct waiter *waiter,
                  size_t body_max_bytes);
void browser_add_all(struct browser *browser);
/* Not for a stream. What has that number now may have another time of arrival. */
void browser_add(struct browser *browser, const struct message_id *id);
void browser_free(struct browser *browser);

/* Never BROWSE_GONE. It finds the same message again until browser_pass. */
enum browse_result browser_next(struct browser *browser, struct sighting *sighting);
void browser_pass(struct browser *browser, const struct sighting *sighting);

struct message_id sighting_id(const struct sighting *sighting);
/* What a consumer would be told. It holds nothing, and must not be ended. */
struct delivery sighting_as_delivery(const struct sighting *sighting);
