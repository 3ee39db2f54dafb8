#include "config/listing.h"

#include "base/map.h"
#include "base/memory.h"
#include "config/value.h"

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
    else if (setting->type == SETTING_MAP)
        put_bytes(out, SLICE("{}"));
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
        if (list->type == SETTING_MAP)
            buffer_printf(&listing->key, ".%s",
                          setting_item_name(items.first + i * list->item_size));
        else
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
        size_t outer_size = setting_enter_key(&listing->key, setting);
        if (setting->type == SETTING_SECTION)
            list_children(listing, setting, record);
        else if (setting->children)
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
        /* Here, what was refused belongs to a STOMP that is off. */
        if (!(origin->is_refused && origin->key) && !map_get(&listing.origins, address))
            map_put(&listing.origins, address, origin);
    }
    list_children(&listing, &settings_root, draft->config);
    if (draft->config->acl.file_path[0])
        list_children(&listing, &settings_of_acl, draft->config);
    map_free(&listing.origins);
    buffer_free(&listing.key);
}
