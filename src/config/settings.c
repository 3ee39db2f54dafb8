#include "config/settings.h"

#include <stdlib.h>

#include "base/memory.h"
#include "config/config.h"
#include "config/text.h"

#define SECOND_MS UINT64_C(1000)
#define DAY_MS (86400 * SECOND_MS)

#define FIELD(member) .offset = offsetof(struct config, member)
#define CHILDREN(rows) .children = (rows), .child_count = COUNT_OF(rows)
#define SECTION(rows) .type = SETTING_SECTION, CHILDREN(rows)
/* NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name */
#define LIST(member, item, rows)                               \
    .type = SETTING_LIST, FIELD(member.items), CHILDREN(rows), \
    .count_offset = offsetof(struct config, member.count), .item_size = sizeof(item)
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
static const struct setting database[] = {
    {"data_dir", "The directory for messages and definitions.",
     SETTING_PATH, FIELD(database.data_dir),
     .default_text = "./data", .min = 1, .max = 4000},
    {"wal_segment_size", "The size of one segment of the log.",
     SETTING_SIZE, FIELD(database.wal_segment_size_bytes),
     .default_text = "256MiB", .min = MIB, .max = 2 * GIB},
    {"wal_segment_count", "How many segments the log may have before a warning is logged.",
     SETTING_NUMBER, FIELD(database.wal_segment_count),
     .default_text = "64", .min = 1, .max = 1000000},
    {"auto_snapshot_after_ops", "Take a checkpoint after this many changes to definitions.",
     SETTING_NUMBER, FIELD(database.auto_snapshot_after_ops),
     .default_text = "10000", .min = 1, .max = 1000000000},
};

static const struct setting listener[] = {
    {"name", "What logs and errors call the listener.",
     SETTING_NAME, offsetof(struct listener_config, name),
     .default_item_text = "amqp", .min = 1, .max = 255, .is_unique = true},
    {"host", "The address to listen on.",
     SETTING_HOST, offsetof(struct listener_config, host),
     .default_text = "0.0.0.0", .min = 1, .max = 253},
    {"port", "The TCP port to listen on.",
     SETTING_NUMBER, offsetof(struct listener_config, port),
     .default_item_text = "5672", .min = 1, .max = UINT16_MAX},
};

static const struct setting vhost[] = {
    {"name", "A virtual host to create at start, if it is missing.",
     SETTING_NAME, offsetof(struct vhost_config, name),
     .default_item_text = "/", .min = 1, .max = 255, .is_unique = true},
};

static const struct setting heartbeat[] = {
    {"server_interval", "The heartbeat interval proposed to clients; 0 proposes none.",
     SETTING_DURATION, FIELD(heartbeat.server_interval_ms),
     .default_text = "30s", .max = UINT16_MAX * SECOND_MS, .in_whole_seconds = true},
    {"timeout", "How long a client that accepts that interval may stay silent.",
     SETTING_DURATION, FIELD(heartbeat.timeout_ms),
     .default_text = "60s", .min = SECOND_MS, .max = 7 * DAY_MS},
};

static const struct setting amqp[] = {
    {"max_message_size", "The largest body that a client may publish.",
     SETTING_SIZE, FIELD(amqp.max_message_size_bytes),
     .default_text = "128MiB", .min = 1, .max = GIB},
};

static const char *const log_levels[] = {
    [LOGGER_TRACE] = "trace", [LOGGER_DEBUG] = "debug", [LOGGER_INFO] = "info",
    [LOGGER_WARN] = "warn", [LOGGER_ERROR] = "error", NULL,
};
static const char *const log_formats[] = {[LOGGER_JSON] = "json", [LOGGER_PLAIN] = "plain", NULL};

static const struct setting logs[] = {
    {"level", "The least severe level that is logged.",
     SETTING_CHOICE, FIELD(logs.level), .default_text = "info", .choices = log_levels},
    {"format", "One JSON object to a line, or text for people.",
     SETTING_CHOICE, FIELD(logs.format), .default_text = "json", .choices = log_formats},
};

static const struct setting sections[] = {
    {"database", "Where and how data is stored.", SECTION(database)},
    {"listeners", "Where AMQP clients connect.",
     LIST(listeners, struct listener_config, listener), .min = 1, .max = 64},
    {"vhosts", "Virtual hosts.",
     LIST(vhosts, struct vhost_config, vhost), .min = 1, .max = 10000},
    {"heartbeat", "How dead AMQP connections are noticed.", SECTION(heartbeat)},
    {"amqp", "Limits on AMQP clients.", SECTION(amqp)},
    {"logs", "What is logged, and how.", SECTION(logs)},
};
/* clang-format on */

const struct setting settings_root = {.name = "", SECTION(sections)};

const struct setting *setting_find_child(const struct setting *parent, struct slice key)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        if (config_text_is(key, parent->children[i].name))
            return &parent->children[i];
    }
    return NULL;
}

/* With memcpy, because each list's pointer has a type of its own. */
struct setting_items setting_get_items(const struct setting *list, const void *record)
{
    struct setting_items items;
    memcpy(&items.first, (const uint8_t *)record + list->offset, sizeof items.first);
    memcpy(&items.count, (const uint8_t *)record + list->count_offset, sizeof items.count);
    return items;
}

static void free_children(const struct setting *parent, void *record)
{
    for (size_t i = 0; i < parent->child_count; i++)
        setting_free_value(&parent->children[i], record);
}

struct setting_items setting_reset_items(const struct setting *list, void *record, size_t count)
{
    struct setting_items old = setting_get_items(list, record);
    for (size_t i = 0; i < old.count; i++)
        free_children(list, old.first + i * list->item_size);
    free(old.first);

    struct setting_items items = {count > 0 ? memory_zalloc(count * list->item_size) : NULL, count};
    memcpy((uint8_t *)record + list->offset, &items.first, sizeof items.first);
    memcpy((uint8_t *)record + list->count_offset, &items.count, sizeof items.count);
    return items;
}

void setting_free_value(const struct setting *setting, void *record)
{
    switch (setting->type) {
    case SETTING_SECTION:
        free_children(setting, record);
        break;
    case SETTING_LIST:
        setting_reset_items(setting, record, 0);
        break;
    case SETTING_NAME:
    case SETTING_PATH:
    case SETTING_HOST:
        free(*(char **)((uint8_t *)record + setting->offset));
        break;
    case SETTING_NUMBER:
    case SETTING_SIZE:
    case SETTING_DURATION:
    case SETTING_CHOICE:
        break;
    }
}
