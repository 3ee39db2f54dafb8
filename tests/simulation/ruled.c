#include "ruled.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "bodies.h"
#include "broker/dedup.h"
#include "broker/delays.h"
#include "failure.h"
#include "message/properties.h"
#include "requests.h"
#include "topology.h"

struct reading {
    struct world *world;
    struct model_queue *queue;
    struct store_lane *lane;
    struct range_set unread;
    uint64_t found_count;
    bool is_under_way;
    bool has_failed;
};

static void take_message(struct reading *reading, const struct fetched_message *fetched)
{
    const struct message *message = fetched->message;
    uint64_t number = 0;
    decimal_parse_clamped(properties_get(message_properties(message), PROPERTY_MESSAGE_ID),
                          &number);
    struct copy *copy = model_find_copy(reading->queue, number);
    trace(reading->world, "found %" PRIu64 " in ruled, due at %" PRIu64, number, message->due_ms);
    require(copy && copy->is_durable, "message %" PRIu64 " in ruled should not be there", number);
    require(!copy->is_found, "message %" PRIu64 " in ruled is doubled", number);
    require(slice_equals(message_body(message), body_of(number, copy->body_size)),
            "message %" PRIu64 " in ruled has another body", number);
    const struct note *note = notes_find(store_lane_contents(reading->lane).notes, fetched->number);
    copy->is_found = true;
    copy->found_return_count = note ? note->return_count : message->return_count;
    require(copy->found_return_count <= copy->return_count,
            "message %" PRIu64 " in ruled counts returns that never were", number);
    reading->found_count++;
    world_count(reading->world, EVENT_SURVIVOR);
    if (message->due_ms > 0)
        world_count(reading->world, EVENT_DELAYED_SURVIVOR);
    if (note)
        world_count(reading->world, EVENT_NOTED_SURVIVOR);
}

static void on_fetched(void *context, const struct fetch_result *result)
{
    struct reading *reading = context;
    reading->is_under_way = false;
    if (result->error) {
        log_error(&reading->world->machine.logger, "%s", result->error->message);
        reading->has_failed = true;
        return;
    }
    for (size_t i = 0; i < fetched_messages_count(result->messages); i++) {
        const struct fetched_message *fetched = fetched_messages_at(result->messages, i);
        take_message(reading, fetched);
        range_set_remove(&reading->unread, range_of_one(fetched->number));
    }
}

/* The broker doesn't run meanwhile, so nothing moves from one lane to another. */
static void read_lane(struct reading *reading, struct store_lane *lane)
{
    struct machine *machine = &reading->world->machine;
    if (!lane)
        return;
    const struct ranges *live = &store_lane_contents(lane).numbers->ranges;
    reading->lane = lane;
    for (size_t i = 0; i < ranges_count(live); i++)
        range_set_add(&reading->unread, *ranges_at(live, i));
    while (!range_set_is_empty(&reading->unread) && !reading->has_failed) {
        reading->is_under_way = true;
        store_fetch(machine->store, &(struct fetch_request){.lane = lane,
                                                            .numbers = &reading->unread,
                                                            .below = UINT64_MAX,
                                                            .limit_bytes = MIB,
                                                            .takes_oversized = true,
                                                            .done = on_fetched,
                                                            .context = reading});
        while (reading->is_under_way) {
            machine_flush(machine);
            thread_run(&machine->threads[THREAD_READING]);
            require(machine_finish_job(machine, THREAD_READING) || !reading->is_under_way,
                    "a read of ruled doesn't end");
        }
    }
    range_set_free(&reading->unread);
    reading->unread = (struct range_set){0};
}

static bool has_key(struct rules *rules, uint64_t number)
{
    struct buffer id = {0};
    struct buffer properties = {0};
    struct property_values values = {0};
    put_decimal(&id, number);
    property_values_set(&values, PROPERTY_MESSAGE_ID, buffer_slice(&id));
    properties_put(&properties, &values);
    struct message *probe =
        memory_check(message_new(SLICE(""), SLICE(""), buffer_slice(&properties), 0));
    bool is_seen = dedup_has_seen(
        rules, &(struct intake){.message = probe, .publication = &(struct publication){0}});
    message_unref(probe);
    buffer_free(&properties);
    buffer_free(&id);
    return is_seen;
}

uint64_t ruled_audit(struct world *world, struct model_queue *queue)
{
    struct store *store = world->machine.store;
    struct queue *real = topology_find(world, SLOT_RULED);
    const struct bucket_slots *buckets = &real->rules->buckets;
    struct reading reading = {.world = world, .queue = queue};
    for (unsigned priority = 0; priority <= RULED_PRIORITY_MAX; priority++)
        read_lane(&reading, store_find_ranked_lane(store, real->destination.id, LANE_KIND_DURABLE,
                                                   (uint8_t)priority));
    for (size_t i = 0; i < bucket_slots_count(buckets); i++)
        read_lane(&reading, store_find_lane(store, bucket_slots_at(buckets, i)->bucket->id,
                                            LANE_KIND_DURABLE));
    for (size_t i = 0; i < copies_count(&queue->copies); i++) {
        struct copy *copy = copies_at(&queue->copies, i);
        copy->is_key_found = has_key(real->rules, copy->number);
    }
    require(reading.found_count <= queue_waiting_count(real),
            "ruled has more messages than it counts");
    return queue_waiting_count(real) - reading.found_count;
}

void ruled_make_all_due(struct world *world)
{
    world_settle(world, ALL_THREADS);
    world->machine.clock.wall_ms += 2 * RULED_DELAY_MAX_MS;
    queue_schedule(topology_find(world, SLOT_RULED)); /* or it would notice only in a minute */
    world_wait(world, 2 * RULED_RETRY_MS);
}

void ruled_check_release(struct world *world)
{
    const struct model_queue *queue = world->model.current[SLOT_RULED];
    if (!queue)
        return;
    actor_make_ready(world, &world->actors[0]);
    request_subscribe(world, &world->actors[0], SLOT_RULED, 0);
    world_wait(world, 2000);
    ruled_make_all_due(world);
    const struct copy *left = model_first_ready(queue);
    require(!left, "message %" PRIu64 " in ruled is never released", left->number);
    world_disconnect(world, &world->actors[0]);
}
