/* Whether messages may be published now. It is settled before any of them is, so that the log never
 * holds what the disk has no room for, and a transaction waits or is refused as a whole. */
#pragma once

#include "broker/client.h"
#include "broker/route.h"

#define QUEUE_FULL_REASON "a queue is at its length limit, and rejects publishes"

/* What some messages would take. All zeros is none. */
struct demand {
    bool is_atomic; /* the caller sets it: then one full queue refuses them all */
    bool is_last;   /* likewise: no more will follow, so holding back a confirm would be no brake */

    uint64_t serial; /* tells it from other demands on a queue's length limit */
    bool overflows;  /* such a limit */
    size_t log_bytes;
    size_t memory_bytes;
    uint64_t backlog_bytes;
    uint64_t settled_bytes; /* of the backlog, by acknowledgements that go with them */
    bool needs_disk;
    bool has_staged_body;
    bool lacks_staged_body;
    bool outgrows_disk;
    /* The same, if those over the backlog's quota were dead-lettered. */
    size_t diverted_log_bytes;
    uint64_t diverted_backlog_bytes;
    bool lacks_dead_letter_route;
};

struct clearance {
    enum {
        CLEARED,
        CLEARED_AS_DEAD_LETTERS,
        DEFERRED, /* join `flow.waiters`, and ask again when woken */
        REFUSED,
    } verdict;
    const char *reason; /* why it is refused; or deferred, if that may be for long */
    size_t log_bytes;   /* for store_group_begin */
};

/* Here and below, `route` is NULL for a message that is routed now. */
void demand_add(struct demand *demand, struct client *client, struct message *message,
                const struct route *route);
void demand_add_outcome(struct demand *demand, const struct delivery *delivery,
                        delivery_outcome *outcome);
struct clearance client_clear_all(struct client *client, const struct demand *demand);
/* For one message. */
struct clearance client_clear(struct client *client, struct message *message);

bool client_publish_cleared_slowly(struct client *client, const struct clearance *clearance,
                                   struct message *message, const struct route *route,
                                   struct publication *publication, struct error *error);

/* client_publish, for a message that was cleared in this turn. */
static inline bool client_publish_cleared(struct client *client, const struct clearance *clearance,
                                          struct message *message, const struct route *route,
                                          struct publication *publication, struct error *error)
{
    return !route && client->vhost->broker->flow.limits.backlog_quota.limit_bytes == 0
               ? client_publish(client, message, publication, error)
               : client_publish_cleared_slowly(client, clearance, message, route, publication,
                                               error);
}
