/* Random traffic on a queue and on a stream's group, through consumers with and without selectors,
 * while the memory budget comes and goes. Each message must end up with one that wants it, once. */
#include "broker/client.h"
#include "broker/unacked.h"
#include "message/properties.h"
#include "message/table.h"
#include "support/peer.h"
#include "support/unit.h"

enum {
    SEEDS = 30,
    STEPS = 3000,
    WORKERS = 5,
    COLOURS = 4,
};

static const struct {
    const char *text;
    unsigned colours; /* a bit for each that it matches */
} selectors[] = {{"", 0xF}, {"c = 0", 0x1}, {"c = 1", 0x2}, {"c < 2", 0x3}, {"c = 9", 0}};

struct fate {
    unsigned delivery_count;
    bool is_out;
    bool is_settled;
};

struct worker {
    struct consumer consumer;
    struct fate *fates;
    unsigned colours;
    size_t prefetch;
    uint64_t last_tag;
    struct unacked unacked;
};

static bool has_room(struct consumer *consumer)
{
    const struct worker *worker = CONTAINER_OF(consumer, struct worker, consumer);
    return worker->unacked.count < worker->prefetch;
}

static void deliver(struct consumer *consumer, struct delivery *delivery)
{
    struct worker *worker = CONTAINER_OF(consumer, struct worker, consumer);
    struct reader body = reader_of(message_body(delivery->entry.message));
    uint32_t number = read_le32(&body);
    struct fate *fate = &worker->fates[number];
    assert_true(worker->colours & 1U << number % COLOURS);
    assert_false(fate->is_out || fate->is_settled);
    assert_int_equal(delivery->is_redelivery, fate->delivery_count++ > 0);
    fate->is_out = true;
    delivery_trim(delivery);
    /* The tag carries the message's number, which a trimmed delivery no longer shows. */
    uint64_t tag = ++worker->last_tag << 32 | number;
    unacked_add(&worker->unacked, &(struct unacked_item){tag, consumer, *delivery});
}

static bool answer_oldest(struct worker *worker, bool must_settle)
{
    struct unacked_item item;
    if (!unacked_take_oldest(&worker->unacked, UINT64_MAX, &item))
        return false;
    struct fate *fate = &worker->fates[(uint32_t)item.tag];
    fate->is_out = false;
    fate->is_settled = must_settle;
    (must_settle ? delivery_settle : delivery_requeue)(&item.delivery);
    consumer_wake(&worker->consumer);
    return true;
}

static void start(struct worker *worker, struct queue *queue, size_t selector, size_t prefetch)
{
    static const struct consumer_calls calls = {.has_room = has_room, .deliver = deliver};
    struct consume_options options = {
        slice_of_text(selectors[selector].text), {.kind = START_AT_FIRST}, SLICE("group")};
    struct error error;
    worker->consumer.calls = &calls;
    worker->colours = selectors[selector].colours;
    worker->prefetch = prefetch;
    assert_true(consumer_start(&worker->consumer, queue, &options, &error));
}

static void stop(struct worker *worker)
{
    consumer_stop(&worker->consumer);
    while (answer_oldest(worker, false))
        continue;
    unacked_free(&worker->unacked);
}

static void publish(struct client *client, uint32_t number, uint64_t *seed)
{
    struct buffer headers = {0};
    struct buffer properties = {0};
    table_put_name(&headers, SLICE("c"), 'B');
    put_u8(&headers, number % COLOURS);
    properties_put_with_headers(&properties, SLICE("\0\0"), buffer_slice(&headers));
    size_t size = unit_random(seed, 100) == 0 ? 300 * KIB : sizeof number;
    struct message *message = message_new(SLICE(""), SLICE("q"), buffer_slice(&properties), size);
    memset(message_body_space(message), 0, size);
    set_le32(message_body_space(message), number);
    message->persistent = unit_random(seed, 2);
    struct publication publication;
    struct error error;
    assert_true(client_publish(client, message, &publication, &error));
    message_unref(message);
    buffer_free(&properties);
    buffer_free(&headers);
}

/* Each worker takes all that it can. Nothing that one of them matches may be left then. */
static void drain(struct site *site, struct worker *workers, const struct fate *fates,
                  uint32_t count)
{
    unsigned wanted_colours = 0;
    for (bool is_going = true; is_going;) {
        site_run(site);
        is_going = false;
        for (size_t i = 0; i < WORKERS; i++) {
            wanted_colours |= workers[i].consumer.queue ? workers[i].colours : 0;
            while (answer_oldest(&workers[i], true))
                is_going = true;
        }
    }
    for (uint32_t number = 0; number < count; number++)
        assert_true(fates[number].is_settled || !(wanted_colours & 1U << number % COLOURS));
}

static void run(uint64_t seed, struct slice arguments)
{
    struct site site;
    struct client client;
    struct error error;
    site_open(&site);
    client_init(&client, vhost_find(site.broker, SLICE("/")), &login_of_broker);
    struct queue *queue = client_declare_queue(
        &client, (struct queue_declaration){SLICE("q"), arguments, .is_durable = true}, &error);
    struct fate fates[STEPS] = {0};
    struct worker workers[WORKERS] = {0};
    uint32_t count = 0;
    size_t ballast_bytes = 0;
    for (int step = 0; step < STEPS; step++) {
        struct worker *worker = &workers[unit_random(&seed, WORKERS)];
        uint64_t choice = unit_random(&seed, 200);
        worker->fates = fates;
        if (choice < 70) {
            publish(&client, count++, &seed);
        } else if (choice < 120) {
            answer_oldest(worker, choice % 4 > 0);
        } else if (choice < 126 && worker->consumer.queue) {
            stop(worker);
        } else if (choice < 126) {
            start(worker, queue, unit_random(&seed, COUNT_OF(selectors)), 1 + choice % 4);
        } else if (choice < 128) {
            site.broker->budget.held_bytes -= ballast_bytes;
            ballast_bytes = unit_random(&seed, 5) * (BUDGET_LIMIT_BYTES / 3) / (1 + choice % 2);
            site.broker->budget.held_bytes += ballast_bytes;
        } else if (choice < 129) {
            drain(&site, workers, fates, count);
        } else if (choice < 165) {
            broker_run(site.broker);
            store_flush(site.rig.store, ++site.rig.clock.now_ms);
        } else {
            manual_executor_step(choice % 2 ? &site.rig.reading : &site.rig.writing);
        }
    }
    if (workers[0].consumer.queue)
        stop(&workers[0]);
    start(&workers[0], queue, 0, 10);
    drain(&site, workers, fates, count);
    assert_int_equal(queue_ready_count(workers[0].consumer.queue), 0);
    assert_int_equal(queue->unstored_bytes, 0);
    for (size_t i = 0; i < WORKERS; i++)
        if (workers[i].consumer.queue)
            stop(&workers[i]);
    site.broker->budget.held_bytes -= ballast_bytes;
    site_close(&site);
}

TEST(on_a_queue)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        run(seed, SLICE(""));
}

TEST(on_a_group)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        run(seed, SLICE("\14x-queue-typeS\0\0\0\6stream"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_queue),
        cmocka_unit_test(on_a_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
