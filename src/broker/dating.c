#include "broker/dating.h"

#include "broker/sorter.h"
#include "broker/stream.h"

enum {
    READINGS_MAX = 4, /* consumers need the same thread */
    /* Consumers that outrun the disk leave the head cold nearly always, and a reading is out of
     * date at once. It serves for this long all the same. */
    READING_LIFE_MS = 1000,
};

#define DIGEST_FACTOR 0x9E3779B97F4A7C15U

/* The first messages of a queue's lanes, of which one is the oldest. */
struct heads {
    uint64_t digest;
    uint64_t arrival_ms; /* the earliest that is known, or 0 */
    size_t cold_count;
};

struct head_reading {
    struct queue *queue;
    struct heads heads;
    size_t probe_count;
    struct probe {
        struct head_reading *reading;
        struct store_fetch *fetch; /* NULL once it is done */
    } probes[];
};

/* Its own, or the like of it on a selector's pile. NULL if all are empty. */
static const struct lane *lane_with_head(const struct lane *own)
{
    const struct lane *first = NULL;
    struct backlog *backlog;
    for (size_t i = 0; (backlog = queue_backlog_at(own->queue, i)); i++)
        backlog_for_each(lane, backlog)
            if (lane->count > 0 && lane->kind == own->kind && lane->priority == own->priority &&
                (!first || lane_lowest(lane) < lane_lowest(first)))
                first = lane;
    return first;
}

static void note_arrival(struct heads *heads, const struct message *message)
{
    if (heads->arrival_ms == 0 || message->arrival_ms < heads->arrival_ms)
        heads->arrival_ms = message->arrival_ms;
}

static struct heads heads_of(struct queue *queue)
{
    struct heads heads = {0};
    backlog_for_each(own, &queue->backlog) {
        const struct lane *lane = lane_with_head(own);
        heads.digest = heads.digest * DIGEST_FACTOR + (lane ? lane_lowest(lane) + 1 : 0);
        const struct entry *head = lane ? lane_peek(lane) : NULL;
        if (head)
            note_arrival(&heads, head->message);
        else if (lane)
            heads.cold_count++;
    }
    return heads;
}

static void remember(struct queue *queue, const struct heads *heads)
{
    queue->dating.heads = heads->digest;
    queue->dating.arrival_ms = heads->arrival_ms;
    queue->dating.taken_ms = queue->broker->clock->now_ms;
}

static void call_next(struct broker *broker)
{
    struct dater *dater = &broker->dater;
    if (dater->reading_count < READINGS_MAX && !list_is_empty(&dater->line))
        timer_start(&broker->timers, &dater->next, broker->clock->now_ms);
}

void dating_cancel(struct queue *queue)
{
    struct head_reading *reading = queue->dating.reading;
    list_remove(&queue->dating.link);
    if (!reading)
        return;
    for (size_t i = 0; i < reading->probe_count; i++)
        if (reading->probes[i].fetch)
            store_fetch_cancel(reading->probes[i].fetch);
    free(reading);
    queue->dating.reading = NULL;
    queue->broker->dater.reading_count--;
    call_next(queue->broker);
}

/* After a failure the age stays unknown. It is the consumers' reading that reports damage. */
static void on_fetched(void *context, const struct fetch_result *result)
{
    struct probe *probe = context;
    struct head_reading *reading = probe->reading;
    const struct fetched_message *head = fetched_messages_first(result->messages);
    probe->fetch = NULL;
    if (head) {
        note_arrival(&reading->heads, head->message);
        if (--reading->heads.cold_count > 0)
            return;
        remember(reading->queue, &reading->heads);
    }
    dating_cancel(reading->queue);
}

static void add_probe(struct head_reading *reading, const struct lane *lane)
{
    struct probe *probe = &reading->probes[reading->probe_count++];
    struct fetch_request request = {
        .lane = lane->stored,
        .numbers = &lane->cold,
        .below = lane_lowest(lane) + 1,
        .limit_bytes = 1,
        .takes_oversized = true,
        .cuts_bodies = true,
        .done = on_fetched,
        .context = probe,
    };
    *probe = (struct probe){reading, store_fetch(lane->queue->broker->store, &request)};
}

static void begin_reading(struct queue *queue)
{
    struct heads heads = heads_of(queue);
    if (heads.cold_count == 0)
        return;
    struct head_reading *reading =
        memory_alloc(sizeof *reading + heads.cold_count * sizeof(struct probe));
    *reading = (struct head_reading){.queue = queue, .heads = heads};
    queue->dating.reading = reading;
    queue->broker->dater.reading_count++;
    backlog_for_each(own, &queue->backlog) {
        const struct lane *lane = lane_with_head(own);
        if (lane && !lane_peek(lane))
            add_probe(reading, lane);
    }
}

static void on_next(struct timer *timer)
{
    struct broker *broker = CONTAINER_OF(timer, struct broker, dater.next);
    struct dater *dater = &broker->dater;
    for (size_t left = READINGS_MAX - dater->reading_count;
         left > 0 && !list_is_empty(&dater->line); left--)
        begin_reading(LIST_POP(&dater->line, struct queue, dating.link));
    if (dater->reading_count == 0 && !list_is_empty(&dater->line))
        timer_start(&broker->timers, timer, broker->clock->now_ms + 1);
}

void dater_init(struct dater *dater)
{
    *dater = (struct dater){.next.fire = on_next};
    list_init(&dater->line);
}

uint64_t dating_oldest_ms(struct queue *queue)
{
    if (queue->stream)
        return queue_ready_count(queue) > 0 ? store_lane_earliest_ms(queue->stream->lane) : 0;
    struct dating *dating = &queue->dating;
    struct broker *broker = queue->broker;
    struct heads heads = heads_of(queue);
    if (heads.cold_count == 0)
        remember(queue, &heads);
    if (dating->heads == heads.digest ||
        (dating->arrival_ms > 0 && broker->clock->now_ms < dating->taken_ms + READING_LIFE_MS))
        return dating->arrival_ms;
    if (!dating->reading && !list_is_linked(&dating->link)) {
        list_append(&broker->dater.line, &dating->link);
        call_next(broker);
    }
    return 0;
}

bool dating_hurry(struct queue *queue)
{
    struct list *link = &queue->dating.link;
    if (!list_is_linked(link))
        return queue->dating.reading != NULL;
    list_remove(link);
    list_insert_after(&queue->broker->dater.line, link);
    return true;
}
