/* Deduplication: the keys of the messages that a queue took last. A key that is durable is logged
 * in one group with its message. These calls do nothing for a queue that has no use for them. */
#pragma once

#include "broker/rules.h"

/* If so, the publisher is told once the original is committed. If not, dedup_remember may follow.
 */
bool dedup_has_seen(struct rules *rules, struct intake *intake);
void dedup_remember(struct rules *rules, const struct intake *intake, log_position position);
/* Forgets the keys that are too old or too many. */
void dedup_evict(struct rules *rules);

/* Takes on a stored page of keys. Returns false if it doesn't parse. */
bool dedup_load(struct rules *rules, uint64_t id, struct reader *keys);
void dedup_erase(struct rules *rules);
/* Leaves the store as it is. */
void dedup_free(struct rules *rules);
