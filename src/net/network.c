#include "net/network.h"

#include <sys/resource.h>

#include "net/listener.h"
#include "net/socket.h"

enum {
    RESERVED_DESCRIPTORS = 48, /* clients must not take the ones that the store needs */
    SWEEP_MS = 250,
    /* A turn costs a write for each connection that it touches, however little each gets. After one
     * that touched many, the next reads more, so that they get more for the same cost. */
    FLUSHES_PER_SPARE_READ = 64,
    SPARE_READS_MAX = 16,
};

static size_t raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        return limit.rlim_max;
    return limit.rlim_cur;
}

static void set_limit(struct network *network, size_t max_connections, size_t descriptors_each)
{
    size_t share = raise_descriptor_limit() / descriptors_each;
    size_t ceiling = MAX(share, RESERVED_DESCRIPTORS + 1) - RESERVED_DESCRIPTORS;
    bool is_chosen = max_connections > 0 && max_connections <= ceiling;
    network->connection_limit = is_chosen ? max_connections : ceiling;
    network->counts_dialed = !is_chosen && descriptors_each == 1;
    snprintf(network->refusal, sizeof network->refusal,
             "the broker has %zu connections, and %s allows no more", network->connection_limit,
             is_chosen ? "network.max_connections" : "the limit on open files (ulimit -n)");
}

void network_leave_room_for_tunnels(struct network *network, size_t max_connections)
{
    set_limit(network, max_connections, 2);
}

void network_init(struct network *network, uv_loop_t *loop, struct clock *clock,
                  const struct logger *logger, size_t max_connections)
{
    *network = (struct network){.loop = loop, .clock = clock, .logger = logger};
    set_limit(network, max_connections, 1);
    list_init(&network->listeners);
    list_init(&network->connections);
    list_init(&network->touched);
    list_init(&network->warm);
    uv_timer_init(loop, &network->sweep_timer);
}

static void on_sweep(uv_timer_t *timer)
{
    struct network *network = CONTAINER_OF(timer, struct network, sweep_timer);
    sockets_cool(network);
    listeners_resume(network);
}

void network_schedule_sweep(struct network *network)
{
    if (!uv_is_active((uv_handle_t *)&network->sweep_timer))
        uv_timer_start(&network->sweep_timer, on_sweep, SWEEP_MS, 0);
}

void network_flush(struct network *network)
{
    struct list due;
    size_t flushed = 0;
    size_t count_before = network->connection_count;
    network->handshake_count = 0;
    list_move_all(&due, &network->touched);
    while (!list_is_empty(&due)) {
        struct transport *transport = LIST_POP(&due, struct transport, touched_link);
        if (transport->relay) {
            transport = transport->relay(transport);
            list_remove(&transport->touched_link);
        }
        socket_flush(transport);
        flushed++;
    }
    network->spare_reads = MIN(flushed / FLUSHES_PER_SPARE_READ, (size_t)SPARE_READS_MAX);
    if (network->connection_count < count_before)
        listeners_resume(network);
}

bool network_is_pending(const struct network *network)
{
    return !list_is_empty(&network->touched);
}

void network_stop(struct network *network)
{
    listeners_close(network);
    sockets_stop(network);
}

void network_close(struct network *network)
{
    listeners_close(network);
    sockets_close(network);
    uv_close((uv_handle_t *)&network->sweep_timer, NULL);
    buffer_free(&network->input);
    buffer_free(&network->records);
}
