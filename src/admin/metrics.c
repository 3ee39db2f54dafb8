#include "admin/metrics.h"

#include "admin/broker_metrics.h"
#include "admin/queue_metrics.h"
#include "admin/stomp_metrics.h"
#include "admin/survey.h"
#include "base/decimal.h"
#include "base/series.h"
#include "http/response.h"

enum {
    SCRAPES_MAX = 8, /* at a time */
    /* Queues with series of their own. */
    NAMED_QUEUES_DEFAULT = 1000,
    NAMED_QUEUES_MAX = 10000,
};

struct scrape {
    struct http_stream stream;
    struct admin *admin;
    bool is_dated;
    struct survey dating;
    struct survey counting;
    struct queue_metrics queues;
};

static void put_the_rest(struct buffer *text, const struct admin *admin)
{
    broker_metrics_put(text, admin);
    if (admin->stomp)
        stomp_metrics_put(text, admin->stomp);
    if (admin->hooks.put_metrics)
        admin->hooks.put_metrics(admin->hooks.context, text);
}

static bool produce(struct http_stream *stream, const struct login *login, struct buffer *part)
{
    (void)login;
    struct scrape *scrape = CONTAINER_OF(stream, struct scrape, stream);
    struct pace pace = pace_begin(scrape->admin);
    scrape->is_dated = scrape->is_dated || survey_date(&scrape->dating, NULL, &pace);
    if (!scrape->is_dated)
        return true;
    for (struct queue *queue; (queue = survey_next(&scrape->counting, NULL, &pace));)
        queue_metrics_add(&scrape->queues, queue);
    while (scrape->counting.walk.is_over && part->size < PART_MAX_BYTES && pace_allows(&pace)) {
        if (!queue_metrics_put_next(part, &scrape->queues)) {
            put_the_rest(part, scrape->admin);
            return false;
        }
    }
    return true;
}

static void free_scrape(struct http_stream *stream)
{
    struct scrape *scrape = CONTAINER_OF(stream, struct scrape, stream);
    scrape->admin->scrape_count--;
    queue_metrics_free(&scrape->queues);
    free(scrape);
}

static bool read_limit(const struct http_request *request, uint64_t *limit)
{
    struct buffer text = {0};
    http_put_parameter(&text, request, "queues");
    *limit = NAMED_QUEUES_DEFAULT;
    bool ok = text.size == 0 || decimal_parse_clamped(buffer_slice(&text), limit);
    buffer_free(&text);
    return ok && *limit <= NAMED_QUEUES_MAX;
}

void admin_metrics(void *context, struct http_call *call)
{
    struct admin *admin = context;
    uint64_t limit;
    if (!read_limit(call->request, &limit)) {
        http_refuse(call, HTTP_BAD_REQUEST, "queues must be a whole number from 0 to 10000");
        return;
    }
    if (admin->scrape_count == SCRAPES_MAX) {
        http_refuse(call, HTTP_UNAVAILABLE, "too many scrapes are under way");
        return;
    }
    admin->scrape_count++;
    struct scrape *scrape = memory_alloc(sizeof *scrape);
    *scrape = (struct scrape){
        .stream = {produce, free_scrape, HTTP_OK, SERIES_CONTENT_TYPE, false},
        .admin = admin,
        .dating = survey_begin(admin, NULL),
        .counting = survey_begin(admin, NULL),
        .queues.limit = limit,
    };
    http_advance(call, &scrape->stream);
}
