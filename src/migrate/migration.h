/* Moves a running broker's definitions and messages into a StoatMQ.
 *
 *   definitions   the export of the one, into the import of the other
 *   haul          one queue's messages: from the tap, to admin/arrivals.c, and then acknowledged
 *   inventory     what the two have, which queues can be moved, and what is left afterwards
 */
#pragma once

#include "migrate/origin.h"
#include "migrate/peer.h"
#include "migrate/report.h"
#include "migrate/tap.h"

/* Set the fields above the gap, and leave the rest zero. */
struct migration {
    struct peer source;
    struct peer destination;
    struct origin_urls origin;
    const struct tls_context *tls; /* for AMQP */
    uint64_t timeout_s;
    const char *const *chosen_vhosts; /* all, if there are none */
    size_t chosen_count;
    bool moves_definitions;
    bool moves_messages;
    bool is_dry_run;
    const char *own_user; /* at the destination, if it needs a login */
    struct report report;

    json_t *definitions;   /* the source's */
    json_t *foreseen;      /* in a dry run: by virtual host and name, the queues that would come */
    const char *source_id; /* tells its streams from those of other sources */
    struct tap tap;
    char connection_name[48]; /* unique to this run */
    uint64_t moved_count;
    uint64_t left_count;
};

/* Succeeds if it came to its end, even with problems in the report. Otherwise the error's code is
 * an `enum migration_failure`. Defer interrupts first, and it stops between two rounds. */
bool migration_run(struct migration *migration, struct error *error);

/* For the parts. */

bool migration_covers(const struct migration *migration, const char *vhost);
bool migration_may_go_on(struct error *error);
/* After a failure of the tap, which it closes. Returns whether the source only refused that queue
 * or virtual host; otherwise `error` is made one that ends the migration. */
bool migration_outlives(struct migration *migration, struct error *error);
