/* What clients can ask for. Each request changes the model, then reaches the broker. */
#pragma once

#include "world.h"

enum {
    /* As a target: every queue that is bound to the fan-out exchange. */
    TARGET_FANOUT = SLOT_COUNT
};

struct publish {
    unsigned target; /* a slot that has a queue, or TARGET_FANOUT */
    size_t body_size;
    bool is_persistent;
    uint64_t stuck_until;
    uint64_t priority;
    uint64_t delay_ms; /* for SLOT_RULED alone */
};

/* Frames from one actor that make up one change: a single one, or a transaction's. */
struct request {
    struct world *world;
    struct actor *actor;
    change_id change;
    bool is_transaction;
    bool wants_receipt;
};

/* Connects it if need be. Returns false while its session is paused. */
bool actor_make_ready(struct world *world, struct actor *actor);
/* The slots that a message for that target would reach, as a bit set. */
unsigned target_slots(const struct world *world, unsigned target);

struct request request_begin(struct world *world, struct actor *actor, bool is_transaction,
                             bool wants_receipt);
void request_publish(const struct request *request, const struct publish *publish);
/* Sends SLOT_RULED another message with the key of one that it keeps durably. */
void request_duplicate(const struct request *request, const struct copy *original);
/* For these three, the actor must hold `copy`. No dead letter may be pending before another. */
void request_acknowledge(const struct request *request, enum slot slot, struct copy *copy);
void request_reject(const struct request *request, enum slot slot, struct copy *copy);
void request_requeue(const struct request *request, enum slot slot, struct copy *copy);
void request_end(const struct request *request);

/* These promise nothing that is durable. The subscriber must be ready. */
void request_subscribe(struct world *world, struct actor *actor, enum slot slot, uint64_t prefetch);
void request_unsubscribe(struct world *world, enum slot slot);

/* Writes a SUBSCRIBE that starts at the oldest message, with the slot for its id. */
void put_subscribe_frame(struct buffer *out, enum slot slot, uint64_t prefetch);
