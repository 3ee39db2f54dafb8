#include "broker/route.h"

struct route route_find(struct vhost *vhost, struct message *message)
{
    struct route route = {0};
    const struct destinations *queues = route_queues(NULL, vhost, message);
    for (size_t i = 0; i < destinations_count(queues); i++)
        destinations_push(&route.queues,
                          &queue_ref(queue_of(*destinations_at(queues, i)))->destination);
    return route;
}

void route_free(struct route *route)
{
    while (destinations_count(&route->queues) > 0)
        queue_unref(queue_of(destinations_pop_last(&route->queues)));
    destinations_free(&route->queues);
}

struct destinations *route_queues(const struct route *route, struct vhost *vhost,
                                  struct message *message)
{
    struct routing *routing = &vhost->broker->routing;
    publish_stamp(vhost->broker, message);
    if (!route)
        return publish_route(vhost, message);
    routing_begin(routing);
    for (size_t i = 0; i < destinations_count(&route->queues); i++)
        if (!queue_of(*destinations_at(&route->queues, i))->is_deleted)
            routing_reach(routing, *destinations_at(&route->queues, i));
    return &routing->queues;
}
