/* TLS against a client in memory, with certificates that the `openssl` command would not make. */
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <stdlib.h>

#include "base/memory.h"
#include "net/tls.h"
#include "support/unit.h"

/* Both ends have the same self-signed certificate. */
struct scene {
    struct tls *server;
    SSL *client;
    struct buffer plain;
    struct error error;
};

static X509 *make_certificate(EVP_PKEY *key, const struct slice *common_names, size_t count)
{
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_NID(name, NID_organizationName, MBSTRING_UTF8, (const uint8_t *)"Test",
                               -1, -1, 0);
    for (size_t i = 0; i < count; i++)
        assert_true(X509_NAME_add_entry_by_NID(name, NID_commonName, V_ASN1_UTF8STRING,
                                               common_names[i].data, (int)common_names[i].size, -1,
                                               0));
    X509_set_issuer_name(certificate, name);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    assert_true(X509_sign(certificate, key, EVP_sha256()));
    return certificate;
}

static struct tls *make_server(X509 *certificate, EVP_PKEY *key)
{
    BIO *pem = BIO_new(BIO_s_mem());
    PEM_write_bio_X509(pem, certificate);
    PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL);
    BIO_write(pem, "", 1);
    char *text;
    BIO_get_mem_data(pem, &text);
    struct pem_source source = {.setting = "all", .text = text};
    struct error error;
    struct tls_context *context =
        tls_context_new(&(struct tls_options){source, source, source}, &error);
    assert_non_null(context);
    struct tls *server = tls_new(context, &error);
    tls_context_free(context);
    BIO_free(pem);
    return server;
}

static void open_scene(struct scene *scene, const struct slice *common_names, size_t count)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = make_certificate(key, common_names, count);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    *scene = (struct scene){.server = make_server(certificate, key), .client = SSL_new(context)};
    SSL_use_cert_and_key(scene->client, certificate, key, NULL, 1);
    SSL_set_bio(scene->client, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(scene->client);
    SSL_CTX_free(context);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

static void close_scene(struct scene *scene)
{
    tls_free(scene->server);
    SSL_free(scene->client);
    buffer_free(&scene->plain);
}

static enum tls_result carry_to_server(struct scene *scene)
{
    char *bytes;
    long size = BIO_get_mem_data(SSL_get_wbio(scene->client), &bytes);
    enum tls_result result =
        tls_receive(scene->server, slice_of(bytes, (size_t)size), &scene->plain, &scene->error);
    (void)BIO_reset(SSL_get_wbio(scene->client));
    return result;
}

static void carry_to_client(struct scene *scene)
{
    struct output *records = tls_records(scene->server);
    for (struct iovec vector; output_peek(records, &vector, 1) > 0;) {
        BIO_write(SSL_get_rbio(scene->client), vector.iov_base, (int)vector.iov_len);
        output_consume(records, vector.iov_len);
    }
}

static bool shake_hands(struct scene *scene)
{
    while (tls_state(scene->server) < TLS_OPEN) {
        SSL_do_handshake(scene->client);
        carry_to_server(scene);
        carry_to_client(scene);
    }
    return tls_state(scene->server) == TLS_OPEN;
}

TEST(the_user_is_the_last_common_name)
{
    const struct slice names[] = {SLICE("Users"), SLICE("zoë")};
    for (size_t count = 0; count <= COUNT_OF(names); count++) {
        struct scene scene;
        open_scene(&scene, names, count);
        assert_true(shake_hands(&scene));
        const char *user = tls_certificate_user(scene.server);
        if (count == 0)
            assert_null(user);
        else
            assert_slice_equal(slice_of_text(user), names[count - 1]);
        close_scene(&scene);
    }
}

TEST(a_damaged_record_leaves_the_user_for_what_came_before_it)
{
    struct scene scene;
    open_scene(&scene, &SLICE("alice"), 1);
    assert_true(shake_hands(&scene));
    SSL_write(scene.client, "good", 4);
    BIO_write(SSL_get_wbio(scene.client), "damaged", 7);
    assert_int_equal(carry_to_server(&scene), TLS_REFUSED);
    assert_slice_equal(buffer_slice(&scene.plain), SLICE("good"));
    assert_string_equal(tls_certificate_user(scene.server), "alice");
    close_scene(&scene);
}

TEST(a_common_name_with_a_nul_is_refused)
{
    struct scene scene;
    open_scene(&scene, &SLICE("admin\0.example"), 1);
    assert_false(shake_hands(&scene));
    assert_contains(scene.error.message, "holds a NUL");
    assert_null(tls_certificate_user(scene.server));
    close_scene(&scene);
}

TEST(output_waits_for_the_handshake_and_for_earlier_records)
{
    struct scene scene;
    open_scene(&scene, NULL, 0);
    struct output plain = {0};
    memset(buffer_extend(&plain.bytes, MIB), 'x', MIB);
    tls_send(scene.server, &plain);
    assert_int_equal(output_size(&plain), MIB);

    assert_true(shake_hands(&scene));
    tls_send(scene.server, &plain);
    tls_send(scene.server, &plain);
    assert_int_equal(output_size(&plain), 768 * KIB);
    carry_to_client(&scene);
    char first;
    assert_int_equal(SSL_read(scene.client, &first, 1), 1);
    assert_int_equal(first, 'x');
    output_free(&plain);
    close_scene(&scene);
}

TEST(we_may_answer_after_the_peers_close_notify)
{
    struct scene scene;
    open_scene(&scene, NULL, 0);
    assert_true(shake_hands(&scene));
    SSL_write(scene.client, "ask", 3);
    SSL_shutdown(scene.client);
    assert_int_equal(carry_to_server(&scene), TLS_ENDED);
    assert_slice_equal(buffer_slice(&scene.plain), SLICE("ask"));

    struct output plain = {0};
    put_bytes(&plain.bytes, SLICE("answer"));
    tls_send(scene.server, &plain);
    tls_end(scene.server);
    carry_to_client(&scene);
    char text[16];
    assert_int_equal(SSL_read(scene.client, text, sizeof text), 6);
    assert_int_equal(SSL_shutdown(scene.client), 1);
    output_free(&plain);
    close_scene(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_user_is_the_last_common_name),
        cmocka_unit_test(a_damaged_record_leaves_the_user_for_what_came_before_it),
        cmocka_unit_test(a_common_name_with_a_nul_is_refused),
        cmocka_unit_test(output_waits_for_the_handshake_and_for_earlier_records),
        cmocka_unit_test(we_may_answer_after_the_peers_close_notify),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
