#include "admin/queue_metrics.h"

#include "admin/survey.h"
#include "base/series.h"

#define FIGURE(member) offsetof(struct queue_sample, figures.member)
#define STUCK_NAME "stoatmq_queue_stuck"

/* The queues without series of their own are summed up for gauges, but not for counters: that sum
 * would fall whenever one of them is deleted or gets its own. */
static const struct family {
    const char *name;
    const char *help;
    size_t offset;
    bool is_counter;
} families[] = {
    {"rabbitmq_queue_messages", "Ready and unacknowledged.", FIGURE(message_count), false},
    {"rabbitmq_queue_messages_ready", "Ready for delivery.", FIGURE(ready_count), false},
    {"rabbitmq_queue_messages_unacked", "Not yet acknowledged.", FIGURE(unacked_count), false},
    {"rabbitmq_queue_messages_bytes", "Bodies of both kinds.", FIGURE(message_bytes), false},
    {"rabbitmq_queue_messages_ready_bytes", "Ready bodies.", FIGURE(ready_bytes), false},
    {"rabbitmq_queue_messages_unacked_bytes", "Unacknowledged bodies.", FIGURE(unacked_bytes),
     false},
    {"rabbitmq_queue_consumers", "Consumers, routes included.", FIGURE(consumer_count), false},
    {"stoatmq_queue_messages_delayed", "Not due yet.", FIGURE(delayed_count), false},
    {"stoatmq_queue_oldest_message_age_seconds", "The age of the oldest ready message.",
     offsetof(struct queue_sample, oldest_age_ms), false},
    {"rabbitmq_queue_messages_published_total", "Messages that entered.", FIGURE(traffic.published),
     true},
    {"stoatmq_queue_messages_delivered_total", "Deliveries to consumers.",
     FIGURE(traffic.delivered), true},
    {"rabbitmq_queue_messages_redelivered_total", "Redeliveries.", FIGURE(traffic.redelivered),
     true},
    {"rabbitmq_queue_messages_acked_total", "Acknowledgements.", FIGURE(traffic.acknowledged),
     true},
};

static uint64_t weight_of(const struct queue_sample *sample)
{
    const struct queue_figures *figures = &sample->figures;
    return figures->message_count + figures->delayed_count + figures->dying_count;
}

/* Among equals the older stays, so that series don't come and go. */
static bool yields_to(const struct queue_sample *a, const struct queue_sample *b)
{
    return weight_of(a) != weight_of(b) ? weight_of(a) < weight_of(b) : a->id > b->id;
}

static void heap_push(struct queue_metrics *metrics, struct queue_sample *sample)
{
    struct queue_sample **heap = metrics->heap;
    size_t at = metrics->count++;
    for (; at > 0 && yields_to(sample, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = sample;
}

static struct queue_sample *heap_pop(struct queue_metrics *metrics)
{
    struct queue_sample **heap = metrics->heap;
    struct queue_sample *first = heap[0];
    struct queue_sample *last = heap[--metrics->count];
    size_t at = 0;
    for (size_t child = 1; child < metrics->count; at = child, child = 2 * at + 1) {
        child += child + 1 < metrics->count && yields_to(heap[child + 1], heap[child]);
        if (!yields_to(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static void add_to_others(struct queue_metrics *metrics, const struct queue_sample *sample)
{
    queue_figures_add(&metrics->others.figures, &sample->figures);
    metrics->others.oldest_age_ms = MAX(metrics->others.oldest_age_ms, sample->oldest_age_ms);
}

static void free_sample(struct queue_sample *sample)
{
    buffer_free(&sample->labels);
    free(sample);
}

static void keep(struct queue_metrics *metrics, struct queue_sample model,
                 const struct queue *queue)
{
    if (!metrics->heap)
        metrics->heap = memory_alloc(metrics->limit * sizeof(struct queue_sample *));
    if (metrics->count == metrics->limit) {
        struct queue_sample *emptiest = heap_pop(metrics);
        add_to_others(metrics, emptiest);
        free_sample(emptiest);
    }
    struct queue_sample *sample = memory_alloc(sizeof *sample);
    *sample = model;
    series_put_label(&sample->labels, "vhost", queue->vhost->name);
    series_put_label(&sample->labels, "queue", queue->name);
    heap_push(metrics, sample);
}

/* An exclusive queue would leave a dead series behind with each connection. A stream's oldest
 * message is meant to be old. */
void queue_metrics_add(struct queue_metrics *metrics, struct queue *queue)
{
    struct queue_sample sample = {.figures = queue_figures(queue),
                                  .stuck_reason = queue_stuck_reason(queue),
                                  .id = queue->destination.id};
    if (!queue->stream)
        queue_oldest_age_ms(queue, &sample.oldest_age_ms);
    metrics->queue_count++;
    metrics->stuck_counts[sample.stuck_reason]++;
    bool has_place = metrics->count < metrics->limit ||
                     (metrics->count > 0 && yields_to(metrics->heap[0], &sample));
    if (has_place && !queue->owner)
        keep(metrics, sample, queue);
    else
        add_to_others(metrics, &sample);
}

void queue_metrics_free(struct queue_metrics *metrics)
{
    for (size_t i = 0; i < metrics->count; i++)
        free_sample(metrics->heap[i]);
    free(metrics->heap);
}

static void put_sample(struct buffer *text, const struct family *family,
                       const struct queue_sample *sample)
{
    uint64_t value;
    memcpy(&value, (const uint8_t *)sample + family->offset, sizeof value);
    series_put_plain(text, family->name, buffer_slice(&sample->labels), value);
}

static void put_stuck(struct buffer *text, const char *name, struct slice labels,
                      enum stuck_reason reason, uint64_t value)
{
    struct buffer all = {0};
    put_bytes(&all, labels);
    series_put_label(&all, "reason", slice_of_text(stuck_reason_name(reason)));
    series_put(text, name, buffer_slice(&all), value);
    buffer_free(&all);
}

static void put_counts(struct buffer *text, const struct queue_metrics *metrics)
{
    series_put_plain_head(text, "rabbitmq_queues", "Queues and streams.");
    series_put(text, "rabbitmq_queues", SLICE(""), metrics->queue_count);
    series_put_plain_head(text, "stoatmq_stuck_queues", "Queues that aren't draining, by reason.");
    for (enum stuck_reason reason = NOT_STUCK + 1; reason < STUCK_REASON_COUNT; reason++)
        put_stuck(text, "stoatmq_stuck_queues", SLICE(""), reason, metrics->stuck_counts[reason]);
}

static void begin_family(struct buffer *text, const struct family *family,
                         const struct queue_metrics *metrics)
{
    series_put_plain_head(text, family->name, family->help);
    if (!family->is_counter)
        put_sample(text, family, &metrics->others);
}

/* After the table's families comes that of the reasons. */
bool queue_metrics_put_next(struct buffer *text, struct queue_metrics *metrics)
{
    const struct family *family =
        metrics->family < COUNT_OF(families) ? &families[metrics->family] : NULL;
    if (metrics->written_count == 0 && family)
        begin_family(text, family, metrics);
    else if (metrics->written_count == 0)
        series_put_plain_head(text, STUCK_NAME, "1 while it isn't draining for that reason.");

    if (metrics->written_count < metrics->count) {
        const struct queue_sample *sample = metrics->heap[metrics->written_count++];
        if (family)
            put_sample(text, family, sample);
        else if (sample->stuck_reason != NOT_STUCK)
            put_stuck(text, STUCK_NAME, buffer_slice(&sample->labels), sample->stuck_reason, 1);
        return true;
    }
    metrics->family++;
    metrics->written_count = 0;
    if (!family)
        put_counts(text, metrics);
    return family != NULL;
}
