/* The certificates and the private key in a file, whichever of the usual forms it has. */
#pragma once

#include <openssl/x509.h>

#include "base/error.h"
#include "base/slice.h"

struct key_store {
    STACK_OF(X509) * certificates;
    EVP_PKEY *key; /* may be NULL */
};

/* PEM, DER, PKCS#7 or PKCS#12, told by the bytes. It has a certificate if this succeeds, and needs
 * freeing in any case. `password` is empty for none. */
bool key_store_parse(struct key_store *store, struct slice bytes, const char *password,
                     bool wants_key, struct error *error);
void key_store_free(struct key_store *store);
