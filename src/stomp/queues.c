#include "stomp/queues.h"

#include "message/table.h"
#include "stomp/fields.h"

static bool defaults_to_stream(const struct stomp_call *call)
{
    return !stomp_header(call->frame, SLICE("x-queue-type")) &&
           slice_equals(call->connection->client.vhost->traits.default_queue_type, SLICE("stream"));
}

struct queue *stomp_open_queue(const struct stomp_call *call, struct queue_declaration declaration,
                               enum stomp_queue_type type)
{
    struct stomp_connection *connection = call->connection;
    struct queue *queue = vhost_find_queue(connection->client.vhost, declaration.name);
    if (queue)
        return queue;

    struct buffer arguments = {0};
    if (type == TYPE_STREAM)
        table_put_string(&arguments, "x-queue-type", SLICE("stream"));
    else if (type == TYPE_FOR_SUBSCRIPTION && defaults_to_stream(call))
        table_put_string(&arguments, "x-queue-type", SLICE("classic"));
    if (stomp_read_queue_arguments(call, &arguments)) {
        declaration.arguments = buffer_slice(&arguments);
        queue = client_declare_queue(&connection->client, declaration, call->error);
    }
    buffer_free(&arguments);
    stomp_require_commit(connection, connection->broker->definitions_position);
    return queue;
}

struct queue *stomp_open_durable_queue(const struct stomp_call *call,
                                       const struct stomp_destination *destination)
{
    return stomp_open_queue(
        call, (struct queue_declaration){.name = destination->key, .is_durable = true},
        destination->pattern == PATTERN_STORE ? TYPE_STREAM : TYPE_AS_ASKED);
}
