#include "broker/clearance.h"

#include "broker/dead_letters.h"
#include "broker/dedup.h"
#include "broker/limits.h"

enum {
    /* What a publisher may send past the quota, unconfirmed, before it is no longer read from. */
    HELD_MAX_BYTES = MIB,
    HELD_OVERHEAD_BYTES = 256,
    /* Held messages and dead letters may pass the quota, until the backlog is so many times that.
     */
    HARD_LIMIT_QUOTAS = 2,
    /* A transaction of more may not find in memory the room that each of its messages would. */
    PREDICTABLE_BYTES = MIB,
    /* A group is one batch, whose offsets have 32 bits. */
    GROUP_MAX_BYTES = GIB,
};

static bool is_unwanted(struct rules *rules, struct message *message)
{
    struct publication unused = {0};
    return (rules->filter && !rules->filter->accepts(rules->filter, message)) ||
           dedup_has_seen(rules, &(struct intake){.message = message, .publication = &unused});
}

static void add_routed(struct demand *demand, struct broker *broker,
                       const struct destinations *queues, struct message *message, bool may_stage)
{
    bool needs_disk = false;
    for (size_t i = 0; i < destinations_count(queues); i++) {
        struct queue *queue = queue_of(*destinations_at(queues, i));
        needs_disk = needs_disk || queue_needs_disk(queue, message);
        if (queue_counts_as_backlog(queue, message))
            demand->backlog_bytes += message->body_size;
        if (demand->is_atomic && queue->rules && message->due_ms == 0 &&
            !is_unwanted(queue->rules, message))
            demand->overflows |=
                limits_would_refuse_more(queue->rules, demand->serial, message->body_size);
    }
    bool is_unpredictable =
        demand->memory_bytes > PREDICTABLE_BYTES && destinations_count(queues) > 0;
    demand->memory_bytes += message_memory_bytes(message);
    if (!needs_disk && !is_unpredictable)
        return;
    demand->needs_disk |= needs_disk;
    demand->log_bytes += store_size_bound(message, destinations_count(queues));
    if (!store_body_is_large(message))
        return;
    if (may_stage)
        demand->outgrows_disk |= !store_stage_body(broker->store, message);
    bool is_staged = store_has_staged_body(broker->store, message);
    demand->has_staged_body |= is_staged;
    demand->lacks_staged_body |= !is_staged;
}

/* Takes the queues that the backlog's quota is about out of `queues`. */
static void split_off_backlogs(struct destinations *queues, const struct message *message,
                               struct destinations *backlogs)
{
    for (size_t left = destinations_count(queues); left > 0; left--) {
        struct destination *each = destinations_pop_first(queues);
        destinations_push(queue_counts_as_backlog(queue_of(each), message) ? backlogs : queues,
                          each);
    }
}

static void add_diversion(struct demand *demand, struct queue *queue, const struct message *message)
{
    struct message *probe = dead_letter_new(queue, message, DEATH_QUOTA, false);
    const struct destinations *targets =
        probe ? dead_letter_route(queue, probe) : &(struct destinations){0};
    demand->lacks_dead_letter_route |= destinations_count(targets) == 0 ||
                                       dead_letter_would_be_refused(targets, message->body_size);
    for (size_t i = 0; i < destinations_count(targets); i++)
        if (queue_counts_as_backlog(queue_of(*destinations_at(targets, i)), message))
            demand->diverted_backlog_bytes += message->body_size;
    if (probe)
        demand->diverted_log_bytes +=
            store_size_bound(probe, destinations_count(targets)) + message->body_size;
    message_unref(probe);
}

/* Whether the backlog, with `more_bytes`, would be over `quota_count` times its quota. */
static bool exceeds(const struct broker *broker, uint64_t more_bytes, uint64_t quota_count)
{
    uint64_t limit_bytes = broker->flow.limits.backlog_quota.limit_bytes;
    uint64_t total_bytes = store_backlog_bytes(broker->store) + more_bytes;
    return limit_bytes > 0 && (total_bytes + quota_count - 1) / quota_count > limit_bytes;
}

void demand_add(struct demand *demand, struct client *client, struct message *message,
                const struct route *route)
{
    struct broker *broker = client->vhost->broker;
    const struct backlog_quota_config *quota = &broker->flow.limits.backlog_quota;
    struct destinations *queues = route_queues(route, client->vhost, message);
    if (demand->serial == 0)
        demand->serial = broker->routing.serial;
    add_routed(demand, broker, queues, message,
               !broker->flow.disk_reason || demand->has_staged_body);
    if (quota->limit_bytes == 0 || quota->policy != BACKLOG_QUOTA_REJECT_DLX)
        return;
    struct destinations backlogs = {0};
    split_off_backlogs(queues, message, &backlogs);
    while (destinations_count(&backlogs) > 0)
        add_diversion(demand, queue_of(destinations_pop_first(&backlogs)), message);
    destinations_free(&backlogs);
}

void demand_add_outcome(struct demand *demand, const struct delivery *delivery,
                        delivery_outcome *outcome)
{
    const struct queue *queue = delivery->lane->queue;
    if (outcome == delivery_settle && delivery->lane->kind == LANE_KIND_DURABLE &&
        !queue->is_deleted && !queue->cursor)
        demand->settled_bytes += delivery->body_size;
}

static struct clearance judge_backlog(struct client *client, const struct demand *demand)
{
    struct broker *broker = client->vhost->broker;
    const struct backlog_quota_config *quota = &broker->flow.limits.backlog_quota;
    struct clearance cleared = {CLEARED, NULL, demand->log_bytes};
    if (demand->backlog_bytes <= demand->settled_bytes ||
        !exceeds(broker, demand->backlog_bytes - demand->settled_bytes, 1))
        return cleared;
    if (quota->policy == BACKLOG_QUOTA_BLOCK && demand->is_last) {
        flow_note_backlog_excess(broker);
        return (struct clearance){DEFERRED, BACKLOG_QUOTA_REASON, 0};
    }
    if (quota->policy == BACKLOG_QUOTA_BLOCK) {
        bool has_had_enough =
            client_is_held(broker, client) &&
            client->held_bytes >= MIN(quota->limit_bytes, (uint64_t)HELD_MAX_BYTES);
        if (!has_had_enough && !exceeds(broker, 0, HARD_LIMIT_QUOTAS))
            return cleared;
        flow_hold_confirms(broker);
        return (struct clearance){DEFERRED, BACKLOG_QUOTA_REASON, 0};
    }
    flow_note_backlog_excess(broker);
    if (quota->policy == BACKLOG_QUOTA_REJECT || demand->lacks_dead_letter_route ||
        exceeds(broker, demand->diverted_backlog_bytes, HARD_LIMIT_QUOTAS))
        return (struct clearance){
            REFUSED, "unacknowledged messages have reached the quota that durable.quota_bytes sets",
            0};
    return (struct clearance){CLEARED_AS_DEAD_LETTERS, NULL,
                              demand->log_bytes + demand->diverted_log_bytes};
}

/* A body that is in the log already may be what raised the alarm, and can't leave it otherwise. */
struct clearance client_clear_all(struct client *client, const struct demand *demand)
{
    struct broker *broker = client->vhost->broker;
    struct flow *flow = &broker->flow;
    if (demand->overflows)
        return (struct clearance){REFUSED, QUEUE_FULL_REASON, 0};
    if (demand->log_bytes == 0)
        return (struct clearance){CLEARED, NULL, 0};
    struct clearance clearance = judge_backlog(client, demand);
    if (clearance.verdict == DEFERRED || clearance.verdict == REFUSED)
        return clearance;
    if (clearance.log_bytes > GROUP_MAX_BYTES)
        return (struct clearance){REFUSED, "more than 1 GiB would have to be stored in one piece",
                                  0};
    bool is_blocked = flow->disk_reason && demand->needs_disk &&
                      (!demand->has_staged_body || flow->alarms[ALARM_IN_SYNC]);
    if (!is_blocked && !demand->lacks_staged_body &&
        store_has_room(broker->store, clearance.log_bytes))
        return clearance;
    flow->awaits_budget |= broker->budget.held_bytes >= BUDGET_LIMIT_BYTES;
    return (struct clearance){DEFERRED,
                              demand->outgrows_disk ? LOW_ON_DISK_REASON : flow->disk_reason, 0};
}

struct clearance client_clear(struct client *client, struct message *message)
{
    const struct broker *broker = client->vhost->broker;
    bool is_plain = !broker->flow.disk_reason && !store_body_is_large(message) &&
                    broker->flow.limits.backlog_quota.limit_bytes == 0;
    if (is_plain && store_has_room(broker->store, store_size_bound(message, 1)))
        return (struct clearance){CLEARED, NULL, 0};
    struct demand demand = {0};
    demand_add(&demand, client, message, NULL);
    return client_clear_all(client, &demand);
}

static void divert(struct broker *broker, const struct clearance *clearance,
                   struct message *message, struct destinations *queues,
                   struct publication *publication)
{
    struct destinations backlogs = {0};
    split_off_backlogs(queues, message, &backlogs);
    *publication = (struct publication){0};
    store_group_begin(broker->store, clearance->log_bytes);
    publish_to(broker, queues, &(struct intake){.message = message, .publication = publication});
    while (destinations_count(&backlogs) > 0) {
        struct queue *queue = queue_of(destinations_pop_first(&backlogs));
        struct message *letter = dead_letter_new(queue, message, DEATH_QUOTA, true);
        publish_to(broker, dead_letter_route(queue, letter),
                   &(struct intake){.message = letter, .publication = publication});
        message_unref(letter);
    }
    store_group_end(broker->store);
    destinations_free(&backlogs);
}

static void hold(struct client *client, const struct message *message, log_position position)
{
    struct broker *broker = client->vhost->broker;
    if (!client_is_held(broker, client)) {
        client->hold_serial = broker->flow.hold_serial;
        client->held_from = position;
        client->held_bytes = 0;
    }
    client->held_bytes += message->body_size + HELD_OVERHEAD_BYTES;
    flow_hold_confirms(broker);
}

static bool publish(struct client *client, struct message *message, const struct route *route,
                    struct publication *publication, struct error *error)
{
    if (!route)
        return client_publish(client, message, publication, error);
    *publication = (struct publication){.is_routed = destinations_count(&route->queues) > 0};
    publish_to(client->vhost->broker, route_queues(route, client->vhost, message),
               &(struct intake){.message = message, .publication = publication});
    if (!publication->is_routed && message->exchange_size == 0)
        publish_as_reply(client->vhost, message, publication);
    return true;
}

bool client_publish_cleared_slowly(struct client *client, const struct clearance *clearance,
                                   struct message *message, const struct route *route,
                                   struct publication *publication, struct error *error)
{
    struct broker *broker = client->vhost->broker;
    const struct backlog_quota_config *quota = &broker->flow.limits.backlog_quota;
    if (quota->limit_bytes == 0)
        return publish(client, message, route, publication, error);
    if (clearance->verdict == CLEARED_AS_DEAD_LETTERS) {
        if (!route && !client_may_publish(client, message_exchange(message), error))
            return false;
        struct destinations *queues = route_queues(route, client->vhost, message);
        if (destinations_count(queues) > 0) {
            divert(broker, clearance, message, queues, publication);
            return true;
        }
    }
    uint64_t backlog_bytes = store_backlog_bytes(broker->store);
    if (!publish(client, message, route, publication, error))
        return false;
    if (quota->policy == BACKLOG_QUOTA_BLOCK &&
        store_backlog_bytes(broker->store) > MAX(backlog_bytes, quota->limit_bytes))
        hold(client, message, publication->position);
    return true;
}
