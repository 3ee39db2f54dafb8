/* Checks a file of definitions and sorts its items by kind. It parses one item at a time, since a
 * tree of the whole file would take ten times its size. It touches nothing of the broker's. */
#pragma once

#include <stdatomic.h>

#include "admin/import_kinds.h"

enum {
    IMPORT_ITEM_MAX_BYTES = 64 * KIB
};

struct import_file {
    struct buffer text;
    json_t *vhost; /* the name of the one that takes all items, or NULL */
    atomic_bool is_abandoned;

    struct buffer items[IMPORT_KIND_COUNT]; /* JSON objects, as long strings */
    struct shortfalls shortfalls;
};

/* Frees the text. */
bool import_file_read(struct import_file *file, struct error *error);
void import_file_free(struct import_file *file);
