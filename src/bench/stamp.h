/* The front of every body: who sent it, which of theirs it is, and when it was due to leave. */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"

enum {
    STAMP_BYTES = 16,
    STAMP_SEQUENCE_BITS = 48,
};

#define STAMP_SEQUENCE_MAX ((UINT64_C(1) << STAMP_SEQUENCE_BITS) - 1)

struct stamp {
    uint16_t publisher;
    uint64_t sequence; /* from 0 */
    uint64_t time_ns;
};

static inline void stamp_write(uint8_t *at, struct stamp stamp)
{
    set_le64(at, (uint64_t)stamp.publisher << STAMP_SEQUENCE_BITS | stamp.sequence);
    set_le64(at + sizeof(uint64_t), stamp.time_ns);
}

static inline struct stamp stamp_read(const uint8_t *at)
{
    struct reader reader = reader_of(slice_of(at, STAMP_BYTES));
    uint64_t origin = read_le64(&reader);
    return (struct stamp){(uint16_t)(origin >> STAMP_SEQUENCE_BITS), origin & STAMP_SEQUENCE_MAX,
                          read_le64(&reader)};
}
