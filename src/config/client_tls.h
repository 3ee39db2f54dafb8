/* The TLS settings of a connection that we open. A text that is not set is empty. */
#pragma once

#include <stdbool.h>

struct key_store_config {
    char *path;
    char *password;
    char *password_file;
    struct {
        char *kind;
        char *path;
        char *base64;
        char *text;
    } loader;
};

struct client_tls_config {
    bool enabled;
    bool verify_hostname;
    struct key_store_config trust_store; /* without one, the system's authorities are trusted */
    struct key_store_config key_store;
};
