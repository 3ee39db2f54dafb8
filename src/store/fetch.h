/* Bringing stored messages back into memory: the loop's side of it. */
#pragma once

#include "store/lane_read.h"
#include "store/store.h"
#include "store/writer.h"

struct fetcher {
    struct writer *writer;
    struct executor *executor;
    struct index_cache cache; /* the reading thread's */
    struct list parked;       /* fetches that wait for a segment to be written or replaced */
    size_t running_count;
};

void fetcher_init(struct fetcher *fetcher, struct writer *writer, struct executor *executor);
void fetcher_free(struct fetcher *fetcher);
struct store_fetch *fetcher_start(struct fetcher *fetcher, const struct fetch_request *request);
/* Starts the parked fetches that can go on. */
void fetcher_resume(struct fetcher *fetcher);
