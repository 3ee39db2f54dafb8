#include "base/series.h"

#include <inttypes.h>

#include "base/decimal.h"

enum {
    MS_DIGITS = 3,
    NS_DIGITS = 9,
};

void series_put_head(struct buffer *text, const char *name, const char *type, const char *help)
{
    buffer_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* One value that isn't UTF-8 would fail the whole scrape. */
void series_put_label(struct buffer *labels, const char *name, struct slice value)
{
    buffer_printf(labels, "%s%s=\"", labels->size > 0 ? "," : "", name);
    for (size_t at = 0, size; at < value.size; at += size ? size : 1) {
        uint8_t byte = value.data[at];
        size = slice_utf8_character_size(slice_of(value.data + at, value.size - at));
        if (byte == '"' || byte == '\\' || byte == '\n')
            buffer_printf(labels, "\\%c", byte == '\n' ? 'n' : byte);
        else if (size == 0 || byte < ' ')
            buffer_printf(labels, "\\\\x%02x", byte);
        else
            put_bytes(labels, slice_of(value.data + at, size));
    }
    put_u8(labels, '"');
}

static void put_name(struct buffer *text, const char *name, const char *suffix, struct slice labels)
{
    put_bytes(text, slice_of_text(name));
    put_bytes(text, slice_of_text(suffix));
    if (labels.size > 0) {
        put_u8(text, '{');
        put_bytes(text, labels);
        put_u8(text, '}');
    }
    put_u8(text, ' ');
}

/* The last `digit_count` digits of `value` come after the point. */
static void put_scaled(struct buffer *text, uint64_t value, int digit_count)
{
    for (; digit_count > 0 && value % 10 == 0; digit_count--)
        value /= 10;
    uint64_t unit = 1;
    for (int i = 0; i < digit_count; i++)
        unit *= 10;
    put_decimal(text, value / unit);
    if (digit_count > 0)
        buffer_printf(text, ".%0*" PRIu64, digit_count, value % unit);
}

static void put_line(struct buffer *text, const char *name, const char *suffix, struct slice labels,
                     uint64_t value, int digit_count)
{
    put_name(text, name, suffix, labels);
    put_scaled(text, value, digit_count);
    put_u8(text, '\n');
}

void series_put(struct buffer *text, const char *name, struct slice labels, uint64_t value)
{
    put_line(text, name, "", labels, value, 0);
}

void series_put_histogram(struct buffer *text, const char *name, struct slice labels,
                          const struct histogram *histogram)
{
    struct buffer bounded = {0};
    uint64_t count = 0;
    for (size_t i = 0; i <= HISTOGRAM_BOUND_COUNT; i++) {
        bounded.size = 0;
        buffer_printf(&bounded, "%.*s%sle=\"", SLICE_ARGS(labels), labels.size > 0 ? "," : "");
        if (i < HISTOGRAM_BOUND_COUNT)
            put_scaled(&bounded, histogram_bound_ns(i), NS_DIGITS);
        else
            put_bytes(&bounded, SLICE("+Inf"));
        put_u8(&bounded, '"');
        count += histogram->counts[i];
        put_line(text, name, "_bucket", buffer_slice(&bounded), count, 0);
    }
    put_line(text, name, "_sum", labels, histogram->sum_ns, NS_DIGITS);
    put_line(text, name, "_count", labels, count, 0);
    buffer_free(&bounded);
}

static bool ends_with(const char *name, const char *suffix)
{
    const char *last_word = strrchr(name, '_');
    return last_word && strcmp(last_word, suffix) == 0;
}

void series_put_plain_head(struct buffer *text, const char *name, const char *help)
{
    series_put_head(text, name, ends_with(name, "_total") ? "counter" : "gauge", help);
}

void series_put_plain(struct buffer *text, const char *name, struct slice labels, uint64_t value)
{
    put_line(text, name, "", labels, value, ends_with(name, "_seconds") ? MS_DIGITS : 0);
}
