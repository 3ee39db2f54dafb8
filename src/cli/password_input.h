/* Passwords, by ways that other users of the machine can't see. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

/* On the terminal, without an echo. */
void password_ask(const char *prompt, struct buffer *password);
void password_read_line(FILE *file, struct buffer *password);
/* From the file at `path` unless that is NULL, or else the environment. Failing both, a user who
 * was named is asked on the terminal, and the default user has "guest". It may stay empty. */
bool password_find(const char *path, const char *variable, bool is_user_named, const char *prompt,
                   struct buffer *password, struct error *error);
/* Asks twice if standard input is a terminal, and otherwise reads a line from it. */
bool password_read_new(struct buffer *password, struct error *error);
