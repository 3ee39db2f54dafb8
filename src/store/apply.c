#include "store/apply.h"

#include "message/properties.h"

static struct store_lane *enter(struct catalog *catalog, struct segment *segment,
                                struct place place, uint64_t body_bytes, uint64_t arrival_ms)
{
    struct store_lane *lane = catalog_open_lane(catalog, place.lane);
    if (!lane || place.number < lane->next_number)
        return NULL;
    catalog_enter(catalog, lane, place.number, body_bytes, arrival_ms, segment);
    return lane;
}

static bool apply_message(struct catalog *catalog, struct segment *segment, struct slice payload)
{
    struct message_record message;
    if (!message_record_read(payload, &message))
        return false;
    catalog->last_serial = MAX(catalog->last_serial, message.serial);

    struct store_lane *body =
        message.body_lane ? catalog_find_lane(catalog, message.body_lane) : NULL;
    struct reader places = reader_of(message.places);
    tally_add(&segment->entered, (struct tally){0, 0, RECORD_HEADER_BYTES + payload.size, 1});
    for (struct place place; place_next(&places, &place);) {
        uint64_t weight = message_record_weight(&message, place.lane);
        tally_add(&segment->entered, (struct tally){1, message.body.size, 0, 0});
        if (lane_id_is_volatile(place.lane))
            continue;
        struct store_lane *lane = enter(catalog, segment, place, weight, message.arrival_ms);
        if (!lane || (message.body_lane && !body))
            return false;
        lane->may_expire |= properties_have(message.properties, PROPERTY_EXPIRATION);
        if (body)
            store_lane_use_body(lane, place.number, body);
    }
    return true;
}

static bool apply_chunk(struct catalog *catalog, struct segment *segment, struct slice payload)
{
    struct chunk_record chunk;
    if (!chunk_record_read(payload, &chunk))
        return false;
    tally_add(&segment->entered,
              (struct tally){1, chunk.bytes.size, RECORD_HEADER_BYTES + payload.size, 1});
    return lane_id_is_volatile(chunk.place.lane) ||
           enter(catalog, segment, chunk.place, chunk.bytes.size, 0);
}

static bool apply_settle(struct catalog *catalog, struct slice payload)
{
    struct reader reader = reader_of(payload);
    struct store_lane *lane = catalog_find_lane(catalog, read_varint(&reader));
    uint64_t body_bytes = read_varint(&reader);
    struct range_set numbers = {0};
    range_set_read(&reader, &numbers);
    bool ok = lane && !lane_id_is_body(lane->id) && reader_is_done(&reader);
    for (size_t i = 0; ok && i < ranges_count(&numbers.ranges); i++)
        catalog_begin_settling(catalog, lane, *ranges_at(&numbers.ranges, i),
                               i == 0 ? body_bytes : 0);
    if (ok)
        catalog_end_settling(catalog, lane);
    range_set_free(&numbers);
    return ok;
}

static bool apply_note(struct catalog *catalog, struct slice payload)
{
    struct reader reader = reader_of(payload);
    struct store_lane *lane = catalog_find_lane(catalog, read_varint(&reader));
    struct note note = note_read(&reader);
    if (!lane || !reader_is_done(&reader))
        return false;
    if (range_set_intersects(&lane->live, range_of_one(note.number)))
        notes_set(&lane->notes, note);
    return true;
}

static bool apply_define(struct catalog *catalog, struct slice payload)
{
    struct define_record definition;
    if (!define_record_read(payload, &definition))
        return false;
    catalog_define(catalog, &definition);
    return true;
}

static bool apply_amend(struct catalog *catalog, struct slice payload)
{
    struct reader reader = reader_of(payload);
    uint64_t id = read_varint(&reader);
    return !reader.failed && catalog_amend(catalog, id, read_rest(&reader));
}

static bool apply_undefine(struct catalog *catalog, struct slice payload)
{
    struct reader reader = reader_of(payload);
    uint64_t id = read_varint(&reader);
    if (!reader_is_done(&reader) || !map_get(&catalog->definitions, map_key_of_id(&id)))
        return false;
    catalog_undefine(catalog, id);
    return true;
}

/* What a single broker adds to a log makes it no cluster's any more. */
static void apply_batch_header(struct catalog *catalog, const struct record *record)
{
    struct batch_header header;
    if (batch_header_read(record, &header) && header.epoch == 0)
        epochs_clear(&catalog->epochs);
}

static bool apply_epoch(struct catalog *catalog, struct slice payload)
{
    struct reader reader = reader_of(payload);
    epochs_read_next(&catalog->epochs, &reader);
    catalog_drop_unused_bodies(catalog);
    return reader_is_done(&reader);
}

static bool apply_commit(struct catalog *catalog, struct slice payload)
{
    struct reader reader = reader_of(payload);
    catalog->committed = read_varint(&reader);
    return reader_is_done(&reader);
}

/* The body may have had no chunk in the log yet. */
static bool apply_drop_body(struct catalog *catalog, struct slice payload)
{
    struct reader reader = reader_of(payload);
    struct store_lane *body = catalog_find_lane(catalog, read_varint(&reader));
    if (!reader_is_done(&reader) || (body && !lane_id_is_body(body->id)))
        return false;
    if (body && body->uses == 0)
        catalog_drop_lane(catalog, body);
    return true;
}

bool record_apply(struct catalog *catalog, struct segment *segment, const struct record *record,
                  struct error *error)
{
    bool ok = true;
    switch (record->type) {
    case RECORD_BATCH:
        apply_batch_header(catalog, record);
        break;
    case RECORD_PADDING:
        break;
    case RECORD_INDEX:
        segment_end_stretch(segment, record->offset, record->size);
        break;
    case RECORD_MESSAGE:
        ok = apply_message(catalog, segment, record->payload);
        break;
    case RECORD_CHUNK:
        ok = apply_chunk(catalog, segment, record->payload);
        break;
    case RECORD_SETTLE:
        ok = apply_settle(catalog, record->payload);
        break;
    case RECORD_NOTE:
        ok = apply_note(catalog, record->payload);
        break;
    case RECORD_DEFINE:
        ok = apply_define(catalog, record->payload);
        break;
    case RECORD_AMEND:
        ok = apply_amend(catalog, record->payload);
        break;
    case RECORD_UNDEFINE:
        ok = apply_undefine(catalog, record->payload);
        break;
    case RECORD_EPOCH:
        ok = apply_epoch(catalog, record->payload);
        break;
    case RECORD_COMMIT:
        ok = apply_commit(catalog, record->payload);
        break;
    case RECORD_DROP_BODY:
        ok = apply_drop_body(catalog, record->payload);
        break;
    default:
        return record_skip_unknown(record, error);
    }
    return ok || error_set_code(error, STORE_DAMAGED,
                                "a record of type %u doesn't fit those before it", record->type);
}
