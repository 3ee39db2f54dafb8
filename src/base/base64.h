/* Base64 with the standard alphabet. */
#pragma once

#include "base/buffer.h"

void base64_encode(struct buffer *text, struct slice bytes);
/* Appends the bytes that `text` stands for. Returns false unless it is base64, with its padding. */
bool base64_decode(struct slice text, struct buffer *bytes);
