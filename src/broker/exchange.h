/* Exchanges, and the bindings that lead from them. */
#pragma once

#include "base/map.h"
#include "broker/routing.h"

struct binding;
struct exchange;
struct queue;
struct vhost;

/* Asks why a binding does or doesn't match a message. */
struct inquiry {
    const struct message *message;
    struct slice key;
    struct buffer words;          /* the answer is appended */
    const struct binding *chosen; /* by a type that has had to look at all of them */
};

/* Only `name`, `route` and `explain` are required. */
struct exchange_type {
    const char *name;
    bool heeds_key; /* so it is asked again for each key in CC and BCC */
    bool (*check_binding)(const struct binding *binding, struct error *error);
    /* They keep `exchange->index` in step, and leave it NULL when there are no bindings. */
    void (*add)(struct exchange *exchange, struct binding *binding);
    void (*remove)(struct exchange *exchange, struct binding *binding);
    /* Calls routing_reach for the destination of each binding that matches. */
    void (*route)(struct exchange *exchange, const struct message *message, struct slice key,
                  struct routing *routing);
    /* Returns whether `route` would take that binding, and says why. */
    bool (*explain)(const struct binding *binding, struct inquiry *inquiry);
};

extern const struct exchange_type exchange_type_consistent_hash;
/* It has no `route`: its argument x-delayed-type names the type that does that. */
extern const struct exchange_type exchange_type_delayed;
extern const struct exchange_type exchange_type_direct;
extern const struct exchange_type exchange_type_fanout;
extern const struct exchange_type exchange_type_headers;
extern const struct exchange_type exchange_type_topic;

struct exchange_declaration {
    struct slice name;
    struct slice type;
    struct slice arguments;
    bool is_durable;
    bool is_auto_delete;
    bool is_internal;
};

struct exchange {
    struct destination destination;
    struct vhost *vhost;
    const struct exchange_type *type;
    const struct exchange_type *router; /* the same, unless it is a delayed one */
    struct queue *waiting_room;         /* of a delayed one. It is in no virtual host. */
    struct slice alternate;             /* empty if it has none */
    struct slice name;
    struct slice arguments;
    bool is_auto_delete;
    bool is_internal;

    struct list bindings; /* those that lead from it, oldest first */
    struct map bindings_by_identity;
    void *index;             /* its type's */
    struct list doomed_link; /* while a deletion cascades */
    uint8_t bytes[];
};

struct binding {
    struct list index_link; /* for the source's type. Routing reads only it and the next. */
    struct destination *destination;
    void *index_node; /* for the source's type too */
    struct exchange *source;
    uint64_t id; /* of its definition; 0 unless both of its ends are durable */
    struct slice key;
    struct slice arguments; /* sorted */
    struct list source_link;
    struct list destination_link;
    size_t identity_size;
    uint8_t identity[]; /* the destination's id, the key and the arguments */
};

/* NULL after the last. */
const struct exchange_type *exchange_type_at(size_t index);
/* NULL if there is none of that name. */
const struct exchange_type *exchange_type_find(struct slice name);

/* NULL if the arguments name no type that can route. */
const struct exchange_type *exchange_type_router(const struct exchange_type *type,
                                                 struct slice arguments);

struct exchange *exchange_new(struct vhost *vhost, uint64_t id, const struct exchange_type *type,
                              const struct exchange_declaration *declaration);
/* It must have no bindings from it. */
void exchange_free(struct exchange *exchange);

static inline struct exchange *exchange_of(struct destination *destination)
{
    assert(!destination->is_queue);
    return CONTAINER_OF(destination, struct exchange, destination);
}

/* A binding that isn't in effect yet. Unless binding_attach takes it, it needs only `free`. */
struct binding *binding_new(struct exchange *source, struct destination *destination,
                            struct slice key, struct slice arguments);
/* The binding in effect that equals `binding`, or NULL. */
struct binding *binding_find_equal(const struct binding *binding);
void binding_attach(struct binding *binding);
/* Frees it too. */
void binding_detach(struct binding *binding);

/* For exchange types: reaches what a list of bindings, joined by `index_link`, leads to. */
void bindings_reach(struct list *bindings, struct routing *routing);
