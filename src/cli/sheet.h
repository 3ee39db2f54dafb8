/* Lays out JSON for a person. Whatever a value holds, it stays on its line and moves no cursor. */
#pragma once

#include "base/json_tree.h"

/* Those after FORM_WORDS are numbers. */
enum form {
    FORM_TEXT,  /* or a list of texts, or an object as NAME=VALUE */
    FORM_WORDS, /* a name with underscores for spaces */
    FORM_COUNT,
    FORM_BYTES,
    FORM_DURATION, /* from milliseconds */
    FORM_SINCE,    /* from milliseconds since the epoch */
};

/* A list of these ends with an empty one. */
struct column {
    const char *heading;
    const char *field; /* with dots between the names of nested members */
    enum form form;
};

/* NULL if there is none. A name may be the index of an item. */
json_t *sheet_find(json_t *json, const char *field);

void sheet_put_value(struct buffer *out, const json_t *value, enum form form);
/* A line of headings, and a line for each item of `rows`. */
void sheet_put(struct buffer *out, json_t *rows, const struct column *columns);
/* A line for each column that `record` has something in. */
void sheet_put_record(struct buffer *out, json_t *record, const struct column *columns);
