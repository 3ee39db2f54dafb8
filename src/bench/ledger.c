#include "bench/ledger.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

/* A stream is one publisher's messages in one queue. */
static size_t stream_count(const struct bench_options *options)
{
    return bench_copies(options) * options->publishers;
}

void ledger_init(struct ledger *ledger, const struct bench_options *options)
{
    size_t publishers = options->publishers;
    *ledger = (struct ledger){
        .options = options,
        .accounts = memory_zalloc(publishers * sizeof *ledger->accounts),
        .due = memory_zalloc(stream_count(options) * options->consumers * sizeof *ledger->due),
    };
    if (options->consumers > 1)
        ledger->arrivals = memory_zalloc(stream_count(options) * sizeof *ledger->arrivals);
    for (size_t i = 0; i < publishers; i++) {
        uint64_t share = options->count / publishers + (i < options->count % publishers);
        ledger->accounts[i].quota = options->count ? share : STAMP_SEQUENCE_MAX;
        if (options->mode == BENCH_DRAIN)
            ledger_send(ledger, i, share);
    }
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->options->publishers; i++)
        range_set_free(&ledger->accounts[i].confirmed_sequences);
    for (size_t i = 0; ledger->arrivals && i < stream_count(ledger->options); i++)
        arrivals_free(&ledger->arrivals[i]);
    free(ledger->arrivals);
    free(ledger->accounts);
    free(ledger->due);
}

uint64_t ledger_room(const struct ledger *ledger, size_t publisher)
{
    const struct bench_options *options = ledger->options;
    const struct ledger_account *account = &ledger->accounts[publisher];
    uint64_t limit = account->quota;
    if (options->in_flight)
        limit = MIN(limit, account->deliveries / bench_copies(options) + options->in_flight);
    if (options->confirms)
        limit = MIN(limit, account->confirmed + options->confirms);
    return limit - account->sent;
}

void ledger_send(struct ledger *ledger, size_t publisher, uint64_t count)
{
    ledger->accounts[publisher].sent += count;
    ledger->totals.sent += count;
}

void ledger_close_quotas(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->options->publishers; i++)
        ledger->accounts[i].quota = ledger->accounts[i].sent;
}

bool ledger_confirm(struct ledger *ledger, size_t publisher, struct range sequences,
                    struct error *error)
{
    struct ledger_account *account = &ledger->accounts[publisher];
    if (!ledger->options->confirms || sequences.first >= sequences.end ||
        sequences.end > account->sent)
        return error_set(error, "a confirm came for no message that awaits one");

    range_set_add(&account->confirmed_sequences, sequences);
    uint64_t confirmed = range_set_size(&account->confirmed_sequences);
    ledger->totals.confirmed += confirmed - account->confirmed;
    account->confirmed = confirmed;
    return true;
}

static size_t stream_of(const struct bench_options *options, size_t queue, size_t publisher)
{
    return (options->fanout ? queue * options->publishers : 0) + publisher;
}

static bool check_order(struct ledger *ledger, size_t stream, uint64_t sequence, uint64_t due,
                        bool was_sent, struct error *error)
{
    if (ledger->arrivals ? was_sent && !arrivals_add(&ledger->arrivals[stream], sequence)
                         : sequence < due)
        return error_set(error, "arrived again");
    if (sequence < due)
        return error_set(error, "arrived after message %" PRIu64, due - 1);
    if (sequence > due && !ledger->arrivals)
        return error_set(error, "arrived before message %" PRIu64 ", which is lost or late", due);
    return was_sent || ledger->options->mode == BENCH_DRAIN ||
           error_set(error, "arrived but was never sent");
}

static bool enter(struct ledger *ledger, size_t consumer, struct stamp stamp, struct error *error)
{
    const struct bench_options *options = ledger->options;
    size_t queue = bench_queue_of(options, consumer);
    if (stamp.publisher >= options->publishers || !bench_routes_to(options, stamp.publisher, queue))
        return error_set(error, "was not sent to this queue");

    struct ledger_account *account = &ledger->accounts[stamp.publisher];
    size_t stream = stream_of(options, queue, stamp.publisher);
    uint64_t *due = &ledger->due[stream * options->consumers + consumer / options->queues];
    bool was_sent = stamp.sequence < account->sent;
    if (!check_order(ledger, stream, stamp.sequence, *due, was_sent, error))
        return false;
    *due = stamp.sequence + 1;
    account->deliveries += was_sent;
    ledger->totals.deliveries += was_sent;
    return true;
}

__attribute__((noinline)) static bool deliver_any(struct ledger *ledger, size_t consumer,
                                                  const struct bench_event *delivery,
                                                  struct error *error)
{
    struct stamp stamp = delivery->stamp;
    if (delivery->size_bytes != ledger->options->size_bytes)
        return error_set(error, "a body of %" PRIu64 " bytes arrived, not of %" PRIu64,
                         delivery->size_bytes, ledger->options->size_bytes);
    return enter(ledger, consumer, stamp, error) ||
           error_wrap(error, "message %" PRIu64 " of publisher %u", stamp.sequence,
                      stamp.publisher);
}

/* The usual case is kept short, since what the tool costs lowers the relay's limit. */
bool ledger_deliver(struct ledger *ledger, size_t consumer, const struct bench_event *delivery,
                    struct error *error)
{
    const struct bench_options *options = ledger->options;
    size_t publisher = delivery->stamp.publisher;
    if (ledger->arrivals || delivery->size_bytes != options->size_bytes ||
        publisher >= options->publishers || (publisher != consumer && !options->fanout))
        return deliver_any(ledger, consumer, delivery, error);

    struct ledger_account *account = &ledger->accounts[publisher];
    uint64_t *due = &ledger->due[stream_of(options, consumer, publisher)];
    if (delivery->stamp.sequence != *due || *due >= account->sent)
        return deliver_any(ledger, consumer, delivery, error);
    ++*due;
    account->deliveries++;
    ledger->totals.deliveries++;
    return true;
}

uint64_t ledger_awaited_deliveries(const struct ledger *ledger)
{
    if (ledger->options->mode == BENCH_FILL)
        return 0;
    return ledger->totals.sent * bench_copies(ledger->options) - ledger->totals.deliveries;
}

uint64_t ledger_awaited_confirms(const struct ledger *ledger)
{
    return ledger->options->confirms ? ledger->totals.sent - ledger->totals.confirmed : 0;
}

uint64_t ledger_score(const struct ledger *ledger, struct ledger_totals from,
                      struct ledger_totals to)
{
    const struct bench_options *options = ledger->options;
    uint64_t deliveries = to.deliveries - from.deliveries;
    uint64_t confirmed = to.confirmed - from.confirmed;
    if (options->mode == BENCH_FILL)
        return confirmed;
    return options->confirms ? MIN(deliveries, confirmed * bench_copies(options)) : deliveries;
}
