/* BEGIN, COMMIT and ABORT. A transaction's steps wait in memory, and reach the log as one group. */
#pragma once

#include "stomp/acknowledging.h"
#include "stomp/sending.h"

struct transaction;

bool stomp_on_begin(const struct stomp_call *call);
bool stomp_on_commit(const struct stomp_call *call);
bool stomp_on_abort(const struct stomp_call *call);
/* Tries the connection's `deferred` again, which is NULL afterwards unless it waits on. */
bool stomp_commit_deferred(const struct stomp_call *call);
/* Aborts them all. */
void stomp_transactions_end(struct stomp_connection *connection);

/* The one that the frame names, or NULL if it names none. */
bool stomp_find_transaction(const struct stomp_call *call, struct transaction **transaction);
/* Takes over `outgoing`, whether it succeeds or not. */
bool transaction_add_send(const struct stomp_call *call, struct transaction *transaction,
                          const struct outgoing *outgoing);
/* Likewise, for a SEND outside any, which waits or is refused just as one would be. */
bool transaction_send_alone(const struct stomp_call *call, const struct outgoing *outgoing);
bool transaction_add_answer(const struct stomp_call *call, struct transaction *transaction,
                            const struct answer *answer);
