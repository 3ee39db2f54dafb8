#include "bench/acks.h"

#include <stdlib.h>

#include "base/memory.h"
#include "bench/noise.h"

void bench_acks_free(struct bench_acks *acks)
{
    free(acks->tags);
}

void bench_acks_owe(struct bench_acks *acks, struct bench_client *client, uint64_t tag)
{
    uint64_t shuffled = client->options->ack_shuffle;
    if (shuffled) {
        if (!acks->tags) {
            acks->tags = memory_alloc(shuffled * sizeof *acks->tags);
            acks->random_state = BENCH_NOISE_SEED;
        }
        acks->tags[acks->owed] = tag;
    }
    if (++acks->owed == (shuffled ? shuffled : client->options->ack_every))
        bench_acks_pay(acks, client);
}

void bench_acks_pay(struct bench_acks *acks, struct bench_client *client)
{
    if (!acks->tags && acks->owed > 0) {
        client->driver->acknowledge(client);
        acks->owed = 0;
    }
    while (acks->owed > 0) {
        uint64_t *tag = &acks->tags[bench_noise_next(&acks->random_state) % acks->owed];
        client->driver->acknowledge_one(client, *tag);
        *tag = acks->tags[--acks->owed];
    }
}
