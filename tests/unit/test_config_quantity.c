#include "base/memory.h"
#include "config/quantity.h"
#include "support/unit.h"

struct example {
    const char *text;
    uint64_t amount;
};

typedef bool parser(struct slice text, uint64_t *amount);

static void expect_read(parser *parse, const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t amount = 0;
        if (!parse(slice_of_text(examples[i].text), &amount))
            fail_msg("\"%s\" was refused", examples[i].text);
        assert_int_equal(amount, examples[i].amount);
    }
}

static void expect_refused(parser *parse, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t amount = 0;
        if (parse(slice_of_text(texts[i]), &amount))
            fail_msg("\"%s\" was accepted", texts[i]);
    }
}

TEST(numbers_are_decimal)
{
    static const struct example examples[] = {
        {"0", 0},          {"+7", 7},    {"010", 10},
        {"10_000", 10000}, {"64.0", 64}, {"18446744073709551615", UINT64_MAX},
    };
    expect_read(quantity_parse_number, examples, COUNT_OF(examples));
}

TEST(doubtful_numbers_are_refused)
{
    static const char *const texts[] = {
        "",
        "-1",
        "1.5",
        "10.000",
        "10,000",
        "10 000",
        "1e3",
        "0x10",
        "1_",
        "_1",
        "1.",
        "5s",
        "18446744073709551616",
    };
    expect_refused(quantity_parse_number, texts, COUNT_OF(texts));
}

TEST(sizes_take_binary_and_decimal_units)
{
    static const struct example examples[] = {
        {"512", 512},           {"512B", 512},        {"4KiB", 4096},  {"256 mib", 256 * MIB},
        {"1.5GiB", 1536 * MIB}, {"500MB", 500000000}, {"0.1KiB", 102},
    };
    expect_read(quantity_parse_size, examples, COUNT_OF(examples));
}

TEST(doubtful_sizes_are_refused)
{
    static const char *const texts[] = {"MiB", "256M", "1,5GiB", "1.5", "1GiB1MiB", "16777216TiB"};
    expect_refused(quantity_parse_size, texts, COUNT_OF(texts));
}

TEST(durations_add_up_their_parts)
{
    static const struct example examples[] = {
        {"0", 0},       {"0s", 0},        {"250ms", 250},       {"30 S", 30000},
        {"1.5s", 1500}, {"1m30s", 90000}, {"1h 1min", 3660000}, {"2d", 172800000},
    };
    expect_read(quantity_parse_duration, examples, COUNT_OF(examples));
}

TEST(doubtful_durations_are_refused)
{
    static const char *const texts[] = {
        "", "30", "1m30", "s", "-5s", "5 weeks", "0.0001s", "18446744073709551615ms1ms",
    };
    expect_refused(quantity_parse_duration, texts, COUNT_OF(texts));
}

TEST(fractions_lie_from_0_to_1)
{
    static const char *const quarters[] = {"0.25", ".25", "+0.250", "25e-2", "2.5E-1", "0.2_5"};
    double fraction = 0;
    for (size_t i = 0; i < COUNT_OF(quarters); i++)
        assert_true(quantity_parse_fraction(slice_of_text(quarters[i]), &fraction) &&
                    fraction == 0.25);
    assert_true(quantity_parse_fraction(SLICE("0"), &fraction) && fraction == 0);
    assert_true(quantity_parse_fraction(SLICE("1.0"), &fraction) && fraction == 1);

    static const char *const others[] = {
        "", ".", "-0.5", "1.01", "50", "50%", "0,5", "1/2", "nan", "0x0.8", "1e999", "0.5e", "0.5_",
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(quantity_parse_fraction(slice_of_text(others[i]), &fraction));
    assert_false(quantity_parse_fraction(SLICE("0\0.5"), &fraction));
}

TEST(amounts_print_in_the_largest_exact_unit)
{
    struct buffer line = {0};
    quantity_put_size(&line, 1536 * MIB);
    put_u8(&line, ' ');
    quantity_put_size(&line, 1000);
    put_u8(&line, ' ');
    quantity_put_duration(&line, 90000);
    put_u8(&line, ' ');
    quantity_put_duration(&line, 0);
    assert_slice_equal(buffer_slice(&line), SLICE("1536MiB 1000B 90s 0"));
    buffer_free(&line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_decimal),
        cmocka_unit_test(doubtful_numbers_are_refused),
        cmocka_unit_test(sizes_take_binary_and_decimal_units),
        cmocka_unit_test(doubtful_sizes_are_refused),
        cmocka_unit_test(durations_add_up_their_parts),
        cmocka_unit_test(doubtful_durations_are_refused),
        cmocka_unit_test(fractions_lie_from_0_to_1),
        cmocka_unit_test(amounts_print_in_the_largest_exact_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
