#include "stomp/heartbeats.h"

#include <inttypes.h>

enum {
    SILENT_INTERVALS = 2
};

/* Returns when the next is due. Clients allow little slack, so they go at half the interval. */
static uint64_t send_heartbeat(struct stomp_connection *connection, uint64_t now_ms)
{
    uint64_t period_ms = (connection->send_beat_ms + 1) / 2;
    if (connection->blocked_reason && (period_ms == 0 || period_ms > BLOCKED_PROBE_MS))
        period_ms = BLOCKED_PROBE_MS;
    if (period_ms == 0)
        return UINT64_MAX;
    uint64_t due_ms = connection->transport->last_write_ms + period_ms;
    if (now_ms < due_ms)
        return due_ms;
    if (output_size(&connection->transport->output) == 0) {
        put_u8(stomp_output(connection), '\n');
        transport_end_frame(connection->transport);
    }
    return now_ms + period_ms;
}

void stomp_heartbeats_keep(struct stomp_connection *connection)
{
    const struct transport *transport = connection->transport;
    uint64_t now_ms = connection->broker->clock->now_ms;
    uint64_t silence_max_ms = SILENT_INTERVALS * connection->receive_beat_ms;
    uint64_t heard_ms = transport->is_paused ? now_ms : transport->last_read_ms;
    uint64_t dead_at_ms = silence_max_ms > 0 ? heard_ms + silence_max_ms : UINT64_MAX;
    if (now_ms >= dead_at_ms) {
        struct error error;
        error_format(&error, STOMP_TIMED_OUT, "no heart-beat came for %" PRIu64 " ms",
                     silence_max_ms);
        stomp_connection_fail(connection, &error, NULL);
        return;
    }
    uint64_t beat_at_ms = send_heartbeat(connection, now_ms);
    uint64_t next_ms = MIN(beat_at_ms, dead_at_ms);
    transport_set_timer(connection->transport, next_ms < UINT64_MAX ? next_ms : 0);
}
