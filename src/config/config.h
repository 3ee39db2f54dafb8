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
};

struct vhost_config {
    char *name;
};

struct config {
    struct {
        char *data_dir;
        uint64_t wal_segment_size_bytes;
        uint64_t wal_segment_count;
        uint64_t auto_snapshot_after_ops;
    } database;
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
    struct {
        enum logger_level level;
        enum logger_format format;
    } logs;
};

/* Applies the defaults and then each of `paths`. With no paths, it reads stoatmq.yaml or else
 * cometmq.yaml from the current directory, if there is one.
 * Returns NULL if anything is wrong, with one line for each problem appended to `problems`. */
struct config *config_load(const char *const *paths, size_t path_count, struct buffer *problems);
void config_free(struct config *config);
