#include "amqp/transaction.h"

#include <inttypes.h>

#include "amqp/acknowledging.h"
#include "amqp/publishing.h"
#include "base/sort.h"
#include "broker/access.h"
#include "broker/clearance.h"

enum {
    /* For all of a connection's transactions together; or twice the largest body, if that is more.
     */
    HELD_MIN_BYTES = 256 * MIB
};

struct pending_message {
    struct message *message;
    struct route route; /* as of its basic.publish */
    bool is_mandatory;
};

struct pending_outcome {
    struct unacked_item item;
    delivery_outcome *outcome;
};

DEFINE_DEQUE(pending_messages, struct pending_message);
DEFINE_DEQUE(pending_outcomes, struct pending_outcome);

struct amqp_transaction {
    struct pending_messages messages;
    struct pending_outcomes outcomes;
};

bool on_tx_select(struct call *call)
{
    struct channel *channel = call->channel;
    if (!call_is_sound(call))
        return false;
    if (channel->confirms.is_on)
        return error_set_code(call->error, AMQP_PRECONDITION_FAILED,
                              "cannot switch from confirm to tx mode");
    if (!channel->transaction)
        channel->transaction = memory_zalloc(sizeof *channel->transaction);
    amqp_put_method(connection_output(call->connection), channel->number, AMQP_TX_SELECT_OK);
    return true;
}

static size_t memory_bytes_of(const struct pending_message *pending)
{
    return sizeof *pending + message_memory_bytes(pending->message) +
           route_memory_bytes(&pending->route);
}

/* One that passes the limit is added all the same: the channel closes, and that frees it. */
bool transaction_add_message(const struct call *call, struct message *message, bool is_mandatory)
{
    struct connection *connection = call->connection;
    uint64_t max_bytes =
        MAX((uint64_t)HELD_MIN_BYTES, 2 * connection->service->max_message_size_bytes);
    if (!client_may_publish(&connection->client, message_exchange(message), call->error))
        return false;
    struct pending_message pending = {message_ref(message),
                                      route_find(connection->client.vhost, message), is_mandatory};
    pending_messages_push(&call->channel->transaction->messages, pending);
    connection->transaction_bytes += memory_bytes_of(&pending);
    return connection->transaction_bytes <= max_bytes ||
           error_set_code(call->error, AMQP_PRECONDITION_FAILED,
                          "a connection's open transactions may hold %" PRIu64 " bytes", max_bytes);
}

void transaction_add_outcome(struct channel *channel, const struct unacked_item *item,
                             delivery_outcome *outcome)
{
    pending_outcomes_push(&channel->transaction->outcomes,
                          (struct pending_outcome){*item, outcome});
}

size_t transaction_message_count(const struct channel *channel)
{
    return channel->transaction ? pending_messages_count(&channel->transaction->messages) : 0;
}

size_t transaction_outcome_count(const struct channel *channel)
{
    return channel->transaction ? pending_outcomes_count(&channel->transaction->outcomes) : 0;
}

static void drop_messages(struct channel *channel)
{
    struct pending_messages *messages = &channel->transaction->messages;
    while (pending_messages_count(messages) > 0) {
        struct pending_message pending = pending_messages_pop_first(messages);
        channel->connection->transaction_bytes -= memory_bytes_of(&pending);
        message_unref(pending.message);
        route_free(&pending.route);
    }
    pending_messages_free(messages);
}

/* From the highest tag down, since most go before all that are unanswered. */
static void roll_back(struct channel *channel)
{
    struct pending_outcomes *outcomes = &channel->transaction->outcomes;
    drop_messages(channel);
    sort_by_number(pending_outcomes_first(outcomes), pending_outcomes_count(outcomes),
                   sizeof(struct pending_outcome));
    while (pending_outcomes_count(outcomes) > 0) {
        struct pending_outcome pending = pending_outcomes_pop_last(outcomes);
        acknowledging_await_again(channel, &pending.item);
    }
    pending_outcomes_free(outcomes);
}

void transaction_end(struct channel *channel)
{
    if (channel->transaction)
        roll_back(channel);
    free(channel->transaction);
    channel->transaction = NULL;
}

static bool check_mode(struct call *call)
{
    return call_is_sound(call) &&
           (call->channel->transaction ||
            error_set_code(call->error, AMQP_PRECONDITION_FAILED, "channel is not transactional"));
}

bool on_tx_rollback(struct call *call)
{
    if (!check_mode(call))
        return false;
    roll_back(call->channel);
    amqp_put_method(connection_output(call->connection), call->channel_number, AMQP_TX_ROLLBACK_OK);
    return true;
}

static log_position publish_all(struct channel *channel, const struct clearance *clearance)
{
    struct connection *connection = channel->connection;
    const struct pending_messages *messages = &channel->transaction->messages;
    log_position position = 0;
    for (size_t i = 0; i < pending_messages_count(messages); i++) {
        const struct pending_message *pending = pending_messages_at(messages, i);
        struct publication publication;
        struct error error;
        bool is_published = client_publish_cleared(&connection->client, clearance, pending->message,
                                                   &pending->route, &publication, &error);
        assert(is_published);
        if (!publication.is_routed && pending->is_mandatory)
            publishing_return(channel, pending->message);
        if (publication.waiters)
            waiter_join(&connection->relief, publication.waiters);
        position = MAX(position, publication.position);
    }
    drop_messages(channel);
    return position;
}

/* Returns whether any was about a durable message. */
static bool conclude_all(struct channel *channel)
{
    struct pending_outcomes *outcomes = &channel->transaction->outcomes;
    bool has_durable = false;
    while (pending_outcomes_count(outcomes) > 0) {
        struct pending_outcome pending = pending_outcomes_pop_first(outcomes);
        has_durable |= pending.item.delivery.lane->kind == LANE_KIND_DURABLE;
        acknowledging_conclude(channel, &pending.item, pending.outcome);
    }
    pending_outcomes_free(outcomes);
    return has_durable;
}

/* Messages come first, so that requeued ones can't take the room that they were cleared for. */
bool transaction_commit(struct call *call)
{
    struct channel *channel = call->channel;
    struct connection *connection = call->connection;
    const struct pending_messages *messages = &channel->transaction->messages;
    struct demand demand = {.is_atomic = true};
    for (size_t i = 0; i < pending_messages_count(messages); i++) {
        const struct pending_message *pending = pending_messages_at(messages, i);
        if (!access_to_publish(&connection->client, pending->message, call->error))
            return false;
        demand_add(&demand, &connection->client, pending->message, &pending->route);
    }
    for (size_t i = 0; i < transaction_outcome_count(channel); i++) {
        const struct pending_outcome *pending =
            pending_outcomes_at(&channel->transaction->outcomes, i);
        demand_add_outcome(&demand, &pending->item.delivery, pending->outcome);
    }
    struct clearance clearance = client_clear_all(&connection->client, &demand);
    if (clearance.verdict == REFUSED)
        return error_set_code(call->error, AMQP_PRECONDITION_FAILED,
                              "partial tx completion avoided, and nothing was committed: %s",
                              clearance.reason);
    if (clearance.verdict == DEFERRED) {
        connection->deferred_channel = channel;
        connection_await_flow(connection, clearance.reason);
        return true;
    }
    store_group_begin(connection->broker->store, clearance.log_bytes);
    log_position position = publish_all(channel, &clearance);
    if (conclude_all(channel))
        position = broker_commit_all(connection->broker);
    store_group_end(connection->broker->store);
    amqp_put_method(channel_confirm_after(channel, position), channel->number, AMQP_TX_COMMIT_OK);
    return true;
}

bool on_tx_commit(struct call *call)
{
    return check_mode(call) && transaction_commit(call);
}
