/* Filler for bodies and blocks, which is not zeros and does not repeat within one. */
#pragma once

#include "base/buffer.h"

/* The caller frees the buffer. */
static inline struct buffer bench_noise(size_t size)
{
    struct buffer noise = {0};
    for (uint64_t state = UINT64_C(0x9E3779B97F4A7C15); noise.size < size;) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        put_le64(&noise, state);
    }
    noise.size = size;
    return noise;
}
