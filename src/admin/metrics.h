/* GET /metrics, in Prometheus's text format and under RabbitMQ's names. */
#pragma once

#include "broker/broker.h"
#include "http/service.h"

struct metrics_sources {
    const struct broker *broker;
    const struct gate *gate;
};

/* Its context is a `struct metrics_sources`. */
void admin_metrics(void *context, struct http_call *call);
