#include <stdlib.h>

#include "http/upgrade.h"
#include "support/peer.h"
#include "support/samples.h"
#include "support/unit.h"

#define UPGRADE \
    "GET /ws HTTP/1.1\r\nHost: here\r\nConnection: keep-alive, upgrade\r\nUpgrade: WebSocket\r\n"
#define VERSION "Sec-WebSocket-Version: 13\r\n"
#define KEY "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
#define MASK "\0\0\0\0"

enum {
    MESSAGE_MAX_BYTES = 8
};

/* It is also the protocol and the session inside, which take all input unless paused. */
struct scene {
    struct site site;
    struct logger logger;
    struct http_upgrade upgrade;
    struct http_route route;
    struct http_service service;
    struct peer peer;
    struct protocol protocol;
    struct session session;
    struct transport *inner;
    struct buffer taken;
    int sent_calls;
    int timer_calls;
};

static size_t take(struct session *session, struct slice bytes)
{
    struct scene *scene = CONTAINER_OF(session, struct scene, session);
    if (scene->inner->is_paused)
        return 0;
    put_bytes(&scene->taken, bytes);
    return bytes.size;
}

static void count_sent(struct session *session)
{
    CONTAINER_OF(session, struct scene, session)->sent_calls++;
}

static void count_timer(struct session *session)
{
    CONTAINER_OF(session, struct scene, session)->timer_calls++;
}

static void ignore(struct session *session)
{
    (void)session;
}

static struct session *open_inner(struct protocol *protocol, struct transport *transport)
{
    static const struct session_calls calls = {take, count_sent, count_timer, ignore, ignore};
    struct scene *scene = CONTAINER_OF(protocol, struct scene, protocol);
    scene->inner = transport;
    scene->session.calls = &calls;
    return &scene->session;
}

static void end_turn(struct scene *scene)
{
    assert_ptr_equal(scene->inner->relay(scene->inner), &scene->peer.transport);
}

/* Returns the answer. */
static const char *open_scene(struct scene *scene, struct slice request)
{
    static const char *const subprotocols[] = {"new", "old", NULL};
    static char listed[] = "https://app.example";
    static const struct origin_config origins[] = {{listed}};
    *scene = (struct scene){.logger.level = LOGGER_ERROR, .protocol = {open_inner}};
    struct clock *clock = &scene->site.rig.clock;
    clock->now_ms = 1000;
    list_init(&scene->site.touched);
    scene->upgrade = (struct http_upgrade){
        {&scene->protocol, clock, &scene->logger, MESSAGE_MAX_BYTES}, subprotocols, origins, 1};
    scene->route = (struct http_route){.method = "GET",
                                       .path = "/ws",
                                       .handle = http_upgrade_to_websocket,
                                       .context = &scene->upgrade};
    scene->service = (struct http_service){.protocol = {http_session_open},
                                           .clock = clock,
                                           .logger = &scene->logger,
                                           .routes = &scene->route,
                                           .route_count = 1,
                                           .gate = NULL};
    peer_open(&scene->peer, &scene->site, &scene->service.protocol);
    peer_send(&scene->peer, request);
    if (scene->inner)
        end_turn(scene);
    peer_receive(&scene->peer);
    put_u8(&scene->peer.received, '\0');
    return (const char *)scene->peer.received.data;
}

static void open_websocket(struct scene *scene)
{
    open_scene(scene, SLICE(UPGRADE VERSION KEY "\r\n"));
    assert_non_null(scene->inner);
}

static void close_scene(struct scene *scene)
{
    peer_close(&scene->peer);
    buffer_free(&scene->taken);
}

static void check_last_words(struct scene *scene, struct slice expected)
{
    end_turn(scene);
    assert_true(scene->peer.transport.is_closing);
    scene->peer.transport.session->calls->free(scene->peer.transport.session);
    scene->peer.transport.session = &scene->session;
    scene->peer.transport.wants_sent_calls = false;
    assert_slice_equal(peer_receive(&scene->peer), expected);
    close_scene(scene);
}

static void wait_for_timer(struct scene *scene)
{
    scene->site.rig.clock.now_ms = scene->peer.transport.timer_ms;
    scene->peer.transport.last_write_ms = scene->peer.transport.timer_ms;
    scene->peer.transport.session->calls->on_timer(scene->peer.transport.session);
    end_turn(scene);
}

TEST(handshakes)
{
    static const char *const rows[][2] = {
        {UPGRADE VERSION KEY "\r\n",
         "\r\nSec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n"},
        {UPGRADE VERSION KEY
         "Sec-WebSocket-Protocol: old\r\nSec-WebSocket-Protocol: a , new\r\n\r\n",
         "\r\nSec-WebSocket-Protocol: new\r\n"},
        {UPGRADE VERSION KEY "Sec-WebSocket-Protocol: newer\r\n\r\n", "=\r\n\r\n"},
        {UPGRADE KEY "Sec-WebSocket-Version: 8\r\n\r\n", " 426 "},
        {UPGRADE VERSION "\r\n", " 400 "},
        {UPGRADE VERSION KEY KEY "\r\n", " 400 "},
        {UPGRADE VERSION "Sec-WebSocket-Key: c2hvcnQ=\r\n\r\n", " 400 "},
        {UPGRADE VERSION "Sec-WebSocket-Key: !GhlIHNhbXBsZSBub25jZQ==\r\n\r\n", " 400 "},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct scene scene;
        assert_contains(open_scene(&scene, slice_of_text(rows[i][0])), rows[i][1]);
        close_scene(&scene);
    }
}

TEST(a_page_is_foreign_unless_it_is_from_loopback_or_listed)
{
    static const struct {
        const char *origin;
        bool is_foreign;
    } rows[] = {
        {"http://localhost", false},
        {"https://127.8.0.1:8443", false},
        {"http://127.0.0.1", false},
        {"http://[::1]:3000", false},
        {"https://APP.example", false},
        {"http://app.example", true},
        {"https://app.example:8443", true},
        {"http://localhost.example", true},
        {"http://127.0.0.1.example", true},
        {"http://localhost:1@example", true},
        {"http://128.0.0.1", true},
        {"http://localhost\r\nOrigin: http://example", true},
        {"file://", true},
        {"null", true},
        {"", true},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct scene scene;
        char *request = memory_format(UPGRADE VERSION KEY "Origin: %s\r\n\r\n", rows[i].origin);
        open_scene(&scene, slice_of_text(request));
        assert_int_equal(scene.inner->is_foreign_page, rows[i].is_foreign);
        close_scene(&scene);
        free(request);
    }
}

TEST(messages_are_one_run_of_bytes_however_they_are_cut)
{
    struct scene scene;
    open_scene(&scene, SLICE(UPGRADE VERSION KEY "\r\n\x81\x81\1\0\0\0`"));
    struct slice frames = SLICE("\x02\x82" MASK "b\xff\x89\x81" MASK "?\x80\x81" MASK "c");
    for (size_t i = 0; i < frames.size; i++)
        peer_send(&scene.peer, slice_of(frames.data + i, 1));
    assert_slice_equal(buffer_slice(&scene.taken), SLICE("ab\377c"));
    assert_slice_equal(peer_receive(&scene.peer), SLICE("\x8a\x01?"));
    close_scene(&scene);
}

TEST(bad_frames_get_a_close_with_their_status)
{
    const struct slice rows[][2] = {
        {SLICE("\x81\x01z"), SLICE("\x88\x02\x03\xea")},            /* not masked */
        {SLICE("\xc1\x80" MASK), SLICE("\x88\x02\x03\xea")},        /* compressed */
        {SLICE("\x83\x80" MASK), SLICE("\x88\x02\x03\xea")},        /* an unknown opcode */
        {SLICE("\x80\x80" MASK), SLICE("\x88\x02\x03\xea")},        /* continues nothing */
        {SLICE("\x09\x80" MASK), SLICE("\x88\x02\x03\xea")},        /* a ping in fragments */
        {SLICE("\x81\x81" MASK "\xff"), SLICE("\x88\x02\x03\xef")}, /* not UTF-8 */
        {SLICE("\x82\x89" MASK "1"), SLICE("\x88\x02\x03\xf1")},
        {SLICE("\x02\x85" MASK "12345\x80\x84" MASK "6789"), SLICE("\x88\x02\x03\xf1")},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct scene scene;
        open_websocket(&scene);
        peer_send(&scene.peer, rows[i][0]);
        assert_true(scene.taken.size <= MESSAGE_MAX_BYTES);
        check_last_words(&scene, rows[i][1]);
    }
}

TEST(frames_go_out_as_messages_and_before_the_close)
{
    struct scene scene;
    open_websocket(&scene);
    put_bytes(&scene.inner->output.bytes, SLICE("eight ch\xc3\xa9"));
    transport_end_frame(scene.inner);
    transport_end_frame(scene.inner);
    put_bytes(&scene.inner->output.bytes, SLICE("seven c\xc3"));
    transport_end_frame(scene.inner);
    put_bytes(&scene.inner->output.bytes, SLICE("z"));
    scene.inner->is_closing = true;
    check_last_words(&scene, SLICE("\x81\012eight ch\xc3\xa9\x82\x08seven c\xc3\x81\x01z"
                                   "\x88\x02\x03\xe8"));
}

TEST(output_backs_up_inside_and_bodies_are_not_copied)
{
    struct scene scene;
    open_websocket(&scene);
    struct message *message = sample_new(1, 100 * KIB);
    for (int i = 0; i < 10; i++) {
        output_splice(&scene.inner->output, message_body(message), message);
        transport_end_frame(scene.inner);
        end_turn(&scene);
    }
    assert_int_equal(output_size(&scene.inner->output), 800 * KIB);
    assert_int_equal(message->references, 11);

    scene.inner->wants_sent_calls = true;
    scene.peer.transport.last_write_ms = 2000;
    assert_int_equal(peer_receive(&scene.peer).size, 2 * (10 + 100 * KIB));
    assert_int_equal(output_size(&scene.inner->output), 600 * KIB);
    assert_int_equal(scene.inner->last_write_ms, 2000);
    assert_int_equal(scene.sent_calls, 1);
    close_scene(&scene);
    assert_int_equal(message->references, 1);
    message_unref(message);
}

TEST(a_close_waits_for_a_paused_session)
{
    struct scene scene;
    open_websocket(&scene);
    scene.inner->is_paused = true;
    peer_send(&scene.peer, SLICE("\x81\x81" MASK "z\x88\x82" MASK "\x03\xe9"));
    end_turn(&scene);
    assert_true(scene.peer.transport.is_paused);
    assert_false(scene.peer.transport.is_closing);
    scene.inner->is_paused = false;
    end_turn(&scene);
    assert_slice_equal(buffer_slice(&scene.taken), SLICE("z"));
    check_last_words(&scene, SLICE("\x88\x02\x03\xe9"));
}

TEST(pings_wait_while_pongs_are_unread)
{
    struct scene scene;
    open_websocket(&scene);
    for (int i = 0; i < 50000; i++)
        peer_send(&scene.peer, SLICE("\x89\x80" MASK));
    assert_true(scene.peer.transport.is_paused);
    assert_in_range(peer_receive(&scene.peer).size, 64 * KIB, 65 * KIB);
    end_turn(&scene);
    assert_false(scene.peer.transport.is_paused);
    close_scene(&scene);
}

TEST(a_pong_is_a_read_but_a_ping_is_no_write)
{
    struct scene scene;
    open_websocket(&scene);
    assert_int_equal(scene.peer.transport.timer_ms, 0);
    scene.inner->timer_ms = 5000;
    end_turn(&scene);
    wait_for_timer(&scene);
    assert_slice_equal(peer_receive(&scene.peer), SLICE("\x89\0"));
    peer_send(&scene.peer, SLICE("\x8a\x80" MASK));
    assert_int_equal(scene.inner->last_read_ms, 3000);
    assert_int_equal(scene.inner->last_write_ms, 1000);
    assert_int_equal(scene.timer_calls, 0);
    wait_for_timer(&scene);
    assert_int_equal(scene.timer_calls, 1);
    assert_int_equal(scene.peer.transport.timer_ms, 0);
    close_scene(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handshakes),
        cmocka_unit_test(a_page_is_foreign_unless_it_is_from_loopback_or_listed),
        cmocka_unit_test(messages_are_one_run_of_bytes_however_they_are_cut),
        cmocka_unit_test(bad_frames_get_a_close_with_their_status),
        cmocka_unit_test(frames_go_out_as_messages_and_before_the_close),
        cmocka_unit_test(output_backs_up_inside_and_bodies_are_not_copied),
        cmocka_unit_test(a_close_waits_for_a_paused_session),
        cmocka_unit_test(pings_wait_while_pongs_are_unread),
        cmocka_unit_test(a_pong_is_a_read_but_a_ping_is_no_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
