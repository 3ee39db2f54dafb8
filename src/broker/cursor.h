/* A place in a stream. It is a queue of its own whose backlog is a view of the stream's lane, so
 * taking turns, requeueing and selectors work as anywhere. A group is a cursor with a name, which
 * outlasts its consumers and the process. */
#pragma once

#include "broker/stream.h"

/* What is stored of a group. */
struct cursor_state {
    uint64_t since_ms; /* while it has yet to find the first message from that time on */
    uint64_t delivered_below;
    struct range_set settled; /* with all that it started after */
};

struct cursor {
    struct stream *stream;
    struct queue *queue;
    struct list link;

    uint64_t id; /* of a group's definition; 0 otherwise */
    struct cursor_state state;
    struct range_set unsaved; /* what has joined `state.settled` since it was last logged */
    size_t amendment_room;    /* bytes that may be logged before it is worth writing it anew */
    struct list unsaved_link;
    struct slice name;
    uint8_t bytes[];
};

/* An existing group keeps its place. A new one moves `broker->definitions_position`. */
struct cursor *cursor_open(struct stream *stream, struct slice group, struct stream_start start,
                           struct error *error);
/* Takes over the state's range set. */
struct cursor *cursor_new(struct stream *stream, uint64_t id, struct slice name,
                          struct cursor_state state);
/* For when it has no consumers. Unless it is a group, that frees it. */
void cursor_leave(struct cursor *cursor);
void cursor_erase(struct cursor *cursor);
void cursor_free(struct cursor *cursor);

/* A message that has just become visible, or NULL if that is only on disk. */
void cursor_feed(struct cursor *cursor, uint64_t number, struct message *message);
void cursor_raise_floor(struct cursor *cursor, uint64_t floor);
void cursor_settle(struct cursor *cursor, uint64_t number);
/* Logs the groups that have moved. A timer does that within 50 ms. */
void cursors_save(struct broker *broker);
