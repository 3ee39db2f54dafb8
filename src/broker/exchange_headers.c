/* A binding matches if all, or any, of its arguments are among the message's headers. */
#include "broker/exchange.h"
#include "broker/refusal.h"
#include "message/properties.h"
#include "message/table.h"

enum {
    SCANNED_MAX_BYTES = 512
};

static const struct match_mode {
    const char *name;
    bool needs_all;
    bool counts_x; /* arguments whose name starts with "x-" */
} match_modes[] = {
    {"all", true, false},
    {"any", false, false},
    {"all-with-x", true, true},
    {"any-with-x", false, true},
};

static const struct match_mode *mode_of(struct slice arguments)
{
    struct field field;
    if (!table_find(arguments, SLICE("x-match"), &field))
        return &match_modes[0];
    for (size_t i = 0; i < COUNT_OF(match_modes) && field.kind == FIELD_STRING; i++)
        if (slice_equals(field.bytes, slice_of_text(match_modes[i].name)))
            return &match_modes[i];
    return NULL;
}

static bool check_binding(const struct binding *binding, struct error *error)
{
    struct slice arguments = binding->arguments;
    if (mode_of(arguments))
        return true;
    struct field field;
    table_find(arguments, SLICE("x-match"), &field);
    if (field.kind != FIELD_STRING)
        return error_set_code(error, REFUSED_PRECONDITION,
                              "Invalid x-match field type %s; expected longstr",
                              field_type_name(field));
    return error_set_code(
        error, REFUSED_PRECONDITION,
        "Invalid x-match field value <<\"%.*s\">>; expected all, any, all-with-x, or any-with-x",
        SLICE_ARGS(field.bytes));
}

/* A message's headers. When there are many, a map keeps matching from taking quadratic time. */
struct headers {
    struct slice table;
    struct map entries; /* where each starts in the table */
};

static void index_headers(struct headers *headers)
{
    struct reader table = reader_of(headers->table);
    struct slice name;
    struct field field;
    for (const uint8_t *start = table.next; table_next(&table, &name, &field); start = table.next)
        if (!map_get(&headers->entries, name))
            map_put(&headers->entries, name, (void *)start);
}

static bool find_header(const struct headers *headers, struct slice name, struct field *field)
{
    struct slice table = headers->table;
    if (headers->entries.count > 0) {
        const uint8_t *start = map_get(&headers->entries, name);
        table = slice_of(start, start ? (size_t)(table.data + table.size - start) : 0);
    }
    return table_find(table, name, field);
}

static bool matches(struct slice arguments, const struct headers *headers)
{
    const struct match_mode *mode = mode_of(arguments);
    struct reader table = reader_of(arguments);
    struct slice name;
    for (struct field wanted; table_next(&table, &name, &wanted);) {
        if (slice_starts_with(name, SLICE("x-")) &&
            (!mode->counts_x || slice_equals(name, SLICE("x-match"))))
            continue;
        struct field header;
        bool is_there = find_header(headers, name, &header) &&
                        (wanted.kind == FIELD_VOID || field_equals(wanted, header));
        if (is_there != mode->needs_all)
            return is_there;
    }
    return mode->needs_all;
}

static void route(struct exchange *exchange, const struct message *message, struct slice key,
                  struct routing *routing)
{
    (void)key;
    struct headers headers = {.table =
                                  properties_get(message_properties(message), PROPERTY_HEADERS)};
    if (headers.table.size > SCANNED_MAX_BYTES)
        index_headers(&headers);
    list_for_each(link, &exchange->bindings) {
        struct binding *binding = CONTAINER_OF(link, struct binding, source_link);
        if (matches(binding->arguments, &headers))
            routing_reach(routing, binding->destination);
    }
    map_free(&headers.entries);
}

const struct exchange_type exchange_type_headers = {
    .name = "headers",
    .check_binding = check_binding,
    .route = route,
};
