/* Looking at any part of a queue, which stays as it is. */
#include <inttypes.h>

#include "admin/endpoints.h"
#include "admin/exhibit.h"
#include "admin/message_json.h"
#include "admin/pace.h"
#include "admin/queue_access.h"
#include "http/response.h"

enum {
    USUAL_COUNT = 20,
    USUAL_BODY_BYTES = 50000,
    BODY_MAX_BYTES = MIB,
};

/* The answer outlasts the task that gathers it. */
struct page {
    struct http_stream stream;
    struct exhibit exhibit;
    uint64_t total;
    uint64_t offset;
    bool has_opened;
};

struct peek {
    struct api_task task;
    struct browser browser;
    struct page *page; /* NULL once it is being sent */
    uint64_t wanted_count;
};

static bool produce(struct http_stream *stream, const struct login *login, struct buffer *part)
{
    (void)login;
    struct page *page = CONTAINER_OF(stream, struct page, stream);
    if (!page->has_opened) {
        json_put_opening(part, NULL, '{');
        json_put_number(part, "total", page->total);
        json_put_number(part, "offset", page->offset);
        json_put_opening(part, "items", '[');
        page->has_opened = true;
    }
    if (exhibit_put_some(&page->exhibit, part))
        return true;
    put_bytes(part, SLICE("]}"));
    return false;
}

static void free_page(struct http_stream *stream)
{
    struct page *page = CONTAINER_OF(stream, struct page, stream);
    exhibit_free(&page->exhibit);
    free(page);
}

/* A slow client must not keep a huge message in memory for the sake of its first bytes. */
static struct message *with_body_cut(struct message *message, size_t max_bytes)
{
    if (message->body_size <= max_bytes)
        return message_ref(message);
    struct message *cut =
        memory_check(message_new(message_exchange(message), message_routing_key(message),
                                 message_properties(message), max_bytes));
    slice_copy(message_body_space(cut), slice_of(message_body(message).data, max_bytes));
    cut->has_died = message->has_died;
    return cut;
}

static void add_item(struct exhibit *exhibit, const struct sighting *sighting)
{
    const struct queue *queue = sighting->lane->queue;
    uint64_t wall_ms = queue->broker->clock->wall_ms;
    struct message_id id = sighting_id(sighting);
    struct delivery delivery = sighting_as_delivery(sighting);
    delivery.entry.message = with_body_cut(sighting->message, exhibit->body_max_bytes);
    struct buffer *json = exhibit_add(exhibit, &delivery);
    json_put_message_id(json, "id", &id);
    json_put_number(json, "age_ms", wall_ms - MIN(wall_ms, id.arrival_ms));
    json_put_flag(json, "dead_lettered", sighting->message->has_died);
    if (queue->stream)
        json_put_number(json, "stream_offset", id.number);
    message_unref(delivery.entry.message);
}

static enum browse_result gather(struct peek *peek, struct admin *admin)
{
    struct exhibit *exhibit = &peek->page->exhibit;
    for (struct pace pace = pace_begin(admin); pace_allows(&pace);) {
        if (peek->wanted_count == 0 || exhibit_is_full(exhibit))
            return BROWSE_END;
        struct sighting sighting;
        peek->browser.reach = peek->wanted_count;
        enum browse_result result = browser_next(&peek->browser, &sighting);
        if (result == BROWSE_FOUND) {
            add_item(exhibit, &sighting);
            browser_pass(&peek->browser, &sighting);
            peek->wanted_count--;
        } else if (result != BROWSE_BUSY) {
            return result;
        }
    }
    return BROWSE_BUSY;
}

static void resume(struct api_task *task, struct api_call *call)
{
    struct peek *peek = CONTAINER_OF(task, struct peek, task);
    const struct view *view = &peek->browser.view;
    if (!api_find_readable_queue(call, view->queue))
        return;
    enum browse_result result = gather(peek, call->admin);
    if (result == BROWSE_BUSY) {
        api_yield(call, task);
    } else if (result == BROWSE_LATER) {
        api_wait(call, task);
    } else if (result == BROWSE_UNREADABLE) {
        api_refuse_unreadable(call, view->queue, view->error.message);
    } else {
        http_advance(call->http, &peek->page->stream);
        peek->page = NULL;
    }
}

static void free_peek(struct api_task *task)
{
    struct peek *peek = CONTAINER_OF(task, struct peek, task);
    browser_free(&peek->browser);
    if (peek->page)
        free_page(&peek->page->stream);
    free(peek);
}

struct query {
    uint64_t offset;
    uint64_t count;
    uint64_t body_max_bytes;
};

static bool read_query(const struct api_call *call, struct query *query, struct error *error)
{
    *query = (struct query){0, USUAL_COUNT, USUAL_BODY_BYTES};
    return api_query_number(call, "offset", &query->offset, error) &&
           api_query_number(call, "truncate", &query->body_max_bytes, error) &&
           api_query_number(call, "count", &query->count, error) &&
           (query->count <= EXHIBIT_COUNT_MAX ||
            error_set(error, "count is %" PRIu64 ", and the limit is %d", query->count,
                      EXHIBIT_COUNT_MAX));
}

static void begin_peek(struct api_call *call)
{
    struct queue *queue = api_find_readable_queue(call, NULL);
    struct query query;
    struct error error;
    struct exhibit exhibit;
    if (!queue)
        return;
    if (!read_query(call, &query, &error)) {
        api_refuse_for(call, &error);
        return;
    }
    if (!exhibit_init(&exhibit, call))
        return;
    exhibit.body_max_bytes = MIN(query.body_max_bytes, (uint64_t)BODY_MAX_BYTES);
    exhibit.keeps_characters_whole = true;

    struct peek *peek = memory_alloc(sizeof *peek);
    *peek = (struct peek){.task = {.resume = resume, .free = free_peek},
                          .page = memory_alloc(sizeof *peek->page),
                          .wanted_count = query.count};
    *peek->page = (struct page){
        .stream = {.produce = produce,
                   .free = free_page,
                   .status = HTTP_OK,
                   .content_type = "application/json"},
        .exhibit = exhibit,
        .total = queue_ready_count(queue),
        .offset = query.offset,
    };
    api_task_init(&peek->task, call);
    browser_init(&peek->browser, queue, &peek->task.waiter, exhibit.body_max_bytes);
    browser_add_all(&peek->browser);
    peek->browser.skip_count = query.offset;
    api_yield(call, &peek->task);
}

const struct endpoint peek_endpoints[] = {
    {"GET", "/api/queues/{vhost}/{name}/messages", begin_peek, .access = HTTP_FOR_MANAGERS},
    {0},
};
