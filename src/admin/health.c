/* The health checks. Each answers 200, or 503 with a reason. */
#include "admin/endpoints.h"
#include "admin/nodes.h"
#include "base/decimal.h"
#include "base/reader.h"
#include "http/response.h"
#include "net/network.h"
#include "net/tls_expiry.h"

#define DAY_MS (24 * 3600 * (uint64_t)1000)

enum {
    SPAN_MAX = 10 * 1000 * 1000 /* of any unit: past every certificate, and short of an overflow */
};

/* An open object, for the check to add to. `fault` is NULL if there is none. */
static struct buffer verdict_of(const char *fault)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    json_put_text(&json, "status", fault ? "failed" : "ok");
    if (fault)
        json_put_text(&json, "reason", fault);
    return json;
}

static void conclude(struct api_call *call, const char *fault, struct buffer *json)
{
    put_u8(json, '}');
    http_begin(call->http, fault ? HTTP_UNAVAILABLE : HTTP_OK);
    http_end(call->http, "application/json", buffer_slice(json));
    buffer_free(json);
}

static void judge(struct api_call *call, const char *fault)
{
    struct buffer json = verdict_of(fault);
    conclude(call, fault, &json);
}

static void check_alarms(struct api_call *call)
{
    const char *fault = NULL;
    for (enum alarm alarm = 0; !fault && alarm < ALARM_COUNT; alarm++)
        fault = call->broker->flow.alarms[alarm] ? alarm_reason(alarm) : NULL;
    struct buffer json = verdict_of(fault);
    if (fault)
        node_put_alarms(&json, call->broker);
    conclude(call, fault, &json);
}

static const char *stopping_fault(const struct api_call *call)
{
    return call->broker->is_stopping ? "the broker is stopping" : NULL;
}

/* The asker's own connection is about to make room. */
static const char *crowding_fault(const struct api_call *call)
{
    const struct network *network = call->admin->network;
    return network_counted(network) > network->connection_limit ? network->refusal : NULL;
}

/* No request is read before the store and all virtual hosts are loaded, and they end together. */
static void check_service(struct api_call *call)
{
    judge(call, stopping_fault(call));
}

static void check_room(struct api_call *call)
{
    judge(call, crowding_fault(call));
}

static void check_readiness(struct api_call *call)
{
    judge(call, stopping_fault(call) ? stopping_fault(call) : crowding_fault(call));
}

static void check_data(struct api_call *call)
{
    judge(call, call->broker->vhosts.count == 0 ? "there is no virtual host" : NULL);
}

static void check_quorum(struct api_call *call)
{
    const struct admin_hooks *hooks = &call->admin->hooks;
    if (hooks->quorum_fault) {
        judge(call, hooks->quorum_fault(hooks->context));
        return;
    }
    struct buffer json = verdict_of(NULL);
    json_put_text(&json, "reason", "single node cluster");
    conclude(call, NULL, &json);
}

/* Shows that the disk takes what has been given to it. */
static void check_aliveness(struct api_call *call)
{
    struct buffer json = verdict_of(NULL);
    put_u8(&json, '}');
    api_confirm(call, HTTP_OK, &json, broker_commit_all(call->broker));
}

#define for_each_listener(each, call)                                                            \
    for (const struct admin_listener *(each) = admin_listeners_first(&(call)->admin->listeners), \
                                     *end_ = admin_listeners_last(&(call)->admin->listeners);    \
         (each) && (each) <= end_; (each)++)

static void check_port(struct api_call *call)
{
    uint64_t port;
    if (!decimal_parse_clamped(call->names[0], &port)) {
        api_refuse(call, HTTP_BAD_REQUEST, "'%.*s' is no port number", SLICE_ARGS(call->names[0]));
        return;
    }
    const char *fault = "No active listener";
    for_each_listener(listener, call) fault = listener->port == port ? NULL : fault;
    struct buffer json = verdict_of(fault);
    json_put_number(&json, fault ? "missing" : "port", port);
    if (fault) {
        json_put_opening(&json, "ports", '[');
        for_each_listener(listener, call) json_put_number(&json, NULL, listener->port);
        put_u8(&json, ']');
    }
    conclude(call, fault, &json);
}

static bool means_protocol(struct slice asked, const char *protocol)
{
    static const char *const aliases[][2] = {
        {"amqp091", "amqp"},
        {"amqp0-9-1", "amqp"},
        {"amqp0.9.1", "amqp"},
        {"amqps", "amqp/ssl"},
        {"stomp1.0", "stomp"},
        {"stomp1.1", "stomp"},
        {"stomp1.2", "stomp"},
        {"stomps", "stomp/ssl"},
        {"stomp+ssl", "stomp/ssl"},
        {"stomp+tls", "stomp/ssl"},
        {"management", "http"},
        {"web-stomp", "http/web-stomp"},
        {"webstomp", "http/web-stomp"},
        {"web-stomp/tls", "https/web-stomp"},
        {"web-stomp/ssl", "https/web-stomp"},
    };
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (slice_spells(asked, aliases[i][0]))
            return strcmp(protocol, aliases[i][1]) == 0;
    return slice_spells(asked, protocol);
}

static void put_missing_protocols(struct buffer *json, const struct api_call *call)
{
    for (struct reader list = reader_of(call->names[0]); !list.failed;) {
        struct slice asked = read_past(&list, SLICE(","));
        bool is_served = false;
        for_each_listener(listener, call) is_served |= means_protocol(asked, listener->protocol);
        if (!is_served)
            json_put_string(json, NULL, asked);
    }
}

/* Like verdict_of, where the faults are the items in `found`, which it frees. */
static struct buffer verdict_on(struct buffer *found, const char *name, const char *fault)
{
    struct buffer json = verdict_of(fault);
    if (fault) {
        json_put_opening(&json, name, '[');
        put_bytes(&json, buffer_slice(found));
        put_u8(&json, ']');
    }
    buffer_free(found);
    return json;
}

static void check_protocols(struct api_call *call)
{
    struct buffer missing = {0};
    put_missing_protocols(&missing, call);
    const char *fault = missing.size > 0 ? "No active listener" : NULL;
    struct buffer json = verdict_on(&missing, "missing", fault);
    json_put_opening(&json, "protocols", '[');
    for_each_listener(listener, call) json_put_text(&json, NULL, listener->protocol);
    put_u8(&json, ']');
    conclude(call, fault, &json);
}

static bool read_span_ms(const struct api_call *call, uint64_t *span_ms)
{
    static const struct {
        const char *name;
        uint64_t days;
    } units[] = {{"days", 1}, {"weeks", 7}, {"months", 30}, {"years", 365}};
    uint64_t count;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (slice_spells(call->names[1], units[i].name) &&
            decimal_parse_clamped(call->names[0], &count)) {
            *span_ms = MIN(count, (uint64_t)SPAN_MAX) * units[i].days * DAY_MS;
            return true;
        }
    }
    return false;
}

static void check_certificates(struct api_call *call)
{
    uint64_t span_ms;
    if (!read_span_ms(call, &span_ms)) {
        api_refuse(call, HTTP_BAD_REQUEST,
                   "'%.*s %.*s' is no span; use a whole number of days, weeks, months or years",
                   SLICE_ARGS(call->names[0]), SLICE_ARGS(call->names[1]));
        return;
    }
    struct buffer expiring = {0};
    for_each_listener(listener, call)
    {
        uint64_t expiry_ms = listener->tls ? tls_expiry_ms(listener->tls) : UINT64_MAX;
        if (expiry_ms >= call->broker->clock->wall_ms + span_ms)
            continue;
        json_put_opening(&expiring, NULL, '{');
        node_put_listener(&expiring, call->admin, listener);
        json_put_opening(&expiring, "certfile_expires_on", '[');
        json_put_time(&expiring, NULL, expiry_ms);
        put_bytes(&expiring, SLICE("]}"));
    }
    const char *fault = expiring.size > 0 ? "Certificates expiring" : NULL;
    struct buffer json = verdict_on(&expiring, "expired", fault);
    conclude(call, fault, &json);
}

#define CHECKS "/api/health/checks/"

const struct endpoint health_endpoints[] = {
    {"GET", CHECKS "alarms", check_alarms, .access = HTTP_FOR_MANAGERS},
    {"GET", CHECKS "local-alarms", check_alarms, .access = HTTP_FOR_MANAGERS},
    {"GET", CHECKS "certificate-expiration/{within}/{unit}", check_certificates,
     .access = HTTP_FOR_MANAGERS},
    {"GET", CHECKS "port-listener/{port}", check_port, .access = HTTP_FOR_MANAGERS},
    {"GET", CHECKS "protocol-listener/{protocols}", check_protocols, .access = HTTP_FOR_MANAGERS},
    {"GET", CHECKS "virtual-hosts", check_service, .access = HTTP_FOR_MANAGERS},
    {"GET", CHECKS "metadata-store/initialized", check_service, .access = HTTP_FOR_MANAGERS},
    {"GET", CHECKS "metadata-store/initialized/with-data", check_data, .access = HTTP_FOR_MANAGERS},
    {"GET", CHECKS "node-is-quorum-critical", check_quorum, .access = HTTP_FOR_MANAGERS},
    {"GET", CHECKS "is-in-service", check_service, .access = HTTP_FOR_ANYONE},
    {"GET", CHECKS "below-node-connection-limit", check_room, .access = HTTP_FOR_ANYONE},
    {"GET", CHECKS "ready-to-serve-clients", check_readiness, .access = HTTP_FOR_ANYONE},
    {"GET", "/api/aliveness-test/{vhost}", check_aliveness, .access = HTTP_FOR_MANAGERS},
    {0},
};
