/* What a TLS handshake has agreed on, in the words of RabbitMQ's management API. */
#pragma once

#include "base/reader.h"
#include "net/transport_facts.h"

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

/* All are empty without TLS. */
void tls_describe(const struct transport_facts *transport, struct tls_facts *facts);
/* For another node. */
void tls_facts_put(struct buffer *out, const struct tls_facts *facts);
void tls_facts_read(struct reader *fields, struct tls_facts *facts);
