/* A configuration in the making: the defaults, with trees laid over them as the settings table
 * directs. It remembers where each value came from. */
#pragma once

#include "config/config.h"
#include "config/settings.h"
#include "config/tree.h"

struct config_origin {
    const void *field;
    struct config_place place;
    char *key;       /* the whole path, as spelled; NULL for a default */
    bool is_refused; /* the field doesn't hold what the user asked for */

    /* Only where the user gave one of a setting's forms, until forms.c has settled them. */
    const struct setting *form;
    uint64_t amount_bytes;
};

DEFINE_DEQUE(config_origins, struct config_origin);

struct config_draft {
    struct config *config;
    struct buffer *problems;
    struct buffer stomp_problems; /* these count only if STOMP ends up enabled */
    struct buffer warnings;
    struct config_origins origins; /* oldest first */
    struct buffer key;             /* the path to the entry that is being applied */
};

/* Fills `config`, which is all zeros and stays the caller's, with the defaults. */
void config_draft_init(struct config_draft *draft, struct config *config, struct buffer *problems);
void config_draft_free(struct config_draft *draft);

/* Maps merge by key, and lists replace. The tree may be freed afterwards, but not the names of
 * the sources in its places. */
void config_draft_apply(struct config_draft *draft, const struct setting *section,
                        const struct config_node *root, struct config_place place);

/* Applies one setting that is not a section, nor inside a list. Problems call it by the entry's
 * key. */
void config_draft_set(struct config_draft *draft, const struct setting *setting,
                      const struct config_entry *entry);

/* Appends an item with its defaults to a list at the top level, which is not empty. */
void *config_draft_add_item(struct config_draft *draft, const struct setting *list);
