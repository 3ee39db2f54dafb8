#include "maintenance/audit.h"

#include <stdlib.h>

#include "store/index.h"

/* Whether it is whole is known only at the end, since compaction may put its chunks after it. */
struct chunked_message {
    struct audited_lane *lane;
    uint64_t number;
    uint64_t body_lane;
    uint64_t body_size;
};

DEFINE_DEQUE(chunked_messages, struct chunked_message);

struct auditing {
    struct audit *audit;
    struct inventory *inventory;
    struct chunked_messages chunked;
    struct index_builder index;
    bool has_whole_stretch;
};

/* Where a number's segment lies, or all of the log if the catalog doesn't know. */
static struct range whereabouts(const struct auditing *auditing, const struct store_lane *lane,
                                uint64_t number)
{
    size_t index = extents_search(&lane->extents, number + 1);
    if (index == extents_count(&lane->extents) || extents_at(&lane->extents, index)->first > number)
        return (struct range){0, UINT64_MAX};
    uint64_t segment = extents_at(&lane->extents, index)->segment->number;
    const struct log_file *holder = inventory_find_holder(auditing->inventory, segment);
    return (struct range){position_of(segment, 0),
                          position_of(holder ? holder->number : segment, UINT32_MAX)};
}

/* The live numbers from the last one met up to `end` are not there. */
static void note_absent(const struct auditing *auditing, struct audited_lane *audited, uint64_t end,
                        log_position before)
{
    if (end <= audited->next_number)
        return;
    struct range_set absent = {0};
    range_set_add_within(&absent, &audited->lane->live, (struct range){audited->next_number, end});
    if (!range_set_is_empty(&absent)) {
        struct range first = whereabouts(auditing, audited->lane, range_set_lowest(&absent));
        struct range last =
            whereabouts(auditing, audited->lane, ranges_last(&absent.ranges)->end - 1);
        losses_push(&audited->losses,
                    (struct loss){MAX(audited->last_end, first.first), MIN(before, last.end),
                                  range_set_size(&absent)});
    }
    range_set_free(&absent);
}

/* Returns the lane if the place is live. */
static struct audited_lane *meet(const struct auditing *auditing, struct place place,
                                 struct range positions)
{
    struct audited_lane *audited = audit_find_lane(auditing->audit, place.lane);
    if (!audited || place.number < audited->next_number)
        return NULL;
    note_absent(auditing, audited, place.number, positions.first);
    audited->next_number = place.number + 1;
    audited->last_end = positions.end;
    return range_set_intersects(&audited->lane->live, range_of_one(place.number)) ? audited : NULL;
}

static bool meet_message(struct auditing *auditing, const struct message_record *message,
                         struct range positions)
{
    bool is_live = false;
    struct reader places = reader_of(message->places);
    for (struct place place; place_next(&places, &place);) {
        struct audited_lane *audited = meet(auditing, place, positions);
        if (!audited)
            continue;
        is_live = true;
        range_set_add(&audited->found, range_of_one(place.number));
        audited->body_bytes += message->body_size;
        if (message->body_lane)
            chunked_messages_push(&auditing->chunked,
                                  (struct chunked_message){audited, place.number,
                                                           message->body_lane, message->body_size});
    }
    return is_live;
}

static bool meet_chunk(const struct auditing *auditing, const struct chunk_record *chunk,
                       struct range positions)
{
    struct audited_lane *body = meet(auditing, chunk->place, positions);
    if (!body || chunk->body_offset != body->body_bytes)
        return false;
    body->body_bytes += chunk->bytes.size;
    return true;
}

static void check_index(struct auditing *auditing, uint64_t number, const struct record *record)
{
    struct buffer rebuilt = {0};
    index_builder_finish(&auditing->index, &rebuilt);
    if (auditing->has_whole_stretch && !slice_equals(buffer_slice(&rebuilt), record->payload))
        findings_add(&auditing->inventory->findings, number,
                     (struct range){record->offset, (uint64_t)record->offset + record->size},
                     "an index doesn't match its records", true);
    auditing->has_whole_stretch = true;
    buffer_free(&rebuilt);
}

static void check_record(struct auditing *auditing, uint64_t number, const struct record *record)
{
    log_position start = position_of(number, record->offset);
    struct range positions = {start, start + record->size};
    struct message_record message;
    struct chunk_record chunk;
    bool is_live = false;
    index_builder_add_record(&auditing->index, record);
    if (record->type == RECORD_INDEX)
        check_index(auditing, number, record);
    else if (record->type == RECORD_MESSAGE && message_record_read(record->payload, &message))
        is_live = meet_message(auditing, &message, positions);
    else if (record->type == RECORD_CHUNK && chunk_record_read(record->payload, &chunk))
        is_live = meet_chunk(auditing, &chunk, positions);
    auditing->audit->record_bytes += is_live ? record->size : 0;
}

static bool check_file(struct auditing *auditing, const struct log_file *file, struct error *error)
{
    struct findings *findings = &auditing->inventory->findings;
    struct scan scan;
    struct record record;
    auditing->has_whole_stretch = true;
    bool ok = inventory_open_scan(auditing->inventory, file, BLOCK_BYTES, &scan, error);
    for (enum scan_step step; ok && (step = scan_next(&scan, &record)) != SCAN_END;) {
        if (step == SCAN_RECORD) {
            check_record(auditing, file->number, &record);
        } else {
            findings_add_gap(findings, file->number, &scan, &record);
            auditing->has_whole_stretch = false;
        }
    }
    findings_add_unreadable(findings, file->number, &scan.window);
    index_builder_free(&auditing->index);
    window_close(&scan.window);
    return ok;
}

static void check_body(const struct auditing *auditing, struct chunked_message message)
{
    struct audited_lane *body = audit_find_lane(auditing->audit, message.body_lane);
    if (body && body->body_bytes == message.body_size) {
        range_set_add_all(&body->found, &body->lane->live);
        return;
    }
    struct loss loss = {body ? body->last_end : 0, UINT64_MAX, 1};
    if (body && losses_count(&body->losses) > 0)
        loss = (struct loss){losses_first(&body->losses)->after, losses_last(&body->losses)->before,
                             1};
    losses_push(&message.lane->losses, loss);
    range_set_remove(&message.lane->found, range_of_one(message.number));
    message.lane->body_bytes -= message.body_size;
}

bool audit_run(struct audit *audit, struct inventory *inventory, const struct catalog *catalog,
               struct error *error)
{
    map_for_each(struct store_lane, lane, &catalog->lanes) {
        struct audited_lane *audited = memory_alloc(sizeof *audited);
        *audited = (struct audited_lane){.id = lane->id, .lane = lane};
        map_put(&audit->lanes, map_key_of_id(&audited->id), audited);
    }
    struct auditing auditing = {.audit = audit, .inventory = inventory};
    progress_begin(inventory->progress, "checking", inventory_bytes_from(inventory, 0));
    bool ok = true;
    for (size_t i = 0; ok && i < log_files_count(&inventory->files); i++) {
        const struct log_file *file = log_files_at(&inventory->files, i);
        ok = !log_file_is_readable(file) || check_file(&auditing, file, error);
    }
    map_for_each(struct audited_lane, audited, &audit->lanes)
        note_absent(&auditing, audited, UINT64_MAX, UINT64_MAX);
    while (chunked_messages_count(&auditing.chunked) > 0)
        check_body(&auditing, chunked_messages_pop_first(&auditing.chunked));
    chunked_messages_free(&auditing.chunked);
    findings_sort(&inventory->findings);
    return ok;
}

void audit_free(struct audit *audit)
{
    map_for_each(struct audited_lane, audited, &audit->lanes) {
        range_set_free(&audited->found);
        losses_free(&audited->losses);
        free(audited);
    }
    map_free(&audit->lanes);
}
