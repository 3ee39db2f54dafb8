#include "topology.h"

#include <inttypes.h>

#include "failure.h"
#include "message/table.h"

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
