#include "maintenance/header.h"

enum {
    SALT_OFFSET = 36 /* after the magic, the version, the store's id and the number */
};

bool header_read_next_record(struct window *window, uint64_t salt, struct record *record)
{
    struct slice bytes = window_view(window, FILE_HEADER_BYTES, BLOCK_BYTES - FILE_HEADER_BYTES);
    struct record_cursor cursor = record_cursor_of(bytes, FILE_HEADER_BYTES, salt);
    return record_next(&cursor, record);
}

bool header_read_first_batch(struct window *window, uint64_t salt, struct batch_header *batch)
{
    struct record_cursor cursor =
        record_cursor_of(window_view(window, BLOCK_BYTES, BATCH_HEADER_BYTES), BLOCK_BYTES, salt);
    return batch_header_next(&cursor, batch);
}

/* Tries every value of every byte; 256 increments restore one. Leaves `bytes` mended on success. */
static bool mend_one_byte(uint8_t *bytes, enum file_kind kind)
{
    struct file_header header;
    struct error error;
    for (size_t i = 0; i < FILE_HEADER_BYTES; i++) {
        for (unsigned value = 0; value <= UINT8_MAX; value++) {
            bytes[i]++;
            if (file_header_read(slice_of(bytes, FILE_HEADER_BYTES), kind, &header, &error) ||
                error.code != STORE_DAMAGED)
                return true;
        }
    }
    return false;
}

bool header_make_out(struct window *window, enum file_kind kind, struct file_header *header,
                     enum header_state *state, struct error *error)
{
    uint8_t copy[FILE_HEADER_BYTES] = {0};
    struct slice bytes = slice_of(copy, sizeof copy);
    slice_copy(copy, window_view(window, 0, sizeof copy));
    *state = HEADER_SOUND;
    if (window->file_size >= sizeof copy && file_header_read(bytes, kind, header, error))
        return true;
    /* This also stops at once at a sound header of a newer format. */
    if (file_header_read(bytes, kind, header, error) || error->code != STORE_DAMAGED ||
        mend_one_byte(copy, kind)) {
        *state = HEADER_MENDED;
        return file_header_read(bytes, kind, header, error) ||
               error_wrap(error, "%s", window->file.path);
    }

    struct reader salt = reader_of(slice_of(copy + SALT_OFFSET, sizeof header->salt));
    *header = (struct file_header){.salt = read_le64(&salt)};
    struct record record;
    struct batch_header batch;
    bool is_borne_out = header_read_next_record(window, header->salt, &record) ||
                        header_read_first_batch(window, header->salt, &batch);
    *state = is_borne_out ? HEADER_SALT_ONLY : HEADER_LOST;
    return true;
}
