/* Where a message would go, and why. It takes the way that broker/publish.c does, with the same
 * routers, but notes each exchange that it passes. Then it asks those about their bindings. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "admin/bindings.h"
#include "admin/endpoints.h"
#include "admin/exchanges.h"
#include "broker/limits.h"
#include "broker/refusal.h"
#include "message/directions.h"
#include "message/properties.h"

enum {
    QUEUES_MAX = 1000,
    BINDINGS_MAX = 500,
    NOTES_MAX = 50,
    BINDINGS_MAX_BYTES = 512 * KIB,
    /* For the bindings that match, and again for the others. Asking one costs about the product of
     * its size and the message's, in words of 8 bytes. */
    WORK_MAX = 200000,
    WORK_OF_ASKING = 64,
};

struct key {
    struct slice text;
    const char *header; /* NULL for the routing key */
};

DEFINE_DEQUE(keys, struct key);

struct explanation {
    struct vhost *vhost;
    struct routing *routing;
    struct inquiry inquiry;
    struct keys keys;
    struct destinations passed; /* the exchanges, in order */
    uint64_t binding_count;     /* of those */
    size_t work;

    struct buffer bindings;
    size_t listed_count;
    struct buffer notes;
    size_t note_count;
};

__attribute__((format(printf, 2, 3))) static void note(struct explanation *explanation,
                                                       const char *format, ...)
{
    if (++explanation->note_count > NOTES_MAX)
        return;
    char text[ERROR_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_put_text(&explanation->notes, NULL, text);
}

static void gather_keys(struct keys *keys, const struct message *message)
{
    static const char *const headers[] = {"CC", "BCC"};
    keys_push(keys, (struct key){message_routing_key(message), NULL});
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        struct reader items = directions_keys(message, headers[i]);
        for (struct slice key; directions_next_key(&items, &key);)
            keys_push(keys, (struct key){key, headers[i]});
    }
}

static size_t count_heeded_keys(const struct explanation *explanation,
                                const struct exchange *exchange)
{
    return exchange->router->heeds_key ? keys_count(&explanation->keys) : 1;
}

static bool has_room(const struct explanation *explanation)
{
    return explanation->listed_count < BINDINGS_MAX &&
           explanation->bindings.size < BINDINGS_MAX_BYTES && explanation->work < WORK_MAX;
}

static void list_binding(struct explanation *explanation, struct binding_request binding,
                         bool matches, struct slice reason)
{
    struct buffer *json = &explanation->bindings;
    json_put_opening(json, NULL, '{');
    binding_put_members(json, &binding);
    json_put_flag(json, "matches", matches);
    json_put_string(json, "reason", reason);
    put_u8(json, '}');
    explanation->listed_count++;
}

static void pass_default_exchange(struct explanation *explanation)
{
    for (size_t i = 0; i < keys_count(&explanation->keys); i++) {
        struct slice name = keys_at(&explanation->keys, i)->text;
        struct queue *queue = map_get(&explanation->vhost->queues, name);
        if (!queue) {
            note(
                explanation,
                "The default exchange takes a key as a queue's name, and no queue is named '%.*s'.",
                SLICE_ARGS(name));
        } else if (queue->destination.reached_by != explanation->routing->serial) {
            routing_reach(explanation->routing, &queue->destination);
            explanation->binding_count++;
            if (has_room(explanation))
                list_binding(explanation, binding_describe_implicit(queue), true,
                             SLICE("the default exchange takes a key as a queue's name"));
        }
    }
}

static void pass_to_alternate(struct explanation *explanation, const struct exchange *exchange)
{
    struct exchange *alternate = map_get(&explanation->vhost->exchanges, exchange->alternate);
    const char *why =
        list_is_empty(&exchange->bindings) ? "has no bindings" : "has no binding that matches";
    if (exchange->alternate.size == 0)
        note(explanation, "Exchange '%.*s' %s, and no alternate exchange.",
             SLICE_ARGS(exchange->name), why);
    else
        note(explanation, "Exchange '%.*s' %s, so it turns to its alternate exchange '%.*s'%s.",
             SLICE_ARGS(exchange->name), why, SLICE_ARGS(exchange->alternate),
             alternate ? "" : ", which doesn't exist");
    if (alternate && exchange->alternate.size > 0)
        routing_reach(explanation->routing, &alternate->destination);
}

static void pass_exchange(struct explanation *explanation, struct exchange *exchange)
{
    const struct message *message = explanation->inquiry.message;
    uint64_t match_count = explanation->routing->match_count;
    destinations_push(&explanation->passed, &exchange->destination);
    explanation->binding_count += exchange->bindings_by_identity.count;
    if (exchange->waiting_room && directions_delay_ms(message) > 0)
        note(explanation,
             "Exchange '%.*s' keeps the message for %" PRIu64
             " ms, and routes it by the bindings that it has then.",
             SLICE_ARGS(exchange->name), directions_delay_ms(message));
    for (size_t i = 0; i < count_heeded_keys(explanation, exchange); i++)
        exchange->router->route(exchange, message, keys_at(&explanation->keys, i)->text,
                                explanation->routing);
    if (explanation->routing->match_count == match_count)
        pass_to_alternate(explanation, exchange);
}

/* NULL stands for the default exchange. */
static void follow(struct explanation *explanation, struct exchange *entrance)
{
    struct routing *routing = explanation->routing;
    routing_begin(routing);
    if (entrance)
        routing_reach(routing, &entrance->destination);
    else
        pass_default_exchange(explanation);
    while (destinations_count(&routing->exchanges) > 0)
        pass_exchange(explanation, exchange_of(destinations_pop_first(&routing->exchanges)));
}

/* The routing key comes last, so that its words are the ones that stay after a miss. */
static bool ask(struct explanation *explanation, const struct binding *binding)
{
    struct inquiry *inquiry = &explanation->inquiry;
    size_t key_count = count_heeded_keys(explanation, binding->source);
    explanation->work += key_count * WORK_OF_ASKING +
                         binding->identity_size * message_body_offset(inquiry->message) / 64;
    for (size_t i = key_count; i-- > 0;) {
        const struct key *key = keys_at(&explanation->keys, i);
        inquiry->key = key->text;
        inquiry->words.size = 0;
        if (key->header)
            buffer_printf(&inquiry->words, "through %s: ", key->header);
        if (binding->source->router->explain(binding, inquiry))
            return true;
    }
    if (key_count > 1)
        buffer_printf(&inquiry->words, "; nor does a key in CC or BCC match");
    return false;
}

static void list_if(struct explanation *explanation, const struct binding *binding, bool matches)
{
    explanation->work++;
    if (binding->source->destination.reached_by == explanation->routing->serial &&
        ask(explanation, binding) == matches)
        list_binding(explanation, binding_describe(binding), matches,
                     buffer_slice(&explanation->inquiry.words));
}

/* They are sought from their far ends, since an exchange may have very many that don't match. */
static void list_matches(struct explanation *explanation, const struct destinations *reached)
{
    for (size_t i = 0; i < destinations_count(reached) && has_room(explanation); i++) {
        const struct list *all = &(*destinations_at(reached, i))->bindings;
        for (struct list *link = all->next; link != all && has_room(explanation); link = link->next)
            list_if(explanation, CONTAINER_OF(link, struct binding, destination_link), true);
    }
}

static void list_misses(struct explanation *explanation)
{
    explanation->work = 0;
    for (size_t i = 0; i < destinations_count(&explanation->passed); i++) {
        const struct list *all = &exchange_of(*destinations_at(&explanation->passed, i))->bindings;
        for (struct list *link = all->next; link != all && has_room(explanation); link = link->next)
            list_if(explanation, CONTAINER_OF(link, struct binding, source_link), false);
    }
}

/* A queue that the message is routed to may still not take it. */
static bool takes(struct explanation *explanation, const struct queue *queue)
{
    const struct message *message = explanation->inquiry.message;
    const struct rules *rules = queue->rules;
    if (rules && rules->filter && !rules->filter->accepts(rules->filter, message)) {
        note(explanation, "Queue '%.*s' is reached, but its selector turns the message away.",
             SLICE_ARGS(queue->name));
        return false;
    }
    if (rules && directions_delay_ms(message) == 0 && limits_would_refuse(rules, 1, 0)) {
        note(explanation, "Queue '%.*s' is reached, but it is full and rejects new messages.",
             SLICE_ARGS(queue->name));
        return false;
    }
    return true;
}

static void put_queues(struct buffer *json, struct explanation *explanation)
{
    const struct destinations *queues = &explanation->routing->queues;
    size_t count = destinations_count(queues);
    json_put_opening(json, "queues", '[');
    for (size_t i = 0; i < MIN(count, QUEUES_MAX); i++)
        if (takes(explanation, queue_of(*destinations_at(queues, i))))
            json_put_string(json, NULL, queue_of(*destinations_at(queues, i))->name);
    put_u8(json, ']');
    json_put_flag(json, "routed", count > 0);
    if (count > QUEUES_MAX)
        note(explanation, "The message reaches %zu queues, of which the first %d are shown.", count,
             QUEUES_MAX);
    if (count == 0)
        note(explanation, "The message reaches no queue. It is dropped, or returned if it is "
                          "published as mandatory.");
}

static void put_explanation(struct buffer *json, struct explanation *explanation,
                            struct exchange *entrance)
{
    uint64_t delay_ms = directions_delay_ms(explanation->inquiry.message);
    if (entrance && entrance->is_internal)
        note(explanation,
             "Exchange '%.*s' is internal: clients can't publish to it. This is the way of a "
             "message that another exchange passes to it.",
             SLICE_ARGS(entrance->name));
    if (delay_ms > 0)
        note(explanation, "With its x-delay, the message enters its queues after %" PRIu64 " ms.",
             delay_ms);
    follow(explanation, entrance);
    list_matches(explanation, &explanation->passed);
    list_matches(explanation, &explanation->routing->queues);
    list_misses(explanation);
    if (explanation->listed_count < explanation->binding_count)
        note(explanation,
             "Of the %" PRIu64 " bindings on its way, %zu are shown, first those that match.",
             explanation->binding_count, explanation->listed_count);

    json_put_opening(json, NULL, '{');
    put_queues(json, explanation);
    json_put_opening(json, "bindings", '[');
    put_bytes(json, buffer_slice(&explanation->bindings));
    put_u8(json, ']');
    json_put_number(json, "binding_count", explanation->binding_count);
    json_put_opening(json, "notes", '[');
    put_bytes(json, buffer_slice(&explanation->notes));
    if (explanation->note_count > NOTES_MAX)
        buffer_printf(json, ",\"And %zu more.\"", explanation->note_count - NOTES_MAX);
    put_bytes(json, SLICE("]}"));
}

/* NULL if the body is wrong. Of the properties, only these three can decide a route. */
static struct message *read_message(struct fields *fields)
{
    struct buffer headers = {0};
    struct buffer properties = {0};
    struct property_values values = {0};
    uint8_t timestamp[sizeof(uint64_t)];
    struct slice key = fields_text(fields, "routing_key", "", UINT8_MAX);
    fields_table(fields, "headers", &headers);
    property_values_set(&values, PROPERTY_HEADERS, buffer_slice(&headers));
    property_values_set(&values, PROPERTY_MESSAGE_ID,
                        fields_text(fields, "message_id", "", UINT8_MAX));
    property_values_set(&values, PROPERTY_CORRELATION_ID,
                        fields_text(fields, "correlation_id", "", UINT8_MAX));
    set_be64(timestamp, (uint64_t)fields_integer(fields, "timestamp", 0, 0, INT64_MAX));
    if (fields_find(fields, "timestamp"))
        property_values_set(&values, PROPERTY_TIMESTAMP, slice_of(timestamp, sizeof timestamp));
    properties_put(&properties, &values);
    struct message *message =
        !fields->failed && directions_check(buffer_slice(&properties), &fields->error)
            ? memory_check(message_new(SLICE(""), key, buffer_slice(&properties), 0))
            : NULL;
    buffer_free(&properties);
    buffer_free(&headers);
    return message;
}

static void explain(struct api_call *call)
{
    struct slice name = exchange_name_in_path(call->names[1]);
    struct exchange *entrance = map_get(&call->vhost->exchanges, name);
    if (!entrance && name.size > 0) {
        api_refuse(call, HTTP_NOT_FOUND, "no " RESOURCE_FORMAT,
                   RESOURCE_ARGS("exchange", name, call->vhost));
        return;
    }
    struct fields fields = {.object = call->body};
    struct message *message = read_message(&fields);
    if (!message) {
        api_refuse_for(call, &fields.error);
        return;
    }
    struct explanation explanation = {
        .vhost = call->vhost, .routing = &call->broker->routing, .inquiry.message = message};
    struct buffer json = {0};
    gather_keys(&explanation.keys, message);
    put_explanation(&json, &explanation, entrance);
    api_answer(call, &json);
    keys_free(&explanation.keys);
    destinations_free(&explanation.passed);
    buffer_free(&explanation.inquiry.words);
    buffer_free(&explanation.bindings);
    buffer_free(&explanation.notes);
    message_unref(message);
}

const struct endpoint explain_endpoints[] = {
    {"POST", "/api/exchanges/{vhost}/{name}/explain", explain, HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_OVERSEES | ENDPOINT_READS_JSON},
    {0},
};
