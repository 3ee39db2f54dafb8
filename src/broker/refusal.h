/* Why the broker said no: the values of `error.code` for what a client asked. */
#pragma once

#include "base/error.h"

enum refusal {
    REFUSED_ACCESS = 1,
    REFUSED_NOT_FOUND,
    REFUSED_LOCKED,
    REFUSED_PRECONDITION,
};

/* "queue 'orders' in vhost '/'", for a queue or an exchange. */
#define RESOURCE_FORMAT "%s '%.*s' in vhost '%.*s'"
#define RESOURCE_ARGS(kind, resource_name, vhost) \
    kind, SLICE_ARGS(resource_name), SLICE_ARGS((vhost)->name)
#define QUEUE_ARGS(queue) RESOURCE_ARGS("queue", (queue)->name, (queue)->vhost)
#define EXCHANGE_ARGS(exchange) RESOURCE_ARGS("exchange", (exchange)->name, (exchange)->vhost)
