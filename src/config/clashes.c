#include "config/clashes.h"

#include <inttypes.h>

#include "config/host.h"
#include "config/origins.h"

/* A port that the broker would listen on. */
struct endpoint {
    const char *host;
    uint64_t port;
    const struct config_origin *origin; /* of the port */
    const char *default_name;           /* for when nobody has set that */
};

DEFINE_DEQUE(endpoints, struct endpoint);

struct survey {
    const struct config_draft *draft;
    struct endpoints endpoints;
    struct host_and_port addresses[2]; /* hold the hosts of those that are written HOST:PORT */
    size_t address_count;
};

static void report_clash(struct buffer *problems, const struct endpoint *endpoint,
                         const struct endpoint *other)
{
    const struct config_origin *port = endpoint->origin;
    struct buffer taken = {0};
    config_put_origin(&taken, other->origin, other->default_name, port->place);
    config_problem_add(problems, port->place,
                       "%s is %" PRIu64 " on %s, which %.*s takes on %s; use another port or host",
                       port->key, endpoint->port, endpoint->host, SLICE_ARGS(buffer_slice(&taken)),
                       other->host);
    buffer_free(&taken);
}

static void add_endpoint(struct survey *survey, struct endpoint endpoint)
{
    if (endpoint.origin->is_refused || endpoint.port == 0)
        return;
    for (size_t i = 0; i < endpoints_count(&survey->endpoints); i++) {
        const struct endpoint *other = endpoints_at(&survey->endpoints, i);
        if (other->port != endpoint.port || !host_overlaps(other->host, endpoint.host))
            continue;
        /* No two defaults are the same, so one of them has a place. */
        if (endpoint.origin->key)
            report_clash(survey->draft->problems, &endpoint, other);
        else
            report_clash(survey->draft->problems, other, &endpoint);
        break;
    }
    endpoints_push(&survey->endpoints, endpoint);
}

static void add_fields(struct survey *survey, char *const *host, const uint64_t *port,
                       const char *default_name)
{
    if (!config_draft_origin(survey->draft, host)->is_refused)
        add_endpoint(survey,
                     (struct endpoint){*host, *port, config_draft_origin(survey->draft, port),
                                       default_name});
}

static void add_address(struct survey *survey, char *const *text, const char *default_name)
{
    struct host_and_port *address = &survey->addresses[survey->address_count++];
    if (host_parse_with_port(*text, address))
        add_endpoint(survey,
                     (struct endpoint){address->host, address->port,
                                       config_draft_origin(survey->draft, text), default_name});
}

void config_check_clashes(const struct config_draft *draft)
{
    const struct config *config = draft->config;
    const struct stomp_config *stomp = &config->stomp;
    const struct listener_config *admin = &config->admin.listener;
    struct survey survey = {.draft = draft};
    for (size_t i = 0; i < config->listeners.count; i++) {
        const struct listener_config *listener = &config->listeners.items[i];
        add_fields(&survey, &listener->host, &listener->port, "the default listener");
    }
    if (stomp->enable) {
        add_fields(&survey, &stomp->bind, &stomp->port, "the default stomp.port");
        add_fields(&survey, &stomp->bind, &stomp->tls_port, "the default stomp.tls_port");
        add_fields(&survey, &stomp->bind, &stomp->ws_port, "the default stomp.ws_port");
    }
    if (config_needs_admin_port(config))
        add_fields(&survey, &admin->host, &admin->port, "the default admin.port");
    add_address(&survey, &config->metrics.prometheus_listen, NULL);
    if (cluster_is_configured(&config->cluster))
        add_address(&survey, &config->cluster.listen, "the default cluster.listen");
    endpoints_free(&survey.endpoints);
}
