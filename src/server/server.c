#include "server/server.h"

#include <signal.h>
#include <unistd.h>

#include "base/audit_trail.h"
#include "base/log_sink.h"
#include "net/visit.h"
#include "server/memory_gauge.h"
#include "server/ports.h"
#include "server/reloader.h"
#include "server/supervisor.h"
#include "server/worker.h"

enum {
    GOODBYE_MS = 1000 /* how long clients have to take their connection.close */
};

enum worker_role {
    WORKER_WRITING,
    WORKER_READING,
    WORKER_UPKEEP,
    WORKER_HASHING,
    WORKER_RELOADING,
    WORKER_PARSING, /* these two start only if they are needed */
    WORKER_CLUSTER,
    WORKER_COUNT,
};

static const char *const worker_names[WORKER_COUNT] = {
    "stoatmq-write",  "stoatmq-read",  "stoatmq-upkeep", "stoatmq-hash",
    "stoatmq-reload", "stoatmq-parse", "stoatmq-cluster"};
static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct server {
    const struct config *config;
    struct setup *setup;
    struct logger logger;
    struct audit_trail audit_trail;
    struct clock clock;
    struct disk disk;
    struct timers timers;
    struct store *store; /* one of these two is NULL: a cluster opens and closes its own */
    struct cluster *cluster;
    struct services services;
    struct reloader reloader;
    struct network network;
    struct ports ports;
    struct memory_gauge memory_gauge;
    struct worker workers[WORKER_COUNT];
    bool has_worker[WORKER_COUNT];

    uv_loop_t loop;
    uv_timer_t alarm; /* only wakes the loop */
    uv_signal_t signals[COUNT_OF(handled_signals)];
    bool is_serving;
    bool must_stop;
};

static void on_alarm(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

/* Handles what happens next, waiting for it until `deadline_ms` at most. */
static void await_events(struct server *server, uint64_t deadline_ms)
{
    uint64_t now_ms = server->clock.now_ms;
    if (deadline_ms > now_ms && deadline_ms < UINT64_MAX)
        uv_timer_start(&server->alarm, on_alarm, deadline_ms - now_ms, 0);
    else
        uv_timer_stop(&server->alarm);
    bool has_work = deadline_ms <= now_ms;
    uv_run(&server->loop, has_work ? UV_RUN_NOWAIT : UV_RUN_ONCE);
    clock_update(&server->clock);
}

static struct store *store_of(const struct server *server)
{
    return server->cluster ? server->cluster->home.store : server->store;
}

/* After a failed sync nobody knows what the disk holds, and a retry could claim success falsely.
 * The next start finds out. */
static void exit_on(struct server *server, const struct error *failure)
{
    if (!failure)
        return;
    log_error(&server->logger, "%s; exiting, since no more can be confirmed", failure->message);
    log_sink_drain(server->logger.sink);
    _exit(EXIT_FAILURE);
}

static uint64_t flush_store(struct server *server)
{
    struct store *store = store_of(server);
    if (!store)
        return UINT64_MAX;
    uint64_t deadline_ms = store_flush(store, server->clock.now_ms);
    exit_on(server, store_failure(store));
    return deadline_ms;
}

static bool open_services(struct server *server, struct error *error)
{
    return services_open(&server->services, store_of(server), reloader_settings(&server->reloader),
                         error);
}

/* Keeps the services open for just as long as the node leads. Returns when to call it again. */
static uint64_t run_cluster(struct server *server)
{
    struct services *services = &server->services;
    struct error error;
    cluster_run(server->cluster, services->broker != NULL);
    exit_on(server, cluster_failure(server->cluster));
    bool is_wanted = cluster_wants_broker(server->cluster);
    if (is_wanted && !services->broker) {
        exit_on(server, open_services(server, &error) ? NULL : &error);
        return 0;
    }
    if (!is_wanted && services->broker && !services->broker->is_stopping) {
        services_stop(services);
        network_drop_clients(&server->network);
    }
    if (!is_wanted && services->broker && !services_are_busy(services)) {
        services_close(services);
        return 0;
    }
    return server->clock.now_ms + CLUSTER_TICK_MS;
}

/* The disk gets its work before the sockets do, so that both go on at once. Writing may resume or
 * close a connection, and so give it more. */
static void take_turn(struct server *server, uint64_t deadline_ms)
{
    uint64_t cluster_due_ms = server->cluster ? run_cluster(server) : UINT64_MAX;
    struct broker *broker = server->services.broker;
    timers_run(&server->timers, server->clock.now_ms);
    if (broker) {
        memory_gauge_run(&server->memory_gauge, broker);
        broker_run(broker);
    }
    if (server->cluster)
        lobby_run(&server->cluster->lobby);
    flush_store(server);
    network_flush(&server->network);
    uint64_t store_due_ms = flush_store(server);
    uint64_t broker_due_ms = broker ? broker_deadline_ms(broker) : UINT64_MAX;
    uint64_t timer_due_ms = timers_deadline_ms(&server->timers);
    deadline_ms = MIN(MIN(deadline_ms, cluster_due_ms), MIN(store_due_ms, broker_due_ms));
    await_events(server, network_is_pending(&server->network) ? 0 : MIN(deadline_ms, timer_due_ms));
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct server *server = handle->data;
    if (number != SIGHUP)
        server->must_stop = true;
    else if (server->is_serving)
        reloader_request(&server->reloader);
}

static void mask_reloads(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    pthread_sigmask(how, &set, NULL);
}

void server_defer_reloads(void)
{
    mask_reloads(SIG_BLOCK);
}

static bool start_workers(struct server *server, struct error *error)
{
    for (enum worker_role role = 0; role < WORKER_COUNT; role++) {
        if ((role == WORKER_PARSING && !server->config->keycloak.url[0]) ||
            (role == WORKER_CLUSTER && !server->cluster))
            continue;
        if (!worker_start(&server->workers[role], &server->loop, worker_names[role],
                          role == WORKER_HASHING, error))
            return false;
        server->has_worker[role] = true;
    }
    return true;
}

static struct executor *executor_of(struct server *server, enum worker_role role)
{
    return &server->workers[role].executor;
}

static bool open_data(struct server *server, struct error *error)
{
    struct store_options options = store_options_of(server->config);
    options.disk = &server->disk;
    options.writing = executor_of(server, WORKER_WRITING);
    options.reading = executor_of(server, WORKER_READING);
    options.upkeep = executor_of(server, WORKER_UPKEEP);
    options.logger = &server->logger;
    if (server->cluster)
        return cluster_open(server->cluster, &options, executor_of(server, WORKER_CLUSTER), error);
    server->store = store_open(&options, error);
    return server->store && open_services(server, error);
}

static void wire(struct server *server, const struct config_sources *sources)
{
    server->services = (struct services){
        .setup = server->setup,
        .network = &server->network,
        .cluster = server->cluster,
        .hashing = executor_of(server, WORKER_HASHING),
        .background = executor_of(server, WORKER_RELOADING),
        .parsing = executor_of(server, WORKER_PARSING),
    };
    server->reloader = (struct reloader){
        .sources = sources,
        .running = server->setup,
        .executor = executor_of(server, WORKER_RELOADING),
        .logger = &server->logger,
        .timers = &server->timers,
        .services = &server->services,
    };
    server->ports = (struct ports){
        .config = server->config,
        .certificates = &server->setup->certificates,
        .network = &server->network,
        .services = &server->services,
        .reloader = &server->reloader,
    };
}

/* Ports come first, so that a second broker started by mistake touches no data. */
static bool start(struct server *server, struct error *error)
{
    if (server->cluster &&
        !cluster_init(server->cluster, &server->config->cluster, &server->network,
                      &server->setup->cluster_certificates, error))
        return false;
    if (!log_sink_start(&server->logger, error) || !ports_open(&server->ports, error) ||
        !start_workers(server, error) || !open_data(server, error))
        return false;
    reloader_start(&server->reloader);
    ports_open_local_socket(&server->ports);
    log_info(&server->logger, "StoatMQ %s, with its data in %s", STOATMQ_VERSION,
             server->config->database.data_dir);
    ports_announce(&server->ports);
    supervisor_tell_ready(&server->logger);
    return true;
}

/* A node hands over first, and its clients go on with another. */
static void dismiss_clients(struct server *server)
{
    log_info(&server->logger, "stopping");
    supervisor_tell_stopping(&server->logger);
    server->reloader.is_stopping = true;
    if (server->cluster) {
        cluster_stop(server->cluster);
        while (!cluster_has_stopped(server->cluster))
            take_turn(server, UINT64_MAX);
    } else {
        services_stop(&server->services);
    }
    network_stop(&server->network);
    uint64_t deadline_ms = server->clock.now_ms + GOODBYE_MS;
    while (server->network.connection_count > 0 && server->clock.now_ms < deadline_ms)
        take_turn(server, deadline_ms);
}

static void close_services(struct server *server)
{
    network_close(&server->network);
    while (services_are_busy(&server->services) || server->reloader.is_busy)
        await_events(server, UINT64_MAX);
    server->is_serving = false;
    services_close(&server->services);
    ports_free(&server->ports);
    admin_free(&server->services.admin);
    reloader_free(&server->reloader);
}

static void stop_store(struct server *server)
{
    store_stop(server->store);
    for (uint64_t deadline_ms = flush_store(server); !store_has_stopped(server->store);
         deadline_ms = flush_store(server))
        await_events(server, deadline_ms);
}

static void close_data(struct server *server, bool has_started)
{
    if (server->cluster)
        cluster_close(server->cluster);
    if (server->store && has_started)
        stop_store(server);
    if (server->store)
        store_free(server->store);
    if (has_started)
        log_info(&server->logger, "stopped");
}

static void open_loop(struct server *server)
{
    signal(SIGPIPE, SIG_IGN); /* for the log's reader; sockets say so themselves */
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, with a message */
    uv_timer_init(&server->loop, &server->alarm);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        uv_signal_init(&server->loop, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], on_signal, handled_signals[i]);
    }
    mask_reloads(SIG_UNBLOCK);
    network_init(&server->network, &server->loop, &server->clock, &server->logger,
                 server->config->network.max_connections);
    clock_update(&server->clock);
}

static void close_loop(struct server *server)
{
    for (size_t i = 0; i < WORKER_COUNT; i++)
        if (server->has_worker[i])
            worker_stop(&server->workers[i]);
    server_defer_reloads(); /* without its handler, SIGHUP would end the process */
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++)
        uv_close((uv_handle_t *)&server->signals[i], NULL);
    uv_close((uv_handle_t *)&server->alarm, NULL);
    while (uv_loop_close(&server->loop) == UV_EBUSY)
        uv_run(&server->loop, UV_RUN_NOWAIT);
}

bool server_run(struct setup *setup, const struct config_sources *sources, struct error *error)
{
    const struct config *config = setup->config;
    struct server server = {
        .config = config,
        .setup = setup,
        .logger = {.fd = STDERR_FILENO, .level = config->logs.level, .format = config->logs.format},
        .disk = disk_of_system(),
    };
    int result = uv_loop_init(&server.loop);
    if (result < 0)
        return error_set_errno(error, -result, "can't make an event loop");
    server.logger.trail = &server.audit_trail;
    open_loop(&server);
    memory_gauge_open(&server.memory_gauge, &server.logger);

    if (cluster_is_configured(&config->cluster)) {
        server.cluster = memory_alloc(sizeof *server.cluster);
        network_leave_room_for_tunnels(&server.network, config->network.max_connections);
    }
    wire(&server, sources);

    bool has_started = start(&server, error);
    server.is_serving = has_started;
    while (has_started && !server.must_stop)
        take_turn(&server, UINT64_MAX);
    if (has_started)
        dismiss_clients(&server);

    close_services(&server);
    close_data(&server, has_started);
    free(server.cluster);
    timers_free(&server.timers);
    memory_gauge_close(&server.memory_gauge);
    close_loop(&server);
    audit_trail_free(&server.audit_trail);
    if (server.logger.sink)
        log_sink_stop(&server.logger);
    return has_started;
}
