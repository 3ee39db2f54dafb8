#include "support/peer.h"

#include "broker/vhost.h"
#include "support/unit.h"

void site_open(struct site *site)
{
    rig_init(&site->rig, 1, 20 * MIB);
    rig_open(&site->rig);
    site->broker =
        broker_new(site->rig.store, &site->rig.logger, &site->rig.clock, &site->rig.error);
    assert_non_null(site->broker);
    static const struct config defaults;
    site->gate = (struct gate){
        .logger = &site->rig.logger, .clock = &site->rig.clock, .timers = &site->broker->timers};
    gate_open(&site->gate, users_new(&defaults, &defaults.acl.users), &site->rig.upkeep.executor);
    list_init(&site->touched);
    vhost_declare(site->broker, SLICE("/"));
    site_run(site);
}

void site_close(struct site *site)
{
    gate_close(&site->gate);
    broker_free(site->broker);
    rig_free(&site->rig);
}

void site_run(struct site *site)
{
    do
        broker_run(site->broker);
    while (rig_run(&site->rig) || broker_deadline_ms(site->broker) == 0);
}

void peer_open(struct peer *peer, struct site *site, struct protocol *protocol)
{
    *peer = (struct peer){.transport = {.is_loopback = true, .touched = &site->touched}};
    peer->transport.last_read_ms = peer->transport.last_write_ms = site->rig.clock.now_ms;
    list_init(&peer->transport.touched_link);
    peer->transport.session = protocol->open(protocol, &peer->transport);
}

void peer_close(struct peer *peer)
{
    peer->transport.session->calls->free(peer->transport.session);
    list_remove(&peer->transport.touched_link);
    output_free(&peer->transport.output);
    buffer_free(&peer->unread);
    buffer_free(&peer->received);
}

void peer_send(struct peer *peer, struct slice bytes)
{
    put_bytes(&peer->unread, bytes);
    if (!peer->transport.is_paused && !peer->transport.is_closing)
        buffer_drop_front(&peer->unread,
                          transport_feed(&peer->transport, buffer_slice(&peer->unread)));
}

struct slice peer_receive(struct peer *peer)
{
    struct output *output = &peer->transport.output;
    peer->received.size = 0;
    for (struct iovec vector; output_peek(output, &vector, 1) > 0;) {
        put_bytes(&peer->received, slice_of(vector.iov_base, vector.iov_len));
        output_consume(output, vector.iov_len);
    }
    if (peer->transport.wants_sent_calls)
        peer->transport.session->calls->on_sent(peer->transport.session);
    return buffer_slice(&peer->received);
}

void peer_wait(struct peer *peer, struct site *site, uint64_t duration_ms)
{
    struct clock *clock = &site->rig.clock;
    for (uint64_t end_ms = clock->now_ms + duration_ms; clock->now_ms < end_ms;) {
        clock->now_ms++;
        if (peer->transport.timer_ms != 0 && peer->transport.timer_ms <= clock->now_ms) {
            peer->transport.timer_ms = 0;
            peer->transport.session->calls->on_timer(peer->transport.session);
        }
        broker_run(site->broker);
    }
}
