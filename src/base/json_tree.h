/* Between Jansson's trees and our slices and buffers. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* Empty for anything but a string. It lasts as long as `value`. */
static inline struct slice json_slice(const json_t *value)
{
    return json_is_string(value) ? slice_of(json_string_value(value), json_string_length(value))
                                 : SLICE("");
}

/* A new string, of bytes that Jansson doesn't check for being UTF-8. */
json_t *json_of_slice(struct slice text);

/* Appends an object or an array as compact JSON. */
void json_tree_put(struct buffer *out, const json_t *tree);
