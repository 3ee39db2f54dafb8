/* Messages that aren't due yet, in buckets by their time, which cost no memory by the message.
 *
 * A bucket of level 0 spans 16 ms, and its messages enter the queue when that has passed. Each
 * higher level spans 128 times as much. Shortly before such a span begins, its messages are moved
 * into buckets of the level below. So a message is written once more for each level. */
#pragma once

#include "broker/rules.h"

struct bucket {
    uint64_t id; /* of its definition, which it has if its durable lane is open */
    uint8_t level;
    uint64_t start_ms;
    struct backlog backlog;
};

/* For a message that is being admitted. */
struct lane *delays_lane_for(struct rules *rules, const struct intake *intake);
/* Takes on what the store holds under `id`. Returns false if there is no such bucket. */
bool delays_load(struct rules *rules, uint64_t id, uint64_t level, uint64_t start_ms);
/* Moves those whose time has come. */
void delays_run(struct rules *rules);
uint64_t delays_count(const struct rules *rules);

void delays_erase(struct rules *rules);
/* Leaves the store as it is. */
void delays_free(struct rules *rules);
