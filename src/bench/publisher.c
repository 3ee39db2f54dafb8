#include "bench/publisher.h"

#include "base/memory.h"
#include "bench/clock.h"
#include "bench/noise.h"

#define BATCH_BYTES (256 * KIB)

void bench_publisher_init(struct bench_publisher *publisher, struct bench_client *client,
                          size_t index)
{
    const struct bench_options *options = client->options;
    *publisher = (struct bench_publisher){.client = client, .index = index};

    struct buffer body = bench_noise(options->size_bytes);
    struct buffer *batch = &publisher->batch;
    publisher->stamp_offset = client->driver->encode(client, index, buffer_slice(&body), batch);
    publisher->message_bytes = batch->size;
    buffer_free(&body);

    uint64_t count = BATCH_BYTES / publisher->message_bytes;
    if (options->in_flight)
        count = MIN(count, options->in_flight);
    if (options->confirms)
        count = MIN(count, options->confirms);
    for (uint64_t i = 1; i < count; i++) {
        uint8_t *copy = buffer_extend(batch, publisher->message_bytes);
        memcpy(copy, batch->data, publisher->message_bytes);
    }
}

void bench_publisher_free(struct bench_publisher *publisher)
{
    buffer_free(&publisher->batch);
}

/* At a fixed rate, the publishers take turns. Otherwise everything is due from the start. */
static uint64_t scheduled_ns(const struct bench_publisher *publisher, uint64_t sequence,
                             uint64_t start_ns)
{
    const struct bench_options *options = publisher->client->options;
    uint64_t rate = options->rate_per_second;
    if (!rate)
        return start_ns;
    uint64_t turn = sequence * options->publishers + publisher->index;
    return start_ns + turn / rate * NS_PER_SECOND + turn % rate * NS_PER_SECOND / rate;
}

uint64_t bench_publisher_due_ns(const struct bench_publisher *publisher,
                                const struct ledger *ledger, uint64_t start_ns)
{
    if (publisher->unsent.left > 0 || ledger_room(ledger, publisher->index) == 0)
        return UINT64_MAX;
    return scheduled_ns(publisher, ledger->accounts[publisher->index].sent, start_ns);
}

static void number_batch(const struct bench_publisher *publisher, uint64_t first, uint64_t count)
{
    const struct bench_client *client = publisher->client;
    if (!client->options->confirms || !client->driver->number)
        return;
    for (uint64_t i = 0; i < count; i++)
        client->driver->number(publisher->batch.data + i * publisher->message_bytes, first + i);
}

bool bench_publisher_send(struct bench_publisher *publisher, struct ledger *ledger,
                          uint64_t start_ns, struct error *error)
{
    size_t message_bytes = publisher->message_bytes;
    uint64_t room = ledger_room(ledger, publisher->index);
    uint64_t limit = MIN(room, publisher->batch.size / message_bytes);
    bool paced = ledger->options->rate_per_second > 0;
    uint64_t now_ns = bench_now_ns();
    uint8_t *first = publisher->batch.data + publisher->stamp_offset;

    struct stamp stamp = {(uint16_t)publisher->index, ledger->accounts[publisher->index].sent,
                          now_ns};
    uint64_t count = 0;
    for (; count < limit; count++, stamp.sequence++) {
        /* The scheduled time, or a broker that holds up the sender would hide its own delay. */
        if (paced)
            stamp.time_ns = scheduled_ns(publisher, stamp.sequence, start_ns);
        if (stamp.time_ns > now_ns)
            break;
        stamp_write(first + count * message_bytes, stamp);
    }

    number_batch(publisher, stamp.sequence - count, count);
    ledger_send(ledger, publisher->index, count);
    publisher->unsent = reader_of(slice_of(publisher->batch.data, count * message_bytes));
    return wire_send(&publisher->client->wire, &publisher->unsent, error);
}
