#include "server/ports.h"

/* Far above STOMP's own limit, since that one is refused with an ERROR that says why, and since a
 * message may hold many frames. */
#define WEBSOCKET_SPARE_BYTES GIB

static const char websocket_path[] = "/ws";

struct port {
    const char *scheme;
    const char *host;
    uint64_t number;
    const char *path;
    const struct tls_options *tls; /* NULL for plain TCP */
    struct protocol *protocol;
};

static bool open_port(struct ports *ports, const struct port *port, struct error *error)
{
    struct tls_context *tls = NULL;
    if (port->tls) {
        tls = tls_context_new(port->tls, error);
        if (!tls)
            return false;
        tls_contexts_push(&ports->tls_contexts, tls);
    }
    buffer_printf(&ports->urls, "%s%s://", ports->urls.size > 0 ? ", " : "", port->scheme);
    if (!network_listen(ports->network, port->host, (uint16_t)port->number, tls, port->protocol,
                        &ports->urls, error))
        return false;
    put_bytes(&ports->urls, slice_of_text(port->path));
    return true;
}

static bool open_amqp(struct ports *ports, const struct listener_config *listener,
                      struct error *error)
{
    struct tls_options tls = {
        .cert = {.setting = "cert_path", .path = listener->cert_path},
        .key = {.setting = "key_path", .path = listener->key_path},
        .client_ca = {.setting = "client_ca_path", .path = listener->client_ca_path},
    };
    struct port port = {
        .scheme = listener->tls ? "amqps" : "amqp",
        .host = listener->host,
        .number = listener->port,
        .path = "",
        .tls = listener->tls ? &tls : NULL,
        .protocol = ports->amqp,
    };
    return open_port(ports, &port, error) || error_wrap(error, "listener '%s'", listener->name);
}

static struct pem_source source_of(const struct pem_config *pem, const char *data_setting,
                                   const char *filename_setting)
{
    bool has_data = pem->data[0] != '\0';
    return (struct pem_source){has_data ? data_setting : filename_setting, pem->data,
                               pem->filename};
}

static struct tls_options server_wide_tls(const struct config *config)
{
    return (struct tls_options){
        source_of(&config->security.cert, "security.cert.data", "security.cert.filename"),
        source_of(&config->security.key, "security.key.data", "security.key.filename"),
        source_of(&config->security.ca, "security.ca.data", "security.ca.filename"),
    };
}

static bool has_certificate(const struct config *config)
{
    struct tls_options tls = server_wide_tls(config);
    return pem_source_is_set(&tls.cert) && pem_source_is_set(&tls.key);
}

static void set_up_http(struct ports *ports)
{
    static const char *const subprotocols[] = {"v12.stomp", "v11.stomp", "v10.stomp", NULL};
    const struct stomp_config *stomp = &ports->config->stomp;
    const struct network *network = ports->network;
    ports->stomp_upgrade = (struct http_upgrade){
        .websocket.protocol = ports->stomp,
        .websocket.clock = network->clock,
        .websocket.logger = network->logger,
        .websocket.message_max_bytes =
            MIN(stomp->max_body_size_bytes, INT64_MAX / 2) + WEBSOCKET_SPARE_BYTES,
        .subprotocols = subprotocols,
        .origins = stomp->ws_origins.items,
        .origin_count = stomp->ws_origins.count,
    };
    ports->routes[0] = (struct http_route){"GET", websocket_path, http_upgrade_to_websocket,
                                           &ports->stomp_upgrade};
    ports->http = (struct http_service){
        .protocol = {http_session_open},
        .clock = network->clock,
        .logger = network->logger,
        .routes = ports->routes,
        .route_count = COUNT_OF(ports->routes),
    };
}

static bool open_stomp(struct ports *ports, struct error *error)
{
    const struct config *config = ports->config;
    const struct stomp_config *stomp = &config->stomp;
    struct tls_options tls = server_wide_tls(config);
    uint64_t tls_port = has_certificate(config) ? stomp->tls_port : 0;
    struct protocol *http = &ports->http.protocol;
    const struct {
        const char *setting;
        struct port port;
    } rows[] = {
        {"stomp.port", {"stomp", stomp->bind, stomp->port, "", NULL, ports->stomp}},
        {"stomp.tls_port", {"stomp+ssl", stomp->bind, tls_port, "", &tls, ports->stomp}},
        {"stomp.ws_port", {"ws", stomp->bind, stomp->ws_port, websocket_path, NULL, http}},
        {"admin.port", {"ws", config->admin.bind, config->admin.port, websocket_path, NULL, http}},
    };
    set_up_http(ports);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].port.number != 0 && !open_port(ports, &rows[i].port, error))
            return error_wrap(error, "%s", rows[i].setting);
    return true;
}

bool ports_open(struct ports *ports, struct error *error)
{
    for (size_t i = 0; i < ports->config->listeners.count; i++)
        if (!open_amqp(ports, &ports->config->listeners.items[i], error))
            return false;
    return !ports->stomp || open_stomp(ports, error);
}

void ports_announce(const struct ports *ports)
{
    const struct config *config = ports->config;
    const struct logger *logger = ports->network->logger;
    if (ports->stomp && config->stomp.tls_port != 0 && !has_certificate(config))
        log_info(logger, "STOMP's TLS port %u is off: it needs security.cert and security.key",
                 (unsigned)config->stomp.tls_port);
    log_info(logger, "ready: connect to %.*s as guest, password guest (loopback only)",
             SLICE_ARGS(buffer_slice(&ports->urls)));
}

void ports_free(struct ports *ports)
{
    while (tls_contexts_count(&ports->tls_contexts) > 0)
        tls_context_free(tls_contexts_pop_last(&ports->tls_contexts));
    tls_contexts_free(&ports->tls_contexts);
    buffer_free(&ports->urls);
}
