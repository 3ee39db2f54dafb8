#include "amqp/confirms.h"

#include "amqp/channel.h"

enum {
    KEPT_RUNS = 8 /* an empty list of more gives its memory back */
};

static void on_committed(struct waiter *waiter)
{
    struct channel *channel = CONTAINER_OF(waiter, struct channel, confirms.waiter);
    struct confirms *confirms = &channel->confirms;
    struct broker *broker = channel->connection->broker;
    const struct confirm_run *run;
    while ((run = confirm_runs_first(&confirms->waiting)) &&
           broker_has_committed(broker, run->position))
        confirms->ready_tag = confirm_runs_pop_first(&confirms->waiting).last_tag;
    if (run)
        broker_await_commit(broker, waiter, run->position);
    else if (confirms->waiting.raw.capacity > KEPT_RUNS)
        confirm_runs_free(&confirms->waiting);
    confirms_send(channel);
}

void confirms_init(struct confirms *confirms)
{
    *confirms = (struct confirms){0};
    waiter_init(&confirms->waiter, on_committed);
    list_init(&confirms->link);
}

void confirms_free(struct confirms *confirms)
{
    waiter_cancel(&confirms->waiter);
    list_remove(&confirms->link);
    confirm_runs_free(&confirms->waiting);
}

void confirms_add(struct channel *channel, log_position position)
{
    struct confirms *confirms = &channel->confirms;
    struct connection *connection = channel->connection;
    uint64_t tag = ++confirms->last_tag;
    struct confirm_run *last = confirm_runs_last(&confirms->waiting);
    if (last && position <= last->position) {
        last->last_tag = tag;
    } else if (!last && broker_has_committed(connection->broker, position)) {
        confirms->ready_tag = tag;
        if (!list_is_linked(&confirms->link))
            list_append(&connection->confirming_channels, &confirms->link);
    } else {
        confirm_runs_push(&confirms->waiting, (struct confirm_run){tag, position});
        if (!last)
            broker_await_commit(connection->broker, &confirms->waiter, position);
    }
}

void confirms_send(struct channel *channel)
{
    struct confirms *confirms = &channel->confirms;
    if (confirms->ready_tag == confirms->sent_tag)
        return;
    struct buffer *out = connection_output(channel->connection);
    size_t start = amqp_method_begin(out, channel->number, AMQP_BASIC_ACK);
    put_be64(out, confirms->ready_tag);
    put_u8(out, confirms->ready_tag > confirms->sent_tag + 1); /* multiple */
    amqp_method_end(out, start);
    confirms->sent_tag = confirms->ready_tag;
    list_remove(&confirms->link);
}
