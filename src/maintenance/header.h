/* Making out the header of a segment or a checkpoint, even if it is damaged. */
#pragma once

#include "maintenance/window.h"
#include "store/format.h"

enum header_state {
    HEADER_SOUND,
    HEADER_MENDED,    /* one byte was wrong, and the checksum told which */
    HEADER_SALT_ONLY, /* a record bears out its salt, but the other fields are unknown */
    HEADER_LOST,      /* without the salt, no record can be told from noise */
};

/* Whether more than the salt is known. */
static inline bool header_has_fields(enum header_state state)
{
    return state == HEADER_SOUND || state == HEADER_MENDED;
}

/* Fails only for a newer format. */
bool header_make_out(struct window *window, enum file_kind kind, struct file_header *header,
                     enum header_state *state, struct error *error);
/* The record right after the header: a checkpoint's first, or a compacted segment's outline. */
bool header_read_next_record(struct window *window, uint64_t salt, struct record *record);
/* The header of a segment's first batch. */
bool header_read_first_batch(struct window *window, uint64_t salt, struct batch_header *batch);
