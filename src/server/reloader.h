/* Changing the settings of a running broker: all that can be, on request, and the users of the ACL
 * file whenever that changes. A worker reads and judges everything, and only then does the loop
 * apply it, in one step. */
#pragma once

#include "server/reload_calls.h"
#include "server/services.h"

/* Set the fields above the gap, and leave the rest zero. */
struct reloader {
    const struct config_sources *sources;
    struct setup *running; /* as of the start, but for renewed certificates */
    struct executor *executor;
    struct logger *logger;
    struct timers *timers;
    struct services *services;

    struct config *reloaded; /* each is NULL until there is one; users and routes point into them */
    struct config *acl;
    bool is_wanted;
    bool is_busy;
    bool is_stopping; /* the caller sets it: then it begins nothing more */
    struct reload_calls calls;
    struct timer watch;
    uint64_t judged_digest; /* of the ACL file, when it was last applied or refused */

    /* The job's. */
    struct job job;
    uint64_t seen_digest;
    struct setup fresh;
    struct buffer problems;
};

void reloader_start(struct reloader *reloader);
void reloader_request(struct reloader *reloader);
struct live_settings reloader_settings(const struct reloader *reloader);
/* It must not be busy, and the services must be closed. */
void reloader_free(struct reloader *reloader);
/* POST /api/reload. */
struct http_route reloader_route(struct reloader *reloader);
