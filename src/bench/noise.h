/* Filler for bodies and blocks, which is not zeros and does not repeat within one. */
#pragma once

#include "base/buffer.h"

#define BENCH_NOISE_SEED UINT64_C(0x9E3779B97F4A7C15)

static inline uint64_t bench_noise_next(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

/* The caller frees the buffer. */
static inline struct buffer bench_noise(size_t size)
{
    struct buffer noise = {0};
    for (uint64_t state = BENCH_NOISE_SEED; noise.size < size;)
        put_le64(&noise, bench_noise_next(&state));
    noise.size = size;
    return noise;
}
