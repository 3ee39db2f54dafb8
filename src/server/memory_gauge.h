/* Tells the broker how much memory the process has, for its alarm. */
#pragma once

#include "broker/broker.h"

struct memory_gauge {
    int fd;
    uint64_t due_ms;
};

void memory_gauge_open(struct memory_gauge *gauge, const struct logger *logger);
void memory_gauge_close(struct memory_gauge *gauge);
/* Call it on every turn. It looks ten times a second at most. */
void memory_gauge_run(struct memory_gauge *gauge, struct broker *broker);
