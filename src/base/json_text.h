/* Writing JSON straight into a buffer. It takes any bytes, which Jansson would refuse. Each call
 * puts the comma that it needs, and a `name` is a literal, or NULL in an array. */
#pragma once

#include "base/buffer.h"

/* `bracket` is { or [. The caller closes it. */
void json_put_opening(struct buffer *json, const char *name, char bracket);
/* For a name that is no literal. The value follows, with a NULL `name`. */
void json_put_key(struct buffer *json, struct slice key);
/* `value` is JSON already. */
void json_put_raw(struct buffer *json, const char *name, struct slice value);
void json_put_string(struct buffer *json, const char *name, struct slice value);
/* NULL is null. */
void json_put_text(struct buffer *json, const char *name, const char *value);
void json_put_number(struct buffer *json, const char *name, uint64_t value);
void json_put_signed(struct buffer *json, const char *name, int64_t value);
/* One that isn't finite is null. */
void json_put_real(struct buffer *json, const char *name, double value);
void json_put_flag(struct buffer *json, const char *name, bool value);
/* In RFC 3339. 0 is null. */
void json_put_time(struct buffer *json, const char *name, uint64_t wall_ms);
