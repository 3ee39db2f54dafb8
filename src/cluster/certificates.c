#include "cluster/certificates.h"

#include "net/client_context.h"

struct loading {
    const struct config *config;
    struct buffer *problems;
};

static void report(const struct loading *loading, const char *path, const struct error *error)
{
    const char *place = config_place_of(loading->config, path);
    buffer_printf(loading->problems, "%s: %s\n", place ? place : "stoatmq", error->message);
}

static struct tls_context *load_identity(const struct loading *loading,
                                         const struct tls_options *options)
{
    struct error error;
    struct tls_context *context = tls_context_new(options, &error);
    if (!context)
        report(loading,
               error.code == TLS_BAD_KEY         ? options->key.path
               : error.code == TLS_BAD_CLIENT_CA ? options->client_ca.path
                                                 : options->cert.path,
               &error);
    return context;
}

/* It shows the certificate of `identity`, unless that is NULL. */
static struct tls_context *load_dialer(const struct loading *loading, struct pem_source ca,
                                       struct tls_context *identity)
{
    struct error error;
    struct tls_context *context = client_context_trusting(ca.path[0] ? ca.path : NULL, &error);
    if (context && (!identity || client_context_show(context, identity, &error)))
        return context;
    error_prefix(&error, "%s (%s)", ca.setting, ca.path[0] ? ca.path : "not set");
    report(loading, ca.path, &error);
    tls_context_free(context);
    return NULL;
}

static void load_for_nodes(struct cluster_certificates *certificates, const struct loading *loading)
{
    const struct cluster_tls_config *tls = &loading->config->cluster.tls;
    const struct tls_options options = {
        .cert = {.setting = "cluster.tls.cert_path", .path = tls->cert_path},
        .key = {.setting = "cluster.tls.key_path", .path = tls->key_path},
        .client_ca = {.setting = "cluster.tls.ca_path", .path = tls->ca_path},
    };
    certificates->listening = load_identity(loading, &options);
    if (certificates->listening)
        certificates->dialing = load_dialer(loading, options.client_ca, certificates->listening);
}

static struct tls_context *load_for_etcd(const struct loading *loading)
{
    const struct cluster_tls_config *tls = &loading->config->cluster.etcd_tls;
    const struct tls_options options = {
        .cert = {.setting = "cluster.etcd_tls.cert_path", .path = tls->cert_path},
        .key = {.setting = "cluster.etcd_tls.key_path", .path = tls->key_path},
    };
    const struct pem_source ca = {.setting = "cluster.etcd_tls.ca_path", .path = tls->ca_path};
    struct tls_context *identity = tls->cert_path[0] ? load_identity(loading, &options) : NULL;
    struct tls_context *context = load_dialer(loading, ca, identity);
    tls_context_free(identity);
    return context;
}

void cluster_certificates_load(struct cluster_certificates *certificates,
                               const struct config *config, struct buffer *problems)
{
    const struct loading loading = {config, problems};
    *certificates = (struct cluster_certificates){0};
    if (config->cluster.tls.cert_path[0])
        load_for_nodes(certificates, &loading);
    if (cluster_etcd_is_secure(&config->cluster))
        certificates->etcd = load_for_etcd(&loading);
}

static void renew(struct tls_context *running, struct tls_context *fresh)
{
    if (running && fresh)
        tls_context_swap(running, fresh);
}

void cluster_certificates_renew(struct cluster_certificates *running,
                                struct cluster_certificates *fresh)
{
    renew(running->listening, fresh->listening);
    renew(running->dialing, fresh->dialing);
    renew(running->etcd, fresh->etcd);
}

void cluster_certificates_unload(struct cluster_certificates *certificates)
{
    tls_context_free(certificates->listening);
    tls_context_free(certificates->dialing);
    tls_context_free(certificates->etcd);
    *certificates = (struct cluster_certificates){0};
}
