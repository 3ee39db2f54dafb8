/* The broker, and all that serves clients with it. A single broker opens them once, and a node of a
 * cluster each time that it comes to lead. */
#pragma once

#include "admin/admin.h"
#include "amqp/service.h"
#include "cluster/cluster.h"
#include "server/bridge.h"
#include "stomp/service.h"

/* The settings that a reload can change, as they stand. */
struct live_settings {
    const struct config *config;
    const struct user_list *acl_users;
};

/* Set the fields above the gap, and leave the rest zero. */
struct services {
    struct setup *setup; /* its plans are the routes' own while these are open */
    struct network *network;
    struct cluster *cluster; /* NULL on a single broker */
    struct executor *hashing;
    struct executor *background;
    struct executor *parsing;

    struct broker *broker; /* NULL while they are closed */
    struct gate gate;
    struct admin admin;
    struct amqp_service amqp;
    struct stomp_service stomp;
    struct bridge bridge;
};

bool services_open(struct services *services, struct store *store, struct live_settings settings,
                   struct error *error);
/* After a reload, whose routes are in `plans`. Closed, they only keep those for later. */
void services_apply(struct services *services, struct live_settings settings,
                    struct route_plans *plans);
void services_replace_users(struct services *services, struct live_settings settings);

/* They start nothing more. The caller then ends the clients' sessions. */
void services_stop(struct services *services);
bool services_are_busy(const struct services *services);
/* They must have stopped, have no clients, and not be busy. Harmless if they are closed. */
void services_close(struct services *services);
