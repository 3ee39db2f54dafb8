/* Each change to the store: a record for the log, and the same effect on the catalog that
 * replaying the record would have. */
#include "store/internal.h"

enum {
    /* A place in a record, and in the index if its lane is new there. */
    PLACE_SIZE_BOUND = 128,
    MESSAGE_SIZE_BOUND = 128, /* beside its places and its bytes */
    FIELDS_SIZE_BOUND = 3 * VARINT_MAX_BYTES,
};

static log_position request_commit(struct store *store)
{
    return store->flush.mode == FLUSH_ALWAYS ? writer_want_sync(&store->writer)
                                             : writer_want_write(&store->writer);
}

void store_group_begin(struct store *store, size_t size_bound)
{
    writer_begin_group(&store->writer, size_bound);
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
    store->upkeep.checkpointing.changes++;
    store->defined_while_full_bytes += FIELDS_SIZE_BOUND + definition->bytes.size;
    return writer_want_sync(&store->writer);
}

void store_forget(struct store *store, uint64_t id)
{
    put_varint(writer_begin_record(&store->writer, RECORD_UNDEFINE, FIELDS_SIZE_BOUND), id);
    writer_end_record(&store->writer);
    catalog_undefine(&store->catalog, id);
}

log_position store_undefine(struct store *store, uint64_t id)
{
    store_forget(store, id);
    store->upkeep.checkpointing.changes++;
    return writer_want_sync(&store->writer);
}

bool store_body_is_large(const struct message *message)
{
    return message->body_size > CHUNK_BYTES;
}

bool store_stage_body(struct store *store, struct message *message)
{
    return staging_add(&store->staging, message);
}

void store_lend_body(struct store *store, struct message *message, const struct store_lane *lane,
                     uint64_t number)
{
    size_t index = body_uses_search(&lane->bodies, number);
    if (index < body_uses_count(&lane->bodies) &&
        body_uses_at(&lane->bodies, index)->number == number)
        staging_adopt(&store->staging, message, body_uses_at(&lane->bodies, index)->body);
}

bool store_has_staged_body(const struct store *store, const struct message *message)
{
    return staging_has_logged(&store->staging, message);
}

size_t store_size_bound(const struct message *message, size_t target_count)
{
    return MESSAGE_SIZE_BOUND + target_count * PLACE_SIZE_BOUND + message_body_offset(message) +
           (store_body_is_large(message) ? 0 : message->body_size);
}

log_position store_append(struct store *store, struct message *message,
                          const struct store_target *targets, size_t target_count)
{
    assert(target_count > 0);
    bool is_durable = false;
    store->places.size = 0;
    for (size_t i = 0; i < target_count; i++) {
        place_put(&store->places, (struct place){targets[i].lane->id, targets[i].number});
        is_durable |= !lane_id_is_volatile(targets[i].lane->id);
    }
    struct store_lane *body =
        store_body_is_large(message) ? staging_take(&store->staging, message) : NULL;

    struct message_record record = {
        .persistent = message->persistent,
        .has_died = message->has_died,
        .has_new_key = message->has_new_key,
        .serial = message->serial,
        .arrival_ms = message->arrival_ms,
        .due_ms = message->due_ms,
        .return_count = message->return_count,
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
    struct segment *segment = store->writer.segment;
    tally_add(&segment->entered,
              (struct tally){target_count, target_count * record.body.size, item.size, 1});
    store->writer.segment_messages++;

    for (size_t i = 0; i < target_count; i++) {
        struct store_lane *lane = targets[i].lane;
        item.body_size = message_record_weight(&record, lane->id);
        index_builder_add(&store->writer.index, (struct place){lane->id, targets[i].number}, &item);
        catalog_enter(&store->catalog, lane, targets[i].number, item.body_size, item.arrival_ms,
                      segment);
        lane->may_expire |= message->can_expire;
        if (body)
            store_lane_use_body(lane, targets[i].number, body);
    }
    if (body)
        catalog_release_body(&store->catalog, body);
    store->catalog.last_serial = MAX(store->catalog.last_serial, message->serial);
    return is_durable ? request_commit(store) : 0;
}

void store_settle(struct store *store, struct store_lane *lane, struct range numbers,
                  uint64_t body_bytes)
{
    catalog_begin_settling(&store->catalog, lane, numbers, body_bytes);
    if (!lane_id_is_volatile(lane->id))
        store->unwritten_acks += numbers.end - numbers.first;
    if (!list_is_linked(&lane->settling_link))
        list_append(&store->settling_lanes, &lane->settling_link);
}

void store_note(struct store *store, struct store_lane *lane, struct note note)
{
    notes_set(&lane->notes, note);
    if (lane_id_is_volatile(lane->id))
        return;
    struct buffer *out = writer_begin_record(&store->writer, RECORD_NOTE, 2 * FIELDS_SIZE_BOUND);
    put_varint(out, lane->id);
    note_put(out, &note);
    writer_end_record(&store->writer);
}

void store_forget_note(struct store_lane *lane, uint64_t number)
{
    assert(lane_id_is_volatile(lane->id));
    notes_forget(&lane->notes, range_of_one(number));
}

static void log_dropped_bodies(struct store *store)
{
    while (numbers_count(&store->catalog.dropped_bodies) > 0) {
        put_varint(writer_begin_record(&store->writer, RECORD_DROP_BODY, FIELDS_SIZE_BOUND),
                   numbers_pop_first(&store->catalog.dropped_bodies));
        writer_end_record(&store->writer);
    }
}

void store_log_settlements(struct store *store)
{
    while (!list_is_empty(&store->settling_lanes)) {
        struct store_lane *lane =
            LIST_POP(&store->settling_lanes, struct store_lane, settling_link);
        if (!lane_id_is_volatile(lane->id)) {
            range_set_sort(&lane->settling);
            size_t size_bound = FIELDS_SIZE_BOUND + range_set_size_bound(&lane->settling);
            struct buffer *out = writer_begin_record(&store->writer, RECORD_SETTLE, size_bound);
            put_varint(out, lane->id);
            put_varint(out, lane->settling_bytes);
            range_set_put(out, &lane->settling);
            writer_end_record(&store->writer);
        }
        catalog_end_settling(&store->catalog, lane);
    }
    log_dropped_bodies(store);
    if (store->catalog.has_finished_segment && store->flush.ack_syncs_when_full)
        writer_want_sync(&store->writer);
    store->catalog.has_finished_segment = false;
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

log_position store_sync_all(struct store *store)
{
    store_log_settlements(store);
    return writer_want_sync(&store->writer);
}

static uint64_t lane_id_of_kind(uint64_t owner, enum lane_kind kind, uint8_t priority)
{
    static const unsigned indexes[] = {
        [LANE_KIND_DURABLE] = 0,
        [LANE_KIND_VOLATILE] = LANE_VOLATILE,
        [LANE_KIND_STREAM] = LANE_INDEX_STREAM,
    };
    return lane_id_of(owner, indexes[kind] +
                                 (priority > 0 ? LANE_INDEX_PRIORITIES + 2 * (priority - 1) : 0));
}

struct store_lane *store_find_ranked_lane(const struct store *store, uint64_t owner,
                                          enum lane_kind kind, uint8_t priority)
{
    return catalog_find_lane(&store->catalog, lane_id_of_kind(owner, kind, priority));
}

struct store_lane *store_open_ranked_lane(struct store *store, uint64_t owner, enum lane_kind kind,
                                          uint8_t priority)
{
    struct store_lane *lane =
        catalog_open_lane(&store->catalog, lane_id_of_kind(owner, kind, priority));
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
