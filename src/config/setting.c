#include "config/setting.h"

#include <stdlib.h>

#include "base/memory.h"
#include "config/text.h"

const struct setting *setting_find_child(const struct setting *parent, struct slice key)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct setting *child = &parent->children[i];
        if (config_text_is_key(key, child->name) ||
            (child->kubemq_section && slice_spells(key, child->kubemq_section)))
            return child;
    }
    return NULL;
}

size_t setting_enter_key(struct buffer *key, const struct setting *setting)
{
    size_t outer_size = key->size;
    buffer_printf(key, "%s%s", outer_size > 0 ? "." : "", setting->name);
    return outer_size;
}

/* With memcpy, because each list's pointer has a type of its own. */
struct setting_items setting_get_items(const struct setting *list, const void *record)
{
    struct setting_items items;
    memcpy(&items.first, (const uint8_t *)record + list->offset, sizeof items.first);
    memcpy(&items.count, (const uint8_t *)record + list->count_offset, sizeof items.count);
    return items;
}

void setting_set_items(const struct setting *list, void *record, struct setting_items items)
{
    memcpy((uint8_t *)record + list->offset, &items.first, sizeof items.first);
    memcpy((uint8_t *)record + list->count_offset, &items.count, sizeof items.count);
}

void *setting_find_item(const struct setting *map, const void *record, struct slice name)
{
    struct setting_items items = setting_get_items(map, record);
    for (size_t i = 0; i < items.count; i++) {
        void *item = items.first + i * map->item_size;
        if (slice_equals(name, slice_of_text(setting_item_name(item))))
            return item;
    }
    return NULL;
}

static void free_children(const struct setting *parent, void *record)
{
    for (size_t i = 0; i < parent->child_count; i++)
        setting_free_value(&parent->children[i], record);
}

struct setting_items setting_reset_items(const struct setting *list, void *record, size_t count)
{
    struct setting_items old = setting_get_items(list, record);
    for (size_t i = 0; i < old.count; i++) {
        free_children(list, old.first + i * list->item_size);
        if (list->type == SETTING_MAP)
            free(setting_item_name(old.first + i * list->item_size));
    }
    free(old.first);

    struct setting_items items = {count > 0 ? memory_zalloc(count * list->item_size) : NULL, count};
    setting_set_items(list, record, items);
    return items;
}

void setting_free_value(const struct setting *setting, void *record)
{
    if (setting->type == SETTING_SECTION)
        free_children(setting, record);
    else if (setting->type == SETTING_LIST || setting->type == SETTING_MAP)
        setting_reset_items(setting, record, 0);
    else if (setting_is_text(setting))
        free(*(char **)((uint8_t *)record + setting->offset));
}
