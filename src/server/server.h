/* The whole broker, wired together. */
#pragma once

#include "base/error.h"
#include "config/config.h"

/* Serves until SIGTERM or SIGINT, and then stops cleanly. Returns false if it can't start.
 * If the log can't be written, it ends the process with status 1. */
bool server_run(const struct config *config, struct error *error);
