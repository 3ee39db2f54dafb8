/* The whole broker, wired together. */
#pragma once

#include "base/error.h"
#include "server/setup.h"

/* Serves until SIGTERM or SIGINT, and then stops cleanly. SIGHUP has it read `sources` again.
 * Returns false if it can't start. If the log can't be written, it ends the process with status 1.
 */
bool server_run(struct setup *setup, const struct config_sources *sources, struct error *error);
/* Keeps a SIGHUP, which would end the process, until `server_run` can take it. To be called before
 * the settings are read. */
void server_defer_reloads(void);
