#include "message/deaths.h"

#include "base/memory.h"
#include "message/directions.h"
#include "message/properties.h"

enum {
    KEPT_ENTRIES_MIN = 128 /* to find cycles by, however few consumers are shown */
};

static const char *const reason_names[] = {
    [DEATH_REJECTED] = "rejected",
    [DEATH_QUOTA] = "quota",
    [DEATH_EXPIRED] = "expired",
    [DEATH_MAXLEN] = "maxlen",
    [DEATH_DELIVERY_LIMIT] = "delivery_limit",
};

/* Empty if there is no such entry. */
static struct slice bytes_of(struct slice table, const char *name)
{
    struct field field;
    return table_find(table, slice_of_text(name), &field) ? field.bytes : SLICE("");
}

static struct slice headers_of(const struct message *message)
{
    return properties_get(message_properties(message), PROPERTY_HEADERS);
}

/* What a publisher put there is no history. */
static struct reader history_of(const struct message *message)
{
    return reader_of(message->has_died ? bytes_of(headers_of(message), "x-death") : SLICE(""));
}

static bool has_reason(struct slice entry, enum death_reason reason)
{
    return slice_equals(bytes_of(entry, "reason"), slice_of_text(reason_names[reason]));
}

static void put_item(struct buffer *array, uint8_t type, struct slice bytes)
{
    put_u8(array, type);
    put_long_string(array, bytes);
}

static void put_array(struct buffer *table, const char *name, const struct buffer *items)
{
    table_put_name(table, slice_of_text(name), 'A');
    put_long_string(table, buffer_slice(items));
}

static void put_new_entry(struct buffer *entry, const struct message *message,
                          const struct death *death)
{
    struct buffer keys = {0};
    put_item(&keys, 'S', message_routing_key(message));
    struct reader copies = directions_keys(message, "CC");
    for (struct slice key; directions_next_key(&copies, &key);)
        put_item(&keys, 'S', key);
    table_put_integer(entry, "count", 1);
    table_put_string(entry, "reason", slice_of_text(reason_names[death->reason]));
    table_put_string(entry, "queue", death->queue);
    table_put_name(entry, SLICE("time"), 'T');
    put_be64(entry, death->wall_ms / 1000);
    table_put_string(entry, "exchange", message_exchange(message));
    put_array(entry, "routing-keys", &keys);
    struct slice expiration = properties_get(message_properties(message), PROPERTY_EXPIRATION);
    if (expiration.size > 0)
        table_put_string(entry, "original-expiration", expiration);
    buffer_free(&keys);
}

static void put_repeated_entry(struct buffer *entry, struct slice earlier)
{
    struct field count;
    put_bytes(entry, earlier);
    if (entry->data && table_find(buffer_slice(entry), SLICE("count"), &count) && count.type == 'l')
        set_be64(entry->data + (count.bytes.data - entry->data),
                 (uint64_t)field_integer(count) + 1);
}

/* One entry for each queue and reason, the latest first. */
static void put_history(struct buffer *headers, const struct message *message,
                        const struct death *death)
{
    struct buffer latest = {0};
    struct buffer others = {0};
    uint64_t count = 1;
    struct reader history = history_of(message);
    for (struct field entry; array_next(&history, &entry);) {
        if (has_reason(entry.bytes, death->reason) &&
            slice_equals(bytes_of(entry.bytes, "queue"), death->queue))
            put_repeated_entry(&latest, entry.bytes);
        else if (count++ < MAX(death->max_entries, (uint64_t)KEPT_ENTRIES_MIN))
            put_item(&others, 'F', entry.bytes);
    }
    if (latest.size == 0)
        put_new_entry(&latest, message, death);

    struct buffer entries = {0};
    put_item(&entries, 'F', buffer_slice(&latest));
    put_bytes(&entries, buffer_slice(&others));
    put_array(headers, "x-death", &entries);
    buffer_free(&entries);
    buffer_free(&others);
    buffer_free(&latest);
}

static void put_summary(struct buffer *headers, const char *const names[3],
                        const struct message *message, const struct death *death)
{
    table_put_string(headers, names[0], slice_of_text(reason_names[death->reason]));
    table_put_string(headers, names[1], death->queue);
    table_put_string(headers, names[2], message_exchange(message));
}

void deaths_put_properties(struct buffer *out, const struct message *message,
                           const struct death *death)
{
    static const char *const first[] = {"x-first-death-reason", "x-first-death-queue",
                                        "x-first-death-exchange"};
    static const char *const last[] = {"x-last-death-reason", "x-last-death-queue",
                                       "x-last-death-exchange"};
    struct buffer headers = {0};
    put_history(&headers, message, death);
    if (!message->has_died)
        put_summary(&headers, first, message, death);
    put_summary(&headers, last, message, death);

    struct property_values values;
    struct buffer unexpiring = {0};
    properties_read(message_properties(message), &values);
    values.flags &= (uint16_t)~property_flag(PROPERTY_EXPIRATION);
    properties_put(&unexpiring, &values);
    properties_put_with_headers(out, buffer_slice(&unexpiring), buffer_slice(&headers));
    buffer_free(&unexpiring);
    buffer_free(&headers);
}

/* A history that is full may have forgotten where the cycle began. */
bool deaths_would_cycle(const struct message *message, struct slice queue)
{
    struct reader history = history_of(message);
    size_t count = 0;
    for (struct field entry;
         array_next(&history, &entry) && !has_reason(entry.bytes, DEATH_REJECTED);)
        if (slice_equals(bytes_of(entry.bytes, "queue"), queue) || ++count == KEPT_ENTRIES_MIN)
            return true;
    return false;
}

void deaths_put_shortened(struct buffer *headers, const struct message *message,
                          uint64_t max_entries)
{
    struct reader history = history_of(message);
    struct slice whole = slice_of(history.next, history.left);
    struct field entry;
    while (max_entries > 0 && array_next(&history, &entry))
        max_entries--;
    if (history.left > 0)
        table_put_field(
            headers, SLICE("x-death"),
            (struct field){'A', FIELD_ARRAY, slice_of(whole.data, whole.size - history.left)});
}

static bool is_name(struct field field)
{
    return field.kind == FIELD_STRING && field.bytes.size <= UINT8_MAX;
}

/* Leaves `*name` alone if there is none. */
static void find_name(struct slice table, const char *key, struct slice *name)
{
    struct field field;
    if (table_find(table, slice_of_text(key), &field) && is_name(field))
        *name = field.bytes;
}

static struct reader array_of(struct slice table, const char *name)
{
    struct field field;
    bool is_array = table_find(table, slice_of_text(name), &field) && field.kind == FIELD_ARRAY;
    return reader_of(is_array ? field.bytes : SLICE(""));
}

bool deaths_find_origin(const struct message *message, struct origin *origin)
{
    struct reader history = array_of(headers_of(message), "x-death");
    struct field latest;
    if (!array_next(&history, &latest) || latest.kind != FIELD_TABLE)
        return false;
    *origin = (struct origin){.queue = SLICE(""), .exchange = SLICE("")};
    find_name(latest.bytes, "queue", &origin->queue);
    find_name(latest.bytes, "exchange", &origin->exchange);
    struct reader keys = array_of(latest.bytes, "routing-keys");
    struct field key;
    origin->routing_key = array_next(&keys, &key) && is_name(key) ? key.bytes : origin->queue;
    origin->had_copies = keys.left > 0;
    return origin->queue.size > 0;
}

struct message *deaths_revive(const struct message *message, const struct origin *origin)
{
    struct buffer stale = {0};
    struct buffer properties = {0};
    table_put_name(&stale, SLICE(ROUTE_ERROR_HEADER), 'V');
    properties_put_with_headers(&properties, message_properties(message), buffer_slice(&stale));
    struct message *revived = message_readdressed(message, origin->exchange, origin->routing_key,
                                                  buffer_slice(&properties));
    revived->has_new_key = message->has_new_key && !origin->had_copies;
    buffer_free(&properties);
    buffer_free(&stale);
    return revived;
}
