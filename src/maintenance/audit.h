/* Reading every segment, to check each record and to find those that the catalog calls live. */
#pragma once

#include "maintenance/inventory.h"
#include "store/catalog.h"

/* Live messages that should lie between two places. */
struct loss {
    log_position after;
    log_position before;
    uint64_t count;
};

DEFINE_DEQUE(losses, struct loss);

struct audited_lane {
    uint64_t id;
    const struct store_lane *lane; /* in the catalog, until that changes */
    struct range_set found;        /* live and whole; of a body, only if a message has use for it */
    uint64_t body_bytes;
    struct losses losses;

    uint64_t next_number; /* after the last record that was met, live or not */
    log_position last_end;
};

struct audit {
    struct map lanes;      /* one for each of the catalog's */
    uint64_t record_bytes; /* of what was found */
};

/* Fills the empty `audit`, and adds the damage to the inventory's findings. */
bool audit_run(struct audit *audit, struct inventory *inventory, const struct catalog *catalog,
               struct error *error);
void audit_free(struct audit *audit);

static inline struct audited_lane *audit_find_lane(const struct audit *audit, uint64_t id)
{
    return map_get(&audit->lanes, map_key_of_id(&id));
}
