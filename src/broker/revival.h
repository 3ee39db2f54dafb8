/* Sending a dead letter back to the queue that it died in, for a client. It goes to that queue
 * alone, since the others that its exchange reached have had it. */
#pragma once

#include "base/range_set.h"
#include "broker/browser.h"
#include "broker/client.h"

enum revival_result {
    REVIVED,
    REVIVAL_NOT_READY, /* it has been delivered or removed */
    REVIVAL_NO_HISTORY,
    REVIVAL_NO_RIGHT,
    REVIVAL_NO_QUEUE,
    REVIVAL_SAME_QUEUE,
    REVIVAL_STREAM, /* whose other readers would get it twice */
    REVIVAL_FULL,
    REVIVAL_RESULT_COUNT,
};

/* The most that it takes of the log. */
size_t revival_size_bound(const struct message *letter);

/* The letter's body must be whole. `full_queues` gathers ids, so that no letter overtakes one that
 * found its queue full. */
enum revival_result revival_attempt(const struct client *client, const struct sighting *letter,
                                    struct range_set *full_queues);
