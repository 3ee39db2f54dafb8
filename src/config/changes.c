#include "config/changes.h"

#include "config/settings.h"
#include "config/value.h"

struct comparison {
    struct buffer *out;
    struct buffer key;
};

static void put_key(struct buffer *out, struct slice key)
{
    buffer_printf(out, "%s%.*s", out->size > 0 ? ", " : "", SLICE_ARGS(key));
}

static void compare_children(struct comparison *comparison, const struct setting *parent,
                             const void *a, const void *b);

static void compare(struct comparison *comparison, const struct setting *setting, const void *a,
                    const void *b)
{
    bool differs = false;
    if (setting->type == SETTING_SECTION) {
        compare_children(comparison, setting, a, b);
    } else if (setting->type == SETTING_LIST) {
        struct setting_items items[] = {setting_get_items(setting, a),
                                        setting_get_items(setting, b)};
        differs = items[0].count != items[1].count;
        for (size_t i = 0, outer_size = comparison->key.size; !differs && i < items[0].count; i++) {
            buffer_printf(&comparison->key, "[%zu]", i);
            compare_children(comparison, setting, items[0].first + i * setting->item_size,
                             items[1].first + i * setting->item_size);
            comparison->key.size = outer_size;
        }
    } else {
        differs = !setting_is_equal(setting, a, b);
    }
    if (differs)
        put_key(comparison->out, buffer_slice(&comparison->key));
}

static void compare_children(struct comparison *comparison, const struct setting *parent,
                             const void *a, const void *b)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct setting *setting = &parent->children[i];
        size_t outer_size =
            parent->is_plain ? comparison->key.size : setting_enter_key(&comparison->key, setting);
        if (!setting->reloads && !setting->is_alias)
            compare(comparison, setting, a, b);
        comparison->key.size = outer_size;
    }
}

static bool has_certificate(const struct config *config)
{
    return config->security.cert.filename[0] || config->security.cert.data[0];
}

/* These follow from something being set at all, whatever its value. */
static void compare_implied(struct buffer *out, const struct config *a, const struct config *b)
{
    if (a->stomp.enable && b->stomp.enable && a->stomp.tls_port != 0 &&
        has_certificate(a) != has_certificate(b))
        put_key(out, SLICE("security.cert (to open or close stomp.tls_port)"));
    if (!a->cluster.tls.cert_path[0] != !b->cluster.tls.cert_path[0])
        put_key(out, SLICE("cluster.tls (to turn it on or off)"));
}

void config_put_restart_keys(struct buffer *out, const struct config *running,
                             const struct config *wanted)
{
    struct comparison comparison = {.out = out};
    /* The default of keycloak.vhost follows `vhosts`, which is named already. */
    struct config asked = *wanted;
    if (!running->keycloak.is_given && !wanted->keycloak.is_given)
        asked.keycloak = running->keycloak;
    compare_children(&comparison, &settings_root, running, &asked);
    compare_implied(out, running, wanted);
    buffer_free(&comparison.key);
}
