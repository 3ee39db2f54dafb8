#include "amqp/heartbeats.h"

enum {
    DEFAULT_SILENT_INTERVALS = 2
};

static uint64_t silence_limit_ms(const struct connection *connection)
{
    const struct amqp_service *service = connection->service;
    uint64_t interval_ms = connection->heartbeat_s * UINT64_C(1000);
    if (service->heartbeat_interval_ms == 0)
        return interval_ms * DEFAULT_SILENT_INTERVALS;
    return interval_ms * service->heartbeat_timeout_ms / service->heartbeat_interval_ms;
}

/* While we don't read, silence says nothing. But a peer that doesn't read either is dead. */
static uint64_t last_sign_of_life_ms(const struct connection *connection)
{
    const struct transport *transport = connection->transport;
    if (!transport->is_paused)
        return transport->last_read_ms;
    return connection_has_reply_backlog(connection)
               ? MAX(transport->last_read_ms, transport->last_write_ms)
               : connection->broker->clock->now_ms;
}

void heartbeats_keep(struct connection *connection)
{
    struct transport *transport = connection->transport;
    uint64_t now_ms = connection->broker->clock->now_ms;
    bool is_agreed = connection->heartbeat_s > 0;
    uint64_t dead_at_ms =
        is_agreed ? last_sign_of_life_ms(connection) + silence_limit_ms(connection) : UINT64_MAX;
    if (now_ms >= dead_at_ms) {
        log_warn(connection->broker->logger,
                 "closing the connection from %s: missed heartbeats, with an interval of %u s",
                 transport->peer, connection->heartbeat_s);
        connection_end(connection);
        return;
    }
    uint64_t period_ms = connection->heartbeat_s * UINT64_C(1000) / 2;
    if (transport->is_blocked && (!is_agreed || period_ms > BLOCKED_PROBE_MS))
        period_ms = BLOCKED_PROBE_MS;
    if (period_ms == 0)
        return;
    uint64_t beat_at_ms = transport->last_write_ms + period_ms;
    if (now_ms >= beat_at_ms) {
        if (output_size(&transport->output) == 0)
            amqp_put_frame(connection_output(connection), AMQP_FRAME_HEARTBEAT, 0, SLICE(""));
        beat_at_ms = now_ms + period_ms;
    }
    transport_set_timer(transport, MIN(beat_at_ms, dead_at_ms));
}
