#include "config/rules.h"

#include <inttypes.h>

#include "base/memory.h"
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

static bool is_refused(const struct config_draft *draft, const void *field)
{
    return config_draft_origin(draft, field)->is_refused;
}

/* A port that the broker would listen on. */
struct endpoint {
    char *const *host;
    const uint64_t *port;
    const char *default_name; /* for when nobody has set the port */
};

DEFINE_DEQUE(endpoints, struct endpoint);

/* Names the setting for a problem at `place`, with as much of its own place as differs. */
static void put_origin(struct buffer *line, const struct config_origin *origin,
                       const char *default_name, struct config_place place)
{
    buffer_printf(line, "%s", origin->key ? origin->key : default_name);
    if (origin->place.line > 0)
        buffer_printf(line, " on line %zu", origin->place.line);
    if (origin->place.line > 0 && origin->place.source != place.source)
        buffer_printf(line, " of %s", origin->place.source);
}

static void report_clash(const struct config_draft *draft, const struct endpoint *endpoint,
                         const struct endpoint *other)
{
    const struct config_origin *port = config_draft_origin(draft, endpoint->port);
    struct buffer taken = {0};
    put_origin(&taken, config_draft_origin(draft, other->port), other->default_name, port->place);
    config_problem_add(draft->problems, port->place,
                       "%s is %" PRIu64 " on %s, which %.*s takes on %s; use another port or host",
                       port->key, *endpoint->port, *endpoint->host,
                       SLICE_ARGS(buffer_slice(&taken)), *other->host);
    buffer_free(&taken);
}

static void add_endpoint(const struct config_draft *draft, struct endpoints *endpoints,
                         struct endpoint endpoint)
{
    if (is_refused(draft, endpoint.host) || is_refused(draft, endpoint.port) || *endpoint.port == 0)
        return;
    for (size_t i = 0; i < endpoints_count(endpoints); i++) {
        const struct endpoint *other = endpoints_at(endpoints, i);
        if (*other->port != *endpoint.port || !host_overlaps(*other->host, *endpoint.host))
            continue;
        /* No two defaults are the same, so one of them has a place. */
        if (config_draft_origin(draft, endpoint.port)->key)
            report_clash(draft, &endpoint, other);
        else
            report_clash(draft, other, &endpoint);
        break;
    }
    endpoints_push(endpoints, endpoint);
}

static void check_ports(const struct config_draft *draft)
{
    const struct config *config = draft->config;
    struct endpoints endpoints = {0};
    for (size_t i = 0; i < config->listeners.count; i++) {
        const struct listener_config *listener = &config->listeners.items[i];
        add_endpoint(draft, &endpoints,
                     (struct endpoint){&listener->host, &listener->port, "the default listener"});
    }
    const struct endpoint of_stomp[] = {
        {&config->stomp.bind, &config->stomp.port, "the default stomp.port"},
        {&config->stomp.bind, &config->stomp.tls_port, "the default stomp.tls_port"},
        {&config->stomp.bind, &config->stomp.ws_port, "the default stomp.ws_port"},
        {&config->admin.bind, &config->admin.port, "the default admin.port"},
    };
    for (size_t i = 0; config->stomp.enable && i < COUNT_OF(of_stomp); i++)
        add_endpoint(draft, &endpoints, of_stomp[i]);
    endpoints_free(&endpoints);
}

/* Where the user has given the text a value, right or wrong; NULL if it is empty. */
static const struct config_origin *find_given(const struct config_draft *draft, char *const *field)
{
    const struct config_origin *origin = config_draft_origin(draft, field);
    return origin->is_refused || (*field)[0] ? origin : NULL;
}

static void check_listener_tls(struct config_draft *draft, const struct listener_config *listener)
{
    const struct config_origin *tls = config_draft_origin(draft, &listener->tls);
    const struct config_origin *cert = find_given(draft, &listener->cert_path);
    const struct config_origin *key = find_given(draft, &listener->key_path);
    const struct config_origin *files[] = {cert, key, find_given(draft, &listener->client_ca_path)};
    if (listener->tls && (!cert || !key))
        config_problem_add(draft->problems, tls->place, "%s is true; set %s%s%s as well", tls->key,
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

static const struct config_origin *find_pem(const struct config_draft *draft,
                                            const struct pem_config *pem)
{
    const struct config_origin *data = find_given(draft, &pem->data);
    return data ? data : find_given(draft, &pem->filename);
}

static void check_certificate(const struct config_draft *draft)
{
    const struct config_origin *cert = find_pem(draft, &draft->config->security.cert);
    const struct config_origin *key = find_pem(draft, &draft->config->security.key);
    const struct config_origin *ca = find_pem(draft, &draft->config->security.ca);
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

static bool is_off(const struct config_draft *draft, const uint64_t *port)
{
    return *port == 0 && !is_refused(draft, port);
}

static void check_stomp_has_a_port(struct config_draft *draft)
{
    const struct stomp_config *stomp = &draft->config->stomp;
    if (!stomp->enable || !is_off(draft, &stomp->port) || !is_off(draft, &stomp->ws_port))
        return;
    const struct config_origin *port = config_draft_origin(draft, &stomp->port);
    if (is_off(draft, &stomp->tls_port))
        config_problem_add(draft->problems, port->place,
                           "%s and %s are both \"\"; give one of them a port, or disable STOMP",
                           port->key, config_draft_origin(draft, &stomp->tls_port)->key);
    else if (!find_pem(draft, &draft->config->security.cert))
        config_problem_add(&draft->warnings, port->place,
                           "warning: %s is \"\" and the TLS port has no certificate, so STOMP is "
                           "served only at /ws on the admin port; set security.cert and "
                           "security.key",
                           port->key);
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

static void check_disk_quota(struct config_draft *draft)
{
    const struct disk_quota_config *quota = &draft->config->quota;
    const struct config_origin *policy = config_draft_origin(draft, &quota->policy);
    const struct config_origin *limit = config_draft_origin(draft, &quota->limit_bytes);
    if (policy->is_refused || limit->is_refused)
        return;
    if (quota->policy != DISK_QUOTA_NONE && quota->limit_bytes == 0)
        config_problem_add(draft->problems, policy->place,
                           "%s is %s; set quota.limit_bytes above 0 as well", policy->key,
                           quota->policy == DISK_QUOTA_WARN ? "warn" : "block");
    if (quota->policy != DISK_QUOTA_NONE && quota->limit_bytes > 0 && quota->limit_bytes < 64 * KIB)
        config_problem_add(&draft->warnings, limit->place,
                           "warning: %s is in bytes, and an empty store may be over it; did you "
                           "mean a unit, such as GiB?",
                           limit->key);
    if (quota->policy == DISK_QUOTA_NONE && quota->limit_bytes > 0)
        config_problem_add(&draft->warnings, limit->place,
                           "warning: %s has no effect while quota.policy is none; use warn or "
                           "block",
                           limit->key);
}

static void check_memory_marks(const struct config_draft *draft)
{
    const struct flow_marks *marks = &draft->config->flow.marks;
    const struct config_origin *high = config_draft_origin(draft, &marks->memory_high_bytes);
    const struct config_origin *low = config_draft_origin(draft, &marks->memory_low_bytes);
    if (high->is_refused || low->is_refused || marks->memory_low_bytes <= marks->memory_high_bytes)
        return;

    struct buffer line = {0};
    buffer_printf(&line, "%s is ", low->key);
    quantity_put_size(&line, marks->memory_low_bytes);
    put_bytes(&line, SLICE(" and "));
    put_origin(&line, high, "the default high mark", low->place);
    put_bytes(&line, SLICE(" is "));
    quantity_put_size(&line, marks->memory_high_bytes);
    config_problem_add(draft->problems, low->place,
                       "%.*s; use a low mark that is not above the high one",
                       SLICE_ARGS(buffer_slice(&line)));
    buffer_free(&line);
}

void config_rules_derive_marks(struct config_draft *draft, uint64_t memory_limit_bytes)
{
    struct flow_marks *marks = &draft->config->flow.marks;
    /* 60%, because the page cache and the sockets' buffers count against the limit too. */
    uint64_t share_bytes = memory_limit_bytes / 5 * 3 + memory_limit_bytes % 5 * 3 / 5;
    if (!config_draft_origin(draft, &marks->memory_high_bytes)->key)
        marks->memory_high_bytes = MIN(marks->memory_high_bytes, share_bytes);
    if (!config_draft_origin(draft, &marks->memory_low_bytes)->key)
        marks->memory_low_bytes = marks->memory_high_bytes - marks->memory_high_bytes / 4;
}

void config_rules_check(struct config_draft *draft)
{
    check_disk_quota(draft);
    check_memory_marks(draft);
    check_ports(draft);
    for (size_t i = 0; i < draft->config->listeners.count; i++)
        check_listener_tls(draft, &draft->config->listeners.items[i]);
    check_heartbeat(draft);
    check_stomp_has_a_port(draft);
    check_certificate(draft);
    check_anonymous_user(draft);
}
