/* What the overview, the health checks and the metrics say of the one node. */
#pragma once

#include "admin/admin.h"

/* The RabbitMQ whose API this is. */
#define API_LEVEL "4.2.0"

/* 0 if the kernel doesn't say. */
uint64_t node_open_file_count(void);
uint64_t node_open_file_limit(void);
uint64_t node_uptime_ms(const struct broker *broker);

/* These append the members of those names to an open object. */
void node_put_exchange_types(struct buffer *json);
void node_put_alarms(struct buffer *json, const struct broker *broker);
/* The members that say which one it is. */
void node_put_listener(struct buffer *json, const struct admin *admin,
                       const struct admin_listener *listener);
