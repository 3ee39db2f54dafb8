/* The series that take no walk through the queues. */
#pragma once

#include "admin/admin.h"

void broker_metrics_put(struct buffer *text, const struct admin *admin);
