#include "admin/account_fields.h"
#include "admin/accounts.h"

enum {
    DESCRIPTION_MAX_BYTES = 4096
};

/* RabbitMQ's exports have some members only in `metadata`. */
static void turn_to(struct fields *fields, json_t *vhost, const char *member)
{
    fields->object = vhost;
    if (!fields_find(fields, member) && json_is_object(fields_find(fields, "metadata")))
        fields->object = fields_find(fields, "metadata");
}

static void read_queue_type(struct fields *fields, struct slice *type)
{
    static const struct {
        const char *name;
        const char *module; /* which some releases of RabbitMQ export instead */
    } types[] = {{"classic", "rabbit_classic_queue"},
                 {"quorum", "rabbit_quorum_queue"},
                 {"stream", "rabbit_stream_queue"}};
    struct slice given = fields_text(fields, "default_queue_type", "", ACCOUNT_NAME_MAX_BYTES);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (slice_spells(given, types[i].name) || slice_spells(given, types[i].module)) {
            *type = slice_of_text(types[i].name);
            return;
        }
    }
    if (given.size > 0 && !slice_spells(given, "undefined"))
        fields_fail(fields, "'default_queue_type' is '%.*s'; use classic, quorum or stream",
                    SLICE_ARGS(given));
}

/* As in RabbitMQ, a description or tags that are left out are cleared, and the rest stays. */
static void read_traits(struct fields *fields, struct vhost_traits *traits, struct buffer *tags)
{
    json_t *vhost = fields->object;
    fields_flag(fields, "tracing", false);
    turn_to(fields, vhost, "description");
    traits->description = fields_text(fields, "description", "", DESCRIPTION_MAX_BYTES);
    turn_to(fields, vhost, "tags");
    fields_tags(fields, "tags", tags);
    traits->tags = buffer_slice(tags);
    turn_to(fields, vhost, "default_queue_type");
    read_queue_type(fields, &traits->default_queue_type);
    turn_to(fields, vhost, "protected_from_deletion");
    traits->is_protected = fields_flag(fields, "protected_from_deletion", traits->is_protected);
}

bool vhost_json_check(json_t *object, struct error *error)
{
    struct fields fields = {.object = object};
    struct vhost_traits traits = vhost_usual_traits;
    struct buffer tags = {0};
    fields_name(&fields, "name");
    read_traits(&fields, &traits, &tags);
    buffer_free(&tags);
    return fields_end(&fields, error);
}

const char *vhost_json_find_unheeded(json_t *object)
{
    return fields_flag(&(struct fields){.object = object}, "tracing", false)
               ? "there is no tracing of a vhost's messages"
               : NULL;
}

bool vhost_json_apply(struct admin *admin, json_t *object, struct slice creator,
                      struct error *error)
{
    struct fields fields = {.object = object};
    struct slice name = fields_name(&fields, "name");
    const struct vhost *vhost = vhost_find(admin->broker, name);
    struct vhost_traits traits = vhost ? vhost->traits : vhost_usual_traits;
    struct buffer tags = {0};
    read_traits(&fields, &traits, &tags);
    assert(!fields.failed);
    bool ok = registry_set_vhost(admin->broker, name, &traits, creator, error);
    buffer_free(&tags);
    return ok;
}

static void put_traits(struct buffer *json, const struct vhost_traits *traits)
{
    json_put_string(json, "description", traits->description);
    json_put_tags(json, "tags", traits->tags);
    json_put_string(json, "default_queue_type", traits->default_queue_type);
}

void vhost_json_put_members(struct buffer *json, const struct vhost *vhost)
{
    json_put_string(json, "name", vhost->name);
    put_traits(json, &vhost->traits);
    json_put_flag(json, "protected_from_deletion", vhost->traits.is_protected);
    json_put_opening(json, "metadata", '{');
    put_traits(json, &vhost->traits);
    if (vhost->traits.is_protected)
        json_put_flag(json, "protected_from_deletion", true);
    put_u8(json, '}');
}

void vhost_json_put(struct buffer *json, const struct vhost *vhost)
{
    json_put_opening(json, NULL, '{');
    vhost_json_put_members(json, vhost);
    put_u8(json, '}');
}
