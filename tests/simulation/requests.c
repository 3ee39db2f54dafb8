#include "requests.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "bodies.h"

bool actor_make_ready(struct world *world, struct actor *actor)
{
    if (!actor->client.session) {
        stomp_client_connect(&actor->client, &world->machine.service.protocol,
                             &world->machine.touched);
        world_exchange(world);
    }
    return stomp_client_is_heard(&actor->client) && actor->pending == CHANGE_NONE;
}

static bool is_bound(const struct world *world, enum slot slot)
{
    return world->model.current[slot] && world->model.current[slot]->bound_by != CHANGE_NONE;
}

unsigned target_slots(const struct world *world, unsigned target)
{
    if (target != TARGET_FANOUT)
        return 1U << target;
    unsigned slots = 0;
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        if (slot != SLOT_DEAD_LETTERS && is_bound(world, slot))
            slots |= 1U << slot;
    return slots;
}

static void put_text(struct buffer *out, const char *text)
{
    put_bytes(out, slice_of_text(text));
}

static void put_number_header(struct buffer *out, const char *name, uint64_t value)
{
    put_text(out, name);
    put_decimal(out, value);
}

static void put_destination(struct buffer *out, unsigned target)
{
    put_text(out, "\ndestination:");
    if (target == TARGET_FANOUT) {
        put_text(out, "/exchange/amq.fanout");
    } else if (target == SLOT_STREAM) {
        put_text(out, "/store/stream");
    } else {
        put_text(out, "/amq/queue/");
        put_text(out, slot_name(target));
    }
}

static void end_frame(struct buffer *out, struct slice body)
{
    put_text(out, "\n\n");
    put_bytes(out, body);
    put_u8(out, 0);
}

static void ask_for_receipt(const struct request *request)
{
    if (request->wants_receipt) {
        put_number_header(&request->actor->client.unsent, "\nreceipt:", request->change);
        request->actor->awaited_receipts++;
    }
}

static struct buffer *begin_frame(const struct request *request, const char *command)
{
    struct buffer *out = &request->actor->client.unsent;
    put_text(out, command);
    if (request->is_transaction)
        put_text(out, "\ntransaction:t");
    else
        ask_for_receipt(request);
    return out;
}

struct request request_begin(struct world *world, struct actor *actor, bool is_transaction,
                             bool wants_receipt)
{
    actor->pending =
        model_begin_change(&world->model, is_transaction ? "a transaction" : "a frame");
    struct request request = {world, actor, actor->pending, is_transaction, wants_receipt};
    if (is_transaction) {
        end_frame(begin_frame(&request, "BEGIN"), SLICE(""));
        world_count(world, EVENT_TRANSACTION);
    }
    return request;
}

void request_end(const struct request *request)
{
    if (request->is_transaction) {
        struct buffer *out = begin_frame(request, "COMMIT");
        ask_for_receipt(request);
        end_frame(out, SLICE(""));
    }
    world_exchange(request->world);
}

void request_publish(const struct request *request, const struct publish *publish)
{
    struct model *model = &request->world->model;
    struct copy copy = {
        .number = ++model->last_number,
        .body_size = publish->body_size,
        .is_durable = publish->is_persistent,
        .stuck_until = publish->stuck_until,
        .added_by = request->change,
        .delay_ms = publish->delay_ms,
        .due_ms = request->world->machine.clock.wall_ms + publish->delay_ms,
    };
    unsigned slots = target_slots(request->world, publish->target);
    bool is_stored = false;
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        if (slots & (1U << slot))
            is_stored |= model_add(model, slot, copy);
    model_change(model, request->change)->message_count += is_stored;
    request->actor->pending_slots |= slots;
    trace(request->world, "change %" PRIu32 " sends %s %" PRIu64 ", %zu bytes, to slots %#x",
          request->change, copy.is_durable ? "persistent" : "transient", copy.number,
          copy.body_size, slots);

    struct buffer *out = begin_frame(request, "SEND");
    put_destination(out, publish->target);
    put_text(out, publish->is_persistent ? "" : "\npersistent:false");
    put_number_header(out, "\nnumber:", copy.number);
    if (slots & (1U << SLOT_RULED)) {
        put_number_header(out, "\namqp-message-id:", copy.number);
        put_number_header(out, "\npriority:", publish->priority);
    }
    if (publish->delay_ms > 0)
        put_number_header(out, "\nx-delay:", publish->delay_ms);
    put_number_header(out, "\ncontent-length:", copy.body_size);
    end_frame(out, body_of(copy.number, copy.body_size));
}

void request_duplicate(const struct request *request, const struct copy *original)
{
    trace(request->world, "change %" PRIu32 " repeats %" PRIu64, request->change, original->number);
    model_change(&request->world->model, request->change)->original = original->added_by;
    request->actor->pending_slots |= 1U << SLOT_RULED;
    struct buffer *out = begin_frame(request, "SEND");
    put_destination(out, SLOT_RULED);
    put_number_header(out, "\namqp-message-id:", original->number);
    end_frame(out, SLICE("a duplicate"));
    world_count(request->world, EVENT_DUPLICATE);
}

static void answer(const struct request *request, enum slot slot, struct copy *copy, bool rejects)
{
    trace(request->world, "change %" PRIu32 " %s %" PRIu64 " in %s", request->change,
          rejects ? "rejects" : "acknowledges", copy->number, slot_name(slot));
    copy->removed_by = request->change;
    copy->is_held = false;
    request->actor->pending_slots |= 1U << slot;
    struct buffer *out = begin_frame(request, rejects ? "NACK\nrequeue:false" : "ACK");
    put_text(out, "\nid:");
    put_text(out, copy->ack_id);
    end_frame(out, SLICE(""));
}

void request_acknowledge(const struct request *request, enum slot slot, struct copy *copy)
{
    answer(request, slot, copy, false);
}

void request_reject(const struct request *request, enum slot slot, struct copy *copy)
{
    struct world *world = request->world;
    answer(request, slot, copy, true);
    if (slot != SLOT_REJECTING)
        return;
    world->is_letter_pending = true;
    request->actor->pending_slots |= 1U << SLOT_DEAD_LETTERS;
    if (!is_bound(world, SLOT_DEAD_LETTERS))
        return;
    model_add(&world->model, SLOT_DEAD_LETTERS,
              (struct copy){.number = copy->number,
                            .body_size = copy->body_size,
                            .is_durable = copy->is_durable,
                            .added_by = request->change});
    world_count(world, EVENT_DEAD_LETTER);
}

void request_requeue(const struct request *request, enum slot slot, struct copy *copy)
{
    trace(request->world, "change %" PRIu32 " requeues %" PRIu64 " in %s", request->change,
          copy->number, slot_name(slot));
    world_return(request->world, slot, copy, request->change);
    request->actor->pending_slots |= 1U << slot;
    struct buffer *out = begin_frame(request, "NACK");
    put_text(out, "\nid:");
    put_text(out, copy->ack_id);
    end_frame(out, SLICE(""));
}

void put_subscribe_frame(struct buffer *out, enum slot slot, uint64_t prefetch)
{
    put_number_header(out, "SUBSCRIBE\nid:", slot);
    put_destination(out, slot);
    put_text(out, slot == SLOT_STREAM ? "\nstart-from:first" : "\nack:client-individual");
    if (prefetch > 0 && slot != SLOT_STREAM)
        put_number_header(out, "\nprefetch-count:", prefetch);
    end_frame(out, SLICE(""));
}

void request_subscribe(struct world *world, struct actor *actor, enum slot slot, uint64_t prefetch)
{
    trace(world, "subscribe to %s", slot_name(slot));
    world->subscribers[slot] = actor;
    put_subscribe_frame(&actor->client.unsent, slot, prefetch);
    world_exchange(world);
}

void request_unsubscribe(struct world *world, enum slot slot)
{
    trace(world, "unsubscribe from %s", slot_name(slot));
    struct buffer *out = &world->subscribers[slot]->client.unsent;
    put_number_header(out, "UNSUBSCRIBE\nid:", slot);
    end_frame(out, SLICE(""));
    world_end_subscription(world, slot);
    world_exchange(world);
}
