#include "amqp/handshake.h"

#include "auth/login.h"
#include "message/table.h"

/* What RabbitMQ answers to anything that isn't AMQP: the header that starts SASL in AMQP 1.0. */
#define FOREIGN_PROTOCOL_REPLY "AMQP\x03\x01\0\0"

static const char *const capabilities[] = {
    "authentication_failure_close",
    "basic.nack",
    "connection.blocked",
    "consumer_cancel_notify",
    "exchange_exchange_bindings",
    "per_consumer_qos",
    "publisher_confirms",
    "consumer_priorities",
    "direct_reply_to",
};

static void put_start(struct buffer *out)
{
    struct buffer flags = {0};
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        table_put_boolean(&flags, capabilities[i], true);
    struct buffer properties = {0};
    table_put_table(&properties, "capabilities", buffer_slice(&flags));
    table_put_string(&properties, "product", SLICE("StoatMQ"));
    table_put_string(&properties, "version", SLICE(STOATMQ_VERSION));
    table_put_string(&properties, "platform", SLICE("C"));

    size_t start = amqp_method_begin(out, 0, AMQP_CONNECTION_START);
    put_u8(out, 0);
    put_u8(out, 9);
    put_long_string(out, buffer_slice(&properties));
    put_long_string(out, SLICE("PLAIN AMQPLAIN"));
    put_long_string(out, SLICE("en_US"));
    amqp_method_end(out, start);
    buffer_free(&properties);
    buffer_free(&flags);
}

bool handshake_greet(struct connection *connection, struct reader *input)
{
    struct slice expected = SLICE(AMQP_PROTOCOL_HEADER);
    if (input->left < expected.size)
        return false;
    struct slice header = read_bytes(input, expected.size);
    struct buffer *out = connection_output(connection);
    /* Old releases of py-amqp send the second, which RabbitMQ takes for 0-9-1 too. */
    if (slice_equals(header, expected) || slice_equals(header, SLICE("AMQP\x01\x01\0\x09"))) {
        put_start(out);
        connection->state = CONNECTION_AWAITS_START_OK;
        return true;
    }
    log_warn(connection->broker->logger,
             "closing the connection from %s: it doesn't speak AMQP 0-9-1",
             connection->transport->peer);
    put_bytes(out,
              slice_starts_with(header, SLICE("AMQP")) ? expected : SLICE(FOREIGN_PROTOCOL_REPLY));
    connection_end(connection);
    return true;
}

static bool parse_plain(struct slice response, struct login *login, struct error *error)
{
    struct reader reader = reader_of(response);
    struct slice acting_as = read_past(&reader, SLICE("\0"));
    login->user = read_past(&reader, SLICE("\0"));
    login->password = read_rest(&reader);
    if (reader.failed)
        return error_set(error, "the response lacks a user or a password");
    return acting_as.size == 0 || slice_equals(acting_as, login->user) ||
           error_set(error, "the response asks to act as another user");
}

static bool parse_amqplain(struct slice response, struct login *login, struct error *error)
{
    struct field user;
    struct field password;
    if (!table_validate(response, error))
        return false;
    if (!table_find(response, SLICE("LOGIN"), &user) || user.kind != FIELD_STRING ||
        !table_find(response, SLICE("PASSWORD"), &password) || password.kind != FIELD_STRING)
        return error_set(error, "the response lacks LOGIN or PASSWORD");
    login->user = user.bytes;
    login->password = password.bytes;
    return true;
}

static bool log_in(struct call *call, struct slice mechanism, struct slice response)
{
    struct connection *connection = call->connection;
    bool is_plain = slice_equals(mechanism, SLICE("PLAIN"));
    if (!is_plain && !slice_equals(mechanism, SLICE("AMQPLAIN")))
        return error_set_code(call->error, AMQP_ACCESS_REFUSED,
                              "unknown authentication mechanism '%.*s'; use PLAIN or AMQPLAIN",
                              SLICE_ARGS(mechanism));
    struct login login = {.is_from_loopback = connection->transport->is_loopback};
    if ((is_plain ? parse_plain : parse_amqplain)(response, &login, call->error) &&
        login_check(&login, call->error)) {
        connection->user = login.user;
        return true;
    }

    log_warn(connection->broker->logger, "login from %s refused: %s", connection->transport->peer,
             call->error->message);
    call->method = AMQP_NO_METHOD;
    return error_set_code(call->error, AMQP_ACCESS_REFUSED,
                          "Login was refused using authentication mechanism %.*s. For details see "
                          "the broker logfile.",
                          SLICE_ARGS(mechanism));
}

static bool has_capability(struct slice properties, struct slice name)
{
    struct field field;
    return table_find(properties, SLICE("capabilities"), &field) && field.kind == FIELD_TABLE &&
           table_find(field.bytes, name, &field) && field.kind == FIELD_BOOLEAN &&
           field_integer(field);
}

static void note_client_properties(struct connection *connection, struct slice properties)
{
    struct field field;
    connection->wants_cancel_notices = has_capability(properties, SLICE("consumer_cancel_notify"));
    connection->wants_blocked_notices = has_capability(properties, SLICE("connection.blocked"));
    /* To any product but RabbitMQ, Celery sends a qos that it means for its running consumers. */
    connection->qos_changes_consumers = table_find(properties, SLICE("product"), &field) &&
                                        slice_equals(field.bytes, SLICE("py-amqp"));
}

bool on_connection_start_ok(struct call *call)
{
    struct slice properties = call_read_table(call);
    struct slice mechanism = call_read_text(call);
    struct slice response = read_long_string(&call->fields);
    call_read_text(call); /* the locale */
    if (!call_is_sound(call) || !log_in(call, mechanism, response))
        return false;

    struct connection *connection = call->connection;
    note_client_properties(connection, properties);
    struct buffer *out = connection_output(connection);
    size_t start = amqp_method_begin(out, 0, AMQP_CONNECTION_TUNE);
    put_be16(out, AMQP_CHANNEL_MAX);
    put_be32(out, AMQP_FRAME_MAX_BYTES);
    put_be16(out, (uint16_t)(connection->service->heartbeat_interval_ms / 1000));
    amqp_method_end(out, start);
    connection->state = CONNECTION_AWAITS_TUNE_OK;
    return true;
}

/* 0 means that the client has no limit of its own. */
static bool negotiate(struct call *call, const char *name, uint32_t *value, uint32_t lowest,
                      uint32_t offered)
{
    if (*value == 0)
        *value = offered;
    return (*value >= lowest && *value <= offered) ||
           error_set_code(call->error, AMQP_NOT_ALLOWED,
                          "negotiated %s = %u is outside the allowed range, %u to %u", name, *value,
                          lowest, offered);
}

bool on_connection_tune_ok(struct call *call)
{
    uint32_t channel_max = read_be16(&call->fields);
    uint32_t frame_max = read_be32(&call->fields);
    uint16_t heartbeat_s = read_be16(&call->fields);
    if (!call_is_sound(call) ||
        !negotiate(call, "channel_max", &channel_max, 1, AMQP_CHANNEL_MAX) ||
        !negotiate(call, "frame_max", &frame_max, AMQP_FRAME_MIN_BYTES, AMQP_FRAME_MAX_BYTES))
        return false;
    struct connection *connection = call->connection;
    connection->channel_max = (uint16_t)channel_max;
    connection->frame_max_bytes = frame_max;
    connection->heartbeat_s = heartbeat_s;
    connection->state = CONNECTION_AWAITS_OPEN;
    return true;
}

bool on_connection_open(struct call *call)
{
    struct slice name = call_read_text(call);
    call_read_text(call); /* these two are reserved */
    read_u8(&call->fields);
    if (!call_is_sound(call))
        return false;
    struct connection *connection = call->connection;
    struct vhost *vhost = vhost_find(connection->broker, name);
    if (!vhost)
        return error_set_code(call->error, AMQP_NOT_ALLOWED, "vhost %.*s not found",
                              SLICE_ARGS(name));

    struct buffer *out = connection_output(connection);
    size_t start = amqp_method_begin(out, 0, AMQP_CONNECTION_OPEN_OK);
    put_short_string(out, SLICE(""));
    amqp_method_end(out, start);
    log_debug(connection->broker->logger, "connection from %s opened on vhost '%.*s'",
              connection->transport->peer, SLICE_ARGS(name));
    connection_set_open(connection, vhost);
    return true;
}

/* It renews a token that expires. A password doesn't, so there is nothing to renew. */
bool on_connection_update_secret(struct call *call)
{
    read_long_string(&call->fields);
    call_read_text(call);
    if (!call_is_sound(call))
        return false;
    amqp_put_method(connection_output(call->connection), 0, AMQP_CONNECTION_UPDATE_SECRET_OK);
    return true;
}

bool on_connection_close(struct call *call)
{
    /* amqp091-go reports an error if the socket ends right behind close-ok. */
    call->connection->transport->peer_ends_first = true;
    connection_end(call->connection);
    amqp_put_method(connection_output(call->connection), 0, AMQP_CONNECTION_CLOSE_OK);
    return true;
}
