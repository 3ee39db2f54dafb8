/* Starting a thread that leaves signals to the loop, so that they interrupt none of its I/O. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* `name` shows in `top` and `perf`. */
bool thread_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument,
                  struct error *error);
