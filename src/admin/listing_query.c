#include "admin/listing_query.h"

#include <inttypes.h>

#include "admin/columns.h"

enum {
    USUAL_PAGE_SIZE = 100,
    SORTED_TEXT_MAX_BYTES = 256,
    PARAMETER_MAX_BYTES = 2048, /* each item pays for it */
};

static bool read_text(const struct api_call *call, const char *name, struct buffer *text,
                      struct error *error)
{
    http_put_parameter(text, call->http->request, name);
    return text->size <= PARAMETER_MAX_BYTES ||
           error_set(error, "%s is longer than %d bytes", name, PARAMETER_MAX_BYTES);
}

static bool compile_filter(struct listing_query *query, struct slice name, struct error *error)
{
    struct buffer pattern = {0};
    put_bytes(&pattern, SLICE("(?i)"));
    if (query->is_regex)
        put_bytes(&pattern, name);
    for (size_t i = 0; !query->is_regex && i < name.size; i++)
        buffer_printf(&pattern, "\\x%02x", name.data[i]);
    query->filter = regex_new(buffer_slice(&pattern), error);
    buffer_free(&pattern);
    return query->filter || error_wrap(error, "name is no regular expression");
}

static bool read_filter(struct listing_query *query, const struct api_call *call,
                        struct error *error)
{
    struct buffer name = {0};
    bool ok = read_text(call, "name", &name, error) &&
              (name.size == 0 || compile_filter(query, buffer_slice(&name), error));
    buffer_free(&name);
    return ok;
}

static bool read_page(struct listing_query *query, const struct api_call *call, struct error *error)
{
    uint64_t page = UINT64_MAX;
    query->page_size = USUAL_PAGE_SIZE;
    if (!api_query_number(call, "page", &page, error) ||
        !api_query_number(call, "page_size", &query->page_size, error))
        return false;
    query->page = page == UINT64_MAX ? 0 : page;
    return page == UINT64_MAX ||
           (page > 0 && query->page_size > 0 && query->page_size <= PAGE_SIZE_MAX) ||
           error_set(error,
                     "Invalid pagination parameters: page number %" PRIu64 ", page size %" PRIu64,
                     page, query->page_size);
}

bool listing_query_read(struct listing_query *query, const struct api_call *call,
                        struct error *error)
{
    *query = (struct listing_query){.is_regex = api_query_flag(call, "use_regex"),
                                    .is_reversed = api_query_flag(call, "sort_reverse")};
    return read_text(call, "sort", &query->sort, error) &&
           read_text(call, "columns", &query->columns, error) && read_filter(query, call, error) &&
           read_page(query, call, error);
}

void listing_query_free(struct listing_query *query)
{
    regex_free(query->filter);
    buffer_free(&query->sort);
    buffer_free(&query->columns);
}

bool listing_query_sorts_by_column(const struct listing_query *query)
{
    return query->sort.size > 0;
}

/* What is missing comes first, then numbers by size, then the rest as text. */
static void put_value(struct buffer *key, struct slice value)
{
    if (value.size == 0 || slice_equals(value, SLICE("null"))) {
        put_u8(key, 0);
    } else if (slice_has_byte(SLICE("-0123456789"), value.data[0])) {
        char digits[32] = {0};
        slice_copy((uint8_t *)digits, slice_of(value.data, MIN(value.size, sizeof digits - 1)));
        uint64_t bits;
        memcpy(&bits, &(double){strtod(digits, NULL)}, sizeof bits);
        put_u8(key, 1);
        /* So changed, a double's bytes are in the order of its value. */
        put_be64(key, bits >> 63 ? ~bits : bits | 1ULL << 63);
    } else {
        put_u8(key, 2);
        put_bytes(key, slice_of(value.data, MIN(value.size - 1, SORTED_TEXT_MAX_BYTES)));
        put_u8(key, 0);
    }
}

void listing_query_put_key(const struct listing_query *query, struct buffer *key,
                           struct label label, struct slice json)
{
    if (listing_query_sorts_by_column(query))
        put_value(key, columns_find(json, buffer_slice(&query->sort)));
    put_bytes(key, label.vhost);
    put_u8(key, 0);
    put_bytes(key, label.name);
}
