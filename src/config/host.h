/* Addresses and host names, judged by their spelling alone: nothing here asks DNS. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool host_is_valid(const char *host);
/* Rewrites "scheme://host[:port]" in place as a browser would send it: in lower case, without a
 * final slash or the scheme's own port. Returns false if `origin` is anything else. */
bool host_normalize_origin(char *origin);
bool host_is_wildcard(const char *host);
bool host_is_loopback(const char *host);
/* Whether listening on one port of both is sure to clash. */
bool host_overlaps(const char *a, const char *b);

struct host_and_port {
    char host[256];
    uint16_t port;
};

/* "example.com:80", "[::1]:80", or ":80" for every IPv4 address. */
bool host_parse_with_port(const char *text, struct host_and_port *address);
