#include "config/rules.h"

#include <inttypes.h>

#include "base/memory.h"
#include "config/clashes.h"
#include "config/cluster_rules.h"
#include "config/keycloak_rules.h"
#include "config/origins.h"
#include "config/quantity.h"
#include "config/route_rules.h"
#include "config/tls_rules.h"

#define BRIEF_SEGMENT_BYTES (16 * MIB)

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
    else if (!config_draft_find_pem(draft, &draft->config->security.cert))
        config_problem_add(&draft->warnings, port->place,
                           "warning: %s is \"\" and the TLS port has no certificate, so STOMP is "
                           "served only at /ws on the admin port; set security.cert and "
                           "security.key",
                           port->key);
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
    config_put_origin(&line, high, "the default high mark", low->place);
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

/* What the user gave holds exactly. What is left to us may follow the load. */
static void note_store_freedoms(struct config_draft *draft)
{
    struct config *config = draft->config;
    if (!config_draft_origin(draft, &config->database.wal_segment_size_bytes)->key)
        config->database.brief_segment_bytes = BRIEF_SEGMENT_BYTES;
    config->database.spaces_snapshots =
        !config_draft_origin(draft, &config->database.auto_snapshot_after_ops)->key;
}

void config_rules_check(struct config_draft *draft)
{
    struct config *config = draft->config;
    config->admin.is_given =
        config_draft_find_given(draft, setting_find_child(&settings_root, SLICE("admin")),
                                config) != NULL;
    note_store_freedoms(draft);
    config_settle_cluster(draft);
    config_settle_keycloak(draft);
    config_settle_routes(draft);
    check_disk_quota(draft);
    check_memory_marks(draft);
    config_check_clashes(draft);
    config_check_listeners_tls(draft);
    check_heartbeat(draft);
    check_stomp_has_a_port(draft);
    config_check_shared_tls(draft);
}
