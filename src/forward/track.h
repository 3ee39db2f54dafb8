/* The parts of a pool that hold messages; pool.h says how they fit together. */
#pragma once

#include "base/backoff.h"
#include "forward/pool.h"

struct shipment {
    struct delivery delivery;
    struct track *track;
    size_t held_bytes;
    uint64_t serial;
    log_position position; /* a failover could take it back until this is committed */
    struct list link;      /* on its track, or among those that its line has sent */
    struct list pool_link;
    uint64_t receipt; /* these two are of its latest SEND */
    uint64_t output_end;
    uint64_t refusal_count;
    bool is_suspect; /* it was refused, or may have been, and so travels alone */
};

struct track {
    struct pool *pool;
    struct line *line;
    struct list line_link;
    struct list waiting;
    size_t shipment_count; /* with those that are sent */
    uint64_t resumes_ms;   /* after a refusal */
    struct backoff backoff;
    uint64_t used_ms;
    struct slice destination;
    uint8_t bytes[];
};

/* The caller gives it a line. */
struct track *track_new(struct pool *pool, struct slice destination);
/* It must have no shipments, and no line. */
void track_free(struct track *track);

void track_add(struct track *track, const struct delivery *delivery);
/* NULL if none waits, if the track rests, or if the first is not committed. */
struct shipment *track_next(const struct track *track);

/* The rest is for a shipment that is in no line's list. */

void shipment_return(struct shipment *shipment);
void shipment_suspect(struct shipment *shipment);
/* Parks it, or else returns it and has its track rest. */
void shipment_refuse(struct shipment *shipment, const char *words);
/* Frees it. `outcome` is NULL if its delivery has ended already. */
void shipment_end(struct shipment *shipment, delivery_outcome *outcome);
