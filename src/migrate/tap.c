#include "migrate/tap.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "message/parcel.h"
#include "message/properties.h"

enum {
    READ_BYTES = 256 * KIB,
    FRAME_MAX_BYTES = PARCEL_HEAD_MAX_BYTES - KIB, /* properties may outgrow what was agreed */
    /* Messages that were counted may since have expired, or gone to another consumer. */
    QUIET_MS = 1000,
    DECLARE_PASSIVE = 1,
    ACK_MULTIPLE = 1,
};

#define OFFSET_HEADER "x-stream-offset"

bool tap_open(struct tap *tap, struct error *error)
{
    const struct bench_url *url = &tap->url;
    if (tap->is_open)
        return true;
    tap->login.url = url;
    tap->login.product = "stoatmq migrate";
    tap->is_open = wire_connect(&tap->wire, url->host, url->port, tap->timeout_ns, error) &&
                   (!url->has_tls || wire_start_tls(&tap->wire, tap->tls, url->host, error)) &&
                   (amqp_client_log_in(&tap->wire, &tap->login, error) ||
                    error_wrap(error, "cannot log in to %s port %u as \"%s\"", url->host, url->port,
                               url->user));
    if (!tap->is_open)
        wire_close(&tap->wire);
    return tap->is_open;
}

void tap_close(struct tap *tap)
{
    if (!tap->is_open)
        return;
    tap->wire.timeout_ns = MIN(tap->timeout_ns, QUIET_MS * UINT64_C(1000000));
    amqp_client_log_out(&tap->wire, &(uint64_t){0}, &(struct error){0});
    wire_close(&tap->wire);
    tap->is_open = false;
}

static size_t begin_about_queue(struct tap *tap, enum amqp_method method, const char *queue)
{
    struct buffer *out = &tap->wire.output;
    size_t start = amqp_method_begin(out, AMQP_CLIENT_CHANNEL, method);
    put_be16(out, 0); /* reserved */
    put_short_string(out, slice_of_text(queue));
    return start;
}

bool tap_count(struct tap *tap, const char *queue, uint64_t *ready, uint64_t *consumers,
               struct error *error)
{
    struct reader reply;
    size_t start = begin_about_queue(tap, AMQP_QUEUE_DECLARE, queue);
    put_u8(&tap->wire.output, DECLARE_PASSIVE);
    put_long_string(&tap->wire.output, SLICE(""));
    if (!amqp_client_call(&tap->wire, start, AMQP_QUEUE_DECLARE_OK, &reply, error))
        return false;
    read_short_string(&reply);
    *ready = read_be32(&reply);
    *consumers = read_be32(&reply);
    return true;
}

static void put_consumer_tag(struct tap *tap)
{
    char tag[sizeof "migrate-18446744073709551615"];
    snprintf(tag, sizeof tag, "migrate-%" PRIu64, tap->round_serial);
    put_short_string(&tap->wire.output, slice_of_text(tag));
}

static void consume(struct tap *tap)
{
    struct buffer *out = &tap->wire.output;
    size_t start = amqp_method_begin(out, AMQP_CLIENT_CHANNEL, AMQP_BASIC_QOS);
    put_be32(out, 0); /* no limit in bytes */
    put_be16(out, tap->round.count);
    put_u8(out, 0); /* for the next consumer alone */
    amqp_method_end(out, start);

    struct buffer arguments = {0};
    if (tap->round.after_place == TAP_LAST_CHUNK)
        table_put_string(&arguments, OFFSET_HEADER, SLICE("last"));
    else if (tap->round.manner == ROUND_READS_STREAM)
        table_put_integer(&arguments, OFFSET_HEADER, (int64_t)tap->round.after_place);
    start = begin_about_queue(tap, AMQP_BASIC_CONSUME, tap->round.queue);
    put_consumer_tag(tap);
    put_u8(out, 0); /* with acknowledgements */
    put_long_string(out, buffer_slice(&arguments));
    amqp_method_end(out, start);
    buffer_free(&arguments);
}

void tap_begin_round(struct tap *tap, struct round round)
{
    assert(round.count > 0);
    tap->round = round;
    tap->round_serial++;
    tap->stage = TAP_STARTING;
    if (round.manner != ROUND_GETS)
        consume(tap);
    for (size_t i = 0; round.manner == ROUND_GETS && i < round.count; i++) {
        size_t start = begin_about_queue(tap, AMQP_BASIC_GET, round.queue);
        put_u8(&tap->wire.output, 0); /* with an acknowledgement */
        amqp_method_end(&tap->wire.output, start);
    }
}

void tap_cut_round_short(struct tap *tap)
{
    if (tap->round.manner == ROUND_GETS || tap->stage == TAP_CANCELLING)
        return;
    struct buffer *out = &tap->wire.output;
    size_t start = amqp_method_begin(out, AMQP_CLIENT_CHANNEL, AMQP_BASIC_CANCEL);
    put_consumer_tag(tap);
    put_u8(out, 0); /* with an answer */
    amqp_method_end(out, start);
    tap->stage = TAP_CANCELLING;
}

static bool await_input(struct tap *tap, bool may_be_quiet, struct error *error)
{
    struct wire *wire = &tap->wire;
    size_t before = wire->unread.left;
    if (!wire_flush(wire, error) || !wire_receive(wire, READ_BYTES, error))
        return false;
    if (wire->unread.left > before)
        return true;
    if (may_be_quiet && before == 0 &&
        poll(&(struct pollfd){wire->fd, POLLIN, 0}, 1, QUIET_MS) == 0)
        tap_cut_round_short(tap);
    return wire_exchange(wire, error);
}

/* The payload lasts until the next call. */
static bool read_frame(struct tap *tap, enum amqp_frame_type type, struct reader *payload,
                       struct error *error)
{
    for (;;) {
        struct amqp_frame frame;
        enum amqp_frame_status status = amqp_frame_read(&tap->wire.unread, FRAME_MAX_BYTES, &frame);
        if (status == AMQP_FRAME_INCOMPLETE) {
            bool may_be_quiet =
                type == AMQP_FRAME_METHOD && tap->stage == TAP_FLOWING && !tap->round.is_patient;
            if (!await_input(tap, may_be_quiet, error))
                return false;
            continue;
        }
        if (status != AMQP_FRAME_COMPLETE)
            return error_set(error, "the broker sent a malformed frame");
        *payload = reader_of(frame.payload);
        if (frame.type == type)
            return true;
        if (frame.type == AMQP_FRAME_METHOD) {
            uint32_t method = read_be32(payload);
            amqp_client_explain(method, *payload, error);
            return false;
        }
        if (frame.type != AMQP_FRAME_HEARTBEAT)
            return error_set(error, "the broker sent a frame of type %u out of turn", frame.type);
    }
}

/* Leaves out the header that tells of this delivery, and not of the message. */
static void put_head(const struct tap *tap, struct buffer *parcels, struct parcel parcel)
{
    struct slice name =
        tap->round.manner == ROUND_READS_STREAM ? SLICE(OFFSET_HEADER) : SLICE("x-delivery-count");
    struct buffer removal = {0};
    struct buffer properties = {0};
    if (properties_find_header(parcel.properties, name, &(struct field){0})) {
        table_put_name(&removal, name, 'V');
        properties_put_with_headers(&properties, parcel.properties, buffer_slice(&removal));
        parcel.properties = buffer_slice(&properties);
    }
    parcel_put_head(parcels, &parcel);
    buffer_free(&properties);
    buffer_free(&removal);
}

static bool read_body(struct tap *tap, struct buffer *parcels, uint64_t size, struct error *error)
{
    for (struct reader part; size > 0; size -= part.left) {
        if (!read_frame(tap, AMQP_FRAME_BODY, &part, error))
            return false;
        if (part.left > size)
            return error_set(error, "the broker sent more of a body than it had announced");
        if (parcels)
            put_bytes(parcels, slice_of(part.next, part.left));
    }
    return true;
}

static bool find_place(struct slice properties, uint64_t *place, struct error *error)
{
    struct field offset;
    if (!properties_validate(properties, error))
        return false;
    if (!properties_find_header(properties, SLICE(OFFSET_HEADER), &offset) ||
        offset.kind != FIELD_INTEGER || field_integer(offset) < 0)
        return error_set(error, "a message of a stream has no " OFFSET_HEADER);
    *place = (uint64_t)field_integer(offset) + 1;
    return true;
}

/* `envelope` is the method from its delivery tag on. */
static bool read_message(struct tap *tap, struct reader envelope, struct buffer *parcels,
                         uint64_t body_max_bytes, struct catch *catch, struct error *error)
{
    uint8_t names[2 * UINT8_MAX];
    uint8_t *cursor = names;
    struct parcel parcel = {0};
    *catch = (struct catch){.tag = read_be64(&envelope)};
    read_u8(&envelope); /* redelivered */
    parcel.exchange = slice_copy_to(&cursor, read_short_string(&envelope));
    parcel.routing_key = slice_copy_to(&cursor, read_short_string(&envelope));

    struct reader header;
    if (!read_frame(tap, AMQP_FRAME_HEADER, &header, error))
        return false;
    read_be32(&header); /* class and weight */
    catch->body_bytes = parcel.body.size = read_be64(&header);
    parcel.properties = read_rest(&header);
    if (envelope.failed || header.failed)
        return error_set(error, "the broker sent a message that is cut short");
    if (tap->round.manner == ROUND_READS_STREAM &&
        !find_place(parcel.properties, &catch->place, error))
        return false;
    parcel.place = catch->place;
    if (catch->body_bytes > body_max_bytes)
        parcels = NULL;
    /* Those that can't be read go as they are, for the destination to name their fault. */
    if (parcels && properties_validate(parcel.properties, &(struct error){0}))
        put_head(tap, parcels, parcel);
    else if (parcels)
        parcel_put_head(parcels, &parcel);
    return read_body(tap, parcels, catch->body_bytes, error);
}

enum tap_result tap_next(struct tap *tap, struct buffer *parcels, uint64_t body_max_bytes,
                         struct catch *catch, struct error *error)
{
    struct round *round = &tap->round;
    while (round->count > 0 || round->manner != ROUND_GETS) {
        struct reader fields;
        if (round->count == 0)
            tap_cut_round_short(tap);
        if (!read_frame(tap, AMQP_FRAME_METHOD, &fields, error))
            return TAP_FAILED;
        uint32_t method = read_be32(&fields);
        switch (method) {
        case AMQP_BASIC_QOS_OK:
            break;
        case AMQP_BASIC_CONSUME_OK:
            tap->stage = MAX(tap->stage, TAP_FLOWING);
            break;
        case AMQP_BASIC_GET_EMPTY:
            round->count -= round->count > 0;
            break;
        case AMQP_BASIC_CANCEL_OK:
            return TAP_ROUND_IS_OVER;
        case AMQP_BASIC_DELIVER:
        case AMQP_BASIC_GET_OK:
            if (method == AMQP_BASIC_DELIVER)
                read_short_string(&fields);
            round->count -= round->count > 0;
            return read_message(tap, fields, parcels, body_max_bytes, catch, error) ? TAP_CAUGHT
                                                                                    : TAP_FAILED;
        default:
            amqp_client_explain(method, fields, error);
            if (method == AMQP_BASIC_CANCEL)
                error->code = AMQP_NOT_FOUND;
            return TAP_FAILED;
        }
    }
    return TAP_ROUND_IS_OVER;
}

void tap_acknowledge(struct tap *tap, uint64_t tag)
{
    struct buffer *out = &tap->wire.output;
    size_t start = amqp_method_begin(out, AMQP_CLIENT_CHANNEL, AMQP_BASIC_ACK);
    put_be64(out, tag);
    put_u8(out, ACK_MULTIPLE);
    amqp_method_end(out, start);
}

bool tap_finish_queue(struct tap *tap, struct error *error)
{
    return amqp_client_renew_channel(&tap->wire, error);
}
