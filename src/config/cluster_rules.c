#include "config/cluster_rules.h"

#include <stdlib.h>

#include "base/memory.h"
#include "config/origins.h"
#include "config/secret_file.h"
#include "config/web_address.h"

static void ask_for(const struct config_draft *draft, const struct config_origin *given,
                    const char *missing)
{
    config_problem_add(draft->problems, given->place, "%s is set; set %s as well", given->key,
                       missing);
}

/* A node that quietly ran alone would confirm messages that nobody else has. */
static void refuse_keys_without_etcd(const struct config_draft *draft)
{
    const struct setting *section = setting_find_child(&settings_root, SLICE("cluster"));
    for (size_t i = 0; i < section->child_count; i++) {
        const struct setting *setting = &section->children[i];
        const struct config_origin *origin = config_draft_find_given(draft, setting, draft->config);
        if (!origin || setting->type == SETTING_LIST)
            continue;
        config_problem_add(draft->problems, origin->place,
                           "%s is set, but cluster.etcd has no URL; give etcd's, or for a single "
                           "broker remove every key of cluster",
                           origin->key);
        return;
    }
}

static void check_advertised(struct config_draft *draft, const struct config_origin *advertise,
                             const struct config_origin *listen)
{
    const struct cluster_config *cluster = &draft->config->cluster;
    struct host_and_port address;
    if (advertise->is_refused || !host_parse_with_port(cluster->advertise, &address))
        return;
    if (host_is_wildcard(address.host))
        config_problem_add(draft->problems, advertise->place,
                           "%s is \"%s\"; use an address that the other nodes can connect to",
                           advertise->key, cluster->advertise);
    else if (!listen->key && !host_is_loopback(address.host))
        config_problem_add(&draft->warnings, advertise->place,
                           "warning: %s is \"%s\", but the default cluster.listen is %s, which no "
                           "other machine can reach",
                           advertise->key, cluster->advertise, cluster->listen);
}

static void settle_addresses(struct config_draft *draft)
{
    struct cluster_config *cluster = &draft->config->cluster;
    const struct config_origin *listen = config_draft_origin(draft, &cluster->listen);
    const struct config_origin *advertise = config_draft_find_text(draft, &cluster->advertise);
    struct host_and_port address;
    if (advertise) {
        check_advertised(draft, advertise, listen);
        return;
    }
    if (!listen->is_refused && host_parse_with_port(cluster->listen, &address) &&
        host_is_wildcard(address.host))
        config_problem_add(draft->problems, listen->place,
                           "%s is \"%s\", which doesn't say where the other nodes reach this one; "
                           "set cluster.advertise as well",
                           listen->key, cluster->listen);
    free(cluster->advertise);
    cluster->advertise = memory_strdup(cluster->listen);
}

static void settle_etcd_login(struct config_draft *draft)
{
    struct cluster_config *cluster = &draft->config->cluster;
    const struct config_origin *username = config_draft_find_text(draft, &cluster->etcd_username);
    const struct config_origin *password =
        config_read_secret(draft, &cluster->etcd_password, &cluster->etcd_password_file);
    if (username && !password)
        ask_for(draft, username, "cluster.etcd_password or etcd_password_file");
    if (password && !username)
        ask_for(draft, password, "cluster.etcd_username");
}

/* Returns the origin of the first that is set, or NULL. */
static const struct config_origin *check_files(const struct config_draft *draft,
                                               const struct cluster_tls_config *tls, bool needs_ca)
{
    static const char *const names[] = {"cert_path", "key_path", "ca_path"};
    char *const *paths[] = {&tls->cert_path, &tls->key_path, &tls->ca_path};
    const struct config_origin *given = NULL;
    struct buffer missing = {0};
    for (size_t i = 0; i < COUNT_OF(paths) - !needs_ca; i++) {
        const struct config_origin *origin = config_draft_find_text(draft, paths[i]);
        if (!origin)
            buffer_printf(&missing, "%s%s", missing.size > 0 ? " and " : "", names[i]);
        given = given ? given : origin;
    }
    if (given && missing.size > 0) {
        put_u8(&missing, '\0');
        ask_for(draft, given, (const char *)missing.data);
    }
    buffer_free(&missing);
    return given ? given : config_draft_find_text(draft, &tls->ca_path);
}

static void check_etcd_tls(struct config_draft *draft)
{
    const struct cluster_config *cluster = &draft->config->cluster;
    const struct config_origin *given = check_files(draft, &cluster->etcd_tls, false);
    if (given && draft->problems->size == 0 && !cluster_etcd_is_secure(cluster))
        config_problem_add(&draft->warnings, given->place,
                           "warning: %s has no effect without https in cluster.etcd; the "
                           "connections to etcd are not encrypted",
                           given->key);
}

static void warn_of_flush_mode(struct config_draft *draft)
{
    const enum flush_mode *mode = &draft->config->durable.flush.mode;
    const struct config_origin *origin = config_draft_origin(draft, mode);
    if (*mode != FLUSH_ALWAYS)
        config_problem_add(&draft->warnings, origin->place,
                           "warning: %s has no effect in a cluster, where a confirm waits for the "
                           "sync on every node that is in sync",
                           origin->key);
}

static void settle_member(struct config_draft *draft, const struct config_origin *etcd)
{
    struct cluster_config *cluster = &draft->config->cluster;
    if (!config_draft_find_text(draft, &cluster->node))
        ask_for(draft, etcd, "cluster.node, this node's name,");
    if (!config_read_secret(draft, &cluster->secret, &cluster->secret_file))
        ask_for(draft, etcd, "cluster.secret or secret_file");
    for (char *end = strchr(cluster->etcd_prefix, '\0'); end[-1] == '/';)
        *--end = '\0';
    settle_addresses(draft);
    settle_etcd_login(draft);
    check_files(draft, &cluster->tls, true);
    check_etcd_tls(draft);
    warn_of_flush_mode(draft);
}

void config_settle_cluster(struct config_draft *draft)
{
    const struct cluster_config *cluster = &draft->config->cluster;
    const struct config_origin *etcd = config_draft_origin(draft, &cluster->etcd.items);
    if (cluster_is_configured(cluster))
        settle_member(draft, etcd);
    else if (!etcd->is_refused)
        refuse_keys_without_etcd(draft);
}

bool cluster_etcd_is_secure(const struct cluster_config *cluster)
{
    struct web_address address;
    for (size_t i = 0; i < cluster->etcd.count; i++) {
        if (web_address_parse(cluster->etcd.items[i].url, &address) && address.is_secure)
            return true;
    }
    return false;
}
