/* Requeues in a queue that counts them: for its delivery limit, and to make each retry wait longer.
 * The count is a note in the store, and goes into the message when that is stored again. */
#pragma once

#include "broker/rules.h"

uint32_t returns_count(const struct lane *lane, const struct entry *entry);
/* For one that is requeued. Returns false if it just goes back to its lane, as it does unless it
 * `counts`. */
bool returns_take(struct rules *rules, struct delivery *delivery, bool counts);
/* Delays those that wait to be retried. */
void returns_run(struct rules *rules);
/* Takes those that were on their way out when the broker stopped out of a lane that was just
 * loaded. */
void returns_restore(struct rules *rules, struct lane *lane, const struct notes *notes);
