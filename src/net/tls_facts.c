#include "net/tls_facts.h"

#include <ctype.h>
#include <openssl/ssl.h>
#include <time.h>

#include "net/tls.h"

static void set_word(char word[TLS_WORD_MAX_BYTES], const char *text)
{
    for (size_t i = 0; text && text[i] && i + 1 < TLS_WORD_MAX_BYTES; i++)
        word[i] = (char)(text[i] == '-' ? '_' : tolower((unsigned char)text[i]));
}

static void describe_cipher(const SSL_CIPHER *cipher, struct tls_facts *facts)
{
    const char *key_exchange = OBJ_nid2sn(SSL_CIPHER_get_kx_nid(cipher));
    const EVP_MD *digest = SSL_CIPHER_get_handshake_digest(cipher);
    if (key_exchange && slice_starts_with(slice_of_text(key_exchange), SLICE("Kx")))
        set_word(facts->key_exchange, key_exchange + strlen("Kx"));
    set_word(facts->cipher, OBJ_nid2ln(SSL_CIPHER_get_cipher_nid(cipher)));
    set_word(facts->hash, digest ? OBJ_nid2ln(EVP_MD_get_type(digest)) : NULL);
}

static void set_name(char text[TLS_NAME_MAX_BYTES], const X509_NAME *name)
{
    BIO *printed = memory_check(BIO_new(BIO_s_mem()));
    if (X509_NAME_print_ex(printed, name, 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB) > 0)
        BIO_read(printed, text, TLS_NAME_MAX_BYTES - 1);
    BIO_free(printed);
}

static void describe_certificate(const X509 *certificate, struct tls_facts *facts)
{
    set_name(facts->subject, X509_get_subject_name(certificate));
    set_name(facts->issuer, X509_get_issuer_name(certificate));
    struct tm from;
    struct tm until;
    if (!ASN1_TIME_to_tm(X509_get0_notBefore(certificate), &from) ||
        !ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &until))
        return;
    size_t size = strftime(facts->validity, sizeof facts->validity, "%FT%TZ - ", &from);
    strftime(facts->validity + size, sizeof facts->validity - size, "%FT%TZ", &until);
}

void tls_describe(const struct transport_facts *transport, struct tls_facts *facts)
{
    *facts = transport->passed_tls ? *transport->passed_tls : (struct tls_facts){0};
    const SSL *ssl = transport->tls ? tls_session(transport->tls) : NULL;
    if (!ssl || !SSL_get_current_cipher(ssl))
        return;
    set_word(facts->protocol, SSL_get_version(ssl));
    describe_cipher(SSL_get_current_cipher(ssl), facts);
    if (SSL_get0_peer_certificate(ssl))
        describe_certificate(SSL_get0_peer_certificate(ssl), facts);
}

#define MEMBER(name)                                                               \
    {                                                                              \
        offsetof(struct tls_facts, name), sizeof(((struct tls_facts *)NULL)->name) \
    }

static const struct {
    size_t offset;
    size_t size;
} members[] = {MEMBER(protocol), MEMBER(key_exchange), MEMBER(cipher),  MEMBER(hash),
               MEMBER(subject),  MEMBER(issuer),       MEMBER(validity)};

void tls_facts_put(struct buffer *out, const struct tls_facts *facts)
{
    for (size_t i = 0; i < COUNT_OF(members); i++)
        put_var_string(out, slice_of_text((const char *)facts + members[i].offset));
}

void tls_facts_read(struct reader *fields, struct tls_facts *facts)
{
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        struct slice text = read_var_string(fields);
        snprintf((char *)facts + members[i].offset, members[i].size, "%.*s", SLICE_ARGS(text));
    }
}
