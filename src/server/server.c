#include "server/server.h"

#include <signal.h>
#include <unistd.h>

#include "amqp/service.h"
#include "base/audit_trail.h"
#include "base/log_sink.h"
#include "broker/vhost.h"
#include "net/network.h"
#include "server/bridge.h"
#include "server/memory_gauge.h"
#include "server/ports.h"
#include "server/reloader.h"
#include "server/worker.h"
#include "stomp/service.h"

enum {
    GOODBYE_MS = 1000 /* how long clients have to take their connection.close */
};

enum worker_role {
    WORKER_WRITING,
    WORKER_READING,
    WORKER_UPKEEP,
    WORKER_HASHING,
    WORKER_RELOADING,
    WORKER_PARSING, /* last, since it starts only for polling Keycloak */
    WORKER_COUNT,
};

static const char *const worker_names[WORKER_COUNT] = {"stoatmq-write",  "stoatmq-read",
                                                       "stoatmq-upkeep", "stoatmq-hash",
                                                       "stoatmq-reload", "stoatmq-parse"};
static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct server {
    const struct config *config;
    struct setup *setup;
    const struct config_sources *sources;
    struct logger logger;
    struct audit_trail audit_trail;
    struct clock clock;
    struct disk disk;
    struct store *store;
    struct broker *broker;
    struct gate gate;
    struct reloader reloader;
    struct admin admin;
    struct amqp_service amqp;
    struct stomp_service stomp;
    struct network network;
    struct ports ports;
    struct bridge bridge;
    struct memory_gauge memory_gauge;
    struct worker workers[WORKER_COUNT];
    size_t worker_count;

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

/* After a failed sync nobody knows what the disk holds, and a retry could claim success falsely.
 * The next start finds out. */
static uint64_t flush_store(struct server *server)
{
    uint64_t deadline_ms = store_flush(server->store, server->clock.now_ms);
    const struct error *failure = store_failure(server->store);
    if (failure) {
        log_error(&server->logger, "%s; exiting, since no more can be confirmed", failure->message);
        log_sink_drain(server->logger.sink);
        _exit(EXIT_FAILURE);
    }
    return deadline_ms;
}

/* The disk gets its work before the sockets do, so that both go on at once. Writing may resume or
 * close a connection, and so give it more. */
static void take_turn(struct server *server, uint64_t deadline_ms)
{
    memory_gauge_run(&server->memory_gauge, server->broker);
    broker_run(server->broker);
    flush_store(server);
    network_flush(&server->network);
    uint64_t store_deadline_ms = flush_store(server);
    uint64_t broker_due_ms = broker_deadline_ms(server->broker);
    deadline_ms = MIN(deadline_ms, MIN(store_deadline_ms, broker_due_ms));
    await_events(server, network_is_pending(&server->network) ? 0 : deadline_ms);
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
    size_t count = server->config->keycloak.url[0] ? WORKER_COUNT : WORKER_PARSING;
    for (size_t i = 0; i < count; i++, server->worker_count++)
        if (!worker_start(&server->workers[i], &server->loop, worker_names[i], i == WORKER_HASHING,
                          error))
            return false;
    return true;
}

static bool open_store(struct server *server, struct error *error)
{
    const struct config *config = server->config;
    struct store_options options = {
        .disk = &server->disk,
        .data_dir = config->database.data_dir,
        .log_dir = config->durable.path,
        .meta_dir = config->meta.path,
        .segment_size_bytes = config->database.wal_segment_size_bytes,
        .brief_segment_bytes = config->database.brief_segment_bytes,
        .segment_max_messages = config->durable.segment_max_messages,
        .segment_count = config->database.wal_segment_count,
        .changes_per_checkpoint = config->database.auto_snapshot_after_ops,
        .spaces_checkpoints = config->database.spaces_snapshots,
        .flush = config->durable.flush,
        .compaction = config->durable.compaction,
        .disk_free_bytes = config->flow.marks.disk_free_bytes,
        .quota_bytes = config->quota.policy == DISK_QUOTA_NONE ? 0 : config->quota.limit_bytes,
        .writing = &server->workers[WORKER_WRITING].executor,
        .reading = &server->workers[WORKER_READING].executor,
        .upkeep = &server->workers[WORKER_UPKEEP].executor,
        .logger = &server->logger,
    };
    server->store = store_open(&options, error);
    return server->store != NULL;
}

static bool open_broker(struct server *server, struct error *error)
{
    const struct config *config = server->config;
    server->broker = broker_new(server->store, &server->logger, &server->clock, error);
    if (!server->broker)
        return false;
    server->broker->stream_defaults = (struct stream_limits){
        .max_age_ms = config->streams.max_age_ms,
        .max_size_bytes = config->streams.max_size_bytes,
    };
    server->broker->flow.limits =
        (struct flow_limits){config->flow.marks, config->quota, config->durable.quota};
    server->broker->x_death_max_entries = config->x_death_max_entries;
    for (size_t i = 0; i < config->vhosts.count; i++)
        vhost_configure(server->broker, slice_of_text(config->vhosts.items[i].name));
    return true;
}

static void open_services(struct server *server)
{
    const struct config *config = server->config;
    server->gate = (struct gate){
        .logger = &server->logger,
        .clock = &server->clock,
        .timers = &server->broker->timers,
        .accounts = &server->broker->registry.accounts,
    };
    server->broker->registry.gate = &server->gate;
    gate_open(&server->gate, users_new(config, &config->acl.users),
              &server->workers[WORKER_HASHING].executor);
    server->admin.config = config;
    server->admin.broker = server->broker;
    server->admin.stomp = config->stomp.enable ? &server->stomp : NULL;
    server->admin.gate = &server->gate;
    server->admin.background = &server->workers[WORKER_RELOADING].executor;
    server->admin.hooks = bridge_admin_hooks(&server->bridge);
    server->amqp = (struct amqp_service){
        .protocol = {amqp_session_open},
        .broker = server->broker,
        .gate = &server->gate,
        .heartbeat_interval_ms = config->heartbeat.server_interval_ms,
        .heartbeat_timeout_ms = config->heartbeat.timeout_ms,
        .max_message_size_bytes = config->amqp.max_message_size_bytes,
    };
    if (config->stomp.enable)
        stomp_service_init(&server->stomp, server->broker, &server->gate, config);
    bridge_open(&server->bridge, server->setup, server->broker, &server->network,
                &server->workers[WORKER_PARSING].executor);
    server->reloader = (struct reloader){
        .sources = server->sources,
        .running = server->setup,
        .executor = &server->workers[WORKER_RELOADING].executor,
        .logger = &server->logger,
        .broker = server->broker,
        .gate = &server->gate,
        .forwarder = &server->bridge.forwarder,
    };
    reloader_start(&server->reloader);
}

/* Ports come first, so that a second broker started by mistake touches no data. */
static bool start(struct server *server, struct error *error)
{
    server->ports = (struct ports){
        .config = server->config,
        .certificates = &server->setup->certificates,
        .network = &server->network,
        .gate = &server->gate,
        .management = &server->admin,
        .reloader = &server->reloader,
        .bridge = &server->bridge,
        .amqp = &server->amqp.protocol,
        .stomp = server->config->stomp.enable ? &server->stomp.protocol : NULL,
    };
    if (!ports_open(&server->ports, error) || !start_workers(server, error) ||
        !open_store(server, error) || !open_broker(server, error))
        return false;
    open_services(server);
    ports_open_local_socket(&server->ports);
    log_info(&server->logger, "StoatMQ %s, with its data in %s", STOATMQ_VERSION,
             server->config->database.data_dir);
    ports_announce(&server->ports);
    return true;
}

static void dismiss_clients(struct server *server)
{
    log_info(&server->logger, "stopping");
    broker_begin_stop(server->broker);
    bridge_stop(&server->bridge);
    network_stop(&server->network);
    uint64_t deadline_ms = server->clock.now_ms + GOODBYE_MS;
    while (server->network.connection_count > 0 && server->clock.now_ms < deadline_ms)
        take_turn(server, deadline_ms);
}

static void close_services(struct server *server)
{
    network_close(&server->network);
    while (gate_is_busy(&server->gate) || server->reloader.is_busy || server->admin.job_count > 0 ||
           bridge_is_busy(&server->bridge))
        await_events(server, UINT64_MAX);
    server->is_serving = false;
    bridge_close(&server->bridge);
    ports_free(&server->ports);
    admin_free(&server->admin);
    stomp_service_free(&server->stomp);
    gate_close(&server->gate);
    reloader_free(&server->reloader);
}

static void stop_store(struct server *server)
{
    store_stop(server->store);
    for (uint64_t deadline_ms = flush_store(server); !store_has_stopped(server->store);
         deadline_ms = flush_store(server))
        await_events(server, deadline_ms);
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
    for (size_t i = 0; i < server->worker_count; i++)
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
        .sources = sources,
        .logger = {.fd = STDERR_FILENO, .level = config->logs.level, .format = config->logs.format},
        .disk = disk_of_system(),
    };
    int result = uv_loop_init(&server.loop);
    if (result < 0)
        return error_set_errno(error, -result, "can't make an event loop");
    server.logger.trail = &server.audit_trail;
    open_loop(&server);
    memory_gauge_open(&server.memory_gauge, &server.logger);

    bool has_started = log_sink_start(&server.logger, error) && start(&server, error);
    server.is_serving = has_started;
    while (has_started && !server.must_stop)
        take_turn(&server, UINT64_MAX);
    if (has_started)
        dismiss_clients(&server);

    close_services(&server);
    if (server.broker)
        broker_free(server.broker);
    if (has_started)
        stop_store(&server);
    if (server.store)
        store_free(server.store);
    memory_gauge_close(&server.memory_gauge);
    close_loop(&server);
    audit_trail_free(&server.audit_trail);
    if (server.logger.sink)
        log_sink_stop(&server.logger);
    return has_started;
}
