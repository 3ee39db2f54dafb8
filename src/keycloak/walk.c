#include "keycloak/walk.h"

#include "base/memory.h"

enum {
    QUICK_WALKS_MAX = 10,
    ROWS_MAX = 1 << 30, /* Keycloak reads it as an int */
};

void walk_begin(struct walk *walk, uint64_t bookmark_ms, uint64_t wall_ms)
{
    if (walk->is_under_way)
        return;
    walk->is_under_way = true;
    walk->is_thorough = walk->quick_walks_due == 0;
    walk->quick_walks_due -= !walk->is_thorough;
    walk->from_ms = walk->is_thorough ? bookmark_ms : MAX(bookmark_ms, walk->newest_ms);
    walk->max_rows = walk->page_rows;
    walk->began_ms = wall_ms;
}

uint64_t walk_pass(struct walk *walk, uint64_t row_count, uint64_t last_ms, uint64_t overlap_ms)
{
    uint64_t reached_ms = row_count > 0 ? MIN(last_ms, walk->began_ms) : 0;
    walk->newest_ms = MAX(walk->newest_ms, reached_ms);
    walk->is_under_way = row_count >= walk->max_rows;
    if (walk->is_under_way) {
        walk->max_rows =
            last_ms > walk->from_ms ? walk->page_rows : MIN(2 * walk->max_rows, ROWS_MAX);
        walk->from_ms = last_ms;
        walk->quick_walks_due += walk->is_thorough && walk->quick_walks_due < QUICK_WALKS_MAX;
    }
    return walk->is_thorough ? reached_ms - MIN(reached_ms, overlap_ms) : 0;
}

void walk_shrink(struct walk *walk)
{
    walk->max_rows = MAX(walk->max_rows / 2, 1);
}
