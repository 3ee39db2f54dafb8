/* Finds the bytes that give a frame's head its shape: line feeds, colons, backslashes and NULs. It
 * looks at sixteen at once, and at each only once. */
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/slice.h"

enum {
    MARKS_BLOCK_BYTES = 16
};

struct marks {
    const uint8_t *block;
    size_t left;    /* from the start of the block */
    unsigned found; /* a bit for each in the block that is yet to be returned */
};

static inline unsigned marks_in_block(const uint8_t *block, size_t left)
{
#ifdef __SSE2__
    if (left >= MARKS_BLOCK_BYTES) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)block);
        __m128i common = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')),
                                      _mm_cmpeq_epi8(bytes, _mm_set1_epi8(':')));
        __m128i rare = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')),
                                    _mm_cmpeq_epi8(bytes, _mm_setzero_si128()));
        return (unsigned)_mm_movemask_epi8(_mm_or_si128(common, rare));
    }
#endif
    unsigned found = 0;
    for (size_t i = 0; i < left && i < MARKS_BLOCK_BYTES; i++)
        found |= (unsigned)slice_has_byte(SLICE("\n:\\\0"), block[i]) << i;
    return found;
}

static inline struct marks marks_of(struct slice text)
{
    return (struct marks){text.data, text.size, marks_in_block(text.data, text.size)};
}

/* NULL after the last. */
static inline const uint8_t *marks_next(struct marks *marks)
{
    while (marks->found == 0) {
        if (marks->left <= MARKS_BLOCK_BYTES)
            return NULL;
        marks->block += MARKS_BLOCK_BYTES;
        marks->left -= MARKS_BLOCK_BYTES;
        marks->found = marks_in_block(marks->block, marks->left);
    }
    const uint8_t *mark = marks->block + __builtin_ctz(marks->found);
    marks->found &= marks->found - 1;
    return mark;
}
