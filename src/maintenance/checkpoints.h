/* Reading all that is left of a store's checkpoints. */
#pragma once

#include "maintenance/inventory.h"
#include "store/checkpoint.h"

enum {
    KEPT_CHECKPOINTS = 2 /* a crash may leave a third, on which nothing relies */
};

/* The catalog's segments are those that the checkpoint names, whether they exist or not. */
struct read_checkpoint {
    struct checkpoint checkpoint;
    struct catalog catalog;
    bool is_whole;
};

DEFINE_DEQUE(read_checkpoints, struct read_checkpoint);

/* A missing directory has none. */
bool checkpoints_list(const struct directory *directory, struct numbers *numbers,
                      struct error *error);
/* The newest comes first. Fails for a newer format or another store, but not for damage. */
bool checkpoints_read(struct inventory *inventory, struct read_checkpoints *all,
                      struct findings *findings, struct error *error);
void checkpoints_free(struct read_checkpoints *all);
