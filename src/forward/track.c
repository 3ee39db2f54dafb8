#include "forward/track.h"

struct track *track_new(struct pool *pool, struct slice destination)
{
    struct track *track = memory_alloc(sizeof *track + destination.size);
    *track = (struct track){.pool = pool};
    track->destination = slice_copy_to(&(uint8_t *){track->bytes}, destination);
    list_init(&track->waiting);
    map_put(&pool->tracks, track->destination, track);
    return track;
}

void track_free(struct track *track)
{
    assert(track->shipment_count == 0);
    map_remove(&track->pool->tracks, track->destination);
    free(track);
}

void track_add(struct track *track, const struct delivery *delivery)
{
    struct pool *pool = track->pool;
    struct shipment *shipment = memory_alloc(sizeof *shipment);
    *shipment = (struct shipment){.delivery = *delivery,
                                  .track = track,
                                  .serial = ++pool->last_serial,
                                  .position = store_replicating(pool->broker->store)};
    list_append(&track->waiting, &shipment->link);
    list_append(&pool->shipments, &shipment->pool_link);
    track->shipment_count++;
    pool->shipment_count++;
    shipment->held_bytes = message_memory_bytes(delivery->entry.message);
    pool->shipment_bytes += shipment->held_bytes;
}

struct shipment *track_next(const struct track *track)
{
    struct pool *pool = track->pool;
    if (list_is_empty(&track->waiting) || track->resumes_ms > pool->broker->clock->now_ms)
        return NULL;
    struct shipment *first = LIST_FIRST(&track->waiting, struct shipment, link);
    if (broker_has_committed(pool->broker, first->position))
        return first;
    if (!waiter_is_waiting(&pool->commit) || first->position < pool->commit.position) {
        waiter_cancel(&pool->commit);
        broker_await_commit(pool->broker, &pool->commit, first->position);
    }
    return NULL;
}

void shipment_return(struct shipment *shipment)
{
    struct list *waiting = &shipment->track->waiting;
    struct list *place = waiting;
    while (place->next != waiting &&
           CONTAINER_OF(place->next, struct shipment, link)->serial < shipment->serial)
        place = place->next;
    list_insert_after(place, &shipment->link);
}

void shipment_suspect(struct shipment *shipment)
{
    shipment->track->pool->suspect_count += !shipment->is_suspect;
    shipment->is_suspect = true;
}

void shipment_refuse(struct shipment *shipment, const char *words)
{
    struct track *track = shipment->track;
    struct pool *pool = track->pool;
    const struct route_config *config = pool->plan->config;
    uint64_t now_ms = pool->broker->clock->now_ms;
    bool has_had_enough =
        ++shipment->refusal_count >= config->retry.max_attempts && config->retry.max_attempts > 0;
    if (has_had_enough && pool->calls->park(pool, &shipment->delivery, words)) {
        shipment_end(shipment, NULL);
        return;
    }
    shipment_suspect(shipment);
    shipment_return(shipment);
    if (track->resumes_ms <= now_ms)
        track->resumes_ms = now_ms + (config->retry.wait_ms > 0 ? config->retry.wait_ms
                                                                : backoff_next_ms(&track->backoff));
}

void shipment_end(struct shipment *shipment, delivery_outcome *outcome)
{
    struct track *track = shipment->track;
    struct pool *pool = track->pool;
    list_remove(&shipment->pool_link);
    track->shipment_count--;
    track->used_ms = pool->broker->clock->now_ms;
    if (shipment->refusal_count > 0)
        backoff_reset(&track->backoff);
    pool->shipment_count--;
    pool->shipment_bytes -= shipment->held_bytes;
    pool->suspect_count -= shipment->is_suspect;
    if (outcome)
        outcome(&shipment->delivery);
    free(shipment);
    pool->calls->on_room(pool);
}
