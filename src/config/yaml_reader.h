/* Reads YAML with its anchors and merge keys. */
#pragma once

#include "config/tree.h"

enum {
    CONFIG_YAML_MAX_DEPTH = 32,
    CONFIG_YAML_MAX_VALUES = 100000, /* keys too, with every alias written out */
};

/* Returns the root, which `tree` owns, or NULL if `text` could not be read to the end. There may
 * be problems in both cases. `path` must outlive the tree. */
const struct config_node *config_yaml_read(struct config_tree *tree, const char *path,
                                           struct slice text, struct buffer *problems);
