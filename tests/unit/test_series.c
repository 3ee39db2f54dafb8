/* The labels of Prometheus's text format. */
#include "base/series.h"
#include "support/unit.h"

TEST(a_label_is_utf8_on_one_line_whatever_its_value)
{
    struct buffer labels = {0};
    series_put_label(&labels, "a", SLICE("\"\\\né"));
    series_put_label(&labels, "b", SLICE("\0\r\xFF\xC3"));
    put_u8(&labels, 0);
    assert_string_equal((const char *)labels.data,
                        "a=\"\\\"\\\\\\né\",b=\"\\\\x00\\\\x0d\\\\xff\\\\xc3\"");
    buffer_free(&labels);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_is_utf8_on_one_line_whatever_its_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
