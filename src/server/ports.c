#include "server/ports.h"

#include "admin/dashboard.h"
#include "admin/metrics.h"
#include "base/json_text.h"
#include "cluster/status.h"
#include "config/host.h"
#include "http/response.h"
#include "net/local_socket.h"

/* Far above STOMP's own limit, since that one is refused with an ERROR that says why, and since a
 * message may hold many frames. */
#define WEBSOCKET_SPARE_BYTES GIB

struct url_form {
    const char *scheme;
    const char *tls_scheme;
    const char *path;
    const char *name; /* of the protocol, in the management API */
    const char *tls_name;
};

static const struct url_form amqp_url = {"amqp", "amqps", "", "amqp", "amqp/ssl"};
static const struct url_form stomp_url = {"stomp", "stomp+ssl", "", "stomp", "stomp/ssl"};
static const struct url_form websocket_url = {"ws", "wss", "/ws", "http/web-stomp",
                                              "https/web-stomp"};
static const struct url_form admin_url = {"http", "https", "", "http", "https"};
static const struct url_form metrics_url = {"http", "https", "/metrics", "http/prometheus",
                                            "https/prometheus"};

struct port {
    const struct url_form *url;
    const char *host;
    uint64_t number;               /* 0 leaves it closed */
    const struct tls_context *tls; /* NULL for plain TCP */
    struct protocol *protocol;
};

static void note_listener(struct ports *ports, struct port port, const struct url_form *url)
{
    admin_listeners_push(&ports->services->admin.listeners,
                         (struct admin_listener){port.tls ? url->tls_name : url->name,
                                                 memory_strdup(port.host), (uint16_t)port.number,
                                                 port.tls});
}

static bool open_port(struct ports *ports, struct port port, struct error *error)
{
    if (port.number == 0)
        return true;
    buffer_printf(&ports->urls, "%s%s://", ports->urls.size > 0 ? ", " : "",
                  port.tls ? port.url->tls_scheme : port.url->scheme);
    if (!network_listen(ports->network, port.host, (uint16_t)port.number, port.tls, port.protocol,
                        &ports->urls, error))
        return false;
    put_bytes(&ports->urls, slice_of_text(port.url->path));
    note_listener(ports, port, port.url);
    if (port.protocol == ports->doors[SERVICE_ADMIN] && port.url != &admin_url)
        note_listener(ports, port, &admin_url);
    return true;
}

static const struct tls_context *tls_of(const struct ports *ports, const char *setting)
{
    return certificates_find(ports->certificates, setting, "");
}

static bool open_amqp(struct ports *ports, const struct listener_config *listener,
                      struct error *error)
{
    struct port port = {&amqp_url, listener->host, listener->port,
                        certificates_find(ports->certificates, "listeners", listener->name),
                        ports->doors[SERVICE_AMQP]};
    return open_port(ports, port, error) || error_wrap(error, "listener '%s'", listener->name);
}

static struct http_service http_service_of(const struct ports *ports,
                                           const struct http_route *routes, size_t route_count)
{
    return (struct http_service){.protocol = {http_session_open},
                                 .clock = ports->network->clock,
                                 .logger = ports->network->logger,
                                 .routes = routes,
                                 .route_count = route_count,
                                 .gate = &ports->services->gate};
}

static void list_routes(void *context, struct http_call *call)
{
    const struct http_routes *routes = context;
    struct buffer json = {0};
    json_put_opening(&json, NULL, '[');
    for (size_t i = 0; i < http_routes_count(routes); i++) {
        const struct http_route *route = http_routes_at(routes, i);
        if (!slice_starts_with(slice_of_text(route->path), SLICE("/api")))
            continue;
        json_put_opening(&json, NULL, '{');
        json_put_text(&json, "method", route->method);
        json_put_text(&json, "path", route->path);
        put_u8(&json, '}');
    }
    put_u8(&json, ']');
    http_answer_json(call, &json);
}

static void add_admin_routes(struct ports *ports)
{
    struct http_routes *routes = &ports->admin_routes;
    ports->services->admin.network = ports->network;
    bridge_add_routes(&ports->services->bridge, routes);
    admin_add_routes(&ports->services->admin, routes);
    http_routes_push(routes, reloader_route(ports->reloader));
    http_routes_push(routes, status_route(ports->services->cluster));
    http_routes_push(routes, status_step_down_route(ports->services->cluster));
    dashboard_add_routes(routes);
    http_routes_push(routes, (struct http_route){.method = "GET",
                                                 .path = "/api",
                                                 .handle = list_routes,
                                                 .context = routes,
                                                 .access = HTTP_FOR_MANAGERS});
    if (ports->config->stomp.enable)
        http_routes_push(routes, ports->websocket_route);
}

static void set_up_http(struct ports *ports)
{
    static const char *const subprotocols[] = {"v12.stomp", "v11.stomp", "v10.stomp", NULL};
    const struct stomp_config *stomp = &ports->config->stomp;
    ports->stomp_upgrade = (struct http_upgrade){
        .websocket.protocol = &ports->services->stomp.protocol,
        .websocket.clock = ports->network->clock,
        .websocket.logger = ports->network->logger,
        .websocket.message_max_bytes =
            MIN(stomp->max_body_size_bytes, INT64_MAX / 2) + WEBSOCKET_SPARE_BYTES,
        .subprotocols = subprotocols,
        .origins = stomp->ws_origins.items,
        .origin_count = stomp->ws_origins.count,
    };
    ports->websocket_route = (struct http_route){.method = "GET",
                                                 .path = websocket_url.path,
                                                 .handle = http_upgrade_to_websocket,
                                                 .context = &ports->stomp_upgrade};
    ports->metrics_route = (struct http_route){.method = "GET",
                                               .path = metrics_url.path,
                                               .handle = admin_metrics,
                                               .context = &ports->services->admin};
    add_admin_routes(ports);
    ports->admin = http_service_of(ports, http_routes_first(&ports->admin_routes),
                                   http_routes_count(&ports->admin_routes));
    ports->websocket = http_service_of(ports, &ports->websocket_route, 1);
    ports->metrics = http_service_of(ports, &ports->metrics_route, 1);
}

static size_t largest_body_bytes(const struct http_routes *routes)
{
    size_t largest = 0;
    for (size_t i = 0; i < http_routes_count(routes); i++)
        largest = MAX(largest, http_routes_at(routes, i)->body_max_bytes);
    return largest;
}

/* In a cluster, the lobby stands between each listener and the broker. */
static void set_up_doors(struct ports *ports)
{
    struct services *services = ports->services;
    bool has_stomp = ports->config->stomp.enable;
    struct protocol **doors = ports->doors;
    doors[SERVICE_AMQP] = &services->amqp.protocol;
    doors[SERVICE_STOMP] = has_stomp ? &services->stomp.protocol : NULL;
    doors[SERVICE_WEBSOCKET] = has_stomp ? &ports->websocket.protocol : NULL;
    doors[SERVICE_ADMIN] = &ports->admin.protocol;
    doors[SERVICE_METRICS] = &ports->metrics.protocol;
    if (!services->cluster)
        return;
    for (enum service service = 0; service < SERVICE_COUNT; service++)
        doors[service] = lobby_add_door(&services->cluster->lobby, service, doors[service]);
    dashboard_add_routes(&ports->standby.admin_routes);
    standby_open(&ports->standby, services->cluster, reloader_route(ports->reloader),
                 largest_body_bytes(&ports->admin_routes));
}

static struct port admin_port(struct ports *ports)
{
    const struct listener_config *admin = &ports->config->admin.listener;
    return (struct port){ports->config->stomp.enable ? &websocket_url : &admin_url, admin->host,
                         admin->port, tls_of(ports, "admin.tls"), ports->doors[SERVICE_ADMIN]};
}

/* Last, and not a must, so that it takes no port from a listener or from another broker. */
static void offer_admin_port(struct ports *ports)
{
    size_t urls_size = ports->urls.size;
    struct error error;
    if (config_needs_admin_port(ports->config) || open_port(ports, admin_port(ports), &error))
        return;
    ports->urls.size = urls_size;
    log_warn(ports->network->logger, "the management API has only the local socket: admin.port: %s",
             error.message);
}

static bool open_others(struct ports *ports, struct error *error)
{
    const struct config *config = ports->config;
    const struct stomp_config *stomp = &config->stomp;
    const struct tls_context *stomp_tls = tls_of(ports, "stomp.tls_port");
    struct host_and_port metrics = {0};
    const struct {
        const char *setting;
        bool is_on;
        struct port port;
    } rows[] = {
        {"stomp.port",
         stomp->enable,
         {&stomp_url, stomp->bind, stomp->port, NULL, ports->doors[SERVICE_STOMP]}},
        {"stomp.tls_port",
         stomp_tls != NULL,
         {&stomp_url, stomp->bind, stomp->tls_port, stomp_tls, ports->doors[SERVICE_STOMP]}},
        {"stomp.ws_port",
         stomp->enable,
         {&websocket_url, stomp->bind, stomp->ws_port, tls_of(ports, "stomp.ws_tls"),
          ports->doors[SERVICE_WEBSOCKET]}},
        {"admin.port", config_needs_admin_port(config), admin_port(ports)},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].is_on && !open_port(ports, rows[i].port, error))
            return error_wrap(error, "%s", rows[i].setting);
    return !host_parse_with_port(config->metrics.prometheus_listen, &metrics) ||
           open_port(ports,
                     (struct port){&metrics_url, metrics.host, metrics.port,
                                   tls_of(ports, "metrics.tls"), ports->doors[SERVICE_METRICS]},
                     error) ||
           error_wrap(error, "metrics.prometheus_listen");
}

bool ports_open(struct ports *ports, struct error *error)
{
    set_up_http(ports);
    set_up_doors(ports);
    for (size_t i = 0; i < ports->config->listeners.count; i++)
        if (!open_amqp(ports, &ports->config->listeners.items[i], error))
            return false;
    if (!open_others(ports, error))
        return false;
    offer_admin_port(ports);
    return true;
}

void ports_open_local_socket(struct ports *ports)
{
    struct error error;
    ports->has_local_socket = network_listen_locally(
        ports->network, ports->config->database.data_dir, ports->doors[SERVICE_ADMIN], &error);
    if (!ports->has_local_socket)
        log_warn(ports->network->logger, "%s; the command line needs --url and a password",
                 error.message);
}

void ports_announce(const struct ports *ports)
{
    const struct config *config = ports->config;
    const struct logger *logger = ports->network->logger;
    if (ports->config->stomp.enable && config->stomp.tls_port != 0 &&
        !tls_of(ports, "stomp.tls_port"))
        log_info(logger, "STOMP's TLS port %u is off: it needs security.cert and security.key",
                 (unsigned)config->stomp.tls_port);
    const struct services *services = ports->services;
    bool has_guest = services->broker && services->gate.users->guest;
    log_info(logger, "ready: connect to %.*s%s", SLICE_ARGS(buffer_slice(&ports->urls)),
             has_guest ? " as guest, password guest (loopback only)" : "");
}

void ports_free(struct ports *ports)
{
    if (ports->has_local_socket)
        local_socket_remove(ports->config->database.data_dir);
    http_routes_free(&ports->admin_routes);
    standby_free(&ports->standby);
    buffer_free(&ports->urls);
}
