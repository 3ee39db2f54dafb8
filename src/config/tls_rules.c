#include "config/tls_rules.h"

#include "base/memory.h"
#include "config/origins.h"

static void check_listener_tls(struct config_draft *draft, const struct listener_config *listener)
{
    const struct config_origin *tls = config_draft_origin(draft, &listener->tls);
    const struct config_origin *cert = config_draft_find_text(draft, &listener->cert_path);
    const struct config_origin *key = config_draft_find_text(draft, &listener->key_path);
    const struct config_origin *files[] = {
        cert, key, config_draft_find_text(draft, &listener->client_ca_path)};
    if (listener->tls && (!cert || !key))
        config_problem_add(draft->problems, tls->place, "%s is %s; set %s%s%s as well", tls->key,
                           strcmp(tls->key, "network.tls") == 0 ? "set" : "true",
                           cert ? "" : "cert_path", cert || key ? "" : " and ",
                           key ? "" : "key_path");
    for (size_t i = 0; !listener->tls && !tls->is_refused && i < COUNT_OF(files); i++) {
        if (!files[i])
            continue;
        config_problem_add(&draft->warnings, files[i]->place,
                           "warning: %s has no effect without tls: true; this listener is not "
                           "encrypted",
                           files[i]->key);
        break;
    }
}

static void check_certificate(const struct config_draft *draft)
{
    const struct config_origin *cert = config_draft_find_pem(draft, &draft->config->security.cert);
    const struct config_origin *key = config_draft_find_pem(draft, &draft->config->security.key);
    const struct config_origin *ca = config_draft_find_pem(draft, &draft->config->security.ca);
    if (cert && !key)
        config_problem_add(draft->problems, cert->place,
                           "%s is set without a key; set security.key.filename or .data as well",
                           cert->key);
    const struct config_origin *needy = key ? key : ca;
    if (!cert && needy)
        config_problem_add(draft->problems, needy->place,
                           "%s is set without a certificate; "
                           "set security.cert.filename or .data as well",
                           needy->key);
}

static void check_borrowed_certificate(const struct config_draft *draft, const bool *tls,
                                       const char *other_way)
{
    const struct config_origin *origin = config_draft_origin(draft, tls);
    if (*tls && !config_draft_find_pem(draft, &draft->config->security.cert))
        config_problem_add(draft->problems, origin->place,
                           "%s is true; set %ssecurity.cert and security.key as well", origin->key,
                           other_way);
}

static void check_http_tls(struct config_draft *draft)
{
    const struct config *config = draft->config;
    const struct listener_config *admin = &config->admin.listener;
    if (!admin->tls || config_draft_find_text(draft, &admin->cert_path) ||
        config_draft_find_text(draft, &admin->key_path))
        check_listener_tls(draft, admin);
    else
        check_borrowed_certificate(draft, &admin->tls, "cert_path and key_path, or ");
    if (config->stomp.enable)
        check_borrowed_certificate(draft, &config->stomp.ws_tls, "");
    check_borrowed_certificate(draft, &config->metrics.tls, "");
}

static void warn_if_certificate_is_unused(struct config_draft *draft)
{
    const struct config *config = draft->config;
    const struct stomp_config *stomp = &config->stomp;
    const struct config_origin *cert = config_draft_find_pem(draft, &config->security.cert);
    bool is_used = (stomp->enable && (stomp->tls_port != 0 || stomp->ws_tls)) ||
                   config->metrics.tls ||
                   (config->admin.listener.tls && !config->admin.listener.cert_path[0]);
    if (cert && !is_used)
        config_problem_add(&draft->warnings, cert->place,
                           "warning: %s has no effect: no port uses it, and AMQP listeners have "
                           "their own cert_path",
                           cert->key);
}

static void warn_if_portless(struct config_draft *draft, const bool *tls, bool has_port,
                             const char *port)
{
    const struct config_origin *origin = config_draft_origin(draft, tls);
    if (*tls && !has_port)
        config_problem_add(&draft->warnings, origin->place, "warning: %s has no effect without %s",
                           origin->key, port);
}

void config_check_listeners_tls(struct config_draft *draft)
{
    for (size_t i = 0; i < draft->config->listeners.count; i++)
        check_listener_tls(draft, &draft->config->listeners.items[i]);
}

void config_check_shared_tls(struct config_draft *draft)
{
    const struct config *config = draft->config;
    check_certificate(draft);
    check_http_tls(draft);
    warn_if_portless(draft, &config->stomp.ws_tls,
                     !config->stomp.enable || config->stomp.ws_port > 0, "stomp.ws_port");
    warn_if_portless(draft, &config->metrics.tls, config->metrics.prometheus_listen[0],
                     "metrics.prometheus_listen");
    if (draft->problems->size == 0)
        warn_if_certificate_is_unused(draft);
}
