/* The history of a cluster's log: which leader wrote which part of it. */
#pragma once

#include "base/buffer.h"
#include "base/deque.h"
#include "base/reader.h"
#include "store/position.h"

enum {
    EPOCHS_MAX = 1024 /* the latest are kept */
};

struct epoch {
    uint64_t number;
    uint64_t mark;      /* random, since a restored etcd may give a number out twice */
    log_position after; /* where the log ended when it began */
};

DEFINE_DEQUE(epochs, struct epoch);

void epoch_put(struct buffer *out, const struct epoch *epoch);
/* Reads one that epoch_put wrote. Fails `fields` unless it comes after the others. */
void epochs_read_next(struct epochs *epochs, struct reader *fields);
void epochs_add(struct epochs *epochs, struct epoch epoch);

/* How far two logs, which end at those positions, are the same. 0 if they share no epoch. */
log_position epochs_common_end(const struct epochs *ours, log_position our_end,
                               const struct epochs *theirs, log_position their_end);
