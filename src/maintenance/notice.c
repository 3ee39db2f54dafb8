#include "maintenance/notice.h"

#include <errno.h>

#include "store/recovery.h"

bool notice_put_up(const struct layout *layout, const char *reason, struct slice attachment,
                   struct error *error)
{
    const struct directory *directory = &layout->segments;
    struct buffer bytes = {0};
    buffer_printf(&bytes, "%s\n", reason);
    size_t start = record_begin(&bytes, RECORD_END);
    put_bytes(&bytes, attachment);
    record_end(&bytes, start);
    records_seal(bytes.data + start, bytes.size - start, 0, 0);
    bool ok = file_create_whole(directory, directory_path_of(directory, NOTICE_NUMBER),
                                buffer_slice(&bytes), error);
    buffer_free(&bytes);
    return ok;
}

bool notice_take_down(const struct layout *layout, struct error *error)
{
    return directory_remove(&layout->segments, NOTICE_NUMBER, error) &&
           directory_sync(&layout->segments, error);
}

static void read_notice(struct slice bytes, const char *path, struct buffer *attachment,
                        struct error *error)
{
    struct reader reader = reader_of(bytes);
    struct slice reason = read_past(&reader, SLICE("\n"));
    struct record_cursor cursor = record_cursor_of(read_rest(&reader), 0, 0);
    struct record record;
    if (!record_next(&cursor, &record)) {
        error_format(error, 0, "%s marks an unfinished repair or backup, but is damaged", path);
        return;
    }
    error_format(error, 0, "%s: %.*s", path, SLICE_ARGS(reason));
    if (attachment)
        put_bytes(attachment, record.payload);
}

bool notice_check_absent(const struct layout *layout, struct buffer *attachment,
                         struct error *error)
{
    struct file file;
    if (!segment_file_open(layout, NOTICE_NUMBER, DISK_READ, &file, error))
        return error->code == ENOENT;
    struct buffer bytes = {0};
    uint64_t size;
    if (file_size(&file, &size, error) && file_read(&file, 0, size, &bytes, error))
        read_notice(buffer_slice(&bytes), file.path, attachment, error);
    buffer_free(&bytes);
    file_close(&file);
    return false;
}
