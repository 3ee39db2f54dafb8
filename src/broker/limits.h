/* A queue's limits on the age and the amount of its ready messages. Both act at the head, which has
 * to be in memory for that: until it is, the queue holds more than it shows or delivers. */
#pragma once

#include "broker/rules.h"

static inline bool limits_bound_length(const struct rules *rules)
{
    return rules->terms.max_length != UNLIMITED || rules->terms.max_bytes != UNLIMITED;
}

/* Whether it has no room for so many more, and doesn't drop its head to make some. */
bool limits_would_refuse(const struct rules *rules, uint64_t count, uint64_t body_bytes);
/* Whether one more would be neither refused nor the end of another. */
bool limits_have_room(const struct rules *rules, uint64_t body_bytes);
/* limits_would_refuse, for one more message of a transaction. It adds up those that come with the
 * same `demand_serial`. */
bool limits_would_refuse_more(struct rules *rules, uint64_t demand_serial, uint64_t body_bytes);
/* Without those that a length limit has yet to drop. */
uint64_t limits_ready_count(const struct rules *rules);

/* backlog_next, once those at the head that have to go are gone. */
enum take_result limits_next(struct rules *rules, struct backlog *backlog, struct lane **next);
/* Drops from all of the queue what has to go, and sets the timer for the next to expire. */
void limits_tend(struct rules *rules);
/* Whether that has left nothing to do. */
bool limits_are_met(const struct rules *rules);
void limits_note_push(struct rules *rules, struct intake *intake);
/* If memory is short, gives up what was read only to see when it expires. */
void limits_rest(struct rules *rules);
