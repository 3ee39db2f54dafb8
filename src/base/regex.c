#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    MATCH_STEPS_MAX = 1000000,
    MATCH_HEAP_MAX_KIB = 1024,
};

struct regex {
    pcre2_code *code;
    pcre2_match_context *limits;
    pcre2_match_data *scratch;
};

static PCRE2_SPTR start_of(struct slice text)
{
    return text.size > 0 ? text.data : (PCRE2_SPTR) "";
}

/* Names can end in a line break, which `$` must not pass over. */
static struct regex *compile(struct slice text, uint32_t options, struct error *error)
{
    int code;
    PCRE2_SIZE offset;
    pcre2_code *compiled = pcre2_compile(start_of(text), text.size, options | PCRE2_DOLLAR_ENDONLY,
                                         &code, &offset, NULL);
    if (!compiled) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(code, cause, sizeof cause);
        error_format(error, 0, "%s, at offset %zu", (const char *)cause, offset);
        return NULL;
    }
    struct regex *regex = memory_alloc(sizeof *regex);
    *regex = (struct regex){compiled, memory_check(pcre2_match_context_create(NULL)),
                            memory_check(pcre2_match_data_create(1, NULL))};

    pcre2_set_heap_limit(regex->limits, MATCH_HEAP_MAX_KIB);
    return regex;
}

struct regex *regex_new(struct slice text, struct error *error)
{
    return compile(text, 0, error);
}

struct regex *regex_new_whole(struct slice text, struct error *error)
{
    return compile(text, PCRE2_ANCHORED | PCRE2_ENDANCHORED, error);
}

struct regex *regex_new_whole_caseless(struct slice text, struct error *error)
{
    return compile(text,
                   PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_CASELESS | PCRE2_UTF |
                       PCRE2_NEVER_BACKSLASH_C,
                   error);
}

void regex_free(struct regex *regex)
{
    if (!regex)
        return;
    pcre2_match_data_free(regex->scratch);
    pcre2_match_context_free(regex->limits);
    pcre2_code_free(regex->code);
    free(regex);
}

/* PCRE2 counts its steps anew from each place where a match could start. */
enum regex_outcome regex_try(const struct regex *regex, struct slice text)
{
    uint32_t options = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_ALLOPTIONS, &options);
    size_t start_count = options & PCRE2_ANCHORED ? 1 : text.size + 1;
    pcre2_set_match_limit(regex->limits, (uint32_t)(MATCH_STEPS_MAX / MAX(start_count, 10)));
    int result =
        pcre2_match(regex->code, start_of(text), text.size, 0, 0, regex->scratch, regex->limits);
    if (result == PCRE2_ERROR_MATCHLIMIT || result == PCRE2_ERROR_HEAPLIMIT)
        return REGEX_GAVE_UP;
    return result >= 0 ? REGEX_MATCHED : REGEX_MISSED;
}

bool regex_matches(const struct regex *regex, struct slice text)
{
    return regex_try(regex, text) == REGEX_MATCHED;
}
