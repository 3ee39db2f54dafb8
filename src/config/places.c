#include "config/places.h"

#include "base/memory.h"
#include "config/origins.h"

static void keep_place(struct config_draft *draft, char *const *field)
{
    struct config_place place = config_draft_origin(draft, field)->place;
    if (!place.source)
        return;
    char *text = place.line > 0 ? memory_format("%s:%zu", place.source, place.line)
                                : memory_strdup(place.source);
    given_texts_push(&draft->config->given_texts, (struct given_text){*field, text});
}

static void keep_places_of_listener(struct config_draft *draft,
                                    const struct listener_config *listener)
{
    keep_place(draft, &listener->cert_path);
    keep_place(draft, &listener->key_path);
    keep_place(draft, &listener->client_ca_path);
}

static void keep_places_of_client(struct config_draft *draft, const struct client_tls_config *tls)
{
    const struct key_store_config *stores[] = {&tls->trust_store, &tls->key_store};
    for (size_t i = 0; tls->enabled && i < COUNT_OF(stores); i++) {
        keep_place(draft, &stores[i]->path);
        keep_place(draft, &stores[i]->loader.path);
        keep_place(draft, &stores[i]->loader.base64);
        keep_place(draft, &stores[i]->loader.text);
    }
}

static void keep_places_of_node(struct config_draft *draft, const struct cluster_tls_config *tls)
{
    keep_place(draft, &tls->cert_path);
    keep_place(draft, &tls->key_path);
    keep_place(draft, &tls->ca_path);
}

void config_keep_places(struct config_draft *draft)
{
    const struct config *config = draft->config;
    const struct pem_config *pems[] = {&config->security.cert, &config->security.key,
                                       &config->security.ca};
    for (size_t i = 0; i < COUNT_OF(pems); i++)
        keep_place(draft, pems[i]->data[0] ? &pems[i]->data : &pems[i]->filename);
    for (size_t i = 0; i < config->listeners.count; i++)
        keep_places_of_listener(draft, &config->listeners.items[i]);
    keep_places_of_listener(draft, &config->admin.listener);
    keep_places_of_node(draft, &config->cluster.tls);
    keep_places_of_node(draft, &config->cluster.etcd_tls);
    keep_places_of_client(draft, &config->keycloak.tls);
    for (size_t i = 0; i < config->routes.count; i++)
        keep_places_of_client(draft, &config->routes.items[i].remote.tls);
}

const char *config_place_of(const struct config *config, const char *text)
{
    for (size_t i = 0; i < given_texts_count(&config->given_texts); i++)
        if (given_texts_at(&config->given_texts, i)->text == text)
            return given_texts_at(&config->given_texts, i)->place;
    return NULL;
}
