/* Puts off SIGINT and SIGTERM while a run has something to clean up. */
#pragma once

#include <signal.h>

#include "base/error.h"

void interrupt_defer(sigset_t *previous);
bool interrupt_is_waiting(void);
/* Fails if one of the signals is waiting. */
bool interrupt_check(struct error *error);
/* A waiting signal now ends the process. */
void interrupt_allow(const sigset_t *previous);
