#include "admin/consumers.h"

#include "admin/connections.h"
#include "admin/endpoints.h"
#include "admin/table_json.h"
#include "broker/cursor.h"
#include "broker/rules.h"

/* NULL for a subscription whose queue was just deleted. */
static const struct queue *source_of(const struct consumer *consumer)
{
    const struct queue *queue = consumer->queue;
    return queue && queue->cursor ? queue->cursor->stream->queue : queue;
}

/* Whoever knows the whole name of a queue for direct replies can send to it. */
static struct slice shown_name(const struct queue *queue)
{
    return is_reply_queue_name(queue->name) ? SLICE(REPLY_QUEUE_NAME) : queue->name;
}

static struct consumer_facts describe(const struct consumer *consumer)
{
    struct consumer_facts facts;
    consumer->calls->describe(consumer, &facts);
    return facts;
}

static const char *activity_of(const struct consumer *consumer)
{
    const struct rules *rules = consumer->queue->rules;
    if (consumer->is_on_standby)
        return "waiting";
    return rules && rules->terms.has_single_active_consumer ? "single_active" : "up";
}

static void put_channel(struct buffer *json, const struct roster_channel *channel)
{
    json_put_opening(json, "channel_details", '{');
    struct connection_facts facts = {0};
    if (channel) {
        facts = connections_describe(channel->connection);
        json_put_text(json, "name", channel->name);
        json_put_number(json, "number", channel->number);
        json_put_string(json, "connection_name", roster_name(channel->connection));
        connections_put_peer(json, &facts);
        connections_put_owner(json, channel->connection);
    }
    put_u8(json, '}');
    json_put_text(json, "protocol", facts.protocol);
}

/* Returns false if there is nothing to show. */
static bool put_consumer(struct buffer *json, const struct consumer *consumer)
{
    const struct queue *queue = source_of(consumer);
    if (!queue || !consumer->calls->describe)
        return false;
    struct consumer_facts facts = describe(consumer);
    json_put_opening(json, NULL, '{');
    json_put_string(json, "consumer_tag", facts.tag);
    json_put_opening(json, "queue", '{');
    json_put_string(json, "name", shown_name(queue));
    json_put_string(json, "vhost", queue->vhost->name);
    put_u8(json, '}');
    put_channel(json, facts.channel);
    if (facts.destination.size > 0)
        json_put_string(json, "destination", facts.destination);
    else
        json_put_text(json, "destination", NULL);
    json_put_flag(json, "ack_required", facts.needs_ack);
    json_put_flag(json, "exclusive", consumer->is_exclusive);
    json_put_flag(json, "active", !consumer->is_on_standby);
    json_put_text(json, "activity_status", activity_of(consumer));
    json_put_number(json, "prefetch_count", facts.prefetch);
    json_put_number(json, "messages_unacknowledged", facts.unacked_count);
    json_put_number(json, "consumer_timeout", facts.timeout_ms);
    json_put_table(json, "arguments", facts.arguments);
    put_u8(json, '}');
    return true;
}

/* Returns how much room is left. */
static size_t put_each(struct buffer *json, const struct list *consumers, size_t room)
{
    for (struct list *link = consumers->next; link != consumers && room > 0; link = link->next)
        room -= put_consumer(json, CONTAINER_OF(link, struct consumer, link));
    return room;
}

void consumers_put_of_queue(struct buffer *json, const struct queue *queue)
{
    json_put_opening(json, "consumer_details", '[');
    size_t room = put_each(json, &queue->consumers, CONSUMER_DETAILS_MAX);
    const struct list *cursors = queue->stream ? &queue->stream->cursors : NULL;
    for (struct list *link = cursors ? cursors->next : NULL; link != cursors && room > 0;
         link = link->next)
        room = put_each(json, &CONTAINER_OF(link, struct cursor, link)->queue->consumers, room);
    put_u8(json, ']');
}

void consumers_put_of_channel(struct buffer *json, const struct roster_channel *channel)
{
    json_put_opening(json, "consumer_details", '[');
    size_t room = CONSUMER_DETAILS_MAX;
    const struct consumer *consumer;
    for (size_t at = 0; room > 0 && (consumer = map_next(channel->consumers, &at));)
        room -= put_consumer(json, consumer);
    put_u8(json, ']');
}

static const struct map *walk_consumers(const void *parent)
{
    const struct roster_channel *channel = parent;
    return channel->consumers;
}

static struct label label_of(void *const path[])
{
    const struct queue *queue = source_of(path[AT_CONSUMER]);
    return (struct label){queue->vhost->name, shown_name(queue)};
}

static void put_item(struct buffer *json, void *const path[])
{
    put_consumer(json, path[AT_CONSUMER]);
}

static bool is_shown(const struct login *login, void *const path[])
{
    return source_of(path[AT_CONSUMER]) && connections_is_shown(login, path);
}

static bool is_shown_for_stomp(const struct login *login, void *const path[])
{
    return is_shown(login, path) && describe(path[AT_CONSUMER]).destination.size > 0;
}

static bool is_shown_for_amqp(const struct login *login, void *const path[])
{
    return is_shown(login, path) && describe(path[AT_CONSUMER]).destination.size == 0;
}

static void put_order(struct buffer *key, void *const path[])
{
    const struct roster_channel *channel = path[AT_CHANNEL];
    put_bytes(key, slice_of_text(channel->name));
    put_bytes(key, describe(path[AT_CONSUMER]).tag);
}

#define CONSUMERS(filter)                                                                \
    {                                                                                    \
        .levels = {walk_roster_vhosts, walk_connections, walk_channels, walk_consumers}, \
        .label = label_of, .put = put_item, .is_shown = (filter), .put_order = put_order \
    }

static void list(struct api_call *call)
{
    static const struct {
        const char *protocol;
        struct collection collection;
    } choices[] = {
        {"", CONSUMERS(is_shown)},
        {"amqp", CONSUMERS(is_shown_for_amqp)},
        {"stomp", CONSUMERS(is_shown_for_stomp)},
    };
    struct buffer protocol = {0};
    http_put_parameter(&protocol, call->http->request, "protocol");
    size_t i = 0;
    while (i < COUNT_OF(choices) && !slice_spells(buffer_slice(&protocol), choices[i].protocol))
        i++;
    if (i < COUNT_OF(choices))
        listing_answer_with(call, &choices[i].collection);
    else
        api_refuse(call, HTTP_BAD_REQUEST, "protocol is '%.*s'; use amqp or stomp",
                   SLICE_ARGS(buffer_slice(&protocol)));
    buffer_free(&protocol);
}

const struct endpoint consumers_endpoints[] = {
    {"GET", "/api/consumers", list, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/consumers/{vhost}", list, .access = HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_MONITORS},
    {0},
};
