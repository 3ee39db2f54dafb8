/* A client's non-blocking TCP connection, with its buffers and perhaps TLS. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/reader.h"

struct tls;
struct tls_context;

struct wire {
    int fd;
    uint64_t timeout_ns;  /* for each of the calls that wait */
    struct reader unread; /* the part of `input` that is still to be parsed */
    struct buffer input;
    struct buffer output;
    struct tls *tls;        /* or NULL */
    struct buffer received; /* room for its records */
};

/* Call wire_close whether or not it succeeds. */
bool wire_connect(struct wire *wire, const char *host, uint16_t port, uint64_t timeout_ns,
                  struct error *error);
/* Shakes hands, and verifies that the server's certificate is for `host`. */
bool wire_start_tls(struct wire *wire, const struct tls_context *context, const char *host,
                    struct error *error);
void wire_close(struct wire *wire);

/* Adds what has arrived to `unread`, which may be nothing. Slices of earlier input become void. */
bool wire_receive(struct wire *wire, size_t room_bytes, struct error *error);
/* Sends what the socket takes, and moves `bytes` past it. */
bool wire_send(struct wire *wire, struct reader *bytes, struct error *error);
/* The same for `output`. */
bool wire_flush(struct wire *wire, struct error *error);
/* Whether wire_flush has more to do, once the socket has room. */
bool wire_has_unsent(const struct wire *wire);

/* Sends all of `output`, then waits for more input. */
bool wire_exchange(struct wire *wire, struct error *error);

/* Lets the process have as many connections as its hard limit allows. */
void wire_raise_limit(void);
