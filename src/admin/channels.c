#include "admin/connections.h"
#include "admin/consumers.h"
#include "admin/endpoints.h"

static void put_connection_details(struct buffer *json, const struct roster_connection *entry)
{
    struct connection_facts facts = connections_describe(entry);
    json_put_opening(json, "connection_details", '{');
    json_put_string(json, "name", roster_name(entry));
    connections_put_peer(json, &facts);
    put_u8(json, '}');
}

static void put_message_stats(struct buffer *json, const struct channel_facts *facts)
{
    json_put_opening(json, "message_stats", '{');
    json_put_number(json, "publish", facts->published_count);
    json_put_number(json, "deliver_get", facts->delivered_count);
    json_put_number(json, "ack", facts->acked_count);
    put_u8(json, '}');
}

static void put_members(struct buffer *json, const struct roster_channel *channel)
{
    const struct roster_connection *entry = channel->connection;
    struct channel_facts facts;
    entry->calls->describe_channel(channel, &facts);
    json_put_text(json, "name", channel->name);
    json_put_number(json, "number", channel->number);
    json_put_string(json, "vhost", entry->vhost->name);
    connections_put_owner(json, entry);
    json_put_string(json, "user_who_performed_action", entry->user->name);
    json_put_text(json, "state", facts.is_closing ? "closing" : "running");
    json_put_flag(json, "confirm", facts.is_confirming);
    json_put_flag(json, "transactional", facts.is_transactional);
    json_put_number(json, "prefetch_count", facts.prefetch);
    json_put_number(json, "global_prefetch_count", facts.shared_prefetch);
    json_put_number(json, "consumer_count", channel->consumers->count);
    json_put_number(json, "messages_unacknowledged", facts.unacked_count);
    json_put_number(json, "messages_unconfirmed", facts.unconfirmed_count);
    json_put_number(json, "messages_uncommitted", facts.uncommitted_message_count);
    json_put_number(json, "acks_uncommitted", facts.uncommitted_ack_count);
    put_connection_details(json, entry);
    put_message_stats(json, &facts);
}

static struct label label_of(void *const path[])
{
    const struct roster_channel *channel = path[AT_CHANNEL];
    return (struct label){channel->connection->vhost->name, slice_of_text(channel->name)};
}

static void put_item(struct buffer *json, void *const path[])
{
    json_put_opening(json, NULL, '{');
    put_members(json, path[AT_CHANNEL]);
    put_u8(json, '}');
}

static const struct collection channels = {
    .levels = {walk_roster_vhosts, walk_connections, walk_channels},
    .label = label_of,
    .put = put_item,
    .is_shown = connections_is_shown,
};

static void list(struct api_call *call)
{
    listing_answer_with(call, &channels);
}

static void list_of_connection(struct api_call *call)
{
    const struct roster_connection *entry = connections_find(call, call->names[0]);
    if (!entry)
        return;
    call->names[AT_GROUP] = entry->vhost->name;
    call->names[AT_CONNECTION] = roster_name(entry);
    call->name_count = AT_CHANNEL;
    listing_answer_with(call, &channels);
}

static void get(struct api_call *call)
{
    struct reader name = reader_of(call->names[0]);
    const struct roster_connection *entry =
        connections_find(call, slice_trim(read_until(&name, SLICE("(")), SLICE(" ")));
    if (!entry)
        return;
    const struct roster_channel *channel = map_get(&entry->channels, call->names[0]);
    if (!channel) {
        api_not_found(call);
        return;
    }
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    put_members(&json, channel);
    consumers_put_of_channel(&json, channel);
    put_u8(&json, '}');
    api_answer(call, &json);
}

const struct endpoint channels_endpoints[] = {
    {"GET", "/api/channels", list, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/vhosts/{vhost}/channels", list, .access = HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/connections/{name}/channels", list_of_connection, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/channels/{name}", get, .access = HTTP_FOR_MANAGERS},
    {0},
};
