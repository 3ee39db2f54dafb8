/* A command that tries one thing after another over the network, and prints a line for each. */
#pragma once

#include "net/network.h"
#include "server/setup.h"

enum finding {
    FINDING_OK,
    FINDING_NOTE,
    FINDING_FAULT,
};

struct checkup {
    const struct setup *setup;
    uv_loop_t loop;
    uv_timer_t alarm;
    struct clock clock;
    struct logger logger;
    struct network network;
    size_t fault_count;
};

bool checkup_open(struct checkup *checkup, const struct setup *setup, struct error *error);
void checkup_close(struct checkup *checkup);
/* Runs the loop until `*is_done`, and returns false if that takes longer than `timeout_ms`. */
bool checkup_wait(struct checkup *checkup, const bool *is_done, uint64_t timeout_ms);
/* The arguments may hold a peer's words: they are escaped here. */
__attribute__((format(printf, 3, 4))) void
checkup_report(struct checkup *checkup, enum finding finding, const char *format, ...);

void checkup_keycloak(struct checkup *checkup);
/* With `sends`, it also sends an event of the type STOATMQ_CHECK. */
void checkup_route(struct checkup *checkup, const struct route_plan *plan, bool sends);
