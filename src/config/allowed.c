#include "config/allowed.h"

#include <assert.h>
#include <inttypes.h>

#include "config/hash_form.h"
#include "config/problems.h"
#include "config/quantity.h"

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
    if (setting->default_text && strcmp(setting->default_text, "0") != 0)
        buffer_printf(line, ", such as %s", setting->default_text);
}

static void put_allowed_items(struct buffer *line, const struct setting *setting)
{
    if (setting->type == SETTING_SECTION)
        put_bytes(line, SLICE("a map with "));
    else if (setting->type == SETTING_LIST)
        buffer_printf(line, "a list of %" PRIu64 " to %" PRIu64 " %s ", setting->min, setting->max,
                      setting->is_plain ? "items, each" : "maps with");
    else
        buffer_printf(line, "a map of up to %" PRIu64 " names, each for %s", setting->max,
                      setting->is_plain ? "" : "a map with ");

    if (setting->is_plain && setting->type != SETTING_SECTION)
        setting_put_allowed(line, setting->children);
    else
        setting_put_keys(line, setting);
}

static void put_allowed_text(struct buffer *line, const struct setting *setting)
{
    uint64_t min = setting->min;
    uint64_t max = setting->max;
    switch (setting->type) {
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
    case SETTING_ORIGIN:
        put_bytes(line, SLICE("an origin such as https://app.example.com, with no path or *"));
        break;
    case SETTING_PEM:
        put_bytes(line, SLICE("PEM text, with its -----BEGIN line and its line breaks"));
        break;
    case SETTING_HASH:
        buffer_printf(line,
                      "a bcrypt hash of cost %d to %d, as `stoatmq hash-password` prints, or "
                      "RabbitMQ's salted SHA-256 or SHA-512",
                      BCRYPT_COST_MIN, BCRYPT_COST_MAX);
        break;
    case SETTING_PATTERN:
        buffer_printf(line, "a regular expression of up to %" PRIu64 " bytes, such as .*", max);
        break;
    case SETTING_ADDRESS:
        buffer_printf(line, "an address and a port, such as %s",
                      setting->allowed ? setting->allowed : "127.0.0.1:9090 or [::1]:9090");
        break;
    default:
        if (setting->allowed)
            put_bytes(line, slice_of_text(setting->allowed));
        else
            buffer_printf(line, "a text of up to %" PRIu64 " bytes%s", max,
                          setting->may_span_lines ? "" : ", on one line");
    }
}

void setting_put_allowed(struct buffer *line, const struct setting *setting)
{
    uint64_t min = setting->min;
    uint64_t max = setting->max;
    switch (setting->type) {
    case SETTING_SECTION:
    case SETTING_LIST:
    case SETTING_MAP:
        put_allowed_items(line, setting);
        break;
    case SETTING_BOOLEAN:
        put_bytes(line, SLICE("true or false"));
        break;
    case SETTING_PORT:
        buffer_printf(line, "a port from %" PRIu64 " to %" PRIu64 ", or \"\" for none", min, max);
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
    case SETTING_FRACTION:
        buffer_printf(line, "a fraction from 0 to 1, such as %s", setting->default_text);
        break;
    case SETTING_CHOICE:
        put_choices(line, setting->choices);
        break;
    default:
        assert(setting_is_text(setting));
        put_allowed_text(line, setting);
    }
}
