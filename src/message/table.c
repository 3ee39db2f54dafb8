#include "message/table.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/deque.h"

enum {
    LENGTH_PREFIXED = -1
};

static const struct field_type {
    const char *name;
    enum field_kind kind;
    int size;
    bool is_signed;
} field_types[UINT8_MAX + 1] = {
    ['V'] = {"void", FIELD_VOID, 0, false},
    ['t'] = {"bool", FIELD_BOOLEAN, 1, false},
    ['b'] = {"byte", FIELD_INTEGER, 1, true},
    ['B'] = {"unsignedbyte", FIELD_INTEGER, 1, false},
    ['s'] = {"short", FIELD_INTEGER, 2, true},
    ['u'] = {"unsignedshort", FIELD_INTEGER, 2, false},
    ['I'] = {"signedint", FIELD_INTEGER, 4, true},
    ['i'] = {"unsignedint", FIELD_INTEGER, 4, false},
    ['l'] = {"long", FIELD_INTEGER, 8, true},
    ['L'] = {"long", FIELD_INTEGER, 8, true},
    ['f'] = {"float", FIELD_FLOAT, 4, false},
    ['d'] = {"double", FIELD_FLOAT, 8, false},
    ['D'] = {"decimal", FIELD_DECIMAL, 5, false},
    ['T'] = {"timestamp", FIELD_TIMESTAMP, 8, false},
    ['S'] = {"longstr", FIELD_STRING, LENGTH_PREFIXED, false},
    ['x'] = {"binary", FIELD_BYTES, LENGTH_PREFIXED, false},
    ['A'] = {"array", FIELD_ARRAY, LENGTH_PREFIXED, false},
    ['F'] = {"table", FIELD_TABLE, LENGTH_PREFIXED, false},
};

static struct field read_field(struct reader *reader)
{
    uint8_t octet = read_u8(reader);
    const struct field_type *type = &field_types[octet];
    struct slice bytes = type->size == LENGTH_PREFIXED ? read_long_string(reader)
                                                       : read_bytes(reader, (size_t)type->size);
    return (struct field){octet, type->kind, bytes};
}

/* NOLINTNEXTLINE(misc-no-recursion): at most TABLE_MAX_DEPTH deep */
static bool validate(struct slice items, bool are_named, unsigned depth, struct error *error)
{
    if (depth > TABLE_MAX_DEPTH)
        return error_set(error, "field table is nested more than %d deep", TABLE_MAX_DEPTH);

    struct reader reader = reader_of(items);
    while (reader.left > 0) {
        if (are_named)
            read_short_string(&reader);
        struct field field = read_field(&reader);
        if (reader.failed)
            return error_set(error, "field table ends in the middle of a field");
        if (field.kind == FIELD_INVALID)
            return error_set(error, "field table has the unknown type 0x%02x", field.type);
        bool is_nested = field.kind == FIELD_TABLE || field.kind == FIELD_ARRAY;
        if (is_nested && !validate(field.bytes, field.kind == FIELD_TABLE, depth + 1, error))
            return false;
    }
    return true;
}

bool table_validate(struct slice table, struct error *error)
{
    return validate(table, true, 1, error);
}

bool table_next(struct reader *table, struct slice *name, struct field *field)
{
    if (table->left == 0)
        return false;
    *name = read_short_string(table);
    *field = read_field(table);
    return !table->failed;
}

bool array_next(struct reader *array, struct field *field)
{
    if (array->left == 0)
        return false;
    *field = read_field(array);
    return !array->failed;
}

bool table_find(struct slice table, struct slice name, struct field *field)
{
    struct reader reader = reader_of(table);
    struct slice candidate;
    while (table_next(&reader, &candidate, field)) {
        if (slice_equals(candidate, name))
            return true;
    }
    return false;
}

struct entry {
    struct slice name;
    struct slice encoded;
};

DEFINE_DEQUE(entries, struct entry);

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    int order = slice_compare(a->name, b->name);
    /* Repeated names keep their order, because the first one counts. */
    return order != 0 ? order : (int)(a->encoded.data - b->encoded.data);
}

void table_put_sorted(struct buffer *out, struct slice table)
{
    struct entries entries = {0};
    struct reader reader = reader_of(table);
    struct slice name;
    struct field field;
    for (const uint8_t *at = reader.next; table_next(&reader, &name, &field); at = reader.next)
        entries_push(&entries, (struct entry){name, slice_of(at, (size_t)(reader.next - at))});

    size_t count = entries_count(&entries);
    if (count > 1)
        qsort(entries_at(&entries, 0), count, sizeof(struct entry), compare_entries);
    for (size_t i = 0; i < count; i++)
        put_bytes(out, entries_at(&entries, i)->encoded);
    entries_free(&entries);
}

void table_put_name(struct buffer *out, struct slice name, uint8_t type)
{
    put_short_string(out, name);
    put_u8(out, type);
}

void table_put_field(struct buffer *out, struct slice name, struct field field)
{
    table_put_name(out, name, field.type);
    if (field_types[field.type].size == LENGTH_PREFIXED)
        put_long_string(out, field.bytes);
    else
        put_bytes(out, field.bytes);
}

void table_put_string(struct buffer *out, const char *name, struct slice value)
{
    table_put_name(out, slice_of_text(name), 'S');
    put_long_string(out, value);
}

void table_put_integer(struct buffer *out, const char *name, int64_t value)
{
    table_put_name(out, slice_of_text(name), 'l');
    put_be64(out, (uint64_t)value);
}

void table_put_boolean(struct buffer *out, const char *name, bool value)
{
    table_put_name(out, slice_of_text(name), 't');
    put_u8(out, value);
}

void table_put_table(struct buffer *out, const char *name, struct slice table)
{
    table_put_name(out, slice_of_text(name), 'F');
    put_long_string(out, table);
}

int64_t field_integer(struct field field)
{
    bool is_negative = field_types[field.type].is_signed && field.bytes.data[0] >= 0x80;
    uint64_t value = is_negative ? UINT64_MAX : 0;
    for (size_t i = 0; i < field.bytes.size; i++)
        value = value << 8 | field.bytes.data[i];
    return (int64_t)value;
}

double field_float(struct field field)
{
    struct reader reader = reader_of(field.bytes);
    union {
        uint32_t bits;
        float value;
    } narrow;
    union {
        uint64_t bits;
        double value;
    } wide;

    if (field.bytes.size == sizeof narrow) {
        narrow.bits = read_be32(&reader);
        return narrow.value;
    }
    wide.bits = read_be64(&reader);
    return wide.value;
}

struct decimal {
    int scale;      /* how many of the digits come after the point */
    int64_t digits; /* signed, as clients write it, though AMQP's grammar says otherwise */
};

static struct decimal decimal_of(struct field field)
{
    struct reader reader = reader_of(field.bytes);
    int scale = read_u8(&reader);
    return (struct decimal){scale, (int32_t)read_be32(&reader)};
}

double field_decimal(struct field field)
{
    struct decimal decimal = decimal_of(field);
    return (double)decimal.digits / pow(10, decimal.scale);
}

static enum field_kind kind_for_comparing(struct field field)
{
    return field.kind == FIELD_BYTES ? FIELD_STRING : field.kind;
}

bool field_equals(struct field a, struct field b)
{
    if (kind_for_comparing(a) != kind_for_comparing(b))
        return false;
    switch (a.kind) {
    case FIELD_BOOLEAN:
        return (field_integer(a) != 0) == (field_integer(b) != 0);
    case FIELD_INTEGER:
        return field_integer(a) == field_integer(b);
    case FIELD_FLOAT:
        return field_float(a) == field_float(b);
    default:
        return slice_equals(a.bytes, b.bytes);
    }
}

const char *field_type_name(struct field field)
{
    return field_types[field.type].name;
}

static void describe_decimal(struct buffer *out, struct field field)
{
    struct decimal decimal = decimal_of(field);
    buffer_printf(out, "%s%0*" PRIdMAX, decimal.digits < 0 ? "-" : "", decimal.scale + 1,
                  imaxabs(decimal.digits));
    if (decimal.scale == 0)
        return;
    uint8_t *point = buffer_extend(out, 1) - decimal.scale;
    memmove(point + 1, point, (size_t)decimal.scale);
    *point = '.';
}

/* With the fewest digits that read back as the same number. */
static void describe_float(struct buffer *out, struct field field)
{
    double value = field_float(field);
    char text[32];
    for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if ((field.bytes.size == sizeof(float) ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    put_bytes(out, slice_of_text(text));
}

void field_describe(struct buffer *out, struct field field)
{
    switch (field.kind) {
    case FIELD_BOOLEAN:
        put_bytes(out, field_integer(field) ? SLICE("true") : SLICE("false"));
        break;
    case FIELD_INTEGER:
    case FIELD_TIMESTAMP:
        buffer_printf(out, "%" PRId64, field_integer(field));
        break;
    case FIELD_FLOAT:
        describe_float(out, field);
        break;
    case FIELD_DECIMAL:
        describe_decimal(out, field);
        break;
    case FIELD_STRING:
        put_bytes(out, field.bytes);
        break;
    default:
        buffer_printf(out, "<%s>", field_type_name(field));
    }
}
