#include "base/memory.h"
#include "base/rfc3339.h"
#include "support/unit.h"

TEST(times_are_read_with_their_zone_and_fraction)
{
    static const struct {
        const char *text;
        uint64_t wall_ms;
    } cases[] = {
        {"1970-01-01T00:00:01Z", 1000},
        {"2024-02-29T12:00:00Z", 1709208000000},
        {"2024-02-29t13:30:00.5+01:30", 1709208000500},
        {"2024-02-29 07:00:00.123456789-05:00", 1709208000123},
        {"2016-12-31T23:59:60z", 1483228800000},
        {"1950-01-01T00:00:00Z", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t wall_ms;
        assert_true(rfc3339_parse(slice_of_text(cases[i].text), &wall_ms));
        assert_int_equal(wall_ms, cases[i].wall_ms);
    }
}

TEST(anything_else_is_refused)
{
    static const char *const texts[] = {
        "",
        "2024-02-29",
        "2024-02-29T12:00:00",
        "2023-02-29T12:00:00Z",
        "2024-13-01T12:00:00Z",
        "2024-02-29T24:00:00Z",
        "2024-02-29T12:00:00.Z",
        "2024-02-29T12:00:00+0100",
        "2024-02-29T12:00:00Z ",
    };
    uint64_t wall_ms;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(rfc3339_parse(slice_of_text(texts[i]), &wall_ms));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_with_their_zone_and_fraction),
        cmocka_unit_test(anything_else_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
