/* Alarms and quotas: the reasons for which publishers have to wait. Consumers never do. */
#pragma once

#include "base/logger.h"
#include "broker/waiter.h"
#include "store/store.h"

#define LOW_ON_DISK_REASON "low on disk"
#define BACKLOG_QUOTA_REASON "over the backlog quota"

struct broker;

enum alarm {
    ALARM_MEMORY,
    ALARM_DISK_SHORT,
    ALARM_DISK_FULL,
    ALARM_DISK_QUOTA,
    ALARM_BACKLOG_QUOTA,
    ALARM_IN_SYNC,
    ALARM_COUNT,
};

/* All zeros is no limits. */
struct flow_limits {
    struct flow_marks marks;
    struct disk_quota_config disk_quota;
    struct backlog_quota_config backlog_quota;
};

struct flow {
    struct flow_limits limits;
    bool alarms[ALARM_COUNT];
    uint64_t resident_bytes; /* at the last measure */
    /* For publishers to be told. NULL unless an alarm blocks all of them, or those that need the
     * log. */
    const char *memory_reason;
    const char *disk_reason;

    const void *finisher; /* whom flow_lets_finish has let read on; only compared */
    uint64_t finisher_until_ms;

    struct list waiters; /* woken whenever it is worth asking again */
    uint64_t room_serial;
    bool has_eased;
    bool awaits_budget;

    struct list
        held_confirms;    /* waiters, until the backlog is within its quota, or nodes are back */
    uint64_t hold_serial; /* counts the times that it came back within it */
    bool holds_confirms;
    uint64_t backlog_alarm_ends_ms;
};

/* One word, for programs; and a sentence's worth, for people. */
const char *alarm_name(enum alarm alarm);
const char *alarm_reason(enum alarm alarm);

void flow_init(struct flow *flow);
/* The one that matters now. */
static inline uint64_t flow_memory_mark(const struct flow *flow)
{
    return flow->alarms[ALARM_MEMORY] ? flow->limits.marks.memory_low_bytes
                                      : flow->limits.marks.memory_high_bytes;
}

static inline bool flow_lacks_disk(const struct flow *flow)
{
    return flow->alarms[ALARM_DISK_SHORT] || flow->alarms[ALARM_DISK_FULL];
}

/* Takes the latest measure of the memory that the process has. */
void flow_note_memory(struct broker *broker, uint64_t resident_bytes);
/* During a memory alarm, for a connection whose memory only more of its input can free, as with an
 * open transaction. One at a time may read on. */
bool flow_lets_finish(struct broker *broker, const void *connection);
/* For when the backlog's quota has got in a message's way. */
void flow_note_backlog_excess(struct broker *broker);

/* Likewise, and until the backlog is within it again. */
void flow_hold_confirms(struct broker *broker);

/* Raises and clears the other alarms, and wakes those who may go on. */
void flow_run(struct broker *broker);
bool flow_is_due(const struct broker *broker);
