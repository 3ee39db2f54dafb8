#include "broker/sorter.h"

#include "broker/refusal.h"
#include "broker/vhost.h"

static struct audience *audience_of(const struct list *link)
{
    return CONTAINER_OF(link, struct audience, link);
}

static void gather(struct queue *queue, struct backlog *aside)
{
    backlog_for_each(lane, aside)
        lane_absorb(&queue->backlog.lanes[lane->kind], lane);
    queue_schedule(queue);
}

void sorter_gather(struct queue *queue)
{
    gather(queue, &queue->sorter->unmatched);
    list_for_each(link, &queue->sorter->audiences)
        gather(queue, &audience_of(link)->reserved);
}

static struct audience *add_audience(struct queue *queue, struct selector *selector)
{
    struct audience *audience = memory_alloc(sizeof *audience);
    *audience = (struct audience){.selector = selector};
    list_init(&audience->ready_consumers);
    backlog_init(&audience->reserved, queue);
    list_append(&queue->sorter->audiences, &audience->link);
    queue->sorter->audience_count++;
    return audience;
}

static void remove_audience(struct queue *queue, struct audience *audience)
{
    gather(queue, &audience->reserved);
    list_remove(&audience->link);
    queue->sorter->audience_count--;
    selector_free(audience->selector);
    free(audience);
}

/* With NULL, they go back to taking turns at the queue itself. */
static void move_consumers(struct queue *queue, struct audience *audience)
{
    list_for_each(link, &queue->consumers) {
        struct consumer *consumer = CONTAINER_OF(link, struct consumer, link);
        consumer->audience = audience;
        list_remove(&consumer->ready_link);
        consumer_wake(consumer);
    }
}

static void begin_sorting(struct queue *queue)
{
    queue->sorter = memory_zalloc(sizeof *queue->sorter);
    list_init(&queue->sorter->audiences);
    backlog_init(&queue->sorter->unmatched, queue);
    if (queue->consumer_count == 0)
        return;
    struct audience *unselective = add_audience(queue, NULL);
    unselective->consumer_count = queue->consumer_count;
    move_consumers(queue, unselective);
}

static void end_sorting(struct queue *queue)
{
    move_consumers(queue, NULL);
    list_for_each(link, &queue->sorter->audiences)
        remove_audience(queue, audience_of(link));
    gather(queue, &queue->sorter->unmatched);
    free(queue->sorter);
    queue->sorter = NULL;
}

static struct audience *find_audience(const struct sorter *sorter, struct slice text)
{
    list_for_each(link, &sorter->audiences) {
        const struct selector *selector = audience_of(link)->selector;
        if (slice_equals(text, selector ? selector_text(selector) : SLICE("")))
            return audience_of(link);
    }
    return NULL;
}

/* What was set aside is examined again, since the newcomer may want it. */
static struct audience *open_audience(struct queue *queue, struct slice text, struct error *error)
{
    if (queue->sorter && queue->sorter->audience_count >= AUDIENCES_MAX) {
        error_format(error, REFUSED_PRECONDITION,
                     RESOURCE_FORMAT " has %d different selectors, which is the limit",
                     QUEUE_ARGS(queue), AUDIENCES_MAX);
        return NULL;
    }
    struct selector *selector = text.size > 0 ? selector_new(text, error) : NULL;
    if (text.size > 0 && !selector) {
        error->code = REFUSED_PRECONDITION;
        return NULL;
    }
    if (!queue->sorter)
        begin_sorting(queue);
    sorter_gather(queue);
    return add_audience(queue, selector);
}

bool sorter_add(struct queue *queue, struct consumer *consumer, struct slice selector,
                struct error *error)
{
    struct audience *audience = queue->sorter ? find_audience(queue->sorter, selector) : NULL;
    if (!audience && !(audience = open_audience(queue, selector, error)))
        return false;
    audience->consumer_count++;
    consumer->audience = audience;
    return true;
}

void sorter_remove(struct queue *queue, struct consumer *consumer)
{
    struct sorter *sorter = queue->sorter;
    if (--consumer->audience->consumer_count == 0)
        remove_audience(queue, consumer->audience);
    consumer->audience = NULL;
    if (sorter->audience_count == 0 ||
        (sorter->audience_count == 1 && !audience_of(sorter->audiences.next)->selector))
        end_sorting(queue);
}

static bool is_waiting(struct audience *audience)
{
    return backlog_count(&audience->reserved) == 0 &&
           queue_next_consumer(&audience->ready_consumers);
}

static bool is_any_waiting(struct sorter *sorter)
{
    list_for_each(link, &sorter->audiences)
        if (is_waiting(audience_of(link)))
            return true;
    return false;
}

/* One that is waiting if there is any, or else a busy one, or else NULL. */
static struct audience *find_taker(struct sorter *sorter, const struct message *message)
{
    struct audience *busy = NULL;
    list_for_each(link, &sorter->audiences) {
        struct audience *audience = audience_of(link);
        if (audience->selector &&
            !selector_matches(audience->selector, message_properties(message)))
            continue;
        if (is_waiting(audience))
            return audience;
        busy = busy ? busy : audience;
    }
    return busy;
}

static void set_aside(struct lane *from, struct backlog *aside)
{
    struct budget *budget = &from->queue->broker->budget;
    struct lane *to = &aside->lanes[from->kind];
    struct entry entry = lane_pop(from);
    size_t body_size = entry.message->body_size;
    if (entry.is_stored && budget->held_bytes >= BUDGET_IDLE_BYTES)
        entry_drop_message(&entry, budget);
    to->stored = from->stored;
    to->floor = from->floor;
    lane_put(to, entry, body_size);
}

void sorter_dispatch(struct queue *queue)
{
    struct sorter *sorter = queue->sorter;
    list_for_each(link, &sorter->audiences)
        queue_serve_all(&audience_of(link)->ready_consumers, &audience_of(link)->reserved);

    struct lane *lane;
    while (is_any_waiting(sorter) && backlog_next(&queue->backlog, &lane) == TAKE_DONE) {
        struct audience *taker = find_taker(sorter, lane_peek(lane)->message);
        if (taker && is_waiting(taker))
            queue_serve(&taker->ready_consumers, lane);
        else
            set_aside(lane, taker ? &taker->reserved : &sorter->unmatched);
        if (taker) {
            list_remove(&taker->link);
            list_append(&sorter->audiences, &taker->link);
        }
    }
}

uint64_t sorter_count(const struct sorter *sorter)
{
    uint64_t count = backlog_count(&sorter->unmatched);
    list_for_each(link, &sorter->audiences)
        count += backlog_count(&audience_of(link)->reserved);
    return count;
}

struct lane *sorter_find_holder(struct sorter *sorter, enum lane_kind kind, uint64_t number)
{
    list_for_each(link, &sorter->audiences)
        if (lane_holds(&audience_of(link)->reserved.lanes[kind], number))
            return &audience_of(link)->reserved.lanes[kind];
    return lane_holds(&sorter->unmatched.lanes[kind], number) ? &sorter->unmatched.lanes[kind]
                                                              : NULL;
}

static void raise_floor(struct backlog *aside, uint64_t floor)
{
    lane_raise_floor(&aside->lanes[LANE_KIND_DURABLE], floor);
    lane_drop_below_floor(&aside->lanes[LANE_KIND_DURABLE]);
}

void sorter_raise_floor(struct sorter *sorter, uint64_t floor)
{
    list_for_each(link, &sorter->audiences)
        raise_floor(&audience_of(link)->reserved, floor);
    raise_floor(&sorter->unmatched, floor);
}

struct backlog *sorter_backlog_for_get(struct queue *queue)
{
    struct sorter *sorter = queue->sorter;
    if (backlog_count(&sorter->unmatched) > 0)
        return &sorter->unmatched;
    if (backlog_count(&queue->backlog) == 0)
        list_for_each(link, &sorter->audiences)
            if (backlog_count(&audience_of(link)->reserved) > 0)
                return &audience_of(link)->reserved;
    return &queue->backlog;
}
