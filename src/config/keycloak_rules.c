#include "config/keycloak_rules.h"

#include <stdlib.h>

#include "base/memory.h"
#include "config/key_stores.h"
#include "config/origins.h"
#include "config/secret_file.h"
#include "config/web_address.h"

/* A name that was refused is NULL, and may have been the one that is asked for. */
static bool may_be_listed(const struct config_draft *draft, const char *vhost)
{
    const struct config *config = draft->config;
    for (size_t i = 0; i < config->vhosts.count; i++) {
        const char *name = config->vhosts.items[i].name;
        if (!name || strcmp(name, vhost) == 0)
            return true;
    }
    return config_draft_origin(draft, &config->vhosts.items)->is_refused;
}

void config_settle_vhost(struct config_draft *draft, char **vhost, const char *fallback)
{
    if (!(*vhost)[0]) {
        free(*vhost);
        *vhost = memory_strdup(fallback);
    } else if (!may_be_listed(draft, *vhost)) {
        const struct config_origin *origin = config_draft_origin(draft, vhost);
        config_problem_add(draft->problems, origin->place,
                           "%s is \"%s\", which is not in vhosts; add it there", origin->key,
                           *vhost);
    }
}

static bool needs_url(const struct setting *setting)
{
    return strcmp(setting->name, "url") != 0 && strcmp(setting->name, "vhost") != 0 &&
           !slice_starts_with(slice_of_text(setting->name), SLICE("webhook_"));
}

static void warn_of_polling_keys(struct config_draft *draft, const struct setting *section)
{
    for (size_t i = 0; i < section->child_count; i++) {
        const struct setting *setting = &section->children[i];
        const struct config_origin *origin = config_draft_find_given(draft, setting, draft->config);
        if (origin && needs_url(setting))
            config_problem_add(&draft->warnings, origin->place,
                               "warning: %s has no effect without keycloak.url", origin->key);
    }
}

static void settle_polling(struct config_draft *draft, const struct config_origin *url)
{
    struct keycloak_config *keycloak = &draft->config->keycloak;
    if (!config_read_secret(draft, &keycloak->client_secret, &keycloak->client_secret_file))
        config_problem_add(draft->problems, url->place,
                           "%s is set; set keycloak.client_secret or client_secret_file as well",
                           url->key);
    struct web_address address;
    if (url->is_refused || !web_address_parse(keycloak->url, &address))
        return;
    keycloak->tls.enabled = address.is_secure;
    config_settle_client_tls(draft, &keycloak->tls, "https in keycloak.url");
}

void config_settle_keycloak(struct config_draft *draft)
{
    struct config *config = draft->config;
    struct keycloak_config *keycloak = &config->keycloak;
    const struct setting *section = setting_find_child(&settings_root, SLICE("keycloak"));
    keycloak->is_given = config_draft_find_given(draft, section, config) != NULL;
    config_settle_vhost(draft, &keycloak->vhost,
                        may_be_listed(draft, "/") ? "/" : config->vhosts.items[0].name);
    config_read_secret(draft, &keycloak->webhook_secret, &keycloak->webhook_secret_file);
    const struct config_origin *url = config_draft_find_text(draft, &keycloak->url);
    if (url)
        settle_polling(draft, url);
    else
        warn_of_polling_keys(draft, section);
}
