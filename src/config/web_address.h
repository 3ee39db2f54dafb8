/* The URL of a web server: http or https, a host, and perhaps a port and a path. */
#pragma once

#include "base/slice.h"
#include "config/host.h"

struct web_address {
    bool is_secure;
    struct host_and_port server; /* an IPv6 address has no brackets here */
    struct slice authority;      /* as written, for the Host header */
    struct slice path;           /* without a final slash */
};

/* The slices point into `url`. Refuses credentials, a query, a fragment, spaces and non-ASCII. */
bool web_address_parse(const char *url, struct web_address *address);
bool web_address_is_valid(struct slice url);
