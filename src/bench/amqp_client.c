#include "bench/amqp_client.h"

#include <stdio.h>

#include "message/table.h"

enum {
    FRAME_MIN_BYTES = 4096
};

void amqp_client_explain(uint32_t method, struct reader arguments, struct error *error)
{
    const char *name = amqp_method_name(method);
    if (method == AMQP_CONNECTION_CLOSE || method == AMQP_CHANNEL_CLOSE) {
        uint16_t code = read_be16(&arguments);
        struct slice reason = read_short_string(&arguments);
        error_format(error, code, "the broker closed the %s: %u %.*s",
                     method == AMQP_CHANNEL_CLOSE ? "channel" : "connection", code,
                     SLICE_ARGS(reason));
    } else if (method == AMQP_BASIC_NACK) {
        error_format(error, 0, "the broker refused a message (basic.nack)");
    } else if (method == AMQP_BASIC_CANCEL) {
        error_format(error, 0, "the broker cancelled the consumer");
    } else {
        error_format(error, 0, "the broker sent %s out of turn", name ? name : "an unknown method");
    }
}

/* Waits for the next method frame, skipping the other kinds. */
static bool await_method(struct wire *wire, uint32_t *method, struct reader *arguments,
                         struct error *error)
{
    for (;;) {
        struct amqp_frame frame;
        enum amqp_frame_status status =
            amqp_frame_read(&wire->unread, AMQP_CLIENT_FRAME_MAX_BYTES, &frame);
        if (status == AMQP_FRAME_INCOMPLETE) {
            if (!wire_exchange(wire, error))
                return false;
        } else if (status != AMQP_FRAME_COMPLETE) {
            return error_set(error, "the answer is not AMQP 0-9-1");
        } else if (frame.type == AMQP_FRAME_METHOD) {
            *arguments = reader_of(frame.payload);
            *method = read_be32(arguments);
            return true;
        }
    }
}

static bool await_reply(struct wire *wire, enum amqp_method reply, struct reader *arguments,
                        struct error *error)
{
    uint32_t method = 0;
    if (!await_method(wire, &method, arguments, error))
        return false;
    if (method != reply)
        amqp_client_explain(method, *arguments, error);
    return method == reply;
}

bool amqp_client_call(struct wire *wire, size_t start, enum amqp_method reply,
                      struct reader *arguments, struct error *error)
{
    struct reader ignored;
    amqp_method_end(&wire->output, start);
    return await_reply(wire, reply, arguments ? arguments : &ignored, error);
}

static void put_client_properties(struct buffer *out, const struct amqp_login *login)
{
    struct buffer capabilities = {0};
    table_put_boolean(&capabilities, "authentication_failure_close", true);
    table_put_boolean(&capabilities, "basic.nack", true);
    table_put_boolean(&capabilities, "consumer_cancel_notify", true);
    table_put_boolean(&capabilities, "publisher_confirms", true);

    struct buffer properties = {0};
    table_put_string(&properties, "product", slice_of_text(login->product));
    if (login->name)
        table_put_string(&properties, "connection_name", slice_of_text(login->name));
    table_put_string(&properties, "version", SLICE(STOATMQ_VERSION));
    table_put_table(&properties, "capabilities", buffer_slice(&capabilities));
    put_long_string(out, buffer_slice(&properties));
    buffer_free(&properties);
    buffer_free(&capabilities);
}

static void note_cluster_name(struct amqp_login *login, struct reader offer)
{
    read_be16(&offer); /* the version */
    struct slice properties = read_long_string(&offer);
    struct field name = {0};
    if (!table_validate(properties, &(struct error){0}) ||
        !table_find(properties, SLICE("cluster_name"), &name))
        name.bytes = SLICE("");
    snprintf(login->cluster_name, sizeof login->cluster_name, "%.*s", SLICE_ARGS(name.bytes));
}

static bool authenticate(struct wire *wire, struct amqp_login *login, struct reader *tune,
                         struct error *error)
{
    struct buffer *out = &wire->output;
    struct reader offer;
    put_bytes(out, SLICE(AMQP_PROTOCOL_HEADER));
    if (!await_reply(wire, AMQP_CONNECTION_START, &offer, error))
        return false;

    note_cluster_name(login, offer);
    const struct bench_url *url = login->url;
    struct buffer response = {0};
    buffer_printf(&response, "%c%s%c%s", 0, url->user, 0, url->password);
    size_t start = amqp_method_begin(out, 0, AMQP_CONNECTION_START_OK);
    put_client_properties(out, login);
    put_short_string(out, SLICE("PLAIN"));
    put_long_string(out, buffer_slice(&response));
    put_short_string(out, SLICE("en_US"));
    buffer_free(&response);
    return amqp_client_call(wire, start, AMQP_CONNECTION_TUNE, tune, error);
}

static bool answer_tune(struct wire *wire, struct amqp_login *login, struct reader tune,
                        struct error *error)
{
    uint16_t channel_max = read_be16(&tune);
    uint32_t offer_bytes = read_be32(&tune);
    if (offer_bytes == 0 || offer_bytes > AMQP_CLIENT_FRAME_MAX_BYTES)
        offer_bytes = AMQP_CLIENT_FRAME_MAX_BYTES;
    if (offer_bytes < FRAME_MIN_BYTES)
        return error_set(error, "the broker's frame_max of %u is too small", offer_bytes);
    login->frame_max_bytes = offer_bytes;

    struct buffer *out = &wire->output;
    size_t start = amqp_method_begin(out, 0, AMQP_CONNECTION_TUNE_OK);
    put_be16(out, channel_max);
    put_be32(out, offer_bytes);
    put_be16(out, 0); /* no heartbeats: a publisher's stream is nothing but its messages */
    amqp_method_end(out, start);
    return true;
}

static bool open_channel(struct wire *wire, struct error *error)
{
    size_t start = amqp_method_begin(&wire->output, AMQP_CLIENT_CHANNEL, AMQP_CHANNEL_OPEN);
    put_u8(&wire->output, 0); /* reserved */
    return amqp_client_call(wire, start, AMQP_CHANNEL_OPEN_OK, NULL, error);
}

bool amqp_client_log_in(struct wire *wire, struct amqp_login *login, struct error *error)
{
    struct reader tune;
    if (!authenticate(wire, login, &tune, error) || !answer_tune(wire, login, tune, error))
        return false;

    struct buffer *out = &wire->output;
    size_t start = amqp_method_begin(out, 0, AMQP_CONNECTION_OPEN);
    put_short_string(out, slice_of_text(login->url->vhost));
    put_be16(out, 0); /* two reserved fields */
    return amqp_client_call(wire, start, AMQP_CONNECTION_OPEN_OK, NULL, error) &&
           open_channel(wire, error);
}

/* Closes the channel or the connection. */
static bool say_goodbye(struct wire *wire, uint16_t channel, uint64_t *late_deliveries,
                        struct error *error)
{
    struct buffer *out = &wire->output;
    size_t start =
        amqp_method_begin(out, channel, channel ? AMQP_CHANNEL_CLOSE : AMQP_CONNECTION_CLOSE);
    put_be16(out, AMQP_REPLY_SUCCESS);
    put_short_string(out, SLICE("done"));
    put_be32(out, AMQP_NO_METHOD);
    amqp_method_end(out, start);

    uint32_t method = 0;
    struct reader arguments;
    while (await_method(wire, &method, &arguments, error)) {
        if (method == (channel ? AMQP_CHANNEL_CLOSE_OK : AMQP_CONNECTION_CLOSE_OK))
            return true;
        if (method != AMQP_BASIC_DELIVER) {
            amqp_client_explain(method, arguments, error);
            break;
        }
        ++*late_deliveries;
    }
    return false;
}

bool amqp_client_log_out(struct wire *wire, uint64_t *late_deliveries, struct error *error)
{
    return say_goodbye(wire, 0, late_deliveries, error);
}

bool amqp_client_renew_channel(struct wire *wire, struct error *error)
{
    return say_goodbye(wire, AMQP_CLIENT_CHANNEL, &(uint64_t){0}, error) &&
           open_channel(wire, error);
}
