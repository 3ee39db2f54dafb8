#include "stomp/describing.h"

#include "message/table.h"
#include "net/transport_facts.h"

static void describe(const struct roster_connection *entry, struct connection_facts *facts)
{
    static const char *const protocols[][2] = {
        [STOMP_1_0] = {"STOMP 1.0", "Web STOMP 1.0"},
        [STOMP_1_1] = {"STOMP 1.1", "Web STOMP 1.1"},
        [STOMP_1_2] = {"STOMP 1.2", "Web STOMP 1.2"},
    };
    const struct stomp_connection *connection = CONTAINER_OF(entry, struct stomp_connection, entry);
    const struct transport *transport = connection->transport;
    enum login_method method = connection->login.method;
    *facts = (struct connection_facts){
        .transport = transport,
        .protocol = protocols[connection->parser.version][transport->relay != NULL],
        .mechanism = method == LOGIN_BY_CERTIFICATE ? "EXTERNAL"
                     : method == LOGIN_WITHOUT_NAME ? "ANONYMOUS"
                                                    : "PLAIN",
        .blocked_reason = connection->blocked_reason,
        .heartbeat_ms = MAX(connection->send_beat_ms, connection->receive_beat_ms),
        .frame_max_bytes = connection->parser.body_max_bytes,
        .channel_max = 1,
    };
    if (!facts->blocked_reason && transport->is_blocked)
        facts->blocked_reason = BACKLOG_QUOTA_REASON;
}

static void describe_channel(const struct roster_channel *entry, struct channel_facts *facts)
{
    const struct stomp_connection *connection =
        CONTAINER_OF(entry, struct stomp_connection, channel);
    *facts = (struct channel_facts){
        .is_transactional = connection->transactions.count > 0,
        .unacked_count = connection->unacked_count,
        .uncommitted_message_count =
            connection->transaction_step_count - connection->transaction_answer_count,
        .uncommitted_ack_count = connection->transaction_answer_count,
        .published_count = connection->published_count,
        .delivered_count = connection->last_tag,
        .acked_count = connection->acked_count,
    };
}

static void force_close(struct roster_connection *entry, const char *reason)
{
    struct error error;
    error_format(&error, STOMP_FORCED, "%s", reason);
    stomp_connection_fail(CONTAINER_OF(entry, struct stomp_connection, entry), &error, NULL);
}

/* The other headers of CONNECT are left out, since any of them may be a secret. */
static void set_properties(struct stomp_connection *connection)
{
    struct buffer properties = {0};
    table_put_string(&properties, "product", SLICE("STOMP client"));
    if (connection->client_id.size > 0)
        table_put_string(&properties, "connection_name", buffer_slice(&connection->client_id));
    roster_set_properties(&connection->broker->roster, &connection->entry,
                          buffer_slice(&properties));
    buffer_free(&properties);
}

void stomp_describing_begin(struct stomp_connection *connection)
{
    static const struct roster_calls calls = {describe, describe_channel, force_close};
    set_properties(connection);
    struct buffer name = {0};
    transport_put_name(&name, connection->transport);
    roster_join(&connection->entry, &calls, &connection->client, buffer_slice(&name));
    buffer_free(&name);
    roster_add_channel(&connection->entry, &connection->channel, 1,
                       &connection->subscriptions_by_id);
}

void stomp_describing_end(struct stomp_connection *connection)
{
    roster_remove_channel(&connection->channel);
    roster_leave(&connection->broker->roster, &connection->entry);
}
