/* What a node tells operators of its cluster. */
#pragma once

#include "cluster/cluster.h"
#include "http/service.h"

/* GET /api/cluster, and POST /api/cluster/step-down. `cluster` is NULL on a single broker. */
struct http_route status_route(struct cluster *cluster);
struct http_route status_step_down_route(struct cluster *cluster);

/* Appends series in Prometheus's text format. */
void status_put_metrics(struct buffer *text, const struct cluster *cluster);
/* On the leader: why no node should be stopped now, or NULL. */
const char *status_quorum_fault(const struct cluster *cluster);
