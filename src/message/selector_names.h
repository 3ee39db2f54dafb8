/* What the identifiers in a selector stand for. Most name a header. Those of JMS, and STOMP's
 * names for the properties, mean the property, or a header of that name if it is absent. */
#pragma once

#include "message/selector_value.h"

struct selector_alias;

/* NULL if `name` can only be a header. */
const struct selector_alias *selector_find_alias(struct slice name);

/* `alias` is what was found for `name`. A text points into `properties`, or is static. */
struct selector_value selector_look_up(struct slice properties, struct slice name,
                                       const struct selector_alias *alias);
