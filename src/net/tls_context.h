/* A listener's certificate and key, and whose client certificates it accepts. */
#pragma once

#include "base/error.h"

/* PEM text, given directly or in a file. `text` wins. Each is NULL or empty if it is not set. */
struct pem_source {
    const char *setting; /* for errors */
    const char *text;
    const char *path;
};

struct tls_options {
    struct pem_source cert; /* the broker's own, and then any that lead to its authority */
    struct pem_source key;
    struct pem_source client_ca; /* if it is set, every client needs a certificate from one */
};

/* The values of `error.code`: which of those is at fault. */
enum tls_fault {
    TLS_BAD_CERT = 1,
    TLS_BAD_KEY,
    TLS_BAD_CLIENT_CA,
};

struct tls_context;
struct ssl_ctx_st;
struct ssl_method_st;
struct ssl_st;

bool pem_source_is_set(const struct pem_source *source);

/* Reads the files, so it may wait for a disk. */
struct tls_context *tls_context_new(const struct tls_options *options, struct error *error);
/* Connections that began with it may outlive it. Accepts NULL. */
void tls_context_free(struct tls_context *context);

/* Exchanges what the two hold, so that a listener gets a renewed certificate. */
void tls_context_swap(struct tls_context *a, struct tls_context *b);

/* For client_context.c: one with our choice of protocols, and no certificates yet. */
struct tls_context *tls_context_new_blank(const struct ssl_method_st *method, struct error *error);
struct ssl_ctx_st *tls_context_settings(struct tls_context *context);

/* For tls.c. */
struct ssl_st *tls_context_new_ssl(const struct tls_context *context);
/* OpenSSL's words for the first failure that it has noted. Clears its notes. */
const char *tls_take_failure(void);
