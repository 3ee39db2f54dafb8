#include "support/unit.h"

void unit_assert_slice_equal(struct slice actual, struct slice expected, const char *file, int line)
{
    if (slice_equals(actual, expected))
        return;
    print_error("\"%.*s\" is not \"%.*s\"\n", SLICE_ARGS(actual), SLICE_ARGS(expected));
    _fail(file, line);
}

void unit_assert_contains(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part))
        return;
    print_error("\"%s\" lacks \"%s\"\n", text, part);
    _fail(file, line);
}

uint64_t unit_random(uint64_t *seed, uint64_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 24) % bound;
}
