/* A page of the Admin API's events, oldest first. */
#pragma once

#include "base/deque.h"
#include "keycloak/api.h"
#include "keycloak/event.h"

DEFINE_DEQUE(events, struct event);

struct page_query {
    const char *realm;
    enum event_kind kind;
    uint64_t from_ms; /* inclusive */
    uint64_t max_rows;
};

void page_ask(struct keycloak_api *api, const struct page_query *query,
              keycloak_api_answer_call *on_answer);
/* All of its events, or none. Works on any thread. */
bool page_read(struct slice body, const struct page_query *query,
               const struct keycloak_config *config, struct events *events, struct error *error);
void page_free(struct events *events);
