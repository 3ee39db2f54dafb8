/* ACK and NACK. */
#pragma once

#include "broker/clearance.h"
#include "stomp/connection.h"

struct answer {
    uint64_t subscription_serial;
    uint64_t tag;
    delivery_outcome *outcome;
};

bool stomp_on_ack(const struct stomp_call *call);
bool stomp_on_nack(const struct stomp_call *call);
/* For a transaction, which must not take effect without it. */
bool stomp_check_answer(const struct stomp_call *call, const struct answer *answer);
/* It counts only the message that it names. */
void stomp_add_answer_to_demand(const struct stomp_connection *connection,
                                const struct answer *answer, struct demand *demand);
/* One that comes too late, or again, does nothing. */
void stomp_apply_answer(struct stomp_connection *connection, const struct answer *answer);
/* Logs what the connection has settled, and makes its receipts wait for that. */
void stomp_commit_answers(struct stomp_connection *connection);
