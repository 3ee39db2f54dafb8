#include "bench/driver.h"

#include <stdlib.h>

#include "base/memory.h"

struct bench_client *bench_client_new(const struct bench_options *options, struct error *error)
{
    const struct bench_url *url = &options->url;
    struct bench_client *client = memory_zalloc(url->driver->client_bytes);
    client->options = options;
    client->driver = url->driver;
    if (client->driver->init)
        client->driver->init(client);

    if (wire_connect(&client->wire, url->host, url->port, options->timeout_ns, error) &&
        (!url->has_tls || wire_start_tls(&client->wire, options->tls, url->host, error))) {
        if (options->mode == BENCH_RELAY || client->driver->log_in(client, error))
            return client;
        error_prefix(error, "cannot log in to %s port %u as \"%s\"", url->host, url->port,
                     url->user);
    }
    bench_client_free(client);
    return NULL;
}

void bench_client_free(struct bench_client *client)
{
    if (!client)
        return;
    if (client->driver->release)
        client->driver->release(client);
    wire_close(&client->wire);
    free(client);
}
