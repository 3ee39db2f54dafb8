#include "net/client_context.h"

#include <ctype.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/base64.h"
#include "config/file.h"
#include "net/key_store.h"

enum source_form {
    SOURCE_FILE,
    SOURCE_BASE64,
    SOURCE_TEXT,
};

struct source {
    const char *setting;
    const char *text; /* empty if there is no store */
    enum source_form form;
};

struct role {
    const char *setting;
    bool wants_key;
    bool (*use)(SSL_CTX *ssl, const struct key_store *store, struct error *error);
};

static struct source source_of(const struct key_store_config *config)
{
    if (config->loader.path[0])
        return (struct source){"loader.path", config->loader.path, SOURCE_FILE};
    if (config->loader.base64[0])
        return (struct source){"loader.base64", config->loader.base64, SOURCE_BASE64};
    if (config->loader.text[0])
        return (struct source){"loader.text", config->loader.text, SOURCE_TEXT};
    return (struct source){"path", config->path, SOURCE_FILE};
}

static void wipe(struct buffer *buffer)
{
    if (buffer->size > 0)
        OPENSSL_cleanse(buffer->data, buffer->size);
    buffer_free(buffer);
}

/* The `base64` command breaks its lines, and Java doesn't insist on the padding. */
static bool decode(const char *text, struct buffer *bytes, struct error *error)
{
    struct buffer digits = {0};
    for (; *text; text++) {
        if (!isspace((unsigned char)*text))
            put_u8(&digits, (uint8_t)*text);
    }
    while (digits.size % 4 >= 2)
        put_u8(&digits, '=');
    bool ok = base64_decode(buffer_slice(&digits), bytes);
    wipe(&digits);
    return ok || error_set(error, "it is not base64");
}

static bool read_source(struct source source, struct buffer *bytes, struct error *error)
{
    if (source.form == SOURCE_FILE)
        return config_read_file(source.text, bytes, error);
    if (source.form == SOURCE_BASE64)
        return decode(source.text, bytes, error);
    put_bytes(bytes, slice_of_text(source.text));
    return true;
}

static bool use_authorities(SSL_CTX *ssl, const struct key_store *store, struct error *error)
{
    X509_STORE *trusted = SSL_CTX_get_cert_store(ssl);
    /* An intermediate authority, or the server itself, can be trusted without its root. */
    X509_STORE_set_flags(trusted, X509_V_FLAG_PARTIAL_CHAIN);
    for (int i = 0; i < sk_X509_num(store->certificates); i++) {
        if (!X509_STORE_add_cert(trusted, sk_X509_value(store->certificates, i)))
            return error_set(error, "certificate %d can't be used: %s", i + 1, tls_take_failure());
    }
    return true;
}

static bool use_identity(SSL_CTX *ssl, const struct key_store *store, struct error *error)
{
    if (!store->key)
        return error_set(error, "it holds no private key; put the key and its certificate in one "
                                "PEM or PKCS#12 file");
    int count = sk_X509_num(store->certificates);
    int own = 0;
    while (own < count &&
           !X509_check_private_key(sk_X509_value(store->certificates, own), store->key))
        own++;
    ERR_clear_error();
    if (own == count)
        return error_set(error, "the key matches none of its certificates");
    bool ok = SSL_CTX_use_certificate(ssl, sk_X509_value(store->certificates, own)) &&
              SSL_CTX_use_PrivateKey(ssl, store->key);
    for (int i = 0; ok && i < count; i++)
        ok = i == own || SSL_CTX_add1_chain_cert(ssl, sk_X509_value(store->certificates, i));
    return ok || error_set(error, "it can't be used: %s", tls_take_failure());
}

static const struct role trust = {"trust_store", false, use_authorities};
static const struct role identity = {"key_store", true, use_identity};

static bool use_system_authorities(SSL_CTX *ssl, struct error *error)
{
    return SSL_CTX_set_default_verify_paths(ssl) ||
           error_set(error, "can't read the system's authorities: %s", tls_take_failure());
}

static bool load_source(SSL_CTX *ssl, struct source source, const char *password,
                        const struct role *role, struct error *error)
{
    struct buffer bytes = {0};
    struct key_store store = {0};
    bool ok = read_source(source, &bytes, error) &&
              key_store_parse(&store, buffer_slice(&bytes), password, role->wants_key, error) &&
              role->use(ssl, &store, error);
    key_store_free(&store);
    wipe(&bytes);
    return ok;
}

static bool load(SSL_CTX *ssl, const struct key_store_config *config, const struct role *role,
                 const char **culprit, struct error *error)
{
    struct source source = source_of(config);
    if (!source.text[0] || load_source(ssl, source, config->password, role, error))
        return true;
    *culprit = source.text;
    return source.form == SOURCE_FILE
               ? error_wrap(error, "%s.%s (%s)", role->setting, source.setting, source.text)
               : error_wrap(error, "%s.%s", role->setting, source.setting);
}

struct tls_context *client_context_new(const struct client_tls_config *config, const char **culprit,
                                       struct error *error)
{
    *culprit = NULL;
    struct tls_context *context = tls_context_new_blank(TLS_client_method(), error);
    if (!context)
        return NULL;
    SSL_CTX *ssl = tls_context_settings(context);
    SSL_CTX_set_verify(ssl, SSL_VERIFY_PEER, NULL);
    bool ok = source_of(&config->trust_store).text[0]
                  ? load(ssl, &config->trust_store, &trust, culprit, error)
                  : use_system_authorities(ssl, error) || error_wrap(error, "%s", trust.setting);
    if (ok && load(ssl, &config->key_store, &identity, culprit, error))
        return context;
    tls_context_free(context);
    return NULL;
}

struct tls_context *client_context_load(const struct config *config,
                                        const struct client_tls_config *tls, const char *section,
                                        struct buffer *problems)
{
    struct error error;
    const char *culprit = NULL;
    struct tls_context *context = tls->enabled ? client_context_new(tls, &culprit, &error) : NULL;
    const char *place = config_place_of(config, culprit);
    if (tls->enabled && !context)
        buffer_printf(problems, "%s: %s.%s\n", place ? place : "stoatmq", section, error.message);
    return context;
}

struct tls_context *client_context_trusting(const char *path, struct error *error)
{
    struct tls_context *context = tls_context_new_blank(TLS_client_method(), error);
    if (!context)
        return NULL;
    SSL_CTX *ssl = tls_context_settings(context);
    SSL_CTX_set_verify(ssl, SSL_VERIFY_PEER, NULL);
    struct source file = {.text = path, .form = SOURCE_FILE};
    if (path ? load_source(ssl, file, "", &trust, error) : use_system_authorities(ssl, error))
        return context;
    tls_context_free(context);
    return NULL;
}

bool client_context_show(struct tls_context *context, struct tls_context *owner,
                         struct error *error)
{
    SSL_CTX *own = tls_context_settings(owner);
    STACK_OF(X509) *chain = NULL;
    SSL_CTX_get0_chain_certs(own, &chain);
    return SSL_CTX_use_cert_and_key(tls_context_settings(context), SSL_CTX_get0_certificate(own),
                                    SSL_CTX_get0_privatekey(own), chain, true) ||
           error_set(error, "the certificate can't be used: %s", tls_take_failure());
}
