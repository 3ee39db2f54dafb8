#include "stomp/receipts.h"

#include "stomp/connection.h"

static void release(struct stomp_connection *connection, size_t size)
{
    struct receipts *receipts = &connection->receipts;
    for (size_t at = 0; at < size;) {
        struct slice frame = slice_of_text((const char *)receipts->held.data + at);
        put_bytes(stomp_output(connection), slice_of(frame.data, frame.size + 1));
        transport_end_frame(connection->transport);
        at += frame.size + 1;
    }
    buffer_drop_front(&receipts->held, size);
    receipts->released_bytes += size;
}

static void on_committed(struct waiter *waiter)
{
    struct stomp_connection *connection =
        CONTAINER_OF(waiter, struct stomp_connection, receipts.waiter);
    struct receipts *receipts = &connection->receipts;
    const struct receipt_run *run;
    while ((run = receipt_runs_first(&receipts->runs)) &&
           client_has_committed(connection->broker, &connection->client, run->position))
        receipt_runs_pop_first(&receipts->runs);

    release(connection, run ? run->start - receipts->released_bytes : receipts->held.size);
    if (run)
        client_await_commit(connection->broker, &connection->client, waiter, run->position);
    else
        receipts_free(receipts);
    connection->transport->owes_output = run != NULL;
    stomp_connection_note_receipts(connection);
}

void receipts_init(struct receipts *receipts)
{
    *receipts = (struct receipts){0};
    waiter_init(&receipts->waiter, on_committed);
}

void receipts_free(struct receipts *receipts)
{
    waiter_cancel(&receipts->waiter);
    buffer_free(&receipts->held);
    receipt_runs_free(&receipts->runs);
}

struct buffer *receipts_place_after(struct stomp_connection *connection, log_position position)
{
    struct receipts *receipts = &connection->receipts;
    const struct receipt_run *last = receipt_runs_last(&receipts->runs);
    if (!last && client_has_committed(connection->broker, &connection->client, position))
        return stomp_output(connection);
    connection->transport->owes_output = true;
    if (!last)
        client_await_commit(connection->broker, &connection->client, &receipts->waiter, position);
    if (!last || position > last->position)
        receipt_runs_push(
            &receipts->runs,
            (struct receipt_run){receipts->released_bytes + receipts->held.size, position});
    return &receipts->held;
}

void receipts_end_frame(struct stomp_connection *connection, size_t size)
{
    connection->receipts.unread_bytes += size;
    if (!receipts_are_held(&connection->receipts))
        transport_end_frame(connection->transport);
}
