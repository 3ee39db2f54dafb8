#include "admin/listing.h"

#include "admin/columns.h"
#include "admin/listing_query.h"
#include "admin/pace.h"
#include "http/authorization.h"
#include "http/response.h"

enum {
    SOURCES_MAX = 2,
    READY_MADE = SOURCES_MAX, /* the source of a row that has its JSON */
    LARGE_ITEM_BYTES = 4 * KIB,
};

/* Behind the places come the key, and any JSON. */
struct row {
    uint32_t key_size;
    uint32_t json_size;
    uint8_t source;
    uint8_t place_count;
    struct map_place places[];
};

DEFINE_DEQUE(row_offsets, size_t);

struct listing {
    struct http_stream stream;
    struct admin *admin;
    struct listing_query query;
    struct source {
        const struct collection *collection;
        struct walk walk;
    } sources[SOURCES_MAX];
    size_t source_count;
    size_t walked_count;

    struct buffer rows;
    struct row_offsets heap;
    struct buffer json; /* of one item */
    uint64_t total_count;
    uint64_t filtered_count;
    uint64_t popped_count;
    uint64_t written_count;
    bool has_given_up; /* on the pattern */
    bool has_opened;
};

bool listing_may_see(const struct login *login, const struct vhost *vhost)
{
    return http_has_access(login, HTTP_FOR_ADMINISTRATORS) || api_may_enter(login, vhost);
}

bool listing_may_know_of(const struct login *login, const struct vhost *vhost)
{
    return http_has_access(login, HTTP_FOR_MONITORS) || api_may_enter(login, vhost);
}

bool listing_shows_all(const struct login *login, void *const path[])
{
    (void)login, (void)path;
    return true;
}

static struct row *row_at(const struct listing *listing, size_t offset)
{
    return (struct row *)(listing->rows.data + offset);
}

static struct slice key_of(const struct row *row)
{
    return slice_of(row->places + row->place_count, row->key_size);
}

static bool comes_before(const struct listing *listing, size_t a, size_t b)
{
    int order = slice_compare(key_of(row_at(listing, a)), key_of(row_at(listing, b)));
    return (order != 0 ? order < 0 : a < b) != listing->query.is_reversed;
}

static void heap_push(struct listing *listing, size_t offset)
{
    size_t at = row_offsets_count(&listing->heap);
    row_offsets_push(&listing->heap, offset);
    size_t *heap = row_offsets_first(&listing->heap);
    for (; at > 0 && comes_before(listing, offset, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = offset;
}

static const struct row *heap_pop(struct listing *listing)
{
    size_t *heap = row_offsets_at(&listing->heap, 0);
    size_t first = heap[0];
    size_t last = row_offsets_pop_last(&listing->heap);
    size_t count = row_offsets_count(&listing->heap);
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && comes_before(listing, heap[child + 1], heap[child]);
        if (!comes_before(listing, heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return row_at(listing, first);
}

static bool passes_filter(struct listing *listing, struct label label)
{
    listing->total_count++;
    if (!listing->query.filter || listing->has_given_up)
        return !listing->has_given_up;
    enum regex_outcome outcome = regex_try(listing->query.filter, label.name);
    listing->has_given_up = outcome == REGEX_GAVE_UP;
    return outcome == REGEX_MATCHED;
}

static void add_row(struct listing *listing, size_t source, struct label label, struct slice json,
                    void *const path[])
{
    struct buffer *rows = &listing->rows;
    size_t offset = rows->size;
    struct row row = {.source = (uint8_t)source};
    buffer_extend(rows, sizeof row);
    if (source != READY_MADE) {
        const struct walk *walk = &listing->sources[source].walk;
        row.place_count = (uint8_t)walk_depth(walk->levels);
        put_bytes(rows, slice_of(walk->places, row.place_count * sizeof *walk->places));
    }
    size_t key_offset = rows->size;
    listing_query_put_key(&listing->query, rows, label, json);
    if (source != READY_MADE && listing->sources[source].collection->put_order) {
        put_u8(rows, 0);
        listing->sources[source].collection->put_order(rows, path);
    }
    row.key_size = (uint32_t)(rows->size - key_offset);
    row.json_size = source == READY_MADE ? (uint32_t)json.size : 0;
    put_bytes(rows, slice_of(json.data, row.json_size));
    buffer_extend(rows, -rows->size % _Alignof(struct row)); /* so that the next is aligned */
    *row_at(listing, offset) = row;
    heap_push(listing, offset);
    listing->filtered_count++;
}

static struct slice render(struct listing *listing, const struct collection *collection,
                           void *const path[])
{
    listing->json.size = 0;
    collection->put(&listing->json, path);
    return buffer_slice(&listing->json);
}

static void gather(struct listing *listing, const struct login *login)
{
    struct source *source = &listing->sources[listing->walked_count];
    const struct collection *collection = source->collection;
    void *path[WALK_DEPTH_MAX];
    if (!walk_step(&source->walk, listing->admin, path)) {
        listing->walked_count += source->walk.is_over;
        return;
    }
    if (!(collection->is_shown ? collection->is_shown(login, path)
                               : listing_may_see(login, path[0])))
        return;
    if (collection->expand) {
        collection->expand(listing, path);
        return;
    }
    struct label label = collection->label(path);
    bool needs_json = listing_query_sorts_by_column(&listing->query);
    if (passes_filter(listing, label))
        add_row(listing, listing->walked_count, label,
                needs_json ? render(listing, collection, path) : SLICE(""), path);
}

/* Empty if the item has gone meanwhile. */
static struct slice json_of(struct listing *listing, const struct row *row)
{
    if (row->source == READY_MADE)
        return slice_of(key_of(row).data + row->key_size, row->json_size);
    const struct collection *collection = listing->sources[row->source].collection;
    void *path[WALK_DEPTH_MAX];
    size_t found =
        walk_follow(listing->admin, collection->levels, row->places, row->place_count, path);
    return found == row->place_count ? render(listing, collection, path) : SLICE("");
}

static uint64_t page_count(const struct listing *listing)
{
    return (listing->filtered_count + listing->query.page_size - 1) / listing->query.page_size;
}

static void write_next(struct listing *listing, struct buffer *part)
{
    const struct listing_query *query = &listing->query;
    const struct row *row = heap_pop(listing);
    if (++listing->popped_count <= (MAX(query->page, 1) - 1) * query->page_size)
        return;
    struct slice json = json_of(listing, row);
    if (json.size == 0)
        return;
    /* Within a part, columns_put sees the item before, and puts the comma itself. */
    if (listing->written_count++ > 0 && part->size == 0)
        put_u8(part, ',');
    columns_put(part, json, buffer_slice(&query->columns));
}

static bool has_rows_left(const struct listing *listing)
{
    const struct listing_query *query = &listing->query;
    return listing->popped_count < listing->filtered_count &&
           (query->page == 0 || listing->popped_count < query->page * query->page_size);
}

static void put_end(const struct listing *listing, struct buffer *part)
{
    put_u8(part, ']');
    if (listing->query.page == 0)
        return;
    json_put_number(part, "item_count", listing->written_count);
    json_put_number(part, "filtered_count", listing->filtered_count);
    json_put_number(part, "total_count", listing->total_count);
    json_put_number(part, "page", listing->query.page);
    json_put_number(part, "page_size", listing->query.page_size);
    json_put_number(part, "page_count", page_count(listing));
    put_u8(part, '}');
}

/* A client chooses how large an item is, and what a pattern costs. */
static void weigh_step(struct listing *listing, struct pace *pace, bool has_tried_pattern)
{
    if (has_tried_pattern || listing->json.size > LARGE_ITEM_BYTES)
        pace_note_long_step(pace);
    listing->json.size = 0;
}

static const char *find_fault(const struct listing *listing)
{
    if (listing->has_given_up)
        return "name is a regular expression that takes too long; use a simpler one";
    bool is_past_end = listing->query.page > 1 && listing->query.page > page_count(listing);
    return is_past_end ? "page_out_of_range" : NULL;
}

static bool produce(struct http_stream *stream, const struct login *login, struct buffer *part)
{
    struct listing *listing = CONTAINER_OF(stream, struct listing, stream);
    struct pace pace = pace_begin(listing->admin);
    while (listing->walked_count < listing->source_count && !listing->has_given_up) {
        if (!pace_allows(&pace))
            return true;
        gather(listing, login);
        weigh_step(listing, &pace, listing->query.is_regex);
    }
    const char *fault = find_fault(listing);
    if (fault) {
        stream->status = HTTP_BAD_REQUEST;
        api_put_refusal(part, stream->status, fault);
        return false;
    }
    if (!listing->has_opened)
        put_bytes(part, listing->query.page > 0 ? SLICE("{\"items\":[") : SLICE("["));
    listing->has_opened = true;
    while (has_rows_left(listing)) {
        if (part->size >= PART_MAX_BYTES || !pace_allows(&pace))
            return true;
        write_next(listing, part);
        weigh_step(listing, &pace, false);
    }
    put_end(listing, part);
    return false;
}

static void free_listing(struct http_stream *stream)
{
    struct listing *listing = CONTAINER_OF(stream, struct listing, stream);
    listing->admin->listing_count--;
    listing_query_free(&listing->query);
    buffer_free(&listing->rows);
    buffer_free(&listing->json);
    row_offsets_free(&listing->heap);
    free(listing);
}

bool listing_take_slot(struct api_call *call)
{
    if (call->admin->listing_count == LISTINGS_MAX) {
        api_refuse(call, HTTP_UNAVAILABLE, "%d lists are being sent already", LISTINGS_MAX);
        return false;
    }
    call->admin->listing_count++;
    return true;
}

struct listing *listing_new(struct api_call *call)
{
    if (!listing_take_slot(call))
        return NULL;
    struct listing *listing = memory_alloc(sizeof *listing);
    *listing =
        (struct listing){.stream = {produce, free_listing, HTTP_OK, "application/json", false},
                         .admin = call->admin};
    struct error error;
    if (listing_query_read(&listing->query, call, &error))
        return listing;
    api_refuse(call, HTTP_BAD_REQUEST, "%s", error.message);
    free_listing(&listing->stream);
    return NULL;
}

void listing_add(struct listing *listing, struct label label, struct buffer *json)
{
    if (passes_filter(listing, label))
        add_row(listing, READY_MADE, label, buffer_slice(json), NULL);
    buffer_free(json);
}

void listing_add_all(struct listing *listing, const struct api_call *call,
                     const struct collection *collection, size_t pin_count)
{
    assert(listing->source_count < SOURCES_MAX);
    listing->sources[listing->source_count++] = (struct source){
        collection, walk_begin(call->admin, collection->levels, call->names, pin_count)};
}

void listing_answer(struct listing *listing, struct api_call *call)
{
    http_advance(call->http, &listing->stream);
}

void listing_answer_with(struct api_call *call, const struct collection *collection)
{
    struct listing *listing = listing_new(call);
    if (!listing)
        return;
    listing_add_all(listing, call, collection, call->name_count);
    listing_answer(listing, call);
}
