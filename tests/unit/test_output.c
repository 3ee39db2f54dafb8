#include "net/output.h"
#include "support/samples.h"
#include "support/unit.h"

static void send_some(struct output *output, uint64_t *seed, struct buffer *sent)
{
    struct iovec vectors[4];
    size_t count = output_peek(output, vectors, 1 + unit_random(seed, COUNT_OF(vectors)));
    size_t room = unit_random(seed, 400);
    size_t size_before = sent->size;
    for (size_t i = 0; i < count; i++) {
        size_t size = MIN(room, vectors[i].iov_len);
        put_bytes(sent, slice_of(vectors[i].iov_base, size));
        room -= size;
    }
    output_consume(output, sent->size - size_before);
}

TEST(copied_and_spliced_bytes_go_out_in_order_however_writes_are_cut)
{
    uint64_t seed = 1;
    struct message *message = sample_new(1, 1000);
    struct output output = {0};
    struct buffer expected = {0};
    struct buffer sent = {0};
    for (int step = 0; step < 20000; step++) {
        struct slice bytes = slice_of(message_body(message).data + unit_random(&seed, 900),
                                      1 + unit_random(&seed, 100));
        uint64_t choice = unit_random(&seed, 4);
        if (choice == 0)
            put_bytes(&output.bytes, bytes);
        else if (choice == 1)
            output_splice(&output, bytes, message);
        if (choice < 2)
            put_bytes(&expected, bytes);
        else
            send_some(&output, &seed, &sent);
        assert_int_equal(output_size(&output), expected.size - sent.size);
    }
    assert_true(output.bytes.capacity < expected.size / 10);
    while (output_size(&output) > 0)
        send_some(&output, &seed, &sent);

    assert_true(slice_equals(buffer_slice(&sent), buffer_slice(&expected)));
    assert_int_equal(message->references, 1);
    output_free(&output);
    buffer_free(&expected);
    buffer_free(&sent);
    message_unref(message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copied_and_spliced_bytes_go_out_in_order_however_writes_are_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
