/* The broker's settings, after defaults, files and validation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/logger.h"

struct listener_config {
    char *name;
    char *host;
    uint64_t port;
    bool tls;
    char *cert_path; /* these three are empty if they are not set */
    char *key_path;
    char *client_ca_path;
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

struct config {
    struct {
        char *data_dir;
        uint64_t wal_segment_size_bytes;
        uint64_t wal_segment_count;
        uint64_t auto_snapshot_after_ops;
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
        char *bind;
        uint64_t port;
    } admin;
    struct {
        struct pem_config cert;
        struct pem_config key;
        struct pem_config ca;
        char *anonymous_user; /* empty if there is none */
    } security;
    struct {
        enum logger_level level;
        enum logger_format format;
    } logs;
};

/* Applies the defaults, each of `paths` and then the environment. With no paths, it reads
 * stoatmq.yaml or else cometmq.yaml from the current directory, if there is one.
 * Appends one line to `problems` for each error and then for each warning, and returns NULL if
 * there was an error. */
struct config *config_load(const char *const *paths, size_t path_count, struct buffer *problems);
void config_free(struct config *config);
