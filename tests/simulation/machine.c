#include "machine.h"

#include <inttypes.h>
#include <unistd.h>

#include "bodies.h"
#include "chance.h"
#include "failure.h"

static struct machine *machine_of(struct sim_disk *disk)
{
    return CONTAINER_OF(disk, struct machine, disk);
}

static void interleave(struct sim_disk *disk)
{
    struct machine *machine = machine_of(disk);
    if (machine->store && one_in(machine->interleave_odds))
        thread_run(&machine->threads[roll(THREAD_COUNT)]);
}

static bool ends_with(const char *path, const char *suffix)
{
    return path && strlen(path) >= strlen(suffix) &&
           strcmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

static void count_renaming(struct sim_disk *disk, const struct sim_renaming *renaming)
{
    struct machine *machine = machine_of(disk);
    uint64_t *counts = machine->tally->counts;
    log_trace(&machine->tracer, "disk: %s -> %s, with %" PRIu64 " bytes free",
              renaming->from ? renaming->from : "(new)", renaming->to ? renaming->to : "(removed)",
              sim_disk_free_bytes(disk));
    counts[EVENT_CHECKPOINT] += ends_with(renaming->to, ".checkpoint");
    counts[EVENT_COMPACTION] +=
        ends_with(renaming->from, ".merge.tmp") && ends_with(renaming->to, ".log");
    counts[EVENT_SEGMENT_RETIRED] += machine->store && ends_with(renaming->from, ".log");
    counts[EVENT_TORN_WRITE] += renaming->to && strstr(renaming->to, ".cut-");
}

/* In statements, because the order within an initializer is the compiler's choice. */
static void draw_options(struct store_options *options)
{
    options->segment_size_bytes = PICK(48, 64, 64, 128) * KIB;
    options->brief_segment_bytes = PICK(0, 40) * KIB;
    options->segment_max_messages = PICK(0, 0, 5, 20);
    options->segment_count = PICK(2, 1000);
    options->changes_per_checkpoint = PICK(1, 4, 1000);
    options->flush.mode = PICK(FLUSH_ALWAYS, FLUSH_ALWAYS, FLUSH_EVERY_N, FLUSH_INTERVAL_MS);
    options->flush.every_n = PICK(1, 3, 10, 1000);
    options->flush.interval_ms = PICK(1, 20, 200, 2000);
    options->flush.ack_every_n = PICK(1, 4, 10000);
    options->flush.ack_syncs_when_full = one_in(2);
    options->compaction.threshold = (double)PICK(10, 50, 90) / 100;
    options->compaction.interval_s = PICK(1, 1, 5);
    options->compaction.min_reclaim_ratio = (double)PICK(0, 0, 20) / 100;
    options->compaction.min_reclaim_bytes = PICK(0, 0, 32 * KIB);
    options->compaction.step_messages = PICK(1, 4, 1000);
    options->disk_free_bytes = PICK(0, 0, 64 * KIB);
}

void machine_init(struct machine *machine, struct tally *tally, bool logs)
{
    static char nobody[] = "";
    *machine = (struct machine){
        .clock = {.now_ms = 1, .wall_ms = 1},
        .logger = {.fd = logs ? STDERR_FILENO : -1,
                   .level = logs ? LOGGER_TRACE : LOGGER_ERROR,
                   .format = LOGGER_PLAIN},
        .config.security.anonymous_user = nobody,
        .config.stomp = {.sub_buff_size = 1,
                         .max_body_size_bytes = BODY_MAX_BYTES,
                         .queue_ack_timeout_s = INT32_MAX},
        .options = {.disk = &machine->disk.disk,
                    .data_dir = "data",
                    .writing = &machine->threads[THREAD_WRITING].executor,
                    .reading = &machine->threads[THREAD_READING].executor,
                    .upkeep = &machine->threads[THREAD_UPKEEP].executor,
                    .logger = &machine->logger},
        .tally = tally,
        .caught_up_ms = 1,
    };
    machine->tracer = machine->logger;
    draw_options(&machine->options);
    machine->interleave_odds = PICK(0, 2, 8);
    sim_disk_init(&machine->disk, random_u64());
    machine->disk.interleave = interleave;
    machine->disk.on_renaming = count_renaming;
    for (size_t i = 0; i < THREAD_COUNT; i++)
        thread_init(&machine->threads[i]);
    list_init(&machine->touched);
}

void machine_free(struct machine *machine)
{
    uint64_t *counts = machine->tally->counts;
    counts[EVENT_NO_SPACE] += machine->disk.no_space_count;
    counts[EVENT_READ_FAULT] += machine->disk.fault_counts[SIM_FAULT_READ];
    counts[EVENT_WRITE_FAULT] += machine->disk.fault_counts[SIM_FAULT_WRITE];
    counts[EVENT_SYNC_FAULT] += machine->disk.fault_counts[SIM_FAULT_SYNC];
    counts[EVENT_DIRECTORY_FAULT] += machine->disk.fault_counts[SIM_FAULT_DIRECTORY];
    sim_disk_free(&machine->disk);
}

bool machine_start(struct machine *machine, struct error *error)
{
    machine->store = store_open(&machine->options, error);
    if (!machine->store)
        return false;
    machine->broker = broker_new(machine->store, &machine->logger, &machine->clock, error);
    require(machine->broker, "the broker refuses what the store recovered: %s", error->message);
    client_init(&machine->admin, vhost_declare(machine->broker, SLICE("/")), &login_of_broker);
    machine->gate = (struct gate){
        .logger = &machine->logger, .clock = &machine->clock, .timers = &machine->broker->timers};
    gate_open(&machine->gate, users_new(&machine->config, &machine->config.acl.users), NULL);
    stomp_service_init(&machine->service, machine->broker, &machine->gate, &machine->config);
    return true;
}

void machine_end_broker(struct machine *machine)
{
    if (!machine->broker)
        return;
    machine_pretend_held(machine, 0);
    broker_begin_stop(machine->broker);
    client_leave(&machine->admin);
    stomp_service_free(&machine->service);
    gate_close(&machine->gate);
    broker_free(machine->broker);
    machine->broker = NULL;
}

/* The jobs in flight have to end, but can change nothing. */
void machine_kill(struct machine *machine)
{
    machine->disk.steps_left = 0;
    machine_end_broker(machine);
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (size_t i = 0; i < THREAD_COUNT; i++)
            while (thread_run(&machine->threads[i]) || thread_finish(&machine->threads[i]))
                has_moved = true;
    }
    if (machine->store)
        store_free(machine->store);
    machine->store = NULL;
    machine->disk.steps_left = -1;
    require(sim_disk_open_count(&machine->disk) == 0, "the store has left a file open");
}

bool machine_is_down(const struct machine *machine)
{
    return machine->disk.steps_left == 0 || store_failure(machine->store);
}

uint64_t machine_fault_count(const struct machine *machine)
{
    uint64_t count = 0;
    for (size_t kind = 0; kind < SIM_FAULT_KINDS; kind++)
        count += machine->disk.fault_counts[kind];
    return count;
}

void machine_flush(struct machine *machine)
{
    const struct thread *writing = &machine->threads[THREAD_WRITING];
    bool was_idle = thread_is_idle(writing);
    store_flush(machine->store, machine->clock.now_ms);
    if (was_idle)
        machine->write_submitted_ms = machine->clock.now_ms;
    if (thread_is_idle(writing) && !machine_is_down(machine))
        machine->caught_up_ms = machine->clock.now_ms;
}

bool machine_finish_job(struct machine *machine, enum thread_role role)
{
    if (!thread_finish(&machine->threads[role]))
        return false;
    if (role == THREAD_WRITING && !machine_is_down(machine))
        machine->caught_up_ms = machine->write_submitted_ms;
    return true;
}

void machine_pass_time(struct machine *machine, uint64_t duration_ms)
{
    machine->clock.now_ms += duration_ms;
    machine->clock.wall_ms += duration_ms;
}

void machine_pretend_held(struct machine *machine, size_t bytes)
{
    machine->broker->budget.held_bytes -= machine->pretended_bytes;
    machine->broker->budget.held_bytes += bytes;
    machine->pretended_bytes = bytes;
}
