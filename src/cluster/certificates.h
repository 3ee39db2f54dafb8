/* The TLS contexts of a node. */
#pragma once

#include "config/config.h"
#include "net/tls_context.h"

/* The first two are NULL without `cluster.tls`, and the last unless a URL of etcd is https. */
struct cluster_certificates {
    struct tls_context *listening;
    struct tls_context *dialing;
    struct tls_context *etcd;
};

/* Reads the files, so it may wait for a disk. Appends a line to `problems` for each that fails. */
void cluster_certificates_load(struct cluster_certificates *certificates,
                               const struct config *config, struct buffer *problems);
/* For a reload: exchanges what both have. */
void cluster_certificates_renew(struct cluster_certificates *running,
                                struct cluster_certificates *fresh);
void cluster_certificates_unload(struct cluster_certificates *certificates);
