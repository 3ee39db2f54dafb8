/* A node's dealings with etcd: it keeps a lease and a fresh view, and writes what is wished for.
 * Every write is conditional, and its answer is a view. So nothing depends on hearing whether a
 * write succeeded: a later view shows it. */
#pragma once

#include "base/trouble.h"
#include "cluster/view.h"

struct wishes {
    bool takes_part;  /* otherwise it only looks */
    bool is_changing; /* its badge or its run, so it doesn't enrol yet */
    struct badge badge;
    uint64_t run;
    bool stands;
    const struct badges *in_sync; /* a leader's next set, or NULL */
    bool is_impatient;            /* for a change in the view */
    bool leaves;
};

enum election_request {
    ELECTION_GRANT,
    ELECTION_RENEWAL,
    ELECTION_REVOCATION,
    ELECTION_VIEW,
    ELECTION_WRITE,
};

struct election {
    struct etcd etcd;
    const struct clock *clock;
    struct trouble trouble;
    struct view view;
    bool has_view;
    bool doubts_view; /* after a failure, etcd may no longer be the one that it is of */
    uint64_t viewed_ms;
    uint64_t spent_epoch; /* the caller sets it: a leadership up to this one is given up */

    uint64_t lease;
    uint64_t renewed_ms; /* when the last renewal that succeeded was sent */
    enum election_request request;
    uint64_t sent_ms;
    uint64_t retry_at_ms;
};

void election_init(struct election *election, const struct cluster_config *config,
                   struct network *network, const struct tls_context *tls);
void election_free(struct election *election);
/* Sends the next request, if one is due. */
void election_run(struct election *election, const struct wishes *wishes);

/* Whether etcd knows this process under that badge and run. */
bool election_is_enrolled(const struct election *election, const struct badge *badge, uint64_t run);
/* Whether another process holds that name. */
bool election_has_namesake(const struct election *election, const struct badge *badge);
/* Whether the badge leads in the view's epoch, on a lease that can't have ended. */
bool election_is_won(const struct election *election, const struct badge *badge);
