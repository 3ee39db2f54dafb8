#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <pthread.h>

#include "base/memory.h"
#include "base/reader.h"

enum {
    RECORD_BYTES = SSL3_RT_MAX_PLAIN_LENGTH,
    RECORD_OVERHEAD_BYTES = 128,
    SEND_BYTES = 256 * KIB, /* for each connection and turn */
    /* A peer can provoke records, such as the alert that declines to renegotiate. */
    UNSENT_MAX_BYTES = 1 * MIB,
    GATHER_VECTORS = 8,
};

struct tls {
    SSL *ssl;
    enum tls_state state;
    struct reader input; /* during tls_receive */
    struct output records;
    char *certificate_user; /* only a claim, until the handshake has proved the key */
    bool has_opened;
    bool has_bad_name;
};

static int read_records(BIO *bio, char *destination, int capacity)
{
    struct tls *tls = BIO_get_data(bio);
    size_t size = MIN(tls->input.left, (size_t)capacity);
    BIO_clear_retry_flags(bio);
    if (size == 0) {
        BIO_set_retry_read(bio);
        return -1;
    }
    read_into(&tls->input, destination, size);
    return (int)size;
}

static int write_records(BIO *bio, const char *bytes, int size)
{
    struct tls *tls = BIO_get_data(bio);
    put_bytes(&tls->records.bytes, slice_of(bytes, (size_t)size));
    return size;
}

static long control_records(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* OpenSSL's memory BIOs would copy once more, and keep their largest size for good. This table of
 * calls can only be made at run time, and never changes afterwards. */
static BIO_METHOD *records_method;

static void make_records_method(void)
{
    records_method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "records");
    if (!records_method)
        return;
    BIO_meth_set_read(records_method, read_records);
    BIO_meth_set_write(records_method, write_records);
    BIO_meth_set_ctrl(records_method, control_records);
}

/* Of several common names, the last is the most specific. Returns false if it is not text: with a
 * NUL in it, it would pass for a shorter name. */
static bool take_user(struct tls *tls, const X509 *certificate)
{
    const X509_NAME *subject = X509_get_subject_name(certificate);
    int last = -1;
    for (int next; (next = X509_NAME_get_index_by_NID(subject, NID_commonName, last)) >= 0;)
        last = next;
    if (last < 0)
        return true;
    unsigned char *name;
    int size =
        ASN1_STRING_to_UTF8(&name, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, last)));
    if (size < 0)
        return false;
    bool is_text = size == 0 || !memchr(name, '\0', (size_t)size);
    free(tls->certificate_user);
    tls->certificate_user = is_text && size > 0 ? memory_format("%.*s", size, name) : NULL;
    OPENSSL_free(name);
    return is_text;
}

static int on_verified(int is_trusted, X509_STORE_CTX *chain)
{
    if (!is_trusted || X509_STORE_CTX_get_error_depth(chain) > 0)
        return is_trusted;
    SSL *ssl = X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx());
    struct tls *tls = SSL_get_app_data(ssl);
    tls->has_bad_name = !take_user(tls, X509_STORE_CTX_get0_cert(chain));
    if (tls->has_bad_name)
        X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
    return !tls->has_bad_name;
}

static struct tls *make(const struct tls_context *context, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_records_method);
    SSL *ssl = tls_context_new_ssl(context);
    BIO *bio = ssl && records_method ? BIO_new(records_method) : NULL;
    if (!bio) {
        SSL_free(ssl);
        error_format(error, 0, "can't set up TLS: %s", tls_take_failure());
        return NULL;
    }
    struct tls *tls = memory_alloc(sizeof *tls);
    *tls = (struct tls){.ssl = ssl};
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl, bio, bio);
    SSL_set_app_data(ssl, tls);
    return tls;
}

struct tls *tls_new(const struct tls_context *context, struct error *error)
{
    struct tls *tls = make(context, error);
    if (tls) {
        SSL_set_verify(tls->ssl, SSL_get_verify_mode(tls->ssl), on_verified);
        SSL_set_accept_state(tls->ssl);
    }
    return tls;
}

/* A server is told the name that it is called by, but never an address. */
static bool name_server(SSL *ssl, const char *host, bool verifies_name)
{
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(host);
    ASN1_OCTET_STRING_free(address);
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return (address || SSL_set_tlsext_host_name(ssl, host)) &&
           (!verifies_name || SSL_set1_host(ssl, host));
}

struct tls *tls_new_client(const struct tls_context *context, const char *host, bool verifies_name,
                           struct error *error)
{
    struct tls *tls = make(context, error);
    if (!tls)
        return NULL;
    ERR_clear_error();
    SSL_set_verify(tls->ssl, SSL_VERIFY_PEER, NULL);
    tls->state = TLS_SHAKES_HANDS;
    if (name_server(tls->ssl, host, verifies_name) &&
        SSL_get_error(tls->ssl, SSL_connect(tls->ssl)) == SSL_ERROR_WANT_READ)
        return tls;
    error_format(error, 0, "can't set up TLS: %s", tls_take_failure());
    tls_free(tls);
    return NULL;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    SSL_free(tls->ssl);
    output_free(&tls->records);
    free(tls->certificate_user);
    free(tls);
}

enum tls_state tls_state(const struct tls *tls)
{
    return tls->state;
}

const char *tls_certificate_user(const struct tls *tls)
{
    return tls->has_opened ? tls->certificate_user : NULL;
}

const SSL *tls_session(const struct tls *tls)
{
    return tls->ssl;
}

struct output *tls_records(struct tls *tls)
{
    return &tls->records;
}

static const char *take_cause(const struct tls *tls)
{
    int reason = ERR_GET_REASON(ERR_peek_error());
    const char *cause = tls_take_failure();
    if (tls->state != TLS_OPEN &&
        (reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_HTTP_REQUEST))
        return SSL_is_server(tls->ssl) ? "the client doesn't speak TLS"
                                       : "the server doesn't speak TLS";
    return cause;
}

static enum tls_result refuse(struct tls *tls, const char *cause, struct error *error)
{
    long verdict = SSL_get_verify_result(tls->ssl);
    if (verdict != X509_V_OK)
        error_format(error, 0, "the %s's certificate is refused: %s",
                     SSL_is_server(tls->ssl) ? "client" : "server",
                     tls->has_bad_name ? "its common name holds a NUL or is not text"
                                       : X509_verify_cert_error_string(verdict));
    else
        error_format(error, 0, "%s", cause);
    error_prefix(error, "%s failed", tls->state == TLS_OPEN ? "TLS" : "the TLS handshake");
    tls->state = TLS_FAILED;
    return TLS_REFUSED;
}

/* Returns the SSL_ERROR_* that stopped it. */
static int decrypt(struct tls *tls, struct buffer *plain)
{
    ERR_clear_error();
    if (tls->state != TLS_OPEN) {
        tls->state = TLS_SHAKES_HANDS;
        int result = SSL_do_handshake(tls->ssl);
        if (result <= 0)
            return SSL_get_error(tls->ssl, result);
        tls->state = TLS_OPEN;
        tls->has_opened = true;
    }
    int count;
    while ((count = SSL_read(tls->ssl, buffer_reserve(plain, RECORD_BYTES), RECORD_BYTES)) > 0)
        plain->size += (size_t)count;
    return SSL_get_error(tls->ssl, count);
}

enum tls_result tls_receive(struct tls *tls, struct slice records, struct buffer *plain,
                            struct error *error)
{
    assert(tls->state != TLS_FAILED);
    tls->input = reader_of(records);
    int stop = decrypt(tls, plain);
    tls->input = (struct reader){0};
    if (stop == SSL_ERROR_ZERO_RETURN)
        return TLS_ENDED;
    if (stop != SSL_ERROR_WANT_READ)
        return refuse(tls, take_cause(tls), error);
    if (output_size(&tls->records) > UNSENT_MAX_BYTES)
        return refuse(tls, "the client doesn't read the answers that it asks for", error);
    return TLS_RECEIVED;
}

/* Small pieces are copied together into `scratch`, since each record has its cost. */
static struct slice next_record(const struct output *plain, uint8_t scratch[RECORD_BYTES])
{
    struct iovec vectors[GATHER_VECTORS];
    size_t count = output_peek(plain, vectors, COUNT_OF(vectors));
    if (count == 1 || vectors[0].iov_len >= RECORD_BYTES)
        return slice_of(vectors[0].iov_base, MIN(vectors[0].iov_len, RECORD_BYTES));
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t step = MIN(vectors[i].iov_len, RECORD_BYTES - size);
        memcpy(scratch + size, vectors[i].iov_base, step);
        size += step;
    }
    return slice_of(scratch, size);
}

/* Returns how many of `waiting_bytes` may be encrypted now, and makes room for their records. */
static size_t begin_sending(struct tls *tls, size_t waiting_bytes)
{
    if (tls->state != TLS_OPEN || output_size(&tls->records) > 0 || waiting_bytes == 0)
        return 0;
    size_t size = MIN(waiting_bytes, SEND_BYTES);
    buffer_reserve(&tls->records.bytes, size + (size / RECORD_BYTES + 1) * RECORD_OVERHEAD_BYTES);
    return size;
}

/* Returns how many bytes it took, which is 0 if the connection has failed. */
static size_t seal(struct tls *tls, struct slice plain)
{
    int count = SSL_write(tls->ssl, plain.data, (int)plain.size);
    if (count > 0)
        return (size_t)count;
    ERR_clear_error();
    tls->state = TLS_FAILED;
    return 0;
}

void tls_send(struct tls *tls, struct output *plain)
{
    if (begin_sending(tls, output_size(plain)) == 0)
        return;
    uint8_t scratch[RECORD_BYTES];
    while (tls->state == TLS_OPEN && output_size(plain) > 0 &&
           output_size(&tls->records) < SEND_BYTES)
        output_consume(plain, seal(tls, next_record(plain, scratch)));
}

size_t tls_send_bytes(struct tls *tls, struct slice plain)
{
    size_t size = begin_sending(tls, plain.size);
    size_t taken = 0;
    while (tls->state == TLS_OPEN && taken < size)
        taken += seal(tls, slice_of(plain.data + taken, size - taken));
    return taken;
}

void tls_end(struct tls *tls)
{
    if (tls->state != TLS_OPEN || SSL_get_shutdown(tls->ssl) & SSL_SENT_SHUTDOWN)
        return;
    SSL_shutdown(tls->ssl);
    ERR_clear_error();
}
