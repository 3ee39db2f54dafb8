#include "support/script.h"

#include "admin/admin.h"
#include "amqp/service.h"
#include "base/decimal.h"
#include "broker/vhost.h"
#include "http/upgrade.h"
#include "net/network.h"
#include "stomp/service.h"
#include "support/configure.h"

enum {
    SEGMENT_BYTES = 64 * KIB,
    FILLER_MAX_BYTES = 700 * KIB,
    STEPS_MAX = 100,
    TURNS_MAX = 50, /* for one step: queues that dead-letter to each other may never rest */
    WAIT_MAX_MS = 1000 * 1000 * 1000,
    MEMORY_HIGH_BYTES = 2 * MIB,
};

/* Each password is its user's name. The hashes are SHA-256, since bcrypt would take all the time.
 */
#define ADMIN                                   \
    "{username: admin, tags: [administrator], " \
    "password_hash: c2FsdCu3mYSWiZrN2BN/rTpE+vlqhKA9fyMM5C6XzRfHrkKe}"
#define LIMITED "username: limited, password_hash: c2FsdJiwt4L8bDqkBRpx7K2eRu79ninkgAnK3OCYyUd4Gnax"

static const char settings[] = "stomp: {max_body_size: 400KiB, sub_buff_size: 4}\n"
                               "amqp: {max_message_size: 400KiB}\n"
                               "acl: {default_policy: allow, file_path: acl}\n"
                               "security: {anonymous_user: admin}\n";

/* They take turns. */
static const char *const acl_files[] = {
    "users: [" ADMIN ", {" LIMITED ",\n"
    "  permissions: [{vhost: /, configure: 'b|amq|stomp', write: 'b|amq', read: "
    "'b|^t|amq|stomp'}],\n"
    "  topic_permissions: [{vhost: /, exchange: amq.topic, write: '{username}', read: '^a'}]}]",
    "users: [" ADMIN ", {" LIMITED ", permissions: [{vhost: /, write: amq}]}]",
    "users: [" ADMIN "]",
};

struct stage {
    struct site site;
    size_t acl_turn;
    struct amqp_service amqp;
    struct stomp_service stomp;
    struct http_service http;
    struct http_upgrade upgrade;
    struct admin admin;
    struct http_routes routes;
    struct actor actors[ACTOR_COUNT];
    bool is_disk_stalled;
};

struct slice script_read_field(struct reader *line)
{
    return read_past(line, SLICE("|"));
}

uint64_t script_read_number(struct reader *line)
{
    uint64_t number;
    return decimal_parse_clamped(script_read_field(line), &number) ? number : 0;
}

void script_put_body(struct actor *actor, struct buffer *out, struct slice text)
{
    struct reader reader = reader_of(text);
    if (read_u8(&reader) != '*') {
        put_bytes(out, text);
        return;
    }
    size_t size = script_read_number(&reader) % KIB * KIB;
    size = MIN(size, actor->filler_bytes);
    actor->filler_bytes -= size;
    memset(buffer_extend(out, size), '.', size);
}

static const struct config *config_of(const struct stage *stage)
{
    static struct config *kept[COUNT_OF(acl_files)]; /* loading takes longer than most scripts */
    size_t turn = stage->acl_turn % COUNT_OF(acl_files);
    if (!kept[turn])
        kept[turn] = configure((struct sources){.yaml = slice_of_text(settings),
                                                .acl = slice_of_text(acl_files[turn])});
    assert(kept[turn]);
    return kept[turn];
}

static struct users *users_of(const struct stage *stage)
{
    return users_new(config_of(stage), &config_of(stage)->acl.users);
}

static void open_services(struct stage *stage)
{
    static const char *const subprotocols[] = {"v12.stomp", "v11.stomp", "v10.stomp", NULL};
    static const struct network network = {.connection_limit = ACTOR_COUNT};
    const struct config *config = config_of(stage);
    struct rig *rig = &stage->site.rig;
    struct gate *gate = &stage->site.gate;
    *gate = (struct gate){.logger = &rig->logger,
                          .clock = &rig->clock,
                          .timers = &stage->site.broker->timers,
                          .accounts = &stage->site.broker->registry.accounts};
    stage->site.broker->registry.gate = gate;
    gate_open(gate, users_of(stage), &rig->upkeep.executor);
    stage->amqp = (struct amqp_service){
        .protocol = {amqp_session_open},
        .broker = stage->site.broker,
        .gate = gate,
        .heartbeat_interval_ms = config->heartbeat.server_interval_ms,
        .heartbeat_timeout_ms = config->heartbeat.timeout_ms,
        .max_message_size_bytes = config->amqp.max_message_size_bytes,
    };
    stomp_service_init(&stage->stomp, stage->site.broker, gate, config);
    stage->upgrade = (struct http_upgrade){
        .websocket = {&stage->stomp.protocol, &rig->clock, &rig->logger, MIB},
        .subprotocols = subprotocols,
    };
    stage->admin = (struct admin){.config = config,
                                  .broker = stage->site.broker,
                                  .gate = gate,
                                  .background = &rig->upkeep.executor,
                                  .network = &network,
                                  .stomp = &stage->stomp};
    http_routes_push(&stage->routes, (struct http_route){.method = "GET",
                                                         .path = "/ws",
                                                         .handle = http_upgrade_to_websocket,
                                                         .context = &stage->upgrade});
    admin_add_routes(&stage->admin, &stage->routes);
    stage->http = (struct http_service){.protocol = {http_session_open},
                                        .clock = &rig->clock,
                                        .logger = &rig->logger,
                                        .routes = http_routes_first(&stage->routes),
                                        .route_count = http_routes_count(&stage->routes),
                                        .gate = gate};
}

/* Whatever the peers did, the store that they left must load. */
static void start(struct stage *stage)
{
    struct rig *rig = &stage->site.rig;
    rig_open(rig);
    struct broker *broker = broker_new(rig->store, &rig->logger, &rig->clock, &rig->error);
    assert(broker);
    broker->flow.limits.marks.memory_high_bytes = MEMORY_HIGH_BYTES;
    broker->flow.limits.marks.memory_low_bytes = MEMORY_HIGH_BYTES / 2;
    broker->x_death_max_entries = 2;
    vhost_declare(broker, SLICE("/"));
    stage->site.broker = broker;
    stage->is_disk_stalled = false;
    open_services(stage);
    rig_run(rig);
}

static void hang_up(struct actor *actor)
{
    if (!actor->is_connected)
        return;
    peer_close(&actor->peer);
    buffer_free(&actor->unsent);
    buffer_free(&actor->heard);
    buffer_free(&actor->recalled);
    actor->is_connected = actor->was_paused = actor->is_stalled = false;
}

static void feed(struct stage *stage, struct actor *actor)
{
    struct transport *transport = &actor->peer.transport;
    if (actor->unsent.size > 0 || (actor->was_paused && !transport->is_paused)) {
        transport->last_read_ms = stage->site.rig.clock.now_ms;
        peer_send(&actor->peer, buffer_slice(&actor->unsent));
    }
    actor->unsent.size = 0;
    actor->was_paused = transport->is_paused;
}

/* What the network does for a socket at the end of a turn. */
static void flush(struct stage *stage, struct actor *actor)
{
    struct transport *transport = &actor->peer.transport;
    feed(stage, actor);
    if (!actor->is_stalled && output_size(&transport->output) > 0) {
        transport->last_write_ms = stage->site.rig.clock.now_ms;
        put_bytes(&actor->heard, peer_receive(&actor->peer));
        struct reader output = reader_of(buffer_slice(&actor->heard));
        actor->dialect->hear(actor, &output);
        buffer_drop_front(&actor->heard, actor->heard.size - output.left);
    }
    if (actor->unsent.size > 0)
        transport_touch(transport);
    if (transport->is_closing)
        hang_up(actor);
}

/* Returns whether there is more to do. */
static bool take_turn(struct stage *stage)
{
    struct site *site = &stage->site;
    broker_run(site->broker);
    struct list due;
    list_move_all(&due, &site->touched);
    while (!list_is_empty(&due)) {
        struct transport *transport = LIST_POP(&due, struct transport, touched_link);
        if (transport->relay) {
            transport = transport->relay(transport);
            list_remove(&transport->touched_link);
        }
        flush(stage, CONTAINER_OF(transport, struct actor, peer.transport));
    }
    store_flush(site->rig.store, site->rig.clock.now_ms);
    return (!stage->is_disk_stalled && rig_run(&site->rig)) || !list_is_empty(&site->touched) ||
           broker_deadline_ms(site->broker) == 0;
}

static void settle(struct stage *stage)
{
    for (size_t turn = 0; turn < TURNS_MAX && take_turn(stage); turn++)
        continue;
}

static void stop(struct stage *stage, bool is_clean)
{
    broker_begin_stop(stage->site.broker);
    for (struct actor *actor = stage->actors; actor < stage->actors + ACTOR_COUNT; actor++)
        if (is_clean && actor->is_connected)
            actor->peer.transport.session->calls->on_stop(actor->peer.transport.session);
    if (is_clean)
        settle(stage);
    for (size_t i = 0; i < ACTOR_COUNT; i++)
        hang_up(&stage->actors[i]);
    while (stage->admin.job_count > 0 || gate_is_busy(&stage->site.gate))
        manual_executor_step(&stage->site.rig.upkeep);
    http_routes_free(&stage->routes);
    admin_free(&stage->admin);
    stomp_service_free(&stage->stomp);
    gate_close(&stage->site.gate);
    broker_free(stage->site.broker);
    (is_clean ? rig_stop : rig_cut_power)(&stage->site.rig);
}

static void connect_to(struct stage *stage, struct actor *actor, bool is_raw)
{
    struct protocol *const protocols[] = {[PORT_AMQP] = &stage->amqp.protocol,
                                          [PORT_STOMP] = &stage->stomp.protocol,
                                          [PORT_HTTP] = &stage->http.protocol};
    peer_open(&actor->peer, &stage->site, protocols[actor->dialect->port]);
    actor->is_connected = true;
    actor->is_raw = is_raw;
    if (is_raw)
        return;
    actor->dialect->log_in(actor);
    feed(stage, actor);
    assert(!actor->peer.transport.is_closing || strcmp(actor->user, "admin") != 0);
}

static void speak(struct stage *stage, struct actor *actor, struct reader line, bool is_raw)
{
    if (!actor->is_connected)
        connect_to(stage, actor, is_raw);
    if (!is_raw)
        actor->dialect->say(actor, line);
    while (is_raw && line.left > 0) {
        uint8_t byte = read_u8(&line);
        put_u8(&actor->unsent, byte == '|' ? '\n' : byte);
    }
    feed(stage, actor);
    transport_touch(&actor->peer.transport);
}

static void pass_time(struct stage *stage, uint64_t duration_ms)
{
    struct clock *clock = &stage->site.rig.clock;
    clock->now_ms += duration_ms;
    clock->wall_ms += duration_ms;
    for (struct actor *actor = stage->actors; actor < stage->actors + ACTOR_COUNT; actor++) {
        struct transport *transport = &actor->peer.transport;
        if (!actor->is_connected || transport->timer_ms == 0 || transport->timer_ms > clock->now_ms)
            continue;
        transport->timer_ms = 0;
        actor->peer.transport.session->calls->on_timer(actor->peer.transport.session);
        transport_touch(transport);
    }
}

static void toggle_reading(struct actor *actor)
{
    if (!actor->is_connected)
        return;
    actor->is_stalled = !actor->is_stalled;
    transport_touch(&actor->peer.transport);
}

static struct actor *read_actor(struct stage *stage, struct reader *line)
{
    return &stage->actors[(uint8_t)(read_u8(line) - 'a') % ACTOR_COUNT];
}

static void take_step(struct stage *stage, struct reader line)
{
    struct rig *rig = &stage->site.rig;
    struct broker *broker = stage->site.broker;
    uint8_t step = read_u8(&line);
    if (step >= 'a' && step < 'a' + ACTOR_COUNT) {
        speak(stage, &stage->actors[step - 'a'], line, false);
    } else if (step >= 'A' && step < 'A' + ACTOR_COUNT) {
        speak(stage, &stage->actors[step - 'A'], line, true);
    } else if (step == 'x') {
        hang_up(read_actor(stage, &line));
    } else if (step == 's') {
        toggle_reading(read_actor(stage, &line));
    } else if (step == 't') {
        pass_time(stage, script_read_number(&line) % WAIT_MAX_MS);
    } else if (step == 'd') {
        stage->is_disk_stalled = !stage->is_disk_stalled;
    } else if (step == 'j') {
        struct manual_executor *const executors[] = {&rig->writing, &rig->reading, &rig->upkeep};
        manual_executor_step(executors[read_u8(&line) % COUNT_OF(executors)]);
    } else if (step == 'm') {
        flow_note_memory(broker, broker->flow.alarms[ALARM_MEMORY] ? 0 : 2 * MEMORY_HIGH_BYTES);
    } else if (step == 'f') {
        rig->disk.outside_bytes = rig->disk.outside_bytes ? 0 : rig->disk.capacity_bytes;
    } else if (step == 'u') {
        stage->acl_turn++;
        gate_replace_users(&stage->site.gate, users_of(stage));
    } else if (step == 'r') {
        rig->disk.outside_bytes = 0;
        stop(stage, read_u8(&line) != '!');
        start(stage);
    }
}

void script_run(const struct dialect *const dialects[ACTOR_COUNT], struct slice script)
{
    static const char *const users[ACTOR_COUNT] = {"admin", "limited", "admin"};
    struct stage stage = {0};
    for (size_t i = 0; i < ACTOR_COUNT; i++)
        stage.actors[i] = (struct actor){dialects[i], users[i], .filler_bytes = FILLER_MAX_BYTES};
    rig_init(&stage.site.rig, 1, SEGMENT_BYTES);
    stage.site.rig.clock.wall_ms = UINT64_C(1790000000123);
    list_init(&stage.site.touched);
    start(&stage);
    struct reader lines = reader_of(script);
    for (size_t count = 0; count < STEPS_MAX && lines.left > 0; count++) {
        take_step(&stage, reader_of(fuzz_read_line(&lines)));
        settle(&stage);
    }
    stop(&stage, false);
    rig_free(&stage.site.rig);
}
