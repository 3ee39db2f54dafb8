/* A virtual host: the owner of queues, exchanges and bindings. It keeps the store's definitions in
 * step with them, and asks no questions; client.h is the side that does. */
#pragma once

#include "broker/exchange.h"
#include "broker/queue.h"

#define REPLY_QUEUE_NAME "amq.rabbitmq.reply-to"

enum {
    VHOSTS_MAX = 10000 /* beyond which only the settings can add any */
};

/* Takes the messages that are sent to its name, as if to a queue's. */
struct reply_address {
    void (*take)(struct reply_address *address, struct message *message,
                 struct publication *publication);
};

enum vhost_limit {
    VHOST_MAX_CONNECTIONS,
    VHOST_MAX_QUEUES,
    VHOST_LIMIT_COUNT,
};

/* What an administrator has said about a virtual host. */
struct vhost_traits {
    struct slice description;
    struct slice tags; /* with commas between them */
    struct slice default_queue_type;
    bool is_protected;                  /* from deletion */
    uint64_t limits[VHOST_LIMIT_COUNT]; /* each may be UNLIMITED */
};

extern const struct vhost_traits vhost_usual_traits;

struct vhost {
    struct broker *broker;
    uint64_t id;
    struct slice name;
    struct map queues;
    struct queue *recent_queue; /* the last that was looked up, since messages come in runs */
    struct map exchanges;       /* without the default one, which is only a rule */
    struct map reply_addresses; /* their owners put them in, and take them out */
    struct map bookmarks;
    struct list remnants;
    struct list policies;              /* the highest in rank first */
    struct map policies_by_name[2];    /* the ordinary ones, and the operators' */
    struct policy_sweep *policy_sweep; /* while a change of policies is under way */
    struct vhost_traits traits;
    uint64_t traits_id; /* 0 while they are the usual ones */
    uint8_t *traits_bytes;
    bool is_configured; /* the settings have named it since the start, so routes may point to it */
    uint8_t bytes[];
};

static inline struct queue *vhost_find_queue(struct vhost *vhost, struct slice name)
{
    if (!vhost->recent_queue || !slice_equals(vhost->recent_queue->name, name))
        vhost->recent_queue = map_get(&vhost->queues, name);
    return vhost->recent_queue;
}

static inline size_t vhost_connection_count(const struct vhost *vhost)
{
    return roster_find_group(&vhost->broker->roster.vhosts, vhost->name)->connections.count;
}

static inline bool is_reply_queue_name(struct slice name)
{
    return slice_starts_with(name, SLICE(REPLY_QUEUE_NAME "."));
}

struct vhost *vhost_find(const struct broker *broker, struct slice name);
/* Unless it exists, creates it, durably and with the standard exchanges. */
struct vhost *vhost_declare(struct broker *broker, struct slice name);
/* Likewise, for one that the settings name. */
void vhost_configure(struct broker *broker, struct slice name);
/* Frees all that it owns, and changes nothing that is durable. */
void vhost_free(struct vhost *vhost);

/* These only put into memory. A new thing that is durable also needs definitions.h. */
struct vhost *vhost_new(struct broker *broker, uint64_t id, struct slice name);
/* One that no name leads to. */
struct vhost *vhost_new_hidden(struct broker *broker, uint64_t id, struct slice name);
void vhost_set_traits(struct vhost *vhost, const struct vhost_traits *traits);
struct queue *vhost_add_queue(struct vhost *vhost, uint64_t id,
                              const struct queue_declaration *declaration);
struct queue *vhost_add_remnant(struct vhost *vhost, uint64_t id,
                                const struct queue_declaration *declaration, uint64_t deleted_ms);
struct exchange *vhost_add_exchange(struct vhost *vhost, uint64_t id,
                                    const struct exchange_type *type,
                                    const struct exchange_declaration *declaration);
void vhost_add_binding(struct vhost *vhost, struct binding *binding);

/* Works out its terms again. */
void vhost_update_exchange(const struct vhost *vhost, struct exchange *exchange);

/* Each takes along the bindings of what it removes, and any auto-delete exchange that so loses its
 * last. After a crash, all of that has happened or none. */
void vhost_remove_queue(struct vhost *vhost, struct queue *queue);
void vhost_remove_exchange(struct vhost *vhost, struct exchange *exchange);
void vhost_remove_binding(struct vhost *vhost, struct binding *binding);

void vhost_remove_remnant(struct vhost *vhost, struct queue *queue);
