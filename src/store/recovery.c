#include "store/recovery.h"

#include <errno.h>
#include <inttypes.h>

#include "base/random.h"
#include "store/checkpoint.h"
#include "store/replay.h"

static bool adopt_segment(struct layout *layout, struct catalog *catalog, uint64_t number,
                          struct slice bytes, struct error *error)
{
    struct file_header header;
    if (!file_header_read(bytes, FILE_SEGMENT, &header, error))
        return false;
    if (segment_slots_count(&catalog->segments) == 0)
        layout->id = header.store;
    if (memcmp(&header.store, &layout->id, sizeof layout->id) != 0)
        return error_set_code(error, STORE_INCOMPATIBLE,
                              "it belongs to another store than the segments before it");
    if (header.number != number)
        return error_set(error, "it holds segment %" PRIu64 "; was it renamed?", header.number);

    struct segment *segment = segment_new(number, header.salt);
    segment->exists = true;
    catalog_add_segment(catalog, segment);
    return true;
}

static bool find_segments(struct layout *layout, struct catalog *catalog, struct error *error)
{
    struct numbers numbers = {0};
    struct buffer bytes = {0};
    bool ok = directory_list(&layout->segments, &numbers, error);
    for (size_t i = 0; ok && i < numbers_count(&numbers); i++) {
        uint64_t number = *numbers_at(&numbers, i);
        struct file file;
        ok = segment_file_open(layout, number, DISK_READ, &file, error) &&
             file_read(&file, 0, FILE_HEADER_BYTES, &bytes, error) &&
             (adopt_segment(layout, catalog, number, buffer_slice(&bytes), error) ||
              error_wrap(error, "%s", file.path));
        file_close(&file);
    }
    buffer_free(&bytes);
    numbers_free(&numbers);
    return ok;
}

/* With no sound checkpoint, replay starts from the first segment, and fails if that is gone. */
static bool load_newest_sound(struct layout *layout, struct catalog *catalog,
                              const struct logger *logger, struct numbers *candidates,
                              struct checkpoint *checkpoint, struct error *error)
{
    for (;;) {
        *checkpoint = (struct checkpoint){0};
        if (!find_segments(layout, catalog, error))
            return false;
        if (numbers_count(candidates) == 0)
            return true;
        checkpoint->number = numbers_pop_last(candidates);
        if (checkpoint_load(layout, checkpoint, catalog, error))
            return true;
        if (error->code != STORE_DAMAGED && error->code != EIO)
            return false;
        log_warn(logger, "%s; recovering without that checkpoint", error->message);
        catalog_free(catalog);
    }
}

static void make_id(struct store_id *id)
{
    random_fill(id, sizeof *id);
    id->bytes[6] = (id->bytes[6] & 0x0F) | 0x40; /* a version 4 UUID */
    id->bytes[8] = (id->bytes[8] & 0x3F) | 0x80;
}

bool recover(struct layout *layout, struct catalog *catalog, const struct logger *logger,
             struct recovered *recovered, struct error *error)
{
    make_id(&layout->id);
    struct numbers candidates = {0};
    struct checkpoint checkpoint;
    bool ok = directory_list(&layout->checkpoints, &candidates, error);
    const uint64_t *highest = numbers_last(&candidates);
    recovered->highest_checkpoint = highest ? *highest : 0;
    ok = ok && load_newest_sound(layout, catalog, logger, &candidates, &checkpoint, error);
    numbers_free(&candidates);
    if (!ok)
        return false;
    if (recovered->highest_checkpoint > 0 && segment_slots_count(&catalog->segments) == 0)
        return segment_report_missing(layout, 1, error);

    recovered->checkpoint = checkpoint.number;
    recovered->end = checkpoint.position;
    if (!replay_log(layout, catalog, logger, &recovered->end, error))
        return false;
    catalog_drop_unused_bodies(catalog);

    /* Deliveries aren't logged, so after a crash any message may have had one. */
    if (!checkpoint.ends_run || recovered->end != checkpoint.position)
        map_for_each(struct store_lane, lane, &catalog->lanes)
            lane->delivered_below = lane->next_number;
    return true;
}
