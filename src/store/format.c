#include "store/format.h"

#include <inttypes.h>
#include <xxhash.h>
#ifdef HAS_XXHASH_DISPATCH
#include <xxh_x86dispatch.h> /* replaces the functions with faster ones that give the same values */
#endif

enum {
    MAGIC_BYTES = 8,
    CHECKSUM_BYTES = 8,
    FILE_HEADER_CHECKED_BYTES = FILE_HEADER_BYTES - CHECKSUM_BYTES,
    RECORD_SKIPPABLE = 1,
    BATCH_SIZE_OFFSET = RECORD_HEADER_BYTES + 16, /* after `synced` and `epoch` */
};

static struct slice magic_of(enum file_kind kind)
{
    static const char *const magics[] = {
        [FILE_SEGMENT] = "StoatLog", [FILE_CHECKPOINT] = "StoatChk", [FILE_MEMBER] = "StoatMbr"};
    return slice_of(magics[kind], MAGIC_BYTES);
}

static void put_zeros(struct buffer *out, size_t size)
{
    memset(buffer_extend(out, size), 0, size);
}

void file_header_put(struct buffer *out, enum file_kind kind, const struct file_header *header)
{
    assert(out->size == 0);
    put_bytes(out, magic_of(kind));
    put_le32(out, FORMAT_VERSION);
    put_bytes(out, slice_of(&header->store, sizeof header->store));
    put_le64(out, header->number);
    put_le64(out, header->salt);
    put_le64(out, header->merged_from);
    put_zeros(out, FILE_HEADER_CHECKED_BYTES - out->size);
    put_le64(out, XXH3_64bits(out->data, out->size));
}

bool file_header_read(struct slice bytes, enum file_kind kind, struct file_header *header,
                      struct error *error)
{
    struct reader block = reader_of(bytes);
    struct slice checked = read_bytes(&block, FILE_HEADER_CHECKED_BYTES);
    uint64_t checksum = read_le64(&block);
    struct reader fields = reader_of(checked);
    if (block.failed || checksum != XXH3_64bits(checked.data, checked.size) ||
        !slice_equals(read_bytes(&fields, MAGIC_BYTES), magic_of(kind)))
        return error_set_code(error, STORE_DAMAGED, "its header, at offset 0, is damaged");

    uint32_t version = read_le32(&fields);
    if (version > FORMAT_VERSION)
        return error_set_code(error, STORE_INCOMPATIBLE,
                              "it has format version %" PRIu32
                              ", and this release reads up to %d; run a newer StoatMQ",
                              version, FORMAT_VERSION);
    read_into(&fields, &header->store, sizeof header->store);
    header->number = read_le64(&fields);
    header->salt = read_le64(&fields);
    header->merged_from = read_le64(&fields);
    return header->merged_from <= header->number ||
           error_set_code(error, STORE_DAMAGED, "its header, at offset 0, makes no sense");
}

/* The seed ties a record to its place, so that what a reused file held before never passes. */
static uint64_t checksum_of(const uint8_t *record, size_t size, uint32_t offset, uint64_t salt)
{
    return XXH3_64bits_withSeed(record + CHECKSUM_BYTES, size - CHECKSUM_BYTES, salt ^ offset);
}

void records_seal(uint8_t *records, size_t size, uint32_t offset, uint64_t salt)
{
    for (size_t at = 0; at < size;) {
        struct reader header =
            reader_of(slice_of(records + at + RECORD_SIZE_OFFSET, sizeof(uint32_t)));
        uint32_t record_size = read_le32(&header);
        assert(record_size >= RECORD_HEADER_BYTES && record_size <= size - at);
        set_le64(records + at, checksum_of(records + at, record_size, offset + (uint32_t)at, salt));
        at += record_size;
    }
}

void file_seal(struct buffer *file, enum file_kind kind, const struct file_header *header)
{
    struct buffer encoded = {0};
    file_header_put(&encoded, kind, header);
    memcpy(file->data, encoded.data, FILE_HEADER_BYTES);
    buffer_free(&encoded);
    records_seal(file->data + FILE_HEADER_BYTES, file->size - FILE_HEADER_BYTES, FILE_HEADER_BYTES,
                 header->salt);
}

static bool take_record(struct record_cursor *cursor, struct record *record, bool is_sealed)
{
    struct reader bytes = cursor->bytes;
    uint64_t checksum = read_le64(&bytes);
    record->offset = cursor->offset;
    record->size = read_le32(&bytes);
    record->type = read_u8(&bytes);
    record->skippable = read_u8(&bytes) & RECORD_SKIPPABLE;
    if (record->size < RECORD_HEADER_BYTES)
        return false;
    record->payload = read_bytes(&bytes, record->size - RECORD_HEADER_BYTES);
    if (bytes.failed || (is_sealed && checksum != checksum_of(cursor->bytes.next, record->size,
                                                              cursor->offset, cursor->salt)))
        return false;
    cursor->bytes = bytes;
    cursor->offset += record->size;
    return true;
}

bool record_next(struct record_cursor *cursor, struct record *record)
{
    return take_record(cursor, record, true);
}

bool record_next_unchecked(struct record_cursor *cursor, struct record *record)
{
    return take_record(cursor, record, false);
}

/* Trying every offset is safe: bytes in a body can't pass for a record without knowing the salt. */
void record_skip_damage(struct record_cursor *cursor)
{
    struct record record;
    for (; cursor->bytes.left > 0; cursor->offset++, read_u8(&cursor->bytes))
        if (record_next(&(struct record_cursor){cursor->bytes, cursor->offset, cursor->salt},
                        &record))
            return;
}

bool record_skip_unknown(const struct record *record, struct error *error)
{
    return record->skippable ||
           error_set_code(error, STORE_INCOMPATIBLE,
                          "this release doesn't know records of type %u; run a newer StoatMQ",
                          record->type);
}

bool report_damage(struct error *error, const char *path, uint64_t offset)
{
    return error_set_code(error, STORE_DAMAGED, "%s is corrupt at offset %" PRIu64, path, offset);
}

void batch_begin(struct buffer *out, uint64_t epoch)
{
    assert(out->size == 0);
    size_t start = record_begin(out, RECORD_BATCH);
    put_le64(out, 0); /* `synced`, which batch_seal sets */
    put_le64(out, epoch);
    put_zeros(out, BATCH_HEADER_BYTES - out->size);
    record_end(out, start);
}

void batch_end(struct buffer *out)
{
    if (out->size % BLOCK_BYTES != 0) {
        size_t start = record_begin(out, RECORD_PADDING);
        put_zeros(out, -out->size % BLOCK_BYTES);
        record_end(out, start);
    }
    set_le32(out->data + BATCH_SIZE_OFFSET, (uint32_t)out->size);
}

void batch_seal(struct buffer *batch, uint32_t offset, uint64_t salt, log_position synced)
{
    set_le64(batch->data + RECORD_HEADER_BYTES, synced);
    records_seal(batch->data, batch->size, offset, salt);
}

bool batch_header_next(struct record_cursor *cursor, struct batch_header *header)
{
    struct record record;
    return record_next(cursor, &record) && batch_header_read(&record, header);
}

bool batch_header_read(const struct record *record, struct batch_header *header)
{
    struct reader fields = reader_of(record->payload);
    header->synced = read_le64(&fields);
    header->epoch = read_le64(&fields);
    header->size = read_le32(&fields);
    header->flags = read_le32(&fields);
    return record->type == RECORD_BATCH && !fields.failed && header->size > 0 &&
           header->size % BLOCK_BYTES == 0;
}

struct slice batch_first_of(struct slice batches)
{
    struct record_cursor cursor = record_cursor_of(batches, 0, 0);
    struct record record;
    struct batch_header header;
    bool is_whole = record_next_unchecked(&cursor, &record) &&
                    batch_header_read(&record, &header) && header.flags == 0 &&
                    header.size <= batches.size;
    return slice_of(batches.data, is_whole ? header.size : 0);
}

bool batch_is_marker(struct slice batch)
{
    struct record_cursor cursor = record_cursor_of(batch, 0, 0);
    for (struct record record; record_next_unchecked(&cursor, &record);)
        if (record.type != RECORD_BATCH && record.type != RECORD_COMMIT &&
            record.type != RECORD_PADDING)
            return false;
    return true;
}

bool batch_is_well_formed(struct slice batch)
{
    struct record_cursor cursor = record_cursor_of(batch, 0, 0);
    for (struct record record; record_next_unchecked(&cursor, &record);)
        continue;
    return batch.size > 0 && batch_first_of(batch).size == batch.size && cursor.bytes.left == 0;
}
