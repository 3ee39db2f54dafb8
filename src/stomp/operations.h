/* What the metrics say of STOMP: how each kind of operation came out, and how long it took. A
 * frame's time runs until it is done, or if it asks for a receipt, until that is released. Reading
 * the clock costs too much for every frame, so one of a kind is timed in each millisecond. */
#pragma once

#include "base/histogram.h"
#include "store/store.h"

struct stomp_connection;

enum stomp_operation {
    OPERATION_NONE,
    OPERATION_CONNECT,
    OPERATION_SEND,
    OPERATION_SUBSCRIBE,
    OPERATION_UNSUBSCRIBE,
    OPERATION_ACK,
    OPERATION_NACK,
    OPERATION_BEGIN,
    OPERATION_COMMIT,
    OPERATION_ABORT,
    OPERATION_DISCONNECT,
    OPERATION_REQUEST, /* a command or a query, until its answer */
    OPERATION_MESSAGE, /* a delivery */
    OPERATION_INVALID, /* a frame that is malformed, unknown or out of turn */
    OPERATION_COUNT,
};

enum operation_status {
    OPERATION_SUCCEEDED,
    OPERATION_FAILED,
    OPERATION_DROPPED,
    OPERATION_STATUS_COUNT,
};

struct operation_figures {
    uint64_t counts[OPERATION_STATUS_COUNT];
    uint64_t last_timed_ms;
    struct histogram durations;
};

/* Of one connection. */
struct operation_watch {
    enum stomp_operation in_hand;
    enum stomp_operation timed;
    uint64_t started_ns;
    log_position position; /* that the receipt of the timed one waits for; 0 while it is in hand */
};

void operation_begin(struct stomp_connection *connection, enum stomp_operation operation);
/* These two end the one in hand. A receipt must have been placed. */
void operation_succeed(struct stomp_connection *connection, bool has_receipt);
/* Harmless if there is none. */
void operation_fail(struct stomp_connection *connection);
/* For when receipts may have been released. */
void operation_note_receipts(struct stomp_connection *connection);
