/* Each change to the store: a record for the log, and the same effect on the catalog that
 * replaying the record would have. */
#include "store/internal.h"

enum {
    /* Bodies above this are cut into chunks of it, so that a record fits the smallest segment. */
    CHUNK_BYTES = 256 * KIB,
    FIELDS_SIZE_BOUND = 3 * VARINT_MAX_BYTES,
};

static log_position request_commit(struct store *store)
{
    return store->writer.sync_wanted = writer_position(&store->writer);
}

void store_group_begin(struct store *store)
{
    writer_begin_group(&store->writer);
}

void store_group_end(struct store *store)
{
    writer_end_group(&store->writer);
}

uint64_t store_new_id(struct store *store)
{
    return ++store->catalog.last_id;
}

void store_update(struct store *store, const struct stored_definition *definition)
{
    struct define_record record = {definition->id, definition->kind, definition->bytes};
    size_t size_bound = FIELDS_SIZE_BOUND + record.bytes.size;
    define_record_put(writer_begin_record(&store->writer, RECORD_DEFINE, size_bound), &record);
    writer_end_record(&store->writer);
    catalog_define(&store->catalog, &record);
}

void store_amend(struct store *store, uint64_t id, struct slice bytes)
{
    struct buffer *out =
        writer_begin_record(&store->writer, RECORD_AMEND, FIELDS_SIZE_BOUND + bytes.size);
    put_varint(out, id);
    put_bytes(out, bytes);
    writer_end_record(&store->writer);
    bool is_defined = catalog_amend(&store->catalog, id, bytes);
    assert(is_defined);
}

log_position store_define(struct store *store, const struct stored_definition *definition)
{
    store_update(store, definition);
    store->upkeep.changes++;
    return request_commit(store);
}

log_position store_undefine(struct store *store, uint64_t id)
{
    put_varint(writer_begin_record(&store->writer, RECORD_UNDEFINE, FIELDS_SIZE_BOUND), id);
    writer_end_record(&store->writer);
    catalog_undefine(&store->catalog, id);
    store->upkeep.changes++;
    return request_commit(store);
}

static void enter(struct store *store, struct store_target target, const struct index_item *item)
{
    index_builder_add(&store->writer.index, (struct place){target.lane->id, target.number}, item);
    store_lane_add(target.lane, target.number, item->body_size, item->arrival_ms,
                   store->writer.segment);
}

static struct store_lane *append_chunks(struct store *store, struct slice body, bool is_durable)
{
    unsigned index = LANE_INDEX_BODY | (is_durable ? 0 : LANE_VOLATILE);
    struct store_lane *lane =
        catalog_open_lane(&store->catalog, lane_id_of(store_new_id(store), index));
    for (struct reader rest = reader_of(body); rest.left > 0;) {
        struct chunk_record chunk = {{lane->id, lane->next_number}, body.size - rest.left, {0}};
        chunk.bytes = read_bytes(&rest, MIN(rest.left, (size_t)CHUNK_BYTES));
        size_t size_bound = FIELDS_SIZE_BOUND + chunk.bytes.size;
        chunk_record_put(writer_begin_record(&store->writer, RECORD_CHUNK, size_bound), &chunk);
        struct index_item item = writer_end_record(&store->writer);
        item.body_size = chunk.bytes.size;
        enter(store, (struct store_target){lane, chunk.place.number}, &item);
    }
    return lane;
}

log_position store_append(struct store *store, const struct message *message,
                          const struct store_target *targets, size_t target_count)
{
    assert(target_count > 0);
    bool is_durable = false;
    store->places.size = 0;
    for (size_t i = 0; i < target_count; i++) {
        place_put(&store->places, (struct place){targets[i].lane->id, targets[i].number});
        is_durable |= !lane_id_is_volatile(targets[i].lane->id);
    }
    struct store_lane *body = message->body_size > CHUNK_BYTES
                                  ? append_chunks(store, message_body(message), is_durable)
                                  : NULL;

    struct message_record record = {
        .persistent = message->persistent,
        .serial = message->serial,
        .arrival_ms = message->arrival_ms,
        .body_size = message->body_size,
        .body_lane = body ? body->id : 0,
        .places = buffer_slice(&store->places),
        .exchange = message_exchange(message),
        .routing_key = message_routing_key(message),
        .properties = message_properties(message),
        .body = body ? (struct slice){0} : message_body(message),
    };
    size_t size_bound = message_record_size_bound(&record);
    message_record_put(writer_begin_record(&store->writer, RECORD_MESSAGE, size_bound), &record);
    struct index_item item = writer_end_record(&store->writer);
    item.arrival_ms = message->arrival_ms;

    for (size_t i = 0; i < target_count; i++) {
        item.body_size = message_record_weight(&record, targets[i].lane->id);
        enter(store, targets[i], &item);
        if (body)
            store_lane_use_body(targets[i].lane, targets[i].number, body);
    }
    store->catalog.last_serial = MAX(store->catalog.last_serial, message->serial);
    return is_durable ? request_commit(store) : 0;
}

void store_settle(struct store *store, struct store_lane *lane, struct range numbers,
                  uint64_t body_bytes)
{
    range_set_add(&lane->settling, numbers);
    lane->settling_bytes += body_bytes;
    if (!list_is_linked(&lane->settling_link))
        list_append(&store->settling_lanes, &lane->settling_link);
}

void store_log_settlements(struct store *store)
{
    while (!list_is_empty(&store->settling_lanes)) {
        struct store_lane *lane =
            LIST_POP(&store->settling_lanes, struct store_lane, settling_link);
        if (!lane_id_is_volatile(lane->id)) {
            size_t size_bound = FIELDS_SIZE_BOUND + range_set_size_bound(&lane->settling);
            struct buffer *out = writer_begin_record(&store->writer, RECORD_SETTLE, size_bound);
            put_varint(out, lane->id);
            put_varint(out, lane->settling_bytes);
            range_set_put(out, &lane->settling);
            writer_end_record(&store->writer);
        }
        catalog_settle(&store->catalog, lane, &lane->settling, lane->settling_bytes);
        range_set_free(&lane->settling);
        lane->settling_bytes = 0;
    }
}

void store_trim(struct store *store, struct store_lane *lane, const struct retention *retention)
{
    const struct timeline *timeline = &lane->timeline;
    uint64_t end = 0;
    uint64_t body_bytes = 0;
    for (size_t i = 0; i < timeline_count(timeline); i++) {
        const struct mark *mark = timeline_at(timeline, i);
        bool is_excess = lane->body_bytes - body_bytes > retention->max_bytes &&
                         i + 1 < timeline_count(timeline);
        if (mark->end > retention->kept_from ||
            (!is_excess && mark->latest_ms >= retention->since_ms))
            break;
        end = mark->end;
        body_bytes += mark->body_bytes;
    }
    if (end == 0)
        return;
    store_settle(store, lane, (struct range){range_set_lowest(&lane->live), end}, body_bytes);
    store_log_settlements(store);
}

log_position store_commit_all(struct store *store)
{
    store_log_settlements(store);
    return request_commit(store);
}

static uint64_t lane_id_of_kind(uint64_t owner, enum lane_kind kind)
{
    static const unsigned indexes[] = {
        [LANE_KIND_DURABLE] = 0,
        [LANE_KIND_VOLATILE] = LANE_VOLATILE,
        [LANE_KIND_STREAM] = LANE_INDEX_STREAM,
    };
    return lane_id_of(owner, indexes[kind]);
}

struct store_lane *store_find_lane(const struct store *store, uint64_t owner, enum lane_kind kind)
{
    return catalog_find_lane(&store->catalog, lane_id_of_kind(owner, kind));
}

struct store_lane *store_open_lane(struct store *store, uint64_t owner, enum lane_kind kind)
{
    struct store_lane *lane = catalog_open_lane(&store->catalog, lane_id_of_kind(owner, kind));
    assert(lane);
    return lane;
}

void store_drop_volatile_lane(struct store *store, struct store_lane *lane)
{
    assert(lane_id_is_volatile(lane->id));
    catalog_drop_lane(&store->catalog, lane);
}

void store_lane_set_delivered_below(struct store_lane *lane, uint64_t number)
{
    lane->delivered_below = number;
}
