/* The Unix socket in the data directory, through which the command line needs no password. */
#pragma once

#include "base/error.h"

#define LOCAL_SOCKET_NAME "admin.sock"

/* Both return a descriptor that doesn't block, or -1 with an errno as the error's code. The first
 * replaces any socket that is there, so the store must be locked. */
int local_socket_listen(const char *data_dir, struct error *error);
int local_socket_connect(const char *data_dir, struct error *error);
void local_socket_remove(const char *data_dir);
