/* A queue's way out for the messages that die in it. One leaves the queue and enters the others in
 * one group, so a crash finds it on one side or the other. Until it is read back and the log has
 * room, it waits here, and a restart makes it an ordinary message of its queue again. */
#pragma once

#include "broker/queue.h"
#include "message/deaths.h"

struct dead_letters {
    struct queue *queue;
    struct slice exchange;
    struct slice routing_key;
    bool has_routing_key;

    struct backlog rejected;
    /* The one that is being sent, if `letter` isn't NULL. */
    struct message *letter;
    struct lane *lane;
    struct entry entry;
    struct waiter room;
};

/* NULL if the queue's arguments name no dead-letter exchange. */
struct dead_letters *dead_letters_new(struct queue *queue);
void dead_letters_free(struct dead_letters *dead);
/* Takes over an entry that has left `lane`. */
void dead_letters_add(struct dead_letters *dead, const struct lane *lane, struct entry entry,
                      size_t body_size);
/* Sends some of those that wait. */
void dead_letters_run(struct dead_letters *dead);

/* What `message` becomes when it dies in `queue`. NULL if that has no dead-letter exchange. */
struct message *dead_letter_new(const struct queue *queue, const struct message *message,
                                enum death_reason reason, bool with_body);
/* Like publish_route, but without the queues in which it would go round for ever. */
struct destinations *dead_letter_route(const struct queue *queue, const struct message *letter);
