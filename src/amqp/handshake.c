#include "amqp/handshake.h"

#include "amqp/mechanisms.h"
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

static void put_start(struct connection *connection)
{
    struct buffer *out = connection_output(connection);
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
    struct buffer mechanisms = {0};
    mechanisms_put_offer(&mechanisms, connection);
    put_long_string(out, buffer_slice(&mechanisms));
    buffer_free(&mechanisms);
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
        put_start(connection);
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

static void refuse_login(struct connection *connection, const struct error *refusal)
{
    struct error error = *refusal;
    error.code = refusal->code == LOGIN_BUSY ? AMQP_RESOURCE_ERROR : AMQP_ACCESS_REFUSED;
    if (refusal->code == LOGIN_DENIED)
        error_format(&error, AMQP_ACCESS_REFUSED,
                     "Login was refused using authentication mechanism %s. For details see the "
                     "broker logfile.",
                     connection->mechanism);
    connection_fail(connection, &error, AMQP_NO_METHOD);
}

static void on_verdict(struct login *login, const struct error *refusal)
{
    struct connection *connection = CONTAINER_OF(login, struct connection, login);
    if (refusal) {
        refuse_login(connection, refusal);
        return;
    }
    struct buffer *out = connection_output(connection);
    size_t start = amqp_method_begin(out, 0, AMQP_CONNECTION_TUNE);
    put_be16(out, AMQP_CHANNEL_MAX);
    put_be32(out, AMQP_FRAME_MAX_BYTES);
    put_be16(out, (uint16_t)(connection->service->heartbeat_interval_ms / 1000));
    amqp_method_end(out, start);
    connection->state = CONNECTION_AWAITS_TUNE_OK;
    transport_resume(connection->transport);
}

static void on_review(struct login *login, const struct error *revocation)
{
    struct connection *connection = CONTAINER_OF(login, struct connection, login);
    if (!revocation) {
        connection_review(connection);
        return;
    }
    struct error error = *revocation;
    error.code = AMQP_CONNECTION_FORCED;
    connection_fail(connection, &error, AMQP_NO_METHOD);
}

static bool log_in(struct call *call, struct slice name, struct slice response)
{
    static const struct login_calls calls = {"AMQP", on_verdict, on_review};
    struct connection *connection = call->connection;
    const struct transport *transport = connection->transport;
    struct login *login = &connection->login;
    *login = (struct login){.gate = connection->service->gate,
                            .calls = &calls,
                            .peer = transport->peer,
                            .is_loopback = transport->is_loopback};
    const struct mechanism *mechanism = mechanisms_find(connection, name, call->error);
    if (!mechanism) {
        login_audit_refusal(login, SLICE(""), call->error->message);
        return false;
    }
    connection->mechanism = mechanism->name;
    struct credentials credentials = {.method = mechanism->method};
    if (mechanism->method == LOGIN_BY_CERTIFICATE)
        credentials.user = slice_of_text(transport->certificate_user);
    if (!mechanism->parse || mechanism->parse(response, &credentials, call->error)) {
        login_begin(login, &credentials);
    } else {
        call->error->code = LOGIN_DENIED;
        login_refuse(login, SLICE(""), call->error);
    }
    return true;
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
    roster_set_properties(&connection->broker->roster, &connection->entry, properties);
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
    if (!call_is_sound(call))
        return false;
    const char *refusal = call->connection->transport->refusal;
    if (refusal)
        return error_set_code(call->error, AMQP_NOT_ALLOWED, "%s", refusal);
    note_client_properties(call->connection, properties);
    return log_in(call, mechanism, response);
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
    if (!vhost) {
        error_format(call->error, AMQP_NOT_ALLOWED, "vhost %.*s not found", SLICE_ARGS(name));
        login_audit_refusal(&connection->login, connection->login.user->name, call->error->message);
    }
    if (!vhost || !client_admit(vhost, &connection->login, call->error)) {
        call->error->code = AMQP_NOT_ALLOWED;
        return false;
    }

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
