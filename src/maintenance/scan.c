#include "maintenance/scan.h"

enum {
    /* Noise often looks like the header of a huge record, which is dear to read and checksum. */
    CHEAP_RECORD_BYTES = 512 * KIB,
    RECORD_FLAGS_MAX = 1,
};

/* What the bytes claim, with no regard to the checksum. Returns whether that is plausible. */
static bool read_claim(struct slice bytes, struct record *claim)
{
    struct reader header = reader_of(bytes);
    read_le64(&header);
    claim->size = read_le32(&header);
    claim->type = read_u8(&header);
    return read_u8(&header) <= RECORD_FLAGS_MAX && !header.failed && claim->type != 0 &&
           claim->size >= RECORD_HEADER_BYTES;
}

static uint64_t readable_end(const struct scan *scan)
{
    return MIN(scan->limit, scan->window.file_size);
}

static bool may_end_record(const struct scan *scan, uint64_t offset)
{
    if (offset % BLOCK_BYTES == 0 || offset == readable_end(scan))
        return true;
    struct buffer bytes = {0};
    struct record next;
    struct error ignored;
    bool may = file_read(&scan->window.file, offset, RECORD_HEADER_BYTES, &bytes, &ignored) &&
               read_claim(buffer_slice(&bytes), &next) && offset + next.size <= readable_end(scan);
    buffer_free(&bytes);
    return may;
}

static bool record_at(struct scan *scan, uint64_t offset, bool is_guess, struct record *record)
{
    bool is_plausible = read_claim(window_view(&scan->window, offset, RECORD_HEADER_BYTES), record);
    uint64_t end = offset + record->size;
    if (end > readable_end(scan) ||
        (is_guess &&
         (!is_plausible || (record->size > CHEAP_RECORD_BYTES && !may_end_record(scan, end)))))
        return false;
    struct record_cursor cursor = record_cursor_of(window_view(&scan->window, offset, record->size),
                                                   (uint32_t)offset, scan->salt);
    return record_next(&cursor, record);
}

/* In unused space, only the start of a batch is worth a look: its header and its first record. */
static uint64_t next_guess(const struct scan *scan, uint64_t offset)
{
    if (offset < scan->known_end)
        return offset + 1;
    return offset % BLOCK_BYTES == 0 ? offset + BATCH_HEADER_BYTES : roundup(offset, BLOCK_BYTES);
}

static uint64_t find_gap_end(struct scan *scan)
{
    struct record record;
    for (uint64_t offset = next_guess(scan, scan->offset); offset < readable_end(scan);
         offset = next_guess(scan, offset))
        if (record_at(scan, offset, true, &record))
            return offset;
    return MIN(scan->known_end, scan->limit);
}

static void pass(struct scan *scan, const struct record *record)
{
    struct batch_header batch;
    scan->offset += record->size;
    uint64_t end = scan->has_batches ? roundup(scan->offset, BLOCK_BYTES) : scan->offset;
    if (batch_header_read(record, &batch))
        end = (uint64_t)record->offset + batch.size;
    scan->known_end = MAX(scan->known_end, end);
}

enum scan_step scan_next(struct scan *scan, struct record *record)
{
    uint64_t start = scan->offset;
    if (start >= scan->limit)
        return SCAN_END;
    if (record_at(scan, start, start >= scan->known_end, record)) {
        pass(scan, record);
        return SCAN_RECORD;
    }
    struct record claim = *record;
    uint64_t end = find_gap_end(scan);
    if (end <= start)
        return SCAN_END;
    *record = (struct record){.type = claim.size == end - start ? claim.type : 0,
                              .offset = (uint32_t)start,
                              .size = (uint32_t)(end - start)};
    scan->offset = end;
    if (end == scan->known_end && !record_at(scan, end, true, &claim))
        scan->limit = end; /* the search has been through the rest */
    return SCAN_GAP;
}

bool scan_gap_is_harmless(const struct record *gap)
{
    return (gap->offset % BLOCK_BYTES == 0 && gap->size == BATCH_HEADER_BYTES) ||
           (gap->type == RECORD_PADDING && (gap->offset + gap->size) % BLOCK_BYTES == 0) ||
           gap->type == RECORD_INDEX;
}
