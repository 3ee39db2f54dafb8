/* What the management API looks at and acts on. */
#pragma once

#include "auth/gate.h"
#include "base/job.h"
#include "broker/broker.h"
#include "http/service.h"

/* What only the folders beside and above this one can do. */
struct admin_hooks {
    void *context;
    /* Appends series in Prometheus's text format. */
    void (*put_metrics)(void *context, struct buffer *text);
    /* NULL without a cluster. Why no node should be stopped now, or NULL. */
    const char *(*quorum_fault)(void *context);
};

struct network;
struct stomp_service;
struct tls_context;

/* A port that is open. */
struct admin_listener {
    const char *protocol; /* as RabbitMQ names it */
    char *host;
    uint16_t port;
    const struct tls_context *tls; /* NULL for plain TCP */
};

DEFINE_DEQUE(admin_listeners, struct admin_listener);

struct admin {
    const struct config *config; /* as of the start */
    struct broker *broker;
    struct gate *gate;
    struct executor *background; /* for work that would hold up the loop */
    struct admin_hooks hooks;
    const struct network *network;
    const struct stomp_service *stomp; /* NULL if it is off */
    struct admin_listeners listeners;

    size_t job_count; /* with `background`. The broker doesn't stop before it is 0. */
    size_t listing_count;
    size_t scrape_count;
    uint64_t rested_ms; /* see pace.h */
    struct entrance *entrances;
};

/* The other fields of `admin` need not be set until the loop runs. */
void admin_add_routes(struct admin *admin, struct http_routes *routes);
/* Accepts one that is all zeros. */
void admin_free(struct admin *admin);
