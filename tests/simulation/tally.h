/* Counts of what happened, which show that a run that passed had something to pass. */
#pragma once

#include <stdint.h>

#define EVENTS(X)                                                         \
    X(SEED, "seeds")                                                      \
    X(CRASH, "crashes")                                                   \
    X(POWER_CUT, "  power cuts")                                          \
    X(KILL, "  killed processes")                                         \
    X(CRASH_IN_RECOVERY, "  during recovery")                             \
    X(CLEAN_STOP, "clean stops")                                          \
    X(STORE_FAILURE, "exits after an I/O error")                          \
    X(AUDIT, "recoveries checked")                                        \
    X(CONFIRM, "confirms checked")                                        \
    X(UNCONFIRMED_KEPT, "unconfirmed changes that survived")              \
    X(UNCONFIRMED_LOST, "unconfirmed messages that were lost")            \
    X(CONFIRMED_LOST, "confirmed ones, as a flush mode allows")           \
    X(SURVIVOR, "messages read after a recovery")                         \
    X(DELIVERY, "deliveries between crashes")                             \
    X(TRANSACTION, "transactions")                                        \
    X(DEAD_LETTER, "dead letters")                                        \
    X(LATE_LETTER, "  moved only after a recovery")                       \
    X(DELAYED_DELIVERY, "deliveries after a delay")                       \
    X(CASCADED_DELIVERY, "  of minutes")                                  \
    X(RETRIED_DELIVERY, "deliveries after a back-off")                    \
    X(DELAYED_SURVIVOR, "recovered messages with a due time")             \
    X(NOTED_SURVIVOR, "recovered messages with a note")                   \
    X(DUPLICATE, "duplicates")                                            \
    X(POLICY_CHANGE, "policies set or deleted")                           \
    X(PURGE, "purges")                                                    \
    X(DELETE, "queues deleted")                                           \
    X(CHUNKED_BODY, "bodies over 256 KiB")                                \
    X(SLICED_BODY, "bodies over 1 MiB")                                   \
    X(TRANSIENT_UNDER_PRESSURE, "transient messages with no memory left") \
    X(CHECKPOINT, "checkpoints")                                          \
    X(COMPACTION, "compactions installed")                                \
    X(SEGMENT_RETIRED, "segments deleted")                                \
    X(TORN_WRITE, "torn writes cut off")                                  \
    X(NO_SPACE, "ENOSPC")                                                 \
    X(FULL_DISK_DRAINED, "full disks drained")                            \
    X(READ_FAULT, "EIO on a read")                                        \
    X(WRITE_FAULT, "EIO on a write")                                      \
    X(SYNC_FAULT, "EIO on a sync")                                        \
    X(DIRECTORY_FAULT, "EIO on a directory")                              \
    X(CHECKPOINT_FLIP, "bits flipped in the newest checkpoint")           \
    X(INDEX_FLIP, "bits flipped in an index")                             \
    X(RECORD_FLIP, "bits flipped in a record")                            \
    X(FLIP_REFUSED, "  reported at the start")                            \
    X(FLIP_HELD_UP, "  reported when read")

#define EVENT_CONSTANT(name, title) EVENT_##name,

enum event {
    EVENTS(EVENT_CONSTANT) EVENT_KINDS
};

struct tally {
    uint64_t counts[EVENT_KINDS];
};

const char *event_title(enum event event);
void tally_print(const struct tally *tally);
