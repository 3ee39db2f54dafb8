/* The client's end of an AMQP connection with one channel: the handshake, calls and closing. */
#pragma once

#include "amqp/frame.h"
#include "bench/url.h"
#include "bench/wire.h"

enum {
    AMQP_CLIENT_CHANNEL = 1,
    AMQP_CLIENT_FRAME_MAX_BYTES = 128 * 1024,
};

struct amqp_login {
    const struct bench_url *url;
    const char *product;
    const char *name; /* of the connection, or NULL */

    /* What the broker has said. */
    size_t frame_max_bytes;
    char cluster_name[URL_PART_BYTES]; /* empty if it gave none */
};

bool amqp_client_log_in(struct wire *wire, struct amqp_login *login, struct error *error);
bool amqp_client_log_out(struct wire *wire, uint64_t *late_deliveries, struct error *error);
/* Closes the channel, which hands back what it has not acknowledged, and opens it again. */
bool amqp_client_renew_channel(struct wire *wire, struct error *error);

/* Ends the method that began at `start` in the output, sends it, and waits for `reply`.
 * `*arguments` lasts until the next input. It may be NULL. */
bool amqp_client_call(struct wire *wire, size_t start, enum amqp_method reply,
                      struct reader *arguments, struct error *error);

/* Puts in words a method that ends the run, with the broker's reason if it gives one. */
void amqp_client_explain(uint32_t method, struct reader arguments, struct error *error);
