/* Durable topic subscriptions, in RabbitMQ's spelling and in ActiveMQ's. */
#pragma once

#include "stomp/connection.h"
#include "stomp/destination.h"

/* For the queue of any topic subscription. As in RabbitMQ, so that its permissions fit. */
#define SUBSCRIPTION_QUEUE_PREFIX "stomp-subscription-"

/* It points into itself or into the frame, so it is not to be copied. */
struct durable_identity {
    enum {
        NOT_DURABLE = 0,
        DURABLE_BY_ID = 1, /* the numbers go into names */
        DURABLE_BY_NAMES = 2,
    } kind;
    struct slice queue_name; /* empty if the frame neither gives nor implies one */
    char storage[sizeof SUBSCRIPTION_QUEUE_PREFIX + 32];
};

/* Reads a SUBSCRIBE or an UNSUBSCRIBE. */
bool durable_identity_read(const struct stomp_call *call, struct slice destination,
                           struct durable_identity *identity);
/* A subscription that goes by its names can be pointed at another destination. */
void durable_drop_other_bindings(struct queue *queue, const struct stomp_destination *destination);
