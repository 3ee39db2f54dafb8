#include "bodies.h"

#include "support/unit.h"

enum {
    START_COUNT = 65521
};

/* Each is a different window on one run of noise, which costs nothing to make or compare. */
struct slice body_of(uint64_t number, size_t size)
{
    static uint8_t noise[BODY_MAX_BYTES + START_COUNT];
    static uint64_t noise_state;
    if (noise_state == 0)
        for (size_t i = 0; i < sizeof noise; i++)
            noise[i] = (uint8_t)(unit_random(&noise_state, 1U << 24) >> 16);
    return slice_of(noise + number % START_COUNT, size);
}
