/* The payloads of the records that change the store's state. A `_read` function borrows from its
 * input, and returns false if that doesn't parse. */
#pragma once

#include "base/range_set.h"
#include "store/format.h"
#include "store/note.h"

/* A lane's id is its owner's id, then 16 bits of index. Odd lanes end with the process. */
enum {
    LANE_INDEX_BITS = 16,
    LANE_VOLATILE = 1,
    LANE_INDEX_STREAM = 2,
    LANE_INDEX_PRIORITIES = 0x100, /* then two for each priority, from 1 on */
    LANE_INDEX_BODY = 0xFFFE,      /* the chunks of one large body */
};

/* No store counts so far. Files are held to these, so that counting on from them can't wrap. */
#define STORED_ID_LIMIT (UINT64_C(1) << 47)
#define STORED_NUMBER_LIMIT (UINT64_C(1) << 62)

static inline uint64_t lane_id_of(uint64_t owner, unsigned index)
{
    return owner << LANE_INDEX_BITS | index;
}

static inline uint64_t lane_id_owner(uint64_t id)
{
    return id >> LANE_INDEX_BITS;
}

static inline bool lane_id_is_volatile(uint64_t id)
{
    return id & LANE_VOLATILE;
}

static inline bool lane_id_is_body(uint64_t id)
{
    return (id & LANE_INDEX_BODY) == LANE_INDEX_BODY;
}

static inline bool lane_id_is_stream(uint64_t id)
{
    return id == lane_id_of(lane_id_owner(id), LANE_INDEX_STREAM);
}

static inline bool lane_id_is_backlog(uint64_t id)
{
    return !lane_id_is_volatile(id) && !lane_id_is_body(id) && !lane_id_is_stream(id);
}

/* Where a message or a chunk stands. */
struct place {
    uint64_t lane;
    uint64_t number;
};

struct message_record {
    bool persistent;
    bool has_died;
    bool has_new_key;
    uint64_t serial;
    uint64_t arrival_ms;
    uint64_t due_ms;
    uint64_t return_count;
    uint64_t body_size;
    uint64_t body_lane;  /* 0 if the body is here */
    struct slice places; /* one after the other, as place_put writes them */
    struct slice exchange;
    struct slice routing_key;
    struct slice properties;
    struct slice body;
};

struct chunk_record {
    struct place place;
    uint64_t body_offset;
    struct slice bytes;
};

struct define_record {
    uint64_t id;
    uint64_t kind;
    struct slice bytes;
};

static inline void place_put(struct buffer *out, struct place place)
{
    put_varint(out, place.lane);
    put_varint(out, place.number);
}

/* Returns false at the end. */
static inline bool place_next(struct reader *places, struct place *place)
{
    place->lane = read_varint(places);
    place->number = read_varint(places);
    return !places->failed;
}

/* What a message counts for in that lane. In a stream, headers must not be a way round the limit.
 */
static inline uint64_t message_record_weight(const struct message_record *record, uint64_t lane)
{
    return lane_id_is_stream(lane) ? MAX(record->body_size, record->properties.size)
                                   : record->body_size;
}

/* No less than message_record_put will write. */
size_t message_record_size_bound(const struct message_record *record);
void message_record_put(struct buffer *out, const struct message_record *record);
bool message_record_read(struct slice payload, struct message_record *record);

void chunk_record_put(struct buffer *out, const struct chunk_record *record);
bool chunk_record_read(struct slice payload, struct chunk_record *record);

void define_record_put(struct buffer *out, const struct define_record *record);
bool define_record_read(struct slice payload, struct define_record *record);
