/* Moves one queue's messages, in order. Each is acknowledged at the source only after the
 * destination has said that it is on disk, and the first that is refused ends the haul. */
#pragma once

#include "migrate/migration.h"

#define QUEUE_FORMAT "queue '%s' in vhost '%s'"

/* Set the fields above the gap, and leave the rest zero. */
struct haul {
    struct migration *migration;
    const char *vhost;
    const char *queue;
    bool is_stream;
    bool is_auto_delete;
    bool has_single_consumer;
    bool is_here;         /* the destination has the queue */
    uint64_t whole_bytes; /* if not 0, it starts only if the queue here has room for so many */

    uint64_t waiting_count; /* at the source, as haul_measure found */
    uint64_t consumer_count;
    uint64_t caught_count; /* whether they were then moved or handed back */
    uint64_t moved_count;
    struct error obstacle; /* why some can't be moved, if it has a message */

    uint64_t place; /* of a stream: how far it is copied, and where it ends */
    uint64_t end_place;
    uint64_t room; /* these three are the destination's latest word */
    uint64_t room_bytes;
    uint64_t body_max_bytes;
};

/* These fail only if the migration must end. What concerns just this queue is an `obstacle`. */

/* Changes nothing. */
bool haul_measure(struct haul *haul, struct error *error);
/* After that. It moves no more than were waiting, so that it ends even with publishers there. */
bool haul_move(struct haul *haul, struct error *error);
/* Instead, if none were waiting. RabbitMQ counts a quorum queue as empty when its leader is away
 * or slow, so this asks for a message, which takes the leader. One that comes is moved, or handed
 * back if there is an obstacle. If none comes, only the source's refusal or silence is an
 * obstacle. */
bool haul_sound(struct haul *haul, struct error *error);
