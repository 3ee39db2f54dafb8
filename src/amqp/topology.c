#include "amqp/topology.h"

#include "amqp/channel.h"

enum {
    NO_WAIT = 1, /* where it is the only flag */

    DECLARE_PASSIVE = 1,
    DECLARE_DURABLE = 2,
    DECLARE_QUEUE_EXCLUSIVE = 4,
    DECLARE_QUEUE_AUTO_DELETE = 8,
    DECLARE_EXCHANGE_AUTO_DELETE = 4,
    DECLARE_EXCHANGE_INTERNAL = 8,
    DECLARE_NO_WAIT = 16,

    DELETE_IF_UNUSED = 1,
    DELETE_EXCHANGE_NO_WAIT = 2,
    DELETE_QUEUE_IF_EMPTY = 2,
    DELETE_QUEUE_NO_WAIT = 4,
};

/* Even if this call changed nothing, it may speak of another's change that isn't synced yet. */
static struct buffer *reply_buffer(const struct call *call)
{
    return channel_reply_after(call->channel, call->connection->broker->definitions_position);
}

static bool reply(const struct call *call, enum amqp_method method, bool no_wait)
{
    if (!no_wait)
        amqp_put_method(reply_buffer(call), call->channel_number, method);
    return true;
}

static void put_count_reply(struct buffer *out, const struct call *call, enum amqp_method method,
                            uint64_t message_count)
{
    size_t start = amqp_method_begin(out, call->channel_number, method);
    put_count(out, message_count);
    amqp_method_end(out, start);
}

bool on_exchange_declare(struct call *call)
{
    struct name name;
    struct exchange_declaration declaration;
    call_skip_ticket(call);
    declaration.name = call_read_stripped(call, &name);
    declaration.type = call_read_text(call);
    uint8_t flags = read_u8(&call->fields);
    declaration.arguments = call_read_table(call);
    declaration.is_durable = flags & DECLARE_DURABLE;
    declaration.is_auto_delete = flags & DECLARE_EXCHANGE_AUTO_DELETE;
    declaration.is_internal = flags & DECLARE_EXCHANGE_INTERNAL;
    if (!call_is_sound(call))
        return false;

    struct client *client = &call->connection->client;
    bool ok = flags & DECLARE_PASSIVE
                  ? client_find_exchange(client, declaration.name, call->error) != NULL
                  : client_declare_exchange(client, &declaration, call->error);
    return ok && reply(call, AMQP_EXCHANGE_DECLARE_OK, flags & DECLARE_NO_WAIT);
}

bool on_exchange_delete(struct call *call)
{
    struct name name;
    call_skip_ticket(call);
    call_read_stripped(call, &name);
    uint8_t flags = read_u8(&call->fields);
    return call_is_sound(call) &&
           client_delete_exchange(&call->connection->client, name_slice(&name),
                                  flags & DELETE_IF_UNUSED, call->error) &&
           reply(call, AMQP_EXCHANGE_DELETE_OK, flags & DELETE_EXCHANGE_NO_WAIT);
}

/* The fields that all four binding methods have. */
struct binding_fields {
    struct binding_request request;
    bool no_wait;
    struct name destination;
    struct name source;
};

static bool read_binding(struct call *call, struct binding_fields *fields)
{
    struct binding_request *request = &fields->request;
    request->leads_to_queue = call->method >> 16 == AMQP_CLASS_QUEUE;
    call_skip_ticket(call);
    request->destination = call_read_stripped(call, &fields->destination);
    request->source = call_read_stripped(call, &fields->source);
    request->key = call_read_text(call);
    fields->no_wait = call->method != AMQP_QUEUE_UNBIND && read_u8(&call->fields) & NO_WAIT;
    request->arguments = call_read_table(call);
    if (!call_is_sound(call))
        return false;

    if (!request->leads_to_queue || request->destination.size > 0)
        return true;
    if (request->key.size == 0)
        request->key = name_slice(&call->channel->last_queue);
    return channel_resolve_queue_name(call, &request->destination);
}

static bool change_binding(struct call *call,
                           bool (*change)(struct client *client,
                                          const struct binding_request *request,
                                          struct error *error),
                           enum amqp_method answer)
{
    struct binding_fields fields;
    return read_binding(call, &fields) &&
           change(&call->connection->client, &fields.request, call->error) &&
           reply(call, answer, fields.no_wait);
}

bool on_exchange_bind(struct call *call)
{
    return change_binding(call, client_bind, AMQP_EXCHANGE_BIND_OK);
}

bool on_exchange_unbind(struct call *call)
{
    return change_binding(call, client_unbind, AMQP_EXCHANGE_UNBIND_OK);
}

bool on_queue_bind(struct call *call)
{
    return change_binding(call, client_bind, AMQP_QUEUE_BIND_OK);
}

bool on_queue_unbind(struct call *call)
{
    return change_binding(call, client_unbind, AMQP_QUEUE_UNBIND_OK);
}

static bool reply_declared(const struct call *call, uint8_t flags, struct slice name,
                           uint64_t message_count, uint64_t consumer_count)
{
    if (flags & DECLARE_NO_WAIT)
        return true;
    struct buffer *out = reply_buffer(call);
    size_t start = amqp_method_begin(out, call->channel_number, AMQP_QUEUE_DECLARE_OK);
    put_short_string(out, name);
    put_count(out, message_count);
    put_count(out, consumer_count);
    amqp_method_end(out, start);
    return true;
}

/* It declares nothing, but tells a responder whether the caller still waits. */
static bool declare_reply_queue(const struct call *call, uint8_t flags, struct slice name)
{
    struct vhost *vhost = call->connection->client.vhost;
    if (is_reply_queue_name(name) && !vhost_find_queue(vhost, name))
        return error_set_code(call->error, AMQP_NOT_FOUND, "no " RESOURCE_FORMAT,
                              RESOURCE_ARGS("queue", name, vhost));
    return reply_declared(call, flags, name, 0, 1);
}

bool on_queue_declare(struct call *call)
{
    struct client *client = &call->connection->client;
    struct name name;
    struct queue_declaration declaration;
    call_skip_ticket(call);
    declaration.name = call_read_stripped(call, &name);
    uint8_t flags = read_u8(&call->fields);
    declaration.arguments = call_read_table(call);
    declaration.is_durable = flags & DECLARE_DURABLE;
    declaration.is_auto_delete = flags & DECLARE_QUEUE_AUTO_DELETE;
    declaration.owner = flags & DECLARE_QUEUE_EXCLUSIVE ? client : NULL;
    if (!call_is_sound(call))
        return false;

    if (is_reply_queue_name(declaration.name) ||
        slice_equals(declaration.name, SLICE(REPLY_QUEUE_NAME)))
        return declare_reply_queue(call, flags, declaration.name);

    struct queue *queue = flags & DECLARE_PASSIVE
                              ? client_find_queue(client, declaration.name, call->error)
                              : client_declare_queue(client, declaration, call->error);
    if (!queue)
        return false;
    name_set(&call->channel->last_queue, queue->name);
    queue_note_use(queue);
    return reply_declared(call, flags, queue->name, queue_ready_count(queue),
                          queue_shown_consumer_count(queue));
}

bool on_queue_purge(struct call *call)
{
    call_skip_ticket(call);
    struct slice name = call_read_text(call);
    bool no_wait = read_u8(&call->fields) & NO_WAIT;
    struct queue *queue = call_is_sound(call) ? channel_find_queue(call, name) : NULL;
    if (!queue || !check_not_stream(call, queue, "queue.purge"))
        return false;
    uint64_t message_count = queue_waiting_count(queue);
    log_position position = queue_purge(queue);
    if (!no_wait)
        put_count_reply(channel_reply_after(call->channel, position), call, AMQP_QUEUE_PURGE_OK,
                        message_count);
    return true;
}

bool on_queue_delete(struct call *call)
{
    struct name storage;
    call_skip_ticket(call);
    struct slice name = call_read_stripped(call, &storage);
    uint8_t flags = read_u8(&call->fields);
    uint64_t message_count;
    if (!call_is_sound(call) || !channel_resolve_queue_name(call, &name) ||
        !client_delete_queue(&call->connection->client, name, flags & DELETE_IF_UNUSED,
                             flags & DELETE_QUEUE_IF_EMPTY, &message_count, call->error))
        return false;
    if (!(flags & DELETE_QUEUE_NO_WAIT))
        put_count_reply(reply_buffer(call), call, AMQP_QUEUE_DELETE_OK, message_count);
    return true;
}
