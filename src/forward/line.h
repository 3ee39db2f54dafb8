/* One connection of a pool, through all its failures: it sends what its tracks hold, matches the
 * receipts, and tells a refusal from an outage.
 *
 * A shipment counts as refused only on proof:
 * - an ERROR that names its receipt;
 * - an ERROR that names none, while it travels alone as a suspect, which all become that were in
 *   flight at such an ERROR;
 * - no receipt within the read time-out, although a probe that was sent behind it got one. */
#pragma once

#include "forward/link.h"
#include "forward/track.h"

/* Kinds of trouble, beside those of the link. */
enum {
    LINE_SILENT = LINK_LAST_FAULT << 1,
    LINE_REFUSED = LINK_LAST_FAULT << 2,
    LINE_LAST_FAULT = LINE_REFUSED,
};

struct line {
    struct link link;
    struct pool *pool;
    struct list pool_link;
    struct list tracks;
    size_t track_count;
    struct timer timer;

    struct backoff backoff;
    uint64_t reopens_ms;
    uint64_t opened_ms; /* 0 unless it is open */
    bool is_proven;     /* by a receipt, or by staying open */
    bool is_shaky;      /* its last connection ended before that */
    bool has_explained; /* with an ERROR, after which a broker may well hang up */

    struct list sent;
    size_t sent_count;
    uint64_t last_receipt;
    uint64_t written_bytes;
    uint64_t progress_ms; /* of the oldest that is sent: it became that, or more of it went out */
    uint64_t probe;       /* the receipt that was asked for since then, or 0 */
    bool is_probe_answered;
};

/* It joins the pool, and opens soon. */
struct line *line_new(struct pool *pool);
/* Frees its tracks, which must be empty. */
void line_free(struct line *line);

void line_adopt(struct line *line, struct track *track);
/* Sends what it can. */
void line_pump(struct line *line);
/* Returns what it has sent to the tracks. */
void line_close(struct line *line, bool is_orderly);
