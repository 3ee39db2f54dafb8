/* Connections, as their channels and consumers need them. */
#pragma once

#include "admin/listing.h"
#include "broker/roster.h"

/* The places in the path of a walk through the roster. */
enum {
    AT_GROUP,
    AT_CONNECTION,
    AT_CHANNEL,
    AT_CONSUMER,
};

walk_level walk_roster_vhosts;
walk_level walk_connections;
walk_level walk_channels;

/* Monitors and administrators see all, and other users their own. */
bool connections_is_shown(const struct login *login, void *const path[]);
/* By the same rule. NULL if the call has been refused. */
struct roster_connection *connections_find(struct api_call *call, struct slice name);

struct connection_facts connections_describe(const struct roster_connection *entry);
/* These put members: `peer_host` and `peer_port`; `node` and `user`. */
void connections_put_peer(struct buffer *json, const struct connection_facts *facts);
void connections_put_owner(struct buffer *json, const struct roster_connection *entry);
