#include "config/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "config/host.h"
#include "config/problems.h"
#include "config/quantity.h"
#include "config/text.h"

static bool is_in_range(const struct setting *setting, uint64_t amount)
{
    return amount >= setting->min && amount <= setting->max;
}

static bool parse_text(const struct setting *setting, struct slice text, char **field)
{
    if (!is_in_range(setting, text.size))
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (iscntrl(text.data[i]))
            return false;
    }
    /* No shell expands it here, and a directory named "~" is a trap for whoever removes it. */
    if (setting->type == SETTING_PATH && slice_starts_with(text, SLICE("~")))
        return false;

    char *copy = memory_format("%.*s", SLICE_ARGS(text));
    if (setting->type == SETTING_HOST && !host_is_valid(copy)) {
        free(copy);
        return false;
    }
    free(*field);
    *field = copy;
    return true;
}

static bool parse_quantity(const struct setting *setting, struct slice text,
                           bool (*parse)(struct slice, uint64_t *), uint64_t *field)
{
    uint64_t amount = 0;
    if (!parse(text, &amount) || !is_in_range(setting, amount) ||
        (setting->in_whole_seconds && amount % 1000 != 0))
        return false;
    *field = amount;
    return true;
}

static bool parse_choice(const struct setting *setting, struct slice text, void *field)
{
    for (unsigned i = 0; setting->choices[i]; i++) {
        if (config_text_is(text, setting->choices[i])) {
            memcpy(field, &i, sizeof i);
            return true;
        }
    }
    return false;
}

bool setting_parse_value(const struct setting *setting, struct slice text, void *record)
{
    void *field = (uint8_t *)record + setting->offset;
    switch (setting->type) {
    case SETTING_NAME:
    case SETTING_PATH:
    case SETTING_HOST:
        return parse_text(setting, text, field);
    case SETTING_NUMBER:
        return parse_quantity(setting, text, quantity_parse_number, field);
    case SETTING_SIZE:
        return parse_quantity(setting, text, quantity_parse_size, field);
    case SETTING_DURATION:
        return parse_quantity(setting, text, quantity_parse_duration, field);
    case SETTING_CHOICE:
        return parse_choice(setting, text, field);
    case SETTING_SECTION:
    case SETTING_LIST:
        break;
    }
    return false;
}

void setting_put_keys(struct buffer *line, const struct setting *parent)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        config_put_separator(line, i, parent->child_count);
        put_bytes(line, slice_of_text(parent->children[i].name));
    }
}

static void put_choices(struct buffer *line, const char *const *choices)
{
    size_t count = 0;
    while (choices[count])
        count++;
    for (size_t i = 0; i < count; i++) {
        config_put_separator(line, i, count);
        put_bytes(line, slice_of_text(choices[i]));
    }
}

static void put_range(struct buffer *line, const struct setting *setting, const char *what,
                      void (*put_amount)(struct buffer *, uint64_t))
{
    buffer_printf(line, "%s from ", what);
    put_amount(line, setting->min);
    put_bytes(line, SLICE(" to "));
    put_amount(line, setting->max);
    if (setting->default_text)
        buffer_printf(line, ", such as %s", setting->default_text);
}

void setting_put_allowed(struct buffer *line, const struct setting *setting)
{
    uint64_t min = setting->min;
    uint64_t max = setting->max;
    switch (setting->type) {
    case SETTING_SECTION:
        put_bytes(line, SLICE("a map with "));
        setting_put_keys(line, setting);
        break;
    case SETTING_LIST:
        buffer_printf(line, "a list of %" PRIu64 " to %" PRIu64 " maps with ", min, max);
        setting_put_keys(line, setting);
        break;
    case SETTING_NAME:
        buffer_printf(line, "a name of %" PRIu64 " to %" PRIu64 " bytes, on one line", min, max);
        break;
    case SETTING_PATH:
        buffer_printf(line, "a path of %" PRIu64 " to %" PRIu64 " bytes, with no leading ~", min,
                      max);
        break;
    case SETTING_HOST:
        put_bytes(line, SLICE("an IPv4 address, an IPv6 address without brackets or a host name"));
        break;
    case SETTING_NUMBER:
        buffer_printf(line, "a whole number from %" PRIu64 " to %" PRIu64, min, max);
        break;
    case SETTING_SIZE:
        put_range(line, setting, "a size", quantity_put_size);
        break;
    case SETTING_DURATION:
        put_range(line, setting,
                  setting->in_whole_seconds ? "whole seconds with a unit" : "a time with a unit",
                  quantity_put_duration);
        break;
    case SETTING_CHOICE:
        put_choices(line, setting->choices);
        break;
    }
}
