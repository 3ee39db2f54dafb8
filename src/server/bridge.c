#include "server/bridge.h"

#include "keycloak/webhook.h"

void bridge_add_routes(struct bridge *bridge, struct http_routes *routes)
{
    http_routes_push(routes, webhook_route(&bridge->inlet));
    http_routes_push(routes, poller_status_route(&bridge->poller));
    http_routes_push(routes, forwarder_status_route(&bridge->forwarder));
}

void bridge_open(struct bridge *bridge, struct setup *setup, struct broker *broker,
                 struct network *network, struct executor *parsing)
{
    const struct keycloak_config *keycloak = &setup->config->keycloak;
    bridge->inlet = (struct inlet){
        .broker = broker,
        .config = keycloak,
        .restore_routes = forwarder_restore,
        .context = &bridge->forwarder,
    };
    inlet_open(&bridge->inlet, keycloak->is_given || config_needs_admin_port(setup->config));
    bridge->forwarder =
        (struct forwarder){.broker = broker, .network = network, .event_vhost = keycloak->vhost};
    forwarder_apply(&bridge->forwarder, &setup->plans);
    if (keycloak->url[0])
        bridge->poller = poller_new(&bridge->inlet, network, setup->keycloak_tls, parsing);
}

void bridge_stop(struct bridge *bridge)
{
    poller_stop(bridge->poller);
    forwarder_stop(&bridge->forwarder);
}

bool bridge_is_busy(const struct bridge *bridge)
{
    return poller_is_busy(bridge->poller);
}

void bridge_close(struct bridge *bridge, struct setup *setup)
{
    poller_free(bridge->poller);
    bridge->poller = NULL;
    forwarder_free(&bridge->forwarder, &setup->plans);
}
