#include "store/fetch.h"

#include <errno.h>

#include "message/properties.h"

enum {
    /* Bounds what the loop copies for one read. */
    WANTED_RANGES_MAX = 4096,
    OPEN_SPANS_MAX = 4096,
    /* A large body comes in steps, so that other lanes get their turn. */
    BODY_STEP_BYTES = 4 * MIB,
};

struct store_fetch {
    struct job job;
    struct fetcher *fetcher;
    struct list link;
    struct fetch_request request; /* `done` is NULL once it is cancelled */
    _Atomic bool is_cancelled;    /* so that the job reads nothing */
    struct segment *segment;
    log_position written_when; /* all that it wants is written once the log is, up to here */

    /* The job's. */
    struct lane_read read;
    struct fetched_messages messages;
    size_t limit_bytes;
    size_t body_max_bytes;
    bool takes_oversized;
    size_t room_bytes;
    bool is_next_oversized;
    uint64_t body_lane; /* not 0 while the last message lacks its body */
    uint64_t next_chunk;
    size_t body_filled;
    bool failed;
    struct error error;
};

static bool spend(struct store_fetch *fetch, size_t bytes)
{
    fetch->room_bytes -= MIN(fetch->room_bytes, bytes);
    return fetch->room_bytes > 0;
}

static bool take_message(struct lane_read *read, uint64_t number, const struct record *record)
{
    struct store_fetch *fetch = CONTAINER_OF(read, struct store_fetch, read);
    struct message_record stored;
    message_record_read(record->payload, &stored);
    bool is_first = fetched_messages_count(&fetch->messages) == 0;
    size_t body_size = MIN(stored.body_size, fetch->body_max_bytes);
    if (body_size + stored.properties.size > fetch->limit_bytes &&
        !(is_first && fetch->takes_oversized)) {
        fetch->is_next_oversized = true;
        return false;
    }
    if (!properties_validate(stored.properties, &fetch->error)) {
        fetch->failed = true;
        return error_set_code(&fetch->error, STORE_DAMAGED, "a message's properties don't parse");
    }
    struct message *message =
        message_new(stored.exchange, stored.routing_key, stored.properties, body_size);
    if (!message) {
        fetch->failed = true;
        return error_set_errno(&fetch->error, ENOMEM, "can't load a message");
    }
    message->serial = stored.serial;
    message->arrival_ms = stored.arrival_ms;
    message->due_ms = stored.due_ms;
    message->return_count = stored.return_count;
    message->persistent = stored.persistent;
    message->has_died = stored.has_died;
    message->has_new_key = stored.has_new_key;
    slice_copy(message_body_space(message),
               slice_of(stored.body.data, MIN(stored.body.size, body_size)));
    fetched_messages_push(&fetch->messages,
                          (struct fetched_message){number, message, (uint32_t)stored.body_size});
    fetch->body_lane = body_size > 0 ? stored.body_lane : 0;
    return spend(fetch, message_memory_bytes(message)) && !fetch->body_lane;
}

static bool take_chunk(struct lane_read *read, uint64_t number, const struct record *record)
{
    struct store_fetch *fetch = CONTAINER_OF(read, struct store_fetch, read);
    const struct fetched_message *fetched = fetched_messages_last(&fetch->messages);
    struct message *message = fetched->message;
    struct chunk_record chunk;
    chunk_record_read(record->payload, &chunk);
    if (chunk.body_offset != fetch->body_filled ||
        chunk.bytes.size > fetched->body_size - fetch->body_filled) {
        fetch->failed = true;
        return error_set_code(&fetch->error, STORE_DAMAGED, "a chunk doesn't fit its body");
    }
    chunk.bytes.size = MIN(chunk.bytes.size, message->body_size - fetch->body_filled);
    slice_copy_to(&(uint8_t *){message_body_space(message) + fetch->body_filled}, chunk.bytes);
    fetch->body_filled += chunk.bytes.size;
    fetch->next_chunk = number + 1;
    if (fetch->body_filled == message->body_size)
        fetch->body_lane = 0;
    return spend(fetch, chunk.bytes.size) && fetch->body_lane;
}

static void run_fetch(struct job *job)
{
    struct store_fetch *fetch = CONTAINER_OF(job, struct store_fetch, job);
    struct fetcher *fetcher = fetch->fetcher;
    if (!fetch->is_cancelled &&
        !lane_read_run(&fetch->read, fetcher->writer->layout, &fetcher->cache, &fetch->error))
        fetch->failed = true;
}

static void free_fetch(struct store_fetch *fetch)
{
    while (fetched_messages_count(&fetch->messages) > 0)
        message_unref(fetched_messages_pop_last(&fetch->messages).message);
    fetched_messages_free(&fetch->messages);
    lane_read_free(&fetch->read);
    free(fetch);
}

static const struct extent *extent_of(const struct store_lane *lane, uint64_t number)
{
    return extents_at(&lane->extents, extents_search(&lane->extents, number + 1));
}

/* Tells the read where to look, as far as that is written. */
static void copy_whereabouts(struct store_fetch *fetch, const struct store_lane *lane)
{
    struct lane_read *read = &fetch->read;
    const struct writer *writer = fetch->fetcher->writer;
    const struct segment *segment = fetch->segment;
    uint64_t first = range_set_lowest(&read->wanted);
    log_position hint = first >= lane->hint_number ? lane->hint : 0;

    stretches_clear(&read->stretches);
    spans_clear(&read->open_spans);
    for (size_t i = 0; i < stretches_count(&segment->stretches); i++) {
        struct stretch stretch = *stretches_at(&segment->stretches, i);
        if (position_of(segment->number, stretch.end + stretch.index_size) > writer->written)
            return;
        if (position_of(segment->number, stretch.end) > hint)
            stretches_push(&read->stretches, stretch);
    }
    const struct spans *open =
        segment == writer->segment ? index_builder_spans(&writer->index, lane->id) : NULL;
    if (!open)
        return;
    size_t start = spans_search(open, first + 1);
    for (size_t i = start; i < MIN(spans_count(open), start + OPEN_SPANS_MAX); i++)
        spans_push(&read->open_spans, *spans_at(open, i));
}

static void submit(struct store_fetch *fetch)
{
    struct fetcher *fetcher = fetch->fetcher;
    const struct writer *writer = fetcher->writer;
    struct lane_read *read = &fetch->read;
    const struct store_lane *lane = catalog_find_lane(writer->catalog, read->lane);
    fetch->segment = extent_of(lane, range_set_lowest(&read->wanted))->segment;
    read->segment = fetch->segment->number;
    read->salt = fetch->segment->salt;

    bool is_all_written =
        writer->written >= fetch->written_when || position_segment(writer->written) > read->segment;
    /* An index that is still on its way hides a stretch whose records are there. */
    if (writer->written < position_of(read->segment, fetch->segment->indexed_end)) {
        is_all_written = false;
        fetch->written_when = writer_position(writer);
    }
    if (position_segment(writer->written) < read->segment ||
        fetch->segment->state == SEGMENT_BEING_REPLACED) {
        list_append(&fetcher->parked, &fetch->link);
        return;
    }
    read->written_end = position_segment(writer->written) > read->segment
                            ? UINT32_MAX
                            : position_offset(writer->written);
    read->must_find = is_all_written;
    copy_whereabouts(fetch, lane);
    fetch->segment->readers++;
    fetcher->running_count++;
    fetcher->executor->submit(fetcher->executor, &fetch->job);
}

static void want(struct lane_read *read, const struct store_lane *lane,
                 const struct range_set *wanted, uint64_t below)
{
    uint64_t end = MIN(extent_of(lane, range_set_lowest(wanted))->end, below);
    read->lane = lane->id;
    ranges_clear(&read->wanted.ranges);
    for (size_t i = 0; i < MIN(ranges_count(&wanted->ranges), (size_t)WANTED_RANGES_MAX); i++) {
        struct range range = *ranges_at(&wanted->ranges, i);
        if (range.first >= end)
            break;
        range_set_add(&read->wanted, (struct range){range.first, MIN(range.end, end)});
    }
}

static bool continue_body(struct store_fetch *fetch)
{
    const struct store_lane *body =
        catalog_find_lane(fetch->fetcher->writer->catalog, fetch->body_lane);
    if (!body || fetch->next_chunk >= body->next_number)
        return error_set_code(&fetch->error, STORE_DAMAGED, "a body lacks some of its chunks");
    struct range_set rest = {0};
    range_set_add(&rest, (struct range){fetch->next_chunk, body->next_number});
    want(&fetch->read, body, &rest, UINT64_MAX);
    range_set_free(&rest);
    fetch->read.take = take_chunk;
    fetch->room_bytes = BODY_STEP_BYTES;
    submit(fetch);
    return true;
}

/* What was read before a failure is handed over. The next fetch meets the failure again. */
static void complete(struct store_fetch *fetch)
{
    if (fetch->body_lane)
        message_unref(fetched_messages_pop_last(&fetch->messages).message);
    struct fetch_result result = {&fetch->messages, fetch->read.passed_below,
                                  fetch->is_next_oversized, NULL};
    if (fetched_messages_count(&fetch->messages) == 0 && result.passed_below == 0 &&
        !result.is_next_oversized)
        result.error = &fetch->error;
    fetch->request.done(fetch->request.context, &result);
    free_fetch(fetch);
}

static void finish_fetch(struct job *job)
{
    struct store_fetch *fetch = CONTAINER_OF(job, struct store_fetch, job);
    const struct lane_read *read = &fetch->read;
    fetch->segment->readers--;
    fetch->fetcher->running_count--;
    if (!fetch->request.done) {
        free_fetch(fetch);
        return;
    }
    if (!fetch->failed && !read->has_advanced) {
        list_append(&fetch->fetcher->parked, &fetch->link);
        return;
    }
    struct store_lane *lane = catalog_find_lane(fetch->fetcher->writer->catalog, read->lane);
    if (lane && read->take == take_message && read->last_offset > 0) {
        lane->hint_number = read->last_number;
        lane->hint = position_of(read->segment, read->last_offset);
    }
    if (fetch->failed || !fetch->body_lane || !continue_body(fetch))
        complete(fetch);
}

struct store_fetch *fetcher_start(struct fetcher *fetcher, const struct fetch_request *request)
{
    struct store_fetch *fetch = memory_alloc(sizeof *fetch);
    *fetch = (struct store_fetch){
        .job = {.run = run_fetch, .finish = finish_fetch},
        .fetcher = fetcher,
        .request = *request,
        .written_when = writer_position(fetcher->writer),
        .read = {.since_ms = request->since_ms, .take = take_message},
        .limit_bytes = request->limit_bytes,
        .body_max_bytes = request->cuts_bodies ? request->body_max_bytes : SIZE_MAX,
        .takes_oversized = request->takes_oversized,
        .room_bytes = request->limit_bytes,
    };
    list_init(&fetch->link);
    want(&fetch->read, request->lane, request->numbers, request->below);
    submit(fetch);
    return fetch;
}

void store_fetch_cancel(struct store_fetch *fetch)
{
    fetch->request.done = NULL;
    fetch->is_cancelled = true;
    if (list_is_linked(&fetch->link)) {
        list_remove(&fetch->link);
        free_fetch(fetch);
    }
}

/* What it wants may have been settled while it was parked. */
static void resume(struct store_fetch *fetch)
{
    const struct lane_read *read = &fetch->read;
    const struct store_lane *lane = catalog_find_lane(fetch->fetcher->writer->catalog, read->lane);
    if (lane && range_set_intersects(&lane->live, range_of_one(range_set_lowest(&read->wanted)))) {
        submit(fetch);
        return;
    }
    error_format(&fetch->error, 0, "the message is no longer stored");
    complete(fetch);
}

void fetcher_resume(struct fetcher *fetcher)
{
    struct list parked;
    list_move_all(&parked, &fetcher->parked);
    while (!list_is_empty(&parked)) {
        struct store_fetch *fetch = LIST_POP(&parked, struct store_fetch, link);
        if (fetcher->writer->written >= fetch->written_when)
            resume(fetch);
        else
            list_append(&fetcher->parked, &fetch->link);
    }
}

void fetcher_init(struct fetcher *fetcher, struct writer *writer, struct executor *executor)
{
    *fetcher = (struct fetcher){.writer = writer, .executor = executor};
    index_cache_init(&fetcher->cache);
    list_init(&fetcher->parked);
}

void fetcher_free(struct fetcher *fetcher)
{
    assert(fetcher->running_count == 0 && list_is_empty(&fetcher->parked));
    index_cache_free(&fetcher->cache);
}
