/* What is wrong with a configuration: one line for each problem, each starting with its place. */
#pragma once

#include "base/buffer.h"

struct config_place {
    const char *source; /* a file's path, or "environment"; NULL for a default */
    size_t line;        /* from 1; 0 for the source as a whole */
};

/* The arguments may hold anything that a user wrote: it is escaped here. */
__attribute__((format(printf, 3, 4))) void
config_problem_add(struct buffer *problems, struct config_place place, const char *format, ...);

/* Appends `text`, shortened if it would drown the rest of the line, and without any secret. */
void config_put_excerpt(struct buffer *line, struct slice text);
/* Appends what goes before item `index` of `count` in "a, b or c". */
void config_put_separator(struct buffer *line, size_t index, size_t count);
