#include "store/payload.h"

enum {
    MESSAGE_PERSISTENT = 1,
    MESSAGE_CHUNKED = 2,
    MESSAGE_HAS_DIED = 4,
    MESSAGE_DELAYED = 8,
    MESSAGE_RETURNED = 16,
    MESSAGE_HAS_NEW_KEY = 32,
    MESSAGE_KNOWN_FLAGS = 2 * MESSAGE_HAS_NEW_KEY - 1,
    MESSAGE_VARINTS = 11,
};

size_t message_record_size_bound(const struct message_record *record)
{
    return (size_t)MESSAGE_VARINTS * VARINT_MAX_BYTES + record->places.size +
           record->exchange.size + record->routing_key.size + record->properties.size +
           record->body.size;
}

void message_record_put(struct buffer *out, const struct message_record *record)
{
    put_varint(out, (record->persistent ? MESSAGE_PERSISTENT : 0) |
                        (record->body_lane ? MESSAGE_CHUNKED : 0) |
                        (record->has_died ? MESSAGE_HAS_DIED : 0) |
                        (record->has_new_key ? MESSAGE_HAS_NEW_KEY : 0) |
                        (record->due_ms ? MESSAGE_DELAYED : 0) |
                        (record->return_count ? MESSAGE_RETURNED : 0));
    put_varint(out, record->serial);
    put_varint(out, record->arrival_ms);
    if (record->due_ms)
        put_varint(out, record->due_ms);
    if (record->return_count)
        put_varint(out, record->return_count);
    put_var_string(out, record->places);
    put_var_string(out, record->exchange);
    put_var_string(out, record->routing_key);
    put_var_string(out, record->properties);
    put_varint(out, record->body_size);
    if (record->body_lane)
        put_varint(out, record->body_lane);
    else
        put_bytes(out, record->body);
}

static bool place_is_sound(struct place place, bool is_of_chunk)
{
    return lane_id_is_body(place.lane) == is_of_chunk &&
           lane_id_owner(place.lane) < STORED_ID_LIMIT && place.number < STORED_NUMBER_LIMIT;
}

static bool places_are_sound(struct slice bytes)
{
    struct reader places = reader_of(bytes);
    for (struct place place; places.left > 0;)
        if (!place_next(&places, &place) || !place_is_sound(place, false))
            return false;
    return true;
}

bool message_record_read(struct slice payload, struct message_record *record)
{
    struct reader reader = reader_of(payload);
    uint64_t flags = read_varint(&reader);
    record->persistent = flags & MESSAGE_PERSISTENT;
    record->has_died = flags & MESSAGE_HAS_DIED;
    record->has_new_key = flags & MESSAGE_HAS_NEW_KEY;
    record->serial = read_varint(&reader);
    record->arrival_ms = read_varint(&reader);
    record->due_ms = flags & MESSAGE_DELAYED ? read_varint(&reader) : 0;
    record->return_count = flags & MESSAGE_RETURNED ? read_varint(&reader) : 0;
    record->places = read_var_string(&reader);
    record->exchange = read_var_string(&reader);
    record->routing_key = read_var_string(&reader);
    record->properties = read_var_string(&reader);
    record->body_size = read_varint(&reader);
    record->body_lane = flags & MESSAGE_CHUNKED ? read_varint(&reader) : 0;
    record->body = read_bytes(&reader, flags & MESSAGE_CHUNKED ? 0 : record->body_size);
    return reader_is_done(&reader) && flags <= MESSAGE_KNOWN_FLAGS &&
           record->exchange.size <= UINT16_MAX && record->routing_key.size <= UINT16_MAX &&
           record->body_size <= UINT32_MAX && record->serial < STORED_NUMBER_LIMIT &&
           places_are_sound(record->places) &&
           (!(flags & MESSAGE_CHUNKED) ||
            place_is_sound((struct place){record->body_lane, 0}, true));
}

void chunk_record_put(struct buffer *out, const struct chunk_record *record)
{
    place_put(out, record->place);
    put_varint(out, record->body_offset);
    put_bytes(out, record->bytes);
}

bool chunk_record_read(struct slice payload, struct chunk_record *record)
{
    struct reader reader = reader_of(payload);
    place_next(&reader, &record->place);
    record->body_offset = read_varint(&reader);
    record->bytes = read_rest(&reader);
    return !reader.failed && place_is_sound(record->place, true);
}

void define_record_put(struct buffer *out, const struct define_record *record)
{
    put_varint(out, record->id);
    put_varint(out, record->kind);
    put_bytes(out, record->bytes);
}

bool define_record_read(struct slice payload, struct define_record *record)
{
    struct reader reader = reader_of(payload);
    record->id = read_varint(&reader);
    record->kind = read_varint(&reader);
    record->bytes = read_rest(&reader);
    return !reader.failed && record->id > 0 && record->id < STORED_ID_LIMIT;
}
