#include "cluster/standby.h"

#include <stdlib.h>

#include "base/json_text.h"
#include "base/series.h"
#include "cluster/pause.h"
#include "cluster/status.h"
#include "http/response.h"

#define CHECKS "/api/health/checks/"

/* Takes over `reason`, which is NULL if all is well. */
static void answer(struct http_call *call, const char *name, const char *value, char *reason)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    json_put_text(&json, name, value);
    if (reason)
        json_put_text(&json, "reason", reason);
    put_u8(&json, '}');
    http_begin(call, reason ? HTTP_UNAVAILABLE : HTTP_OK);
    http_end(call, "application/json", buffer_slice(&json));
    buffer_free(&json);
    free(reason);
}

static void check_service(void *context, struct http_call *call)
{
    char *reason = pause_describe(context);
    answer(call, "status", reason ? "failed" : "ok", reason);
}

static bool is_about_framing(struct slice header)
{
    static const char *const names[] = {"Connection", "Content-Length", "Transfer-Encoding",
                                        "Expect", "Keep-Alive"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_spells(header, names[i]))
            return true;
    return false;
}

/* The leader is to hang up after its answer, so that the next request comes here again. */
static void put_request(struct buffer *out, const struct http_request *request)
{
    buffer_printf(out, "%.*s %.*s%s%.*s HTTP/1.%d\r\n", SLICE_ARGS(request->method),
                  SLICE_ARGS(request->path), request->query.size > 0 ? "?" : "",
                  SLICE_ARGS(request->query), !request->is_http_1_0);
    for (size_t i = 0; i < request->header_count; i++)
        if (!is_about_framing(request->headers[i].name))
            buffer_printf(out, "%.*s: %.*s\r\n", SLICE_ARGS(request->headers[i].name),
                          SLICE_ARGS(request->headers[i].value));
    bool upgrades = request->keeps_alive && http_has_token(request, "Connection", "Upgrade") &&
                    http_has_token(request, "Upgrade", "websocket");
    buffer_printf(out, "Connection: %s\r\n", upgrades ? "Upgrade" : "close");
    if (request->body.size > 0)
        buffer_printf(out, "Content-Length: %zu\r\n", request->body.size);
    put_bytes(out, SLICE("\r\n"));
    put_bytes(out, request->body);
}

static void pass_on_as(struct cluster *cluster, enum service service, struct http_call *call)
{
    struct buffer words = {0};
    put_request(&words, call->request);
    call->transport->is_closing = false;
    call->successor = lobby_admit(&cluster->lobby, service, call->transport, &words);
}

static void pass_on(void *context, struct http_call *call)
{
    struct cluster *cluster = context;
    char *reason = pause_describe(cluster);
    if (reason)
        answer(call, "error", "unavailable", reason);
    else
        pass_on_as(cluster, SERVICE_ADMIN, call);
}

static void reload(void *context, struct http_call *call)
{
    const struct standby *standby = context;
    if (call->transport->is_owner)
        standby->reload.handle(standby->reload.context, call);
    else
        pass_on(standby->cluster, call);
}

/* The connection may be from before this node came to serve. */
static void answer_metrics(void *context, struct http_call *call)
{
    struct cluster *cluster = context;
    if (cluster->lobby.is_serving) {
        pass_on_as(cluster, SERVICE_METRICS, call);
        return;
    }
    struct buffer text = {0};
    status_put_metrics(&text, cluster);
    http_begin(call, HTTP_OK);
    http_end(call, SERIES_CONTENT_TYPE, buffer_slice(&text));
    buffer_free(&text);
}

static struct http_service service_of(const struct network *network,
                                      const struct http_route *routes, size_t route_count)
{
    return (struct http_service){.protocol = {http_session_open},
                                 .clock = network->clock,
                                 .logger = network->logger,
                                 .routes = routes,
                                 .route_count = route_count};
}

static struct http_route route_to(const char *method, const char *path,
                                  void (*handle)(void *, struct http_call *), void *context)
{
    return (struct http_route){
        .method = method, .path = path, .handle = handle, .context = context};
}

void standby_open(struct standby *standby, struct cluster *cluster, struct http_route reloading,
                  size_t body_max_bytes)
{
    const struct network *network = cluster->terms.network;
    struct http_routes *routes = &standby->admin_routes;
    standby->cluster = cluster;
    standby->reload = reloading;
    http_routes_push(routes, status_route(cluster));
    http_routes_push(routes, route_to("GET", CHECKS "is-in-service", check_service, cluster));
    http_routes_push(routes,
                     route_to("GET", CHECKS "ready-to-serve-clients", check_service, cluster));
    http_routes_push(routes, route_to(reloading.method, reloading.path, reload, standby));
    standby->admin = service_of(network, http_routes_first(routes), http_routes_count(routes));
    standby->metrics_route = route_to("GET", "/metrics", answer_metrics, cluster);
    standby->metrics = service_of(network, &standby->metrics_route, 1);
    standby->passing = route_to("", "", pass_on, cluster);
    standby->passing.body_max_bytes = body_max_bytes;
    standby->admin.fallback = &standby->passing;
    cluster->lobby.doors[SERVICE_ADMIN].standby = &standby->admin.protocol;
    cluster->lobby.doors[SERVICE_METRICS].standby = &standby->metrics.protocol;
}

void standby_free(struct standby *standby)
{
    http_routes_free(&standby->admin_routes);
}
