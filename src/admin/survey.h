/* Going through the queues, over several turns. */
#pragma once

#include "admin/pace.h"
#include "admin/walk.h"
#include "broker/vhost.h"

enum {
    DATING_PATIENCE_MS = 500 /* after that, an age that is still on the disk is not known */
};

/* The second level, after walk_vhosts. */
walk_level walk_queues;

/* Whoever learns the name of a direct reply's queue can send replies. */
static inline bool queue_is_listed(const struct queue *queue)
{
    return !is_reply_queue_name(queue->name);
}

/* For a collection of walk_vhosts and walk_queues. */
bool queue_is_shown(const struct login *login, void *const path[]);

struct survey {
    struct admin *admin;
    struct walk walk;
    uint64_t deadline_ms;
};

/* Of all virtual hosts, if `vhost` is NULL. */
struct survey survey_begin(struct admin *admin, const struct slice *vhost);
/* The next one that `login` may see; all, if that is NULL. NULL at the end of the slice or of the
 * walk. */
struct queue *survey_next(struct survey *survey, const struct login *login, struct pace *pace);

/* A whole survey, for before an answer that has ages: it has the cold heads read. Returns whether
 * that is done, or has taken too long. */
bool survey_date(struct survey *survey, const struct login *login, struct pace *pace);
/* Returns false if it has no ready message, or if that is not known. */
bool queue_oldest_age_ms(struct queue *queue, uint64_t *age_ms);
