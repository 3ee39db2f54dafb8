#include "stomp/operations.h"

#include "stomp/connection.h"

void operation_begin(struct stomp_connection *connection, enum stomp_operation operation)
{
    struct operation_watch *watch = &connection->watch;
    struct operation_figures *figures = &connection->service->operations[operation];
    uint64_t now_ms = connection->broker->clock->now_ms;
    watch->in_hand = operation;
    if (figures->last_timed_ms == now_ms || watch->timed != OPERATION_NONE)
        return;
    figures->last_timed_ms = now_ms;
    *watch = (struct operation_watch){operation, operation, clock_now_ns(), 0};
}

static void stop_watch(struct stomp_connection *connection)
{
    struct operation_watch *watch = &connection->watch;
    histogram_add(&connection->service->operations[watch->timed].durations,
                  clock_now_ns() - watch->started_ns);
    watch->timed = OPERATION_NONE;
}

/* Returns whether it was the timed one. */
static bool count(struct stomp_connection *connection, enum operation_status status)
{
    struct operation_watch *watch = &connection->watch;
    connection->service->operations[watch->in_hand].counts[status]++;
    watch->in_hand = OPERATION_NONE;
    return watch->timed != OPERATION_NONE && watch->position == 0;
}

void operation_succeed(struct stomp_connection *connection, bool has_receipt)
{
    if (!count(connection, OPERATION_SUCCEEDED))
        return;
    if (has_receipt && receipts_are_held(&connection->receipts))
        connection->watch.position = connection->position;
    else
        stop_watch(connection);
}

void operation_fail(struct stomp_connection *connection)
{
    if (connection->watch.in_hand != OPERATION_NONE && count(connection, OPERATION_FAILED))
        stop_watch(connection);
}

void operation_note_receipts(struct stomp_connection *connection)
{
    const struct operation_watch *watch = &connection->watch;
    if (watch->timed != OPERATION_NONE && watch->position > 0 &&
        client_has_committed(connection->broker, &connection->client, watch->position))
        stop_watch(connection);
}
