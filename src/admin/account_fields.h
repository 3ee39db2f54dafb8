/* What the objects of accounts.h have in common. */
#pragma once

#include "admin/fields.h"

enum {
    ACCOUNT_NAME_MAX_BYTES = 255, /* of a user, a virtual host, an exchange or a tag */
    TAGS_MAX = 64,
};

/* As fields_text, but it may hold no NUL. */
struct slice fields_plain_text(struct fields *fields, const char *name, const char *fallback,
                               size_t max_bytes);
/* It must be there, and may not be empty. */
struct slice fields_name(struct fields *fields, const char *name);
/* From a list, or a text with commas. Appends them with commas between them. */
void fields_tags(struct fields *fields, const char *name, struct buffer *tags);
void json_put_tags(struct buffer *json, const char *name, struct slice tags);
