/* The quick ways of handling short texts, each against the plain way. */
#include <inttypes.h>
#include <stdio.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "stomp/marks.h"
#include "support/unit.h"

enum {
    LONGEST = 70
};

static void check_decimal(uint64_t value)
{
    char expected[DECIMAL_MAX_BYTES + 1];
    snprintf(expected, sizeof expected, "%" PRIu64, value);
    struct buffer text = {0};
    put_decimal(&text, value);
    assert_true(slice_equals(buffer_slice(&text), slice_of_text(expected)));
    buffer_free(&text);
}

TEST(decimals_are_right_beside_every_power_of_two_and_of_ten)
{
    uint64_t ten = 1;
    for (unsigned bit = 0; bit < 64; bit++, ten *= 10) {
        for (uint64_t less = 0; less <= 1; less++) {
            check_decimal((UINT64_C(1) << bit) - less);
            check_decimal(ten - less);
        }
    }
    check_decimal(UINT64_MAX);
}

/* Allocated exactly, so that the sanitizer sees any byte too many. */
static uint8_t *random_text(uint64_t *seed, size_t size)
{
    static const char alphabet[] = "ab\xFF\r\n:\\";
    uint8_t *text = memory_alloc(size);
    for (size_t i = 0; i < size; i++)
        text[i] = (uint8_t)alphabet[unit_random(seed, sizeof alphabet)];
    return text;
}

TEST(a_slice_of_any_size_is_copied_whole)
{
    uint64_t seed = 1;
    for (size_t size = 1; size <= LONGEST; size++) {
        uint8_t *from = random_text(&seed, size);
        uint8_t *to = memset(memory_alloc(size), '?', size);
        slice_copy(to, slice_of(from, size));
        assert_memory_equal(to, from, size);
        free(to);
        free(from);
    }
}

TEST(every_mark_of_a_head_is_found_in_order)
{
    uint64_t seed = 2;
    for (size_t size = 0; size <= LONGEST; size++) {
        uint8_t *text = random_text(&seed, size);
        struct marks marks = marks_of(slice_of(text, size));
        for (size_t i = 0; i < size; i++)
            if (strchr("\n:\\", text[i])) /* which also finds a NUL */
                assert_ptr_equal(marks_next(&marks), text + i);
        assert_null(marks_next(&marks));
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_are_right_beside_every_power_of_two_and_of_ten),
        cmocka_unit_test(a_slice_of_any_size_is_copied_whole),
        cmocka_unit_test(every_mark_of_a_head_is_found_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
