#include "stomp/handshake.h"

#include <inttypes.h>

#include "auth/login.h"
#include "base/decimal.h"
#include "base/random.h"
#include "stomp/fields.h"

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

/* Any web page can reach a port on its reader's machine, so loopback alone doesn't vouch for one.
 */
static bool check_nameless(const struct stomp_call *call)
{
    const struct transport *transport = call->connection->transport;
    if (transport->is_foreign_page)
        return error_set_code(call->error, STOMP_BAD_LOGIN,
                              "a page from this origin must log in; see stomp.ws_origins");
    return *call->connection->service->anonymous_user != '\0' || transport->is_loopback ||
           error_set_code(call->error, STOMP_BAD_LOGIN,
                          "give login and passcode; without them, only loopback may connect "
                          "unless security.anonymous_user is set");
}

static bool log_in(const struct stomp_call *call)
{
    const struct transport *transport = call->connection->transport;
    struct login login = {
        .user = stomp_text(call, SLICE("login")),
        .password = stomp_text(call, SLICE("passcode")),
        .is_from_loopback = transport->is_loopback,
    };
    if (login.user.size == 0 && !transport->certificate_user) {
        const char *anonymous_user = call->connection->service->anonymous_user;
        call->connection->user = slice_of_text(*anonymous_user ? anonymous_user : GUEST_USER);
        return check_nameless(call);
    }
    if (login.user.size == 0) {
        login.user = slice_of_text(transport->certificate_user);
        login.is_by_certificate = true;
    }
    if (transport->is_foreign_page && slice_equals(login.user, SLICE(GUEST_USER)))
        return error_set_code(call->error, STOMP_BAD_LOGIN,
                              "a page from this origin can't be guest; see stomp.ws_origins");
    if (login_check(&login, call->error)) {
        call->connection->user = login.user;
        return true;
    }
    log_warn(call->connection->broker->logger, "login from %s refused: %s", transport->peer,
             call->error->message);
    return error_set_code(call->error, STOMP_BAD_LOGIN, "Access refused for user '%.*s'",
                          SLICE_ARGS(login.user));
}

/* Most clients put a DNS name in `host`. */
static struct vhost *choose_vhost(const struct stomp_call *call)
{
    struct slice host = stomp_text(call, SLICE("host"));
    struct vhost *vhost = vhost_find(call->connection->broker, host);
    if (!vhost && !(vhost = vhost_find(call->connection->broker, SLICE("/"))))
        error_format(call->error, STOMP_BAD_LOGIN, "there is no vhost '%.*s', and no vhost '/'",
                     SLICE_ARGS(host));
    return vhost;
}

bool stomp_on_connect(const struct stomp_call *call)
{
    struct stomp_connection *connection = call->connection;
    enum stomp_version version;
    if (!negotiate_version(call, &version) || !negotiate_heartbeats(call) || !log_in(call))
        return false;
    struct vhost *vhost = choose_vhost(call);
    if (!vhost)
        return false;

    connection->parser.version = version;
    put_bytes(&connection->client_id, stomp_text(call, SLICE("client-id")));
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
    return true;
}
