/* The settings of routes to other brokers. A text that is not set is empty. Once loaded, a secret
 * holds what its `_file` does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "config/client_tls.h"

/* An entry of a map whose keys the user chooses. */
struct named_text {
    char *name;
    char *value;
};

struct named_texts {
    struct named_text *items;
    size_t count;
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

/* Whether all of their settings are the same. */
bool route_config_equals(const struct route_config *a, const struct route_config *b);
