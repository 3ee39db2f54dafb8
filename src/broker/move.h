/* Taking a message out of one lane and putting it, or what it has become, into others. That is one
 * group in the log, so a crash finds it on one side or the other. No alarm holds a move up, since
 * it takes no more room than it leaves. */
#pragma once

#include "broker/publish.h"
#include "broker/rules.h"

enum {
    MOVES_PER_TURN = 8192
};

/* The lane whose first message can be moved now, or NULL. If one has to wait, for the disk or for
 * room, the queue is scheduled when that is over. */
struct lane *move_next(struct rules *rules, struct backlog *from);
/* A reference to that message, for changing: to a copy, if it is shared. */
struct message *move_own_first(const struct lane *from);
/* Ends that message, and publishes the intake's, which has the same body, in its place: to
 * `queues`, or if that is NULL, to the same queue again. Takes over the reference. */
void move_finish(struct lane *from, const struct destinations *queues, struct intake intake);

/* The waiters to join before moves that take so much of the log, or NULL if there is room now. */
struct list *move_find_wait(struct broker *broker, size_t size_bound);
/* Like move_finish, for any ready message of `holder`, and with one queue, which takes it whatever
 * its limits, its filter and the keys that it has seen. */
void move_from_within(struct lane *holder, uint64_t number, struct queue *to,
                      struct message *message);
