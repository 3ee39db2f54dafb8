#include "config/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/logger.h"
#include "base/memory.h"
#include "base/regex.h"
#include "config/hash_form.h"
#include "config/host.h"
#include "config/quantity.h"
#include "config/secrets.h"

static bool is_in_range(const struct setting *setting, uint64_t amount)
{
    return amount >= setting->min && amount <= setting->max;
}

static bool is_printable(const struct setting *setting, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (iscntrl(text.data[i]) && !(setting->may_span_lines && isspace(text.data[i])))
            return false;
    }
    return true;
}

/* Names and paths get logged. */
static bool has_stray_secret(const struct setting *setting, struct slice text)
{
    return !setting_is_secret(setting) && secret_offset(text) < text.size;
}

static bool is_pem(struct slice text)
{
    /* The usual mistakes are a file's name, base64 of the whole, and lost line breaks. */
    return text.size == 0 || (!memchr(text.data, '\0', text.size) && secret_has_pem(text) &&
                              memchr(text.data, '\n', text.size));
}

static bool is_pattern(struct slice text, struct error *error)
{
    struct regex *regex = regex_new(text, error);
    regex_free(regex);
    return regex != NULL;
}

/* May bring it into its usual form. */
static bool has_its_form(const struct setting *setting, char *text)
{
    struct error error;
    struct host_and_port address;
    switch (setting->type) {
    case SETTING_PATH:
        /* No shell expands it here, and a directory named "~" is a trap for whoever removes it. */
        return text[0] != '~';
    case SETTING_HOST:
        return host_is_valid(text);
    case SETTING_ORIGIN:
        return host_normalize_origin(text);
    case SETTING_HASH:
        return hash_form_of(slice_of_text(text)) != HASH_INVALID;
    case SETTING_PATTERN:
        return is_pattern(slice_of_text(text), &error);
    case SETTING_ADDRESS:
        return text[0] == '\0' || host_parse_with_port(text, &address);
    default:
        return !setting->check || setting->check(slice_of_text(text), &error);
    }
}

static bool parse_text(const struct setting *setting, struct slice text, char **field)
{
    if (!is_in_range(setting, text.size) || has_stray_secret(setting, text) ||
        !(setting->type == SETTING_PEM ? is_pem(text) : is_printable(setting, text)))
        return false;

    char *copy = memory_format("%.*s", SLICE_ARGS(text));
    if (!has_its_form(setting, copy)) {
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
    *field = setting->unit_bytes > 0 ? amount * setting->unit_bytes : amount;
    return true;
}

static bool parse_port(const struct setting *setting, struct slice text, uint64_t *field)
{
    if (text.size > 0)
        return parse_quantity(setting, text, quantity_parse_number, field);
    *field = 0;
    return true;
}

static bool parse_boolean(struct slice text, bool *field)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (slice_spells(text, words[i])) {
            *field = i % 2 == 1;
            return true;
        }
    }
    return false;
}

static bool parse_choice(const struct setting *setting, struct slice text, void *field)
{
    for (unsigned i = 0; setting->choices[i]; i++) {
        if (slice_spells(text, setting->choices[i])) {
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
    case SETTING_BOOLEAN:
        return parse_boolean(text, field);
    case SETTING_PORT:
        return parse_port(setting, text, field);
    case SETTING_NUMBER:
        return parse_quantity(setting, text, quantity_parse_number, field);
    case SETTING_SIZE:
        return parse_quantity(setting, text, quantity_parse_size, field);
    case SETTING_DURATION:
        return parse_quantity(setting, text,
                              setting->takes_java_forms ? quantity_parse_java_duration
                                                        : quantity_parse_duration,
                              field);
    case SETTING_FRACTION:
        return quantity_parse_fraction(text, field);
    case SETTING_CHOICE:
        return parse_choice(setting, text, field);
    default:
        return setting_is_text(setting) && parse_text(setting, text, field);
    }
}

void setting_put_fault(struct buffer *line, const struct setting *setting, struct slice text)
{
    struct error error;
    if (setting_is_text(setting) && has_stray_secret(setting, text))
        put_bytes(line, SLICE(" (a key, a certificate or a hash doesn't belong here)"));
    else if ((setting->type == SETTING_PATTERN && !is_pattern(text, &error)) ||
             (setting->check && !setting->check(text, &error) && error.message[0]))
        buffer_printf(line, " (%s)", error.message);
}

static void put_text(struct buffer *line, const char *text)
{
    put_u8(line, '"');
    logger_put_escaped(line, slice_of_text(text), LOGGER_JSON);
    put_u8(line, '"');
}

void setting_put_value(struct buffer *line, const struct setting *setting, const void *record)
{
    const void *field = (const uint8_t *)record + setting->offset;
    const uint64_t *amount = field;
    if (setting_is_text(setting)) {
        const char *text = *(char *const *)field;
        put_text(line, text ? text : "");
    } else if (setting->type == SETTING_BOOLEAN) {
        put_bytes(line, *(const bool *)field ? SLICE("true") : SLICE("false"));
    } else if (setting->type == SETTING_CHOICE) {
        put_bytes(line, slice_of_text(setting->choices[*(const unsigned *)field]));
    } else if (setting->type == SETTING_FRACTION) {
        buffer_printf(line, "%.15g", *(const double *)field);
    } else if (setting->type == SETTING_PORT && *amount == 0) {
        put_text(line, "");
    } else if (setting->type == SETTING_SIZE) {
        quantity_put_size(line, *amount);
    } else if (setting->type == SETTING_DURATION) {
        quantity_put_duration(line, *amount);
    } else {
        buffer_printf(line, "%" PRIu64, *amount);
    }
}

static bool are_children_equal(const struct setting *parent, const void *record, const void *other)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        if (!setting_is_equal(&parent->children[i], record, other))
            return false;
    }
    return true;
}

static bool are_maps_equal(const struct setting *map, const void *record, const void *other)
{
    struct setting_items items = setting_get_items(map, record);
    for (size_t i = 0; i < items.count; i++) {
        const void *item = items.first + i * map->item_size;
        const void *twin = setting_find_item(map, other, slice_of_text(setting_item_name(item)));
        if (!twin || !are_children_equal(map, item, twin))
            return false;
    }
    return items.count == setting_get_items(map, other).count;
}

bool setting_is_equal(const struct setting *setting, const void *record, const void *other)
{
    if (setting->type == SETTING_SECTION)
        return are_children_equal(setting, record, other);
    if (setting->type == SETTING_MAP)
        return are_maps_equal(setting, record, other);
    struct buffer texts[2] = {0};
    setting_put_value(&texts[0], setting, record);
    setting_put_value(&texts[1], setting, other);
    bool is_equal = slice_equals(buffer_slice(&texts[0]), buffer_slice(&texts[1]));
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
    return is_equal;
}
