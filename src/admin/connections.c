#include "admin/connections.h"

#include "admin/endpoints.h"
#include "admin/pace.h"
#include "admin/table_json.h"
#include "http/authorization.h"
#include "net/address.h"
#include "net/tls_facts.h"
#include "net/transport_facts.h"

#define USUAL_REASON "Closed via management plugin"

enum {
    REASON_MAX_BYTES = 200,  /* AMQP's reply text has 255, with the name of its code */
    CLOSINGS_PER_TURN = 100, /* each costs a write at the end of the turn */
};

const struct map *walk_roster_vhosts(const void *parent)
{
    const struct admin *admin = parent;
    return &admin->broker->roster.vhosts;
}

static const struct map *walk_roster_users(const void *parent)
{
    const struct admin *admin = parent;
    return &admin->broker->roster.users;
}

const struct map *walk_connections(const void *parent)
{
    const struct roster_group *group = parent;
    return &group->connections;
}

const struct map *walk_channels(const void *parent)
{
    const struct roster_connection *entry = parent;
    return &entry->channels;
}

struct connection_facts connections_describe(const struct roster_connection *entry)
{
    struct connection_facts facts;
    entry->calls->describe(entry, &facts);
    return facts;
}

static void put_address(struct buffer *json, const char *host_name, const char *port_name,
                        const char *address)
{
    uint64_t port;
    json_put_string(json, host_name, address_host(address, &port));
    json_put_number(json, port_name, port);
}

void connections_put_peer(struct buffer *json, const struct connection_facts *facts)
{
    put_address(json, "peer_host", "peer_port", facts->transport->peer);
}

void connections_put_owner(struct buffer *json, const struct roster_connection *entry)
{
    json_put_text(json, "node", entry->client->vhost->broker->node_name);
    json_put_string(json, "user", entry->user->name);
}

static const char *state_of(const struct roster_connection *entry,
                            const struct connection_facts *facts)
{
    const struct flow *flow = &entry->client->vhost->broker->flow;
    if (facts->blocked_reason)
        return "blocked";
    if (flow->memory_reason || flow->disk_reason)
        return "blocking";
    return facts->transport->is_paused ? "flow" : "running";
}

static void put_tls(struct buffer *json, const struct transport_facts *socket)
{
    struct tls_facts facts;
    tls_describe(socket, &facts);
    const char *const members[][2] = {
        {"ssl_protocol", facts.protocol},       {"ssl_key_exchange", facts.key_exchange},
        {"ssl_cipher", facts.cipher},           {"ssl_hash", facts.hash},
        {"peer_cert_subject", facts.subject},   {"peer_cert_issuer", facts.issuer},
        {"peer_cert_validity", facts.validity},
    };
    json_put_flag(json, "ssl", facts.protocol[0] != '\0');
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_put_text(json, members[i][0], members[i][1]);
}

static void put_socket(struct buffer *json, const struct connection_facts *facts)
{
    struct transport_facts socket = transport_describe(facts->transport);
    connections_put_peer(json, facts);
    put_address(json, "host", "port", socket.local);
    json_put_number(json, "recv_oct", socket.received_bytes);
    json_put_number(json, "send_oct", socket.sent_bytes);
    json_put_number(json, "send_pend", socket.unsent_bytes);
    put_tls(json, &socket);
}

static void put_properties(struct buffer *json, struct slice properties)
{
    struct field name;
    json_put_table(json, "client_properties", properties);
    if (table_find(properties, SLICE("connection_name"), &name) && name.kind == FIELD_STRING)
        json_put_string(json, "user_provided_name", name.bytes);
}

static void put_connection(struct buffer *json, const struct roster_connection *entry)
{
    struct connection_facts facts = connections_describe(entry);
    json_put_opening(json, NULL, '{');
    json_put_string(json, "name", roster_name(entry));
    json_put_string(json, "vhost", entry->vhost->name);
    connections_put_owner(json, entry);
    json_put_string(json, "user_who_performed_action", entry->user->name);
    json_put_text(json, "type", "network");
    json_put_text(json, "protocol", facts.protocol);
    json_put_text(json, "auth_mechanism", facts.mechanism);
    json_put_text(json, "state", state_of(entry, &facts));
    json_put_text(json, "blocked_reason", facts.blocked_reason);
    json_put_number(json, "connected_at", entry->connected_ms);
    json_put_number(json, "timeout", (facts.heartbeat_ms + 999) / 1000);
    json_put_number(json, "frame_max", facts.frame_max_bytes);
    json_put_number(json, "channel_max", facts.channel_max);
    json_put_number(json, "channels", entry->channels.count);
    json_put_number(json, "consumer_count", entry->consumer_count);
    put_socket(json, &facts);
    put_properties(json, entry->properties->table);
    put_u8(json, '}');
}

static bool may_reach(const struct login *login, enum http_access access, struct slice user)
{
    return slice_equals(login->user->name, user) || http_has_access(login, access);
}

bool connections_is_shown(const struct login *login, void *const path[])
{
    const struct roster_connection *entry = path[AT_CONNECTION];
    return may_reach(login, HTTP_FOR_MONITORS, entry->user->name);
}

/* Only administrators close the connections of others. */
static bool check_reach(struct api_call *call, struct slice user)
{
    bool closes = slice_equals(call->http->request->method, SLICE("DELETE"));
    if (may_reach(call->login, closes ? HTTP_FOR_ADMINISTRATORS : HTTP_FOR_MONITORS, user))
        return true;
    login_audit(call->login, LOGGER_WARN, "access_refused",
                "the user may not %s the connections of '%.*s'", closes ? "close" : "see",
                SLICE_ARGS(user));
    api_refuse(call, HTTP_UNAUTHORIZED, "User not authorised to access object");
    return false;
}

struct roster_connection *connections_find(struct api_call *call, struct slice name)
{
    struct roster_connection *entry = map_get(&call->broker->roster.all.connections, name);
    if (!entry)
        api_not_found(call);
    return entry && check_reach(call, entry->user->name) ? entry : NULL;
}

static struct label label_of(void *const path[])
{
    const struct roster_connection *entry = path[AT_CONNECTION];
    return (struct label){entry->vhost->name, roster_name(entry)};
}

static void put_item(struct buffer *json, void *const path[])
{
    put_connection(json, path[AT_CONNECTION]);
}

static void list(struct api_call *call)
{
    static const struct collection connections = {{walk_roster_vhosts, walk_connections},
                                                  label_of,
                                                  put_item,
                                                  .is_shown = connections_is_shown};
    listing_answer_with(call, &connections);
}

static void list_of_user(struct api_call *call)
{
    static const struct collection connections = {{walk_roster_users, walk_connections},
                                                  label_of,
                                                  put_item,
                                                  .is_shown = connections_is_shown};
    if (check_reach(call, call->names[0]))
        listing_answer_with(call, &connections);
}

static void get(struct api_call *call)
{
    const struct roster_connection *entry = connections_find(call, call->names[0]);
    if (!entry)
        return;
    struct buffer json = {0};
    put_connection(&json, entry);
    api_answer(call, &json);
}

/* Returns false if the call has been refused. */
static bool read_reason(struct api_call *call, char reason[REASON_MAX_BYTES + 1])
{
    const struct slice *header = http_only_header(call->http->request, "x-reason");
    struct slice text = header ? *header : SLICE(USUAL_REASON);
    if (text.size > REASON_MAX_BYTES) {
        api_refuse(call, HTTP_BAD_REQUEST, "X-Reason is longer than %d bytes", REASON_MAX_BYTES);
        return false;
    }
    memcpy(reason, text.data, text.size);
    reason[text.size] = '\0';
    return true;
}

static void throw_out(const struct api_call *call, struct roster_connection *entry,
                      const char *reason)
{
    login_audit(entry->client->login, LOGGER_INFO, "closed", "closed by '%.*s': %s",
                SLICE_ARGS(call->user), reason);
    entry->calls->close(entry, reason);
}

static void close_one(struct api_call *call)
{
    char reason[REASON_MAX_BYTES + 1];
    struct roster_connection *entry = connections_find(call, call->names[0]);
    if (!entry || !read_reason(call, reason))
        return;
    throw_out(call, entry, reason);
    api_confirm(call, HTTP_NO_CONTENT, NULL, 0);
}

/* It keeps its place, so that it ends even if the clients come straight back. */
struct closing {
    struct api_task task;
    struct map_place place;
    char reason[REASON_MAX_BYTES + 1];
};

static void close_some(struct api_task *task, struct api_call *call)
{
    struct closing *closing = CONTAINER_OF(task, struct closing, task);
    struct pace pace = pace_begin(call->admin);
    if (!check_reach(call, call->names[0]))
        return;
    for (size_t i = 0; i < CLOSINGS_PER_TURN && pace_allows(&pace); i++) {
        const struct roster_group *user =
            roster_find_group(&call->broker->roster.users, call->names[0]);
        struct roster_connection *entry = map_walk(&user->connections, &closing->place);
        if (!entry) {
            api_confirm(call, HTTP_NO_CONTENT, NULL, 0);
            return;
        }
        throw_out(call, entry, closing->reason);
    }
    api_yield(call, task);
}

static void free_closing(struct api_task *task)
{
    free(CONTAINER_OF(task, struct closing, task));
}

static void close_of_user(struct api_call *call)
{
    struct closing model = {.task = {.resume = close_some, .free = free_closing}};
    if (!check_reach(call, call->names[0]) || !read_reason(call, model.reason))
        return;
    struct closing *closing = memory_alloc(sizeof *closing);
    *closing = model;
    api_task_init(&closing->task, call);
    api_yield(call, &closing->task);
}

const struct endpoint connections_endpoints[] = {
    {"GET", "/api/connections", list, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/vhosts/{vhost}/connections", list, .access = HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/connections/username/{user}", list_of_user, .access = HTTP_FOR_MANAGERS},
    {"DELETE", "/api/connections/username/{user}", close_of_user, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/connections/{name}", get, .access = HTTP_FOR_MANAGERS},
    {"DELETE", "/api/connections/{name}", close_one, .access = HTTP_FOR_MANAGERS},
    {0},
};
