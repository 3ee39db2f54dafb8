#include "amqp/describing.h"

#include "amqp/channel.h"
#include "amqp/transaction.h"
#include "net/transport_facts.h"

static void describe(const struct roster_connection *entry, struct connection_facts *facts)
{
    const struct connection *connection = CONTAINER_OF(entry, struct connection, entry);
    *facts = (struct connection_facts){
        .transport = connection->transport,
        .protocol = "AMQP 0-9-1",
        .mechanism = connection->mechanism,
        .blocked_reason = connection->blocked_reason,
        .heartbeat_ms = connection->heartbeat_s * UINT64_C(1000),
        .frame_max_bytes = connection->frame_max_bytes,
        .channel_max = connection->channel_max,
    };
}

static void describe_channel(const struct roster_channel *entry, struct channel_facts *facts)
{
    const struct channel *channel = CONTAINER_OF(entry, struct channel, entry);
    const struct confirms *confirms = &channel->confirms;
    *facts = (struct channel_facts){
        .is_closing = channel->is_closing,
        .is_confirming = confirms->is_on,
        .is_transactional = channel->transaction != NULL,
        .prefetch = channel->consumer_prefetch,
        .shared_prefetch = channel->shared_prefetch,
        .unacked_count = channel->unacked.count,
        .unconfirmed_count = confirms->last_tag - confirms->sent_tag,
        .uncommitted_message_count = transaction_message_count(channel),
        .uncommitted_ack_count = transaction_outcome_count(channel),
        .published_count = channel->published_count,
        .delivered_count = channel->last_delivery_tag,
        .acked_count = channel->acked_count,
    };
}

static void force_close(struct roster_connection *entry, const char *reason)
{
    struct error error;
    error_format(&error, AMQP_CONNECTION_FORCED, "%s", reason);
    connection_fail(CONTAINER_OF(entry, struct connection, entry), &error, AMQP_NO_METHOD);
}

void describing_begin(struct connection *connection)
{
    static const struct roster_calls calls = {describe, describe_channel, force_close};
    struct buffer name = {0};
    transport_put_name(&name, connection->transport);
    roster_join(&connection->entry, &calls, &connection->client, buffer_slice(&name));
    buffer_free(&name);
}
