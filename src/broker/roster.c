#include "broker/roster.h"

#include <inttypes.h>

#include "broker/client.h"
#include "message/table.h"

static struct roster *roster_of(const struct roster_connection *entry)
{
    return &entry->client->vhost->broker->roster;
}

void roster_put_table(struct buffer *kept, struct slice table)
{
    size_t room = ROSTER_TABLE_MAX_BYTES;
    struct reader entries = reader_of(table);
    struct slice name;
    struct field field;
    for (const uint8_t *start = entries.next; table_next(&entries, &name, &field);
         start = entries.next) {
        size_t size = (size_t)(entries.next - start);
        if (size <= room) {
            put_bytes(kept, slice_of(start, size));
            room -= size;
        }
    }
}

void roster_set_properties(struct roster *roster, struct roster_connection *entry,
                           struct slice table)
{
    struct buffer kept = {0};
    roster_put_table(&kept, table);
    struct roster_properties *properties = map_get(&roster->properties, buffer_slice(&kept));
    if (!properties) {
        properties = memory_zalloc(sizeof *properties + kept.size);
        properties->table = slice_copy_to(&(uint8_t *){properties->bytes}, buffer_slice(&kept));
        map_put(&roster->properties, properties->table, properties);
    }
    properties->references++;
    entry->properties = properties;
    buffer_free(&kept);
}

static void unref_properties(struct roster *roster, struct roster_properties *properties)
{
    if (!properties || --properties->references > 0)
        return;
    map_remove(&roster->properties, properties->table);
    free(properties);
}

/* The addresses of a connection that was reset can come again before its session has noticed. */
static char *unique_name(const struct roster *roster, struct slice name)
{
    return map_get(&roster->all.connections, name)
               ? memory_format("%.*s #%" PRIu64, SLICE_ARGS(name), roster->opened_connection_count)
               : memory_format("%.*s", SLICE_ARGS(name));
}

static struct roster_group *join_group(struct map *groups, struct slice name,
                                       struct roster_connection *entry)
{
    struct roster_group *group = map_get(groups, name);
    if (!group) {
        group = memory_zalloc(sizeof *group + name.size);
        group->name = slice_copy_to(&(uint8_t *){(uint8_t *)(group + 1)}, name);
        map_put(groups, group->name, group);
    }
    map_put(&group->connections, roster_name(entry), entry);
    return group;
}

static void leave_group(struct map *groups, struct roster_group *group,
                        const struct roster_connection *entry)
{
    map_remove(&group->connections, roster_name(entry));
    if (group->connections.count > 0)
        return;
    map_remove(groups, group->name);
    free(group);
}

void roster_join(struct roster_connection *entry, const struct roster_calls *calls,
                 const struct client *client, struct slice name)
{
    entry->calls = calls;
    entry->client = client;
    entry->connected_ms = client->vhost->broker->clock->wall_ms;
    struct roster *roster = roster_of(entry);
    roster->opened_connection_count++;
    entry->name = unique_name(roster, name);
    map_put(&roster->all.connections, roster_name(entry), entry);
    entry->vhost = join_group(&roster->vhosts, client->vhost->name, entry);
    entry->user = join_group(&roster->users, client->login->user->name, entry);
}

void roster_leave(struct roster *roster, struct roster_connection *entry)
{
    assert(entry->channels.count == 0);
    if (entry->client) {
        map_remove(&roster->all.connections, roster_name(entry));
        leave_group(&roster->vhosts, entry->vhost, entry);
        leave_group(&roster->users, entry->user, entry);
    }
    unref_properties(roster, entry->properties);
    free(entry->name);
    *entry = (struct roster_connection){0};
}

static void add_to_groups(const struct roster_connection *entry, int channels, int consumers)
{
    struct roster_group *const groups[] = {&roster_of(entry)->all, entry->vhost, entry->user};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        groups[i]->channel_count += (uint64_t)channels;
        groups[i]->consumer_count += (uint64_t)consumers;
    }
}

void roster_add_channel(struct roster_connection *entry, struct roster_channel *channel,
                        uint16_t number, const struct map *consumers)
{
    char *name = memory_format("%s (%u)", entry->name, number);
    *channel = (struct roster_channel){entry, consumers, number, name};
    map_put(&entry->channels, slice_of_text(name), channel);
    roster_of(entry)->opened_channel_count++;
    add_to_groups(entry, 1, 0);
}

void roster_remove_channel(struct roster_channel *channel)
{
    map_remove(&channel->connection->channels, slice_of_text(channel->name));
    add_to_groups(channel->connection, -1, 0);
    free(channel->name);
}

void roster_count_consumer(const struct roster_channel *channel, int change)
{
    channel->connection->consumer_count += (uint64_t)change;
    add_to_groups(channel->connection, 0, change);
}

const struct roster_group *roster_find_group(const struct map *groups, struct slice name)
{
    static const struct roster_group empty;
    const struct roster_group *group = map_get(groups, name);
    return group ? group : &empty;
}
