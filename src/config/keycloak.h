/* The settings under `keycloak`. A text that is not set is empty. Once loaded, a secret holds what
 * its `_file` does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "config/client_tls.h"

struct realm_config {
    char *name;
};

enum poll_start {
    POLL_FROM_EARLIEST,
    POLL_FROM_NOW,
};

struct keycloak_config {
    char *url; /* empty for no polling */
    char *client_id;
    char *client_secret;
    char *client_secret_file;
    char *auth_realm;
    struct {
        struct realm_config *items;
        size_t count; /* 0 for all that the client can see */
    } realms;
    uint64_t poll_interval_ms;
    uint64_t overlap_ms;
    uint64_t timeout_ms;
    uint64_t page_size;
    enum poll_start start_from;
    bool include_own_logins;
    struct client_tls_config tls; /* once loaded, it is enabled if the URL is https */
    char *webhook_secret;
    char *webhook_secret_file;
    char *vhost;   /* once loaded, never empty */
    bool is_given; /* some key of it is */
};
