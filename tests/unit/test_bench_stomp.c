#include <stdlib.h>

#include "base/memory.h"
#include "bench/stomp_driver.h"
#include "support/unit.h"

enum {
    BODY_BYTES = 20
};

/* A client with no socket. */
struct rig {
    struct bench_options options;
    struct bench_client *client;
    struct bench_event event;
    struct error error;
};

static void open_rig(struct rig *rig, struct bench_options options)
{
    options.queues = 1;
    options.size_bytes = BODY_BYTES;
    rig->options = options;
    rig->client = memory_zalloc(bench_stomp_driver.client_bytes);
    *rig->client = (struct bench_client){&rig->options, &bench_stomp_driver, {.fd = -1}};
    bench_stomp_driver.init(rig->client);
}

static void feed(struct rig *rig, struct slice bytes)
{
    struct wire *wire = &rig->client->wire;
    buffer_drop_front(&wire->input, wire->input.size - wire->unread.left);
    put_bytes(&wire->input, bytes);
    wire->unread = reader_of(buffer_slice(&wire->input));
}

static bool next(struct rig *rig)
{
    return bench_stomp_driver.next_event(rig->client, &rig->event, &rig->error);
}

/* Its time is all line breaks, so that the body has what looks like the end of a head. */
static void put_message(struct buffer *out, const char *id, uint64_t sequence, size_t size)
{
    buffer_printf(out, "MESSAGE\nsubscription:c\nmessage-id:%s\ncontent-length:%zu\n\n", id, size);
    uint8_t *body = memset(buffer_extend(out, size), 'x', size);
    stamp_write(body, (struct stamp){0, sequence, UINT64_C(0x0A0A0A0A0A0A0A0A)});
    put_u8(out, '\0');
}

TEST(deliveries_are_read_wherever_the_input_is_cut)
{
    static const char *const ids[] = {"8", "9", "10", "11", "a-much-longer-one", "1", "2"};
    struct buffer stream = {0};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        put_message(&stream, ids[i], i, BODY_BYTES);
        put_bytes(&stream, slice_of("\n\n", i % 3));
    }

    for (size_t step = 1; step <= stream.size; step++) {
        struct rig rig;
        open_rig(&rig, (struct bench_options){0});
        uint64_t due = 0;
        for (struct reader rest = reader_of(buffer_slice(&stream)); rest.left > 0;) {
            feed(&rig, read_bytes(&rest, MIN(step, rest.left)));
            while (next(&rig) && rig.event.kind == BENCH_EVENT_DELIVERY) {
                assert_int_equal(rig.event.size_bytes, BODY_BYTES);
                assert_int_equal(rig.event.stamp.sequence, due++);
            }
        }
        assert_int_equal(due, COUNT_OF(ids));
        bench_client_free(rig.client);
    }
    buffer_free(&stream);
}

TEST(a_body_of_another_size_is_not_taken_for_a_lookalike)
{
    for (size_t size = BODY_BYTES - 2; size <= BODY_BYTES + 2; size++) {
        struct buffer stream = {0};
        put_message(&stream, "1", 0, BODY_BYTES);
        put_message(&stream, "2", 1, size);
        put_message(&stream, "3", 2, BODY_BYTES);
        struct rig rig;
        open_rig(&rig, (struct bench_options){0});
        feed(&rig, buffer_slice(&stream));
        assert_true(next(&rig));
        assert_true(next(&rig));
        assert_int_equal(rig.event.size_bytes, size);
        bench_client_free(rig.client);
        buffer_free(&stream);
    }
}

TEST(a_receipt_confirms_the_one_message_that_asked_for_it)
{
    struct rig rig;
    open_rig(&rig, (struct bench_options){.confirms = 1, .name = "x"});
    struct buffer message = {0};
    size_t body_start = bench_stomp_driver.encode(rig.client, 0, SLICE("body"), &message);
    bench_stomp_driver.number(message.data, STAMP_SEQUENCE_MAX);
    assert_string_equal((char *)message.data, "SEND\nreceipt:281474976710655\n"
                                              "destination:/queue/bench-x-0\npersistent:false\n"
                                              "content-length:4\n\nbody");
    assert_string_equal((char *)message.data + body_start, "body");

    feed(&rig, SLICE("RECEIPT\nreceipt-id:000000000000041\n\n\0"));
    assert_true(next(&rig));
    assert_int_equal(rig.event.kind, BENCH_EVENT_CONFIRM);
    assert_int_equal(rig.event.confirmed.first, 41);
    assert_int_equal(rig.event.confirmed.end, 42);
    buffer_free(&message);
    bench_client_free(rig.client);
}

TEST(frames_that_end_a_run_are_put_in_words)
{
    static const char *const examples[][2] = {
        {"ERROR\nmessage:no\x1b\n\nfull\n\tat Queue.java", "sent ERROR \"no\\x1b\": full"},
        {"RECEIPT\nreceipt-id:other\n\n", "sent RECEIPT out of turn"},
        {"SEND\n\n", "sent SEND out of turn"},
        {"AMQP", "the answer is not STOMP"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct rig rig;
        open_rig(&rig, (struct bench_options){0});
        feed(&rig, slice_of(examples[i][0], strlen(examples[i][0]) + 1));
        assert_false(next(&rig));
        assert_contains(rig.error.message, examples[i][1]);
        assert_null(strchr(rig.error.message, '\n'));
        bench_client_free(rig.client);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deliveries_are_read_wherever_the_input_is_cut),
        cmocka_unit_test(a_body_of_another_size_is_not_taken_for_a_lookalike),
        cmocka_unit_test(a_receipt_confirms_the_one_message_that_asked_for_it),
        cmocka_unit_test(frames_that_end_a_run_are_put_in_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
