#include "broker/delays.h"

#include "broker/definitions.h"
#include "broker/limits.h"
#include "broker/move.h"
#include "message/directions.h"
#include "message/properties.h"

enum {
    FINEST_SPAN_BITS = 4,
    LEVEL_BITS = 7,
    LEVEL_COUNT = 5,
    KEY_LEVEL_BITS = 3,
};

static uint64_t span_ms_of(unsigned level)
{
    return UINT64_C(1) << (FINEST_SPAN_BITS + LEVEL_BITS * level);
}

/* A coarse one opens a span early, so that even a large one is sorted in time. */
static uint64_t opens_ms(unsigned level, uint64_t start_ms)
{
    return level == 0 ? start_ms + span_ms_of(0) - 1 : start_ms - MIN(start_ms, span_ms_of(level));
}

static uint64_t key_of(unsigned level, uint64_t start_ms)
{
    return opens_ms(level, start_ms) << KEY_LEVEL_BITS | (LEVEL_COUNT - level);
}

static void set_timer(struct rules *rules, const struct bucket *bucket)
{
    rules_start_timer(rules, &rules->delay, opens_ms(bucket->level, bucket->start_ms));
}

static struct bucket *add_bucket(struct rules *rules, uint64_t id, unsigned level,
                                 uint64_t start_ms)
{
    struct bucket *bucket = memory_alloc(sizeof *bucket);
    *bucket = (struct bucket){.id = id, .level = (uint8_t)level, .start_ms = start_ms};
    backlog_init_parked(&bucket->backlog, rules->queue);
    uint64_t key = key_of(level, start_ms);
    bucket_slots_insert(&rules->buckets, bucket_slots_search(&rules->buckets, key),
                        (struct bucket_slot){key, bucket});
    queue_schedule(rules->queue); /* which sets the timer */
    return bucket;
}

static struct bucket *bucket_for(struct rules *rules, const struct intake *intake)
{
    struct broker *broker = rules->queue->broker;
    uint64_t due_ms = intake->message->due_ms;
    unsigned level = intake->left_level > 0 ? intake->left_level - 1 : 0;
    while (intake->left_level == 0 && level + 1 < LEVEL_COUNT &&
           due_ms >= broker->clock->wall_ms + 2 * span_ms_of(level + 1))
        level++;
    uint64_t start_ms = due_ms & ~(span_ms_of(level) - 1);
    uint64_t key = key_of(level, start_ms);
    for (size_t i = bucket_slots_search(&rules->buckets, key);
         i < bucket_slots_count(&rules->buckets) && bucket_slots_at(&rules->buckets, i)->key == key;
         i++)
        if (bucket_slots_at(&rules->buckets, i)->bucket->start_ms == start_ms)
            return bucket_slots_at(&rules->buckets, i)->bucket;
    return add_bucket(rules, store_new_id(broker->store), level, start_ms);
}

struct lane *delays_lane_for(struct rules *rules, const struct intake *intake)
{
    struct queue *queue = rules->queue;
    struct bucket *bucket = bucket_for(rules, intake);
    struct lane *lane = &bucket->backlog.lanes[queue_kind_for(queue, intake->message)];
    if (lane->stored)
        return lane;
    if (lane->kind == LANE_KIND_DURABLE)
        definitions_save_bucket(queue, bucket);
    lane->stored = store_open_lane(queue->broker->store, bucket->id, lane->kind);
    return lane;
}

bool delays_load(struct rules *rules, uint64_t id, uint64_t level, uint64_t start_ms)
{
    if (level >= LEVEL_COUNT)
        return false;
    struct bucket *bucket = add_bucket(rules, id, (unsigned)level, start_ms);
    lane_adopt(&bucket->backlog.lanes[LANE_KIND_DURABLE],
               store_open_lane(rules->queue->broker->store, id, LANE_KIND_DURABLE));
    return true;
}

static void remove_bucket(struct rules *rules, size_t index, bool erases)
{
    struct store *store = rules->queue->broker->store;
    struct bucket *bucket = bucket_slots_at(&rules->buckets, index)->bucket;
    struct lane *transient = &bucket->backlog.lanes[LANE_KIND_VOLATILE];
    bucket_slots_remove(&rules->buckets, index, 1);
    if (bucket_slots_count(&rules->buckets) == 0)
        bucket_slots_free(&rules->buckets);
    lane_purge(transient);
    backlog_free(&bucket->backlog);
    if (transient->stored)
        store_drop_volatile_lane(store, transient->stored);
    if (erases && bucket->backlog.lanes[LANE_KIND_DURABLE].stored)
        store_forget(store, bucket->id);
    free(bucket);
}

/* Frameworks read from the sign that the delay is over. */
static struct message *with_spent_delay(const struct message *message)
{
    struct buffer header = {0};
    struct buffer properties = {0};
    table_put_integer(&header, "x-delay", -(int64_t)directions_delay_ms(message));
    properties_put_with_headers(&properties, message_properties(message), buffer_slice(&header));
    struct message *copy = message_with_properties(message, buffer_slice(&properties));
    buffer_free(&properties);
    buffer_free(&header);
    return copy;
}

/* It was confirmed long ago, so it waits for room in a queue that would refuse it. A retry is let
 * in like any requeue, and keeps its time of arrival, and so its deadline. */
static bool release_first(struct rules *rules, struct lane *lane)
{
    const struct message *first = lane_peek(lane)->message;
    if (rules->exchange) {
        struct message *message = with_spent_delay(first);
        move_finish(lane, publish_route_from(rules->exchange, message),
                    (struct intake){.message = message, .waits_for_room = true});
        return true;
    }
    if (first->return_count == 0 && limits_would_refuse(rules, 1, first->body_size) &&
        queue_ready_count(rules->queue) > 0) {
        rules->is_release_blocked = true;
        return false;
    }
    uint64_t due_ms = first->due_ms;
    struct message *message = move_own_first(lane);
    message->due_ms = 0;
    if (message->return_count == 0)
        message->arrival_ms = 0;
    move_finish(lane, NULL, (struct intake){.message = message, .was_due_ms = due_ms});
    return true;
}

static void empty_some(struct rules *rules, struct bucket *bucket, size_t *left)
{
    for (struct lane *lane; *left > 0 && (lane = move_next(rules, &bucket->backlog)); --*left) {
        if (bucket->level > 0)
            move_finish(
                lane, NULL,
                (struct intake){.message = move_own_first(lane), .left_level = bucket->level});
        else if (!release_first(rules, lane))
            return;
    }
}

static size_t index_of(const struct rules *rules, const struct bucket *bucket)
{
    size_t index = bucket_slots_search(&rules->buckets, key_of(bucket->level, bucket->start_ms));
    while (bucket_slots_at(&rules->buckets, index)->bucket != bucket)
        index++;
    return index;
}

/* A bucket whose span has begun holds up those after it, which keeps the order after a long stop
 * too. One that is only sorted ahead of time holds up none. */
void delays_run(struct rules *rules)
{
    uint64_t wall_ms = rules->queue->broker->clock->wall_ms;
    size_t left = MOVES_PER_TURN;
    rules->is_release_blocked = false;
    for (size_t index = 0; index < bucket_slots_count(&rules->buckets);) {
        struct bucket *bucket = bucket_slots_at(&rules->buckets, index)->bucket;
        if (opens_ms(bucket->level, bucket->start_ms) > wall_ms) {
            set_timer(rules, bucket);
            return;
        }
        bool has_begun = bucket->start_ms <= wall_ms;
        size_t own_left = MOVES_PER_TURN / 2;
        size_t *allowance = has_begun ? &left : &own_left;
        empty_some(rules, bucket, allowance);
        if (*allowance == 0)
            queue_schedule(rules->queue);
        index = index_of(rules, bucket);
        if (backlog_count(&bucket->backlog) == 0)
            remove_bucket(rules, index, true);
        else if (has_begun)
            return;
        else
            index++;
    }
}

uint64_t delays_count(const struct rules *rules)
{
    uint64_t count = 0;
    for (size_t i = 0; i < bucket_slots_count(&rules->buckets); i++)
        count += backlog_count(&bucket_slots_at(&rules->buckets, i)->bucket->backlog);
    return count;
}

void delays_erase(struct rules *rules)
{
    rules->is_release_blocked = false;
    while (bucket_slots_count(&rules->buckets) > 0)
        remove_bucket(rules, 0, true);
}

void delays_free(struct rules *rules)
{
    while (bucket_slots_count(&rules->buckets) > 0)
        remove_bucket(rules, 0, false);
}
