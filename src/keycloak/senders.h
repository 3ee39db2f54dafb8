/* The bodies that Keycloak's listener extensions post: KETE's, p2-inc's and vymalo's. */
#pragma once

#include "keycloak/event.h"

/* `realm` is for a body that names none, and may be empty. */
bool senders_read_event(struct event *event, struct slice body, struct slice realm,
                        const struct keycloak_config *config, struct error *error);
