/* Where the source is: its management API and its AMQP port, each from its URL or the other's. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "bench/url.h"

/* All zeros is one without URLs. A part that no URL gave is empty, or 0. */
struct origin_urls {
    struct bench_url api; /* its `vhost` is the path that a proxy needs */
    struct bench_url amqp;
};

/* Takes an http[s] or amqp[s] URL. Errors don't quote it, since it may hold a password. */
bool origin_add_url(struct origin_urls *origin, const char *text, struct error *error);
/* Once all are added: fills in what each lacks from the other, but for the AMQP port. */
bool origin_complete(struct origin_urls *origin, struct error *error);
/* Without the login, and with a NUL. */
void origin_put_api_url(const struct origin_urls *origin, struct buffer *out);
/* Unless it is known, takes the port from the source's /api/overview. */
void origin_find_amqp_port(struct origin_urls *origin, const json_t *overview);
