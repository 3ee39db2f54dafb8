#include <stdlib.h>

#include "http/authorization.h"
#include "http/origin.h"
#include "http/response.h"
#include "http/routing.h"

enum {
    REQUEST_TIMEOUT_MS = 10000, /* from its first byte, or for the first request from the accept */
    IDLE_TIMEOUT_MS = 60000,
    TASK_TIMEOUT_MS = 10000,
    BACKLOG_MAX_BYTES = 64 * KIB, /* of unsent answers; with more, requests wait */
    /* A body is read before its login is checked, so strangers could fill the memory with them. */
    LARGE_BODY_BYTES = MIB,
    LARGE_BODIES_MAX = 4,
};

struct connection {
    struct session session;
    struct http_service *service;
    struct transport *transport;
    struct http_parser *parser; /* NULL between requests */
    bool has_large_body;
    bool has_answered;
    bool is_answering; /* a route's code is running */
    struct login login;
    const struct http_route *route; /* until it is answered */
    struct http_stream *stream;
    struct http_task *task;    /* while the answer waits */
    struct session *successor; /* which takes over before `receive` returns */
};

static struct connection *connection_of(struct session *session)
{
    return CONTAINER_OF(session, struct connection, session);
}

static void set_timer(struct connection *connection, uint64_t delay_ms)
{
    transport_set_timer(connection->transport, connection->service->clock->now_ms + delay_ms);
}

static void end(struct connection *connection)
{
    login_end(&connection->login);
    connection->transport->is_closing = true;
    transport_touch(connection->transport);
}

static struct http_call call_of(struct connection *connection)
{
    struct http_call call = {
        .request = http_parser_request(connection->parser),
        .transport = connection->transport,
        .clock = connection->service->clock,
        .login = connection->login.user ? &connection->login : NULL,
    };
    if (connection->route)
        http_match_path(connection->route, call.request->path, call.names);
    return call;
}

static void fail(struct connection *connection, enum http_status status, const char *cause)
{
    log_warn(connection->service->logger, "closing the connection from %s: HTTP %d - %s",
             connection->transport->peer, (int)status, cause);
    end(connection);
    struct http_call call = call_of(connection);
    http_refuse(&call, status, cause);
}

static size_t find_body_limit(const void *context, const struct http_request *request)
{
    const struct connection *connection = context;
    const struct http_route *route = http_find_route(connection->service, request);
    if (route && route->owner_body_max_bytes > 0 && connection->transport->is_owner)
        return route->owner_body_max_bytes;
    return route && route->body_max_bytes > 0 ? route->body_max_bytes : HTTP_BODY_MAX_BYTES;
}

/* Returns false if the body has grown large, and too many others are. */
static bool admit_body(struct connection *connection)
{
    if (connection->has_large_body || connection->transport->is_owner ||
        http_parser_request(connection->parser)->body.size <= LARGE_BODY_BYTES)
        return true;
    connection->has_large_body = connection->service->large_body_count < LARGE_BODIES_MAX;
    connection->service->large_body_count += connection->has_large_body;
    return connection->has_large_body;
}

static void forget_request(struct connection *connection)
{
    connection->service->large_body_count -= connection->has_large_body;
    connection->has_large_body = false;
    http_parser_free(connection->parser);
    connection->parser = NULL;
}

static bool is_waiting(const struct connection *connection)
{
    return connection->task || connection->stream || login_is_pending(&connection->login);
}

static struct http_call begin_answer(struct connection *connection)
{
    struct http_call call = call_of(connection);
    connection->transport->is_closing |= !call.request->keeps_alive;
    connection->is_answering = true;
    set_timer(connection, IDLE_TIMEOUT_MS);
    return call;
}

static bool is_backed_up(const struct connection *connection)
{
    return output_size(&connection->transport->output) > BACKLOG_MAX_BYTES;
}

/* on_sent puts the timer forward again when the client has caught up. */
static void pace_stream(struct connection *connection)
{
    connection->transport->wants_sent_calls = is_backed_up(connection);
    set_timer(connection, is_backed_up(connection) ? IDLE_TIMEOUT_MS : 0);
}

static void end_answer(struct connection *connection, const struct http_call *call)
{
    assert(!call->successor || (!call->login && !connection->task));
    connection->is_answering = false;
    connection->task = call->task;
    connection->stream = call->stream;
    connection->transport->owes_output = call->task || call->stream;
    if (call->task) {
        call->task->session = &connection->session;
        set_timer(connection, TASK_TIMEOUT_MS);
    } else if (call->stream) {
        pace_stream(connection);
    }
    if (call->task || call->stream) {
        connection->transport->is_closing = false;
        return;
    }
    login_end(&connection->login);
    connection->route = NULL;
    connection->successor = call->successor;
    connection->has_answered = true;
    forget_request(connection);
    transport_resume(connection->transport);
}

void http_task_wake(struct http_task *task)
{
    struct connection *connection = connection_of(task->session);
    if (connection->transport->is_closing)
        return;
    struct http_call call = begin_answer(connection);
    task->finish(task, &call);
    end_answer(connection, &call);
}

static void advance_stream(struct connection *connection)
{
    struct http_call call = begin_answer(connection);
    http_advance(&call, connection->stream);
    end_answer(connection, &call);
}

static void on_verdict(struct login *login, const struct error *refusal)
{
    struct connection *connection = CONTAINER_OF(login, struct connection, login);
    struct http_call call = begin_answer(connection);
    call.login = login;
    if (http_admit(&call, connection->route->access, refusal))
        connection->route->handle(connection->route->context, &call);
    end_answer(connection, &call);
}

/* A request that takes away its own right is still answered. */
static void on_review(struct login *login, const struct error *revocation)
{
    struct connection *connection = CONTAINER_OF(login, struct connection, login);
    if (connection->is_answering) {
        if (revocation)
            login_end(login);
    } else if (revocation || !http_has_access(login, connection->route->access)) {
        end(connection);
    }
}

/* A login lasts for one answer. */
static void log_in(struct connection *connection)
{
    static const struct login_calls calls = {"HTTP", on_verdict, on_review};
    struct http_call call = call_of(connection);
    connection->login = (struct login){
        .gate = connection->service->gate,
        .calls = &calls,
        .peer = call.transport->peer,
        .is_loopback = call.transport->is_loopback,
    };
    http_log_in(&connection->login, &call);
}

static void answer(struct connection *connection)
{
    if (connection->transport->refusal) {
        fail(connection, HTTP_UNAVAILABLE, connection->transport->refusal);
        return;
    }
    const struct http_request *request = http_parser_request(connection->parser);
    const struct http_route *route = http_find_route(connection->service, request);
    bool needs_login = route && route->access != HTTP_FOR_ANYONE &&
                       !(route->has_own_proof && route->has_own_proof(route->context, request));
    connection->route = route;
    if (needs_login && !http_is_forged(request)) {
        log_in(connection);
        return;
    }
    struct http_call call = begin_answer(connection);
    if (needs_login)
        http_refuse(&call, HTTP_FORBIDDEN, "a page of another site can't change anything here");
    else if (route)
        route->handle(route->context, &call);
    else
        http_refuse_unrouted(connection->service, &call);
    end_answer(connection, &call);
}

static void read_request(struct connection *connection, struct reader *input)
{
    if (!connection->parser) {
        connection->parser = http_parser_new(find_body_limit, connection);
        if (connection->has_answered)
            set_timer(connection, REQUEST_TIMEOUT_MS);
    }
    struct error error;
    enum http_parse_result result = http_parse(connection->parser, input, &error);
    if (result != HTTP_FAILED && !admit_body(connection)) {
        fail(connection, HTTP_UNAVAILABLE, "too many large bodies are on their way; try again");
    } else if (result == HTTP_PARSED) {
        answer(connection);
    } else if (result == HTTP_FAILED) {
        fail(connection, error.code, error.message);
    } else if (result == HTTP_AWAITS_CONTINUE) {
        struct http_call call = call_of(connection);
        http_begin(&call, HTTP_CONTINUE);
        http_end_interim(&call);
    }
}

static void free_session(struct session *session)
{
    struct connection *connection = connection_of(session);
    if (connection->task)
        connection->task->finish(connection->task, NULL);
    if (connection->stream)
        connection->stream->free(connection->stream);
    login_end(&connection->login);
    forget_request(connection);
    free(connection);
}

static size_t receive(struct session *session, struct slice bytes)
{
    struct connection *connection = connection_of(session);
    struct transport *transport = connection->transport;
    struct reader input = reader_of(bytes);
    while (!connection->successor && input.left > 0 && !transport->is_closing &&
           !is_waiting(connection)) {
        if (is_backed_up(connection)) {
            transport->is_paused = transport->wants_sent_calls = true;
            break;
        }
        read_request(connection, &input);
    }
    if (is_waiting(connection))
        transport->is_paused = true;
    if (connection->successor)
        free_session(transport_replace_session(transport, connection->successor));
    return bytes.size - input.left;
}

static void on_sent(struct session *session)
{
    struct connection *connection = connection_of(session);
    struct transport *transport = connection->transport;
    if (connection->stream) {
        pace_stream(connection);
    } else if (!is_backed_up(connection)) {
        transport->is_paused = transport->wants_sent_calls = false;
        transport_touch(transport);
    }
}

static void on_timer(struct session *session)
{
    struct connection *connection = connection_of(session);
    if (login_is_pending(&connection->login))
        login_time_out(&connection->login);
    else if (connection->task)
        http_task_wake(connection->task);
    else if (connection->stream && !is_backed_up(connection) && !connection->transport->is_closing)
        advance_stream(connection);
    else if (connection->parser && !connection->stream && !connection->transport->is_closing)
        fail(connection, HTTP_REQUEST_TIMEOUT, "the request took too long");
    else
        end(connection);
}

static void on_stop(struct session *session)
{
    end(connection_of(session));
}

struct session *http_session_open(struct protocol *protocol, struct transport *transport)
{
    static const struct session_calls calls = {receive, on_sent, on_timer, on_stop, free_session};
    struct connection *connection = memory_alloc(sizeof *connection);
    *connection = (struct connection){
        .session = {&calls},
        .service = CONTAINER_OF(protocol, struct http_service, protocol),
        .transport = transport,
    };
    set_timer(connection, REQUEST_TIMEOUT_MS);
    return &connection->session;
}
