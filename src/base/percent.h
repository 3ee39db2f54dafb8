/* The %XX escapes of URLs. */
#pragma once

#include "base/buffer.h"

/* Escapes all but letters, digits and - . _ ~ */
void percent_encode(struct buffer *out, struct slice text);
/* A % that starts no escape stands for itself. */
void percent_decode(struct buffer *out, struct slice text);
