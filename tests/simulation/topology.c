#include "topology.h"

#include <inttypes.h>

#include "failure.h"
#include "message/table.h"
#include "ruled.h"

#define DEAD_LETTER_EXCHANGE "dead"

struct queue *topology_find(const struct world *world, enum slot slot)
{
    return vhost_find_queue(world->machine.admin.vhost, slice_of_text(slot_name(slot)));
}

static change_id record(struct world *world, const char *what, enum slot slot,
                        log_position position)
{
    change_id id = model_begin_change(&world->model, what);
    model_end_change(&world->model, id);
    model_change(&world->model, id)->position = position;
    model_change(&world->model, id)->is_always_synced = true;
    trace(world, "change %" PRIu32 " is %s of %s", id, what, slot_name(slot));
    return id;
}

static change_id record_definition(struct world *world, const char *what, enum slot slot)
{
    return record(world, what, slot, world->machine.broker->definitions_position);
}

void topology_declare(struct world *world, enum slot slot)
{
    struct buffer arguments = {0};
    if (slot == SLOT_STREAM)
        table_put_string(&arguments, "x-queue-type", SLICE("stream"));
    if (slot == SLOT_REJECTING)
        table_put_string(&arguments, "x-dead-letter-exchange", SLICE(DEAD_LETTER_EXCHANGE));
    if (slot == SLOT_RULED) {
        table_put_integer(&arguments, "x-max-priority", RULED_PRIORITY_MAX);
        table_put_integer(&arguments, "x-delivery-limit", RETURN_COUNT_MAX);
        table_put_boolean(&arguments, "x-message-deduplication", true);
    }
    struct queue_declaration declaration = {
        .name = slice_of_text(slot_name(slot)),
        .arguments = buffer_slice(&arguments),
        .is_durable = true,
    };
    struct error error;
    const struct queue *queue = client_declare_queue(&world->machine.admin, declaration, &error);
    require(queue, "can't declare %s: %s", slot_name(slot), error.message);
    buffer_free(&arguments);
    model_declare(&world->model, slot, queue->destination.id,
                  record_definition(world, "a declare", slot));
}

void topology_bind(struct world *world, enum slot slot)
{
    struct client *admin = &world->machine.admin;
    struct exchange_declaration exchange = {
        .name = SLICE(DEAD_LETTER_EXCHANGE), .type = SLICE("fanout"), .is_durable = true};
    struct binding_request binding = {
        .source = slot == SLOT_DEAD_LETTERS ? exchange.name : SLICE("amq.fanout"),
        .destination = slice_of_text(slot_name(slot)),
        .leads_to_queue = true,
    };
    /* A letter that found no queue is settled in no hurry, so a crash may have it routed again.
     * That does no harm, but the model doesn't follow it into a queue that was bound later. */
    if (slot == SLOT_DEAD_LETTERS)
        broker_commit_all(world->machine.broker);
    struct error error;
    require((slot != SLOT_DEAD_LETTERS || client_declare_exchange(admin, &exchange, &error)) &&
                client_bind(admin, &binding, &error),
            "can't bind %s: %s", slot_name(slot), error.message);
    world->model.current[slot]->bound_by = record_definition(world, "a bind", slot);
}

void topology_purge(struct world *world, enum slot slot)
{
    change_id change = record(world, "a purge", slot, queue_purge(topology_find(world, slot)));
    for (struct copy *copy; (copy = model_first_ready(world->model.current[slot]));)
        copy->removed_by = change;
    world_count(world, EVENT_PURGE);
}

const struct policy *topology_find_policy(const struct world *world)
{
    const struct list *policies = &world->machine.admin.vhost->policies;
    return list_is_empty(policies) ? NULL : LIST_FIRST(policies, struct policy, link);
}

static void set_policy(struct world *world)
{
    struct buffer definition = {0};
    table_put_integer(&definition, "retry-delay", RULED_RETRY_MS);
    table_put_integer(&definition, "retry-multiplier", 1);
    struct policy_declaration declaration = {
        .name = SLICE("retry"),
        .pattern = slice_of_text(slot_name(SLOT_RULED)),
        .apply_to = SLICE("queues"),
        .definition = buffer_slice(&definition),
    };
    struct error error;
    require(policy_set(world->machine.admin.vhost, &declaration, &error), "%s", error.message);
    buffer_free(&definition);
    model_declare(&world->model, SLOT_POLICY, topology_find_policy(world)->id,
                  record_definition(world, "a declare", SLOT_POLICY));
}

static void delete_policy(struct world *world)
{
    struct model *model = &world->model;
    require(policy_delete(world->machine.admin.vhost, false, SLICE("retry")), "the policy is gone");
    model->current[SLOT_POLICY]->deleted_by = record_definition(world, "a delete", SLOT_POLICY);
    model->current[SLOT_POLICY] = NULL;
    /* A retry whose wait was not worked out yet has none now. */
    const struct model_queue *ruled = model->current[SLOT_RULED];
    for (size_t i = 0; ruled && i < copies_count(&ruled->copies); i++)
        copies_at(&ruled->copies, i)->retry_ms = 0;
}

void topology_toggle_policy(struct world *world)
{
    (world->model.current[SLOT_POLICY] ? delete_policy : set_policy)(world);
    world_count(world, EVENT_POLICY_CHANGE);
}

void topology_delete(struct world *world, enum slot slot)
{
    uint64_t message_count;
    struct error error;
    require(client_delete_queue(&world->machine.admin, slice_of_text(slot_name(slot)), false, false,
                                &message_count, &error),
            "can't delete %s: %s", slot_name(slot), error.message);
    world->model.current[slot]->deleted_by = record_definition(world, "a delete", slot);
    world->model.current[slot] = NULL;
    world_count(world, EVENT_DELETE);
}
