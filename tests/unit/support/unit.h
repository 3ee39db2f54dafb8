/* What every unit test includes: cmocka, and a few helpers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/slice.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_slice_equal(actual, expected) \
    unit_assert_slice_equal(actual, expected, __FILE__, __LINE__)
#define assert_contains(text, part) unit_assert_contains(text, part, __FILE__, __LINE__)

void unit_assert_slice_equal(struct slice actual, struct slice expected, const char *file,
                             int line);
void unit_assert_contains(const char *text, const char *part, const char *file, int line);

/* A number below `bound`, from a generator whose whole state is `*seed`. */
uint64_t unit_random(uint64_t *seed, uint64_t bound);
