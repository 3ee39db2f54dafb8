#include "broker/lane.h"

#include "broker/queue.h"
#include "broker/refusal.h"
#include "broker/vhost.h"

enum {
    READ_AHEAD_BYTES = MIB,
    STALL_MS = 5000,
    SEARCHED_HEAP_MAX = 256, /* a larger one is merged into the window first */
    KEPT_WINDOW_SLOTS = 8,   /* an empty window of more gives its memory back */
};

static void on_stall_over(struct timer *timer)
{
    queue_schedule(CONTAINER_OF(timer, struct lane, stall)->queue);
}

static void on_turn(struct waiter *waiter)
{
    queue_schedule(CONTAINER_OF(waiter, struct lane, turn)->queue);
}

void lane_init(struct lane *lane, struct queue *queue, enum lane_kind kind)
{
    *lane = (struct lane){.queue = queue, .kind = kind, .stall.fire = on_stall_over};
    waiter_init(&lane->turn, on_turn);
}

static struct budget *budget_of(const struct lane *lane)
{
    return &lane->queue->broker->budget;
}

static void end_fetch(struct lane *lane)
{
    struct budget *budget = budget_of(lane);
    budget->held_bytes -= lane->fetch_reserved_bytes;
    lane->fetch_reserved_bytes = 0;
    lane->fetch = NULL;
    if (budget->overdrawing == lane) {
        budget->overdrawing = NULL;
        waiters_wake(&budget->turn_waiters);
    }
}

static void cancel_fetch(struct lane *lane)
{
    if (lane->fetch) {
        store_fetch_cancel(lane->fetch);
        end_fetch(lane);
    }
}

static void release_entries(struct lane *lane, struct entries *entries)
{
    while (entries_count(entries) > 0)
        budget_release(budget_of(lane), entries_pop_last(entries).message);
    entries_free(entries);
}

void lane_free(struct lane *lane)
{
    cancel_fetch(lane);
    waiter_cancel(&lane->turn);
    timer_stop(&lane->queue->broker->timers, &lane->stall);
    release_entries(lane, &lane->window);
    release_entries(lane, &lane->returned);
    range_set_free(&lane->cold);
    range_set_free(&lane->numbering.overtaken);
    lane->count = 0;
    lane->warm_body_bytes = 0;
    lane->memory_bytes = 0;
    lane->cold_body_bytes = 0;
}

bool lane_has_room(const struct lane *lane, const struct message *message)
{
    size_t held_bytes = budget_of(lane)->held_bytes;
    if (lane->queue->broker->flow.disk_reason && lane->kind == LANE_KIND_VOLATILE)
        return held_bytes < BUDGET_LIMIT_BYTES;
    if (!range_set_is_empty(&lane->cold))
        return false;
    size_t wanted_bytes = held_bytes + message_memory_bytes(message);
    if (wanted_bytes < BUDGET_IDLE_BYTES)
        return true;
    if (lane->queue->consumer_count == 0 || lane->is_parked)
        return false;
    return wanted_bytes < BUDGET_ACTIVE_BYTES ||
           (lane->memory_bytes < SMALL_WINDOW_BYTES && held_bytes < BUDGET_LIMIT_BYTES &&
            lane->queue->unstored_bytes < SMALL_UNSTORED_BYTES);
}

static void put_in_memory(struct lane *lane, struct entry entry)
{
    const struct entry *last = entries_last(&lane->window);
    if (!last || last->number < entry.number)
        entries_push(&lane->window, entry);
    else
        entry_heap_push(&lane->returned, entry);
    lane->memory_bytes += message_memory_bytes(entry.message);
    lane->warm_body_bytes += entry.message->body_size;
}

static struct entry leave_memory(struct lane *lane, struct entry entry)
{
    lane->memory_bytes -= message_memory_bytes(entry.message);
    lane->warm_body_bytes -= entry.message->body_size;
    return entry;
}

void lane_put(struct lane *lane, struct entry entry, size_t body_size)
{
    if (entry.message) {
        put_in_memory(lane, entry);
    } else if (entry.number >= lane->floor) {
        range_set_add(&lane->cold, range_of_one(entry.number));
        lane->cold_body_bytes += body_size;
    } else {
        return;
    }
    lane->count++;
}

void lane_set_aside(struct lane *lane, const struct lane *from, struct entry entry,
                    size_t body_size)
{
    if (entry.is_stored && budget_of(lane)->held_bytes >= BUDGET_IDLE_BYTES)
        entry_drop_message(&entry, budget_of(lane));
    lane->stored = from->stored ? from->stored : lane->stored;
    lane->floor = from->floor;
    lane_put(lane, entry, body_size);
}

void lane_put_stored(struct lane *lane, const struct range_set *numbers, uint64_t body_bytes)
{
    range_set_add_all(&lane->cold, numbers);
    lane->cold_body_bytes += body_bytes;
    lane->count += range_set_size(numbers);
}

void lane_adopt(struct lane *lane, struct store_lane *stored)
{
    struct lane_contents contents = store_lane_contents(stored);
    lane->stored = stored;
    lane->numbering.next = contents.next_number;
    lane->numbering.delivered_below = contents.delivered_below;
    lane_put_stored(lane, contents.numbers, contents.body_bytes);
}

void lane_absorb(struct lane *lane, struct lane *from)
{
    if (!range_set_is_empty(&from->cold))
        lane_put_stored(lane, &from->cold, from->cold_body_bytes);
    while (entries_count(&from->window) + entries_count(&from->returned) > 0)
        lane_put(lane, lane_pop(from), 0);
    lane_free(from);
}

static bool is_returned_first(const struct lane *lane)
{
    const struct entry *returned = entries_first(&lane->returned);
    const struct entry *head = entries_first(&lane->window);
    return returned && (!head || returned->number < head->number);
}

static const struct entry *first_in_memory(const struct lane *lane)
{
    return entries_first(is_returned_first(lane) ? &lane->returned : &lane->window);
}

const struct entry *lane_peek(const struct lane *lane)
{
    const struct entry *first = first_in_memory(lane);
    if (!first || range_set_is_empty(&lane->cold))
        return first;
    return first->number < range_set_lowest(&lane->cold) ? first : NULL;
}

struct entry lane_pop(struct lane *lane)
{
    struct entries *from = is_returned_first(lane) ? &lane->returned : &lane->window;
    struct entry entry = from == &lane->window ? entries_pop_first(from) : entry_heap_pop(from);
    if (entries_count(from) == 0 && from->raw.capacity > KEPT_WINDOW_SLOTS)
        entries_free(from);
    lane->count--;
    return leave_memory(lane, entry);
}

uint64_t lane_lowest(const struct lane *lane)
{
    const struct entry *first = lane_peek(lane);
    return first ? first->number : range_set_lowest(&lane->cold);
}

/* These two give the count if it isn't there. */
static size_t index_in_window(const struct lane *lane, uint64_t number)
{
    size_t count = entries_count(&lane->window);
    size_t index = entries_search(&lane->window, number);
    return index < count && entries_at(&lane->window, index)->number == number ? index : count;
}

static size_t index_in_returned(const struct lane *lane, uint64_t number)
{
    size_t index = 0;
    while (index < entries_count(&lane->returned) &&
           entries_at(&lane->returned, index)->number != number)
        index++;
    return index;
}

static void prepare_search(struct lane *lane)
{
    if (entries_count(&lane->returned) <= SEARCHED_HEAP_MAX)
        return;
    struct entries merged = {0};
    while (first_in_memory(lane))
        entries_push(&merged, is_returned_first(lane) ? entry_heap_pop(&lane->returned)
                                                      : entries_pop_first(&lane->window));
    entries_free(&lane->window);
    lane->window = merged;
}

bool lane_holds(struct lane *lane, uint64_t number)
{
    prepare_search(lane);
    return range_set_intersects(&lane->cold, range_of_one(number)) || lane_find(lane, number);
}

const struct entry *lane_find(const struct lane *lane, uint64_t number)
{
    size_t index = index_in_window(lane, number);
    if (index < entries_count(&lane->window))
        return entries_at(&lane->window, index);
    index = index_in_returned(lane, number);
    return index < entries_count(&lane->returned) ? entries_at(&lane->returned, index) : NULL;
}

/* Returns the lowest number of `range` beyond `bounds`, or UINT64_MAX. */
static uint64_t list_within(struct range range, struct range bounds, struct ranges *numbers)
{
    struct range part = {MAX(range.first, bounds.first), MIN(range.end, bounds.end)};
    struct range *last = ranges_last(numbers);
    if (part.first < part.end && last && last->end == part.first)
        last->end = part.end;
    else if (part.first < part.end)
        ranges_push(numbers, part);
    return range.end > bounds.end ? MAX(range.first, bounds.end) : UINT64_MAX;
}

uint64_t lane_list_numbers(struct lane *lane, struct range bounds, struct ranges *numbers)
{
    const struct ranges *cold = &lane->cold.ranges;
    uint64_t next_cold = UINT64_MAX;
    uint64_t next_warm = UINT64_MAX;
    prepare_search(lane);
    for (size_t i = ranges_search(cold, bounds.first + 1);
         i < ranges_count(cold) && next_cold == UINT64_MAX; i++)
        next_cold = list_within(*ranges_at(cold, i), bounds, numbers);
    for (size_t i = entries_search(&lane->window, bounds.first);
         i < entries_count(&lane->window) && next_warm == UINT64_MAX; i++)
        next_warm =
            list_within(range_of_one(entries_at(&lane->window, i)->number), bounds, numbers);
    for (size_t i = 0; i < entries_count(&lane->returned); i++) {
        uint64_t next =
            list_within(range_of_one(entries_at(&lane->returned, i)->number), bounds, numbers);
        next_warm = MIN(next_warm, next);
    }
    return MIN(next_cold, next_warm);
}

/* A fetch may have the numbers that go in hand, so it starts over. */
static void restart_fetch(struct lane *lane)
{
    cancel_fetch(lane);
    queue_schedule(lane->queue);
}

struct entry lane_withdraw(struct lane *lane, uint64_t number, size_t body_size)
{
    lane->count--;
    if (range_set_intersects(&lane->cold, range_of_one(number))) {
        restart_fetch(lane);
        range_set_remove(&lane->cold, range_of_one(number));
        lane->cold_body_bytes =
            range_set_is_empty(&lane->cold) ? 0 : lane->cold_body_bytes - body_size;
        return (struct entry){number, true, NULL};
    }
    struct entry entry;
    size_t index = index_in_window(lane, number);
    if (index < entries_count(&lane->window)) {
        entry = *entries_at(&lane->window, index);
        entries_remove(&lane->window, index, 1);
    } else {
        entry = entry_heap_remove(&lane->returned, index_in_returned(lane, number));
    }
    return leave_memory(lane, entry);
}

void lane_raise_floor(struct lane *lane, uint64_t floor)
{
    lane->floor = MAX(lane->floor, floor);
    uint64_t removed_count = range_set_remove_below(&lane->cold, floor);
    lane->count -= removed_count;
    if (removed_count > 0)
        restart_fetch(lane);
}

void lane_drop_below_floor(struct lane *lane)
{
    for (const struct entry *first; (first = first_in_memory(lane)) && first->number < lane->floor;)
        budget_release(budget_of(lane), lane_pop(lane).message);
}

static void stall(struct lane *lane, const struct error *error)
{
    struct broker *broker = lane->queue->broker;
    if (!lane->is_failing)
        log_error(broker->logger,
                  RESOURCE_FORMAT " is held up by a message that it can't read: %s%s",
                  QUEUE_ARGS(lane->queue), error->message, store_advice_on(error));
    timer_start(&broker->timers, &lane->stall, broker->clock->now_ms + STALL_MS);
}

static void on_fetched(void *context, const struct fetch_result *result)
{
    struct lane *lane = context;
    const struct fetched_messages *messages = result->messages;
    queue_schedule(lane->queue); /* before those that wait for their turn */
    end_fetch(lane);
    lane->is_next_oversized = result->is_next_oversized;
    if (result->error)
        stall(lane, result->error);
    lane->is_failing = result->error != NULL;
    lane_raise_floor(lane, result->passed_below);
    if (fetched_messages_count(messages) > 0)
        lane->since_ms = 0;
    for (size_t i = 0; i < fetched_messages_count(messages); i++) {
        const struct fetched_message *fetched = fetched_messages_at(messages, i);
        range_set_remove(&lane->cold, range_of_one(fetched->number));
        lane->cold_body_bytes -= fetched->message->body_size;
        put_in_memory(lane, (struct entry){fetched->number, true,
                                           budget_hold(budget_of(lane), fetched->message)});
    }
}

static bool take_turn(struct lane *lane)
{
    struct budget *budget = budget_of(lane);
    if (budget->overdrawing) {
        waiter_join(&lane->turn, &budget->turn_waiters);
        return false;
    }
    budget->overdrawing = lane;
    lane->is_over_budget = true;
    return true;
}

void lane_read_ahead(struct lane *lane)
{
    if (range_set_is_empty(&lane->cold) || lane->fetch || lane_is_stalled(lane))
        return;
    struct budget *budget = budget_of(lane);
    size_t ample_below = lane->queue->consumer_count > 0 || lane->is_parked ? BUDGET_ACTIVE_BYTES
                                                                            : BUDGET_IDLE_BYTES;
    size_t limit_bytes = budget->held_bytes < ample_below ? READ_AHEAD_BYTES : SMALL_WINDOW_BYTES;
    bool has_enough = lane->memory_bytes >= limit_bytes;
    bool overdraws = lane->is_next_oversized || budget->held_bytes >= BUDGET_LIMIT_BYTES;
    if (lane_peek(lane) && (has_enough || overdraws))
        return;
    if (overdraws && !take_turn(lane))
        return;

    struct fetch_request request = {
        .lane = lane->stored,
        .numbers = &lane->cold,
        .below = has_enough ? first_in_memory(lane)->number : UINT64_MAX,
        .limit_bytes = limit_bytes,
        .takes_oversized = overdraws,
        .since_ms = lane->since_ms,
        .done = on_fetched,
        .context = lane,
    };
    lane->fetch_reserved_bytes = limit_bytes;
    budget->held_bytes += limit_bytes;
    lane->fetch = store_fetch(lane->queue->broker->store, &request);
}

void lane_repay(struct lane *lane)
{
    if (!lane->is_over_budget || lane->fetch)
        return;
    lane->is_over_budget = false;
    if (budget_of(lane)->held_bytes >= BUDGET_ACTIVE_BYTES)
        lane_shed(lane);
}

void lane_shed(struct lane *lane)
{
    struct entries sources[] = {lane->window, lane->returned};
    lane->window = lane->returned = (struct entries){0};
    lane->memory_bytes = 0;
    lane->warm_body_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        lane->count -= entries_count(&sources[i]);
        while (entries_count(&sources[i]) > 0) {
            struct entry entry = entries_pop_first(&sources[i]);
            size_t body_size = entry.message->body_size;
            if (entry.is_stored)
                entry_drop_message(&entry, budget_of(lane));
            lane_put(lane, entry, body_size);
        }
        entries_free(&sources[i]);
    }
}

void lane_purge(struct lane *lane)
{
    lane_shed(lane);
    lane->queue->unstored_bytes -= lane->memory_bytes;
    for (size_t i = 0; lane->stored && i < entries_count(&lane->window); i++)
        store_forget_note(lane->stored, entries_at(&lane->window, i)->number);
    for (size_t i = 0; lane->stored && i < entries_count(&lane->returned); i++)
        store_forget_note(lane->stored, entries_at(&lane->returned, i)->number);
    for (size_t i = 0; i < ranges_count(&lane->cold.ranges); i++)
        store_settle(lane->queue->broker->store, lane->stored, *ranges_at(&lane->cold.ranges, i),
                     i == 0 ? lane->cold_body_bytes : 0);
    lane_free(lane);
}
