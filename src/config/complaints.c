#include "config/complaints.h"

#include "config/allowed.h"
#include "config/secrets.h"
#include "config/suggest.h"
#include "config/text.h"
#include "config/value.h"

/* A separator that was mistyped, as in {password:word}, makes the value a part of the key. */
static struct slice before_stray_value(struct slice key)
{
    for (size_t i = 0; i < key.size; i++) {
        if (slice_has_byte(SLICE(":="), key.data[i]) ||
            (key.data[i] == ' ' && secret_is_promised_by(slice_of(key.data, i))))
            return slice_of(key.data, i + 1);
    }
    return key;
}

size_t config_enter_key(struct config_draft *draft, struct slice key)
{
    size_t outer_size = draft->key.size;
    if (outer_size > 0)
        put_u8(&draft->key, '.');
    struct slice shown = before_stray_value(key);
    config_put_excerpt(&draft->key, shown);
    if (shown.size < key.size)
        put_bytes(&draft->key, SLICE("..."));
    return outer_size;
}

void config_report(struct config_draft *draft, struct config_place place, struct buffer *complaint)
{
    struct slice key = draft->key.size > 0 ? buffer_slice(&draft->key) : SLICE("the top level");
    config_problem_add(draft->problems, place, "%.*s %.*s", SLICE_ARGS(key),
                       SLICE_ARGS(buffer_slice(complaint)));
    buffer_free(complaint);
}

static bool may_hold_secret(const struct setting *setting)
{
    for (size_t i = 0; i < setting->child_count; i++) {
        if (may_hold_secret(&setting->children[i]))
            return true;
    }
    return setting_is_secret(setting);
}

static void put_found(struct buffer *line, const struct setting *setting,
                      const struct config_node *node)
{
    size_t count = config_entries_count(&node->entries);
    if (node->kind == CONFIG_NODE_TEXT && may_hold_secret(setting)) {
        buffer_printf(line, "is a text of %zu bytes", node->text.size);
    } else if (node->kind == CONFIG_NODE_TEXT) {
        put_bytes(line, SLICE("is \""));
        config_put_excerpt(line, node->text);
        put_u8(line, '"');
        setting_put_fault(line, setting, node->text);
    } else if (node->kind == CONFIG_NODE_LIST) {
        buffer_printf(line, "is a list of %zu item%s", count, count == 1 ? "" : "s");
    } else {
        put_bytes(line, node->kind == CONFIG_NODE_MAP ? SLICE("is a map") : SLICE("has no value"));
    }
}

void config_report_value(struct config_draft *draft, const struct setting *setting,
                         const struct config_entry *entry)
{
    if (entry->value->kind == CONFIG_NODE_REFUSED)
        return;
    struct buffer complaint = {0};
    put_found(&complaint, setting, entry->value);
    put_bytes(&complaint, SLICE("; use "));
    setting_put_allowed(&complaint, setting);
    config_report(draft, entry->place, &complaint);
}

static bool is_foreign(const struct setting *parent, struct slice key)
{
    for (const char *const *name = parent->foreign_keys; name && *name; name++) {
        if (config_text_is_key(key, *name))
            return true;
    }
    return false;
}

void config_report_unknown(struct config_draft *draft, const struct setting *parent,
                           const struct config_entry *entry)
{
    if (entry->may_be_foreign) {
        config_problem_add(&draft->warnings, entry->place,
                           "warning: [%.*s] is not a section of StoatMQ's, and is ignored",
                           SLICE_ARGS(buffer_slice(&draft->key)));
        return;
    }
    if (entry->key_rest.size > 0 && before_stray_value(entry->key).size == entry->key.size)
        config_enter_key(draft, entry->key_rest);
    if (is_foreign(parent, entry->key)) {
        config_problem_add(&draft->warnings, entry->place,
                           "warning: %.*s is a setting of KETE's that has no effect here",
                           SLICE_ARGS(buffer_slice(&draft->key)));
        return;
    }
    struct buffer advice = {0};
    setting_put_suggestion(&advice, parent, entry->key);
    config_problem_add(entry->is_lenient ? &draft->warnings : draft->problems, entry->place,
                       entry->is_lenient ? "warning: %.*s is not a setting, and is ignored; %.*s"
                                         : "%.*s is not a setting; %.*s",
                       SLICE_ARGS(buffer_slice(&draft->key)), SLICE_ARGS(buffer_slice(&advice)));
    buffer_free(&advice);
}

void config_report_repeated(struct config_draft *draft, const struct config_entry *entry,
                            const struct config_entry *earlier)
{
    struct buffer complaint = {0};
    buffer_printf(&complaint, "is repeated; it is also on line %zu", earlier->place.line);
    config_report(draft, entry->place, &complaint);
}

void config_report_missing(struct config_draft *draft, const struct setting *setting,
                           struct config_place place)
{
    size_t outer_size = config_enter_key(draft, slice_of_text(setting->name));
    struct buffer complaint = {0};
    put_bytes(&complaint, SLICE("is missing; use "));
    setting_put_allowed(&complaint, setting);
    config_report(draft, place, &complaint);
    draft->key.size = outer_size;
}
