/* A regular expression in Perl's manner, found anywhere in a text unless it is anchored. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct regex;

/* NULL if it doesn't compile. */
struct regex *regex_new(struct slice text, struct error *error);
void regex_free(struct regex *regex);
/* A match that would take too long counts as none. */
bool regex_matches(const struct regex *regex, struct slice text);
