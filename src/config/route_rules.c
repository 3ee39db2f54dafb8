#include "config/route_rules.h"

#include <inttypes.h>

#include "config/allowed.h"
#include "config/key_stores.h"
#include "config/keycloak_rules.h"
#include "config/origins.h"
#include "config/rows.h"
#include "config/secret_file.h"
#include "config/value.h"

enum {
    STOMP_PORT = 61613,
    STOMP_TLS_PORT = 61614,
};

static const struct setting route_section = {SECTION(route_rows)};

bool route_config_equals(const struct route_config *a, const struct route_config *b)
{
    return strcmp(a->name, b->name) == 0 && setting_is_equal(&route_section, a, b);
}

/* NULL unless the user gave it a value that it holds. */
static const struct config_origin *find_taken(const struct config_draft *draft, const void *field)
{
    const struct config_origin *origin = config_draft_origin(draft, field);
    return origin->key && !origin->is_refused ? origin : NULL;
}

static void check_needed(struct config_draft *draft, const struct route_config *route)
{
    const struct config_origin *named = config_draft_origin(draft, &route->name);
    const struct setting *section = setting_find_child(&route_section, SLICE("destination"));
    for (size_t i = 0; !named->is_refused && i < section->child_count; i++) {
        const struct setting *setting = &section->children[i];
        if (!setting->is_needed || config_draft_find_given(draft, setting, route))
            continue;
        struct buffer allowed = {0};
        setting_put_allowed(&allowed, setting);
        config_problem_add(draft->problems, named->place, "%s.destination.%s is missing; use %.*s",
                           named->key, setting->name, SLICE_ARGS(buffer_slice(&allowed)));
        buffer_free(&allowed);
    }
}

static void check_source(struct config_draft *draft, struct route_config *route)
{
    const struct config_origin *queue = config_draft_find_text(draft, &route->source.queue);
    const struct config_origin *vhost = config_draft_find_text(draft, &route->source.vhost);
    if (vhost && !queue)
        config_problem_add(draft->problems, vhost->place,
                           "%s is set without source.queue; for Keycloak's events, use "
                           "keycloak.vhost",
                           vhost->key);
    else
        config_settle_vhost(draft, &route->source.vhost, draft->config->keycloak.vhost);

    const struct named_texts *filters[] = {&route->realms.patterns, &route->events.patterns};
    for (size_t i = 0; queue && i < COUNT_OF(filters); i++) {
        if (filters[i]->count == 0)
            continue;
        const struct config_origin *matcher = config_draft_origin(draft, &filters[i]->items->name);
        config_problem_add(draft->problems, matcher->place,
                           "%s would discard messages of source.queue; remove one of them",
                           matcher->key);
    }
}

static void check_order(struct config_draft *draft, const uint64_t *lower, const uint64_t *upper)
{
    const struct config_origin *low = find_taken(draft, lower);
    const struct config_origin *high = find_taken(draft, upper);
    if (!low || !high || *lower <= *upper)
        return;
    struct buffer other = {0};
    config_put_origin(&other, high, "", low->place);
    config_problem_add(draft->problems, low->place,
                       "%s is %" PRIu64 " and %.*s is %" PRIu64 "; the first can't be the larger",
                       low->key, *lower, SLICE_ARGS(buffer_slice(&other)), *upper);
    buffer_free(&other);
}

static void settle_pool(struct config_draft *draft, struct remote_config *remote)
{
    uint64_t *min_idle = &remote->pool.min_idle;
    uint64_t *max_idle = &remote->pool.max_idle;
    uint64_t *max_total = &remote->pool.max_total;
    bool has_max_idle = find_taken(draft, max_idle) != NULL;
    check_order(draft, min_idle, has_max_idle ? max_idle : max_total);
    check_order(draft, max_idle, max_total);
    if (!find_taken(draft, max_total))
        *max_total = MAX(*max_total, MAX(*min_idle, *max_idle));
    if (!has_max_idle)
        *max_idle = MIN(MAX(*max_idle, *min_idle), *max_total);
}

static void warn_if_idle(struct config_draft *draft, const struct config_origin *idle,
                         const struct config_origin *switched_off)
{
    if (idle)
        config_problem_add(&draft->warnings, idle->place,
                           "warning: %s has no effect while %s is false", idle->key,
                           switched_off->key);
}

static void check_retry(struct config_draft *draft, const struct route_config *route)
{
    const struct config_origin *enabled = config_draft_origin(draft, &route->retry.enabled);
    const struct config_origin *attempts = find_taken(draft, &route->retry.max_attempts);
    const struct config_origin *wait = find_taken(draft, &route->retry.wait_ms);
    const struct config_origin *receipt =
        config_draft_origin(draft, &route->remote.receipt_enabled);
    if (!route->remote.receipt_enabled) {
        config_problem_add(&draft->warnings, receipt->place,
                           "warning: %s is false, so events can be lost", receipt->key);
        if (attempts)
            config_problem_add(draft->problems, attempts->place,
                               "%s needs receipts to tell what was refused, but %s is false; "
                               "remove one of them",
                               attempts->key, receipt->key);
        warn_if_idle(draft, route->retry.enabled ? NULL : enabled, receipt);
        warn_if_idle(draft, wait, receipt);
    } else if (!route->retry.enabled) {
        warn_if_idle(draft, attempts, enabled);
        warn_if_idle(draft, wait, enabled);
    }
}

static void check_route(struct config_draft *draft, struct route_config *route)
{
    struct remote_config *remote = &route->remote;
    check_needed(draft, route);
    check_source(draft, route);
    check_retry(draft, route);
    settle_pool(draft, remote);
    config_read_secret(draft, &remote->password, &remote->password_file);
    if (!config_draft_origin(draft, &remote->tls.enabled)->is_refused)
        config_settle_client_tls(draft, &remote->tls, "tls.enabled");
}

/* So that `config show` says why. */
static void disable_by_kete(struct config_draft *draft, struct route_config *route)
{
    struct config_origin origin = *config_draft_origin(draft, &draft->config->kete.enabled);
    origin.field = &route->enabled;
    origin.key = memory_strdup(origin.key);
    config_origins_push(&draft->origins, origin);
    route->enabled = false;
}

void config_settle_routes(struct config_draft *draft)
{
    struct config *config = draft->config;
    for (size_t i = 0; i < config->routes.count; i++) {
        struct route_config *route = &config->routes.items[i];
        if (!config->kete.enabled)
            disable_by_kete(draft, route);
        if (route->enabled)
            check_route(draft, route);
        else if (!route->source.vhost[0])
            config_settle_vhost(draft, &route->source.vhost, config->keycloak.vhost);
        if (route->remote.port == 0)
            route->remote.port = route->remote.tls.enabled ? STOMP_TLS_PORT : STOMP_PORT;
        if (!route->retry.enabled)
            route->retry.max_attempts = 1;
    }
}
