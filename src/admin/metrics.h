/* Prometheus's page. */
#pragma once

#include "admin/admin.h"

/* For `route->handle`, with the `struct admin` as the context. */
void admin_metrics(void *context, struct http_call *call);
