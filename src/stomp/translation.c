#include "stomp/translation.h"

#include "broker/access.h"

#include <inttypes.h>
#include <stdio.h>

#include "broker/arguments.h"
#include "message/properties.h"
#include "stomp/fields.h"

#define REPLY_QUEUE_PREFIX "/reply-queue/"

enum {
    TAGS_MAX = 32,
    TAG_VALUE_MAX_BYTES = 4096,
};

enum role {
    ROLE_FRAMING, /* of one frame or one delivery: never passed on */
    ROLE_TEXT,    /* a property, as it is */
    ROLE_CODED,   /* a property, in another form */
    ROLE_HEADER,  /* an AMQP header, but not counted as a tag */
};

/* The most frequent come first. */
static const struct known_header {
    struct slice name;
    enum role role;
    enum property property;
} known_headers[] = {
    {SLICE_INIT("destination"), .role = ROLE_FRAMING},
    {SLICE_INIT("content-length"), .role = ROLE_FRAMING},
    {SLICE_INIT("persistent"), ROLE_CODED, PROPERTY_DELIVERY_MODE},
    {SLICE_INIT("receipt"), .role = ROLE_FRAMING},
    {SLICE_INIT("content-type"), ROLE_TEXT, PROPERTY_CONTENT_TYPE},
    {SLICE_INIT("content-encoding"), ROLE_TEXT, PROPERTY_CONTENT_ENCODING},
    {SLICE_INIT("correlation-id"), ROLE_TEXT, PROPERTY_CORRELATION_ID},
    {SLICE_INIT("amqp-message-id"), ROLE_TEXT, PROPERTY_MESSAGE_ID},
    {SLICE_INIT("type"), ROLE_TEXT, PROPERTY_TYPE},
    {SLICE_INIT("app-id"), ROLE_TEXT, PROPERTY_APP_ID},
    {SLICE_INIT("user-id"), ROLE_TEXT, PROPERTY_USER_ID},
    {SLICE_INIT("reply-to"), ROLE_CODED, PROPERTY_REPLY_TO},
    {SLICE_INIT("priority"), ROLE_CODED, PROPERTY_PRIORITY},
    {SLICE_INIT("timestamp"), ROLE_CODED, PROPERTY_TIMESTAMP},
    {SLICE_INIT("expiration"), ROLE_CODED, PROPERTY_EXPIRATION},
    {SLICE_INIT("expires"), ROLE_CODED, PROPERTY_EXPIRATION},
    {SLICE_INIT("transaction"), .role = ROLE_FRAMING},
    {SLICE_INIT("message-id"), .role = ROLE_FRAMING},
    {SLICE_INIT("subscription"), .role = ROLE_FRAMING},
    {SLICE_INIT("ack"), .role = ROLE_FRAMING},
    {SLICE_INIT("redelivered"), .role = ROLE_FRAMING},
    {SLICE_INIT("x-dropped"), .role = ROLE_FRAMING},
    {SLICE_INIT("x-delay"), .role = ROLE_HEADER},
};

static const struct known_header *find_known(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(known_headers); i++)
        if (slice_equals(known_headers[i].name, name))
            return &known_headers[i];
    return NULL;
}

struct draft {
    const struct stomp_call *call;
    struct property_values values;
    uint16_t coded_flags; /* of the properties that some header asks for */
    struct buffer *headers;
    size_t tag_count;
    /* What coded values point to. */
    uint8_t delivery_mode;
    uint8_t priority;
    uint8_t timestamp[sizeof(uint64_t)];
    char expiration[sizeof "18446744073709551615"];
};

static void add_header(struct draft *draft, struct slice name, struct slice value)
{
    table_put_name(draft->headers, name, 'S');
    put_long_string(draft->headers, value);
}

/* What is too long for a property travels as a header of its name, and comes back the same. */
static void set_text(struct draft *draft, struct slice name, enum property property,
                     struct slice value)
{
    if (value.size <= UINT8_MAX)
        property_values_set(&draft->values, property, value);
    else
        add_header(draft, name, value);
}

static bool add_tag(struct draft *draft, const struct stomp_header *tag)
{
    struct error *error = draft->call->error;
    if (++draft->tag_count > TAGS_MAX)
        return error_set_code(error, STOMP_TOO_LARGE, "the frame has more than %d tags", TAGS_MAX);
    if (tag->name.size > UINT8_MAX)
        return error_set_code(error, STOMP_TOO_LARGE, "a tag's name has more than %d bytes",
                              UINT8_MAX);
    if (tag->value.size > TAG_VALUE_MAX_BYTES)
        return error_set_code(error, STOMP_TOO_LARGE, "the tag '%.*s' has more than %d bytes",
                              SLICE_ARGS(tag->name), TAG_VALUE_MAX_BYTES);
    add_header(draft, tag->name, tag->value);
    return true;
}

/* A delayed exchange hands x-delay on with a minus sign, and a consumer may send that back. */
static bool vet(const struct stomp_call *call, const struct known_header *known, struct slice value)
{
    if (known->role == ROLE_TEXT)
        return known->property != PROPERTY_USER_ID ||
               access_to_claim_user(&call->connection->client, value, call->error);
    int64_t delay_ms;
    return stomp_read_integer(call, known->name, &delay_ms);
}

static bool sort_headers(struct draft *draft, bool is_request)
{
    const struct stomp_frame *frame = draft->call->frame;
    for (const struct stomp_header *header = frame->headers;
         header < frame->headers + frame->header_count; header++) {
        const struct known_header *known = find_known(header->name);
        if (known && known->role == ROLE_CODED)
            draft->coded_flags |= property_flag(known->property);
        if (known && (known->role == ROLE_FRAMING || known->role == ROLE_CODED))
            continue;
        bool is_repeat = stomp_header(frame, header->name) != &header->value;
        if (is_repeat || stomp_argument_kind(frame, header->name) != FIELD_INVALID ||
            (is_request && slice_equals(header->name, SLICE("timeout"))))
            continue;
        if (known && !vet(draft->call, known, header->value))
            return false;
        if (known && known->role == ROLE_TEXT)
            set_text(draft, header->name, known->property, header->value);
        else if (known)
            add_header(draft, header->name, header->value);
        else if (!add_tag(draft, header))
            return false;
    }
    return true;
}

static bool code_priority(struct draft *draft)
{
    uint64_t priority = 0;
    if (!stomp_read_number(draft->call, SLICE("priority"), &priority) || priority > UINT8_MAX)
        return stomp_refuse_header(draft->call, SLICE("priority"), "a number from 0 to 255");
    draft->priority = (uint8_t)priority;
    property_values_set(&draft->values, PROPERTY_PRIORITY, slice_of(&draft->priority, 1));
    return true;
}

static bool code_timestamp(struct draft *draft)
{
    uint64_t timestamp = 0;
    if (!stomp_read_number(draft->call, SLICE("timestamp"), &timestamp))
        return false;
    set_be64(draft->timestamp, timestamp);
    property_values_set(&draft->values, PROPERTY_TIMESTAMP,
                        slice_of(draft->timestamp, sizeof draft->timestamp));
    return true;
}

static bool code_expiration(struct draft *draft, uint64_t lifetime_ms)
{
    uint64_t wall_ms = draft->call->connection->broker->clock->wall_ms;
    uint64_t expiration_ms = UINT64_MAX;
    uint64_t expires_ms = 0;
    if (!stomp_read_number(draft->call, SLICE("expiration"), &expiration_ms) ||
        !stomp_read_number(draft->call, SLICE("expires"), &expires_ms))
        return false;
    if (expires_ms > 0)
        expiration_ms = MIN(expiration_ms, expires_ms - MIN(wall_ms, expires_ms));
    expiration_ms = MIN(expiration_ms, lifetime_ms);
    if (expiration_ms < UINT64_MAX) {
        snprintf(draft->expiration, sizeof draft->expiration, "%" PRIu64, expiration_ms);
        property_values_set(&draft->values, PROPERTY_EXPIRATION, slice_of_text(draft->expiration));
    }
    return true;
}

static bool code_properties(struct draft *draft, const struct sending_terms *terms)
{
    draft->delivery_mode =
        terms->is_persistent ? DELIVERY_MODE_PERSISTENT : DELIVERY_MODE_TRANSIENT;
    property_values_set(&draft->values, PROPERTY_DELIVERY_MODE, slice_of(&draft->delivery_mode, 1));
    if (terms->reply_to.size > 0)
        set_text(draft, SLICE("reply-to"), PROPERTY_REPLY_TO, terms->reply_to);

    uint16_t asked = draft->coded_flags;
    bool has_lifetime = asked & property_flag(PROPERTY_EXPIRATION) || terms->is_request;
    return (!(asked & property_flag(PROPERTY_PRIORITY)) || code_priority(draft)) &&
           (!(asked & property_flag(PROPERTY_TIMESTAMP)) || code_timestamp(draft)) &&
           (!has_lifetime ||
            code_expiration(draft, terms->is_request ? terms->lifetime_ms : UINT64_MAX));
}

bool translate_to_properties(const struct stomp_call *call, const struct sending_terms *terms,
                             struct slice *properties)
{
    struct stomp_service *service = call->connection->service;
    struct draft draft; /* not zeroed as a whole, since this is on every message's way */
    draft.call = call;
    draft.values.flags = draft.coded_flags = 0;
    draft.headers = &service->tags;
    draft.tag_count = 0;
    service->tags.size = service->properties.size = 0;
    if (!sort_headers(&draft, terms->is_request) || !code_properties(&draft, terms))
        return false;
    if (service->tags.size > 0)
        property_values_set(&draft.values, PROPERTY_HEADERS, buffer_slice(&service->tags));
    properties_put(&service->properties, &draft.values);
    *properties = buffer_slice(&service->properties);
    return true;
}

static void put_reply_to(struct buffer *out, enum stomp_version version, struct slice address)
{
    struct buffer value = {0};
    if (!slice_starts_with(address, SLICE("/")))
        put_bytes(&value, SLICE(REPLY_QUEUE_PREFIX));
    put_bytes(&value, address);
    if (address.size > 0)
        stomp_put_header(out, version, SLICE("reply-to"), buffer_slice(&value));
    buffer_free(&value);
}

static void put_property(struct buffer *out, enum stomp_version version,
                         const struct known_header *known, struct slice value)
{
    struct reader coded = reader_of(value);
    if (known->property == PROPERTY_DELIVERY_MODE)
        put_bytes(out, read_u8(&coded) == DELIVERY_MODE_PERSISTENT ? SLICE("persistent:true\n")
                                                                   : SLICE("persistent:false\n"));
    else if (known->property == PROPERTY_PRIORITY)
        stomp_put_number_header(out, known->name, read_u8(&coded));
    else if (known->property == PROPERTY_TIMESTAMP)
        stomp_put_number_header(out, known->name, read_be64(&coded));
    else if (known->property == PROPERTY_REPLY_TO)
        put_reply_to(out, version, value);
    else
        stomp_put_header(out, version, known->name, value);
}

/* Arrays and tables have no form in STOMP, and are left out. */
static void put_field(struct buffer *out, enum stomp_version version, struct slice name,
                      struct field field)
{
    if (field.kind == FIELD_STRING || field.kind == FIELD_BYTES) {
        stomp_put_header(out, version, name, field.bytes);
    } else if (field.kind != FIELD_ARRAY && field.kind != FIELD_TABLE && field.kind != FIELD_VOID) {
        struct buffer text = {0};
        field_describe(&text, field);
        stomp_put_header(out, version, name, buffer_slice(&text));
        buffer_free(&text);
    }
}

static bool may_pass(const struct property_values *values, struct slice name, bool is_from_stream)
{
    const struct known_header *known = find_known(name);
    if (!known)
        return name.size > 0 && !(is_from_stream && (slice_equals(name, SLICE("sequence")) ||
                                                     slice_equals(name, SLICE("x-stream-offset"))));
    /* Only the property user_id has been checked. */
    return known->role == ROLE_HEADER ||
           (known->role != ROLE_FRAMING && known->property != PROPERTY_USER_ID &&
            !property_values_has(values, known->property));
}

static void put_headers(struct buffer *out, enum stomp_version version, struct slice properties,
                        bool is_from_stream)
{
    struct property_values values;
    properties_read(properties, &values);
    uint16_t left = values.flags & (uint16_t)~property_flag(PROPERTY_HEADERS);
    for (size_t i = 0; left != 0 && i < COUNT_OF(known_headers); i++) {
        const struct known_header *known = &known_headers[i];
        if ((known->role == ROLE_TEXT || known->role == ROLE_CODED) &&
            left & property_flag(known->property)) {
            put_property(out, version, known, values.values[known->property]);
            left &= (uint16_t)~property_flag(known->property);
        }
    }
    if (!property_values_has(&values, PROPERTY_HEADERS))
        return;
    struct reader headers = reader_of(values.values[PROPERTY_HEADERS]);
    struct slice name;
    for (struct field field; table_next(&headers, &name, &field);)
        if (may_pass(&values, name, is_from_stream))
            put_field(out, version, name, field);
}

struct slice translate_to_headers(struct translation_memo *memo, enum stomp_version version,
                                  struct slice properties, bool is_from_stream)
{
    if (memo->version != version || memo->is_from_stream != is_from_stream ||
        !slice_equals(buffer_slice(&memo->properties), properties)) {
        memo->version = version;
        memo->is_from_stream = is_from_stream;
        memo->properties.size = memo->headers.size = 0;
        put_bytes(&memo->properties, properties);
        put_headers(&memo->headers, version, properties, is_from_stream);
    }
    return buffer_slice(&memo->headers);
}
