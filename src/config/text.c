#include "config/text.h"

#include <ctype.h>

#include "base/memory.h"

enum {
    WORD_MAX_BYTES = 63
};

/* Text pasted from a web page brings no-break spaces with it. */
static const char *const spaces[] = {" ", "\t", "\r", "\n", "\xC2\xA0"};

struct slice config_text_trim(struct slice text)
{
    for (size_t before = 0; text.size != before;) {
        before = text.size;
        for (size_t i = 0; i < COUNT_OF(spaces); i++) {
            struct slice space = slice_of_text(spaces[i]);
            if (slice_starts_with(text, space))
                text = slice_of(text.data + space.size, text.size - space.size);
            if (text.size >= space.size &&
                slice_equals(slice_of(text.data + text.size - space.size, space.size), space))
                text.size -= space.size;
        }
    }
    return text;
}

bool config_text_starts_with(struct slice text, const char *prefix)
{
    return slice_spells(slice_of(text.data, MIN(text.size, strlen(prefix))), prefix);
}

static bool same_letter(uint8_t a, uint8_t b)
{
    return tolower(a == '-' ? '_' : a) == tolower(b == '-' ? '_' : b);
}

bool config_text_is_key(struct slice text, const char *name)
{
    size_t size = 0;
    for (; *name; name++) {
        if (size < text.size && same_letter(text.data[size], (uint8_t)*name))
            size++;
        else if (*name != '_')
            return false;
    }
    return size == text.size;
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(struct slice a, struct slice b)
{
    uint8_t edits[WORD_MAX_BYTES + 1][WORD_MAX_BYTES + 1] = {0};
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = (uint8_t)(i + j);
                continue;
            }
            int best = edits[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]);
            best = MIN(best, MIN(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1]))
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)best;
        }
    }
    return edits[a.size][b.size];
}

size_t config_text_typos(struct slice text, const char *word)
{
    struct slice known = slice_of_text(word);
    if (text.size > WORD_MAX_BYTES || known.size > WORD_MAX_BYTES)
        return SIZE_MAX;
    size_t typos = edit_distance(text, known);
    return typos * 2 < MAX(text.size, known.size) ? typos : SIZE_MAX;
}
