/* Our side of one TLS connection. It does no I/O: records come in as bytes, and those
 * that are to be sent gather in an output. */
#pragma once

#include "net/output.h"
#include "net/tls_context.h"

enum tls_state {
    TLS_AWAITS_HELLO, /* nothing has come yet */
    TLS_SHAKES_HANDS,
    TLS_OPEN,
    TLS_FAILED, /* the records may end with an alert, and no more will be added */
};

enum tls_result {
    TLS_RECEIVED,
    TLS_ENDED, /* by the peer's close_notify. We may still send. */
    TLS_REFUSED,
};

struct ssl_st;
struct tls;

struct tls *tls_new(const struct tls_context *context, struct error *error);
/* Its records start with the hello. */
struct tls *tls_new_client(const struct tls_context *context, const char *host, bool verifies_name,
                           struct error *error);
/* Accepts NULL. */
void tls_free(struct tls *tls);

enum tls_state tls_state(const struct tls *tls);
/* The common name of the client's verified certificate, or NULL. Lasts until tls_free. */
const char *tls_certificate_user(const struct tls *tls);
/* For tls_facts.c. */
const struct ssl_st *tls_session(const struct tls *tls);
/* What is to be sent. The caller consumes it. */
struct output *tls_records(struct tls *tls);

/* Takes all of `records`, and appends what they say to `plain`. Not for one that has failed. */
enum tls_result tls_receive(struct tls *tls, struct slice records, struct buffer *plain,
                            struct error *error);
/* Moves a bounded part of `plain` into the records, once the handshake is over and the earlier
 * records are sent. So `plain` backs up when the peer doesn't read. */
void tls_send(struct tls *tls, struct output *plain);
/* The same for bytes that lie together. Returns how many it took. */
size_t tls_send_bytes(struct tls *tls, struct slice plain);
/* Adds close_notify to the records, if the connection is open and has not had one. */
void tls_end(struct tls *tls);
