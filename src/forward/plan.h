/* A route's settings, made ready for use. */
#pragma once

#include "base/deque.h"
#include "config/config.h"
#include "config/matchers.h"
#include "net/tls_context.h"

struct route_plan {
    const struct route_config *config;
    /* All three are NULL for a route that is disabled, and `tls` for one without it. */
    struct tls_context *tls;
    struct matchers *realms;
    struct matchers *events;
};

DEFINE_DEQUE(route_plans, struct route_plan);

/* Reads key stores, so it may wait for a disk. Appends a line to `problems` for each that fails. */
void route_plans_load(struct route_plans *plans, const struct config *config,
                      struct buffer *problems);
/* Accepts plans that are all zeros, as outlet_new leaves them. */
void route_plans_unload(struct route_plans *plans);

bool route_plan_accepts(const struct route_plan *plan, struct slice realm, struct slice type);
