#include <stdlib.h>

#include "http/authorization.h"
#include "http/response.h"
#include "http/service.h"

enum {
    REQUEST_TIMEOUT_MS = 10000, /* from its first byte, or for the first request from the accept */
    IDLE_TIMEOUT_MS = 60000,
    TASK_TIMEOUT_MS = 10000,
    BACKLOG_MAX_BYTES = 64 * KIB, /* of unsent answers; with more, requests wait */
};

struct connection {
    struct session session;
    const struct http_service *service;
    struct transport *transport;
    struct http_parser *parser; /* NULL between requests */
    bool has_answered;
    struct login login;
    const struct http_route *route; /* while that is pending */
    struct http_task *task;         /* while the answer waits */
    struct session *successor;      /* after an upgrade, every call is passed on to it */
};

static struct connection *connection_of(struct session *session)
{
    return CONTAINER_OF(session, struct connection, session);
}

static void set_timer(struct connection *connection, uint64_t delay_ms)
{
    connection->transport->timer_ms = connection->service->clock->now_ms + delay_ms;
    transport_touch(connection->transport);
}

static void end(struct connection *connection)
{
    login_end(&connection->login);
    connection->transport->is_closing = true;
    transport_touch(connection->transport);
}

static struct http_call call_of(const struct connection *connection)
{
    return (struct http_call){
        .request = http_parser_request(connection->parser),
        .transport = connection->transport,
        .clock = connection->service->clock,
    };
}

static void fail(struct connection *connection, enum http_status status, const char *cause)
{
    log_warn(connection->service->logger, "closing the connection from %s: HTTP %d - %s",
             connection->transport->peer, (int)status, cause);
    end(connection);
    struct http_call call = call_of(connection);
    http_refuse(&call, status, cause);
}

/* Some clients add a slash to the path that they are given. */
static bool is_at(const struct http_route *route, const struct http_request *request)
{
    struct slice path = request->path;
    if (path.size > 1 && path.data[path.size - 1] == '/')
        path.size--;
    return slice_equals(path, slice_of_text(route->path));
}

static const struct http_route *find_route(const struct http_service *service,
                                           const struct http_request *request)
{
    for (size_t i = 0; i < service->route_count; i++) {
        const struct http_route *row = &service->routes[i];
        if (is_at(row, request) && slice_equals(request->method, slice_of_text(row->method)))
            return row;
    }
    return NULL;
}

static void refuse_unrouted(const struct http_service *service, struct http_call *call)
{
    struct buffer allowed = {0};
    for (size_t i = 0; i < service->route_count; i++)
        if (is_at(&service->routes[i], call->request))
            buffer_printf(&allowed, "%s%s", allowed.size > 0 ? ", " : "",
                          service->routes[i].method);
    if (allowed.size == 0) {
        http_refuse(call, HTTP_NOT_FOUND, "there is nothing at this path");
        return;
    }
    http_begin(call, HTTP_METHOD_NOT_ALLOWED);
    http_put_header(call, "Allow", buffer_slice(&allowed));
    http_end_with_text(call, "this path doesn't take that method");
    buffer_free(&allowed);
}

static size_t find_body_limit(const void *service, const struct http_request *request)
{
    const struct http_route *route = find_route(service, request);
    return route && route->body_max_bytes > 0 ? route->body_max_bytes : HTTP_BODY_MAX_BYTES;
}

static bool is_waiting(const struct connection *connection)
{
    return connection->task || login_is_pending(&connection->login);
}

static struct http_call begin_answer(struct connection *connection)
{
    struct http_call call = call_of(connection);
    connection->transport->is_closing |= !call.request->keeps_alive;
    set_timer(connection, IDLE_TIMEOUT_MS);
    return call;
}

static void end_answer(struct connection *connection, const struct http_call *call)
{
    login_end(&connection->login);
    connection->task = call->task;
    if (call->task) {
        call->task->session = &connection->session;
        connection->transport->is_closing = false;
        set_timer(connection, TASK_TIMEOUT_MS);
        return;
    }
    connection->successor = call->successor;
    connection->has_answered = true;
    http_parser_free(connection->parser);
    connection->parser = NULL;
    transport_resume(connection->transport);
}

void http_task_wake(struct http_task *task)
{
    struct connection *connection = connection_of(task->session);
    struct http_call call = begin_answer(connection);
    task->finish(task, &call);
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

/* A login lasts for one answer, so none is ever reviewed. */
static void log_in(struct connection *connection)
{
    static const struct login_calls calls = {"HTTP", on_verdict, NULL};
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
    const struct http_route *route = find_route(connection->service, request);
    if (route && route->access != HTTP_FOR_ANYONE &&
        !(route->has_own_proof && route->has_own_proof(route->context, request))) {
        connection->route = route;
        log_in(connection);
        return;
    }
    struct http_call call = begin_answer(connection);
    if (route)
        route->handle(route->context, &call);
    else
        refuse_unrouted(connection->service, &call);
    end_answer(connection, &call);
}

static void read_request(struct connection *connection, struct reader *input)
{
    if (!connection->parser) {
        connection->parser = http_parser_new(find_body_limit, connection->service);
        if (connection->has_answered)
            set_timer(connection, REQUEST_TIMEOUT_MS);
    }
    struct error error;
    enum http_parse_result result = http_parse(connection->parser, input, &error);
    if (result == HTTP_PARSED) {
        answer(connection);
    } else if (result == HTTP_FAILED) {
        fail(connection, error.code, error.message);
    } else if (result == HTTP_AWAITS_CONTINUE) {
        struct http_call call = call_of(connection);
        http_begin(&call, HTTP_CONTINUE);
        http_end_interim(&call);
    }
}

static size_t receive(struct session *session, struct slice bytes)
{
    struct connection *connection = connection_of(session);
    struct transport *transport = connection->transport;
    struct reader input = reader_of(bytes);
    while (!connection->successor && input.left > 0 && !transport->is_closing &&
           !is_waiting(connection)) {
        if (output_size(&transport->output) > BACKLOG_MAX_BYTES) {
            transport->is_paused = transport->wants_sent_calls = true;
            break;
        }
        read_request(connection, &input);
    }
    if (is_waiting(connection))
        transport->is_paused = true;
    size_t used = bytes.size - input.left;
    if (connection->successor)
        used += connection->successor->calls->receive(connection->successor, read_rest(&input));
    return used;
}

static void on_sent(struct session *session)
{
    struct connection *connection = connection_of(session);
    struct transport *transport = connection->transport;
    if (connection->successor) {
        connection->successor->calls->on_sent(connection->successor);
    } else if (output_size(&transport->output) <= BACKLOG_MAX_BYTES) {
        transport->is_paused = transport->wants_sent_calls = false;
        transport_touch(transport);
    }
}

static void on_timer(struct session *session)
{
    struct connection *connection = connection_of(session);
    if (connection->successor)
        connection->successor->calls->on_timer(connection->successor);
    else if (login_is_pending(&connection->login))
        login_time_out(&connection->login);
    else if (connection->task)
        http_task_wake(connection->task);
    else if (connection->parser && !connection->transport->is_closing)
        fail(connection, HTTP_REQUEST_TIMEOUT, "the request took too long");
    else
        end(connection);
}

static void on_stop(struct session *session)
{
    struct connection *connection = connection_of(session);
    if (connection->successor)
        connection->successor->calls->on_stop(connection->successor);
    else
        end(connection);
}

static void free_session(struct session *session)
{
    struct connection *connection = connection_of(session);
    if (connection->successor)
        connection->successor->calls->free(connection->successor);
    if (connection->task)
        connection->task->finish(connection->task, NULL);
    login_end(&connection->login);
    http_parser_free(connection->parser);
    free(connection);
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
