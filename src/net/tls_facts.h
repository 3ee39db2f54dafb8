/* What a TLS handshake has agreed on, in the words of RabbitMQ's management API. */
#pragma once

#include "net/tls.h"

enum {
    TLS_WORD_MAX_BYTES = 32,
    TLS_NAME_MAX_BYTES = 512,
};

/* What is not known is empty, and what is too long is cut. */
struct tls_facts {
    char protocol[TLS_WORD_MAX_BYTES];     /* tlsv1.3 */
    char key_exchange[TLS_WORD_MAX_BYTES]; /* any */
    char cipher[TLS_WORD_MAX_BYTES];       /* aes_256_gcm */
    char hash[TLS_WORD_MAX_BYTES];         /* sha384 */
    /* Of the peer's certificate. */
    char subject[TLS_NAME_MAX_BYTES];
    char issuer[TLS_NAME_MAX_BYTES];
    char validity[2 * TLS_WORD_MAX_BYTES];
};

/* Accepts NULL. */
void tls_describe(const struct tls *tls, struct tls_facts *facts);
