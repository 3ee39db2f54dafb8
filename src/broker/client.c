#include "broker/client.h"

#include <inttypes.h>

#include "base/random.h"
#include "broker/access.h"
#include "broker/arguments.h"
#include "broker/definitions.h"
#include "message/table.h"

#define RESERVED_PREFIX "amq."
#define GENERATED_PREFIX "amq.gen-"

enum {
    GENERATED_RANDOM_BYTES = 22
};

bool client_admit(const struct vhost *vhost, struct login *login, struct error *error)
{
    uint64_t limit = vhost->traits.limits[VHOST_MAX_CONNECTIONS];
    if (vhost_connection_count(vhost) < limit)
        return login_enter(login, vhost->name, error);
    if (!login_visit(login, vhost->name, error))
        return false;
    error_format(error, LOGIN_NO_ACCESS,
                 "access to vhost '%.*s' refused for user '%.*s': connection limit (%" PRIu64
                 ") is reached",
                 SLICE_ARGS(vhost->name), SLICE_ARGS(login->user->name), limit);
    login_audit_refusal(login, login->user->name, error->message);
    return false;
}

void client_init(struct client *client, struct vhost *vhost, const struct login *login)
{
    *client = (struct client){.vhost = vhost, .login = login};
    list_init(&client->exclusive_queues);
}

void client_leave(struct client *client)
{
    while (!list_is_empty(&client->exclusive_queues))
        vhost_remove_queue(client->vhost,
                           LIST_POP(&client->exclusive_queues, struct queue, owner_link));
    client->vhost = NULL;
}

bool client_check_unreserved(const char *kind, struct slice name, struct error *error)
{
    return !slice_starts_with(name, SLICE(RESERVED_PREFIX)) ||
           error_set_code(error, REFUSED_ACCESS, "%s name '%.*s' contains reserved prefix 'amq.*'",
                          kind, SLICE_ARGS(name));
}

static bool report_locked(const struct queue *queue, struct error *error)
{
    return error_set_code(error, REFUSED_LOCKED,
                          "cannot obtain exclusive access to locked " RESOURCE_FORMAT
                          ". It could be originally declared on another connection or the "
                          "exclusive property value does not match that of the original "
                          "declaration.",
                          QUEUE_ARGS(queue));
}

static bool check_lock(const struct client *client, const struct queue *queue, struct error *error)
{
    return !queue->owner || queue->owner == client || report_locked(queue, error);
}

static void *find(const struct client *client, const struct map *map, const char *kind,
                  struct slice name, struct error *error)
{
    void *found = map_get(map, name);
    if (!found)
        error_format(error, REFUSED_NOT_FOUND, "no " RESOURCE_FORMAT,
                     RESOURCE_ARGS(kind, name, client->vhost));
    return found;
}

struct queue *client_find_queue(const struct client *client, struct slice name, struct error *error)
{
    struct queue *queue = find(client, &client->vhost->queues, "queue", name, error);
    return queue && check_lock(client, queue, error) ? queue : NULL;
}

static bool queue_matches(const struct queue *queue, const struct queue_declaration *declaration,
                          struct error *error)
{
    if (declaration->owner != queue->owner)
        return report_locked(queue, error);
    struct subject subject = {arguments_queue_scope(queue->arguments), queue->name, queue->vhost};
    return flag_matches(&subject, "durable", declaration->is_durable, queue->destination.is_durable,
                        error) &&
           flag_matches(&subject, "auto_delete", declaration->is_auto_delete, queue->is_auto_delete,
                        error) &&
           arguments_match(&subject, declaration->arguments, queue->arguments, error);
}

/* For the types that RabbitMQ replicates. */
static bool check_lasting(const struct vhost *vhost, const struct queue_declaration *declaration,
                          struct error *error)
{
    const char *fault = declaration->is_auto_delete ? "auto-delete"
                        : declaration->owner        ? "exclusive-owner"
                        : !declaration->is_durable  ? "non-durable"
                                                    : NULL;
    return !fault ||
           error_set_code(error, REFUSED_PRECONDITION, "invalid property '%s' for " RESOURCE_FORMAT,
                          fault, RESOURCE_ARGS("queue", declaration->name, vhost));
}

static struct queue *create_queue(struct client *client,
                                  const struct queue_declaration *declaration, struct error *error)
{
    struct vhost *vhost = client->vhost;
    struct subject subject = {arguments_queue_scope(declaration->arguments), declaration->name,
                              vhost};
    if (!arguments_check(&subject, declaration->arguments, error) ||
        (subject.scope != ARGUMENTS_OF_CLASSIC && !check_lasting(vhost, declaration, error)) ||
        !access_to_create_queue(client, declaration, error) ||
        !definitions_check_room(vhost->broker, declaration->arguments, error))
        return NULL;

    struct queue *queue = vhost_add_queue(vhost, store_new_id(vhost->broker->store), declaration);
    if (declaration->owner)
        list_append(&client->exclusive_queues, &queue->owner_link);
    if (declaration->is_durable)
        definitions_save_queue(queue);
    if (subject.scope == ARGUMENTS_OF_STREAM)
        stream_attach(queue);
    return queue;
}

struct queue *client_open_reply_queue(struct client *client, struct error *error)
{
    char name[sizeof REPLY_QUEUE_NAME "." + GENERATED_RANDOM_BYTES] = REPLY_QUEUE_NAME ".";
    random_fill_name(name + strlen(name), GENERATED_RANDOM_BYTES);
    return create_queue(client,
                        &(struct queue_declaration){
                            .name = slice_of_text(name), .is_auto_delete = true, .owner = client},
                        error);
}

/* The broker's own queues are exempt from this and the next, or a route could lose events. */
static bool check_queue_limit(const struct client *client, struct slice name, struct error *error)
{
    const struct vhost *vhost = client->vhost;
    uint64_t limit = vhost->traits.limits[VHOST_MAX_QUEUES];
    return vhost->queues.count < limit || client->login == &login_of_broker ||
           error_set_code(error, REFUSED_PRECONDITION,
                          "cannot declare queue '%.*s': queue limit in vhost '%.*s' (%" PRIu64
                          ") is reached",
                          SLICE_ARGS(name), SLICE_ARGS(vhost->name), limit);
}

/* The type that a declaration stands for without naming it. Empty for classic. A queue that exists
 * keeps its own, so that a new default breaks no client. */
static struct slice find_implied_type(const struct client *client,
                                      const struct queue_declaration *declaration,
                                      const struct queue *queue)
{
    const struct vhost *vhost = client->vhost;
    struct field type = {.bytes = vhost->traits.default_queue_type};
    bool is_implied =
        client->login != &login_of_broker && declaration->is_durable &&
        !declaration->is_auto_delete &&
        !table_find(declaration->arguments, SLICE("x-queue-type"), &(struct field){0}) &&
        !slice_equals(type.bytes, SLICE("classic")) &&
        (!queue || table_find(queue->arguments, SLICE("x-queue-type"), &type));
    return is_implied ? type.bytes : SLICE("");
}

static struct queue *open_queue(struct client *client, struct queue *queue,
                                const struct queue_declaration *declaration, struct error *error)
{
    if (!queue)
        return check_queue_limit(client, declaration->name, error)
                   ? create_queue(client, declaration, error)
                   : NULL;
    if (!queue_matches(queue, declaration, error))
        return NULL;
    queue_note_use(queue);
    return queue;
}

struct queue *client_declare_queue(struct client *client, struct queue_declaration declaration,
                                   struct error *error)
{
    struct vhost *vhost = client->vhost;
    char generated[sizeof GENERATED_PREFIX + GENERATED_RANDOM_BYTES] = GENERATED_PREFIX;
    if (!client_check_unreserved("queue", declaration.name, error))
        return NULL;
    if (declaration.name.size == 0) {
        random_fill_name(generated + strlen(GENERATED_PREFIX), GENERATED_RANDOM_BYTES);
        declaration.name = slice_of_text(generated);
    }
    if (!access_to_queue(client, RIGHT_CONFIGURE, declaration.name, error))
        return NULL;
    declaration.is_durable = declaration.is_durable && !declaration.owner;

    struct queue *queue = vhost_find_queue(vhost, declaration.name);
    struct slice type = find_implied_type(client, &declaration, queue);
    struct buffer arguments = {0};
    if (type.size > 0) {
        put_bytes(&arguments, declaration.arguments);
        table_put_string(&arguments, "x-queue-type", type);
        declaration.arguments = buffer_slice(&arguments);
    }
    queue = open_queue(client, queue, &declaration, error);
    buffer_free(&arguments);
    return queue;
}

bool client_delete_queue(struct client *client, struct slice name, bool if_unused, bool if_empty,
                         uint64_t *message_count, struct error *error)
{
    if (!access_to_queue(client, RIGHT_CONFIGURE, name, error))
        return false;
    struct queue *queue = vhost_find_queue(client->vhost, name);
    *message_count = queue ? queue_waiting_count(queue) : 0;
    if (!queue)
        return true;
    if (!check_lock(client, queue, error))
        return false;
    if (if_empty && *message_count > 0)
        return error_set_code(error, REFUSED_PRECONDITION, RESOURCE_FORMAT " not empty",
                              QUEUE_ARGS(queue));
    if (if_unused && queue->consumer_count > 0)
        return error_set_code(error, REFUSED_PRECONDITION, RESOURCE_FORMAT " in use",
                              QUEUE_ARGS(queue));
    vhost_remove_queue(client->vhost, queue);
    return true;
}

static bool check_not_default(struct slice exchange, struct error *error)
{
    return exchange.size > 0 ||
           error_set_code(error, REFUSED_ACCESS, "operation not permitted on the default exchange");
}

struct exchange *client_find_exchange(const struct client *client, struct slice name,
                                      struct error *error)
{
    return check_not_default(name, error)
               ? find(client, &client->vhost->exchanges, "exchange", name, error)
               : NULL;
}

static bool exchange_matches(const struct exchange *exchange, const struct exchange_type *type,
                             const struct exchange_declaration *declaration, struct error *error)
{
    struct subject subject = {ARGUMENTS_OF_EXCHANGE, exchange->name, exchange->vhost};
    return text_matches(&subject, "type", type->name, exchange->type->name, error) &&
           flag_matches(&subject, "durable", declaration->is_durable,
                        exchange->destination.is_durable, error) &&
           flag_matches(&subject, "auto_delete", declaration->is_auto_delete,
                        exchange->is_auto_delete, error) &&
           flag_matches(&subject, "internal", declaration->is_internal, exchange->is_internal,
                        error) &&
           arguments_match(&subject, declaration->arguments, exchange->arguments, error);
}

static bool check_routing(const struct subject *subject, const struct exchange_type *type,
                          struct slice arguments, struct error *error)
{
    struct field field;
    if (!exchange_type_router(type, arguments))
        return arguments_refuse(subject, SLICE("x-delayed-type"),
                                SLICE("it must name the exchange type that routes, such as direct"),
                                error);
    return !table_find(arguments, SLICE("hash-header"), &field) ||
           !table_find(arguments, SLICE("hash-property"), &field) ||
           arguments_refuse(subject, SLICE("hash-property"), SLICE("it can't go with hash-header"),
                            error);
}

bool client_declare_exchange(struct client *client, const struct exchange_declaration *declaration,
                             struct error *error)
{
    struct vhost *vhost = client->vhost;
    const struct exchange_type *type = exchange_type_find(declaration->type);
    if (!type)
        return error_set_code(error, REFUSED_PRECONDITION, "unknown exchange type '%.*s'",
                              SLICE_ARGS(declaration->type));
    if (!check_not_default(declaration->name, error) ||
        !access_to_exchange(client, RIGHT_CONFIGURE, declaration->name, error))
        return false;
    struct exchange *exchange = map_get(&vhost->exchanges, declaration->name);
    if (exchange)
        return exchange_matches(exchange, type, declaration, error);

    struct subject subject = {ARGUMENTS_OF_EXCHANGE, declaration->name, vhost};
    if (!client_check_unreserved("exchange", declaration->name, error) ||
        !arguments_check(&subject, declaration->arguments, error) ||
        !check_routing(&subject, type, declaration->arguments, error) ||
        !access_to_create_exchange(client, declaration, error) ||
        !definitions_check_room(vhost->broker, declaration->arguments, error))
        return false;
    exchange = vhost_add_exchange(vhost, store_new_id(vhost->broker->store), type, declaration);
    if (declaration->is_durable)
        definitions_save_exchange(exchange);
    return true;
}

bool client_delete_exchange(struct client *client, struct slice name, bool if_unused,
                            struct error *error)
{
    if (!check_not_default(name, error) ||
        !access_to_exchange(client, RIGHT_CONFIGURE, name, error))
        return false;
    if (slice_starts_with(name, SLICE(RESERVED_PREFIX)))
        return error_set_code(error, REFUSED_ACCESS,
                              "deletion of system " RESOURCE_FORMAT " not allowed",
                              RESOURCE_ARGS("exchange", name, client->vhost));
    struct exchange *exchange = map_get(&client->vhost->exchanges, name);
    if (!exchange)
        return true;
    if (if_unused && !list_is_empty(&exchange->bindings))
        return error_set_code(error, REFUSED_PRECONDITION, RESOURCE_FORMAT " in use",
                              EXCHANGE_ARGS(exchange));
    vhost_remove_exchange(client->vhost, exchange);
    return true;
}

/* A binding that is not in effect, for comparing or attaching. */
static struct binding *resolve(const struct client *client, const struct binding_request *request,
                               struct error *error)
{
    const struct vhost *vhost = client->vhost;
    if ((!request->leads_to_queue && !check_not_default(request->destination, error)) ||
        !check_not_default(request->source, error) || !access_to_bind(client, request, error))
        return NULL;
    struct exchange *source = client_find_exchange(client, request->source, error);
    if (!source)
        return NULL;
    struct destination *destination =
        request->leads_to_queue
            ? find(client, &vhost->queues, "queue", request->destination, error)
            : find(client, &vhost->exchanges, "exchange", request->destination, error);
    return destination ? binding_new(source, destination, request->key, request->arguments) : NULL;
}

static bool check_destination(const struct client *client, const struct binding *binding,
                              struct error *error)
{
    return !binding->destination->is_queue ||
           check_lock(client, queue_of(binding->destination), error);
}

bool client_bind(struct client *client, const struct binding_request *request, struct error *error)
{
    struct binding *binding = resolve(client, request, error);
    if (!binding)
        return false;
    const struct exchange *source = binding->source;
    bool exists = binding_find_equal(binding) != NULL;
    bool ok = check_destination(client, binding, error) &&
              (request->leads_to_queue || access_to_forward(client, request->destination, error)) &&
              (!source->router->check_binding || source->router->check_binding(binding, error)) &&
              (exists || definitions_check_room(client->vhost->broker, binding->arguments, error));
    if (!ok || exists) {
        free(binding);
        return ok;
    }
    vhost_add_binding(client->vhost, binding);
    if (source->destination.is_durable && binding->destination->is_durable) {
        binding->id = store_new_id(client->vhost->broker->store);
        definitions_save_binding(binding);
    }
    return true;
}

bool client_unbind(struct client *client, const struct binding_request *request,
                   struct error *error)
{
    struct binding *sought = resolve(client, request, error);
    if (!sought)
        return error->code == REFUSED_NOT_FOUND;
    struct binding *binding = binding_find_equal(sought);
    free(sought);
    if (!binding)
        return true;
    if (!check_destination(client, binding, error))
        return false;
    vhost_remove_binding(client->vhost, binding);
    return true;
}

bool client_is_held(const struct broker *broker, const struct client *client)
{
    return client->held_from > 0 && client->hold_serial == broker->flow.hold_serial;
}

static bool holds(const struct broker *broker, const struct client *client, log_position position)
{
    return (client_is_held(broker, client) && position >= client->held_from) ||
           (broker->flow.alarms[ALARM_IN_SYNC] &&
            (store_is_thin_at(broker->store, position) ||
             store_is_thin_at(broker->store, client->vouched)));
}

bool client_has_committed(const struct broker *broker, const struct client *client,
                          log_position position)
{
    return broker_has_committed(broker, position) && !holds(broker, client, position);
}

void client_await_commit(struct broker *broker, const struct client *client, struct waiter *waiter,
                         log_position position)
{
    if (holds(broker, client, position))
        waiter_join(waiter, &broker->flow.held_confirms);
    else
        broker_await_commit(broker, waiter, position);
}
