/* A queue's way out for the messages that die in it. They wait in a backlog for each reason, until
 * they are read back and the log has room. */
#pragma once

#include "broker/rules.h"

/* Takes over an entry that has left `lane`. Without a dead-letter exchange it settles it. */
void dead_letters_add(struct rules *rules, struct lane *lane, struct entry entry, size_t body_size,
                      enum death_reason reason);
/* For x-overflow's reject-publish-dlx. */
bool dead_letters_want_refused(const struct rules *rules, const struct message *message);

void dead_letters_run(struct rules *rules);

uint64_t dead_letters_count(const struct rules *rules);
/* Whether all that are left wait behind one that can't be read. */
bool dead_letters_are_stalled(const struct rules *rules);
/* Those that have found no way out, and that the queue insists on. */
uint64_t dead_letters_held_count(const struct rules *rules);
void dead_letters_purge_held(struct rules *rules);

/* What `message` becomes when it dies in `queue`. NULL if that has no dead-letter exchange. */
struct message *dead_letter_new(const struct queue *queue, const struct message *message,
                                enum death_reason reason, bool with_body);
/* Like publish_route, but without the queues in which it would go round for ever. */
struct destinations *dead_letter_route(const struct queue *queue, const struct message *letter);
bool dead_letter_would_be_refused(const struct destinations *queues, size_t body_size);
