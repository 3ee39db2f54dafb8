/* A virtual host: the owner of queues, exchanges and bindings. It keeps the store's definitions in
 * step with them, and asks no questions; client.h is the side that does. */
#pragma once

#include "broker/exchange.h"
#include "broker/queue.h"

#define REPLY_QUEUE_NAME "amq.rabbitmq.reply-to"

/* Takes the messages that are sent to its name, as if to a queue's. */
struct reply_address {
    void (*take)(struct reply_address *address, struct message *message,
                 struct publication *publication);
};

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
    struct list policies; /* the highest in rank first */
    uint8_t bytes[];
};

static inline struct queue *vhost_find_queue(struct vhost *vhost, struct slice name)
{
    if (!vhost->recent_queue || !slice_equals(vhost->recent_queue->name, name))
        vhost->recent_queue = map_get(&vhost->queues, name);
    return vhost->recent_queue;
}

static inline bool is_reply_queue_name(struct slice name)
{
    return slice_starts_with(name, SLICE(REPLY_QUEUE_NAME "."));
}

struct vhost *vhost_find(const struct broker *broker, struct slice name);
/* Unless it exists, creates it, durably and with the standard exchanges. */
struct vhost *vhost_declare(struct broker *broker, struct slice name);
/* Frees all that it owns, and changes nothing that is durable. */
void vhost_free(struct vhost *vhost);

/* These five only put into memory. A new thing that is durable also needs definitions.h. */
struct vhost *vhost_new(struct broker *broker, uint64_t id, struct slice name);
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
