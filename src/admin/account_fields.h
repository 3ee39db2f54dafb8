/* What the objects of accounts.h have in common. */
#pragma once

#include "admin/api.h"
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
/* Returns whether all went well. */
bool fields_end(const struct fields *fields, struct error *error);

/* Makes one of the path's names a member of the body. */
bool api_move_name(struct api_call *call, size_t index, const char *member, struct error *error);
/* A route takes nothing that it would pass over. `unheeded` may be NULL. */
bool api_check_heeded(const char *unheeded, struct error *error);
/* Confirms a change, or refuses for `error`. */
void api_conclude(struct api_call *call, bool is_done, bool is_new, const struct error *error);
/* For a `collection->is_shown`. */
bool api_shows_all(const struct login *login, void *const path[]);

/* The ends of their rows in the tables. */
#define FOR_ADMINISTRATORS .access = HTTP_FOR_ADMINISTRATORS, .flags = ENDPOINT_OVERSEES
#define WITH_JSON \
    .access = HTTP_FOR_ADMINISTRATORS, .flags = ENDPOINT_OVERSEES | ENDPOINT_READS_JSON
