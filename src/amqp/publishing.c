#include "amqp/publishing.h"

#include <inttypes.h>

#include "amqp/channel.h"
#include "amqp/delivering.h"
#include "amqp/transaction.h"
#include "amqp/vetting.h"
#include "broker/access.h"
#include "broker/clearance.h"
#include "message/properties.h"

enum {
    /* A connection's channels may have this much of their messages under way together: */
    UNFINISHED_MIN_BYTES = 512 * MIB,
    UNFINISHED_LARGEST_MESSAGES = 4, /* or this many of the largest, if that is more */
};

bool on_basic_publish(struct call *call)
{
    struct incoming *incoming = &call->channel->incoming;
    call_skip_ticket(call);
    name_set(&incoming->exchange, read_short_string(&call->fields));
    name_set(&incoming->routing_key, read_short_string(&call->fields));
    uint8_t flags = read_u8(&call->fields);
    if (!call_is_sound(call))
        return false;
    if (flags & AMQP_PUBLISH_IMMEDIATE)
        return error_set_code(call->error, AMQP_NOT_IMPLEMENTED, "immediate=true");
    incoming->is_mandatory = flags & AMQP_PUBLISH_MANDATORY;
    incoming->stage = INCOMING_HEADER;
    call->channel->published_count++;
    return true;
}

bool on_confirm_select(struct call *call)
{
    bool no_wait = read_u8(&call->fields) & 1;
    if (!call_is_sound(call))
        return false;
    if (call->channel->transaction)
        return error_set_code(call->error, AMQP_PRECONDITION_FAILED,
                              "cannot switch from tx to confirm mode");
    call->channel->confirms.is_on = true;
    if (!no_wait)
        amqp_put_method(connection_output(call->connection), call->channel_number,
                        AMQP_CONFIRM_SELECT_OK);
    return true;
}

void publishing_reset(struct channel *channel)
{
    struct incoming *incoming = &channel->incoming;
    if (incoming->message)
        channel->connection->unfinished_body_bytes -= incoming->message->body_size;
    message_unref_to(&channel->connection->broker->budget.spares, incoming->message);
    incoming->message = NULL;
    incoming->stage = INCOMING_NOTHING;
    if (channel->connection->deferred_channel == channel)
        channel->connection->deferred_channel = NULL;
}

void publishing_return(struct channel *channel, struct message *message)
{
    struct buffer *out = connection_output(channel->connection);
    channel->connection->broker->arrivals.returned++;
    size_t start = amqp_method_begin(out, channel->number, AMQP_BASIC_RETURN);
    put_be16(out, AMQP_NO_ROUTE);
    put_short_string(out, slice_of_text(amqp_reply_name(AMQP_NO_ROUTE)));
    put_short_string(out, message_exchange(message));
    put_short_string(out, message_routing_key(message));
    amqp_method_end(out, start);
    put_content(channel, message, message_properties(message));
}

bool publishing_finish(struct call *call)
{
    struct connection *connection = call->connection;
    struct channel *channel = call->channel;
    struct message *message = channel->incoming.message;
    if (!access_to_publish(&connection->client, message, call->error))
        return false;
    if (channel->transaction) {
        bool ok = transaction_add_message(call, message, channel->incoming.is_mandatory);
        publishing_reset(channel);
        return ok;
    }
    struct clearance clearance = client_clear(&connection->client, message);
    if (clearance.verdict == DEFERRED) {
        connection->deferred_channel = channel;
        connection_await_flow(connection, clearance.reason);
        return true;
    }
    if (clearance.verdict == REFUSED) {
        if (channel->confirms.is_on)
            confirms_refuse(channel);
        publishing_reset(channel);
        return true;
    }
    struct publication publication;
    if (!client_publish_cleared(&connection->client, &clearance, message, NULL, &publication,
                                call->error))
        return false;
    if (!publication.is_routed && channel->incoming.is_mandatory)
        publishing_return(channel, message);
    if (channel->confirms.is_on && publication.is_refused)
        confirms_refuse(channel);
    else if (channel->confirms.is_on)
        confirms_add(channel, publication.position);
    if (publication.waiters)
        waiter_join(&connection->relief, publication.waiters);
    publishing_reset(channel);
    return true;
}

bool publishing_report_gap(struct call *call)
{
    call->method = AMQP_BASIC_PUBLISH;
    return error_set_code(call->error, AMQP_UNEXPECTED_FRAME, "%s",
                          call->channel->incoming.stage == INCOMING_HEADER
                              ? "expected content header for class 60, got non content header "
                                "frame instead"
                              : "expected content body, got non content body frame instead");
}

static bool check_size(const struct call *call, uint64_t body_size)
{
    const struct connection *connection = call->connection;
    uint64_t max_bytes = connection->service->max_message_size_bytes;
    if (body_size > max_bytes)
        return error_set_code(call->error, AMQP_PRECONDITION_FAILED,
                              "message size %" PRIu64
                              " is larger than configured max size %" PRIu64,
                              body_size, max_bytes);
    uint64_t limit = MAX((uint64_t)UNFINISHED_MIN_BYTES, UNFINISHED_LARGEST_MESSAGES * max_bytes);
    return connection->unfinished_body_bytes + body_size <= limit ||
           error_set_code(call->error, AMQP_RESOURCE_ERROR,
                          "unfinished messages on this connection exceed %" PRIu64 " bytes", limit);
}

static inline bool make_message(struct call *call, struct slice exchange, struct slice key,
                                struct slice properties, uint64_t body_size)
{
    struct incoming *incoming = &call->channel->incoming;
    incoming->message = message_new_from(&call->connection->broker->budget.spares, exchange, key,
                                         properties, body_size);
    if (!incoming->message)
        return error_set_code(call->error, AMQP_RESOURCE_ERROR,
                              "no memory for a message of %" PRIu64 " bytes", body_size);
    incoming->message->persistent = properties_are_persistent(properties);
    incoming->filled_bytes = 0;
    incoming->stage = INCOMING_BODY;
    call->connection->unfinished_body_bytes += body_size;
    return !incoming->message->has_directions || vet_directions(call, properties);
}

static inline bool begin_message(struct call *call, struct slice exchange, struct slice key,
                                 struct slice properties, uint64_t body_size)
{
    if (!properties_validate(properties, call->error)) {
        call->error->code = AMQP_SYNTAX_ERROR;
        return false;
    }
    struct buffer rewritten = {0};
    bool ok = check_size(call, body_size) && vet_properties(call, &properties, &rewritten) &&
              make_message(call, exchange, key, properties, body_size);
    if (rewritten.data)
        buffer_free(&rewritten);
    return ok;
}

static bool receive_header(struct call *call, struct slice payload)
{
    struct reader fields = reader_of(payload);
    uint16_t class = read_be16(&fields);
    uint16_t weight = read_be16(&fields);
    uint64_t body_size = read_be64(&fields);
    struct slice properties = read_rest(&fields);
    if (fields.failed)
        return error_set_code(call->error, AMQP_FRAME_ERROR, "a content header is too short");
    if (class != AMQP_CLASS_BASIC)
        return error_set_code(call->error, AMQP_UNEXPECTED_FRAME,
                              "expected content header for class 60, got one for class %u instead",
                              class);
    if (weight != 0)
        return publishing_report_gap(call);
    const struct incoming *incoming = &call->channel->incoming;
    return begin_message(call, name_slice(&incoming->exchange), name_slice(&incoming->routing_key),
                         properties, body_size) &&
           (body_size > 0 || publishing_finish(call));
}

static bool receive_body(struct call *call, struct slice part)
{
    struct incoming *incoming = &call->channel->incoming;
    struct message *message = incoming->message;
    if (part.size > message->body_size - incoming->filled_bytes)
        return error_set_code(call->error, AMQP_UNEXPECTED_FRAME,
                              "the body is longer than the %" PRIu32 " bytes that its header said",
                              message->body_size);
    slice_copy_to(&(uint8_t *){message_body_space(message) + incoming->filled_bytes}, part);
    incoming->filled_bytes += part.size;
    return incoming->filled_bytes < message->body_size || publishing_finish(call);
}

bool publishing_receive_content(struct call *call, const struct amqp_frame *frame)
{
    enum incoming_stage stage = call->channel ? call->channel->incoming.stage : INCOMING_NOTHING;
    if (stage == INCOMING_NOTHING)
        return error_set_code(call->error, AMQP_UNEXPECTED_FRAME,
                              "expected method frame, got non method frame instead");
    call->method = AMQP_BASIC_PUBLISH;
    if (stage == INCOMING_HEADER && frame->type == AMQP_FRAME_HEADER)
        return receive_header(call, frame->payload);
    if (stage == INCOMING_BODY && frame->type == AMQP_FRAME_BODY)
        return receive_body(call, frame->payload);
    return publishing_report_gap(call);
}

bool publishing_receive_whole(struct call *call, const struct whole_publish *whole)
{
    struct incoming *incoming = &call->channel->incoming;
    incoming->is_mandatory = whole->is_mandatory;
    call->channel->published_count++;
    if (!begin_message(call, whole->exchange, whole->routing_key, whole->properties,
                       whole->body.size))
        return false;
    slice_copy(message_body_space(incoming->message), whole->body);
    return publishing_finish(call);
}
