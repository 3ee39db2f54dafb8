/* Message selectors: the subset of SQL-92 that JMS defines, over properties and headers. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct selector;

/* NULL if `text` is no selector. The error then says what is wrong, and where. */
struct selector *selector_new(struct slice text, struct error *error);
/* Accepts NULL. */
void selector_free(struct selector *selector);
/* As it was given. */
struct slice selector_text(const struct selector *selector);

/* `properties` are a message's, and valid. Unknown counts as no. */
bool selector_matches(const struct selector *selector, struct slice properties);
