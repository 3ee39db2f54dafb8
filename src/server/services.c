#include "server/services.h"

#include "broker/vhost.h"
#include "cluster/status.h"
#include "forward/metrics.h"

static void put_metrics(void *context, struct buffer *text)
{
    const struct services *services = context;
    forwarder_put_metrics(text, &services->bridge.forwarder);
    if (services->cluster)
        status_put_metrics(text, services->cluster);
}

static const char *quorum_fault(void *context)
{
    return status_quorum_fault(((const struct services *)context)->cluster);
}

static void configure_broker(struct broker *broker, const struct config *config)
{
    broker->stream_defaults = (struct stream_limits){
        .max_age_ms = config->streams.max_age_ms,
        .max_size_bytes = config->streams.max_size_bytes,
    };
    broker->flow.limits =
        (struct flow_limits){config->flow.marks, config->quota, config->durable.quota};
    broker->x_death_max_entries = config->x_death_max_entries;
    for (size_t i = 0; i < config->vhosts.count; i++)
        vhost_configure(broker, slice_of_text(config->vhosts.items[i].name));
}

static void open_gate(struct services *services, struct live_settings settings)
{
    struct broker *broker = services->broker;
    services->gate = (struct gate){
        .logger = broker->logger,
        .clock = broker->clock,
        .timers = &broker->timers,
        .accounts = &broker->registry.accounts,
    };
    broker->registry.gate = &services->gate;
    gate_open(&services->gate, users_new(settings.config, settings.acl_users), services->hashing);
}

static void open_protocols(struct services *services, const struct config *config)
{
    struct admin *admin = &services->admin;
    admin->config = config;
    admin->broker = services->broker;
    admin->stomp = config->stomp.enable ? &services->stomp : NULL;
    admin->gate = &services->gate;
    admin->background = services->background;
    admin->hooks =
        (struct admin_hooks){services, put_metrics, services->cluster ? quorum_fault : NULL};
    services->amqp = (struct amqp_service){
        .protocol = {amqp_session_open},
        .broker = services->broker,
        .gate = &services->gate,
        .heartbeat_interval_ms = config->heartbeat.server_interval_ms,
        .heartbeat_timeout_ms = config->heartbeat.timeout_ms,
        .max_message_size_bytes = config->amqp.max_message_size_bytes,
    };
    if (config->stomp.enable)
        stomp_service_init(&services->stomp, services->broker, &services->gate, config);
}

/* A new route may have made its virtual host, and points to it from now on. */
static void apply_to_broker(struct broker *broker, const struct config *config)
{
    for (size_t i = 0; i < config->vhosts.count; i++) {
        struct vhost *vhost = vhost_find(broker, slice_of_text(config->vhosts.items[i].name));
        if (vhost)
            vhost->is_configured = true;
    }
    broker->flow.limits.marks = config->flow.marks;
    store_set_disk_mark(broker->store, config->flow.marks.disk_free_bytes);
}

bool services_open(struct services *services, struct store *store, struct live_settings settings,
                   struct error *error)
{
    const struct config *config = services->setup->config;
    struct network *network = services->network;
    services->broker = broker_new(store, network->logger, network->clock, error);
    if (!services->broker)
        return false;
    configure_broker(services->broker, config);
    open_gate(services, settings);
    open_protocols(services, config);
    bridge_open(&services->bridge, services->setup, services->broker, network, services->parsing);
    if (settings.config != config)
        apply_to_broker(services->broker, settings.config);
    return true;
}

void services_replace_users(struct services *services, struct live_settings settings)
{
    if (services->broker)
        gate_replace_users(&services->gate, users_new(settings.config, settings.acl_users));
}

void services_apply(struct services *services, struct live_settings settings,
                    struct route_plans *plans)
{
    if (!services->broker) {
        struct route_plans earlier = services->setup->plans;
        services->setup->plans = *plans;
        *plans = earlier;
        return;
    }
    services_replace_users(services, settings);
    forwarder_apply(&services->bridge.forwarder, plans);
    apply_to_broker(services->broker, settings.config);
}

void services_stop(struct services *services)
{
    broker_begin_stop(services->broker);
    bridge_stop(&services->bridge);
}

bool services_are_busy(const struct services *services)
{
    return gate_is_busy(&services->gate) || services->admin.job_count > 0 ||
           bridge_is_busy(&services->bridge);
}

void services_close(struct services *services)
{
    if (!services->broker)
        return;
    bridge_close(&services->bridge, services->setup);
    stomp_service_free(&services->stomp);
    gate_close(&services->gate);
    broker_free(services->broker);
    services->broker = NULL;
}
