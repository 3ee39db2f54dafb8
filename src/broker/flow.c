#include "broker/flow.h"

#include <inttypes.h>

#include "broker/broker.h"

enum {
    /* A backlog that hovers at its quota is one alarm, not one for each message. */
    BACKLOG_ALARM_LINGER_MS = 2000,
    FINISHER_PATIENCE_MS = 1000,
};

static const struct {
    const char *name;
    const char *logged_name;
    const char *reason;
} alarm_words[ALARM_COUNT] = {
    [ALARM_MEMORY] = {"memory", "memory", "memory in use is over its mark; publishers are blocked"},
    [ALARM_DISK_SHORT] =
        {"disk", "disk",
         "free disk space is under its mark; publishers of persistent messages are blocked"},
    [ALARM_DISK_FULL] = {"full_disk", "full disk",
                         "the log can't grow; publishers of persistent messages are blocked"},
    [ALARM_DISK_QUOTA] = {"disk_quota", "disk quota", "the store is over quota.limit_bytes"},
    [ALARM_BACKLOG_QUOTA] = {"backlog_quota", "backlog quota",
                             "unacknowledged messages have reached durable.quota_bytes"},
    [ALARM_IN_SYNC] = {"in_sync", "in_sync",
                       "fewer nodes than cluster.min_in_sync are in sync; publishers of persistent "
                       "messages are blocked"},
};

static const char *const backlog_consequences[] = {
    [BACKLOG_QUOTA_BLOCK] = "publishers of persistent messages wait",
    [BACKLOG_QUOTA_REJECT] = "persistent messages are rejected",
    [BACKLOG_QUOTA_REJECT_DLX] = "persistent messages are dead-lettered, or else rejected",
};

const char *alarm_name(enum alarm alarm)
{
    return alarm_words[alarm].name;
}

const char *alarm_reason(enum alarm alarm)
{
    return alarm_words[alarm].reason;
}

void flow_init(struct flow *flow)
{
    *flow = (struct flow){0};
    list_init(&flow->waiters);
    list_init(&flow->held_confirms);
}

static const char *disk_reason_of(const struct flow *flow)
{
    if (flow_lacks_disk(flow))
        return LOW_ON_DISK_REASON;
    if (flow->alarms[ALARM_IN_SYNC])
        return "too few nodes are in sync";
    bool is_blocked_by_quota =
        flow->alarms[ALARM_DISK_QUOTA] && flow->limits.disk_quota.policy == DISK_QUOTA_BLOCK;
    return is_blocked_by_quota ? "over the disk quota" : NULL;
}

/* Returns whether that raises it, for the caller to say why. */
static bool set_alarm(struct broker *broker, enum alarm alarm, bool is_on)
{
    struct flow *flow = &broker->flow;
    if (flow->alarms[alarm] == is_on)
        return false;
    flow->alarms[alarm] = is_on;
    flow->memory_reason = flow->alarms[ALARM_MEMORY] ? "low on memory" : NULL;
    flow->disk_reason = disk_reason_of(flow);
    flow->has_eased = true; /* a new alarm too: those who wait may have to be told of it */
    if (!is_on)
        log_info(broker->logger, "%s alarm cleared", alarm_words[alarm].logged_name);
    return is_on;
}

void flow_note_memory(struct broker *broker, uint64_t resident_bytes)
{
    const struct flow_marks *marks = &broker->flow.limits.marks;
    broker->flow.resident_bytes = resident_bytes;
    if (set_alarm(broker, ALARM_MEMORY, resident_bytes > flow_memory_mark(&broker->flow)))
        log_warn(broker->logger,
                 "memory alarm: %" PRIu64 " bytes are in use, over the mark of %" PRIu64
                 "; publishers are blocked until that is %" PRIu64,
                 resident_bytes, marks->memory_high_bytes, marks->memory_low_bytes);
}

bool flow_lets_finish(struct broker *broker, const void *connection)
{
    struct flow *flow = &broker->flow;
    if (flow->finisher != connection && broker->clock->now_ms < flow->finisher_until_ms)
        return false;
    flow->finisher = connection;
    flow->finisher_until_ms = broker->clock->now_ms + FINISHER_PATIENCE_MS;
    return true;
}

void flow_note_backlog_excess(struct broker *broker)
{
    const struct backlog_quota_config *quota = &broker->flow.limits.backlog_quota;
    broker->flow.backlog_alarm_ends_ms = broker->clock->now_ms + BACKLOG_ALARM_LINGER_MS;
    if (set_alarm(broker, ALARM_BACKLOG_QUOTA, true))
        log_warn(broker->logger,
                 "backlog quota alarm: unacknowledged messages have reached durable.quota_bytes "
                 "(%" PRIu64 "); %s",
                 quota->limit_bytes, backlog_consequences[quota->policy]);
}

void flow_hold_confirms(struct broker *broker)
{
    broker->flow.holds_confirms = true;
    flow_note_backlog_excess(broker);
}

static void judge_disk(struct broker *broker)
{
    const struct flow_limits *limits = &broker->flow.limits;
    struct store_space space = store_space(broker->store);
    if (set_alarm(broker, ALARM_DISK_SHORT, space.is_short))
        log_warn(broker->logger,
                 "disk alarm: %" PRIu64 " bytes are free, under the mark of %" PRIu64
                 "; publishers of persistent messages are blocked",
                 space.free_bytes, limits->marks.disk_free_bytes);
    if (set_alarm(broker, ALARM_DISK_FULL, space.is_full))
        log_warn(broker->logger, "full disk alarm: the log can't grow; publishers of persistent "
                                 "messages are blocked, and consumers go on");
    if (set_alarm(broker, ALARM_DISK_QUOTA, space.is_over_quota))
        log_warn(broker->logger,
                 "disk quota alarm: %" PRIu64 " bytes are in use, over quota.limit_bytes (%" PRIu64
                 ")%s",
                 space.used_bytes, limits->disk_quota.limit_bytes,
                 limits->disk_quota.policy == DISK_QUOTA_BLOCK
                     ? "; publishers of persistent messages are blocked"
                     : "");
}

static void judge_replicas(struct broker *broker)
{
    bool is_thin = store_is_thin(broker->store);
    if (broker->flow.alarms[ALARM_IN_SYNC] && !is_thin)
        waiters_wake(&broker->flow.held_confirms);
    if (set_alarm(broker, ALARM_IN_SYNC, is_thin))
        log_warn(broker->logger, "in_sync alarm: %s", alarm_reason(ALARM_IN_SYNC));
}

static bool is_within_backlog_quota(const struct broker *broker)
{
    return store_backlog_bytes(broker->store) <= broker->flow.limits.backlog_quota.limit_bytes;
}

static bool has_budget_eased(const struct broker *broker)
{
    return broker->flow.awaits_budget && broker->budget.held_bytes < BUDGET_LIMIT_BYTES;
}

void flow_run(struct broker *broker)
{
    struct flow *flow = &broker->flow;
    judge_disk(broker);
    judge_replicas(broker);
    if (flow->holds_confirms && is_within_backlog_quota(broker)) {
        flow->holds_confirms = false;
        flow->hold_serial++;
        flow->has_eased = true;
        waiters_wake(&flow->held_confirms);
    }
    if (!flow->holds_confirms && broker->clock->now_ms >= flow->backlog_alarm_ends_ms)
        set_alarm(broker, ALARM_BACKLOG_QUOTA, false);
    if (!flow_is_due(broker))
        return;
    flow->has_eased = flow->awaits_budget = false;
    flow->room_serial = store_room_serial(broker->store);
    waiters_wake(&flow->waiters);
}

bool flow_is_due(const struct broker *broker)
{
    const struct flow *flow = &broker->flow;
    return flow->has_eased || flow->room_serial != store_room_serial(broker->store) ||
           has_budget_eased(broker) || (flow->holds_confirms && is_within_backlog_quota(broker)) ||
           flow->alarms[ALARM_DISK_QUOTA] != store_space(broker->store).is_over_quota;
}
