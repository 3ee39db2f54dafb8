#include "keycloak/webhook.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "broker/access.h"
#include "broker/event_exchange.h"
#include "http/response.h"
#include "keycloak/senders.h"

#define SIGNATURE_HEADER "X-Keycloak-Signature"

enum {
    BODY_MAX_BYTES = MIB
};

/* An event between its request and its answer. */
struct post {
    struct http_task task;
    struct waiter waiter;
    struct inlet *inlet;
    struct event event;
    enum inlet_result result;
    log_position position; /* to be on disk before the answer, once the event is in */
    struct error error;
};

/* A sender that gives Basic credentials too is judged by those, unless we have a secret. */
static bool is_signed(void *context, const struct http_request *request)
{
    const struct inlet *inlet = context;
    return http_only_header(request, SIGNATURE_HEADER) &&
           (inlet->config->webhook_secret[0] || !http_only_header(request, "Authorization"));
}

static bool check_signature(const char *secret, const struct http_request *request,
                            struct error *error)
{
    if (!secret[0])
        return error_set(error, "a signature can't be checked: keycloak.webhook_secret is not set");
    struct slice given = *http_only_header(request, SIGNATURE_HEADER);
    uint8_t right[EVP_MAX_MD_SIZE];
    uint8_t claimed[EVP_MAX_MD_SIZE];
    unsigned right_size = 0;
    size_t claimed_size = 0;
    char *hex = memory_format("%.*s", SLICE_ARGS(given));
    bool is_right = HMAC(EVP_sha256(), secret, (int)strlen(secret), request->body.data,
                         request->body.size, right, &right_size) &&
                    OPENSSL_hexstr2buf_ex(claimed, sizeof claimed, &claimed_size, hex, '\0') &&
                    claimed_size == right_size && CRYPTO_memcmp(claimed, right, right_size) == 0;
    free(hex);
    return is_right || error_set(error, SIGNATURE_HEADER " is not the hex HMAC-SHA256 of the body "
                                                         "under keycloak.webhook_secret");
}

static bool admit_signer(const struct inlet *inlet, struct http_call *call)
{
    struct error error;
    if (check_signature(inlet->config->webhook_secret, call->request, &error))
        return true;
    struct audit_event audit = {
        .name = "login_refused", .protocol = "HTTP", .peer = call->transport->peer};
    logger_audit(inlet->broker->logger, LOGGER_WARN, &audit, "%s", error.message);
    http_refuse(call, HTTP_UNAUTHORIZED, error.message);
    return false;
}

/* Without a message, it asks about the exchange alone. */
static bool admit_user(const struct inlet *inlet, struct http_call *call,
                       const struct message *message)
{
    struct client client;
    struct error error;
    client_init(&client, inlet->client.vhost, call->login);
    bool may = message
                   ? access_to_publish(&client, message, &error)
                   : login_visit(call->login, client.vhost->name, &error) &&
                         access_to_exchange(&client, RIGHT_WRITE, SLICE(EVENT_EXCHANGE), &error);
    if (!may)
        http_refuse(call, HTTP_FORBIDDEN, error.message);
    return may;
}

static bool read_event(const struct inlet *inlet, struct http_call *call, struct event *event)
{
    struct buffer realm = {0};
    struct error error;
    http_put_parameter(&realm, call->request, "realm");
    bool is_event =
        senders_read_event(event, call->request->body, buffer_slice(&realm), inlet->config, &error);
    buffer_free(&realm);
    if (is_event)
        return true;
    error_prefix(&error, "the body is not a Keycloak event");
    log_warn(inlet->broker->logger, "refused a webhook from %s: %s", call->transport->peer,
             error.message);
    http_refuse(call, HTTP_BAD_REQUEST, error.message);
    return false;
}

static bool is_in(const struct post *post)
{
    return post->result == INLET_TAKEN || post->result == INLET_PASSED;
}

static bool is_safe(const struct post *post)
{
    return is_in(post) && broker_has_committed(post->inlet->broker, post->position);
}

/* Returns false while the answer has to wait. A repeat waits too, since its original may not be on
 * disk yet. */
static bool advance(struct post *post)
{
    struct broker *broker = post->inlet->broker;
    if (is_in(post))
        return true;
    post->result = inlet_take(post->inlet, &post->event, FROM_WEBHOOK, &post->waiter, &post->error);
    if (!is_in(post))
        return post->result != INLET_BUSY;
    waiter_cancel(&post->waiter);
    post->position = store_sync_all(broker->store);
    if (!is_safe(post))
        broker_await_commit(broker, &post->waiter, post->position);
    return is_safe(post);
}

static void answer(struct post *post, struct http_call *call)
{
    bool is_thin = store_is_thin(post->inlet->broker->store);
    if (is_safe(post) && !is_thin) {
        http_begin(call, HTTP_OK);
        http_end(call, "application/json",
                 post->result == INLET_TAKEN ? SLICE("{\"taken\":true}")
                                             : SLICE("{\"taken\":false}"));
        return;
    }
    if (is_in(post) || post->result == INLET_BUSY)
        error_format(&post->error, 0,
                     is_thin ? "too few nodes are in sync" : "the disk is too slow");
    error_prefix(&post->error, "the event is not on disk; send it again");
    http_begin(call, HTTP_UNAVAILABLE);
    http_put_header(call, "Retry-After", SLICE("1"));
    http_end_with_text(call, post->error.message);
}

static void finish(struct http_task *task, struct http_call *call)
{
    struct post *post = CONTAINER_OF(task, struct post, task);
    if (call)
        answer(post, call);
    waiter_cancel(&post->waiter);
    event_free(&post->event);
    free(post);
}

static void on_woken(struct waiter *waiter)
{
    struct post *post = CONTAINER_OF(waiter, struct post, waiter);
    if (advance(post))
        http_task_wake(&post->task);
}

static void handle(void *context, struct http_call *call)
{
    struct inlet *inlet = context;
    struct event event = {0};
    if (!(call->login ? admit_user(inlet, call, NULL) : admit_signer(inlet, call)) ||
        !read_event(inlet, call, &event) ||
        (call->login && !admit_user(inlet, call, event.message))) {
        event_free(&event);
        return;
    }
    struct post *post = memory_alloc(sizeof *post);
    *post =
        (struct post){.task.finish = finish, .inlet = inlet, .event = event, .result = INLET_BUSY};
    waiter_init(&post->waiter, on_woken);
    if (advance(post))
        finish(&post->task, call);
    else
        call->task = &post->task;
}

struct http_route webhook_route(struct inlet *inlet)
{
    return (struct http_route){
        .method = "POST",
        .path = "/api/keycloak/events",
        .handle = handle,
        .context = inlet,
        .access = HTTP_FOR_USERS,
        .has_own_proof = is_signed,
        .body_max_bytes = BODY_MAX_BYTES,
    };
}
