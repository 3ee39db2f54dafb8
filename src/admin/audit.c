#include "admin/endpoints.h"
#include "admin/listing.h"
#include "base/audit_trail.h"

static const struct map *walk_records(const void *parent)
{
    static const struct map none;
    const struct admin *admin = parent;
    const struct audit_trail *trail = admin->broker->logger->trail;
    return trail ? &trail->records : &none;
}

/* So the newest comes first, and `name` searches all of the text. */
static struct label label_of(void *const path[])
{
    const struct audit_record *record = path[0];
    return (struct label){slice_of(record->rank, sizeof record->rank), record->text};
}

static void put_field(struct buffer *json, const char *name, struct slice value)
{
    if (value.size > 0)
        json_put_string(json, name, value);
    else
        json_put_text(json, name, NULL);
}

static void put_record(struct buffer *json, void *const path[])
{
    const struct audit_record *record = path[0];
    json_put_opening(json, NULL, '{');
    json_put_number(json, "id", record->id);
    json_put_time(json, "time", record->wall_ms);
    json_put_text(json, "level", logger_level_name(record->level));
    put_field(json, "event", record->event);
    put_field(json, "protocol", record->protocol);
    put_field(json, "peer", record->peer);
    put_field(json, "user", record->user);
    put_field(json, "vhost", record->vhost);
    json_put_string(json, "message", record->message);
    put_u8(json, '}');
}

static void list(struct api_call *call)
{
    static const struct collection records = {
        {walk_records}, label_of, put_record, .is_shown = listing_shows_all};
    listing_answer_with(call, &records);
}

const struct endpoint audit_endpoints[] = {
    {"GET", "/api/audit", list, .access = HTTP_FOR_ADMINISTRATORS},
    {0},
};
