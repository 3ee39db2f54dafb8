/* What a connection may ask of its virtual host, whatever its protocol, by RabbitMQ's rules.
 * Failures have an `enum refusal` as their code, and change nothing. Before it reports a change to
 * queues, exchanges or bindings, the caller awaits `broker->definitions_position`. */
#pragma once

#include "auth/login.h"
#include "broker/publish.h"
#include "broker/refusal.h"

struct client {
    struct vhost *vhost;
    const struct login *login;
    struct list exclusive_queues;
    /* What it has published over the backlog's quota, while the flow's `hold_serial` is this. */
    uint64_t hold_serial;
    log_position held_from;
    uint64_t held_bytes;
    /* Of its last stored message, if whatever it is told afterwards vouches for that too. */
    log_position vouched;
};

struct binding_request {
    struct slice source;
    struct slice destination;
    bool leads_to_queue;
    struct slice key;
    struct slice arguments;
};

/* login_enter, within the virtual host's limit of connections. */
bool client_admit(const struct vhost *vhost, struct login *login, struct error *error);
/* `login` has entered that virtual host. */
void client_init(struct client *client, struct vhost *vhost, const struct login *login);
/* Deletes its exclusive queues. It then has no virtual host. */
void client_leave(struct client *client);

/* `kind` is "queue" or "exchange". */
bool client_check_unreserved(const char *kind, struct slice name, struct error *error);

/* Fails for another client's exclusive queue too. */
struct queue *client_find_queue(const struct client *client, struct slice name,
                                struct error *error);
/* Makes up a name if it is empty. `owner` is NULL or this client. */
struct queue *client_declare_queue(struct client *client, struct queue_declaration declaration,
                                   struct error *error);
/* For direct reply-to: a queue of its own, under a name that nobody can guess. */
struct queue *client_open_reply_queue(struct client *client, struct error *error);
/* A queue that doesn't exist counts as deleted. */
bool client_delete_queue(struct client *client, struct slice name, bool if_unused, bool if_empty,
                         uint64_t *message_count, struct error *error);

struct exchange *client_find_exchange(const struct client *client, struct slice name,
                                      struct error *error);
bool client_declare_exchange(struct client *client, const struct exchange_declaration *declaration,
                             struct error *error);
bool client_delete_exchange(struct client *client, struct slice name, bool if_unused,
                            struct error *error);

bool client_bind(struct client *client, const struct binding_request *request, struct error *error);
bool client_unbind(struct client *client, const struct binding_request *request,
                   struct error *error);

/* These two are in publish.c, with the rest of a message's way in. */
/* Whether client_publish would take a message for that exchange. */
bool client_may_publish(const struct client *client, struct slice exchange, struct error *error);

/* Routes `message`, and stores it if need be. Queues take their own references. It heeds no alarm
 * or quota, and no permission: clearance.h and access.h ask about those. */
bool client_publish(struct client *client, struct message *message, struct publication *publication,
                    struct error *error);

/* The commit gate, for a publisher. The backlog's quota may hold it shut for longer. */
bool client_is_held(const struct broker *broker, const struct client *client);
bool client_has_committed(const struct broker *broker, const struct client *client,
                          log_position position);
void client_await_commit(struct broker *broker, const struct client *client, struct waiter *waiter,
                         log_position position);
