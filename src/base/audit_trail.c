#include "base/audit_trail.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

static enum audit_kind kind_of(enum logger_level level, const struct audit_event *event)
{
    static const char *const routine[] = {"login", "logout", "closed", "api_use", "rpc_timeout"};
    if (level >= LOGGER_WARN)
        return AUDIT_REFUSAL;
    for (size_t i = 0; i < COUNT_OF(routine); i++)
        if (strcmp(event->name, routine[i]) == 0)
            return AUDIT_ROUTINE;
    return AUDIT_CHANGE;
}

static struct slice cut(struct slice field)
{
    return slice_of(field.data, MIN(field.size, AUDIT_FIELD_MAX_BYTES));
}

static struct audit_record *record_new(const struct audit_event *event, struct slice message)
{
    const struct slice parts[] = {
        slice_of_text(event->name),
        slice_of_text(event->protocol ? event->protocol : ""),
        slice_of_text(event->peer ? event->peer : ""),
        cut(event->user),
        cut(event->vhost),
        message,
    };
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        size += parts[i].size + 1;
    struct audit_record *record = memory_alloc(sizeof *record + size);
    struct slice *const fields[COUNT_OF(parts)] = {&record->event, &record->protocol,
                                                   &record->peer,  &record->user,
                                                   &record->vhost, &record->message};
    uint8_t *cursor = record->bytes;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *fields[i] = slice_copy_to(&cursor, parts[i]);
        write_u8(&cursor, ' ');
    }
    record->text = slice_of(record->bytes, size - 1);
    return record;
}

static void drop_oldest(struct audit_trail *trail, struct audit_ring *ring)
{
    struct audit_record *record = audit_ring_pop_first(ring);
    map_remove(&trail->records, map_key_of_id(&record->id));
    free(record);
}

void audit_trail_add(struct audit_trail *trail, enum logger_level level,
                     const struct audit_event *event, struct slice message)
{
    struct clock clock;
    clock_update(&clock);
    struct audit_record *record = record_new(event, message);
    record->id = ++trail->last_id;
    record->wall_ms = clock.wall_ms;
    record->level = level;
    set_be64(record->rank, ~record->id);

    struct audit_ring *ring = &trail->rings[kind_of(level, event)];
    if (audit_ring_count(ring) == AUDIT_RECORDS_MAX)
        drop_oldest(trail, ring);
    audit_ring_push(ring, record);
    map_put(&trail->records, map_key_of_id(&record->id), record);
}

void audit_trail_free(struct audit_trail *trail)
{
    for (struct audit_ring *ring = trail->rings; ring < trail->rings + AUDIT_KIND_COUNT; ring++) {
        while (audit_ring_count(ring) > 0)
            drop_oldest(trail, ring);
        audit_ring_free(ring);
    }
}
