/* A regular expression in Perl's manner, found anywhere in a text unless it is anchored. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct regex;

enum regex_outcome {
    REGEX_MISSED,
    REGEX_MATCHED,
    REGEX_GAVE_UP, /* it would take too long */
};

/* NULL if it doesn't compile. */
struct regex *regex_new(struct slice text, struct error *error);
/* One that must match the whole text. */
struct regex *regex_new_whole(struct slice text, struct error *error);
/* Likewise, in any letter case. It takes both as UTF-8, and matches no text that is not. */
struct regex *regex_new_whole_caseless(struct slice text, struct error *error);
/* Accepts NULL. */
void regex_free(struct regex *regex);
enum regex_outcome regex_try(const struct regex *regex, struct slice text);
/* A match that would take too long counts as none. */
bool regex_matches(const struct regex *regex, struct slice text);
