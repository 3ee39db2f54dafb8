/* The settings of routes to other brokers, and of Keycloak. A text that is not set is empty. Once
 * loaded, a secret holds what its `_file` does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An entry of a map whose keys the user chooses. */
struct named_text {
    char *name;
    char *value;
};

struct named_texts {
    struct named_text *items;
    size_t count;
};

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

/* For a connection that we open. */
struct client_tls_config {
    bool enabled;
    bool verify_hostname;
    struct key_store_config trust_store; /* without one, the system's authorities are trusted */
    struct key_store_config key_store;
};

enum remote_kind {
    REMOTE_STOMP,
};

struct remote_config {
    enum remote_kind kind;
    char *host;
    uint64_t port;     /* once loaded, never 0 */
    char *destination; /* a template */
    char *username;
    char *password;
    char *password_file;
    char *virtual_host;
    struct named_texts headers;
    bool receipt_enabled;
    uint64_t heart_beat_outgoing_s;
    uint64_t heart_beat_incoming_s;
    uint64_t read_timeout_s;
    uint64_t max_in_flight;
    struct {
        uint64_t min_idle;
        uint64_t max_idle;
        uint64_t max_total;
    } pool;
    struct client_tls_config tls;
};

enum matchers_mode {
    MATCH_ANY,
    MATCH_ALL,
};

struct matchers_config {
    struct named_texts patterns;
    enum matchers_mode mode;
};

enum serializer_kind {
    SERIALIZER_JSON,
};

struct route_config {
    char *name;
    bool enabled;
    struct {
        char *queue; /* empty for Keycloak's events */
        char *vhost; /* once loaded, never empty */
    } source;
    struct matchers_config realms;
    struct matchers_config events;
    struct {
        bool enabled;          /* once loaded, `max_attempts` says it all */
        uint64_t max_attempts; /* once loaded, 0 for no end */
        uint64_t wait_ms;      /* after a refusal; 0 for a wait that grows */
    } retry;
    enum serializer_kind serializer;
    struct remote_config remote;
};

struct route_list {
    struct route_config *items;
    size_t count;
};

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

/* Whether all of their settings are the same. */
bool route_config_equals(const struct route_config *a, const struct route_config *b);
