/* What the Admin API says of realms: which there are, and whether they store events. */
#pragma once

#include "base/deque.h"
#include "keycloak/api.h"
#include "keycloak/event.h"

enum {
    REALMS_MAX = 1000
};

DEFINE_DEQUE(realm_names, char *);

struct realm_storage {
    bool stores[EVENT_KIND_COUNT];
    bool stores_representations;
    char unstored_types[128]; /* those of the common ones, with commas; empty for none */
};

void realms_ask_for_names(struct keycloak_api *api, keycloak_api_answer_call *on_answer);
/* Takes what `on_answer` was given. A client outside master can read only its own realm, and
 * gets that if it may not list any. */
bool realms_read_names(const struct keycloak_config *config, const struct buffer *body,
                       const struct error *failure, struct realm_names *names, struct error *error);
void realms_free_names(struct realm_names *names);

void realms_ask_for_storage(struct keycloak_api *api, const char *realm,
                            keycloak_api_answer_call *on_answer);
bool realms_read_storage(struct slice body, struct realm_storage *storage, struct error *error);
/* Fails, with how to turn them on, unless events of that kind are stored. */
bool realms_check_storage(const struct realm_storage *storage, const char *realm,
                          enum event_kind kind, struct error *error);
