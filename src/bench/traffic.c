#include "bench/traffic.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "bench/acks.h"
#include "bench/clock.h"
#include "bench/interrupt.h"
#include "bench/publisher.h"

#define READ_MAX_BYTES (256 * KIB)
#define READ_MIN_BYTES (4 * KIB)
#define READ_IN_ALL_BYTES (64 * MIB)
#define CHECK_INTERVAL_NS (100 * NS_PER_MS)

enum {
    EVENTS_PER_TURN = 256
};

enum phase {
    PHASE_WARMING,
    PHASE_MEASURING,
    PHASE_SETTLING, /* nothing more is sent */
};

/* A consumer or a publisher. */
struct peer {
    struct bench_client *client;
    size_t index; /* among the consumers, or among the publishers */
    bool publishes;
    bool awaits_room; /* in its socket */
    struct bench_acks acks;
    struct bench_publisher publisher;
};

struct traffic {
    const struct bench_options *options;
    struct bench_report *report;
    struct ledger ledger;
    struct peer *peers; /* the consumers, then the publishers */
    size_t consumer_count;
    size_t peer_count;
    size_t read_bytes; /* at a time, for each peer */
    int epoll_fd;
    int timer_fd;

    enum phase phase;
    struct ledger_totals totals_at_measuring;
    uint64_t launch_ns;    /* before connecting */
    uint64_t start_ns;     /* after connecting */
    uint64_t measuring_ns; /* when that phase began */
    uint64_t phase_end_ns;
    uint64_t progress_ns; /* when the broker was last heard, or owed nothing */
    uint64_t check_ns;    /* when to look for a stall or an interrupt */
    uint64_t timer_ns;    /* when the timer fires; UINT64_MAX once it has */
};

static bool blame(const struct peer *peer, struct error *error)
{
    return error_wrap(error, "%s %zu", peer->publishes ? "publisher" : "consumer", peer->index);
}

static bool watch(const struct traffic *traffic, int operation, int fd, struct peer *peer,
                  struct error *error)
{
    struct epoll_event event = {EPOLLIN | (peer && peer->awaits_room ? EPOLLOUT : 0), {peer}};
    if (epoll_ctl(traffic->epoll_fd, operation, fd, &event) != 0)
        return error_set_errno(error, errno, "epoll_ctl");
    return true;
}

static bool watch_for_room(const struct traffic *traffic, struct peer *peer, struct error *error)
{
    const struct wire *wire = &peer->client->wire;
    bool awaits_room = wire_has_unsent(wire) || peer->publisher.unsent.left > 0;
    if (awaits_room == peer->awaits_room)
        return true;
    peer->awaits_room = awaits_room;
    return watch(traffic, EPOLL_CTL_MOD, wire->fd, peer, error);
}

static bool take_delivery(struct traffic *traffic, struct peer *peer,
                          const struct bench_event *delivery, uint64_t now_ns, struct error *error)
{
    const struct bench_options *options = traffic->options;
    if (!ledger_deliver(&traffic->ledger, peer->index, delivery, error))
        return false;
    /* By when it was sent, so that the slowest of the last messages are not left out. */
    if (options->mode != BENCH_DRAIN &&
        delivery->stamp.time_ns >= traffic->start_ns + options->warmup_ns)
        latencies_add(&traffic->report->latency_ns, now_ns - delivery->stamp.time_ns);
    if (options->prefetch)
        bench_acks_owe(&peer->acks, peer->client, delivery->tag);
    return true;
}

static bool take_input(struct traffic *traffic, struct peer *peer, struct error *error)
{
    uint64_t now_ns = bench_now_ns();
    struct bench_event event = {0};
    bool ok = true;
    while (ok && peer->client->driver->next_event(peer->client, &event, error)) {
        if (event.kind == BENCH_EVENT_NONE) {
            if (!traffic->report->first_delivery_ns && traffic->ledger.totals.deliveries > 0)
                traffic->report->first_delivery_ns = now_ns - traffic->launch_ns;
            return true;
        }
        traffic->progress_ns = now_ns;
        if (event.kind == BENCH_EVENT_DELIVERY && !peer->publishes)
            ok = take_delivery(traffic, peer, &event, now_ns, error);
        else if (event.kind == BENCH_EVENT_CONFIRM && peer->publishes)
            ok = ledger_confirm(&traffic->ledger, peer->index, event.confirmed, error);
        else
            ok = error_set(error, "the broker sent what was meant for another connection");
    }
    return false;
}

static bool serve(struct traffic *traffic, struct peer *peer, uint32_t events, struct error *error)
{
    struct wire *wire = &peer->client->wire;
    if ((events & ~EPOLLOUT) && !wire_receive(wire, traffic->read_bytes, error))
        return false;
    if (!take_input(traffic, peer, error))
        return false;
    if ((events & EPOLLOUT) && !wire_send(wire, &peer->publisher.unsent, error))
        return false;
    return wire_flush(wire, error) && watch_for_room(traffic, peer, error);
}

/* Gives each publisher one batch, and brings `*wake_ns` forward to when one next has work. */
static bool publish(struct traffic *traffic, uint64_t now_ns, uint64_t *wake_ns,
                    struct error *error)
{
    struct ledger *ledger = &traffic->ledger;
    for (size_t i = traffic->consumer_count; i < traffic->peer_count; i++) {
        struct peer *peer = &traffic->peers[i];
        uint64_t due_ns = bench_publisher_due_ns(&peer->publisher, ledger, traffic->start_ns);
        if (due_ns <= now_ns) {
            if (!bench_publisher_send(&peer->publisher, ledger, traffic->start_ns, error) ||
                !watch_for_room(traffic, peer, error))
                return blame(peer, error);
            due_ns = bench_publisher_due_ns(&peer->publisher, ledger, traffic->start_ns);
        }
        *wake_ns = MIN(*wake_ns, due_ns);
    }
    return true;
}

/* A timerfd, because epoll's own time-out is in milliseconds and is set anew by every call. */
static bool wait_and_serve(struct traffic *traffic, uint64_t now_ns, uint64_t wake_ns,
                           struct error *error)
{
    if (wake_ns > now_ns && wake_ns < traffic->timer_ns) {
        struct itimerspec when = {
            .it_value = {(time_t)(wake_ns / NS_PER_SECOND), (long)(wake_ns % NS_PER_SECOND)}};
        if (timerfd_settime(traffic->timer_fd, TFD_TIMER_ABSTIME, &when, NULL) != 0)
            return error_set_errno(error, errno, "timerfd_settime");
        traffic->timer_ns = wake_ns;
    }

    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(traffic->epoll_fd, events, EVENTS_PER_TURN, wake_ns > now_ns ? -1 : 0);
    if (count < 0 && errno != EINTR)
        return error_set_errno(error, errno, "epoll_wait");
    for (int i = 0; i < count; i++) {
        struct peer *peer = events[i].data.ptr;
        if (!peer)
            traffic->timer_ns = UINT64_MAX;
        else if (!serve(traffic, peer, events[i].events, error))
            return blame(peer, error);
    }
    return true;
}

static bool is_settled(const struct ledger *ledger)
{
    return ledger_awaited_deliveries(ledger) == 0 && ledger_awaited_confirms(ledger) == 0;
}

static void advance_phase(struct traffic *traffic, uint64_t now_ns)
{
    const struct bench_options *options = traffic->options;
    struct ledger *ledger = &traffic->ledger;
    if (traffic->phase == PHASE_WARMING && now_ns >= traffic->phase_end_ns) {
        traffic->phase = PHASE_MEASURING;
        traffic->phase_end_ns = options->count ? UINT64_MAX : now_ns + options->duration_ns;
        traffic->measuring_ns = now_ns;
        traffic->totals_at_measuring = ledger->totals;
    }

    bool count_is_met =
        options->count && ledger->totals.sent == options->count && is_settled(ledger);
    if (traffic->phase == PHASE_MEASURING && (now_ns >= traffic->phase_end_ns || count_is_met)) {
        traffic->phase = PHASE_SETTLING;
        traffic->phase_end_ns = UINT64_MAX;
        traffic->report->counted =
            ledger_score(ledger, traffic->totals_at_measuring, ledger->totals);
        traffic->report->measured_ns = now_ns - traffic->measuring_ns;
        ledger_close_quotas(ledger);
    }
}

static bool check_progress(struct traffic *traffic, uint64_t now_ns, struct error *error)
{
    if (is_settled(&traffic->ledger))
        traffic->progress_ns = now_ns;
    if (now_ns < traffic->check_ns)
        return true;
    traffic->check_ns = now_ns + CHECK_INTERVAL_NS;

    if (now_ns - traffic->progress_ns >= traffic->options->timeout_ns)
        return error_set(error,
                         "nothing arrived for %g s (deliveries missing: %" PRIu64
                         ", confirms missing: %" PRIu64 ")",
                         bench_seconds(traffic->options->timeout_ns),
                         ledger_awaited_deliveries(&traffic->ledger),
                         ledger_awaited_confirms(&traffic->ledger));
    return interrupt_check(error);
}

static bool run(struct traffic *traffic, struct error *error)
{
    traffic->start_ns = traffic->progress_ns = bench_now_ns();
    traffic->report->connect_ns = traffic->start_ns - traffic->launch_ns;
    traffic->phase_end_ns = traffic->start_ns + traffic->options->warmup_ns;
    advance_phase(traffic, traffic->start_ns);

    /* A backlog's first deliveries may have come with the answer to subscribing. */
    for (size_t i = 0; i < traffic->consumer_count; i++) {
        if (!serve(traffic, &traffic->peers[i], 0, error))
            return blame(&traffic->peers[i], error);
    }

    for (;;) {
        uint64_t now_ns = bench_now_ns();
        advance_phase(traffic, now_ns);
        if (traffic->phase == PHASE_SETTLING && is_settled(&traffic->ledger))
            return true;
        if (!check_progress(traffic, now_ns, error))
            return false;

        uint64_t wake_ns = MIN(traffic->check_ns, traffic->phase_end_ns);
        if (!publish(traffic, now_ns, &wake_ns, error) ||
            !wait_and_serve(traffic, now_ns, wake_ns, error))
            return false;
    }
}

static bool start_peer(const struct peer *peer, struct error *error)
{
    const struct bench_driver *driver = peer->client->driver;
    if (!peer->publishes)
        return driver->start_consuming(peer->client,
                                       bench_queue_of(peer->client->options, peer->index), error);
    return !driver->start_publishing || driver->start_publishing(peer->client, error);
}

static bool connect_peer(struct traffic *traffic, struct peer *peer, struct error *error)
{
    struct bench_client *client = peer->client = bench_client_new(traffic->options, error);
    if (!client)
        return false;
    if (peer->publishes)
        bench_publisher_init(&peer->publisher, client, peer->index);
    if (traffic->options->mode != BENCH_RELAY && !start_peer(peer, error))
        return blame(peer, error);
    return watch(traffic, EPOLL_CTL_ADD, client->wire.fd, peer, error);
}

static bool connect_all(struct traffic *traffic, struct error *error)
{
    traffic->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    traffic->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    /* Edge-triggered, so that it never needs reading. */
    struct epoll_event timer = {.events = EPOLLIN | EPOLLET};
    if (traffic->epoll_fd < 0 || traffic->timer_fd < 0 ||
        epoll_ctl(traffic->epoll_fd, EPOLL_CTL_ADD, traffic->timer_fd, &timer) != 0)
        return error_set_errno(error, errno, "cannot set up the event loop");

    for (size_t i = 0; i < traffic->peer_count; i++) {
        struct peer *peer = &traffic->peers[i];
        peer->publishes = i >= traffic->consumer_count;
        peer->index = peer->publishes ? i - traffic->consumer_count : i;
        if (!interrupt_check(error) || !connect_peer(traffic, peer, error))
            return false;
    }
    return true;
}

static bool log_out_all(struct traffic *traffic, struct error *error)
{
    for (struct peer *peer = traffic->peers; peer < traffic->peers + traffic->peer_count; peer++) {
        struct bench_client *client = peer->client;
        uint64_t late_deliveries = 0;
        bench_acks_pay(&peer->acks, client);
        if (!client->driver->log_out(client, &late_deliveries, error))
            return blame(peer, error);
        if (late_deliveries > 0 && traffic->options->mode != BENCH_DRAIN) {
            error_format(error, 0, "more messages arrived than were sent");
            return blame(peer, error);
        }
    }
    return true;
}

bool bench_traffic_run(const struct bench_options *options, struct bench_report *report,
                       struct error *error)
{
    size_t consumers = options->mode == BENCH_FILL ? 0 : options->queues * options->consumers;
    size_t publishers = options->mode == BENCH_DRAIN ? 0 : options->publishers;
    struct traffic traffic = {
        .options = options,
        .report = report,
        .peers = memory_zalloc((consumers + publishers) * sizeof(struct peer)),
        .consumer_count = consumers,
        .peer_count = consumers + publishers,
        .read_bytes =
            MAX(READ_MIN_BYTES, MIN(READ_IN_ALL_BYTES / (consumers + publishers), READ_MAX_BYTES)),
        .launch_ns = bench_now_ns(),
        .timer_ns = UINT64_MAX,
    };
    ledger_init(&traffic.ledger, options);

    bool ok = connect_all(&traffic, error) && run(&traffic, error) &&
              (options->mode == BENCH_RELAY || log_out_all(&traffic, error));
    report->totals = traffic.ledger.totals;

    for (size_t i = 0; i < traffic.peer_count; i++) {
        bench_acks_free(&traffic.peers[i].acks);
        bench_publisher_free(&traffic.peers[i].publisher);
        bench_client_free(traffic.peers[i].client);
    }
    free(traffic.peers);
    ledger_free(&traffic.ledger);
    if (traffic.timer_fd >= 0)
        close(traffic.timer_fd);
    if (traffic.epoll_fd >= 0)
        close(traffic.epoll_fd);
    return ok;
}
