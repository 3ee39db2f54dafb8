#include "stomp/durable.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "stomp/fields.h"

/* A digest, so that any two texts give a name that AMQP can reach. It is part of the stored data:
 * the same texts must give the same name in every release. */
static void derive_name(struct durable_identity *identity, struct slice first, struct slice second)
{
    struct buffer texts = {0};
    put_u8(&texts, (uint8_t)identity->kind);
    put_var_string(&texts, first);
    put_var_string(&texts, second);
    XXH128_hash_t digest = XXH3_128bits(texts.data, texts.size);
    buffer_free(&texts);
    snprintf(identity->storage, sizeof identity->storage,
             SUBSCRIPTION_QUEUE_PREFIX "%016" PRIx64 "%016" PRIx64, digest.high64, digest.low64);
    identity->queue_name = slice_of_text(identity->storage);
}

static bool read_by_names(const struct stomp_call *call, struct slice name,
                          struct durable_identity *identity)
{
    struct slice client_id = buffer_slice(&call->connection->client_id);
    if (client_id.size == 0)
        return error_set_code(call->error, STOMP_MISSING_HEADER,
                              "a subscription with a name needs the header 'client-id' on CONNECT");
    identity->kind = DURABLE_BY_NAMES;
    derive_name(identity, client_id, name);
    return true;
}

bool durable_identity_read(const struct stomp_call *call, struct slice destination,
                           struct durable_identity *identity)
{
    const struct slice *name = stomp_header(call->frame, SLICE("activemq.subscriptionName"));
    if (name || (name = stomp_header(call->frame, SLICE("durable-subscription-name"))))
        return read_by_names(call, *name, identity);

    bool is_durable = false;
    bool is_auto_delete = true;
    if (!stomp_read_flag(call, SLICE("persistent"), &is_durable) ||
        !stomp_read_flag(call, SLICE("durable"), &is_durable) ||
        !stomp_read_flag(call, SLICE("auto-delete"), &is_auto_delete))
        return false;
    identity->kind = is_durable && !is_auto_delete ? DURABLE_BY_ID : NOT_DURABLE;
    identity->queue_name = stomp_text(call, SLICE("x-queue-name"));
    if (identity->queue_name.size > DESTINATION_MAX_BYTES || !slice_is_utf8(identity->queue_name))
        return stomp_refuse_header(call, SLICE("x-queue-name"), "up to 512 bytes of UTF-8");
    const struct queue *named =
        vhost_find_queue(call->connection->client.vhost, identity->queue_name);
    if (named && named->owner)
        return stomp_refuse_header(call, SLICE("x-queue-name"), "a queue that is not exclusive");
    if (identity->kind == NOT_DURABLE || identity->queue_name.size > 0)
        return true;
    struct slice id;
    if (!stomp_require(call, SLICE("id"), &id))
        return false;
    derive_name(identity, destination, id);
    return true;
}

void durable_drop_other_bindings(struct queue *queue, const struct stomp_destination *destination)
{
    list_for_each(link, &queue->destination.bindings) {
        struct binding *binding = CONTAINER_OF(link, struct binding, destination_link);
        if (!slice_equals(binding->source->name, destination->exchange) ||
            !slice_equals(binding->key, destination->key))
            vhost_remove_binding(queue->vhost, binding);
    }
}
