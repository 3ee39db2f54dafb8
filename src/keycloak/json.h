/* Reading the JSON that Keycloak and its extensions write. */
#pragma once

#include "base/error.h"
#include "base/json_tree.h"

/* NULL if it isn't JSON. */
json_t *json_parse(struct slice text, struct error *error);
/* Of a member of an object. Empty if it is absent, or no string. */
struct slice json_text_of(const json_t *object, const char *name);
/* "a list", "a string" and so on. */
const char *json_kind_of(const json_t *value);
