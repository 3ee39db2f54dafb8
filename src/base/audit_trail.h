/* The latest audit events, for the management API. Each kind has a ring of its own, so that a storm
 * of one kind pushes out no other. All zeros is empty. Loop thread only. */
#pragma once

#include "base/deque.h"
#include "base/logger.h"
#include "base/map.h"

enum {
    AUDIT_RECORDS_MAX = 1000, /* of each kind */
    AUDIT_FIELD_MAX_BYTES = 256,
    AUDIT_MESSAGE_MAX_BYTES = 1024,
};

enum audit_kind {
    AUDIT_ROUTINE,
    AUDIT_REFUSAL,
    AUDIT_CHANGE,
    AUDIT_KIND_COUNT,
};

struct audit_record {
    uint64_t id; /* counts from 1 at each start */
    uint64_t wall_ms;
    enum logger_level level;
    uint8_t rank[sizeof(uint64_t)]; /* by these bytes, the newest comes first */
    struct slice text;              /* all of the following, between spaces */
    struct slice event;
    struct slice protocol;
    struct slice peer;
    struct slice user;
    struct slice vhost;
    struct slice message;
    uint8_t bytes[];
};

DEFINE_DEQUE(audit_ring, struct audit_record *);

struct audit_trail {
    struct audit_ring rings[AUDIT_KIND_COUNT];
    struct map records; /* the same, by id */
    uint64_t last_id;
};

void audit_trail_add(struct audit_trail *trail, enum logger_level level,
                     const struct audit_event *event, struct slice message);
void audit_trail_free(struct audit_trail *trail);
