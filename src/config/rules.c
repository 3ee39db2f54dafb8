#include "config/rules.h"

#include <inttypes.h>

#include "config/host.h"
#include "config/quantity.h"

static void check_heartbeat(const struct config_draft *draft)
{
    const uint64_t *interval_ms = &draft->config->heartbeat.server_interval_ms;
    const uint64_t *timeout_ms = &draft->config->heartbeat.timeout_ms;
    const struct config_origin *interval = config_draft_origin(draft, interval_ms);
    const struct config_origin *timeout = config_draft_origin(draft, timeout_ms);
    if (interval->is_refused || timeout->is_refused)
        return;
    /* Only within one file: a later file can switch heartbeats off, but can't unset a timeout. */
    if (*interval_ms == 0 && timeout->key && timeout->place.source == interval->place.source)
        config_problem_add(draft->problems, timeout->place,
                           "%s has no effect while %s is 0; remove one of them", timeout->key,
                           interval->key);
    if (*timeout_ms > *interval_ms)
        return;

    struct buffer line = {0};
    buffer_printf(&line, "%s is ", timeout->key ? timeout->key : "the default heartbeat.timeout");
    quantity_put_duration(&line, *timeout_ms);
    buffer_printf(&line, " and %s is ",
                  interval->key ? interval->key : "the default heartbeat.server_interval");
    quantity_put_duration(&line, *interval_ms);
    config_problem_add(draft->problems, timeout->key ? timeout->place : interval->place,
                       "%.*s; use a timeout longer than the interval",
                       SLICE_ARGS(buffer_slice(&line)));
    buffer_free(&line);
}

static bool has_address(const struct config_draft *draft, const struct listener_config *listener)
{
    return !config_draft_origin(draft, &listener->host)->is_refused &&
           !config_draft_origin(draft, &listener->port)->is_refused;
}

static void check_address(const struct config_draft *draft, const struct listener_config *listener)
{
    for (const struct listener_config *other = draft->config->listeners.items; other < listener;
         other++) {
        if (other->port != listener->port || !host_overlaps(other->host, listener->host) ||
            !has_address(draft, other))
            continue;
        const struct config_origin *port = config_draft_origin(draft, &listener->port);
        const struct config_origin *taken = config_draft_origin(draft, &other->port);
        config_problem_add(draft->problems, port->place,
                           "%s is %" PRIu64 " on %s, which %s on line %zu takes on %s; "
                           "use another port or host",
                           port->key, listener->port, listener->host, taken->key, taken->place.line,
                           other->host);
        return;
    }
}

static void check_anonymous_user(const struct config_draft *draft)
{
    const char *user = draft->config->security.anonymous_user;
    const struct config_origin *origin =
        config_draft_origin(draft, &draft->config->security.anonymous_user);
    if (!origin->is_refused && user[0] && strcmp(user, "guest") != 0)
        config_problem_add(draft->problems, origin->place,
                           "%s is \"%s\", who is not a user; use guest, or \"\" for nobody",
                           origin->key, user);
}

void config_rules_check(const struct config_draft *draft)
{
    for (size_t i = 0; i < draft->config->listeners.count; i++) {
        const struct listener_config *listener = &draft->config->listeners.items[i];
        if (has_address(draft, listener))
            check_address(draft, listener);
    }
    check_heartbeat(draft);
    check_anonymous_user(draft);
}
