#include "broker/topic_pattern.h"

/* For what follows a `#`. After a miss, the latest `#` takes one more word. */
static bool rest_fits(struct words pattern, struct words key)
{
    struct words pattern_at_hash = pattern;
    struct words key_at_hash = key;
    for (struct slice wanted, word;;) {
        bool wants_more = words_next(&pattern, &wanted);
        if (!wants_more && !key.has_more)
            return true;
        if (wants_more && slice_equals(wanted, SLICE("#"))) {
            pattern_at_hash = pattern;
            key_at_hash = key;
        } else if (!wants_more || !words_next(&key, &word) || !word_fits(wanted, word)) {
            if (!words_next(&key_at_hash, &word))
                return false;
            pattern = pattern_at_hash;
            key = key_at_hash;
        }
    }
}

/* Leaves `misfit` empty if the key fits. */
static void find_misfit(struct words pattern, struct words key, struct buffer *misfit)
{
    size_t number = 1;
    for (struct slice wanted, word; words_next(&pattern, &wanted); number++) {
        if (slice_equals(wanted, SLICE("#"))) {
            if (!rest_fits(pattern, key))
                buffer_printf(misfit, "whatever the # stands for, the key doesn't end in '%.*s'",
                              SLICE_ARGS(pattern.rest));
            return;
        }
        if (!words_next(&key, &word)) {
            buffer_printf(misfit, "the key has no word %zu, for the '%.*s'", number,
                          SLICE_ARGS(wanted));
            return;
        }
        if (!word_fits(wanted, word)) {
            bool has_wildcard = slice_has_byte(wanted, '*') || slice_has_byte(wanted, '#');
            buffer_printf(misfit, "word %zu is '%.*s', not '%.*s'%s", number, SLICE_ARGS(word),
                          SLICE_ARGS(wanted),
                          has_wildcard ? "; * and # are wildcards only as whole words" : "");
            return;
        }
    }
    if (key.has_more)
        buffer_printf(misfit, "'%.*s' is left over, and only # stands for more than one word",
                      SLICE_ARGS(key.rest));
}

bool topic_pattern_explain(struct slice pattern, struct slice key, struct buffer *out)
{
    struct buffer misfit = {0};
    find_misfit(words_of(pattern), words_of(key), &misfit);
    bool fits = misfit.size == 0;
    buffer_printf(out, "the key '%.*s' %s '%.*s'%s%.*s", SLICE_ARGS(key),
                  fits ? "fits" : "doesn't fit", SLICE_ARGS(pattern), fits ? "" : ": ",
                  SLICE_ARGS(buffer_slice(&misfit)));
    buffer_free(&misfit);
    return fits;
}
