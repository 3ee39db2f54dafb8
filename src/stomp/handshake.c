#include "stomp/handshake.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "base/random.h"
#include "stomp/fields.h"
#include "stomp/subscribing.h"

static const char *const version_names[] = {
    [STOMP_1_0] = "1.0",
    [STOMP_1_1] = "1.1",
    [STOMP_1_2] = "1.2",
};

/* Takes the next item of a list with commas, without the spaces around it. */
static struct slice next_item(struct reader *list)
{
    return slice_trim(read_past(list, SLICE(",")), SLICE(" "));
}

static bool negotiate_version(const struct stomp_call *call, enum stomp_version *version)
{
    const struct slice *accepted = stomp_header(call->frame, SLICE("accept-version"));
    bool has_common = accepted == NULL;
    *version = STOMP_1_0;
    for (struct reader list = reader_of(accepted ? *accepted : SLICE("")); list.left > 0;) {
        struct slice item = next_item(&list);
        for (enum stomp_version known = *version; known <= STOMP_1_2; known++) {
            if (slice_equals(item, slice_of_text(version_names[known]))) {
                *version = known;
                has_common = true;
            }
        }
    }
    return has_common || error_set_code(call->error, STOMP_VERSION_MISMATCH,
                                        "Supported versions are 1.0,1.1,1.2");
}

static uint64_t agreed_interval_ms(uint64_t ours_ms, uint64_t theirs_ms)
{
    return ours_ms == 0 || theirs_ms == 0 ? 0 : MAX(ours_ms, MIN(theirs_ms, UINT32_MAX));
}

static bool negotiate_heartbeats(const struct stomp_call *call)
{
    const struct slice *header = stomp_header(call->frame, SLICE("heart-beat"));
    if (!header)
        return true;
    struct reader list = reader_of(*header);
    uint64_t sends_ms;
    uint64_t wants_ms;
    if (!decimal_parse_clamped(next_item(&list), &sends_ms) ||
        !decimal_parse_clamped(next_item(&list), &wants_ms) || list.left > 0)
        return stomp_refuse_header(call, SLICE("heart-beat"), "two numbers, such as 10000,10000");
    struct stomp_connection *connection = call->connection;
    uint64_t ours_ms = connection->service->config->heartbeat_ms;
    connection->send_beat_ms = agreed_interval_ms(ours_ms, wants_ms);
    connection->receive_beat_ms = agreed_interval_ms(ours_ms, sends_ms);
    return true;
}

/* What the answer to CONNECT needs of it, once the login has its verdict. */
struct greeting {
    enum stomp_version version;
    struct slice host;
    struct slice receipt; /* has no data if there was none */
    uint8_t bytes[];
};

/* Most clients put a DNS name in `host`. */
static struct vhost *enter_vhost(struct stomp_connection *connection, struct slice host,
                                 struct error *error)
{
    struct vhost *vhost = vhost_find(connection->broker, host);
    if (vhost || (vhost = vhost_find(connection->broker, SLICE("/"))))
        return client_admit(vhost, &connection->login, error) ? vhost : NULL;
    error_format(error, 0, "there is no vhost '%.*s', and no vhost '/'", SLICE_ARGS(host));
    login_audit_refusal(&connection->login, connection->login.user->name, error->message);
    return NULL;
}

static void welcome(struct stomp_connection *connection, enum stomp_version version,
                    struct vhost *vhost)
{
    connection->parser.version = version;
    random_fill_name(connection->name, sizeof connection->name);
    uint64_t heartbeat_ms = connection->service->config->heartbeat_ms;
    struct buffer *out = stomp_output(connection);
    buffer_printf(out,
                  "CONNECTED\nversion:%s\nheart-beat:%" PRIu64 ",%" PRIu64
                  "\nserver:StoatMQ/" STOATMQ_VERSION "\nsession:%.*s\n",
                  version_names[version], heartbeat_ms, heartbeat_ms, (int)sizeof connection->name,
                  connection->name);
    stomp_put_body(out, SLICE(""));
    transport_end_frame(connection->transport);
    log_debug(connection->broker->logger, "STOMP connection from %s opened on vhost '%.*s'",
              connection->transport->peer, SLICE_ARGS(vhost->name));
    stomp_connection_set_open(connection, vhost);
    transport_resume(connection->transport);
}

static void on_verdict(struct login *login, const struct error *refusal)
{
    struct stomp_connection *connection = CONTAINER_OF(login, struct stomp_connection, login);
    struct greeting *greeting = connection->greeting;
    struct error error = refusal ? *refusal : (struct error){0};
    struct vhost *vhost = refusal ? NULL : enter_vhost(connection, greeting->host, &error);
    error.code = error.code == LOGIN_BUSY ? STOMP_LIMIT_REACHED : STOMP_BAD_LOGIN;
    if (vhost)
        welcome(connection, greeting->version, vhost);
    else
        stomp_connection_fail(connection, &error,
                              greeting->receipt.data ? &greeting->receipt : NULL);
    connection->greeting = NULL;
    free(greeting);
}

static void on_review(struct login *login, const struct error *revocation)
{
    struct stomp_connection *connection = CONTAINER_OF(login, struct stomp_connection, login);
    struct error error = revocation ? *revocation : (struct error){0};
    if (!revocation && stomp_review_subscriptions(connection, &error))
        return;
    error.code = REFUSED_ACCESS;
    stomp_connection_fail(connection, &error, NULL);
}

static void log_in(const struct stomp_call *call)
{
    static const struct login_calls calls = {"STOMP", on_verdict, on_review};
    struct stomp_connection *connection = call->connection;
    const struct transport *transport = connection->transport;
    struct credentials credentials = {LOGIN_BY_PASSWORD, stomp_text(call, SLICE("login")),
                                      stomp_text(call, SLICE("passcode"))};
    if (credentials.user.size == 0 && transport->certificate_user)
        credentials = (struct credentials){.method = LOGIN_BY_CERTIFICATE,
                                           .user = slice_of_text(transport->certificate_user)};
    else if (credentials.user.size == 0)
        credentials.method = LOGIN_WITHOUT_NAME;
    connection->login = (struct login){
        .gate = connection->service->gate,
        .calls = &calls,
        .peer = transport->peer,
        .is_loopback = transport->is_loopback,
        .is_foreign_page = transport->is_foreign_page,
    };
    login_begin(&connection->login, &credentials);
}

bool stomp_on_connect(const struct stomp_call *call)
{
    enum stomp_version version;
    if (!negotiate_version(call, &version) || !negotiate_heartbeats(call))
        return false;
    struct slice host = stomp_text(call, SLICE("host"));
    const struct slice *receipt = stomp_header(call->frame, SLICE("receipt"));
    struct greeting *greeting =
        memory_alloc(sizeof *greeting + host.size + (receipt ? receipt->size : 0));
    uint8_t *cursor = greeting->bytes;
    *greeting = (struct greeting){.version = version};
    greeting->host = slice_copy_to(&cursor, host);
    if (receipt)
        greeting->receipt = slice_copy_to(&cursor, *receipt);
    call->connection->greeting = greeting;
    put_bytes(&call->connection->client_id, stomp_text(call, SLICE("client-id")));
    log_in(call);
    return true;
}
