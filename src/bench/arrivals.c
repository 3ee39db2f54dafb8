#include "bench/arrivals.h"

enum {
    WORD_BITS = 64
};

void arrivals_free(struct arrivals *arrivals)
{
    arrival_words_free(&arrivals->words);
}

bool arrivals_add(struct arrivals *arrivals, uint64_t sequence)
{
    struct arrival_words *words = &arrivals->words;
    if (sequence / WORD_BITS < arrivals->full_words)
        return false;
    size_t index = sequence / WORD_BITS - arrivals->full_words;
    while (arrival_words_count(words) <= index)
        arrival_words_push(words, 0);

    uint64_t *word = arrival_words_at(words, index);
    uint64_t bit = UINT64_C(1) << sequence % WORD_BITS;
    if (*word & bit)
        return false;
    *word |= bit;
    while (arrival_words_count(words) > 0 && *arrival_words_first(words) == UINT64_MAX) {
        arrival_words_pop_first(words);
        arrivals->full_words++;
    }
    return true;
}
