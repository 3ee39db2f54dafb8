/* Turns a file as an editor saved it into the UTF-8 that the readers take. */
#pragma once

#include "config/problems.h"

/* Appends `bytes`, in UTF-8 or UTF-16, to `text` without their byte-order mark, and with LF for
 * each lone CR. Returns false, with a problem, if they are neither. */
bool config_decode(const char *path, struct slice bytes, struct buffer *text,
                   struct buffer *problems);

/* The line, from 1, that byte `offset` of `text` is on. */
size_t config_line_of(struct slice text, size_t offset);
