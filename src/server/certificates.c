#include "server/certificates.h"

#include <stdlib.h>

#include "base/memory.h"

static struct pem_source source_of(const struct pem_config *pem, const char *data_setting,
                                   const char *filename_setting)
{
    bool has_data = pem->data[0] != '\0';
    return (struct pem_source){has_data ? data_setting : filename_setting, pem->data,
                               pem->filename};
}

static struct tls_options server_wide_tls(const struct config *config)
{
    return (struct tls_options){
        source_of(&config->security.cert, "security.cert.data", "security.cert.filename"),
        source_of(&config->security.key, "security.key.data", "security.key.filename"),
        source_of(&config->security.ca, "security.ca.data", "security.ca.filename"),
    };
}

static struct tls_options own_tls(const struct listener_config *listener)
{
    return (struct tls_options){
        .cert = {.setting = "cert_path", .path = listener->cert_path},
        .key = {.setting = "key_path", .path = listener->key_path},
        .client_ca = {.setting = "client_ca_path", .path = listener->client_ca_path},
    };
}

static struct tls_options admin_tls(const struct config *config)
{
    struct tls_options own = own_tls(&config->admin.listener);
    struct tls_options borrowed = server_wide_tls(config);
    if (pem_source_is_set(&own.client_ca))
        borrowed.client_ca = own.client_ca;
    return pem_source_is_set(&own.cert) ? own : borrowed;
}

static const char *place_of_fault(const struct config *config, const struct tls_options *options,
                                  int fault)
{
    const struct pem_source *source = fault == TLS_BAD_KEY         ? &options->key
                                      : fault == TLS_BAD_CLIENT_CA ? &options->client_ca
                                                                   : &options->cert;
    const char *place =
        config_place_of(config, source->text && source->text[0] ? source->text : source->path);
    return place ? place : "stoatmq";
}

struct loading {
    struct certificates *certificates;
    const struct config *config;
    struct buffer *problems;
};

static void add(const struct loading *loading, const char *setting, const char *listener,
                struct tls_options options)
{
    struct error error;
    struct tls_context *context = tls_context_new(&options, &error);
    if (context) {
        certificates_push(loading->certificates,
                          (struct certificate){setting, memory_strdup(listener), context});
        return;
    }
    const char *place = place_of_fault(loading->config, &options, error.code);
    if (listener[0])
        buffer_printf(loading->problems, "%s: listener '%s': %s\n", place, listener, error.message);
    else
        buffer_printf(loading->problems, "%s: %s: %s\n", place, setting, error.message);
}

void certificates_load(struct certificates *certificates, const struct config *config,
                       struct buffer *problems)
{
    const struct loading loading = {certificates, config, problems};
    const struct stomp_config *stomp = &config->stomp;
    struct tls_options server_wide = server_wide_tls(config);
    for (size_t i = 0; i < config->listeners.count; i++) {
        const struct listener_config *listener = &config->listeners.items[i];
        if (listener->tls)
            add(&loading, "listeners", listener->name, own_tls(listener));
    }
    if (stomp->enable && stomp->tls_port != 0 && pem_source_is_set(&server_wide.cert))
        add(&loading, "stomp.tls_port", "", server_wide);
    if (stomp->enable && stomp->ws_port != 0 && stomp->ws_tls)
        add(&loading, "stomp.ws_tls", "", server_wide);
    if (config->admin.listener.tls)
        add(&loading, "admin.tls", "", admin_tls(config));
    if (config->metrics.prometheus_listen[0] && config->metrics.tls)
        add(&loading, "metrics.tls", "", server_wide);
}

void certificates_unload(struct certificates *certificates)
{
    while (certificates_count(certificates) > 0) {
        struct certificate certificate = certificates_pop_last(certificates);
        free(certificate.listener);
        tls_context_free(certificate.context);
    }
    certificates_free(certificates);
}

struct tls_context *certificates_find(const struct certificates *certificates, const char *setting,
                                      const char *listener)
{
    for (size_t i = 0; i < certificates_count(certificates); i++) {
        const struct certificate *each = certificates_at(certificates, i);
        if (strcmp(each->setting, setting) == 0 && strcmp(each->listener, listener) == 0)
            return each->context;
    }
    return NULL;
}

void certificates_renew(struct certificates *certificates, struct certificates *fresh,
                        const struct logger *logger)
{
    for (size_t i = 0; i < certificates_count(certificates); i++) {
        const struct certificate *each = certificates_at(certificates, i);
        struct tls_context *renewed = certificates_find(fresh, each->setting, each->listener);
        if (renewed)
            tls_context_swap(each->context, renewed);
        else
            log_warn(logger,
                     "the settings no longer have TLS for %s, so that port keeps its old "
                     "certificates until a restart",
                     each->listener[0] ? each->listener : each->setting);
    }
}
