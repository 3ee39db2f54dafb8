#include "stomp/queues.h"

#include "message/table.h"
#include "stomp/fields.h"

struct queue *stomp_open_queue(const struct stomp_call *call, struct queue_declaration declaration,
                               bool is_stream)
{
    struct stomp_connection *connection = call->connection;
    struct queue *queue = vhost_find_queue(connection->client.vhost, declaration.name);
    if (queue)
        return queue;

    struct buffer arguments = {0};
    if (is_stream)
        table_put_string(&arguments, "x-queue-type", SLICE("stream"));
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
        destination->pattern == PATTERN_STORE);
}
