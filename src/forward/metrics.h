/* The routes' series for Prometheus. */
#pragma once

#include "forward/forwarder.h"

void forwarder_put_metrics(struct buffer *text, const struct forwarder *forwarder);
