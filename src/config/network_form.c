#include "config/network_form.h"

#include <stdlib.h>

#include "base/memory.h"
#include "config/origins.h"
#include "config/value.h"

enum {
    TLS_PORT = 5671
};

struct overlay {
    struct config_draft *draft;
    const struct setting *list;
    size_t first_origin;
    bool has_list; /* this source has given it too */
};

/* Whether this source has set it, right or wrong. `given` is a copy, since origins move. */
static bool find_given(const struct overlay *overlay, const void *field,
                       struct config_origin *given)
{
    const struct config_origins *origins = &overlay->draft->origins;
    for (size_t i = config_origins_count(origins); i > overlay->first_origin; i--) {
        *given = *config_origins_at(origins, i - 1);
        if (given->field == field && given->key)
            return true;
    }
    return false;
}

static void inherit_origin(struct config_draft *draft, const void *field,
                           struct config_origin origin)
{
    origin.field = field;
    origin.key = origin.key ? memory_strdup(origin.key) : NULL;
    config_origins_push(&draft->origins, origin);
}

static void copy_value(const struct setting *setting, struct listener_config *to,
                       const struct listener_config *from)
{
    void *field = (uint8_t *)to + setting->offset;
    const void *value = (const uint8_t *)from + setting->offset;
    setting_free_value(setting, to);
    if (setting_is_text(setting))
        *(char **)field = memory_strdup(*(char *const *)value);
    else
        *(uint64_t *)field = *(const uint64_t *)value;
}

static void report_conflict(const struct overlay *overlay, const struct config_origin *given,
                            const char *listed)
{
    config_problem_add(overlay->draft->problems, given->place,
                       "%s differs from %s; they are the same setting, so remove one of them",
                       given->key, listed);
}

static void lay_over(const struct overlay *overlay, const struct setting *setting,
                     struct listener_config *listener, const struct listener_config *form,
                     const struct config_origin *given)
{
    const void *field = (uint8_t *)listener + setting->offset;
    struct config_origin listed;
    if (given->is_refused) { /* so that no rule calls it missing */
        inherit_origin(overlay->draft, field, *given);
        return;
    }
    if (overlay->has_list && find_given(overlay, field, &listed) && !listed.is_refused &&
        !setting_is_equal(setting, listener, form)) {
        report_conflict(overlay, given, listed.key);
        return;
    }
    copy_value(setting, listener, form);
    inherit_origin(overlay->draft, field, *given);
}

/* A new one listens where the first does, so that adding TLS opens no other network. */
static struct listener_config *add_listener(const struct overlay *overlay, bool tls,
                                            struct config_origin given)
{
    struct config_draft *draft = overlay->draft;
    struct listener_config *listener = config_draft_add_item(draft, overlay->list);
    const struct listener_config *first = draft->config->listeners.items;
    if (first->host) {
        copy_value(setting_find_child(overlay->list, SLICE("host")), listener, first);
        inherit_origin(draft, &listener->host, *config_draft_origin(draft, &first->host));
    }
    free(listener->name);
    listener->name = memory_strdup(tls ? "network.tls" : "network");
    listener->tls = tls;
    listener->port = TLS_PORT;
    given.key = listener->name;
    inherit_origin(draft, &listener->tls, given);
    inherit_origin(draft, &listener->port, given);
    return listener;
}

static struct listener_config *find_listener(const struct overlay *overlay, bool tls,
                                             const struct config_origin *given)
{
    const struct config *config = overlay->draft->config;
    for (size_t i = 0; i < config->listeners.count; i++)
        if (config->listeners.items[i].tls == tls)
            return &config->listeners.items[i];
    if (!overlay->has_list)
        return add_listener(overlay, tls, *given);
    report_conflict(overlay, given,
                    tls ? "listeners, which has none with TLS"
                        : "listeners, which has none without TLS");
    return NULL;
}

static void settle_key(const struct overlay *overlay, const char *key, bool tls)
{
    const struct config *config = overlay->draft->config;
    const struct listener_config *form = tls ? &config->network.secure : &config->network.plain;
    const struct setting *setting = setting_find_child(overlay->list, slice_of_text(key));
    struct config_origin given;
    if (!find_given(overlay, (const uint8_t *)form + setting->offset, &given))
        return;
    if (setting->type == SETTING_HOST) {
        for (size_t i = 0; i < config->listeners.count; i++)
            lay_over(overlay, setting, &config->listeners.items[i], form, &given);
        return;
    }
    struct listener_config *listener = find_listener(overlay, tls, &given);
    if (listener)
        lay_over(overlay, setting, listener, form, &given);
}

void config_network_settle(struct config_draft *draft, size_t first_origin)
{
    static const char *const tls_keys[] = {"port", "cert_path", "key_path", "client_ca_path"};
    struct overlay overlay = {draft, setting_find_child(&settings_root, SLICE("listeners")),
                              first_origin, false};
    struct config_origin list;
    overlay.has_list =
        find_given(&overlay, &draft->config->listeners.items, &list) && !list.is_refused;
    settle_key(&overlay, "host", false);
    settle_key(&overlay, "port", false);
    for (size_t i = 0; i < COUNT_OF(tls_keys); i++)
        settle_key(&overlay, tls_keys[i], true);
}
