/* Field tables as JSON, and back. JSON has fewer types: on the way out, bytes become text, and
 * times and decimals become numbers. */
#pragma once

#include <jansson.h>

#include "message/table.h"

void json_put_table(struct buffer *json, const char *name, struct slice table);
void json_put_field(struct buffer *json, const char *name, struct field field);
/* Appends the members of `object`. */
bool table_from_json(struct buffer *table, json_t *object, struct error *error);
