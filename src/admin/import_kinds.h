/* The kinds of item in a file of definitions: how each is checked, and how it is applied. */
#pragma once

#include "admin/api.h"

enum {
    IMPORT_KIND_COUNT = 13,
    SHORTFALLS_MAX = 1000, /* that are put into words */
};

/* What was not honoured. */
struct shortfalls {
    struct buffer json; /* strings, with commas between */
    size_t count;
};

__attribute__((format(printf, 2, 3))) void shortfalls_add(struct shortfalls *shortfalls,
                                                          const char *format, ...);

struct import_kind;

/* One item, on its way in. */
struct import_item {
    const struct import_kind *kind;
    json_t *object;
    struct admin *admin;
    struct slice caller;
    struct shortfalls *shortfalls;
    bool is_dry_run;
};

struct import_kind {
    const char *list;
    const char *noun;
    /* It looks only at the object, off the loop, and may rewrite it. */
    bool (*check)(json_t *object, struct error *error);
    /* A failure changes nothing. */
    bool (*apply)(const struct import_item *item, struct error *error);
    /* For a dry run: reports what `apply` would of the item in any broker. May be NULL. */
    bool (*foresee)(const struct import_item *item, struct error *error);
    bool is_in_vhost;
    bool is_quick; /* to apply: some microseconds */
    /* If it shares its list: the member that tells, and its value. */
    const char *member;
    const char *value;
};

/* In the order in which they are applied. An item is of the first kind that it fits. */
extern const struct import_kind import_kinds[IMPORT_KIND_COUNT];

/* Adds to the shortfalls if it can't. */
void import_item_apply(const struct import_item *item);
