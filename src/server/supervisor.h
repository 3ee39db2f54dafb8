/* Telling systemd how the broker is doing, by the protocol of sd_notify(3). Without NOTIFY_SOCKET
 * in the environment, these do nothing. A message that can't be sent is logged. Loop thread only.
 */
#pragma once

#include "base/logger.h"

/* After the start, and after each reload, whether that was applied or refused. */
void supervisor_tell_ready(struct logger *logger);
void supervisor_tell_reloading(struct logger *logger);
void supervisor_tell_stopping(struct logger *logger);
