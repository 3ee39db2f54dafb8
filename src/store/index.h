/* The index of a stretch of the log: for each lane, the spans of bytes that hold its records. */
#pragma once

#include "base/map.h"
#include "store/payload.h"

/* Whole records. Those of other lanes may lie between the lane's own. */
struct span {
    uint64_t first;
    uint64_t end;
    uint32_t offset;
    uint32_t size;
};

DEFINE_DEQUE(spans, struct span);
DEFINE_DEQUE_SEARCH(spans, end);

/* All zeros is an empty builder. */
struct index_builder {
    struct map lanes;
    size_t size_bound; /* of what index_builder_finish will write */
};

/* What the index notes about a record, whatever its lanes. */
struct index_item {
    uint32_t offset;
    uint32_t size;
    uint64_t body_size;
    uint64_t arrival_ms;
};

/* Within a lane, numbers and offsets must ascend. */
void index_builder_add(struct index_builder *builder, struct place place,
                       const struct index_item *item);
/* Adds a message or a chunk that was read back. Ignores other records. */
void index_builder_add_record(struct index_builder *builder, const struct record *record);
/* NULL if the lane has no records in it. */
const struct spans *index_builder_spans(const struct index_builder *builder, uint64_t lane);
/* Appends the payload of an index record, and leaves the builder empty. */
void index_builder_finish(struct index_builder *builder, struct buffer *out);
void index_builder_free(struct index_builder *builder);

/* Appends the lane's spans that reach `wanted`. */
void index_find(struct slice index, uint64_t lane, struct range wanted, struct spans *spans);
/* The end of the lane's numbers, if all of them arrived before `since_ms`. Otherwise 0. */
uint64_t index_end_if_older(struct slice index, uint64_t lane, uint64_t since_ms);
