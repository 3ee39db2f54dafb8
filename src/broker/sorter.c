#include "broker/sorter.h"

#include "broker/refusal.h"
#include "broker/vhost.h"

struct pile {
    struct backlog backlog;
    uint8_t takers[]; /* their addresses, as its key */
};

static struct backlog *pile_at(const struct piles *piles, size_t index)
{
    return &(*piles_at(piles, index))->backlog;
}

static struct audience *audience_at(const struct sorter *sorter, size_t index)
{
    return *audiences_at(&sorter->audiences, index);
}

void sorter_gather(struct queue *queue)
{
    struct sorter *sorter = queue->sorter;
    while (piles_count(&sorter->piles) > 0) {
        struct pile *pile = piles_pop_first(&sorter->piles);
        backlog_for_each(lane, &pile->backlog)
            lane_absorb(backlog_lane_like(&queue->backlog, lane), lane);
        backlog_free(&pile->backlog);
        free(pile);
    }
    piles_free(&sorter->piles);
    map_free(&sorter->piles_by_takers);
    for (size_t i = 0; i < audiences_count(&sorter->audiences); i++)
        piles_free(&audience_at(sorter, i)->piles);
    backlog_for_each(lane, &queue->backlog)
        lane->numbering.examined_below = 0;
    queue_schedule(queue);
}

/* With any change of audiences, what was set aside is examined again. */
static struct audience *add_audience(struct queue *queue, struct selector *selector)
{
    sorter_gather(queue);
    struct audience *audience = memory_alloc(sizeof *audience);
    *audience = (struct audience){.selector = selector};
    list_init(&audience->ready_consumers);
    audiences_push(&queue->sorter->audiences, audience);
    return audience;
}

static void remove_audience(struct queue *queue, struct audience *audience)
{
    sorter_gather(queue);
    size_t index = 0;
    while (audience_at(queue->sorter, index) != audience)
        index++;
    audiences_remove(&queue->sorter->audiences, index, 1);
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
    if (queue->consumer_count == 0)
        return;
    struct audience *unselective = add_audience(queue, NULL);
    unselective->consumer_count = queue->consumer_count;
    move_consumers(queue, unselective);
}

static void end_sorting(struct queue *queue)
{
    struct sorter *sorter = queue->sorter;
    move_consumers(queue, NULL);
    if (audiences_count(&sorter->audiences) > 0)
        remove_audience(queue, audience_at(sorter, 0));
    audiences_free(&sorter->audiences);
    audiences_free(&sorter->takers);
    free(sorter);
    queue->sorter = NULL;
}

static struct audience *find_audience(const struct sorter *sorter, struct slice text)
{
    for (size_t i = 0; i < audiences_count(&sorter->audiences); i++) {
        const struct selector *selector = audience_at(sorter, i)->selector;
        if (slice_equals(text, selector ? selector_text(selector) : SLICE("")))
            return audience_at(sorter, i);
    }
    return NULL;
}

static struct audience *open_audience(struct queue *queue, struct slice text, struct error *error)
{
    if (queue->sorter && audiences_count(&queue->sorter->audiences) >= AUDIENCES_MAX) {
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
    return add_audience(queue, selector);
}

bool sorter_add(struct queue *queue, struct consumer *consumer, struct slice selector,
                struct error *error)
{
    struct audience *audience = queue->sorter ? find_audience(queue->sorter, selector) : NULL;
    if (!audience)
        audience = open_audience(queue, selector, error);
    if (!audience)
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
    size_t count = audiences_count(&sorter->audiences);
    if (count == 0 || (count == 1 && !audience_at(sorter, 0)->selector))
        end_sorting(queue);
}

static void find_takers(struct sorter *sorter, const struct message *message)
{
    audiences_clear(&sorter->takers);
    for (size_t i = 0; i < audiences_count(&sorter->audiences); i++) {
        struct audience *audience = audience_at(sorter, i);
        if (!audience->selector ||
            selector_matches(audience->selector, message_properties(message)))
            audiences_push(&sorter->takers, audience);
    }
}

static struct slice key_of_takers(const struct sorter *sorter, size_t count)
{
    return slice_of(audiences_first(&sorter->takers), count * sizeof(struct audience *));
}

static struct backlog *pile_for_takers(struct queue *queue)
{
    struct sorter *sorter = queue->sorter;
    size_t count = audiences_count(&sorter->takers);
    if (piles_count(&sorter->piles) >= PILES_MAX &&
        !map_get(&sorter->piles_by_takers, key_of_takers(sorter, count)))
        count = MIN(count, 1);
    struct slice key = key_of_takers(sorter, count);
    struct pile *pile = map_get(&sorter->piles_by_takers, key);
    if (pile)
        return &pile->backlog;

    pile = memory_alloc(sizeof *pile + key.size);
    backlog_init(&pile->backlog, queue);
    map_put(&sorter->piles_by_takers, slice_copy_to(&(uint8_t *){pile->takers}, key), pile);
    piles_push(&sorter->piles, pile);
    for (size_t i = 0; i < count; i++)
        piles_push(&(*audiences_at(&sorter->takers, i))->piles, pile);
    return &pile->backlog;
}

/* Moves the first message of `from` to the pile of the takers that were just found. */
static void set_aside(struct queue *queue, struct lane *from)
{
    struct entry entry = lane_pop(from);
    lane_set_aside(backlog_lane_like(pile_for_takers(queue), from), from, entry,
                   entry.message->body_size);
}

/* They come before what is on the piles. Returns false if one has yet to come from the disk. */
static bool sort_requeued(struct queue *queue)
{
    backlog_for_each(lane, &queue->backlog) {
        while (lane->count > 0 && lane_lowest(lane) < lane->numbering.examined_below) {
            if (!lane_peek(lane)) {
                lane_read_ahead(lane);
                return false;
            }
            find_takers(queue->sorter, lane_peek(lane)->message);
            set_aside(queue, lane);
        }
    }
    return true;
}

static void serve(struct sorter *sorter, struct audience *audience, struct lane *lane)
{
    audience->served_at = ++sorter->served_count;
    queue_serve(&audience->ready_consumers, lane);
}

/* Gives it the oldest message of its piles, if it has room and that is at hand. */
static bool serve_from_piles(struct queue *queue, struct audience *audience)
{
    if (!queue_next_consumer(&audience->ready_consumers))
        return false;
    struct lane *oldest = NULL;
    for (size_t i = 0; i < piles_count(&audience->piles); i++) {
        struct lane *lane;
        enum take_result result = queue_next(queue, pile_at(&audience->piles, i), &lane);
        if (result == TAKE_EMPTY)
            continue;
        if (result != TAKE_DONE)
            return false;
        if (!oldest || lane_comes_before(lane, oldest))
            oldest = lane;
    }
    if (oldest)
        serve(queue->sorter, audience, oldest);
    return oldest != NULL;
}

static uint64_t count_in(const struct piles *piles)
{
    uint64_t count = 0;
    for (size_t i = 0; i < piles_count(piles); i++)
        count += backlog_count(pile_at(piles, i));
    return count;
}

/* By the priority of the consumer whose turn it is, and then the one that was served longest ago.
 */
static bool goes_first(const struct audience *a, const struct audience *b)
{
    int64_t priority = LIST_FIRST(&a->ready_consumers, struct consumer, ready_link)->priority;
    int64_t other = LIST_FIRST(&b->ready_consumers, struct consumer, ready_link)->priority;
    return priority != other ? priority > other : a->served_at < b->served_at;
}

/* The first of those that have room and nothing on their piles. */
static struct audience *find_waiting(const struct audiences *audiences)
{
    struct audience *found = NULL;
    for (size_t i = 0; i < audiences_count(audiences); i++) {
        struct audience *audience = *audiences_at(audiences, i);
        if (queue_next_consumer(&audience->ready_consumers) &&
            (!found || goes_first(audience, found)) && count_in(&audience->piles) == 0)
            found = audience;
    }
    return found;
}

void sorter_dispatch(struct queue *queue)
{
    struct sorter *sorter = queue->sorter;
    if (!sort_requeued(queue))
        return;
    for (bool has_served = true; has_served;) {
        has_served = false;
        for (size_t i = 0; i < audiences_count(&sorter->audiences); i++)
            has_served |= serve_from_piles(queue, audience_at(sorter, i));
    }

    struct lane *lane;
    while (find_waiting(&sorter->audiences) &&
           queue_next(queue, &queue->backlog, &lane) == TAKE_DONE) {
        const struct entry *head = lane_peek(lane);
        lane->numbering.examined_below = (uint64_t)head->number + 1;
        find_takers(sorter, head->message);
        struct audience *taker = find_waiting(&sorter->takers);
        if (taker)
            serve(sorter, taker, lane);
        else
            set_aside(queue, lane);
    }
}

struct backlog *queue_backlog_at(struct queue *queue, size_t index)
{
    size_t pile_count = queue->sorter ? piles_count(&queue->sorter->piles) : 0;
    if (index < pile_count)
        return pile_at(&queue->sorter->piles, index);
    return index == pile_count ? &queue->backlog : NULL;
}

uint64_t queue_count_with_piles(const struct queue *queue)
{
    return backlog_count(&queue->backlog) + (queue->sorter ? count_in(&queue->sorter->piles) : 0);
}

struct lane *sorter_find_holder(struct sorter *sorter, const struct lane *own, uint64_t number)
{
    for (size_t i = 0; i < piles_count(&sorter->piles); i++) {
        struct lane *lane = backlog_lane_like(pile_at(&sorter->piles, i), own);
        if (lane_holds(lane, number))
            return lane;
    }
    return NULL;
}

uint64_t sorter_unwanted_count(const struct sorter *sorter)
{
    const struct pile *unwanted = map_get(&sorter->piles_by_takers, SLICE(""));
    return unwanted ? backlog_count(&unwanted->backlog) : 0;
}

void sorter_raise_floor(struct sorter *sorter, uint64_t floor)
{
    for (size_t i = 0; i < piles_count(&sorter->piles); i++) {
        struct lane *lane = &pile_at(&sorter->piles, i)->lanes[LANE_KIND_DURABLE];
        lane_raise_floor(lane, floor);
        lane_drop_below_floor(lane);
    }
}

struct backlog *sorter_backlog_for_get(struct queue *queue)
{
    struct sorter *sorter = queue->sorter;
    struct pile *unwanted = map_get(&sorter->piles_by_takers, SLICE(""));
    if (unwanted && backlog_count(&unwanted->backlog) > 0)
        return &unwanted->backlog;
    for (size_t i = 0; backlog_count(&queue->backlog) == 0 && i < piles_count(&sorter->piles); i++)
        if (backlog_count(pile_at(&sorter->piles, i)) > 0)
            return pile_at(&sorter->piles, i);
    return &queue->backlog;
}
