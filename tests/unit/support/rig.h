/* A store on a simulated disk, with a clock and executors that the test moves by hand. */
#pragma once

#include "base/clock.h"
#include "store/store.h"
#include "support/sim_disk.h"

struct manual_executor {
    struct executor executor;
    struct list jobs;
};

struct rig {
    struct sim_disk disk;
    struct manual_executor writing;
    struct manual_executor reading;
    struct manual_executor upkeep;
    struct clock clock;
    struct logger logger;
    struct buffer log;
    struct store_options options;
    struct store *store;
    struct error error; /* of the last rig_try_open */
};

/* Runs and finishes its oldest job, if it has one. */
bool manual_executor_step(struct manual_executor *executor);

/* With no store open yet. */
void rig_init(struct rig *rig, uint64_t seed, uint64_t segment_size_bytes);
void rig_free(struct rig *rig);
bool rig_try_open(struct rig *rig);
void rig_open(struct rig *rig);

/* Flushes and runs jobs until there are none. Returns whether there were any. */
bool rig_run(struct rig *rig);
/* The same, while time passes. */
void rig_wait(struct rig *rig, uint64_t duration_ms);

/* Three ways to end. A kill leaves what was written, synced or not. */
void rig_stop(struct rig *rig);
void rig_kill(struct rig *rig);
void rig_cut_power(struct rig *rig);

/* All that was logged. */
const char *rig_log(struct rig *rig);
