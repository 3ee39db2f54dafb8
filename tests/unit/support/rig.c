#include "support/rig.h"

#include <sys/mman.h>
#include <unistd.h>

#include "support/unit.h"

static void submit(struct executor *executor, struct job *job)
{
    list_append(&CONTAINER_OF(executor, struct manual_executor, executor)->jobs, &job->link);
}

static struct executor *init_executor(struct manual_executor *executor)
{
    executor->executor.submit = submit;
    list_init(&executor->jobs);
    return &executor->executor;
}

bool manual_executor_step(struct manual_executor *executor)
{
    if (list_is_empty(&executor->jobs))
        return false;
    struct job *job = LIST_POP(&executor->jobs, struct job, link);
    job->run(job);
    job->finish(job);
    return true;
}

void rig_init(struct rig *rig, uint64_t seed, uint64_t segment_size_bytes)
{
    *rig = (struct rig){
        .clock = {.now_ms = 1, .wall_ms = 1},
        .logger = {.fd = memfd_create("log", 0), .level = LOGGER_INFO, .format = LOGGER_PLAIN},
    };
    sim_disk_init(&rig->disk, seed);
    rig->options = (struct store_options){
        .disk = &rig->disk.disk,
        .data_dir = "data",
        .segment_size_bytes = segment_size_bytes,
        .segment_count = 1000,
        .changes_per_checkpoint = 1000,
        .flush = {.ack_every_n = 10000},
        .compaction = {.threshold = 0.5, .interval_s = 5, .step_messages = 1000},
        .writing = init_executor(&rig->writing),
        .reading = init_executor(&rig->reading),
        .upkeep = init_executor(&rig->upkeep),
        .logger = &rig->logger,
    };
}

void rig_free(struct rig *rig)
{
    if (rig->store)
        rig_kill(rig);
    sim_disk_free(&rig->disk);
    buffer_free(&rig->log);
    close(rig->logger.fd);
}

bool rig_try_open(struct rig *rig)
{
    rig->store = store_open(&rig->options, &rig->error);
    return rig->store != NULL;
}

void rig_open(struct rig *rig)
{
    if (!rig_try_open(rig))
        fail_msg("%s", rig->error.message);
}

static bool step(struct rig *rig)
{
    return manual_executor_step(&rig->writing) || manual_executor_step(&rig->reading) ||
           manual_executor_step(&rig->upkeep);
}

bool rig_run(struct rig *rig)
{
    for (bool has_run = false;; has_run = true) {
        store_flush(rig->store, rig->clock.now_ms);
        if (!step(rig))
            return has_run;
    }
}

void rig_wait(struct rig *rig, uint64_t duration_ms)
{
    uint64_t end_ms = rig->clock.now_ms + duration_ms;
    while (rig->clock.now_ms < end_ms) {
        rig_run(rig);
        uint64_t deadline_ms = store_flush(rig->store, rig->clock.now_ms);
        rig->clock.now_ms = MIN(end_ms, MAX(deadline_ms, rig->clock.now_ms + 1));
    }
    rig_run(rig);
}

void rig_stop(struct rig *rig)
{
    store_stop(rig->store);
    rig_run(rig);
    assert_true(store_has_stopped(rig->store));
    rig_kill(rig);
}

/* The jobs in flight have to end, but must do nothing. */
void rig_kill(struct rig *rig)
{
    rig->disk.steps_left = 0;
    while (step(rig))
        continue;
    if (rig->store)
        store_free(rig->store);
    rig->store = NULL;
    rig->disk.steps_left = -1;
}

void rig_cut_power(struct rig *rig)
{
    rig_kill(rig);
    sim_disk_reboot(&rig->disk);
}

const char *rig_log(struct rig *rig)
{
    size_t size = (size_t)lseek(rig->logger.fd, 0, SEEK_END);
    char *text = (char *)buffer_reserve(&rig->log, size + 1);
    assert_int_equal(pread(rig->logger.fd, text, size, 0), size);
    text[size] = '\0';
    return text;
}
