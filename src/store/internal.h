/* The parts of a store, for store.c, which sets them up, changes.c and replication.c, which feed
 * them, and flush.c, which runs them. */
#pragma once

#include "store/fetch.h"
#include "store/locks.h"
#include "store/staging.h"
#include "store/store.h"
#include "store/upkeep.h"

struct store {
    struct store_locks locks;
    struct flush_config flush;
    struct layout layout;
    struct catalog catalog;
    struct writer writer;
    struct upkeep upkeep;
    struct fetcher fetcher;
    struct staging staging;

    struct list settling_lanes;
    uint64_t unwritten_acks;
    uint64_t defined_while_full_bytes;
    struct buffer places;       /* scratch */
    uint64_t lazy_since_ms;     /* since when changes that need no sync wait; 0 if none do */
    uint64_t unsynced_since_ms; /* likewise, for those that were promised without one */
    uint64_t last_write_ms;
    bool is_stopping;

    /* A replica's. */
    bool is_replica;
    bool is_halted;
    bool is_replication_behind;
    bool is_thin;
    struct range thin; /* the positions that were awaited when it became so */
};

/* Logs and applies the settlements that have gathered. */
void store_log_settlements(struct store *store);
