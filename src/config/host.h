/* Addresses and host names, judged by their spelling alone: nothing here asks DNS. */
#pragma once

#include <stdbool.h>

bool host_is_valid(const char *host);
/* Rewrites "scheme://host[:port]" in place as a browser would send it: in lower case, without a
 * final slash or the scheme's own port. Returns false if `origin` is anything else. */
bool host_normalize_origin(char *origin);
/* Whether listening on one port of both is sure to clash. */
bool host_overlaps(const char *a, const char *b);
