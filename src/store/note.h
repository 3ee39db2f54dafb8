/* What has happened to a live message since it was stored. Most have no note. */
#pragma once

#include "base/buffer.h"
#include "base/deque.h"
#include "base/range_set.h"

struct note {
    uint64_t number;
    uint32_t body_size;
    uint32_t return_count : 24;
    uint32_t
        fate : 8; /* 0 while it is in its queue; otherwise its owner's reason for its leaving */
};

/* By number. */
DEFINE_DEQUE(notes, struct note);
DEFINE_DEQUE_SEARCH(notes, number);

/* NULL if there is none. */
const struct note *notes_find(const struct notes *notes, uint64_t number);
void notes_set(struct notes *notes, struct note note);
void notes_forget(struct notes *notes, struct range numbers);

void note_put(struct buffer *out, const struct note *note);
struct note note_read(struct reader *reader);
