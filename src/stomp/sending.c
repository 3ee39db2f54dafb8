#include "stomp/sending.h"

#include "broker/access.h"
#include "message/properties.h"
#include "stomp/fields.h"
#include "stomp/inbox.h"
#include "stomp/queues.h"
#include "stomp/request.h"
#include "stomp/transaction.h"
#include "stomp/translation.h"

bool stomp_prepare_destination(const struct stomp_call *call,
                               const struct stomp_destination *destination, struct slice *key)
{
    const struct client *client = &call->connection->client;
    *key = destination->key;
    if (destination->has_wildcard)
        return error_set_code(call->error, STOMP_INVALID_DESTINATION,
                              "nothing can be sent to '%.*s': wildcards are for subscribing",
                              SLICE_ARGS(destination->text));
    if (destination->pattern == PATTERN_QUEUE || destination->pattern == PATTERN_STORE)
        return vhost_find_queue(client->vhost, destination->key) ||
               (access_to_exchange(client, RIGHT_WRITE, destination->exchange, call->error) &&
                stomp_open_durable_queue(call, destination));
    if (!pattern_is_inbox(destination->pattern))
        return true;
    const struct queue *inbox = stomp_open_inbox(call, destination);
    if (inbox)
        *key = inbox->name;
    return inbox != NULL;
}

/* What a responder of either protocol can send to. Any other destination is passed on as it is. */
static bool find_reply_address(const struct stomp_call *call, struct slice *address)
{
    struct stomp_destination destination;
    *address = stomp_text(call, SLICE("reply-to"));
    if (address->size == 0 ||
        !destination_parse(&destination, *address, STOMP_DEFAULT_NONE, call->error))
        return true;
    if (destination.pattern == PATTERN_REPLY_QUEUE)
        *address = destination.key;
    if (!pattern_is_inbox(destination.pattern))
        return true;
    const struct queue *inbox = stomp_open_reply_inbox(call, &destination);
    if (inbox)
        *address = inbox->name;
    return inbox != NULL;
}

static const struct stomp_destination *read_destination(const struct stomp_call *call)
{
    struct stomp_service *service = call->connection->service;
    struct stomp_destination *recent = &service->recent;
    struct slice text;
    if (!stomp_require(call, SLICE("destination"), &text))
        return NULL;
    if (text.size > 0 && slice_equals(text, recent->text))
        return recent;
    if (text.size <= sizeof service->recent_text)
        text = slice_copy_to(&(uint8_t *){service->recent_text}, text);
    if (destination_parse(recent, text, service->config->default_pattern, call->error))
        return recent;
    recent->text = SLICE("");
    return NULL;
}

static struct message *make_message(const struct stomp_call *call, struct slice exchange,
                                    struct slice key, struct slice properties)
{
    struct buffer *held_body = &call->connection->parser.held_body;
    if (held_body->size > 0)
        return message_new_around(exchange, key, properties, held_body);
    struct message *message = message_new_from(&call->connection->broker->budget.spares, exchange,
                                               key, properties, call->frame->body.size);
    if (message)
        slice_copy(message_body_space(message), call->frame->body);
    return message;
}

static bool make_outgoing(const struct stomp_call *call, struct outgoing *outgoing)
{
    const struct stomp_destination *destination = read_destination(call);
    if (!destination)
        return false;
    struct slice key;
    struct sending_terms terms = {.is_persistent = true};
    if (!stomp_read_flag(call, SLICE("persistent"), &terms.is_persistent))
        return false;
    struct slice properties;
    bool has_terms =
        pattern_is_request(destination->pattern)
            ? (outgoing->request = stomp_request_new(call, destination->pattern, &terms)) != NULL
            : find_reply_address(call, &terms.reply_to);
    if (!has_terms || !translate_to_properties(call, &terms, &properties) ||
        !stomp_prepare_destination(call, destination, &key))
        return false;

    outgoing->message = make_message(call, destination->exchange, key, properties);
    if (!outgoing->message)
        return error_set_code(call->error, STOMP_LIMIT_REACHED,
                              "no memory for a message of %zu bytes", call->frame->body.size);
    outgoing->message->persistent = terms.is_persistent;
    outgoing->needs_queue = destination->pattern == PATTERN_QUEUE ||
                            destination->pattern == PATTERN_STORE ||
                            destination->pattern == PATTERN_EXISTING_QUEUE;
    return true;
}

bool outgoing_check(const struct stomp_call *call, const struct outgoing *outgoing)
{
    const struct client *client = &call->connection->client;
    struct slice key = message_routing_key(outgoing->message);
    if (!access_to_publish(client, outgoing->message, call->error))
        return false;
    if (!outgoing->needs_queue)
        return client_may_publish(client, message_exchange(outgoing->message), call->error);
    return vhost_find_queue(client->vhost, key) ||
           error_set_code(call->error, REFUSED_NOT_FOUND, "no " RESOURCE_FORMAT,
                          RESOURCE_ARGS("queue", key, client->vhost));
}

bool outgoing_send(struct stomp_connection *connection, const struct clearance *clearance,
                   struct outgoing *outgoing)
{
    struct stomp_request *request = outgoing->request;
    outgoing->request = NULL;
    struct publication publication = {0};
    struct error error;
    if (!request || stomp_request_start(request, message_routing_key(outgoing->message))) {
        bool is_published = client_publish_cleared(&connection->client, clearance,
                                                   outgoing->message, NULL, &publication, &error);
        assert(is_published);
        stomp_require_commit(connection, publication.position);
        connection->client.vouched = MAX(connection->client.vouched, publication.position);
        if (publication.waiters)
            waiter_join(&connection->relief, publication.waiters);
    }
    message_unref_to(&connection->broker->budget.spares, outgoing->message);
    return !publication.is_refused;
}

bool outgoing_report_full_queue(const struct stomp_call *call)
{
    return error_set_code(call->error, STOMP_REFUSED, QUEUE_FULL_REASON);
}

void outgoing_free(struct outgoing *outgoing)
{
    message_unref(outgoing->message);
    if (outgoing->request)
        stomp_request_free(outgoing->request);
}

bool stomp_on_send(const struct stomp_call *call)
{
    struct transaction *transaction;
    struct outgoing outgoing = {0};
    call->connection->published_count++;
    if (!stomp_find_transaction(call, &transaction) || !make_outgoing(call, &outgoing) ||
        !outgoing_check(call, &outgoing)) {
        outgoing_free(&outgoing);
        return false;
    }
    if (transaction)
        return transaction_add_send(call, transaction, &outgoing);
    struct clearance clearance = client_clear(&call->connection->client, outgoing.message);
    if (clearance.verdict == DEFERRED || clearance.verdict == REFUSED)
        return transaction_send_alone(call, &outgoing);
    return outgoing_send(call->connection, &clearance, &outgoing) ||
           outgoing_report_full_queue(call);
}
