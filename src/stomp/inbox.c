#include "stomp/inbox.h"

#include "stomp/subscription.h"

enum {
    INBOXES_MAX = 65535
};

struct inbox {
    struct queue *queue;
    uint8_t destination[];
};

struct queue *stomp_open_inbox(const struct stomp_call *call,
                               const struct stomp_destination *destination)
{
    struct stomp_connection *connection = call->connection;
    struct inbox *inbox = map_get(&connection->inboxes, destination->text);
    if (inbox && !inbox->queue->is_deleted)
        return inbox->queue;
    if (!inbox && connection->inboxes.count >= INBOXES_MAX) {
        error_format(call->error, STOMP_LIMIT_REACHED, "a connection may have %d temporary queues",
                     INBOXES_MAX);
        return NULL;
    }
    struct queue *queue = client_declare_queue(
        &connection->client, (struct queue_declaration){.owner = &connection->client}, call->error);
    if (!queue)
        return NULL;
    if (inbox) {
        queue_unref(inbox->queue);
    } else {
        inbox = memory_alloc(sizeof *inbox + destination->text.size);
        map_put(&connection->inboxes,
                slice_copy_to(&(uint8_t *){inbox->destination}, destination->text), inbox);
    }
    return inbox->queue = queue_ref(queue);
}

struct queue *stomp_open_reply_inbox(const struct stomp_call *call,
                                     const struct stomp_destination *destination)
{
    struct queue *queue = stomp_open_inbox(call, destination);
    if (!queue || destination->pattern != PATTERN_TEMP_QUEUE || queue->consumer_count > 0)
        return queue;
    struct subscription_terms terms = {
        .id = destination->text,
        .has_id = true,
        .is_implicit = true,
        .destination = destination,
    };
    return subscription_start(call, queue, &terms) ? queue : NULL;
}

void stomp_inboxes_end(struct stomp_connection *connection)
{
    map_for_each(struct inbox, inbox, &connection->inboxes) {
        queue_unref(inbox->queue);
        free(inbox);
    }
    map_free(&connection->inboxes);
}
