#include "amqp/confirms.h"

#include "amqp/channel.h"

enum {
    KEPT_RUNS = 8 /* an empty list of more gives its memory back */
};

static void answer_up_to(struct channel *channel, uint32_t method, uint64_t tag)
{
    struct confirms *confirms = &channel->confirms;
    struct buffer *out = connection_output(channel->connection);
    size_t start = amqp_method_begin(out, channel->number, method);
    put_be64(out, tag);
    put_u8(out, tag > confirms->sent_tag + 1); /* multiple */
    amqp_method_end(out, start);
    confirms->sent_tag = confirms->ready_tag = tag;
}

static void refuse_up_to(struct channel *channel, uint64_t tag)
{
    confirms_send(channel);
    answer_up_to(channel, AMQP_BASIC_NACK, tag);
}

static void on_committed(struct waiter *waiter)
{
    struct channel *channel = CONTAINER_OF(waiter, struct channel, confirms.waiter);
    struct confirms *confirms = &channel->confirms;
    struct connection *connection = channel->connection;
    const struct confirm_run *run;
    while ((run = confirm_runs_first(&confirms->waiting)) &&
           client_has_committed(connection->broker, &connection->client, run->position)) {
        if (run->is_refused)
            refuse_up_to(channel, run->last_tag);
        confirms->ready_tag = confirm_runs_pop_first(&confirms->waiting).last_tag;
    }
    if (run)
        client_await_commit(connection->broker, &connection->client, waiter, run->position);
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
    if (last && position <= last->position && !last->is_refused) {
        last->last_tag = tag;
    } else if (!last && client_has_committed(connection->broker, &connection->client, position)) {
        confirms->ready_tag = tag;
        if (!list_is_linked(&confirms->link))
            list_append(&connection->confirming_channels, &confirms->link);
    } else {
        confirm_runs_push(
            &confirms->waiting,
            (struct confirm_run){tag, MAX(position, last ? last->position : 0), false});
        if (!last)
            client_await_commit(connection->broker, &connection->client, &confirms->waiter,
                                position);
    }
}

void confirms_refuse(struct channel *channel)
{
    struct confirms *confirms = &channel->confirms;
    uint64_t tag = ++confirms->last_tag;
    struct confirm_run *last = confirm_runs_last(&confirms->waiting);
    if (!last)
        refuse_up_to(channel, tag);
    else if (last->is_refused)
        last->last_tag = tag;
    else
        confirm_runs_push(&confirms->waiting, (struct confirm_run){tag, last->position, true});
}

void confirms_send(struct channel *channel)
{
    struct confirms *confirms = &channel->confirms;
    if (confirms->ready_tag == confirms->sent_tag)
        return;
    channel->connection->broker->arrivals.confirmed += confirms->ready_tag - confirms->sent_tag;
    answer_up_to(channel, AMQP_BASIC_ACK, confirms->ready_tag);
    list_remove(&confirms->link);
}
