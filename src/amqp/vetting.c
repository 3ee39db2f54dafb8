#include "amqp/vetting.h"

#include "amqp/channel.h"
#include "base/decimal.h"
#include "broker/access.h"
#include "message/directions.h"
#include "message/properties.h"

static bool check_expiration(struct slice text, struct error *error)
{
    uint64_t ttl_ms;
    bool is_negative;
    if (!decimal_parse_signed(text, &ttl_ms, &is_negative))
        return error_set_code(error, AMQP_PRECONDITION_FAILED,
                              "invalid expiration '%.*s': no_integer", SLICE_ARGS(text));
    return (!is_negative && ttl_ms <= DURATION_MAX_MS) ||
           error_set_code(error, AMQP_PRECONDITION_FAILED, "invalid expiration '%.*s': {%s,%.*s}",
                          SLICE_ARGS(text), is_negative ? "value_negative" : "value_too_large",
                          SLICE_ARGS(text));
}

static bool address_replies(const struct call *call, struct slice *properties,
                            struct buffer *rewritten)
{
    const struct consumer *consumer = call->channel->reply_consumer;
    if (!consumer)
        return error_set_code(call->error, AMQP_PRECONDITION_FAILED,
                              "fast reply consumer does not exist");
    struct property_values values;
    properties_read(*properties, &values);
    property_values_set(&values, PROPERTY_REPLY_TO, consumer->queue->name);
    properties_put(rewritten, &values);
    *properties = buffer_slice(rewritten);
    return true;
}

bool vet_properties(const struct call *call, struct slice *properties, struct buffer *rewritten)
{
    if (properties_have(*properties, PROPERTY_USER_ID) &&
        !access_to_claim_user(&call->connection->client,
                              properties_get(*properties, PROPERTY_USER_ID), call->error))
        return false;
    if (properties_have(*properties, PROPERTY_EXPIRATION) &&
        !check_expiration(properties_get(*properties, PROPERTY_EXPIRATION), call->error))
        return false;
    bool is_direct =
        properties_have(*properties, PROPERTY_REPLY_TO) &&
        slice_equals(properties_get(*properties, PROPERTY_REPLY_TO), SLICE(REPLY_QUEUE_NAME));
    return !is_direct || address_replies(call, properties, rewritten);
}

bool vet_directions(const struct call *call, struct slice properties)
{
    if (directions_check(properties, call->error))
        return true;
    call->error->code = AMQP_PRECONDITION_FAILED;
    return false;
}
