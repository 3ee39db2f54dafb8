#include "config/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/reader.h"
#include "config/text.h"

enum {
    QUANTITY_MAX_BYTES = 64
};

/* A table of them ends with a NULL name. Printing prefers the earlier ones. */
struct unit {
    const char *name;
    uint64_t factor;
};

static const struct unit no_units[] = {{"", 1}, {0}};

/* No bare K, M or G: some programs mean 1000 by them, and others 1024. */
static const struct unit size_units[] = {
    {"PiB", UINT64_C(1) << 50},
    {"TiB", UINT64_C(1) << 40},
    {"GiB", GIB},
    {"MiB", MIB},
    {"KiB", KIB},
    {"B", 1},
    {"", 1},
    {"PB", 1000000000000000},
    {"TB", 1000000000000},
    {"GB", 1000000000},
    {"MB", 1000000},
    {"kB", 1000},
    {0},
};

/* No bare number: it could be seconds or milliseconds. */
static const struct unit duration_units[] = {
    {"d", 86400000}, {"h", 3600000}, {"m", 60000},  {"s", 1000},
    {"ms", 1},       {"min", 60000}, {"sec", 1000}, {0},
};

static uint8_t peek(const struct reader *reader)
{
    struct reader ahead = *reader;
    return read_u8(&ahead);
}

static bool skip(struct reader *reader, uint8_t expected)
{
    return peek(reader) == expected && read_u8(reader);
}

/* Appends the digits to `*number`, and returns how many there were. */
static size_t read_digits(struct reader *reader, uint64_t *number)
{
    size_t count = 0;
    do {
        if (!isdigit(peek(reader)) || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, read_u8(reader) - '0', number))
            reader_fail(reader);
        count++;
    } while (skip(reader, '_') || isdigit(peek(reader)));
    return count;
}

static uint64_t read_unit(struct reader *reader, const struct unit *units)
{
    struct slice word = slice_of(reader->next, 0);
    for (; reader->left > 0 && !isdigit(peek(reader)); word.size++)
        read_u8(reader);
    for (; units->name; units++) {
        if (slice_spells(config_text_trim(word), units->name))
            return units->factor;
    }
    reader_fail(reader);
    return 1;
}

static uint64_t read_amount(struct reader *reader, const struct unit *units)
{
    uint64_t digits = 0;
    read_digits(reader, &digits);
    size_t decimals = skip(reader, '.') ? read_digits(reader, &digits) : 0;
    uint64_t factor = read_unit(reader, units);

    /* "10.000" is ten thousand to half the world, but "10.0" is ten to everyone. */
    bool is_doubtful = factor == 1 && decimals > 0 && (decimals > 1 || digits % 10 != 0);
    uint64_t amount = 0;
    if (is_doubtful || __builtin_mul_overflow(digits, factor, &amount))
        reader_fail(reader);
    for (; decimals > 0; decimals--)
        amount /= 10;
    /* Zero switches things off, so nothing may be rounded to it. */
    if (amount == 0 && digits > 0)
        reader_fail(reader);
    return amount;
}

static struct reader reader_of_quantity(struct slice text)
{
    struct reader reader = reader_of(text);
    if (text.size > QUANTITY_MAX_BYTES)
        reader_fail(&reader);
    skip(&reader, '+');
    return reader;
}

bool quantity_parse_number(struct slice text, uint64_t *number)
{
    struct reader reader = reader_of_quantity(text);
    *number = read_amount(&reader, no_units);
    return reader_is_done(&reader);
}

bool quantity_parse_size(struct slice text, uint64_t *size_bytes)
{
    struct reader reader = reader_of_quantity(text);
    *size_bytes = read_amount(&reader, size_units);
    return reader_is_done(&reader);
}

bool quantity_parse_duration(struct slice text, uint64_t *duration_ms)
{
    if (quantity_parse_number(text, duration_ms))
        return *duration_ms == 0;

    struct reader reader = reader_of_quantity(text);
    *duration_ms = 0;
    do {
        if (__builtin_add_overflow(*duration_ms, read_amount(&reader, duration_units), duration_ms))
            return false;
    } while (reader.left > 0);
    return reader_is_done(&reader);
}

/* Without its P and T it is one of ours, but an M before the T would count months. */
static bool parse_iso_duration(struct slice text, uint64_t *duration_ms)
{
    struct reader reader = reader_of(slice_of(text.data + 1, text.size - 1));
    struct slice days = read_past(&reader, SLICE("Tt"));
    struct buffer plain = {0};
    put_bytes(&plain, days);
    put_bytes(&plain, read_rest(&reader));
    bool is_valid = !slice_has_byte(days, 'M') && !slice_has_byte(days, 'm') &&
                    quantity_parse_duration(buffer_slice(&plain), duration_ms);
    buffer_free(&plain);
    return is_valid;
}

bool quantity_parse_java_duration(struct slice text, uint64_t *duration_ms)
{
    if (quantity_parse_number(text, duration_ms))
        return !__builtin_mul_overflow(*duration_ms, 1000, duration_ms);
    if (text.size > 0 && toupper(text.data[0]) == 'P')
        return parse_iso_duration(text, duration_ms);
    return quantity_parse_duration(text, duration_ms);
}

bool quantity_parse_fraction(struct slice text, double *fraction)
{
    char digits[QUANTITY_MAX_BYTES + 1] = "";
    size_t size = 0;
    for (struct reader reader = reader_of_quantity(text); reader.left > 0; size++) {
        digits[size] = (char)read_u8(&reader);
        /* TOML's floats may have an underscore between two digits. */
        if (isdigit((unsigned char)digits[size]) && skip(&reader, '_') && !isdigit(peek(&reader)))
            return false;
    }
    /* strtod alone would also take a sign, "nan" and hexadecimal. */
    if (strspn(digits, "0123456789.") == 0 || strspn(digits, "0123456789.eE+-") < size)
        return false;
    char *end = NULL;
    double value = strtod(digits, &end);
    if (*end != '\0' || value > 1)
        return false;
    *fraction = value;
    return true;
}

static void put_amount(struct buffer *line, uint64_t amount, const struct unit *units)
{
    while (amount % units->factor != 0)
        units++;
    buffer_printf(line, "%" PRIu64 "%s", amount / units->factor, amount > 0 ? units->name : "");
}

void quantity_put_size(struct buffer *line, uint64_t size_bytes)
{
    put_amount(line, size_bytes, size_units);
}

void quantity_put_duration(struct buffer *line, uint64_t duration_ms)
{
    put_amount(line, duration_ms, duration_units);
}
