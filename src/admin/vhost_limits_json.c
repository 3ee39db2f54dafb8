#include "admin/account_fields.h"
#include "admin/accounts.h"

static const char *const limit_names[VHOST_LIMIT_COUNT] = {
    [VHOST_MAX_CONNECTIONS] = "max-connections", [VHOST_MAX_QUEUES] = "max-queues"};

/* A negative value lifts a limit, and one that isn't named stays. */
static void read_limits(struct fields *fields, uint64_t limits[VHOST_LIMIT_COUNT])
{
    json_t *values = fields_find(fields, "value");
    if (!json_is_object(values) && !(json_is_array(values) && json_array_size(values) == 0))
        fields_fail(fields, "'value' must be an object");
    fields->object = values;
    size_t known_count = 0;
    for (size_t i = 0; i < VHOST_LIMIT_COUNT; i++) {
        if (!json_object_get(values, limit_names[i]))
            continue;
        int64_t value = fields_integer(fields, limit_names[i], -1, INT64_MIN, INT64_MAX);
        limits[i] = value < 0 ? UNLIMITED : (uint64_t)value;
        known_count++;
    }
    if (known_count < json_object_size(values))
        fields_fail(fields, "the only limits are max-connections and max-queues");
}

bool vhost_limits_json_check(json_t *object, struct error *error)
{
    struct fields fields = {.object = object};
    fields_name(&fields, "vhost");
    read_limits(&fields, (uint64_t[VHOST_LIMIT_COUNT]){0});
    return fields_end(&fields, error);
}

bool vhost_limits_json_apply(struct admin *admin, json_t *object, struct error *error)
{
    struct fields fields = {.object = object};
    struct slice name = fields_name(&fields, "vhost");
    const struct vhost *vhost = vhost_find(admin->broker, name);
    if (!vhost)
        return error_set(error, "there is no vhost '%.*s'", SLICE_ARGS(name));
    struct vhost_traits traits = vhost->traits;
    read_limits(&fields, traits.limits);
    assert(!fields.failed);
    return registry_set_vhost(admin->broker, name, &traits, SLICE(""), error);
}

bool vhost_has_limits(const struct vhost *vhost)
{
    return memcmp(vhost->traits.limits, vhost_usual_traits.limits, sizeof vhost->traits.limits) !=
           0;
}

void vhost_limits_json_put_members(struct buffer *json, const struct vhost *vhost)
{
    json_put_string(json, "vhost", vhost->name);
    json_put_opening(json, "value", '{');
    for (size_t i = 0; i < VHOST_LIMIT_COUNT; i++)
        if (vhost->traits.limits[i] != UNLIMITED)
            json_put_number(json, limit_names[i], vhost->traits.limits[i]);
    put_u8(json, '}');
}

void vhost_limits_json_put(struct buffer *json, const struct vhost *vhost)
{
    if (!vhost_has_limits(vhost))
        return;
    json_put_opening(json, NULL, '{');
    json_put_text(json, "component", "vhost-limits");
    json_put_text(json, "name", "limits");
    vhost_limits_json_put_members(json, vhost);
    put_u8(json, '}');
}
