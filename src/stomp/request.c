#include "stomp/request.h"

#include <inttypes.h>

#include "base/random.h"
#include "broker/access.h"
#include "message/properties.h"
#include "message/table.h"
#include "stomp/fields.h"
#include "stomp/inbox.h"
#include "stomp/sending.h"

#define ADDRESS_PREFIX "amq.rpc-"

enum {
    ADDRESS_RANDOM_BYTES = 22
};

struct stomp_request {
    struct reply_address address;
    char name[sizeof ADDRESS_PREFIX + ADDRESS_RANDOM_BYTES];
    struct stomp_connection *connection;
    struct list link; /* while it is pending */
    struct timer timer;
    uint64_t timeout_ms;
    uint64_t started_ns;
    bool is_query;
    bool has_correlation_id;
    struct slice correlation_id;
    struct slice reply_exchange;
    struct slice reply_key;
    uint8_t bytes[];
};

/* A query's answer keeps the responder's properties, and a command's only its headers. */
static void put_answer_properties(struct buffer *out, const struct stomp_request *request,
                                  struct slice answered, const char *failure)
{
    struct property_values values;
    properties_read(answered, &values);
    values.flags &= request->is_query ? (uint16_t)~property_flag(PROPERTY_CORRELATION_ID)
                                      : property_flag(PROPERTY_HEADERS);
    struct field reported;
    bool has_failed = failure || table_find(properties_get(answered, PROPERTY_HEADERS),
                                            SLICE("rpc-error"), &reported);

    struct buffer headers = {0};
    table_put_string(&headers, "executed", has_failed ? SLICE("false") : SLICE("true"));
    /* Taken away, or the responder could choose where it goes, with the caller's rights. */
    table_put_name(&headers, SLICE("CC"), 'V');
    table_put_name(&headers, SLICE("BCC"), 'V');
    if (failure)
        table_put_string(&headers, "rpc-error", slice_of_text(failure));
    if (request->correlation_id.size > UINT8_MAX)
        table_put_string(&headers, "correlation-id", request->correlation_id);
    else if (request->has_correlation_id)
        property_values_set(&values, PROPERTY_CORRELATION_ID, request->correlation_id);

    struct buffer kept = {0};
    properties_put(&kept, &values);
    properties_put_with_headers(out, buffer_slice(&kept), buffer_slice(&headers));
    buffer_free(&kept);
    buffer_free(&headers);
}

static void count(const struct stomp_request *request, enum operation_status status)
{
    struct operation_figures *figures =
        &request->connection->service->operations[OPERATION_REQUEST];
    figures->counts[status]++;
    histogram_add(&figures->durations, clock_now_ns() - request->started_ns);
}

/* With the responder's `answer`, or else with a `failure`. */
static void conclude(struct stomp_request *request, const struct message *answer,
                     const char *failure, struct publication *publication)
{
    count(request, answer ? OPERATION_SUCCEEDED : OPERATION_FAILED);
    struct buffer properties = {0};
    put_answer_properties(&properties, request, answer ? message_properties(answer) : SLICE("\0\0"),
                          failure);
    struct slice body = answer && request->is_query ? message_body(answer) : SLICE("");
    struct message *message = message_new(request->reply_exchange, request->reply_key,
                                          buffer_slice(&properties), body.size);
    struct stomp_connection *connection = request->connection;
    stomp_request_free(request);
    buffer_free(&properties);

    struct error error;
    if (!message) {
        error_format(&error, STOMP_LIMIT_REACHED, "no memory for an answer of %zu bytes",
                     body.size);
        stomp_connection_fail_soon(connection, &error);
        return;
    }
    slice_copy_to(&(uint8_t *){message_body_space(message)}, body);
    message->persistent = properties_are_persistent(message_properties(message));
    if (!access_to_publish(&connection->client, message, &error) ||
        !client_publish(&connection->client, message, publication, &error))
        stomp_connection_fail_soon(connection, &error);
    message_unref(message);
}

static void on_answer(struct reply_address *address, struct message *answer,
                      struct publication *publication)
{
    conclude(CONTAINER_OF(address, struct stomp_request, address), answer, NULL, publication);
}

static void on_timeout(struct timer *timer)
{
    struct stomp_request *request = CONTAINER_OF(timer, struct stomp_request, timer);
    login_audit(&request->connection->login, LOGGER_INFO, "rpc_timeout",
                "a request got no answer within %" PRIu64 " ms", request->timeout_ms);
    conclude(request, NULL, "timeout", &(struct publication){0});
}

static bool prepare_reply_to(const struct stomp_call *call, struct stomp_destination *reply_to)
{
    struct slice text;
    if (!stomp_require(call, SLICE("reply-to"), &text) ||
        !destination_parse(reply_to, text, call->connection->service->config->default_pattern,
                           call->error))
        return false;
    if (pattern_is_request(reply_to->pattern) || reply_to->pattern == PATTERN_REPLY_QUEUE)
        return stomp_refuse_header(call, SLICE("reply-to"), "/reply/NAME or /temp-queue/NAME");
    /* The answer is published in the name of whoever asked. */
    return access_to_key(&call->connection->client, RIGHT_WRITE, reply_to->exchange, reply_to->key,
                         call->error) &&
           (!pattern_is_inbox(reply_to->pattern) || stomp_open_reply_inbox(call, reply_to)) &&
           stomp_prepare_destination(call, reply_to, &reply_to->key);
}

struct stomp_request *stomp_request_new(const struct stomp_call *call, enum pattern pattern,
                                        struct sending_terms *terms)
{
    uint64_t cap_ms = call->connection->service->config->rpc_timeout_s * 1000;
    uint64_t timeout_ms = 0;
    struct stomp_destination reply_to;
    if (!stomp_read_number(call, SLICE("timeout"), &timeout_ms) ||
        !prepare_reply_to(call, &reply_to))
        return NULL;

    struct slice correlation_id = stomp_text(call, SLICE("correlation-id"));
    struct stomp_request *request = memory_alloc(sizeof *request + correlation_id.size +
                                                 reply_to.exchange.size + reply_to.key.size);
    *request = (struct stomp_request){
        .address = {on_answer},
        .name = ADDRESS_PREFIX,
        .connection = call->connection,
        .timer.fire = on_timeout,
        .timeout_ms = timeout_ms > 0 ? MIN(timeout_ms, cap_ms) : cap_ms,
        .started_ns = clock_now_ns(),
        .is_query = pattern == PATTERN_QUERY,
        .has_correlation_id = stomp_header(call->frame, SLICE("correlation-id")) != NULL,
    };
    random_fill_name(request->name + strlen(ADDRESS_PREFIX), ADDRESS_RANDOM_BYTES);
    list_init(&request->link);
    uint8_t *cursor = request->bytes;
    request->correlation_id = slice_copy_to(&cursor, correlation_id);
    request->reply_exchange = slice_copy_to(&cursor, reply_to.exchange);
    request->reply_key = slice_copy_to(&cursor, reply_to.key);
    /* Not persistent: nobody waits for a request across a restart. */
    *terms = (struct sending_terms){
        .reply_to = slice_of_text(request->name),
        .is_request = true,
        .lifetime_ms = request->timeout_ms,
    };
    return request;
}

bool stomp_request_start(struct stomp_request *request, struct slice queue_name)
{
    struct stomp_connection *connection = request->connection;
    struct stomp_service *service = connection->service;
    struct vhost *vhost = connection->client.vhost;
    const struct queue *queue = vhost_find_queue(vhost, queue_name);
    bool has_responder = queue && queue->consumer_count > 0;
    if (!has_responder || service->pending_request_count >= service->config->rpc_max_pending) {
        conclude(request, NULL, has_responder ? "too many pending" : "no responder",
                 &(struct publication){0});
        return false;
    }
    service->pending_request_count++;
    list_append(&connection->requests, &request->link);
    map_put(&vhost->reply_addresses, slice_of_text(request->name), &request->address);
    timer_start(&connection->broker->timers, &request->timer,
                connection->broker->clock->now_ms + request->timeout_ms + 1);
    return true;
}

void stomp_request_free(struct stomp_request *request)
{
    struct stomp_connection *connection = request->connection;
    if (list_is_linked(&request->link)) {
        connection->service->pending_request_count--;
        list_remove(&request->link);
        map_remove(&connection->client.vhost->reply_addresses, slice_of_text(request->name));
        timer_stop(&connection->broker->timers, &request->timer);
    }
    free(request);
}

void stomp_requests_end(struct stomp_connection *connection)
{
    list_for_each(link, &connection->requests)
        stomp_request_free(CONTAINER_OF(link, struct stomp_request, link));
}
