/* When, and in what order, one consumer acknowledges. All zeros owes nothing. */
#pragma once

#include "bench/driver.h"

struct bench_acks {
    uint64_t owed;
    uint64_t *tags; /* of what is owed, if the order is shuffled */
    uint64_t random_state;
};

void bench_acks_free(struct bench_acks *acks);

/* These append to the wire's output. The first is for each delivery that needs acknowledging. */
void bench_acks_owe(struct bench_acks *acks, struct bench_client *client, uint64_t tag);
void bench_acks_pay(struct bench_acks *acks, struct bench_client *client);
