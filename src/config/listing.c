#include "config/listing.h"

#include "base/map.h"
#include "base/memory.h"
#include "config/value.h"

/* Appends to the key, and returns the size to cut it back to. */
static size_t enter(struct buffer *key, const char *name)
{
    size_t outer_size = key->size;
    buffer_printf(key, "%s%s", outer_size > 0 ? "." : "", name);
    return outer_size;
}

struct listing {
    struct buffer *out;
    struct buffer key;
    struct map origins; /* the latest of each field, by its address */
};

static void put_line(struct listing *listing, const struct setting *setting, const void *record)
{
    const void *field = (const uint8_t *)record + setting->offset;
    const struct config_origin *origin = map_get(&listing->origins, slice_of(&field, sizeof field));
    struct buffer *out = listing->out;
    buffer_printf(out, "%.*s = ", SLICE_ARGS(buffer_slice(&listing->key)));
    if (setting->type == SETTING_LIST)
        put_bytes(out, SLICE("[]"));
    else if (setting_is_secret(setting) && **(char *const *)field)
        put_bytes(out, SLICE("(hidden)"));
    else
        setting_put_value(out, setting, record);

    put_bytes(out, SLICE("  # "));
    logger_put_escaped(out, slice_of_text(origin->key ? origin->place.source : "default"),
                       LOGGER_PLAIN);
    if (origin->place.line > 0)
        buffer_printf(out, ":%zu", origin->place.line);
    if (origin->key && !slice_equals(slice_of_text(origin->key), buffer_slice(&listing->key)))
        buffer_printf(out, ", as %s", origin->key);
    put_u8(out, '\n');
}

static void list_children(struct listing *listing, const struct setting *parent,
                          const void *record);

static void list_items(struct listing *listing, const struct setting *list, const void *record)
{
    struct setting_items items = setting_get_items(list, record);
    size_t outer_size = listing->key.size;
    if (items.count == 0)
        put_line(listing, list, record);
    for (size_t i = 0; i < items.count; i++) {
        buffer_printf(&listing->key, "[%zu]", i);
        if (list->is_plain)
            put_line(listing, list->children, items.first + i * list->item_size);
        else
            list_children(listing, list, items.first + i * list->item_size);
        listing->key.size = outer_size;
    }
}

static void list_children(struct listing *listing, const struct setting *parent, const void *record)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct setting *setting = &parent->children[i];
        if (setting->is_alias)
            continue;
        size_t outer_size = enter(&listing->key, setting->name);
        if (setting->type == SETTING_SECTION)
            list_children(listing, setting, record);
        else if (setting->type == SETTING_LIST)
            list_items(listing, setting, record);
        else
            put_line(listing, setting, record);
        listing->key.size = outer_size;
    }
}

void config_put_listing(struct buffer *out, const struct config_draft *draft)
{
    struct listing listing = {.out = out};
    for (size_t i = config_origins_count(&draft->origins); i > 0; i--) {
        struct config_origin *origin = config_origins_at(&draft->origins, i - 1);
        struct slice address = slice_of(&origin->field, sizeof origin->field);
        if (!map_get(&listing.origins, address))
            map_put(&listing.origins, address, origin);
    }
    list_children(&listing, &settings_root, draft->config);
    if (draft->config->acl.file_path[0])
        list_children(&listing, &settings_of_acl, draft->config);
    map_free(&listing.origins);
    buffer_free(&listing.key);
}

struct comparison {
    struct buffer *out;
    struct buffer key;
};

static void compare_children(struct comparison *comparison, const struct setting *parent,
                             const void *a, const void *b);

static void compare(struct comparison *comparison, const struct setting *setting, const void *a,
                    const void *b)
{
    bool differs = false;
    if (setting->type == SETTING_SECTION) {
        compare_children(comparison, setting, a, b);
    } else if (setting->type == SETTING_LIST) {
        struct setting_items items[] = {setting_get_items(setting, a),
                                        setting_get_items(setting, b)};
        differs = items[0].count != items[1].count;
        for (size_t i = 0, outer_size = comparison->key.size; !differs && i < items[0].count; i++) {
            buffer_printf(&comparison->key, "[%zu]", i);
            compare_children(comparison, setting, items[0].first + i * setting->item_size,
                             items[1].first + i * setting->item_size);
            comparison->key.size = outer_size;
        }
    } else {
        differs = !setting_is_equal(setting, a, b);
    }
    if (differs)
        buffer_printf(comparison->out, "%s%.*s", comparison->out->size > 0 ? ", " : "",
                      SLICE_ARGS(buffer_slice(&comparison->key)));
}

static void compare_children(struct comparison *comparison, const struct setting *parent,
                             const void *a, const void *b)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct setting *setting = &parent->children[i];
        size_t outer_size =
            parent->is_plain ? comparison->key.size : enter(&comparison->key, setting->name);
        if (!setting->reloads && !setting->is_alias)
            compare(comparison, setting, a, b);
        comparison->key.size = outer_size;
    }
}

void config_put_restart_keys(struct buffer *out, const struct config *running,
                             const struct config *wanted)
{
    struct comparison comparison = {.out = out};
    compare_children(&comparison, &settings_root, running, wanted);
    buffer_free(&comparison.key);
}

static void put_default(struct buffer *out, const struct setting *setting)
{
    if (setting->default_text)
        buffer_printf(out, "`%s`", setting->default_text[0] ? setting->default_text : "\"\"");
    else if (setting->type == SETTING_LIST)
        put_bytes(out, setting->min > 0 ? SLICE("one item") : SLICE("`[]`"));
    else
        put_bytes(out, setting->may_be_unset ? SLICE("unset") : SLICE("required"));
}

static void put_rows(struct buffer *out, struct buffer *key, const struct setting *setting,
                     bool reloads)
{
    size_t outer_size = enter(key, setting->name);
    reloads |= setting->reloads;
    if (setting->type != SETTING_SECTION) {
        buffer_printf(out, "| `%.*s` | ", SLICE_ARGS(buffer_slice(key)));
        put_default(out, setting);
        put_bytes(out, SLICE(" | "));
        setting_put_allowed(out, setting);
        buffer_printf(out, " | %s | %s", reloads ? "yes" : "no", setting->help);
        if (setting->kubemq_variable)
            buffer_printf(out, " Also `%s`.", setting->kubemq_variable);
        put_bytes(out, SLICE(" |\n"));
    }
    if (setting->type == SETTING_LIST)
        put_bytes(key, SLICE("[]"));
    for (size_t i = 0; !setting->is_plain && i < setting->child_count; i++)
        put_rows(out, key, &setting->children[i], reloads);
    key->size = outer_size;
}

void config_put_reference(struct buffer *out)
{
    struct buffer key = {0};
    put_bytes(out, SLICE("# Settings\n\n"
                         "These are all the settings, as `stoatmq config reference` prints them.\n"
                         "[Configuration](configuration.md) says where and how to write them.\n"));
    for (size_t i = 0; i < settings_root.child_count; i++) {
        const struct setting *section = &settings_root.children[i];
        buffer_printf(out, "\n## %s\n\n", section->name);
        if (section->type == SETTING_SECTION)
            buffer_printf(out, "%s\n\n", section->help);
        put_bytes(
            out,
            SLICE("| Setting | Default | Allowed | Reloads | Meaning |\n|---|---|---|---|---|\n"));
        put_rows(out, &key, section, false);
    }
    buffer_free(&key);
}
