#include "keycloak/paging.h"

#include "base/memory.h"

enum {
    QUICK_WALKS_MAX = 10,
    ROWS_MAX = 1 << 30, /* Keycloak reads it as an int */
};

void paging_begin(struct paging *paging, uint64_t bookmark_ms, uint64_t wall_ms)
{
    if (paging->is_under_way)
        return;
    paging->is_under_way = true;
    paging->is_thorough = paging->quick_walks_due == 0;
    paging->quick_walks_due -= !paging->is_thorough;
    paging->from_ms = paging->is_thorough ? bookmark_ms : MAX(bookmark_ms, paging->newest_ms);
    paging->max_rows = paging->page_rows;
    paging->began_ms = wall_ms;
}

uint64_t paging_pass(struct paging *paging, uint64_t row_count, uint64_t last_ms,
                     uint64_t overlap_ms)
{
    uint64_t reached_ms = row_count > 0 ? MIN(last_ms, paging->began_ms) : 0;
    paging->newest_ms = MAX(paging->newest_ms, reached_ms);
    paging->is_under_way = row_count >= paging->max_rows;
    if (paging->is_under_way) {
        paging->max_rows =
            last_ms > paging->from_ms ? paging->page_rows : MIN(2 * paging->max_rows, ROWS_MAX);
        paging->from_ms = last_ms;
        paging->quick_walks_due += paging->is_thorough && paging->quick_walks_due < QUICK_WALKS_MAX;
    }
    return paging->is_thorough ? reached_ms - MIN(reached_ms, overlap_ms) : 0;
}

void paging_shrink(struct paging *paging)
{
    paging->max_rows = MAX(paging->max_rows / 2, 1);
}
