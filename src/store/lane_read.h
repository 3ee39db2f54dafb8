/* Reading one lane's records from one segment, on the reading thread. It works from copies, and
 * touches nothing of the loop's. */
#pragma once

#include "base/list.h"
#include "store/index.h"
#include "store/segment.h"

/* The indexes used last, since a backlog takes many reads to get through a stretch. */
struct index_cache {
    struct list entries;
    size_t size_bytes;
};

struct lane_read {
    uint64_t lane;
    struct range_set wanted; /* numbers leave it as they are found */
    uint64_t segment;
    uint64_t salt;
    struct stretches stretches;
    struct spans open_spans; /* after the stretches, in what has no index yet */
    uint64_t since_ms;       /* passes over the messages at the front that arrived before this */
    uint32_t written_end;
    bool must_find; /* the first wanted number is known to be written */

    /* Gets each wanted record in order. Returns false to get no more. */
    bool (*take)(struct lane_read *read, uint64_t number, const struct record *record);

    bool has_advanced;
    uint64_t last_number; /* these two are of the last record given to `take` */
    uint32_t last_offset;
    uint64_t passed_below;
};

void index_cache_init(struct index_cache *cache);
void index_cache_free(struct index_cache *cache);

/* Never skips a wanted number: it stops where the written bytes end, and fails at damage. */
bool lane_read_run(struct lane_read *read, const struct layout *layout, struct index_cache *cache,
                   struct error *error);
void lane_read_free(struct lane_read *read);
