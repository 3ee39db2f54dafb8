/* Messages that can be checked from their serial alone, and ways to store and load them. */
#pragma once

#include "support/rig.h"

struct message *sample_new(uint64_t serial, size_t body_size);
void sample_check(const struct message *message, uint64_t serial);

/* Defines a new owner, and returns its id. */
uint64_t sample_define(struct store *store);
/* Appends to the owner's durable lane. */
log_position sample_append(struct store *store, uint64_t owner, uint64_t serial, size_t body_size);
/* Reads a whole lane, or as far as it can, and says why it stopped if it did. */
bool sample_load(struct rig *rig, struct store_lane *lane, struct fetched_messages *messages,
                 struct error *error);
void samples_free(struct fetched_messages *messages);
