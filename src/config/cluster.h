/* The settings under `cluster`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CLUSTER_NAME_MAX_BYTES = 64,
    CLUSTER_NODES_MAX = 16,
};

struct etcd_url_config {
    char *url;
};

/* All are empty if they are not set. */
struct cluster_tls_config {
    char *cert_path;
    char *key_path;
    char *ca_path;
};

struct cluster_config {
    char *node;
    struct {
        struct etcd_url_config *items;
        size_t count;
    } etcd;
    char *etcd_prefix;   /* without a final slash */
    char *etcd_username; /* empty for no login */
    char *etcd_password; /* once loaded, this and `secret` hold what their files do */
    char *etcd_password_file;
    struct cluster_tls_config etcd_tls;

    char *listen;    /* HOST:PORT */
    char *advertise; /* likewise; once loaded, `listen` if it is not set */
    char *secret;
    char *secret_file;
    struct cluster_tls_config tls;

    uint64_t min_in_sync;
    uint64_t lease_s;
    uint64_t follower_timeout_ms;
    uint64_t keep_bytes;
};

static inline bool cluster_is_configured(const struct cluster_config *cluster)
{
    return cluster->etcd.count > 0;
}

/* Whether some URL of etcd is https. */
bool cluster_etcd_is_secure(const struct cluster_config *cluster);
