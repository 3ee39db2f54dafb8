/* A topic's pattern is words between dots: `*` stands for one word of a key, `#` for any number.
 * This is one pattern against one key; exchange_topic.c matches all of an exchange's at once. */
#pragma once

#include "base/buffer.h"

/* The empty key has no words, but "." has two. */
struct words {
    struct slice rest;
    bool has_more;
};

static inline struct words words_of(struct slice key)
{
    return (struct words){key, key.size > 0};
}

static inline bool words_next(struct words *words, struct slice *word)
{
    if (!words->has_more)
        return false;
    const uint8_t *dot = memchr(words->rest.data, '.', words->rest.size);
    *word = slice_of(words->rest.data, dot ? (size_t)(dot - words->rest.data) : words->rest.size);
    words->has_more = dot != NULL;
    if (dot)
        words->rest = slice_of(dot + 1, words->rest.size - word->size - 1);
    return true;
}

static inline bool word_fits(struct slice wanted, struct slice word)
{
    return slice_equals(wanted, SLICE("*")) || slice_equals(wanted, word);
}

/* Returns whether the key fits, and appends why. */
bool topic_pattern_explain(struct slice pattern, struct slice key, struct buffer *out);
