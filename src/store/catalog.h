/* What the log adds up to: definitions, lanes, and the segments that they need. Appending and
 * replaying change it through the same functions. It does no I/O, and belongs to the loop. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "store/epoch.h"
#include "store/payload.h"
#include "store/segment.h"
#include "store/timeline.h"

struct definition {
    uint64_t id;
    uint64_t kind;
    struct list lanes; /* the durable ones that it owns */
    struct buffer bytes;
};

/* The numbers that a lane has in one segment. It goes once none of them is live. */
struct extent {
    uint64_t first;
    uint64_t end;
    struct segment *segment;
};

DEFINE_DEQUE(extents, struct extent);
DEFINE_DEQUE_SEARCH(extents, end);

/* A live message whose body is in chunks. */
struct body_use {
    uint64_t number;
    struct store_lane *body;
};

DEFINE_DEQUE(body_uses, struct body_use);
DEFINE_DEQUE_SEARCH(body_uses, number);

struct store_lane {
    uint64_t id;
    uint64_t next_number;
    uint64_t delivered_below;
    uint64_t body_bytes; /* of what is live */
    struct range_set live;
    struct extents extents;
    struct body_uses bodies;
    struct notes notes;
    bool may_expire;          /* some message has had an expiration since it was last empty */
    struct timeline timeline; /* of a stream's lane */
    uint64_t uses;            /* of a body's lane, by live messages */
    struct list link;         /* in its definition */

    /* Settled, but neither logged nor taken from `live` yet. Piled: see range_set_sort. */
    struct range_set settling;
    uint64_t settling_bytes;
    struct list settling_link;

    /* Numbers from `hint_number` on lie at or after `hint`. It saves looking through indexes. */
    uint64_t hint_number;
    log_position hint;
};

struct segment_slot {
    uint64_t number;
    struct segment *segment;
};

DEFINE_DEQUE(segment_slots, struct segment_slot);
DEFINE_DEQUE_SEARCH(segment_slots, number);

/* All zeros is an empty catalog. */
struct catalog {
    uint64_t last_id;
    uint64_t last_serial;
    struct map definitions;
    struct map lanes;
    struct segment_slots segments;
    uint64_t backlog_bytes; /* the bodies in durable queues' lanes, less those that are settling */
    bool has_finished_segment; /* set when the last durable record of a sealed one is settled */
    /* Set it to replay or to follow a log. That skips volatile lanes, and one may hold a body
     * between two durable ones. So a leader has to log which bodies it drops. */
    bool keeps_unused_bodies;
    bool notes_dropped_bodies;
    struct numbers dropped_bodies;
    struct epochs epochs;
    log_position committed; /* in a cluster, the highest that a record calls so */
};

void catalog_free(struct catalog *catalog);

/* Takes over `segment`, whose number must be the highest. */
void catalog_add_segment(struct catalog *catalog, struct segment *segment);
struct segment *catalog_find_segment(const struct catalog *catalog, uint64_t number);
/* The segment that has what was written to that one: itself, or what it was compacted into. */
struct segment *catalog_find_holder(const struct catalog *catalog, uint64_t number);
void catalog_remove_segment(struct catalog *catalog, struct segment *segment);
/* Takes over `merged`, which gets the place of the segment with its number, and the extents of all
 * that it stands for. */
void catalog_install_merged(struct catalog *catalog, struct segment *merged);

/* Replaces what that id held, and keeps its lanes. */
void catalog_define(struct catalog *catalog, const struct define_record *record);
/* Appends to its bytes. Returns false if there is no such definition. */
bool catalog_amend(struct catalog *catalog, uint64_t id, struct slice bytes);
/* Drops its durable lanes too. */
void catalog_undefine(struct catalog *catalog, uint64_t id);

struct store_lane *catalog_find_lane(const struct catalog *catalog, uint64_t id);
/* Finds or makes it. NULL for a durable lane of messages whose owner isn't defined. */
struct store_lane *catalog_open_lane(struct catalog *catalog, uint64_t id);
void catalog_drop_lane(struct catalog *catalog, struct store_lane *lane);
/* For when the process that wrote the log is gone. Drops the bodies that were kept for it, and
 * those whose message never followed them. */
void catalog_drop_unused_bodies(struct catalog *catalog);
/* Deliveries aren't logged, so unless that process stopped cleanly, any message may have had one.
 */
void catalog_doubt_deliveries(struct catalog *catalog);
/* Settling takes two steps, so that many share a record. */
void catalog_begin_settling(struct catalog *catalog, struct store_lane *lane, struct range numbers,
                            uint64_t body_bytes);
void catalog_end_settling(struct catalog *catalog, struct store_lane *lane);
/* For when a body's lane loses a use. */
void catalog_release_body(struct catalog *catalog, struct store_lane *body);
void catalog_add_body_bytes(struct catalog *catalog, struct store_lane *lane, uint64_t body_bytes);

/* Numbers must ascend in each of these. */
void catalog_enter(struct catalog *catalog, struct store_lane *lane, uint64_t number,
                   uint64_t body_bytes, uint64_t arrival_ms, struct segment *segment);
void store_lane_add_extent(struct store_lane *lane, struct extent extent);
void store_lane_use_body(struct store_lane *lane, uint64_t number, struct store_lane *body);
