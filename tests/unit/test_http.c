#include <stdlib.h>

#include "http/response.h"
#include "support/peer.h"
#include "support/unit.h"

#define GET "GET /echo HTTP/1.1\r\nHost: here\r\n"
#define POST "POST /echo HTTP/1.1\r\nHost: here\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"

struct scene {
    struct site site; /* only for its clock and its list */
    struct logger logger;
    struct http_service service;
    struct peer peer;
};

static void echo(void *context, struct http_call *call)
{
    (void)context;
    const struct http_request *request = call->request;
    const struct slice *tag = http_only_header(request, "x-tag");
    char *text = memory_format("[%.*s|%.*s|%.*s]", SLICE_ARGS(request->query),
                               SLICE_ARGS(tag ? *tag : SLICE("none")), SLICE_ARGS(request->body));
    http_refuse(call, HTTP_NOT_FOUND, text);
    free(text);
}

static void open_scene(struct scene *scene)
{
    static const struct http_route routes[] = {{.method = "GET", .path = "/echo", .handle = echo},
                                               {.method = "POST", .path = "/echo", .handle = echo}};
    *scene = (struct scene){.site.rig.clock.now_ms = 1, .logger.level = LOGGER_ERROR};
    list_init(&scene->site.touched);
    scene->service = (struct http_service){.protocol = {http_session_open},
                                           .clock = &scene->site.rig.clock,
                                           .logger = &scene->logger,
                                           .routes = routes,
                                           .route_count = COUNT_OF(routes),
                                           .gate = NULL};
    peer_open(&scene->peer, &scene->site, &scene->service.protocol);
}

static const char *answers(struct scene *scene)
{
    peer_receive(&scene->peer);
    put_u8(&scene->peer.received, '\0');
    return (const char *)scene->peer.received.data;
}

/* Sent whole, and then in pieces. */
static void check_answer(struct slice request, const char *part, bool closes)
{
    const size_t steps[] = {request.size, 1, 7};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct scene scene;
        open_scene(&scene);
        for (struct reader rest = reader_of(request); rest.left > 0;)
            peer_send(&scene.peer, read_bytes(&rest, MIN(steps[i], rest.left)));
        assert_contains(answers(&scene), part);
        assert_int_equal(scene.peer.transport.is_closing, closes);
        peer_close(&scene.peer);
    }
}

TEST(a_route_gets_the_parts_of_its_request)
{
    static const char *const rows[][2] = {
        {"\r\nGET /echo?a=/b HTTP/1.1\r\nHost: here\r\nX-TAG:  one two \r\n\r\n",
         "[a=/b|one two|]"},
        {"GET http://here/echo?a HTTP/1.1\r\nHost: here\r\n\r\n", "[a|none|]"},
        {GET "Empty:\r\nX-Tag:\r\nOther: 1\r\n\r\n", "[||]"},
        {GET "X-Tag: 1\r\nX-Tag: 2\r\n\r\n", "[|none|]"},
        {POST "Content-Length: 4\r\n\r\n\ra\n\r" GET "X-Tag: next\r\n\r\n", "[|next|]"},
        {CHUNKED "2;a=b\r\nab\r\n1\r\n\r\r\n0\r\nX-Tag: late\r\n\r\n", "[|none|ab\r]"},
        {GET "Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n" GET "X-Tag: next\r\n\r\n", "[|next|]"},
        {POST "Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 1\r\n\r\na", "[|none|a]"},
        {POST "Expect: 100-continue\r\nContent-Length: 1\r\n\r\n", "HTTP/1.1 100 Continue\r\n\r\n"},
        {"PUT /echo HTTP/1.1\r\nHost: here\r\n\r\n", "\r\nAllow: GET, POST\r\n"},
        {"OPTIONS * HTTP/1.1\r\nHost: here\r\n\r\n", "nothing at this path"},
        {"CONNECT here:1 HTTP/1.1\r\nHost: here\r\n\r\n", "nothing at this path"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check_answer(slice_of_text(rows[i][0]), rows[i][1], false);
}

TEST(some_requests_are_the_last)
{
    static const char *const rows[][2] = {
        {GET "Connection: close\r\n\r\n", "\r\nConnection: close\r\n"},
        {"GET /echo HTTP/1.0\r\n\r\n", "\r\nConnection: close\r\n"},
        {"GET /echo HTTP/1.1\r\n\r\n", " 400 "},
        {GET "Host: there\r\n\r\n", " 400 "},
        {GET "A: 1\rB: 2\r\n\r\n", " 400 "},
        {GET "A:\rB: 2\r\n\r\n", " 400 "},
        {GET "A: 1\nB: 2\r\n\r\n", " 400 "},
        {GET "A: 1\r\n folded\r\n\r\n", " 400 "},
        {GET "A : 1\r\n\r\n", " 400 "},
        {GET "\rX", " 400 "},
        {CHUNKED "1\r\na\rX0\r\n\r\n", " 400 "},
        {CHUNKED "1\r\naXX0\r\n\r\n", " 400 "},
        {POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", " 400 "},
        {POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", " 400 "},
        {POST "Content-Length: 65537\r\n\r\n", " 413 "},
        {"GET /echo HTTP/2.0\r\nHost: here\r\n\r\n", " 505 "},
        {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", " 400 "},
        {"\x16\x03\x01", " 400 "},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check_answer(slice_of_text(rows[i][0]), rows[i][1], true);
}

TEST(each_limit_itself_is_allowed)
{
    for (int excess = 0; excess <= 1; excess++) {
        struct buffer request = {0};
        int room = HTTP_HEAD_MAX_BYTES - (int)strlen(GET "A: \r\n\r\n");
        buffer_printf(&request, GET "A: %0*d\r\n\r\n", room + excess, 0);
        check_answer(buffer_slice(&request), excess ? " 431 " : "[|none|]", excess);

        request.size = 0;
        put_bytes(&request, SLICE(GET));
        for (int i = 1; i < HTTP_HEADERS_MAX + excess; i++)
            put_bytes(&request, SLICE("A: 1\r\n"));
        put_bytes(&request, SLICE("\r\n"));
        check_answer(buffer_slice(&request), excess ? " 431 " : "[|none|]", excess);

        request.size = 0;
        int size = HTTP_BODY_MAX_BYTES + excess;
        buffer_printf(&request, CHUNKED "%x\r\n%0*d\r\n0\r\n\r\n", (unsigned)size, size, 0);
        check_answer(buffer_slice(&request), excess ? " 413 " : "[|none|000", excess);
        buffer_free(&request);
    }
}

TEST(a_trickle_does_not_put_off_the_time_out)
{
    struct scene scene;
    open_scene(&scene);
    assert_int_equal(scene.peer.transport.timer_ms, 10001);
    peer_send(&scene.peer, SLICE(GET "\r\n"));
    assert_int_equal(scene.peer.transport.timer_ms, 60001);
    peer_send(&scene.peer, SLICE("G"));
    scene.site.rig.clock.now_ms = 9000;
    peer_send(&scene.peer, SLICE("E"));
    assert_int_equal(scene.peer.transport.timer_ms, 10001);
    scene.peer.transport.session->calls->on_timer(scene.peer.transport.session);
    assert_contains(answers(&scene), " 408 ");
    assert_true(scene.peer.transport.is_closing);
    peer_close(&scene.peer);
}

TEST(requests_wait_while_answers_are_unread)
{
    struct scene scene;
    open_scene(&scene);
    while (!scene.peer.transport.is_paused)
        peer_send(&scene.peer, SLICE(GET "X-Tag: early\r\n\r\n"));
    peer_send(&scene.peer, SLICE(GET "X-Tag: late\r\n\r\n"));
    assert_null(strstr(answers(&scene), "late"));
    peer_send(&scene.peer, SLICE(""));
    assert_contains(answers(&scene), "late");
    peer_close(&scene.peer);
}

TEST(garbled_requests_do_no_harm)
{
    static const char sample[] = CHUNKED "2;a=b\r\nab\r\n0\r\nA: 1\r\n\r\n"
                                         "GET http://a/echo?b HTTP/1.1\r\nHost: a\r\nB:\r\n\r\n";
    static const char spoilers[] = "\r\n :;/?0a\t\xff";
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof text);
        for (uint64_t left = 1 + unit_random(&seed, 3); left > 0; left--)
            text[unit_random(&seed, sizeof text)] = spoilers[unit_random(&seed, sizeof spoilers)];
        struct scene scene;
        open_scene(&scene);
        size_t cut = unit_random(&seed, sizeof text);
        peer_send(&scene.peer, slice_of(text, cut));
        peer_send(&scene.peer, slice_of(text + cut, sizeof text - cut));
        peer_close(&scene.peer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_route_gets_the_parts_of_its_request),
        cmocka_unit_test(some_requests_are_the_last),
        cmocka_unit_test(each_limit_itself_is_allowed),
        cmocka_unit_test(a_trickle_does_not_put_off_the_time_out),
        cmocka_unit_test(requests_wait_while_answers_are_unread),
        cmocka_unit_test(garbled_requests_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
