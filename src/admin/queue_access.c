#include "admin/queue_access.h"

#include "broker/access.h"

struct queue *api_find_readable_queue(struct api_call *call, const struct queue *expected)
{
    struct error error;
    struct queue *queue = vhost_find_queue(call->vhost, call->names[1]);
    if (!queue || (expected && queue != expected)) {
        api_not_found(call);
        return NULL;
    }
    if (access_to_queue(&call->client, RIGHT_READ, queue->name, &error) &&
        client_find_queue(&call->client, queue->name, &error))
        return queue;
    api_refuse_for(call, &error);
    return NULL;
}

void api_refuse_unreadable(struct api_call *call, const struct queue *queue, const char *cause)
{
    if (cause)
        log_error(call->broker->logger, "can't read a message of " RESOURCE_FORMAT ": %s",
                  QUEUE_ARGS(queue), cause);
    api_refuse(call, HTTP_UNAVAILABLE,
               "a message of " RESOURCE_FORMAT " can't be read from disk; see the broker's log",
               QUEUE_ARGS(queue));
}
