/* Loads a configuration whose files are in memory. */
#pragma once

#include "config/config.h"

/* Any may be empty. */
struct sources {
    struct slice yaml;
    struct slice toml;
    struct slice properties;
    struct slice environment; /* these two have one on each line */
    struct slice assignments;
    struct slice acl; /* what any other file holds */
};

/* NULL if there is a problem. */
struct config *configure(struct sources sources);
