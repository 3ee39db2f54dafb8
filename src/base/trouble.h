/* What is wrong with something that keeps trying. Each kind of fault is logged once until it is
 * over, whatever its words, since a peer's may differ each time. */
#pragma once

#include "base/clock.h"
#include "base/logger.h"

#define TROUBLE_ALL UINT32_MAX

/* Set the first three fields, and leave the rest zero. */
struct trouble {
    const struct logger *logger;
    const struct clock *clock;
    char *subject; /* "route 'audit'"; allocated */

    uint32_t kinds;        /* of the faults that are not over: bits that the owner chooses */
    char *last_error;      /* NULL if there never was one */
    uint64_t last_wall_ms; /* when that last happened */
};

void trouble_free(struct trouble *trouble);
void trouble_report(struct trouble *trouble, uint32_t kind, const char *words);
/* Logs that all is well again, if these were the last. */
void trouble_end(struct trouble *trouble, uint32_t kinds);
/* Appends the members `failing`, `last_error` and `last_error_time` of a JSON object. */
void trouble_put_json(struct buffer *json, const struct trouble *trouble);
