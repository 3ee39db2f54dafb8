#include "broker/access.h"

#include "broker/cursor.h"
#include "message/directions.h"
#include "message/table.h"

static const char *const right_names[] = {
    [RIGHT_CONFIGURE] = "configure", [RIGHT_WRITE] = "write", [RIGHT_READ] = "read"};

static bool audit(const struct client *client, const struct error *error)
{
    login_audit(client->login, LOGGER_WARN, "access_refused", "%s", error->message);
    return false;
}

static bool check_name(const struct client *client, enum right right, const char *kind,
                       struct slice name, struct error *error)
{
    if (grant_allows(client->login->grant, right, name))
        return true;
    error_format(error, REFUSED_ACCESS, "%s access to " RESOURCE_FORMAT " refused for user '%.*s'",
                 right_names[right], RESOURCE_ARGS(kind, name, client->vhost),
                 SLICE_ARGS(client->login->user->name));
    return audit(client, error);
}

bool access_to_queue(const struct client *client, enum right right, struct slice name,
                     struct error *error)
{
    return check_name(client, right, "queue", name, error);
}

bool access_to_exchange(const struct client *client, enum right right, struct slice name,
                        struct error *error)
{
    return check_name(client, right, "exchange", access_name_of_exchange(name), error);
}

/* One that doesn't exist yet may come to. */
static bool may_route_by_topic(const struct client *client, struct slice name)
{
    const struct exchange *exchange = map_get(&client->vhost->exchanges, name);
    return !exchange || exchange->router == &exchange_type_topic;
}

static bool check_topic(const struct client *client, enum right right, struct slice name,
                        struct slice key, struct error *error)
{
    if (grant_allows_topic(client->login->grant, right, name, key) ||
        !may_route_by_topic(client, name))
        return true;
    error_format(error, REFUSED_ACCESS,
                 "%s access to topic '%.*s' in " RESOURCE_FORMAT " refused for user '%.*s'",
                 right_names[right], SLICE_ARGS(key),
                 RESOURCE_ARGS("exchange", name, client->vhost),
                 SLICE_ARGS(client->login->user->name));
    return audit(client, error);
}

bool access_to_key(const struct client *client, enum right right, struct slice exchange,
                   struct slice key, struct error *error)
{
    return access_to_exchange(client, right, exchange, error) &&
           check_topic(client, right, exchange, key, error);
}

bool access_to_forward(const struct client *client, struct slice exchange, struct error *error)
{
    if (!access_to_exchange(client, RIGHT_WRITE, exchange, error))
        return false;
    if (grant_allows_every_topic(client->login->grant, RIGHT_WRITE, exchange) ||
        !may_route_by_topic(client, exchange))
        return true;
    error_format(error, REFUSED_ACCESS,
                 "write access to every topic in " RESOURCE_FORMAT " refused for user '%.*s'",
                 RESOURCE_ARGS("exchange", exchange, client->vhost),
                 SLICE_ARGS(client->login->user->name));
    return audit(client, error);
}

bool access_to_create_queue(const struct client *client,
                            const struct queue_declaration *declaration, struct error *error)
{
    struct field exchange;
    struct field key;
    if (!table_find(declaration->arguments, SLICE("x-dead-letter-exchange"), &exchange))
        return true;
    return access_to_queue(client, RIGHT_READ, declaration->name, error) &&
           (table_find(declaration->arguments, SLICE("x-dead-letter-routing-key"), &key)
                ? access_to_key(client, RIGHT_WRITE, exchange.bytes, key.bytes, error)
                : access_to_forward(client, exchange.bytes, error));
}

bool access_to_create_exchange(const struct client *client,
                               const struct exchange_declaration *declaration, struct error *error)
{
    struct slice alternate =
        terms_alternate_exchange(&(struct term_sources){.arguments = declaration->arguments});
    return alternate.size == 0 ||
           (access_to_exchange(client, RIGHT_READ, declaration->name, error) &&
            access_to_forward(client, alternate, error));
}

bool access_to_bind(const struct client *client, const struct binding_request *request,
                    struct error *error)
{
    return (request->leads_to_queue ? access_to_queue : access_to_exchange)(
               client, RIGHT_WRITE, request->destination, error) &&
           access_to_key(client, RIGHT_READ, request->source, request->key, error);
}

bool access_to_consume(const struct client *client, const struct queue *queue, struct error *error)
{
    if (queue->cursor)
        queue = queue->cursor->stream->queue;
    bool has_own_replies = queue->owner == client && is_reply_queue_name(queue->name);
    return has_own_replies || access_to_queue(client, RIGHT_READ, queue->name, error);
}

bool access_to_publish_slowly(const struct client *client, const struct message *message,
                              struct error *error)
{
    static const char *const headers[] = {"CC", "BCC"};
    struct slice exchange = message_exchange(message);
    if (!access_to_key(client, RIGHT_WRITE, exchange, message_routing_key(message), error))
        return false;
    for (size_t i = 0; message->has_directions && i < COUNT_OF(headers); i++) {
        struct reader keys = directions_keys(message, headers[i]);
        for (struct slice key; directions_next_key(&keys, &key);)
            if (!check_topic(client, RIGHT_WRITE, exchange, key, error))
                return false;
    }
    return true;
}

bool access_to_claim_user(const struct client *client, struct slice user, struct error *error)
{
    const struct login *login = client->login;
    if (!login->user || slice_equals(user, login->user->name) ||
        login_has_tag(login, "impersonator"))
        return true;
    error_format(error, REFUSED_PRECONDITION,
                 "user_id property set to '%.*s' but authenticated user was '%.*s'",
                 SLICE_ARGS(user), SLICE_ARGS(login->user->name));
    return audit(client, error);
}

static void review_bindings_of(struct client *client, struct queue *queue)
{
    list_for_each(link, &queue->destination.bindings) {
        struct binding *binding = CONTAINER_OF(link, struct binding, destination_link);
        struct error error;
        if (!access_to_key(client, RIGHT_READ, binding->source->name, binding->key, &error))
            vhost_remove_binding(client->vhost, binding);
    }
}

void access_review_bindings(struct client *client)
{
    list_for_each(link, &client->exclusive_queues)
        review_bindings_of(client, CONTAINER_OF(link, struct queue, owner_link));
}
