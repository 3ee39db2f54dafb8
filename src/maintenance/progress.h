/* Tells a person how far a long run is. A short run prints nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* All zeros is silent. */
struct progress {
    FILE *out;
    bool is_terminal; /* so that one line is written over and over */
    bool has_open_line;
    uint64_t due_ms;
    const char *activity;
    uint64_t done_bytes;
    uint64_t total_bytes;
};

void progress_init(struct progress *progress, FILE *out);
void progress_begin(struct progress *progress, const char *activity, uint64_t total_bytes);
void progress_advance(struct progress *progress, uint64_t bytes);
/* Makes way for other output. */
void progress_clear(struct progress *progress);
