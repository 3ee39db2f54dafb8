/* AMQP field tables in RabbitMQ's dialect, read in place. A table is the slice of its entries,
 * without the length in front. Nothing is decoded into a tree, so every type survives as sent. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/reader.h"

enum {
    TABLE_MAX_DEPTH = 64
};

/* Types that differ only in width are one kind. */
enum field_kind {
    FIELD_INVALID,
    FIELD_VOID,
    FIELD_BOOLEAN,
    FIELD_INTEGER,
    FIELD_FLOAT,
    FIELD_DECIMAL,
    FIELD_TIMESTAMP,
    FIELD_STRING,
    FIELD_BYTES,
    FIELD_ARRAY,
    FIELD_TABLE,
};

struct field {
    uint8_t type; /* the octet on the wire */
    enum field_kind kind;
    struct slice bytes; /* the value, without any length in front */
};

/* Checks types, lengths and nesting. The other functions expect a table that has passed. */
bool table_validate(struct slice table, struct error *error);

/* Reads the next entry, or returns false at the end. */
bool table_next(struct reader *table, struct slice *name, struct field *field);
/* Likewise for the bytes of a FIELD_ARRAY. */
bool array_next(struct reader *array, struct field *field);
/* The first entry of that name counts. */
bool table_find(struct slice table, struct slice name, struct field *field);
/* Appends `table` with its entries in order of name, so that equal tables are equal bytes. */
void table_put_sorted(struct buffer *out, struct slice table);

/* The name and type of an entry, for the caller to append the value to. */
void table_put_name(struct buffer *out, struct slice name, uint8_t type);
void table_put_field(struct buffer *out, struct slice name, struct field field);
void table_put_string(struct buffer *out, const char *name, struct slice value);
void table_put_integer(struct buffer *out, const char *name, int64_t value);
void table_put_boolean(struct buffer *out, const char *name, bool value);
void table_put_table(struct buffer *out, const char *name, struct slice table);

/* Of a FIELD_INTEGER, FIELD_BOOLEAN or FIELD_TIMESTAMP. */
int64_t field_integer(struct field field);
/* Of a FIELD_FLOAT. */
double field_float(struct field field);
/* Of a FIELD_DECIMAL: the nearest that a double can hold. */
double field_decimal(struct field field);
/* Compares values, whatever their width. A byte array equals a string of the same bytes. */
bool field_equals(struct field a, struct field b);
/* RabbitMQ's name for the type, as its error texts have it. */
const char *field_type_name(struct field field);
/* Appends the value as text. An array, a table or bytes show only as their type. */
void field_describe(struct buffer *out, struct field field);
