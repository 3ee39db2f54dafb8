#include "forward/parking.h"

#include "message/deaths.h"
#include "message/properties.h"

/* It has the history of a dead letter, and the remote broker's words. */
static struct message *letter_new(const struct delivery *delivery, const char *words)
{
    const struct queue *queue = delivery->lane->queue;
    const struct message *message = delivery->entry.message;
    struct buffer dead = {0};
    struct buffer note = {0};
    struct buffer properties = {0};
    deaths_put_properties(&dead, message,
                          &(struct death){queue->name, DEATH_DELIVERY_LIMIT,
                                          queue->broker->clock->wall_ms,
                                          queue->broker->x_death_max_entries});
    table_put_string(&note, ROUTE_ERROR_HEADER, slice_of_text(words));
    properties_put_with_headers(&properties, buffer_slice(&dead), buffer_slice(&note));
    struct message *letter = message_with_properties(message, buffer_slice(&properties));
    letter->persistent = letter->has_died = true;
    buffer_free(&dead);
    buffer_free(&note);
    buffer_free(&properties);
    return letter;
}

static bool move(struct queue *target, struct delivery *delivery, struct message *letter,
                 struct error *error)
{
    struct store *store = target->broker->store;
    size_t size_bound = store_size_bound(letter, 1);
    if (!store_has_room_for_move(store, size_bound))
        return error_set(error, "the disk has no room");
    if (delivery->entry.is_stored && !delivery->lane->queue->cursor &&
        !delivery->lane->queue->is_deleted)
        store_lend_body(store, letter, delivery->lane->stored, delivery->entry.number);
    struct publication publication = {0};
    store_group_begin(store, size_bound);
    publish_to_one(
        target, &(struct intake){.message = letter, .publication = &publication, .is_moved = true});
    if (!publication.is_refused) {
        delivery_settle(delivery);
        store_commit_all(store);
    }
    store_group_end(store);
    return !publication.is_refused || error_set(error, "that queue is full");
}

bool parking_move(struct client *client, struct delivery *delivery, struct slice name,
                  const char *words, struct error *error)
{
    struct queue *target =
        vhost_find_queue(client->vhost, name)
            ? client_find_queue(client, name, error)
            : client_declare_queue(
                  client, (struct queue_declaration){.name = name, .is_durable = true}, error);
    if (!target)
        return false;
    struct message *letter = letter_new(delivery, words);
    bool ok = move(target, delivery, letter, error);
    message_unref(letter);
    return ok;
}
