/* Socket addresses, for people and for the loopback rule. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

/* "127.0.0.1:5672" or "[::1]:5672". */
void address_format(const struct sockaddr *address, char *text, size_t capacity);
bool address_is_loopback(const struct sockaddr *address);
