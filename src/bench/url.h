/* Where a broker is, and as whom to log in. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"

enum {
    URL_PART_BYTES = 256 /* with the NUL */
};

struct bench_driver;

struct bench_url {
    const struct bench_driver *driver;
    bool has_tls;
    char user[URL_PART_BYTES];
    char password[URL_PART_BYTES];
    char host[URL_PART_BYTES];
    uint16_t port;
    char vhost[URL_PART_BYTES];
};

/* Reads scheme://[user[:password]@]host[:port][/vhost], with %XX escapes and [IPv6] hosts.
 * Errors don't quote the text, which may hold a password. */
bool bench_url_parse(const char *text, struct bench_url *url, struct error *error);
/* The same for what follows the scheme. The parts that it lacks stay as they are in `url`. */
bool bench_url_parse_rest(struct slice text, struct bench_url *url, struct error *error);
