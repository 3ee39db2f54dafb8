#include "store/staging.h"

enum {
    GATHERED_MAX_BYTES = 2 * MIB, /* of the next job, which other confirms share */
    CHUNK_FIELDS_BYTES = 3 * VARINT_MAX_BYTES,
};

struct staged_body {
    struct list link;
    struct message *message;
    struct store_lane *lane;
};

void staging_init(struct staging *staging, struct writer *writer, struct supply *supply)
{
    *staging = (struct staging){.writer = writer, .supply = supply};
    list_init(&staging->bodies);
}

static struct store_lane *remove_body(struct staged_body *body)
{
    struct store_lane *lane = body->lane;
    list_remove(&body->link);
    message_unref(body->message);
    free(body);
    return lane;
}

void staging_free(struct staging *staging)
{
    list_for_each(link, &staging->bodies)
        remove_body(CONTAINER_OF(link, struct staged_body, link));
}

static struct staged_body *find(const struct staging *staging, const struct message *message)
{
    list_for_each(link, &staging->bodies)
        if (CONTAINER_OF(link, struct staged_body, link)->message == message)
            return CONTAINER_OF(link, struct staged_body, link);
    return NULL;
}

static struct staged_body *add(struct staging *staging, struct message *message,
                               struct store_lane *lane)
{
    struct staged_body *body = memory_alloc(sizeof *body);
    *body = (struct staged_body){.message = message_ref(message), .lane = lane};
    lane->uses++;
    list_append(&staging->bodies, &body->link);
    return body;
}

void staging_adopt(struct staging *staging, struct message *message, struct store_lane *lane)
{
    if (!find(staging, message))
        add(staging, message, lane);
}

/* It is durable even for a transient message, whose queues aren't known for good yet. Recovery
 * drops a body that nothing uses. */
static struct staged_body *find_or_add(struct staging *staging, struct message *message)
{
    struct staged_body *body = find(staging, message);
    if (body)
        return body;
    struct catalog *catalog = staging->writer->catalog;
    return add(staging, message,
               catalog_open_lane(catalog, lane_id_of(catalog->last_id + 1, LANE_INDEX_BODY)));
}

static size_t next_chunk_bytes(const struct staged_body *body)
{
    return MIN(body->message->body_size - body->lane->body_bytes, (size_t)CHUNK_BYTES);
}

static void log_chunk(struct writer *writer, struct staged_body *body)
{
    struct store_lane *lane = body->lane;
    struct chunk_record chunk = {
        {lane->id, lane->next_number},
        lane->body_bytes,
        slice_of(message_body(body->message).data + lane->body_bytes, next_chunk_bytes(body)),
    };
    chunk_record_put(
        writer_begin_record(writer, RECORD_CHUNK, CHUNK_FIELDS_BYTES + chunk.bytes.size), &chunk);
    struct index_item item = writer_end_record(writer);
    item.body_size = chunk.bytes.size;
    tally_add(&writer->segment->entered, (struct tally){1, item.body_size, item.size, 1});
    index_builder_add(&writer->index, chunk.place, &item);
    catalog_enter(writer->catalog, lane, chunk.place.number, item.body_size, 0, writer->segment);
}

static bool log_some(struct staging *staging, struct staged_body *body)
{
    struct writer *writer = staging->writer;
    bool has_logged = false;
    while (next_chunk_bytes(body) > 0 && writer_gathered_bytes(writer) < GATHERED_MAX_BYTES &&
           supply_has_room(staging->supply, CHUNK_FIELDS_BYTES + next_chunk_bytes(body))) {
        log_chunk(writer, body);
        has_logged = true;
    }
    return has_logged;
}

static bool would_fit(const struct staging *staging, const struct message *message)
{
    uint64_t size_bytes = message->body_size;
    list_for_each(link, &staging->bodies) {
        const struct staged_body *body = CONTAINER_OF(link, struct staged_body, link);
        size_bytes += body->message->body_size - body->lane->body_bytes;
    }
    return supply_could_hold(staging->supply, size_bytes);
}

bool staging_add(struct staging *staging, struct message *message)
{
    if (!find(staging, message) && !would_fit(staging, message))
        return false;
    log_some(staging, find_or_add(staging, message));
    return true;
}

bool staging_has_logged(const struct staging *staging, const struct message *message)
{
    const struct staged_body *body = find(staging, message);
    return body && next_chunk_bytes(body) == 0;
}

/* Half a body must not be what keeps a disk full. Its publisher starts over when there is room. */
bool staging_run(struct staging *staging)
{
    bool has_logged = false;
    list_for_each(link, &staging->bodies) {
        struct staged_body *body = CONTAINER_OF(link, struct staged_body, link);
        if (body->message->references == 1 || staging->supply->is_full) {
            catalog_release_body(staging->writer->catalog, remove_body(body));
        } else if (log_some(staging, body)) {
            has_logged = true;
            staging->finished_count += next_chunk_bytes(body) == 0;
        }
    }
    return has_logged;
}

struct store_lane *staging_take(struct staging *staging, struct message *message)
{
    struct staged_body *body = find_or_add(staging, message);
    while (next_chunk_bytes(body) > 0)
        log_chunk(staging->writer, body);
    return remove_body(body);
}
