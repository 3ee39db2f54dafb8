/* The broker's settings, after defaults, files and validation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/deque.h"
#include "base/logger.h"
#include "config/cluster.h"
#include "config/keycloak.h"
#include "config/routes.h"

struct listener_config {
    char *name;
    char *host;
    uint64_t port;
    bool tls;
    char *cert_path; /* these three are empty if they are not set */
    char *key_path;
    char *client_ca_path;
};

enum right {
    RIGHT_CONFIGURE,
    RIGHT_WRITE,
    RIGHT_READ,
    RIGHT_COUNT,
};

/* For names of queues and exchanges; or with an `exchange`, for the routing keys of that one. */
struct permission_config {
    char *vhost;
    char *exchange;
    char *patterns[RIGHT_COUNT]; /* the empty one grants nothing */
};

struct permission_list {
    struct permission_config *items;
    size_t count;
};

struct tag_config {
    char *tag;
};

struct user_config {
    char *username;
    char *password_hash; /* once loaded, it holds what `password_hash_file` does */
    char *password_hash_file;
    struct {
        struct tag_config *items;
        size_t count;
    } tags;
    struct permission_list permissions;
    struct permission_list topic_permissions;
};

struct user_list {
    struct user_config *items;
    size_t count;
};

enum acl_policy {
    ACL_DENY,
    ACL_ALLOW,
};

/* PEM text, given directly or in a file. `data` wins. Both are empty if it is not set. */
struct pem_config {
    char *filename;
    char *data;
};

struct origin_config {
    char *origin;
};

enum stomp_default_pattern {
    STOMP_DEFAULT_EVENTS,
    STOMP_DEFAULT_QUEUES,
    STOMP_DEFAULT_STORE,
    STOMP_DEFAULT_NONE,
};

struct stomp_config {
    bool enable;
    char *bind;
    uint64_t port; /* 0 turns a port off */
    uint64_t tls_port;
    uint64_t ws_port;
    bool ws_tls;
    struct {
        struct origin_config *items;
        size_t count;
    } ws_origins;
    enum stomp_default_pattern default_pattern;
    uint64_t sub_buff_size;
    uint64_t max_connections; /* 0 for no limit */
    uint64_t max_body_size_bytes;
    uint64_t heartbeat_ms;
    uint64_t queue_ack_timeout_s;
    uint64_t rpc_timeout_s;
    uint64_t rpc_max_pending;
};

struct vhost_config {
    char *name;
};

enum flush_mode {
    FLUSH_ALWAYS,
    FLUSH_EVERY_N,
    FLUSH_INTERVAL_MS,
};

struct flush_config {
    enum flush_mode mode;
    uint64_t every_n;
    uint64_t interval_ms;
    uint64_t ack_every_n;
    bool ack_syncs_when_full;
};

struct compaction_config {
    double threshold;
    uint64_t interval_s;
    double min_reclaim_ratio;
    uint64_t min_reclaim_bytes;
    uint64_t step_messages;
};

enum disk_quota_policy {
    DISK_QUOTA_NONE,
    DISK_QUOTA_WARN,
    DISK_QUOTA_BLOCK,
};

struct disk_quota_config {
    enum disk_quota_policy policy;
    uint64_t limit_bytes;
};

enum backlog_quota_policy {
    BACKLOG_QUOTA_BLOCK,
    BACKLOG_QUOTA_REJECT,
    BACKLOG_QUOTA_REJECT_DLX,
};

struct backlog_quota_config {
    enum backlog_quota_policy policy;
    uint64_t limit_bytes; /* 0 for no limit */
};

/* What the keys of `flow` come to, whichever of their forms were given. */
struct flow_marks {
    uint64_t memory_high_bytes;
    uint64_t memory_low_bytes;
    uint64_t disk_free_bytes; /* 0 for no mark */
};

/* Where a path or a PEM text was set, for faults that show only when it is used. */
struct given_text {
    const char *text;
    char *place; /* "stoatmq.yaml:5" */
};

DEFINE_DEQUE(given_texts, struct given_text);

struct config {
    struct given_texts given_texts;
    struct {
        char *data_dir;
        uint64_t wal_segment_size_bytes;
        uint64_t brief_segment_bytes; /* while consumers keep up; 0 if the user chose a size */
        uint64_t wal_segment_count;
        uint64_t auto_snapshot_after_ops;
        bool spaces_snapshots; /* further, with many definitions; not if the user chose a count */
    } database;
    struct {
        char *path;                    /* these two paths are empty if they lie in `data_dir` */
        uint64_t segment_max_messages; /* 0 for no limit */
        struct flush_config flush;
        struct compaction_config compaction;
        struct backlog_quota_config quota;
    } durable;
    struct {
        char *path;
    } meta;
    struct disk_quota_config quota;
    struct {
        struct flow_marks marks;
    } flow;
    uint64_t x_death_max_entries;
    struct {
        struct listener_config *items;
        size_t count;
    } listeners;
    struct {
        struct vhost_config *items;
        size_t count;
    } vhosts;
    struct {
        uint64_t server_interval_ms;
        uint64_t timeout_ms;
    } heartbeat;
    struct {
        uint64_t max_message_size_bytes;
    } amqp;
    struct stomp_config stomp;
    struct {
        uint64_t max_age_ms; /* 0 for no limit, in both */
        uint64_t max_size_bytes;
    } streams;
    struct {
        struct listener_config listener; /* without a name */
        bool is_given;                   /* some key of it is */
    } admin;
    struct {
        char *prometheus_listen; /* empty for none */
        bool tls;
    } metrics;
    struct {
        /* The other way to write `listeners`, which have taken these over. */
        struct listener_config plain;
        struct listener_config secure;
        uint64_t max_connections; /* 0 for as many as there are descriptors for */
    } network;
    struct {
        enum acl_policy default_policy;
        char *file_path;        /* empty if there is none */
        struct user_list users; /* of that file */
        uint64_t digest;        /* of its bytes */
    } acl;
    struct {
        struct pem_config cert;
        struct pem_config key;
        struct pem_config ca;
        char *anonymous_user; /* empty if there is none */
        struct user_list users;
        bool replaces_guest; /* those or the ACL file are set */
    } security;
    struct cluster_config cluster;
    struct keycloak_config keycloak;
    struct route_list routes;
    struct {
        bool enabled; /* once loaded, each route says so itself */
    } kete;
    struct {
        enum logger_level level;
        enum logger_format format;
    } logs;
};

struct config_sources {
    const char *const *paths; /* with none: that of config_find_usual_file */
    size_t path_count;
    const char *const *assignments; /* KEY=VALUE, from the command line */
    size_t assignment_count;
};

/* Applies the defaults, each file, the environment and then the assignments, and reads the files
 * that name users. Appends one line to `problems` for each error and then for each warning, and
 * returns NULL if there was an error. `listing`, unless it is NULL, gets each value and its source.
 */
struct config *config_load_sources(const struct config_sources *sources, struct buffer *problems,
                                   struct buffer *listing);
/* Likewise, for files alone. */
struct config *config_load(const char *const *paths, size_t path_count, struct buffer *problems);
/* Likewise, for what an ACL file holds. All else has its default. */
struct config *config_load_acl(const char *path, struct slice bytes, struct buffer *problems);
/* Accepts NULL. */
void config_free(struct config *config);

/* Otherwise it is opened only if it is free. */
bool config_needs_admin_port(const struct config *config);
/* Of one of its own paths or PEM texts, by address. NULL for a default. */
const char *config_place_of(const struct config *config, const char *text);
bool user_config_has_tag(const struct user_config *user, const char *tag);
/* With commas between them. */
void user_config_put_tags(struct buffer *out, const struct user_config *user);
