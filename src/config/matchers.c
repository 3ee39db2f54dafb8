/* Every kind of matcher becomes a regular expression, so that all fold case in the same way. */
#include "config/matchers.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/reader.h"
#include "base/regex.h"
#include "config/text.h"

struct matcher {
    struct regex *regex;
    bool is_negated;
};

struct matchers {
    enum matchers_mode mode;
    size_t count;
    struct matcher items[];
};

static void put_literal(struct buffer *regex, uint8_t byte)
{
    if (ispunct(byte))
        put_u8(regex, '\\');
    put_u8(regex, byte);
}

static bool translate_list(struct buffer *regex, struct slice pattern, struct error *error)
{
    for (struct reader rest = reader_of(pattern); rest.left > 0;) {
        struct slice item = config_text_trim(read_past(&rest, SLICE(",")));
        if (item.size > 0 && regex->size > 0)
            put_u8(regex, '|');
        for (size_t i = 0; i < item.size; i++)
            put_literal(regex, item.data[i]);
    }
    return regex->size > 0 || error_set(error, "the list is empty");
}

/* What lies between two wildcards is taken at its first place and never given back. No later place
 * could do better, and so there is no backtracking to explode. */
static bool translate_wildcards(struct buffer *regex, struct slice pattern, uint8_t many,
                                uint8_t one, struct error *error)
{
    struct reader rest = reader_of(pattern);
    put_bytes(regex, SLICE("(?s)(?>"));
    while (rest.left > 0) {
        uint8_t byte = read_u8(&rest);
        if (byte == many)
            put_bytes(regex, SLICE(")(?>.*?"));
        else if (byte == one)
            put_u8(regex, '.');
        else
            put_literal(regex, byte == '\\' ? read_u8(&rest) : byte);
    }
    put_bytes(regex, SLICE("\\z)"));
    return !rest.failed || error_set(error, "it ends in a backslash");
}

static bool translate(struct buffer *regex, struct slice kind, struct slice pattern,
                      struct error *error)
{
    if (slice_spells(kind, "list"))
        return translate_list(regex, pattern, error);
    if (slice_spells(kind, "glob"))
        return translate_wildcards(regex, pattern, '*', '?', error);
    if (slice_spells(kind, "sql"))
        return translate_wildcards(regex, pattern, '%', '_', error);
    put_bytes(regex, pattern);
    return slice_spells(kind, "regex") || error_set(error, "its kind is unknown");
}

static bool skip_negation(struct reader *reader)
{
    struct reader ahead = *reader;
    if (!slice_spells(config_text_trim(read_past(&ahead, SLICE(":"))), "not") || ahead.failed)
        return false;
    *reader = ahead;
    return true;
}

static bool compile(struct matcher *matcher, struct slice text, struct error *error)
{
    struct reader reader = reader_of(text);
    struct slice kind = config_text_trim(read_past(&reader, SLICE(":")));
    *matcher = (struct matcher){.is_negated = skip_negation(&reader)};
    struct slice pattern = config_text_trim(read_rest(&reader));
    if (pattern.size == 0)
        return error_set(error, "it has no %s", reader.failed ? "kind" : "pattern");
    struct buffer regex = {0};
    if (translate(&regex, kind, pattern, error))
        matcher->regex = regex_new_whole_caseless(buffer_slice(&regex), error);
    buffer_free(&regex);
    return matcher->regex != NULL;
}

bool matcher_check(struct slice text, struct error *error)
{
    struct matcher matcher;
    bool is_valid = compile(&matcher, text, error);
    regex_free(matcher.regex);
    return is_valid;
}

struct matchers *matchers_new(const struct matchers_config *config)
{
    size_t count = config->patterns.count;
    struct matchers *matchers = memory_zalloc(sizeof *matchers + count * sizeof(struct matcher));
    matchers->mode = config->mode;
    matchers->count = count;
    for (size_t i = 0; i < count; i++) {
        struct error error;
        compile(&matchers->items[i], slice_of_text(config->patterns.items[i].value), &error);
        memory_check(matchers->items[i].regex);
    }
    return matchers;
}

void matchers_free(struct matchers *matchers)
{
    for (size_t i = 0; matchers && i < matchers->count; i++)
        regex_free(matchers->items[i].regex);
    free(matchers);
}

bool matchers_accept(const struct matchers *matchers, struct slice value)
{
    bool needs_all = matchers->mode == MATCH_ALL;
    for (size_t i = 0; i < matchers->count; i++) {
        const struct matcher *matcher = &matchers->items[i];
        bool accepts = regex_matches(matcher->regex, value) != matcher->is_negated;
        if (accepts != needs_all)
            return accepts;
    }
    return needs_all || matchers->count == 0;
}
