/* Addresses and host names, judged by their spelling alone: nothing here asks DNS. */
#pragma once

#include <stdbool.h>

bool host_is_valid(const char *host);
/* Whether listening on one port of both is sure to clash. */
bool host_overlaps(const char *a, const char *b);
