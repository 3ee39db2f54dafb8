#include "store/stretch_index.h"

#include "store/index.h"

enum {
    SCAN_STEP_BYTES = MIB
};

static void index_records(struct record_cursor *cursor, struct index_builder *builder)
{
    for (struct record record; record_next(cursor, &record);)
        index_builder_add_record(builder, &record);
}

/* A record that doesn't pass may just be longer than the step. It is damaged only if it still
 * doesn't with all the rest of the stretch in hand. */
static bool rebuild(struct stretch_index *index, const struct file *file, uint64_t salt,
                    const struct stretch *stretch, struct error *error)
{
    struct index_builder builder = {0};
    struct buffer bytes = {0};
    bool ok = true;
    size_t step = SCAN_STEP_BYTES;
    for (uint32_t offset = stretch->start; ok && offset < stretch->end;) {
        bool has_rest = step >= stretch->end - offset;
        ok = file_read(file, offset, MIN(step, stretch->end - offset), &bytes, error);
        struct record_cursor cursor = record_cursor_of(buffer_slice(&bytes), offset, salt);
        index_records(&cursor, &builder);
        if (has_rest && cursor.offset < stretch->end)
            index->damage_offset = cursor.offset;
        while (has_rest && cursor.bytes.left > 0) {
            record_skip_damage(&cursor);
            index_records(&cursor, &builder);
        }
        step *= cursor.offset == offset ? 2 : 1;
        offset = has_rest ? stretch->end : cursor.offset;
    }
    buffer_free(&bytes);
    index_builder_finish(&builder, &index->bytes);
    return ok;
}

bool stretch_index_load(struct stretch_index *index, const struct file *file, uint64_t salt,
                        const struct stretch *stretch, struct error *error)
{
    struct buffer *bytes = &index->bytes;
    if (stretch->index_size > 0 &&
        file_read(file, stretch->end, stretch->index_size, bytes, error)) {
        struct record_cursor cursor = record_cursor_of(buffer_slice(bytes), stretch->end, salt);
        struct record record;
        if (record_next(&cursor, &record) && record.type == RECORD_INDEX) {
            buffer_drop_front(bytes, RECORD_HEADER_BYTES);
            return true;
        }
    }
    buffer_free(bytes);
    return rebuild(index, file, salt, stretch, error);
}
