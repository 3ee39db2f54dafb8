#include "stomp/acknowledging.h"

#include "stomp/fields.h"
#include "stomp/subscription.h"
#include "stomp/transaction.h"

static struct subscription *subscription_for(const struct stomp_connection *connection,
                                             const struct answer *answer)
{
    return map_get(&connection->subscriptions_by_serial,
                   map_key_of_id(&answer->subscription_serial));
}

static struct range tags_of(const struct subscription *subscription, const struct answer *answer)
{
    return (struct range){subscription->ack_mode == ACK_CUMULATIVE ? 0 : answer->tag,
                          answer->tag + 1};
}

bool stomp_check_answer(const struct stomp_call *call, const struct answer *answer)
{
    const struct subscription *subscription = subscription_for(call->connection, answer);
    return answer->outcome == delivery_requeue ||
           (subscription &&
            ack_clock_can_settle_overdue(subscription, tags_of(subscription, answer))) ||
           error_set_code(call->error, STOMP_BAD_TRANSACTION,
                          "nothing was committed: a message that the transaction acknowledges went "
                          "back to its queue %s",
                          subscription ? "after its time-out, and another consumer has it"
                                       : "when its subscription ended");
}

void stomp_add_answer_to_demand(const struct stomp_connection *connection,
                                const struct answer *answer, struct demand *demand)
{
    const struct subscription *subscription = subscription_for(connection, answer);
    const struct unacked_item *item =
        subscription ? unacked_find(&subscription->unacked, answer->tag) : NULL;
    if (item)
        demand_add_outcome(demand, &item->delivery, answer->outcome);
}

void stomp_apply_answer(struct stomp_connection *connection, const struct answer *answer)
{
    struct subscription *subscription = subscription_for(connection, answer);
    if (!subscription)
        return;
    struct unacked *unacked = &subscription->unacked;
    struct unacked_item item;
    bool is_cumulative = subscription->ack_mode == ACK_CUMULATIVE;
    bool is_awaited = unacked_has(unacked, answer->tag);
    if (is_awaited && is_cumulative) {
        while (unacked_take_oldest(unacked, answer->tag, &item))
            subscription_conclude(subscription, &item.delivery, answer->outcome);
    } else if (is_awaited) {
        item = unacked_take(unacked, answer->tag);
        subscription_conclude(subscription, &item.delivery, answer->outcome);
    }
    ack_clock_answer_overdue(subscription, tags_of(subscription, answer), answer->outcome);
    ack_clock_note_answer(subscription, answer->tag);
}

void stomp_commit_answers(struct stomp_connection *connection)
{
    if (connection->has_uncommitted_acks)
        stomp_require_commit(connection, broker_commit_all(connection->broker));
    connection->has_uncommitted_acks = false;
}

/* 1.2 names the message in `id` and the others in `message-id`. Clients mix them up. */
static bool answer(const struct stomp_call *call, delivery_outcome *outcome)
{
    struct stomp_connection *connection = call->connection;
    bool is_1_2 = connection->parser.version == STOMP_1_2;
    struct slice proper = is_1_2 ? SLICE("id") : SLICE("message-id");
    struct slice other = is_1_2 ? SLICE("message-id") : SLICE("id");
    bool has_only_other = !stomp_header(call->frame, proper) && stomp_header(call->frame, other);
    struct slice id;
    struct transaction *transaction;
    struct answer answer = {.outcome = outcome};
    if (!stomp_require(call, has_only_other ? other : proper, &id) ||
        !stomp_find_transaction(call, &transaction))
        return false;
    if (!stomp_parse_message_id(connection, id, &answer.subscription_serial, &answer.tag))
        return error_set_code(call->error, STOMP_INVALID_HEADER,
                              "no message '%.*s' was sent on this connection", SLICE_ARGS(id));
    if (transaction)
        return transaction_add_answer(call, transaction, &answer);
    stomp_apply_answer(connection, &answer);
    const struct subscription *subscription =
        outcome == delivery_reject ? subscription_for(connection, &answer) : NULL;
    if (subscription && subscription->consumer.queue)
        delivery_end_rejections(queue_ref(subscription->consumer.queue));
    return true;
}

bool stomp_on_ack(const struct stomp_call *call)
{
    return answer(call, delivery_settle);
}

bool stomp_on_nack(const struct stomp_call *call)
{
    bool must_requeue = true;
    return stomp_read_flag(call, SLICE("requeue"), &must_requeue) &&
           answer(call, must_requeue ? delivery_requeue : delivery_reject);
}
