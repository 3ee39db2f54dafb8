/* A command that tries one thing after another over the network, and prints a line for each. */
#pragma once

#include "cli/loop.h"
#include "server/setup.h"

enum finding {
    FINDING_OK,
    FINDING_NOTE,
    FINDING_FAULT,
};

struct checkup {
    const struct setup *setup;
    struct command_loop loop;
    size_t fault_count;
};

/* The arguments may hold a peer's words: they are escaped here. */
__attribute__((format(printf, 3, 4))) void
checkup_report(struct checkup *checkup, enum finding finding, const char *format, ...);

void checkup_keycloak(struct checkup *checkup);
/* With `sends`, it also sends an event of the type STOATMQ_CHECK. */
void checkup_route(struct checkup *checkup, const struct route_plan *plan, bool sends);
