/* A Keycloak event as a message, whichever source it came from and in whichever shape. */
#pragma once

#include "config/keycloak.h"
#include "keycloak/json.h"
#include "message/message.h"

enum event_kind {
    USER_EVENT,
    ADMIN_EVENT,
    EVENT_KIND_COUNT,
};

struct event {
    struct message *message;
    enum event_kind kind;
    struct slice realm; /* these two lie in the message */
    struct slice id;    /* empty if it has none */
    uint64_t time_ms;   /* likewise 0 */
    bool is_left_out;   /* it is only our own login */
};

/* EVENT or ADMIN_EVENT. */
const char *event_kind_name(enum event_kind kind);

/* `fields` is an object with the names of Keycloak's own classes. It may lack any, and others are
 * passed over. Works on any thread. */
bool event_make(struct event *event, const json_t *fields, enum event_kind kind, struct slice realm,
                const struct keycloak_config *config, struct error *error);
/* Leaves it all zeros, and accepts that. */
void event_free(struct event *event);
