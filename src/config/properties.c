/* As java.util.Properties reads them: lines are joined first, then split into a key and a value,
 * and only then are escapes replaced. */
#include "config/properties.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/reader.h"
#include "config/dotted.h"
#include "config/encoding.h"
#include "config/text.h"

#define BLANKS " \t\f"

struct property {
    struct buffer key;
    struct buffer value;
    bool has_bad_code;
    bool has_idle_backslash;
};

static bool is_at(const struct reader *reader, struct slice bytes)
{
    return reader->left > 0 && slice_has_byte(bytes, reader->next[0]);
}

static void skip_blanks(struct reader *reader)
{
    for (;;) {
        if (is_at(reader, SLICE(BLANKS)))
            read_u8(reader);
        else if (slice_starts_with(slice_of(reader->next, reader->left), SLICE("\xC2\xA0")))
            read_bytes(reader, 2);
        else
            return;
    }
}

static bool is_continued(struct slice line)
{
    size_t backslash_count = 0;
    while (backslash_count < line.size && line.data[line.size - 1 - backslash_count] == '\\')
        backslash_count++;
    return backslash_count % 2 == 1;
}

/* Returns how many lines of the file it took. A comment comes out empty. */
static size_t read_joined_line(struct reader *file, struct buffer *joined)
{
    for (size_t count = 1;; count++) {
        skip_blanks(file);
        bool is_comment = joined->size == 0 && is_at(file, SLICE("#!"));
        struct slice line = read_past(file, SLICE("\n"));
        if (is_comment)
            return count;
        if (line.size > 0 && line.data[line.size - 1] == '\r')
            line.size--;
        bool goes_on = is_continued(line);
        put_bytes(joined, slice_of(line.data, line.size - goes_on));
        if (!goes_on)
            return count;
    }
}

static uint32_t read_code_unit(struct reader *reader)
{
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        int digit = tolower(read_u8(reader));
        if (!isxdigit(digit))
            reader_fail(reader);
        unit = unit << 4 | ((uint32_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10) & 0xF);
    }
    return unit;
}

/* After the \u. */
static bool read_code(struct reader *reader, struct buffer *out)
{
    uint32_t code = read_code_unit(reader);
    if ((code & 0xF800) == 0xD800) {
        bool has_second = slice_equals(read_bytes(reader, 2), SLICE("\\u"));
        uint32_t low = read_code_unit(reader);
        if (!has_second || !config_join_surrogates(&code, low))
            return false;
    }
    config_put_utf8(out, code);
    return !reader->failed;
}

static void read_unescaped(struct reader *reader, struct slice stops, struct buffer *out,
                           struct property *property)
{
    static const char letters[] = "tnrf";
    static const char controls[] = "\t\n\r\f";
    while (reader->left > 0 && !is_at(reader, stops)) {
        uint8_t byte = read_u8(reader);
        if (byte != '\\') {
            put_u8(out, byte);
            continue;
        }
        byte = read_u8(reader);
        const char *letter = byte ? strchr(letters, byte) : NULL;
        if (byte == 'u') {
            property->has_bad_code |= !read_code(reader, out);
        } else if (letter) {
            put_u8(out, (uint8_t)controls[letter - letters]);
        } else {
            property->has_idle_backslash |= !slice_has_byte(SLICE(BLANKS "\\=:#!"), byte);
            put_u8(out, byte);
        }
    }
}

static struct property parse_property(struct slice line)
{
    struct property property = {0};
    struct reader reader = reader_of(line);
    read_unescaped(&reader, SLICE(BLANKS "=:"), &property.key, &property);
    skip_blanks(&reader);
    if (is_at(&reader, SLICE("=:")))
        read_u8(&reader);
    read_unescaped(&reader, SLICE(""), &property.value, &property);
    return property;
}

/* KETE's settings often share a file with those of the server that it runs in. */
static bool is_for_keycloak_itself(struct slice key)
{
    static const char *const prefixes[] = {"kc.", "kc_", "quarkus.", "spi-"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (config_text_starts_with(key, prefixes[i]))
            return true;
    }
    return false;
}

/* Such as a line of a private key that was pasted as it is, and so must not be shown. */
static bool is_stray_text(struct slice key, struct slice value)
{
    return key.size == 0 ||
           (!slice_has_byte(key, '.') && slice_trim(value, SLICE(BLANKS "=")).size == 0);
}

static void apply_property(struct dotted_source *source, const struct property *property,
                           struct config_place place)
{
    struct config_draft *draft = source->draft;
    struct slice key = config_text_trim(buffer_slice(&property->key));
    struct slice value = buffer_slice(&property->value);
    struct buffer shown = {0};
    config_put_excerpt(&shown, key);
    if (property->has_bad_code) {
        config_problem_add(draft->problems, place,
                           "\\u needs four hexadecimal digits that make a character; write \\\\ "
                           "for a backslash");
    } else if (is_stray_text(key, value)) {
        config_problem_add(draft->problems, place,
                           "this line is not KEY=VALUE; to go on with a value, end the line "
                           "before it with \\, or with \\n\\ to keep the line break");
    } else if (is_for_keycloak_itself(key)) {
        config_problem_add(&draft->warnings, place,
                           "warning: %.*s is a setting of Keycloak itself, and is ignored",
                           SLICE_ARGS(buffer_slice(&shown)));
    } else {
        if (property->has_idle_backslash)
            config_problem_add(&draft->warnings, place,
                               "warning: %.*s has a backslash that escapes nothing, and is "
                               "dropped; write \\\\ to keep it",
                               SLICE_ARGS(buffer_slice(&shown)));
        dotted_apply(source, key, value, place);
    }
    buffer_free(&shown);
}

void config_properties_apply(struct config_draft *draft, const char *path, struct slice text)
{
    struct dotted_source source = {.draft = draft};
    struct config_place place = {path, 1};
    struct buffer line = {0};
    for (struct reader file = reader_of(text); file.left > 0; line.size = 0) {
        size_t line_count = read_joined_line(&file, &line);
        if (line.size > 0) {
            struct property property = parse_property(buffer_slice(&line));
            apply_property(&source, &property, place);
            buffer_free(&property.key);
            buffer_free(&property.value);
        }
        place.line += line_count;
    }
    buffer_free(&line);
    dotted_source_free(&source);
}
