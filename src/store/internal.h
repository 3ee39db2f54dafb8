/* The parts of a store, for store.c, which runs them, and changes.c, which feeds them. */
#pragma once

#include "store/fetch.h"
#include "store/store.h"
#include "store/upkeep.h"

struct store {
    struct disk *disk;
    int lock;
    struct layout layout;
    struct catalog catalog;
    struct writer writer;
    struct upkeep upkeep;
    struct fetcher fetcher;

    struct list settling_lanes;
    struct buffer places;   /* scratch */
    uint64_t lazy_since_ms; /* since when changes that need no sync wait; 0 if none do */
    uint64_t last_write_ms;
    bool is_stopping;
};

/* Logs and applies the settlements that have gathered. */
void store_log_settlements(struct store *store);
