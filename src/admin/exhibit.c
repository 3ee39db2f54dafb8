#include "admin/exhibit.h"

#include "admin/listing.h"
#include "admin/message_json.h"
#include "base/base64.h"
#include "message/properties.h"

enum {
    TURN_BYTES = 96 * KIB, /* checked or written */
    STEP_BYTES = 3 * KIB,  /* base64 needs a multiple of three */
    CHARACTER_MAX_BYTES = 4,
};

bool exhibit_init(struct exhibit *exhibit, struct api_call *call)
{
    if (!listing_take_slot(call))
        return false;
    *exhibit = (struct exhibit){.admin = call->admin, .body_max_bytes = SIZE_MAX};
    return true;
}

static void drop_first(struct exhibit *exhibit)
{
    struct exhibit_item item = exhibit_items_pop_first(&exhibit->items);
    message_unref(item.message);
    buffer_free(&item.json);
    buffer_free(&item.properties);
    exhibit->stage = EXHIBIT_CHECKS;
    exhibit->done_bytes = 0;
}

void exhibit_free(struct exhibit *exhibit)
{
    while (exhibit_items_count(&exhibit->items) > 0)
        drop_first(exhibit);
    exhibit_items_free(&exhibit->items);
    exhibit->admin->listing_count--;
}

bool exhibit_is_full(const struct exhibit *exhibit)
{
    return exhibit_items_count(&exhibit->items) == EXHIBIT_COUNT_MAX ||
           exhibit->held_bytes >= EXHIBIT_MAX_BYTES;
}

struct buffer *exhibit_add(struct exhibit *exhibit, const struct delivery *delivery)
{
    struct exhibit_item item = {.message = message_ref(delivery->entry.message),
                                .body_size = delivery->body_size};
    struct buffer headers = {0};
    delivery_put_headers(delivery, &headers);
    if (headers.size > 0)
        properties_put_with_headers(&item.properties, message_properties(item.message),
                                    buffer_slice(&headers));
    buffer_free(&headers);

    json_put_opening(&item.json, NULL, '{');
    json_put_number(&item.json, "payload_bytes", item.body_size);
    json_put_flag(&item.json, "redelivered", delivery->is_redelivery);
    json_put_string(&item.json, "exchange", message_exchange(item.message));
    json_put_string(&item.json, "routing_key", message_routing_key(item.message));
    exhibit->held_bytes += message_memory_bytes(item.message) + item.properties.size;
    exhibit_items_push(&exhibit->items, item);
    return &exhibit_items_last(&exhibit->items)->json;
}

/* How many bytes of whole characters it starts with, up to about a step. */
static size_t measure_text(struct slice bytes)
{
    size_t size = 0;
    for (size_t next;
         size < MIN(bytes.size, (size_t)STEP_BYTES) &&
         (next = slice_utf8_character_size(slice_of(bytes.data + size, bytes.size - size)));)
        size += next;
    return size;
}

static void begin_payload(struct exhibit *exhibit, bool is_text, size_t size, struct buffer *part)
{
    const struct exhibit_item *item = exhibit_items_first(&exhibit->items);
    put_bytes(part, buffer_slice(&item->json));
    json_put_properties(part, "properties",
                        item->properties.size > 0 ? buffer_slice(&item->properties)
                                                  : message_properties(item->message));
    json_put_text(part, "payload_encoding", is_text ? "string" : "base64");
    json_put_opening(part, "payload", '"');
    exhibit->stage = is_text ? EXHIBIT_WRITES_TEXT : EXHIBIT_WRITES_BASE64;
    exhibit->shown_bytes = size;
    exhibit->done_bytes = 0;
}

static bool may_be_cut_character(struct slice rest)
{
    return rest.size < CHARACTER_MAX_BYTES && rest.data[0] >= 0xC2 && rest.data[0] <= 0xF4;
}

/* Whether a body is text shows only at its end. Returns how much it has looked at. */
static size_t check_some(struct exhibit *exhibit, struct buffer *part)
{
    const struct exhibit_item *item = exhibit_items_first(&exhibit->items);
    size_t size = MIN((size_t)item->message->body_size, exhibit->body_max_bytes);
    struct slice rest = slice_of(message_body(item->message).data + exhibit->done_bytes,
                                 size - exhibit->done_bytes);
    size_t text_size = exhibit->is_all_base64 ? 0 : measure_text(rest);
    exhibit->done_bytes += text_size;
    if (text_size > 0)
        return text_size;
    bool is_text = !exhibit->is_all_base64 &&
                   (rest.size == 0 || (exhibit->keeps_characters_whole && size < item->body_size &&
                                       may_be_cut_character(rest)));
    begin_payload(exhibit, is_text, is_text ? exhibit->done_bytes : size, part);
    return 0;
}

static void write_some(struct exhibit *exhibit, struct buffer *part)
{
    const struct message *message = exhibit_items_first(&exhibit->items)->message;
    struct slice step = slice_of(message_body(message).data + exhibit->done_bytes,
                                 exhibit->shown_bytes - exhibit->done_bytes);
    if (exhibit->stage == EXHIBIT_WRITES_TEXT) {
        step.size = measure_text(step);
        logger_put_escaped(part, step, LOGGER_JSON);
    } else {
        step.size = MIN(step.size, (size_t)STEP_BYTES);
        base64_encode(part, step);
    }
    exhibit->done_bytes += step.size;
    if (exhibit->done_bytes < exhibit->shown_bytes)
        return;
    drop_first(exhibit);
    put_bytes(part, exhibit_items_count(&exhibit->items) > 0 ? SLICE("\"},") : SLICE("\"}"));
}

bool exhibit_put_some(struct exhibit *exhibit, struct buffer *part)
{
    size_t checked_bytes = 0;
    while (exhibit_items_count(&exhibit->items) > 0 && checked_bytes + part->size < TURN_BYTES) {
        if (exhibit->stage == EXHIBIT_CHECKS)
            checked_bytes += check_some(exhibit, part);
        else
            write_some(exhibit, part);
    }
    return exhibit_items_count(&exhibit->items) > 0;
}
