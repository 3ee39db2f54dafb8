/* Getting the index of a stretch from its file. It blocks. */
#pragma once

#include "store/segment.h"

struct stretch_index {
    struct buffer bytes;    /* the payload of an index record */
    uint32_t damage_offset; /* the first that rebuilding it met; 0 if none */
};

/* Fills the empty `index`. One that is damaged or was never written is rebuilt from the records. */
bool stretch_index_load(struct stretch_index *index, const struct file *file, uint64_t salt,
                        const struct stretch *stretch, struct error *error);
