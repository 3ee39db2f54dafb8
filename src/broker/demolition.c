#include "broker/demolition.h"

#include "auth/gate.h"
#include "broker/bookmark.h"
#include "broker/definitions.h"
#include "broker/policy.h"
#include "broker/registry_format.h"

enum {
    REMOVALS_PER_TURN = 256
};

/* It goes round, so that the slots that were emptied are not searched again each time. */
static void *take_next(const struct map *map, size_t *cursor)
{
    void *value = map_next(map, cursor);
    if (value)
        return value;
    *cursor = 0;
    return map_next(map, cursor);
}

static void finish(struct vhost *vhost)
{
    struct broker *broker = vhost->broker;
    store_group_begin(broker->store, 0);
    list_for_each(link, &vhost->policies)
        definitions_erase(broker, CONTAINER_OF(link, struct policy, link)->id);
    map_for_each(struct bookmark, bookmark, &vhost->bookmarks) {
        key_window_clear(&bookmark->window, true);
        definitions_erase(broker, bookmark->id);
    }
    definitions_erase(broker, vhost->id);
    store_group_end(broker->store);
    log_info(broker->logger, "the deleted vhost '%.*s' is emptied", SLICE_ARGS(vhost->name));
    map_remove(&broker->registry.deleted_vhosts, map_key_of_id(&vhost->id));
    vhost_free(vhost);
}

/* Queues go first and take their bindings along, which leaves little to each exchange. Returns
 * false if there was nothing. */
static bool remove_one(struct vhost *vhost, size_t *cursor)
{
    if (!list_is_empty(&vhost->remnants))
        vhost_remove_remnant(vhost, LIST_FIRST(&vhost->remnants, struct queue, owner_link));
    else if (vhost->queues.count > 0)
        vhost_remove_queue(vhost, take_next(&vhost->queues, cursor));
    else if (vhost->exchanges.count > 0)
        vhost_remove_exchange(vhost, take_next(&vhost->exchanges, cursor));
    else
        return false;
    return true;
}

static void on_due(struct timer *timer)
{
    struct broker *broker = CONTAINER_OF(timer, struct broker, registry.demolition);
    struct registry *registry = &broker->registry;
    struct vhost *vhost = map_next(&registry->deleted_vhosts, &(size_t){0});
    size_t count = 0;
    while (count < REMOVALS_PER_TURN && remove_one(vhost, &registry->demolition_cursor))
        count++;
    if (count < REMOVALS_PER_TURN)
        finish(vhost);
    if (registry->deleted_vhosts.count > 0)
        timer_start(&broker->timers, timer, broker->clock->now_ms + 1);
}

void demolition_resume(struct vhost *vhost)
{
    struct broker *broker = vhost->broker;
    map_put(&broker->registry.deleted_vhosts, map_key_of_id(&vhost->id), vhost);
    broker->registry.demolition.fire = on_due;
    timer_start(&broker->timers, &broker->registry.demolition, broker->clock->now_ms);
}

void demolition_begin(struct vhost *vhost)
{
    struct broker *broker = vhost->broker;
    assert(!vhost->is_configured);
    map_remove(&broker->vhosts, vhost->name);
    store_group_begin(broker->store, 0);
    registry_save_deleted_vhost(vhost);
    registry_erase_seats(vhost);
    if (vhost->traits_id != 0)
        definitions_erase(broker, vhost->traits_id);
    store_group_end(broker->store);
    gate_remove_vhost(broker->registry.gate, vhost->name);
    assert(vhost_connection_count(vhost) == 0);
    demolition_resume(vhost);
}
