/* A place in the log: a segment's number, then an offset in it. Later places compare greater. */
#pragma once

#include <stdint.h>

typedef uint64_t log_position;

static inline log_position position_of(uint64_t segment, uint32_t offset)
{
    return segment << 32 | offset;
}

static inline uint64_t position_segment(log_position position)
{
    return position >> 32;
}

static inline uint32_t position_offset(log_position position)
{
    return (uint32_t)position;
}
