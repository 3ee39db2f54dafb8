#include "store/timeline.h"

#include "base/memory.h"

enum {
    RESOLUTION = 128,
    /* Any two neighbours that stay apart pass one of two bounds, so thinning leaves half. */
    MARKS_MAX = 8 * RESOLUTION,
};

static void thin_out(struct timeline *timeline)
{
    uint64_t total_bytes = 0;
    for (size_t i = 0; i < timeline_count(timeline); i++)
        total_bytes += timeline_at(timeline, i)->body_bytes;
    uint64_t total_ms = timeline_last(timeline)->latest_ms - timeline_first(timeline)->earliest_ms;

    size_t kept = 1;
    for (size_t i = 1; i < timeline_count(timeline); i++) {
        struct mark *last = timeline_at(timeline, kept - 1);
        struct mark next = *timeline_at(timeline, i);
        struct mark merged = {next.end, last->body_bytes + next.body_bytes, last->earliest_ms,
                              next.latest_ms};
        if (merged.body_bytes <= total_bytes / RESOLUTION &&
            merged.latest_ms - merged.earliest_ms <= total_ms / RESOLUTION)
            *last = merged;
        else
            *timeline_at(timeline, kept++) = next;
    }
    timeline_remove(timeline, kept, timeline_count(timeline) - kept);
}

void timeline_add(struct timeline *timeline, uint64_t number, uint64_t body_bytes,
                  uint64_t arrival_ms)
{
    if (timeline_count(timeline) >= MARKS_MAX)
        thin_out(timeline);
    const struct mark *last = timeline_last(timeline);
    uint64_t time_ms = last ? MAX(last->latest_ms, arrival_ms) : arrival_ms;
    timeline_push(timeline, (struct mark){number + 1, body_bytes, time_ms, time_ms});
}

void timeline_trim(struct timeline *timeline, uint64_t end, uint64_t body_bytes)
{
    while (timeline_count(timeline) > 0 && timeline_first(timeline)->end <= end) {
        struct mark gone = timeline_pop_first(timeline);
        body_bytes -= MIN(body_bytes, gone.body_bytes);
    }
    struct mark *first = timeline_first(timeline);
    if (first)
        first->body_bytes -= MIN(first->body_bytes, body_bytes);
    else
        timeline_free(timeline);
}

void timeline_put(struct buffer *out, const struct timeline *timeline)
{
    put_varint(out, timeline_count(timeline));
    struct mark previous = {0};
    for (size_t i = 0; i < timeline_count(timeline); i++) {
        const struct mark *mark = timeline_at(timeline, i);
        put_varint(out, mark->end - previous.end);
        put_varint(out, mark->body_bytes);
        put_varint(out, mark->earliest_ms - previous.latest_ms);
        put_varint(out, mark->latest_ms - mark->earliest_ms);
        previous = *mark;
    }
}

void timeline_read(struct reader *reader, struct timeline *timeline)
{
    struct mark mark = {0};
    for (uint64_t left = read_varint(reader); left > 0 && !reader->failed; left--) {
        mark.end += read_varint(reader);
        mark.body_bytes = read_varint(reader);
        mark.earliest_ms = mark.latest_ms + read_varint(reader);
        mark.latest_ms = mark.earliest_ms + read_varint(reader);
        timeline_push(timeline, mark);
    }
}
