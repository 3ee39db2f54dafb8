#include "stomp/subscribing.h"

#include "base/random.h"
#include "broker/access.h"
#include "stomp/durable.h"
#include "stomp/fields.h"
#include "stomp/inbox.h"
#include "stomp/queues.h"
#include "stomp/subscription.h"

enum {
    PRIVATE_RANDOM_BYTES = 22
};

static bool read_ack_mode(const struct stomp_call *call, enum ack_mode *mode)
{
    static const struct slice names[] = {
        [ACK_AUTO] = SLICE_INIT("auto"),
        [ACK_CUMULATIVE] = SLICE_INIT("client"),
        [ACK_INDIVIDUAL] = SLICE_INIT("client-individual"),
    };
    const struct slice *name = stomp_header(call->frame, SLICE("ack"));
    for (*mode = ACK_AUTO; *mode <= ACK_INDIVIDUAL; ++*mode)
        if (!name || slice_equals(*name, names[*mode]))
            return true;
    return stomp_refuse_header(call, SLICE("ack"), "auto, client or client-individual");
}

/* In JMS, a blank selector is none. */
static bool read_selector(const struct stomp_call *call, struct slice *text)
{
    *text = stomp_text(call, SLICE("selector"));
    while (text->size > 0 && text->data[text->size - 1] == ' ')
        text->size--;
    if (text->size == 0)
        return true;
    struct selector *selector = selector_new(*text, call->error);
    bool is_valid = selector != NULL;
    selector_free(selector);
    if (is_valid)
        return true;
    call->error->code = STOMP_INVALID_HEADER;
    return error_wrap(call->error, "invalid selector");
}

static bool read_terms(const struct stomp_call *call, struct subscription_terms *terms)
{
    const struct slice *id = stomp_header(call->frame, SLICE("id"));
    terms->has_id = id != NULL;
    terms->id = id ? *id : terms->destination->text;
    terms->options.group = stomp_text(call, SLICE("group"));
    if (terms->options.group.size > UINT8_MAX)
        return stomp_refuse_header(call, SLICE("group"), "up to 255 bytes");
    return read_ack_mode(call, &terms->ack_mode) &&
           stomp_read_number(call, SLICE("activemq.prefetchSize"), &terms->prefetch) &&
           stomp_read_number(call, SLICE("prefetch-count"), &terms->prefetch) &&
           stomp_read_integer(call, SLICE("x-priority"), &terms->priority) &&
           stomp_read_number(call, SLICE("x-consumer-timeout"), &terms->timeout_ms) &&
           stomp_read_stream_start(call, &terms->options.start) &&
           read_selector(call, &terms->options.selector);
}

/* Going on without the replay or the sharing that was asked for would mislead. */
static bool check_stream_headers(const struct stomp_call *call, bool is_stream)
{
    static const struct slice names[] = {SLICE_INIT("start-from"), SLICE_INIT("x-stream-offset"),
                                         SLICE_INIT("group")};
    for (size_t i = 0; i < COUNT_OF(names) && !is_stream; i++)
        if (stomp_header(call->frame, names[i]))
            return error_set_code(call->error, STOMP_INVALID_HEADER,
                                  "%.*s is for /store/ destinations and other streams",
                                  SLICE_ARGS(names[i]));
    return true;
}

/* RabbitMQ's headers for a queue that is not to last. */
static struct queue *open_work_queue(const struct stomp_call *call,
                                     const struct stomp_destination *destination)
{
    struct queue_declaration declaration = {.name = destination->key, .is_durable = true};
    bool is_exclusive = false;
    if (!stomp_read_flag(call, SLICE("durable"), &declaration.is_durable) ||
        !stomp_read_flag(call, SLICE("auto-delete"), &declaration.is_auto_delete) ||
        !stomp_read_flag(call, SLICE("exclusive"), &is_exclusive))
        return NULL;
    declaration.owner = is_exclusive ? &call->connection->client : NULL;
    return stomp_open_queue(call, declaration, TYPE_AS_ASKED);
}

/* A queue of the subscriber's own, bound to the exchange. */
static struct queue *open_bound_queue(const struct stomp_call *call,
                                      struct subscription_terms *terms)
{
    struct client *client = &call->connection->client;
    const struct stomp_destination *destination = terms->destination;
    struct durable_identity identity;
    if (!access_to_key(client, RIGHT_READ, destination->exchange, destination->key, call->error) ||
        !client_find_exchange(client, destination->exchange, call->error) ||
        !durable_identity_read(call, destination->text, &identity))
        return NULL;

    /* Checked now, or a refusal would leave a durable queue behind that keeps filling. */
    const struct queue *existing = vhost_find_queue(client->vhost, identity.queue_name);
    if (!check_stream_headers(call, existing ? existing->stream != NULL
                                             : slice_equals(stomp_text(call, SLICE("x-queue-type")),
                                                            SLICE("stream"))))
        return NULL;

    bool is_private = identity.queue_name.size == 0;
    char private_name[sizeof SUBSCRIPTION_QUEUE_PREFIX + PRIVATE_RANDOM_BYTES] =
        SUBSCRIPTION_QUEUE_PREFIX;
    if (is_private)
        random_fill_name(private_name + strlen(SUBSCRIPTION_QUEUE_PREFIX), PRIVATE_RANDOM_BYTES);
    struct queue_declaration declaration = {
        .name = is_private ? slice_of_text(private_name) : identity.queue_name,
        .is_durable = identity.kind != NOT_DURABLE,
        .is_auto_delete = identity.kind == NOT_DURABLE,
        .owner = is_private ? client : NULL,
    };
    if (!access_to_queue(client, RIGHT_WRITE, declaration.name, call->error) ||
        !access_to_queue(client, RIGHT_READ, declaration.name, call->error))
        return NULL;
    struct queue *queue = stomp_open_queue(call, declaration, TYPE_FOR_SUBSCRIPTION);
    struct binding_request binding = {
        .source = destination->exchange, .leads_to_queue = true, .key = destination->key};
    if (!queue)
        return NULL;
    binding.destination = queue->name;
    store_group_begin(call->connection->broker->store, 0);
    bool is_bound = client_bind(client, &binding, call->error);
    if (is_bound && identity.kind == DURABLE_BY_NAMES)
        durable_drop_other_bindings(queue, destination);
    store_group_end(call->connection->broker->store);

    terms->discards = stomp_text(call, SLICE("x-queue-name")).size == 0;
    terms->may_drop =
        is_private && destination->pattern == PATTERN_EVENTS && terms->ack_mode == ACK_AUTO;
    return is_bound ? queue : NULL;
}

static struct queue *find_queue(const struct stomp_call *call, struct subscription_terms *terms)
{
    const struct stomp_destination *destination = terms->destination;
    /* Before the queue is made, so that a refusal leaves none behind. */
    bool names_queue = destination->exchange.size == 0 && !pattern_is_inbox(destination->pattern);
    if (names_queue &&
        !access_to_queue(&call->connection->client, RIGHT_READ, destination->key, call->error))
        return NULL;
    switch (destination->pattern) {
    case PATTERN_QUEUE:
        return open_work_queue(call, destination);
    case PATTERN_STORE:
        return stomp_open_durable_queue(call, destination);
    case PATTERN_EVENTS:
    case PATTERN_EXCHANGE:
        return open_bound_queue(call, terms);
    case PATTERN_COMMAND:
    case PATTERN_QUERY:
        return stomp_open_queue(
            call, (struct queue_declaration){.name = destination->key, .is_auto_delete = true},
            TYPE_AS_ASKED);
    case PATTERN_TEMP_QUEUE:
    case PATTERN_REPLY:
        terms->discards = true;
        return stomp_open_inbox(call, destination);
    case PATTERN_EXISTING_QUEUE:
        return client_find_queue(&call->connection->client, destination->key, call->error);
    default:
        error_format(call->error, STOMP_INVALID_DESTINATION, "'%.*s' is only for sending to",
                     SLICE_ARGS(destination->text));
        return NULL;
    }
}

bool stomp_on_subscribe(const struct stomp_call *call)
{
    struct stomp_connection *connection = call->connection;
    struct slice text;
    struct stomp_destination destination;
    struct subscription_terms terms = {.destination = &destination};
    if (!stomp_require(call, SLICE("destination"), &text) ||
        !destination_parse(&destination, text, connection->service->config->default_pattern,
                           call->error) ||
        !read_terms(call, &terms))
        return false;

    /* It takes over from the one that naming this /temp-queue/ in `reply-to` has made. */
    struct subscription *earlier = map_get(&connection->subscriptions_by_id, text);
    if (earlier && earlier->is_implicit)
        subscription_end(earlier);
    struct queue *queue = subscription_check_id(call, terms.id) ? find_queue(call, &terms) : NULL;
    if (!queue || !client_find_queue(&connection->client, queue->name, call->error) ||
        !check_stream_headers(call, queue->stream != NULL))
        return false;
    if (queue->stream)
        terms.discards = terms.options.group.size == 0;
    return subscription_start(call, queue, &terms);
}

bool stomp_review_subscriptions(const struct stomp_connection *connection, struct error *error)
{
    list_for_each(link, &connection->subscriptions) {
        const struct subscription *subscription = CONTAINER_OF(link, struct subscription, link);
        const struct queue *queue = subscription->consumer.queue;
        struct stomp_destination destination;
        if (!destination_parse(&destination, subscription->destination,
                               connection->service->config->default_pattern, error) ||
            (queue && !access_to_consume(&connection->client, queue, error)) ||
            (destination.exchange.size > 0 &&
             !access_to_key(&connection->client, RIGHT_READ, destination.exchange, destination.key,
                            error)))
            return false;
    }
    return true;
}

bool stomp_on_unsubscribe(const struct stomp_call *call)
{
    struct stomp_connection *connection = call->connection;
    bool goes_by_destination =
        !stomp_header(call->frame, SLICE("id")) && stomp_header(call->frame, SLICE("destination"));
    struct slice id;
    if (!stomp_require(call, goes_by_destination ? SLICE("destination") : SLICE("id"), &id))
        return false;
    struct subscription *subscription = map_get(&connection->subscriptions_by_id, id);
    struct durable_identity identity;
    if (!durable_identity_read(
            call, subscription ? subscription->destination : stomp_text(call, SLICE("destination")),
            &identity))
        return false;

    const struct queue *durable =
        identity.kind != NOT_DURABLE
            ? vhost_find_queue(connection->client.vhost, identity.queue_name)
            : NULL;
    if (!subscription && !durable)
        return error_set_code(call->error, STOMP_BAD_SUBSCRIPTION,
                              "there is no subscription '%.*s'", SLICE_ARGS(id));
    /* `x-queue-name` can name any queue, but only one that a topic feeds is a subscription. */
    bool must_delete = durable && !list_is_empty(&durable->destination.bindings);
    if (subscription)
        subscription_end(subscription);
    if (!must_delete)
        return true;
    uint64_t message_count;
    bool ok = client_delete_queue(&connection->client, identity.queue_name, false, false,
                                  &message_count, call->error);
    stomp_require_commit(connection, connection->broker->definitions_position);
    return ok;
}
