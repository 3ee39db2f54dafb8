/* STOMP's series, in Prometheus's text format. */
#pragma once

#include "base/buffer.h"

struct stomp_service;

void stomp_metrics_put(struct buffer *text, const struct stomp_service *service);
