#include "config/key_stores.h"

#include <strings.h>

#include "base/memory.h"
#include "config/origins.h"
#include "config/secret_file.h"

/* They choose among Java's classes, or guard a copy in its memory. */
const char *const key_store_foreign_keys[] = {"type", "key_password", "key_manager_algorithm",
                                              "trust_manager_algorithm", NULL};

bool key_store_check_kind(struct slice kind, struct error *error)
{
    static const char *const kinds[] = {
        "pem-file-path",      "pem-file-base64", "pem-file-text",     "der-file-path",
        "der-file-base64",    "pkcs7-file-path", "pkcs7-file-base64", "pkcs12-file-path",
        "pkcs12-file-base64", "jks-file-path",   "jks-file-base64",
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (slice_spells(kind, kinds[i]))
            return true;
    }
    return kind.size == 0 || setting_refuse(error);
}

struct source {
    const struct config_origin *origin; /* NULL if there is none */
    const char *suffix;                 /* of the kinds that read it */
};

static struct source find_only_source(struct config_draft *draft,
                                      const struct key_store_config *store)
{
    const struct source sources[] = {
        {config_draft_find_text(draft, &store->path), "path"},
        {config_draft_find_text(draft, &store->loader.path), "path"},
        {config_draft_find_text(draft, &store->loader.base64), "base64"},
        {config_draft_find_text(draft, &store->loader.text), "text"},
    };
    struct source first = {0};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (!first.origin)
            first = sources[i];
        else if (sources[i].origin)
            config_report_rivals(draft, sources[i].origin, first.origin);
    }
    return first;
}

static void check_store(struct config_draft *draft, struct key_store_config *store)
{
    struct source source = find_only_source(draft, store);
    const struct config_origin *kind = config_draft_find_text(draft, &store->loader.kind);
    const char *dash = strrchr(store->loader.kind, '-');
    if (kind && !kind->is_refused && dash &&
        (!source.origin || strcasecmp(dash + 1, source.suffix) != 0))
        config_problem_add(draft->problems, kind->place, "%s is %s; give the store in loader.%s",
                           kind->key, store->loader.kind, dash + 1);

    const struct config_origin *password =
        config_read_secret(draft, &store->password, &store->password_file);
    if (password && !source.origin && !kind)
        config_problem_add(&draft->warnings, password->place,
                           "warning: %s has no effect without a store; set path as well",
                           password->key);
}

static const struct config_origin *find_any(const struct config_draft *draft,
                                            const struct key_store_config *store)
{
    char *const *fields[] = {&store->path,         &store->loader.path, &store->loader.base64,
                             &store->loader.text,  &store->loader.kind, &store->password,
                             &store->password_file};
    const struct config_origin *origin = NULL;
    for (size_t i = 0; !origin && i < COUNT_OF(fields); i++)
        origin = config_draft_find_text(draft, fields[i]);
    return origin;
}

void config_settle_client_tls(struct config_draft *draft, struct client_tls_config *tls,
                              const char *how_to_enable)
{
    const struct config_origin *lax =
        tls->verify_hostname ? NULL : config_draft_origin(draft, &tls->verify_hostname);
    if (tls->enabled) {
        check_store(draft, &tls->trust_store);
        check_store(draft, &tls->key_store);
        if (lax)
            config_problem_add(&draft->warnings, lax->place,
                               "warning: %s is false, so any host with a trusted certificate can "
                               "pose as this one",
                               lax->key);
        return;
    }
    const struct config_origin *unused[] = {find_any(draft, &tls->trust_store),
                                            find_any(draft, &tls->key_store), lax};
    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        if (unused[i])
            config_problem_add(&draft->warnings, unused[i]->place,
                               "warning: %s has no effect without %s; the connection is not "
                               "encrypted",
                               unused[i]->key, how_to_enable);
    }
}
