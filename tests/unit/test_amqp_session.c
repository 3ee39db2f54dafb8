/* Transcripts of what a black-box test can't time: the disk here moves only when it is told to. */
#include <inttypes.h>

#include "amqp/frame.h"
#include "amqp/service.h"
#include "support/peer.h"
#include "support/unit.h"

#define TRANSIENT SLICE("\0\0")
#define PERSISTENT SLICE("\x10\0\2")

struct scene {
    struct site site;
    struct amqp_service service;
    struct peer peer;
    struct buffer heard;
};

static void put_call(struct buffer *out, uint16_t channel, enum amqp_method method,
                     struct slice fields)
{
    size_t start = amqp_method_begin(out, channel, method);
    put_bytes(out, fields);
    amqp_method_end(out, start);
}

static void say(struct scene *scene, uint16_t channel, enum amqp_method method, struct slice fields)
{
    struct buffer frame = {0};
    put_call(&frame, channel, method, fields);
    peer_send(&scene->peer, buffer_slice(&frame));
    buffer_free(&frame);
}

/* The methods that came since the last call, as "channel:name". */
static const char *heard(struct scene *scene)
{
    scene->heard.size = 0;
    struct reader input = reader_of(peer_receive(&scene->peer));
    for (struct amqp_frame frame;
         amqp_frame_read(&input, SIZE_MAX, &frame) == AMQP_FRAME_COMPLETE;) {
        struct reader fields = reader_of(frame.payload);
        uint32_t method = read_be32(&fields);
        if (frame.type != AMQP_FRAME_METHOD)
            continue;
        buffer_printf(&scene->heard, "%s%u:%s", scene->heard.size > 0 ? " " : "", frame.channel,
                      amqp_method_name(method));
        if (method == AMQP_BASIC_ACK)
            buffer_printf(&scene->heard, "(%" PRIu64 ")", read_be64(&fields));
    }
    put_u8(&scene->heard, 0);
    return (const char *)scene->heard.data;
}

static void put_handshake(struct buffer *out)
{
    put_bytes(out, SLICE(AMQP_PROTOCOL_HEADER));
    put_call(out, 0, AMQP_CONNECTION_START_OK, SLICE("\0\0\0\0\5PLAIN\0\0\0\14\0guest\0guest\0"));
    put_call(out, 0, AMQP_CONNECTION_TUNE_OK, SLICE("\0\0\0\0\0\0\0\1"));
    put_call(out, 0, AMQP_CONNECTION_OPEN, SLICE("\1/\0\0"));
    put_call(out, 1, AMQP_CHANNEL_OPEN, SLICE("\0"));
    put_call(out, 2, AMQP_CHANNEL_OPEN, SLICE("\0"));
}

static void dial(struct scene *scene)
{
    *scene = (struct scene){0};
    site_open(&scene->site);
    scene->service = (struct amqp_service){
        {amqp_session_open}, scene->site.broker, &scene->site.gate, 30000, 60000, MIB};
    peer_open(&scene->peer, &scene->site, &scene->service.protocol);
}

/* It comes a byte at a time, as a network may bring it. */
static void begin(struct scene *scene)
{
    dial(scene);
    struct buffer handshake = {0};
    put_handshake(&handshake);
    for (size_t i = 0; i < handshake.size; i++)
        peer_send(&scene->peer, slice_of(handshake.data + i, 1));
    buffer_free(&handshake);
    assert_string_equal(heard(scene), "0:connection.start 0:connection.tune 0:connection.open_ok "
                                      "1:channel.open_ok 2:channel.open_ok");
}

static void end(struct scene *scene)
{
    peer_close(&scene->peer);
    site_close(&scene->site);
    buffer_free(&scene->heard);
}

static void let_the_disk_work(struct scene *scene)
{
    site_run(&scene->site);
    peer_send(&scene->peer, SLICE(""));
}

static void declare_durable(struct scene *scene)
{
    say(scene, 1, AMQP_QUEUE_DECLARE, SLICE("\0\0\1q\2\0\0\0\0"));
}

static void begin_with_queue(struct scene *scene)
{
    begin(scene);
    say(scene, 1, AMQP_CONFIRM_SELECT, SLICE("\1"));
    declare_durable(scene);
    let_the_disk_work(scene);
    assert_string_equal(heard(scene), "1:queue.declare_ok");
}

static void publish(struct scene *scene, struct slice properties, size_t body_size)
{
    static const uint8_t zeros[100 * KIB];
    struct buffer frames = {0};
    put_call(&frames, 1, AMQP_BASIC_PUBLISH, SLICE("\0\0\0\1q\0"));
    amqp_put_content_header(&frames, 1, body_size, properties);
    amqp_put_frame(&frames, AMQP_FRAME_BODY, 1, slice_of(zeros, body_size));
    peer_send(&scene->peer, buffer_slice(&frames));
    buffer_free(&frames);
}

TEST(confirms_wait_for_the_sync_and_keep_their_order)
{
    struct scene scene;
    begin_with_queue(&scene);
    publish(&scene, TRANSIENT, 1);
    publish(&scene, PERSISTENT, 1);
    publish(&scene, TRANSIENT, 1);
    broker_run(scene.site.broker);
    assert_string_equal(heard(&scene), "1:basic.ack(1)");
    let_the_disk_work(&scene);
    assert_string_equal(heard(&scene), "1:basic.ack(3)");
    end(&scene);
}

TEST(a_durable_declare_holds_its_own_channel_only)
{
    struct scene scene;
    begin(&scene);
    declare_durable(&scene);
    say(&scene, 2, AMQP_CHANNEL_FLOW, SLICE("\1"));
    say(&scene, 1, AMQP_CHANNEL_FLOW, SLICE("\1"));
    assert_string_equal(heard(&scene), "2:channel.flow_ok");
    let_the_disk_work(&scene);
    assert_string_equal(heard(&scene), "1:queue.declare_ok 1:channel.flow_ok");
    end(&scene);
}

TEST(a_redeclaration_waits_for_the_first_to_be_synced)
{
    struct scene scene;
    begin(&scene);
    declare_durable(&scene);
    say(&scene, 2, AMQP_QUEUE_DECLARE, SLICE("\0\0\1q\2\0\0\0\0"));
    assert_string_equal(heard(&scene), "");
    let_the_disk_work(&scene);
    assert_string_equal(heard(&scene), "1:queue.declare_ok 2:queue.declare_ok");
    end(&scene);
}

TEST(bind_purge_and_delete_are_answered_after_the_sync)
{
    const struct {
        enum amqp_method method;
        struct slice fields;
        const char *answer;
    } calls[] = {
        {AMQP_QUEUE_BIND, SLICE("\0\0\1q\11amq.topic\0\0\0\0\0\0"), "2:queue.bind_ok"},
        {AMQP_QUEUE_UNBIND, SLICE("\0\0\1q\11amq.topic\0\0\0\0\0"), "2:queue.unbind_ok"},
        {AMQP_QUEUE_PURGE, SLICE("\0\0\1q\0"), "2:queue.purge_ok"},
        {AMQP_QUEUE_DELETE, SLICE("\0\0\1q\0"), "2:queue.delete_ok"},
    };
    struct scene scene;
    begin_with_queue(&scene);
    publish(&scene, PERSISTENT, 1);
    let_the_disk_work(&scene);
    assert_string_equal(heard(&scene), "1:basic.ack(1)");
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        say(&scene, 2, calls[i].method, calls[i].fields);
        assert_string_equal(heard(&scene), "");
        let_the_disk_work(&scene);
        assert_string_equal(heard(&scene), calls[i].answer);
    }
    end(&scene);
}

TEST(a_publisher_ahead_of_the_disk_is_paused_and_not_taken_for_dead)
{
    struct scene scene;
    begin_with_queue(&scene);
    int count = 0;
    for (; count < 1000 && !scene.peer.transport.is_paused; count++)
        publish(&scene, PERSISTENT, 100 * KIB);
    assert_in_range(count, 80, 110); /* 8 MiB of closed batches, and the open one */
    peer_wait(&scene.peer, &scene.site, 60000);
    assert_false(scene.peer.transport.is_closing);
    let_the_disk_work(&scene);
    assert_false(scene.peer.transport.is_paused);
    end(&scene);
}

TEST(a_get_from_disk_is_answered_even_if_its_queue_goes_meanwhile)
{
    struct scene scene;
    begin_with_queue(&scene);
    size_t *held_bytes = &scene.site.broker->budget.held_bytes;
    *held_bytes += BUDGET_LIMIT_BYTES;
    publish(&scene, TRANSIENT, 1);
    publish(&scene, TRANSIENT, 1);
    say(&scene, 1, AMQP_BASIC_GET, SLICE("\0\0\1q\0"));
    assert_string_equal(heard(&scene), "1:basic.ack(1) 1:basic.ack(2)");
    let_the_disk_work(&scene);
    assert_string_equal(heard(&scene), "1:basic.get_ok");

    say(&scene, 1, AMQP_BASIC_GET, SLICE("\0\0\1q\0"));
    say(&scene, 2, AMQP_QUEUE_DELETE, SLICE("\0\0\1q\0"));
    let_the_disk_work(&scene);
    assert_string_equal(heard(&scene), "1:basic.get_empty 2:queue.delete_ok");
    *held_bytes -= BUDGET_LIMIT_BYTES;
    end(&scene);
}

TEST(a_client_may_leave_while_it_waits_for_the_disk)
{
    struct scene scene;
    begin_with_queue(&scene);
    publish(&scene, PERSISTENT, 1);
    say(&scene, 2, AMQP_QUEUE_PURGE, SLICE("\0\0\1q\0"));
    peer_close(&scene.peer);
    assert_true(list_is_empty(&scene.site.broker->commit_waiters));
    site_run(&scene.site);
    site_close(&scene.site);
    buffer_free(&scene.heard);
}

TEST(a_handshake_has_ten_seconds)
{
    struct scene scene;
    dial(&scene);
    peer_send(&scene.peer, SLICE(AMQP_PROTOCOL_HEADER));
    peer_wait(&scene.peer, &scene.site, 9999);
    assert_false(scene.peer.transport.is_closing);
    peer_wait(&scene.peer, &scene.site, 1);
    assert_true(scene.peer.transport.is_closing);
    end(&scene);
}

TEST(guest_is_refused_from_another_host)
{
    struct scene scene;
    dial(&scene);
    scene.peer.transport.is_loopback = false;
    struct buffer handshake = {0};
    put_handshake(&handshake);
    peer_send(&scene.peer, buffer_slice(&handshake));
    buffer_free(&handshake);
    assert_string_equal(heard(&scene), "0:connection.start 0:connection.close");
    assert_contains(rig_log(&scene.site.rig), "can only connect via localhost");
    end(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(confirms_wait_for_the_sync_and_keep_their_order),
        cmocka_unit_test(a_durable_declare_holds_its_own_channel_only),
        cmocka_unit_test(a_redeclaration_waits_for_the_first_to_be_synced),
        cmocka_unit_test(bind_purge_and_delete_are_answered_after_the_sync),
        cmocka_unit_test(a_publisher_ahead_of_the_disk_is_paused_and_not_taken_for_dead),
        cmocka_unit_test(a_get_from_disk_is_answered_even_if_its_queue_goes_meanwhile),
        cmocka_unit_test(a_client_may_leave_while_it_waits_for_the_disk),
        cmocka_unit_test(a_handshake_has_ten_seconds),
        cmocka_unit_test(guest_is_refused_from_another_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
