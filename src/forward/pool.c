#include "forward/pool.h"

#include "config/template.h"
#include "forward/line.h"
#include "message/event_headers.h"

enum {
    HELD_MAX_BYTES = 8 * MIB,
    /* How many may wait behind a refusal, so that other destinations can go past them. */
    SIDING_SHIPMENTS = 10000,
};

static bool has_many_destinations(const struct pool *pool)
{
    return strstr(pool->plan->config->remote.destination, "${") != NULL;
}

static void pump_lines(struct pool *pool)
{
    list_for_each(link, &pool->lines)
        line_pump(CONTAINER_OF(link, struct line, pool_link));
}

static void on_committed(struct waiter *waiter)
{
    pump_lines(CONTAINER_OF(waiter, struct pool, commit));
}

void pool_start(struct pool *pool)
{
    waiter_init(&pool->commit, on_committed);
    list_init(&pool->lines);
    list_init(&pool->shipments);
    while (pool->plan->config->enabled &&
           pool->line_count < pool->plan->config->remote.pool.min_idle)
        line_new(pool);
}

void pool_stop(struct pool *pool)
{
    pool->is_stopping = true;
    pump_lines(pool);
}

void pool_free(struct pool *pool)
{
    pool->is_stopping = true;
    list_for_each(link, &pool->lines)
        line_close(CONTAINER_OF(link, struct line, pool_link), true);
    list_for_each(link, &pool->shipments) {
        struct shipment *shipment = CONTAINER_OF(link, struct shipment, pool_link);
        list_remove(&shipment->link);
        shipment_end(shipment, delivery_put_back);
    }
    list_for_each(link, &pool->lines)
        line_free(CONTAINER_OF(link, struct line, pool_link));
    waiter_cancel(&pool->commit);
    map_free(&pool->tracks);
    buffer_free(&pool->destination);
}

bool pool_has_room(const struct pool *pool)
{
    size_t line_count = pool->open_count > 0 ? MIN(pool->line_count, pool->tracks.count) : 0;
    size_t window = line_count * pool->plan->config->remote.max_in_flight;
    if (window > 0 && pool->suspect_count > 0 && has_many_destinations(pool))
        window += SIDING_SHIPMENTS;
    return !pool->is_stopping && pool->shipment_count < MAX(window, 1) &&
           pool->shipment_bytes < HELD_MAX_BYTES;
}

static bool is_better(const struct line *line, const struct line *than)
{
    return line->track_count != than->track_count ? line->track_count < than->track_count
                                                  : line->link.is_open > than->link.is_open;
}

/* An unused one, or a new one, or the least busy. */
static struct line *choose_line(struct pool *pool)
{
    bool can_open = !(pool->trouble->kinds & LINK_OPENING_FAULTS);
    struct line *best = NULL;
    list_for_each(link, &pool->lines) {
        struct line *line = CONTAINER_OF(link, struct line, pool_link);
        bool is_usable = can_open || line->link.is_open || pool->open_count == 0;
        if (is_usable && (!best || is_better(line, best)))
            best = line;
    }
    bool may_grow = can_open && pool->line_count < pool->plan->config->remote.pool.max_total;
    return !best || (best->track_count > 0 && may_grow) ? line_new(pool) : best;
}

static struct slice destination_of(struct pool *pool, const struct message *message)
{
    struct slice template = slice_of_text(pool->plan->config->remote.destination);
    if (!has_many_destinations(pool))
        return template;
    struct event_facts facts;
    event_headers_read(message_properties(message), &facts);
    pool->destination.size = 0;
    template_render(&pool->destination, template, &facts);
    return buffer_slice(&pool->destination);
}

void pool_add(struct pool *pool, const struct delivery *delivery)
{
    struct slice destination = destination_of(pool, delivery->entry.message);
    struct track *track = map_get(&pool->tracks, destination);
    if (!track) {
        track = track_new(pool, destination);
        line_adopt(choose_line(pool), track);
    }
    track_add(track, delivery);
    line_pump(track->line);
}

size_t pool_in_flight_count(const struct pool *pool)
{
    size_t count = 0;
    list_for_each(link, &pool->lines)
        count += CONTAINER_OF(link, struct line, pool_link)->sent_count;
    return count;
}

uint64_t pool_oldest_ms(const struct pool *pool)
{
    if (list_is_empty(&pool->shipments))
        return 0;
    return LIST_FIRST(&pool->shipments, struct shipment, pool_link)
        ->delivery.entry.message->arrival_ms;
}

uint64_t pool_oldest_age_ms(const struct pool *pool)
{
    uint64_t wall_ms = pool->broker->clock->wall_ms;
    uint64_t oldest_ms = pool_oldest_ms(pool);
    return oldest_ms > 0 ? wall_ms - MIN(wall_ms, oldest_ms) : 0;
}
