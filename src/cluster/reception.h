/* The cluster's port: it takes other nodes' connections, and finds out what each is for. */
#pragma once

#include "cluster/cluster.h"

/* Binds now, and serves once the cluster is open. */
bool reception_open(struct cluster *cluster, const struct tls_context *tls, struct error *error);
