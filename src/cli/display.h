/* Lays out a message for standard output. */
#pragma once

#include "stomp/frame.h"

struct display {
    bool is_terminal; /* so a body's control characters and invalid UTF-8 are shown as \xNN */
    bool with_headers;
    bool is_raw; /* so a body that lacks a final newline gets none */
};

void display_put(const struct display *display, const struct stomp_frame *message,
                 struct buffer *out);
/* Line breaks and tabs stay, since they can only move the cursor forward. */
void display_put_harmless(struct buffer *out, struct slice text);
