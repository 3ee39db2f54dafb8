#include "config/draft.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "config/complaints.h"
#include "config/origins.h"
#include "config/value.h"

static void apply_entry(struct config_draft *draft, const struct setting *setting,
                        const struct config_entry *entry, void *record);

static void *field_of(const struct setting *setting, void *record)
{
    return (uint8_t *)record + setting->offset;
}

static void set_defaults(struct config_draft *draft, const struct setting *parent, void *record,
                         bool is_default_item)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct setting *setting = &parent->children[i];
        if (setting->type == SETTING_SECTION) {
            set_defaults(draft, setting, record, is_default_item);
        } else if (setting->is_needed) {
            if (setting_is_text(setting))
                *(char **)field_of(setting, record) = memory_strdup("");
            config_origins_push(&draft->origins,
                                (struct config_origin){.field = field_of(setting, record)});
        } else if (setting->type == SETTING_LIST || setting->type == SETTING_MAP) {
            struct setting_items items = setting_reset_items(setting, record, setting->min);
            config_origins_push(&draft->origins,
                                (struct config_origin){.field = field_of(setting, record)});
            if (items.count > 0)
                set_defaults(draft, setting, items.first, true);
        } else {
            const char *text = setting->default_text;
            if (!text && is_default_item)
                text = setting->default_item_text;
            struct config_origin origin = {
                .field = field_of(setting, record),
                .is_refused = text ? !setting_parse_value(setting, slice_of_text(text), record)
                                   : !setting->may_be_unset,
            };
            config_origins_push(&draft->origins, origin);
        }
    }
}

/* A list of KubeMQ's that only happens to be called like a map of ours. */
static bool is_namesake(const struct setting *setting, const struct config_entry *entry)
{
    return entry->may_be_foreign && setting->type == SETTING_MAP &&
           entry->value->kind == CONFIG_NODE_LIST;
}

/* An empty section is what is left when all its keys are commented out. */
static bool can_be_map(const struct config_node *node)
{
    return node->kind == CONFIG_NODE_MAP || node->kind == CONFIG_NODE_EMPTY;
}

/* `earlier` is the last entry of the same map with the same key, or all zeros. */
static void apply_unless_hidden(struct config_draft *draft, const struct setting *setting,
                                const struct config_entry *entry, void *record,
                                struct config_entry *earlier)
{
    if (earlier->value && earlier->layer == entry->layer)
        config_report_repeated(draft, entry, earlier);
    if (!earlier->value || entry->layer == 0)
        apply_entry(draft, setting, entry, record);
    *earlier = *entry;
}

static void apply_section(struct config_draft *draft, const struct setting *section,
                          const struct config_entry *map, void *record)
{
    if (!can_be_map(map->value)) {
        config_report_value(draft, section, map);
        return;
    }
    struct config_entry *seen = memory_zalloc(section->child_count * sizeof *seen);
    for (size_t i = 0; i < config_entries_count(&map->value->entries); i++) {
        const struct config_entry *entry = config_entries_at(&map->value->entries, i);
        const struct setting *setting = setting_find_child(section, entry->key);
        size_t outer_size = config_enter_key(draft, entry->key);
        if (setting && !is_namesake(setting, entry))
            apply_unless_hidden(draft, setting, entry, record, &seen[setting - section->children]);
        else
            config_report_unknown(draft, section, entry);
        draft->key.size = outer_size;
    }
    for (size_t i = 0; i < section->child_count; i++) {
        const struct setting *setting = &section->children[i];
        if (!seen[i].value && !setting->children && !setting->default_text &&
            !setting->may_be_unset && !setting->is_needed)
            config_report_missing(draft, setting, map->place);
    }
    free(seen);
}

static void check_unique(struct config_draft *draft, const struct setting *list,
                         const struct setting *setting, struct setting_items items)
{
    struct map fields_by_text = {0};
    for (size_t i = 0; i < items.count; i++) {
        char **field = field_of(setting, items.first + i * list->item_size);
        /* An item of a plain list keeps its default when it is refused. */
        if (!*field || (list->is_plain && config_draft_origin(draft, field)->is_refused))
            continue;
        char **taken = map_get(&fields_by_text, slice_of_text(*field));
        if (!taken) {
            map_put(&fields_by_text, slice_of_text(*field), field);
            continue;
        }
        const struct config_origin *origin = config_draft_origin(draft, field);
        struct buffer first = {0};
        config_put_origin(&first, config_draft_origin(draft, taken), "", origin->place);
        config_problem_add(draft->problems, origin->place,
                           "%s is \"%s\", as is %.*s; use a different one for each", origin->key,
                           *field, SLICE_ARGS(buffer_slice(&first)));
        buffer_free(&first);
    }
    map_free(&fields_by_text);
}

static struct config_origin origin_of(const struct config_draft *draft, const void *field,
                                      struct config_place place)
{
    return (struct config_origin){.field = field,
                                  .place = place,
                                  .key =
                                      memory_format("%.*s", SLICE_ARGS(buffer_slice(&draft->key)))};
}

static void apply_list(struct config_draft *draft, const struct setting *list,
                       const struct config_entry *entry, void *record)
{
    size_t count = config_entries_count(&entry->value->entries);
    struct config_origin origin = origin_of(draft, field_of(list, record), entry->place);
    origin.is_refused =
        entry->value->kind != CONFIG_NODE_LIST || count < list->min || count > list->max;
    config_origins_push(&draft->origins, origin);
    if (origin.is_refused) {
        config_report_value(draft, list, entry);
        return;
    }
    struct setting item_section = *list;
    item_section.type = SETTING_SECTION;

    struct setting_items items = setting_reset_items(list, record, count);
    size_t outer_size = draft->key.size;
    for (size_t i = 0; i < count; i++) {
        void *item = items.first + i * list->item_size;
        buffer_printf(&draft->key, "[%zu]", i);
        set_defaults(draft, list, item, list->is_plain);
        apply_entry(draft, list->is_plain ? list->children : &item_section,
                    config_entries_at(&entry->value->entries, i), item);
        draft->key.size = outer_size;
    }
    for (size_t i = 0; i < list->child_count; i++) {
        if (list->children[i].is_unique)
            check_unique(draft, list, &list->children[i], items);
    }
}

static void apply_list_in_text(struct config_draft *draft, const struct setting *list,
                               struct config_entry entry, void *record)
{
    struct config_tree tree = {0};
    entry.value = config_tree_add_list(&tree, entry.value->text, entry.place);
    apply_list(draft, list, &entry, record);
    config_tree_free(&tree);
}

/* Room for all is made at once, because origins point into the items. NULL after a problem. */
static uint8_t *add_named_item(struct config_draft *draft, const struct setting *map,
                               const struct config_entry *entry, void *record)
{
    struct setting_items items = setting_get_items(map, record);
    struct buffer complaint = {0};
    if (!map->names->allows(entry->key))
        buffer_printf(&complaint, "has a name that can't be used; use %s", map->names->allowed);
    else if (items.count == map->max)
        buffer_printf(&complaint, "is one too many; use at most %" PRIu64, map->max);
    if (complaint.size > 0) {
        config_report(draft, entry->place, &complaint);
        return NULL;
    }
    if (!items.first)
        items.first = memory_zalloc(map->max * map->item_size);
    uint8_t *item = items.first + items.count++ * map->item_size;
    setting_set_items(map, record, items);
    *(char **)item = memory_format("%.*s", SLICE_ARGS(entry->key));
    struct config_origin origin = origin_of(draft, item, entry->place);
    origin.is_refused = !map->is_plain && !can_be_map(entry->value);
    config_origins_push(&draft->origins, origin);
    set_defaults(draft, map, item, false);
    return item;
}

static void apply_map(struct config_draft *draft, const struct setting *map,
                      const struct config_entry *whole, void *record)
{
    if (!can_be_map(whole->value)) {
        config_report_value(draft, map, whole);
        return;
    }
    struct setting item_section = *map;
    item_section.type = SETTING_SECTION;
    struct config_entry *seen = memory_zalloc(map->max * sizeof *seen);
    for (size_t i = 0; i < config_entries_count(&whole->value->entries); i++) {
        const struct config_entry *entry = config_entries_at(&whole->value->entries, i);
        size_t outer_size = config_enter_key(draft, entry->key);
        uint8_t *item = setting_find_item(map, record, entry->key);
        if (!item)
            item = add_named_item(draft, map, entry, record);
        if (item) {
            size_t index = (size_t)(item - setting_get_items(map, record).first) / map->item_size;
            apply_unless_hidden(draft, map->is_plain ? map->children : &item_section, entry, item,
                                &seen[index]);
        }
        draft->key.size = outer_size;
    }
    free(seen);
}

static void apply_value(struct config_draft *draft, const struct setting *setting,
                        const struct config_entry *entry, void *record)
{
    struct config_origin origin = origin_of(draft, field_of(setting, record), entry->place);
    origin.is_refused = entry->value->kind != CONFIG_NODE_TEXT ||
                        !setting_parse_value(setting, entry->value->text, record);
    if (setting->is_form) {
        origin.form = setting;
        origin.amount_bytes = *(const uint64_t *)origin.field;
    }
    config_origins_push(&draft->origins, origin);
    if (origin.is_refused)
        config_report_value(draft, setting, entry);
}

static void apply_entry(struct config_draft *draft, const struct setting *setting,
                        const struct config_entry *entry, void *record)
{
    struct buffer *problems = draft->problems;
    if (setting_needs_stomp(setting))
        draft->problems = &draft->stomp_problems;
    if (setting->type == SETTING_SECTION)
        apply_section(draft, setting, entry, record);
    else if (setting->may_be_text && entry->value->kind == CONFIG_NODE_TEXT)
        apply_list_in_text(draft, setting, *entry, record);
    else if (setting->type == SETTING_LIST)
        apply_list(draft, setting, entry, record);
    else if (setting->type == SETTING_MAP)
        apply_map(draft, setting, entry, record);
    else
        apply_value(draft, setting, entry, record);
    draft->problems = problems;
}

void config_draft_init(struct config_draft *draft, struct config *config, struct buffer *problems)
{
    *draft = (struct config_draft){.config = config, .problems = problems};
    set_defaults(draft, &settings_root, config, false);
    set_defaults(draft, &settings_of_acl, config, false);
}

void config_draft_free(struct config_draft *draft)
{
    for (size_t i = 0; i < config_origins_count(&draft->origins); i++)
        free(config_origins_at(&draft->origins, i)->key);
    config_origins_free(&draft->origins);
    buffer_free(&draft->stomp_problems);
    buffer_free(&draft->warnings);
    buffer_free(&draft->key);
}

void config_draft_apply(struct config_draft *draft, const struct setting *section,
                        const struct config_node *root, struct config_place place)
{
    struct config_entry entry = {.place = place, .value = root};
    apply_section(draft, section, &entry, draft->config);
}

void config_draft_set(struct config_draft *draft, const struct setting *setting,
                      const struct config_entry *entry)
{
    size_t outer_size = config_enter_key(draft, entry->key);
    apply_entry(draft, setting, entry, draft->config);
    draft->key.size = outer_size;
}

/* The items move, and their origins with them. */
void *config_draft_add_item(struct config_draft *draft, const struct setting *list)
{
    struct setting_items old = setting_get_items(list, draft->config);
    size_t old_size = old.count * list->item_size;
    struct setting_items items = {memory_zalloc(old_size + list->item_size), old.count + 1};
    memcpy(items.first, old.first, old_size);
    for (size_t i = 0; i < config_origins_count(&draft->origins); i++) {
        struct config_origin *origin = config_origins_at(&draft->origins, i);
        uintptr_t offset = (uintptr_t)origin->field - (uintptr_t)old.first;
        if (offset < old_size)
            origin->field = items.first + offset;
        else if ((uintptr_t)origin->field - (uintptr_t)items.first < old_size)
            origin->field = NULL; /* of something that had this memory before */
    }
    free(old.first);
    setting_set_items(list, draft->config, items);
    set_defaults(draft, list, items.first + old_size, true);
    return items.first + old_size;
}
