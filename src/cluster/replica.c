#include "cluster/replica.h"

#include <errno.h>

#include "store/format.h"
#include "store/replication.h"

enum {
    UNSENT_MAX_BYTES = 2 * MIB
};

static void drop_excerpt(struct replica *replica)
{
    if (replica->excerpt)
        excerpt_cancel(replica->excerpt);
    replica->excerpt = NULL;
    segment_parts_free(&replica->manifest.segments);
}

static void on_closed(void *owner, const char *cause)
{
    struct replica *replica = owner;
    if (cause[0])
        log_warn(replica->source->logger, "lost node '%s': %s", replica->badge.name, cause);
    drop_excerpt(replica);
    replica->trunk = NULL;
    replica->state = NODE_ABSENT;
    replica->sent = replica->acked = 0;
    replica->is_candidate = false;
    if (replica->lost_ms == 0)
        replica->lost_ms = MIN(replica->heard_ms, replica->progress_ms);
}

void replica_disconnect(struct replica *replica, const char *cause)
{
    if (!replica->trunk)
        return;
    trunk_close(replica->trunk, cause);
    on_closed(replica, cause);
}

static void say_gone(struct replica *replica)
{
    drop_excerpt(replica);
    replica->sent = 0;
    replica->is_candidate = false;
    trunk_send(replica->trunk, FRAME_GONE, NULL, 0);
}

void replica_pump(struct replica *replica)
{
    struct log_source *source = replica->source;
    while (replica->sent != 0 && !replica->excerpt && replica->sent < store_end(source->store) &&
           output_size(&trunk_transport(replica->trunk)->output) < UNSENT_MAX_BYTES) {
        const struct recent_batch *batch = recent_find(&source->recent, replica->sent);
        if (batch) {
            put_bytes(trunk_output(replica->trunk), buffer_slice(&batch->frame));
            replica->sent = batch->end;
        } else if (replica->sent >= store_synced(source->store)) {
            return;
        } else {
            replica->excerpt = store_read_log(source->store, replica->sent, &replica->reader);
            if (!replica->excerpt)
                say_gone(replica);
        }
    }
}

static void send_batches(struct replica *replica, const struct log_batch *excerpt)
{
    struct log_batch batch = *excerpt;
    for (struct reader rest = reader_of(excerpt->bytes); rest.left > 0;) {
        size_t size = batch_first_of(slice_of(rest.next, rest.left)).size;
        batch.bytes = read_bytes(&rest, size > 0 ? size : rest.left);
        batch_put_frame(trunk_output(replica->trunk), &batch, replica->source->committed);
        batch.after = batch.start += batch.bytes.size;
    }
    replica->sent = batch.after;
    replica_pump(replica);
}

static void send_manifest(struct replica *replica, struct slice checkpoint)
{
    struct manifest *manifest = &replica->manifest;
    struct buffer *out = trunk_output(replica->trunk);
    size_t start = frame_begin(out, FRAME_MANIFEST);
    put_varint(out, manifest->position);
    put_varint(out, manifest->checkpoint);
    put_varint(out, segment_parts_count(&manifest->segments));
    while (segment_parts_count(&manifest->segments) > 0) {
        struct segment_part part = segment_parts_pop_first(&manifest->segments);
        put_varint(out, part.number);
        put_varint(out, part.salt);
        put_varint(out, part.size);
    }
    put_bytes(out, checkpoint);
    frame_end(out, start);
}

static void send_bytes(struct replica *replica, struct slice bytes)
{
    struct buffer *out = trunk_output(replica->trunk);
    size_t start = frame_begin(out, FRAME_BYTES);
    put_bytes(out, bytes);
    frame_end(out, start);
}

static void on_excerpt(struct excerpt_reader *reader, const struct log_batch *excerpt,
                       const struct error *failure)
{
    struct replica *replica = CONTAINER_OF(reader, struct replica, reader);
    replica->excerpt = NULL;
    if (failure && failure->code != ENOENT)
        log_error(replica->source->logger, "can't read for node '%s': %s", replica->badge.name,
                  failure->message);
    if (failure)
        say_gone(replica);
    else if (replica->sent != 0)
        send_batches(replica, excerpt);
    else if (segment_parts_count(&replica->manifest.segments) > 0)
        send_manifest(replica, excerpt->bytes);
    else
        send_bytes(replica, excerpt->bytes);
}

static bool take_start(struct replica *replica, struct reader *fields, struct error *error)
{
    log_position position = read_varint(fields);
    if (position == 0 || position > store_end(replica->source->store))
        return error_set(error, "its log ends where the leader's never did");
    drop_excerpt(replica);
    replica->sent = replica->kept_from = position;
    replica->state = NODE_CATCHING_UP;
    replica_pump(replica);
    return true;
}

static bool take_ack(struct replica *replica, struct reader *fields, struct error *error)
{
    uint64_t epoch = read_varint(fields);
    log_position synced = read_varint(fields);
    if (epoch != replica->source->epoch || (replica->sent != 0 && synced > replica->sent))
        return error_set(error, "it acknowledges what this leader has not sent");
    if (replica->sent != 0 && synced > replica->acked) {
        replica->acked = synced;
        replica->kept_from = MAX(replica->kept_from, synced);
        replica->progress_ms = replica->heard_ms;
        if (synced >= replica->missed)
            replica->lost_ms = 0;
    }
    return true;
}

static void take_copy_request(struct replica *replica, struct reader *fields)
{
    struct store *store = replica->source->store;
    log_position copied = read_varint(fields);
    drop_excerpt(replica);
    if (replica->state != NODE_COPYING)
        log_info(replica->source->logger, "node '%s' copies the store", replica->badge.name);
    replica->state = NODE_COPYING;
    replica->sent = replica->acked = 0;
    replica->is_candidate = false;
    if (copied != 0 && store_has_log_after(store, copied)) {
        replica->kept_from = copied;
        trunk_send(replica->trunk, FRAME_INSTALL, NULL, 0);
    } else if (store_make_manifest(store, &replica->manifest)) {
        replica->kept_from = replica->manifest.position;
        replica->excerpt =
            store_read_checkpoint(store, replica->manifest.checkpoint, &replica->reader);
    } else {
        say_gone(replica);
    }
}

static bool take_read(struct replica *replica, struct reader *fields, struct error *error)
{
    struct segment_part part;
    part.number = read_varint(fields);
    part.salt = read_varint(fields);
    part.size = read_varint(fields);
    uint64_t offset = read_varint(fields);
    if (replica->state != NODE_COPYING || replica->excerpt)
        return error_set(error, "it reads out of turn");
    replica->excerpt = store_read_segment(replica->source->store, &part, offset, &replica->reader);
    if (!replica->excerpt)
        say_gone(replica);
    return true;
}

static bool on_frame(void *owner, enum frame_type type, struct reader *fields, struct error *error)
{
    struct replica *replica = owner;
    replica->heard_ms = replica->source->clock->now_ms;
    if (type == FRAME_ACK)
        return take_ack(replica, fields, error);
    if (type == FRAME_START)
        return take_start(replica, fields, error);
    if (type == FRAME_READ)
        return take_read(replica, fields, error);
    if (type == FRAME_COPY)
        take_copy_request(replica, fields);
    return true;
}

static void on_sent(void *owner)
{
    replica_pump(owner);
}

static void send_history(struct replica *replica)
{
    const struct store *store = replica->source->store;
    const struct epochs *epochs = store_epochs(store);
    struct buffer *out = trunk_output(replica->trunk);
    size_t start = frame_begin(out, FRAME_HISTORY);
    put_varint(out, store_end(store));
    put_varint(out, epochs_count(epochs));
    for (size_t i = 0; i < epochs_count(epochs); i++)
        epoch_put(out, epochs_at(epochs, i));
    frame_end(out, start);
}

void replica_connect(struct replica *replica, struct trunk *trunk, const struct badge *badge)
{
    static const struct trunk_calls calls = {NULL, on_frame, on_sent, on_closed};
    replica_disconnect(replica, "it has connected anew");
    trunk_adopt(trunk, &calls, replica);
    replica->trunk = trunk;
    replica->badge = *badge;
    replica->state = NODE_WAITING;
    replica->missed = store_end(replica->source->store);
    replica->heard_ms = replica->progress_ms = replica->source->clock->now_ms;
    replica->reader.on_excerpt = on_excerpt;
    send_history(replica);
}
