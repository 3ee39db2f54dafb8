#include "broker/revival.h"

#include "broker/access.h"
#include "broker/limits.h"
#include "broker/move.h"

enum {
    ADDRESS_BYTES = 2 * UINT8_MAX /* an exchange and a routing key */
};

size_t revival_size_bound(const struct message *letter)
{
    return store_size_bound(letter, 1) + ADDRESS_BYTES;
}

/* Only our own x-death proves that a message was once let in with that exchange and key. This
 * doesn't ask access.h, which would audit each of a million letters. */
static bool has_right(const struct client *client, const struct message *letter,
                      const struct origin *origin)
{
    const struct grant *grant = client->login->grant;
    struct slice exchange = access_name_of_exchange(origin->exchange);
    return grant_allows(grant, RIGHT_WRITE, origin->queue) &&
           (letter->has_died ||
            (grant_allows(grant, RIGHT_WRITE, exchange) &&
             grant_allows_topic(grant, RIGHT_WRITE, origin->exchange, origin->routing_key)));
}

/* A letter that is too large for the empty queue holds up no other. */
static bool is_full(struct queue *queue, size_t body_size, struct range_set *full_queues)
{
    struct range id = range_of_one(queue->destination.id);
    if (range_set_intersects(full_queues, id))
        return true;
    if (!queue->rules || !limits_bound_length(queue->rules))
        return false;
    queue_feed_consumers(queue);
    if (limits_have_room(queue->rules, body_size))
        return false;
    if (queue_ready_count(queue) > 0)
        range_set_add(full_queues, id);
    return true;
}

enum revival_result revival_attempt(const struct client *client, const struct sighting *letter,
                                    struct range_set *full_queues)
{
    struct lane *holder = queue_find_holder(letter->lane, letter->number);
    struct origin origin;
    if (!holder)
        return REVIVAL_NOT_READY;
    if (!deaths_find_origin(letter->message, &origin))
        return REVIVAL_NO_HISTORY;
    if (!has_right(client, letter->message, &origin))
        return REVIVAL_NO_RIGHT;
    struct queue *queue = vhost_find_queue(client->vhost, origin.queue);
    if (!queue || queue->buffer)
        return REVIVAL_NO_QUEUE;
    if (queue == holder->queue)
        return REVIVAL_SAME_QUEUE;
    if (queue->stream)
        return REVIVAL_STREAM;
    if (is_full(queue, letter->body_size, full_queues))
        return REVIVAL_FULL;
    move_from_within(holder, letter->number, queue, deaths_revive(letter->message, &origin));
    return REVIVED;
}
