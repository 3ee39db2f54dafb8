#include "maintenance/offsets.h"

#include <inttypes.h>

#include "maintenance/stored.h"

struct group {
    uint64_t stream;
    struct slice name;
    uint64_t since_ms;
    uint64_t delivered_below;
    struct range_set settled;
};

static struct group read_group(const struct definition *definition)
{
    struct stored stored = stored_read(definition);
    struct group group = {.stream = stored.parent, .name = stored.name};
    while (stored.rest.left > 0) {
        group.since_ms = read_varint(&stored.rest);
        group.delivered_below = read_varint(&stored.rest);
        range_set_read(&stored.rest, &group.settled);
    }
    return group;
}

static uint64_t lane_of(const struct group *group)
{
    return lane_id_of(group->stream, LANE_INDEX_STREAM);
}

void offsets_heed_groups(struct catalog *catalog)
{
    map_for_each(struct definition, definition, &catalog->definitions) {
        if (definition->kind != DEFINITION_GROUP)
            continue;
        struct group group = read_group(definition);
        salvage_keep_hole(catalog_open_lane(catalog, lane_of(&group)), group.delivered_below);
        range_set_free(&group.settled);
    }
}

uint64_t offsets_first(const struct audited_lane *stream)
{
    return stream->lane->next_number - range_set_size(&stream->found);
}

static bool has_holes(const struct audited_lane *stream)
{
    return !range_set_is_empty(&stream->found) &&
           range_set_lowest(&stream->found) != offsets_first(stream);
}

/* For a lost offset, that of the next message. */
static uint64_t moved(const struct audited_lane *stream, uint64_t offset)
{
    uint64_t end = stream->lane->next_number;
    if (offset == 0 || offset >= end)
        return offset;
    return end - range_set_size_within(&stream->found, (struct range){offset, end});
}

static void move_group(struct catalog *catalog, uint64_t id, const struct group *group,
                       const struct audited_lane *stream)
{
    struct range_set settled = {0};
    for (size_t i = 0; i < ranges_count(&group->settled.ranges); i++) {
        struct range range = *ranges_at(&group->settled.ranges, i);
        range = (struct range){moved(stream, range.first), moved(stream, range.end)};
        if (range.first < range.end)
            range_set_add(&settled, range);
    }
    struct buffer fields = {0};
    put_varint(&fields, group->stream);
    put_var_string(&fields, group->name);
    put_varint(&fields, group->since_ms);
    put_varint(&fields, moved(stream, group->delivered_below));
    range_set_put(&fields, &settled);
    catalog_define(catalog, &(struct define_record){id, DEFINITION_GROUP, buffer_slice(&fields)});
    buffer_free(&fields);
    range_set_free(&settled);
}

static void note_move(struct buffer *notes, const struct catalog *catalog,
                      const struct audited_lane *stream)
{
    const struct range *last = ranges_last(&stream->found.ranges);
    stored_describe(notes, catalog, lane_id_owner(stream->id));
    buffer_printf(notes,
                  ": repair closes the holes in this stream by moving earlier messages up, and its "
                  "groups with them; offset %" PRIu64 " becomes %" PRIu64
                  ", and offsets from %" PRIu64 " on stay\n",
                  range_set_lowest(&stream->found), offsets_first(stream),
                  last->end == stream->lane->next_number ? last->first : stream->lane->next_number);
}

void offsets_close_holes(struct catalog *catalog, const struct audit *audit, struct buffer *notes)
{
    map_for_each(struct audited_lane, stream, &audit->lanes)
        if (lane_id_is_stream(stream->id) && has_holes(stream))
            note_move(notes, catalog, stream);
    map_for_each(struct definition, definition, &catalog->definitions) {
        if (definition->kind != DEFINITION_GROUP)
            continue;
        struct group group = read_group(definition);
        const struct audited_lane *stream = audit_find_lane(audit, lane_of(&group));
        if (has_holes(stream))
            move_group(catalog, definition->id, &group, stream);
        range_set_free(&group.settled);
    }
}
