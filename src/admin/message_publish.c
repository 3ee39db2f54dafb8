/* Publishing one message, by the rules of any other publisher. Where that one would be blocked,
 * this one is told why. */
#include <inttypes.h>

#include "admin/exchanges.h"
#include "admin/message_json.h"
#include "admin/messages.h"
#include "base/base64.h"
#include "base/decimal.h"
#include "broker/access.h"
#include "broker/clearance.h"
#include "message/directions.h"
#include "message/properties.h"

enum {
    PROPERTIES_MAX_BYTES = 64 * KIB /* a consumer gets them in one frame */
};

struct publish {
    struct api_task task;
    struct message *message; /* NULL once it is published */
    struct publication publication;
};

static void check_properties(struct fields *fields, struct slice properties)
{
    struct slice expiration = properties_get(properties, PROPERTY_EXPIRATION);
    uint64_t ttl_ms;
    struct error error;
    if (properties.size > PROPERTIES_MAX_BYTES)
        fields_fail(fields, "they have %zu bytes, and the limit is %d", properties.size,
                    PROPERTIES_MAX_BYTES);
    else if (!properties_validate(properties, &error) || !directions_check(properties, &error))
        fields_fail(fields, "%s", error.message);
    else if (properties_have(properties, PROPERTY_EXPIRATION) &&
             (!decimal_parse_clamped(expiration, &ttl_ms) || ttl_ms > DURATION_MAX_MS))
        fields_fail(fields, "invalid expiration '%.*s'; use 0 to %" PRId64 " milliseconds",
                    SLICE_ARGS(expiration), DURATION_MAX_MS);
    else if (slice_equals(properties_get(properties, PROPERTY_REPLY_TO), SLICE(REPLY_QUEUE_NAME)))
        fields_fail(fields, "a direct reply needs a consumer on the publisher's channel");
}

/* `get` on RabbitMQ writes no properties as an empty list. */
static void read_properties(struct fields *fields, struct buffer *properties)
{
    struct fields own = {.object = fields_find(fields, "properties")};
    if (!json_is_object(own.object) &&
        !(json_is_array(own.object) && json_array_size(own.object) == 0))
        fields_fail(fields, "'properties' must be an object");
    properties_from_json(&own, properties);
    if (!own.failed)
        check_properties(&own, buffer_slice(properties));
    if (own.failed)
        fields_fail(fields, "'properties': %s", own.error.message);
}

static void read_payload(struct fields *fields, uint64_t max_bytes, struct buffer *body)
{
    struct slice payload = fields_text(fields, "payload", NULL, SIZE_MAX);
    struct slice encoding = fields_text(fields, "payload_encoding", NULL, UINT8_MAX);
    if (slice_equals(encoding, SLICE("string")))
        put_bytes(body, payload);
    else if (!slice_equals(encoding, SLICE("base64")))
        fields_fail(fields, "'payload_encoding' is '%.*s'; use string or base64",
                    SLICE_ARGS(encoding));
    else if (!base64_decode(payload, body))
        fields_fail(fields, "'payload' is not base64");
    if (body->size > max_bytes)
        fields_fail(fields, "message size %zu is larger than configured max size %" PRIu64,
                    body->size, max_bytes);
}

static struct message *read_message(const struct api_call *call, struct slice exchange,
                                    struct fields *fields)
{
    struct buffer properties = {0};
    struct buffer body = {0};
    struct message *message = NULL;
    struct slice key = fields_text(fields, "routing_key", NULL, UINT8_MAX);
    read_properties(fields, &properties);
    read_payload(fields, call->admin->config->amqp.max_message_size_bytes, &body);
    if (!fields->failed) {
        message = memory_check(message_new_around(exchange, key, buffer_slice(&properties), &body));
        message->persistent = properties_are_persistent(buffer_slice(&properties));
    }
    buffer_free(&properties);
    buffer_free(&body);
    return message;
}

static bool is_allowed(const struct client *client, const struct message *message,
                       struct error *error)
{
    struct slice properties = message_properties(message);
    return access_to_publish(client, message, error) &&
           client_may_publish(client, message_exchange(message), error) &&
           (!properties_have(properties, PROPERTY_USER_ID) ||
            access_to_claim_user(client, properties_get(properties, PROPERTY_USER_ID), error));
}

static struct clearance clear(struct client *client, struct message *message)
{
    const char *memory_reason = client->vhost->broker->flow.memory_reason;
    if (memory_reason)
        return (struct clearance){DEFERRED, memory_reason, 0};
    struct demand demand = {.is_last = true};
    demand_add(&demand, client, message, NULL);
    return client_clear_all(client, &demand);
}

static void await(struct publish *publish, struct api_call *call, struct list *waiters)
{
    waiter_join(&publish->task.waiter, waiters);
    api_wait(call, &publish->task);
}

/* Returns whether it is published. Otherwise the call is answered, or waits. As with RabbitMQ, a
 * missing right is a 400 here. */
static bool attempt(struct publish *publish, struct api_call *call)
{
    struct error error;
    if (!is_allowed(&call->client, publish->message, &error)) {
        api_refuse(call, HTTP_BAD_REQUEST, "%s", error.message);
        return false;
    }
    struct clearance clearance = clear(&call->client, publish->message);
    if (clearance.verdict == DEFERRED && !clearance.reason)
        await(publish, call, &call->broker->flow.waiters);
    else if (clearance.verdict == DEFERRED)
        api_refuse(call, HTTP_UNAVAILABLE, "publishers are blocked: %s", clearance.reason);
    else if (clearance.verdict == REFUSED)
        api_refuse(call, HTTP_BAD_REQUEST, "%s", clearance.reason);
    else if (!client_publish_cleared(&call->client, &clearance, publish->message, NULL,
                                     &publish->publication, &error))
        api_refuse_for(call, &error);
    else
        return true;
    return false;
}

static void resume(struct api_task *task, struct api_call *call)
{
    struct publish *publish = CONTAINER_OF(task, struct publish, task);
    const struct publication *publication = &publish->publication;
    if (publish->message) {
        if (!attempt(publish, call))
            return;
        message_unref(publish->message);
        publish->message = NULL;
        call->broker->arrivals.returned += !publication->is_routed;
        if (publication->waiters) {
            await(publish, call, publication->waiters);
            task->is_woken = true; /* it is published, so a time-out only ends the pause */
            return;
        }
    }
    if (publication->is_refused) {
        api_refuse(call, HTTP_BAD_REQUEST, QUEUE_FULL_REASON);
        return;
    }
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    json_put_flag(&json, "routed", publication->is_routed);
    put_u8(&json, '}');
    api_confirm(call, HTTP_OK, &json, publication->position);
}

static void free_publish(struct api_task *task)
{
    struct publish *publish = CONTAINER_OF(task, struct publish, task);
    message_unref(publish->message);
    free(publish);
}

void api_publish(struct api_call *call)
{
    struct slice exchange = exchange_name_in_path(call->names[1]);
    if (exchange.size > 0 && !map_get(&call->vhost->exchanges, exchange)) {
        api_not_found(call);
        return;
    }
    struct fields fields = {.object = call->body};
    struct message *message = read_message(call, exchange, &fields);
    if (!message) {
        api_refuse_for(call, &fields.error);
        return;
    }
    struct publish *publish = memory_alloc(sizeof *publish);
    *publish =
        (struct publish){.task = {.resume = resume, .free = free_publish}, .message = message};
    api_task_init(&publish->task, call);
    api_yield(call, &publish->task);
}
