/* Transcripts of what a black-box test can't time: here the clock and the disk move on command. */
#include "stomp/service.h"
#include "support/peer.h"
#include "support/unit.h"

struct scene {
    struct site site;
    struct config config;
    struct stomp_service service;
    struct peer peers[2];
    struct buffer text;
};

/* `frame` lacks its NUL. */
static void say(struct peer *peer, const char *frame)
{
    peer_send(peer, slice_of(frame, strlen(frame) + 1));
}

/* What came since the last call, with a bar for each NUL. */
static const char *heard(struct scene *scene, struct peer *peer)
{
    struct slice bytes = peer_receive(peer);
    scene->text.size = 0;
    for (size_t i = 0; i < bytes.size; i++)
        put_u8(&scene->text, bytes.data[i] ? bytes.data[i] : '|');
    put_u8(&scene->text, 0);
    if (bytes.size > 0)
        peer->transport.last_write_ms = scene->site.rig.clock.now_ms;
    return (const char *)scene->text.data;
}

static void begin(struct scene *scene)
{
    static char nobody[] = "";
    *scene = (struct scene){
        .config.security.anonymous_user = nobody,
        .config.stomp = {.sub_buff_size = 3,
                         .max_body_size_bytes = MIB,
                         .heartbeat_ms = 1000,
                         .queue_ack_timeout_s = 30},
    };
    site_open(&scene->site);
    stomp_service_init(&scene->service, scene->site.broker, &scene->site.gate, &scene->config);
    for (size_t i = 0; i < COUNT_OF(scene->peers); i++)
        peer_open(&scene->peers[i], &scene->site, &scene->service.protocol);
}

static struct peer *log_in(struct scene *scene, size_t index, const char *frame)
{
    say(&scene->peers[index], frame ? frame : "CONNECT\naccept-version:1.2\n\n");
    assert_contains(heard(scene, &scene->peers[index]), "CONNECTED\n");
    return &scene->peers[index];
}

static void end(struct scene *scene)
{
    for (size_t i = 0; i < COUNT_OF(scene->peers); i++)
        peer_close(&scene->peers[i]);
    stomp_service_free(&scene->service);
    site_close(&scene->site);
    buffer_free(&scene->text);
}

TEST(connect_must_come_within_ten_seconds)
{
    struct scene scene;
    begin(&scene);
    peer_wait(&scene.peers[0], &scene.site, 9999);
    assert_false(scene.peers[0].transport.is_closing);
    peer_wait(&scene.peers[0], &scene.site, 1);
    assert_contains(heard(&scene, &scene.peers[0]), "ERROR\nmessage:timed out\n");
    assert_true(scene.peers[0].transport.is_closing);
    end(&scene);
}

TEST(heart_beats_go_out_early_and_two_silent_intervals_end_it)
{
    struct scene scene;
    begin(&scene);
    struct peer *peer = log_in(&scene, 0, "CONNECT\naccept-version:1.2\nheart-beat:1500,1000\n\n");
    for (int i = 0; i < 5; i++) {
        peer_wait(peer, &scene.site, 500);
        assert_string_equal(heard(&scene, peer), "\n");
    }
    peer_wait(peer, &scene.site, 499);
    assert_false(peer->transport.is_closing);
    peer_wait(peer, &scene.site, 1);
    assert_true(peer->transport.is_closing);
    end(&scene);
}

TEST(receipts_and_an_error_wait_in_order_for_the_sync)
{
    struct scene scene;
    begin(&scene);
    struct peer *peer = log_in(&scene, 0, NULL);
    say(peer, "SEND\ndestination:/topic/t\nreceipt:1\n\n");
    say(peer, "SEND\ndestination:/queue/q\nreceipt:2\n\n");
    say(peer, "SEND\ndestination:/topic/t\nreceipt:3\n\n");
    say(peer, "SEND\ndestination:/nowhere/\nreceipt:4\n\n");
    assert_string_equal(heard(&scene, peer), "RECEIPT\nreceipt-id:1\n\n|");
    assert_false(peer->transport.is_closing);
    site_run(&scene.site);
    assert_contains(heard(&scene, peer), "RECEIPT\nreceipt-id:2\n\n|RECEIPT\nreceipt-id:3\n\n|"
                                         "ERROR\nmessage:invalid destination\nreceipt-id:4\n");
    assert_true(peer->transport.is_closing);
    end(&scene);
}

TEST(a_store_shows_a_message_only_once_it_is_committed)
{
    struct scene scene;
    begin(&scene);
    struct peer *peer = log_in(&scene, 0, NULL);
    say(peer, "SUBSCRIBE\nid:s\ndestination:/store/s\n\n");
    site_run(&scene.site);
    say(peer, "SEND\ndestination:/store/s\npersistent:false\n\nbody");
    peer_wait(peer, &scene.site, 100);
    assert_string_equal(heard(&scene, peer), "");
    site_run(&scene.site);
    assert_contains(heard(&scene, peer), "sequence:1\n");
    end(&scene);
}

/* Returns how many it sent. */
static int publish_until_paused(struct peer *publisher)
{
    static char frame[8 * KIB] = "SEND\ndestination:/topic/t\n\n";
    size_t head_size = strlen("SEND\ndestination:/topic/t\n\n");
    memset(frame + head_size, 'x', sizeof frame - head_size - 1);
    int count = 0;
    for (; count < 200 && !publisher->transport.is_paused; count++)
        say(publisher, frame);
    return count;
}

TEST(a_subscriber_that_stops_holds_publishers_for_under_a_second_and_one_that_reads_for_longer)
{
    struct scene scene;
    begin(&scene);
    struct peer *subscriber = log_in(&scene, 0, NULL);
    struct peer *publisher = log_in(&scene, 1, NULL);
    say(subscriber, "SUBSCRIBE\nid:s\ndestination:/topic/t\n\n");
    assert_in_range(publish_until_paused(publisher), 60, 70);
    for (int i = 0; i < 5; i++) {
        subscriber->transport.last_write_ms = scene.site.rig.clock.now_ms;
        peer_wait(subscriber, &scene.site, 600);
        assert_true(publisher->transport.is_paused);
    }
    peer_wait(subscriber, &scene.site, 399);
    assert_int_equal(publish_until_paused(publisher), 200);

    heard(&scene, subscriber);
    broker_run(scene.site.broker);
    assert_contains(heard(&scene, subscriber), "x-dropped:201\n");
    end(&scene);
}

TEST(subscribing_anew_does_not_let_a_stopped_client_hold_publishers_again)
{
    struct scene scene;
    begin(&scene);
    struct peer *subscriber = log_in(&scene, 0, NULL);
    struct peer *publisher = log_in(&scene, 1, NULL);
    say(subscriber, "SUBSCRIBE\nid:s\ndestination:/topic/t\n\n");
    assert_true(publish_until_paused(publisher) < 200);
    peer_wait(subscriber, &scene.site, 999);
    say(subscriber, "UNSUBSCRIBE\nid:s\n\n");
    say(subscriber, "SUBSCRIBE\nid:s\ndestination:/topic/t\n\n");
    assert_int_equal(publish_until_paused(publisher), 200);
    end(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(connect_must_come_within_ten_seconds),
        cmocka_unit_test(heart_beats_go_out_early_and_two_silent_intervals_end_it),
        cmocka_unit_test(receipts_and_an_error_wait_in_order_for_the_sync),
        cmocka_unit_test(a_store_shows_a_message_only_once_it_is_committed),
        cmocka_unit_test(
            a_subscriber_that_stops_holds_publishers_for_under_a_second_and_one_that_reads_for_longer),
        cmocka_unit_test(subscribing_anew_does_not_let_a_stopped_client_hold_publishers_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
