/* Socket addresses, for people and for the loopback rule. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

#include "base/slice.h"

/* "127.0.0.1:5672" or "[::1]:5672". */
void address_format(const struct sockaddr *address, char *text, size_t capacity);
/* Takes that apart again. Without a port, all of it is the host, and the port is 0. */
struct slice address_host(const char *text, uint64_t *port);
bool address_is_loopback(const struct sockaddr *address);
