#include "cli/sheet.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/logger.h"
#include "base/memory.h"
#include "base/reader.h"

enum {
    COLUMNS_MAX = 16,
    WIDTH_MAX = 60, /* a wider cell pushes its own line out, and not the others */
    GAP = 2,
};

struct unit {
    const char *name;
    double size;
};

json_t *sheet_find(json_t *json, const char *field)
{
    for (struct reader rest = reader_of(slice_of_text(field)); json;) {
        struct slice name = read_past(&rest, SLICE("."));
        uint64_t index;
        if (name.size == 0)
            break;
        json = json_is_array(json) && decimal_parse_clamped(name, &index)
                   ? json_array_get(json, index)
                   : json_object_getn(json, (const char *)name.data, name.size);
    }
    return json;
}

static bool is_blank(const json_t *value)
{
    return !value || json_is_null(value) ||
           (!json_is_number(value) && !json_is_boolean(value) &&
            json_string_length(value) + json_array_size(value) + json_object_size(value) == 0);
}

static void put_size(struct buffer *out, double bytes)
{
    static const struct unit units[] = {
        {"TiB", 1024.0 * GIB}, {"GiB", GIB}, {"MiB", MIB}, {"KiB", KIB}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (bytes >= units[i].size) {
            buffer_printf(out, "%.1f %s", bytes / units[i].size, units[i].name);
            return;
        }
    }
    buffer_printf(out, "%.0f B", bytes);
}

/* In its two largest units. */
static void put_duration(struct buffer *out, double duration_ms)
{
    static const struct unit units[] = {{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}};
    unsigned seconds = (unsigned)MIN(MAX(duration_ms / 1000, 0), UINT32_MAX);
    for (const struct unit *unit = units; unit->size > 1; unit++) {
        unsigned size = (unsigned)unit->size;
        if (seconds >= size) {
            buffer_printf(out, "%u%s%02u%s", seconds / size, unit->name,
                          seconds % size / (unsigned)unit[1].size, unit[1].name);
            return;
        }
    }
    buffer_printf(out, "%us", seconds);
}

static void put_plain(struct buffer *out, const json_t *value)
{
    char *json = json_is_string(value)
                     ? NULL
                     : memory_check(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT |
                                                          JSON_REAL_PRECISION(15)));
    logger_put_escaped(out, json ? slice_of_text(json) : json_slice(value), LOGGER_PLAIN);
    free(json);
}

static void put_members(struct buffer *out, const json_t *object)
{
    const char *gap = "";
    const char *name;
    json_t *member;
    json_object_foreach((json_t *)object, name, member)
    {
        put_bytes(out, slice_of_text(gap));
        logger_put_escaped(out, slice_of_text(name), LOGGER_PLAIN);
        put_u8(out, '=');
        put_plain(out, member);
        gap = " ";
    }
}

static void put_text(struct buffer *out, const json_t *value)
{
    if (json_is_boolean(value))
        put_bytes(out, json_is_true(value) ? SLICE("yes") : SLICE("no"));
    else if (json_is_object(value))
        put_members(out, value);
    else if (!json_is_array(value))
        put_plain(out, value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        put_bytes(out, i > 0 ? SLICE(", ") : SLICE(""));
        put_plain(out, json_array_get(value, i));
    }
}

void sheet_put_value(struct buffer *out, const json_t *value, enum form form)
{
    size_t start = out->size;
    struct clock clock;
    if (is_blank(value)) {
        put_u8(out, '-');
    } else if (!json_is_number(value) || form <= FORM_COUNT) {
        put_text(out, value);
    } else if (form == FORM_BYTES) {
        put_size(out, json_number_value(value));
    } else if (form == FORM_DURATION) {
        put_duration(out, json_number_value(value));
    } else {
        clock_update(&clock);
        put_duration(out, (double)clock.wall_ms - json_number_value(value));
    }
    for (size_t i = start; form == FORM_WORDS && i < out->size; i++)
        if (out->data[i] == '_')
            out->data[i] = ' ';
}

/* On a terminal. Without a locale for UTF-8, each byte counts as one. */
static size_t width_of(struct slice text)
{
    size_t width = 0;
    for (size_t at = 0; at < text.size;) {
        wchar_t character;
        size_t size =
            mbrtowc(&character, (const char *)text.data + at, text.size - at, &(mbstate_t){0});
        bool is_known = size > 0 && size <= text.size - at;
        width += is_known && wcwidth(character) >= 0 ? (size_t)wcwidth(character) : 1;
        at += is_known ? size : 1;
    }
    return width;
}

/* Without a `row`, the heading. Returns its width. */
static size_t fill_cell(struct buffer *cell, json_t *row, const struct column *column)
{
    cell->size = 0;
    if (row)
        sheet_put_value(cell, sheet_find(row, column->field), column->form);
    for (const char *letter = column->heading; !row && *letter; letter++)
        put_u8(cell, (uint8_t)toupper(*letter));
    return width_of(buffer_slice(cell));
}

static void put_row(struct buffer *out, json_t *row, const struct column *columns,
                    const size_t widths[], struct buffer *cell)
{
    size_t spaces = 0;
    for (size_t i = 0; columns[i].heading; i++) {
        size_t width = fill_cell(cell, row, &columns[i]);
        size_t padding = widths[i] - MIN(widths[i], width);
        bool is_number = columns[i].form >= FORM_COUNT;
        buffer_printf(out, "%*s%.*s", (int)(spaces + (is_number ? padding : 0)), "",
                      SLICE_ARGS(buffer_slice(cell)));
        spaces = GAP + (is_number ? 0 : padding);
    }
    put_u8(out, '\n');
}

void sheet_put(struct buffer *out, json_t *rows, const struct column *columns)
{
    size_t widths[COLUMNS_MAX] = {0};
    struct buffer cell = {0};
    for (size_t i = 0; columns[i].heading; i++) {
        assert(i < COLUMNS_MAX);
        widths[i] = fill_cell(&cell, NULL, &columns[i]);
        for (size_t row = 0; row < json_array_size(rows); row++) {
            size_t width = fill_cell(&cell, json_array_get(rows, row), &columns[i]);
            if (width <= WIDTH_MAX)
                widths[i] = MAX(widths[i], width);
        }
    }
    put_row(out, NULL, columns, widths, &cell);
    for (size_t row = 0; row < json_array_size(rows); row++)
        put_row(out, json_array_get(rows, row), columns, widths, &cell);
    buffer_free(&cell);
}

void sheet_put_record(struct buffer *out, json_t *record, const struct column *columns)
{
    size_t width = 0;
    for (const struct column *column = columns; column->heading; column++)
        width = MAX(width, strlen(column->heading));
    for (const struct column *column = columns; column->heading; column++) {
        const json_t *value = sheet_find(record, column->field);
        if (is_blank(value))
            continue;
        buffer_printf(out, "%-*s", (int)width + GAP, column->heading);
        sheet_put_value(out, value, column->form);
        put_u8(out, '\n');
    }
}
