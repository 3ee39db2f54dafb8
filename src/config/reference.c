/* Each section is one table. A list of maps follows it with a table of its own, since whole keys
 * would be too long there. */
#include "config/reference.h"

#include <inttypes.h>

#include "config/allowed.h"
#include "config/quantity.h"
#include "config/settings.h"

static const char introduction[] =
    "# Settings\n"
    "\n"
    "These are all the settings, as `stoatmq config reference` prints them. Any other key is an\n"
    "error. [Configuration](configuration.md) says where and how to write them, and what a\n"
    "[reload](configuration.md#reloading) does. Those that don't reload need a restart.\n";

static bool is_list_of_maps(const struct setting *setting)
{
    return setting->item_size > 0 && !setting->is_plain && !setting->is_alias;
}

static void put_default(struct buffer *out, const struct setting *setting)
{
    if (setting->default_text)
        buffer_printf(out, "`%s`", setting->default_text[0] ? setting->default_text : "\"\"");
    else if (setting->type == SETTING_LIST)
        put_bytes(out, SLICE("`[]`"));
    else if (setting->type == SETTING_MAP)
        put_bytes(out, SLICE("`{}`"));
    else
        put_bytes(out, setting->may_be_unset ? SLICE("unset") : SLICE("required"));
}

static void put_number(struct buffer *out, uint64_t number)
{
    buffer_printf(out, "%" PRIu64, number);
}

static void put_range(struct buffer *out, const struct setting *setting,
                      void (*put_amount)(struct buffer *, uint64_t), const char *after)
{
    put_amount(out, setting->min);
    put_bytes(out, SLICE(" to "));
    put_amount(out, setting->max);
    put_bytes(out, slice_of_text(after));
}

/* Shorter than in an error, which has to stand alone. */
static void put_allowed(struct buffer *out, const struct setting *setting)
{
    static const char *const words[SETTING_CHOICE + 1] = {
        [SETTING_PATH] = "a path",       [SETTING_HOST] = "a host",
        [SETTING_PEM] = "PEM text",      [SETTING_HASH] = "a hash",
        [SETTING_PATTERN] = "a pattern", [SETTING_ADDRESS] = "`HOST:PORT`",
        [SETTING_FRACTION] = "0 to 1",   [SETTING_SECRET] = "a secret",
    };
    enum setting_type type = setting->type;
    if (words[type])
        put_bytes(out, slice_of_text(words[type]));
    else if (type == SETTING_LIST)
        put_range(out, setting, put_number, " items");
    else if (type == SETTING_MAP)
        put_range(out, setting, put_number, " names");
    else if (type == SETTING_NAME)
        put_range(out, setting, put_number, setting->is_unique ? " bytes, unique" : " bytes");
    else if (type == SETTING_NUMBER || type == SETTING_PORT)
        put_range(out, setting, put_number, type == SETTING_PORT ? ", or `\"\"` for none" : "");
    else if (type == SETTING_SIZE)
        put_range(out, setting, quantity_put_size, "");
    else if (type == SETTING_DURATION)
        put_range(out, setting, quantity_put_duration,
                  setting->in_whole_seconds ? ", in whole seconds" : "");
    else
        setting_put_allowed(out, setting);
}

static void put_heading(struct buffer *out)
{
    put_bytes(out, SLICE("\n| Setting | Default | Allowed | Reloads | Meaning |\n"
                         "|---|---|---|---|---|\n"));
}

static void put_rows(struct buffer *out, struct buffer *key, const struct setting *setting,
                     bool reloads)
{
    size_t outer_size = setting_enter_key(key, setting);
    reloads |= setting->reloads;
    if (setting->type == SETTING_SECTION) {
        for (size_t i = 0; i < setting->child_count; i++)
            put_rows(out, key, &setting->children[i], reloads);
    } else if (!is_list_of_maps(setting)) {
        buffer_printf(out, "| `%.*s` | ", SLICE_ARGS(buffer_slice(key)));
        put_default(out, setting);
        put_bytes(out, SLICE(" | "));
        put_allowed(out, setting);
        buffer_printf(out, " | %s | %s |\n", reloads ? "yes" : "no", setting->help);
    }
    key->size = outer_size;
}

static void put_items(struct buffer *out, const struct setting *list, bool reloads)
{
    if (list->type == SETTING_MAP) {
        buffer_printf(out,
                      "\nThis is a map of up to %" PRIu64 " names, of %s, each with these keys:\n",
                      list->max, list->names->allowed);
    } else {
        put_bytes(out, SLICE("\nThis is a list of "));
        put_range(out, list, put_number, " maps, each with these keys:\n");
    }
    put_heading(out);
    struct buffer key = {0};
    for (size_t i = 0; i < list->child_count; i++)
        put_rows(out, &key, &list->children[i], reloads);
    buffer_free(&key);
}

static void put_part(struct buffer *out, struct buffer *key, const struct setting *part,
                     bool reloads)
{
    size_t outer_size = setting_enter_key(key, part);
    reloads |= part->reloads;
    buffer_printf(out, "\n%s %.*s\n", outer_size > 0 ? "###" : "##", SLICE_ARGS(buffer_slice(key)));
    if (part->child_count > 0)
        buffer_printf(out, "\n%s\n", part->help);
    if (is_list_of_maps(part)) {
        put_items(out, part, reloads);
        put_bytes(key, SLICE("[]"));
    } else {
        struct buffer top = {0};
        put_heading(out);
        put_rows(out, &top, part, reloads);
        buffer_free(&top);
    }
    for (size_t i = 0; i < part->child_count; i++)
        if (is_list_of_maps(&part->children[i]))
            put_part(out, key, &part->children[i], reloads);
    key->size = outer_size;
}

static void put_variables(struct buffer *out, struct buffer *key, const struct setting *parent)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct setting *setting = &parent->children[i];
        size_t outer_size = setting_enter_key(key, setting);
        if (setting->kubemq_variable)
            buffer_printf(out, "| `%s` | `%.*s` |\n", setting->kubemq_variable,
                          SLICE_ARGS(buffer_slice(key)));
        put_variables(out, key, setting);
        key->size = outer_size;
    }
}

void config_put_reference(struct buffer *out)
{
    struct buffer key = {0};
    put_bytes(out, slice_of_text(introduction));
    for (size_t i = 0; i < settings_root.child_count; i++)
        put_part(out, &key, &settings_root.children[i], false);
    put_bytes(out, SLICE("\n## KubeMQ's variables\n\n| Variable | Sets |\n|---|---|\n"));
    put_variables(out, &key, &settings_root);
    buffer_free(&key);
}
