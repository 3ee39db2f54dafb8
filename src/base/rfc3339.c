#include "base/rfc3339.h"

#include <time.h>

#include "base/decimal.h"
#include "base/reader.h"

static int read_digits(struct reader *reader, size_t count, uint64_t lowest, uint64_t highest)
{
    uint64_t value;
    if (!decimal_parse_clamped(read_bytes(reader, count), &value) || value < lowest ||
        value > highest)
        reader_fail(reader);
    return (int)value;
}

static bool take_one_of(struct reader *reader, const char *characters)
{
    bool is_there = reader->left > 0 && *reader->next != '\0' && strchr(characters, *reader->next);
    read_bytes(reader, is_there);
    return is_there;
}

/* A separator, and the two digits after it. */
static int read_part(struct reader *reader, const char *separators, int lowest, int highest)
{
    if (!take_one_of(reader, separators))
        reader_fail(reader);
    return read_digits(reader, 2, (uint64_t)lowest, (uint64_t)highest);
}

static int read_fraction_ms(struct reader *reader)
{
    if (!take_one_of(reader, "."))
        return 0;
    int fraction_ms = 100 * read_digits(reader, 1, 0, 9);
    for (int weight = 10; reader->left > 0 && *reader->next >= '0' && *reader->next <= '9';
         weight /= 10)
        fraction_ms += weight * (read_u8(reader) - '0');
    return fraction_ms;
}

static int read_zone_minutes(struct reader *reader)
{
    if (take_one_of(reader, "Zz"))
        return 0;
    int sign = reader->left > 0 && *reader->next == '-' ? -1 : 1;
    int hours = read_part(reader, "+-", 0, 23);
    return sign * (60 * hours + read_part(reader, ":", 0, 59));
}

bool rfc3339_parse(struct slice text, uint64_t *wall_ms)
{
    struct reader reader = reader_of(text);
    struct tm date = {.tm_year = read_digits(&reader, 4, 0, 9999) - 1900};
    date.tm_mon = read_part(&reader, "-", 1, 12) - 1;
    int day = date.tm_mday = read_part(&reader, "-", 1, 31);
    int64_t minutes = 60 * read_part(&reader, "Tt ", 0, 23);
    minutes += read_part(&reader, ":", 0, 59);
    int64_t seconds = read_part(&reader, ":", 0, 60);
    int fraction_ms = read_fraction_ms(&reader);
    minutes -= read_zone_minutes(&reader);
    if (!reader_is_done(&reader))
        return false;

    seconds += timegm(&date) + 60 * minutes;
    *wall_ms = seconds < 0 ? 0 : (uint64_t)(seconds * 1000 + fraction_ms);
    return date.tm_mday == day; /* timegm turns 31 April into 1 May */
}

void rfc3339_put(struct buffer *out, uint64_t wall_ms)
{
    struct tm utc = {0};
    char seconds[32] = "";
    gmtime_r(&(time_t){(time_t)(wall_ms / 1000)}, &utc);
    strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", &utc);
    buffer_printf(out, "%s.%03uZ", seconds, (unsigned)(wall_ms % 1000));
}
