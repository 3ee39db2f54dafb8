/* Where events enter the broker. Each is logged in one group with its id, so that after any crash
 * it is either there and known, or absent and taken again. */
#pragma once

#include "broker/bookmark.h"
#include "broker/client.h"
#include "keycloak/event.h"

enum event_source {
    FROM_POLL,
    FROM_WEBHOOK,
};

enum inlet_result {
    INLET_TAKEN,
    INLET_PASSED,  /* it was taken before, or is not wanted */
    INLET_BUSY,    /* for a moment */
    INLET_BLOCKED, /* by an alarm or a quota, which the error names */
    INLET_REFUSED,
};

/* Set the fields above the gap. */
struct inlet {
    struct broker *broker;
    const struct keycloak_config *config;
    /* Puts back any queue or binding that events must reach, and that a client has removed. */
    bool (*restore_routes)(void *context, struct error *error);
    void *context;

    struct client client;
    bool has_warned_of_loss;
    log_position restored_at; /* the position of the definitions, when that last succeeded */
};

/* With `declares`, the exchange is there at once, and otherwise with the first event. */
void inlet_open(struct inlet *inlet, bool declares);

/* Unless it exists, it starts at `since_ms`. */
struct bookmark *inlet_open_bookmark(struct inlet *inlet, struct slice realm, enum event_kind kind,
                                     uint64_t since_ms);

/* If it is busy or blocked, `waiter` is woken when another try is worth it. After one that is
 * taken, `waiter` may be waiting too, for a subscriber to catch up. */
enum inlet_result inlet_take(struct inlet *inlet, const struct event *event,
                             enum event_source source, struct waiter *waiter, struct error *error);
