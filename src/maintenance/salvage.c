#include "maintenance/salvage.h"

#include "store/apply.h"
#include "store/checkpoint_load.h"

struct segment *salvage_open_segment(struct catalog *catalog, uint64_t number)
{
    struct segment *segment = catalog_find_segment(catalog, number);
    if (!segment) {
        segment = segment_new(number, 0);
        segment_slots_insert(&catalog->segments, segment_slots_search(&catalog->segments, number),
                             (struct segment_slot){number, segment});
    }
    return segment;
}

/* Finds it, or adds it, with a stand-in for its owner if that is missing too. */
static struct store_lane *open_lane(struct catalog *catalog, uint64_t id)
{
    struct store_lane *lane = catalog_open_lane(catalog, id);
    if (lane)
        return lane;
    catalog_define(catalog, &(struct define_record){lane_id_owner(id), DEFINITION_LOST, {0}});
    return catalog_open_lane(catalog, id);
}

void salvage_keep_hole(struct store_lane *lane, uint64_t end)
{
    if (end > lane->next_number)
        range_set_add(&lane->live, (struct range){lane->next_number, end});
    lane->next_number = MAX(lane->next_number, end);
}

/* In a compacted segment, a body's chunks may come after its message. */
static void prepare_message(struct catalog *catalog, const struct message_record *message,
                            bool keeps_holes)
{
    struct reader places = reader_of(message->places);
    for (struct place place; place_next(&places, &place);) {
        if (lane_id_is_volatile(place.lane))
            continue;
        struct store_lane *lane = open_lane(catalog, place.lane);
        if (keeps_holes)
            salvage_keep_hole(lane, place.number);
        if (message->body_lane)
            catalog_open_lane(catalog, message->body_lane);
    }
}

/* It proves that its numbers were given out, even if their messages are gone. */
static void prepare_settle(struct catalog *catalog, struct slice payload, bool keeps_holes)
{
    struct reader fields = reader_of(payload);
    struct store_lane *lane = open_lane(catalog, read_varint(&fields));
    read_varint(&fields); /* its bytes */
    struct range_set numbers = {0};
    range_set_read(&fields, &numbers);
    const struct range *last = ranges_last(&numbers.ranges);
    if (last && keeps_holes)
        salvage_keep_hole(lane, last->end);
    else if (last)
        lane->next_number = MAX(lane->next_number, last->end);
    range_set_free(&numbers);
}

bool salvage_apply(struct catalog *catalog, struct segment *segment, const struct record *record,
                   bool keeps_holes, struct error *error)
{
    struct message_record message;
    if (record->type == RECORD_MESSAGE && !message_record_read(record->payload, &message))
        return error_set_code(error, STORE_INCOMPATIBLE,
                              "this release can't read that message; run a newer StoatMQ");
    if (record->type == RECORD_MESSAGE)
        prepare_message(catalog, &message, keeps_holes);
    else if (record->type == RECORD_SETTLE)
        prepare_settle(catalog, record->payload, keeps_holes);
    return record_apply(catalog, segment, record, error);
}

bool salvage_load(struct checkpoint *checkpoint, struct catalog *catalog,
                  const struct record *record, struct error *error)
{
    struct reader fields = reader_of(record->payload);
    if (record->type == RECORD_LANE)
        open_lane(catalog, read_varint(&fields));
    return checkpoint_load_record(checkpoint, catalog, record, salvage_open_segment, error);
}

static void overlay_lane(struct catalog *catalog, const struct store_lane *known)
{
    struct store_lane *lane = open_lane(catalog, known->id);
    salvage_keep_hole(lane, known->next_number);
    const struct ranges *live = &known->live.ranges;
    for (size_t i = 0; i <= ranges_count(live); i++) {
        struct range settled = {
            i > 0 ? ranges_at(live, i - 1)->end : 0,
            i < ranges_count(live) ? ranges_at(live, i)->first : known->next_number,
        };
        if (settled.first < settled.end)
            catalog_begin_settling(catalog, lane, settled, 0);
    }
    catalog_end_settling(catalog, lane);
}

void salvage_overlay(struct catalog *catalog, const struct catalog *remains,
                     const struct range_set *undefined_ids)
{
    catalog->last_id = MAX(catalog->last_id, remains->last_id);
    catalog->last_serial = MAX(catalog->last_serial, remains->last_serial);
    map_for_each(struct definition, known, &remains->definitions) {
        if (range_set_intersects(undefined_ids, range_of_one(known->id)))
            continue;
        const struct definition *own = salvage_find_definition(catalog, known->id);
        if (!own || own->kind == DEFINITION_LOST)
            catalog_define(catalog, &(struct define_record){known->id, known->kind,
                                                            buffer_slice(&known->bytes)});
        list_for_each(link, &known->lanes)
            overlay_lane(catalog, CONTAINER_OF(link, struct store_lane, link));
    }
}
