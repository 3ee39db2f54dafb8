/* The queues' series. Only the fullest have their own. All others share one without labels, so
 * that a sum over a gauge is still that of the broker. */
#pragma once

#include "broker/figures.h"

struct queue_sample {
    struct queue_figures figures;
    uint64_t oldest_age_ms;
    enum stuck_reason stuck_reason;
    uint64_t id;
    struct buffer labels;
};

/* Set the first field, and leave the rest zero. */
struct queue_metrics {
    size_t limit;
    struct queue_sample **heap; /* the emptiest first */
    size_t count;
    struct queue_sample others;
    uint64_t queue_count;
    uint64_t stuck_counts[STUCK_REASON_COUNT];

    /* How far the writing is. */
    size_t family;
    size_t written_count;
};

void queue_metrics_free(struct queue_metrics *metrics);
void queue_metrics_add(struct queue_metrics *metrics, struct queue *queue);
/* Once all are added, writes a few lines. Returns false with the last. */
bool queue_metrics_put_next(struct buffer *text, struct queue_metrics *metrics);
