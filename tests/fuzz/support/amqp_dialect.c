/* A line is a channel's digit, a method and its arguments: `1bind|q|amq.topic|a.#|0|name=value`. */
#include "amqp/frame.h"
#include "base/decimal.h"
#include "message/properties.h"
#include "support/script.h"

enum {
    FRAME_MAX_BYTES = 8192
};

/* The letters of `arguments` are: 0 for a reserved short; 1, 2, 4 or 8 for a number of so many
 * bytes; s and S for strings; T for a table, which takes the remaining fields. */
static const struct verb {
    const char *name;
    enum amqp_method method;
    const char *arguments;
} verbs[] = {
    {"start", AMQP_CONNECTION_START_OK, "4sSs"},
    {"secure", AMQP_CONNECTION_SECURE_OK, "S"},
    {"tune", AMQP_CONNECTION_TUNE_OK, "242"},
    {"vhost", AMQP_CONNECTION_OPEN, "ss1"},
    {"secret", AMQP_CONNECTION_UPDATE_SECRET, "Ss"},
    {"quit", AMQP_CONNECTION_CLOSE, "2s22"},
    {"quit-ok", AMQP_CONNECTION_CLOSE_OK, ""},
    {"open", AMQP_CHANNEL_OPEN, "s"},
    {"flow", AMQP_CHANNEL_FLOW, "1"},
    {"close", AMQP_CHANNEL_CLOSE, "2s22"},
    {"close-ok", AMQP_CHANNEL_CLOSE_OK, ""},
    {"access", AMQP_ACCESS_REQUEST, "s1"},
    {"exchange", AMQP_EXCHANGE_DECLARE, "0ss1T"},
    {"xdelete", AMQP_EXCHANGE_DELETE, "0s1"},
    {"xbind", AMQP_EXCHANGE_BIND, "0sss1T"},
    {"xunbind", AMQP_EXCHANGE_UNBIND, "0sss1T"},
    {"queue", AMQP_QUEUE_DECLARE, "0s1T"},
    {"bind", AMQP_QUEUE_BIND, "0sss1T"},
    {"unbind", AMQP_QUEUE_UNBIND, "0sssT"},
    {"purge", AMQP_QUEUE_PURGE, "0s1"},
    {"delete", AMQP_QUEUE_DELETE, "0s1"},
    {"qos", AMQP_BASIC_QOS, "421"},
    {"consume", AMQP_BASIC_CONSUME, "0ss1T"},
    {"cancel", AMQP_BASIC_CANCEL, "s1"},
    {"publish", AMQP_BASIC_PUBLISH, "0ss1"},
    {"get", AMQP_BASIC_GET, "0s1"},
    {"ack", AMQP_BASIC_ACK, "81"},
    {"reject", AMQP_BASIC_REJECT, "81"},
    {"nack", AMQP_BASIC_NACK, "81"},
    {"recover", AMQP_BASIC_RECOVER, "1"},
    {"recover-async", AMQP_BASIC_RECOVER_ASYNC, "1"},
    {"confirm", AMQP_CONFIRM_SELECT, "1"},
    {"tx", AMQP_TX_SELECT, ""},
    {"commit", AMQP_TX_COMMIT, ""},
    {"rollback", AMQP_TX_ROLLBACK, ""},
};

static struct slice shorten(struct slice text)
{
    return slice_of(text.data, MIN(text.size, (size_t)UINT8_MAX));
}

/* `name=value`. A value is a number, `true`, a string, `[` and an array's one string, or `\` and a
 * field as on the wire. */
static void put_entry(struct buffer *out, struct reader entry)
{
    put_short_string(out, shorten(read_past(&entry, SLICE("="))));
    struct slice value = slice_of(entry.next, entry.left);
    uint8_t mark = read_u8(&entry);
    uint64_t magnitude;
    bool is_negative;
    if (decimal_parse_signed(value, &magnitude, &is_negative)) {
        put_u8(out, 'l');
        put_be64(out, is_negative ? -magnitude : magnitude);
    } else if (slice_equals(value, SLICE("true"))) {
        put_bytes(out, SLICE("t\1"));
    } else if (mark == '\\') {
        put_bytes(out, read_rest(&entry));
    } else if (mark == '[') {
        put_u8(out, 'A');
        put_be32(out, (uint32_t)(1 + sizeof(uint32_t) + entry.left));
        put_u8(out, 'S');
        put_long_string(out, read_rest(&entry));
    } else {
        put_u8(out, 'S');
        put_long_string(out, value);
    }
}

static void put_table(struct buffer *out, struct reader *line)
{
    struct buffer table = {0};
    while (line->left > 0)
        put_entry(&table, reader_of(script_read_field(line)));
    put_long_string(out, buffer_slice(&table));
    buffer_free(&table);
}

/* A `$` stands for the address to which the last delivery wants its reply. */
static void put_argument(struct actor *actor, char letter, struct reader *line)
{
    struct buffer *out = &actor->unsent;
    if (letter == '0') {
        put_be16(out, 0);
    } else if (letter == 's') {
        struct slice text = shorten(script_read_field(line));
        put_short_string(out,
                         slice_equals(text, SLICE("$")) ? buffer_slice(&actor->recalled) : text);
    } else if (letter == 'S') {
        put_long_string(out, script_read_field(line));
    } else if (letter == 'T') {
        put_table(out, line);
    } else {
        uint64_t number = script_read_number(line);
        for (int shift = 8 * (letter - '1'); shift >= 0; shift -= 8)
            put_u8(out, (uint8_t)(number >> shift));
    }
}

/* A capital letter, from A for the first property, and its value. Any other field is a header. */
static void put_properties(struct buffer *out, struct reader *line)
{
    struct property_values values = {0};
    struct buffer headers = {0};
    uint8_t numbers[PROPERTY_COUNT][sizeof(uint64_t)];
    while (line->left > 0) {
        struct slice text = script_read_field(line);
        struct reader field = reader_of(text);
        enum property property = (uint8_t)(read_u8(&field) - 'A');
        if (property >= PROPERTY_COUNT || slice_has_byte(text, '=')) {
            put_entry(&headers, reader_of(text));
        } else if (property == PROPERTY_DELIVERY_MODE || property == PROPERTY_PRIORITY ||
                   property == PROPERTY_TIMESTAMP) {
            set_le64(numbers[property], script_read_number(&field));
            size_t size = property == PROPERTY_TIMESTAMP ? sizeof(uint64_t) : 1;
            property_values_set(&values, property, slice_of(numbers[property], size));
        } else {
            property_values_set(&values, property, shorten(read_rest(&field)));
        }
    }
    if (headers.size > 0)
        property_values_set(&values, PROPERTY_HEADERS, buffer_slice(&headers));
    properties_put(out, &values);
    buffer_free(&headers);
}

/* A body, then properties. */
static void put_content(struct actor *actor, uint16_t channel, struct reader *line)
{
    struct buffer body = {0};
    struct buffer properties = {0};
    script_put_body(actor, &body, script_read_field(line));
    put_properties(&properties, line);
    amqp_put_content_header(&actor->unsent, channel, body.size, buffer_slice(&properties));
    const size_t part_bytes = FRAME_MAX_BYTES - AMQP_FRAME_OVERHEAD_BYTES;
    for (struct reader rest = reader_of(buffer_slice(&body)); rest.left > 0;)
        amqp_put_frame(&actor->unsent, AMQP_FRAME_BODY, channel,
                       read_bytes(&rest, MIN(rest.left, part_bytes)));
    buffer_free(&properties);
    buffer_free(&body);
}

/* In place of a method, a number is the type of a frame, whose payload follows. */
static void say(struct actor *actor, struct reader line)
{
    uint16_t channel = read_u8(&line) % 4;
    struct slice name = script_read_field(&line);
    uint64_t type;
    if (decimal_parse_clamped(name, &type))
        amqp_put_frame(&actor->unsent, (uint8_t)type, channel, read_rest(&line));
    for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++) {
        if (!slice_equals(name, slice_of_text(verb->name)))
            continue;
        size_t start = amqp_method_begin(&actor->unsent, channel, verb->method);
        for (const char *letter = verb->arguments; *letter; letter++)
            put_argument(actor, *letter, &line);
        amqp_method_end(&actor->unsent, start);
        if (verb->method == AMQP_BASIC_PUBLISH && !line.failed)
            put_content(actor, channel, &line);
    }
}

static void say_text(struct actor *actor, const char *line)
{
    say(actor, reader_of(slice_of_text(line)));
}

static void put_start_ok(struct buffer *out, const char *user)
{
    struct buffer capabilities = {0};
    struct buffer client = {0};
    struct buffer response = {0};
    table_put_boolean(&capabilities, "consumer_cancel_notify", true);
    table_put_boolean(&capabilities, "connection.blocked", true);
    table_put_table(&client, "capabilities", buffer_slice(&capabilities));
    buffer_printf(&response, "%c%s%c%s", 0, user, 0, user);

    size_t start = amqp_method_begin(out, 0, AMQP_CONNECTION_START_OK);
    put_long_string(out, buffer_slice(&client));
    put_short_string(out, SLICE("PLAIN"));
    put_long_string(out, buffer_slice(&response));
    put_short_string(out, SLICE("en_US"));
    amqp_method_end(out, start);
    buffer_free(&response);
    buffer_free(&client);
    buffer_free(&capabilities);
}

static void log_in(struct actor *actor)
{
    put_bytes(&actor->unsent, SLICE("AMQP\0\0\x09\x01"));
    put_start_ok(&actor->unsent, actor->user);
    say_text(actor, "0tune|10|8192|0");
    say_text(actor, "0vhost|/");
    say_text(actor, "1open");
    say_text(actor, "2open");
}

/* Channel 1 and the connection recover by themselves, so that one refusal doesn't end a script. */
static void answer(struct actor *actor, uint16_t channel, enum amqp_method method)
{
    if (method == AMQP_CONNECTION_CLOSE) {
        say_text(actor, "0quit-ok");
    } else if (method == AMQP_CHANNEL_CLOSE && channel == 1) {
        say_text(actor, "1close-ok");
        say_text(actor, "1open");
    }
}

static void hear_header(struct actor *actor, struct reader payload)
{
    read_be32(&payload);
    read_be64(&payload);
    struct slice properties = read_rest(&payload);
    assert(properties_validate(properties, &(struct error){0}));
    actor->recalled.size = 0;
    put_bytes(&actor->recalled, properties_get(properties, PROPERTY_REPLY_TO));
}

static void hear(struct actor *actor, struct reader *output)
{
    if (actor->is_raw && *output->next == 'A') /* the answer to another protocol's header */
        read_rest(output);
    while (output->left > 0) {
        struct amqp_frame frame;
        assert(amqp_frame_read(output, MIB, &frame) == AMQP_FRAME_COMPLETE);
        struct reader payload = reader_of(frame.payload);
        if (frame.type == AMQP_FRAME_HEADER)
            hear_header(actor, payload);
        else if (frame.type == AMQP_FRAME_METHOD && !actor->is_raw)
            answer(actor, frame.channel, read_be32(&payload));
    }
}

const struct dialect amqp_dialect = {PORT_AMQP, log_in, say, hear};
