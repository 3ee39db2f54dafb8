#pragma once

#include "base/buffer.h"

/* Appends the bytes that `text` stands for. Returns false unless it is base64, with its padding. */
bool base64_decode(struct slice text, struct buffer *bytes);
