/* Reading the members of a JSON object that a user sent. After the first fault, which sets
 * `error`, nothing more is reported, so a handler reads all of its members and checks once. A
 * member that is null counts as missing. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

struct fields {
    json_t *object;
    struct error error; /* its code is 0 */
    bool failed;
};

__attribute__((format(printf, 2, 3))) void fields_fail(struct fields *fields, const char *format,
                                                       ...);
/* Returns whether all went well, and otherwise passes the fault on. */
bool fields_end(const struct fields *fields, struct error *error);

/* NULL if it is missing. */
json_t *fields_find(const struct fields *fields, const char *name);

/* It lasts as long as the object. With a `fallback` of NULL, it must be there. */
struct slice fields_text(struct fields *fields, const char *name, const char *fallback,
                         size_t max_bytes);
/* These two take their values in quotes too, as RabbitMQ does. */
bool fields_flag(struct fields *fields, const char *name, bool fallback);
int64_t fields_integer(struct fields *fields, const char *name, int64_t fallback, int64_t min,
                       int64_t max);
/* Appends it as a field table. */
void fields_table(struct fields *fields, const char *name, struct buffer *table);
/* Of a queue or an exchange that is to be declared. */
void fields_check_name(struct fields *fields, struct slice name);
