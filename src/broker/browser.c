#include "broker/browser.h"

#include "broker/returns.h"

void browser_init(struct browser *browser, struct queue *queue, struct waiter *waiter,
                  size_t body_max_bytes)
{
    *browser = (struct browser){
        .view = {.queue = queue_ref(queue), .waiter = waiter, .body_max_bytes = body_max_bytes},
        .reach = BROWSER_REACH_MAX,
        .high_priority_run = queue->rules ? queue->rules->high_priority_run : 0,
    };
}

void browser_free(struct browser *browser)
{
    while (strands_count(&browser->strands) > 0)
        strand_free(strands_pop_last(&browser->strands));
    strands_free(&browser->strands);
    queue_unref(browser->view.queue);
}

static struct strand *strand_at(const struct browser *browser, size_t index)
{
    return *strands_at(&browser->strands, index);
}

/* Finds or makes it. */
static struct strand *strand_of(struct browser *browser, struct lane *lane)
{
    size_t index = 0;
    for (; index < strands_count(&browser->strands) &&
           strand_at(browser, index)->lane->priority >= lane->priority;
         index++)
        if (strand_at(browser, index)->lane == lane)
            return strand_at(browser, index);
    strands_insert(&browser->strands, index, strand_new(&browser->view, lane));
    return strand_at(browser, index);
}

void browser_add_all(struct browser *browser)
{
    struct queue *queue = browser->view.queue;
    backlog_for_each(lane, &queue->backlog)
        if (!queue->stream || lane == queue->backlog.lanes)
            strand_of(browser, lane);
}

void browser_add(struct browser *browser, const struct message_id *id)
{
    backlog_for_each(lane, &browser->view.queue->backlog)
        if (lane->kind == id->kind && lane->priority == id->priority &&
            id->number < lane->numbering.next)
            strand_add(strand_of(browser, lane), id->number);
}

static bool list_some(struct browser *browser)
{
    while (browser->listed_count < strands_count(&browser->strands)) {
        struct strand *strand = strand_at(browser, browser->listed_count);
        if (strand_list_some(strand))
            return true;
        if (strand->count > 0) {
            browser->listed_count++;
        } else {
            strands_remove(&browser->strands, browser->listed_count, 1);
            strand_free(strand);
        }
    }
    return false;
}

static void forget_empty_strands(struct browser *browser)
{
    for (size_t i = strands_count(&browser->strands); i-- > 0;) {
        if (strand_at(browser, i)->count == 0) {
            strand_free(strand_at(browser, i));
            strands_remove(&browser->strands, i, 1);
        }
    }
}

static size_t count_top_strands(const struct browser *browser)
{
    bool has_two = strands_count(&browser->strands) > 1 &&
                   strand_at(browser, 1)->lane->priority == strand_at(browser, 0)->lane->priority;
    return has_two ? 2 : 1;
}

static bool mixes_priorities(const struct browser *browser)
{
    const struct rules *rules = browser->view.queue->rules;
    return rules && rules->terms.is_quorum &&
           count_top_strands(browser) < strands_count(&browser->strands);
}

/* Of two strands that are merged by arrival, takes half of what is to be skipped from each. The
 * half that ends earlier lies within the skip as a whole, so a million take some forty reads. */
static enum browse_result skip_by_halves(struct browser *browser)
{
    uint64_t counts[2];
    uint64_t serials[2];
    for (size_t i = 0; i < 2; i++) {
        struct strand *strand = strand_at(browser, i);
        struct sighting last;
        counts[i] = MIN(MAX(browser->skip_count / 2, 1), strand->count);
        enum browse_result result =
            strand_look(strand, strand_number_at(strand, counts[i] - 1), 1, &last);
        if (result != BROWSE_FOUND && result != BROWSE_GONE)
            return result;
        serials[i] = result == BROWSE_FOUND ? last.message->serial : 0;
    }
    size_t earlier = serials[1] < serials[0];
    strand_drop(strand_at(browser, earlier), counts[earlier]);
    browser->skip_count -= counts[earlier];
    return BROWSE_BUSY;
}

static enum browse_result skip_some(struct browser *browser)
{
    struct strand *first = strand_at(browser, 0);
    if (count_top_strands(browser) == 2 &&
        browser->skip_count < first->count + strand_at(browser, 1)->count)
        return skip_by_halves(browser);
    uint64_t count = MIN(browser->skip_count, first->count);
    strand_drop(first, count);
    browser->skip_count -= count;
    return BROWSE_BUSY;
}

static enum browse_result find_head(struct browser *browser, struct sighting *head)
{
    bool ignores_priority =
        mixes_priorities(browser) && browser->high_priority_run == QUORUM_HIGH_RUN;
    size_t count = ignores_priority ? strands_count(&browser->strands) : count_top_strands(browser);
    uint64_t reach = browser->skip_count > 0 ? BROWSER_REACH_MAX : browser->reach;
    for (size_t i = 0; i < count; i++) {
        struct strand *strand = strand_at(browser, i);
        struct sighting first;
        enum browse_result result = strand_look(strand, strand_number_at(strand, 0), reach, &first);
        if (result == BROWSE_GONE)
            strand_drop_gone(strand);
        if (result != BROWSE_FOUND)
            return result == BROWSE_GONE ? BROWSE_BUSY : result;
        if (i == 0 || first.message->serial < head->message->serial)
            *head = first;
    }
    return BROWSE_FOUND;
}

enum browse_result browser_next(struct browser *browser, struct sighting *sighting)
{
    if (browser->view.queue->is_deleted)
        return BROWSE_END;
    if (list_some(browser))
        return BROWSE_BUSY;
    forget_empty_strands(browser);
    if (strands_count(&browser->strands) == 0)
        return BROWSE_END;
    /* Where priorities mix, each place depends on all before it. */
    if (browser->skip_count > 0 && !mixes_priorities(browser))
        return skip_some(browser);
    enum browse_result result = find_head(browser, sighting);
    if (result != BROWSE_FOUND || browser->skip_count == 0)
        return result;
    browser_pass(browser, sighting);
    browser->skip_count--;
    return BROWSE_BUSY;
}

void browser_pass(struct browser *browser, const struct sighting *sighting)
{
    strand_drop(strand_of(browser, sighting->lane), 1);
    browser->high_priority_run = quorum_run_after(browser->high_priority_run, sighting->lane);
}

struct message_id sighting_id(const struct sighting *sighting)
{
    return (struct message_id){sighting->message->arrival_ms, sighting->number,
                               sighting->lane->priority, sighting->lane->kind};
}

struct delivery sighting_as_delivery(const struct sighting *sighting)
{
    const struct numbering *numbering = &sighting->lane->numbering;
    struct delivery delivery = {
        .lane = sighting->lane,
        .entry = {.number = sighting->number, .message = sighting->message},
        .body_size = sighting->body_size,
    };
    if (sighting->lane->queue->rules)
        delivery.return_count = returns_count(delivery.lane, &delivery.entry);
    delivery.is_redelivery =
        delivery.return_count > 0 ||
        (sighting->number < numbering->delivered_below &&
         !range_set_intersects(&numbering->overtaken, range_of_one(sighting->number)));
    return delivery;
}
