/* The client's end of an AMQP connection with one channel: the handshake, calls and closing. */
#pragma once

#include "amqp/frame.h"
#include "bench/driver.h"

enum {
    AMQP_CLIENT_CHANNEL = 1,
    AMQP_CLIENT_FRAME_MAX_BYTES = 128 * 1024,
};

struct amqp_client {
    struct bench_client base;
    size_t frame_max_bytes; /* 0 without a handshake */

    /* The delivery being read, or else the last one. */
    uint8_t awaited_frame; /* a header or a body frame; 0 between deliveries */
    uint64_t delivery_tag;
    uint64_t body_bytes;
    uint64_t body_read_bytes;
    uint8_t stamp[STAMP_BYTES];
};

static inline struct amqp_client *amqp_client_of(struct bench_client *client)
{
    return (struct amqp_client *)client;
}

bool amqp_client_log_in(struct bench_client *client, struct error *error);
bool amqp_client_log_out(struct bench_client *client, uint64_t *late_deliveries,
                         struct error *error);

/* Ends the method that began at `start` in the output, sends it, and waits for `reply`.
 * `*arguments` lasts until the next input. It may be NULL. */
bool amqp_client_call(struct bench_client *client, size_t start, enum amqp_method reply,
                      struct reader *arguments, struct error *error);

/* Puts in words a method that ends the run, with the broker's reason if it gives one. */
void amqp_client_explain(uint32_t method, struct reader arguments, struct error *error);
