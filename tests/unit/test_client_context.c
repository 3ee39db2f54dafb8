/* Trust stores and key stores in each form, and the certificates of a cluster's node, proved by a
 * handshake with a server in memory. */
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/ssl.h>

#include "cluster/certificates.h"
#include "net/client_context.h"
#include "support/config_files.h"
#include "support/unit.h"

#define PASSWORD "sésame"
#define TRUST "keycloak.tls.trust_store."
#define KEY "keycloak.tls.key_store."

static X509 *make_certificate(EVP_PKEY *key, const char *common_name)
{
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_NID(name, NID_commonName, MBSTRING_UTF8, (const uint8_t *)common_name,
                               -1, -1, 0);
    X509_set_issuer_name(certificate, name);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    assert_true(X509_sign(certificate, key, EVP_sha256()));
    return certificate;
}

static void write_pem(const char *path, X509 *certificate, EVP_PKEY *key, const char *password)
{
    BIO *file = BIO_new_file(path, "w");
    if (key)
        PEM_write_bio_PrivateKey(file, key, password ? EVP_aes_128_cbc() : NULL, NULL, 0, NULL,
                                 (void *)password);
    PEM_write_bio_X509(file, certificate);
    BIO_free(file);
}

static void write_pkcs12(const char *path, X509 *certificate, EVP_PKEY *key, int cipher)
{
    PKCS12 *archive = PKCS12_create(PASSWORD, "a", key, certificate, NULL, 0, cipher, 0, 0, 0);
    BIO *file = BIO_new_file(path, "w");
    assert_true(i2d_PKCS12_bio(file, archive));
    BIO_free(file);
    PKCS12_free(archive);
}

static void write_bare_forms(X509 *certificate)
{
    PKCS7 *bundle = PKCS7_new();
    PKCS7_set_type(bundle, NID_pkcs7_signed);
    PKCS7_content_new(bundle, NID_pkcs7_data);
    PKCS7_add_certificate(bundle, certificate);
    BIO *files[] = {BIO_new_file("cert.der", "w"), BIO_new_file("cert.p7b", "w"),
                    BIO_new_file("cert.p7c", "w")};
    i2d_X509_bio(files[0], certificate);
    i2d_PKCS7_bio(files[1], bundle);
    PEM_write_bio_PKCS7(files[2], bundle);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        BIO_free(files[i]);
    PKCS7_free(bundle);
}

/* Both ends have the same self-signed certificate. */
static int write_stores(void **state)
{
    if (config_files_enter(state) != 0)
        return -1;
    EVP_PKEY *key = EVP_EC_gen("P-256");
    EVP_PKEY *other_key = EVP_EC_gen("P-256");
    X509 *certificate = make_certificate(key, "ours");
    X509 *other = make_certificate(other_key, "other");
    write_pem("cert.pem", certificate, NULL, NULL);
    write_pem("both.pem", certificate, key, NULL);
    write_pem("encrypted.pem", certificate, key, PASSWORD);
    write_pem("other.pem", other, key, NULL);
    write_bare_forms(certificate);
    write_pkcs12("both.p12", certificate, key, 0);
    write_pkcs12("cert.p12", certificate, NULL, 0);
    OSSL_PROVIDER *legacy = OSSL_PROVIDER_try_load(NULL, "legacy", true);
    write_pkcs12("old.p12", certificate, key, legacy ? NID_pbe_WithSHA1And40BitRC2_CBC : 0);
    if (legacy)
        OSSL_PROVIDER_unload(legacy);
    config_files_write("java.jks", "\xFE\xED\xFE\xED");
    config_files_write("empty", "");
    X509_free(other);
    X509_free(certificate);
    EVP_PKEY_free(other_key);
    EVP_PKEY_free(key);
    return 0;
}

/* An error gets its place in front. */
static struct tls_context *new_client(const char *properties, struct error *error)
{
    struct config_outcome outcome =
        config_case_load(CASE(.yaml = "keycloak: {url: 'https://localhost', client_secret: s}",
                              .properties = properties));
    assert_string_equal(outcome.problems, "");
    const char *culprit = NULL;
    struct tls_context *context =
        client_context_new(&outcome.config->keycloak.tls, &culprit, error);
    if (!context)
        error_prefix(error, "%s", config_place_of(outcome.config, culprit));
    config_outcome_free(&outcome);
    return context;
}

static bool connects(const struct tls_context *listening, const struct tls_context *dialing)
{
    SSL *server = tls_context_new_ssl(listening);
    SSL *client = tls_context_new_ssl(dialing);
    assert_true(SSL_get_min_proto_version(client) >= TLS1_2_VERSION);
    BIO *ends[2];
    BIO_new_bio_pair(&ends[0], 0, &ends[1], 0);
    SSL_set_bio(server, ends[0], ends[0]);
    SSL_set_bio(client, ends[1], ends[1]);
    bool is_done = false;
    for (int round = 0; round < 4 && !is_done; round++) {
        bool is_connected = SSL_connect(client) == 1;
        is_done = SSL_accept(server) == 1 && is_connected;
    }
    ERR_clear_error();
    SSL_free(client);
    SSL_free(server);
    return is_done;
}

/* With a server that wants a certificate. */
static bool shakes_hands(const char *properties)
{
    struct error error;
    struct pem_source both = {.setting = "all", .path = "both.pem"};
    struct tls_context *contexts[] = {
        tls_context_new(&(struct tls_options){both, both, both}, &error),
        new_client(properties, &error),
    };
    if (!contexts[1])
        fail_msg("%s", error.message);
    bool is_done = connects(contexts[0], contexts[1]);
    tls_context_free(contexts[0]);
    tls_context_free(contexts[1]);
    return is_done;
}

TEST(a_trust_store_has_many_forms)
{
    assert_true(shakes_hands(KEY "path=both.pem\n" TRUST "path=cert.pem"));
    assert_true(shakes_hands(KEY "path=both.pem\n" TRUST "path=encrypted.pem"));
    assert_true(shakes_hands(KEY "path=both.pem\n" TRUST "path=cert.der"));
    assert_true(shakes_hands(KEY "path=both.pem\n" TRUST "path=cert.p7b"));
    assert_true(shakes_hands(KEY "path=both.pem\n" TRUST "path=cert.p7c"));
    assert_true(
        shakes_hands(KEY "path=both.pem\n" TRUST "path=cert.p12\n" TRUST "password=" PASSWORD));
}

TEST(so_has_a_key_store)
{
#define OPENED TRUST "path=cert.pem\n" KEY "password=" PASSWORD "\n"
    assert_true(shakes_hands(OPENED KEY "path=encrypted.pem"));
    assert_true(shakes_hands(OPENED KEY "path=old.p12"));
    assert_true(shakes_hands(OPENED KEY "loader.kind=jks-file-path\n" KEY "loader.path=both.p12"));
}

TEST(a_store_may_be_in_the_settings)
{
    uint8_t pem[2048];
    uint8_t base64[2 * sizeof pem];
    BIO *file = BIO_new_file("both.pem", "r");
    int size = BIO_read(file, pem, sizeof pem);
    BIO_free(file);
    EVP_EncodeBlock(base64, pem, size);
    struct buffer lines = {0};
    buffer_printf(&lines, KEY "loader.base64=%.9s\\n%s\n" TRUST "loader.text=", base64, base64 + 9);
    for (int i = 0; i < size; i++)
        put_bytes(&lines, pem[i] == '\n' ? SLICE("\\n\\\n") : slice_of(&pem[i], 1));
    put_u8(&lines, '\0');
    assert_true(shakes_hands((const char *)lines.data));
    buffer_free(&lines);
}

TEST(without_the_right_stores_there_is_no_connection)
{
    assert_false(shakes_hands(KEY "path=both.pem"));
    assert_false(shakes_hands(KEY "path=both.pem\n" TRUST "path=other.pem"));
    assert_false(shakes_hands(TRUST "path=cert.pem"));
}

TEST(without_a_trust_store_the_system_decides)
{
    struct config_outcome outcome = config_case_load(CASE(.yaml = ""));
    struct error error;
    setenv("SSL_CERT_FILE", "cert.pem", true);
    struct tls_context *context =
        client_context_new(&outcome.config->keycloak.tls, &(const char *){0}, &error);
    unsetenv("SSL_CERT_FILE");
    X509_STORE *trusted = SSL_CTX_get_cert_store(tls_context_settings(context));
    assert_int_equal(sk_X509_OBJECT_num(X509_STORE_get0_objects(trusted)), 1);
    tls_context_free(context);
    config_outcome_free(&outcome);
}

TEST(a_fault_is_named_with_its_setting_and_place)
{
    static const char *const cases[][2] = {
        {TRUST "path=gone", "c.properties:1: trust_store.path (gone): cannot read the file"},
        {"\n" KEY "loader.base64=!", "c.properties:2: key_store.loader.base64: it is not base64"},
        {TRUST "path=empty", "it is empty"},
        {TRUST "path=a.yaml", "it is not PEM, DER, PKCS#7 or PKCS#12"},
        {TRUST "path=java.jks", "keytool -importkeystore"},
        {TRUST "loader.text=-----BEGIN CERTIFICATE-----\\nAAAA", "certificate 1 is damaged"},
        {TRUST "path=cert.p12", "it is encrypted; set password as well"},
        {KEY "path=encrypted.pem", "it is encrypted; set password as well"},
        {KEY "path=encrypted.pem\n" KEY "password=x", "the password is wrong"},
        {KEY "path=both.p12\n" KEY "password=x", "the password is wrong"},
        {KEY "path=cert.pem", "it holds no private key"},
        {KEY "path=other.pem", "the key matches none of its certificates"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_null(new_client(cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
        assert_int_equal(ERR_peek_error(), 0);
    }
}

#define NODE "cluster: {node: a, etcd: ['https://localhost'], secret: s}"
#define FILES(section, cert, key, ca)                                           \
    "cluster." section ".cert_path=" cert "\ncluster." section ".key_path=" key \
    "\ncluster." section ".ca_path=" ca "\n"
#define OURS(section) FILES(section, "cert.pem", "both.pem", "cert.pem")

static struct cluster_certificates load_node(const char *properties, const char *problem)
{
    struct config_outcome outcome = config_case_load(CASE(.yaml = NODE, .properties = properties));
    assert_string_equal(outcome.problems, "");
    struct cluster_certificates certificates;
    struct buffer problems = {0};
    cluster_certificates_load(&certificates, outcome.config, &problems);
    assert_slice_equal(buffer_slice(&problems), slice_of_text(problem));
    buffer_free(&problems);
    config_outcome_free(&outcome);
    return certificates;
}

TEST(nodes_and_etcd_are_shown_the_certificate)
{
    struct cluster_certificates ours = load_node(OURS("tls") OURS("etcd_tls"), "");
    struct cluster_certificates bare = load_node("cluster.etcd_tls.ca_path=cert.pem", "");
    assert_true(connects(ours.listening, ours.dialing));
    assert_true(connects(ours.listening, ours.etcd));
    assert_false(connects(ours.listening, bare.etcd));
    assert_null(bare.listening);
    assert_null(bare.dialing);
    cluster_certificates_unload(&bare);
    cluster_certificates_unload(&ours);
}

TEST(a_node_renews_what_it_has_and_keeps_the_rest)
{
    struct cluster_certificates ours = load_node(OURS("tls"), "");
    struct cluster_certificates running = load_node(
        FILES("tls", "cert.pem", "both.pem", "other.pem") "cluster.etcd_tls.ca_path=other.pem", "");
    assert_false(connects(running.listening, ours.dialing));
    assert_false(connects(ours.listening, running.dialing));
    const char *const reloads[] = {OURS("tls") OURS("etcd_tls"), "cluster.etcd=http://localhost"};
    for (size_t i = 0; i < COUNT_OF(reloads); i++) {
        struct cluster_certificates fresh = load_node(reloads[i], "");
        cluster_certificates_renew(&running, &fresh);
        cluster_certificates_unload(&fresh);
        assert_true(connects(running.listening, ours.dialing));
        assert_true(connects(ours.listening, running.dialing));
        assert_true(connects(ours.listening, running.etcd));
    }
    cluster_certificates_unload(&running);
    cluster_certificates_unload(&ours);
}

TEST(a_fault_of_a_node_is_named_with_its_setting_and_place)
{
    static const char *const cases[][2] = {
        {FILES("tls", "other.pem", "cert.pem", "cert.pem"),
         "c.properties:2: cluster.tls.key_path (cert.pem): it holds no private key in PEM form\n"},
        {FILES("tls", "cert.pem", "both.pem", "empty"),
         "c.properties:3: cluster.tls.ca_path (empty): it holds no certificate in PEM form\n"},
        {FILES("etcd_tls", "gone", "both.pem", "empty"),
         "c.properties:1: cluster.etcd_tls.cert_path (gone): can't open it: No such file or "
         "directory\nc.properties:3: cluster.etcd_tls.ca_path (empty): it is empty\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cluster_certificates certificates = load_node(cases[i][0], cases[i][1]);
        cluster_certificates_unload(&certificates);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trust_store_has_many_forms),
        cmocka_unit_test(so_has_a_key_store),
        cmocka_unit_test(a_store_may_be_in_the_settings),
        cmocka_unit_test(without_the_right_stores_there_is_no_connection),
        cmocka_unit_test(without_a_trust_store_the_system_decides),
        cmocka_unit_test(a_fault_is_named_with_its_setting_and_place),
        cmocka_unit_test(nodes_and_etcd_are_shown_the_certificate),
        cmocka_unit_test(a_node_renews_what_it_has_and_keeps_the_rest),
        cmocka_unit_test(a_fault_of_a_node_is_named_with_its_setting_and_place),
    };
    return cmocka_run_group_tests(tests, write_stores, config_files_leave);
}
