/* Reads TOML, with our own sections and with KubeMQ's. */
#pragma once

#include "config/tree.h"

enum {
    CONFIG_TOML_MAX_DEPTH = 32, /* of brackets, and of the parts of one key */
};

/* Returns the root, which `tree` owns, or NULL with a problem. `path` must outlive the tree. */
const struct config_node *config_toml_read(struct config_tree *tree, const char *path,
                                           struct slice text, struct buffer *problems);
