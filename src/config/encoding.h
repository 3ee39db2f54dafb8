/* Turns a file as an editor saved it into the UTF-8 that the readers take. */
#pragma once

#include "config/problems.h"

/* Appends `bytes`, in UTF-8 or UTF-16, to `text` without their byte-order mark, and with LF for
 * each lone CR. Returns false, with a problem, if they are neither. */
bool config_decode(const char *path, struct slice bytes, struct buffer *text,
                   struct buffer *problems);

/* Likewise, but what is neither counts as ISO-8859-1, as it does in Java. */
bool config_decode_or_latin1(const char *path, struct slice bytes, struct buffer *text,
                             struct buffer *problems);

void config_put_utf8(struct buffer *text, uint32_t code);
/* `*code` is a surrogate of UTF-16. Returns false unless it and `low` are a pair. */
bool config_join_surrogates(uint32_t *code, uint32_t low);

/* The line, from 1, that byte `offset` of `text` is on. */
size_t config_line_of(struct slice text, size_t offset);
