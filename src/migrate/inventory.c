#include "migrate/inventory.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "base/memory.h"
#include "bench/clock.h"
#include "http/request.h"
#include "migrate/haul.h"

#define COUNTS "messages,messages_ready,messages_delayed"
#define QUEUES_PATH                                                                           \
    "queues/%?columns=name,type,durable,auto_delete,exclusive,arguments,message_bytes_ready," \
    "policy,effective_policy_definition," COUNTS

enum {
    STATISTICS_PAUSE_MS = 250
};

struct inventory {
    struct migration *migration;
    const char *vhost;
    json_t *here;    /* the destination's queues, by name */
    json_t *records; /* the report's, by name */
    uint64_t statistics_deadline_ns;
};

static bool is_of_type(const json_t *queue, const char *type)
{
    return strcmp(member_text(queue, "type"), type) == 0;
}

static const json_t *policy_of(const json_t *queue)
{
    return json_object_get(queue, "effective_policy_definition");
}

/* The lower of an argument and its policy's key. UINT64_MAX if there is neither. */
static uint64_t limit_of(const json_t *queue, const char *argument)
{
    return MIN(member_count(json_object_get(queue, "arguments"), argument, UINT64_MAX),
               member_count(policy_of(queue), argument + strlen("x-"), UINT64_MAX));
}

/* A queue that was here before keeps its own properties, under which messages may be lost. */
static void compare(const json_t *there, const json_t *here, struct error *obstacle)
{
    if (is_of_type(there, "stream") != is_of_type(here, "stream"))
        error_format(obstacle, 0, "it is a stream on only one side");
    else if (member_flag(there, "durable") && !member_flag(here, "durable"))
        error_format(obstacle, 0, "the queue here is not durable");
    else if (limit_of(here, "x-message-ttl") < limit_of(there, "x-message-ttl"))
        error_format(obstacle, 0, "they would expire sooner here, after %" PRIu64 " ms",
                     limit_of(here, "x-message-ttl"));
    else if (limit_of(here, "x-expires") < limit_of(there, "x-expires"))
        error_format(obstacle, 0, "the queue would expire sooner here, after %" PRIu64 " ms",
                     limit_of(here, "x-expires"));
}

/* RabbitMQ tells a queue's policy only with its statistics, which come late or are switched off.
 * Then it is taken to be the source's policy of the name that applies here. */
static void supply_policy(const struct inventory *inventory, json_t *queue)
{
    const json_t *policies = json_object_get(inventory->migration->definitions, "policies");
    const json_t *here = json_object_get(inventory->here, member_text(queue, "name"));
    for (size_t i = 0; !policy_of(queue) && i < json_array_size(policies); i++) {
        const json_t *policy = json_array_get(policies, i);
        if (strcmp(member_text(policy, "name"), member_text(here, "policy")) == 0 &&
            strcmp(member_text(policy, "vhost"), inventory->vhost) == 0)
            json_object_set(queue, "effective_policy_definition",
                            json_object_get(policy, "definition"));
    }
}

static void judge_here(const struct inventory *inventory, const json_t *queue, struct haul *haul)
{
    const json_t *here = json_object_get(inventory->here, haul->queue);
    const json_t *foreseen = json_object_get(inventory->migration->foreseen, inventory->vhost);
    if (here)
        compare(queue, here, &haul->obstacle);
    else if (!json_object_get(foreseen, haul->queue))
        error_format(&haul->obstacle, 0, "there is no such queue here");
}

static bool measure(struct inventory *inventory, const json_t *queue, struct haul *haul,
                    struct error *error)
{
    struct migration *migration = inventory->migration;
    const char *name = member_text(queue, "name");
    *haul = (struct haul){
        .migration = migration,
        .vhost = inventory->vhost,
        .queue = name,
        .is_stream = is_of_type(queue, "stream"),
        .is_auto_delete = member_flag(queue, "auto_delete"),
        .has_single_consumer =
            member_flag(json_object_get(queue, "arguments"), "x-single-active-consumer"),
        .is_here = json_object_get(inventory->here, name) != NULL,
        /* One that didn't fit would be handed back, and a quorum queue allows that only so often.
         */
        .whole_bytes =
            is_of_type(queue, "quorum") ? member_count(queue, "message_bytes_ready", 0) : 0,
    };
    report_progress(&migration->report, "looking at " QUEUE_FORMAT, name, inventory->vhost);
    if (!haul_measure(haul, error))
        return false;
    if (!haul->obstacle.message[0] && haul->waiting_count > 0)
        judge_here(inventory, queue, haul);
    return true;
}

static json_t *record_of(struct inventory *inventory, const char *name)
{
    json_t *record = json_object_get(inventory->records, name);
    if (record)
        return record;
    record = memory_check(json_pack("{sssssisisn}", "vhost", inventory->vhost, "name", name,
                                    "moved", 0, "left", 0, "reason"));
    json_array_append(json_object_get(inventory->migration->report.json, "queues"), record);
    json_object_set_new(inventory->records, name, record);
    return record;
}

static void note_fate(struct inventory *inventory, const json_t *queue)
{
    struct report *report = &inventory->migration->report;
    const char *name = member_text(queue, "name");
    bool has_age = json_object_get(json_object_get(queue, "arguments"), "x-max-age") ||
                   json_object_get(policy_of(queue), "max-age");
    if (is_of_type(queue, "stream") && !has_age)
        report_note(report,
                    QUEUE_FORMAT " is a stream without x-max-age, so streams.max_age applies here",
                    name, inventory->vhost);
    if (limit_of(queue, "x-expires") != UINT64_MAX)
        report_note(report,
                    QUEUE_FORMAT " is deleted, with its messages, after %" PRIu64 " ms without use",
                    name, inventory->vhost, limit_of(queue, "x-expires"));
    if (!member_flag(queue, "durable"))
        report_note(report, QUEUE_FORMAT " is not durable, so a restart loses its messages", name,
                    inventory->vhost);
}

static void record_move(struct inventory *inventory, const json_t *queue, const struct haul *haul)
{
    struct migration *migration = inventory->migration;
    json_t *record = record_of(inventory, haul->queue);
    uint64_t before = member_count(record, "moved", 0);
    uint64_t total = before + haul->moved_count;
    migration->moved_count += haul->moved_count;
    json_object_set_new(record, "moved", json_integer((json_int_t)total));
    report_line(&migration->report, QUEUE_FORMAT ": %s%s %" PRIu64, haul->queue, haul->vhost,
                migration->is_dry_run ? "would have " : "", haul->is_stream ? "copied" : "moved",
                haul->moved_count);
    if (before == 0)
        note_fate(inventory, queue);
}

/* Readers of a stream take nothing from it. */
static void record_rest(struct inventory *inventory, const struct haul *haul, const char *reason)
{
    struct migration *migration = inventory->migration;
    if (haul->waiting_count > 0 || haul->obstacle.message[0]) {
        json_t *record = record_of(inventory, haul->queue);
        migration->left_count += haul->waiting_count;
        json_object_set_new(record, "left", json_integer((json_int_t)haul->waiting_count));
        if (haul->waiting_count > 0)
            report_problem(&migration->report, QUEUE_FORMAT ": %" PRIu64 " left: %s", haul->queue,
                           haul->vhost, haul->waiting_count, reason);
        else
            report_problem(&migration->report, QUEUE_FORMAT ": some may be left: %s", haul->queue,
                           haul->vhost, reason);
        json_object_set_new(record, "reason", json_string(reason));
    }
    if (haul->consumer_count > 0 && !haul->is_stream)
        report_problem(&migration->report,
                       QUEUE_FORMAT " has consumers at the source, whose unacknowledged messages "
                                    "can't be moved",
                       haul->queue, haul->vhost);
}

static bool rehearse(struct inventory *inventory, const json_t *queue, struct error *error)
{
    struct haul haul;
    if (!measure(inventory, queue, &haul, error))
        return false;
    if (!haul.obstacle.message[0] && haul.waiting_count > 0) {
        haul.moved_count = haul.waiting_count;
        haul.waiting_count = 0;
        record_move(inventory, queue, &haul);
    }
    record_rest(inventory, &haul, haul.obstacle.message);
    return true;
}

static bool move(struct inventory *inventory, const json_t *queue, struct error *error)
{
    struct haul haul;
    if (!measure(inventory, queue, &haul, error))
        return false;
    if (haul.obstacle.message[0] || haul.waiting_count == 0)
        return true; /* the recount will find the same */
    bool ok = haul_move(&haul, error);
    if (haul.moved_count > 0)
        record_move(inventory, queue, &haul);
    if (haul.obstacle.code == AMQP_NOT_FOUND)
        report_problem(&inventory->migration->report,
                       QUEUE_FORMAT " went away at the source while it was moved", haul.queue,
                       haul.vhost);
    if (haul.obstacle.message[0])
        json_object_set_new(record_of(inventory, haul.queue), "reason",
                            json_string(haul.obstacle.message));
    return ok;
}

static bool seems_empty(const struct haul *haul)
{
    return !haul->is_stream && haul->waiting_count == 0 && haul->consumer_count == 0 &&
           !haul->obstacle.message[0];
}

static uint64_t count_held(const json_t *queue)
{
    uint64_t all = member_count(queue, "messages", 0);
    return all - MIN(all, member_count(queue, "messages_ready", all)) +
           member_count(queue, "messages_delayed", 0);
}

/* AMQP doesn't count what a client holds without being a consumer, nor what is delayed. The
 * statistics do, but for some seconds they also show our own last round. */
static bool await_release(struct inventory *inventory, const char *name, uint64_t *held_count,
                          struct error *error)
{
    struct migration *migration = inventory->migration;
    if (inventory->statistics_deadline_ns == 0)
        inventory->statistics_deadline_ns = bench_now_ns() + migration->timeout_s * NS_PER_SECOND;
    while (migration_may_go_on(error)) {
        json_t *queue = peer_get(&migration->source, "queues/%/%?columns=" COUNTS,
                                 NAMES(inventory->vhost, name), error);
        if (!queue && migration->source.status != HTTP_NOT_FOUND)
            return false;
        *held_count = count_held(queue);
        json_decref(queue);
        if (*held_count == 0 || bench_now_ns() >= inventory->statistics_deadline_ns)
            return true;
        report_progress(&migration->report, "waiting for the statistics of " QUEUE_FORMAT, name,
                        inventory->vhost);
        poll(NULL, 0, STATISTICS_PAUSE_MS);
    }
    return false;
}

/* Moves one at a time, until the leader says that there are no more or the count stops being 0. */
static bool ask_leader(struct inventory *inventory, const json_t *queue, struct haul *haul,
                       struct error *error)
{
    uint64_t moved_count = 0;
    bool ok = true;
    while (ok && seems_empty(haul)) {
        judge_here(inventory, queue, haul);
        ok = haul_sound(haul, error);
        moved_count += haul->moved_count;
        if (!ok || haul->moved_count == 0 || haul->obstacle.message[0])
            break;
        ok = measure(inventory, queue, haul, error);
    }
    haul->moved_count = moved_count;
    if (moved_count > 0)
        record_move(inventory, queue, haul);
    return ok;
}

static bool recount(struct inventory *inventory, const json_t *queue, struct error *error)
{
    struct haul haul;
    uint64_t held_count = 0;
    if (!measure(inventory, queue, &haul, error))
        return false;
    if (seems_empty(&haul) && count_held(queue) > 0 &&
        !(await_release(inventory, haul.queue, &held_count, error) &&
          measure(inventory, queue, &haul, error)))
        return false;
    if (seems_empty(&haul) && held_count > 0) {
        haul.waiting_count = held_count;
        error_format(&haul.obstacle, 0, "the source counts them, but not as ready for delivery");
    }
    if (is_of_type(queue, "quorum") && !ask_leader(inventory, queue, &haul, error))
        return false;
    const char *reason = member_text(json_object_get(inventory->records, haul.queue), "reason");
    record_rest(inventory, &haul,
                haul.obstacle.message[0] ? haul.obstacle.message
                : *reason                ? reason
                                         : "they came later, or were kept for another consumer");
    return true;
}

/* Lists them anew each time, since clients may still be declaring some. */
static bool visit_queues(struct inventory *inventory,
                         bool (*visit)(struct inventory *, const json_t *, struct error *),
                         struct error *error)
{
    struct migration *migration = inventory->migration;
    json_t *queues = peer_get(&migration->source, QUEUES_PATH, NAMES(inventory->vhost), error);
    size_t exclusive_count = 0;
    bool ok = queues != NULL;
    for (size_t i = 0; ok && i < json_array_size(queues); i++) {
        json_t *queue = json_array_get(queues, i);
        supply_policy(inventory, queue);
        size_t name_size = strlen(member_text(queue, "name"));
        if (name_size == 0 || name_size > UINT8_MAX ||
            name_size != json_string_length(json_object_get(queue, "name")))
            report_problem(&migration->report,
                           "a queue in vhost '%s' has a name that is too long or has a NUL",
                           inventory->vhost);
        else if (member_flag(queue, "exclusive"))
            exclusive_count++;
        else
            ok = visit(inventory, queue, error);
    }
    if (exclusive_count > 0 && visit != move)
        report_note(&migration->report,
                    "exclusive queues in vhost '%s', which stay with their connections: %zu",
                    inventory->vhost, exclusive_count);
    json_decref(queues);
    return ok;
}

static bool list_here(struct inventory *inventory, struct error *error)
{
    struct peer *destination = &inventory->migration->destination;
    json_t *queues = peer_get(destination, QUEUES_PATH, NAMES(inventory->vhost), error);
    for (size_t i = 0; i < json_array_size(queues); i++) {
        json_t *queue = json_array_get(queues, i);
        json_object_set(inventory->here, member_text(queue, "name"), queue);
    }
    json_decref(queues);
    return queues || destination->status == HTTP_NOT_FOUND;
}

bool inventory_move_vhost(struct migration *migration, const char *vhost, struct error *error)
{
    struct inventory inventory = {migration, vhost, memory_check(json_object()),
                                  memory_check(json_object()), 0};
    bool ok = list_here(&inventory, error) &&
              (migration->is_dry_run ? visit_queues(&inventory, rehearse, error)
                                     : visit_queues(&inventory, move, error) &&
                                           visit_queues(&inventory, recount, error));
    json_decref(inventory.records);
    json_decref(inventory.here);
    return ok;
}
