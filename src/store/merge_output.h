/* The file that a compaction writes. Within each of its stretches, a queue's records lie together,
 * unless it shares some with another queue. The calls that can fail block. */
#pragma once

#include "store/index.h"
#include "store/segment.h"

struct gathered_record {
    uint64_t lane; /* one that it is in */
    uint32_t start;
    uint32_t size;
};

DEFINE_DEQUE(gathered_records, struct gathered_record);

struct merge_output {
    const struct layout *layout;
    struct segment *segment; /* the caller may take it over, and leave NULL */
    uint64_t stretch_bytes;
    uint64_t reserve_kept_bytes;
    struct file file;

    /* The next stretch, in the order of the log. */
    struct buffer gathered;
    struct gathered_records records;
    struct range_set sharing_lanes;
};

/* It will stand for the segments from `first` to `last`. */
void merge_output_init(struct merge_output *output, const struct layout *layout, uint64_t first,
                       uint64_t last, uint64_t limit_bytes, uint64_t reserve_kept_bytes);
void merge_output_free(struct merge_output *output);

void merge_output_add_message(struct merge_output *output, const struct message_record *message);
void merge_output_add_chunk(struct merge_output *output, const struct chunk_record *chunk);
uint64_t merge_output_size(const struct merge_output *output);

/* Writes a stretch, if one has gathered. */
bool merge_output_write_some(struct merge_output *output, struct error *error);
/* Writes and syncs all the rest. It then lacks only its name. */
bool merge_output_finish(struct merge_output *output, struct error *error);
void merge_output_discard(struct merge_output *output);
/* Removes what an earlier process left unfinished. */
void merge_output_discard_leftover(const struct layout *layout);
