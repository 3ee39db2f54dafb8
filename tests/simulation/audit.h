/* Reads every queue of a broker that has just started, and has the verdict judge what is there. */
#pragma once

#include "world.h"

struct audit {
    struct world *world;
    struct stomp_client client;
    struct model_queue *queues[SLOT_END]; /* NULL where the broker has none */
    size_t next_index[SLOT_COUNT];        /* among the copies, after the last that was found */
    uint64_t unread_count;
};

void audit_begin(struct audit *audit, struct world *world);
/* Returns false if a queue is held up before its end. */
bool audit_read(struct audit *audit);
/* All must have been read. The messages go back, and the model starts afresh. */
void audit_end(struct audit *audit);
/* Instead of the end: forgets what was found. */
void audit_abandon(struct audit *audit);

/* From begin to end. */
void audit_run(struct world *world);
