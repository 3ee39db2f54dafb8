#include "admin/message_json.h"

#include <inttypes.h>

#include "admin/table_json.h"
#include "base/decimal.h"
#include "base/json_text.h"
#include "message/properties.h"

static const struct {
    const char *name;
    size_t number_bytes; /* 0 if it is no number */
} members[PROPERTY_COUNT] = {
    [PROPERTY_CONTENT_TYPE] = {"content_type", 0},
    [PROPERTY_CONTENT_ENCODING] = {"content_encoding", 0},
    [PROPERTY_HEADERS] = {"headers", 0},
    [PROPERTY_DELIVERY_MODE] = {"delivery_mode", 1},
    [PROPERTY_PRIORITY] = {"priority", 1},
    [PROPERTY_CORRELATION_ID] = {"correlation_id", 0},
    [PROPERTY_REPLY_TO] = {"reply_to", 0},
    [PROPERTY_EXPIRATION] = {"expiration", 0},
    [PROPERTY_MESSAGE_ID] = {"message_id", 0},
    [PROPERTY_TIMESTAMP] = {"timestamp", 8},
    [PROPERTY_TYPE] = {"type", 0},
    [PROPERTY_USER_ID] = {"user_id", 0},
    [PROPERTY_APP_ID] = {"app_id", 0},
    [PROPERTY_CLUSTER_ID] = {"cluster_id", 0},
};

void json_put_properties(struct buffer *json, const char *name, struct slice properties)
{
    struct property_values values;
    properties_read(properties, &values);
    json_put_opening(json, name, '{');
    for (enum property property = 0; property < PROPERTY_COUNT; property++) {
        if (!property_values_has(&values, property))
            continue;
        struct reader value = reader_of(values.values[property]);
        if (property == PROPERTY_HEADERS)
            json_put_table(json, members[property].name, read_rest(&value));
        else if (members[property].number_bytes == 0)
            json_put_string(json, members[property].name, read_rest(&value));
        else
            json_put_number(json, members[property].name,
                            value.left == 1 ? read_u8(&value) : read_be64(&value));
    }
    put_u8(json, '}');
}

static void put_property(struct fields *fields, enum property property, struct buffer *out)
{
    const char *name = members[property].name;
    if (property == PROPERTY_HEADERS) {
        struct buffer table = {0};
        fields_table(fields, name, &table);
        put_long_string(out, buffer_slice(&table));
        buffer_free(&table);
    } else if (members[property].number_bytes == 0) {
        put_short_string(out, fields_text(fields, name, NULL, UINT8_MAX));
    } else if (members[property].number_bytes == 1) {
        put_u8(out, (uint8_t)fields_integer(fields, name, 0, 0, UINT8_MAX));
    } else {
        put_be64(out, (uint64_t)fields_integer(fields, name, 0, 0, INT64_MAX));
    }
}

static bool is_property(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (strcmp(name, members[i].name) == 0)
            return true;
    return false;
}

void properties_from_json(struct fields *fields, struct buffer *properties)
{
    json_t *object = fields->object;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!is_property(json_object_iter_key(at)))
            fields_fail(fields, "'%s' is no property; put it in 'headers'",
                        json_object_iter_key(at));
    size_t start = properties->size;
    uint16_t flags = 0;
    put_be16(properties, 0);
    for (enum property property = 0; property < PROPERTY_COUNT; property++) {
        if (fields_find(fields, members[property].name)) {
            flags |= property_flag(property);
            put_property(fields, property, properties);
        }
    }
    set_be16(properties->data + start, flags);
}

/* ARRIVAL-LANE-NUMBER. Each priority has two lanes, of which the odd one is volatile. */
void json_put_message_id(struct buffer *json, const char *name, const struct message_id *id)
{
    json_put_opening(json, name, '"');
    buffer_printf(json, "%" PRIu64 "-%u-%" PRIu64 "\"", id->arrival_ms,
                  2U * id->priority + (id->kind == LANE_KIND_VOLATILE), id->number);
}

bool message_id_read(struct slice text, struct message_id *id)
{
    struct reader parts = reader_of(text);
    uint64_t lane;
    if (!decimal_parse_clamped(read_past(&parts, SLICE("-")), &id->arrival_ms) ||
        !decimal_parse_clamped(read_past(&parts, SLICE("-")), &lane) ||
        !decimal_parse_clamped(read_rest(&parts), &id->number))
        return false;
    id->priority = (uint8_t)(lane / 2);
    id->kind = lane % 2 ? LANE_KIND_VOLATILE : LANE_KIND_DURABLE;
    return lane / 2 <= UINT8_MAX;
}
