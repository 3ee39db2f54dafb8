/* A computer with a disk, and the broker's process on it: the real store, broker and STOMP service,
 * wired as the server wires them. */
#pragma once

#include "broker/client.h"
#include "stomp/service.h"
#include "support/sim_disk.h"
#include "tally.h"
#include "threads.h"

struct machine {
    struct sim_disk disk;
    struct thread threads[THREAD_COUNT];
    struct clock clock;
    struct logger logger; /* the broker's */
    struct logger tracer; /* the simulation's */
    struct config config;
    struct store_options options;
    uint64_t interleave_odds; /* that another thread runs a job between two calls to the disk */
    struct tally *tally;

    struct store *store;   /* NULL while no process runs */
    struct broker *broker; /* NULL also while it stops */
    struct gate gate;
    struct stomp_service service;
    struct client admin;
    struct list touched;
    size_t pretended_bytes; /* of the memory budget */
    uint64_t write_submitted_ms;
    uint64_t caught_up_ms; /* when the writing thread last got to do all that was due */
};

/* Draws the store's options. */
void machine_init(struct machine *machine, struct tally *tally, bool logs);
void machine_free(struct machine *machine);

bool machine_start(struct machine *machine, struct error *error);
/* Its clients must be gone. Leaves the store to be stopped or killed. */
void machine_end_broker(struct machine *machine);
/* Ends the process at once. The page cache keeps what was written. */
void machine_kill(struct machine *machine);

/* Whether the power has failed, or the store has and the process would exit. */
bool machine_is_down(const struct machine *machine);
uint64_t machine_fault_count(const struct machine *machine);

void machine_flush(struct machine *machine);
bool machine_finish_job(struct machine *machine, enum thread_role role);
void machine_pass_time(struct machine *machine, uint64_t duration_ms);
/* Makes the memory budget look as if others held that much of it. */
void machine_pretend_held(struct machine *machine, size_t bytes);
