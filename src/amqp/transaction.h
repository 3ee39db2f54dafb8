/* The class tx. A transaction's messages and answers wait in memory, and reach the log as one
 * group. */
#pragma once

#include "amqp/channel.h"

bool on_tx_select(struct call *call);
bool on_tx_commit(struct call *call);
bool on_tx_rollback(struct call *call);
/* Also for a commit that was deferred. */
bool transaction_commit(struct call *call);
/* Rolls it back, and leaves the mode. */
void transaction_end(struct channel *channel);

/* Takes its own reference. */
bool transaction_add_message(const struct call *call, struct message *message, bool is_mandatory);
size_t transaction_message_count(const struct channel *channel);
/* Takes over an item that has left the channel's unacknowledged. */
void transaction_add_outcome(struct channel *channel, const struct unacked_item *item,
                             delivery_outcome *outcome);
/* How many of those it has. */
size_t transaction_outcome_count(const struct channel *channel);
