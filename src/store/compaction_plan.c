#include "store/compaction_plan.h"

enum {
    /* A segment of up to this fraction of the full size joins a compaction of its neighbour. */
    SMALL_DIVISOR = 16,
    /* One with no more than this fraction of records is all padding and acknowledgements. */
    HOLLOW_DIVISOR = 16,
    /* However short space is, a segment isn't rewritten for less than this fraction. */
    LEAST_GAIN_DIVISOR = 32,
    /* What a record counts for beside its body, where sizes are compared. */
    RECORD_WEIGHT_BYTES = 64,
    /* Bounds the memory of one compaction. */
    EXTENTS_MAX = 128 * 1024,
};

static double weight_of(struct tally tally)
{
    return (double)(tally.body_bytes + tally.places * RECORD_WEIGHT_BYTES);
}

static void count_extent(struct segment *segment, struct tally live)
{
    const struct tally *entered = &segment->entered;
    tally_add(&segment->live, live);
    if (entered->records > 0)
        segment->largest_lane_share =
            MAX(segment->largest_lane_share, MIN((double)live.places / (double)entered->records,
                                                 weight_of(live) / (double)entered->record_bytes));
}

static void count_lane(const struct store_lane *lane)
{
    if (extents_count(&lane->extents) == 0)
        return;
    uint64_t mean_bytes = lane->body_bytes / MAX(range_set_size(&lane->live), 1);
    for (size_t i = 0; i < extents_count(&lane->extents); i++) {
        const struct extent *extent = extents_at(&lane->extents, i);
        uint64_t places =
            range_set_size_within(&lane->live, (struct range){extent->first, extent->end});
        count_extent(extent->segment,
                     (struct tally){.places = places, .body_bytes = places * mean_bytes});
    }
}

void census_take(const struct catalog *catalog, bool ends_interval)
{
    for (size_t i = 0; i < segment_slots_count(&catalog->segments); i++) {
        struct segment *segment = segment_slots_at(&catalog->segments, i)->segment;
        if (ends_interval)
            segment->earlier_places = segment->live.places;
        segment->live = (struct tally){0};
        segment->largest_lane_share = 0;
    }
    map_for_each(struct store_lane, lane, &catalog->lanes)
        count_lane(lane);
}

/* How much of it is settled: the most that is plausible, since too much costs only an attempt, and
 * too little would pin the disk. A few large messages may be most of a segment, and a record that
 * many lanes share may be little of it. But what one lane holds is live in any case. */
static double finished_share(const struct segment *segment)
{
    const struct tally *entered = &segment->entered;
    if (segment->live.places >= entered->places)
        return segment->live.places == 0;
    double by_count = (double)segment->live.places / (double)entered->places;
    double by_size = weight_of(segment->live) / weight_of(*entered);
    double by_unshared =
        1 - (weight_of(*entered) - weight_of(segment->live)) / (double)entered->record_bytes;
    double live_share = MAX(segment->largest_lane_share, MIN(MIN(by_count, by_size), by_unshared));
    return 1 - MIN(live_share, 1);
}

uint64_t segment_live_bytes(const struct segment *segment)
{
    uint64_t record_bytes =
        segment->entered.places > 0 ? segment->entered.record_bytes : segment->end;
    return MIN((uint64_t)((1 - finished_share(segment)) * (double)record_bytes), segment->end);
}

/* At this pace it is gone within a few intervals, at no cost. */
static bool is_draining(const struct segment *segment)
{
    return segment->earlier_places > segment->live.places + segment->live.places / 4 &&
           segment_live_bytes(segment) > segment->end / SMALL_DIVISOR;
}

/* It is worth another attempt once a quarter of what was left has gone too. */
static bool is_hopeless(const struct segment *segment)
{
    return segment->is_damaged || (segment->hopeless.places > 0 &&
                                   4 * segment->live.places > 3 * segment->hopeless.places &&
                                   4 * weight_of(segment->live) > 3 * weight_of(segment->hopeless));
}

static bool is_wasteful(const struct segment *segment, const struct compaction_terms *terms)
{
    double finished = finished_share(segment);
    uint64_t live_bytes = segment_live_bytes(segment);
    if (is_hopeless(segment) || (is_draining(segment) && !terms->needs_space))
        return false;
    if (terms->needs_space || terms->needs_fewer)
        return segment->end - live_bytes >
               UINT64_C(2) * BLOCK_BYTES + segment->end / LEAST_GAIN_DIVISOR;
    double threshold = terms->config->threshold;
    bool is_hollow = segment->entered.record_bytes > 0 &&
                     segment->entered.record_bytes <= segment->end / HOLLOW_DIVISOR &&
                     (double)live_bytes <= (1 - threshold) * (double)segment->end;
    return (finished > 0 && finished >= threshold) || is_hollow;
}

/* Neighbours that could become one. */
struct run {
    struct compaction_plan plan;
    uint64_t count;
    uint64_t extents;
    uint64_t bytes;
    uint64_t live_bytes;
    uint64_t wasteful_bytes;
};

static bool may_join(const struct segment *segment, const struct compaction_terms *terms)
{
    bool is_small =
        segment->end <= terms->segment_size_bytes / SMALL_DIVISOR && !segment->is_damaged;
    return segment->is_sealed && segment->number < terms->first_kept &&
           segment_has_live_records(segment) &&
           segment_live_bytes(segment) <= terms->output_max_bytes &&
           (is_small || is_wasteful(segment, terms));
}

static bool has_room(const struct run *run, const struct segment *segment,
                     const struct compaction_terms *terms)
{
    uint64_t limit_bytes = MIN(terms->segment_size_bytes / 2, terms->output_max_bytes);
    return run->live_bytes + segment_live_bytes(segment) <= limit_bytes &&
           run->extents + segment->durable_extents + segment->volatile_extents <= EXTENTS_MAX;
}

static void join(struct run *run, const struct segment *segment,
                 const struct compaction_terms *terms)
{
    if (run->count++ == 0)
        run->plan.first = segment->merged_from ? segment->merged_from : segment->number;
    run->plan.last = segment->number;
    run->extents += segment->durable_extents + segment->volatile_extents;
    run->bytes += segment->end;
    run->live_bytes += segment_live_bytes(segment);
    if (is_wasteful(segment, terms))
        run->wasteful_bytes += segment->end;
}

static bool pays(struct run *run, const struct compaction_terms *terms)
{
    const struct compaction_config *config = terms->config;
    bool merges_files = terms->needs_fewer && run->count > 1;
    if (run->wasteful_bytes == 0 && !merges_files)
        return false;
    uint64_t least_gain = merges_files ? 0 : BLOCK_BYTES;
    if (!terms->needs_space && !terms->needs_fewer) {
        uint64_t share_bytes = (uint64_t)(config->min_reclaim_ratio * (double)run->wasteful_bytes);
        least_gain = MAX(least_gain, MAX(config->min_reclaim_bytes, share_bytes));
    }
    if (run->live_bytes + BLOCK_BYTES + least_gain > run->bytes)
        return false;
    /* Offsets in the output must fit 32 bits, however wrong the estimate is. */
    run->plan.limit_bytes = MIN(run->bytes - least_gain, 3 * GIB);
    return true;
}

bool compaction_plan(const struct catalog *catalog, const struct compaction_terms *terms,
                     struct compaction_plan *plan)
{
    struct run run = {0};
    for (size_t i = 0; i < segment_slots_count(&catalog->segments); i++) {
        const struct segment *segment = segment_slots_at(&catalog->segments, i)->segment;
        bool joins = may_join(segment, terms);
        if (run.count > 0 && (!joins || !has_room(&run, segment, terms))) {
            if (pays(&run, terms)) {
                *plan = run.plan;
                return true;
            }
            run = (struct run){0};
        }
        if (joins)
            join(&run, segment, terms);
    }
    return false; /* the last segment is never sealed, so no run is left */
}
