/* A binding matches if all, or any, of its arguments are among the message's headers. */
#include "broker/exchange.h"
#include "broker/refusal.h"
#include "message/properties.h"
#include "message/table.h"

enum {
    SCANNED_MAX_BYTES = 512,
    DESCRIBED_MAX = 4, /* headers, in an explanation */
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

static struct headers headers_of(const struct message *message)
{
    struct headers headers = {.table =
                                  properties_get(message_properties(message), PROPERTY_HEADERS)};
    if (headers.table.size <= SCANNED_MAX_BYTES)
        return headers;
    struct reader table = reader_of(headers.table);
    struct slice name;
    struct field field;
    for (const uint8_t *start = table.next; table_next(&table, &name, &field); start = table.next)
        if (!map_get(&headers.entries, name))
            map_put(&headers.entries, name, (void *)start);
    return headers;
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

static bool counts(const struct match_mode *mode, struct slice name)
{
    return !slice_starts_with(name, SLICE("x-")) ||
           (mode->counts_x && !slice_equals(name, SLICE("x-match")));
}

static bool satisfies(struct field header, struct field wanted)
{
    return wanted.kind == FIELD_VOID || field_equals(wanted, header);
}

static bool matches(struct slice arguments, const struct headers *headers)
{
    const struct match_mode *mode = mode_of(arguments);
    struct reader table = reader_of(arguments);
    struct slice name;
    for (struct field wanted; table_next(&table, &name, &wanted);) {
        if (!counts(mode, name))
            continue;
        struct field header;
        bool is_there = find_header(headers, name, &header) && satisfies(header, wanted);
        if (is_there != mode->needs_all)
            return is_there;
    }
    return mode->needs_all;
}

static void route(struct exchange *exchange, const struct message *message, struct slice key,
                  struct routing *routing)
{
    (void)key;
    struct headers headers = headers_of(message);
    list_for_each(link, &exchange->bindings) {
        struct binding *binding = CONTAINER_OF(link, struct binding, source_link);
        if (matches(binding->arguments, &headers))
            routing_reach(routing, binding->destination);
    }
    map_free(&headers.entries);
}

static void put_value(struct buffer *words, struct field field, bool with_type)
{
    put_u8(words, '\'');
    field_describe(words, field);
    put_u8(words, '\'');
    if (with_type)
        buffer_printf(words, " (%s)", field_type_name(field));
}

/* `header` is NULL if it is missing. */
static void describe_header(struct buffer *words, struct slice name, const struct field *header,
                            struct field wanted)
{
    buffer_printf(words, "header '%.*s' is %s", SLICE_ARGS(name), header ? "" : "missing");
    if (!header)
        return;
    bool is_right = satisfies(*header, wanted);
    put_value(words, *header, !is_right && header->kind != wanted.kind);
    if (is_right)
        return;
    buffer_printf(words, ", not ");
    put_value(words, wanted, header->kind != wanted.kind);
}

/* It describes the headers that speak for the verdict. */
static bool explain(const struct binding *binding, struct inquiry *inquiry)
{
    struct headers headers = headers_of(inquiry->message);
    const struct match_mode *mode = mode_of(binding->arguments);
    bool verdict = matches(binding->arguments, &headers);
    struct buffer *words = &inquiry->words;
    size_t described_count = 0;
    bool ignores_some = false;
    buffer_printf(words, "x-match is %s: ", mode->name);
    struct reader table = reader_of(binding->arguments);
    struct slice name;
    for (struct field wanted, header; table_next(&table, &name, &wanted);) {
        ignores_some |= !counts(mode, name) && !slice_equals(name, SLICE("x-match"));
        bool is_there = find_header(&headers, name, &header);
        if (!counts(mode, name) || (is_there && satisfies(header, wanted)) != verdict ||
            ++described_count > DESCRIBED_MAX)
            continue;
        put_bytes(words, described_count > 1 ? SLICE("; ") : SLICE(""));
        describe_header(words, name, is_there ? &header : NULL, wanted);
    }
    if (described_count > DESCRIBED_MAX)
        buffer_printf(words, "; and %zu more", described_count - DESCRIBED_MAX);
    if (described_count == 0)
        buffer_printf(words, "it names no header, so %s message matches", verdict ? "every" : "no");
    if (ignores_some)
        buffer_printf(words, " (names that start with x- count only with %s-with-x)", mode->name);
    map_free(&headers.entries);
    return verdict;
}

const struct exchange_type exchange_type_headers = {
    .name = "headers",
    .check_binding = check_binding,
    .route = route,
    .explain = explain,
};
