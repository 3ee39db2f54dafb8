/* What a listing's parameters ask for. */
#pragma once

#include "admin/listing.h"
#include "base/regex.h"

struct listing_query {
    struct regex *filter; /* NULL for all */
    struct buffer sort;
    struct buffer columns;
    bool is_regex;
    bool is_reversed;
    uint64_t page; /* from 1; 0 for a plain list */
    uint64_t page_size;
};

/* It needs listing_query_free in any case. */
bool listing_query_read(struct listing_query *query, const struct api_call *call,
                        struct error *error);
void listing_query_free(struct listing_query *query);

/* Whether listing_query_put_key needs the item's JSON. */
bool listing_query_sorts_by_column(const struct listing_query *query);
/* Appends bytes that compare as the items are to. */
void listing_query_put_key(const struct listing_query *query, struct buffer *key,
                           struct label label, struct slice json);
