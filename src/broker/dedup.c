#include "broker/dedup.h"

#include "broker/key_window.h"
#include "message/properties.h"

struct dedup {
    struct key_window window;
    log_position position; /* covers the messages of all its keys */
    bool has_next;
    struct seen_key next; /* of the message that is being admitted */
};

static struct dedup *dedup_of(struct rules *rules)
{
    if (!rules->dedup) {
        rules->dedup = memory_zalloc(sizeof *rules->dedup);
        key_window_init(&rules->dedup->window, rules->queue->broker, rules->queue->destination.id);
    }
    return rules->dedup;
}

/* As text, so that the number 7 from AMQP and "7" from STOMP are one key. */
static bool find_digest(const struct queue_terms *terms, const struct message *message,
                        XXH128_canonical_t *digest)
{
    struct slice properties = message_properties(message);
    struct slice name =
        terms->dedup_header.data ? terms->dedup_header : SLICE("x-deduplication-header");
    struct buffer text = {0};
    struct slice key = {0};
    struct field field;
    if (!properties_find_header(properties, name, &field)) {
        key =
            terms->dedup_header.data ? SLICE("") : properties_get(properties, PROPERTY_MESSAGE_ID);
    } else if (field.kind == FIELD_INTEGER) {
        field_describe(&text, field);
        key = buffer_slice(&text);
    } else {
        key = field.bytes;
    }
    *digest = key_digest_of(key);
    buffer_free(&text);
    return key.size > 0;
}

void dedup_evict(struct rules *rules)
{
    uint64_t next_ms = rules->queue->broker->clock->wall_ms + 1;
    if (rules->dedup)
        key_window_trim(&rules->dedup->window, rules->terms.dedup_size,
                        next_ms - MIN(next_ms, rules->terms.dedup_ttl_ms));
}

/* A dead letter may well come back to a queue that has had it, by way of a retry queue. */
bool dedup_has_seen(struct rules *rules, struct intake *intake)
{
    if (rules->terms.dedup_size == 0)
        return false;
    struct dedup *dedup = dedup_of(rules);
    const struct message *message = intake->message;
    dedup->has_next = !intake->is_return && !message->has_died &&
                      find_digest(&rules->terms, message, &dedup->next.digest);
    if (!dedup->has_next)
        return false;
    dedup_evict(rules);
    dedup->next.seen_ms = rules->queue->broker->clock->wall_ms;
    dedup->next.is_durable = queue_kind_for(rules->queue, message) == LANE_KIND_DURABLE;
    const struct seen_key *seen = key_window_find(&dedup->window, dedup->next.digest);
    /* An original that a restart would lose can't stand for one that must outlast it. */
    if (!seen || seen->is_durable < dedup->next.is_durable) {
        intake->needs_group |= dedup->next.is_durable;
        return false;
    }
    intake->publication->position = MAX(intake->publication->position, dedup->position);
    return true;
}

void dedup_remember(struct rules *rules, const struct intake *intake, log_position position)
{
    struct dedup *dedup = rules->dedup;
    if (rules->terms.dedup_size == 0 || !dedup->has_next)
        return;
    key_window_add(&dedup->window, dedup->next);
    if (dedup->next.is_durable) {
        assert(intake->needs_group);
        dedup->position = position;
    }
    dedup_evict(rules);
}

bool dedup_load(struct rules *rules, uint64_t id, struct reader *keys)
{
    return key_window_load(&dedup_of(rules)->window, id, keys);
}

static void drop_all(struct rules *rules, bool erases)
{
    if (!rules->dedup)
        return;
    key_window_clear(&rules->dedup->window, erases);
    free(rules->dedup);
    rules->dedup = NULL;
}

void dedup_erase(struct rules *rules)
{
    drop_all(rules, true);
}

void dedup_free(struct rules *rules)
{
    drop_all(rules, false);
}
