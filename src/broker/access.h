/* The permission checks, for every protocol and by RabbitMQ's rules. They go by names alone, so a
 * refusal doesn't tell what exists. Each refusal is audited, and has the code REFUSED_ACCESS. */
#pragma once

#include "broker/client.h"

/* Permissions know the default exchange by a name. */
static inline struct slice access_name_of_exchange(struct slice name)
{
    return name.size > 0 ? name : SLICE("amq.default");
}

bool access_to_queue(const struct client *client, enum right right, struct slice name,
                     struct error *error);
bool access_to_exchange(const struct client *client, enum right right, struct slice name,
                        struct error *error);
/* To the exchange, and if it routes by topic, to that key. */
bool access_to_key(const struct client *client, enum right right, struct slice exchange,
                   struct slice key, struct error *error);

/* To have messages passed on to it, whatever their keys. */
bool access_to_forward(const struct client *client, struct slice exchange, struct error *error);

/* Beyond the right to configure it: what its dead-letter or alternate exchange needs. */
bool access_to_create_queue(const struct client *client,
                            const struct queue_declaration *declaration, struct error *error);
bool access_to_create_exchange(const struct client *client,
                               const struct exchange_declaration *declaration, struct error *error);
bool access_to_bind(const struct client *client, const struct binding_request *request,
                    struct error *error);
/* `queue` may be a view of a stream. */
bool access_to_consume(const struct client *client, const struct queue *queue, struct error *error);
bool access_to_publish_slowly(const struct client *client, const struct message *message,
                              struct error *error);

static inline bool access_to_publish(const struct client *client, const struct message *message,
                                     struct error *error)
{
    const struct grant *grant = client->login->grant;
    return (grant->allows_all[RIGHT_WRITE] && !grant->limits_topics) ||
           access_to_publish_slowly(client, message, error);
}

/* For a message's user_id. This refusal is a failed precondition. */
bool access_to_claim_user(const struct client *client, struct slice user, struct error *error);

/* When the rules have changed: unbinds its exclusive queues from what it may no longer read. */
void access_review_bindings(struct client *client);
