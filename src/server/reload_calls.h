/* The calls of POST /api/reload. Each gets the outcome of a reload that began after it came. */
#pragma once

#include "http/service.h"

struct reload_calls {
    struct list of_next;
    struct list of_running;
};

struct reload_outcome {
    bool is_applied;
    struct slice problems;     /* lines. If it is applied, they are warnings. */
    struct slice restart_keys; /* with commas between them */
};

void reload_calls_init(struct reload_calls *calls);
void reload_calls_add(struct reload_calls *calls, struct http_call *call);
void reload_calls_begin(struct reload_calls *calls);
void reload_calls_answer(struct reload_calls *calls, const struct reload_outcome *outcome);
