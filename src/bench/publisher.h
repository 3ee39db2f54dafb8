/* Sends one publisher's messages. They are encoded once, a batch's worth, and from then on only
 * their stamps and numbers are rewritten. */
#pragma once

#include "bench/ledger.h"

struct bench_publisher {
    struct bench_client *client;
    size_t index;
    struct buffer batch;
    size_t message_bytes;
    size_t stamp_offset;
    struct reader unsent; /* the part of `batch` that the socket hasn't taken */
};

/* Borrows `client`. */
void bench_publisher_init(struct bench_publisher *publisher, struct bench_client *client,
                          size_t index);
void bench_publisher_free(struct bench_publisher *publisher);

/* When it has its next message to send, in a run that began at `start_ns`. UINT64_MAX while it
 * waits for the socket or the broker. */
uint64_t bench_publisher_due_ns(const struct bench_publisher *publisher,
                                const struct ledger *ledger, uint64_t start_ns);
/* Stamps and sends up to a batch of the messages that are due. There must be one. */
bool bench_publisher_send(struct bench_publisher *publisher, struct ledger *ledger,
                          uint64_t start_ns, struct error *error);
