#include "net/tls_expiry.h"

#include <openssl/ssl.h>
#include <time.h>

#include "base/memory.h"

static uint64_t expiry_of(const X509 *certificate)
{
    struct tm fields;
    if (!certificate || !ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &fields))
        return 0;
    time_t seconds = timegm(&fields);
    return seconds > 0 ? (uint64_t)seconds * 1000 : 0;
}

uint64_t tls_expiry_ms(const struct tls_context *context)
{
    SSL *ssl = tls_context_new_ssl(context);
    if (!ssl)
        return 0;
    uint64_t earliest_ms = expiry_of(SSL_get_certificate(ssl));
    STACK_OF(X509) *chain = NULL;
    SSL_get0_chain_certs(ssl, &chain);
    for (int i = 0; i < sk_X509_num(chain); i++)
        earliest_ms = MIN(earliest_ms, expiry_of(sk_X509_value(chain, i)));
    SSL_free(ssl);
    return earliest_ms;
}
