#include "net/tls_context.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "base/buffer.h"
#include "base/memory.h"

enum {
    PEM_MAX_BYTES = 4 * MIB
};

struct tls_context {
    SSL_CTX *ssl;
};

typedef bool pem_user(SSL_CTX *ssl, BIO *pem, struct error *error);

static bool is_set(const char *text)
{
    return text && text[0] != '\0';
}

bool pem_source_is_set(const struct pem_source *source)
{
    return is_set(source->text) || is_set(source->path);
}

const char *tls_take_failure(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason ? reason : "unknown error";
}

/* OpenSSL's own would prompt on the terminal. */
static int refuse_passphrase(char *passphrase, int capacity, int is_writing, void *was_asked)
{
    (void)passphrase, (void)capacity, (void)is_writing;
    *(bool *)was_asked = true;
    return -1;
}

/* Calls `use` with each certificate and its index. */
static bool read_certificates(SSL_CTX *ssl, BIO *pem, bool (*use)(SSL_CTX *, X509 *, size_t),
                              struct error *error)
{
    size_t count = 0;
    for (X509 *next; (next = PEM_read_bio_X509(pem, NULL, refuse_passphrase, &(bool){0}));) {
        bool is_used = use(ssl, next, count++);
        X509_free(next);
        if (!is_used)
            return error_set(error, "certificate %zu can't be used: %s", count, tls_take_failure());
    }
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return error_set(error, "certificate %zu is damaged: %s", count + 1, tls_take_failure());
    ERR_clear_error();
    return count > 0 || error_set(error, "it holds no certificate in PEM form");
}

static bool add_to_chain(SSL_CTX *ssl, X509 *certificate, size_t index)
{
    return index == 0 ? SSL_CTX_use_certificate(ssl, certificate)
                      : SSL_CTX_add1_chain_cert(ssl, certificate);
}

static bool use_chain(SSL_CTX *ssl, BIO *pem, struct error *error)
{
    return read_certificates(ssl, pem, add_to_chain, error);
}

static bool use_key(SSL_CTX *ssl, BIO *pem, struct error *error)
{
    bool is_encrypted = false;
    EVP_PKEY *key = PEM_read_bio_PrivateKey(pem, NULL, refuse_passphrase, &is_encrypted);
    if (!key && is_encrypted)
        return error_set(error, "the key is encrypted; give one that needs no passphrase");
    if (!key)
        return error_set(error, "it holds no private key in PEM form");
    bool matches = X509_check_private_key(SSL_CTX_get0_certificate(ssl), key);
    bool is_used = matches && SSL_CTX_use_PrivateKey(ssl, key);
    EVP_PKEY_free(key);
    if (!matches)
        return error_set(error, "the key doesn't match the certificate");
    return is_used || error_set(error, "the key can't be used: %s", tls_take_failure());
}

/* Clients are told the names, by which they choose among their certificates. */
static bool add_authority(SSL_CTX *ssl, X509 *certificate, size_t index)
{
    (void)index;
    return X509_STORE_add_cert(SSL_CTX_get_cert_store(ssl), certificate) &&
           SSL_CTX_add_client_CA(ssl, certificate);
}

static bool use_authorities(SSL_CTX *ssl, BIO *pem, struct error *error)
{
    SSL_CTX_set_verify(ssl, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    /* An intermediate authority can be trusted without trusting all else under its root. */
    X509_STORE_set_flags(SSL_CTX_get_cert_store(ssl), X509_V_FLAG_PARTIAL_CHAIN);
    return read_certificates(ssl, pem, add_authority, error);
}

static bool read_file(const char *path, struct buffer *text, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set_errno(error, errno, "can't open it");
    text->size = fread(buffer_reserve(text, PEM_MAX_BYTES + 1), 1, PEM_MAX_BYTES + 1, file);
    bool ok = !ferror(file) || error_set_errno(error, errno, "can't read it");
    fclose(file);
    return ok && (text->size <= PEM_MAX_BYTES ||
                  error_set(error, "it is larger than %zu MiB", PEM_MAX_BYTES / MIB));
}

static bool use_text(SSL_CTX *ssl, struct slice text, pem_user *use, struct error *error)
{
    BIO *pem = BIO_new_mem_buf(text.data, (int)text.size);
    bool ok = pem ? use(ssl, pem, error) : error_set(error, "%s", tls_take_failure());
    BIO_free(pem);
    ERR_clear_error();
    return ok;
}

static bool load(SSL_CTX *ssl, const struct pem_source *source, pem_user *use, struct error *error)
{
    if (!pem_source_is_set(source))
        return error_set(error, "%s is not set, and TLS needs it", source->setting);
    if (is_set(source->text))
        return use_text(ssl, slice_of_text(source->text), use, error) ||
               error_wrap(error, "%s", source->setting);
    struct buffer text = {0};
    bool ok =
        read_file(source->path, &text, error) && use_text(ssl, buffer_slice(&text), use, error);
    if (text.size > 0)
        OPENSSL_cleanse(text.data, text.size);
    buffer_free(&text);
    return ok || error_wrap(error, "%s (%s)", source->setting, source->path);
}

/* Returns 0 if there is no fault. */
static enum tls_fault load_all(SSL_CTX *ssl, const struct tls_options *options, struct error *error)
{
    if (!load(ssl, &options->cert, use_chain, error))
        return TLS_BAD_CERT;
    if (!load(ssl, &options->key, use_key, error))
        return TLS_BAD_KEY;
    bool has_authorities = !pem_source_is_set(&options->client_ca) ||
                           load(ssl, &options->client_ca, use_authorities, error);
    return has_authorities ? 0 : TLS_BAD_CLIENT_CA;
}

/* No session is resumed: connections are long-lived, and each has its certificate checked anew. */
static void set_policy(SSL_CTX *ssl)
{
    if (SSL_CTX_get_min_proto_version(ssl) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(ssl, TLS1_2_VERSION);
    SSL_CTX_set_options(ssl, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET |
                                 SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_mode(ssl, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_session_cache_mode(ssl, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(ssl, 0);
}

struct tls_context *tls_context_new_blank(const SSL_METHOD *method, struct error *error)
{
    SSL_CTX *ssl = SSL_CTX_new(method);
    if (!ssl) {
        error_format(error, 0, "can't set up TLS: %s", tls_take_failure());
        return NULL;
    }
    set_policy(ssl);
    struct tls_context *context = memory_alloc(sizeof *context);
    context->ssl = ssl;
    return context;
}

SSL_CTX *tls_context_settings(struct tls_context *context)
{
    return context->ssl;
}

struct tls_context *tls_context_new(const struct tls_options *options, struct error *error)
{
    struct tls_context *context = tls_context_new_blank(TLS_server_method(), error);
    enum tls_fault fault = context ? load_all(context->ssl, options, error) : 0;
    if (!fault)
        return context;
    error->code = (int)fault;
    tls_context_free(context);
    return NULL;
}

void tls_context_free(struct tls_context *context)
{
    if (context)
        SSL_CTX_free(context->ssl);
    free(context);
}

void tls_context_swap(struct tls_context *a, struct tls_context *b)
{
    struct tls_context held = *a;
    *a = *b;
    *b = held;
}

SSL *tls_context_new_ssl(const struct tls_context *context)
{
    return SSL_new(context->ssl);
}
