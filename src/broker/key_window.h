/* Keys that were seen lately, in the order of that. They are stored in pages, each a definition
 * that grows with its keys, so that they cost little there and go in batches. */
#pragma once

#include <xxhash.h>

#include "base/map.h"
#include "base/reader.h"
#include "broker/broker.h"

struct seen_key {
    XXH128_canonical_t digest;
    uint64_t seen_ms : 63;
    uint64_t is_durable : 1;
};

struct key_window {
    struct broker *broker;
    uint64_t owner; /* the id that its pages refer to */
    struct list pages;
    struct map keys; /* by digest */
    uint64_t count;
};

void key_window_init(struct key_window *window, struct broker *broker, uint64_t owner);
/* Leaves it empty and usable. Unless it `erases`, the store stays as it is. */
void key_window_clear(struct key_window *window, bool erases);

XXH128_canonical_t key_digest_of(struct slice key);
/* NULL if it isn't there. */
const struct seen_key *key_window_find(const struct key_window *window, XXH128_canonical_t digest);
/* A durable one is logged like a settlement: the caller puts it in a group with what it stands for.
 */
void key_window_add(struct key_window *window, struct seen_key key);

/* Forgets the first keys, while there are too many or they were seen before `since_ms`. */
void key_window_trim(struct key_window *window, uint64_t max_count, uint64_t since_ms);
/* For times that come in no order: forgets each page that has no key from `since_ms` on. */
void key_window_sift(struct key_window *window, uint64_t since_ms);

/* Takes on a stored page. Returns false if it doesn't parse. */
bool key_window_load(struct key_window *window, uint64_t id, struct reader *keys);
