/* A machine, its clients and the model of what they know, and the steps that move all three. */
#pragma once

#include "machine.h"
#include "model.h"
#include "stomp_client.h"
#include "verdict.h"

enum {
    ACTOR_COUNT = 3,
    ALL_THREADS = (1 << THREAD_COUNT) - 1,
};

struct actor {
    struct stomp_client client;
    /* While its session is paused, nobody can tell whether its last change has happened. So until
     * then nothing else is added to the queues that it touches, and they stay as they are bound. */
    change_id pending;
    unsigned pending_slots;
    size_t awaited_receipts;
};

struct world {
    struct machine machine;
    struct model model;
    struct actor actors[ACTOR_COUNT];
    struct actor *subscribers[SLOT_COUNT]; /* one at most, so that the order is known */
    /* A rejected message may wait before it moves. One does at most, and counts as pending. */
    bool is_letter_pending;
    struct outage outage;        /* since the last audit */
    change_id first_uncommitted; /* of the changes that have a position */
    uint64_t large_body_odds;
    uint64_t faults_before_start;
    struct tally *tally;
};

#define trace(world, ...) log_trace(&(world)->machine.tracer, __VA_ARGS__)

static inline void world_count(struct world *world, enum event event)
{
    world->tally->counts[event]++;
}

/* The slots, as a bit set, with a change pending that isn't that actor's. `own` may be NULL. */
unsigned world_pending_slots(const struct world *world, const struct actor *own);

static inline bool world_is_slot_pending(const struct world *world, enum slot slot)
{
    return world_pending_slots(world, NULL) & (1U << slot);
}

/* Fails the run unless that MESSAGE is that copy, whole. */
void world_check_message(struct copy *copy, enum slot slot, const struct received_frame *frame);

/* Moves bytes between the clients and their sessions, and checks all that comes back. */
bool world_exchange(struct world *world);
/* A turn of the loop. */
bool world_turn(struct world *world);
/* Takes turns, and runs the jobs of the threads in that bit set, until nothing is left to do or
 * the machine is down. No time passes. */
void world_settle(struct world *world, unsigned threads);
/* The same with all threads, while time passes. */
void world_wait(struct world *world, uint64_t duration_ms);

/* Whether a rejected message has yet to move. No client can see this. */
bool world_has_dying_letter(const struct world *world);
/* A held message goes back. `change` is CHANGE_NONE if no client is told. */
void world_return(struct world *world, enum slot slot, struct copy *copy, change_id change);
/* Its unacknowledged messages go back. */
void world_end_subscription(struct world *world, enum slot slot);
void world_disconnect(struct world *world, struct actor *actor);

void world_trace_files(struct world *world);

/* Returns false if the store refuses, and then no process runs. */
bool world_start(struct world *world, struct error *error);
/* Ends the process if one runs, and cuts the power too if asked. */
void world_crash(struct world *world, bool cuts_power);
/* Returns false if the machine went down first, and then the process is still to be ended. */
bool world_stop(struct world *world);
