#include "net/key_store.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>

#include "base/memory.h"
#include "net/tls_context.h"

struct passphrase {
    const char *text;
    bool was_asked;
};

/* OpenSSL's own would prompt on the terminal. */
static int give_passphrase(char *out, int capacity, int is_writing, void *context)
{
    (void)is_writing;
    struct passphrase *passphrase = context;
    struct slice text = slice_of_text(passphrase->text);
    passphrase->was_asked = true;
    if (text.size == 0 || text.size > (size_t)capacity)
        return -1;
    slice_copy((uint8_t *)out, text);
    return (int)text.size;
}

static bool refuse_password(const char *password, struct error *error)
{
    return password[0] ? error_set(error, "the password is wrong")
                       : error_set(error, "it is encrypted; set password as well");
}

static BIO *open_bytes(struct slice bytes)
{
    return memory_check(BIO_new_mem_buf(bytes.data, (int)bytes.size));
}

static void add_certificate(struct key_store *store, X509 *certificate)
{
    if (!sk_X509_push(store->certificates, certificate))
        memory_check(NULL);
}

/* Frees `bundle`, which may be NULL. */
static bool take_pkcs7(struct key_store *store, PKCS7 *bundle)
{
    bool is_bundle = bundle && PKCS7_type_is_signed(bundle) && bundle->d.sign;
    while (is_bundle && sk_X509_num(bundle->d.sign->cert) > 0)
        add_certificate(store, sk_X509_shift(bundle->d.sign->cert));
    PKCS7_free(bundle);
    return is_bundle;
}

static bool parse_pem_certificates(struct key_store *store, struct slice bytes, struct error *error)
{
    struct passphrase none = {.text = ""};
    BIO *pem = open_bytes(bytes);
    for (X509 *next; (next = PEM_read_bio_X509_AUX(pem, NULL, give_passphrase, &none));)
        add_certificate(store, next);
    bool ok = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE ||
              error_set(error, "certificate %d is damaged: %s",
                        sk_X509_num(store->certificates) + 1, tls_take_failure());
    BIO_free(pem);
    if (ok && sk_X509_num(store->certificates) == 0) {
        pem = open_bytes(bytes);
        take_pkcs7(store, PEM_read_bio_PKCS7(pem, NULL, give_passphrase, &none));
        BIO_free(pem);
    }
    return ok;
}

static bool parse_pem_key(struct key_store *store, struct slice bytes, const char *password,
                          struct error *error)
{
    struct passphrase passphrase = {.text = password};
    BIO *pem = open_bytes(bytes);
    store->key = PEM_read_bio_PrivateKey(pem, NULL, give_passphrase, &passphrase);
    BIO_free(pem);
    return store->key || !passphrase.was_asked || refuse_password(password, error);
}

static bool unpack_pkcs12(struct key_store *store, PKCS12 *archive, const char *password)
{
    X509 *own = NULL;
    STACK_OF(X509) *others = NULL;
    bool ok = PKCS12_parse(archive, password, &store->key, &own, &others);
    if (own)
        add_certificate(store, own);
    while (sk_X509_num(others) > 0)
        add_certificate(store, sk_X509_shift(others));
    sk_X509_free(others);
    return ok;
}

static bool parse_pkcs12(struct key_store *store, PKCS12 *archive, const char *password,
                         struct error *error)
{
    /* Without a MAC, OpenSSL refuses any password, even where nothing is encrypted. */
    if (unpack_pkcs12(store, archive, password) ||
        (!PKCS12_mac_present(archive) && unpack_pkcs12(store, archive, "")))
        return true;
    if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE)
        return refuse_password(password, error);

    /* Older versions of Java and OpenSSL encrypt with RC2. */
    OSSL_PROVIDER *legacy = OSSL_PROVIDER_try_load(NULL, "legacy", true);
    ERR_clear_error();
    bool ok = unpack_pkcs12(store, archive, password) ||
              error_set(error,
                        "it can't be decrypted (%s); export it again with AES, and with one "
                        "password for the store and its key",
                        tls_take_failure());
    if (legacy)
        OSSL_PROVIDER_unload(legacy);
    return ok;
}

static bool parse_binary(struct key_store *store, struct slice bytes, const char *password,
                         struct error *error)
{
    const uint8_t *next = bytes.data;
    PKCS12 *archive = d2i_PKCS12(NULL, &next, (long)bytes.size);
    if (archive) {
        bool ok = parse_pkcs12(store, archive, password, error);
        PKCS12_free(archive);
        return ok;
    }
    next = bytes.data;
    if (take_pkcs7(store, d2i_PKCS7(NULL, &next, (long)bytes.size)))
        return true;
    const uint8_t *end = bytes.data + bytes.size;
    for (next = bytes.data; next < end;) {
        X509 *certificate = d2i_X509(NULL, &next, end - next);
        if (!certificate)
            return error_set(error, "it is not PEM, DER, PKCS#7 or PKCS#12");
        add_certificate(store, certificate);
    }
    return true;
}

static bool is_java_store(struct slice bytes)
{
    return slice_starts_with(bytes, SLICE("\xFE\xED\xFE\xED")) ||
           slice_starts_with(bytes, SLICE("\xCE\xCE\xCE\xCE"));
}

bool key_store_parse(struct key_store *store, struct slice bytes, const char *password,
                     bool wants_key, struct error *error)
{
    *store = (struct key_store){.certificates = memory_check(sk_X509_new_null())};
    if (bytes.size == 0)
        return error_set(error, "it is empty");
    if (is_java_store(bytes))
        return error_set(error, "it is in Java's JKS form; convert it with: keytool "
                                "-importkeystore -srckeystore STORE.jks -destkeystore STORE.p12 "
                                "-deststoretype PKCS12");
    ERR_clear_error();
    bool ok = memmem(bytes.data, bytes.size, "-----BEGIN", strlen("-----BEGIN"))
                  ? parse_pem_certificates(store, bytes, error) &&
                        (!wants_key || parse_pem_key(store, bytes, password, error))
                  : parse_binary(store, bytes, password, error);
    ERR_clear_error();
    return ok &&
           (sk_X509_num(store->certificates) > 0 || error_set(error, "it holds no certificate"));
}

void key_store_free(struct key_store *store)
{
    sk_X509_pop_free(store->certificates, X509_free);
    EVP_PKEY_free(store->key);
}
