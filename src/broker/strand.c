#include "broker/strand.h"

#include "base/sort.h"
#include "broker/sorter.h"
#include "broker/stream.h"

enum {
    LISTED_PER_STEP = 1024,
    READ_BYTES = 512 * KIB,
};

struct strand *strand_new(struct view *view, struct lane *lane)
{
    const struct stream *stream = view->queue->stream;
    struct strand *strand = memory_alloc(sizeof *strand);
    *strand = (struct strand){
        .view = view,
        .lane = lane,
        .unlisted = {0, stream ? stream->visible_end : lane->numbering.next},
    };
    return strand;
}

static void release_fetched_below(struct strand *strand, uint64_t number)
{
    for (const struct fetched_message *first;
         (first = fetched_messages_first(&strand->fetched)) && first->number < number;)
        message_unref(fetched_messages_pop_first(&strand->fetched).message);
}

void strand_free(struct strand *strand)
{
    if (strand->fetch)
        store_fetch_cancel(strand->fetch);
    release_fetched_below(strand, UINT64_MAX);
    fetched_messages_free(&strand->fetched);
    range_set_free(&strand->numbers);
    free(strand);
}

/* lane_list_numbers, for the lane and its likes on the piles. */
static uint64_t list_ready(const struct strand *strand, struct range bounds, struct ranges *numbers)
{
    uint64_t lowest_beyond = UINT64_MAX;
    struct backlog *backlog;
    for (size_t i = 0; (backlog = queue_backlog_at(strand->view->queue, i)); i++) {
        uint64_t beyond =
            lane_list_numbers(backlog_lane_like(backlog, strand->lane), bounds, numbers);
        lowest_beyond = MIN(lowest_beyond, beyond);
    }
    return lowest_beyond;
}

static void add_range(struct strand *strand, struct range range)
{
    if (range.first >= range.end)
        return;
    range_set_add(&strand->numbers, range);
    strand->count += range.end - range.first;
}

bool strand_list_some(struct strand *strand)
{
    const struct stream *stream = strand->view->queue->stream;
    struct range *rest = &strand->unlisted;
    if (rest->first >= rest->end)
        return false;
    if (stream) {
        add_range(strand, (struct range){stream->first, rest->end});
        rest->first = rest->end;
        return true;
    }
    struct ranges found = {0};
    struct range bounds = {rest->first, MIN(rest->first + LISTED_PER_STEP, rest->end)};
    rest->first = list_ready(strand, bounds, &found);
    sort_by_number(ranges_first(&found), ranges_count(&found), sizeof(struct range));
    for (size_t i = 0; i < ranges_count(&found); i++)
        add_range(strand, *ranges_at(&found, i));
    ranges_free(&found);
    return true;
}

void strand_add(struct strand *strand, uint64_t number)
{
    strand->unlisted.end = 0;
    if (!range_set_intersects(&strand->numbers, range_of_one(number)))
        add_range(strand, range_of_one(number));
}

uint64_t strand_number_at(const struct strand *strand, uint64_t index)
{
    const struct range *range = ranges_first(&strand->numbers.ranges);
    assert(index < strand->count);
    for (; index >= range->end - range->first; range++)
        index -= range->end - range->first;
    return range->first + index;
}

void strand_drop(struct strand *strand, uint64_t count)
{
    uint64_t end = count < strand->count ? strand_number_at(strand, count) : UINT64_MAX;
    strand->count -= range_set_remove_below(&strand->numbers, end);
}

void strand_drop_gone(struct strand *strand)
{
    const struct stream *stream = strand->view->queue->stream;
    uint64_t next = range_set_lowest(&strand->numbers) + 1;
    uint64_t end = stream ? stream->first
                          : list_ready(strand, (struct range){next, next}, &(struct ranges){0});
    strand->count -= range_set_remove_below(&strand->numbers, end);
}

static void on_fetched(void *context, const struct fetch_result *result)
{
    struct strand *strand = context;
    strand->fetch = NULL;
    strand->has_failed = result->error != NULL;
    if (result->error)
        strand->view->error = *result->error;
    while (fetched_messages_count(result->messages) > 0)
        fetched_messages_push(&strand->fetched, fetched_messages_pop_first(result->messages));
    strand->view->waiter->wake(strand->view->waiter);
}

/* Those of its numbers that the store has: transient ones may be only in memory. */
static void find_stored(const struct strand *strand, const struct store_lane *stored,
                        uint64_t first, uint64_t reach, struct range_set *found)
{
    const struct ranges *ranges = &strand->numbers.ranges;
    for (size_t i = ranges_search(ranges, first + 1); i < ranges_count(ranges) && reach > 0; i++) {
        struct range range = *ranges_at(ranges, i);
        range.first = MAX(range.first, first);
        range.end = MIN(range.end, range.first + reach);
        reach -= range.end - range.first;
        range_set_add_within(found, store_lane_contents(stored).numbers, range);
    }
}

static void start_fetch(struct strand *strand, uint64_t first, uint64_t reach)
{
    const struct queue *queue = strand->view->queue;
    struct range_set wanted = {0};
    struct fetch_request request = {
        .lane = queue->stream ? queue->stream->lane : strand->lane->stored,
        .numbers = &wanted,
        .below = UINT64_MAX,
        .limit_bytes = READ_BYTES,
        .takes_oversized = true,
        .cuts_bodies = true,
        .body_max_bytes = strand->view->body_max_bytes,
        .done = on_fetched,
        .context = strand,
    };
    find_stored(strand, request.lane, first, reach, &wanted);
    release_fetched_below(strand, UINT64_MAX);
    strand->fetched_from = first;
    strand->fetch = store_fetch(queue->broker->store, &request);
    range_set_free(&wanted);
}

enum browse_result strand_look(struct strand *strand, uint64_t number, uint64_t reach,
                               struct sighting *sighting)
{
    const struct stream *stream = strand->view->queue->stream;
    const struct lane *holder = stream ? NULL : queue_find_holder(strand->lane, number);
    if (stream ? number < stream->first : !holder)
        return BROWSE_GONE;
    const struct entry *entry = holder ? lane_find(holder, number) : NULL;
    if (entry) {
        *sighting =
            (struct sighting){strand->lane, number, entry->message, entry->message->body_size};
        return BROWSE_FOUND;
    }
    release_fetched_below(strand, number);
    const struct fetched_message *fetched = fetched_messages_first(&strand->fetched);
    if (fetched && fetched->number == number) {
        *sighting = (struct sighting){strand->lane, number, fetched->message, fetched->body_size};
        return BROWSE_FOUND;
    }
    if (strand->fetch)
        return BROWSE_LATER;
    if (strand->has_failed && strand->fetched_from == number)
        return BROWSE_UNREADABLE;
    start_fetch(strand, number, reach);
    return BROWSE_LATER;
}
