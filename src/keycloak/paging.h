/* Which page of a realm's events to read next, and how far the bookmark may then move.
 *
 * Keycloak orders events by time alone, so offsets would skip some that share a millisecond. Each
 * page therefore starts at the time of the last one's last event, and grows if that is no progress.
 *
 * An event is stamped before it is committed, so it may appear behind newer ones. A thorough walk
 * starts at the bookmark, and leaves that an overlap behind both what it has read and the time when
 * it began. Where the overlap has many pages, quick walks from the newest event come in between. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set `page_rows`, and leave the rest zero. */
struct paging {
    uint64_t page_rows;

    uint64_t from_ms; /* these two describe the next page */
    uint64_t max_rows;
    bool is_under_way;
    bool is_thorough;
    uint64_t began_ms;
    uint64_t newest_ms; /* that was read; never in the future */
    uint64_t quick_walks_due;
};

/* Does nothing to one that is under way. */
void paging_begin(struct paging *paging, uint64_t bookmark_ms, uint64_t wall_ms);
/* After all of a page is taken. Returns the time that the bookmark may move to, or 0. */
uint64_t paging_pass(struct paging *paging, uint64_t row_count, uint64_t last_ms,
                     uint64_t overlap_ms);
/* After a page that was too large. */
void paging_shrink(struct paging *paging);
