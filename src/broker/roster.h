/* The clients that are in a virtual host, with their channels and consumers, in terms that suit
 * every protocol. Sessions embed the entries, and give the facts only when they are asked, so the
 * path of a message keeps nothing up to date. All zeros is an empty roster. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

enum {
    /* Of a client's properties, or a consumer's arguments. */
    ROSTER_TABLE_MAX_BYTES = 2048
};

struct client;
struct consumer;
struct roster_channel;
struct roster_connection;
struct transport;

struct connection_facts {
    const struct transport *transport;
    const char *protocol;
    const char *mechanism;
    const char *blocked_reason; /* NULL unless an alarm or a quota holds up what it publishes */
    uint64_t heartbeat_ms;
    uint64_t frame_max_bytes;
    uint16_t channel_max;
};

struct channel_facts {
    bool is_closing;
    bool is_confirming;
    bool is_transactional;
    uint64_t prefetch; /* 0 for no limit, in both */
    uint64_t shared_prefetch;
    uint64_t unacked_count;
    uint64_t unconfirmed_count;
    uint64_t uncommitted_message_count;
    uint64_t uncommitted_ack_count;
    uint64_t published_count; /* ever, in all three */
    uint64_t delivered_count;
    uint64_t acked_count;
};

struct consumer_facts {
    const struct roster_channel *channel; /* NULL for one of the broker's own */
    struct slice tag;
    struct slice destination; /* if its protocol has such a thing */
    struct slice arguments;   /* a field table */
    bool needs_ack;
    uint64_t prefetch;
    uint64_t unacked_count;
    uint64_t timeout_ms; /* for its answers; 0 for none */
};

struct roster_calls {
    void (*describe)(const struct roster_connection *entry, struct connection_facts *facts);
    void (*describe_channel)(const struct roster_channel *entry, struct channel_facts *facts);
    /* Tells the client why, and leaves the roster. */
    void (*close)(struct roster_connection *entry, const char *reason);
};

/* All connections; or those of one virtual host or user, for as long as there are any. */
struct roster_group {
    struct map connections; /* by name */
    uint64_t channel_count;
    uint64_t consumer_count;
    struct slice name;
};

struct roster {
    struct roster_group all;
    struct map vhosts; /* of groups, by name, in both */
    struct map users;
    struct map properties;            /* by their tables */
    uint64_t opened_connection_count; /* ever, in both. Those that are not in `all` are closed. */
    uint64_t opened_channel_count;
};

/* What clients say of themselves. Those of one program mostly say the same, and share one. */
struct roster_properties {
    size_t references;
    struct slice table;
    uint8_t bytes[];
};

struct roster_connection {
    const struct roster_calls *calls;
    const struct client *client; /* NULL unless it is on the roster */
    struct roster_group *vhost;
    struct roster_group *user;
    struct map channels; /* by name */
    uint64_t connected_ms;
    uint64_t consumer_count;
    struct roster_properties *properties;
    char *name;
};

struct roster_channel {
    struct roster_connection *connection;
    const struct map *consumers; /* the session's own, of `struct consumer` */
    uint16_t number;
    char *name; /* CONNECTION (NUMBER) */
};

/* Appends the entries of `table` that fit into ROSTER_TABLE_MAX_BYTES. */
void roster_put_table(struct buffer *kept, struct slice table);

/* Once, before it joins. */
void roster_set_properties(struct roster *roster, struct roster_connection *entry,
                           struct slice table);
/* A `name` that is taken gets a number behind it. */
void roster_join(struct roster_connection *entry, const struct roster_calls *calls,
                 const struct client *client, struct slice name);
/* Its channels must be gone. Also for one that has not joined, or has left. */
void roster_leave(struct roster *roster, struct roster_connection *entry);

static inline struct slice roster_name(const struct roster_connection *entry)
{
    return slice_of_text(entry->name);
}

void roster_add_channel(struct roster_connection *entry, struct roster_channel *channel,
                        uint16_t number, const struct map *consumers);
void roster_remove_channel(struct roster_channel *channel);
/* For each one that joins (1) or leaves (-1) `channel->consumers`. */
void roster_count_consumer(const struct roster_channel *channel, int change);

/* One of `roster->vhosts` or `roster->users`, or else an empty one. */
const struct roster_group *roster_find_group(const struct map *groups, struct slice name);
