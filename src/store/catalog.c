#include "store/catalog.h"

#include <stdlib.h>

static void free_lane(struct store_lane *lane)
{
    range_set_free(&lane->live);
    range_set_free(&lane->settling);
    extents_free(&lane->extents);
    body_uses_free(&lane->bodies);
    notes_free(&lane->notes);
    timeline_free(&lane->timeline);
    free(lane);
}

static void free_definition(struct definition *definition)
{
    buffer_free(&definition->bytes);
    free(definition);
}

void catalog_free(struct catalog *catalog)
{
    map_for_each(struct store_lane, lane, &catalog->lanes)
        free_lane(lane);
    map_for_each(struct definition, definition, &catalog->definitions)
        free_definition(definition);
    while (segment_slots_count(&catalog->segments) > 0)
        segment_free(segment_slots_pop_last(&catalog->segments).segment);
    map_free(&catalog->lanes);
    map_free(&catalog->definitions);
    segment_slots_free(&catalog->segments);
    numbers_free(&catalog->dropped_bodies);
    epochs_free(&catalog->epochs);
    *catalog = (struct catalog){0};
}

void catalog_add_segment(struct catalog *catalog, struct segment *segment)
{
    const struct segment_slot *last = segment_slots_last(&catalog->segments);
    assert(!last || last->number < segment->number);
    segment_slots_push(&catalog->segments, (struct segment_slot){segment->number, segment});
}

struct segment *catalog_find_segment(const struct catalog *catalog, uint64_t number)
{
    size_t index = segment_slots_search(&catalog->segments, number);
    if (index == segment_slots_count(&catalog->segments))
        return NULL;
    const struct segment_slot *slot = segment_slots_at(&catalog->segments, index);
    return slot->number == number ? slot->segment : NULL;
}

struct segment *catalog_find_holder(const struct catalog *catalog, uint64_t number)
{
    const struct segment_slots *slots = &catalog->segments;
    for (size_t i = segment_slots_search(slots, number); i < segment_slots_count(slots); i++) {
        struct segment *segment = segment_slots_at(slots, i)->segment;
        if (segment->state == SEGMENT_REPLACED)
            continue;
        bool stands_for_it = segment->merged_from > 0 && segment->merged_from <= number;
        return segment->number == number || stands_for_it ? segment : NULL;
    }
    return NULL;
}

void catalog_remove_segment(struct catalog *catalog, struct segment *segment)
{
    assert(segment->durable_extents + segment->volatile_extents + segment->readers == 0);
    size_t index = segment_slots_search(&catalog->segments, segment->number);
    segment_slots_remove(&catalog->segments, index, 1);
    segment_free(segment);
}

static struct definition *find_definition(const struct catalog *catalog, uint64_t id)
{
    return map_get(&catalog->definitions, map_key_of_id(&id));
}

void catalog_define(struct catalog *catalog, const struct define_record *record)
{
    struct definition *definition = find_definition(catalog, record->id);
    if (!definition) {
        definition = memory_alloc(sizeof *definition);
        *definition = (struct definition){.id = record->id};
        list_init(&definition->lanes);
        map_put(&catalog->definitions, map_key_of_id(&definition->id), definition);
        catalog->last_id = MAX(catalog->last_id, record->id);
    }
    /* Sized to fit, since there are many and few ever grow. */
    size_t size = record->bytes.size;
    definition->kind = record->kind;
    definition->bytes =
        (struct buffer){memory_realloc(definition->bytes.data, size + 1), 0, size + 1};
    put_bytes(&definition->bytes, record->bytes);
}

bool catalog_amend(struct catalog *catalog, uint64_t id, struct slice bytes)
{
    struct definition *definition = find_definition(catalog, id);
    if (definition)
        put_bytes(&definition->bytes, bytes);
    return definition != NULL;
}

void catalog_undefine(struct catalog *catalog, uint64_t id)
{
    struct definition *definition = find_definition(catalog, id);
    assert(definition);
    while (!list_is_empty(&definition->lanes))
        catalog_drop_lane(catalog, LIST_POP(&definition->lanes, struct store_lane, link));
    map_remove(&catalog->definitions, map_key_of_id(&id));
    free_definition(definition);
}

struct store_lane *catalog_find_lane(const struct catalog *catalog, uint64_t id)
{
    return map_get(&catalog->lanes, map_key_of_id(&id));
}

struct store_lane *catalog_open_lane(struct catalog *catalog, uint64_t id)
{
    struct store_lane *lane = catalog_find_lane(catalog, id);
    if (lane)
        return lane;
    bool is_owned = !lane_id_is_volatile(id) && !lane_id_is_body(id);
    struct definition *owner = is_owned ? find_definition(catalog, lane_id_owner(id)) : NULL;
    if (is_owned && !owner)
        return NULL;

    lane = memory_alloc(sizeof *lane);
    *lane = (struct store_lane){.id = id};
    list_init(&lane->link);
    list_init(&lane->settling_link);
    if (owner)
        list_append(&owner->lanes, &lane->link);
    map_put(&catalog->lanes, map_key_of_id(&lane->id), lane);
    catalog->last_id = MAX(catalog->last_id, lane_id_owner(id));
    return lane;
}

static uint64_t *extent_counter(const struct store_lane *lane, struct segment *segment)
{
    return lane_id_is_volatile(lane->id) ? &segment->volatile_extents : &segment->durable_extents;
}

static void move_extents(struct store_lane *lane, struct segment *merged)
{
    struct extents *extents = &lane->extents;
    size_t start = 0;
    while (start < extents_count(extents) &&
           extents_at(extents, start)->segment->number < merged->merged_from)
        start++;
    size_t stop = start;
    for (; stop < extents_count(extents) &&
           extents_at(extents, stop)->segment->number <= merged->number;
         stop++)
        --*extent_counter(lane, extents_at(extents, stop)->segment);
    if (stop == start)
        return;
    *extents_at(extents, start) = (struct extent){extents_at(extents, start)->first,
                                                  extents_at(extents, stop - 1)->end, merged};
    extents_remove(extents, start + 1, stop - start - 1);
    ++*extent_counter(lane, merged);
    lane->hint = 0;
}

void catalog_install_merged(struct catalog *catalog, struct segment *merged)
{
    map_for_each(struct store_lane, lane, &catalog->lanes)
        move_extents(lane, merged);
    const struct segment_slots *slots = &catalog->segments;
    size_t index = segment_slots_search(slots, merged->merged_from);
    for (; segment_slots_at(slots, index)->number < merged->number; index++)
        segment_slots_at(slots, index)->segment->state = SEGMENT_REPLACED;
    segment_free(segment_slots_at(slots, index)->segment);
    segment_slots_at(slots, index)->segment = merged;
}

static void remove_lane(struct catalog *catalog, struct store_lane *lane)
{
    if (lane_id_is_backlog(lane->id))
        catalog->backlog_bytes -= lane->body_bytes - lane->settling_bytes;
    while (extents_count(&lane->extents) > 0)
        --*extent_counter(lane, extents_pop_last(&lane->extents).segment);
    list_remove(&lane->link);
    list_remove(&lane->settling_link);
    map_remove(&catalog->lanes, map_key_of_id(&lane->id));
    free_lane(lane);
}

void catalog_release_body(struct catalog *catalog, struct store_lane *body)
{
    if (--body->uses > 0 || catalog->keeps_unused_bodies)
        return;
    if (catalog->notes_dropped_bodies)
        numbers_push(&catalog->dropped_bodies, body->id);
    remove_lane(catalog, body);
}

static void release_bodies(struct catalog *catalog, struct store_lane *lane, struct range numbers)
{
    size_t start = body_uses_search(&lane->bodies, numbers.first);
    size_t stop = body_uses_search(&lane->bodies, numbers.end);
    for (size_t i = start; i < stop; i++)
        catalog_release_body(catalog, body_uses_at(&lane->bodies, i)->body);
    body_uses_remove(&lane->bodies, start, stop - start);
}

void catalog_drop_lane(struct catalog *catalog, struct store_lane *lane)
{
    release_bodies(catalog, lane, (struct range){0, UINT64_MAX});
    remove_lane(catalog, lane);
}

void catalog_drop_unused_bodies(struct catalog *catalog)
{
    struct list unused;
    list_init(&unused);
    map_for_each(struct store_lane, lane, &catalog->lanes)
        if (lane_id_is_body(lane->id) && lane->uses == 0)
            list_append(&unused, &lane->link);
    while (!list_is_empty(&unused))
        remove_lane(catalog, LIST_POP(&unused, struct store_lane, link));
}

void catalog_doubt_deliveries(struct catalog *catalog)
{
    map_for_each(struct store_lane, lane, &catalog->lanes)
        lane->delivered_below = lane->next_number;
}

static void release_extents(struct catalog *catalog, struct store_lane *lane, struct range settled)
{
    size_t index = extents_search(&lane->extents, settled.first + 1);
    while (index < extents_count(&lane->extents)) {
        const struct extent *extent = extents_at(&lane->extents, index);
        if (extent->first >= settled.end)
            return;
        if (range_set_intersects(&lane->live, (struct range){extent->first, extent->end})) {
            index++;
        } else {
            if (--*extent_counter(lane, extent->segment) == 0 && !lane_id_is_volatile(lane->id))
                catalog->has_finished_segment |= extent->segment->is_sealed;
            extents_remove(&lane->extents, index, 1);
        }
    }
}

void catalog_begin_settling(struct catalog *catalog, struct store_lane *lane, struct range numbers,
                            uint64_t body_bytes)
{
    range_set_pile(&lane->settling, numbers);
    lane->settling_bytes += body_bytes;
    if (lane_id_is_backlog(lane->id))
        catalog->backlog_bytes -= body_bytes;
}

void catalog_end_settling(struct catalog *catalog, struct store_lane *lane)
{
    range_set_sort(&lane->settling);
    const struct ranges *settled = &lane->settling.ranges;
    range_set_remove_all(&lane->live, &lane->settling);
    for (size_t i = 0; i < ranges_count(settled); i++) {
        struct range range = *ranges_at(settled, i);
        release_extents(catalog, lane, range);
        release_bodies(catalog, lane, range);
        notes_forget(&lane->notes, range);
    }
    lane->body_bytes -= lane->settling_bytes;
    if (lane_id_is_stream(lane->id) && ranges_count(settled) > 0)
        timeline_trim(&lane->timeline, ranges_last(settled)->end, lane->settling_bytes);
    range_set_free(&lane->settling);
    lane->settling_bytes = 0;
    if (range_set_is_empty(&lane->live)) {
        lane->may_expire = false;
        range_set_free(&lane->live);
        extents_free(&lane->extents);
        body_uses_free(&lane->bodies);
    }
}

void catalog_add_body_bytes(struct catalog *catalog, struct store_lane *lane, uint64_t body_bytes)
{
    lane->body_bytes += body_bytes;
    if (lane_id_is_backlog(lane->id))
        catalog->backlog_bytes += body_bytes;
}

void store_lane_add_extent(struct store_lane *lane, struct extent extent)
{
    struct extent *last = extents_last(&lane->extents);
    if (last && last->segment == extent.segment) {
        last->end = extent.end;
        return;
    }
    extents_push(&lane->extents, extent);
    ++*extent_counter(lane, extent.segment);
}

void catalog_enter(struct catalog *catalog, struct store_lane *lane, uint64_t number,
                   uint64_t body_bytes, uint64_t arrival_ms, struct segment *segment)
{
    assert(number >= lane->next_number);
    lane->next_number = number + 1;
    catalog_add_body_bytes(catalog, lane, body_bytes);
    range_set_add(&lane->live, range_of_one(number));
    if (lane_id_is_stream(lane->id))
        timeline_add(&lane->timeline, number, body_bytes, arrival_ms);
    store_lane_add_extent(lane, (struct extent){number, number + 1, segment});
}

void store_lane_use_body(struct store_lane *lane, uint64_t number, struct store_lane *body)
{
    body_uses_push(&lane->bodies, (struct body_use){number, body});
    body->uses++;
}
