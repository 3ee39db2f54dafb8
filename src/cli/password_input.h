/* Passwords, by ways that other users of the machine can't see. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

/* On the terminal, without an echo. */
void password_ask(const char *prompt, struct buffer *password);
void password_read_line(FILE *file, struct buffer *password);
/* Asks twice if standard input is a terminal, and otherwise reads a line from it. */
bool password_read_new(struct buffer *password, struct error *error);
